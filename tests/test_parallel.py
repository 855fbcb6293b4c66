import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from visipam import parallel
from visipam.cache.memory import Memo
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


def on_a_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_calls_that_overlap_leave_torch_its_threads():
    first_began, second_began, first_ended = (threading.Event() for _ in range(3))

    def job(began, awaited):
        began.set()
        assert awaited.wait(60)

    with ThreadPoolExecutor(2) as callers:
        first = callers.submit(parallel.together, [lambda: job(first_began, second_began)] * 2)
        assert first_began.wait(60)
        second = callers.submit(parallel.together, [lambda: job(second_began, first_ended)] * 2)
        first.result()
        first_ended.set()
        second.result()
    assert on_a_new_thread(torch.get_num_threads) == 2


def test_a_call_within_a_call_leaves_torch_its_threads():
    torch.set_num_threads(4)
    inner = parallel.together([lambda: parallel.together([torch.get_num_threads] * 2)] * 2)
    assert (inner, on_a_new_thread(torch.get_num_threads)) == ([[1, 1], [1, 1]], 4)
    torch.set_num_threads(2)


def test_numpy_has_one_thread_in_a_job_and_gets_its_own_back():
    def threads():
        return [each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"]

    with threadpool_limits(2, "blas"):
        assert {count for each in parallel.together([threads] * 2) for count in each} == {1}
        assert set(threads()) == {2}


def test_jobs_that_need_no_torch_do_not_load_it():
    code = "import sys; from visipam import parallel; print(parallel.together([int] * 3), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[0, 0, 0] False"


def test_two_threads_work_on_one_property_of_two_objects_at_once():
    class Slow:
        value = parallel.unlocked_property(lambda _: meeting.wait())

    meeting, objects = threading.Barrier(2, timeout=20), [Slow(), Slow()]
    assert parallel.together([lambda one=one: one.value for one in objects]) == [one.value for one in objects]


def test_a_failure_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel.each(lambda n: 1 / (n - 5), range(9), silent, "")


def test_threads_that_want_one_value_make_it_once():
    recent, made = Memo(), []

    def make():
        made.append(threading.Event().wait(0.05))
        return len(made)

    assert parallel.each(lambda n: n and recent.get("key", make), range(5), silent, "") == [0, 1, 1, 1, 1]
