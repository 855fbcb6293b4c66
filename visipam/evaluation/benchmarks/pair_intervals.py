"""Pooled accuracy over pairs of objects, with intervals from resampling the objects."""

from collections.abc import Sequence

import numpy as np

RESAMPLES = 2_000


class PairBootstrap:
    """Pairs share objects, so they are not independent. Objects are drawn instead, and a pair counts as often as the
    product of its two objects' draws. `ends` names each pair's two objects, and `parts` counts its questions.
    """

    def __init__(self, ends: Sequence[tuple[str, str]], parts: Sequence[int]) -> None:
        names, self._ends = np.unique(ends, return_inverse=True)
        self.objects = len(names)
        self._draws = np.random.default_rng(0).multinomial(self.objects, [1 / self.objects] * self.objects, RESAMPLES)
        self._parts = np.array(parts)

    def percent(self, counts: np.ndarray) -> dict[str, float]:
        """Each pair's count as a pooled `percent` of all parts, with its 95% interval from `low` to `high`."""
        hits, parts = self._resampled(counts), self._resampled(self._parts)
        low, high = np.percentile(100 * hits[parts > 0] / parts[parts > 0], [2.5, 97.5])
        return {"percent": 100 * counts.sum() / self._parts.sum(), "low": low, "high": high}

    def _resampled(self, counts: np.ndarray) -> np.ndarray:
        between = np.zeros((self.objects, self.objects))
        np.add.at(between, tuple(self._ends.T), counts)
        return ((self._draws @ between) * self._draws).sum(1)
