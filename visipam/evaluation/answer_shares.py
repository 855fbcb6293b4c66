"""Models against people on a study's named answers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.evaluation.predictions import KEYS, StudyPredictions
from visipam.study import named_answers
from visipam.study.study import Study

PEOPLE = "people"
CAPTION = (
    "The share of placements on each named answer, as a mean over the markers that have it. A model's placements are "
    "draws from its density, or its one point. Overlap is the part of people's shares that the model's match, marker "
    "by marker: 1 if they are the same, and 0 if the model never gives an answer that people gave."
)


def by_marker(study: Study, places: pd.DataFrame) -> pd.DataFrame:
    """From rows of `item`, `marker`, `x`, `y`: each marker's share on each named answer that it has."""
    names, given = named_answers.names_of(study.answers), named_answers.classify(study.answers, places)
    shares = pd.crosstab([places[key] for key in KEYS], given, normalize="index").reindex(columns=names, fill_value=0)
    has = {name: shares.index.isin(list(named_answers.offering(study.answers, name))) for name in names}
    return shares.where(pd.DataFrame(has, shares.index)).rename_axis(columns=None)


def table(study: Study, placements: pd.DataFrame, models: Mapping[str, StudyPredictions]) -> pd.DataFrame:
    """A row for each `condition` and for `who` answers: people, if any have, and each model, with its `overlap`.

    What a model leaves blank falls on no answer, so it can only lower these.
    """
    if not study.answers:
        raise UserError("This study has no named answers.")
    people = by_marker(study, placements) if len(placements) else pd.DataFrame()
    keys = people.index if len(people) else pd.MultiIndex.from_tuples(study.answers, names=KEYS)
    shares = {PEOPLE: people} if len(people) else {}
    for name, each in models.items():
        drawn = pd.DataFrame(list(keys), columns=KEYS).merge(each.draws, how="left")
        places = drawn[["x", "y"]].fillna(0).to_numpy(float, copy=True)
        for item, rows in drawn.groupby("item").indices.items():
            places[rows] = study.response_type(str(item)).nearest(places[rows])
        answered = 1 - each.blank_shares(keys)
        own = by_marker(study, drawn[KEYS].assign(x=places[:, 0], y=places[:, 1])).reindex(keys).mul(answered, axis=0)
        shares[name] = own.assign(overlap=np.minimum(own, people).sum(axis=1)) if len(people) else own
    if not shares:
        raise UserError("There are neither responses nor models to show on the named answers.")
    every = pd.concat(shares, names=["who"])
    levels = study.items.loc[every.index.get_level_values("item"), study.item_factors]
    conditions = [["all"] * len(every), *([levels.agg(" / ".join, axis=1).tolist()] if study.item_factors else [])]
    means = [every.groupby([pd.Index(own, name="condition"), "who"], sort=False).mean() for own in conditions]
    found = pd.concat(means).reset_index()
    return found.sort_values(
        "condition", key=lambda own: pd.Series(own.factorize()[0]), kind="stable", ignore_index=True
    )
