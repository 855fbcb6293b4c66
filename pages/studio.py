import streamlit as st

from visipam.ui.session import address, session
from visipam.ui.studio import actions, bringing, collecting, items, objects, planning, saved, sharing, task
from visipam.ui.studio.draft import pick_draft
from visipam.ui.widgets import bound

STEPS = {
    "Objects": "Add shapes or pictures, and click the places on each source where a marker may go.",
    "Items": "Choose the pairs, views and factors, see what the models predict, and save the study.",
    "Task": "Write what participants read. Every change is kept as you make it.",
    "Plan": "Rehearse with simulated participants, work out the power, and draft a preregistration.",
    "Collect": "Run participants, and watch them come in.",
    "Bring data": "Add responses that were collected with another program.",
    "Share": "A study travels as one zip.",
}
OF_THE_DRAFT = {"Objects": objects.show, "Items": items.show, "Task": task.show}
OF_A_STUDY = {"Plan": planning.show, "Collect": collecting.show, "Bring data": bringing.show, "Share": sharing.show}

st.header("Studio", help="How do I make stimuli and run my own study?")
saved.resume()
actions.finish()
state = session().studio
step, tab = bound.tabs(state, "step", STEPS)
words = "This link was made with an uploaded file, which stays in the tab that it was uploaded to."
with address.beyond_a_link(state, "upload", words):
    state.upload = state.shows_upload(session().study)
with tab:
    st.caption(STEPS[step])
    if step in OF_THE_DRAFT:
        OF_THE_DRAFT[step](pick_draft())
    else:
        OF_A_STUDY[step]()
