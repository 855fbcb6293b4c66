"""How a model's scores change with one of its settings."""

import pandas as pd

from visipam.errors import UserError
from visipam.evaluation.comparison import SCORES, Comparison
from visipam.evaluation.predictions import predict_with
from visipam.models.card import Card, Choice, Task
from visipam.progress import Progress, silent
from visipam.study.study import Study


def sweepable(card: Card, task: Task) -> dict[str, list[float]]:
    """Each numeric setting's values: those that it lists, or else some across its range."""
    return {name: list(each.sweep) or each.across(11) for name, each in card.numbers(task).items()}


def sweep(
    study: Study, responses: pd.DataFrame, choice: Choice, setting: str, progress: Progress = silent
) -> pd.DataFrame:
    """A row for each value and condition: the `setting`, `condition`, and each score."""
    card, offered = choice.card, sweepable(choice.card, choice.task)
    if setting not in offered:
        raise UserError(f"{card.name} has no sweep over {setting!r}. It has: {', '.join(offered) or 'none'}.")
    values, runs = offered[setting], {}
    for done, value in enumerate(values):
        progress(done / len(values), f"Running {card.name} with {setting} = {value}")
        runs[str(value)] = predict_with(study, card.choose(choice.task, **{**choice.given, setting: value}))
    comparison = Comparison(study, responses, runs)
    rows = []
    for value in values:
        scores = {name: comparison.per_marker(str(value), name) for name in SCORES}
        for condition, mask in comparison.conditions.items():
            rows.append(
                {setting: value, "condition": condition} | {name: of[mask].mean() for name, of in scores.items()}
            )
    return pd.DataFrame(rows)
