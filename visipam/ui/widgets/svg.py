"""A figure that is plain SVG, with its download."""

import streamlit as st

from visipam.plots import svg as plots
from visipam.plots.panels import Sheet
from visipam.ui.widgets.display import offer_print
from visipam.ui.widgets.downloads import offer

_JS = """
export default function ({ data, parentElement }) {
    parentElement.querySelector("div").innerHTML = data.svg;
}
"""


def show_svg(svg: str, name: str) -> None:
    _inline(svg, name)
    offer("SVG", f"{name}.svg", lambda: svg)


def show_sheet(sheet: Sheet, name: str) -> None:
    """With buttons that save it at a journal's size."""

    def paint(file_format: str) -> bytes:
        from visipam.plots.paper_figure import paper_figure

        return paper_figure(sheet, file_format)

    _inline(plots.svg(sheet), name)
    offer_print(name, paint)


def _inline(svg: str, name: str) -> None:
    """Inline, so that its marks have tooltips. All text in it must have been escaped."""
    component = st.components.v2.component(
        "visipam_svg", html="<div></div>", css="svg { display: block; max-width: 1100px }", js=_JS
    )
    component(key=f"figure-{name}", data={"svg": svg})
