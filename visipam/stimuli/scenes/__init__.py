"""Scenes: cut-out figures laid on a plain ground. To a model, a scene is a `Picture` like any other.

A figure's place is in shares of the scene's width and height, from the top left. All else is in the scene's pixels.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageOps

from visipam.errors import UserError
from visipam.stimuli import figure
from visipam.stimuli.picture import Picture
from visipam.stimuli.styles import GROUND

Size = tuple[int, int]


def cut_out(picture: Picture, mask: np.ndarray) -> Image.Image:
    """The masked part of a picture, as RGBA, cropped to it."""
    image = Image.fromarray(np.dstack([picture.pixels, mask * np.uint8(255)]))
    return image.crop(image.getbbox())


@dataclass(frozen=True, eq=False)
class Figure:
    """A cut-out with its centre at (x, y). Its longer side takes up the share `size` of the scene's width."""

    image: Image.Image
    x: float
    y: float
    size: float
    mirror: bool = False

    def extent(self, scene: Size) -> np.ndarray:
        """Its width and height."""
        return np.maximum(np.multiply(self.image.size, self.size * scene[0] / max(self.image.size)), 1)

    def layer(self, scene: Size) -> Image.Image:
        """The figure alone, on a transparent picture of the scene's size."""
        width, height = self.extent(scene).round().astype(int).tolist()
        layer, scaled = Image.new("RGBA", scene), self.image.resize((width, height), Image.Resampling.HAMMING)
        corner = round(self.x * scene[0] - width / 2), round(self.y * scene[1] - height / 2)
        layer.paste(ImageOps.mirror(scaled) if self.mirror else scaled, corner)
        return layer

    def cover(self, scene: Size) -> np.ndarray:
        """(height, width) bool."""
        return np.asarray(self.layer(scene).getchannel("A")) > 127


@dataclass(frozen=True, eq=False)
class Scene:
    """Figures by their names. A later one lies in front of an earlier."""

    figures: Mapping[str, Figure]
    size: Size

    @cached_property
    def picture(self) -> Picture:
        image = Image.new("RGBA", self.size, (GROUND, GROUND, GROUND, 255))
        for each in self.figures.values():
            image.alpha_composite(each.layer(self.size))
        return Picture(np.asarray(image.convert("RGB")))

    @cached_property
    def labels(self) -> np.ndarray:
        """(height, width): 0 on the ground, and 1, 2… where each figure shows."""
        labels = np.zeros(self.size[::-1], np.uint8)
        for number, each in enumerate(self.figures.values(), 1):
            labels[each.cover(self.size)] = number
        return labels

    def place(self, name: str) -> np.ndarray:
        """The pixel that lies deepest within a figure."""
        return figure.deepest(self._shown(name))

    def outline(self, name: str) -> np.ndarray:
        """(N, 2) corners of a figure's convex hull, so that the gap between two legs counts as the figure."""
        from scipy.spatial import ConvexHull
        from skimage.measure import approximate_polygon

        rows = np.flatnonzero((shown := self._shown(name)).any(1))
        ends = shown[rows].argmax(1), self.size[0] - shown[rows, ::-1].argmax(1)
        corners = np.vstack([np.column_stack([end, rows + step]) for end in ends for step in (0, 1)]).astype(float)
        return np.asarray(approximate_polygon(corners[ConvexHull(corners).vertices], 1))

    def _shown(self, name: str) -> np.ndarray:
        if (shown := self.labels == list(self.figures).index(name) + 1).sum() < 9:
            raise UserError(f"The figure {name} can't be seen: it is too small, or another covers it.")
        return np.asarray(shown)
