"""A whole surface described without a camera. Its pose, units, order, colours, up and front play no part."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from visipam import cache, device
from visipam.cache.recent import Recent
from visipam.models.surface.samples import Frame
from visipam.progress import Progress, silent
from visipam.stimuli.shape import Shape
from visipam.vision import picture_weights

NODES = 200
BULGE_REACHES = (0.17, 0.3)
MIRROR_PROBES, MIRROR_GAP = 100, 0.05
CORE = 2.0
"""A node counts e ^ CORE times less in the core for each standard score of its remoteness."""
_recent: Recent[Surface] = Recent(16)


@dataclass(frozen=True, eq=False)
class Surface:
    """S even samples of what can be seen from outside, of which the first N, each far from those before, are nodes.

    `own_points` and `own_normals` (S, 3) are in `frame`, whose unit is the mean distance along the surface. `distances`
    (N, S) run along it from the nodes. `look` is (S, D) unit vectors. `neighbours` is (S, 7), each sample first.
    `fine` (P, 3) are the places that an answer may take: points that cover a mesh, or a cloud's own.
    """

    digest: str
    frame: Frame
    own_points: np.ndarray
    own_normals: np.ndarray
    distances: np.ndarray
    look: np.ndarray
    neighbours: np.ndarray
    fine: np.ndarray

    @cached_property
    def points(self) -> np.ndarray:
        """(S, 3) in the file's coordinates."""
        return self.frame.from_own(self.own_points)

    @cached_property
    def normals(self) -> np.ndarray:
        """(S, 3) outward, in the file's axes."""
        return self.own_normals @ self.frame.axes

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The (M,) samples nearest to (M, 3) points in the file's coordinates."""
        return self.tree.query(self.frame.to_own(np.asarray(points, float).reshape(-1, 3)))[1]

    def onto(self, own_points: np.ndarray) -> np.ndarray:
        """The surface's nearest places, in the file's coordinates."""
        return self.frame.from_own(self.fine[self._fine_tree.query(own_points, eps=0.2)[1]])

    @cached_property
    def roots(self) -> np.ndarray:
        """(N, 3) unit vectors to the side of the core from which each node grows, wherever a pose has swung it."""
        count = len(self.distances)
        core = np.exp(-CORE * self.form[:count, 2])
        core /= core.sum()
        offsets = self.own_points[:count] - core @ self.own_points[:count]
        variances, axes = np.linalg.eigh((offsets * core[:, None]).T @ offsets)
        evened = offsets @ axes / np.sqrt(variances.clip(0) + 1e-3 * variances[-1]) @ axes.T
        roots = -self.distances[:, :count] @ (evened * core[:, None])
        return roots / (np.linalg.norm(roots, axis=1, keepdims=True) + 1e-9)

    def symmetry(self, normals: np.ndarray) -> np.ndarray:
        """(R,), from 0 to 1: how nearly the surface is its own mirror image in the planes with (R, 3) unit normals."""
        points = self.own_points[:MIRROR_PROBES]
        mirrored = points - 2 * (normals @ points.T)[..., None] * normals[:, None]
        gaps = self.tree.query(mirrored, distance_upper_bound=4 * MIRROR_GAP)[0]
        return np.exp(-0.5 * (gaps / MIRROR_GAP) ** 2).mean(1) ** 2

    def most_symmetrical(self, directions: np.ndarray) -> np.ndarray:
        """The best plane's unit normal, among (R, 3) directions."""
        normals = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        return normals[self.symmetry(normals).argmax()]

    @cached_property
    def mirror(self) -> np.ndarray:
        """The normal of a plane of symmetry is a principal axis, or lies between two that are about as long."""
        angles = np.radians(np.arange(0, 180, 10))
        circle = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
        return self.most_symmetrical(np.concatenate([circle, np.roll(circle, 1, 1)]))

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.own_points)

    @cached_property
    def spacing(self) -> float:
        return float(np.median(np.linalg.norm(self.own_points - self.own_points[self.neighbours[:, 3]], axis=1)))

    @cached_property
    def form(self) -> np.ndarray:
        """(S, 3) standard scores of how far each sample bulges out, at two reaches, and of how remote it is."""
        count = len(self.distances)
        area = np.bincount(self.distances.argmin(0), minlength=count).astype(np.float32)
        squares, columns = self.distances.T**2 - self.distances.min(0)[:, None] ** 2, []
        for reach in BULGE_REACHES:
            near = np.exp(np.maximum(-0.5 / reach**2 * squares, -30)) * area
            around = near @ self.own_points[:count] / near.sum(1, keepdims=True)
            columns.append(((self.own_points - around) * self.own_normals).sum(1))
        form = np.stack([*columns, self.distances.mean(0)], 1)
        return (form - form.mean(0)) / np.hypot(form.std(0), 0.005)

    @cached_property
    def _fine_tree(self) -> KDTree:
        return KDTree(self.fine, leafsize=32, balanced_tree=False, compact_nodes=False)


def describe(shape: Shape, encoder: str | Path | None = None, progress: Progress = silent) -> Surface:
    """The shape's description, from memory or the disk if it has been made before."""
    plain = Shape(shape.vertices, shape.faces)
    key = cache.digest(plain.digest, picture_weights.fetch(encoder, progress).digest, os.environ.get(device.VARIABLE))

    def measured() -> cache.Arrays:
        from visipam.models.surface.measuring import measure

        return measure(plain, encoder)

    def make() -> Surface:
        arrays = cache.cached("description", key, measured)
        centre, axes, unit = (arrays.pop(name) for name in Frame._fields)
        origin, corner = plain.from_canonical(np.stack([centre, centre + unit * axes[0]]))
        frame = Frame(origin, axes, float(np.linalg.norm(corner - origin)))
        return Surface(key, frame, **arrays | {"look": arrays["look"].astype(np.float32)})

    return _recent.get((key, *shape.vertices.min(0), *shape.vertices.max(0)), make)
