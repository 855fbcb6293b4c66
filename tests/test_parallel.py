import threading

import pytest
import torch

from visipam import parallel
from visipam.cache.recent import Recent
from visipam.progress import silent


@pytest.fixture(autouse=True)
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    assert torch.get_num_threads() == 2
    torch.set_num_threads(before)


@pytest.mark.parametrize(("count", "run"), [(0, 1), (1, 3), (2, 1), (11, 3), (40, 7)])
def test_results_come_in_order_and_progress_on_the_callers_thread(count, run):
    told = set()
    found = parallel.each(lambda n: n * n, range(count), lambda *_: told.add(threading.get_ident()), "", run)
    assert (found, told) == ([n * n for n in range(count)], {threading.get_ident()})


def test_two_jobs_run_at_once_each_on_one_of_torchs_threads():
    meeting = threading.Barrier(2, timeout=60)

    def work(number):
        if number:
            meeting.wait()
        return torch.get_num_threads()

    assert parallel.each(work, range(3), silent, "") == [2, 1, 1]


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel.each(lambda n: 1 / (n - 5), range(9), silent, "")


def test_threads_that_want_one_value_make_it_once():
    recent, made = Recent(4), []

    def make():
        made.append(threading.Event().wait(0.05))
        return len(made)

    assert parallel.each(lambda n: n and recent.get("key", make), range(5), silent, "") == [0, 1, 1, 1, 1]
