"""A factorial design's cells, and the contrasts among them that make up each effect."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from visipam.study.study import Factor


def varying(factors: Sequence[Factor], rows: pd.DataFrame) -> tuple[Factor, ...]:
    """The factors with only the levels that the rows have, and only if they have two or more. Between comes last."""
    found = []
    for factor in sorted(factors, key=lambda factor: factor.between):
        present = set(rows[factor.name].unique())
        found.append(Factor(factor.name, tuple(level for level in factor.levels if level in present), factor.between))
    return tuple(factor for factor in found if len(factor.levels) > 1)


def cells(factors: Sequence[Factor]) -> list[tuple[str, ...]]:
    """Each combination of levels, the last factor changing fastest."""
    return list(itertools.product(*(factor.levels for factor in factors)))


def cell_numbers(factors: Sequence[Factor], rows: pd.DataFrame) -> np.ndarray:
    """Each row's place in `cells`."""
    numbers = np.zeros(len(rows), int)
    for factor in factors:
        numbers = numbers * len(factor.levels) + pd.Index(factor.levels).get_indexer(rows[factor.name])
    return numbers


def scores(means: pd.DataFrame, factors: Sequence[Factor], column: str) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """From a row for each participant and condition: the participants, their values and their (P,) groups.

    The values are (P, cells of the within factors), NaN where there is none.
    """
    within, between = [f for f in factors if not f.between], [f for f in factors if f.between]
    person, people = pd.factorize(means["participant"])
    values, groups = np.full((len(people), len(cells(within))), np.nan), np.zeros(len(people), int)
    values[person, cell_numbers(within, means)] = means[column]
    groups[person] = cell_numbers(between, means)
    return people, values, groups


def effects(factors: Sequence[Factor]) -> list[tuple[str, ...]]:
    """The main effects and the interactions, as tuples of factors' names."""
    names = [factor.name for factor in factors]
    return [effect for size in range(1, len(names) + 1) for effect in itertools.combinations(names, size)]


def label(effect: Sequence[str]) -> str:
    return " × ".join(effect)


def short_name(effect: str, factors: Sequence[Factor]) -> str:
    """The interaction of the first two factors is just `interaction`."""
    return "interaction" if len(factors) > 1 and effect == label([each.name for each in factors[:2]]) else effect


def level_words(factor: str, level: str) -> str:
    """A level alone, unless it is a number or a yes or no, which wouldn't say what it is of."""
    return level if level[:1].isalpha() and level not in ("false", "true") else f"{factor}: {level}"


def contrasts(factors: Sequence[Factor], effect: Sequence[str]) -> np.ndarray:
    """(cells, df) orthonormal columns that span the effect. A factor outside the effect is averaged over."""

    def basis(factor: Factor) -> np.ndarray:
        size = len(factor.levels)
        columns = np.linalg.qr(np.column_stack([np.ones(size), np.eye(size)[:, :-1]]))[0]
        return columns[:, 1:] if factor.name in effect else columns[:, :1]

    return functools.reduce(np.kron, map(basis, factors), np.ones((1, 1)))


def sphericity(covariance: np.ndarray) -> float:
    """Greenhouse and Geisser's ε of the contrasts' covariance: 1 if it is spherical."""
    square = np.sum(covariance**2)
    return float(np.trace(covariance) ** 2 / (len(covariance) * square)) if square else 1.0


def p_value(f: np.ndarray | float, df1: np.ndarray | float, df2: np.ndarray | float) -> np.ndarray:
    from scipy import special

    return special.fdtrc(df1, df2, f)
