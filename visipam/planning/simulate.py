"""Simulated participants. Together they follow a model's densities; each has their own aim, reading and reluctance."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from visipam.errors import UserError
from visipam.planning import LAPSES, effects, shares
from visipam.planning.answers import Answers
from visipam.planning.effects import Effect
from visipam.study import phases, task
from visipam.study.study import TRIAL_FACTORS, Study

MAX_RESPONSES = 5_000_000
_REFUSAL_CONCENTRATION = 3.7
"""Of the beta distribution of people's rates of refusal. The published ones have a mean and an SD of 18%."""
_LAPSE_SPAN = (0.2, 0.8)
"""In shares of the frame, each way: about where the object is."""
_BLOCK_ORDERS = 20
"""So many ways of dealing a list into blocks are used in turn."""
_KIND_SCATTER = 0.4
"""The SD of leanings among people of one kind, in the units of `Population.readings`."""


@dataclass(frozen=True)
class Population:
    """How people depart from a model. The defaults are as large as in the published study."""

    lapses: float = LAPSES
    """The share of placements that fall anywhere."""
    refusals: float | None = None
    """The mean share of "no analogy". By default the model's own, or 18% if it has none."""
    readings: float = 1.0
    """How firmly a person keeps to one of two readings. At 1, an even split is one of 18% and 82% within people."""
    aim: float = 0.28
    """The SD of the logarithm of a person's scatter."""

    def __post_init__(self) -> None:
        if not (0 <= self.lapses <= 1 and 0 <= (self.refusals or 0) < 1 and self.readings >= 0 and self.aim >= 0):
            raise UserError("Lapses and refusals are shares from 0 to 1, and readings can't be below 0.")


PUBLISHED = Population()
PUBLISHED_REFUSALS = 0.18


def what_counts(its_task: task.Task, study: Study) -> list:
    """All of a task that a simulation depends on. Its wording is no part of that."""
    dealt = [
        (
            each.levels,
            [(p.items, p.blocks, p.phase.name, p.phase.order, p.phase.session, p.phase.analysed) for p in each.parts],
        )
        for each in task.assignments(its_task, study)
    ]
    return [dealt, its_task.by_block, its_task.no_analogy, bool(its_task.phases)]


class Simulator:
    """Participants get their lists and groups as real ones would under `its_task`."""

    def __init__(
        self, answers: Answers, its_task: task.Task, population: Population = PUBLISHED, effect: Effect | None = None
    ) -> None:
        self.answers, self.population, self.effect, self.task = answers, population, effect, its_task
        self.study = task.applied(its_task, answers.study)
        self.assignments = task.assignments(its_task, self.study)
        orders = range(_BLOCK_ORDERS if its_task.by_block else 1)
        self._trials = [self._trials_of(each, order) for order in orders for each in self.assignments]
        self.rows = [each["row"].to_numpy() for each in self._trials]
        if effect:
            effect.check(self.study)
            self.directions = effects.directions(self.study)
            self.pools = shares.Pools(self.study, effect.answer) if effect.answer else None
        own = answers.no_analogy if population.refusals is None else np.full(len(answers.draws), population.refusals)
        rates = np.full(len(answers.draws), PUBLISHED_REFUSALS) if own is None else own
        forced = [item for item, kind in self.study.response_types.items() if not kind.refusable]
        self.refusal_rates = np.where(self.study.markers["item"].isin(forced), 0, rates * its_task.no_analogy)

    def _trials_of(self, given: task.Assignment, order: int) -> pd.DataFrame:
        """The `row` of each marker that a participant answers, and where in the task that is."""
        tables, random = [], np.random.default_rng(order)
        for part in given.parts:
            items, rows = part.items, [self.answers.rows[item] for item in part.items]
            table = pd.DataFrame({"row": np.concatenate(rows)})
            if self.task.by_block:
                dealt = items if part.phase.order == "fixed" else random.permutation(items).tolist()
                blocks = phases.balanced_blocks(part, dealt, phases.conditions(self.study))
                table["trial_block"] = np.repeat([blocks[item] for item in items], list(map(len, rows)))
            if given.parts[-1].phase.session > 1:
                table["trial_session"] = part.phase.session
            tables.append(table.assign(trial_phase=part.phase.name) if self.task.phases else table)
        return pd.concat(tables, ignore_index=True)

    def run(self, participants: int, seed: int = 0, *, typical_objects: bool = False) -> Study:
        """The study, answered. `typical_objects` is as `effects.sizes` takes it."""
        if not 1 <= participants <= MAX_RESPONSES / len(self.rows[0]):
            raise UserError(f"Simulate from 1 to {MAX_RESPONSES // len(self.rows[0]):,} participants of this study.")
        study, random = self.study, np.random.default_rng(seed)
        slot = np.arange(participants) % len(self.rows)
        starts = np.cumsum([0, *map(len, self.rows)])
        trials = pd.concat(self._trials).take(np.concatenate([np.arange(*starts[each : each + 2]) for each in slot]))
        row, trials = trials.pop("row").to_numpy(), trials.reset_index(drop=True)
        person = np.arange(participants).repeat([len(self.rows[each]) for each in slot])
        ids = pd.Index([f"sim-{number}" for number in range(1, participants + 1)], name="participant")
        people = pd.DataFrame(
            [self.assignments[each].levels for each in slot % len(self.assignments)], ids, study.between
        )

        places = self._aimed(row, person, random)
        sizes = effects.sizes(study, random, typical=typical_objects)
        if self.effect:
            applies = self._applies(self.effect, row, person, people, trials)
            places = self._changed(self.effect, places, row, sizes[row] * applies)
            if self.pools:
                there, elsewhere = map(shares.logit_for, (self.effect.share, self.effect.baseline))
                size = sizes[row] / (sizes[row][applies].mean() if typical_objects and applies.any() else 1)
                logits = elsewhere + size * applies * (there - elsewhere)
                stated = self.pools.drawn(row, person, logits, applies, random)
                places = np.where(self.pools.has[row, None], stated, places)
        lapsed = random.random(len(row)) < self.population.lapses
        lapsed |= study.at_home(*places.round(2).T) & (not self.task.no_analogy)  # the page takes no answer there
        places = np.where(lapsed[:, None], random.uniform(*_LAPSE_SPAN, places.shape) * study.frame, places).clip(
            0, study.frame
        )
        keys = study.markers[["item", "marker"]].iloc[row].reset_index(drop=True)
        if study.response_types:
            for item, index in keys.groupby("item").indices.items():
                places[index] = study.response_type(str(item)).nearest(places[index])
        places = places.round(2)
        refused = self._refused(row, person, random) | study.at_home(*places.T)
        places[refused] = np.add(study.home[:2], study.home[2:]) / 2

        responses = keys.assign(x=places[:, 0], y=places[:, 1], no_analogy=refused).join(trials)
        responses.insert(0, "participant", ids[person])
        if len(study.catch):
            people["catch"] = (random.random((participants, len(study.catch))) >= self.population.lapses).mean(1)
        return replace(study.answered_by(responses, people), simulated=True)

    def _aimed(self, row: np.ndarray, person: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """People are of two kinds. Their leanings are ranked, so that each reading keeps the model's share of all."""
        readings, (firmness, aim), count = (
            self.answers.readings,
            (self.population.readings, self.population.aim),
            person[-1] + 1,
        )
        scatter = _KIND_SCATTER * firmness
        leaning = random.normal(random.normal(random.choice([-firmness, firmness], count), scatter)[person])
        rank = special.ndtr(np.add.outer(leaning, [-firmness, firmness]) / np.hypot(1, scatter)).mean(1)
        usual, every = readings.usual[row], readings.draws.shape[1]
        turned = rank * every > usual
        drawn = readings.draws[row, random.integers(np.where(turned, usual, 0), np.where(turned, every, usual))]
        centres = readings.centres[row, turned.astype(int)]
        return centres + (drawn - centres) * random.lognormal(-(aim**2) / 2, aim, count)[person, None]

    def _applies(
        self, effect: Effect, row: np.ndarray, person: np.ndarray, people: pd.DataFrame, trials: pd.DataFrame
    ) -> np.ndarray:
        applies = np.ones(len(row), bool)
        for name, level in effect.levels.items():
            if name in people:
                applies &= (people[name] == level).to_numpy()[person]
            elif name in self.study.trial_factors:
                applies &= (trials[TRIAL_FACTORS[name]].astype(str) == level).to_numpy()
            else:
                applies &= (self.study.markers["item"].map(self.study.items[name]) == level).to_numpy()[row]
        return applies

    def _changed(self, effect: Effect, places: np.ndarray, row: np.ndarray, size: np.ndarray) -> np.ndarray:
        outwards = (effect.spread - 1) * (places - self.answers.draws.mean(1)[row])
        return places + size[:, None] * (outwards + effect.shift * self.directions[row])

    def _refused(self, row: np.ndarray, person: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """A person has one rank among the reluctant, on every marker."""
        rates, kind = np.unique(self.refusal_rates.round(2), return_inverse=True)
        inner = rates.clip(1e-3, 1 - 1e-3) * _REFUSAL_CONCENTRATION
        own = special.betaincinv(inner, _REFUSAL_CONCENTRATION - inner, random.random((person[-1] + 1, 1)))
        return np.asarray((random.random(len(row)) < own[person, kind[row]]) & (rates[kind[row]] > 0))
