"""Mixed models of single responses, with participants and objects crossed.

Each participant, source object, target object, pair and marker has an intercept, and another for each level of each
effect that varies within it, as in (1 | participant) + (1 | participant:angle). That stands for a random slope, and
treats all levels alike, so their order changes nothing (Scandola and Tidoni, 2024). The tests hold both the linear and
the logistic model to R's lme4.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from visipam.analysis import design, intercepts
from visipam.analysis.measures import Measure
from visipam.analysis.results import Analysis
from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.study.study import Factor

UNITS = {
    "participant": ["participant"],
    "source_object": ["source_object"],
    "target_object": ["target_object"],
    "pair": ["source_object", "target_object"],
    "marker": ["item", "marker"],
}
FEWEST_LEVELS = 3
MOST_EFFECTS = 7
"""Past this many, the highest interactions are left out, since each effect has up to five variances to fit."""


@dataclass(frozen=True, eq=False)
class Model:
    rows: pd.DataFrame
    """The response `y`, the `random` columns, and orthogonal contrasts `c1`, `c2`, … with a mean square of 1."""
    effects: dict[str, list[str]]
    """Each effect's contrasts."""
    random: dict[str, str]
    """Each column whose values have random intercepts, and what it crosses: a unit, and perhaps some factors."""
    logistic: bool
    separated: bool
    """Whether some condition's responses are all 0 or all 1. Its log odds are then infinite, and Wald's test fails."""

    @property
    def contrasts(self) -> list[str]:
        return [name for names in self.effects.values() for name in names]

    def beside(self, effect: str) -> list[str]:
        """The contrasts of the effects that don't contain this one. A likelihood-ratio test adds it to these."""
        own = set(effect.split(" × "))
        return sorted(name for each, names in self.effects.items() if own - set(each.split(" × ")) for name in names)

    @property
    def formula(self) -> str:
        """As lme4 takes it."""
        return f"y ~ {' + '.join([*self.contrasts, *(f'(1 | {name})' for name in self.random)])}"

    @property
    def fewest_units(self) -> int:
        return int(self.rows.filter(UNITS).nunique().min())

    @property
    def words(self) -> str:
        meanings = [f"{', '.join(names)}: {effect}" for effect, names in self.effects.items()]
        meanings += [f"{name}: {words}" for name, words in self.random.items() if name != words]
        kind = "logistic" if self.logistic else "linear"
        return f"The {kind} mixed model is {self.formula}. Its terms are {'; '.join(meanings)}."


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    table: pd.DataFrame
    """A row for each effect: `F`, `df1`, `df2` and `p`. F is Wald's χ² over its df, or else the likelihood ratio's."""
    variances: dict[str, float]
    """Each random term's. In a linear model they are relative to that of the residuals."""


def specify(measured: pd.DataFrame, factors: Sequence[Factor], measure: Measure) -> Model:
    if not factors:
        raise UserError("No factor has two levels here.")
    measured = measured.dropna(subset=[factor.name for factor in factors]).reset_index(drop=True)
    if measured[measure.column].nunique() < 2:
        raise UserError(f"There is nothing to model: the {measure.words} is the same in every response.")
    cell, modelled = design.cell_numbers(factors, measured), _modelled(factors)
    rows, effects = pd.DataFrame({"y": measured[measure.column].astype(float)}), {}
    for effect in modelled:
        columns = design.contrasts(factors, effect)
        names = [f"c{len(rows.columns) + number}" for number in range(columns.shape[1])]
        rows[names], effects[design.label(effect)] = (columns * np.sqrt(len(columns))).round(12)[cell], names
    fixed = rows.assign(y=1.0).to_numpy()[np.unique(cell, return_index=True)[1]]
    if np.linalg.matrix_rank(fixed, 1e-6) < fixed.shape[1]:
        raise UserError("Some conditions have no responses, so a mixed model can't tell these effects apart.")
    separated = measure.binary and any(
        rows["y"].groupby([measured[name] for name in effect]).nunique().min() == 1 for effect in modelled
    )
    random, seen = {}, set()
    for effect in ((), *modelled):
        for unit, keys in UNITS.items():
            keys = keys[:1] if measure.of_trials and unit == "marker" else keys
            level = measured.groupby([*keys, *effect], sort=False).ngroup()
            if (effect and unit not in random) or not FEWEST_LEVELS <= level.nunique() < len(rows):
                continue
            if (grouping := level.to_numpy().tobytes()) not in seen:
                name = f"{unit}_{1 + modelled.index(effect)}" if effect else unit
                rows[name], random[name] = unit[0] + level.astype(str), design.label([unit, *effect])
                seen.add(grouping)
    if "participant" not in random:
        raise UserError(f"A mixed model needs {FEWEST_LEVELS} participants or more, with several responses each.")
    return Model(rows, effects, random, measure.binary, separated)


def _modelled(factors: Sequence[Factor]) -> list[tuple[str, ...]]:
    """The main effects, and each further order of interactions that fits within the limit."""
    effects = design.effects(factors)
    too_high = len(effects[MOST_EFFECTS]) if len(effects) > MOST_EFFECTS else np.inf
    return [effect for effect in effects if len(effect) < max(too_high, 2)]


@memoized
def of(analysis: Analysis) -> Fit:
    return fit(specify(analysis.modelled, analysis.factors, analysis.measure))


def fit(model: Model) -> Fit:
    rows = model.rows.assign(intercept=1.0)
    y, terms = rows["y"].to_numpy(), intercepts.Terms([pd.factorize(rows[name])[0] for name in model.random])
    fixed = rows[["intercept", *model.contrasts]].to_numpy()
    full = intercepts.logistic(y, fixed, terms) if model.logistic else intercepts.linear(y - y.mean(), fixed, terms)

    @functools.cache
    def deviance(*contrasts: str) -> float:
        """With the full model's variances, as in Wald's test. If free, they would soak up the missing effect."""
        return intercepts.logistic(y, rows[["intercept", *contrasts]].to_numpy(), terms, full.variances).deviance

    tests = []
    for effect, names in model.effects.items():
        df: float = model.fewest_units - 1  # lme4's z tests of a logistic model are too bold with a few objects
        if model.separated:
            rest = model.beside(effect)
            statistic = max(deviance(*rest) - deviance(*sorted([*rest, *names])), 0)
        else:
            own = [1 + model.contrasts.index(name) for name in names]
            variances, axes = np.linalg.eigh(full.covariance[np.ix_(own, own)])
            uncorrelated = axes.T @ np.eye(len(full.estimates))[own]
            statistic = np.sum((uncorrelated @ full.estimates) ** 2 / variances)
            df = df if model.logistic else _pooled(np.array([full.df(contrast) for contrast in uncorrelated]))
        f = statistic / len(names)
        tests.append((effect, f, len(names), df, design.p_value(f, len(names), df)))
    variances_of = dict(zip(model.random, full.variances.tolist(), strict=True))
    return Fit(model, pd.DataFrame(tests, columns=["effect", "F", "df1", "df2", "p"]), variances_of)


def _pooled(dfs: np.ndarray) -> float:
    """Several uncorrelated contrasts' df as one (Fai and Cornelius, 1996), as lmerTest pools them."""
    if np.ptp(dfs) < 1e-8:
        return float(dfs[0])
    if dfs.min() <= 2:
        return 2.0
    total = np.sum(dfs / (dfs - 2))
    return float(2 * total / (total - len(dfs)))
