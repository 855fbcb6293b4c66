"""A picture on a grey canvas of the frame's proportions, so that a distance is the same across as down."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from visipam.stimuli.picture import Picture, resampled
from visipam.stimuli.styles import GROUND
from visipam.study.pose import Pose

Ground = int | tuple[int, ...]
_BOX = np.array([[20, 90], [780, 590]]) / (800, 600)
"""Where a picture goes, in shares of the canvas: clear of the home corner, where a placement means "no analogy"."""


@dataclass(frozen=True, eq=False)
class Canvas:
    """A place in the original is at `place * scale + corner` on the canvas, and the picture takes up `extent`."""

    size: tuple[int, int]
    scale: np.ndarray
    corner: np.ndarray
    extent: np.ndarray

    @classmethod
    def fitting(cls, picture: Picture, size: tuple[int, int], rolls: Iterable[float]) -> "Canvas":
        """At one scale, which leaves room for every roll: a rolled picture must not also be a smaller one."""
        start, end = _box(size)
        spans = np.array([np.abs(Pose(roll=roll).matrix) @ picture.size for roll in (0, *rolls)])
        extent = np.maximum(np.multiply(picture.size, ((end - start) / spans).min()).round().astype(int), 1)
        return cls(size, extent / picture.size, start + (end - start - extent) // 2, extent)

    @property
    def pivot(self) -> tuple[float, float]:
        x, y = ((self.corner + self.extent / 2) / self.size).tolist()
        return x, y

    def picture(self, original: Picture) -> Picture:
        return _carried(original, self._pasted)

    def figure(self, original: np.ndarray) -> np.ndarray:
        return self._pasted(Image.fromarray(original * np.uint8(255)), 0) > 127

    def _pasted(self, image: Image.Image, ground: Ground) -> np.ndarray:
        canvas = Image.new(image.mode, self.size, ground)
        canvas.paste(image.resize(tuple(self.extent), Image.Resampling.LANCZOS, reducing_gap=2), tuple(self.corner))
        return np.asarray(canvas)


def _box(size: tuple[int, int]) -> np.ndarray:
    return np.asarray((_BOX * size).round().astype(int))


def room(size: tuple[int, int]) -> tuple[int, int]:
    """The size of a picture that fills the canvas's box without being scaled."""
    width, height = np.ptp(_box(size), axis=0).tolist()
    return width, height


def posed(canvas: Picture, pose: Pose) -> Picture:
    """The canvas mirrored and rolled."""
    if not pose.mirror and pose.roll == 0:
        return canvas
    origin = pose.undo(np.zeros((1, 2)), canvas.size)[0]
    bicubic = Image.Resampling.BICUBIC
    return _carried(canvas, lambda image, ground: resampled(image, canvas.size, origin, pose.matrix, bicubic, ground))


def _carried(picture: Picture, move: Callable[[Image.Image, Ground], np.ndarray]) -> Picture:
    """The picture, and any mask with it."""
    pixels = move(Image.fromarray(picture.pixels), (GROUND,) * 3)
    if picture.mask is None:
        return Picture(pixels)
    cover = move(Image.fromarray(picture.mask * np.uint8(255)), 0)
    return Picture(pixels, cover >= min(128, cover.max()))
