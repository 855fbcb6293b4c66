"""Factors of one's own, and the kinds of task."""

import io
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw

from visipam import UserError, open_study
from visipam.evaluation import disagreement
from visipam.stimuli import figure, render
from visipam.study import builder, presets, spec, task
from visipam.study.builder import review
from visipam.study.builder.pairing import choose_pairs

BUILT_BY_V1 = json.loads((Path(__file__).parents[1] / "fixtures" / "built-by-v1.json").read_text())
SMALL = {"azimuths": [60], "views_per_pair": 1, "picture_size": (320, 240)}


def horse_to_dog(**fields):
    return spec.Spec(objects=[spec.built_in("Horse", "source"), spec.built_in("Dog", "target")], **SMALL | fields)


def saved(recipe, folder, files=Path()):
    builder.save(builder.build(recipe, files).study, task.Task(), folder / "study")
    return open_study(folder / "study")


def dark(view):
    return view.picture.pixels[..., 0] < 112


@pytest.fixture
def ells(tmp_path):
    """Two pictures of a blue L on white, with a red dot at the tip of its foot."""
    image = Image.new("RGB", (300, 200), "white")
    pen = ImageDraw.Draw(image)
    pen.polygon([(20, 20), (80, 20), (80, 130), (280, 130), (280, 180), (20, 180)], "blue")
    pen.ellipse((250, 145, 269, 164), "red")
    image.save(tmp_path / "ell.png")
    keypoints = {"tip": (260, 155), "top": (50, 40), "bend": (50, 155), "foot": (160, 155)}
    return [
        spec.ObjectSpec(name=role, category="letter", role=role, file="ell.png", keypoints=keypoints)
        for role in ("source", "target")
    ]


@pytest.mark.parametrize("name", BUILT_BY_V1)
def test_a_version_1_spec_builds_the_items_that_version_1_built(name):
    then = BUILT_BY_V1[name]
    built = builder.build(spec.Spec.model_validate(then["spec"]))
    rows = built.study.markers.join(built.items[["source_object", "target_object", "azimuth"]], on="item").round(2)
    assert [",".join(map(str, row)) for row in rows.to_numpy().tolist()] == then["markers"]
    assert [[each.name, list(each.levels), each.between] for each in built.study.factors] == then["factors"]


def test_vary_crosses_its_keys_and_a_models_picture_depth_and_camera_agree(tmp_path, cli):
    vary = {"target_turn": [0, 90], "target_roll": [0, 90], "mirror": [False, True], "style": ["shaded", "silhouette"]}
    study = saved(horse_to_dog(vary=vary), tmp_path)
    table = pd.read_csv(io.StringIO(cli("study", "items", study.folder).out))
    assert table.groupby(list(vary)).size().tolist() == [1] * 16
    assert (study.within, set(study.bases), list(study.objects)) == (list(vary), {"1"}, ["Horse", "Dog"])
    assert study.renderer == ("opengl" if render.has_gl() else "plain")

    plain = {turn: study.items.index[study.items["target_turn"] == turn][0] for turn in ("0", "90")}
    assert [study.views(item)[1].camera.azimuth for item in plain.values()] == [60, 150]
    for item, row in study.items.iterrows():
        view, upright = study.views(item)[1], plain[row["target_turn"]]
        shown = np.isfinite(view.depth)
        pixels = view.picture.pixels.astype(int)
        drawn = dark(view) if row["style"] == "silhouette" else np.abs(pixels - pixels[:, :1]).max(-1) > 12
        assert (drawn & shown).sum() / (drawn | shown).sum() > 0.85
        assert np.linalg.det(view.camera.axes) == pytest.approx(1)

        places = study.to_frame(view, figure.over(shown, 12))
        points = study.on_surface(item, places)
        assert_allclose(study.from_surface(item, points), places, atol=1e-6)
        assert_allclose(study.from_surface(upright, points), study.upright(item, places), atol=1e-3)
        assert study.views(upright)[1].visible(points).all()


def test_a_rolled_or_mirrored_picture_keeps_its_size_and_carries_places_back(ells, tmp_path):
    vary = {"target_roll": [0, 90, 135], "mirror": [False, True]}
    study = saved(spec.Spec(objects=ells, vary=vary), tmp_path, tmp_path)
    tip, areas, dots = study.objects["target"].keypoints["tip"] / 2, [], {}
    for item, row in study.items.iterrows():
        pixels = study.views(item)[1].picture.pixels.astype(int)
        red = np.argwhere(pixels[..., 0] - pixels[..., 2] > 128)[:, ::-1]
        dots[row["target_roll"], row["mirror"]] = dot = (red.mean(0) + 0.5) / 2
        assert_allclose(study.upright(item, dot[None])[0], tip, atol=0.3)
        areas.append((pixels[..., 2] - pixels[..., 0] > 128).sum())
        assert (pixels[:80, 660:] == 204).all()
    assert np.ptp(areas) < 0.01 * max(areas)
    assert dots["0", "true"][0] < 200 < dots["0", "false"][0]
    assert dots["90", "false"][1] > 200  # clockwise takes the right side to the bottom


def test_a_picture_refuses_what_only_a_shape_can_do(ells, tmp_path, picture_spec):
    with pytest.raises(UserError, match="target_turn, but source is a picture"):
        builder.build(spec.Spec(objects=ells, vary={"target_turn": [0, 90]}), tmp_path)
    with pytest.raises(UserError, match="outline of cat"):
        builder.build(spec.Spec(objects=picture_spec.spec.objects, vary={"style": ["outline"]}), picture_spec.folder)


def test_markers_go_evenly_round_a_contour_and_the_targets_contour_follows_its_pose(ells, tmp_path):
    fields = {"markers_per_item": 40, "marker_places": "contour", "response": "contour"}
    vary = {"target_roll": [0, 180], "mirror": [True], "style": ["silhouette", "outline"]}
    study = saved(spec.Spec(objects=ells, vary=vary, **fields), tmp_path, tmp_path)
    markers = study.markers[study.markers["item"] == "1"]
    assert markers["marker"].tolist() == [str(number) for number in range(1, 41)]
    places = markers[["x", "y"]].to_numpy()
    steps = np.abs(places - np.roll(places, 1, axis=0)).sum(1)  # along an L, the way is the city-block distance
    assert_allclose(steps, 2 * (260 + 160) * 1.25 / 40, rtol=0.05)
    for item, row in study.items.iterrows():
        ink = dark(study.views(item)[1])
        if row["style"] == "outline":
            x, y = (figure.along(np.array(study.response_type(item).line), 100) * 2).astype(int).T
            assert ink[y, x].all()
        assert (ink.mean() > 0.2) == (row["style"] == "silhouette")


def test_markers_spread_over_what_shows_of_a_shape():
    study = builder.build(horse_to_dog(markers_per_item=30, marker_places="surface", picture_size=(800, 600))).study
    view, markers = study.views("1")[0], study.source_markers("1")
    assert view.visible(markers.points, tolerance=0.005).all()
    gaps = np.sort(np.linalg.norm(markers.pixels[:, None] - markers.pixels, axis=-1), axis=1)[:, 1]
    assert gaps.min() > 0.5 * np.median(gaps)


def test_attributes_of_objects_and_keypoints_become_balanced_factors(ells, tmp_path):
    kinds = ["familiar"] * 3 + ["novel"] * 2
    objects = [
        ells[0].model_copy(update={"name": f"o{number}", "role": "both", "attributes": {"familiarity": kind}})
        for number, kind in enumerate(kinds)
    ]
    recipe = spec.Spec(
        objects=objects,
        factors=["source_familiarity", "target_familiarity"],
        keypoint_factors={"position": {"end": ["tip", "top"], "middle": ["bend", "foot"]}},
        vary={"mirror": [False, True]},
        between_items=["mirror"],
        between=[{"name": "hint", "levels": ["yes", "no"]}],
    )
    assert (
        max(Counter(p.source.name for p in choose_pairs(recipe) if p.condition(recipe.factors)[1] == "novel").values())
        == 1
    )
    study = saved(recipe, tmp_path, tmp_path)
    assert (study.within, study.between) == ([*recipe.factors, "position"], ["mirror", "hint"])
    assert review.cells(study)["items"].tolist() == [2] * 16
    assert review.confounds(study, recipe) == []
    ends = study.markers["item"].map(study.items["position"]) == "end"
    assert set(study.markers.loc[ends, "part"]) == {"tip", "top"}
    assert len(study.groups) == 4
    assert study.items.loc[study.items_for({"mirror": "true", "hint": "no"}), "mirror"].tolist() == ["true"] * 16

    recipe.objects.pop()
    with pytest.raises(UserError, match="can't be balanced: no pair has source_familiarity 'novel' and target_fam"):
        builder.build(recipe, tmp_path)


def test_items_left_out_stay_out_when_others_are_numbered_anew_and_the_confound_is_named(picture_spec):
    recipe = picture_spec.spec.model_copy(deep=True, update={"vary": spec.Vary(mirror=[False, True])})
    recipe.leave_out = [spec.LeftOut(source="cat", target="dog", levels={"mirror": "true"})]
    recipe.rename("cat", "lynx")
    recipe.objects.reverse()
    built = builder.build(recipe, picture_spec.folder)
    assert built.every_item.drop(built.items.index)[
        ["source_object", "target_object", "mirror"]
    ].to_numpy().tolist() == [["lynx", "dog", "true"]]
    assert len(built.study.items) == 15
    assert "mirror is partly confounded with the items: 1 of them" in " ".join(review.confounds(built.study))


def test_a_forced_choice_offers_the_same_places_in_every_pose_and_the_models_answers_among_them(tmp_path):
    models = ["same-pixel", "bounding-box"]
    fields = {"response": "choice", "markers_per_item": 1, "choices": 4, "foil_models": models}
    recipe = horse_to_dog(vary={"target_roll": [0, 180], "mirror": [False, True]}, **fields)
    builder.save(builder.build(recipe, predict=disagreement.likeliest).study, task.Task(), tmp_path / "s")
    study = open_study(tmp_path / "s")
    offers = {item: rows[["x", "y"]].to_numpy() for item, rows in study.choices.groupby("item")}
    assert len(offers) == 4
    for item, places in offers.items():
        assert_allclose(study.upright(item, places), offers["1"], atol=0.02)
    assert np.sort(np.linalg.norm(offers["1"][:, None] - offers["1"], axis=-1), axis=1)[:, 1].min() >= 8
    first = study.choices[study.choices["item"] == "1"]
    answer, view = disagreement.likeliest(study, "same-pixel")[["x", "y"]].to_numpy()[:1], study.views("1")[1]
    offered = first[first["origin"].str.contains("same-pixel")][["x", "y"]]
    assert_allclose(offered, view.nearest_surface(2 * answer) / 2, atol=0.5)


def test_a_catch_item_shows_one_picture_twice_and_no_model_meets_it(tmp_path):
    study = saved(horse_to_dog(catch_items=2, vary={"target_roll": [180]}), tmp_path)
    assert (list(study.items.index), list(study.catch["item"])) == (["1"], ["catch-1", "catch-2"])
    source, target = study.views("catch-1")
    assert_array_equal(source.picture.pixels, target.picture.pixels)
    assert_allclose(study.source_markers("catch-1").pixels / 2, study.catch[["answer_x", "answer_y"]][:1])
    assert study.frame == (160, 120)


def test_an_interrupted_build_leaves_no_study_and_draws_nothing_twice(tmp_path, monkeypatch):
    monkeypatch.setenv("VISIPAM_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(render, "one_renderer", lambda shapes: "plain")
    drawn, draw = [], render.zbuffer.draw
    monkeypatch.setattr(render.zbuffer, "draw", lambda surface, camera: drawn.append(camera) or draw(surface, camera))
    study = builder.build(horse_to_dog(vary={"target_roll": list(range(10, 130, 10))})).study

    def interrupt(done, step):
        if done > 0.3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        builder.save(study, task.Task(), tmp_path / "out" / "s", interrupt)
    assert 0 < len(drawn) < 13
    assert not list((tmp_path / "out").glob("*/**/*.png"))
    builder.save(replace(study), task.Task(), tmp_path / "out" / "s")
    assert (len(drawn), open_study(tmp_path / "out" / "s").renderer) == (13, "plain")


@pytest.mark.parametrize("name", presets.PRESETS)
def test_each_example_builds_with_no_warning(name, cli, tmp_path):
    (tmp_path / "spec.json").write_text(cli("study", "example", name).out)
    result = cli("study", "build", tmp_path / "spec.json", "--dry-run", "--json").json
    assert (result["warnings"], result["confounds"], result["folder"]) == ([], [], None)


def test_a_photos_mask_goes_with_it_into_the_study_however_it_is_rolled(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 100, (100, 200, 3), np.uint8)
    pixels[20:60, 30:90] = 255, 0, 0
    Image.fromarray(pixels).save(tmp_path / "photo.png")
    Image.fromarray(pixels[..., 0] == 255).save(tmp_path / "mask.png")
    own = {"category": "thing", "file": "photo.png", "mask": "mask.png", "keypoints": {"a": (50, 40)}}
    objects = [spec.ObjectSpec(name=name, **own) for name in "ab"]
    recipe = spec.Spec(objects=objects, markers_per_item=1, vary={"target_roll": [0, 90], "mirror": [False, True]})
    builder.save(builder.build(recipe, tmp_path).study, task.Task(), tmp_path / "study")
    study = open_study(tmp_path / "study")
    for picture in {view.picture for item in study.items.index for view in study.views(item)}:
        red = (picture.pixels[..., 0] > 160) & (picture.pixels[..., 1] < 60)
        assert (red ^ picture.mask).sum() < 0.03 * red.sum()

    Image.new("1", (20, 10), 1).save(tmp_path / "small.png")
    with pytest.raises(UserError, match="must be 200 × 100"):
        spec.ObjectSpec(name="a", **own | {"mask": "small.png"}).load(tmp_path)
