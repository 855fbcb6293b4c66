import streamlit as st

from visipam.stimuli.render import gl_advice
from visipam.ui.map import modes, objects, saving
from visipam.ui.session import session
from visipam.ui.session.map import MODES, PART_LISTS, SURFACE
from visipam.ui.widgets.bound import bind

state = session().map
state.begin(session().study)

with st.container(horizontal=True, vertical_alignment="bottom"):
    st.header("Where does this point go?", anchor=False)
    mode = bind(
        st.segmented_control,
        state,
        "mode",
        "What to map",
        MODES,
        required=True,
        label_visibility="collapsed",
    )
study = objects.pick_study()
layout = modes.Layout.make()
with st.sidebar:
    saving.offer_opening()

if sides := modes.pick_sides(study, layout):
    if mode == SURFACE:
        modes.show_surface(sides, layout)
    elif mode == PART_LISTS:
        modes.show_part_lists(sides, layout)
    else:
        modes.show_markers(sides, layout)

if advice := gl_advice():
    st.caption(advice)
