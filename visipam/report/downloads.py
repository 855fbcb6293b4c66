"""The files that an analysis can be saved as, for the command line and the page alike."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from visipam.analysis import exports, pseudonyms, saved
from visipam.analysis.results import Analysis
from visipam.io import tables
from visipam.report import document, public_archive

if TYPE_CHECKING:
    from visipam.evaluation.predictions import StudyPredictions

ITEMS_IN_A_ZIP = 24
"""Each takes most of a second and a megabyte, while the browser waits."""


@dataclass(frozen=True, eq=False)
class Downloads:
    """The report and the archive are made to be passed on, so they have pseudonyms unless `real_ids` is set."""

    analysis: Analysis
    models: Mapping[str, StudyPredictions]
    notes: str = ""
    real_ids: bool = False
    slow: tuple[str, ...] = ()
    """The slow sections that the report should have. The archive has them all."""

    @property
    def _points(self) -> dict[str, pd.DataFrame]:
        return {name: each.points for name, each in self.models.items()}

    @cached_property
    def _public(self) -> tuple[Analysis, str]:
        return pseudonyms.applied(self.analysis, self.notes, real_ids=self.real_ids)

    def report(self) -> str:
        analysis, notes = self._public
        return document.html(analysis, self._points, notes, self.slow)

    def archive(self) -> bytes:
        analysis, notes = self._public
        return public_archive.packed(analysis, self._points, notes)

    def record(self, name: str, study_name: str, chosen: Sequence[str]) -> saved.Saved:
        """The analysis to save. `chosen` are the models' names, which their labels may add to."""
        from visipam.evaluation.predictions import model_names
        from visipam.models.card import fitted_label

        usual = {fitted_label(each, fitted) for each in model_names(self.analysis.study) for fitted in (False, True)}
        added = {label: points for label, points in self._points.items() if label not in usual}
        rest = [
            each for each in chosen if not {each, fitted_label(each, True)} & {label.split(", ")[0] for label in added}
        ]
        return saved.of(self.analysis, name, study_name, rest, self.notes, added)

    def long(self) -> str:
        return tables.to_csv(exports.long(self.analysis, self._points))

    def wide(self) -> str:
        return tables.to_csv(exports.wide(self.analysis))

    def key(self) -> str:
        names = pseudonyms.key(self.analysis.study)
        return tables.to_csv(pd.DataFrame(list(names.items()), columns=["participant", "pseudonym"]))

    def figures(self, file_format: str) -> bytes:
        """A zip of the charts, and the heatmaps of the first items."""
        from visipam.report import figures

        with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
            for name, content in figures.files(self.analysis, self.models, file_format, most_items=ITEMS_IN_A_ZIP):
                archive.writestr(name, content)
        return file.getvalue()
