"""The app's pages, and what is done around each."""

import streamlit as st

from visipam import heap, paths
from visipam.errors import UserError
from visipam.ui.session import address
from visipam.ui.widgets.feedback import plain, show_error

PAGES = {
    "home": ":material/home:",
    "map": ":material/compare_arrows:",
    "schemas": ":material/hub:",
    "items": ":material/grid_view:",
    "statistics": ":material/functions:",
    "models": ":material/leaderboard:",
    "studio": ":material/science:",
    "triads": ":material/category:",
}
_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">
<path d="M5 11 11 5" stroke="#1f2937" stroke-width="2"/><circle cx="4" cy="12" r="4" fill="#e02424"/>
<rect x="9" y="0" width="7" height="7" fill="#12a150"/></svg>"""
"""Streamlit would fetch a Material icon for the tab from Google."""


def navigate() -> None:
    """Run the page that the URL names. A `UserError` that reaches here is shown as a message."""
    address.begin()
    st.set_page_config(layout="wide", page_icon=_ICON)
    folder = paths.bundled("pages")
    pages = [
        st.Page(folder / f"{name}.py", title=name.title(), icon=icon, default=name == "home")
        for name, icon in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    address.read(page.title.lower())
    st.set_page_config(page_title=f"{page.title} · visiPAM")
    address.write("before")
    if address.visit().leaving_for:
        return
    notices = st.empty()
    try:
        page.run()
    except UserError as error:
        show_error(error)
    finally:
        heap.release_soon()
    if words := address.visit().messages:
        box = notices.container(key="notice" if address.visit().from_link else "refusal")
        box.warning("  \n".join(map(plain, words)), icon=":material/info:")
    address.write("after")
