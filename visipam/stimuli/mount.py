"""A photo that lies on a ground of one colour, straight or at a slant, as a study's canvas shows it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from visipam.stimuli.picture import Picture, resampled

_SAME_COLOUR, _SAMPLES_A_SIDE = 6, 500
_LEAST_SLANT = np.sin(np.radians(1.5))
_FILLED = 0.85
"""The least share of its rectangle that a slanting photo's outline fills. A pale sky may pass for the mount."""


@dataclass(frozen=True, eq=False)
class Photo:
    """`pixels` are the photo's alone, straightened. `origin` and `axes` take them to the picture's, of this `size`."""

    pixels: np.ndarray
    origin: np.ndarray
    axes: np.ndarray
    size: tuple[int, int]

    @classmethod
    def of(cls, picture: Picture) -> Photo:
        step = -(-max(picture.size) // _SAMPLES_A_SIDE)
        differs = np.abs(picture.pixels[::step, ::step].astype(np.int16) - picture.pixels[0, 0]).max(-1) > _SAME_COLOUR
        if differs.sum() < 3 or differs[[0, -1, -1], [-1, 0, -1]].any():
            return cls(picture.pixels, np.zeros(2), np.eye(2), picture.size)
        places = np.argwhere(differs)[:, ::-1] * step
        axes = _slant(places)
        low, high = (places @ axes.T).min(0), (places @ axes.T).max(0) + 1
        extent = np.ceil(high - low).astype(int)
        return cls(_moved(picture.pixels, extent, low @ axes, axes), low @ axes, axes, picture.size)

    def into(self, places: np.ndarray) -> np.ndarray:
        return np.asarray((places - self.origin) @ self.axes.T)

    def out_of(self, places: np.ndarray) -> np.ndarray:
        return np.asarray(self.origin + places @ self.axes)

    def cut(self, mask: np.ndarray) -> np.ndarray:
        """The picture's mask as the photo's."""
        return _moved(mask, np.array(self.pixels.shape[1::-1]), self.origin, self.axes)

    def mounted(self, mask: np.ndarray) -> np.ndarray:
        """The photo's mask as the picture's."""
        return _moved(mask, np.array(self.size), self.into(np.zeros(2)), self.axes.T)


def rectangle(places: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The unit normal of one side of the least rectangle round (N, 2) places; its area; and their hull's."""
    from scipy.spatial import ConvexHull

    hull = ConvexHull(places, qhull_options="QJ")
    corners, sides = hull.points[hull.vertices], hull.equations[:, :2].T
    areas = np.ptp(corners @ sides, axis=0) * np.ptp(corners @ (sides[::-1] * [[1], [-1]]), axis=0)
    return sides[:, areas.argmin()], float(areas.min()), float(hull.volume)


def _slant(places: np.ndarray) -> np.ndarray:
    """(2, 2): the least turn that lays the picture's axes along the photo's sides."""
    (x, y), area, filled = rectangle(places)
    angle = (np.arctan2(y, x) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin], [-sin, cos]]) if abs(sin) > _LEAST_SLANT and filled > _FILLED * area else np.eye(2)


def _moved(grid: np.ndarray, size: np.ndarray, origin: np.ndarray, axes: np.ndarray) -> np.ndarray:
    method = Image.Resampling.BILINEAR if grid.ndim == 3 else Image.Resampling.NEAREST
    return resampled(Image.fromarray(grid), tuple(size.tolist()), origin, axes, method)
