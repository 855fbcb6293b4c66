"""Step 7: send a study as one zip, or open one."""

import io

import streamlit as st
from streamlit.typing import UploadedFile

from visipam.progress import Progress
from visipam.study import archive
from visipam.study.responses import changes
from visipam.study.study import Study
from visipam.ui.session import session
from visipam.ui.studio import actions
from visipam.ui.studio.saved import pick_saved
from visipam.ui.widgets import bound
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain


def show() -> None:
    chosen = pick_saved(changing=False)
    sending, opening = st.columns(2, border=True)
    with sending:
        st.markdown(f"**Send {plain(chosen.name)}**")
        st.caption("One zip holds the objects, pictures, cameras, markers and task.")
        label = "With the responses, and participants' ids"
        responses = bound.bind(st.checkbox, session().studio, "with_responses", label)
        st.caption("For a public archive, with other ids in their place, use **Save and export** on Statistics.")
        file = f"{'study' if chosen.is_copied else chosen.folder.name}.zip"
        offer("Download the zip", file, lambda: _zipped(chosen.study, responses), type="primary", key="save-zip")
    with opening:
        st.markdown("**Open a colleague's study**")
        _open_zip()


def _open_zip() -> None:
    page = session().studio

    def take(files: list[UploadedFile]) -> None:
        page.zip, page.zip_as = (files[0].name, files[0].getvalue()), changes.name_for(files[0].name[:-4])

    bound.uploader("Zip", "zip", take, type="zip", label_visibility="collapsed")
    if (upload := page.zip) is None:
        return

    def unpack(progress: Progress) -> str:
        folder = changes.own_folder(page.zip_as)
        archive.unpack(io.BytesIO(upload[1]), upload[0], folder, progress)
        page.zip, page.step, session().study = None, "Collect", folder.name
        return f"Opened {folder.name}."

    bound.bind(st.text_input, page, "zip_as", plain(f"Keep {upload[0]} as"))
    actions.button("Open it", "open-zip", unpack, on=id(upload), type="primary")


def _zipped(study: Study, responses: bool) -> bytes:
    archive.pack(study, file := io.BytesIO(), responses=responses)
    return file.getvalue()
