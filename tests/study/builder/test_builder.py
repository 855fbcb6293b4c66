import json
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image

from visipam import UserError, open_study
from visipam.evaluation.predictions import predict_study
from visipam.study import builder, spec, task
from visipam.study.builder import drafts, review
from visipam.study.builder.pairing import choose_pairs

FRONT, BACK, TOP = (10, 20, 31), (10, 20, 29), (10, 21, 30)
ROUND, LOOKS = list(range(24)), ["shaded", "untextured", "silhouette", "outline"]


@pytest.fixture
def cubes(tmp_path):
    """A spec of two cubes of side 2, centred on (10, 20, 30), with a keypoint in the middle of three faces."""
    import trimesh

    trimesh.creation.box((2, 2, 2)).apply_translation((10, 20, 30)).export(tmp_path / "cube.ply")
    keypoints = {"front": FRONT, "back": BACK, "top": TOP}
    source = spec.ObjectSpec(name="a", category="cube", role="source", file="cube.ply", keypoints=keypoints)
    target = spec.ObjectSpec(name="b", category="cube", role="target", file="cube.ply")
    return spec.Spec(objects=[source, target], azimuths=[0, 90, 180], views_per_pair=2)


def test_markers_are_projected_keypoints_in_views_that_show_them(cubes, tmp_path, cli):
    (tmp_path / "spec.json").write_text(cubes.model_dump_json())
    assert cli("study", "build", tmp_path / "spec.json", "--out", tmp_path / "out", "--json").json["warnings"] == []
    study = open_study(tmp_path / "out")
    parts = {study.views(item)[0].camera.azimuth: rows["part"].tolist() for item, rows in study.markers.groupby("item")}
    assert parts == {0: ["front", "top"], 180: ["back", "top"]}

    half, tilt = 0.5 / np.sqrt(3), np.radians(25)
    below = 875 * half * np.sin(tilt) / (1.7 - half * np.cos(tilt))
    assert_allclose(
        study.markers[study.markers["part"] != "top"][["x", "y"]], [[200, (300 + below) / 2]] * 2, atol=1e-3
    )
    source, target = study.views("1")
    assert source.camera == target.camera
    assert source.given.size == (800, 600)


def test_keypoints_may_come_from_a_file_and_a_shape_with_no_colours_is_warned_of(cubes, tmp_path):
    (tmp_path / "cube.csv").write_text("name,x,y,z\nfront,10,20,31\nback,10,20,29\ntop,10,21,30\n")
    listed = builder.build(cubes, tmp_path).study.markers
    cubes.objects[0].keypoints, cubes.objects[0].keypoints_file = None, "cube.csv"
    assert builder.build(cubes, tmp_path).study.markers.equals(listed)
    cubes.vary.style = ["textured", "untextured"]
    assert "look the same untextured: a, b" in builder.build(cubes, tmp_path).warnings[0]


def test_a_marker_that_must_be_hidden_is_warned_of(cubes, tmp_path):
    built = builder.build(cubes.model_copy(update={"azimuths": [90], "views_per_pair": 1}), tmp_path)
    assert built.items["hidden"].tolist() == [["front"]]
    assert "Hidden markers on a, in items 1" in built.warnings[0]
    assert "front, back is hidden in every" in built.warnings[1]


def test_a_pictures_marker_stays_on_its_pixel_and_clear_of_the_home_corner(tmp_path):
    image = Image.new("RGB", (1500, 400), "white")
    image.paste("red", (1480, 0, 1500, 20))
    image.save(tmp_path / "wide.png")
    objects = [
        spec.ObjectSpec(name=name, category="a", file="wide.png", keypoints={"tip": (1490, 10)}) for name in "ab"
    ]
    study = builder.build(spec.Spec(objects=objects, markers_per_item=1), tmp_path).study
    x, y = study.source_markers("1").pixels[0].astype(int)
    assert study.views("1")[0].picture.pixels[y, x].tolist() == [255, 0, 0]
    assert not study.at_home(study.markers["x"], study.markers["y"]).any()


@given(st.lists(st.integers(2, 6), min_size=2, max_size=4))
def test_conditions_get_as_many_pairs_and_use_their_objects_evenly(sizes):
    objects = [
        spec.ObjectSpec(name=f"{category}-{number}", category=f"c{category}", file="unread.obj")
        for category, size in enumerate(sizes)
        for number in range(size)
    ]
    pairs = choose_pairs(spec.Spec(objects=objects))
    counts = Counter(pair.condition() for pair in pairs)
    assert list(counts.values()) == [min(sizes) * (min(sizes) - 1)] * 2 * len(sizes)
    assert len({(pair.source.name, pair.target.name) for pair in pairs if pair.source != pair.target}) == len(pairs)
    for condition in counts:
        for side in (0, 1):
            uses = Counter(pair[side].name for pair in pairs if pair.condition() == condition).values()
            assert max(uses) - min(uses) <= 1


def test_the_example_shows_each_source_the_same_way_in_both_of_its_conditions():
    built = builder.build(spec.example())
    assert built.warnings == review.imbalance(built.study) == []
    assert built.study.within == ["consistency", "target_category"]
    same, different = (
        sorted(map(str, rows[["source_object", "azimuth", "keypoints"]].to_numpy().tolist()))
        for _, rows in built.items.groupby("consistency")
    )
    assert same == different


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 4}, "Upgrade visiPAM"),
        ({"markers_per_item": 4}, "needs 4 keypoints.*on a"),
        ({"views_per_pair": 4}, "only 3 are chosen"),
        ({"pairs": "different"}, "no pairs"),
        ({"pairs": [["a", "c"]]}, "no object 'c'"),
        ({"between": {"name": "item", "levels": ["x", "y"]}}, "between factor"),
        ({"task": {"lists": 3}}, "3 lists are too many"),
        ({"task": {"completion_url": "javascript:alert(1)"}}, "task.completion_url"),
        ({"azimuth": 3}, "not valid at azimuth: there is no such setting"),
        ({"views_per_pair": 0}, "at views_per_pair: it must be at least 1"),
        ({"vary": {"target_roll": [0, 360]}}, "two levels of target_roll would look the same"),
        ({"vary": {"style": ["wire"]}}, "at vary.style.0: it must be 'shaded'"),
        (
            {
                "views_per_pair": 3,
                "vary": {"target_roll": ROUND, "target_turn": ROUND, "mirror": [0, 1], "style": LOOKS},
            },
            r"24 \(target_roll\).*13,824 items, past the limit",
        ),
        ({"factors": ["target_size"]}, "factors names 'target_size'"),
        ({"factors": ["consistency"]}, "'same' in every pair"),
        ({"between_items": ["mirror"]}, "between_items names 'mirror'"),
        ({"response": "choice"}, "Set markers_per_item to 1"),
        ({"frame": [400, 400]}, "frame must have the proportions"),
        ({"keypoint_factors": {"side": {"near": ["front", "top"], "far": ["back"]}}}, "level far of keypoint_factors"),
        ({"leave_out": [{"source": "a", "target": "b"}]}, "leave_out names every item"),
        ({"keypoints": {"far": [0, 0, 0], "top": TOP}}, "'far' of a must be an x, y and z on the shape"),
        ({"file": "gone.ply"}, "gone.ply is not there"),
    ],
)
def test_a_faulty_spec_gets_one_line_and_leaves_nothing(cubes, tmp_path, cli, change, message):
    fields = cubes.model_dump()
    (fields["objects"][0] if change.keys() & {"keypoints", "file"} else fields).update(change)
    (tmp_path / "spec.json").write_text(json.dumps(fields))
    result = cli("study", "build", tmp_path / "spec.json", "--out", tmp_path / "new" / "out")
    assert result.status == 2
    assert re.search(message, result.err.splitlines()[-1])
    assert not list(tmp_path.glob("new/*"))


def test_a_study_is_never_built_over_another(small, folder):
    with pytest.raises(UserError, match="already exists"):
        builder.save(small, task.Task(), folder)


def test_the_most_disputed_items_make_a_balanced_study(cli, own_home):
    objects = [spec.built_in(name) for name in ("Horse", "Dog", "Chair", "Armchair")]
    built = builder.build(spec.Spec(objects=objects, azimuths=[60], views_per_pair=1))
    builder.save(built.study, task.Task(), own_home / "studies" / "all")
    models = ["--model", "same-pixel", "--model", "bounding-box"]
    ranked = cli("study", "disagree", "all", *models, "--json").json["items"]
    a, b = (predict_study(built.study, name).points.set_index("item")[["x", "y"]] for name in models[1::2])
    top = ranked[0]["item"]
    assert ranked[0]["disagreement"] == pytest.approx(np.linalg.norm(a.loc[top] - b.loc[top], axis=1).mean())

    assert cli("study", "disagree", "all", *models, "--keep", 1).status == 0
    best = {(row["consistency"], row["target_category"]): row["item"] for row in reversed(ranked)}
    assert sorted(open_study("all-disputed").items.index) == sorted(best.values())
    assert [each["name"] for each in cli("study", "list", "--json").json["studies"]][2:] == ["all", "all-disputed"]


def test_the_conditions_file_names_each_items_pictures(small):
    table = review.conditions(small).set_index("item")
    assert (
        np.asarray(Image.open(small.folder / table.loc["3", "target_picture"])) == small.views("3")[1].picture.pixels
    ).all()
    assert table.loc["3", "green_y"] == pytest.approx(
        small.markers.set_index(["item", "marker"]).loc[("3", "green"), "y"], abs=0.01
    )


def test_no_upload_vanishes_but_a_meshs_own_texture(picture_spec, own_home):
    import trimesh

    box, cone = trimesh.creation.box(), trimesh.creation.cone(1, 2)
    cloud = "\n".join(" ".join(map(str, point)) for point in np.random.default_rng(0).random((300, 3))).encode()
    cat, draft = (picture_spec.folder / "cat.png").read_bytes(), spec.Spec(objects=[])
    uploads = [
        ("photo.png", cat),
        ("model.obj", b"mtllib model.mtl\n" + box.export(file_type="obj").encode()),
        ("model.obj", cone.export(file_type="obj").encode()),
        ("model.mtl", b"newmtl fur\nmap_Kd Fur.png\n"),
        ("fur.png", cat),
        ("scan.xyz", cloud),
    ]
    faults = drafts.add_uploads("draft-1", draft, uploads, "thing")
    sizes = {each.name: len(each.load(drafts.folder("draft-1")).points) > 300 for each in draft.objects}
    assert sizes == {"model": True, "scan": False, "model 2": True}
    assert len({each.load(drafts.folder("draft-1")).digest for each in draft.objects}) == 3
    assert faults == ["photo is a picture, and this draft has shapes. Start an empty draft for pictures."]


def test_a_floor_is_set_aside_and_said_but_a_version_1_spec_keeps_it(tmp_path):
    import trimesh

    chair = spec.built_in("Chair").load(tmp_path)
    floor = trimesh.creation.box(np.ptp(chair.vertices, axis=0) * (6, 0.005, 6))
    floor.apply_translation((0, chair.vertices[:, 1].min() - floor.bounds[1, 1], 0))
    (trimesh.Trimesh(chair.vertices, chair.faces) + floor).export(tmp_path / "scan.ply")
    objects = [{"name": name, "category": "chair", "file": "scan.ply"} for name in "ab"]
    fields = {"objects": objects, "marker_places": "surface", "azimuths": [30], "views_per_pair": 1}
    new, old = (builder.build(spec.Spec(version=version, **fields), tmp_path) for version in (2, 1))
    assert ("floor" in new.warnings[0], old.warnings) == (True, [])
    assert len(old.study.views("1")[0].shape.faces) - len(new.study.views("1")[0].shape.faces) == 12


def test_a_draft_keeps_good_uploads_inside_its_folder_and_names_bad_ones(picture_spec, own_home):
    draft, cat = spec.Spec(objects=[]), (picture_spec.folder / "cat.png").read_bytes()
    faults = drafts.add_uploads("draft-1", draft, [("../../../cat.png", cat), ("bad.png", b"junk")], "animal")
    drafts.write("draft-1", draft)
    assert [each.name for each in drafts.read(*drafts.names()).objects] == ["cat"]
    assert "bad.png" in faults[0]
    assert all(file.is_relative_to(drafts.folder("draft-1")) for file in own_home.parent.rglob("cat.png"))
