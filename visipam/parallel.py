"""Many small torch jobs at once. One such job gains little from a second core, so each gets a thread of its own."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property, partial
from typing import TypeVar

from visipam import heap
from visipam.progress import Progress

Job = TypeVar("Job")
Result = TypeVar("Result")
MOST_THREADS = 4
"""More would only wait for Python's lock, and hold more in memory."""
_REPORT_SECONDS = 0.2
_changing_threads = threading.Lock()
_limits: list[contextlib.ExitStack] = []


class unlocked_property(cached_property[Result]):
    """A cached property for slow work. In Python 3.11, functools' own lets one thread at a time into all instances."""

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        self.lock = contextlib.nullcontext()


def each(
    work: Callable[[Job], Result], jobs: Sequence[Job], progress: Progress, step: str, run: int = 1
) -> list[Result]:
    """In order. A thread takes a `run` of neighbouring jobs, which may share work. The first job is done alone, and
    so loads what the others need."""
    progress(0, step)
    first = [work(job) for job in jobs[:1]]
    return first + together([partial(work, job) for job in jobs[1:]], run, lambda done: progress(done, step))


def together(
    jobs: Sequence[Callable[[], Result]], run: int = 1, report: Callable[[float], object] = lambda _: None
) -> list[Result]:
    """The jobs' results, in order. `report` is called on the caller's thread, and what it raises stops them.

    Until one of them has loaded torch they take turns, so answers that are all in the cache don't wait for its import.
    """
    results, stopped = dict[int, Result](), threading.Event()
    while (first := len(results)) < len(jobs) and min(cores := _cores(), len(jobs) - first) == 1:
        results[first] = jobs[first]()
        report(len(results) / len(jobs))
    if first == len(jobs):
        return list(results.values())
    threads = min(cores, MOST_THREADS, len(jobs) - first)

    def take(start: int) -> None:
        for number in range(start, min(start + run, len(jobs))):
            if not stopped.is_set():
                results[number] = jobs[number]()
                heap.release_soon()

    with _lone_blas(), ThreadPoolExecutor(threads, initializer=_use_cores, initargs=(cores // threads,)) as pool:
        try:
            for future in [pool.submit(take, start) for start in range(first, len(jobs), run)]:
                while not wait([future], _REPORT_SECONDS).done:
                    report(len(results) / len(jobs))
                future.result()
                report(len(results) / len(jobs))
        finally:
            stopped.set()
    return [results[number] for number in range(len(jobs))]


def _cores() -> int:
    if "torch" not in sys.modules:
        return 1
    import torch

    with _changing_threads:
        return torch.get_num_threads()


@contextlib.contextmanager
def _lone_blas() -> Iterator[None]:
    """NumPy's own threads spin while they wait, on the cores that the jobs need. They are off until all jobs end."""
    from threadpoolctl import threadpool_limits

    with _changing_threads:
        _limits.append(contextlib.ExitStack())
        if len(_limits) == 1:
            _limits[0].enter_context(threadpool_limits(1, "blas"))
    try:
        yield
    finally:
        with _changing_threads:
            _limits.pop().close()


def _use_cores(count: int) -> None:
    """On this new thread alone. torch also gives the count to every later thread, so another thread undoes that."""
    import torch

    with _changing_threads:
        if (usual := torch.get_num_threads()) != count:
            torch.set_num_threads(count)
            restore = threading.Thread(target=torch.set_num_threads, args=(usual,))
            restore.start()
            restore.join()
