"""Mixed models of single responses, with participants and objects crossed.

Each participant, source object, target object, pair and marker has an intercept, and an uncorrelated slope for each
contrast that varies within it. mixedlm fits the linear model by REML, with Satterthwaite's df. GPBoost fits the
logistic one by Laplace's approximation. The tests hold both to R's lme4.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.sparse import linalg

from visipam.analysis import design
from visipam.analysis.measures import Measure
from visipam.analysis.results import Analysis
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
MOST_CONTRASTS = 7
"""Past this many, the highest interactions are left out, since each contrast has up to five variances to fit."""


@dataclass(frozen=True, eq=False)
class Model:
    rows: pd.DataFrame
    """The response `y`, the units, and orthogonal contrasts `c1`, `c2`, … with a mean square of 1 over conditions."""
    effects: dict[str, list[str]]
    """Each effect's contrasts."""
    slopes: dict[str, list[str]]
    """Each random unit's."""
    logistic: bool

    @property
    def contrasts(self) -> list[str]:
        return [name for names in self.effects.values() for name in names]

    @property
    def formula(self) -> str:
        """As lme4 takes it."""
        random = [f"(1 + {' + '.join(own)} || {unit})" if own else f"(1 | {unit})" for unit, own in self.slopes.items()]
        return f"y ~ {' + '.join([*self.contrasts, *random])}"

    @property
    def words(self) -> str:
        meanings = "; ".join(f"{', '.join(names)}: {effect}" for effect, names in self.effects.items())
        kind = "logistic" if self.logistic else "linear"
        return f"The {kind} mixed model is {self.formula}. Its contrasts are {meanings}."


@dataclass(frozen=True, eq=False)
class Fit:
    model: Model
    table: pd.DataFrame
    """A row for each effect: Wald's `F`, `df1`, `df2` and `p`."""
    coefficients: pd.DataFrame
    """A row for each contrast: its `estimate` and `se`."""


def specify(measured: pd.DataFrame, factors: Sequence[Factor], measure: Measure) -> Model:
    if not factors:
        raise UserError("No factor has two levels here.")
    measured = measured.dropna(subset=[factor.name for factor in factors]).reset_index(drop=True)
    if measured[measure.column].nunique() < 2:
        raise UserError(f"There is nothing to model: the {measure.words} is the same in every response.")
    cell = design.cell_numbers(factors, measured)
    rows, effects = pd.DataFrame({"y": measured[measure.column].astype(float)}), {}
    for effect in _modelled(factors):
        columns = design.contrasts(factors, effect)
        names = [f"c{len(rows.columns) + number}" for number in range(columns.shape[1])]
        rows[names], effects[design.label(effect)] = (columns * np.sqrt(len(columns))).round(12)[cell], names
    fixed = np.unique(rows.assign(y=1.0), axis=0)
    if np.linalg.matrix_rank(fixed, 1e-6) < fixed.shape[1]:
        raise UserError("Some conditions have no responses, so a mixed model can't tell these effects apart.")
    slopes = {}
    seen: list[pd.Series] = []
    for unit, keys in UNITS.items():
        level = measured.groupby(keys[:1] if measure.of_trials and unit == "marker" else keys, sort=False).ngroup()
        if FEWEST_LEVELS <= level.nunique() < len(rows) and not any(level.equals(other) for other in seen):
            slopes[unit] = _varying(rows.filter(regex=r"^c\d"), level)
            rows[unit] = unit[0] + level.astype(str)
            seen.append(level)
    if "participant" not in slopes:
        raise UserError(f"A mixed model needs {FEWEST_LEVELS} participants or more, with several responses each.")
    return Model(rows, effects, slopes, measure.binary)


def _modelled(factors: Sequence[Factor]) -> list[tuple[str, ...]]:
    """The main effects, and each further order of interactions that fits within the limit."""
    effects = design.effects(factors)
    sizes = np.cumsum([design.contrasts(factors, effect).shape[1] for effect in effects])
    too_high = min(
        (len(effect) for effect, size in zip(effects, sizes, strict=True) if size > MOST_CONTRASTS), default=99
    )
    return [effect for effect in effects if len(effect) < max(too_high, 2)]


def _varying(contrasts: pd.DataFrame, level: pd.Series) -> list[str]:
    """The contrasts that, within some level of a unit, are no mix of its intercept and those before them."""
    conditions = [own.to_numpy() for _, own in contrasts.assign(level=level).drop_duplicates().groupby("level")]
    patterns = {own[:, :-1].tobytes(): own[:, :-1] for own in conditions}.values()
    kept: list[int] = []
    for number in range(contrasts.shape[1]):
        tried = (np.column_stack([np.ones(len(own)), own[:, [*kept, number]]]) for own in patterns)
        if any(np.linalg.matrix_rank(columns, 1e-6) == len(kept) + 2 for columns in tried):
            kept.append(number)
    return list(contrasts.columns[kept])


def of(analysis: Analysis) -> Fit:
    return fit(specify(analysis.modelled, analysis.factors, analysis.measure))


def fit(model: Model) -> Fit:
    with warnings.catch_warnings(action="ignore"):  # a variance of 0 is common here, and harmless
        estimates, covariance, dfs = (_logistic if model.logistic else _linear)(model)
    rows = []
    for effect, names in model.effects.items():
        own = [1 + model.contrasts.index(name) for name in names]
        f = estimates[own] @ np.linalg.solve(covariance[np.ix_(own, own)], estimates[own]) / len(own)
        df = _pooled(dfs[own])
        rows.append((effect, f, len(own), df, design.p_value(f, len(own), df)))
    coefficients = {"contrast": model.contrasts, "estimate": estimates[1:], "se": np.sqrt(covariance.diagonal()[1:])}
    return Fit(model, pd.DataFrame(rows, columns=["effect", "F", "df1", "df2", "p"]), pd.DataFrame(coefficients))


def _pooled(dfs: np.ndarray) -> float:
    """Several contrasts' df as one (Fai and Cornelius, 1996)."""
    if dfs.min() <= 2:
        return float(dfs.min())
    total = np.sum(dfs / (dfs - 2))
    return float(2 * total / (total - len(dfs)))


def _linear(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    import mixedlm
    from mixedlm.inference.ddf import satterthwaite_df

    fitted = mixedlm.lmer(model.formula, model.rows)
    return np.asarray(fitted.beta), np.asarray(fitted.vcov()), np.asarray(satterthwaite_df(fitted).df)


def _logistic(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """lme4 gives z tests, which are too bold with a few objects. So the df are those of the unit with fewest levels."""
    try:
        import gpboost
    except OSError as error:  # its wheel for macOS links to Homebrew's OpenMP
        raise UserError(
            f"The logistic mixed model needs OpenMP. On a Mac, run `brew install libomp`. ({error})"
        ) from error

    rows, units = model.rows, list(model.slopes)
    slopes = [(number, name) for number, unit in enumerate(units, 1) for name in model.slopes[unit]]
    fixed = np.column_stack([np.ones(len(rows)), rows[model.contrasts]])
    fitted = gpboost.GPModel(
        likelihood="bernoulli_logit",
        group_data=rows[units].to_numpy(str),
        group_rand_coef_data=rows[[name for _, name in slopes]].to_numpy() if slopes else None,
        ind_effect_group_rand_coef=[number for number, _ in slopes] or None,
        matrix_inversion_method="cholesky",
    ).fit(rows["y"].to_numpy(), fixed)
    estimates = np.ravel(fitted.get_coef(std_err=False))
    variances, modes = np.ravel(fitted.get_cov_pars()), np.asarray(fitted.predict_training_data_random_effects())
    terms = [(unit, np.ones(len(rows))) for unit in units] + [
        (units[n - 1], rows[name].to_numpy()) for n, name in slopes
    ]
    chance = special.expit(
        fixed @ estimates + sum(mode * values for mode, (_, values) in zip(modes.T, terms, strict=True))
    )
    random = [
        sparse.csr_array((values * np.sqrt(variance), (np.arange(len(rows)), pd.factorize(rows[unit])[0])))
        for variance, (unit, values) in zip(variances, terms, strict=True)
    ]
    covariance = _covariance(fixed, sparse.hstack(random), chance * (1 - chance))
    return estimates, covariance, np.full(len(estimates), rows[units].nunique().min() - 1.0)


def _covariance(fixed: np.ndarray, random: sparse.sparray, weights: np.ndarray) -> np.ndarray:
    """(XᵀWX − XᵀWZ (ZᵀWZ + I)⁻¹ ZᵀWX)⁻¹, for random effects of unit variance. GPBoost gives only its diagonal."""
    weighted = random.T * weights
    across, among = weighted @ fixed, weighted @ random + sparse.eye_array(random.shape[1])
    return np.linalg.inv((fixed.T * weights) @ fixed - across.T @ linalg.splu(among.tocsc()).solve(across))
