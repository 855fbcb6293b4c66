"""The schema itself: the objects' parts, each with its averaged place, features and relations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from visipam import cache
from visipam.models.engine.sites import NODES, Frame, Sites, unit
from visipam.models.schema import voting
from visipam.models.schema.links import interpolated

if TYPE_CHECKING:
    from visipam.models.schema.schema import Schema

PLACES = 700
"""About so many of the most typical object's sites are followed through all the objects."""
UNCOVERED, MORE_OBJECTS = 0.15, 2
"""A node farther than this from every such place is a further part. So many objects may add theirs."""


@dataclass(frozen=True, eq=False)
class Average:
    """K places that are followed through O objects, of which the first `parts` are the graph's nodes.

    `tracks` (O, K, 3) are in each object's own frame, and `present` (O, K) says which objects have each. Objects that
    don't belong, or were added later, are followed but not `counted` (O,) in any average.
    """

    schema: Schema
    tracks: np.ndarray
    present: np.ndarray
    counted: np.ndarray
    parts: int
    typical: int

    @classmethod
    def of(cls, schema: Schema) -> Average:
        members = schema.members
        counted = ~schema.outliers & (np.arange(len(members)) < schema.induced)

        def followed(number: int, sites: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            known = np.full((len(members), len(sites), 3), np.nan)
            known[number] = members[number].points[sites]
            votes = voting.spread(members, schema.links, schema.poses, known, 2)
            return votes.places, votes.absent <= voting.MISSING

        ends = [end for link in schema.links if link.target < schema.induced for end in link[:2]]
        typical = int((np.bincount(ends, minlength=len(members)) * counted).argmax())
        nodes, total = len(members[typical].between), len(members[typical].points)
        found = [followed(typical, np.r_[:nodes, nodes : total : -(-total // PLACES)])]
        for _ in range(MORE_OBJECTS):
            tracks = np.concatenate([each[0] for each in found], 1)
            bare = [
                KDTree(own).query(one.node_tree.data)[0] > UNCOVERED for one, own in zip(members, tracks, strict=True)
            ]
            if (counts := np.array([each.sum() for each in bare]) * counted).any():
                found.append(followed(int(counts.argmax()), np.flatnonzero(bare[counts.argmax()])))
        tracks, present = (np.concatenate(each, 1) for each in zip(*found, strict=True))
        first, more = found[0][1].shape[1], present.shape[1]
        order = np.r_[:nodes, first:more, nodes:first]
        return cls(schema, tracks[:, order], present[:, order], counted, nodes + more - first, typical)

    @cached_property
    def counts(self) -> np.ndarray:
        """(K,): how many of the counted objects have each place."""
        return np.asarray(self.present[self.counted].sum(0))

    @cached_property
    def points(self) -> np.ndarray:
        """(K, 3) in the schema's frame, whose unit is the mean distance along an object."""
        return self._mean(self.tracks @ self.schema.poses)

    @cached_property
    def look(self) -> np.ndarray:
        return unit(self._mean(self._at_tracks("look")))

    @cached_property
    def form(self) -> np.ndarray:
        return self._mean(self._at_tracks("form"))

    @cached_property
    def distances(self) -> np.ndarray:
        """(parts, K) mean distances along the objects that have both places."""
        total, weight = np.zeros((2, self.parts, len(self.counts)))
        for number in np.flatnonzero(self.counted).tolist():
            one, track, has = self.schema.members[number], self.tracks[number], self.present[number] + 1e-6
            owners, both = one.owner[one.nearest(track)], np.outer(has[: self.parts], has)
            total += both * np.maximum(one.between[owners[: self.parts]][:, owners], cdist(track[: self.parts], track))
            weight += both
        return np.asarray(total / weight)

    @cached_property
    def sites(self) -> Sites:
        """The places that at least half of the objects have, as the engine takes an object."""
        schema, shared = self.schema, np.flatnonzero(2 * self.counts >= min(self.counted.sum(), 2 * self.counts.max()))
        normals = unit(self._mean(self._at_tracks("normals") @ schema.poses))
        distances, look = self.distances[shared[shared < self.parts][:NODES]], self.look @ schema.look_axes
        arrays = [self.points[shared], normals[shared], distances[:, shared], look[shared], self.form[shared]]
        points, normals, distances, look, form = (each.astype(np.float32) for each in arrays)
        rest = normals, distances, look, form
        frame = Frame(np.zeros(2 if schema.members[0].flat else 3), np.eye(3), 1.0)
        return Sites(cache.digest(points, rest), frame, points, *rest, points, schema.look_weight)

    def of_places(self, number: int, places: np.ndarray) -> np.ndarray:
        """(M, 3) places in an object's own frame to the schema's."""
        return interpolated(KDTree(self.tracks[number]), self.points, self.schema.poses[number].T, places)[0]

    def onto(self, number: int, places: np.ndarray) -> np.ndarray:
        """The inverse of `of_places`."""
        return interpolated(KDTree(self.points), self.tracks[number], self.schema.poses[number], places)[0]

    def _at_tracks(self, field: str) -> np.ndarray:
        pairs = zip(self.schema.members, self.tracks, strict=True)
        return np.array([getattr(one, field)[one.nearest(track)] for one, track in pairs], np.float32)

    def _mean(self, values: np.ndarray) -> np.ndarray:
        weights = self.present * self.counted[:, None] + 1e-9
        return np.asarray(np.einsum("ok,okd->kd", weights / weights.sum(0), values))
