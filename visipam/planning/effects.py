"""An effect that the user states, and a model's answers with no effect of their own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from visipam.analysis import design, measures, spread
from visipam.analysis.settings import Settings
from visipam.errors import UserError
from visipam.planning.answers import Answers
from visipam.study.study import Study

SOURCE_SD, TARGET_SD = 0.12, 0.21
"""How much an effect's size varies between objects, in shares of it: as the published effect of consistency does."""
_CARRIED = ("target_turn", "target_roll", "mirror", "style")


@dataclass(frozen=True)
class Effect:
    """Where every factor in `levels` has that level, placements scatter `spread` times as far and move by `shift`.

    Or else the `share` of placements on a named `answer` is stated: there, and as the `baseline` elsewhere.
    """

    levels: Mapping[str, str]
    spread: float = 1.0
    shift: float = 0.0
    """In the frame's pixels. Each marker has its own direction."""
    answer: str | None = None
    share: float = 0.5
    baseline: float = 0.5

    @classmethod
    def parse(cls, levels: Iterable[str], spread: float = 1.0, shift: float = 0.0, **shares: Any) -> "Effect":
        """From texts such as `target_roll=180`."""
        parts = [text.partition("=") for text in levels]
        if not parts or not all(sign for _, sign, _ in parts):
            raise UserError("Say where the effect is as FACTOR=LEVEL, such as target_roll=180.")
        if len({name.strip() for name, _, _ in parts}) < len(parts):
            raise UserError("An effect is at one level of each factor that it names.")
        return cls({name.strip(): level.strip() for name, _, level in parts}, spread, shift, **shares)

    def __str__(self) -> str:
        changes = []
        if self.spread != 1:
            changes.append(f"scatter {self.spread:g} times as far")
        if self.shift:
            changes.append(f"move by {self.shift:g} px")
        where = " and ".join(f"{name} is {level}" for name, level in self.levels.items())
        if self.answer:
            there = f"{self.share:.0%} of trials where {where}"
            return f"the answer is {self.answer} in {there}, and in {self.baseline:.0%} elsewhere"
        return f"placements {' and '.join(changes) or 'stay the same'} where {where}"

    def check(self, study: Study) -> None:
        known = [factor.name for factor in study.factors]
        for name, level in self.levels.items():
            if name not in known:
                raise UserError(f"This study has no factor {name!r}. It has: {', '.join(known) or 'none'}.")
            if level not in study.levels(name):
                raise UserError(f"{name} has no level {level!r}. It has: {', '.join(study.levels(name))}.")
        if not (0 < self.spread <= 10 and 0 <= self.shift <= max(study.frame)):
            raise UserError("An effect's spread must be above 0 and at most 10, and its shift within the frame.")
        if self.answer:
            measures.chosen(self.settings).check(study, self.settings)
            if self.spread != 1 or self.shift or not (0 < self.share < 1 and 0 < self.baseline < 1):
                raise UserError("An effect on a named answer takes two shares between 0 and 1, and no spread or shift.")

    @property
    def settings(self) -> Settings:
        """Of the analysis that tests it."""
        return Settings(measure="answer", options={"answer": self.answer}) if self.answer else Settings()

    @property
    def null(self) -> "Effect":
        """The same people with no effect."""
        return replace(self, spread=1.0, shift=0.0, share=self.baseline)

    def label(self, study: Study) -> str:
        """As the ANOVA names it: the main effect of one factor, or the interaction of several."""
        return design.label([name for name in (*study.within, *study.between) if name in self.levels])


def sizes(study: Study, random: np.random.Generator, *, typical: bool = False) -> np.ndarray:
    """(K,) how large an effect is on each marker's objects, beside its mean size.

    With `typical`, the objects have exactly that mean and SD, as no small random sample would.
    """
    found = pd.Series(1.0, study.items.index)
    for column, sd in (("source_object", SOURCE_SD), ("target_object", TARGET_SD)):
        codes, names = pd.factorize(study.items[column])
        scores = random.normal(size=len(names))
        if typical:
            scores = (scores - scores.mean()) / scores.std(ddof=1) if len(names) > 1 else np.zeros(1)
        found += sd * scores[codes]
    return study.markers["item"].map(found).to_numpy(float)


def directions(study: Study) -> np.ndarray:
    """(K, 2) unit vectors: the same way along the target in each pose of a marker."""
    base = pd.MultiIndex.from_arrays([study.markers["item"].map(study.bases), study.markers["marker"]]).factorize()[0]
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, base.max() + 1)[base]
    matrices = np.array([study.pose(item).matrix for item in study.markers["item"]])
    return np.einsum("kij,kj->ki", matrices, np.column_stack([np.cos(angles), np.sin(angles)]))


def levelled(answers: Answers, effect: Effect) -> Answers:
    """The answers without the model's own differences between the effect's levels, so that the stated one is all."""
    study = answers.study
    names = [name for name in study.item_factors if name in effect.levels and not effect.answer]
    carried = [name for name in names if name in _CARRIED and study.poses]
    if effect.shift == 0:  # carried to another view, a density would be foreshortened
        carried = [name for name in carried if name != "target_turn"]
    answers = _carried(answers, carried) if carried else answers
    if effect.shift or set(names) == set(carried):
        return answers
    means = answers.draws.mean(1, keepdims=True)
    apart = np.linalg.norm(np.diff(answers.draws, axis=1), axis=-1)  # the test of spread is on the log of this
    logs = pd.Series(np.log(apart + spread.OFFSET * max(study.frame)).mean(1))
    cell = study.markers["item"].map(study.items.groupby(names).ngroup()).to_numpy()
    scale = np.exp(logs.mean() - logs.groupby(cell).transform("mean")).to_numpy()
    return replace(answers, draws=means + (answers.draws - means) * scale[:, None, None])


def _carried(answers: Answers, names: list[str]) -> Answers:
    """Each item takes the answers of the first that differs from it in these factors alone."""
    study, draws = answers.study, answers.draws.copy()
    refusals = None if answers.no_analogy is None else answers.no_analogy.copy()
    held = [study.bases, *(study.items[name] for name in study.item_factors if name not in names)]
    for item, first in study.items.index.to_series().groupby(held).transform("first").items():
        own, theirs, item = answers.rows[str(item)], answers.rows[first], str(item)
        places = answers.draws[theirs].reshape(-1, 2)
        if study.pose(item).turn == study.pose(first).turn:
            places = study.posed(item, study.upright(first, places))
        else:
            places = study.from_surface(item, study.on_surface(first, places))
        draws[own] = places.reshape(len(own), -1, 2)
        if refusals is not None:
            refusals[own] = refusals[theirs]
    return Answers(study, draws, refusals)
