"""Figures arranged so that a relation holds between them. Every cut-out is taken to face left."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from PIL import Image

from visipam.stimuli.scenes import Figure, Size

RelationName = Literal["behind", "on top of", "between", "growing in size"]


@dataclass(frozen=True)
class Relation:
    """Its `roles` run from left to right or, if it is `stacked`, from the bottom up.

    `crossings` pair a role that may be marked with the role in which a cross-mapped target repeats its figure.
    `sizes` are the figures' in a source, and `target_sizes` in a target, as shares of the scene's width.
    """

    roles: tuple[str, ...]
    crossings: tuple[tuple[int, int], ...]
    sizes: tuple[float, ...]
    target_sizes: tuple[float, ...]
    stacked: bool = False
    one_object: bool = False
    """Whether one object fills every role."""


RELATIONS: dict[RelationName, Relation] = {
    "behind": Relation(("leader", "follower"), ((1, 0), (0, 1)), (0.3, 0.3), (0.3, 0.3)),
    "on top of": Relation(("lower", "upper"), ((1, 0), (0, 1)), (0.27, 0.27), (0.27, 0.27), stacked=True),
    "between": Relation(("first", "middle", "last"), ((1, 0), (1, 2)), (0.24,) * 3, (0.24,) * 3),
    "growing in size": Relation(
        ("small", "medium", "large"), ((1, 0), (2, 1)), (0.11, 0.155, 0.215), (0.155, 0.215, 0.3), one_object=True
    ),
}
_ROW_GAP, _STACK_GAP = 0.05, 0.012
"""In shares of the scene's width. Even stacked figures stay apart, so that they can be told from each other."""


def arranged(
    relation: Relation, images: Sequence[Image.Image], sizes: Sequence[float], centre: tuple[float, float], scene: Size
) -> list[Figure]:
    """A figure for each role, as a group round `centre`."""
    figures = [Figure(image, *centre, size) for image, size in zip(images, sizes, strict=True)]
    widths, heights = np.array([each.extent(scene) / scene for each in figures]).T
    if relation.stacked:
        lower, upper = figures
        rise = _clearance(lower, upper, scene) / scene[1]
        shift = (rise + (heights[1] - heights[0]) / 2) / 2
        return [replace(lower, y=centre[1] + shift), replace(upper, y=centre[1] + shift - rise)]
    ends = np.cumsum(widths + _ROW_GAP) - _ROW_GAP
    xs, ys = centre[0] + ends - (widths + ends[-1]) / 2, centre[1] + (heights.max() - heights) / 2
    return [replace(each, x=x, y=y) for each, x, y in zip(figures, xs.tolist(), ys.tolist(), strict=True)]


def _clearance(lower: Figure, upper: Figure, scene: Size) -> float:
    """How many pixels the upper figure must rise from the lower one's centre to rest just above it."""
    from scipy import ndimage

    square = scene[0], scene[0]
    below, above = (replace(each, x=0.5, y=0.5).cover(square) for each in (lower, upper))
    gap, rows = round(_STACK_GAP * scene[0]) + 4, np.arange(scene[0])[:, None]
    tops = ndimage.minimum_filter1d(np.where(below, rows, scene[0]).min(0), 2 * gap + 1)
    return float((np.where(above, rows, 0).max(0) - tops).max() + gap)
