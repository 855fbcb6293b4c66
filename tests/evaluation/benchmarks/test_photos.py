"""`visipam match` and `visipam benchmark photos`."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image

from visipam.datasets import photo_pairs
from visipam.datasets.photos import read_instances
from visipam.evaluation.benchmarks.photos import answers, problems, table
from visipam.evaluation.benchmarks.photos.intervals import PhotoBootstrap
from visipam.models.photos.matcher import Matching
from visipam.progress import silent
from visipam.training import ssmn
from visipam.vision import picture_weights

LABELS = ["NA", "007", "Ohr, groß", "d", "e", "f", "g", "h"]


@pytest.fixture
def match(cli, spotted, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (source, source_points), (target, points) = spotted(0), spotted(1)
    Image.fromarray(source.pixels).save("a.png")
    Image.fromarray(target.pixels).save("b.webp")
    rows = [f'"{label}",{x},{y}' for label, (x, y) in zip(LABELS, source_points, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["label,x,y", *rows]), encoding="utf-8")
    (tmp_path / "b.csv").write_text("\n".join(["x,y", *(f"{x},{y}" for x, y in points[::-1])]))
    files = ("a.png", "b.webp", "--source-parts", "a.csv", "--target-parts", "b.csv")
    return lambda *more: cli("match", *files, "--encoder", tiny, *more)


def test_match_gives_each_target_part_its_label(match):
    result = match("--json").json
    assert result["labels"] == LABELS[::-1]
    assert (result["model"], result["encoder"]) == ("visipam-dense", "iBOT (checkpoint_teacher.pth)")
    printed = match("--model", "visipam-2022").out
    assert "visipam-2022, encoder iBOT" in printed
    assert "NA" in printed.splitlines()[9]


def test_the_targets_own_labels_and_a_spreadsheets_dialect_change_nothing(match, spotted, tmp_path):
    rows = [f"{y};{label};{x}".replace(".", ",") for label, (x, y) in zip(LABELS, spotted(1)[1][::-1], strict=True)]
    (tmp_path / "b.csv").write_text("\r\n".join(["Horse", "", "Y;Label;X", *rows]), encoding="cp1252")
    assert match("--json").json["labels"] == LABELS[::-1]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.csv", "x,y\n1,2", "a.csv has no column label"),
        ("a.csv", "label,x,y\n,1,2", "row 2: label is empty"),
        ("b.csv", "x,y\n1,two", "y is not a number"),
        ("b.csv", "x,y\n", "b.csv has a header but no rows"),
        ("b.csv", "x,y\n1,2\n50,121", "Part 2 of the target, at (50, 121), is outside its 160×120 picture"),
        ("a.png", "not a picture", "a.png is not a picture"),
    ],
)
def test_a_mistake_gets_one_line(match, tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    result = match()
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


def test_table_1_has_every_row_and_is_then_read_from_the_cache(cli, empty_home, zoo, tiny, monkeypatch):
    monkeypatch.setattr(ssmn, "train_ssmn", partial(ssmn.train_ssmn, steps=3))
    result = cli("benchmark", "photos", zoo, "--encoder", tiny, "--json").json
    cells = {(row["model"], row["column"]): row for row in result["rows"]}
    for column, pairs in (("cat→cat, horse→horse", 8), ("cat→horse", 6)):
        assert [model for model, own in cells if own == column] == [*answers.ROWS, "chance", *table.GAINS]
        chance, ours, nodes = (cells[model, column] for model in ("chance", "visipam-dense", "visipam-dense-nodes"))
        assert (chance["pairs"], chance["photos"], chance["percent"]) == (pairs, 5, 10)
        assert 80 <= ours["low"] <= ours["percent"] <= ours["high"]
        assert cells["edges-gain", column]["percent"] == pytest.approx(ours["percent"] - nodes["percent"])

    seen = cli("benchmark", "photos", zoo, "--development", "--encoder", tiny, "--json").json
    assert "ssmn" not in {row["model"] for row in seen["rows"]}

    monkeypatch.delattr(problems, "Solver")
    printed = cli("benchmark", "photos", zoo, "--encoder", tiny).out
    assert printed.index("encoder iBOT") < printed.index("not comparable") < printed.index("63.2")


def test_free_markers_are_scored_beside_nearest_neighbour(cli, zoo, tiny):
    result = cli("benchmark", "photos", zoo, "--free", "--development", "--encoder", tiny, "--json").json
    nearest, ours, gain = (row["percent"] for row in result["rows"])
    assert ours >= 80
    assert gain == pytest.approx(ours - nearest)


def test_a_matcher_that_answers_by_order_scores_chance(zoo, tiny, monkeypatch):
    def by_order(_, given):
        return [Matching(np.arange(10), np.ones(10, bool), np.eye(10), np.eye(10)) for _ in given]

    monkeypatch.setattr(problems, "solve_all", by_order)
    pairs = photo_pairs.held_out(read_instances(zoo))["cat→horse"] * 50
    given = problems.Solver(picture_weights.fetch(tiny)).solve("visipam-2022", pairs, silent)
    assert answers.Answers(pairs, given).right().mean() == pytest.approx(1, abs=0.2)


def test_a_moved_keypoint_is_not_answered_from_the_cache(zoo):
    instances = read_instances(zoo)
    moved = [replace(instances[0], points=instances[0].points + 0.1), *instances[1:]]
    before, after = (photo_pairs.pairs_digest(photo_pairs.held_out(each)["cat→horse"]) for each in (instances, moved))
    assert before != after


def test_left_for_right_is_counted_apart_from_other_errors(zoo):
    pair = photo_pairs.held_out(read_instances(zoo))["cat→horse"][0]
    found = answers.Answers([pair], [np.array([2, 6, 0, 3, 4, 5, 1, 7, 8, 9])])  # the ears, and nose with tail
    assert (found.right().tolist(), found.mirrored().tolist()) == ([6], [2])


def test_intervals_resample_photos_so_that_more_pairs_of_them_add_no_certainty(zoo):
    pairs = photo_pairs.held_out(read_instances(zoo))["cat→horse"]
    right = np.array([0 if pair.source.photo.stem == "0" else 10 for pair in pairs])
    once = PhotoBootstrap(pairs).percent(right)
    assert once == pytest.approx({"percent": 200 / 3, "low": 0, "high": 100})
    assert PhotoBootstrap(pairs * 100).percent(np.tile(right, 100)) == pytest.approx(once)


def test_ours_makes_far_fewer_errors_than_the_recipe_on_a_few_real_dogs(cli, dinov2, data, tmp_path):
    folder = data / "photos" / "animal-pose"
    notes = json.loads((folder / "keypoints.json").read_text())
    (dog,) = (category["id"] for category in notes["categories"] if category["name"] == "dog")
    whole = [one for one in notes["annotations"] if one["category_id"] == dog and np.sum(one["keypoints"], 0)[2] >= 15]
    (tmp_path / "dogs.json").write_text(json.dumps(notes | {"annotations": whole[:6]}))
    result = cli(
        "benchmark", "photos", tmp_path / "dogs.json", "--images", folder / "images", "--development", "--json"
    )
    errors = {row["model"]: 100 - row["percent"] for row in result.json["rows"]}
    assert errors["visipam-dense"] < 0.7 * errors["visipam-2022"]
