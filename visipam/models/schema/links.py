"""The pairs of objects that are lined up, and the ways from one of a pair to the other."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from visipam.models.schema.members import Member

LINKS_AN_OBJECT = 3
"""So the cost grows with the number of objects, and not with its square."""
COMPARED_NODES = 48
NEIGHBOURS, TEAR, STIFFNESS = 7, 3.0, 0.3
"""A place moves with so many anchors, but not with one that lands more than `TEAR` times too far from the nearest's
landing. `STIFFNESS` draws their motion towards that of the whole."""


class Way(NamedTuple):
    """Where a member's first A sites land (A, 3) on another, and the (A,) chances that nothing there answers them."""

    landings: np.ndarray
    unmatched: np.ndarray

    def carry(self, source: Member, turn: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(M, 3) places, each moved with the sites round it, and their (M,) chances of being unmatched."""
        tree = source.tree if len(self.landings) == len(source.points) else source.node_tree
        moved, near = interpolated(tree, self.landings, turn, places)
        return moved, self.unmatched[near].astype(float)


class Reading(NamedTuple):
    """One way in which a pair lines up: the (3, 3) `turn` between their own frames, its log-`odds` and `misfit`.

    `matches` has each node's match, there and back. Only the reading that the schema took has `ways` for every site.
    """

    turn: np.ndarray
    odds: float
    misfit: float
    matches: tuple[np.ndarray, np.ndarray]
    ways: tuple[Way, Way] | None = None

    def way(self, back: bool, onto: Member) -> Way:
        matches = self.matches[back]
        return self.ways[back] if self.ways else Way(onto.points[matches], np.zeros(len(matches)))


class Link(NamedTuple):
    source: int
    target: int
    readings: Sequence[Reading]

    @property
    def turns(self) -> np.ndarray:
        return np.array([each.turn for each in self.readings])

    @property
    def odds(self) -> np.ndarray:
        return np.array([each.odds for each in self.readings])

    def with_ways(self, number: int, there: Way, back: Way) -> Link:
        readings = list(self.readings)
        readings[number] = readings[number]._replace(ways=(there, back))
        return self._replace(readings=readings)


def interpolated(
    anchors: KDTree, landings: np.ndarray, turn: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(M, 3) places, moved by the affine map that takes the nearest anchors to their landings; and the nearest."""
    gaps, near = anchors.query(places, range(1, min(NEIGHBOURS, anchors.n) + 1))
    starts, ends, reach = anchors.data[near], landings[near].astype(float), gaps[:, -1:] + 1e-9
    together = np.linalg.norm(ends - ends[:, :1], axis=2) < TEAR * reach
    weights = (together / (gaps**2 + (0.4 * reach) ** 2))[..., None]
    weights /= weights.sum(1, keepdims=True)
    start, end = (weights * starts).sum(1, keepdims=True), (weights * ends).sum(1, keepdims=True)
    weighted, stiffness = (weights * (starts - start)).swapaxes(1, 2), (STIFFNESS * reach[..., None]) ** 2
    spread, moved = weighted @ (starts - start) + stiffness * np.eye(3), weighted @ (ends - end) + stiffness * turn.T
    return (end + (places[:, None] - start) @ np.linalg.solve(spread, moved))[:, 0], near[:, 0]


def unlikeness(members: Sequence[Member]) -> np.ndarray:
    """(O, O) rough differences, in proportions and in looks, which need no mapping."""

    def proportions(one: Member) -> np.ndarray:
        nodes, shares = one.points[: len(one.between)], np.linspace(0.02, 0.98, 16)
        lengths = one.between.astype(float), cdist(nodes, nodes), one.between.mean(0, dtype=float)
        return np.concatenate([*(np.quantile(each, shares) for each in lengths), 4 * one.points.std(0)])

    forms = np.array([proportions(one) for one in members])
    looks = np.array([one.look[np.arange(COMPARED_NODES) % len(one.look)] for one in members], np.float32)
    alike = np.array([(looks @ own.T).max(1).mean(1) for own in looks])
    both = cdist(forms, forms), (1 - (alike + alike.T) / 2).clip(0)
    return np.asarray(sum(each / (each.mean() + 1e-9) for each in both))


def pairs(apart: np.ndarray) -> list[tuple[int, int]]:
    """Each object is linked to the most typical one, which keeps all paths short, and then to those most like it."""
    count, typical = len(apart), np.argsort(apart.sum(1), kind="stable").tolist()
    chosen = {frozenset((typical[0], other)) for other in typical[1:]}
    wanted, nearest = min(LINKS_AN_OBJECT * count, count * (count - 1) // 2), np.argsort(apart, kind="stable").tolist()
    while len(chosen) < wanted:
        for one in typical[::-1]:
            free = (pair for other in nearest[one] if other != one and (pair := frozenset((one, other))) not in chosen)
            if len(chosen) < wanted and (new := next(free, None)):
                chosen.add(new)
    return sorted((min(pair), max(pair)) for pair in chosen)
