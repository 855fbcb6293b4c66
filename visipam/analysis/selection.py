"""The responses that an analysis is of, once exclusions and filters are applied, and where their placements lie."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from visipam.analysis import blanks, clusters, distances, exclusions, readings
from visipam.analysis.distances import MARKER
from visipam.analysis.individuals import Individuals
from visipam.analysis.settings import Settings
from visipam.errors import UserError
from visipam.study.study import Study

TO_CLUSTERS = ("clusters", "all-clusters", "held-out")
"""The measures under which `Selection.distances` are to the nearest cluster."""


def filter_options(study: Study) -> dict[str, list[str]]:
    """The columns that `Settings.filters` can name, and their values."""
    return {
        **{name: list(study.levels(name)) for name in (*study.item_factors, *study.trial_factors)},
        **{name: sorted(study.items[name].unique()) for name in ("source_object", "target_object")},
        "part": sorted(set(study.markers["part"].dropna()) - {""}),
        "item": list(study.items.index),
    }


@dataclass(frozen=True, eq=False)
class Selection:
    """Each result is computed when first asked for, and kept."""

    study: Study
    settings: Settings = field(default_factory=Settings)
    answers: pd.DataFrame | None = None
    """The `item`, `marker`, `x` and `y` of the model that the settings name, for the measure `model`."""
    real_ids: Mapping[str, str] | None = None
    """Where the ids are pseudonyms, those that they stand for, so that the same people share a fold."""

    def under(self, **changes: object) -> Self:
        """The same study with some other settings."""
        settings = replace(self.settings, **changes)  # type: ignore[arg-type]
        return self if settings == self.settings else replace(self, settings=settings)

    @cached_property
    def kept(self) -> exclusions.Kept:
        return exclusions.apply(self.study, self.settings.exclusions)

    @cached_property
    def selected(self) -> pd.DataFrame:
        """The `item`, `marker` and `part` of the markers that pass the filters."""
        markers, options = exclusions.with_design(self.study, self.study.markers), filter_options(self.study)
        for column, values in self.settings.filters.items():
            if column not in options:
                raise UserError(f"There is no {column!r} to filter by. Choose from: {', '.join(options)}.")
            if unknown := set(values) - set(options[column]):
                raise UserError(f"This study has no {column} {min(unknown)!r}.")
            markers = markers[markers[column].isin(values)] if values and column in markers else markers
        return markers[[*MARKER, "part"]]

    @cached_property
    def responses(self) -> pd.DataFrame:
        """The kept responses to the selected markers, on the selected occasions, "no analogy" included."""
        rows = self.kept.responses
        for name in self.study.trial_factors:
            rows = rows[rows[name].isin(levels)] if (levels := self.settings.filters.get(name)) else rows
        return rows.merge(self.selected, on=MARKER)

    @cached_property
    def placements(self) -> pd.DataFrame:
        return self.responses[~self.responses["no_analogy"]]

    def placements_of(self, item: str, marker: str) -> pd.DataFrame:
        """One marker's `participant`, `x` and `y`."""
        table, rows = self._by_marker
        return table.take(rows.get((item, marker), []))

    @cached_property
    def _by_marker(self) -> tuple[pd.DataFrame, dict]:
        return self.placements[["participant", "x", "y"]], self.placements.groupby(MARKER).indices

    @cached_property
    def clusters(self) -> clusters.Clusters:
        if self.study.unclustered is None or self.settings.measure in ("all-clusters", "held-out"):
            return clusters.find(self.placements)
        factor, level = self.study.unclustered
        return clusters.find(self.placements, self.placements[factor] != level)

    @cached_property
    def samples(self) -> pd.Series:
        """A number for each placement. Those that share one are of one marker, by one group, on one occasion."""
        keys = [*MARKER, *self.study.between, *self.study.trial_factors]
        return self.placements.groupby(keys, sort=False, dropna=False).ngroup()

    @cached_property
    def sharing_a_centre(self) -> pd.Series:
        """`samples`, each split by its marker's clusters where the measure is to clusters."""
        split = self.settings.measure in TO_CLUSTERS
        return 2 * self.samples + self.clusters.nearest["cluster"] if split else self.samples

    @cached_property
    def held_out(self) -> pd.DataFrame:
        ids = self.placements["participant"]
        rows = self.placements.assign(participant=ids.map(self.real_ids) if self.real_ids else ids)
        return clusters.held_out(rows, self.samples)

    @cached_property
    def distances(self) -> pd.DataFrame:
        """The placements, each with its `distance` to the mean of its own group's, or of its cluster of those."""
        if self.settings.measure == "held-out":
            return self.placements.assign(distance=self.held_out["clusters"]).dropna(subset="distance")
        return self.placements.assign(distance=distances.to_mean(self.placements, self.sharing_a_centre))

    @cached_property
    def individuals(self) -> Individuals:
        """From all the kept responses: no filter changes what kind of person somebody is."""
        return Individuals(self.kept.responses, readings.find(self.study, self.kept.placements))

    @property
    def readings(self) -> readings.Readings:
        return self.individuals.readings

    @property
    def groupings(self) -> list[str]:
        """What `grouping` takes."""
        return list(dict.fromkeys([*self.study.between, "kind"]))

    def grouping(self, by: str) -> dict[str, str]:
        """Each participant's level of a between factor, or their `kind`: empty where people are of one kind."""
        if by not in self.study.between:
            return self.individuals.kinds.to_dict()
        return self.responses.groupby("participant")[by].first().dropna().to_dict()

    @cached_property
    def markers(self) -> pd.DataFrame:
        """`distances.by_marker` for the selected markers."""
        return distances.by_marker(self.study, self.responses, self.distances).loc[self.selected.index]

    def model_distances(self, points: pd.DataFrame) -> pd.DataFrame:
        """`markers` with `model`: how far its `item`, `marker`, `x`, `y` are from the mean, or the nearest cluster."""
        placed = self.markers.query("placements > 0")
        centres = self.clusters.centres if self.settings.measure in TO_CLUSTERS else placed
        return distances.model_distances(placed, centres, points)

    def model_scores(self, points: pd.DataFrame) -> pd.DataFrame:
        """`model_distances`, with a row too for each marker that the model left `blank`. It costs the worst guess."""
        scored = self.model_distances(points).assign(blank=False)
        left = self.markers.query("placements > 0").drop(scored.index)
        if left.empty or blanks.excused(self.study, points):
            return scored
        means = left[["x", "y"]].to_numpy(float)
        worst = np.linalg.norm(blanks.at_worst(means * np.nan, means, self.study.frame) - means, axis=1)
        return pd.concat([scored, left.assign(model=worst, blank=True)]).sort_index()
