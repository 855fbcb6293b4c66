"""One analysis of one study: a measure of the selected responses, and its tests."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from visipam.analysis import anova, contrasts, crossed, design, distances, location, measures, sentences, spread
from visipam.analysis.selection import Selection
from visipam.errors import UserError
from visipam.study.study import Factor


class Analysis(Selection):
    """`Analysis(study, settings)`. Each result is computed when first asked for, and kept."""

    @cached_property
    def measure(self) -> measures.Measure:
        return measures.chosen(self.settings)

    @cached_property
    def measured(self) -> pd.DataFrame:
        """The responses that have a value of the measure, in its column."""
        self.measure.check(self.study, self.settings)
        values = self.measure.values(self).astype(float)
        return self.responses.assign(**{self.measure.column: values}).dropna(subset=self.measure.column)

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The factors that vary among these responses; for a measure that only some markers have, among those."""
        return design.varying(self.study.factors, self.measured if self.measure.of_some_markers else self.responses)

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Each participant's mean of the measure in each condition."""
        return distances.participant_means(self.measured, self.names, self.measure.column)

    @cached_property
    def paired(self) -> pd.DataFrame:
        """The placements as the test of spread takes them. A cluster's `weight` is its share of its marker's."""
        rows = self.placements.dropna(subset=self.names)
        samples = self.sharing_a_centre[rows.index]
        weights = samples.groupby(samples).transform("size") / samples.groupby(self.samples).transform("size")
        conditions = design.cell_numbers(self.factors, rows)
        return rows[["participant", "x", "y"]].assign(sample=samples, condition=conditions, weight=weights)

    @cached_property
    def spread(self) -> spread.Spread:
        """The distances between people's placements, in each cell of `factors`."""
        rows, conditions = self.paired, len(design.cells(self.factors))
        numbers = pd.factorize(rows["participant"])[0], rows["sample"].to_numpy(), rows["condition"].to_numpy()
        places, weights = rows[["x", "y"]].to_numpy(float), rows["weight"].to_numpy()
        return spread.estimate(places, *numbers, conditions, max(self.study.frame), weights)

    @cached_property
    def modelled(self) -> pd.DataFrame:
        """`measured`, for the tests of single responses. Spread's values are then the pseudo-values of its test."""
        if not self.measure.spread:
            return self.measured
        return self.placements.dropna(subset=self.names).assign(distance=self.spread.values).dropna(subset="distance")

    @cached_property
    def plain_anova(self) -> anova.Anova:
        """Of participants' means. For spread, it is the paper's."""
        return anova.anova(self.cells.dropna(subset=self.names), self.factors, self.measure.column)

    @cached_property
    def anova(self) -> anova.Anova:
        """The test of each effect. For spread, `p` is from `F_calibrated`, and the paper's `F` has `p_paper`."""
        plain = self.plain_anova
        if not (self.measure.spread and self.factors):
            return plain
        tests = self.spread.table(self.factors).set_index("effect")
        table = plain.table.set_index("effect").rename(columns={"p": "p_paper"}).reindex(tests.index).astype(float)
        table, obstacle = table.join(tests).reset_index(), ""
        if np.isnan(self.spread.means).any():
            condition = ", ".join(design.cells(self.factors)[np.isnan(self.spread.means).argmax()])
            obstacle = (
                f"There is no test of spread: no two people placed the same marker in the condition ({condition})."
            )
            table = table.dropna(subset="F")
        means = spread.in_pixels(self.spread.means, max(self.study.frame))
        return anova.Anova(table, int(self.spread.shares.any(axis=1).sum()), means, plain.missing, obstacle)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """The ANOVA's table, with the quasi-F for new participants and new objects: `F_objects` to `p_objects`."""
        try:
            both = crossed.table(self.random_effects)
        except UserError:
            both = crossed.table([])
        return self.anova.table.join(both.set_index("effect").astype(float).add_suffix("_objects"), on="effect")

    @property
    def sentence(self) -> str:
        found = self.anova
        return found.obstacle or sentences.of_effects(
            self.effects, found.means, self.factors, self.measure, found.participants
        )

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        return self.contrasts_of(self.settings.contrasts)

    def contrasts_of(self, texts: Sequence[str]) -> pd.DataFrame:
        cells = self.cells.dropna(subset=self.names)
        return contrasts.test(
            cells, self.factors, texts, self.measure.column, self.spread if self.measure.spread else None
        )

    @cached_property
    def location(self) -> dict[str, location.Location]:
        """For each factor, whether its levels' placements lie in other places. It is the same for any measure."""
        factors = design.varying(self.study.factors, self.responses)
        return {factor.name: location.test(self.study, self.placements, factor) for factor in factors}

    @cached_property
    def mean_distance(self) -> dict[str, float]:
        """`distances.overall_means` of the distances, whatever the measure."""
        return distances.overall_means(self.distances, self.study.factors, "distance")

    @cached_property
    def means(self) -> dict[str, float]:
        """The same for the measure."""
        return distances.overall_means(self.measured, self.study.factors, self.measure.column)

    def mean_of(self, factor: str, level: str) -> float:
        return self.means.get(f"{factor}={level}", self.means[level])

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """Each cell's counts, its "no analogy" rate, and the mean and SD of its participants' means."""

        def in_cells(rows: pd.DataFrame) -> pd.api.typing.DataFrameGroupBy:
            rows = rows.dropna(subset=self.names)
            return rows.groupby(design.cell_numbers(self.factors, rows))

        table = pd.DataFrame(design.cells(self.factors), columns=self.names)
        responses, people = in_cells(self.responses), in_cells(self.cells)[self.measure.column]
        counts = {
            "participants": people.size(),
            "responses": responses.size(),
            "placements": in_cells(self.placements).size(),
        }
        table = table.assign(**{name: count.reindex(table.index, fill_value=0) for name, count in counts.items()})
        summary = {self.measure.column: people.mean(), "sd": people.std()}
        return table.assign(no_analogy_rate=responses["no_analogy"].mean(), **summary)

    @cached_property
    def random_effects(self) -> list[crossed.Effect]:
        """Raises a `UserError` if the design has too few objects to generalise over."""
        return crossed.decompose(self.modelled, self.factors, column=self.measure.column)

    def require_responses(self) -> None:
        if self.study.responses.empty:
            raise UserError("This study has no responses yet.")
        if self.selected.empty:
            raise UserError("No marker passes these filters.")
        if self.kept.responses.empty:
            reasons = "; ".join(self.kept.dropped["reason"].unique()[:3])
            raise UserError(f"The exclusions drop every participant ({reasons}). Choose other exclusions.")
        if self.measure.spread and self.distances.empty:
            raise UserError("There is no placement to measure: nobody, or too few, moved these markers.")
        if self.measured.empty:
            raise UserError(f"None of these responses has a value of the measure: {self.measure.words}.")
