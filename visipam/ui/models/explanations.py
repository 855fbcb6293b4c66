"""The Models page's tab on why the dense model works."""

import functools

import streamlit as st

from visipam.evaluation.comparison import SCORES, Comparison
from visipam.plots import explanations as plots
from visipam.progress import Progress
from visipam.ui.models.tables import people_of, show_scored_table
from visipam.ui.session import session
from visipam.ui.widgets import jobs
from visipam.ui.widgets.bound import bind
from visipam.ui.widgets.display import show_figure

TERMS, PERSON = "Each family of terms", "Knowing the person"
_CAPTIONS = {
    TERMS: "visipam-dense is fitted to this study again without each family of terms, with each item's objects "
    "held out. The bars are paired 95% intervals.",
    PERSON: "visipam-dense learns a person's reading from their other trials, none of which shows the item's objects. "
    "It is scored between unlike objects. The bars are 95% intervals over participants.",
}


def _explained(question: str, comparison: Comparison, progress: Progress) -> dict:
    from visipam.training.dense import explanations

    explain = explanations.of_terms if question == TERMS else explanations.of_people
    return explain(comparison.study, comparison.responses, progress)


def show(comparison: Comparison, score: str) -> None:
    page, simulated = session().models, comparison.study.simulated
    question = bind(st.radio, page, "explain", "What adds what", list(_CAPTIONS), horizontal=True, then=page.stop_refit)
    st.caption(_CAPTIONS[question])
    if not bind(st.toggle, page, "refitting", "Refit, which takes a minute or two"):
        return
    work = functools.partial(_explained, question, comparison)
    if (
        tables := jobs.ready(
            ("explain", *people_of(comparison.study, comparison.responses), question), "Refitting", work, slot="explain"
        )
    ) is None:
        return
    if question == PERSON:
        show_figure(plots.gains(tables["gains"], simulated=simulated), "gain-by-trials")
    else:
        losses = tables["losses"]
        score = score if score in set(losses["score"]) else "energy_distance"
        shown = losses[(losses["score"] == score) & (losses["condition"] == "all")].iloc[1:]
        show_figure(plots.losses(shown, SCORES[score], simulated=simulated), "term-ablation")
    for name, table in tables.items():
        show_scored_table(comparison, table, name)
