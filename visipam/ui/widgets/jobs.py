"""Long work, done in the background. It outlives a click or a change of page, and visitors who ask alike share it.

    table = jobs.ready(("sweep", study, model), "Sweeping", lambda progress: sweep(study, model, progress))

The key must name all that the result depends on. The work may touch neither Streamlit nor the session.
"""

import contextlib
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import streamlit as st

from visipam import heap
from visipam.cache.memory import Memo
from visipam.progress import Progress
from visipam.ui.session.address import visit
from visipam.ui.session.model import kept
from visipam.ui.widgets.feedback import plain, progress_bar

Value = TypeVar("Value")
AT_ONCE = 2
"""For each visitor, so that one slow job holds up no quick one, and many don't fill the memory."""
PATIENCE = 0.25
"""Seconds for which a page waits for a new job before it goes on without it."""
POLL = 0.4
LONGEST_HOLD = 4.0
"""Seconds for which a job that gives way waits for its page to be drawn."""


class _Unwanted(BaseException):
    """Ends a job at its next report of progress."""


@dataclass(eq=False)
class _Job:
    label: str
    step: str = ""
    fraction: float = 0.0
    value: Any = None
    error: Exception | None = None
    done: threading.Event = field(default_factory=threading.Event)
    settled: threading.Event = field(default_factory=threading.Event)
    """Whether it is done or held, so that there is no point in waiting for it."""
    held_until: float = 0.0
    wanted_by: set[int] = field(default_factory=set)
    """The visitors' ids."""

    def report(self, fraction: float, step: str) -> None:
        while step and time.monotonic() < self.held_until:
            self.settled.set()
            time.sleep(0.02)
        if not self.wanted_by:
            raise _Unwanted
        self.fraction, self.step = min(max(float(fraction), 0.0), 1.0), step
        heap.release_soon()

    def run(self, work: Callable[[Progress], object], turn: contextlib.AbstractContextManager[Any]) -> None:
        try:
            with turn, contextlib.suppress(_Unwanted):
                self.report(0, "")
                self.value = work(self.report)
        except Exception as error:  # raised again on the page
            self.error = error
        finally:
            heap.release_soon()
            self.done.set()
            self.settled.set()

    @property
    def words(self) -> str:
        return f"{self.label}: {self.step}" if self.step else self.label


@dataclass(eq=False)
class _Visitor:
    turn: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(AT_ONCE))
    slots: dict[Hashable, Hashable] = field(default_factory=dict)
    failed: dict[Hashable, tuple[int, _Job]] = field(default_factory=dict)
    """With the arrival in which each failed. It is tried again when the visitor next comes to the page."""
    run: int = 0
    asked: dict[Hashable, _Job] = field(default_factory=dict)
    asked_before: dict[Hashable, _Job] = field(default_factory=dict)
    """In this run and the last. They are held here, so that a page is drawn even if the cache can't hold them all."""


_jobs: WeakValueDictionary[Hashable, _Job] = WeakValueDictionary()
"""All that are running, or that a page or the cache holds."""
_results = Memo[_Job]()
_lock = threading.Lock()


def ready(
    key: Hashable, label: str, work: Callable[[Progress], Value], *, slot: Hashable = None, gives_way: bool = False
) -> Value | None:
    """The result, or else None: then a bar shows here, and the page is run again when the work ends.

    A job in a `slot` stops the visitor's last one there, if nobody else wants that. One that `gives_way` pauses at
    its first report of progress until the page has been drawn, which it would slow down.
    """
    visitor = kept(_Visitor)
    fresh = _Job(label, held_until=time.monotonic() + LONGEST_HOLD * gives_way)
    job = _job(visitor, key, fresh, work, slot, visitor.turn)
    if not job.settled.wait(PATIENCE if job is fresh else 0) or not job.done.is_set():
        _watch(job)
        return None
    value: Value = _outcome(visitor, key, job)
    return value


def wait(key: Hashable, label: str, work: Callable[[Progress], Value], *, slot: Hashable = None) -> Value:
    """`ready`, for a page that has nothing to show meanwhile. A click ends the wait, and the work goes on."""
    visitor = kept(_Visitor)
    job = _job(visitor, key, _Job(label), work, slot, contextlib.nullcontext())
    with progress_bar() as progress:
        while not job.done.wait(POLL):
            progress(job.fraction, job.words)
    value: Value = _outcome(visitor, key, job)
    return value


def _job(
    visitor: _Visitor,
    key: Hashable,
    fresh: _Job,
    work: Callable[[Progress], object],
    slot: Hashable,
    turn: contextlib.AbstractContextManager[Any],
) -> _Job:
    """The key's job: `fresh`, if there was none."""
    if key in visitor.failed and visitor.failed[key][0] == visit().arrivals:
        return visitor.failed[key][1]
    with _lock:
        if slot is not None:
            last, visitor.slots[slot] = visitor.slots.get(slot, key), key
            if last != key and (replaced := _jobs.get(last)) and not replaced.done.is_set():
                replaced.wanted_by.discard(id(visitor))
                if not replaced.wanted_by:
                    del _jobs[last]
        job = _jobs.setdefault(key, fresh)
        job.wanted_by.add(id(visitor))
    if visitor.run != visit().runs:
        visitor.run, visitor.asked_before, visitor.asked = visit().runs, visitor.asked, {}
    visitor.asked[key] = job
    _results.find(key)  # which counts as a use

    def run() -> None:
        job.run(work, turn)
        if job.error is None and _jobs.get(key) is job:
            _results.keep(key, job)

    if job is fresh:
        threading.Thread(target=run, name=f"visipam: {job.label}", daemon=True).start()
    return job


def _outcome(visitor: _Visitor, key: Hashable, job: _Job) -> Any:
    if job.error is None:
        return job.value
    with _lock:
        if _jobs.get(key) is job:
            del _jobs[key]
    visitor.failed[key] = visit().arrivals, job
    raise job.error


def _watch(job: _Job) -> None:
    drawn, visit().waiting = False, True

    @st.fragment(run_every=POLL)
    def bar() -> None:
        nonlocal drawn
        if drawn and job.done.is_set():  # never in the page's own run, which would be cut short
            st.rerun()
        if drawn:
            job.held_until = 0
        drawn = True
        st.progress(job.fraction, plain(job.words))

    bar()
