"""Planned contrasts and trends, each tested against its own error on participants' means.

angle: top vs side          one level less another
angle: top vs front, side   or less the mean of others
turn: linear                a trend; also quadratic and cubic. Levels that are numbers are spaced as numbers
turn: -1 -1 2               weights that sum to 0
turn: linear & group: a vs b    an interaction
"""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

from visipam.analysis import design, style
from visipam.analysis.bootstrap import LEVEL
from visipam.analysis.measures import Measure
from visipam.analysis.spread import Spread
from visipam.errors import UserError
from visipam.study.study import Factor

TRENDS = ("linear", "quadratic", "cubic")
COLUMNS = ["contrast", "estimate", "low", "high", "t", "df", "p", "p_corrected", "d", "participants"]
_Tested = tuple[float, float, float, np.ndarray]
"""An estimate, its standard error, its df, and how many participants of each group it rests on."""


def suggested(factors: Sequence[Factor]) -> list[str]:
    """The trends that each factor allows, and each of its levels against the one before."""
    texts = []
    for factor in factors:
        trends = TRENDS[: len(factor.levels) - 1] if len(factor.levels) > 2 else ()
        steps = [f"{later} vs {earlier}" for earlier, later in itertools.pairwise(factor.levels)]
        texts += [f"{factor.name}: {words}" for words in (*trends, *steps)]
    return texts


def weights(text: str, factors: Sequence[Factor]) -> dict[str, np.ndarray]:
    """Each factor's weights over its levels. One that the text doesn't name is averaged over."""
    found = {factor.name: np.full(len(factor.levels), 1 / len(factor.levels)) for factor in factors}
    for term in text.split(" & "):
        factor = next((each for each in factors if term.strip().startswith(f"{each.name}:")), None)
        if factor is None:
            known = ", ".join(found) or "none"
            raise UserError(f"The contrast {text!r} must start with a factor and a colon. The factors here: {known}.")
        found[factor.name] = _weights(term.strip().removeprefix(f"{factor.name}:").strip(), factor)
    return found


def _weights(text: str, factor: Factor) -> np.ndarray:
    levels = pd.Series(factor.levels)
    if text in TRENDS:
        return _trend(factor, 1 + TRENDS.index(text))
    if " vs " in text:
        sides = [
            [side.strip()] if side.strip() in factor.levels else [level.strip() for level in side.split(",")]
            for side in text.split(" vs ", 1)
        ]
        if unknown := [level for side in sides for level in side if level not in factor.levels]:
            raise UserError(f"{factor.name} has no level {unknown[0]!r} here. Choose from: {', '.join(levels)}.")
        first, second = (levels.isin(side).to_numpy() for side in sides)
        if not (first & second).any():
            return first / first.sum() - second / second.sum()
    given = pd.to_numeric(pd.Series(text.replace(",", " ").split()), errors="coerce").to_numpy(float)
    if len(given) == len(levels) and given.any() and abs(given.sum()) < 1e-9:
        return given
    raise UserError(
        f"After “{factor.name}:” write a trend ({', '.join(TRENDS)}), levels such as “{levels[0]} vs {levels[1]}”, "
        f"or {len(levels)} weights that sum to 0; not {text!r}."
    )


def _trend(factor: Factor, degree: int) -> np.ndarray:
    """Weights that give the fitted polynomial's highest coefficient: for a line, its slope."""
    if degree >= len(factor.levels):
        raise UserError(f"A {TRENDS[degree - 1]} trend needs {degree + 1} levels, and {factor.name} has fewer here.")
    places = pd.to_numeric(pd.Series(factor.levels), errors="coerce").to_numpy(float)
    places = places if np.isfinite(places).all() else np.arange(len(places))
    return np.polyfit(places - places.mean(), np.eye(len(places)), degree)[0]


def _over_cells(by_factor: Sequence[np.ndarray]) -> np.ndarray:
    found = np.array([np.prod(cell) for cell in itertools.product(*by_factor)])
    return np.where(np.abs(found) > 1e-9 * np.abs(found).max(), found, 0)


def test(
    cells: pd.DataFrame, factors: Sequence[Factor], texts: Sequence[str], column: str, spread: Spread | None = None
) -> pd.DataFrame:
    """A row for each contrast. `p_corrected` is Holm's, over them all, and `d` the estimate in SDs of participants.

    Given the `spread` of the same cells, the estimate is a log ratio of the distances between people. `ratio` is that
    ratio, and `difference` the contrast of the cells' own values, in pixels.
    """
    from scipy import special

    within, between = [f for f in factors if not f.between], [f for f in factors if f.between]
    _, scores, groups = design.scores(cells, factors, column)
    rows, differences = [], []
    for text in texts:
        by_factor = weights(text, factors)
        inside, across = (_over_cells([by_factor[factor.name] for factor in side]) for side in (within, between))
        estimate, error, df, sizes = _of_means(scores, groups, inside, across)
        differences.append(estimate)
        if spread is not None:
            estimate, error, df, sizes = _of_spread(spread, inside, across)
        if np.isnan(estimate) or df < 1:
            raise UserError(f"Too few participants have a value in every condition of the contrast {text!r}.")
        t, reach = estimate / error, special.stdtrit(df, (1 + LEVEL) / 2) * error
        p, d = design.p_value(t**2, 1, df), t * np.sqrt(across[sizes > 0] ** 2 @ (1 / sizes[sizes > 0]))
        rows.append((text, estimate, estimate - reach, estimate + reach, t, df, p, p, d, sizes.sum()))
    table = pd.DataFrame(rows, columns=COLUMNS)
    ordered = table["p"].sort_values()
    table = table.assign(p_corrected=(ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1))
    return (
        table if spread is None else table.assign(ratio=np.exp(table["estimate"].astype(float)), difference=differences)
    )


def _of_means(scores: np.ndarray, groups: np.ndarray, inside: np.ndarray, across: np.ndarray) -> _Tested:
    own = scores[:, inside != 0] @ inside[inside != 0]
    counted, compared = np.isfinite(own) & (across[groups] != 0), across != 0
    own, groups = own[counted], groups[counted]
    sizes = np.bincount(groups, minlength=len(across))
    if (df := len(own) - compared.sum()) < 1 or not sizes[compared].all():
        return np.nan, np.nan, df, sizes
    means = np.bincount(groups, own, len(across)) / sizes.clip(1)
    variance = np.sum((own - means[groups]) ** 2) / df or np.nan
    return across @ means, np.sqrt(variance * np.sum(across**2 / sizes.clip(1))), df, sizes


def _of_spread(spread: Spread, inside: np.ndarray, across: np.ndarray) -> _Tested:
    over_cells = np.kron(inside, across)
    _, _, df, variance = spread.test(inside[:, None], across[:, None])
    sizes = (spread.shares * over_cells).reshape(-1, len(inside), len(across)).any(axis=1).sum(0)
    return spread.means[over_cells != 0] @ over_cells[over_cells != 0], np.sqrt(variance), df, sizes


def sentences(table: pd.DataFrame, measure: Measure) -> str:
    said = []
    for _, row in table.dropna(subset="t").iterrows():
        sizes = row[["estimate", "low", "high"]].to_numpy(float)
        estimate, low, high = (f"{size:.4g}" for size in (np.exp(sizes) if measure.spread else sizes))
        verdict = "significant" if row["p_corrected"] < style.ALPHA else "not significant"
        said.append(
            f"In {measure.words}, the planned contrast “{row['contrast']}” was {verdict}, with "
            f"{'a ratio' if measure.spread else 'an estimate'} of {estimate}, 95% CI [{low}, {high}], "
            f"t({round(row['df'], 2):g}) = {row['t']:.2f}, {style.p(row['p_corrected'])}"
            f"{' (Holm-corrected)' if len(table) > 1 else ''}."
        )
    return " ".join(said)
