from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from visipam import Camera, Shape, UserError, View
from visipam.stimuli import render
from visipam.stimuli.objects import built_in
from visipam.stimuli.raster import fragments
from visipam.stimuli.render import gl, scene, zbuffer
from visipam.stimuli.render.surface import surface_of
from visipam.stimuli.shape import Texture

SMALL = {"width": 200, "height": 150, "fx": 219, "fy": 219}
RED, GREEN, BLUE = np.eye(3, dtype=np.uint8) * 255


@pytest.fixture(scope="module")
def horse():
    return built_in("Horse").shape


@pytest.fixture(scope="module")
def working_gl():
    if gl.renderer.ask(None) is None:
        pytest.skip("OpenGL is not installed")


@pytest.fixture
def no_gl(monkeypatch, tmp_path):
    monkeypatch.setenv("PYOPENGL_PLATFORM", "none-such")
    monkeypatch.setenv("VISIPAM_HOME", str(tmp_path))
    monkeypatch.setattr(gl, "renderer", gl.Renderer())


def ball_depth(camera, radius=0.5):
    pixels = np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), -1) + 0.5
    rays = camera.back_project(pixels, np.ones(pixels.shape[:2])) - camera.position
    a, b = (rays**2).sum(-1), rays @ camera.position
    with np.errstate(invalid="ignore"):
        return (-b - np.sqrt(b**2 - a * (camera.distance**2 - radius**2))) / a


@pytest.mark.parametrize(("as_cloud", "tolerance"), [(False, 0.002), (True, 0.025)])
def test_depth_is_that_of_a_solid_ball(as_cloud, tolerance):
    ball, camera = trimesh.creation.icosphere(4), Camera(40, -30, **SMALL | {"fy": 180})
    depth = render.depth(Shape(ball.vertices, None if as_cloud else ball.faces), camera)
    inside, outside = np.isfinite(ball_depth(camera, 0.45)), np.isnan(ball_depth(camera, 0.52))
    assert_allclose(depth[inside], ball_depth(camera)[inside], atol=tolerance)
    assert np.isinf(depth[outside]).all()


def test_a_flat_cloud_is_a_sheet_without_holes():
    grid = np.stack(np.meshgrid(np.arange(30), np.arange(30), [0]), -1).reshape(-1, 3)
    assert np.isfinite(render.depth(Shape(grid), Camera(0, 0, **SMALL))[40:110, 65:135]).all()


@given(st.integers(0, 10**6), st.booleans())
def test_a_tiling_covers_each_cell_once(seed, on_centres):
    from scipy.spatial import Delaunay

    inner = np.random.default_rng(seed).uniform(0, 20, (30, 2))
    points = np.vstack([np.floor(inner) + 0.5 if on_centres else inner, [(-5, -5), (25, -5), (-5, 25), (25, 25)]])
    hits = list(fragments(np.column_stack([points, points @ (2, 3)]), Delaunay(points).simplices, (20, 20)))
    _, column, row, value = map(np.concatenate, zip(*hits, strict=True))
    assert sorted(row * 20 + column) == list(range(400))
    assert_allclose(value, 2 * column + 3 * row + 2.5)


def test_a_far_point_is_hidden_and_a_near_one_is_not():
    ball = trimesh.creation.icosphere()
    view = View(Shape(ball.vertices, ball.faces), Camera(0, 0, **SMALL))
    assert view.visible(np.array([[0, 0, 0.5], [0, 0, -0.5], [3, 0, 0]])).tolist() == [True, False, False]


def test_the_published_animals_fill_their_stimuli(published):
    for item in ("1", "20", "40"):
        view = published.views(item)[1]
        pixels = view.picture.pixels.astype(int)
        drawn, solid = np.abs(pixels - pixels[:, :1]).max(2) > 14, np.isfinite(view.depth)
        assert solid[drawn].mean() > 0.98
        assert drawn[solid].mean() > 0.8


def test_pyrender_and_the_z_buffer_draw_alike(horse, working_gl):
    camera = Camera(**SMALL | {"fy": 260})
    by_gl, plain = (scene.on_ground(way.draw(surface_of(horse), camera)).astype(int) for way in (gl, zbuffer))
    on = np.isfinite(render.depth(horse, camera))
    assert np.abs(by_gl - plain)[on].mean() < 8
    assert np.abs(by_gl - plain)[~on].mean() < 0.3


@pytest.mark.parametrize("way", [gl, zbuffer])
def test_a_texture_lies_the_right_way_up(way, working_gl):
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float)
    pixels = np.array([[RED, GREEN], [BLUE, BLUE]]).repeat(7, 0).repeat(7, 1)
    white, faces = np.full((4, 3), 255, np.uint8), np.array([[0, 1, 2], [0, 3, 2]])
    sheet = Shape(np.pad(corners, ((0, 0), (0, 1))), faces, white, uv=corners, textures=(Texture(pixels, 0, 2),))
    layer = way.draw(surface_of(sheet), Camera(0, 0, **SMALL))
    assert layer[[55, 55, 95], [80, 120, 110], :3].argmax(1).tolist() == [0, 1, 2]


def test_many_threads_each_get_their_own_picture(horse, working_gl):
    def draw(azimuth):
        return gl.draw(surface_of(horse), Camera(azimuth, **SMALL))

    alone = [draw(azimuth) for azimuth in range(0, 360, 60)]
    with ThreadPoolExecutor(6) as pool:
        assert_array_equal(list(pool.map(draw, range(0, 360, 60))), alone)


def test_the_renderer_comes_back_after_a_crash(horse, working_gl):
    before = gl.draw(surface_of(horse), Camera(**SMALL))
    assert gl.renderer.ask(("not", "a scene")) is None
    assert_array_equal(gl.draw(surface_of(horse), Camera(**SMALL)), before)


def test_without_gl_there_is_a_picture_and_advice(horse, no_gl, monkeypatch):
    camera = Camera(**SMALL)
    picture = render.picture(horse, camera)
    for platform, words in (("linux", "apt install"), ("darwin", "Mac"), ("win32", "graphics driver")):
        monkeypatch.setattr(gl, "sys", SimpleNamespace(platform=platform))
        assert words in render.gl_advice()
    red, _, blue = picture.pixels[np.isfinite(render.depth(horse, camera))].mean(0)
    assert red > blue + 20


def test_a_camera_inside_the_object_is_refused(horse):
    with pytest.raises(UserError, match="inside the object"):
        render.depth(horse, Camera(distance=0.1))


def test_the_command_writes_a_view_its_depth_and_its_camera(cli, tmp_path):
    trimesh.creation.icosphere(3, radius=10).apply_translation((100, 0, 0)).export(tmp_path / "ball.stl")
    files = ["-o", tmp_path / "view.png", "--depth", tmp_path / "depth.npy"]
    done = cli("render", tmp_path / "ball.stl", "--azimuth", 90, "--elevation", 0, "--distance", 2, *files, "--json")
    assert (done.json["azimuth"], done.json["elevation"]) == (90, 0)
    assert_allclose(done.json["position"], (140, 0, 0), atol=1e-3)
    assert Image.open(tmp_path / "view.png").size == (800, 600)
    assert np.load(tmp_path / "depth.npy")[300, 400] == pytest.approx(30, abs=0.1)
    assert cli("render", tmp_path / "ball.stl", "-o", tmp_path / "view.doc").status == 2


def test_a_view_is_drawn_the_same_every_time(horse, working_gl):
    """From here, one pixel depends on the order in which the lights are summed."""
    assert len({gl.draw(surface_of(horse), Camera(0, 35)).tobytes() for _ in range(12)}) == 1


@pytest.mark.parametrize("steps", [2, 5, 18])
def test_distances_up_to_a_limit_are_scipys(steps):
    from scipy.ndimage import distance_transform_edt

    from visipam.stimuli.render.surface import _VOXEL, _distances

    inside = np.random.default_rng(steps).random((30, 12, 41)) > 0.002
    expected = distance_transform_edt(inside).clip(max=steps)
    np.testing.assert_allclose(_distances(inside, steps * _VOXEL) / _VOXEL, expected, rtol=1e-5)
