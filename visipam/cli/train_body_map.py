"""`visipam train body-map`."""

from pathlib import Path
from typing import Annotated

import typer

from visipam.cli import options, output


def command(
    encoder: options.Encoder = None,
    snapshots: Annotated[
        int | None, typer.Option(min=2, max=10_000, help="How many to render. Default: 2,400.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: where the models look.")] = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Teach the photo models an animal's limbs and sides, for an encoder, from renders. DINOv2-small's is included."""
    from visipam.io.files import write
    from visipam.training.body_map.fit import SNAPSHOTS, train
    from visipam.vision import body_map, picture_weights

    with output.progress_bar() as progress:
        weights = picture_weights.fetch(encoder, progress)
        file = out or body_map.path(weights.digest)
        file.parent.mkdir(parents=True, exist_ok=True)
        write(file, body_map.to_bytes(train(weights, snapshots or SNAPSHOTS, progress), weights.digest))
    if as_json:
        output.print_json({"file": str(file), "encoder": weights.name})
    else:
        print(f"Trained the body map of {weights.name}. Saved {file}")
