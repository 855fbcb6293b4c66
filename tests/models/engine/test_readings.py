import io
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import visipam
from visipam import Camera, Shape, View
from visipam.evaluation.benchmarks.shapes import turned
from visipam.models.engine import colours
from visipam.models.engine.readings import Asked, align_all, line_up
from visipam.models.engine.shapes import describe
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
    nodes_alone = line_up(horse, over, alpha=1).carry(at("Horse")) @ turn
    assert misses("Dog", nodes_alone, at("Dog")).max() > 0.08


def test_between_unlike_things_up_decides_and_the_front_counts_for_nothing(horse):
    chair = built_in("Chair").shape
    found = line_up(chair, horse)
    first, *others = (each for each in found.readings if each.tilt < 45)
    assert first is found.readings[0] and first.share < 0.99
    assert any(degrees(first.turn, other.turn) > 150 for other in others)
    assert horse.to_canonical(found.carry(at("Chair", FEET)))[:, 1].max() < horse.points[:, 1].min() + 0.1
    about = line_up(chair.oriented("+y", "-x"), horse.oriented("+y", "-z"))
    assert_allclose(about.carry(at("Chair", FEET)), found.carry(at("Chair", FEET)))
    assert first.misfit > line_up(built_in("Dog").shape, horse).readings[0].misfit


def hand(mirror):
    """A palm with three fingers of different lengths, curled to one side, and a thumb."""
    rods = [((x, 1, 0), (x, 1 + length, 0.5 * length)) for x, length in ((-0.45, 1.3), (0, 1.7), (0.45, 1))]
    rods += [((0.5, 0, 0), (1.5, 0.3, 0.7))]
    pieces = [trimesh.creation.box((1.3, 2, 0.4)), *(trimesh.creation.cylinder(0.16, segment=each) for each in rods)]
    mesh, stretch = trimesh.util.concatenate(pieces), (-1.1, 0.95, 1) if mirror else (1, 1, 1)
    return Shape(mesh.vertices * stretch, np.array(mesh.faces)), np.array([tip for _, tip in rods]) * stretch


def test_a_left_hand_lies_on_a_right_one_and_the_reading_says_so(horse, dog):
    (left, tips), (right, expected) = hand(False), hand(True)
    best = line_up(left, right).readings[0]
    assert best.mirrored and np.linalg.det(best.turn) < 0 < np.linalg.det(best.rotation)
    assert np.linalg.norm(best.carry(tips) - expected, axis=1).max() < 0.25
    assert not line_up(horse, dog).readings[0].mirrored


def test_a_mirror_image_is_among_the_readings_however_unlikely_since_a_schema_may_need_it(horse, dog):
    readings = line_up(horse, dog).readings + line_up(horse, horse).readings
    assert [each.share < 0.01 for each in readings if each.mirrored] == [True, True]


def test_a_bird_lies_on_an_aeroplane_that_is_the_right_way_up():
    assert line_up(built_in("Bird").shape, built_in("Aeroplane").shape).readings[0].tilt < 30


def test_pairs_are_aligned_alike_alone_and_in_one_batch(horse, dog, monkeypatch):
    a, b, c = (replace(describe(each), digest="") for each in (horse, dog, built_in("Chair").shape))
    pairs = [Asked(a, b), Asked(c, a)]
    alone = align_all(pairs, nodes=40)
    monkeypatch.setattr("visipam.models.engine.readings.PAIRINGS_A_BATCH", {"cpu": 10**6, "cuda": 10**6})
    for one, together in zip(alone, align_all(pairs, nodes=40), strict=True):
        assert_allclose(together.readings[0].mapping, one.readings[0].mapping, atol=1e-3)
        assert together.readings[0].share == pytest.approx(one.readings[0].share, abs=0.02)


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
    shapes = horse, turned(horse, 3)[0]
    scene = trimesh.load_scene(
        io.BytesIO(colours.pair_file(line_up(*shapes).readings[0], shapes, file_type)), file_type, process=False
    )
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
    source, _ = colours.coloured_pair(result.readings[0], (odd, horse))
    assert len(np.unique(source.colors, axis=0)) > 20
