"""Fixtures for the whole suite. A test that lacks data, GL or a browser skips with its reason; in CI it fails."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from visipam import paths
from visipam.cli import main

pytest_plugins = ["support.app", "support.labs", "support.photos", "support.studio"]

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    if on_gpu := [item for item in items if item.get_closest_marker("cuda")]:
        import torch

        if not torch.cuda.is_available():
            config.hook.pytest_deselected(items=on_gpu)
            items[:] = [item for item in items if item not in on_gpu]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Keeps the suite out of the user's own folders. VISIPAM_TEST_HOME keeps its cache from one run to the next."""
    base = tmp_path_factory.getbasetemp()
    folder = Path(
        os.environ.get("VISIPAM_TEST_HOME") or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VISIPAM_HOME", str(folder))
        patch.delenv("VISIPAM_STUDY", raising=False)
        yield folder


@pytest.fixture(scope="session")
def data():
    """Other people's data."""
    folder = paths.reference_data()
    if folder is None or not folder.is_dir():
        pytest.skip("VISIPAM_DATA does not name the folder of reference data")
    return folder.resolve()


@pytest.fixture(scope="session")
def published(data):
    from visipam import open_study

    return open_study(data / "study")


@pytest.fixture(scope="session")
def demo(home):
    from visipam import open_study

    return open_study("demo")


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. The result has `status`, `out`, `err` and, with --json, `json`."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if status == 0 and "--json" in arguments else None
        return SimpleNamespace(status=status, out=out, err=err, json=parsed)

    return run


@pytest.fixture(scope="session")
def serve(home, tmp_path_factory):
    """`with serve("app") as server:` runs a command on a free loopback port, at `server.url`."""

    @contextlib.contextmanager
    def start(*arguments, env=None, python=sys.executable, module="visipam", port_option="--port"):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        log = tmp_path_factory.mktemp("server") / "log.txt"
        command = [python, "-m", module, *map(str, arguments), port_option, str(port)]
        environment = {**os.environ, "STREAMLIT_SERVER_HEADLESS": "true", **(env or {})}
        with log.open("w") as file:
            process = subprocess.Popen(command, env=environment, cwd=log.parent, stdout=file, stderr=file)
        url = f"http://127.0.0.1:{port}"
        try:
            for _ in range(1200):
                assert process.poll() is None, log.read_text()
                with contextlib.suppress(OSError), urllib.request.urlopen(url, timeout=5):
                    break
                time.sleep(0.1)
            yield SimpleNamespace(url=url, process=process, log=log)
        finally:
            process.kill()
            process.wait()

    return start


@pytest.fixture(scope="session")
def app_url(serve):
    with serve("app") as server:
        yield server.url


@pytest.fixture(scope="session")
def browser():
    found = map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome"))  # the lightest first
    executable = os.environ.get("VISIPAM_BROWSER") or next(filter(None, found), None)
    if executable is None:
        pytest.skip("no Chromium on PATH or in VISIPAM_BROWSER")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    """A new visitor's tab."""
    context = browser.new_context(viewport={"width": 1400, "height": 1000})
    context.set_default_timeout(90_000)
    yield context.new_page()
    context.close()
