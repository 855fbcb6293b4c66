import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import visipam
from visipam import Shape, UserError, View, cache, map_markers
from visipam.analysis import exclusions
from visipam.evaluation import folds, predictions
from visipam.models.dense import DenseModel, coefficients
from visipam.models.dense.coefficients import BUNDLED
from visipam.models.engine import readout
from visipam.models.engine.pairs import Shown
from visipam.models.engine.terms import FAMILIES, TERMS
from visipam.models.protocol import Problem
from visipam.stimuli.objects import built_in
from visipam.study.study import Study
from visipam.training.dense import on_people, on_simulated

ZERO = "visipam-dense-zero"
VERSION_1 = Path(__file__).parent / "fixtures" / "coefficients-v1.json"
VERSION_3 = VERSION_1.with_name("coefficients-v3.json")
SIDE = visipam.Camera(240, 20)
PARTS = ["spine", "head", "right_front_knee", "right_rear_knee"]


def mapped(source, target, names, model=ZERO, **settings):
    source, target = built_in(source), built_in(target)
    places = [source.keypoints[name] for name in names]
    return map_markers(source.shape, target.shape, places, model, camera=SIDE, **settings)


def nearest_keypoints(result, target, names):
    keypoints = np.array([built_in(target).keypoints[name] for name in names])
    return [names[index] for index in np.linalg.norm(result.points[:, None] - keypoints, axis=2).argmin(1)]


def only(study, items):
    """The study with these items alone."""
    markers, responses = (table[table["item"].isin(items)] for table in (study.markers, study.responses))
    digest = cache.digest(study.digest, list(items))
    return replace(study, digest=digest, items=study.items.loc[items], markers=markers, responses=responses)


def test_parts_go_to_their_like_within_a_kind_hidden_ones_too():
    names = ["head", "spine", "left_front_knee", "right_front_knee", "left_rear_knee", "right_rear_knee"]
    names += ["left_flank", "right_flank"]
    result = mapped("Cow", "Horse", names)
    assert result.problem.source.hides(result.problem.markers).any()
    assert nearest_keypoints(result, "Horse", names) == names


def test_an_answer_is_a_density_that_is_wider_and_likelier_refused_across_kinds():
    kin, unlike = (mapped("Horse", target, ["nose", "spine"], "visipam-dense") for target in ("Cow", "Chair"))
    assert [density.mass.sum() for density in unlike.densities] == pytest.approx([1, 1])
    assert all(a.spread < b.spread for a, b in zip(kin.densities, unlike.densities, strict=True))
    assert (kin.no_analogy < 0.15).all()
    assert unlike.no_analogy[0] > max(unlike.no_analogy[1], 0.3)
    assert unlike.label.startswith("visipam-dense (fitted)")


def test_a_markers_answer_does_not_depend_on_the_other_markers():
    alone, together = mapped("Horse", "Chair", ["spine"]), mapped("Horse", "Chair", ["head", "spine", "tail"])
    assert_allclose(together.points[1], alone.points[0], atol=1e-4)
    assert_allclose(together.densities[1].mass, alone.densities[0].mass, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "values"), [("alpha", (0, 0.5)), ("alpha", (0.5, 1)), ("parts", (1, 200)), ("leaning", (-6, 6))], ids=str
)
@pytest.mark.parametrize("pictures", [False, True], ids=["shapes", "pictures"])
def test_each_setting_changes_the_answers(name, values, pictures):
    views = [View(built_in(each).shape, SIDE) for each in ("Horse", "Chair")]
    pixels = np.random.default_rng(0).choice(np.argwhere(np.isfinite(views[0].depth))[:, ::-1], 40) + 0.5
    places = views[0].places(views[0].at_pixels(pixels))
    given = (*(view.picture for view in views), pixels) if pictures else (*views, places)
    one, other = (map_markers(*given, "visipam-dense", **{name: value}) for value in values)
    assert np.linalg.norm(other.pixels - one.pixels, axis=1).mean() > 2


def test_the_terms_of_an_explanation_are_those_that_made_the_density():
    result = mapped("Horse", "Chair", PARTS, "visipam-dense")
    explanation, answerer = result.explain(), result.choice.model.of_pair(Shown.of(result.problem))
    table = explanation.terms.set_index(["marker", "term"])["contribution"].unstack()
    assert list(explanation.terms) == ["marker", "term", "contribution"] and list(table.index) == [1, 2, 3, 4]
    assert set(table) == {*TERMS, "one_reading"} and len(TERMS) <= 14
    assert (table.sum(axis=1) > 0).mean() >= 0.75
    for pixels, values, pixel in zip(*explanation.maps[:2], result.pixels, strict=True):
        logits = sum(values.values())
        assert logits[np.linalg.norm(pixels - pixel, axis=1).argmin()] > np.quantile(logits, 0.9)
    assert_allclose(explanation.history[-1], explanation.mapping)
    assert answerer.pair.readings[0].history.shape[1:] == (200, 200)


def test_without_relations_no_relation_counts_at_any_stage():
    result = mapped("Horse", "Chair", PARTS, "visipam-dense-nodes")
    terms = result.explain().terms.groupby("term")["contribution"].agg(lambda each: each.abs().max())
    assert (terms[list(FAMILIES["relations"])] == 0).all() and terms["look"] > 0
    readings = result.choice.model.of_pair(Shown.of(result.problem)).pair.lineup.readings
    assert all(np.array_equal(each.mapping, readings[0].mapping) for each in readings)


def test_the_manual_defines_each_term_as_the_code_does():
    manual = (Path(__file__).parents[2] / "docs" / "engine.md").read_text()
    assert all(f"`{name}` | {words}" in manual for name, words in TERMS.items())


def test_a_flat_cloud_and_a_rod_have_finite_answers():
    points = np.random.default_rng(0).random((600, 3))
    flat, rod = Shape(points * [1, 1, 0]), Shape(points * [0.01, 1, 0.01])
    result = map_markers(flat, rod, flat.vertices[:3], camera=SIDE)
    assert np.isfinite([*result.points.ravel(), *result.no_analogy, result.densities[0].spread]).all()


def test_a_declared_front_counts_for_nothing():
    horse, chair = built_in("Horse"), built_in("Chair").shape
    places, source = [horse.keypoints[name] for name in ("spine", "head", "left_rear_knee")], View(horse.shape, SIDE)
    backwards = View(replace(chair, front="-z"), replace(SIDE, azimuth=SIDE.azimuth - 180))
    usual, other = (map_markers(source, target, places, "visipam-dense") for target in (View(chair, SIDE), backwards))
    assert_allclose(*([each.mean for each in result.densities] for result in (usual, other)), atol=8)


@pytest.mark.parametrize("change", [{"azimuth": 60}, {"roll": 180}, {"roll": 90}])
def test_parts_go_to_their_like_on_a_target_seen_another_way(change):
    names = ["head", "spine", "tail", "left_front_knee", "right_front_knee", "left_rear_knee", "right_rear_knee"]
    cow, horse = View(built_in("Cow").shape, SIDE), View(built_in("Horse").shape, replace(SIDE, **change))
    result = map_markers(cow, horse, [built_in("Cow").keypoints[name] for name in names], "visipam-dense")
    assert nearest_keypoints(result, "Horse", names) == names


def test_a_degrees_turn_moves_few_answers_far():
    chair, horse = View(built_in("Chair").shape, SIDE), built_in("Horse").shape
    pixels = np.random.default_rng(0).choice(np.argwhere(np.isfinite(chair.depth))[:, ::-1], 200) + 0.5
    places, cameras = chair.places(chair.at_pixels(pixels)), (SIDE, replace(SIDE, azimuth=SIDE.azimuth + 1))
    before, after = (
        horse.to_canonical(map_markers(chair.shape, horse, places, camera=each).points) for each in cameras
    )
    assert (np.linalg.norm(after - before, axis=1) > 0.1).mean() <= 0.02


def test_coefficients_of_version_1_open_whole_and_predict_as_they_did(published):
    old, new = json.loads(VERSION_1.read_text()), coefficients.read(VERSION_1)
    shapes = new.media["shapes"]
    assert (new.encoder.name, shapes.detail, list(shapes.fits)) == ("facebook/dinov2-small", old["detail"], ["", "0"])
    assert list(shapes.fits["0"].terms["midline"]) == old["fits"]["0"]["cues"]["midline"]
    names = ["head", "spine", "right_front_knee", "right_rear_knee"]
    result = mapped("Cow", "Horse", names, coefficients=VERSION_1)
    assert nearest_keypoints(result, "Horse", names) == names
    assert result.label.startswith("visipam-dense-zero (fitted)")
    assert result.label.endswith(VERSION_1.name) and "visipam train dense" in result.note


def test_another_encoder_is_refused_before_it_is_downloaded():
    with pytest.raises(UserError, match="fitted with the encoder facebook/dinov2-small, not nobody/nothing"):
        mapped("Cow", "Horse", ["head"], encoder="nobody/nothing")


@given(st.integers(0, 2**32 - 1))
def test_a_cell_density_keeps_its_mean(seed):
    random = np.random.default_rng(seed)
    pixels, chances = random.uniform(0, 400, (30, 2)), random.dirichlet(np.ones(30))
    assert_allclose(readout.Densities([lambda: (pixels, chances, 4.0)])[0].mean, chances @ pixels, atol=1.4)


@pytest.mark.parametrize("bundled", ["fitted", "fitted-nodes"])
@pytest.mark.parametrize("medium", ["shapes", "pictures"])
def test_each_published_item_is_answered_by_the_fit_without_its_objects(published, demo, bundled, medium):
    study = published if medium == "shapes" else predictions.without_shapes(published)
    model, groups = DenseModel(bundled, medium), folds.groups(published)
    fitted = model.fits.media[medium]
    assert len(np.unique(groups)) == 16
    for item, pair in zip(study.items.index, groups.tolist(), strict=True):
        assert fitted.without(folds.to_hold_out(model, study, item)) is fitted.fits[coefficients.fit_name(set(pair))]
    assert not any(folds.to_hold_out(model, demo, item) for item in demo.items.index[::8])


def test_a_published_item_is_held_out_in_a_mapping_only_when_asked(published):
    study = only(published, published.items.index[:1])
    (problem,), item = predictions.problems(study), study.items.index[0]
    places = problem.source.places(problem.markers)
    scored = predictions.predict_study(study, "visipam-dense").points["no_analogy"]
    full = map_markers(problem.source, problem.target, places)
    objects = folds.to_hold_out(full.choice.model, study, item)
    assert_allclose(map_markers(problem.source, problem.target, places, held_out=objects).no_analogy, scored, rtol=1e-3)
    assert not np.allclose(full.no_analogy, scored, rtol=1e-3)


@pytest.mark.parametrize("medium", ["shapes", "pictures"])
def test_coefficients_of_version_3_still_hold_out_the_objects_of_their_study(published, medium):
    study = published if medium == "shapes" else predictions.without_shapes(published)
    model = DenseModel("fitted", medium, coefficients=VERSION_3)
    fitted = model.fits.media[medium]
    for item, pair in list(zip(study.items.index, folds.groups(published).tolist(), strict=True))[::40]:
        assert {fitted.seen.get(key) for key in folds.to_hold_out(model, study, item)} == set(pair)
    assert fitted.without(folds.to_hold_out(model, study, study.items.index[0])) is fitted.fits["0 1"]


@pytest.mark.parametrize("seen", [lambda study: study, predictions.without_shapes], ids=["shapes", "pictures"])
def test_moving_the_responses_to_an_items_objects_does_not_move_its_prediction(demo, tmp_path, seen):
    items = demo.items.query("source_object in ['Horse', 'Chair'] and target_object in ['Cow', 'Armchair']")
    study, prior = seen(only(demo, items.index)), coefficients.read(BUNDLED / "zero.json")
    involved = items.index[(items["source_object"] == "Horse") | (items["target_object"] == "Cow")]
    (held_out,) = items.query("source_object == 'Horse' and target_object == 'Cow'").index
    kept = exclusions.apply(demo).responses.query("item in @items.index")
    moved, rows = kept.copy(), kept["item"].isin(involved)
    moved.loc[rows, "y"] -= 40
    moved.loc[rows & (moved["participant"].astype(int) % 2 == 0), "no_analogy"] = True

    answers = []
    for number, responses in enumerate((kept, moved)):
        file = tmp_path / f"{number}.json"
        file.write_text(on_people.fit_to_people(study, responses, prior).model_dump_json())
        points = predictions.predict_study(study, "visipam-dense", coefficients=file).points
        answers.append(points.set_index(predictions.KEYS))
    change = (answers[0] - answers[1]).abs().max(axis=1).groupby("item").max()
    assert change[held_out] == 0
    assert (change.drop(held_out) > 0.01).all()


def test_the_simulated_fit_learns_from_procedural_objects_alone(monkeypatch):
    monkeypatch.delattr(Study, "__init__")
    fitted = on_simulated.fit_to_simulated(azimuths=(60,), objects_a_view=2, media=("silhouettes",)).media[
        "silhouettes"
    ]
    assert sum(fitted.fits[""].terms[name][0] for name in ("look", "context")) > 0
    assert (fitted.fits[""].refusal, fitted.of_people) == ({}, False)


@pytest.mark.parametrize("version", [2, 3])
def test_coefficients_of_versions_2_and_3_keep_every_fit(tmp_path, version):
    stored = json.loads(VERSION_3.read_text()) | {"version": version}
    stored["media"] = {name: each for name, each in stored["media"].items() if version == 3 or name != "animals"}
    (tmp_path / "mine.json").write_text(json.dumps(stored))
    opened = coefficients.read(tmp_path / "mine.json").media
    assert set(opened) == set(stored["media"]) - {"animals"}
    for medium, new in opened.items():
        old = stored["media"][medium]
        assert list(new.seen.values()) == [each["group"] for each in old["seen"]] and new.detail == old["detail"]
        assert [fit.terms["context"][0] for fit in new.fits.values()] == [
            fit["cues"]["context"][0] for fit in old["fits"].values()
        ]


def test_converted_coefficients_answer_near_where_they_did(published):
    """The means that release 0.3.0 gave with the same file are stored beside it."""
    before = json.loads(VERSION_3.with_name("means-v3.json").read_text())
    model, moved = DenseModel("fitted", "shapes", coefficients=VERSION_3), []
    for item, means in before.items():
        (found,) = model.predict([Problem(*published.views(item), published.source_markers(item))])
        moved += [np.linalg.norm(each.mean - mean) / 2 for each, mean in zip(found.densities, means, strict=True)]
    assert np.median(moved) < 8 and np.mean(moved) < 12


def test_bad_coefficients_get_one_line(cli, tmp_path):
    stored = json.loads((BUNDLED / "zero.json").read_text())
    for content, cause in [("{", "damaged"), (json.dumps(stored | {"version": 99}), "Upgrade")]:
        (tmp_path / "mine.json").write_text(content)
        result = cli("evaluate", "demo", "--model", "visipam-dense", "--coefficients", tmp_path / "mine.json")
        assert result.status == 2
        assert "mine.json" in result.err
        assert cause in result.err


@pytest.mark.cuda
def test_cuda_agrees_with_the_processor(monkeypatch, tmp_path):
    results = []
    for name in ("cpu", "cuda"):
        monkeypatch.setenv("VISIPAM_DEVICE", name)
        monkeypatch.setattr("visipam.paths.cache_dir", lambda name=name: tmp_path / name)
        results.append(mapped("Cow", "Horse", ["head", "spine"]))
    assert_allclose(*([density.mean for density in each.densities] for each in results), atol=3)
