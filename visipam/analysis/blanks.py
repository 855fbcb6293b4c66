"""A marker that a model leaves blank costs what the worst guess would, so that no omission can raise a score."""

import numpy as np
import pandas as pd

from visipam.analysis.people import KEYS
from visipam.study.study import Study


def corners(frame: tuple[float, float]) -> np.ndarray:
    """(4, 2). A distance is convex, so the worst guess in the frame is always one of these."""
    return np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * np.array(frame, float)


def at_worst(places: np.ndarray, means: np.ndarray, frame: tuple[float, float]) -> np.ndarray:
    """(M, 2) places, with the corner farthest from each mean in place of one that is NaN, or farther still."""
    gaps = np.linalg.norm(corners(frame) - means[:, None], axis=2)
    nearer = np.linalg.norm(places - means, axis=1) <= gaps.max(1)
    return np.where(nearer[:, None], places, corners(frame)[gaps.argmax(1)])


def excused(study: Study, points: pd.DataFrame) -> bool:
    """Whether these are the published model's own answers. It gave six more, which its tables don't let us recover."""
    own = points.set_index(KEYS)[["x", "y"]].sort_index()
    records = (read().set_index(KEYS)[["x", "y"]].sort_index() for read in study.recorded.values() if study.reported)
    return any(own.index.equals(each.index) and np.allclose(own, each, atol=0.01) for each in records)
