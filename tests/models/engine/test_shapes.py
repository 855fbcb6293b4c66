import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from visipam import Shape, UserError
from visipam.models.engine import geodesics
from visipam.models.engine.samples import Cover, principal_frame
from visipam.models.engine.shapes import describe
from visipam.stimuli.objects import built_in


def shape_of(*meshes):
    mesh = trimesh.util.concatenate(meshes)
    return Shape(np.array(mesh.vertices), np.array(mesh.faces))


@given(st.integers(0, 1000))
def test_own_coordinates_ignore_pose_units_and_tessellation(seed):
    rng = np.random.default_rng(seed)
    hull = trimesh.convex.convex_hull(rng.exponential(size=(12, 3)) * (3, 2, 1))
    turn = Rotation.random(None, rng).as_matrix()
    moved = 1000 * hull.vertices @ turn.T + 7
    assert_allclose(
        principal_frame(moved, hull.faces).to_own(moved),
        principal_frame(hull.vertices, hull.faces).to_own(hull.vertices),
        atol=1e-6,
    )
    first, finer = (principal_frame(mesh.vertices, mesh.faces) for mesh in (hull, hull.subdivide()))
    assert_allclose([*np.abs((first.axes * finer.axes).sum(1)), first.unit], [1, 1, 1, finer.unit])


def test_a_slight_flaw_settles_the_axes_of_an_almost_symmetrical_shape():
    box = trimesh.creation.box((3, 2, 1)).subdivide().subdivide()
    flawed = box.vertices * np.where((box.vertices > 0.4).all(1, keepdims=True), 1.0003, 1)
    own = principal_frame(flawed, box.faces).to_own(flawed)
    for turn in Rotation.random(8, 0).as_matrix():
        assert_allclose(principal_frame(flawed @ turn, box.faces).to_own(flawed @ turn), own, atol=1e-6)


def test_samples_lie_evenly_on_a_mesh_of_twelve_faces():
    box = trimesh.creation.box((3, 2, 1))
    cover = Cover.of(box.vertices, box.faces)
    samples, owner = cover.thinned()
    assert_allclose((np.abs(cover.points) / (1.5, 1, 0.5)).max(1), 1)
    assert_allclose(np.abs(cover.normals[samples]).mean(0), np.array([2, 3, 6]) / 11, atol=0.04)
    assert np.linalg.norm(cover.points - cover.points[samples][owner], axis=1).max() < 2 * cover.spacing


def test_distances_go_round_a_narrow_gap_and_across_to_a_loose_piece():
    path = np.array([(x, 0) for x in np.linspace(2, 0, 80)] + [(x, 0.015) for x in np.linspace(0, 2, 80)])
    ring = np.column_stack([path, np.zeros(len(path))])
    vertices = np.concatenate([ring + np.array([0, 0, z]) for z in np.linspace(0, 0.3, 13)])
    cells = [160 * row + column for row in range(12) for column in range(159)]
    faces = np.array([face for at in cells for face in ((at, at + 1, at + 160), (at + 1, at + 161, at + 160))])
    folded = trimesh.Trimesh(vertices, faces, process=False)
    soup = shape_of(folded, trimesh.creation.icosphere(2, 0.1).apply_translation((-1, 0, 0.15)))
    vertices, faces = soup.vertices[soup.faces].reshape(-1, 3), np.arange(soup.faces.size).reshape(-1, 3)
    cover = Cover.of(vertices, faces)
    samples = cover.thinned()[0]
    points = cover.points[samples]
    graph = geodesics.neighbour_graph(points, faces[cover.faces[samples]], vertices, faces)
    tips = [np.where(np.isclose(points[:, 1], y), points[:, 0], -9).argmax() for y in (0, 0.015)]
    along = dijkstra(graph, indices=tips[0])
    assert along[tips[1]] > 3.5
    assert along[KDTree(points).query((-1.1, 0, 0.15))[1]] == pytest.approx(3.2, abs=0.4)


def test_normals_point_out_whatever_the_winding_and_what_is_inside_is_left_out(tiny):
    ball, core = trimesh.creation.icosphere(3), trimesh.creation.icosphere(2, 0.5)
    ball.faces = np.where(np.arange(len(ball.faces))[:, None] % 3 == 0, ball.faces[:, ::-1], ball.faces)
    surface = describe(shape_of(ball, core), tiny)
    assert (surface.points * (surface.own_normals @ surface.frame.axes)).sum(1).min() > 0.95


def test_colours_and_declared_axes_share_one_description(tiny):
    cone = shape_of(trimesh.creation.cone(1, 3))
    painted = Shape(cone.vertices, cone.faces, np.full(cone.vertices.shape, 9, np.uint8), up="+z", front="-x")
    assert describe(painted, tiny) is describe(cone, tiny)
    assert_allclose(describe(cone.scaled(1000), tiny).points, 1000 * describe(cone, tiny).points, atol=1e-2)


def test_the_nodes_of_a_flat_sided_shape_ignore_units_and_order(tiny):
    chair = built_in("Chair").shape
    order = np.random.default_rng(0).permutation(len(chair.vertices))
    other = Shape(1000 * chair.vertices[order] + 7, order.argsort()[chair.faces[::-1]])
    assert_allclose(describe(other, tiny).own_points, describe(chair, tiny).own_points, atol=1e-3)


def test_a_mesh_with_no_area_is_refused(tiny):
    with pytest.raises(UserError, match="no surface"):
        describe(Shape(np.outer(np.arange(4), [1, 2, 3]), np.array([[0, 1, 2], [1, 2, 3]])), tiny)
