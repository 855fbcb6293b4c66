import streamlit as st

from visipam.analysis import notes
from visipam.ui.session import session
from visipam.ui.statistics import participants, saving, sections, shown
from visipam.ui.widgets import bound, studies
from visipam.ui.widgets.results import show_warnings
from visipam.ui.widgets.study_models import pick_models

SECTIONS = {**sections.tabs(), "Participants": participants.show_participants, "Save and export": saving.show_export}

study = studies.pick_study()
st.header("Statistics", help="Do the paper's effects hold, under my exclusions, in my data?")
measure_slot, models_slot = st.sidebar.container(), st.sidebar.container()
base = studies.analysis_of(study, studies.pick_exclusions(study), studies.pick_filters(study))
saving.pick_saved()
show_warnings(saving.reopening_warnings(study))
base.require_responses()
with models_slot:
    models = pick_models(study)
with measure_slot:
    picked = shown.pick(base, models)
picked.analysis.require_responses()
show_warnings([*picked.mistakes, *notes.of(picked.analysis)])
sections.show_summary(picked.analysis)

section, tab = bound.tabs(session().statistics, "section", SECTIONS)
with tab:
    SECTIONS[section](picked)
