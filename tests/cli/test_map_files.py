import numpy as np
import pandas as pd
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image

import visipam
from visipam.evaluation.benchmarks.shapes import turned
from visipam.models import map_files
from visipam.stimuli.marker_files import read_markers
from visipam.stimuli.objects import built_in

NAMES = ["nose", "tail", "left_front_foot"]


@pytest.fixture
def lab(tmp_path):
    """A horse and its markers, in one folder with two copies of it and a damaged file."""
    horse = built_in("Horse")
    copy, turn = turned(horse.shape, 3)
    for name, shape in (("horse.ply", horse.shape), ("a.ply", copy), ("c.ply", horse.shape.scaled(8))):
        trimesh.Trimesh(shape.vertices, shape.faces, process=False).export(tmp_path / name)
    (tmp_path / "b.obj").write_text("v 1 2")
    (tmp_path / "notes.txt").write_text("scanned on Monday")
    places = np.array([horse.keypoints[name] for name in NAMES])
    pd.DataFrame(places, pd.Index(NAMES, name="name"), list("xyz")).to_csv(tmp_path / "markers.csv")
    return ["map", tmp_path / "horse.ply", "--markers", tmp_path / "markers.csv"], places, turn


def test_named_markers_go_to_a_folder_past_a_bad_file(cli, lab, tmp_path, dinov2):
    given, places, turn = lab
    done = cli(*given, tmp_path, "--out", tmp_path / "out.csv")
    assert done.status == 1 and "3 of 3: c.ply" in done.err and done.err.count("Skipped") == 1
    table = pd.read_csv(tmp_path / "out.csv")
    assert list(table) == ["target", "marker", "x", "y", "z", "no_analogy", "share"]
    assert table["target"].tolist() == [str(tmp_path / name) for name in ("a.ply", "c.ply") for _ in NAMES]
    assert table["marker"].tolist() == NAMES * 2
    found, size = table[list("xyz")].to_numpy(), np.ptp(built_in("Horse").shape.vertices, axis=0).max()
    assert_allclose([found[:3] @ turn, found[3:] / 8], [places, places], atol=0.015 * size)
    printed = cli(*given, tmp_path / "a.ply", tmp_path / "c.ply", "--json").json
    assert_allclose([row["target"] for each in printed["targets"] for row in each["markers"]], found)
    assert_allclose(printed["targets"][0]["readings"][0]["turn"], turn, atol=0.02)


@pytest.mark.parametrize("name", ["out.csv", "out.tps", "out.mrk.json"])
def test_what_is_saved_reads_back_as_each_targets_markers(cli, lab, tmp_path, name):
    targets = [tmp_path / "a.ply", tmp_path / "c.ply"]
    printed = cli(*lab[0], *targets, "--model=bounding-box", "-o", tmp_path / name, "--json").json["targets"]
    for file, each in zip(targets, printed, strict=True):
        found = read_markers(tmp_path / name, on=visipam.load(file), specimen=file.name)
        assert list(found.names) == (["1", "2", "3"] if name == "out.tps" else NAMES)
        assert_allclose(found.points, [row["target"] for row in each["markers"]], atol=1e-6)


def test_tps_counts_a_pictures_y_upwards_and_keeps_keywords_out_of_names(cli, tmp_path):
    Image.new("RGB", (40, 30)).save(file := tmp_path / "SQUID.png")
    assert cli("map", file, file, "--marker=10,5", "--model=same-pixel", "-o", tmp_path / "a.tps").status == 0
    assert (tmp_path / "a.tps").read_text() == "LM=1\n10 25\nIMAGE=SQUid.png\nID=SQUid\n"


def test_a_stopped_batch_leaves_the_earlier_results(cli, lab, tmp_path, monkeypatch):
    def stopped(targets, map_to, progress):
        yield map_files.Outcome(targets[0], map_to(targets[0]))
        seen.append(out.read_text())
        raise KeyboardInterrupt

    (out := tmp_path / "out.csv").write_text("earlier")
    seen = []
    monkeypatch.setattr(map_files, "outcomes", stopped)
    cli(*lab[0], tmp_path / "a.ply", tmp_path / "c.ply", "--model=bounding-box", "-o", out)
    assert (seen, out.read_text()) == (["earlier"], "earlier")
    assert pd.read_csv(tmp_path / "unfinished-out.csv")["marker"].tolist() == NAMES


def test_a_pair_is_exported_with_no_markers(cli, lab, tmp_path, dinov2):
    assert cli(*lab[0][:2], tmp_path / "a.ply", "--export", tmp_path / "pair.glb").status == 0
    assert visipam.load(tmp_path / "pair.glb", keep_all=True).colors.std() > 20


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["a.ply", "--marker=0,0,0"], "either"),
        (["a.ply", "--out", "markers.csv"], "overwrite"),
        (["a.ply", "--export", "pair.stl"], ".glb or .ply"),
        (["a.ply", "--export", "pair.glb", "--azimuth=20"], "visipam-surface"),
        (["a.ply", "c.ply", "--save", "a.json"], "one target"),
        (["b.obj", "absent.ply", "--model=bounding-box"], "None of the targets"),
        (["a.ply", "--out", "a.xlsx"], "can't be saved as .xlsx"),
        (["a.ply", "c.ply", "--out", "notes.txt/a.csv"], "can't be written"),
        (["empty"], "holds no shapes"),
    ],
)
def test_a_mistake_is_named(cli, lab, tmp_path, monkeypatch, more, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    failed = cli(*lab[0], *more)
    assert failed.status == 2 and cause in failed.err.splitlines()[-1]
