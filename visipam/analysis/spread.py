"""The test of spread, on the distances between two people's placements.

The paper's measure is the distance to a mean that everyone shares. One stray placement moves that mean, and so adds to
everyone's distance, and a mean of fewer placements lies closer to each. Either fakes an effect. The distance between
two people has neither fault. So for a *sample*, the n placements of one marker in one condition and group,

    U = the mean over pairs i < j of h_ij,    h_ij = log(1 + |x_i − x_j| / offset)

and a condition's spread is the mean of U over its markers. The logarithm makes an effect a ratio, and keeps a lapse
from counting for much.

The error comes from leaving out each participant in turn (a jackknife). Write h_ij = μ + a_i + a_j + e_ij. The
jackknife counts the variance of e twice or more (Efron and Stein, 1981), which in a small sample would hide most
effects, so that excess is estimated and taken off. The test is an ANOVA-type statistic (Brunner, Dette and Munk, 1997).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from visipam.analysis import design
from visipam.study.study import Factor

OFFSET = 0.0025
"""Of the frame's longer side. It keeps two placements on one pixel from counting as infinitely close."""
USUAL_PAIR_SHARE = 0.7
"""var(e) / (var(a) + var(e)), which three placements can't show. It is 0.8 for normal scatter, and less with lapses."""
_PAIRS_AT_ONCE = 2_000_000
_NO_VARIANCE = 1e-12
COLUMNS = ["F_calibrated", "df1_calibrated", "df2_calibrated", "p"]


@dataclass(frozen=True, eq=False)
class Spread:
    """Of C conditions, P participants and N placements. A condition in which no two people placed a marker is NaN."""

    means: np.ndarray
    """(C,) mean log distances."""
    influence: np.ndarray
    """(P, C): what each participant adds to each mean. The jackknife's covariance is influenceᵀ · influence."""
    excess: np.ndarray
    """(C,): by how much that overstates the variances."""
    least: np.ndarray
    """(C,): the jackknife's variances if nobody were more precise than anyone else."""
    shares: np.ndarray
    """(P, C): each participant's part of the variances, if all placements varied alike. They give the df."""
    peers: np.ndarray
    """(P,): how many people, themselves included, each participant is linked to through shared markers."""
    values: np.ndarray
    """(N,) pseudo-values, whose mean in a sample is its U. They are as good as independent."""

    def test(self, inside: np.ndarray, across: np.ndarray) -> tuple[float, float, float, float]:
        """F, its two df, and the error variance of one contrast.

        The columns of `inside` are contrasts among the conditions within participants, and those of `across` among the
        groups. Where there are several, they are orthonormal.
        """
        from scipy import special

        weights = np.kron(inside, across)
        squares = (weights**2).sum(1)
        used = squares > 1e-18 * squares.max()
        by_group = (across**2).sum(1)
        own = np.einsum("pwg,wd,g->pd", self.influence.reshape(-1, len(inside), len(across)), inside, by_group**0.5)
        if np.isnan(self.means[used]).any() or (variance := np.sum(own**2)) < _NO_VARIANCE * squares.sum():
            return np.nan, np.nan, np.nan, np.nan
        parts = self.shares @ squares
        df = parts.sum() ** 2 / np.sum(parts**2 * self.peers / np.maximum(self.peers - 1, 1))
        of_groups = (inside**2).sum(1) @ self.shares.sum(0).reshape(len(inside), len(across))
        df_across = across.shape[1] * design.sphericity((across.T * of_groups) @ across)
        df_inside = _huynh_feldt(own.T @ own, df)
        # An effect is significant by chance when the variance is low by chance. So the excess is set against what the
        # variance would be with a just significant effect counted as error.
        pooled = variance * (df + special.stdtrit(df, 0.975) ** 2) / (df + 1)
        variance *= 1 - self.excess @ squares / max(pooled, self.least @ squares)
        f = np.sum((self.means[used] @ weights[used]) ** 2) / variance
        return f, df_across * df_inside, df * df_inside, variance / weights.shape[1]

    def table(self, factors: Sequence[Factor]) -> pd.DataFrame:
        """A row for each `effect`. The factors are those whose cells the conditions are, with those between last."""
        sides = [[factor for factor in factors if factor.between == between] for between in (False, True)]
        rows = []
        for effect in design.effects(factors):
            f, df1, df2, _ = self.test(*(design.contrasts(side, effect) for side in sides))
            rows.append((design.label(effect), f, df1, df2, design.p_value(f, df1, df2)))
        return pd.DataFrame(rows, columns=["effect", *COLUMNS])


def in_pixels(log_distance: np.ndarray | float, size: float) -> np.ndarray:
    """A mean of h as a distance: about the geometric mean of those between two people."""
    return OFFSET * size * np.expm1(log_distance)


def _huynh_feldt(covariance: np.ndarray, df: float) -> float:
    """How many of the contrasts are as good as independent. Greenhouse and Geisser's count is low with few people."""
    count = len(covariance) * design.sphericity(covariance)
    return float(np.clip(((df + 1) * count - 2) / max(df - count, 1e-9), count, len(covariance)))


def estimate(
    places: np.ndarray,
    person: np.ndarray,
    sample: np.ndarray,
    condition: np.ndarray,
    conditions: int,
    size: float,
    weight: np.ndarray | None = None,
) -> Spread:
    """From (N, 2) placements, and the (N,) numbers of their participants, samples and conditions.

    `size` is the frame's longer side. `weight` is (N,), the weight of each placement's sample, where they differ.
    """
    from scipy.sparse import coo_array, csgraph

    first, sample, n = np.unique(sample, return_index=True, return_inverse=True, return_counts=True)[1:]
    cell, people = condition[first], person.max(initial=-1) + 1
    to_others, mean_square = _log_distances(places, sample, n, OFFSET * size)
    means = np.bincount(sample, to_others) / n
    share = (n > 1) * (1.0 if weight is None else weight[first])
    with np.errstate(invalid="ignore"):
        totals = np.bincount(cell, share, conditions)
        overall = np.bincount(cell, share * means, conditions) / totals
    share = np.divide(share, totals[cell], out=np.zeros(len(n)), where=n > 1)

    departure, lone = to_others - means[sample], np.where(n == 2, means - overall[cell], 0)
    left_out = (2 / np.maximum(n - 2, 1))[sample] * departure  # what U loses without the placement
    influence = share[sample] * (left_out * np.sqrt(1 - 1 / n)[sample] + lone[sample])
    excess = np.where(n == 2, lone**2, _excess(n, mean_square - means**2, np.bincount(sample, departure**2)))

    def by_person(values: np.ndarray) -> np.ndarray:
        return np.bincount(person * conditions + condition, values, people * conditions).reshape(people, conditions)

    links = coo_array((np.ones(len(person)), (person, person[first][sample])), (people, people))
    linked = csgraph.connected_components(links, directed=False)[1]
    return Spread(
        overall,
        by_person(influence),
        np.bincount(cell, share**2 * excess, conditions),
        np.bincount(condition, influence**2, conditions),
        by_person(((share / n) ** 2)[sample]),
        np.bincount(linked)[linked],
        np.where(n[sample] > 1, means[sample] + (n - 1)[sample] * left_out, np.nan),
    )


def _log_distances(
    places: np.ndarray, sample: np.ndarray, sizes: np.ndarray, offset: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each placement's (N,) mean of h over the others in its sample, and each sample's mean of h². 0 for a lone one."""
    order, starts = np.argsort(sample, kind="stable"), np.cumsum(sizes) - sizes
    to_others, mean_square = np.zeros(len(sample)), np.zeros(len(sizes))
    for n in np.unique(sizes[sizes > 1]):
        alike = np.flatnonzero(sizes == n)
        for chunk in np.array_split(alike, min(1 + len(alike) * n * n // _PAIRS_AT_ONCE, len(alike))):
            rows = order[starts[chunk, None] + np.arange(n)]
            x, y = places[rows].transpose(2, 0, 1) / offset
            h = np.log1p(np.sqrt((x[:, None] - x[..., None]) ** 2 + (y[:, None] - y[..., None]) ** 2))
            to_others[rows], mean_square[chunk] = h.sum(2) / (n - 1), (h**2).sum((1, 2)) / (n * (n - 1))
    return to_others, mean_square


def _excess(n: np.ndarray, variance: np.ndarray, departures: np.ndarray) -> np.ndarray:
    """By how much the jackknife overstates the variance of each sample's U: 2·var(e) / ((n − 1)(n − 2)).

    `variance` is that of h over a sample's pairs, and `departures` the sum of squares of its placements' means.
    """
    pairs, n = n * (n - 1) / 2, np.maximum(n, 3)
    total = variance * pairs
    residual = (total - departures * (n - 1) ** 2 / (n - 2)).clip(0) / np.maximum(pairs - n, 1)
    pair_variance = np.where(n > 3, residual, USUAL_PAIR_SHARE * total / 2)
    return 2 * pair_variance / ((n - 1) * (n - 2))
