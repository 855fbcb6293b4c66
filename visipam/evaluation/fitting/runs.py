"""The runs of a model on a study, each made once, and their losses on any part of the responses."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from visipam.evaluation.fitting import estimates, search
from visipam.evaluation.fitting.losses import Losses
from visipam.evaluation.fitting.search import Axis, Found, Values
from visipam.evaluation.predictions import StudyPredictions, predict_with
from visipam.models.card import Choice
from visipam.progress import Progress
from visipam.study.study import Study

_MORE_RUNS = 20
"""Times the square of the number of settings: how many more runs an interval may ask for."""
_FOLLOWED = 0.95
"""The share of resamples whose minimum must have its neighbours tried."""


class Runs:
    """`rows` are responses with a `level` each. A unit is one participant's responses to one item at one level."""

    def __init__(
        self, study: Study, rows: pd.DataFrame, choice: Choice, free: Sequence[str], progress: Progress
    ) -> None:
        self.study, self.choice, self.free, self._progress = study, choice, free, progress
        numbers, usual = choice.card.numbers(choice.task), choice.settings
        self.axes = [Axis.of(numbers[name], usual[name]) for name in free]
        varying = [name for name in study.item_factors if study.items[name].nunique() > 1]
        self.conditions = study.items[varying[0]] if varying else pd.Series("all", study.items.index)
        """By item. A point model gets its own blur and lapses in each."""
        grouped = rows.groupby(["participant", "item", "level"], dropna=False)
        self.units = grouped.size().reset_index(name="responses")
        self.units["condition"] = self.units["item"].map(self.conditions)
        self.losses = Losses(study, rows, grouped.ngroup().to_numpy())
        self.answers: dict[Values, StudyPredictions] = {}
        self._tables: dict[Values, np.ndarray] = {}

    def table(self, values: Values) -> np.ndarray:
        """The losses of each unit. The model runs if it has not yet at these values."""
        if values not in self._tables:
            settings = dict(zip(self.free, values, strict=True))
            words = ", ".join(f"{name} = {value:g}" for name, value in settings.items())
            done = 1 - 0.92 ** (len(self._tables) / len(self.free))  # how many it will take is not known

            def report(fraction: float, step: str) -> None:
                self._progress(done, f"Run {len(self._tables) + 1}, with {words}")

            report(0, "")
            choice = self.choice.card.choose(self.choice.task, **{**self.choice.given, **settings})
            self.answers[values] = predict_with(self.study, choice, report)
            self._tables[values] = self.losses.of(self.answers[values])
        return self._tables[values]

    def jumps(self, values: Values, axis: int) -> bool:
        """Whether most answers stay exactly as they are at the nearest other value tried, as they do under PAM's α."""
        in_line = [each for each in self._tables if np.flatnonzero(np.subtract(each, values)).tolist() == [axis]]
        if not in_line or self.axes[axis].setting.whole:
            return False
        nearest = min(in_line, key=lambda each: abs(each[axis] - values[axis]))
        return bool((self._tables[nearest] == self._tables[values]).all(1).mean() > 0.5)


class Sample:
    """The units that a mask keeps. Its independent `parts` are its participants, or one participant's items."""

    def __init__(self, runs: Runs, mask: np.ndarray) -> None:
        self.runs, units = runs, runs.units[mask]
        self.responses = int(units["responses"].sum())
        part, self.parts = pd.factorize(units["participant" if units["participant"].nunique() > 1 else "item"])
        condition, self.conditions = pd.factorize(units["condition"])
        cells, shape = condition * len(self.parts) + part, (len(self.conditions) * len(self.parts), len(mask))
        self._summing = sparse.csr_array((np.ones(len(units)), (cells, np.flatnonzero(mask))), shape)
        self.loss = functools.cache(self._loss)

    def _sums(self, values: Values) -> np.ndarray:
        """(conditions, parts, G)."""
        return np.reshape(self._summing @ self.runs.table(values), (len(self.conditions), len(self.parts), -1))

    def _loss(self, values: Values) -> np.ndarray:
        """(parts,), with each condition's best blur and lapses."""
        sums = self._sums(values)
        return np.asarray(sums[np.arange(len(sums)), :, sums.sum(1).argmin(1)].sum(0))

    def noise(self, values: Values) -> dict[str, int]:
        """The number of the best blur and lapses in each condition. One with no responses gets the best for all."""
        totals = self._sums(values).sum(1)
        own = dict(zip(self.conditions, totals.argmin(1).tolist(), strict=True))
        return {name: own.get(name, int(totals.sum(0).argmin())) for name in self.runs.conditions.unique()}

    def search(self, halvings: int = search.HALVINGS) -> Found:
        return search.minimise(self.runs.axes, self.loss, halvings)

    def minima(self, found: Found, counts: np.ndarray, follow: bool = True) -> estimates.Minima:
        """For the data, and for each resample's (B, parts) counts.

        Resamples share the runs so far. To `follow` them is to try the neighbours of the values where many end. If that
        never ends, as along a valley where two settings undo each other, nothing bounds the settings.
        """
        axes, counts = self.runs.axes, np.vstack([np.ones(len(self.parts)), counts])
        limit = len(self.runs.answers) + _MORE_RUNS * len(axes) ** 2
        resampled = functools.cache(lambda values: (counts @ self._sums(values)).min(2).sum(0))

        def position(values: Values) -> search.Position:
            return tuple(axis.position(value) for axis, value in zip(axes, values, strict=True))

        usual = position(tuple(axis.usual for axis in axes))
        while True:
            tried = sorted(self.runs.answers, key=lambda values: np.abs(np.subtract(position(values), usual)).sum())
            totals = np.column_stack([resampled(values) for values in tried])
            ties = estimates.tied(totals)
            wins = (ties / ties.sum(1, keepdims=True)).mean(0)
            likely = np.argsort(-wins)[: np.searchsorted(np.sort(wins)[::-1].cumsum(), _FOLLOWED) + 1]
            ends = (np.rint(np.divide(position(tried[k]), found.spacing)) * found.spacing for k in likely if follow)
            near = (each for end in ends for each in search.around(tuple(end), found.spacing, axes))
            wanted = list(dict.fromkeys(each for own in near if (each := search.values_at(axes, own)) not in tried))
            if not wanted or len(self.runs.answers) >= limit:
                break
            for values in wanted[: limit - len(self.runs.answers)]:
                self.runs.table(values)
        steps = zip(axes, position(found.values), found.spacing, found.unresolved, strict=True)
        slack = [each.reach(at, step) / 2 * (open_ and not each.setting.whole) for each, at, step, open_ in steps]
        jumps = np.array([self.runs.jumps(found.values, axis) for axis in range(len(axes))])
        result = estimates.minima(
            axes, np.array(tried, float), totals, np.where(jumps, 0, slack), jumps, len(self.parts)
        )
        if wanted and len(axes) > 1:
            moving = np.ptp(np.array(tried)[likely], axis=0) > 3 * np.array(
                [each.reach(*own) for each, *own in zip(axes, position(found.values), found.spacing, strict=True)]
            )
            result.low[:, moving] = np.array([each.setting.low for each in axes])[moving]
            result.high[:, moving] = np.array([each.setting.high for each in axes])[moving]
        return result
