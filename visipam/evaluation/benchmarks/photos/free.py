"""Free markers beside nearest neighbour, by the percentage of correct keypoints (PCK)."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from visipam import cache, parallel
from visipam.datasets.photo_pairs import Columns, PhotoPair, pairs_digest, sample
from visipam.datasets.photos import Instance
from visipam.errors import UserError
from visipam.evaluation.benchmarks.photos.intervals import PhotoBootstrap
from visipam.progress import Progress, silent
from visipam.vision.picture_weights import EncoderWeights

PAIRS, _RUN = 250, 10
TOLERANCE = 0.1
"""Of the longer side of the target object's box."""
BINS = (0, 0.1, 0.2, 0.4, 0.6, 1)
Answered = dict[str, tuple[list[PhotoPair], list[cache.Arrays]]]
"""By column: the pairs, and what `answer` gave for each."""


def answer_all(
    instances: Sequence[Instance], columns: Columns, encoder: EncoderWeights, progress: Progress = silent
) -> Answered:
    work = partial(answer, encoder=encoder)
    return {
        column: (pairs, parallel.each(work, pairs, progress, f"Mapping free markers: {column}", _RUN))
        for column, pairs in chosen_pairs(instances, columns).items()
    }


def chosen_pairs(instances: Sequence[Instance], columns: Columns) -> Columns:
    """A seeded sample of the pairs whose target is alone in its photo."""
    crowd = Counter(one.photo for one in instances)
    alone = {column: [pair for pair in pairs if crowd[pair.target.photo] == 1] for column, pairs in columns.items()}
    if not any(alone.values()):
        raise UserError("Free markers are scored on photos that show one object, and there are none.")
    return {column: sample(pairs, PAIRS) for column, pairs in alone.items() if pairs}


def answer(pair: PhotoPair, encoder: EncoderWeights) -> cache.Arrays:
    """Every source keypoint is a marker. `nearest` and `ours` say which of the shared ones were put right, by nearest
    neighbour and by our model on the same masks and tokens. `chance` is our "no analogy", and `absent` the truth."""

    def compute() -> cache.Arrays:
        from visipam.models.dense import DenseModel
        from visipam.models.protocol import Problem
        from visipam.stimuli.view import Markers, View

        markers, shared = Markers(pair.source.points), pair.parts_of(pair.source)
        problem = Problem(View.of(pair.source.picture()), View.of(pair.target.picture()), markers)
        answering = DenseModel("fitted", "photos", encoder=encoder.given).answering(problem)
        ours, truth = answering.predict(markers), pair.target.points[pair.parts_of(pair.target)]
        found = np.stack([answering.nearest_neighbours(markers), ours.markers.pixels])[:, shared]
        nearest, right = np.linalg.norm(found - truth, axis=2) <= TOLERANCE * pair.target.size.max()
        absent = ~np.isin(pair.source.names, pair.names)
        chance = np.full(len(absent), np.nan) if ours.no_analogy is None else ours.no_analogy
        return {"nearest": nearest, "ours": right, "chance": chance, "absent": absent}

    return cache.cached("photo-pck", (pairs_digest([pair]), encoder.with_training), compute)


def pck(answered: Answered) -> pd.DataFrame:
    """A row for each model and column."""
    rows = []
    for column, (pairs, answers) in answered.items():
        bootstrap = PhotoBootstrap(pairs)
        nearest, ours = (np.array([each[model].sum() for each in answers]) for model in ("nearest", "ours"))
        for model, label, counts in (
            ("nearest-neighbour", "Nearest neighbour", nearest),
            ("visipam-dense", "Ours", ours),
            ("gain", "Our gain", ours - nearest),
        ):
            sizes = {"column": column, "pairs": len(pairs), "photos": bootstrap.photos}
            rows.append({"model": model, "label": label, **sizes, **bootstrap.percent(counts)})
    return pd.DataFrame(rows)


def calibration(answered: Answered) -> pd.DataFrame:
    """By column and range of "no analogy": the `markers`, their mean `predicted` chance, and the share `absent`."""
    rows = pd.concat(
        pd.DataFrame({"column": column, "predicted": each["chance"], "absent": each["absent"]})
        for column, (_, answers) in answered.items()
        for each in answers
    ).dropna()
    ranges = pd.cut(rows["predicted"], BINS, labels=[f"{low:g} to {high:g}" for low, high in pairwise(BINS)])
    grouped = rows.assign(chance=ranges).groupby(["column", "chance"], observed=True)
    return grouped.agg(
        markers=("absent", "size"), predicted=("predicted", "mean"), absent=("absent", "mean")
    ).reset_index()
