"""Start-up, our own route, and what we use of Streamlit's internals."""

import asyncio
import queue
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import streamlit as st
from playwright.sync_api import expect
from support.app import downloaded, new_tab

from visipam import paths
from visipam.ui import internals, server

SCRIPT = """
import time
import streamlit as st
from visipam.errors import UserError
from visipam.ui import routes
from visipam.ui.session import address
from visipam.ui.widgets.downloads import offer

def refuse():
    raise UserError("It has no <b>rows</b>.")

def page():
    address.begin()
    address.write("before")
    name = st.text_input("Name")
    time.sleep(0.3)
    offer("Table", "größe #1.csv", lambda: f"name\\n{name}\\n")
    offer("Empty", "empty.csv", refuse)
    for number in range(3):
        st.fragment(lambda: st.progress(0.5), run_every=0.2)()
    address.write("after")

app = st.App(page, routes=[routes.route()])
"""


def test_the_internals_were_checked_with_this_streamlit():
    assert st.__version__.startswith(f"{internals.CHECKED_WITH}."), (
        f"visipam/ui/internals.py uses undocumented parts of Streamlit {internals.CHECKED_WITH}. Check each against "
        f"{st.__version__}, run tests/ui, and then raise CHECKED_WITH."
    )


def test_one_module_alone_imports_streamlits_internals():
    inner = re.compile(r"^\s*(from streamlit import|(from|import) streamlit\.(?!typing\b))", re.MULTILINE)
    files = [*(paths.PACKAGE / "ui").rglob("*.py"), *paths.bundled("pages").glob("*.py")]
    assert [file.name for file in files if inner.search(file.read_text("utf-8"))] == ["internals.py"]


def test_a_browser_is_opened_on_the_apps_address(monkeypatch):
    options = {"server.address": "127.0.0.1", "server.port": 8502, "server.baseUrlPath": "lab/"}
    monkeypatch.setattr(st, "get_option", options.get)
    monkeypatch.setattr("webbrowser.open", (opened := queue.Queue()).put)
    monkeypatch.setattr(server, "_import_shared", lambda: None)
    with ThreadPoolExecutor() as thread:  # since Playwright may be running a loop on this one
        thread.submit(asyncio.run, server.lifespan(None).__aenter__()).result()
    assert opened.get(timeout=60) == "http://127.0.0.1:8502/lab"


def test_two_threads_may_import_a_library_that_replaces_itself_as_transformers_does(tmp_path, monkeypatch):
    from visipam.vision.backbones import transformers_class

    (tmp_path / "transformers.py").write_text(
        "import sys, time, types\ntime.sleep(0.3)\nsys.modules[__name__] = types.SimpleNamespace(Model=7)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)  # so that whatever was there is put back
    del sys.modules["transformers"]
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda wait: time.sleep(wait) or transformers_class("Model"), (0, 0.1))) == [7, 7]


@pytest.fixture(scope="module")
def busy_page(serve, browser, tmp_path_factory):
    """A run ends many times a second on it, as when several models compute."""
    (script := tmp_path_factory.mktemp("busy") / "busy.py").write_text(SCRIPT, "utf-8")
    options = "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"
    with serve("run", script, *options, module="streamlit", port_option="--server.port") as app:
        page = new_tab(browser)
        page.goto(app.url)
        yield page
        page.context.close()


def test_every_download_arrives_while_runs_keep_ending_and_has_what_was_just_typed(busy_page):
    for name in "abc":
        busy_page.get_by_role("textbox", name="Name").fill(name)
        with busy_page.expect_download() as saving:
            busy_page.get_by_role("button", name="Table").click()
        assert (saving.value.suggested_filename, saving.value.path().read_text()) == ("größe #1.csv", f"name\n{name}\n")


def test_a_download_that_cannot_be_made_says_why(busy_page):
    busy_page.get_by_role("button", name="Empty").click()
    expect(busy_page.get_by_role("alert")).to_have_text("The file was not saved. It has no <b>rows</b>.")
    assert downloaded(busy_page, busy_page.get_by_role("button", name="Table")).read_text().startswith("name")
    expect(busy_page.get_by_role("alert")).to_have_count(0)


def test_the_route_refuses_what_no_page_would_send(busy_page):
    name = re.search("download-[0-9a-f]{12}", busy_page.content())[0]
    own = busy_page.url.rstrip("/") + busy_page.evaluate("visipamAddress.offers")
    asked = [(own, b"null"), (own + "x", b"null"), (own, b"{"), (own, bytes(200_000))]
    assert [busy_page.request.post(f"{url}/{name}", data=body).status for url, body in asked] == [200, 404, 400, 413]
