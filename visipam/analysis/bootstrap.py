"""Resamples of participants, source objects and target objects, shared by all models so that differences are paired."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from visipam.analysis.people import People

RESAMPLES = 1000
LEVEL = 0.95


def counts(size: int, resamples: int, random: np.random.Generator) -> np.ndarray:
    """(resamples, size). Drawing one too few makes up for the bootstrap's too small variance in small samples."""
    return random.multinomial(max(size - 1, 1), np.full(size, 1 / size), resamples).astype(float)


class Bootstrap:
    """B resamples of the participants in `people`, and of the source and target object of each of its M markers."""

    def __init__(
        self, people: People, sources: Sequence[str], targets: Sequence[str], resamples: int = RESAMPLES, seed: int = 0
    ) -> None:
        random = np.random.default_rng(seed)
        self._people = people
        self._participants = counts(people.placed.shape[1], resamples, random).T  # (P, B)
        self._totals = people.placed @ self._participants  # (M, B)
        self._markers = (self._totals > 0).astype(float)
        for objects in (sources, targets):
            names, index = np.unique(np.asarray(objects, str), return_inverse=True)
            self._markers *= counts(len(names), resamples, random).T[index]

    def of_shares(self, values: np.ndarray) -> np.ndarray:
        """(M, P) values of placements to each marker's (M, B) mean in each resample."""
        return (values * self._people.placed) @ self._participants / np.maximum(self._totals, 1)

    def from_mean(self, points: np.ndarray) -> np.ndarray:
        """(M, 2) predictions to their (M, B) distances from each resample's mean placement."""
        x, y = self._means
        return np.hypot(x - points[:, :1], y - points[:, 1:])

    @cached_property
    def _means(self) -> list[np.ndarray]:
        return [self.of_shares(self._people.places[..., axis]) for axis in (0, 1)]

    def over_markers(self, values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """(M, B) values to their (B,) means over the chosen markers; NaN where a resample has none of them."""
        weights = self._markers[chosen]
        with np.errstate(invalid="ignore"):
            return (values[chosen] * weights).sum(0) / weights.sum(0)


def interval(estimate: float, resampled: np.ndarray) -> tuple[float, float]:
    """The percentile interval, moved by the bootstrap's bias.

    A resample's mean placement is noisier than the sample's, which inflates every distance to it. Left in, that bias
    can put the estimate outside its own interval.
    """
    resampled = resampled[np.isfinite(resampled)]
    if len(resampled) < 2:
        return np.nan, np.nan
    low, high = np.quantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2]) - resampled.mean() + estimate
    return float(low), float(high)
