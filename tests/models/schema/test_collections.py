"""Schemas of real objects, their file, and `visipam landmark`."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

import visipam
from visipam.cache import memory
from visipam.errors import UserError
from visipam.stimuli.marker_files import read_markers
from visipam.stimuli.objects import built_in

NAMES, MARKS = ("Horse", "Dog", "Cow"), ("nose", "left_front_foot", "right_rear_foot", "belly")
TURN = Rotation.from_rotvec([1.0, 2.0, 0.5]).as_matrix()


def marks(name):
    return np.array([built_in(name).keypoints[mark] for mark in MARKS])


def errors(name, points):
    return np.linalg.norm(points - marks(name), axis=1) / np.linalg.norm(np.ptp(built_in(name).shape.vertices, axis=0))


@pytest.fixture(scope="module")
def schema(dinov2):
    return visipam.induce_schema([built_in(name).shape for name in NAMES], NAMES)


def test_landmarks_reach_each_animal_and_going_round_agrees_with_going_direct(schema):
    found = schema.transfer({"Horse": marks("Horse")})
    assert (found.points[0] == marks("Horse")).all()
    assert max(errors(name, own).max() for name, own in zip(NAMES, found.points, strict=True)) < 0.06
    round_about = schema.transfer({1: found.points[1]}).points[2]
    assert np.linalg.norm(round_about - found.points[2], axis=1).mean() < 0.04 * schema.members[2].frame.unit


def test_the_graph_has_the_shared_parts_and_maps_onto_itself(schema):
    assert schema.parts.shape == (3, len(schema.counts), 3)
    assert (np.isfinite(schema.parts[..., 0]).sum(0) == schema.counts).all()
    assert (schema.counts == 3).mean() > 0.8
    mapping = visipam.pam(schema.graph, schema.graph, alpha=0.5).mapping
    assert (mapping.argmax(1).numpy() == np.arange(len(mapping))).mean() > 0.8


def test_a_reopened_schema_takes_a_turned_pig_and_flags_a_chair(schema, tmp_path):
    schema.save(tmp_path / "a.schema")
    opened, pig = visipam.open_schema(tmp_path / "a.schema"), built_in("Pig").shape
    before, after = (each.transfer({0: marks("Horse")}) for each in (schema, opened))
    pd.testing.assert_frame_equal(before.table(), after.table())
    more = opened.add([visipam.Shape(1000 * pig.vertices @ TURN.T + 7, pig.faces), built_in("Chair").shape])
    assert errors("Pig", (more.transfer({0: marks("Horse")}).points[3] - 7) @ TURN / 1000).max() < 0.08
    assert more.outliers.tolist() == [False] * 4 + [True]
    assert np.degrees(Rotation.from_matrix(more.turns[3] @ TURN @ more.turns[0].T).magnitude()) < 20


@pytest.mark.parametrize("left_out", range(3))
def test_a_landmark_that_one_marked_object_leaves_out_is_carried_to_it(schema, left_out):
    horse, dog = (dict(zip(MARKS, marks(name), strict=True)) for name in ("Horse", "Dog"))
    del dog[MARKS[left_out]]
    found = schema.transfer({"Horse": horse, "Dog": dog})
    number = found.objects.index("Dog")
    assert found.marked[number].tolist() == [name in dog for name in MARKS]
    assert errors("Dog", found.points[number]).max() < 0.06


def test_a_damaged_or_later_file_is_refused(schema, tmp_path):
    schema.save(file := tmp_path / "a.schema")
    arrays = dict(np.load(io.BytesIO(data := file.read_bytes())))
    file.write_bytes(data[:-999])
    with pytest.raises(UserError, match="cut off or damaged"):
        visipam.open_schema(file)
    with file.open("wb") as stream:
        np.savez(stream, **arrays | {"header": np.frombuffer(b'{"version": 2}', np.uint8)})
    with pytest.raises(UserError, match="Upgrade visiPAM"):
        visipam.open_schema(file)


def test_a_file_of_version_1_opens():
    """Three spotted pictures, of which the third is mirrored."""
    schema = visipam.open_schema(Path(__file__).with_name("version-1.schema"))
    found = schema.transfer({0: [[30, 30]]}).points[:, 0]
    np.testing.assert_allclose(found, [[30, 30], [30, 30], [130, 30]], atol=10)


def test_too_few_or_mixed_objects_are_refused(spotted):
    horse = built_in("Horse").shape
    for objects, words in (
        ([horse], "from 2 to 200"),
        ([horse] * 201, "not 201"),
        ([horse, spotted(0)[0]], "all shapes"),
    ):
        with pytest.raises(UserError, match=words):
            visipam.induce_schema(objects)


def test_a_file_is_read_no_more_often_for_having_more_links(schema, monkeypatch):
    """With no room in memory, as when there are two hundred scans."""
    reads = Counter()

    class OnDemand(Sequence):
        def __len__(self):
            return len(NAMES)

        def __getitem__(self, number):
            shape = built_in(NAMES[number]).shape
            reads[number] += 1
            return shape

    monkeypatch.setenv("VISIPAM_MEMORY_MB", "1")
    memory.clear()
    np.testing.assert_allclose(visipam.induce_schema(OnDemand()).poses, schema.poses, atol=1e-6)
    assert max(reads[number] for number in range(1, len(NAMES))) == 3


def test_the_command_landmarks_a_folder_and_skips_a_bad_file(cli, schema, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    for name, shape in ((name, built_in(name).shape) for name in NAMES):
        trimesh.Trimesh(shape.vertices, shape.faces, process=False).export(f"scans/{name}.off", digits=17)
    Path("scans/cut.ply").write_bytes(b"ply\nformat ascii 1.0\nelement vert")
    pd.DataFrame(marks("Horse"), pd.Index(MARKS, name="name"), list("xyz")).to_csv("a=b.csv")
    command = "landmark", "scans", "--known", "scans/Horse.off=a=b.csv", "--out"
    result = cli(*command, "all.csv")
    assert result.status == 1 and "Skipped scans/cut.ply" in result.err
    table = pd.read_csv("all.csv")
    assert list(table) == ["target", "marker", "x", "y", "z", "uncertainty"]
    dog = table[table["target"] == "scans/Dog.off"][list("xyz")].to_numpy()
    assert errors("Dog", dog).max() < 0.06
    assert Image.open("all-sheet.png").width == 1800

    monkeypatch.setattr("visipam.models.engine.search.search", None)  # a second run finds its work done
    assert len(json.loads(cli(*command, "all.tps", "--json").out)["targets"]) == 3
    read = read_markers(Path("all.tps"), on=built_in("Dog").shape, specimen="Dog.off")
    np.testing.assert_allclose(read.points, dog, atol=1e-6)
    assert "would overwrite" in cli(*command, "a=b.csv").err
    assert "FILE=MARKERS" in cli("landmark", "scans", "--known", "scans/Horse.off", "--out", "b.csv").err


def test_pictures_are_landmarked_whichever_way_they_face(cli, spotted, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("visipam.models.masks.photo_networks", lambda *_: None)
    drawn = [spotted(seed) for seed in range(3)]
    for number, (picture, _) in enumerate(drawn):
        pixels = np.dstack([picture.pixels, np.pad(np.full((112, 152), 255, np.uint8), 4)])
        Image.fromarray(pixels[:, ::-1] if number == 2 else pixels).save(f"{number}.png")
    np.savetxt("marks.txt", drawn[0][1])
    for _ in range(2):  # the second run must not take the first one's sheet for an object
        result = cli("landmark", ".", "--known", "0.png=marks.txt", "-o", "all.csv", "--encoder", tiny, "--json").json
    found = [[(mark["x"], mark["y"]) for mark in each["markers"]] for each in result["targets"]]
    np.testing.assert_allclose(found, [drawn[0][1], drawn[1][1], drawn[2][1] * (-1, 1) + (160, 0)], atol=12)
