"""Every matcher's answers on the benchmark's pairs, cached on disk. Reading the cache needs no torch."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from visipam import cache
from visipam.datasets.photo_pairs import Columns, PhotoPair, pairs_digest
from visipam.models.rivals import ssmn_weights
from visipam.progress import Progress, silent
from visipam.vision.picture_weights import EncoderWeights

ROWS = {
    "visipam-2022": "visiPAM (2022 recipe)",
    "visipam-2022-nodes": "visiPAM, nodes only",
    "visipam-2022-edges": "visiPAM, edges only",
    "ssmn": "SSMN (reconstruction, trained)",
    "visipam-dense": "Ours",
    "visipam-dense-nodes": "Ours, edges off",
    "hungarian": "Plain tokens of our crop, Hungarian",
}


@dataclass(frozen=True, eq=False)
class Answers:
    """For each pair, the index in its `names` that each target part was given. Part k is right if it was given k."""

    pairs: Sequence[PhotoPair]
    given: Sequence[np.ndarray]

    def right(self) -> np.ndarray:
        """How many of each pair's parts."""
        return np.array([(given == np.arange(len(given))).sum() for given in self.given])

    def mirrored(self) -> np.ndarray:
        """How many of each pair's parts were given the name of their twin on the other side."""
        twins = [_twins(pair.names) for pair in self.pairs]
        return np.array([(given == twin).sum() for given, twin in zip(self.given, twins, strict=True)])


Results = dict[tuple[str, str], Answers]
"""By model and column."""


def stored_results(columns: Columns, encoder: EncoderWeights) -> Results | None:
    """The results, if they are all in the cache."""
    results = {}
    for model, column, key in _cells(columns, encoder):
        if (arrays := cache.load("photo-answers", key)) is None:
            return None
        results[model, column] = _answers(columns[column], arrays)
    return results


def compute_results(columns: Columns, encoder: EncoderWeights, progress: Progress = silent) -> Results:
    """Run every matcher. SSMN is left out if it is not trained, and from a column whose categories it has seen."""
    if (results := stored_results(columns, encoder)) is not None:
        return results
    from visipam.evaluation.benchmarks.photos.problems import Solver

    results, solver, cells = {}, Solver(encoder), list(_cells(columns, encoder))
    for done, (model, column, key) in enumerate(cells):

        def report(fraction: float, step: str, done: int = done, column: str = column) -> None:
            progress((done + fraction) / len(cells), f"{step}: {column}")

        if (arrays := cache.load("photo-answers", key)) is None:
            arrays = {"given": np.concatenate(solver.solve(model, columns[column], report))}
            cache.store("photo-answers", key, arrays)
        results[model, column] = _answers(columns[column], arrays)
    return results


def _cells(columns: Columns, encoder: EncoderWeights) -> Iterator[tuple[str, str, str]]:
    """Each model and column, with its key in the cache."""
    ssmn = ssmn_weights.path(encoder)
    seen, trained = (ssmn_weights.trained_on(encoder), ssmn.read_bytes()) if ssmn.is_file() else ([], None)
    for column, pairs in columns.items():
        common = (pairs_digest(pairs), encoder.with_training)
        fair = trained and not any(pair.source.category in seen or pair.target.category in seen for pair in pairs)
        for model in ROWS:
            if model != "ssmn" or fair:
                yield model, column, cache.digest(model, common, trained if model == "ssmn" else None)


def _answers(pairs: Sequence[PhotoPair], arrays: cache.Arrays) -> Answers:
    return Answers(pairs, np.split(arrays["given"], np.cumsum([len(pair.names) for pair in pairs])[:-1]))


@functools.cache
def _twins(names: tuple[str, ...]) -> np.ndarray:
    """The index of each name's twin, such as right_ear's for left_ear, or −1."""
    sideless = np.array([name.lower().replace("left", "right") for name in names])
    same = (sideless[:, None] == sideless) & ~np.eye(len(names), dtype=bool)
    return np.where(same.any(1), same.argmax(1), -1)
