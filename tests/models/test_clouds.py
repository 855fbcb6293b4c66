import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from visipam import Picture, Shape, UserError, View, cache
from visipam.analysis import exclusions
from visipam.models import clouds, registry
from visipam.models.clouds import CloudModel
from visipam.models.clouds.parts import Cloud
from visipam.models.clouds.readout import copy_offset, keep_distances
from visipam.models.protocol import Markers, Problem
from visipam.stimuli.objects import built_in
from visipam.vision.dgcnn import DGCNN
from visipam.vision.dgcnn_weights import to_bytes

PRESETS = [card.name for card in clouds.CARDS]


def problem(source, target):
    source, target = (built_in(each).shape if isinstance(each, str) else each for each in (source, target))
    view = View.of(source)
    return Problem(view, View.of(target), view.at_points(source.points[::100]))


def answer(model, asked):
    return model.predict([asked])[0].markers.points


@pytest.mark.parametrize("year", [2022, 2023])
def test_a_shape_maps_to_itself(year):
    asked = problem("Horse", "Horse")
    assert_allclose(answer(CloudModel(year), asked), asked.markers.points, atol=1e-9)


@pytest.mark.parametrize("year", [2022, 2023])
def test_a_horses_head_spine_and_knee_go_to_a_dogs(year):
    names = ["head", "spine", "left_front_knee"]
    horse, dog = (
        made.shape.to_canonical(np.array([made.keypoints[name] for name in names]))
        for made in map(built_in, ("Horse", "Dog"))
    )
    asked = problem("Horse", "Dog")
    points = answer(CloudModel(year), Problem(asked.source, asked.target, asked.source.at_points(horse)))
    assert np.linalg.norm(points - dog, axis=1).max() < 0.2


def test_the_answer_does_not_depend_on_units_origin_or_point_order():
    points = built_in("Chair").shape.points[:600]
    moved = np.random.default_rng(0).permutation(points) * 1000 + (40, -7, 300)
    plain, odd = (answer(CloudModel(2023), problem("Horse", Shape(each))) for each in (points, moved))
    assert_allclose(odd, plain, atol=1e-5)


@pytest.mark.parametrize("name", PRESETS)
def test_a_batch_gives_each_problem_the_mapping_that_it_gets_alone(name):
    model, asked = (
        registry.choose(name, "shapes").model,
        [problem("Horse", "Chair"), problem("Chair", "Dog"), problem("Dog", "Horse")],
    )
    model.predict(asked)
    for each in asked:
        why = model.explain(each)
        assert_array_equal(why.match, why.mapping.argmax(1))
        assert why.history.shape == (model.recipe.iterations, 8, 8)
        assert_allclose(why.source.centres[0], why.source.points[why.source.labels == 0].mean(0))


def test_each_setting_changes_the_parts_or_the_mapping(tmp_path):
    (tmp_path / "untrained.safetensors").write_bytes(to_bytes(DGCNN()))
    settings = [{}, {"alpha": 0.2}, {"parts": 5}, {"seed": 1}, {"dgcnn": tmp_path / "untrained.safetensors"}]
    mappings = [CloudModel(2023, **each).explain(problem("Horse", "Chair")).mapping for each in settings]
    assert len({mapping.tobytes() for mapping in mappings}) == len(settings)
    assert mappings[2].shape == (5, 5)


def test_a_dragged_marker_needs_neither_the_disk_nor_the_solver(monkeypatch):
    asked = problem("Horse", "Chair")
    before = answer(CloudModel(2023), asked)
    monkeypatch.delattr(cache, "load")
    monkeypatch.delattr(CloudModel, "_solve")
    dragged = Problem(asked.source, asked.target, asked.source.at_points(asked.markers.points[3:4]))
    assert_array_equal(answer(CloudModel(2023), dragged), before[3:4])


def test_a_cached_pair_needs_neither_torch_nor_scikit_learn():
    expected = answer(CloudModel(2023), problem("Horse", "Chair"))
    script = """
import sys
sys.modules.update(torch=None, sklearn=None)
from visipam import View
from visipam.models.clouds import CloudModel, Problem
from visipam.stimuli.objects import built_in
horse, chair = (View.of(built_in(name).shape) for name in ("Horse", "Chair"))
print(*CloudModel(2023).predict([Problem(horse, chair, horse.at_points(horse.shape.points[:1]))])[0].markers.points[0])
"""
    assert_allclose(np.array(subprocess.check_output([sys.executable, "-c", script]).split(), float), expected[0])


def two_rods(length):
    """Two parts along x, at y = 0 and y = 1. A point's feature is its x."""
    x = np.tile(np.linspace(-length, length, 5), 2)
    labels = np.repeat([0, 1], 5)
    return Cloud(np.c_[x, labels, 0 * x], labels, np.array([[0.0, 0, 0], [0, 1, 0]]), x[:, None], np.zeros((2, 1)))


def test_the_2022_read_out_copies_the_offset():
    moved = copy_offset(two_rods(1), two_rods(2), np.array([1, 0]), np.array([[0.3, 0.1, -0.2]]))
    assert_allclose(moved, [[0.3, 1.1, -0.2]])


def test_the_2023_read_out_keeps_the_distances_within_the_matched_part():
    given = two_rods(1), two_rods(2), np.array([1, 0]), np.array([[1.0, 0, 0], [-1.0, 0, 0]])
    assert_allclose(keep_distances(*given, directed=True, equalised=True), [[1, 1, 0], [-1, 1, 0]])
    assert_allclose(keep_distances(*given, directed=False, equalised=False), [[-1, 1, 0], [-1, 1, 0]])


@pytest.mark.parametrize("year", [2022, 2023])
def test_a_flat_sparse_cloud_gets_an_answer(year):
    flat = Shape(np.random.default_rng(0).random((12, 3)) * (1, 1, 0))
    assert np.isfinite([answer(CloudModel(year), problem(flat, "Horse"))]).all()


def test_mistakes_are_named():
    asked, picture = problem("Horse", Shape(np.eye(3))), View.of(Picture(np.zeros((8, 8, 3), np.uint8)))
    with pytest.raises(UserError, match="3 points"):
        answer(CloudModel(2023), asked)
    with pytest.raises(UserError, match="two shapes"):
        answer(CloudModel(2023), Problem(picture, picture, Markers(np.zeros((1, 2)))))
    for setting, message in (({"parts": 0}, "parts"), ({"seed": -1}, "seed"), ({"dgcnn": "absent.t7"}, "absent")):
        with pytest.raises(UserError, match=message):
            CloudModel(2023, **setting)


@pytest.mark.parametrize("name", PRESETS)
def test_every_published_marker_is_answered(published, name):
    asked = [Problem(*published.views(item), published.source_markers(item)) for item in published.items.index]
    places = np.vstack([each.markers.pixels for each in registry.choose(name, "shapes").model.predict(asked)]) / 2
    assert places.shape == (384, 2) and np.isfinite(places).all()
    if name in ("visipam-2022", "visipam-2023"):
        means = exclusions.apply(published).placements.groupby(["item", "marker"])[["x", "y"]].mean()
        people = means.loc[list(zip(published.markers["item"], published.markers["marker"], strict=True))]
        assert np.linalg.norm(places - people.to_numpy(), axis=1).mean() < 28
