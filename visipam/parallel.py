"""Many small torch jobs at once. One such job gains little from a second core, so each gets a thread of its own."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import TypeVar

from visipam.progress import Progress

Job = TypeVar("Job")
Result = TypeVar("Result")
MOST_THREADS = 4
"""More would only wait for Python's lock, and hold more in memory."""
_REPORT_SECONDS = 0.2
_changing_threads = threading.Lock()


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
    """The jobs' results, in order. `report` is called on the caller's thread, and what it raises stops them."""
    import torch

    with _changing_threads:
        cores = torch.get_num_threads()
    results, stopped = dict[int, Result](), threading.Event()
    threads = max(min(cores, MOST_THREADS, len(jobs)), 1)

    def take(start: int) -> None:
        for number in range(start, min(start + run, len(jobs))):
            if not stopped.is_set():
                results[number] = jobs[number]()

    with ThreadPoolExecutor(threads, initializer=_use_cores, initargs=(cores // threads,)) as pool:
        try:
            for future in [pool.submit(take, start) for start in range(0, len(jobs), run)]:
                while not wait([future], _REPORT_SECONDS).done:
                    report(len(results) / len(jobs))
                future.result()
                report(len(results) / len(jobs))
        finally:
            stopped.set()
    return [results[number] for number in range(len(jobs))]


def _use_cores(count: int) -> None:
    """On this new thread alone. torch also gives the count to every later thread, so another thread undoes that."""
    import torch

    with _changing_threads:
        if (usual := torch.get_num_threads()) != count:
            torch.set_num_threads(count)
            restore = threading.Thread(target=torch.set_num_threads, args=(usual,))
            restore.start()
            restore.join()
