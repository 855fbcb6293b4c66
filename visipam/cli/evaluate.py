"""`visipam evaluate`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from visipam.cli import output
from visipam.cli.model_options import choose_each, takes_settings
from visipam.cli.options import Device, Json, PicturesOnly, Responses, StudyName
from visipam.cli.study_options import Basis, Drop, Keep, chosen_exclusions, open_answered
from visipam.errors import UserError
from visipam.io.files import replacing

if TYPE_CHECKING:
    from visipam.evaluation.predictions import StudyPredictions

_MODEL = (
    "A model's name, `all`, or your own FILE.py:CLASS. May be repeated. Default: visipam-dense; demo: visipam-2023."
)
_PREDICTIONS = "Anyone's item,marker,x,y. Several rows for a marker are draws from a density. May be repeated."


@takes_settings("shapes", "pictures")
def command(
    study: StudyName,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_MODEL)] = None,
    predictions: Annotated[list[Path] | None, typer.Option(metavar="FILE", help=_PREDICTIONS)] = None,
    pictures_only: PicturesOnly = False,
    responses: Responses = None,
    exclusions: Basis = None,
    drop: Drop = None,
    keep: Keep = None,
    sweep: Annotated[str | None, typer.Option(metavar="SETTING", help="Also vary one setting, such as alpha.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the first model's answers here.")] = None,
    device: Device = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Score models against people's placements. With several, the first is compared with each of the others."""
    from visipam.analysis.exclusions import apply
    from visipam.cli import evaluate_output
    from visipam.evaluation.comparison import Comparison
    from visipam.evaluation.given import read_files
    from visipam.evaluation.predictions import model_names, predict_study, predict_with, task_of, without_shapes
    from visipam.evaluation.sweep import sweep as run_sweep
    from visipam.models import registry

    answered = open_answered(study, responses)
    answered = without_shapes(answered) if pictures_only else answered
    kept = apply(answered, chosen_exclusions(answered, exclusions, drop, keep))
    names = model or ([] if predictions else [registry.OFFLINE if study == "demo" else registry.DEFAULT])
    every = [name for name in model_names(answered) if name not in answered.recorded]
    names = list(dict.fromkeys(each for name in names for each in (every if name == "all" else [name])))
    choices = choose_each([name for name in names if name not in answered.recorded], task_of(answered), settings)
    if sweep and not len(names) == len(choices) == 1:
        raise UserError("--sweep needs exactly one --model.")
    answers = read_files(answered, [(str(file), file) for file in predictions or ()], taken=names)
    with output.progress_bar() as progress:
        for name in names:
            if name in choices:
                found = predict_with(answered, choice := choices[name], progress)
                answers[choice.described(found.fitted, choice.given)] = found
            else:
                answers[name] = predict_study(answered, name)
    if out:
        _write(out, next(iter(answers.values())), [*(predictions or ()), responses])
    if out and answered.responses.empty:
        print("The predictions are written. The study has no responses yet to score them against.", file=sys.stderr)
        if as_json:
            output.print_json({"study": answered.title, "mean_distance": {"all": None}})
        return
    comparison, swept = Comparison(answered, kept.responses, answers), None
    if sweep:
        with output.progress_bar() as progress:
            swept = run_sweep(answered, kept.responses, choices[names[0]], sweep, progress)
    for gap in comparison.gaps():
        print("Warning:", gap, "All models are scored on the markers that they share.", file=sys.stderr)
    (evaluate_output.print_json if as_json else evaluate_output.print_text)(comparison, str(kept.choice), swept)


def _write(folder: Path, answers: StudyPredictions, inputs: list[Path | None]) -> None:
    from visipam.io import tables

    dense = len(answers.draws) > len(answers.points)
    contents = {
        folder / "predictions.csv": answers.points[["item", "marker", "x", "y"]],
        folder / "samples.csv": answers.draws if dense else None,
        folder / "details.csv": answers.points if len(answers.points.columns) > 4 else None,
    }
    if any(given and file.exists() and file.samefile(given) for given in inputs for file in contents):
        raise UserError(f"--out would overwrite a file that is being read. Name another folder than {folder}.")
    folder.mkdir(parents=True, exist_ok=True)
    for file, table in contents.items():
        if table is not None:
            with replacing(file) as scratch:
                scratch.write_bytes(tables.to_csv(table).encode())
        elif file.exists():
            print(f"Warning: {file} is from an earlier run; this model gives no density.", file=sys.stderr)
