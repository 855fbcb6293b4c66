"""A 3D object: a mesh or a point cloud.

A shape keeps its file's own coordinates. Models and cameras work in its *canonical frame*: up is +y, the front is +z,
the centre of the bounding box is the origin, and the farthest vertex is 0.5 from it. The front is the end of an animal
that has the head, and the end of a chair that has the backrest.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from visipam import cache
from visipam.errors import UserError
from visipam.stimuli import sampling

Axis = Literal["+x", "-x", "+y", "-y", "+z", "-z"]
AXES: tuple[Axis, ...] = get_args(Axis)
SAMPLE_SIZE = 2048
CLAY = np.array([164, 140, 116], np.uint8)
"""The colour of whatever has none of its own."""
GAMMA = 2.2
"""Linear light is an sRGB colour to this power."""


def direction(axis: Axis) -> np.ndarray:
    return np.eye(3)["xyz".index(axis[1])] * (1 if axis[0] == "+" else -1)


def _snap(canonical: np.ndarray) -> np.ndarray:
    """Rounds off the last bits, which vary with units and origin. The grid is binary, so round decimals never tie."""
    return np.rint(canonical * 2**22) / 2**22 + 0.0


@dataclass(frozen=True, eq=False)
class Texture:
    """(height, width, 3) uint8 `pixels` that multiply the colours of the faces from `start` up to `stop`."""

    pixels: np.ndarray
    start: int
    stop: int


@dataclass(frozen=True, eq=False)
class Aside:
    """What was set aside from a file's `whole` shape: the faces, or a cloud's points, that are not `kept`.

    `kinds` are among "floor", "pedestal" and "specks".
    """

    whole: Shape
    kept: np.ndarray
    kinds: tuple[str, ...]

    @property
    def note(self) -> str:
        *others, last = ("stray specks" if kind == "specks" else f"a {kind}" for kind in self.kinds)
        listed = f"{', '.join(others)} and {last}" if others else last
        return f"{listed.capitalize()} {'were' if others or 'specks' in self.kinds else 'was'} set aside."

    @property
    def vertices(self) -> np.ndarray:
        return self.whole.vertices[~self.kept] if self.faces is None else self.whole.vertices[self._used[0]]

    @property
    def faces(self) -> np.ndarray | None:
        return None if self.whole.faces is None else self._used[1].reshape(-1, 3)

    @cached_property
    def _used(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(np.asarray(self.whole.faces)[~self.kept], return_inverse=True)


@dataclass(frozen=True, eq=False)
class Shape:
    """`vertices` is (V, 3); `faces` is (F, 3) for a mesh and None for a cloud; `colors` is (V, 3) uint8 sRGB or None.

    A mesh with `textures` has (V, 2) `uv`, with the origin at a texture's bottom left. Vertices that no face uses are
    dropped. `aside` is what its file held besides the object, which counts for nothing here.
    """

    vertices: np.ndarray
    faces: np.ndarray | None = None
    colors: np.ndarray | None = None
    up: Axis = "+y"
    front: Axis = "+z"
    uv: np.ndarray | None = None
    textures: tuple[Texture, ...] = ()
    aside: Aside | None = None
    space: str = ""
    """`LPS` or `RAS`, where the file says which, as 3D Slicer's do."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "vertices", np.asarray(self.vertices, dtype=float))
        if self.faces is not None:
            object.__setattr__(self, "faces", np.asarray(self.faces))
        if self.up not in AXES or self.front not in AXES:
            raise UserError(f"Up and front must each be one of {', '.join(AXES)}.")
        if self.up[1] == self.front[1]:
            raise UserError(f"Up ({self.up}) and front ({self.front}) must be on different axes.")
        if self.vertices.shape[1:] != (3,) or not self.vertices.size:
            raise UserError(f"A shape needs vertices of shape (V, 3), not {self.vertices.shape}.")
        if self.faces is not None:
            if self.faces.shape[1:] != (3,) or not self.faces.size or self.faces.dtype.kind not in "iu":
                raise UserError(f"A mesh needs whole-numbered faces of shape (F, 3), not {self.faces.shape}.")
            if self.faces.min() < 0 or self.faces.max() >= len(self.vertices):
                raise UserError("A face names a vertex that the shape does not have.")
            self._drop_unused_vertices(self.faces)
        if not np.isfinite(self.vertices).all():
            raise UserError("Some of the shape's coordinates are not finite numbers.")
        if (self.vertices == self.vertices[0]).all():
            raise UserError("All of the shape's points are in one place.")

    def _drop_unused_vertices(self, faces: np.ndarray) -> None:
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        if not used.all():
            object.__setattr__(self, "faces", (used.cumsum() - 1)[faces])
            for name in ("vertices", "colors", "uv"):
                if (values := getattr(self, name)) is not None:
                    object.__setattr__(self, name, np.asarray(values)[used])

    def part(self, chosen: np.ndarray) -> Shape:
        """The faces, or a cloud's points, where `chosen` is true."""
        if self.faces is None:
            colors = None if self.colors is None else self.colors[chosen]
            return replace(self, vertices=self.vertices[chosen], colors=colors, uv=None, aside=None)
        before = np.concatenate([[0], chosen.cumsum()])
        moved = [Texture(one.pixels, int(before[one.start]), int(before[one.stop])) for one in self.textures]
        textures = tuple(one for one in moved if one.start < one.stop)
        return replace(self, faces=self.faces[chosen], textures=textures, aside=None)

    def whole(self) -> Shape:
        """With all that was set aside put back."""
        return self.aside.whole.oriented(self.up, self.front) if self.aside else self

    def scaled(self, factor: float) -> Shape:
        aside = self.aside and replace(self.aside, whole=self.aside.whole.scaled(factor))
        return replace(self, vertices=self.vertices * factor, aside=aside)

    def oriented(self, up: Axis, front: Axis) -> Shape:
        return self if (up, front) == (self.up, self.front) else replace(self, up=up, front=front)

    def mirrored(self) -> Shape:
        """Left and right exchanged: each canonical x changes its sign."""
        sideways = np.abs(self._frame[0][0])
        faces = None if self.faces is None else self.faces[:, ::-1].copy()
        aside = self.aside and replace(self.aside, whole=self.whole().mirrored())
        return replace(self, vertices=self.vertices * (1 - 2 * sideways), faces=faces, aside=aside)

    def untextured(self) -> Shape:
        return replace(self, colors=None, uv=None, textures=())

    def to_canonical(self, points: np.ndarray) -> np.ndarray:
        rotation, centre, scale = self._frame
        return _snap((points - centre) @ rotation.T * scale)

    def from_canonical(self, points: np.ndarray) -> np.ndarray:
        rotation, centre, scale = self._frame
        return points / scale @ rotation + centre

    @cached_property
    def _frame(self) -> tuple[np.ndarray, np.ndarray, float]:
        up, front = direction(self.up), direction(self.front)
        centre = (self.vertices.min(0) + self.vertices.max(0)) / 2
        radius = np.linalg.norm(self.vertices - centre, axis=1).max()
        return np.stack([np.cross(up, front), up, front]), centre, 0.5 / float(radius)

    @cached_property
    def canonical_vertices(self) -> np.ndarray:
        return self.to_canonical(self.vertices)

    @cached_property
    def points(self) -> np.ndarray:
        """About 2,000 canonical points on the surface, the same whatever the file's units, origin and order."""
        vertices = self.canonical_vertices
        if self.faces is None:
            return vertices[sampling.of_cloud(vertices, SAMPLE_SIZE)]
        return _snap(sampling.on_mesh(vertices, self.faces, SAMPLE_SIZE))

    @cached_property
    def digest(self) -> str:
        """A hash of the geometry in the canonical frame, and the colours."""
        return cache.digest(self.canonical_vertices, self.faces, self.colors, self.uv, self.textures)
