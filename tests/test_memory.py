import weakref
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from visipam.cache import memory
from visipam.cache.memory import Memo, memoized
from visipam.errors import UserError


@pytest.fixture(autouse=True)
def ten_megabytes(monkeypatch):
    monkeypatch.setenv("VISIPAM_MEMORY_MB", "10")
    monkeypatch.setattr(memory, "_store", memory._Store())


def megabytes(count):
    return np.zeros(int(count * 1e6), np.uint8)


def test_the_least_recently_used_goes_whichever_memo_holds_it():
    one, other = Memo(), Memo()
    one.keep("a", megabytes(4))
    other.keep("a", megabytes(4))
    one.find("a")
    one.keep("b", megabytes(4))
    assert [value is not None for value in (one.find("a"), other.find("a"), one.find("b"))] == [True, False, True]


@given(st.lists(st.floats(0, 5), min_size=1, max_size=30))
def test_what_is_kept_is_the_newest_and_never_passes_the_limit(sizes):
    memory.clear()
    memo = Memo()
    for key, size in enumerate(sizes):
        memo.keep(key, megabytes(size))
    kept = [key for key in range(len(sizes)) if memo.find(key) is not None]
    assert kept == list(range(kept[0], len(sizes)))
    assert sum(sizes[kept[0] :]) <= 10
    assert kept[0] == 0 or sum(sizes[kept[0] - 1 :]) > 8.9


def test_what_values_share_is_counted_once():
    memo, shared = Memo(), megabytes(4)
    for key in range(20):
        memo.keep(key, SimpleNamespace(view=shared[key:]))
    assert memo.find(0) is not None


def test_a_value_past_the_limit_stays_while_it_is_in_use():
    memo, made = Memo(), []
    for key in range(20):
        memo.get("network", lambda: made.append(key) or megabytes(30))  # noqa: B023
        memo.keep(key, megabytes(1))
    assert (made, memo.find(0)) == ([0], None)


def test_a_value_that_grew_is_weighed_again_and_a_memo_that_went_is_emptied(monkeypatch):
    memo, gone = Memo(), Memo()
    orphan = weakref.ref(gone.keep("a", megabytes(1)))
    for value in [memo.keep(key, []) for key in range(3)]:
        value.append(megabytes(4))
    del gone
    monkeypatch.setattr(memory._store, "_due", 0)
    memo.keep("next", 0)
    assert (orphan(), [memo.find(key) is None for key in range(3)]) == (None, [True, False, False])


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"a": [megabytes(2)], "b": bytes(2_000_000)},
        lambda: (lambda whole: [whole, whole[:5], whole.numpy()])(torch.zeros(1_000_000)),
        lambda: torch.nn.Linear(1000, 1000),
        lambda: pd.DataFrame({"x": np.zeros(250_000), "y": np.zeros(250_000, np.int64)}),
        lambda: pd.Series([f"{number:0992}" for number in range(4000)]),
        lambda: Image.new("RGB", (1000, 1000)),
        lambda: (lambda held: lambda: held)(megabytes(4)),
    ],
)
def test_four_megabytes_weigh_four_megabytes(make):
    assert memory.weigh(make(), {}) == pytest.approx(4e6, rel=0.05)


def test_a_memoized_function_runs_once_for_its_arguments_even_if_it_gives_none():
    calls = []
    note = memoized(lambda a, b=0: calls.append((a, b)))
    assert [note(1), note(1), note(1, b=2), note(1, b=2)] == [None] * 4
    assert calls == [(1, 0), (1, 2)]


def test_a_limit_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv("VISIPAM_MEMORY_MB", "2GB")
    with pytest.raises(UserError, match="VISIPAM_MEMORY_MB"):
        Memo().keep(1, 1)
