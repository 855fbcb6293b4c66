"""Several models scored against the same people, on the same markers."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from visipam.analysis import blanks, blur, design, halves, scores
from visipam.analysis.blur import BLURRED
from visipam.analysis.bootstrap import Bootstrap, interval
from visipam.analysis.correlation import pearson
from visipam.analysis.people import KEYS, People
from visipam.errors import UserError
from visipam.evaluation import forced_choice
from visipam.evaluation.predictions import StudyPredictions
from visipam.study.study import Study

SCORES = {
    "energy_distance": "Energy distance (px)",
    "mean_distance": "Distance from the human mean (px)",
    "mode_distance": "Top mode's distance from the human mean (px)",
    "log_likelihood": "Log-likelihood (bits above uniform)",
}
CEILING, HALVES, CONDITION = "noise ceiling", "half of the people", "the condition alone"
_NEVER_NEGATIVE = ("mean_distance", "mode_distance")
_EXCUSED = "Its authors' tables don't let us recover those, so no model is scored on them."
_BLANKS = (
    "Each counts as no analogy, and costs what the worst guess would. The model gets no blurred row and no correlation."
)


def _first_answers(study: Study, responses: pd.DataFrame) -> pd.DataFrame:
    """Where markers come again in later phases. A model has had no practice, and one person is not two."""

    def rank(column: pd.Series) -> pd.Series:
        return column.map({level: number for number, level in enumerate(study.levels(str(column.name)))})

    in_order = responses.reset_index(drop=True).sort_values(study.trial_factors, key=rank, kind="stable")
    return in_order.drop_duplicates(["participant", *KEYS]).sort_index()


class Comparison:
    """`responses` are the rows that the exclusions keep. Every score is a mean over markers."""

    references = (CEILING, HALVES)
    """The rows of each table that are no model's."""

    def __init__(self, study: Study, responses: pd.DataFrame, predictions: Mapping[str, StudyPredictions]) -> None:
        if not predictions:
            raise UserError("Choose at least one model.")
        self.study, self.responses, self.predictions = study, responses, predictions
        first = _first_answers(study, responses)
        everyone, self._later = People.from_responses(first), len(responses) - len(first)
        self.likelihood = scores.Likelihood.calibrated(everyone, study.frame)
        asked = pd.MultiIndex.from_frame(study.markers[KEYS])
        answered = {name: pd.MultiIndex.from_frame(each.points[KEYS]) for name, each in predictions.items()}
        self.missing = {name: list(asked[~asked.isin(keys)]) for name, keys in answered.items()}
        """The (item, marker) pairs that each model left out."""
        self.excused = [
            name for name, each in predictions.items() if self.missing[name] and blanks.excused(study, each.points)
        ]
        """The models whose missing markers are left out for everyone. Any other's cost what the worst guess would."""
        self.people = everyone.only(~everyone.keys.isin([key for name in self.excused for key in self.missing[name]]))
        if not len(self.people.keys):
            raise UserError("None of the markers that people answered has a recorded answer of the published model.")
        self.design = self.people.keys.to_frame(index=False).join(study.items, on="item")
        self._points = {
            name: each.points.set_index(KEYS).reindex(self.people.keys) for name, each in predictions.items()
        }
        self._blank = {name: each.blank_shares(self.people.keys) for name, each in predictions.items()}
        self._shares: dict[str, dict[str, np.ndarray]] = {}
        self._tables: dict[str, pd.DataFrame] = {}
        self.twins: dict[str, str] = {}
        """For each model that gave just the answers of an earlier one, that one. No table lists it again."""
        drawn: dict[str, list[np.ndarray]] = {}
        for name, each in predictions.items():
            draws = [each.draws_by_marker.get(key, np.zeros((1, 2))) for key in self.people.keys]
            if twin := next((other for other in drawn if self._alike(name, other, draws, drawn[other])), None):
                self.twins[name], self._shares[name] = twin, self._shares[twin]
            else:
                drawn[name], self._shares[name] = draws, self._score_placements(name, draws)
        self._point_models = [name for name, draws in drawn.items() if max(map(len, draws)) == 1]

    def _alike(self, name: str, other: str, draws: list[np.ndarray], others: list[np.ndarray]) -> bool:
        same = self._points[name].equals(self._points[other]) and np.array_equal(self._blank[name], self._blank[other])
        return same and all(map(np.array_equal, draws, others))

    def blank(self, model: str) -> np.ndarray:
        """(M,): the markers that a model left blank, in whole or in some of their draws."""
        return self._blank[self.original(model)] > 0

    def _score_placements(self, name: str, draws: list[np.ndarray]) -> dict[str, np.ndarray]:
        if given := self.predictions[name].densities:
            densities = [given[key].within if key in given else scores.nowhere for key in self.people.keys]
            bits = self.likelihood.of_densities(self.people, densities)
        else:
            bits = self.likelihood.of_draws(self.people, draws)
        energy, blank = scores.energy_shares(self.people, draws), self._blank[name][:, None]
        worse = self.people.average(energy) > self.people.average(self._worst_energy)
        return {
            "energy_distance": np.where(
                worse[:, None], self._worst_energy, (1 - blank) * energy + blank * self._worst_energy
            ),
            "log_likelihood": (1 - blank) * bits + blank * np.log2(scores.LAPSE) * self.people.placed,
        }

    @cached_property
    def _worst_energy(self) -> np.ndarray:
        """(M, P) shares of the energy distance, from each marker's worst corner."""
        across = np.linalg.norm(self.people.places - blanks.corners(self.study.frame)[:, None, None], axis=3)
        worst = (across * self.people.placed).sum(2).argmax(0)
        return scores.energy_from(self.people, across[worst, np.arange(len(worst))], np.zeros(len(worst)))

    @cached_property
    def _first_factor(self) -> np.ndarray:
        """(M,) levels of the first factor that varies."""
        factors = [factor for factor in self.study.factors if factor.name in self.study.item_factors]
        return design.cell_numbers(design.varying(factors, self.design)[:1], self.design)

    @cached_property
    def _blurred(self) -> dict[str, blur.Blurred]:
        """A model with blanks has no blurred row: by leaving out a marker it could change the others' blur."""
        whole = [name for name in self._point_models if not self.blank(name).any()]
        names = [name for name in whole if name + BLURRED not in self.predictions]
        if not names:
            return {}
        codes = [pd.factorize(self.design[column])[0] for column in ("source_object", "target_object", "item")]
        training = blur.training_markers(codes[0], codes[1], codes[2], self._first_factor)
        return {name + BLURRED: blur.best(self.people, self.places(name), self.likelihood, training) for name in names}

    def blurs(self) -> dict[str, dict[str, float]]:
        """For each blurred row, the mean SD that the energy distance chose in each condition."""
        return {
            name: {condition: float(each.sd[mask].mean()) for condition, mask in self.conditions.items()}
            for name, each in self._blurred.items()
        }

    def listed(self, score: str) -> list[str]:
        """The models in that score's table: each once, and a point model blurred too where that changes its score."""
        names = [name for name in self.predictions if name not in self.twins]
        blurred = () if score in _NEVER_NEGATIVE else self._blurred
        return list(dict.fromkeys(row for name in names for row in (name, name + BLURRED) if row in (*names, *blurred)))

    def ranked(self, score: str) -> list[str]:
        """`listed`, the best first."""
        means = {name: self.per_marker(name, score).mean() for name in self.listed(score)}
        return sorted(means, key=means.__getitem__, reverse=score == "log_likelihood")

    def original(self, name: str) -> str:
        """The model that a row is of, blurred or not."""
        return name if name in self.predictions else name.removesuffix(BLURRED)

    @cached_property
    def conditions(self) -> dict[str, np.ndarray]:
        """Masks over the markers: all, the first factor's levels, its cells with the second, and others' levels."""
        masks, factors = {"all": np.ones(len(self.design), bool)}, self.study.item_factors
        for names in [factors[:1], factors[:2], *([name] for name in factors[2:])] if factors else []:
            for cell in itertools.product(*map(self.study.levels, names)):
                words = [self._words(name, level) for name, level in zip(names, cell, strict=True)]
                masks[", ".join(words)] = (self.design[names] == list(cell)).all(axis=1).to_numpy()
        return {label: mask for label, mask in masks.items() if mask.any()}

    def _words(self, factor: str, level: str) -> str:
        factors = self.study.item_factors
        if factor in factors[2:] or (factor, level) == (factors[0], "all"):
            return f"{factor}: {level}"
        return design.level_words(factor, level) if self.study.poses else level

    def places(self, model: str, mode: bool = False) -> np.ndarray:
        """(M, 2): a model's points or means, or its top modes. A blank counts as the worst guess.

        So does the top mode of draws of which some are blank, since those could have put it anywhere.
        """
        points = self._points[self.original(model)]
        places = points[["mode_x", "mode_y"] if mode and "mode_x" in points else ["x", "y"]].to_numpy(float)
        places = np.where(mode & self.blank(model)[:, None], np.nan, places)
        return blanks.at_worst(places, self.people.means, self.study.frame)

    def _of_placements(self, model: str) -> dict[str, np.ndarray]:
        return self._shares[model] if model in self._shares else self._blurred[model].shares

    def per_marker(self, model: str, score: str) -> np.ndarray:
        if score in self._of_placements(model):
            return self.people.average(self._of_placements(model)[score])
        return self._distance(model, score, lambda places: np.linalg.norm(places - self.people.means, axis=1))

    def _resampled(self, model: str, score: str) -> np.ndarray:
        if score in self._of_placements(model):
            return self._bootstrap.of_shares(self._of_placements(model)[score])
        return self._distance(model, score, self._bootstrap.from_mean)

    def _distance(self, model: str, score: str, of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """What `of` makes of a model's (M, 2) places, and for its share of blank draws, of the worst guesses."""
        own, blank = of(self.places(model, score == "mode_distance")), self._blank[self.original(model)]
        if not blank.any():
            return own
        worst = of(blanks.at_worst(np.full((len(blank), 2), np.nan), self.people.means, self.study.frame))
        return np.asarray((own.T + blank * (worst - own).T).T)

    @cached_property
    def _halves(self) -> halves.Halves:
        return halves.Halves(self.people, self.likelihood)

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self.people, list(self.design["source_object"]), list(self.design["target_object"]))

    def _by_condition(self, values: np.ndarray, resampled: np.ndarray | None = None) -> pd.DataFrame:
        rows = []
        for condition, mask in self.conditions.items():
            estimate = pd.Series(values[mask]).mean()
            spread = np.empty(0) if resampled is None else self._bootstrap.over_markers(resampled, mask)
            rows.append((condition, int(mask.sum()), estimate, *interval(estimate, spread)))
        return pd.DataFrame(rows, columns=["condition", "markers", "estimate", "low", "high"])

    def _ceiling(self, score: str) -> np.ndarray:
        if score == "log_likelihood":
            return self.people.average(self.likelihood.of_others(self.people))
        return np.zeros(len(self.people.keys)) if score == "energy_distance" else self.people.mean_noise

    def table(self, score: str) -> pd.DataFrame:
        """`model`, `condition`, `markers`, `estimate` and its 95% interval `low` to `high`; then the references."""
        if score not in self._tables:
            self._tables[score] = self._table(score)
        return self._tables[score]

    def _table(self, score: str) -> pd.DataFrame:
        parts = {
            name: self._by_condition(self.per_marker(name, score), self._resampled(name, score))
            for name in self.listed(score)
        }
        parts |= {
            CEILING: self._by_condition(self._ceiling(score)),
            HALVES: self._by_condition(self._halves.score(score)),
        }
        table = pd.concat(parts, names=["model", None]).reset_index("model").reset_index(drop=True)
        return table.assign(low=table["low"].clip(lower=0)) if score in _NEVER_NEGATIVE else table

    def summary(self, score: str) -> pd.DataFrame:
        """`table` with a row a model and a column a condition, and the interval of `all` in `low` and `high`.

        Beside the distance of a density's mean is that of its `top mode`.
        """
        table = self.table(score)
        wide = table.pivot_table("estimate", "model", "condition", sort=False)
        overall = table[table["condition"] == "all"].set_index("model")[["low", "high"]]
        dense = [name for name in self.listed(score) if name in self._points and "mode_x" in self._points[name]]
        if score == "mean_distance" and dense:
            modes = {name: self.per_marker(name, "mode_distance").mean() for name in dense}
            overall["top mode"] = pd.Series(modes | {HALVES: pd.Series(self._halves.score("mode_distance")).mean()})
        levels = wide.drop(columns="all").rename(columns={name: f"{name} (level)" for name in ("model", *overall)})
        return wide[["all"]].join(overall).join(levels).reset_index()

    def overview(self) -> pd.DataFrame:
        """A row a model, over all markers, the least energy distance first; `low` and `high` are its interval.

        A point model is listed once, blurred.
        """
        names = [name for name in self.ranked("energy_distance") if name + BLURRED not in self._blurred]
        table = (
            self.summary("energy_distance").set_index("model").loc[[*names, *self.references], ["all", "low", "high"]]
        )
        for score in ("mean_distance", "log_likelihood"):
            references = [self._ceiling(score).mean(), pd.Series(self._halves.score(score)).mean()]
            table[score] = [*(self.per_marker(name, score).mean() for name in names), *references]
        return table.rename(columns={"all": "energy_distance"}).reset_index()

    def notes(self) -> list[str]:
        """A sentence for each model that the tables don't list, and one for any answers that are not scored."""
        twins = [
            f"{name} gave just the answers of {twin}, so it has no row of its own." for name, twin in self.twins.items()
        ]
        later = (
            f"Distances and bits are against each person's first answer to a marker, not {self._later:,} later ones."
        )
        return [*twins, later] if self._later else twins

    def warnings(self) -> list[tuple[str, str]]:
        """A model's name and a sentence, wherever one left something out or is too close to be believed."""
        return [(name, sentence) for name in self.predictions for sentence in self._warnings(name)]

    def _warnings(self, name: str) -> Iterator[str]:
        keys, refusals = self.missing[name], self._points[name].get("no_analogy")
        if name in self.excused or (self._blank[name] == 1).any():
            listed = ", ".join(f"{item} ({marker})" for item, marker in keys[:8])
            listed += f" and {len(keys) - 8:,} more" if len(keys) > 8 else ""
            cost = _EXCUSED if name in self.excused else _BLANKS
            yield f"{name} has no answer for {len(keys):,} markers: item {listed}. {cost}"
        if partly := (self.blank(name) & (self._blank[name] < 1)).sum():
            yield f"{name} has blank draws for {partly:,} markers. {_BLANKS} Those markers' top modes count as blank."
        if refusals is not None and (lacking := (refusals.isna() & ~self.blank(name)).sum()):
            yield (
                f'{name} gives no chance of "no analogy" for {lacking:,} markers, so it has no no_analogy_r in the '
                "conditions that they belong to."
            )
        if self.beats_ceiling(name):
            yield (
                f"{name} beats the noise ceiling: it is closer to these participants than a perfect model of people "
                "would be. It has probably seen their answers."
            )

    def beats_ceiling(self, model: str) -> bool:
        """Whether, on the markers that it answered, a model is better than a perfect one by three standard errors.

        The same participants answer many markers, so a perfect model's luck is shared among them. The margins allow for
        that. For the energy distance it is a quarter of what the placements would gain as their own model.
        """
        people, answered = self.people, ~self.blank(model)
        limits = {
            "mean_distance": 0.6 * people.mean_noise,
            "energy_distance": -0.5 * people.average(people.to_others) / people.counts,
        }
        leads = [(limit - self.per_marker(model, score))[answered] for score, limit in limits.items()]
        return any(len(lead) > 2 and lead.mean() > 3 * lead.std(ddof=1) / np.sqrt(len(lead)) + 1e-9 for lead in leads)

    def difference(self, first: str, second: str, score: str) -> pd.DataFrame:
        """The first model's score less the second's, by condition, with its paired interval."""
        return self._by_condition(
            self.per_marker(first, score) - self.per_marker(second, score),
            self._resampled(first, score) - self._resampled(second, score),
        )

    def correlations(self) -> pd.DataFrame:
        """Pearson's r over markers between what a model predicts and what people did, by condition.

        `distance_r` is the paper's: the model's distance from the human mean against people's. `spread_r` and
        `no_analogy_r` need a model that predicts those. Leaving markers out could raise any r, so a condition in
        which a model left one out has none. After the models come half of the people, the ceiling that people's
        reliability sets, and what the first factor's level alone predicts.
        """
        rows, people = [], self.people
        for name in self.listed("mean_distance"):
            given = self._points[name].reindex(columns=["spread", "no_analogy"])
            given.loc[self.blank(name)] = np.nan
            pairs = [
                (np.where(self.blank(name), np.nan, self.per_marker(name, "mean_distance")), people.spread),
                (given["spread"].to_numpy(), people.spread),
                (given["no_analogy"].to_numpy(), people.refusal_rate),
            ]
            for condition, mask in self.conditions.items():
                rows.append((name, condition, *(pearson(a[mask], b[mask]) for a, b in pairs)))
        split = {condition: self._halves.correlations(mask) for condition, mask in self.conditions.items()}
        rows += [(HALVES, condition, *found) for condition, found in split.items()]
        for condition, (_, spread, refusals) in split.items():
            rows.append((CEILING, condition, *map(halves.ceiling, (spread, spread, refusals))))
        if self._first_factor.any():
            observed = map(pd.Series, (people.spread, people.spread, people.refusal_rate))
            rows.append(
                (
                    CONDITION,
                    "all",
                    *(pearson(each.groupby(self._first_factor).transform("mean"), each) for each in observed),
                )
            )
        return pd.DataFrame(rows, columns=["model", "condition", "distance_r", "spread_r", "no_analogy_r"])

    def choices(self) -> pd.DataFrame | None:
        """In a study of forced choices, each model's `bits` above guessing, and how often its `likeliest` was taken."""
        if self.study.choices.empty:
            return None
        placed = self.responses[~self.responses["no_analogy"]].merge(self.design[KEYS])
        names = self.listed("mean_distance")
        table = forced_choice.table(self.study, placed, {name: self.predictions[name] for name in names})
        return forced_choice.scores(table, names)

    def disagreements(self, first: str, second: str, score: str) -> pd.DataFrame:
        """Every marker with both models' scores, the largest difference first."""
        a, b = self.per_marker(first, score), self.per_marker(second, score)
        apart = np.linalg.norm(self.places(first) - self.places(second), axis=1)
        blank = self.blank(first) | self.blank(second)
        table = self.design.assign(first=a, second=b, difference=a - b, apart=np.where(blank, np.nan, apart))
        return table.sort_values("difference", key=abs, ascending=False, kind="stable").reset_index(drop=True)
