"""What a fit of a model's settings found, in the same words on the page and on the command line."""

from collections.abc import Iterator

import pandas as pd

from visipam.evaluation.fitting import PARTICIPANT, SettingsFit

SCOPE = "Intervals and tests are for new participants and these items."
NOT_HELD_OUT = "The study has too few objects to hold any out, so the fit has no score."


def number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"


def _interval(row: pd.Series) -> str:
    return f"95% interval {number(row['low'])} to {number(row['high'])}"


def estimates(fit: SettingsFit) -> Iterator[str]:
    numbers = fit.choice.card.numbers(fit.choice.task)
    for _, row in fit.parameters.iterrows():
        name = row["setting"]
        if not row["identified"]:
            yield (
                f"These data can't tell the values of {name} apart: anything from {number(row['low'])} to "
                f"{number(row['high'])} fits about as well."
            )
            continue
        at_end = row["estimate"] in (numbers[name].low, numbers[name].high)
        yield f"The best {name} is {number(row['estimate'])} ({_interval(row)}){', at the end of its range' * at_end}."


def differences(fit: SettingsFit) -> Iterator[str]:
    for _, test in fit.differences.iterrows():
        name = test["setting"]
        levels = fit.levels[fit.levels["setting"] == name]
        if fit.by == PARTICIPANT:
            yield (
                f"Beyond what noise explains, {name} varies between participants with an SD of {number(test['sd'])}. "
                "Each one's estimate is drawn towards the mean by as much as noise accounts for; own is before that."
            )
            continue
        result = "p ≤ .001" if test["p"] <= 0.001 else f"p = {test['p']:.3f}".replace("0.", ".", 1)
        verdict = "differs" if test["p"] < 0.05 else "does not differ significantly"
        gap = ""
        if len(levels) == 2:
            first, second = levels["level"]
            gap = f" “{second}” less “{first}” is {number(test['difference'])} ({_interval(test)})."
        yield f"The setting {name} {verdict} by {fit.by} ({result}).{gap}"
        if len(unsure := levels.loc[~levels["identified"], "level"]):
            yield f"The data can't tell its values apart for “{'”, “'.join(unsure)}”."


def noise(fit: SettingsFit) -> Iterator[str]:
    if len(fit.noise):
        each = [f"{row.blur:.3g} px and {row.lapses:.0%} ({row.condition})" for row in fit.noise.itertuples()]
        yield f"The model gives points, so a blur and a share of lapses were fitted with it: {', '.join(each)}."
