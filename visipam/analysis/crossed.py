"""Tests that treat participants, source objects and target objects as samples: the quasi-F (Clark, 1973).

An effect is a contrast θ of the cells' means. Each random term (P, S, T, PS, PT, ST, PST) has a mean square, scaled
here to be a variance of θ, and

    F′ = (θ² + PS + PT + ST) / (P + S + T + PST)

with Satterthwaite's degrees of freedom. On balanced data these are the ANOVA's mean squares. They are computed from
residuals within each cell, so that cells may differ in variance and in size, and pairings may be incomplete.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from visipam.analysis import design
from visipam.errors import UserError
from visipam.study.study import Factor

UNITS = ("participant", "source_object", "target_object")
Term = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Component:
    """What each of a term's levels adds to the error of θ, as (levels, contrasts), and the term's df a contrast."""

    shares: np.ndarray
    df: float

    @property
    def variance(self) -> float:
        return float(np.sum(self.shares**2) / self.shares.shape[1])


@dataclass(frozen=True, eq=False)
class Effect:
    name: str
    estimate: np.ndarray
    terms: dict[Term, Component]


def decompose(
    distances: pd.DataFrame, factors: Sequence[Factor], units: Term = UNITS, column: str = "distance"
) -> list[Effect]:
    """Each effect's estimate and random terms, from the column's mean for each combination of `units` in each cell."""
    if not factors:
        raise UserError("No factor has two levels here.")
    distances = distances.dropna(subset=[factor.name for factor in factors])
    if distances.empty:
        raise UserError("There are too few responses for a test over objects.")
    keys = [design.cell_numbers(factors, distances), *(pd.factorize(distances[unit])[0] for unit in units)]
    means = distances[column].groupby(keys).mean()
    cell, *codes = (means.index.get_level_values(level).to_numpy() for level in range(len(keys)))
    values, sizes = means.to_numpy(), np.bincount(cell, minlength=len(design.cells(factors)))
    residuals = _residuals(values, cell, dict(zip(units, codes, strict=True)), factors)
    effects = []
    for effect in design.effects(factors):
        weights = (design.contrasts(factors, effect) / sizes[:, None])[cell]
        terms = {
            term: Component(np.column_stack([np.bincount(level, each * residual) for each in weights.T]), df)
            for term, (level, residual, df) in residuals.items()
        }
        effects.append(Effect(design.label(effect), values @ weights, terms))
    return effects


def _residuals(
    values: np.ndarray, cell: np.ndarray, codes: dict[str, np.ndarray], factors: Sequence[Factor]
) -> dict[Term, tuple[np.ndarray, np.ndarray, float]]:
    """For each term that can be estimated: each row's level, its residual from the lower terms, and the df."""
    names = design.cells(factors)
    terms = [term for size in range(len(codes) + 1) for term in itertools.combinations(codes, size)]
    in_cell = {term: _joint([cell, *(codes[unit] for unit in term)]) for term in terms}
    counts = {
        term: np.bincount(cell[np.unique(in_cell[term], return_index=True)[1]], minlength=len(names)) for term in terms
    }
    found = {}
    for term in terms[1:]:
        df = sum((-1) ** (len(term) - len(lower)) * counts[lower] for lower in terms if set(lower) <= set(term))
        if np.min(df) > 0:
            margins = [in_cell[lower] for lower in itertools.combinations(term, len(term) - 1)]
            level = _joint([codes[unit] for unit in term])
            residual = _without(values, margins) * np.sqrt(counts[term] / df)[cell]
            found[term] = level, residual, (level.max() + 1) * np.sum(df) / counts[term].sum()
        elif len(term) == 1:
            unit, condition = term[0].replace("_", " "), ", ".join(names[np.argmin(df)])
            raise UserError(f"This needs two {unit}s or more in each condition, and ({condition}) has fewer.")
    if len(codes) == 3 and len(found) < 7:  # without every interaction, these would take the noise out too often
        found = {term: entry for term, entry in found.items() if len(term) == 1 or "participant" not in term}
    return found


def _joint(codes: Sequence[np.ndarray]) -> np.ndarray:
    return np.unique(np.ravel_multi_index(codes, [code.max() + 1 for code in codes]), return_inverse=True)[1]


def _without(values: np.ndarray, margins: Sequence[np.ndarray]) -> np.ndarray:
    """The least-squares residual from several groupings, by taking out each one's means in turn."""
    residual, sizes = values, [np.bincount(margin) for margin in margins]
    for _ in range(500):
        previous = residual
        for margin, size in zip(margins, sizes, strict=True):
            residual = residual - (np.bincount(margin, residual) / size)[margin]
        if np.abs(residual - previous).max() <= 1e-8 * np.abs(values).max():
            break
    return residual


def quasi_f(
    square: np.ndarray | float, contrasts: float, terms: dict[Term, tuple[np.ndarray | float, float]]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """F′ and its two df, from θ's mean square and each term's (variance, df). `contrasts` is the effect's own df."""
    above = [(square, 1.0), *(entry for term, entry in terms.items() if len(term) == 2)]
    below = [entry for term, entry in terms.items() if len(term) != 2]
    with np.errstate(divide="ignore", invalid="ignore"):
        top, bottom = (np.asarray(sum(variance for variance, _ in side)) for side in (above, below))
        df1, df2 = (
            contrasts * total**2 / sum(variance**2 / df for variance, df in side)
            for total, side in ((top, above), (bottom, below))
        )
        return top / bottom, df1, df2


def table(effects: Sequence[Effect]) -> pd.DataFrame:
    """A row for each effect: F′, its df (corrected for sphericity) and p."""
    rows = []
    for effect in effects:
        covariance = np.sum([each.shares.T @ each.shares for term, each in effect.terms.items() if len(term) == 1], 0)
        terms: dict = {term: (each.variance, each.df) for term, each in effect.terms.items()}
        f, df1, df2 = quasi_f(np.mean(effect.estimate**2), len(covariance) * design.sphericity(covariance), terms)
        rows.append((effect.name, f, df1, df2, design.p_value(f, df1, df2)))
    return pd.DataFrame(rows, columns=["effect", "F", "df1", "df2", "p"])
