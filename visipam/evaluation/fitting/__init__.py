"""Fits any model's numeric settings to people.

`losses` says what a response costs, `search` which values to try, `runs` makes each run once, and `estimates` turns
the losses into intervals and tests.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from visipam.analysis import bootstrap, exclusions
from visipam.errors import UserError
from visipam.evaluation import folds
from visipam.evaluation.fitting import estimates
from visipam.evaluation.fitting.estimates import Minima
from visipam.evaluation.fitting.runs import Runs, Sample
from visipam.evaluation.fitting.search import Axis, Values
from visipam.evaluation.predictions import KEYS, StudyPredictions
from visipam.models.card import Choice
from visipam.progress import Progress, silent
from visipam.study.study import Study

PARTICIPANT = "participant"
MAX_SETTINGS, MAX_RESPONSES = 3, 100_000
_UNIDENTIFIED = 0.5
"""A setting's values aren't told apart if its interval takes in more than this share of its knots."""
_FOLD_HALVINGS = 3
"""Finer values would cost runs, and hardly move a held-out score."""
_HALVES, _PERSON_HALVINGS = 200, 2


@dataclass(frozen=True, eq=False)
class SettingsFit:
    """Intervals are 95% intervals for new participants and these items."""

    choice: Choice
    parameters: pd.DataFrame
    """`setting`, `estimate`, `low`, `high`, and whether the data have `identified` it."""
    noise: pd.DataFrame
    """For a model that gives points: each `condition`'s `blur` (an SD in the frame's pixels) and share of `lapses`."""
    tried: pd.DataFrame
    """The settings of each run of the model."""
    losses: pd.Series
    """For each of those, how far the mean loss of a response is above the least."""
    held_out: StudyPredictions | None
    """Each item's answers from a fit without its objects. None in a study with too few objects for that."""
    by: str | None = None
    levels: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As `parameters`, for each `level`. A participant's estimate is shrunk, and their `own` is not."""
    differences: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For each `setting`: the test of `estimates.difference` between a factor's levels, or the `sd` between people."""

    @property
    def name(self) -> str:
        """For the row of `held_out` in a comparison."""
        return f"{self.choice.name} (fitted: {', '.join(self.parameters['setting'])})"


def fit_settings(
    study: Study,
    responses: pd.DataFrame,
    choice: Choice,
    free: Sequence[str],
    by: str | None = None,
    progress: Progress = silent,
) -> SettingsFit:
    """Fit the `free` settings to the `responses` that the exclusions keep; also `by` a factor, or by participant."""
    free = list(dict.fromkeys(free))
    _check(responses, choice, free)
    rows = responses.assign(level=_levels(study, responses, by)).reset_index(drop=True)
    runs, random = Runs(study, rows, choice, free, progress), np.random.default_rng(0)
    everyone = Sample(runs, np.ones(len(runs.units), bool))
    found = everyone.search()
    minima = everyone.minima(found, bootstrap.counts(len(everyone.parts), bootstrap.RESAMPLES, random))
    noise = pd.DataFrame(
        [
            (name, runs.losses.sds[each], runs.losses.lapses[each])
            for name, each in everyone.noise(found.values).items()
        ],
        columns=["condition", "blur", "lapses"],
    ).iloc[: 0 if runs.answers[found.values].densities else None]
    held_out = _held_out(runs)
    split = () if by is None else _by_person(runs, random) if by == PARTICIPANT else _by_level(runs, by, random)
    losses = np.array([everyone.loss(values).sum() for values in runs.answers]) / everyone.responses
    tried = pd.DataFrame(list(runs.answers), columns=free)
    return SettingsFit(
        choice, _table(runs, minima), noise, tried, pd.Series(losses - losses.min()), held_out, by, *split
    )


def _check(responses: pd.DataFrame, choice: Choice, free: Sequence[str]) -> None:
    numbers = choice.card.numbers(choice.task)
    offered = f"It has: {', '.join(numbers)}." if numbers else "It has none."
    if not free:
        raise UserError(f"Name a setting of {choice.card.name} to fit. {offered}")
    for name in free:
        if name not in numbers:
            raise UserError(f"{choice.card.name} has no numeric setting {name!r}. {offered}")
        if name in choice.given:
            raise UserError(f"The setting {name!r} can't be both given and fitted.")
        if not np.isfinite(numbers[name].high - numbers[name].low):
            raise UserError(f"The setting {name!r} needs finite bounds to be fitted.")
    if len(free) > MAX_SETTINGS:
        raise UserError(
            f"At most {MAX_SETTINGS} settings can be fitted at once, since each multiplies the model's runs."
        )
    if len(responses) > MAX_RESPONSES:
        raise UserError(f"There are {len(responses):,} responses, past the limit of {MAX_RESPONSES:,} for a fit.")
    if responses.loc[~responses["no_analogy"], PARTICIPANT].nunique() < 2:
        raise UserError("A fit needs placements from at least two participants.")


def groupings(study: Study) -> list[str]:
    """What a fit can be split by."""
    return [*(factor.name for factor in study.factors), PARTICIPANT]


def _levels(study: Study, responses: pd.DataFrame, by: str | None) -> pd.Series | str:
    if by is None:
        return "all"
    if by not in groupings(study):
        raise UserError(f"The study has no factor {by!r}. Fit by one of: {', '.join(groupings(study))}.")
    levels = exclusions.with_design(study, responses)[by]
    if by == PARTICIPANT:
        if levels.nunique() < 4 or responses.groupby(PARTICIPANT)["item"].nunique().max() < 3:
            raise UserError("A fit by participant needs at least four participants, who answered three items or more.")
    elif len(people := responses[PARTICIPANT].groupby(levels).nunique()) < 2 or people.min() < 2:
        raise UserError(f"A fit by {by} needs responses at two levels or more, and two participants at each.")
    return levels


def _identified(axis: Axis, low: float, high: float) -> bool:
    return axis.position(high) - axis.position(low) <= _UNIDENTIFIED * (len(axis.knots) - 1)


def _rows(runs: Runs, best: np.ndarray, low: np.ndarray, high: np.ndarray) -> pd.DataFrame:
    bounds = np.array([(axis.setting.low, axis.setting.high) for axis in runs.axes]).T
    low, high = low.clip(*bounds), high.clip(*bounds)
    told = [_identified(*each) for each in zip(runs.axes, low, high, strict=True)]
    return pd.DataFrame({"setting": runs.free, "estimate": best, "low": low, "high": high, "identified": told})


def _table(runs: Runs, minima: Minima) -> pd.DataFrame:
    ends, whole = minima.interval, np.array([axis.setting.whole for axis in runs.axes])
    ends[:, whole] = np.ceil(ends[0, whole]), np.floor(ends[1, whole])
    return _rows(runs, minima.best[0], *ends)


def _held_out(runs: Runs) -> StudyPredictions | None:
    items, fits = runs.study.items.index, dict[str, tuple[Values, int]]()
    splits = [(runs.units["item"].isin(items[a]).to_numpy(), b) for a, b in folds.splits(folds.groups(runs.study))]
    if not all(training.any() for training, _ in splits):
        return None
    for training, held_out in splits:
        sample = Sample(runs, training)
        noise = sample.noise(values := sample.search(_FOLD_HALVINGS - (len(runs.free) > 1)).values)
        fits |= {item: (values, noise[runs.conditions[item]]) for item in items[held_out]}
    tables, densities = [], {}
    for values in dict.fromkeys(values for values, _ in fits.values()):
        answers = runs.answers[values]
        points = answers.points[[fits[item][0] == values for item in answers.points["item"]]]
        tables.append(points.assign(**{f"fitted {name}": value for name, value in zip(runs.free, values, strict=True)}))
        for item, marker, *point in points[[*KEYS, "x", "y"]].itertuples(index=False):
            own = answers.densities.get((item, marker))
            densities[item, marker] = own or runs.losses.density(item, point, fits[item][1])
    return StudyPredictions(pd.concat(tables).sort_index(), densities, encoder=answers.encoder, fitted=True)


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["level", None]).reset_index("level").reset_index(drop=True)


def _by_level(runs: Runs, by: str, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Participants are resampled among those who had the same levels, so that a within factor's levels stay paired."""
    units = runs.units.dropna(subset="level")
    had = units.groupby(PARTICIPANT)["level"].agg(lambda own: tuple(sorted(set(own))))
    strata = [list(own.index) for _, own in had.groupby(had)]
    counts = pd.concat(
        [pd.DataFrame(bootstrap.counts(len(own), bootstrap.RESAMPLES, random), columns=own) for own in strata], axis=1
    )
    present = [level for level in runs.study.levels(by) if (units["level"] == level).any()]
    samples = {level: Sample(runs, (runs.units["level"] == level).to_numpy()) for level in present}
    minima = {level: each.minima(each.search(), counts[each.parts].to_numpy()) for level, each in samples.items()}
    sizes = np.array([each.parts for each in minima.values()])
    variances = np.array([each.best[1:].var(0) for each in minima.values()]) + 1e-30
    welch = variances.sum(0) ** 2 / (variances**2 / (sizes[:, None] - 1)).sum(0)
    tests = []
    for axis, name in enumerate(runs.free):
        df = welch[axis] if had.map(len).max() == 1 else sizes.min() - 1
        test, span = estimates.difference(list(minima.values()), axis, df), np.ptp(runs.axes[axis].knots)
        bounded = {end: np.clip(test[end], -span, span) for end in ("low", "high") if end in test}
        tests.append({"setting": name} | test | bounded)
    return _stacked({level: _table(runs, each) for level, each in minima.items()}), pd.DataFrame(tests)


def _by_person(runs: Runs, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An estimate's error is how much it varies between random halves of the person's items (a delete-half jackknife).

    One person's few items give a poor error, so everyone's is pooled, and scaled by their number of responses.
    """
    names = runs.units[PARTICIPANT].unique()
    samples = [Sample(runs, (runs.units[PARTICIPANT] == name).to_numpy()) for name in names]
    ends = [each.search(_PERSON_HALVINGS) for each in samples]
    halves = [random.permuted(np.tile(np.arange(len(each.parts)) % 2 == 0, (_HALVES, 1)), axis=1) for each in samples]
    minima = [each.minima(end, own, follow=False) for each, end, own in zip(samples, ends, halves, strict=True)]
    own, sizes = np.array([each.best[0] for each in minima]), np.array([each.responses for each in samples])
    scaled = np.array([each.draws(random).var(0) for each in minima]) * sizes[:, None]
    pooled = np.average(scaled, axis=0, weights=[each.parts - 1 for each in minima]) + 1e-12
    found = [estimates.shrunk(own[:, axis], pooled[axis] / sizes) for axis in range(len(runs.free))]
    best, margin = (np.column_stack([each[part] for each in found]) for part in (0, 1))
    rows = zip(names, best, best - margin, best + margin, own, strict=True)
    levels = _stacked({name: _rows(runs, *shrunk).assign(own=unshrunk) for name, *shrunk, unshrunk in rows})
    return levels, pd.DataFrame({"setting": runs.free, "sd": [each[2] for each in found]})
