"""What a schema keeps of each object: a light copy of its sites."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from visipam.models.engine.sites import Frame, Sites, unit

LOOK_AXES = 64
MOST_FINE = 24_000


@dataclass(frozen=True, eq=False)
class Member:
    """The (S, 3) `points` and `normals` of an object's sites in its own `frame`, their `look` and `form`, and the
    (P, 3) `fine` places that an answer may take.

    The first N sites are nodes, which are (N, N) `between` one another along the object. `owner` (S,) is each site's
    nearest node. `standing` turns the frame to the object's up and front, and `size` is a picture's, or else empty.
    """

    name: str
    frame: Frame
    standing: np.ndarray
    size: np.ndarray
    points: np.ndarray
    normals: np.ndarray
    look: np.ndarray
    form: np.ndarray
    between: np.ndarray
    owner: np.ndarray
    fine: np.ndarray

    @classmethod
    def of(cls, name: str, sites: Sites, standing: np.ndarray, size: tuple[int, ...], look_axes: np.ndarray) -> Member:
        look = unit((sites.look @ look_axes.T)[sites.neighbours].mean(1))
        between, fine = sites.distances[:, : len(sites.distances)], sites.fine[:: -(-len(sites.fine) // MOST_FINE)]
        brief = (each.astype(np.float16) for each in (sites.own_normals, look, sites.form, (between + between.T) / 2))
        places = sites.own_points, *brief, sites.distances.argmin(0).astype(np.int16), fine.copy()
        return cls(name, sites.frame, standing, np.array(size, int), *places)

    @property
    def flat(self) -> bool:
        """Whether it is a picture."""
        return bool(self.size.size)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points)

    @cached_property
    def node_tree(self) -> KDTree:
        return KDTree(self.points[: len(self.between)])

    def nearest(self, places: np.ndarray) -> np.ndarray:
        """The sites nearest to (..., 3) places in its own frame."""
        return np.asarray(self.tree.query(places)[1])

    def onto(self, places: np.ndarray) -> np.ndarray:
        """The object's nearest places, in its own frame."""
        return np.asarray(self.fine[self._fine_tree.query(places, eps=0.2)[1]], float)

    @cached_property
    def _fine_tree(self) -> KDTree:
        return KDTree(self.fine, leafsize=32, balanced_tree=False, compact_nodes=False)


def look_axes(objects: Iterable[Sites]) -> np.ndarray:
    """The (LOOK_AXES, D) directions in which the objects' looks vary most. A member keeps these alone."""
    looks = (each.look[: len(each.distances)] for each in objects)
    axes = np.linalg.eigh(sum(look.T @ look for look in looks))[1]
    return np.asarray(axes.T[::-1][:LOOK_AXES], np.float32)
