"""The URL: read into the session when a visitor arrives or goes Back, and written from it on every run.

Streamlit's own `query_params` adds an entry to the history for each write, which traps Back. So `address.js` writes.
"""

import contextlib
import functools
import itertools
import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ParamSpec
from urllib.parse import parse_qs, urlencode
from weakref import WeakValueDictionary

import streamlit as st

from visipam import heap
from visipam.ui import internals
from visipam.ui.routes import Offers
from visipam.ui.session.model import Session, kept, session
from visipam.ui.session.part import Part

_JS = "".join(Path(__file__).with_name(name).read_text("utf-8") for name in ("address.js", "clicks.js"))
_CSS = Path(__file__).with_name("page.css").read_text("utf-8")
Arguments = ParamSpec("Arguments")
_by_token: WeakValueDictionary[str, Session] = WeakValueDictionary()
"""Streamlit keeps a closed tab's session for two minutes, which is when a reload may take it over."""


@dataclass(eq=False)
class Visit:
    """Where a browser's tab is, and what it is to be told."""

    token: str = field(default_factory=lambda: secrets.token_urlsafe(16))
    page: str | None = None
    unread: str | None = None
    """A query that Back has brought, until it is read."""
    arrivals: int = 0
    runs: int = 0
    writes: Iterator[int] = field(default_factory=itertools.count)
    leaving_for: str | None = None
    sent_here: bool = False
    """Whether another page opened this one by `go_to`, until this one has dealt with that."""
    from_link: bool = False
    """Whether nothing has been changed since an address was read."""
    changed_in: int = -1
    """The run that the last change followed."""
    page_behind: bool = False
    """Whether a fragment's run has brought a change from elsewhere, which the whole page must be run to show."""
    notices: list[str] = field(default_factory=list)
    """Shown above the page until the next change."""
    lacking: list[str] = field(default_factory=list)
    """What a link asks for and this run's widgets don't offer."""
    waiting: bool = False
    """Whether this run has left out something that is still being computed."""

    @property
    def messages(self) -> list[str]:
        return [*self.notices, *(self.lacking if self.from_link and not self.waiting else ())]


def visit() -> Visit:
    return kept(Visit)


def notify(words: str) -> None:
    """Tell the visitor, above the page, what a link lacks or why a change was refused."""
    if words not in visit().notices:
        visit().notices.append(words)


@contextlib.contextmanager
def beyond_a_link(part: Part, flag: str, words: str) -> Iterator[None]:
    """For what no address can hold. The block sets the part's `flag` if it shows the thing, and the address holds that.

    Whoever follows a link with the flag, and is not shown the thing, gets the `words`.
    """
    linked = getattr(part, flag)
    setattr(part, flag, False)
    yield
    if linked and not getattr(part, flag) and visit().from_link:
        notify(words)


def go_to(page: str) -> None:
    """From a callback: open another page, on whatever the session now holds."""
    visit().leaving_for = page


def begin() -> None:
    """First in each run, since a newer click may stop it at any call of Streamlit's."""
    now = visit()
    if now.token not in _by_token and now.page is None:
        if before := _by_token.pop(str(st.context.cookies.get("visipam-tab")), None):
            internals.streamlit_state()[Session.__qualname__] = before
        _by_token[now.token] = session()
    now.runs, now.lacking, now.waiting, now.page_behind = now.runs + 1, [], False, False
    if internals.came_by_history():
        now.unread = internals.query_string()


def read(page: str) -> None:
    """The menu's links have no query, and leave the session as it is."""
    now = visit()
    if now.unread is None and page == now.page:
        return
    query = now.unread if now.unread is not None else internals.query_string() or None
    asked_for = now.leaving_for == page
    if page != now.page:
        kept(Offers).handlers.clear()
    now.page, now.unread, now.leaving_for, now.arrivals = page, None, None, now.arrivals + 1
    now.from_link, now.notices, now.sent_here = query is not None and not asked_for, [], asked_for
    if query is not None and not asked_for:
        now.notices = session().from_url(page, parse_qs(query, keep_blank_values=True))


def write(place: str) -> None:
    """`place` tells apart the calls in one run."""
    now = visit()
    page = now.leaving_for or now.page or "home"
    data = {
        "token": now.token,
        "offers": kept(Offers).url,
        "number": next(now.writes),
        "arrival": now.arrivals,
        "run": now.runs,
        "drawn": place != "before",
        "on": now.page,
        "page": page,
        "query": urlencode(session().to_url(page), doseq=True),
    }
    st.components.v2.component("visipam_address", js=_JS, css=_CSS, isolate_styles=False)(
        key=f"address-{place}", data=data
    )


def fragment(show: Callable[Arguments, None]) -> Callable[Arguments, Any]:
    """`st.fragment`, for one whose controls change the session."""

    @functools.wraps(show)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        if visit().page_behind:
            st.rerun()
        visit().runs += internals.in_fragment_run()
        show(*arguments, **options)
        write(show.__name__)
        heap.release_soon()

    return st.fragment(run)
