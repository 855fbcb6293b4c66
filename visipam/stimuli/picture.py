"""A picture as the user sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from visipam import cache
from visipam.errors import UserError


@dataclass(frozen=True, eq=False)
class Picture:
    """`pixels` is (height, width, 3) uint8 RGB, upright.

    `mask` is (height, width) bool, true on the figure, where that is known: a cut-out's alpha, say.
    """

    pixels: np.ndarray
    mask: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.mask is not None:
            object.__setattr__(self, "mask", np.asarray(self.mask, dtype=bool))
            if self.mask.shape != self.pixels.shape[:2] or not self.mask.any():
                raise UserError("A picture's mask must have the picture's height and width, and be true somewhere.")

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Which of (N, 2) pixels are inside the picture or on its border."""
        return np.asarray(((points >= 0) & (points <= self.size)).all(-1))

    @cached_property
    def digest(self) -> str:
        return cache.digest(self.pixels) if self.mask is None else cache.digest(self.pixels, self.mask)


def resampled(
    image: Image.Image,
    size: tuple[int, int],
    origin: np.ndarray,
    axes: np.ndarray,
    method: Image.Resampling,
    fill: Any = 0,
) -> np.ndarray:
    """Of that width and height. Its pixel (x, y) shows the image's `origin + (x, y) @ axes`, or else `fill`."""
    affine = np.column_stack([axes.T, origin]).ravel().tolist()
    return np.asarray(image.transform(size, Image.Transform.AFFINE, affine, method, fillcolor=fill))
