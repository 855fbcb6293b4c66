"""`features:NAME`: its read-out, its temperatures and its layers."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import visipam
from visipam.evaluation import features
from visipam.evaluation.predictions import predict_study
from visipam.plots.layers import layers
from visipam.stimuli.picture import Picture
from visipam.stimuli.view import Markers, View

COLOURS = [(220, 0, 0), (0, 160, 0), (0, 0, 220), (0, 0, 0)]


def bar(order, left=20, top=100, side=50):
    """Four squares of colour in a row on white, and the middle of the red one."""
    pixels = np.full((300, 250, 3), 255, np.uint8)
    for place, colour in enumerate(order):
        pixels[top : top + side, left + place * side : left + (place + 1) * side] = COLOURS[colour]
    return Picture(pixels), np.array([left + (order.index(0) + 0.5) * side, top + side / 2])


@pytest.fixture(scope="module")
def bars(lab):
    """Simulated people put each marker on the red square, in a frame twice the pictures' size."""
    orders = [(0, 1, 2, 3), (1, 0, 2, 3), (2, 1, 0, 3), (3, 2, 1, 0), (3, 0, 1, 2), (1, 3, 0, 2)]
    drawn = dict(zip(["s1", "s2", "s3", "t1", "t2", "t3"], map(bar, orders), strict=True))
    views = {name: View.of(picture) for name, (picture, _) in drawn.items()}
    items = lab.items.iloc[::6]
    rows = lab.responses[lab.responses["item"].isin(items.index)].copy()
    red = np.array([drawn[name][1] for name in rows["item"].map(items["target_object"])])
    rows[["x", "y"]] = 2 * red + np.random.default_rng(0).uniform(-45, 45, red.shape)
    return replace(
        lab,
        digest="bars",
        items=items,
        markers=lab.markers[lab.markers["item"].isin(items.index)],
        responses=rows,
        views=lambda item: tuple(views[name] for name in items.loc[item, ["source_object", "target_object"]]),
        source_markers=lambda item: Markers(np.tile(drawn[items.loc[item, "source_object"]][1], (3, 1))),
    )


def test_a_marker_finds_its_colour_whatever_the_objects_size_and_place(tiny):
    (source, marker), (target, answer) = bar((0, 1, 2, 3)), bar((3, 2, 0, 1), 190, 270, 12)
    found = visipam.map_markers(source, target, [marker], model=f"features:{tiny}@1", temperature=0.05)
    assert np.abs(found.points[0] - answer).max() <= 6 and np.abs(found.densities[0].mean - answer).max() < 2
    assert found.densities[0].box == (190, 270, 238, 282)


@pytest.mark.parametrize(
    "suffix, words", [("@4", "layers 1 to 3, and no layer 4"), ("@0", "no layer 0"), ("x", "no encoder")]
)
def test_a_wrong_name_or_layer_gets_one_line(cli, lab_folder, tiny, suffix, words):
    result = cli("evaluate", lab_folder, "--model", f"features:{tiny}{suffix}")
    assert result.status == 2 and words in result.err


def test_an_items_temperature_owes_nothing_to_answers_about_its_objects(bars, tiny):
    def temperatures(study):
        return predict_study(study, f"features:{tiny}").points.groupby("item", sort=False)["temperature"].first()

    rows = bars.responses.copy()
    about = bars.items.query("source_object == 's1' or target_object == 't1'").index
    scattered = rows["item"].isin(about)
    rows.loc[scattered, "x"] = np.random.default_rng(1).uniform(40, 440, scattered.sum())
    before, after = temperatures(bars), temperatures(replace(bars, responses=rows))
    assert after["i0"] == before["i0"] and (after.drop(about) > before.drop(about)).all()
    assert (predict_study(bars, f"features:{tiny}", temperature=0.3).points["temperature"] == 0.3).all()
    unanswered = predict_study(replace(bars, responses=rows[:0]), f"features:{tiny}").points
    usual = predict_study(bars, f"features:{tiny}", temperature=features.features.TEMPERATURE).points
    assert_allclose(unanswered["spread"], usual["spread"])


def test_the_layer_curve_ends_at_the_model_itself(bars, tiny):
    compared = features.by_layer(bars, bars.responses, f"features:{tiny}")
    alone = predict_study(bars, f"features:{tiny}").points
    assert_allclose(compared.predictions["3"].points[["x", "y"]], alone[["x", "y"]])
    curve = features.curve(compared, "mean_distance")
    line = layers({"<b>": curve}, "px", simulated=True).data[0]
    assert list(line.x) == [1, 2, 3] and max(line.y) < 20 and len(set(line.y)) == 3 and "<b>" not in line.name


def test_the_command_says_that_the_model_is_fitted(cli, lab_folder, tiny):
    assert cli("evaluate", lab_folder, "--model", f"features:{tiny}@2", "--json").json["model"].endswith("@2 (fitted)")
