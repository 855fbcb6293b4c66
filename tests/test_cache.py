import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visipam import cache, paths
from visipam.cache import code


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VISIPAM_HOME", str(tmp_path))
    return tmp_path / "cache" / "arrays"


@given(st.integers(0, 599_999))
def test_every_element_of_a_large_array_is_in_its_key(index):
    changed = np.zeros(600_000, np.float32)
    changed[index] = 1
    assert cache.digest(changed) != cache.digest(np.zeros(600_000, np.float32))


def test_keys_tell_structure_apart_but_not_a_dicts_order():
    keys = [("ab", "c"), ("a", "bc"), (["a"], "bc"), (1,), ("1",), (np.zeros((2, 3)),), (np.zeros((3, 2)),)]
    assert len({cache.digest(*key) for key in keys}) == len(keys)
    assert cache.digest({"a": 1, "b": 2}) == cache.digest({"b": 2, "a": 1})


def test_a_result_is_computed_once_and_again_if_its_file_is_cut_off(folder):
    calls = []

    def get():
        return cache.cached("kind", 1, lambda: calls.append(1) or {"x": np.arange(1000)})["x"].sum()

    assert (get(), get(), len(calls)) == (499_500, 499_500, 1)
    (file,) = folder.glob("kind/*")
    file.write_bytes(file.read_bytes()[:3000])
    assert (get(), len(calls)) == (499_500, 2)


def test_a_kill_in_mid_write_leaves_the_earlier_entry_whole(folder):
    cache.store("kind", "key", {"x": np.arange(3)})
    script = (
        "import os, pathlib; from visipam import cache\n"
        "pathlib.Path.write_bytes = lambda file, _: (file.write_text('PK half'), os._exit(9))\n"
        "cache.store('kind', 'key', {})"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert cache.load("kind", "key")["x"].tolist() == [0, 1, 2]


def test_the_least_recently_used_entries_go_past_the_limit(folder, monkeypatch):
    monkeypatch.setenv("VISIPAM_CACHE_MB", "1")
    for index in range(8):
        cache.store("kind", str(index), {"x": np.zeros(300_000, np.uint8)})
        os.utime(next(folder.glob(f"kind/{index}.*")), (index + 1, index + 1))
        assert cache.load("kind", "0") is not None
    assert sorted(file.name[0] for file in folder.glob("kind/*")) == ["0", "6", "7"]


def test_any_flipped_bit_is_a_miss(folder):
    cache.store("kind", "key", {"x": np.arange(6).reshape(2, 3)})
    (file,) = folder.glob("kind/key.*")
    whole = file.read_bytes()
    for place in range(len(whole)):
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :])
        assert cache.load("kind", "key") is None


def test_a_cache_that_cannot_be_written_only_costs_time(folder, cli):
    folder.parent.write_text("a file where the folder should be")
    assert cache.cached("kind", 1, lambda: {"x": np.arange(3)})["x"].tolist() == [0, 1, 2]
    assert cli("stats", "demo", "--json").json["participants"] > 0


@pytest.mark.parametrize(
    ("changed", "reused"),
    [
        ("visipam/stimuli/sampling.py", False),
        ("visipam/vision/weights/dgcnn.safetensors", False),
        ("libraries/torch-9.0.dist-info", False),
        ("visipam/__pycache__/errors.cpython-311.pyc", True),
    ],
)
def test_new_code_weights_or_libraries_reuse_no_result(folder, tmp_path, monkeypatch, changed, reused):
    shutil.copytree(paths.PACKAGE, tmp_path / "visipam", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(paths, "PACKAGE", tmp_path / "visipam")
    monkeypatch.setattr("site.getsitepackages", lambda: [tmp_path / "libraries"])
    monkeypatch.setattr(cache, "code_digest", code.code_digest.__wrapped__)
    cache.store("kind", "key", {"x": np.arange(3)})
    (tmp_path / changed).parent.mkdir(exist_ok=True)
    with (tmp_path / changed).open("ab") as file:
        file.write(b"\n")
    assert (cache.load("kind", "key") is not None) == reused
