"""The readings of a pair of shapes. Every point that goes in or comes out is in its own file's coordinates."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from visipam import cache
from visipam.cache.recent import Recent
from visipam.models.surface import prior
from visipam.models.surface.carrying import Carrier
from visipam.models.surface.description import Surface, describe
from visipam.models.surface.terms import Cues, Found
from visipam.progress import Progress, silent
from visipam.stimuli.shape import Shape, direction

SLIGHT_SHARE = 0.01
"""Readings with less than this are left out of mixtures."""
LEAST_WIDTH, WIDTH_PER_MISFIT, CLOSE_FIT, TAIL = 0.01, 0.4, 0.039, 2.1
"""A marker's density falls as (1 + d² / (2 · TAIL · width²)) ^ −TAIL, in mean distances along the surface. The width
grows with the reading's misfit, past that of a close fit."""
_recent: Recent[Lineup] = Recent(12)


@dataclass(frozen=True, eq=False)
class Reading:
    """One coherent way in which the source lines up with the target.

    `share` includes the prior on up, and sums to 1 over a pair's readings. `misfit` is the shapes' own verdict, on one
    scale for all pairs. `turn` is the (3, 3) rotation from the source's file to the target's, and `tilt` is the degrees
    by which the source's up then misses the target's. `history` is PAM's (T, N, K) mapping between nodes, step by step.
    """

    share: float
    misfit: float
    turn: np.ndarray
    tilt: float
    history: np.ndarray = field(repr=False)
    shapes: tuple[Shape, Shape] = field(repr=False)
    source: Surface = field(repr=False)
    target: Surface = field(repr=False)

    def carry(self, points: np.ndarray) -> np.ndarray:
        """(M, 3) points on the source to points on the target's surface."""
        return self._forward(points)

    def carry_back(self, points: np.ndarray) -> np.ndarray:
        """(M, 3) points on the target to points on the source's surface."""
        return self._back(points)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """(M, S′) log-probabilities over `target.points`."""
        samples, forward = self.source.nearest(points), self._forward
        centres = self._places[forward.matches[samples]]
        centres[:, :3] = forward.images[samples]
        squares = (centres**2).sum(1)[:, None] + (self._places**2).sum(1) - 2 * centres @ self._places.T
        width = max(LEAST_WIDTH, WIDTH_PER_MISFIT * (self.misfit - CLOSE_FIT))
        logs = -TAIL * np.log1p(squares / (2 * TAIL * width**2))
        return logs - np.log(np.exp(logs).sum(1, keepdims=True))

    def no_analogy(self, points: np.ndarray) -> np.ndarray:
        """(M,) probabilities that nothing on the target answers to a point."""
        return self._unmatched[self.source.nearest(points)]

    @cached_property
    def _forward(self) -> Carrier:
        return Carrier.of(self.source, self.target, self.history[-1])

    @cached_property
    def _back(self) -> Carrier:
        return Carrier.of(self.target, self.source, self.history[-1].T)

    @cached_property
    def _unmatched(self) -> np.ndarray:
        return self._forward.unmatched(self._back)

    @cached_property
    def _places(self) -> np.ndarray:
        """The target's samples with their distances from a few far-flung nodes, which set neighbouring limbs apart."""
        return np.hstack([self.target.own_points, self.target.distances[:16].T / 4])


@dataclass(frozen=True, eq=False)
class Lineup:
    """A pair's `readings`, largest share first. `node_similarity` (N, K) is between the two surfaces' nodes."""

    readings: tuple[Reading, ...]
    source: Surface = field(repr=False)
    target: Surface = field(repr=False)
    node_similarity: np.ndarray = field(repr=False)

    def carry(self, points: np.ndarray) -> np.ndarray:
        """(M, 3) points on the source to points on the target, all by the likeliest reading."""
        return self.readings[0].carry(points)

    def density(self, points: np.ndarray) -> np.ndarray:
        """(M, S′) probabilities over `target.points`, with the readings mixed by their shares."""
        return np.sum([share * np.exp(each.log_density(points)) for each, share in self._mixture], 0)

    def no_analogy(self, points: np.ndarray) -> np.ndarray:
        """(M,) probabilities that nothing on the target answers to a point, under the likeliest reading."""
        return self.readings[0].no_analogy(points)

    def upright(self, most_tilt: float = prior.UPRIGHT) -> tuple[Reading, ...]:
        """The readings that keep up up."""
        return tuple(reading for reading in self.readings if reading.tilt <= most_tilt)

    @cached_property
    def _mixture(self) -> list[tuple[Reading, float]]:
        kept = [reading for reading in self.readings if reading.share >= SLIGHT_SHARE]
        return [(reading, reading.share / sum(each.share for each in kept)) for reading in kept]


def line_up(
    source: Shape,
    target: Shape,
    encoder: str | Path | None = None,
    up: bool = True,
    progress: Progress = silent,
    cues: Cues | None = None,
) -> Lineup:
    """The ways in which two meshes or clouds line up. With `up`, each shape's up is a soft prior."""
    surfaces = []
    for done, (side, shape) in enumerate((("source", source), ("target", target))):
        progress(0.4 * done, f"Looking at the {side} from all round")
        surfaces.append(describe(shape, encoder, progress))
    (a, b), weights = surfaces, cues or Cues()
    progress(0.8, "Lining the two up")

    ups = np.stack([a.frame.axes @ direction(source.up), b.frame.axes @ direction(target.up)])

    def searched() -> cache.Arrays:
        from visipam.models.surface.search import search

        return search(a, b, ups if up else None, weights)._asdict()

    def make() -> Lineup:
        key = a.digest, b.digest, source.up, target.up, up, [float(weight) for weight in weights]
        found = Found(**cache.cached("readings", key, searched))
        rows = zip(found.shares, found.misfits, found.turns, found.history, strict=True)
        readings = tuple(
            Reading(
                float(share),
                float(misfit),
                b.frame.axes.T @ turn @ a.frame.axes,
                float(prior.tilts(turn, ups)),
                history,
                (source, target),
                a,
                b,
            )
            for share, misfit, turn, history in rows
        )
        return Lineup(readings, a, b, found.node_similarity)

    return _recent.get((a, b, source.up, target.up, up, weights), make)
