"""Any stimulus as the engine sees it: sites with features, places, and distances along the object."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

NODES = 200
PLANE_PROBES, PLANE_GAP = 100, 0.05
"""So many sites are mirrored to test a plane of symmetry, and they should land within about this of the object."""
CORE = 2.0
"""A node counts e ^ CORE times less in the object's core for each standard score of its remoteness."""


class Frame(NamedTuple):
    """An object's own coordinates: the rows of the rotation `axes` are its axes, and `unit` is its size.

    A picture's pixels are points with a depth of 0.
    """

    centre: np.ndarray
    axes: np.ndarray
    unit: float

    def to_own(self, points: np.ndarray) -> np.ndarray:
        """(..., 3 or 2) to (..., 3)."""
        return (points - self.centre) @ self.axes.T[: len(self.centre)] / self.unit

    def from_own(self, points: np.ndarray) -> np.ndarray:
        return points * self.unit @ self.axes[:, : len(self.centre)] + self.centre


@dataclass(frozen=True, eq=False)
class Sites:
    """S even samples of an object, of which the first N, each far from those before it, are its graph's nodes.

    `own_points` and `own_normals` (S, 3) are in `frame`, whose unit is the mean distance along the object. `distances`
    (N, S) run along the object from the nodes. `look` is (S, D) unit features. `form` is (S, 3) standard scores: two of
    the local shape, and how remote the site is from the rest. `fine` (P, 3) are the places that an answer may take.
    `look_weight` is how much the look counts in a match, since a picture's says more than a grey surface's.
    """

    digest: str
    frame: Frame
    own_points: np.ndarray
    own_normals: np.ndarray
    distances: np.ndarray
    look: np.ndarray
    form: np.ndarray
    fine: np.ndarray
    look_weight: float = 5.0

    @property
    def flat(self) -> bool:
        """Whether this is a picture."""
        return len(self.frame.centre) == 2

    @cached_property
    def points(self) -> np.ndarray:
        """(S, 3) in a shape's file, or (S, 2) pixels."""
        return self.frame.from_own(self.own_points)

    def to_own(self, points: np.ndarray) -> np.ndarray:
        return self.frame.to_own(np.asarray(points, float).reshape(-1, len(self.frame.centre)))

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The (M,) sites nearest to points in the stimulus's coordinates."""
        return self.tree.query(self.to_own(points))[1]

    def around(self, own_points: np.ndarray, count: int = 4) -> tuple[np.ndarray, np.ndarray]:
        """The (M, count) sites nearest to each point, and the weights with which they interpolate it."""
        return interpolation(self.tree, own_points, self.spacing, count)

    def onto(self, own_points: np.ndarray) -> np.ndarray:
        """The object's nearest places, in the stimulus's coordinates."""
        return self.frame.from_own(self.fine[self._fine_tree.query(own_points, eps=0.2)[1]])

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.own_points)

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(S, 7), each site first."""
        return self.around(self.own_points, 7)[0]

    @cached_property
    def spacing(self) -> float:
        """The usual distance between neighbouring sites."""
        return float(np.median(self.tree.query(self.own_points, [min(4, len(self.own_points))])[0])) + 1e-6

    @cached_property
    def size(self) -> float:
        """The length of the object's box, along its longest axis, in its own unit."""
        return float(np.ptp(self.own_points, axis=0).max()) + self.spacing

    @cached_property
    def roots(self) -> np.ndarray:
        """(N, 3) unit vectors to the side of the core from which each node grows, wherever a pose has swung it."""
        count = len(self.distances)
        core = np.exp(-CORE * self.form[:count, 2])
        core /= core.sum()
        offsets = self.own_points[:count] - core @ self.own_points[:count]
        variances, axes = np.linalg.eigh((offsets * core[:, None]).T @ offsets)
        evened = offsets @ axes / np.sqrt(variances.clip(0) + 1e-3 * variances[-1] + 1e-12) @ axes.T
        roots = -self.distances[:, :count] @ (evened * core[:, None])
        return roots / (np.linalg.norm(roots, axis=1, keepdims=True) + 1e-9)

    def symmetry(self, normals: np.ndarray) -> np.ndarray:
        """(R,), from 0 to 1: how nearly the object is its own mirror image in the planes with (R, 3) unit normals."""
        points = self.own_points[:PLANE_PROBES]
        mirrored = points - 2 * (normals @ points.T)[..., None] * normals[:, None]
        gaps = self.tree.query(mirrored, distance_upper_bound=4 * PLANE_GAP)[0]
        return np.exp(-0.5 * (gaps / PLANE_GAP) ** 2).mean(1) ** 2

    def standing(self, up: np.ndarray) -> np.ndarray:
        """Rows: the level direction across which the object is most nearly symmetrical, `up`, and the third."""
        if self.flat:
            return np.eye(3)
        first = unit(np.cross(up, np.eye(3)[np.abs(up).argmin()]))
        angles = np.radians(np.arange(0, 180, 5))[:, None]
        level = np.cos(angles) * first + np.sin(angles) * np.cross(up, first)
        across = level[self.symmetry(level).argmax()]
        return np.stack([across, up, np.cross(across, up)])

    @cached_property
    def planes(self) -> np.ndarray:
        """(36, 3) normals of candidate planes of symmetry, each as long as its `symmetry`; all 0 for a picture.

        Such a normal is a principal axis, or lies between two that are about as long.
        """
        angles = np.radians(np.arange(0, 180, 10))
        circle = np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1)
        normals = np.concatenate([circle, np.roll(circle, 1, 1)])
        return 0 * normals if self.flat else normals * self.symmetry(normals)[:, None]

    @cached_property
    def _fine_tree(self) -> KDTree:
        return KDTree(self.fine, leafsize=32, balanced_tree=False, compact_nodes=False)


def interpolation(tree: KDTree, points: np.ndarray, spacing: float, count: int = 4) -> tuple[np.ndarray, np.ndarray]:
    gaps, near = tree.query(points, range(1, min(count, tree.n) + 1))
    weights = 1 / (gaps**2 + (0.2 * spacing) ** 2)
    return near, (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def standard_scores(*columns: np.ndarray) -> np.ndarray:
    """(S, columns). A column that hardly varies stays near 0."""
    table = np.stack(columns, 1)
    return ((table - table.mean(0)) / np.hypot(table.std(0), 0.005)).astype(np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
