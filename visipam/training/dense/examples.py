"""Markers with their terms and their answers, as the arrays that a fit reads."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from visipam.models.dense.coefficients import Calibration
from visipam.models.engine import readout
from visipam.models.engine.pairs import Pair
from visipam.models.engine.terms import TERMS, Evidence

PLACES = 128
"""A marker keeps this many of the target's places: all that are likely or were answered, and a sample of the rest."""
_LAPSE = 1e-5


class Examples(NamedTuple):
    """N markers, T terms, R readings and K kept places. Lengths are shares of the target's size."""

    groups: np.ndarray  # (N, 2): of the source and of the target object
    kinship: np.ndarray  # (N,)
    terms: np.ndarray  # (N, R, K, T)
    variance: np.ndarray  # (N, T): of each term over all places
    draws: np.ndarray  # (N, K): how many times each place could expect to be kept
    share: np.ndarray  # (N, K): of the answers, at each place
    distance: np.ndarray  # (N, K): the answers' mean distance from each place
    among: np.ndarray  # (N, K, K): the places' distances from each other
    signs: np.ndarray  # (N, S), the first of which is 1
    rates: np.ndarray  # (N,): of "no analogy", or NaN

    @classmethod
    def of(
        cls,
        pair: Pair,
        evidence: Evidence,
        prior: Calibration,
        answers: Sequence[np.ndarray],
        rates: Sequence[float],
        groups: tuple[int, int] = (-1, -1),
    ) -> Examples:
        """Each marker has (n, 2) answers in the target's pixels, perhaps none. The `prior` says what is likely."""
        places, variance, count = pair.target.pixels / pair.target.size, readout.BLUR**2, len(answers)
        share, distance = np.zeros((2, count, len(places)))
        for row, pixels in enumerate(answers):
            if len(pixels):
                squares = cdist(pixels / pair.target.size, places, "sqeuclidean")
                share[row] = softmax(squares / (-2 * variance), axis=1).mean(0)
                distance[row] = np.sqrt(squares + np.pi / 2 * variance).mean(0)  # ≈ E|d + σZ|
        likely = readout.probabilities(evidence.weighted(prior.fits[""].terms)).sum(1)
        index, draws = _sample(_shares(np.sqrt(likely)) + 0.3 * _shares(np.sqrt(share)) + 0.3 / len(places))
        shape = count, len(pair.readings), len(places)
        values = np.stack([np.broadcast_to(evidence.terms[name], shape) for name in TERMS], 3, dtype=np.float32)
        values -= values.mean((1, 2), keepdims=True)
        among = np.sqrt(((places[index][:, None] - places[index][:, :, None]) ** 2).sum(3) + np.pi * variance)
        return cls(
            np.tile(groups, (count, 1)),
            np.full(count, evidence.kinship),
            np.take_along_axis(values, index[:, None, :, None], 2),
            (values**2).mean((1, 2)),
            draws,
            _shares(np.take_along_axis(share, index, 1) / draws),
            np.take_along_axis(distance, index, 1),
            among.astype(np.float32),
            np.stack(list(evidence.all_signs(prior.detail).values()), 1),
            np.asarray(rates, float),
        )

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, chosen: np.ndarray) -> Examples:
        return Examples(*(each[chosen] for each in self))

    @property
    def lapse(self) -> np.ndarray:
        return _LAPSE / self.draws

    def involving(self, held_out: Collection[int]) -> np.ndarray:
        return np.asarray(np.isin(self.groups, list(held_out)).any(1))


def split_resemblances(resemblances: Sequence[float]) -> tuple[float, float]:
    """`Calibration.kinds` for an encoder or a medium whose scale is not known: half of the pairs count as of a kind."""
    return round(float(np.median(resemblances)), 3), round(float(np.std(resemblances)) / 4 + 0.001, 3)


def _shares(values: np.ndarray) -> np.ndarray:
    return np.asarray(values / values.sum(1, keepdims=True).clip(1e-30))


def _sample(importance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(N, K) places by systematic sampling from (N, C) weights, and how many times each could expect to be drawn."""
    expected = PLACES * _shares(importance)
    for _ in range(8 * (importance.shape[1] > PLACES)):
        expected = PLACES * _shares(expected.clip(max=1))
    index = np.stack([np.searchsorted(row[:-1], np.arange(PLACES) + 0.5) for row in expected.cumsum(1)])
    return index, np.take_along_axis(expected, index, 1)
