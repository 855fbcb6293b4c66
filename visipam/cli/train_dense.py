"""`visipam train dense`."""

from pathlib import Path
from typing import Annotated

import typer

from visipam.cli import output
from visipam.cli.options import Device, Encoder, Json, PicturesOnly, Responses
from visipam.cli.study_options import Basis, chosen_exclusions, open_answered
from visipam.errors import UserError

_PRIOR = "Start from this file's fits, and keep those for other kinds of stimuli. Default: the simulated ones."
_PHOTOS = (
    "With no study: also fit photos, on the dogs, cows, sheep, ducks and bottles in this file or folder. Repeatable."
)
_TANGRAMS = "With no study: silhouettes also learn from the development half of the tangrams in this folder."


def command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write, for `evaluate --coefficients`.")],
    study: Annotated[str | None, typer.Argument(help="The study to fit. With none: simulated answers.")] = None,
    pictures_only: PicturesOnly = False,
    nodes_only: Annotated[bool, typer.Option("--nodes-only", help="Fit the ablation with no relations.")] = False,
    prior: Annotated[Path | None, typer.Option(metavar="FILE", help=_PRIOR)] = None,
    photos: Annotated[list[Path] | None, typer.Option(metavar="PATH", help=_PHOTOS)] = None,
    tangrams: Annotated[Path | None, typer.Option(metavar="FOLDER", help=_TANGRAMS)] = None,
    responses: Responses = None,
    exclusions: Basis = None,
    encoder: Encoder = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Fit the dense model to a study's people, or to simulated answers on procedural objects."""
    if out.suffix != ".json" or not out.parent.is_dir():
        raise UserError(f"--out must name a .json file in a folder that exists, not {out}.")
    if study is None and (responses or exclusions or pictures_only or prior):
        raise UserError("--responses, --exclusions, --pictures-only and --prior need a study.")
    if study is not None and (photos or tangrams):
        raise UserError("--photos and --tangrams go with the fit to simulated answers. Leave out the study.")
    from visipam.analysis.exclusions import apply
    from visipam.datasets import tangrams as kilogram
    from visipam.datasets.photos import read_instances
    from visipam.evaluation import predictions
    from visipam.io import files
    from visipam.models.dense import coefficients
    from visipam.training.dense import on_people, on_photos, on_simulated

    medium: coefficients.Medium = "shapes"
    with output.progress_bar() as progress:
        if study is None:
            instances = [one for path in photos or () for one in read_instances(path)]
            named = kilogram.pairs(kilogram.read(tangrams, "development")) if tangrams else ()
            alpha = 1.0 if nodes_only else on_simulated.ALPHA
            fitted = on_simulated.fit_to_simulated(alpha, encoder, progress, tangrams=named)
            fitted = on_photos.with_photos(fitted, instances, progress) if instances else fitted
        else:
            answered = open_answered(study, responses)
            kept = apply(answered, chosen_exclusions(answered, exclusions)).responses
            start = coefficients.read(
                prior or coefficients.BUNDLED / ("zero-nodes.json" if nodes_only else "zero.json")
            )
            seen = predictions.without_shapes(answered) if pictures_only else answered
            gathered = on_people.gather(seen, kept, start, encoder, progress)
            fitted, medium = gathered.coefficients(gathered.every_fold, progress=progress), gathered.medium
    files.write(out, fitted.model_dump_json() + "\n")
    fits = fitted.media[medium].fits
    if as_json:
        output.print_json({"file": str(out), "stimuli": medium, "fits": len(fits), **fits[""].model_dump()})
    else:
        print(f"Wrote {out}, with {len(fits)} {'fit' if len(fits) == 1 else 'fits'} for {medium}.")
