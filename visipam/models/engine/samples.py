"""Even samples of a surface in its own principal axes, so that they turn with it and ignore how its file lists it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from visipam.errors import UserError
from visipam.models.engine.sites import Frame
from visipam.stimuli.raster import fragments
from visipam.stimuli.sampling import face_normals

AXIS_TURNS = Rotation.create_group("O").as_matrix()
"""The 24 rotations that take axes to axes."""
FINE_POINTS = 70_000
SAMPLES = 2_500
MOST_CELLS = 400
"""Along the longest side, which bounds the samples on a shape made of wires."""
OPPOSITE = -0.5
"""Normals whose cosine is below this are on two sides of a part."""
_SKEW = np.array([0.5497004779, 0.6710436067, 0.8191725134])
_TILT = Rotation.from_rotvec(0.11 * _SKEW).as_matrix()
"""Irrational offsets and slopes, which keep the grids clear of the flat sides and symmetries of designed objects."""
_SPREAD_TIE, _SKEW_TIE = 2e-5, 3e-6
"""Moments closer than these are a symmetry of the shape, and the file's axes settle them in place of rounding."""


def principal_frame(vertices: np.ndarray, faces: np.ndarray | None) -> Frame:
    """By the exact moments of the triangles, or of a cloud's points. Each axis points to the longer tail."""
    corners = vertices[:, None] if faces is None else vertices[faces]
    weights = np.ones(len(corners)) if faces is None else np.linalg.norm(face_normals(vertices, faces), axis=1)
    if not weights.sum() > 1e-5 * np.ptp(vertices, axis=0).max() ** 2:
        raise UserError("The mesh has next to no surface: its faces are lines or dots, or lie very far apart.")
    weights, middles = weights / weights.sum(), corners.mean(1)
    centre = weights @ middles
    within = ((corners - middles[:, None]) * np.sqrt(weights / 12)[:, None, None]).reshape(-1, 3)
    middles = middles - centre
    covariance = (middles * weights[:, None]).T @ middles + within.T @ within
    unit = float(np.sqrt(covariance.trace()))
    spread, axes = np.linalg.eigh(covariance / unit**2)
    if np.diff(spread).min() < _SPREAD_TIE:
        axes = np.linalg.eigh(covariance / unit**2 + _SPREAD_TIE * np.diag(_SKEW))[1]
    axes = axes.T[::-1].copy()
    skew = weights @ (middles @ axes.T / unit) ** 3 + _SKEW_TIE * axes @ _SKEW
    axes *= np.where(skew < 0, -1, 1)[:, None]
    axes[np.abs(skew).argmin()] *= np.sign(np.linalg.det(axes))
    return Frame(centre, axes, unit)


class Cover(NamedTuple):
    """Points close enough together to draw a mesh with: (P, 3) `points` and `normals`, and each one's face (P,)."""

    points: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    area: float

    @classmethod
    def of(cls, vertices: np.ndarray, faces: np.ndarray) -> Cover:
        """Each face is crossed by a grid of lines along the axis that it most nearly faces."""
        vertices = vertices @ _TILT.T
        normals = face_normals(vertices, faces)
        doubled = np.linalg.norm(normals, axis=1)
        area = float(doubled.sum() / 2)
        step = np.sqrt(area / FINE_POINTS)
        low = np.floor(vertices.min(0) / step) - _SKEW
        in_grid, facing = vertices / step - low, np.abs(normals).argmax(1)
        points, owners = [], []
        for axis in range(3):
            order = np.roll(np.arange(3), 2 - axis)
            chosen = np.flatnonzero((facing == axis) & (doubled > 0))
            for hit in fragments(in_grid[:, order], faces[chosen], (1 << 24, 1 << 24)):
                points.append(np.column_stack([hit.column + 0.5, hit.row + 0.5, hit.value])[:, order.argsort()])
                owners.append(chosen[hit.face])
        owner = np.concatenate(owners)
        return cls(
            (np.concatenate(points) + low) * step @ _TILT, normals[owner] / doubled[owner, None] @ _TILT, owner, area
        )

    @property
    def spacing(self) -> float:
        """The side of a cell that holds one sample. A surface cuts about 1.4 cells for each square of its area."""
        return max(float(np.sqrt(1.4 * self.area / SAMPLES)), float(np.ptp(self.points[:, 0])) / MOST_CELLS)

    def thinned(self) -> tuple[np.ndarray, np.ndarray]:
        """The (S,) indices of the point nearest to each cell's middle, and each point's sample (P,).

        A cell that holds both sides of a thin part, such as a wing, has a sample for each.
        """
        place = self.points @ _TILT.T / self.spacing + _SKEW
        cell = np.floor(place).astype(np.int64)
        off_middle = ((place - cell - 0.5) ** 2).sum(1)
        cell -= cell.min(0)
        key = np.ravel_multi_index(tuple(cell.T), cell.max(0) + 1)
        samples, owner = _least_of_each(key, off_middle)
        behind = np.einsum("pd,pd->p", self.normals, self.normals[samples[owner]]) < OPPOSITE
        more, their_owner = _least_of_each(key[behind], off_middle[behind])
        owner[behind] = len(samples) + their_owner
        return np.r_[samples, np.flatnonzero(behind)[more]], owner


def _least_of_each(groups: np.ndarray, fractions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The index of each whole-numbered group's least fraction, and each entry's place among those."""
    order = (groups + fractions).argsort()
    first = np.diff(groups[order], prepend=-1) > 0
    owner = np.empty(len(groups), int)
    owner[order] = first.cumsum() - 1
    return order[first], owner
