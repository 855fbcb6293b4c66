"""Linear and logistic models with crossed random intercepts, fitted as lme4 fits them (Bates et al., 2015).

    η = Xβ + ZΛu,    u ~ N(0, I),    Λ² = each term's variance,    C = ΛZᵀWZΛ + I

The linear model is fitted by restricted maximum likelihood, and the logistic one by Laplace's approximation. Both
follow the deviance's exact slopes, with variances that may reach 0 and leave it again. The terms within one unit, such
as the participant, make a small block of C for each of its levels. Those are eliminated first, so the work grows in
proportion to their number.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, optimize, sparse, special

from visipam.errors import UserError

MOST_STEPS = 400
_UNCONVERGED = "The mixed model did not converge, so it has no result. Go by the test for new objects instead."
_STEPS_A_FACTOR = 8
_MOST_LOG_ODDS = 10
"""A random term's SD past this has run away, and Laplace's approximation then hides every effect."""
_LEAST, _STEP = 1e-6, 1e-4
_FLAT = 0.02
"""The steepest slope of the deviance that counts as its minimum."""


@dataclass(frozen=True, eq=False)
class Fit:
    estimates: np.ndarray
    covariance: np.ndarray
    deviance: float
    variances: np.ndarray
    changes: np.ndarray | None = None
    """Of a linear model, (K, p, p): how the covariance moves with one SD of each independent error of the variances."""

    def df(self, contrast: np.ndarray) -> float:
        """Satterthwaite's, for (p,) weights of a linear model's estimates."""
        moved = np.asarray(self.changes) @ contrast @ contrast
        return float(2 * (contrast @ self.covariance @ contrast) ** 2 / np.sum(moved**2))


class Terms:
    """Z, from each term's (N,) levels, numbered from 0. Its columns are the blocks', padded, and then the rest."""

    def __init__(self, levels: Sequence[np.ndarray]) -> None:
        self.sizes = np.array([each.max() + 1 for each in levels])
        within = np.array([[_nested(each, unit) for each in levels] for unit in levels])
        inside, left = within @ self.sizes.astype(float), ~within @ self.sizes.astype(float)
        best = int(np.argmin(left**3 + inside * left**2 + inside**3 / self.sizes**2))  # the unit with least work
        owners, self.unit = np.repeat(np.arange(len(levels)), self.sizes), levels[best]
        columns = np.transpose(levels) + np.cumsum(self.sizes) - self.sizes
        unit, inner = np.empty(len(owners), int), within[best, owners]
        unit[columns] = self.unit[:, None]
        slot = pd.Series(unit).groupby(np.where(inner, unit, -1)).cumcount().to_numpy()
        self.shape = self.sizes[best], slot[inner].max() + 1, np.sum(~inner)
        """The blocks, the columns in each, and the other columns."""
        self.split = self.shape[0] * self.shape[1]
        place = slot + np.where(inner, unit * self.shape[1], self.split)
        self.slots, self.others = slot[columns[:, within[best]]], slot[columns[:, ~within[best]]]
        self.owners = np.full(self.split + self.shape[2], len(levels))
        self.owners[place] = owners
        rows = np.arange(len(columns)).repeat(len(levels))
        self.z = sparse.csr_array(
            (np.ones(len(rows)), (rows, place[columns].ravel())), (len(columns), len(self.owners))
        )

    def products(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """ZᵀWZ: the blocks, the blocks against the rest, and the rest."""
        (units, width, rest), full = self.shape, (self.z.T @ (self.z * weights[:, None])).tocsr()
        own, blocks = full[: self.split, : self.split].tocoo(), np.zeros((units, width, width))
        blocks[own.row // width, own.row % width, own.col % width] = own.data
        dense = full[:, self.split :].toarray()
        return blocks, dense[: self.split].reshape(units, width, rest), dense[self.split :]

    def by_term(self, values: np.ndarray) -> np.ndarray:
        """Each term's sum of its columns' values."""
        return np.bincount(self.owners, values, len(self.sizes) + 1)[:-1]


def _nested(levels: np.ndarray, unit: np.ndarray) -> bool:
    first = np.empty(levels.max() + 1, int)
    first[levels] = unit
    return bool((first[levels] == unit).all())


class _Factored:
    """C at some variances, ready to be solved."""

    def __init__(self, terms: Terms, products: tuple[np.ndarray, ...], variances: np.ndarray) -> None:
        self.terms, self.variances, self.scale = terms, variances, np.append(np.sqrt(variances), 0)[terms.owners]
        inner, outer = self.scale[: terms.split].reshape(terms.shape[:2]), self.scale[terms.split :]
        blocks = products[0] * inner[:, None] * inner[..., None] + np.eye(terms.shape[1])
        across = products[1] * inner[..., None] * outer
        self.blocks = np.linalg.inv(blocks)
        self.carried = (self.blocks @ across).reshape(terms.split, len(outer))
        rest = products[2] * outer * outer[:, None] - across.reshape(self.carried.shape).T @ self.carried
        self.rest = linalg.cho_factor(rest + np.eye(len(outer)))
        self.log_determinant = np.linalg.slogdet(blocks)[1].sum() + 2 * np.log(self.rest[0].diagonal()).sum()

    def solve(self, right: np.ndarray) -> np.ndarray:
        """C⁻¹ times (Q, m)."""
        inner, outer = right[: self.terms.split], right[self.terms.split :]
        outer = linalg.cho_solve(self.rest, outer - self.carried.T @ inner)
        inner = (self.blocks @ inner.reshape(*self.terms.shape[:2], -1)).reshape(inner.shape) - self.carried @ outer
        return np.vstack([inner, outer])

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        """ZΛC⁻¹ΛZᵀ times (N, m)."""
        scale, z = self.scale[:, None], self.terms.z
        return np.asarray(z @ (scale * self.solve(scale * (z.T @ values))))

    def inverse(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The parts of C⁻¹ that `Terms.products` has of ZᵀWZ."""
        rest = linalg.cho_solve(self.rest, np.eye(self.terms.shape[2]))
        across = -(self.carried @ rest).reshape(self.terms.shape)
        return self.blocks - across @ self.carried.reshape(across.shape).transpose(0, 2, 1), across, rest

    def slopes(self, inverse: tuple[np.ndarray, ...]) -> np.ndarray:
        """Those of log|C| along each variance."""
        return self.terms.by_term(1 - np.append(inverse[0].diagonal(0, 1, 2), inverse[2].diagonal())) / self.variances

    def leverages(self, inverse: tuple[np.ndarray, ...]) -> np.ndarray:
        """The (N,) diagonal of ZΛC⁻¹ΛZᵀ."""
        terms = self.terms
        unit, slots, others = terms.unit[:, None, None], terms.slots, terms.others
        inner, outer = self.scale[terms.unit[0] * terms.shape[1] + slots[0]], self.scale[terms.split + others[0]]
        return np.asarray(
            inverse[0][unit, slots[..., None], slots[:, None]] @ inner @ inner
            + 2 * inverse[1][unit, slots[..., None], others[:, None]] @ outer @ inner
            + inverse[2][others[..., None], others[:, None]] @ outer @ outer
        )


def _minimum(objective: Callable[[np.ndarray], tuple[float, np.ndarray]], terms: int, others: int = 0) -> np.ndarray:
    """A point's first entries are log(1 + variance · rows a level), along which the deviance is well scaled."""
    low, start = np.repeat([_LEAST, -np.inf], [terms, others]), np.repeat([1.0, 0.0], [terms, others])
    options = {"ftol": 0, "gtol": _FLAT / 20, "maxfun": MOST_STEPS, "maxcor": 30}
    try:
        found = optimize.minimize(objective, start, jac=True, bounds=optimize.Bounds(low), options=options)
    except ValueError as error:  # the variances ran away, as they do when nothing is left to chance
        raise UserError(_UNCONVERGED) from error
    if not np.where(found.x > low + _LEAST, np.abs(found.jac), -found.jac).max() < _FLAT:
        raise UserError(_UNCONVERGED)
    return np.asarray(found.x)


def linear(y: np.ndarray, fixed: np.ndarray, terms: Terms) -> Fit:
    """From (N,) `y` and (N, p) `fixed`. The variances are relative to that of the residuals."""
    products, each, df = terms.products(np.ones(len(y))), len(y) / terms.sizes, len(y) - fixed.shape[1]
    both = np.column_stack([fixed, y])

    def at(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        factored = _Factored(terms, products, np.expm1(point) / each)
        weighted = both - factored.smoothed(both)
        unscaled = np.linalg.inv(fixed.T @ weighted[:, :-1])
        estimates = unscaled @ (fixed.T @ weighted[:, -1])
        squares, summed = y @ weighted @ np.append(-estimates, 1), terms.z.T @ weighted
        falls = np.sum(summed[:, :-1] @ unscaled * summed[:, :-1], 1)
        falls += df * (summed @ np.append(-estimates, 1)) ** 2 / squares
        slopes = (factored.slopes(factored.inverse()) - terms.by_term(falls)) * np.exp(point) / each
        deviance = factored.log_determinant - np.linalg.slogdet(unscaled)[1] + df * np.log(squares)
        return deviance, slopes, estimates, unscaled * squares / df

    point = _minimum(lambda point: at(point)[:2], len(each))
    (deviance, slopes, estimates, covariance), free = at(point), point > 2 * _LEAST
    moved = [at(point + step) for step in _STEP * np.eye(len(point))[free]]
    curvature = np.reshape([(own[1] - slopes)[free] / _STEP for own in moved], (len(moved), len(moved)))
    changes = np.reshape([(own[3] - covariance) / _STEP for own in moved], (len(moved), *covariance.shape))
    sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    changes = np.tensordot((axes[:, sizes > _STEP] * np.sqrt(2 / sizes[sizes > _STEP])).T, changes, 1)
    changes = np.concatenate([changes, [covariance * np.sqrt(2 / df)]])
    return Fit(estimates, covariance, deviance, np.expm1(point) / each, changes)


def logistic(y: np.ndarray, fixed: np.ndarray, terms: Terms, held: np.ndarray | None = None) -> Fit:
    """From (N,) `y` of 0 and 1. The variances may be `held` at given values. The covariance takes them as known."""
    share, count = y.mean(), len(terms.sizes) if held is None else 0
    each, effects = share * (1 - share) * len(y) / terms.sizes, np.zeros(len(terms.owners))
    usual = np.linalg.lstsq(fixed, np.full(len(y), special.logit(share)))[0]

    def information(factored: _Factored, weights: np.ndarray) -> np.ndarray:
        weighted = fixed * weights[:, None]
        return np.asarray(weighted.T @ (fixed - factored.smoothed(weighted)))

    def modes(variances: np.ndarray, estimates: np.ndarray) -> tuple[_Factored, np.ndarray, float]:
        """Newton's steps from the last random effects. Gives C, the chances, and the penalised deviance."""
        scale, base = np.append(np.sqrt(variances), 0)[terms.owners], fixed @ estimates

        def misfit(u: np.ndarray) -> float:
            return float(2 * np.logaddexp(0, (1 - 2 * y) * (base + terms.z @ (scale * u))).sum() + u @ u)

        u = min(effects / np.where(scale > 0, scale, 1), np.zeros(len(scale)), key=misfit)
        for _ in range(MOST_STEPS):
            chance = special.expit(base + terms.z @ (scale * u))
            factored = _Factored(terms, terms.products(chance * (1 - chance)), variances)
            for reused in range(_STEPS_A_FACTOR):
                residuals, now = y - special.expit(base + terms.z @ (scale * u)), misfit(u)
                step = factored.solve((scale * (terms.z.T @ residuals) - u)[:, None])[:, 0]
                if np.abs(step).max() < 1e-7:
                    if reused:
                        break
                    effects[:] = scale * u
                    return factored, chance, now
                while misfit(u + step) > now + 1e-8:
                    step /= 2
                u = u + step
        raise UserError(_UNCONVERGED)

    def variances_at(point: np.ndarray) -> np.ndarray:
        return np.expm1(point[:count]) / each if held is None else held

    first, chance, _ = modes(variances_at(np.ones(count)), usual)
    axes = np.linalg.cholesky(np.linalg.inv(information(first, chance * (1 - chance))))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        factored, chance, misfit = modes(variances_at(point), usual + axes @ point[count:])
        inverse, weights = factored.inverse(), chance * (1 - chance)
        direct = factored.leverages(inverse) * weights * (1 - 2 * chance)  # log|C|'s slope along each η, through W
        pull, residuals = direct - weights * factored.smoothed(direct[:, None])[:, 0], y - chance
        slopes = factored.slopes(inverse) + terms.by_term((terms.z.T @ (pull - residuals)) * (terms.z.T @ residuals))
        along = np.append((slopes / each)[:count] * np.exp(point[:count]), (pull - 2 * residuals) @ fixed @ axes)
        return misfit + factored.log_determinant, along

    point = _minimum(objective, count, fixed.shape[1])
    if variances_at(point).max() > _MOST_LOG_ODDS**2:
        raise UserError(f"{_UNCONVERGED} Too many objects or participants have responses that are all alike.")
    estimates = usual + axes @ point[count:]
    factored, chance, misfit = modes(variances_at(point), estimates)
    covariance = np.linalg.pinv(information(factored, chance * (1 - chance)))
    return Fit(estimates, covariance, misfit + factored.log_determinant, factored.variances)
