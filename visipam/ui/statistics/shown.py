"""The analysis that the page shows: the sidebar's measure and the planned contrasts, on the shared exclusions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import streamlit as st

from visipam.analysis import parts
from visipam.analysis.measures import MEASURES
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Measure
from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.evaluation.predictions import StudyPredictions
from visipam.study.study import Study
from visipam.ui.session import session
from visipam.ui.widgets import jobs, study_models
from visipam.ui.widgets.bound import bind

_NAMES: dict[Measure, str] = {
    "mean": "Spread about the mean",
    "clusters": "Spread about clusters",
    "all-clusters": "Spread about clusters, all markers",
    "held-out": "Spread, cross-validated",
    "part": "The part chosen",
    "reading": "The reading",
    "refusal": "No analogy",
    "time": "Response time",
    "confidence": "Confidence",
    "model": "Distance from a model",
}


@dataclass(frozen=True, eq=False)
class Shown:
    analysis: Analysis
    base: Analysis
    """The same responses under the default measure. It keeps what no measure changes: location, and who people are."""
    models: Mapping[str, StudyPredictions]
    mistakes: tuple[str, ...]
    """Why each contrast that was left out can't be tested."""

    @property
    def points(self) -> dict[str, pd.DataFrame]:
        return {name: each.points for name, each in self.models.items()}


def computed(compute: Callable[..., Any], analysis: Analysis, *arguments: Any) -> Any:
    """Once for each analysis, behind a bar if it is slow."""
    return jobs.wait((compute, analysis, *arguments), "Analysing", lambda _: compute(analysis, *arguments))


def _offered(study: Study) -> list[Measure]:
    recorded = {"time": "response_time" in study.responses, "confidence": "confidence" in study.responses}
    has = recorded | {"part": bool(parts.names(study))}
    return [name for name in MEASURES if has.get(name, True)]


def pick(base: Analysis, models: Mapping[str, StudyPredictions]) -> Shown:
    """Draws the measure's controls here."""
    page, part, model = session().statistics, "", ""
    words = "What the ANOVA, the contrasts and the mixed model are of. Spread about the mean is the paper's."
    measure = bind(st.selectbox, page, "measure", "Measure", _offered(base.study), format_func=_NAMES.get, help=words)
    if measure == "part":
        part = bind(
            st.selectbox,
            page,
            "part",
            "Part",
            ["", *parts.names(base.study)],
            format_func=lambda name: name or "The most chosen",
        )
    if measure == "model":
        if study_models.waiting() and page.measured_from not in models:
            st.stop()
        model = bind(st.selectbox, page, "measured_from", "From the model", models) or ""
    measured = _measuring(base, measure, part, model, models.get(model))
    analysis, mistakes = _planned(measured, page.contrasts)
    return Shown(analysis, base, models, mistakes)


@memoized
def _measuring(base: Analysis, measure: Measure, part: str, model: str, answers: StudyPredictions | None) -> Analysis:
    analysis = base.under(measure=measure, part=part, model=model)
    return analysis if answers is None else replace(analysis, answers=answers.points)


@memoized
def _planned(analysis: Analysis, texts: tuple[str, ...]) -> tuple[Analysis, tuple[str, ...]]:
    usable, mistakes = [], []
    for text in texts:
        try:
            analysis.contrasts_of([text])
            usable.append(text)
        except UserError as error:
            mistakes.append(f"“{text}” is left out. {error}")
    return analysis.under(contrasts=tuple(usable)), tuple(mistakes)
