"""The readings of a pair of objects. Every point that goes in or comes out is in its own stimulus's coordinates."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from visipam import cache, parallel
from visipam.cache.memory import Memo
from visipam.models.engine import readout
from visipam.models.engine.shapes import describe
from visipam.models.engine.sites import NODES, Sites, unit
from visipam.models.engine.starts import starts
from visipam.parallel import unlocked_property
from visipam.progress import Progress, silent
from visipam.stimuli.shape import Shape, direction
from visipam.vision import picture_weights

ALPHA = 0.5
PICTURES_UP = np.array([[0.0, 1, 0], [0, 1, 0]])
LOOK, NEIGHBOURS = 1.15, 2.3
"""The weights of the two terms in a reading's own density. The first is a multiple of the sites' `look_weight`."""
UNMATCHED = {"constant": 2.8, "round_trip": 2.2, "mass": -5.5, "likeness": -6.0}
"""The log-odds of no analogy, and its slope with each sign of one."""
WIDTH_PER_MISFIT = 0.3
TEAR = 3.0
"""Neighbours that land more than this many sites apart are on two sides of a tear, and are not averaged."""
SLIGHT_SHARE = 0.01
"""Readings with less than this are left out of mixtures."""
PAIRINGS_A_BATCH = {"cpu": 40_000, "cuda": 2_500_000, "mps": 600_000}
_recent = Memo["Lineup"]()


@dataclass(frozen=True, eq=False)
class Reading:
    """One coherent way in which the source lines up with the target.

    `share` is its probability among the pair's readings, and `odds` the logarithm of that. `misfit` is the objects' own
    verdict, on one scale for all pairs. `own_turn` is the (3, 3) rotation between the objects' own frames, and `tilt`
    is the degrees by which the source's up then misses the target's. `history` is PAM's (T, N, K) mapping by step.
    """

    share: float
    odds: float
    misfit: float
    own_turn: np.ndarray
    tilt: float
    alpha: float
    history: np.ndarray = field(repr=False)
    source: Sites = field(repr=False)
    target: Sites = field(repr=False)

    @property
    def turn(self) -> np.ndarray:
        """The (3, 3) rotation from the source's file to the target's, with a reflection if it is `mirrored`."""
        return self.target.frame.axes.T @ self.own_turn @ self.source.frame.axes

    @property
    def rotation(self) -> np.ndarray:
        """`turn`, with any reflection undone across the source's plane of symmetry. It makes the two face alike."""
        normal = unit(self.source.planes[np.linalg.norm(self.source.planes, axis=1).argmax()]) @ self.source.frame.axes
        return self.turn @ (np.eye(3) - 2 * np.outer(normal, normal)) if self.mirrored else self.turn

    @property
    def mirrored(self) -> bool:
        """Whether the target is taken for the source's mirror image."""
        return bool(np.linalg.det(self.own_turn) < 0)

    @cached_property
    def reversed(self) -> Reading:
        """The same reading from the target to the source."""
        history = self.history.swapaxes(1, 2)
        return replace(self, own_turn=self.own_turn.T, history=history, source=self.target, target=self.source)

    def carry(self, points: np.ndarray) -> np.ndarray:
        """(M, 3 or 2) points on the source to points on the target."""
        own = self.source.to_own(points)
        return self.target.onto(self._blended(self._images, own, *self.source.around(own)))

    def carry_back(self, points: np.ndarray) -> np.ndarray:
        """Points on the target to points on the source."""
        return self.reversed.carry(points)

    def no_analogy(self, points: np.ndarray) -> np.ndarray:
        """(M,) probabilities that nothing on the target answers to a point."""
        return self._unmatched[self.source.nearest(points)]

    def send(self, points: np.ndarray) -> np.ndarray:
        """(M, 3) own places to which each point's neighbours send it, on the target or off it."""
        own, nearest = self.source.to_own(points), self.source.nearest(points)
        offsets = np.einsum("mab,mb->ma", self._warp["stretches"][nearest], own - self.source.own_points[nearest])
        return np.asarray(self._warp["sent"][nearest] + offsets)

    def send_as_one(self, points: np.ndarray) -> np.ndarray:
        """The same, by the one affine map that suits the better half of the sites. It is for copies."""
        design, sent = np.pad(self.source.own_points, ((0, 0), (0, 1)), constant_values=1), self._warp["sent"]
        misses = np.linalg.norm(design @ np.linalg.lstsq(design, sent)[0] - sent, axis=1)
        affine = np.linalg.lstsq(design[(kept := misses <= np.median(misses))], sent[kept])[0]
        return np.asarray(self.source.to_own(points) @ affine[:3] + affine[3])

    def neighbours(self, points: np.ndarray, places: np.ndarray) -> np.ndarray:
        """(M, C): a heavy-tailed log-density at (C, 3) own places, round where each point is sent."""
        squares, widths = cdist(self.send(points), places, "sqeuclidean"), self.widths[self.source.nearest(points)]
        return np.asarray(-np.log1p(squares / (2 * widths[:, None] ** 2)))

    def distances(self, points: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """(M, C): minus how much each point's distances from the nodes differ from each site's from their matches."""
        (n, k), mapping = self.mapping.shape, self.mapping
        a, b = (
            np.sqrt(self.source.distances[:n, self.source.nearest(points)]),
            np.sqrt(self.target.distances[:k, sites]),
        )
        changes = (mapping.sum(1) @ a**2)[:, None] + mapping.sum(0) @ b**2 - 2 * a.T @ mapping @ b
        return np.asarray(-np.sqrt(changes.clip(1e-6)))

    @unlocked_property
    def widths(self) -> np.ndarray:
        """(S,): how far the map typically errs at each of the source's sites."""
        return np.hypot(self._warp["widths"], WIDTH_PER_MISFIT * self.misfit)

    @cached_property
    def mapping(self) -> np.ndarray:
        """(N, K), summing to 1."""
        last = self.history[-1].astype(np.float32) + 1e-12
        return last / last.sum()

    @unlocked_property
    def _warp(self) -> cache.Arrays:
        def compute() -> cache.Arrays:
            from visipam.models.engine.warp import warp

            return warp(self.source, self.target, self.history[-1], -1 if self.mirrored else 1, self.alpha)

        return self._stored("warp", compute)

    @unlocked_property
    def _matches(self) -> np.ndarray:
        def compute() -> cache.Arrays:
            from visipam.models.engine.warp import matches

            return matches(self.source, self.target, self._warp, self.alpha)

        return self._stored("matches", compute)["matches"]

    def _stored(self, kind: str, compute: Callable[[], cache.Arrays]) -> cache.Arrays:
        key = self.source.digest, self.target.digest, self.history[-1], self.mirrored, self.alpha
        return cache.cached(kind, key, compute) if self.source.digest else compute()

    @unlocked_property
    def _images(self) -> np.ndarray:
        """(S, 3): each site's match, smoothed with its neighbours'."""
        near, matched = self.source.neighbours, self.target.own_points[self._matches]
        return self._blended(matched, self.source.own_points, near, np.ones(near.shape))

    def _blended(self, images: np.ndarray, points: np.ndarray, near: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean of where (M, J) sites `near` each point would send it, among those that agree with the first."""
        offsets, normals = points[:, None] - self.source.own_points[near], self.source.own_normals[near]
        guesses = images[near] + np.einsum("mjab,mjb->mja", self._warp["stretches"][near], offsets)
        together = np.linalg.norm(guesses - guesses[:, :1], axis=2) < TEAR * self.target.spacing
        weights = weights * together * ((normals * normals[:, :1]).sum(2) > 0)
        return (guesses * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)

    @unlocked_property
    def _unmatched(self) -> np.ndarray:
        """A site has no analogy if it is far from home when it is carried there and back, if PAM gave its node little,
        and if it looks less like its match than most do."""
        source, (matches, _) = self.source, parallel.together([lambda: self._matches, lambda: self.reversed._images])
        missed = np.linalg.norm(self.reversed._images[matches] - source.own_points, axis=1)
        mass = len(self.mapping) * self.mapping.sum(1)[source.distances[: len(self.mapping)].argmin(0)]
        alike = np.einsum("sd,sd->s", source.look, self.target.look[matches])
        missed, mass, alike = (values[source.neighbours].mean(1) for values in (missed, mass, alike))
        signs = {"round_trip": np.log(missed + 0.01), "mass": np.log(mass), "likeness": alike - np.median(alike)}
        return readout.no_analogy(signs, UNMATCHED)


@dataclass(frozen=True, eq=False)
class Lineup:
    """A pair's `readings`, largest share first. `node_similarity` (N, K) is between the two objects' nodes."""

    readings: tuple[Reading, ...]
    source: Sites = field(repr=False)
    target: Sites = field(repr=False)
    ups: np.ndarray = field(repr=False)
    node_similarity: np.ndarray = field(repr=False)

    def carry(self, points: np.ndarray) -> np.ndarray:
        """Points on the source to points on the target, all by the likeliest reading."""
        return self.readings[0].carry(points)

    def no_analogy(self, points: np.ndarray) -> np.ndarray:
        """(M,) probabilities that nothing on the target answers to a point, under the likeliest reading."""
        return self.readings[0].no_analogy(points)

    def only(self, reading: Reading) -> Lineup:
        return replace(self, readings=(reading,))

    def terms(self, points: np.ndarray) -> readout.Terms:
        """Each term's (M, R, S′) log-odds, for the R likely readings and the target's sites."""
        likely, alpha = self._likely, self.readings[0].alpha
        look = self.source.look[self.source.nearest(points)] @ self.target.look.T
        moved = np.stack([each.neighbours(points, self.target.own_points) for each in likely], 1)
        terms = {"look": 2 * alpha * LOOK * self.source.look_weight * look[:, None]}
        terms["neighbours"] = (2 - 2 * alpha) * NEIGHBOURS * moved
        shares = np.array([each.odds for each in likely])[:, None]
        return terms | {"reading": shares - readout.log_total(readout.total(terms))}

    @unlocked_property
    def _likely(self) -> list[Reading]:
        best, *others = self.readings
        prepare(likely := [best, *(each for each in others if each.share >= SLIGHT_SHARE)])
        return likely

    def density(self, points: np.ndarray) -> np.ndarray:
        """(M, S′) probabilities over `target.points`, with the readings mixed by their shares."""
        return readout.probabilities(self.terms(points)).sum(1)


def prepare(readings: Iterable[Reading]) -> None:
    """Makes the readings' maps at the same time, which they would otherwise make in turn."""
    parallel.together([partial(getattr, each, "widths") for each in set(readings)])


class Asked(NamedTuple):
    """Two objects, and each one's up in its own frame (2, 3). With None, up doesn't count between shapes."""

    source: Sites
    target: Sites
    ups: np.ndarray | None = None


def align_all(pairs: Sequence[Asked], alpha: float = ALPHA, nodes: int = NODES) -> list[Lineup]:
    """Each pair's readings. Those that are not in the cache are searched in batches, on the device.

    Pairs whose source has no `digest` are not cached.
    """
    keys = [
        each.source.digest
        and cache.digest(each.source.digest, each.target.digest, _ups(each).round(6) + 0, alpha, nodes)
        for each in pairs
    ]
    found = [cache.load("readings", key) if key else None for key in keys]
    if missing := [number for number, arrays in enumerate(found) if arrays is None]:
        for number, arrays in zip(missing, _searched([pairs[each] for each in missing], alpha, nodes), strict=True):
            found[number] = arrays
            if keys[number]:
                cache.store("readings", keys[number], arrays)
    return [_lineup(pair, arrays or {}, alpha) for pair, arrays in zip(pairs, found, strict=True)]


def align(
    source: Sites, target: Sites, ups: np.ndarray | None = None, alpha: float = ALPHA, nodes: int = NODES
) -> Lineup:
    """One pair's readings, kept in memory."""
    key = source, target, None if ups is None else ups.tobytes(), alpha, nodes
    return _recent.get(key, lambda: align_all([Asked(source, target, ups)], alpha, nodes)[0])


def line_up(
    source: Shape,
    target: Shape,
    encoder: str | Path | None = None,
    up: bool = True,
    progress: Progress = silent,
    alpha: float = ALPHA,
    nodes: int = NODES,
) -> Lineup:
    """The ways in which two meshes or clouds line up. With `up`, each shape's up is a soft prior."""
    picture_weights.fetch(encoder, progress)
    looking = [partial(describe, each, encoder) for each in (source, target)]
    progress(0, step := "Looking at the objects from all round")
    a, b = parallel.together(looking, report=lambda done: progress(0.8 * done, step))
    progress(0.8, "Lining the two up")
    ups = np.stack([a.frame.axes @ direction(source.up), b.frame.axes @ direction(target.up)])
    return align(a, b, ups if up else None, alpha, nodes)


def _ups(pair: Asked) -> np.ndarray:
    return PICTURES_UP if pair.source.flat else np.zeros((2, 3)) if pair.ups is None else pair.ups


def _searched(pairs: Sequence[Asked], alpha: float, nodes: int) -> list[cache.Arrays]:
    from visipam.device import device
    from visipam.models.engine.search import Found, Problem, search

    problems = [Problem(*each[:2], *starts(*each[:2], _ups(each)), _ups(each)) for each in pairs]
    if alpha == 1:  # with no relations, every start ends alike
        problems = [each._replace(turns=each.turns[:1], held=0) for each in problems]
    alike: dict[tuple[int, ...], list[int]] = {}
    for number, (a, b, turns, *_) in enumerate(problems):
        alike.setdefault((len(a.distances), len(b.distances), len(turns), a.look.shape[1]), []).append(number)
    found: dict[int, Found] = {}
    for (n, k, *_), numbers in alike.items():
        step = max(PAIRINGS_A_BATCH[device().type] // (n * k), 1)
        for batch in (numbers[start : start + step] for start in range(0, len(numbers), step)):
            found |= dict(zip(batch, search([problems[each] for each in batch], alpha, nodes), strict=True))
    return [found[number]._asdict() for number in range(len(pairs))]


def _lineup(pair: Asked, found: cache.Arrays, alpha: float) -> Lineup:
    (source, target, _), ups, odds = pair, _ups(pair), found["odds"].astype(float)
    tilts = np.degrees(np.arccos((found["turns"] @ ups[0] @ ups[1]).clip(-1, 1)))
    odds -= np.logaddexp.reduce(odds)
    rows = zip(
        np.exp(odds).tolist(),
        odds.tolist(),
        found["misfits"].tolist(),
        found["turns"].astype(float),
        tilts.tolist(),
        strict=True,
    )
    readings = (
        Reading(*row, alpha, history, source, target) for row, history in zip(rows, found["history"], strict=True)
    )
    return Lineup(tuple(readings), source, target, ups, found["node_similarity"])
