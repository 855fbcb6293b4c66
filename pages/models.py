import streamlit as st

from visipam.ui.models import ask, explanations, fitting, photo_table, sections, tangrams
from visipam.ui.session import session
from visipam.ui.widgets import bound, studies

SECTIONS = {
    "Closest to people": sections.show_ranking,
    "Two models": sections.show_two_models,
    "Part to part": sections.show_parts,
    "Fit": fitting.show,
    "Sweeps": sections.show_sweep,
    "Layers": sections.show_layers,
    "Why it works": explanations.show,
    "Ask a chat model": lambda comparison, _: ask.show(comparison.study),
}

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.header("Models", help="Which model is closest to people, and is the difference real?", anchor=False)
    against = bound.bind(
        st.segmented_control,
        session().models,
        "against",
        "Against",
        ["People", "Photos", "Tangrams"],
        required=True,
        label_visibility="collapsed",
    )

if against == "Photos":
    photo_table.show()
elif against == "Tangrams":
    tangrams.show()
elif (study := studies.pick_study()).responses.empty:
    st.info("This study has no responses yet, so models can't be scored. A chat model can already take its task.")
    ask.show(study)
elif comparison := sections.pick_comparison(study):
    score = sections.pick_score(comparison)
    view, tab = bound.tabs(session().models, "view", SECTIONS)
    with tab:
        SECTIONS[view](comparison, score)
