"""Background work is shared, outlives the run that began it, and holds up nothing."""

import threading
import time

import pytest
from streamlit.testing.v1 import AppTest

from visipam.errors import UserError
from visipam.ui.widgets import jobs


def script(work):
    import streamlit as st

    from visipam.errors import UserError
    from visipam.ui.widgets import jobs

    for name in st.session_state.get("asked", ()):
        try:
            st.text(jobs.ready((work, name), name, lambda progress, name=name: work(name, progress), slot=name[0]))
        except UserError as error:
            st.text(error)


class Work:
    """Names that end in `slow` wait to be let go."""

    def __init__(self):
        self.begun, self.ended, self.go = [], [], threading.Event()

    def __call__(self, name, progress):
        self.begun.append(name)
        if name.endswith("slow"):
            assert self.go.wait(60)
        progress(0.5, "half")
        if name == "wrong":
            raise UserError("It can't be done.")
        self.ended.append(name)
        return name.upper()

    def finish(self):
        self.go.set()
        for thread in threading.enumerate():
            if thread.name.startswith("visipam:"):
                thread.join(60)


@pytest.fixture
def work():
    yield (work := Work())
    work.finish()


def visitor(work):
    app = AppTest.from_function(script, args=(work,), default_timeout=60)

    def ask(*names):
        app.session_state["asked"] = names
        assert not app.run().exception
        return [text.value for text in app.text]

    return ask


def test_a_slow_job_holds_up_no_other_is_shared_and_outlives_a_change_of_page(work):
    one, two = visitor(work), visitor(work)
    assert one("a slow", "quick")[0] == two("a slow")[0] == "None"
    assert jobs._jobs[work, "quick"].done.wait(60)
    assert one("a slow", "quick") == ["None", "QUICK"]
    one(), two()
    work.finish()
    assert one("a slow") == two("a slow") == ["A SLOW"]
    assert sorted(work.begun) == ["a slow", "quick"]


def test_a_job_that_its_only_visitor_has_replaced_is_stopped(work):
    one, two = visitor(work), visitor(work)
    one("a slow", "b slow"), two("b slow"), one("a2", "b2")
    work.finish()
    assert sorted(work.ended) == ["a2", "b slow", "b2"]


def test_a_failure_is_shown_without_running_again_and_another_visitor_tries_afresh(work):
    for ask in (visitor(work), visitor(work)):
        ask("wrong")
        work.finish()
        assert ask("wrong") == ask("wrong") == ["It can't be done."]
    assert work.begun == ["wrong", "wrong"]


def test_a_job_that_gives_way_is_held_at_its_first_report_until_it_is_let_go(work):
    job = jobs._Job("held", held_until=time.monotonic() + 60, wanted_by={"someone"})
    threading.Thread(target=job.run, args=(lambda progress: work("quick", progress), threading.Lock())).start()
    assert job.settled.wait(60) and (work.begun, work.ended) == (["quick"], [])
    job.held_until = 0
    assert job.done.wait(60) and job.value == "QUICK"
