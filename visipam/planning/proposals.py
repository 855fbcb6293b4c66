"""From one shape that the user has prepared to the others: which way they stand, and where their keypoints are."""

import itertools
from collections.abc import Mapping

import numpy as np

from visipam.models.engine.readings import line_up
from visipam.progress import Progress, silent
from visipam.stimuli.shape import AXES, Axis, Shape, direction

_DOUBTFUL = 0.5
"""A keypoint is not proposed where "no analogy" is likelier than this."""


def axes_like(prepared: Shape, other: Shape, progress: Progress = silent) -> tuple[Axis, Axis]:
    """The up and front of `other` that come nearest to where the likeliest reading takes those of `prepared`."""
    turn = line_up(prepared, other, up=False, progress=progress).readings[0].rotation
    up, front = turn @ direction(prepared.up), turn @ direction(prepared.front)
    pairs = [pair for pair in itertools.product(AXES, AXES) if pair[0][1] != pair[1][1]]
    return max(pairs, key=lambda pair: up @ direction(pair[0]) + front @ direction(pair[1]))


def keypoints_like(
    prepared: Shape, keypoints: Mapping[str, np.ndarray], other: Shape, progress: Progress = silent
) -> dict[str, np.ndarray]:
    """Those of the keypoints that have a counterpart on `other`, there, in its file's coordinates."""
    found, points = line_up(prepared, other, progress=progress), np.array(list(keypoints.values()))
    carried = zip(keypoints, found.carry(points), found.no_analogy(points), strict=True)
    return {name: place for name, place, doubt in carried if doubt <= _DOUBTFUL}
