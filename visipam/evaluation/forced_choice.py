"""A model's chances of each place in a forced choice: the share of its density that lies nearest to that place."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.evaluation.predictions import KEYS, StudyPredictions
from visipam.study.study import Study
from visipam.study.tasks import LAPSE, ResponseType


def _by_item(study: Study, places: pd.DataFrame, of: Callable[[ResponseType, np.ndarray], np.ndarray]) -> pd.Series:
    """For each row of `study.choices`, what `of` makes of its item's `places` (`item`, `x`, `y`)."""
    found, own = pd.Series(np.nan, study.choices.index), dict(iter(places.groupby("item")))
    for item, offer in study.choices.groupby("item"):
        if item in own:
            found[offer.index] = of(study.response_type(str(item)), own[item][["x", "y"]].to_numpy(float))
    return found


def shares(study: Study, places: pd.DataFrame) -> pd.Series:
    return _by_item(study, places, lambda kind, own: kind.shares(own))


def probabilities(study: Study, predictions: StudyPredictions) -> pd.Series:
    """An item's sum to less than 1 by the share of its draws that are blank."""
    chances, offers = _by_item(study, predictions.draws, lambda kind, draws: kind.chances(draws)), study.choices
    blank = predictions.blank_shares(zip(offers["item"], offers["marker"], strict=True))
    return (1 - blank) * chances + blank * LAPSE / offers.groupby("item")["x"].transform("size")


def table(study: Study, placements: pd.DataFrame, models: Mapping[str, StudyPredictions]) -> pd.DataFrame:
    """`study.choices`, with how many `answers` each item has, the share of `people` and each model's probability."""
    if study.choices.empty:
        raise UserError("This study has no forced choice.")
    answers = study.choices["item"].map(placements["item"].value_counts()).fillna(0).astype(int)
    chances = {name: probabilities(study, each) for name, each in models.items()}
    return study.choices.drop(columns=KEYS[1]).assign(answers=answers, people=shares(study, placements), **chances)


def scores(choices: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """From `table`, for each model: `bits` a choice above guessing, and how often people took its `likeliest` place.

    On an item that a model left blank, it is taken to have chosen wrongly for everyone. So it is if its blank draws
    were enough to change its likeliest place.
    """
    counts, offered = choices["answers"] * choices["people"].fillna(0), choices.groupby("item")["x"].transform("size")
    rows = []
    for name in models:
        top = choices[name] == choices.groupby("item")[name].transform("max")
        own = choices.groupby("item")[name]
        lead, blank = own.transform(lambda each: -np.diff(np.sort(each)[:-3:-1])[0]), 1 - own.transform("sum")
        top = (top / top.groupby(choices["item"]).transform("sum")).where((blank < 1e-9) | (lead > blank + 1e-9), 0)
        bits = np.log2((choices[name] * offered).fillna(LAPSE))
        rows.append((name, (counts * bits).sum() / counts.sum(), (counts * top).sum() / counts.sum()))
    return pd.DataFrame(rows, columns=["model", "bits", "likeliest"])
