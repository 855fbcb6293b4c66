"""Step 5: serve or publish the task, watch participants come in, and delete one on request."""

from functools import partial

import streamlit as st

from visipam.analysis import erasing
from visipam.io.shell import command_line
from visipam.progress import Progress
from visipam.study.responses import changes
from visipam.ui.session import address, session
from visipam.ui.studio import actions, launcher, publishing
from visipam.ui.studio.saved import Chosen, pick_saved
from visipam.ui.widgets import bound
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import errors_here


def show() -> None:
    chosen = pick_saved()
    here, elsewhere = st.columns(2, border=True)
    with here:
        _serve_here(chosen)
    with elsewhere:
        st.markdown("**On other computers**")
        st.caption("Run this in a terminal. Send participants to this computer's address, ending in ?participant=ID.")
        st.code(command_line("visipam", "collect", chosen.name, "--address", "0.0.0.0"), None, wrap_lines=True)
    publishing.show_publishing(chosen)
    _show_progress(chosen)
    analyse = partial(address.go_to, "statistics")
    bound.button("Analyse", "analyse", analyse, icon=":material/functions:", disabled=chosen.is_copied)
    _manage(chosen)


def _serve_here(chosen: Chosen) -> None:
    def start(progress: Progress) -> str:
        progress(0, "Starting")
        launcher.start(chosen.prepare(progress))
        return "The task is open."

    st.markdown("**On this computer**")
    if url := launcher.address(chosen.folder):
        st.caption("It runs until you stop it or quit the app. Each tab that you open is a new participant.")
        with st.container(horizontal=True):
            st.link_button("Take part", url, type="primary", icon=":material/open_in_new:")
            bound.button("Stop", "stop", partial(launcher.stop, chosen.folder), on=chosen.name, icon=":material/stop:")
        return
    st.caption("Try the task yourself, or run participants in the lab.")
    actions.button("Start collecting", "start", start, on=chosen.name, type="primary", icon=":material/play_arrow:")


@st.fragment(run_every=2)
def _show_progress(chosen: Chosen) -> None:
    with errors_here():
        if (table := changes.roster(chosen.folder)).empty:
            st.caption("No one has begun yet. Participants appear here as they do, and when you import them.")
            return
        with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
            st.metric("Begun", len(table), width="content")
            st.metric("Finished", int(table["finished"].sum()), width="content")
            st.metric("Trials saved", int(table["done"].sum()), width="content")
        table.insert(1, "progress", 100 * table["done"] // table["trials"])
        bar = {
            "progress": st.column_config.ProgressColumn(format="%d%%", min_value=0, max_value=100),
            "last_seen": "last seen",
            "level": "group" if any(table["level"]) else None,
            "sessions": "sessions done" if table["sessions"].ne(table["finished"].astype(int)).any() else None,
            "missed": "missed deadlines" if table["missed"].any() else None,
        }
        show_table(table, "progress", column_config=bar, placeholder="")


def _manage(chosen: Chosen) -> None:
    page = session().studio

    def erase(participant: str, only: changes.Source | None, progress: Progress) -> str:
        erased = erasing.erase(chosen.folder, participant, only)
        page.participant = ""
        return erased

    def link() -> None:
        page.link = chosen.name, page.participant.strip(), changes.resume_link(chosen.folder, page.participant.strip())

    with st.expander("Delete a participant, or let one go on in another browser"), errors_here():
        participant = bound.bind(st.text_input, page, "participant", "Participant's id", width=300).strip()
        found, on = changes.named(chosen.folder, participant) if participant else {}, (chosen.name, participant)
        with st.container(horizontal=True):
            with st.popover("Delete", icon=":material/delete:", disabled=not found, key=bound.key_for("deleting", on)):
                st.write(plain(f"This erases the answers of {participant} for good."))
                both = len(found) > 1
                actions.button("Erase both" if both else "Erase", "erase", partial(erase, participant, None), on=on)
                for source, name in found.items() if both else ():
                    job = partial(erase, participant, source)
                    actions.button(f"Only the {source} {plain(name)}", f"erase-{source}", job, on=on)
            bound.button("New link", "link", link, on=on, icon=":material/link:", disabled="collected" not in found)
        if page.link and page.link[:2] == on:
            st.code(page.link[2], None)
            st.caption("Add this to the study's address. The browser in which they began no longer resumes.")
