"""An object cut out of its picture at a standard size and angle, and the encoder's features of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy import ndimage

from visipam import cache
from visipam.errors import UserError
from visipam.stimuli import styles
from visipam.stimuli.picture import Picture

if TYPE_CHECKING:
    from torch import Tensor

    from visipam.vision.encoder import Encoder

PATCHES, MARGIN = 1000, 0.08
AROUND = 2
"""The encoder sees the patches within this many of the object, and no others."""


@dataclass(frozen=True, eq=False)
class Cutout:
    """A `picture`, and the `mask` of its object. `flat` shows the object as a silhouette.

    `angle` is the degrees clockwise by which the object lies turned, and `aspect` is a pixel's width over its height.
    """

    picture: Picture
    mask: np.ndarray
    flat: bool = False
    angle: float = 0
    aspect: float = 1

    @cached_property
    def digest(self) -> str:
        return cache.digest(self.picture.digest, np.packbits(self.mask), self.flat, self.angle, self.aspect)

    def crop(self, patch: int, patches: int = PATCHES) -> Crop:
        """Upright, with a margin, and in about so many patches, so neither its size nor its place matters."""
        if not self.mask.any():
            raise UserError("The object can't be seen from this camera. Turn the view.")
        cos, sin = np.cos(np.radians(self.angle)), np.sin(np.radians(self.angle))
        turn = np.array([[cos, sin], [-sin, cos]]) / (self.aspect, 1)
        along = _row_ends(self.mask) @ np.linalg.inv(turn)
        extent = np.ptp(along, axis=0) + 1
        extent += 2 * MARGIN * extent.max()
        step = np.sqrt(extent.prod() / patches) / patch
        size = patch * np.ceil(extent / step / patch - 0.5).astype(int)
        origin, axes = ((along.min(0) + along.max(0) - step * size) / 2) @ turn, step * turn
        cover = _resampled(self.mask, size, origin, axes, 0)
        shown = cover >= min(128, cover.max())
        if self.flat:
            return Crop(styles.flat(shown, "silhouette").pixels, shown, origin, axes)
        ground = tuple(np.median(self.picture.pixels[[0, -1]].reshape(-1, 3), axis=0).astype(int).tolist())
        return Crop(_resampled(self.picture.pixels, size, origin, axes, ground), shown, origin, axes)


@dataclass(frozen=True, eq=False)
class Crop:
    """(H, W, 3) `pixels`, with the object's `mask`. `origin` and `axes` take them back to those of the picture."""

    pixels: np.ndarray
    mask: np.ndarray
    origin: np.ndarray
    axes: np.ndarray

    def to_picture(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(self.origin + pixels @ self.axes)

    def features(self, encoder: Encoder, pixels: np.ndarray) -> Tensor:
        """(N, 3·D) at (N, 2) pixels of the crop: see `grid.encode_both_ways`."""
        import torch

        from visipam.vision import grid

        rows, columns = np.array(self.mask.shape) // encoder.patch
        covered = self.mask.reshape(rows, encoder.patch, columns, encoder.patch).any((1, 3))
        gaps, nearest = ndimage.distance_transform_edt(~covered, return_indices=True)
        tokens = grid.encode_both_ways(self.pixels, encoder, keep := gaps <= AROUND)
        places = torch.from_numpy(2 * pixels / self.mask.shape[::-1] - 1)
        return grid.read_grid(tokens[tuple(np.where(keep, np.indices(keep.shape), nearest))], places)


def _row_ends(mask: np.ndarray) -> np.ndarray:
    """The first and last pixel of the object in each row, which hold its extremes in every direction."""
    rows = np.flatnonzero(mask.any(1))
    first, last = mask[rows].argmax(1), mask.shape[1] - 1 - mask[rows, ::-1].argmax(1)
    return np.column_stack([np.concatenate([first, last]), np.tile(rows, 2)]) + 0.5


def _resampled(
    pixels: np.ndarray, size: np.ndarray, origin: np.ndarray, axes: np.ndarray, fill: int | tuple[int, ...]
) -> np.ndarray:
    factor = max(round(float(np.linalg.norm(axes, axis=1).min())), 1)  # an affine transform alone would alias
    corners = origin + np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * size @ axes
    x0, y0 = low = factor * (corners.min(0) // factor - 3).clip(0).astype(int)
    x1, y1 = factor * (corners.max(0) // factor + 4).astype(int)
    needed = pixels[y0:y1, x0:x1] * np.uint8(255) if pixels.dtype == bool else pixels[y0:y1, x0:x1]
    data = (np.column_stack([axes.T, origin - low]) / factor).ravel().tolist()
    reduced, (width, height) = Image.fromarray(needed).reduce(factor), size.tolist()
    return np.array(reduced.transform((width, height), Image.Transform.AFFINE, data, Image.Resampling.BICUBIC, 1, fill))
