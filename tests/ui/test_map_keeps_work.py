"""No click on the Map page or Home loses work, and a link shows the same or says what it lacks."""

import io
import json
import re

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as some
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from playwright.sync_api import expect
from support.board import Board

import visipam
from visipam.stimuli.objects import built_in
from visipam.ui.session.map import MapPage, Marks

QUICK = "why=Coordinates&model=bounding-box&picture-model=same-pixel"


def stl(name, z_up=False):
    shape = built_in(name).shape
    vertices = shape.vertices[:, [0, 2, 1]] * (1, -1, 1) if z_up else shape.vertices
    return trimesh.Trimesh(vertices, shape.faces).export(file_type="stl")


def png(color):
    Image.new("RGB", (400, 300), color).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@given(some.lists(some.tuples(some.floats(-1e12, 1e12), some.floats(-1, 1), some.text()), min_size=1))
def test_marks_come_back_from_an_address_exactly(rows):
    marks = Marks(np.array([row[:2] for row in rows]), tuple(row[2] for row in rows))
    back = Marks.parse(str(marks))
    assert_array_equal(back.places, marks.places)
    assert back.names == marks.names


def test_a_links_markers_go_only_to_the_object_that_it_names():
    page = MapPage()
    page.from_url("map", {"source": ["lost.stl (uploaded 0123abcd)"], "markers": ["1_2_3"], "you_first": ["true"]})
    page.begin("demo")
    assert page.you_first
    assert page.to_url("map")["markers"] == ["1_2_3"]
    page.source = "Cow"
    page.begin("demo")
    assert page.slot("markers", "Cow", Marks.parse).value is None
    assert "markers" not in page.to_url("map")


def test_uploads_and_markers_outlive_other_pages_modes_objects_and_bad_files(page, app_url):
    board = Board(page, f"{app_url}/map?{QUICK}")
    chair = board.pins("marker")
    board.upload("source-upload", "dog.stl", stl("Dog", z_up=True))
    board.shows(0, "dog.stl")
    board.click(0, board.pins("marker")[1] + (40, 0))
    mine = board.pins("marker")
    assert len(mine) == 4

    board.upload("source-upload", "cut.stl", stl("Cat")[:-500])
    expect(page.get_by_test_id("stAlert")).to_contain_text("cut off")
    page.get_by_role("link", name="Triads").click()
    expect(page.locator("figcaption")).to_have_count(0)
    page.get_by_role("link", name="Map").click()
    board.shows(0, "dog.stl")
    assert_allclose(board.pins("marker"), mine)

    board.choose("Source", "Chair")
    board.shows(0, "Chair")
    assert_allclose(board.pins("marker"), chair)
    board.upload("source-upload", "photo.png", png("teal"))
    board.shows(0, "photo.png")
    board.choose("Source", "dog.stl")
    board.shows(0, "dog.stl")
    board.mode("Study item")
    expect(page.locator(".person").first).to_be_visible()
    board.mode("Shapes")
    board.shows(0, "dog.stl")
    assert_allclose(board.pins("marker"), mine)


def test_a_mesh_takes_the_materials_that_are_dropped_after_it(page, app_url):
    box = trimesh.creation.box().export(file_type="obj")
    board = Board(page, f"{app_url}/map?{QUICK}")
    board.upload("target-upload", "box.obj", f"mtllib box.mtl\nusemtl blue\n{box}".encode())
    board.shows(1, "box.obj")
    picture = page.locator(".picture").nth(1)
    plain = picture.get_attribute("src")
    board.upload("target-upload", "box.mtl", b"newmtl blue\nKd 0 0 1\n")
    expect(picture).not_to_have_attribute("src", plain)
    red, _, blue = Image.open(io.BytesIO(page.request.get(app_url + picture.get_attribute("src")).body())).getpixel(
        (400, 300)
    )
    assert blue > red + 50


def test_a_typed_folders_item_is_saved_linked_and_left_for_another_study(page, app_url, browser, lab, lab_folder):
    item = lab.items.index[-1]
    board = Board(page, f"{app_url}/map?{QUICK}&mode=Study+item&item=40")
    demo = board.pins("marker")
    page.get_by_role("combobox", name="Study").fill(str(lab_folder))
    page.keyboard.press("Enter")
    board.shows(0, lab.items["source_object"].iloc[0])
    board.choose("Item", item)
    expect(page).to_have_url(re.compile(f"item={item}"))
    board.idle()
    shown, saved = board.pins("marker"), board.download("JSON")
    with browser.new_context() as stranger:
        other = Board(stranger.new_page(), page.url)
        assert_allclose(other.pins("marker"), shown)
        other = Board(other.page, f"{app_url}/map?{QUICK}")
        other.upload("map-open", "saved.json", saved)
        expect(other.page).to_have_url(re.compile(f"item={item}"))
        other.idle()
        assert json.loads(other.download("JSON")) == json.loads(saved)
    board.choose("Study", "demo")
    expect(page).to_have_url(re.compile("item=40"))
    board.idle()
    assert_allclose(board.pins("marker"), demo)


def test_reveal_hides_nobody_and_gives_distances_in_the_studys_frame(page, app_url, demo):
    board = Board(page, f"{app_url}/map?{QUICK}&mode=Study+item")
    people = board.pins("person")
    assert len(people) > 10
    page.get_by_text("You first").click()
    expect(page.locator(".answer, .person")).to_have_count(0)
    board.idle()
    board.click(1, (400, 300))
    expect(page.get_by_text("marker 2")).to_be_visible()
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".person")).to_have_count(len(people))
    apart = np.linalg.norm(board.pins("guess")[0] - board.pins("answer")[0]) * demo.frame[0] / 800
    expect(page.locator(".guess")).to_contain_text(f"you: {apart:.0f} px from the model")
    expect(page.get_by_text("the study's 400×300 frame")).to_be_visible()
    assert (
        page.locator(".answer path + path, .guess path + path").evaluate_all(
            "all => all.map(p => p.getAttribute('fill'))"
        )
        == ["none"] * 3
    )
    assert b"Simulated participants" in board.download("SVG")


def test_markers_come_from_a_file_and_are_named_and_saved(page, app_url):
    keypoints = built_in("Chair").keypoints
    points = "".join('<point name="{}" x="{}" y="{}" z="{}"/>'.format(name, *at) for name, at in keypoints.items())
    board = Board(page, f"{app_url}/map?{QUICK}")
    board.upload("markers-file", "far.csv", b"x,y,z\n90,90,90")
    expect(page.get_by_test_id("stAlert")).to_contain_text("far off the source")
    assert len(board.pins("marker")) == 3
    board.upload("markers-file", "chair.pp", f"<PickedPoints>{points}</PickedPoints>".encode())
    expect(page.locator(".answer")).to_have_count(len(keypoints))
    board.idle()
    board.name(0, "top ~ <b>")
    rows = board.saved("source-markers").decode().splitlines()[1:]
    assert [row.split(",")[0] for row in rows] == ["top ~ <b>", *list(keypoints)[1:]]
    assert_allclose(np.array([row.split(",")[1:] for row in rows], float), list(keypoints.values()), atol=1e-6)
    assert Board(page, page.url).saved("source-markers").decode().splitlines()[1:] == rows


def test_a_floor_is_said_to_be_set_aside_and_can_be_kept(page, app_url, tmp_path):
    chair, file = built_in("Chair").shape, tmp_path / "chair-on-floor.ply"
    floor = [(x, chair.vertices[:, 1].min(), z) for x in (-3, 3) for z in (-3, 3)]
    faces = np.vstack([chair.faces, len(chair.vertices) + np.array([(0, 1, 2), (1, 3, 2)])])
    trimesh.Trimesh(np.vstack([chair.vertices, floor]), faces, process=False).export(file)
    board = Board(page, f"{app_url}/map?{QUICK}")
    board.upload("target-upload", file.name, file.read_bytes())
    board.shows(1, file.name)
    markers = [marker["source"] for marker in json.loads(board.download("JSON"))["markers"]]
    for keep_all in (False, True):
        if keep_all:
            page.get_by_text("A floor was set aside").click()
            expect(page).to_have_url(re.compile("keep-all"))
            board.idle()
        view = visipam.Camera(240, 20)
        whole = visipam.load(file, keep_all=keep_all)
        expected = visipam.map_markers(built_in("Chair").shape, whole, markers, "bounding-box", camera=view)
        assert_allclose(board.pins("answer"), expected.pixels, atol=0.1)


@pytest.mark.parametrize("first", ["visipam-2023", "bounding-box"])
def test_a_comparison_starts_with_two_different_models(page, app_url, first):
    Board(page, f"{app_url}/map?why=Coordinates&model={first}&second=true")
    names = [text.split(",")[0] for text in page.locator("figcaption").all_inner_texts()[1:]]
    assert names[0] == first != names[1]


def test_an_upload_that_is_sent_together_with_the_boards_own_request_is_shown(page, app_url):
    """The board asks for its field after 250 ms. Streamlit sends as one all that comes before its timer of 0 ms."""
    page.add_init_script("""{
      const wait = setTimeout;
      window.setTimeout = (then, ms, ...rest) => {
        if (ms === 250 && String(then).includes('"follow"')) window.askForField = then;
        else return wait(then, ms === 0 && window.busy ? 2000 : ms, ...rest);
      };
    }""")
    board = Board(page, f"{app_url}/map?{QUICK}&mode=Pictures")
    page.evaluate("() => { window.busy = true; askForField(); }")
    board.upload("source-upload", "mine.png", png("teal"))
    expect(page).to_have_url(re.compile("source=mine.png"))
    board.shows(0, "Source: mine.png")
