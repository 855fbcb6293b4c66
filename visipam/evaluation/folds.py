"""Holding objects out: an item is answered from a fit that saw no response about its source or its target."""

import copy
import itertools
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from visipam import cache
from visipam.errors import UserError
from visipam.evaluation import moments
from visipam.models.protocol import Example, Fittable, Model, Problem, StoresFits
from visipam.progress import Progress, silent
from visipam.study.study import Study

GROUPS = 16
"""A study with more objects than this holds them out several at a time."""
_OBJECTS = ["source_object", "target_object"]


def problems(study: Study, progress: Progress = silent) -> list[Problem]:
    """What a model is shown, item by item."""
    made: list[Problem] = []
    for item in study.items.index:
        progress(len(made) / len(study.items), "Reading the stimuli")
        made.append(Problem(*study.views(item), study.source_markers(item), study.more_seen(item)))
    return made


def examples(study: Study, responses: pd.DataFrame, asked: Sequence[Problem]) -> list[Example]:
    """Each item's problem with the `responses` to it, and with no names."""
    rows, names = responses.groupby(["item", "marker"]).indices, study.markers.groupby("item")["marker"].agg(list)
    places, refused = responses[["x", "y"]].to_numpy(float), responses["no_analogy"].to_numpy(bool)
    found = []
    for item, problem in zip(study.items.index, asked, strict=True):
        given = [rows.get((item, marker), np.empty(0, int)) for marker in names[item]]
        placements = [study.to_pixels(problem.target, places[own[~refused[own]]]) for own in given]
        found.append(Example(problem, placements, np.array([refused[own].sum() for own in given])))
    return found


def identities(study: Study, item: str) -> list[list[str]]:
    """The hashes by which an item's source and target are known, in this study or another.

    They are of the shape, of its given picture, and of the item's object names and markers. The last still holds when
    the stimuli have been saved again, or drawn on another machine.
    """
    markers = study.markers.loc[study.markers["item"] == item, ["x", "y"]].to_numpy(float)
    design = list(map(str, study.items.loc[item, _OBJECTS])), sorted(np.rint(markers).astype(int).tolist())
    return [
        [
            digest[:16]
            for digest in (cache.digest(design, side), *(each.digest for each in (view.shape, view.given) if each))
        ]
        for side, view in enumerate(study.views(item))
    ]


def groups(study: Study) -> np.ndarray:
    """(items, 2): the groups with which each item's source and target are held out.

    Two stimuli are of one object if they share a name, a shape or a picture.
    """
    from scipy.cluster.hierarchy import DisjointSet

    names, same = study.items[_OBJECTS].to_numpy(), DisjointSet()
    for item, pair in zip(study.items.index, names, strict=True):
        for name, keys in zip(pair, identities(study, item), strict=True):
            same.add(name)
            for key in keys:
                same.add((key,))
                same.merge(name, (key,))
    objects = pd.factorize(pd.Series([same[name] for name in names.ravel()]))[0]
    return np.asarray(objects % GROUPS).reshape(-1, 2)


def seen(study: Study, grouped: np.ndarray) -> dict[str, int]:
    """The group of each of the study's `identities`, to be stored with fits to it."""
    return {
        key: int(group)
        for item, pair in zip(study.items.index, grouped, strict=True)
        for group, keys in zip(pair, identities(study, item), strict=True)
        for key in keys
    }


def every_fold(grouped: Iterable[int]) -> list[set[int]]:
    """The groups that stored fits hold out: none, each one, and each pair."""
    distinct = sorted(set(grouped))
    return [set(fold) for size in (0, 1, 2) for fold in itertools.combinations(distinct, size)]


def splits(grouped: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each pair of groups among the (N, 2): masks of the rows with neither, and of those with that pair."""
    pairs = np.sort(grouped, axis=1)
    return [(np.isin(pairs, pair).sum(1) == 0, (pairs == pair).all(1)) for pair in np.unique(pairs, axis=0)]


def to_hold_out(model: object, study: Study, item: str) -> frozenset[str]:
    """Those of a model's `seen` objects that the item shows. A model with no stored fits has none."""
    if not isinstance(model, StoresFits):
        return frozenset()
    known: Collection[str] = model.seen
    exact = {key for keys in identities(study, item) for key in keys if key in known}
    return frozenset(exact | moments.matching(known, study, item))


def fitted(model: Fittable, study: Study, taught: Sequence[Example], progress: Progress = silent) -> list[Model]:
    """For each item, the model fitted to the answered items that show neither of its objects; if none do, as it is.

    Each fit starts from a copy, so that one which changes the model in place carries nothing to the next.
    """
    found: list[Model] = [model] * len(taught)
    answered, folds = np.array([example.answered for example in taught]), splits(groups(study))
    for done, (training, held_out) in enumerate(folds):
        progress(done / len(folds), "Fitting, with each item's objects held out")
        if own := [taught[row] for row in np.flatnonzero(training & answered).tolist()]:
            if not hasattr(fit := copy.deepcopy(model).fit(own), "predict"):
                raise UserError(f"{type(model).__name__}.fit must return the fitted model.")
            for row in np.flatnonzero(held_out):
                found[row] = fit
    return found
