"""What a search is given and what it finds. They stand apart from it, so that a cached result needs no torch."""

from typing import NamedTuple

import numpy as np


class Cues(NamedTuple):
    """How much the nodes count, and each of the two kinds of relation; 1 is the model's own weight."""

    nodes: float = 1.0
    distances: float = 1.0
    handedness: float = 1.0


class Found(NamedTuple):
    """R readings, best first: their (R, 3, 3) `turns` between the two surfaces' own frames, (R,) `misfits` and
    `shares`, and the (R, T, N, K) `history` of their mappings between the finer graphs."""

    turns: np.ndarray
    misfits: np.ndarray
    shares: np.ndarray
    history: np.ndarray
    node_similarity: np.ndarray
