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
from visipam.errors import UserError
from visipam.study.study import Factor

TRENDS = ("linear", "quadratic", "cubic")
COLUMNS = ["contrast", "estimate", "low", "high", "t", "df", "p", "p_corrected", "d", "participants"]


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
    return np.array([np.prod(cell) for cell in itertools.product(*by_factor)])


def test(
    cells: pd.DataFrame,
    factors: Sequence[Factor],
    texts: Sequence[str],
    column: str,
    pseudo_values: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """A row for each contrast. `p_corrected` is Holm's, over them all, and `d` the estimate in SDs of participants.

    The error comes from the `pseudo_values` of the same cells, if there are any.
    """
    from scipy import special

    within, between = [f for f in factors if not f.between], [f for f in factors if f.between]
    _, scores, groups = design.scores(cells, factors, column)
    errors = scores if pseudo_values is None else design.scores(pseudo_values, factors, column)[1]
    rows = []
    for text in texts:
        by_factor = weights(text, factors)
        inside, across = (_over_cells([by_factor[factor.name] for factor in side]) for side in (within, between))
        used, compared = np.abs(inside) > 1e-9 * np.abs(inside).max(), np.flatnonzero(np.abs(across) > 1e-15)
        own = pd.DataFrame({"score": scores[:, used] @ inside[used], "error": errors[:, used] @ inside[used]})
        own = own[np.isin(groups, compared)].dropna()
        summary = (
            own.groupby(groups[own.index])
            .agg(mean=("score", "mean"), size=("score", "size"), var=("error", "var"))
            .reindex(compared)
        )
        df = len(own) - len(compared)
        if summary["size"].isna().any() or df < 1:
            raise UserError(f"Too few participants have a value in every condition of the contrast {text!r}.")
        estimate = across[compared] @ summary["mean"]
        sd = np.sqrt((summary["var"] * (summary["size"] - 1)).sum() / df) or np.nan
        error = sd * np.sqrt(across[compared] ** 2 @ (1 / summary["size"]))
        t, reach = estimate / error, special.stdtrit(df, (1 + LEVEL) / 2) * error
        p = design.p_value(t**2, 1, df)
        rows.append((text, estimate, estimate - reach, estimate + reach, t, df, p, p, estimate / sd, len(own)))
    table = pd.DataFrame(rows, columns=COLUMNS)
    ordered = table["p"].sort_values()
    return table.assign(p_corrected=(ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1))


def sentences(table: pd.DataFrame, measure: Measure) -> str:
    return " ".join(
        f"In {measure.words}, the planned contrast “{row['contrast']}” was {row['estimate']:.3g}, 95% CI "
        f"[{row['low']:.3g}, {row['high']:.3g}], t({row['df']}) = {row['t']:.2f}, {style.p(row['p_corrected'])}"
        f"{' (Holm-corrected)' if len(table) > 1 else ''}."
        for _, row in table.dropna(subset="t").iterrows()
    )
