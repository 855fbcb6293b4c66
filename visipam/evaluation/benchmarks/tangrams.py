"""Markers between tangrams' silhouettes, scored against the names that people gave the pieces."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from visipam import cache
from visipam.datasets.tangrams import Pair, counts_as_right, likeness
from visipam.evaluation.benchmarks.pair_intervals import PairBootstrap
from visipam.models.card import Choice
from visipam.models.protocol import Model, Problem
from visipam.progress import Progress, silent
from visipam.stimuli.view import Markers, View

CAVEAT = "People named these pieces, and did not map them. The score is agreement with their names."
CHANCE, BOX, PEOPLE = "Chance", "The same place in the box", "Half of the people, against the other half"


def answers(model: Model, pairs: Sequence[Pair], progress: Progress = silent) -> list[np.ndarray]:
    """Each pair's (asked, 2) pixels on the target. The model sees two silhouettes, and the asked pieces' centres."""
    views = {one: View.of(one.picture) for pair in pairs for one in (pair.source, pair.target)}
    problems = [Problem(views[a], views[b], Markers(a.centres[asked])) for a, b, asked, _ in pairs]
    return [each.markers.pixels for each in model.predict(problems, progress)]


def stored_answers(choice: Choice, pairs: Sequence[Pair], progress: Progress = silent) -> list[np.ndarray]:
    """`answers`, kept on disk."""
    key = choice.digest(progress), [(a.pieces, b.pieces, asked) for a, b, asked, _ in pairs]
    found = cache.cached("tangrams", key, lambda: {"pixels": np.concatenate(answers(choice.model, pairs, progress))})
    return np.split(found["pixels"], np.cumsum([len(pair.asked) for pair in pairs])[:-1])


def right(pairs: Sequence[Pair], answered: Sequence[np.ndarray]) -> np.ndarray:
    """How many of each pair's answers are right."""
    return np.array([pair.is_right(points).sum() for pair, points in zip(pairs, answered, strict=True)])


def table(pairs: Sequence[Pair], answered: Mapping[str, Sequence[np.ndarray]]) -> pd.DataFrame:
    """A row for each model and each reference: the `percent` right, and its gain over the box, with 95% intervals."""
    counts = {name: right(pairs, each) for name, each in answered.items()} | {
        CHANCE: np.array([pair.right.mean(1).sum() for pair in pairs]),
        BOX: right(pairs, [_in_box(pair) for pair in pairs]),
        PEOPLE: np.array([_halves(pair) for pair in pairs]),
    }
    bootstrap = PairBootstrap([(a.name, b.name) for a, b, *_ in pairs], [len(pair.asked) for pair in pairs])
    rows = []
    for name, each in counts.items():
        gain = dict(zip(("gain", "gain_low", "gain_high"), bootstrap.percent(each - counts[BOX]).values(), strict=True))
        rows.append({"model": name, **bootstrap.percent(each), **gain})
    return pd.DataFrame(rows).assign(pairs=len(pairs), tangrams=bootstrap.objects)


def _in_box(pair: Pair) -> np.ndarray:
    (corner, size), (new_corner, new_size) = pair.source.box, pair.target.box
    return np.asarray((pair.source.centres[pair.asked] - corner) / size * new_size + new_corner)


def _halves(pair: Pair) -> int:
    """One half of the people choose the piece that they named most alike, and the other half's names score it."""
    choosing, scoring = (likeness(pair.source, pair.target, slice(first, None, 2))[pair.asked] for first in (0, 1))
    return int(counts_as_right(scoring)[np.arange(len(scoring)), choosing.argmax(1)].sum())
