"""From a model's losses at the values that were tried, to estimates, intervals and tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from visipam.analysis.bootstrap import LEVEL
from visipam.evaluation.fitting.search import Axis

_TIE = 1e-9


@dataclass(frozen=True, eq=False)
class Minima:
    """(1 + B, D): where the loss is least, for the data and for each of B resamples of its `parts`.

    All that is known of a minimum is that it lies from `low` to `high`: the loss may be flat, or the values tried far
    apart.
    """

    best: np.ndarray
    low: np.ndarray
    high: np.ndarray
    parts: int

    @property
    def interval(self) -> np.ndarray:
        """(2, D): the wider of the percentile interval and Student's, since a small sample's percentiles fall short."""
        tail = (1 - LEVEL) / 2
        margin = special.stdtrit(max(self.parts - 1, 1), 1 - tail) * self.best[1:].std(0)
        lows = np.quantile(self.low[1:], tail, axis=0), self.low[0], self.best[0] - margin
        highs = np.quantile(self.high[1:], 1 - tail, axis=0), self.high[0], self.best[0] + margin
        return np.array([np.min(lows, axis=0), np.max(highs, axis=0)])

    def draws(self, random: np.random.Generator) -> np.ndarray:
        """(B, D): for each resample, a value between its bounds."""
        return self.low[1:] + random.random(self.low[1:].shape) * (self.high - self.low)[1:]


def tied(totals: np.ndarray) -> np.ndarray:
    """Which of each row's losses are its least."""
    least = totals.min(1, keepdims=True)
    return np.asarray(totals <= least + _TIE * np.abs(least))


def minima(
    axes: Sequence[Axis], tried: np.ndarray, totals: np.ndarray, slack: np.ndarray, jumps: np.ndarray, parts: int
) -> Minima:
    """From the (1 + B, K) losses at the (K, D) values `tried`. A tie goes to the earlier.

    Between its neighbours, a minimum is put at the vertex of the parabola through the three. `slack` (D,) widens it.
    Where a setting moves the answers in `jumps` (D,), the minimum may lie anywhere between those neighbours.
    """
    ties, rows = tied(totals), np.arange(len(totals))
    winner, found = ties.argmax(1), []
    for axis, each in enumerate(axes):
        values, (left, right) = tried[:, axis], _neighbours(tried, axis)
        here, sides = values[winner], (left[winner], right[winner])
        (a, b), (rise_a, rise_b) = [values[s] - here for s in sides], [totals[rows, s] - totals.min(1) for s in sides]
        curved = (a < 0) & (b > 0) & (rise_a > 0) & (rise_b > 0) & (not each.setting.whole)
        step = (rise_a * b**2 - rise_b * a**2) / np.where(curved, 2 * (rise_a * b - rise_b * a), 1)
        best = np.where(curved, here + step, here)
        low, high = np.where(curved, best, here + a / 2), np.where(curved, best, here + b / 2)
        flat = (ties & (values != here[:, None])).any(1) | jumps[axis]  # a plateau may reach the next value tried
        low = np.where(flat, np.where(ties, values[left], np.inf).min(1), low) - slack[axis]
        high = np.where(flat, np.where(ties, values[right], -np.inf).max(1), high) + slack[axis]
        low, high = (np.ceil(low), np.floor(high)) if each.setting.whole else (low, high)
        found.append(np.clip([np.where(flat, here, best), low, high], each.setting.low, each.setting.high))
    best, low, high = np.stack(found, -1)
    return Minima(best, low, high, parts)


def _neighbours(tried: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """(K,) each: the nearest row below and above that differs in this setting alone, or else the row itself."""
    others, gaps = np.delete(tried, axis, 1), tried[:, axis] - tried[:, axis, None]
    in_line = (others == others[:, None]).all(2)
    apart = (np.where(in_line & (side * gaps > 0), side * gaps, np.inf) for side in (-1, 1))
    left, right = (np.where(np.isfinite(each).any(1), each.argmin(1), np.arange(len(tried))) for each in apart)
    return left, right


def difference(levels: Sequence[Minima], axis: int, df: float) -> dict[str, float]:
    """Whether a setting is the same at all levels. Two also get the second's less the first's, with its interval.

    Where a level's loss is flat its estimate is arbitrary, so each level takes, of the values that fit it best, the one
    nearest to the others'. `p` is the larger of Wald's and the bootstrap's own, since a model whose answers jump can
    make the resampled differences far from normal.
    """
    best, low, high = (np.array([vars(each)[end][:, axis] for each in levels]) for end in ("best", "low", "high"))
    nearest = np.clip((low.max(0) + high.min(0)) / 2, low, high)
    gaps, resampled = (nearest[1:] - nearest[0])[:, 0], (nearest[1:] - nearest[0])[:, 1:]
    covariance, df2 = np.atleast_2d(np.cov(resampled)), max(df - len(gaps) + 1, 1)  # as for Hotelling's T²
    ridge = np.eye(len(gaps)) * (_TIE * covariance.max() + 1e-30)
    wald = special.fdtrc(len(gaps), df2, gaps @ np.linalg.solve(covariance + ridge, gaps) / len(gaps) * df2 / df)
    found = {"p": min(max(wald, 2 * np.mean(gaps @ resampled <= 0), 1 / resampled.shape[1]), 1)}
    if len(gaps) > 1:
        return found
    tail = (1 - LEVEL) / 2
    margin = special.stdtrit(df, 1 - tail) * resampled.std(ddof=1)
    least = min(gaps[0] - margin, low[1, 0] - high[0, 0], np.quantile((low[1] - high[0])[1:], tail))
    most = max(gaps[0] + margin, high[1, 0] - low[0, 0], np.quantile((high[1] - low[0])[1:], 1 - tail))
    return {"difference": best[1, 0] - best[0, 0], "low": least, "high": most} | found


def shrunk(own: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """People's `own` estimates, drawn towards their mean by as much as noise accounts for their differences.

    Also the half-widths of their intervals (Morris, 1983), and the SD between people (DerSimonian and Laird, 1986).
    """
    count, weights = len(own), 1 / variances
    excess = weights @ (own - np.average(own, weights=weights)) ** 2 - (count - 1)
    between = max(excess / (weights.sum() - weights @ weights / weights.sum()), 0)
    weights = 1 / (variances + between)
    mean, pull = np.average(own, weights=weights), variances * weights * (count - 3) / (count - 1)
    spread = variances * (1 - pull) + pull**2 * (1 / weights.sum() + 2 / (count - 3) * (own - mean) ** 2)
    return own + pull * (mean - own), special.ndtri((1 + LEVEL) / 2) * np.sqrt(spread), float(np.sqrt(between))
