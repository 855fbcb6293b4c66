"""How fast a study is analysed and browsed, at the published size and at ten times it.

    python benchmarks/study.py [STUDY] [--only stats,app] [--models visipam-2023,authors]

STUDY defaults to `published`. The larger sizes are timed once, with `bounding-box` in place of the models. The app's
part needs Chromium, and the `dev` and `benchmarks` extras.
"""

import argparse
import contextlib
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from enlarged import TIMES, enlarged

from visipam import open_study, paths
from visipam.study import format

CLICKS = 9
EMPTY_PAGE = """
import streamlit as st
st.session_state.count = st.session_state.get("count", 0) + 1
st.button("Next")
st.write(f"Run {st.session_state.count}")
"""
TIME_A_CHANGE = """
async ([control, shown, jump]) => {
    const frame = () => new Promise(requestAnimationFrame);
    const before = shown.textContent, start = performance.now();
    if (jump) {
        control.selectedIndex = (control.selectedIndex + jump) % control.length;
        control.dispatchEvent(new Event("change"));
    } else control.click();
    do await frame(); while (shown.textContent === before);
    await frame();
    return performance.now() - start;
}
"""


def time_stats(label: str, name: str, scratch: Path, runs: int) -> None:
    analyses: tuple[list[str], ...] = (
        [],
        ["--clustered"],
        ["--cross-validated"],
        ["--objects"],
        ["--people"],
        ["--mixed"],
    )
    for options in (*analyses, ["--report", str(scratch / "r.html")], ["--archive", str(scratch / "a.zip")]):
        command = [sys.executable, "-m", "visipam", "stats", name, "--json", *options]
        walls, cpus = [], []
        for _ in range(runs):
            start, used = time.perf_counter(), os.times()
            subprocess.run(command, check=True, capture_output=True)
            walls.append(time.perf_counter() - start)
            cpus.append(sum(os.times()[2:4]) - sum(used[2:4]))
        words = " ".join(options[:1])
        print(f"{label}: stats {words:18} {statistics.median(walls):5.2f} s ({statistics.median(cpus):.2f} s of CPU)")


@contextlib.contextmanager
def serving(script: Path) -> Iterator[tuple[str, psutil.Process]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--server.address=127.0.0.1", f"--server.port={port}", "--server.headless=true"]
    command = [sys.executable, "-m", "streamlit", "run", str(script), *options, "--browser.gatherUsageStats=false"]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with contextlib.suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}", timeout=5):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}", psutil.Process(server.pid)
    finally:
        server.kill()
        server.wait()


def settle(page: Any, selector: str) -> None:
    page.wait_for_selector(selector)
    page.wait_for_timeout(400)
    page.wait_for_selector('[data-test-script-state="notRunning"]')


def time_app(label: str, name: str, models: list[str], scratch: Path) -> None:
    """From a click to the painted result, on an empty page and on Items; then the server's memory."""
    from playwright.sync_api import sync_playwright

    (scratch / "empty.py").write_text(EMPTY_PAGE)
    query = urllib.parse.urlencode({"study": name, "models": models}, doseq=True)
    with (
        serving(scratch / "empty.py") as (empty_url, _),
        serving(paths.bundled("app.py")) as (url, server),
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("VISIPAM_BROWSER") or shutil.which("chromium")
        )
        empty, items = (browser.new_page(viewport={"width": 1400, "height": 1000}) for _ in range(2))
        items.set_default_timeout(300_000)
        empty.goto(empty_url)
        items.goto(f"{url}/items?{query}")
        settle(empty, '[data-testid="stMarkdown"]')
        settle(items, ".sheet svg")
        changes = {
            "an empty page's rerun": (empty, ".stButton button", '[data-testid="stMain"]', 0),
            "the next item": (items, "button.next", ".sheet", 0),
            "any other item": (items, "nav select", ".sheet", 37),
        }
        waits: dict[str, list[float]] = {words: [] for words in changes}
        for _ in range(CLICKS):
            for words, (page, control, shown, jump) in changes.items():
                arguments = [page.query_selector(control), page.query_selector(shown), jump]
                waits[words].append(page.evaluate(TIME_A_CHANGE, arguments))
                settle(page, shown)
        medians = {words: statistics.median(times) for words, times in waits.items()}
        rerun = medians.pop("an empty page's rerun")
        for words, wait in medians.items():
            print(f"On {label}, {words} takes {wait:.0f} ms: {wait / rerun:.1f} empty reruns.")
        sections = ("Effects", "Location", "People", "Clusters", "Item by item", "Objects and power", "Participants")
        for place in ("items?view=Gallery", "items?view=Table", *(f"statistics?section={each}" for each in sections)):
            items.goto(f"{url}/{place}&{query}")
            settle(items, '[role="tab"]')
        items.wait_for_timeout(3000)
        memory = sum(process.memory_info().rss for process in (server, *server.children(recursive=True)))
        print(f"The app holds {memory / 1e9:.2f} GB after every view of Items and Statistics.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", nargs="?", default="published")
    parser.add_argument("--only", default="stats,app")
    parser.add_argument("--models", default="visipam-2023")
    parser.add_argument("--sizes", default="1,item,participant", help="1, and what to have ten times as many of")
    arguments = parser.parse_args()
    study = open_study(arguments.study)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for size in arguments.sizes.split(","):
            label, name = (arguments.study,) * 2 if size == "1" else (f"{TIMES}× the {size}s", str(scratch / size))
            if size != "1":
                format.write(enlarged(study, size), Path(name))
            if "stats" in arguments.only:
                time_stats(label, name, scratch, 3 if size == "1" else 1)
            if "app" in arguments.only:
                time_app(label, name, arguments.models.split(",") if size == "1" else ["bounding-box"], scratch)


if __name__ == "__main__":
    main()
