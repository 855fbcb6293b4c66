"""The repeated-measures and mixed ANOVA on participants' means, with Type III sums of squares."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from visipam.analysis import design
from visipam.study.study import Factor

COLUMNS = ["effect", "F", "df1", "df2", "p", "partial_eta2", "generalized_eta2", "epsilon", "p_uncorrected"]
MOST_COMPLETE = 2
"""With more within factors than this, few people meet every condition, so the gaps are filled."""
_NO_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Anova:
    table: pd.DataFrame
    """A row for each effect. `p` is corrected by Greenhouse and Geisser's `epsilon`; `df1` and `df2` are not."""
    participants: int
    means: np.ndarray
    """Each condition's, in the order of `design.cells`, over the participants who are in the test."""
    missing: pd.DataFrame
    """`participant` and `condition`: the empty cells. Whoever has one is left out, unless they are `filled`."""
    obstacle: str = ""
    """Why the table is empty, if it is."""
    filled: bool = False
    scores: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """The (P, conditions within participants) values that were tested."""
    groups: np.ndarray = field(default_factory=lambda: np.empty(0, int))


def anova(cells: pd.DataFrame, factors: Sequence[Factor], column: str = "distance") -> Anova:
    """`cells` has a value for each participant and condition. The between factors, if any, come last."""
    within, between = [f for f in factors if not f.between], [f for f in factors if f.between]
    people, scores, groups = design.scores(cells, factors, column)
    conditions, empty = [", ".join(levels) for levels in design.cells(within)], np.isnan(scores)
    missing = pd.DataFrame(
        [(people[row], conditions[cell]) for row, cell in np.argwhere(empty)], columns=["participant", "condition"]
    )
    answered = pd.DataFrame(~empty).groupby(groups).sum().reindex(range(len(design.cells(between))), fill_value=0)
    filled = bool(len(within) > MOST_COMPLETE and empty.any() and answered.min(axis=None) >= 2)
    if filled:
        for group in np.unique(groups):
            scores[groups == group] = _filled(scores[groups == group])
    else:
        scores, groups = scores[~empty.any(1)], groups[~empty.any(1)]
    sizes = np.bincount(groups, minlength=len(design.cells(between)))
    if not factors:
        obstacle = "no factor has two levels here"
    elif empty.all(0).any():
        obstacle = f"nobody has a value in the condition ({conditions[empty.all(0).argmax()]})"
    elif sizes.min() < 2:
        obstacle = f"it needs two participants{' in each group' if between else ''} with a value in every condition"
    else:
        table, means = _table(scores, groups, within, between), _means(scores, groups).T.ravel()
        return Anova(table, len(scores), means, missing, "", filled, scores, groups)
    return Anova(pd.DataFrame(columns=COLUMNS), len(scores), np.empty(0), missing, f"There is no ANOVA: {obstacle}.")


def _filled(scores: np.ndarray) -> np.ndarray:
    """One group's (P, C) values with no gaps: participant + condition, and each residual over its chance to be seen.

    The weights make a condition's mean vary as much as its few values warrant, so that the errors stay true
    (augmented inverse probability weighting). Complete values come back as they are.
    """
    seen = np.isfinite(scores)
    person, cell = np.nonzero(seen)
    terms = np.hstack([np.eye(len(scores))[person], np.eye(scores.shape[1])[cell]])
    effects = np.linalg.lstsq(terms, scores[seen])[0]
    fitted = effects[: len(scores), None] + effects[len(scores) :]
    residuals = np.nan_to_num(scores - fitted) / seen.mean(0)
    left = np.outer(1 - 1 / seen.sum(1).clip(2), 1 - 1 / seen.sum(0))  # of a residual, once both effects are fitted
    residuals *= np.prod(1 - 1 / np.array(scores.shape)) / left
    return fitted + residuals - residuals.mean(0)


def _means(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.stack([scores[groups == group].mean(0) for group in range(groups.max() + 1)])


def _table(scores: np.ndarray, groups: np.ndarray, within: list[Factor], between: list[Factor]) -> pd.DataFrame:
    """Each effect tests L·B·M = 0, for the groups' means B, contrasts L between groups and M within participants."""
    sizes = np.bincount(groups)
    means = _means(scores, groups)
    residuals = scores - means[groups]
    rows = []
    for effect in design.effects([*within, *between]):
        across, inside = design.contrasts(between, effect).T, design.contrasts(within, effect)
        estimate = across @ means @ inside
        explained = np.trace(estimate.T @ np.linalg.solve((across / sizes) @ across.T, estimate))
        errors = (residuals @ inside).T @ (residuals @ inside)
        df1, df2 = estimate.size, (len(scores) - len(sizes)) * inside.shape[1]
        error = np.trace(errors) if np.trace(errors) > _NO_VARIANCE else np.nan
        f, epsilon = (explained / df1) / (error / df2), design.sphericity(errors)
        corrected, plain = design.p_value(f, df1 * epsilon, df2 * epsilon), design.p_value(f, df1, df2)
        shares = explained / (explained + error), explained / (explained + error + np.sum(residuals**2) - error)
        rows.append((design.label(effect), f, df1, df2, corrected, *shares, epsilon, plain))
    return pd.DataFrame(rows, columns=COLUMNS)
