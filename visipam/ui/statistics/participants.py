"""The Statistics page's view of one participant's trials."""

import streamlit as st

from visipam.analysis import listings
from visipam.evaluation.predictions import StudyPredictions
from visipam.plots import statistics as plots
from visipam.plots.items import item_sheet
from visipam.ui.session import session
from visipam.ui.statistics.shown import Shown
from visipam.ui.widgets import jobs
from visipam.ui.widgets.bound import bind
from visipam.ui.widgets.display import show_figure
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import show_result
from visipam.ui.widgets.svg import show_sheet


def show_participants(shown: Shown) -> None:
    analysis, page = shown.analysis, session().statistics
    everyone = jobs.wait(("participants", analysis), "Analysing", lambda _: listings.participants(analysis))
    everyone = everyone.set_index("participant")
    name = bind(st.selectbox, page, "participant", "Participant", everyone.index, width=300)
    rows, reason = listings.one_participant(analysis, name), everyone.at[name, "dropped"]
    facts = f"Items: {rows['item'].nunique()}. “No analogy”: {rows['no_analogy'].sum()} of {len(rows)} responses."
    st.write(plain(f"{facts} {f'Dropped: {reason}.' if reason else 'Kept.'}"))
    show_figure(plots.participant_figure(rows, analysis.study.simulated), "participant")
    st.caption("Distances are to the mean placement of the participants who were kept.")
    show_result(analysis, rows, "participant", height=300)
    if len(rows):
        item = bind(st.selectbox, page, "their_item", "Their placements on item", rows["item"].unique(), width=300)
        theirs = {f"participant {name}": StudyPredictions(rows[~rows["no_analogy"]])}
        show_sheet(item_sheet(analysis, item, theirs), "participant-item")
    st.subheader("Everyone", anchor=False)
    show_result(analysis, everyone.reset_index(), "participants")
