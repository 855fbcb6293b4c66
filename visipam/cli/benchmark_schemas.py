"""`visipam benchmark schemas`."""

from pathlib import Path
from typing import Annotated

import typer

from visipam.cli import options, output
from visipam.errors import UserError


def command(
    watertight: Annotated[Path | None, typer.Option(help="The Watertight meshes' folder.")] = None,
    photos: Annotated[Path | None, typer.Option(help="Labelled photos, as for `benchmark photos`.")] = None,
    development: Annotated[
        bool, typer.Option("--development", help="Score the kinds on which settings were chosen.")
    ] = False,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Landmark twelve objects of a kind from one or three marked ones, by their schema and pair by pair."""
    from visipam.datasets.photos import read_instances
    from visipam.evaluation.benchmarks import schemas

    if watertight and not photos:
        collections = schemas.of_meshes(watertight.expanduser(), development)
    elif photos and not watertight:
        collections = schemas.of_photos(read_instances(photos.expanduser()), development)
    else:
        raise UserError("Give either --watertight FOLDER or --photos FOLDER.")
    with output.progress_bar() as progress:
        scores = schemas.summary(schemas.answers(collections, progress))
    kinds = "development" if development else "report-only"
    if as_json:
        output.print_json({"kinds": kinds, "rows": scores.to_dict("records")})
    else:
        unit = "the root of the area" if watertight else "the box"
        output.print_table(scores, f"Landmarks on the {kinds} kinds (error over {unit}; misses are above 0.1)", 3)
