"""Free markers beside nearest neighbour and DIY-SC, by the percentage of correct keypoints (PCK)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby, pairwise, permutations

import numpy as np
import pandas as pd

from visipam import cache, parallel
from visipam.datasets.photo_pairs import Columns, PhotoPair, pairs_digest, sample
from visipam.datasets.photos import Instance
from visipam.errors import UserError
from visipam.evaluation.benchmarks.photos.intervals import PhotoBootstrap
from visipam.models.card import Choice
from visipam.models.protocol import Model, Problem
from visipam.progress import Progress, silent
from visipam.stimuli.view import Markers, View

PAIRS, _RUN = 250, 10
TOLERANCE = 0.1
"""Of the longer side of the target object's box."""
PHOTOS_A_SET, DEVELOPMENT_SETS = 6, ("duck", "winebottle")
"""So many of a PF-WILLOW set are scored. Settings were chosen on these categories."""
BINS = (0, 0.1, 0.2, 0.4, 0.6, 1)
OURS, NEAREST, PEER = "Ours", "Nearest neighbour", "DIY-SC"
_NAMES = {OURS: "visipam-dense", NEAREST: "nearest-neighbour", PEER: "diy-sc"}
_GAINS = {NEAREST: ("gain", "Our gain"), PEER: ("gain-over-diy-sc", "Our gain over DIY-SC")}
Answered = dict[str, dict[str, list[cache.Arrays]]]
"""By model and column, what `answer` gave for each pair."""


def answer_all(columns: Columns, models: Mapping[str, Choice], progress: Progress = silent) -> Answered:
    answered = {}
    for label, choice in models.items():
        work = partial(answer, model=choice.model, digest=choice.digest(progress))
        answered[label] = {
            column: parallel.each(work, pairs, progress, f"{label}: {column}", _RUN)
            for column, pairs in columns.items()
        }
    return answered


def chosen_pairs(instances: Sequence[Instance], columns: Columns) -> Columns:
    """A seeded sample of the pairs whose target is alone in its photo."""
    crowd = Counter(one.photo for one in instances)
    alone = {column: [pair for pair in pairs if crowd[pair.target.photo] == 1] for column, pairs in columns.items()}
    if not any(alone.values()):
        raise UserError("Free markers are scored on photos that show one object, and there are none.")
    return {column: sample(pairs, PAIRS) for column, pairs in alone.items() if pairs}


def sets(instances: Sequence[Instance], development: bool = False) -> Columns:
    """All ordered pairs among the first photos of each PF-WILLOW set, with a column for each category."""
    columns: Columns = {}
    willow = [one for one in instances if one.photo.with_suffix(".mat").is_file()]
    for _, photos in groupby(willow, lambda one: one.photo.parent):
        first = list(photos)[:PHOTOS_A_SET]
        chosen_on = first[0].category in DEVELOPMENT_SETS
        pairs = [PhotoPair(a, b, a.names) for a, b in permutations(first, 2) if a.photo_digest != b.photo_digest]
        if pairs and (chosen_on or not development):
            columns.setdefault(f"{first[0].category}s{' (development)' if chosen_on else ''}", []).extend(pairs)
    if not columns:
        raise UserError(f"There is no PF-WILLOW set{' of ducks or bottles' if development else ''} among these photos.")
    return columns


def answer(pair: PhotoPair, model: Model, digest: str) -> cache.Arrays:
    """Every source keypoint is a marker. `right` says which of the shared ones were put right. `chance` is the model's
    "no analogy", and `absent` the truth."""

    def compute() -> cache.Arrays:
        problem = Problem(View.of(pair.source.picture()), View.of(pair.target.picture()), Markers(pair.source.points))
        found, truth = model.predict([problem])[0], pair.target.points[pair.parts_of(pair.target)]
        errors = np.linalg.norm(found.markers.pixels[pair.parts_of(pair.source)] - truth, axis=1)
        absent = ~np.isin(pair.source.names, pair.names)
        chance = np.full(len(absent), np.nan) if found.no_analogy is None else found.no_analogy
        return {"right": errors <= TOLERANCE * pair.target.size.max(), "chance": chance, "absent": absent}

    return cache.cached("photo-pck", (pairs_digest([pair]), digest), compute)


def pck(columns: Columns, answered: Answered) -> pd.DataFrame:
    """A row for each model and column, and for our gain over each of the others."""
    rows = []
    for column, pairs in columns.items():
        bootstrap = PhotoBootstrap(pairs)
        right = {label: np.array([each["right"].sum() for each in own[column]]) for label, own in answered.items()}
        counts = {(_NAMES[label], label): each for label, each in right.items()}
        counts |= {_GAINS[label]: right[OURS] - each for label, each in right.items() if label != OURS}
        for (model, label), each in counts.items():
            sizes = {"column": column, "pairs": len(pairs), "photos": bootstrap.photos}
            rows.append({"model": model, "label": label, **sizes, **bootstrap.percent(each)})
    return pd.DataFrame(rows)


def calibration(answered: Answered) -> pd.DataFrame:
    """By column and range of "no analogy": the `markers`, their mean `predicted` chance, and the share `absent`."""
    rows = pd.concat(
        pd.DataFrame({"column": column, "predicted": each["chance"], "absent": each["absent"]})
        for column, answers in answered[OURS].items()
        for each in answers
    ).dropna()
    ranges = pd.cut(rows["predicted"], BINS, labels=[f"{low:g} to {high:g}" for low, high in pairwise(BINS)])
    grouped = rows.assign(chance=ranges).groupby(["column", "chance"], observed=True)
    return grouped.agg(
        markers=("absent", "size"), predicted=("predicted", "mean"), absent=("absent", "mean")
    ).reset_index()
