"""`visipam fit`."""

from __future__ import annotations

import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from visipam.cli import output
from visipam.cli.model_options import choose_each, takes_settings
from visipam.cli.options import Device, Json, PicturesOnly, Responses, StudyName
from visipam.cli.study_options import Basis, Drop, Keep, chosen_exclusions, open_answered
from visipam.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from visipam.evaluation.fitting import SettingsFit

_BY = "Also fit each level of a factor and test the difference; or `participant`, to fit each person."


@takes_settings("shapes", "pictures")
def command(
    study: StudyName,
    model: Annotated[str, typer.Option(metavar="NAME", help="A model's name, or your own FILE.py:CLASS.")],
    more: Annotated[list[str] | None, typer.Argument(metavar="SETTING", hidden=True)] = None,
    free: Annotated[list[str] | None, typer.Option(metavar="SETTING...", help="Up to three settings to fit.")] = None,
    by: Annotated[str | None, typer.Option(metavar="FACTOR", help=_BY)] = None,
    pictures_only: PicturesOnly = False,
    responses: Responses = None,
    exclusions: Basis = None,
    drop: Drop = None,
    keep: Keep = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the held-out answers here.")] = None,
    device: Device = None,
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Fit any model's settings to people, and score it with each item's objects held out."""
    from visipam.analysis.exclusions import apply
    from visipam.cli import evaluate_output
    from visipam.evaluation.comparison import Comparison
    from visipam.evaluation.fitting import fit_settings
    from visipam.evaluation.predictions import predict_with, task_of, without_shapes
    from visipam.report import fit_words

    answered = open_answered(study, responses)
    answered = without_shapes(answered) if pictures_only else answered
    if model in answered.recorded:
        raise UserError(f"{model} is a record of past predictions, so it has no setting to fit.")
    kept = apply(answered, chosen_exclusions(answered, exclusions, drop, keep))
    choice = choose_each([model], task_of(answered), settings)[model]
    names = [name for words in (*(free or ()), *(more or ())) for name in words.replace(",", " ").split()]
    with output.progress_bar() as progress:
        fit = fit_settings(answered, kept.responses, choice, names, by, progress)
        answers = fit.held_out and {fit.name: fit.held_out, choice.name: predict_with(answered, choice, progress)}
    comparison = Comparison(answered, kept.responses, answers) if answers else None
    if comparison:
        evaluate_output.warn(comparison)
    else:
        print("Warning:", fit_words.NOT_HELD_OUT, file=sys.stderr)
    if as_json:
        about = {"study": answered.title, "simulated": answered.simulated, "model": fit.name}
        output.print_json(
            about | _as_json(fit) | (evaluate_output.as_json(comparison, str(kept.choice)) if comparison else {})
        )
    else:
        _print(fit, answered.simulated)
        if comparison:
            print("\nWith each item's objects held out of the fit:")
            evaluate_output.print_ranking(comparison, str(kept.choice))
    if out and fit.held_out:
        evaluate_output.write(out, fit.held_out, [responses])


def _print(fit: SettingsFit, simulated: bool) -> None:
    from visipam.report import fit_words

    notes = [*fit_words.noise(fit), fit_words.SCOPE, *["The responses are simulated."] * simulated]
    for sentence in (*fit_words.estimates(fit), *fit_words.differences(fit), " ".join(notes)):
        print(textwrap.fill(sentence, 110))
    if fit.by:
        print("\n" + fit.levels.drop(columns="identified").to_string(index=False, float_format=fit_words.number))


def _as_json(fit: SettingsFit) -> dict[str, Any]:
    def by_setting(table: pd.DataFrame) -> dict[Any, Any]:
        return table.drop(columns="level", errors="ignore").set_index("setting").to_dict("index")

    result = {
        "parameters": by_setting(fit.parameters),
        "noise": fit.noise.set_index("condition").to_dict("index"),
        "runs": len(fit.tried),
    }
    if fit.by:
        levels = {level: {"parameters": by_setting(rows)} for level, rows in fit.levels.groupby("level", sort=False)}
        result["by"] = {"factor": fit.by, "levels": levels, "differences": by_setting(fit.differences)}
    return result
