"""Scores models on the Watertight landmarks.

An error is the distance along the target's edges from the true landmark, over the square root of the target's area.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from visipam.datasets import watertight
from visipam.errors import UserError
from visipam.evaluation.benchmarks.shapes import carried, mean_with_interval, turned
from visipam.models.engine.geodesics import edge_graph
from visipam.models.protocol import Model
from visipam.progress import Progress, silent
from visipam.stimuli.sampling import face_normals
from visipam.stimuli.shape import Shape

RECORD = "Blended Intrinsic Maps, as recorded"


def errors(
    model: Model, pairs: Sequence[watertight.Pair], turn: bool = False, progress: Progress = silent
) -> list[float]:
    """Each pair's mean error. With `turn`, every mesh is first turned at random, the same way for every model."""

    def read(file: Path) -> tuple[Shape, np.ndarray]:
        shape, landmarks = watertight.read(file)
        return turned(shape, int(file.stem))[0] if turn else shape, landmarks

    found = []
    for done, pair in enumerate(pairs):
        progress(done / len(pairs), pair.kind)
        (source, starts), (target, ends) = read(pair.source), read(pair.target)
        if len(starts) != len(ends):
            raise UserError(f"{pair.source.name} has {len(starts)} landmarks, but {pair.target.name} has {len(ends)}.")
        found.append(float(misses(target, ends, carried(model, source, target, source.vertices[starts])).mean()))
    return found


def misses(target: Shape, landmarks: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The (M,) errors of (M, 3) answers, each taken at its nearest vertex."""
    assert target.faces is not None
    along = dijkstra(edge_graph(target.vertices, target.faces), indices=landmarks)
    area = np.linalg.norm(face_normals(target.vertices, target.faces), axis=1).sum() / 2
    return along[np.arange(len(landmarks)), KDTree(target.vertices).query(answers)[1]] / np.sqrt(area)


def summary(pairs: Sequence[watertight.Pair], found: Sequence[float]) -> pd.DataFrame:
    """A row a kind, and one for all: `pairs`, and the mean `error` with its interval over resamples of the pairs."""
    table = pd.DataFrame({"category": [pair.kind for pair in pairs], "pair": range(len(pairs)), "error": found})
    groups = [*table.groupby("category", sort=False), ("all", table)]
    return pd.DataFrame(
        {"category": name, "pairs": len(rows)} | mean_with_interval(rows, "error", ["pair"]) for name, rows in groups
    )
