import io

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import visipam
from visipam import Camera, Shape, View
from visipam.evaluation.benchmarks.shapes import turned
from visipam.models.surface import colours
from visipam.models.surface.readings import line_up
from visipam.models.surface.terms import Cues
from visipam.stimuli.objects import built_in

pytestmark = pytest.mark.usefixtures("dinov2")
FEET = [f"{side}_{end}_foot" for side in ("left", "right") for end in ("front", "rear")]


def at(name, keypoints=(*FEET, "nose", "spine", "belly")):
    return np.array([built_in(name).keypoints[keypoint] for keypoint in keypoints])


def misses(name, found, expected):
    """In the object's diameters."""
    shape = built_in(name).shape
    return np.linalg.norm(shape.to_canonical(found) - shape.to_canonical(expected), axis=1)


def degrees(a, b):
    return np.degrees(Rotation.from_matrix(a @ b.T).magnitude())


@pytest.fixture(scope="module")
def horse():
    return built_in("Horse").shape


@pytest.fixture(scope="module")
def dog():
    return built_in("Dog").shape


@pytest.mark.parametrize("name", ["Horse", "Chair"])
def test_a_shape_maps_onto_itself_however_it_is_turned(name):
    shape = built_in(name).shape
    (copy, turn), places = turned(shape, 3), shape.from_canonical(shape.points)
    result = visipam.map_markers(shape, copy, places)
    assert misses(name, result.points @ turn, places).mean() < 0.004
    assert result.readings[0].share > 0.99 and degrees(result.readings[0].turn, turn) < 1
    assert result.no_analogy.mean() < 0.02


def test_an_upside_down_dog_gets_each_foot_right_and_its_relations_are_why(horse, dog):
    turn = np.diag([1.0, -1, -1])
    over = Shape(dog.vertices @ turn, dog.faces)
    found = line_up(horse, over)
    best = found.readings[0]
    assert misses("Dog", best.carry(at("Horse")) @ turn, at("Dog")).max() < 0.08
    assert misses("Horse", best.carry_back(at("Dog") @ turn), at("Horse")).max() < 0.08
    assert best.tilt > 160 and degrees(best.turn, turn) < 20
    assert sum(reading.share for reading in found.readings) == pytest.approx(1)
    nodes_alone = line_up(horse, over, cues=Cues(1, 0, 0)).carry(at("Horse")) @ turn
    assert misses("Dog", nodes_alone, at("Dog")).max() > 0.08


def test_between_unlike_things_up_decides_and_the_front_counts_for_nothing(horse):
    chair = built_in("Chair").shape
    found = line_up(chair, horse)
    first, *others = found.upright()
    assert first is found.readings[0] and first.share < 0.95
    assert any(degrees(first.turn, other.turn) > 150 for other in others)
    assert horse.to_canonical(found.carry(at("Chair", FEET)))[:, 1].max() < horse.points[:, 1].min() + 0.1
    about = line_up(chair.oriented("+y", "-x"), horse.oriented("+y", "-z"))
    assert_allclose(about.carry(at("Chair", FEET)), found.carry(at("Chair", FEET)))
    assert first.misfit > line_up(built_in("Dog").shape, horse).readings[0].misfit


def test_units_origin_order_and_single_precision_change_next_to_nothing(horse, dog):
    order = np.random.default_rng(0).permutation(len(dog.vertices))
    other = Shape((1000 * dog.vertices[order] + 500).astype(np.float32), order.argsort()[dog.faces[::-1]])
    places = horse.from_canonical(horse.points)
    plain, found = line_up(horse, dog).carry(places), (line_up(horse, other).carry(places) - 500) / 1000
    assert misses("Dog", found, plain).mean() < 0.005


def test_a_cloud_is_answered_with_its_own_points(horse, dog):
    cloud, turn = turned(Shape(dog.from_canonical(dog.points)), 1)
    found = line_up(horse, cloud).carry(at("Horse"))
    assert KDTree(cloud.vertices).query(found)[0].max() < 1e-5
    assert misses("Dog", found @ turn, at("Dog")).mean() < 0.06


def test_what_a_partial_scan_lacks_has_no_analogy(horse, dog):
    parts = np.array(built_in("Dog").part_names)[built_in("Dog").face_parts]
    headless, nose = dog.part(~np.isin(parts, ["head", "neck", "left_ear", "right_ear"])), len(FEET)
    result = visipam.map_markers(horse, headless, at("Horse"))
    assert np.delete(misses("Dog", result.points, at("Dog")), nose).mean() < 0.08
    assert result.no_analogy[nose] > 0.5 > np.delete(result.no_analogy, nose).max()


def test_the_default_without_a_camera_gives_all_that_a_result_has(horse, dog):
    result = visipam.map_markers(horse, dog, at("Horse"))
    assert (result.model, result.fitted) == ("visipam-surface", False)
    for density, pixel in zip(result.densities, result.pixels, strict=True):
        assert density.mass.sum() == pytest.approx(1)
        assert np.linalg.norm(density.modes()[0] - pixel) < 20
    assert_allclose(result.lineup.density(at("Horse")).sum(1), 1, rtol=1e-4)
    parts = result.explain()
    apart = np.linalg.norm(parts.source.centres - parts.target.centres[parts.match], axis=1)
    assert apart.mean() < 0.15 and parts.history.shape[1:] == parts.node_similarity.shape
    seen = visipam.map_markers(View(horse, Camera(30)), View(dog, Camera(200)), at("Horse"), "visipam-surface")
    assert_allclose(seen.points, result.points)


@pytest.mark.parametrize("file_type", colours.FORMATS)
def test_the_exported_pair_stands_side_by_side_with_counterparts_in_one_colour(horse, file_type):
    reading = line_up(horse, turned(horse, 3)[0]).readings[0]
    scene = trimesh.load_scene(io.BytesIO(colours.pair_file(reading, file_type)), file_type, process=False)
    vertices = np.concatenate([mesh.vertices for mesh in scene.geometry.values()])
    painted = np.concatenate([mesh.visual.vertex_colors[:, :3] for mesh in scene.geometry.values()]).astype(int)
    left = vertices[:, 0] < 0
    gaps, twin = KDTree(vertices[~left] - (colours.APART, 0, 0)).query(vertices[left])
    assert gaps.max() < 0.02
    assert np.abs(painted[left] - painted[~left][twin]).mean() < 5 < painted.std(0).min()


@pytest.mark.parametrize(
    "odd",
    [
        Shape(np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0.0)]), np.array([[0, 1, 2]])),
        Shape(*(lambda rod: (rod.vertices, rod.faces))(trimesh.creation.cylinder(1e-3, 1))),
        Shape(np.column_stack([np.random.default_rng(0).random((60, 2)), np.zeros(60)])),
    ],
    ids=["triangle", "wire", "flat cloud"],
)
def test_a_shape_with_no_volume_still_gets_finite_answers(horse, odd):
    result = visipam.map_markers(odd, horse, odd.vertices[:3])
    assert np.isfinite([*result.points.ravel(), *result.no_analogy, result.densities[0].spread]).all()
    source, _ = colours.coloured_pair(result.readings[0])
    assert len(np.unique(source.colors, axis=0)) > 20
