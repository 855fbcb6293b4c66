"""`visipam evaluate`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from visipam.cli import output
from visipam.cli.model_options import choose_each, takes_settings
from visipam.cli.options import Device, Json, PicturesOnly, Responses, StudyName
from visipam.cli.study_options import Basis, Drop, Keep, chosen_exclusions, open_answered
from visipam.errors import UserError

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
    details: Annotated[bool, typer.Option("--details", help="Also print each condition and the correlations.")] = False,
    device: Device = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Score models against people's placements. Several are ranked, with paired differences."""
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
        evaluate_output.write(out, next(iter(answers.values())), [*(predictions or ()), responses])
    if out and answered.responses.empty:
        print("The predictions are written. The study has no responses yet to score them against.", file=sys.stderr)
        if as_json:
            output.print_json({"study": answered.title, "mean_distance": {"all": None}})
        return
    comparison, swept = Comparison(answered, kept.responses, answers), None
    if sweep:
        with output.progress_bar() as progress:
            swept = run_sweep(answered, kept.responses, choices[names[0]], sweep, progress)
    evaluate_output.warn(comparison)
    if as_json:
        sweeps = {} if swept is None else {"sweep": swept.to_dict("records")}
        output.print_json(evaluate_output.as_json(comparison, str(kept.choice)) | sweeps)
        return
    evaluate_output.print_ranking(comparison, str(kept.choice))
    if swept is not None:
        print()
        output.print_table(swept if details else swept.query("condition == 'all'").drop(columns="condition"), "Sweep")
    if details:
        evaluate_output.print_details(comparison)
    else:
        print("--details adds each condition, the correlations, and what each score means.")
