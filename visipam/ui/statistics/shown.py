"""The analysis that the page shows: the sidebar's measure and the planned contrasts, on the shared exclusions."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from visipam.analysis import contrasts, measures
from visipam.analysis.measures import Measure
from visipam.analysis.results import Analysis
from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.evaluation.predictions import StudyPredictions
from visipam.ui.session import session
from visipam.ui.widgets import study_models
from visipam.ui.widgets.bound import bind, control

_WRITING = (
    "Choose one, or type your own: `angle: top vs front, side`, `angle: -1 -1 2`, `turn: quadratic`, or two joined by "
    "` & ` for an interaction."
)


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


def pick(base: Analysis, models: Mapping[str, StudyPredictions]) -> Shown:
    """Draws the controls of the measure and the contrasts here."""
    page, value = session().statistics, ""
    known = measures.available()
    titles = {name: each.title for name, each in known.items() if not each.lacking(base.study)}
    words = "What the ANOVA, the contrasts and the mixed model are of. Spread about the mean is the paper's."
    usual = measures.usual(base.study).measure
    measure = known[
        bind(st.selectbox, page, "measure", "Measure", titles, default=usual, format_func=titles.get, help=words)
    ]
    if option := measure.option:
        if not option.choices and study_models.waiting() and page.about.get(option.name) not in models:
            st.stop()
        offered = [*[""] * bool(option.unchosen), *(option.choices(base.study) if option.choices else models)]
        if not option.choices and (wanted := page.about.get(option.name)) and wanted not in models:
            offered.append(wanted)  # so that no other model's results take its place in silence
        value = control(
            st.selectbox,
            f"about-{option.name}",
            page.about.get(option.name),
            lambda value: setattr(page, "about", page.about | {option.name: value}),
            "From the model" if option.name == "model" else option.name.capitalize(),
            offered,
            format_func=lambda name: name or option.unchosen,
        )
    measured = _measuring(base, measure, value or "", models.get(value) if option and not option.choices else None)
    suggested = dict.fromkeys([*page.contrasts, *contrasts.suggested(measured.factors)])
    bind(st.multiselect, page, "contrasts", "Contrasts", suggested, accept_new_options=True, help=_WRITING)
    analysis, mistakes = _planned(measured, page.contrasts)
    return Shown(analysis, base, models, mistakes)


@memoized
def _measuring(base: Analysis, measure: Measure, value: str, answers: StudyPredictions | None) -> Analysis:
    analysis = base.under(measure=measure.name)
    if measure.option:
        settings = analysis.settings.choosing(measure.option.name, value)
        return replace(analysis, settings=settings, answers=answers.points if answers else None)
    return analysis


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
