"""Pages through many figures. None waits for a rerun, and the neighbours are fetched ahead."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import streamlit as st

from visipam.plots.panels import data_url
from visipam.ui.session import address
from visipam.ui.session.part import Part
from visipam.ui.widgets import bound, direct
from visipam.ui.widgets.downloads import offer

_JS = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
_CSS = """
nav { display: flex; gap: 0.5rem; align-items: center; margin-bottom: 0.6rem; }
select, button {
    font: inherit; color: inherit; background: none; cursor: pointer; height: 2.3rem; padding: 0 0.8rem;
    border: 1px solid var(--st-border-color); border-radius: 0.5rem;
}
select { margin-left: 0.4rem; max-width: 20rem; }
button:hover, select:hover { border-color: var(--st-primary-color); }
.sheet { max-width: 1100px; transition: opacity 0.1s 0.3s; }
.stale { opacity: 0.4; }
p { margin: 0 0 0.4rem; }
p span { color: var(--st-gray-text-color); margin-left: 0.6rem; }
svg { display: block; }
a { color: inherit; display: inline-block; margin: 0.6rem 1.2rem 0 0; font-size: 0.9rem; }
table { border-collapse: collapse; margin-top: 0.6rem; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.25rem 0.8rem; text-align: right; border-bottom: 1px solid var(--st-border-color); }
"""
_HTML = """
<nav>
<label>{}<select></select></label><button class="previous">‹ Previous</button><button class="next">Next ›</button>
</nav>
<div class="sheet"></div>
"""


@dataclass(eq=False)
class Pages:
    """Make one for each full rerun: the browser then drops the pages that it holds."""

    names: list[str]
    html: Callable[[str], str]
    """A name's page. All text in it must have been escaped."""
    pdf: Callable[[str], bytes]
    edition: str = field(default_factory=lambda: uuid.uuid4().hex)
    sent: bool = False


def downloads(name: str, csv: str) -> str:
    """Links for a page, which save its figure and a table. They need no server, so they always match what is shown."""
    file, table = escape(name), data_url(csv.encode(), "text/csv")
    return f'<a class="svg" href="#" download="{file}.svg">↓ SVG</a><a href="{table}" download="{file}.csv">↓ CSV</a>'


@address.fragment
def show_pager(pages: Pages, part: Part, key: str) -> None:
    """A fragment, so that paging runs nothing else. The open page's name is the part's field `key`."""
    widget = bound.key_for(f"{key}-pager", (id(part), address.visit().arrivals))
    request = st.session_state.setdefault(f"{widget}-request", {"number": 0})

    def receive() -> None:
        held = bound.held(widget)
        if held and held.request and held.request["number"] > request["number"]:
            request.update(held.request)
            bound.action(setattr)(part, key, request["name"])

    def page(asked: dict[str, str]) -> str | None:
        return pages.html(asked["name"]) if asked["edition"] == pages.edition and asked["name"] in pages.names else None

    name = bound.one_of(key, getattr(part, key), None, pages.names)
    data = {"edition": pages.edition, "names": pages.names, "name": name, "answered": request["number"]}
    data |= {"url": direct.offer(f"{key}-pager", page), "html": None if pages.sent else pages.html(name)}
    component = st.components.v2.component(
        f"visipam_{key}_pager", html=_HTML.format(escape(key.title())), css=_CSS, js=_JS
    )
    component(key=widget, data=data, on_request_change=receive)
    pages.sent = True
    offer("PDF", f"{key}-{name}.pdf", lambda: pages.pdf(name), key=f"save-{key}", help="At a journal's size")
