"""Visiting the app in a browser, and knowing when it has answered."""

import contextlib
from urllib.parse import urlencode

import pytest

WATCH = """
window.traffic = { last: 0, unanswered: false };
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (data) {
  this.onheard ??= (this.addEventListener("message", () => (traffic = { last: Date.now(), unanswered: false })), true);
  traffic = { last: Date.now(), unanswered: true };
  send.call(this, data);
};
"""
"""Streamlit says that it is running only once the server has said so. This also knows of a request on its way."""
_QUIET = """since => {
  const quiet = Date.now() - Math.max(since, window.traffic?.last ?? 0);
  const busy = "[data-testid=stProgress], [data-testid=stSpinner], [data-testid=stSkeleton], [data-stale=true]";
  const drawing = ({ shadowRoot: root }) =>
    root?.querySelector(".sheet:empty, .sheet.stale, .board[data-busy], .gallery:not([data-scene])");
  return quiet > (window.traffic?.unanswered ? 15000 : 450) && !document.querySelector(busy)
    && document.querySelector("[data-test-script-state=notRunning] [data-testid=stMain] .stElementContainer")
    && ![...document.querySelectorAll("[data-testid=stBidiComponentIsolated]")].some(drawing);
}"""


def settled(page, timeout=240):
    """Wait until the page has answered every click, and each background job has joined it."""
    page.wait_for_function(_QUIET, arg=page.evaluate("Date.now()"), polling=100, timeout=timeout * 1000)
    return page


def new_tab(browser, width=1400, height=1000):
    """In a browser of its own, which shares no cookie with another."""
    context = browser.new_context(viewport={"width": width, "height": height}, reduced_motion="reduce")
    context.set_default_timeout(60_000)
    context.add_init_script(WATCH)
    return context.new_page()


def choose(page, label, option):
    """In a select box or a multiselect."""
    box = page.get_by_role("combobox", name=label, exact=True).first
    box.click()
    box.fill(str(option))
    page.get_by_role("option", name=str(option)).first.click()
    page.keyboard.press("Escape")


def menu(page, name, **options):
    page.get_by_role("navigation").get_by_role("link", name=name).click(**options)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path()


@pytest.fixture
def arrive(browser, app_url):
    """`arrive("items", item=3)` is a new visitor's settled tab. It also takes a whole address."""
    pages = []

    def start(place, width=1400, **query):
        pages.append(page := new_tab(browser, width))
        page.goto(place if "://" in place else f"{app_url}/{place}?{urlencode(query, doseq=True)}".rstrip("?"))
        return settled(page)

    with contextlib.ExitStack() as stack:
        stack.callback(lambda: [page.context.close() for page in pages])
        yield start
        assert [words for page in pages for words in page.get_by_test_id("stException").all_inner_texts()] == []
