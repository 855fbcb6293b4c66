"""What the task records once a trial: the response time and the confidence."""

from functools import partial

import numpy as np
import pandas as pd

from visipam.analysis.measures import Measure
from visipam.analysis.selection import Selection

_TRIAL = ("participant", "item", "marker_order")
"""What tells trials apart. The last is there where markers come one at a time."""


def once_a_trial(column: str, selection: Selection) -> pd.Series:
    rows = selection.responses.assign(**{column: selection.responses.get(column, np.nan)})
    return rows.drop_duplicates(rows.columns.intersection([*_TRIAL, column]))[column]


def _recorded(name: str, column: str, words: str, meaning: str, unit: str, order: int) -> Measure:
    return Measure(
        name,
        words.capitalize(),
        words,
        column,
        meaning,
        partial(once_a_trial, column),
        unit,
        of_trials=True,
        lacking=lambda study: "" if column in study.responses or study.responses.empty else f"No {words} was recorded.",
        order=order,
    )


TIME = _recorded("time", "response_time", "response time", "Seconds.", "s", 40)
CONFIDENCE = _recorded("confidence", "confidence", "confidence", "The participant's rating.", "", 41)
