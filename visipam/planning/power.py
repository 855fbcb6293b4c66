"""Power before data: how many participants and objects a stated effect needs, and a check by whole simulations."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import optimize, special

from visipam.analysis import crossed, location
from visipam.analysis.results import Analysis
from visipam.errors import UserError
from visipam.planning import effects
from visipam.planning.answers import Answers
from visipam.planning.effects import Effect
from visipam.planning.simulate import PUBLISHED, Population, Simulator
from visipam.progress import Progress, silent
from visipam.study import named_answers
from visipam.study.study import Study
from visipam.study.task import Task

ALPHA = 0.05
WANTED = 0.8
MOST_PARTICIPANTS = 300
RUNS, CHECKS = 100, 100
THESE, NEW = "these objects", "new objects"
"""What a test's result holds for. The second needs the quasi-F, and is not for location."""

_TIMES = {THESE: (1, 2), NEW: (1, 2, 4)}
_FEWEST_A_LIST = 3
_STEP = 0.25
_PERMUTATIONS = 99
_CHECK_SEEDS = 10_000


@dataclass(frozen=True, eq=False)
class Plan:
    """The model gives the scatter. Its own differences between the effect's levels are taken out."""

    answers: Answers
    task: Task
    effect: Effect
    population: Population = PUBLISHED

    def __post_init__(self) -> None:
        check_testable(self.answers.study, self.effect)

    @cached_property
    def _levelled(self) -> Answers:
        return effects.levelled(self.answers, self.effect)

    def simulator(self, times: int = 1) -> Simulator:
        """With so many times the objects."""
        return Simulator(
            _enlarged(self._levelled, times), _for_enlarged(self.task, times), self.population, self.effect
        )

    def p(self, simulator: Simulator, participants: int, seed: int, holds_for: str = THESE) -> float:
        """One simulated study, through the default exclusions and the test of `stats`. 1 if that can't be made."""
        answered = simulator.run(participants, seed, typical_objects=holds_for == THESE)
        analysis, name = Analysis(answered, self.effect.settings), self.effect.label(simulator.study)
        if self.effect.shift:
            factor = next(factor for factor in analysis.study.factors if factor.name == name)
            found = pd.Series({name: location.test(analysis.study, analysis.placements, factor, _PERMUTATIONS).p})
        else:
            found = _effect_tests(analysis, holds_for)
        return float(found.fillna(1).get(name, 1))


def check_testable(study: Study, effect: Effect) -> None:
    effect.check(study)
    if effect.answer:
        if effect.share == effect.baseline:
            raise UserError("The two shares are the same, so there is no effect to find.")
        items = study.items.loc[[item for item, _ in named_answers.offering(study.answers, effect.answer)]]
        if lacking := [name for name in effect.levels if name in items and items[name].nunique() < 2]:
            raise UserError(
                f"Only one level of {lacking[0]} has the answer {effect.answer!r}, so none can be compared."
            )
    elif (effect.spread != 1) == bool(effect.shift):
        raise UserError("State an effect either in spread or in location (a shift), not in both or neither.")
    if effect.shift and len(effect.levels) > 1:
        raise UserError("Location is tested one factor at a time, so state a shift at one factor's level.")
    factor = next(factor for factor in study.factors if factor.name in effect.levels)
    if effect.shift and location.same_markers(study, factor).empty:
        raise UserError(f"Location can't be compared between the levels of {factor.name}: their items differ.")


def curves(plan: Plan, progress: Progress = silent, runs: int = RUNS) -> pd.DataFrame:
    """`holds_for`, `times` the objects, `sources`, `targets`, `participants` and `power`.

    No formula covers lists, exclusions and a permutation test. So for each curve a staircase of `runs` simulated
    studies seeks out the sizes that matter, and a smooth curve is fitted to their successes and failures.
    """
    simulators = {times: plan.simulator(times) for times in _TIMES[NEW]}
    lists, items = len(simulators[1].assignments), simulators[1].study.items
    grid = np.unique(lists * np.geomspace(_fewest(lists) / lists, _most(lists) / lists, 48).round().astype(int))
    sources, targets = items["source_object"].nunique(), items["target_object"].nunique()
    kinds = [THESE, NEW] if not plan.effect.shift and _generalises(simulators[1]) else [THESE]
    steps, rows = [(kind, times) for kind in kinds for times in _TIMES[kind]], []
    tried: dict[str, list[tuple[int, int, bool]]] = {kind: [] for kind in kinds}
    for done, (kind, times) in enumerate(steps):
        for run, (count, hit) in enumerate(_staircase(plan, simulators[times], kind, runs)):
            progress((done + run / runs) / len(steps), "Simulating studies of several sizes")
            tried[kind].append((times, count, hit))
    for kind in kinds:
        fit = _fitted(*np.array(tried[kind], dtype=float).T, limited=kind == NEW)
        for times in _TIMES[kind]:
            sizes = (kind, times, sources * times, targets * times)
            rows += [(*sizes, count, power) for count, power in zip(grid, _power(fit, times, grid), strict=True)]
    return pd.DataFrame(rows, columns=["holds_for", "times", "sources", "targets", "participants", "power"])


def needed(table: pd.DataFrame, wanted: float = WANTED) -> pd.DataFrame:
    """For each of the `curves`: its first row with the wanted power or, where it never `reaches` that, its last."""
    table = table.assign(reaches=table["power"] >= wanted)
    rows = [own["reaches"].idxmax() if own["reaches"].any() else own.index[-1] for _, own in _each_curve(table)]
    return table.loc[rows].reset_index(drop=True)


def sentence(table: pd.DataFrame, effect: Effect, wanted: float = WANTED) -> str:
    """The sample size, from the `curves`: for the study as it is, and for the fewest objects that generalise."""
    rows = needed(table, wanted)
    own, new = rows.iloc[0], rows[rows["holds_for"] == NEW]
    if own["reaches"]:
        fewer = " or fewer" if own["participants"] == table["participants"].min() else ""
        said = f"If {effect}, {own['participants']} participants{fewer} give a power of {wanted:.0%} for these objects."
    else:
        said = f"If {effect}, even {own['participants']} participants give a power of only {own['power']:.0%}."
    if new["reaches"].any():
        count, sources, targets = new.loc[new["reaches"].idxmax(), ["participants", "sources", "targets"]]
        return (
            f"{said} A result that holds for new objects needs {count}, with {sources} sources and {targets} targets."
        )
    return f"{said} For new objects, {_TIMES[NEW][-1]} times as many objects would not be enough." if len(new) else said


def at(table: pd.DataFrame, participants: int) -> pd.DataFrame:
    """Each of the `curves` at a number of participants or, if that is beyond them, at their nearer end."""
    participants = int(np.clip(participants, table["participants"].min(), table["participants"].max()))
    rows = [
        own.head(1).assign(participants=participants, power=np.interp(participants, own["participants"], own["power"]))
        for _, own in _each_curve(table)
    ]
    return pd.concat(rows, ignore_index=True)


def checked(plan: Plan, rows: pd.DataFrame, runs: int = CHECKS, progress: Progress = silent) -> pd.DataFrame:
    """Rows of the `curves`, with the share of fresh `simulated` studies that find the effect, and its 95% interval.

    `false_alarms` is the share in which the same test is significant when there is no effect.
    """
    from scipy.stats import binomtest

    found = []
    for done, (holds_for, times, count) in enumerate(rows[["holds_for", "times", "participants"]].to_numpy()):
        simulator, hits = plan.simulator(times), np.zeros(2, int)
        without = Simulator(simulator.answers, simulator.task, plan.population, plan.effect.null)
        for run in range(runs):
            progress((done + run / runs) / len(rows), "Checking against whole simulated studies")
            hits += [plan.p(each, count, _CHECK_SEEDS + run, holds_for) <= ALPHA for each in (simulator, without)]
        found.append((hits[0] / runs, *binomtest(hits[0], runs).proportion_ci(method="wilson"), hits[1] / runs))
    return rows.join(pd.DataFrame(found, rows.index, ["simulated", "low", "high", "false_alarms"]))


def _effect_tests(analysis: Analysis, holds_for: str) -> pd.Series:
    try:
        table = analysis.anova.table if holds_for == THESE else crossed.table(analysis.random_effects)
    except UserError:  # the exclusions have left a condition with too few
        return pd.Series(dtype=float)
    return table.set_index("effect")["p"]


def _each_curve(table: pd.DataFrame) -> pd.api.typing.DataFrameGroupBy:
    return table.groupby(["holds_for", "times"], sort=False)


def _fewest(lists: int) -> int:
    return lists * max(_FEWEST_A_LIST, -(-6 // lists))


def _most(lists: int) -> int:
    return lists * max(MOST_PARTICIPANTS // lists, 10)


def _generalises(simulator: Simulator) -> bool:
    """Whether each condition has objects enough for the quasi-F."""
    try:
        return bool(Analysis(simulator.run(_fewest(len(simulator.assignments)))).random_effects)
    except UserError:
        return False


def _staircase(plan: Plan, simulator: Simulator, holds_for: str, runs: int) -> Iterator[tuple[int, bool]]:
    """Each study's size, and whether it found the effect. It settles where three in four do."""
    lists = len(simulator.assignments)
    size = 2.0 * _fewest(lists)
    for run in range(runs):
        count = lists * round(size / lists)
        yield count, (hit := plan.p(simulator, count, run, holds_for) <= ALPHA)
        size = float(np.clip(size * np.exp(-_STEP / 3 if hit else _STEP), _fewest(lists), _most(lists)))


def _power(parameters: np.ndarray, times: np.ndarray | float, count: np.ndarray) -> np.ndarray:
    """Rises from `ALPHA`. The error has a part that participants and trials shrink, and one that only objects do."""
    midpoint, steepness, worth, objects = parameters
    variance = (count * times**worth / np.exp(midpoint)) ** (-2 * steepness) + objects / times
    return np.asarray(special.ndtr(special.ndtri(ALPHA) + variance**-0.5))


def _fitted(times: np.ndarray, counts: np.ndarray, hits: np.ndarray, *, limited: bool) -> np.ndarray:
    """The likeliest parameters of `_power`. Unless it is `limited` by the objects, enough participants always do."""

    def misfit(parameters: np.ndarray) -> float:
        chance = _power(parameters, times, counts).clip(1e-4, 1 - 1e-4)
        return float(-np.log(np.where(hits, chance, 1 - chance)).sum())

    bounds = [(-3, 12), (0.4, 1), (0, 1), (0, 10 if limited else 0)]
    starts = [[np.log(np.median(counts) / share), 0.6, 0.5, 0.05 * limited] for share in (2, 8)]
    fits = [optimize.minimize(misfit, start, bounds=bounds) for start in starts]
    return np.asarray(min(fits, key=lambda fit: fit.fun).x)


def _for_enlarged(its_task: Task, times: int) -> Task:
    """A phase that names items or objects has each of their copies."""
    larger = its_task.model_copy(deep=True)
    for phase in larger.phases if times > 1 else ():
        for column in phase.items.keys() & {"item", "source_object", "target_object"}:
            phase.items[column] = [f"{copy}:{name}" for copy in range(times) for name in phase.items[column]]
    return larger


def _enlarged(answers: Answers, times: int) -> Answers:
    """The study several times over, each copy with objects of other names. Every participant gets more trials."""
    if times == 1:
        return answers
    study, tags = answers.study, [f"{copy}:" for copy in range(times)]

    def copied(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        copies = [table.assign(**{name: tag + table[name].astype(str) for name in columns}) for tag in tags]
        return pd.concat(copies, ignore_index=True)

    larger = replace(
        study,
        items=copied(study.items.reset_index(), "item", "source_object", "target_object").set_index("item"),
        markers=copied(study.markers, "item"),
        poses={tag + item: pose for tag in tags for item, pose in study.poses.items()},
        response_types={tag + item: kind for tag in tags for item, kind in study.response_types.items()},
        answers={(tag + item, marker): own for tag in tags for (item, marker), own in study.answers.items()},
        views=lambda item: study.views(item.partition(":")[2]),
        source_markers=lambda item: study.source_markers(item.partition(":")[2]),
    )
    refusals = None if answers.no_analogy is None else np.tile(answers.no_analogy, times)
    return Answers(larger, np.tile(answers.draws, (times, 1, 1)), refusals)
