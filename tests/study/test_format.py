import json
import shutil
import weakref
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from PIL import Image

from visipam import UserError, open_study
from visipam.analysis import exclusions
from visipam.stimuli.view import Source
from visipam.study import archive, format, sources
from visipam.study.named_answers import NamedAnswer

VERSION_1 = Path(__file__).parent / "fixtures" / "version-1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(VERSION_1, tmp_path / "blocks")


def change(folder, edit):
    fields = json.loads((folder / "study.json").read_text())
    edit(fields)
    (folder / "study.json").write_text(json.dumps(fields))


def test_only_the_latest_views_stay_in_memory_but_one_that_is_held_is_shared(monkeypatch):
    monkeypatch.setattr(format, "VIEWS_KEPT", 1)
    study = open_study(VERSION_1)
    source = study.views("1")[0]
    assert study.views("1")[0] is source
    source = weakref.ref(source)
    assert source() is None


def test_a_version_1_folder_opens():
    study = open_study(VERSION_1)
    assert (study.frame, study.within, study.between, study.simulated) == ((200, 150), ["kind"], ["group"], True)
    assert study.warnings == ()
    assert study.participants["group"].to_dict() == {"007": "a", "7": "a", "NA": "b", "p4": "b"}
    assert len(exclusions.apply(study).placements) == 3 * 4 - 2
    source, target = study.views("1")
    assert (len(source.shape.faces), target.shape.up, target.picture.size) == (12, "+z", (80, 60))
    assert_allclose(source.camera.project(study.source_markers("1").points), [[40, 30], [45, 25]])
    assert study.views("3")[0].shape is None
    assert_allclose(study.source_markers("3").pixels, [[30, 25]])
    assert_allclose(study.objects["box"].keypoints["corner"], [0.5, 1, 1.5])
    assert study.recorded["centre"]()["x"].tolist() == [100] * 4


@pytest.mark.parametrize("name", ["demo", "published"])
def test_any_study_comes_back_from_a_folder(request, tmp_path, name):
    whole = request.getfixturevalue(name)
    items = whole.items.iloc[[0, -1]]
    some = {
        key: getattr(whole, key).query(f"item in {list(items.index)}").reset_index(drop=True)
        for key in ("markers", "responses")
    }
    study = replace(whole, items=items, recorded={}, **some)
    format.write(study, tmp_path)
    back = open_study(tmp_path)
    for key in ("items", "markers", "responses"):
        assert_frame_equal(getattr(back, key), getattr(study, key), check_dtype=False, check_like=True)
    for key in ("frame", "home", "factors", "simulated", "excluded_participants", "excluded_placements"):
        assert getattr(back, key) == getattr(study, key)
    for ours, theirs in zip(back.views("1"), study.views("1"), strict=True):
        assert (ours.shape.digest, ours.camera) == (theirs.shape.digest, theirs.camera)
        assert_array_equal(ours.picture.pixels, theirs.picture.pixels)
    assert_array_equal(back.source_markers("1").points, study.source_markers("1").points)


def test_a_version_1_study_keeps_its_digest_and_its_clustering(folder):
    assert (open_study(folder).digest, open_study(folder).unclustered) == ("8890e26218184cc88377516c14819b1c", None)
    text = (folder / "study.json").read_text()
    level = open_study(folder).levels("kind")[0]
    (folder / "study.json").write_text(text.replace('"kind"', '"consistency"').replace(f'"{level}"', '"same"'))
    assert open_study(folder).unclustered == ("consistency", "same")
    change(folder, lambda fields: fields.update(version=2))
    assert open_study(folder).unclustered is None


def test_a_version_2_zip_opens_whole_and_keeps_its_digest(tmp_path):
    with (VERSION_1.parent / "study-v2.zip").open("rb") as file:
        archive.unpack(file, "ovals.zip", tmp_path / "ovals")
    study = open_study(tmp_path / "ovals")
    assert (study.digest, study.within) == ("44c939608bc39b244ce27f40fc5ee236", ["mirror"])
    assert (len(study.items), len(study.choices), len(study.catch), study.answers) == (4, 8, 1, {})


def test_more_sources_and_named_answers_come_back_from_a_folder(tmp_path):
    study = open_study(VERSION_1)
    card = Source(study.views("3")[0], study.source_markers("3"))
    box = study.views("1")[0]
    more = {"3": (Source(box, box.at_pixels(np.array([[41.0, 31.0]]))), card)}
    answers = [NamedAnswer("correct", 50, 60, 8), NamedAnswer("lure", 20, 20, 0, ((10, 10), (40, 10), (10, 40)))]
    changes = {"more_objects": {"3": ("box", "card")}, "answers": {("1", study.markers["marker"][1]): answers}}
    format.write(replace(study, more_sources=lambda item: more.get(item, ()), **changes), tmp_path)
    back = open_study(tmp_path)
    assert ({name: getattr(back, name) for name in changes}, back.more_sources("1")) == (changes, ())
    assert_allclose(back.more_sources("3")[0].markers.points, more["3"][0].markers.points)
    assert_allclose(back.more_sources("3")[1].markers.pixels, card.markers.pixels)
    pictures = [read().digest for read in format.picture_readers(tmp_path)["3"]]
    assert pictures[2:] == [box.picture.digest, card.view.picture.digest]


def test_a_copy_without_responses_has_no_lists_and_a_study_is_never_overwritten(tmp_path):
    format.write(open_study(VERSION_1), tmp_path, responses=False)
    copy = open_study(tmp_path)
    assert (len(copy.responses), copy.excluded_participants, copy.simulated) == (0, (), False)
    with pytest.raises(UserError, match="already holds a study"):
        format.write(copy, tmp_path)


def test_an_objects_name_cannot_place_a_file(tmp_path):
    study = open_study(VERSION_1)
    format.write(replace(study, items=study.items.replace({"box": "../../Box", "cone": "../../box"})), tmp_path / "a/b")
    assert all(file.is_relative_to(tmp_path / "a/b") for file in tmp_path.rglob("*.*"))
    source, target = open_study(tmp_path / "a/b").views("1")
    assert source.shape.digest != target.shape.digest


@pytest.mark.parametrize("way", ["dots", "root", "link"])
def test_no_path_leads_out_of_the_folder(folder, way):
    outside = Path(shutil.copy(next(folder.glob("stimuli/*")), folder.parent / "outside.png"))
    (folder / "link.png").symlink_to(outside)
    path = {"dots": "stimuli/../../outside.png", "root": str(outside), "link": "link.png"}[way]
    change(folder, lambda fields: fields["views"]["box-1"].update(picture=path))
    with pytest.raises(UserError, match="leads outside"):
        open_study(folder)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda fields: fields.update(version=99, novelty=1), "Upgrade visiPAM"),
        (lambda fields: fields.pop("frame"), "at frame"),
        (lambda fields: fields["items"][1].update(id="1"), "item '1' comes twice"),
        (lambda fields: fields["items"][0].update(target="nowhere"), "unknown view 'nowhere'"),
        (lambda fields: fields["items"][0].update(levels={"kind": "liquid"}), "item 1 needs one known level"),
        (lambda fields: fields["factors"][1].update(name="x"), "may not be named 'x'"),
    ],
)
def test_a_faulty_design_gets_its_cause(folder, edit, words):
    change(folder, edit)
    with pytest.raises(UserError, match=rf"study\.json.*{words}"):
        open_study(folder)


@pytest.mark.parametrize("pattern", ["study.json", "objects/*", "stimuli/*"])
def test_a_cut_off_file_is_named(folder, pattern):
    file = min(folder.glob(pattern))
    file.write_bytes(file.read_bytes()[:150])
    with pytest.raises(UserError, match=file.name):
        open_study(folder)


def test_a_swapped_picture_is_named_and_changes_the_digest(folder):
    first, second = sorted(folder.glob("stimuli/*"))[:2]
    shutil.copy(second, first)
    study = open_study(folder)
    assert first.name in study.warnings[0]
    assert study.digest != open_study(VERSION_1).digest


def test_a_shape_is_never_unpickled(folder):
    np.savez(min(folder.glob("objects/*")), vertices=np.array([{}], dtype=object))
    with pytest.raises(UserError, match="damaged"):
        open_study(folder)


def test_the_users_studies_open_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("VISIPAM_HOME", str(tmp_path))
    monkeypatch.setenv("VISIPAM_STUDY", str(VERSION_1))
    for name in ("blocks", "demo"):
        shutil.copytree(VERSION_1, sources.studies_dir() / name)
    offered = list(sources.available())
    assert offered[:2] == ["demo", "published"]
    assert [open_study(name).title for name in offered[2:]] == ["Blocks"] * 3


def test_the_manuals_handwritten_study_opens(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/studies.md").read_text(encoding="utf-8")
    (tmp_path / "study.json").write_text(manual.split("```json")[1].split("```")[0])
    for name in ("cat.jpg", "horse.jpg"):
        Image.new("RGB", (200, 150)).save(tmp_path / name)
    assert_allclose(open_study(tmp_path).source_markers("1").pixels, [[60, 32]])
