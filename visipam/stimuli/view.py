"""What a model is shown: a picture, or a shape seen by a camera."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from visipam import cache
from visipam.errors import UserError
from visipam.stimuli import styles
from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape

if TYPE_CHECKING:
    from scipy.spatial import KDTree

    from visipam.stimuli.render import RendererName


@dataclass(frozen=True, eq=False)
class Markers:
    """Marked places on a view: (M, 2) `pixels` and, on a shape, (M, 3) canonical `points`."""

    pixels: np.ndarray
    points: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class View:
    """A shape with its camera, a picture, or both. A shape with no `given` picture is rendered when first needed."""

    shape: Shape | None = None
    camera: Camera | None = None
    given: Picture | None = None
    style: styles.Style = "shaded"
    """How a shape with no `given` picture is drawn."""
    renderer: RendererName | None = None
    """By default, the best that this machine has for the shape."""

    @classmethod
    def of(cls, stimulus: Shape | Picture | View, camera: Camera | None = None) -> View:
        if isinstance(stimulus, View):
            return stimulus
        return cls(given=stimulus) if isinstance(stimulus, Picture) else cls(stimulus, camera or Camera())

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height, without rendering it."""
        return (self.camera.width, self.camera.height) if self.camera else self.picture.size

    @cached_property
    def digest(self) -> str:
        return cache.digest(
            self.shape and self.shape.digest, self.camera, self.given.digest if self.given else self.style
        )

    @cached_property
    def picture(self) -> Picture:
        from visipam.stimuli import render

        if self.given:
            return self.given
        if self.style in styles.FLAT:
            return styles.flat(np.isfinite(self.depth), self.style)
        shape, camera = self.geometry
        return render.picture(shape.untextured() if self.style == "untextured" else shape, camera, self.renderer)

    @cached_property
    def display(self) -> Picture:
        """`picture`, with whatever was set aside from the shape drawn faintly. It is for people, and not for models."""
        from visipam.stimuli.render.faint import with_aside

        if self.shape is None or self.shape.aside is None:
            return self.picture
        return with_aside(self.picture, self.depth, self.shape, self.shape.aside, self.geometry[1])

    @cached_property
    def depth(self) -> np.ndarray:
        """(height, width) `Camera.depth` of the shape's surface at each pixel's centre; infinite off the shape."""
        from visipam.stimuli import render

        return render.depth(*self.geometry)

    @property
    def geometry(self) -> tuple[Shape, Camera]:
        if self.shape is None or self.camera is None:
            raise TypeError("This view is a picture alone.")
        return self.shape, self.camera

    def at_points(self, points: np.ndarray) -> Markers:
        """Markers at (M, 3) canonical points."""
        return Markers(self.geometry[1].project(points), points)

    def at_places(self, places: np.ndarray) -> Markers:
        """Markers at the file's own coordinates: (M, 3) on a shape, or a picture's (M, 2) pixels."""
        return self.at_points(self.shape.to_canonical(places)) if self.shape else Markers(places)

    def places(self, markers: Markers) -> np.ndarray:
        """The inverse of `at_places`."""
        if self.shape is None or markers.points is None:
            return markers.pixels
        return self.shape.from_canonical(markers.points)

    def hides(self, markers: Markers) -> np.ndarray:
        """Which of the markers are behind the surface, or outside the render."""
        return np.zeros(len(markers.pixels), bool) if markers.points is None else ~self.visible(markers.points)

    def at_pixels(self, pixels: np.ndarray) -> Markers:
        """Markers at (M, 2) pixels. On a shape, each takes the depth of the nearest pixel that shows the surface."""
        if self.shape is None:
            return Markers(pixels)
        columns, rows = self.nearest_surface(pixels).astype(int).T
        return Markers(pixels, self.geometry[1].back_project(pixels, self.depth[rows, columns]))

    def nearest_surface(self, pixels: np.ndarray) -> np.ndarray:
        """(M, 2) pixels, with those that are off the shape moved to the centre of the nearest one that shows it."""
        nearest = np.array(pixels, dtype=float).reshape(-1, 2)
        if (off := np.isinf(self._depth_at(nearest))).any():
            nearest[off] = self._outline.data[self._outline.query(nearest[off])[1]]
        return nearest

    @cached_property
    def _outline(self) -> KDTree:
        from scipy.spatial import KDTree

        shown = np.pad(np.isfinite(self.depth), 1)
        inner = shown[:-2, 1:-1] & shown[2:, 1:-1] & shown[1:-1, :-2] & shown[1:-1, 2:]
        if not shown.any():
            raise UserError("The object can't be seen: it is edge-on, or a stray point far from the rest dwarfs it.")
        return KDTree(np.argwhere(shown[1:-1, 1:-1] & ~inner)[:, ::-1] + 0.5)

    def _depth_at(self, pixels: np.ndarray) -> np.ndarray:
        columns, rows = np.nan_to_num(pixels).clip(0, np.subtract(self.size, 1)).astype(int).T
        return np.where(self._inside(pixels), self.depth[rows, columns], np.inf)

    def _inside(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(((pixels >= 0) & (pixels < self.size)).all(1))

    def visible(self, points: np.ndarray, tolerance: float = 0.03) -> np.ndarray:
        """Which of (M, 3) canonical points are inside the picture and not behind the surface."""
        camera = self.geometry[1]
        pixels = camera.project(points)
        return self._inside(pixels) & (camera.depth(points) <= self._depth_at(pixels) + tolerance)


@dataclass(frozen=True, eq=False)
class Source:
    """A view with its markers. An item may show up to three, whose markers correspond row by row."""

    view: View
    markers: Markers
