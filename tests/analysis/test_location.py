"""The test of where people point: against a plain loop, on simulated studies, and across poses."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pytest import approx
from support.simulated import analysed, designed, trials

from visipam.analysis import exports, location
from visipam.analysis.results import Analysis
from visipam.io import tables
from visipam.stimuli.picture import Picture
from visipam.stimuli.view import View
from visipam.study import builder, spec
from visipam.study.format import tidy_responses
from visipam.study.study import Factor, ObjectLabels

WITHIN, BETWEEN = Factor("cue", ("a", "b")), Factor("cue", ("a", "b"), between=True)


def places_of(rows, random, shift=0.0):
    """Each person has a bias and a liking for one of two legs, which make their answers alike on every item."""
    number, people = rows["number"].to_numpy(), rows["number"].max() + 1
    places = random.normal(150, 5, (len(rows), 2)) + random.normal(0, 3, (people, 2))[number]
    places[:, 0] += 60 * (random.random(len(rows)) < random.beta(0.5, 0.5, people)[number])
    places[:, 1] += shift * (rows["cue"] == "b").to_numpy()
    return places


def located(analysis, permutations=99):
    return location.test(analysis.study, analysis.placements, analysis.factors[-1], permutations)


@pytest.mark.parametrize("factor", [WITHIN, BETWEEN])
def test_the_energy_and_its_interval_are_those_of_a_plain_loop(factor):
    study = designed([factor], 1, 1)
    rows = trials(study, 10)
    places = places_of(rows, np.random.default_rng(0), 20)

    def energy(rows):
        def mean(a, b):
            pairs = itertools.product(rows.index[rows["cue"] == a], rows.index[rows["cue"] == b])
            return np.mean(
                [np.hypot(*places[i] - places[j]) for i, j in pairs if rows["number"][i] != rows["number"][j]]
            )

        return 2 * mean("a", "b") - mean("a", "a") - mean("b", "b")

    without = [energy(rows[rows["number"] != number]) for number in range(10)]
    found = located(analysed(study, rows, places)).result
    assert found.energy == approx(energy(rows), abs=0.02)
    assert found.high - found.energy == approx(2.262 * np.sqrt(9 * np.var(without)), abs=0.05)


@pytest.mark.parametrize("design", ["within", "three levels", "Latin square", "between", "one group refuses more"])
def test_false_alarms_are_rare_and_a_shift_is_found(design):
    factor = BETWEEN if design in ("between", "one group refuses more") else WITHIN
    study = designed([replace(factor, levels=("a", "b", "c")) if design == "three levels" else factor])
    rows, random = trials(study, 20), np.random.default_rng(1)
    if design == "Latin square":
        rows = rows[(rows["number"] + (rows["target_object"] == "t0") + (rows["cue"] == "a")) % 2 == 0]
    refusals = np.where(rows["cue"] == "b", 0.5 if design == "one group refuses more" else 0.1, 0.1)

    def results(shift, studies):
        return [
            located(analysed(study, rows, places_of(rows, random, shift), random.random(len(rows)) < refusals)).result
            for _ in range(studies)
        ]

    null = results(0, 80)
    assert np.mean([each.p <= 0.05 for each in null]) <= 0.1
    assert np.mean([each.items["p_corrected"].min() <= 0.05 for each in null]) <= 0.1
    assert 0.38 < np.mean([each.p for each in null]) < 0.65
    assert np.mean([each.low < 0 < each.high for each in null]) >= 0.9
    assert np.mean([each.p <= 0.05 for each in results(25, 10)]) >= 0.8


def test_only_the_item_that_differs_survives_the_correction():
    study = designed([WITHIN], 3, 3)
    rows = trials(study, 20)
    shift = 30 * ((rows["source_object"] == "s1") & (rows["target_object"] == "t2")).to_numpy()
    items = located(analysed(study, rows, places_of(rows, np.random.default_rng(2), shift)), 199).result.items
    assert items.loc[items["p_corrected"] < 0.05, "item"].tolist() == ["i10"]
    assert items["shift"][0] == approx(30, abs=4)


def test_two_groups_140_px_apart_scatter_alike_and_point_elsewhere(cli, lab, lab_folder, tmp_path):
    rows = tidy_responses(lab).query("item < 'i2'")
    tables.write_csv(rows.assign(x=rows["x"] + np.where(rows["group"] == "novice", -70, 70)), tmp_path / "apart.csv")
    result = cli("stats", lab_folder, "--responses", tmp_path / "apart.csv", "--json").json
    assert result["location"]["group"]["p"] < 0.01 < result["location"]["size"]["p"]
    assert result["location"]["group"]["shift"] == approx(140, abs=3)
    assert result["apa"].startswith("We tested spread in a 3")


def test_neither_ids_nor_the_rows_order_change_p(lab):
    rows = lab.responses.query("item < 'i2'")
    other = rows.sample(frac=1, random_state=0).assign(participant=rows["participant"].str[::-1])
    studies = [replace(lab, responses=each, factors=lab.factors[:2]) for each in (rows, other)]
    first, second = (located(Analysis(study)).p for study in studies)
    assert first == second


def test_levels_with_other_items_or_other_pictures_are_not_compared(published, lab):
    assert Analysis(published).location["consistency"].sentence.endswith("their items differ.")
    other = View(given=Picture(np.zeros((60, 50, 3), np.uint8)))
    study = replace(
        lab, views=lambda item: (other, other) if lab.items.at[item, "size"] == "large" else lab.views(item)
    )
    assert (
        located(Analysis(replace(study, factors=study.factors[:2]))).obstacle == "their targets are different pictures"
    )


@pytest.fixture(scope="module")
def posed():
    objects = [spec.built_in("Horse", "source"), spec.built_in("Dog", "target")]
    vary = {"target_turn": [0, 60], "target_roll": [0, 180], "mirror": [False, True]}
    recipe = spec.Spec(objects=objects, azimuths=[20], views_per_pair=1, picture_size=(320, 240), vary=vary)
    return builder.build(recipe).study


def aiming(study, keypoint):
    """Everyone aims at the keypoint that a function names for each row, wherever the pose has put it."""
    rows, shape = trials(study, 16), study.views(study.items.index[0])[1].shape
    keypoints = study.objects[study.items["target_object"].iloc[0]].keypoints
    points = [shape.to_canonical(keypoints[keypoint(row)][None]) for row in rows.itertuples()]
    places = np.concatenate([study.from_surface(item, point) for item, point in zip(rows["item"], points, strict=True)])
    return analysed(study, rows, np.random.default_rng(0).normal(places, 4))


def test_aiming_at_one_point_in_every_pose_is_no_difference_and_another_leg_is(posed):
    same = aiming(posed, lambda row: "left_front_knee")
    assert min(tested.p for tested in same.location.values()) > 0.05
    assert [name for name, tested in same.location.items() if tested.across_views] == ["target_turn"]
    for factor, level in (("target_turn", "60"), ("target_roll", "180"), ("mirror", "true")):
        moved = aiming(posed, lambda row: "right_front_knee" if getattr(row, factor) == level else "left_front_knee")  # noqa: B023
        assert [name for name, tested in moved.location.items() if tested.p < 0.01] == [factor]


def test_aiming_through_the_body_at_a_hidden_place_is_no_difference(posed):
    views = [posed.views(item)[1] for item in posed.items.query("target_roll == '0' and mirror == 'false'").index]
    shape = views[0].shape
    hidden = shape.points[~np.any([view.visible(shape.points, 0.1) for view in views], axis=0)]
    point = hidden[len(hidden) // 2]
    study = replace(posed, objects={"Dog": ObjectLabels("", {"hidden": shape.from_canonical(point[None])[0]})})
    assert aiming(study, lambda row: "hidden").location["target_turn"].p > 0.05


def test_a_reading_that_only_one_pose_brings_out_is_counted_in_every_pose(posed):
    analysis = aiming(posed, lambda row: "tail" if row.target_roll == "180" and row.number % 2 else "head")
    heads = analysis.study.responses.merge(posed.markers.query("part == 'head'")[["item", "marker"]])
    turned = replace(analysis, study=replace(analysis.study, responses=heads)).under(measure="reading")
    assert [turned.mean_of("target_roll", level) for level in ("0", "180")] == approx([0, 0.5], abs=0.05)


def test_the_long_table_puts_each_pose_on_one_surface_and_one_part(posed):
    table = exports.long(aiming(posed, lambda row: "left_front_knee"))
    keypoints = posed.objects[posed.items["target_object"].iloc[0]].keypoints
    length = np.linalg.norm(keypoints["left_front_knee"] - keypoints["head"])
    medians = table.groupby("item")[["surface_x", "surface_y", "surface_z"]].median()
    assert np.linalg.norm(medians - keypoints["left_front_knee"], axis=1).max() < 0.15 * length
    assert (table["chosen_keypoint"] == "left_front_knee").groupby(table["item"]).mean().min() > 0.6
    assert set(table["view_azimuth"]) == {20, 80}


def test_a_rolled_pictures_placements_are_carried_back_to_its_keypoints(tmp_path):
    Image.new("RGB", (300, 200), "blue").save(tmp_path / "card.png")
    keypoints = {"tip": (260, 155), "top": (50, 40)}
    objects = [
        spec.ObjectSpec(name=role, category="card", role=role, file="card.png", keypoints=keypoints)
        for role in ("source", "target")
    ]
    study = builder.build(spec.Spec(objects=objects, vary={"target_roll": [0, 90]}), tmp_path).study
    rows = trials(study, 10).merge(study.markers)
    places = np.concatenate([study.posed(row.item, np.array([[row.x, row.y]])) for row in rows.itertuples()])
    analysis = analysed(study, rows, np.random.default_rng(0).normal(places, 2))
    assert analysis.location["target_roll"].p > 0.05
    pd.testing.assert_series_equal(exports.long(analysis)["chosen_part"], rows["part"], check_names=False)
