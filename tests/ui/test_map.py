"""The Map page in a real browser."""

import io
import json
import re
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from playwright.sync_api import expect
from support.board import Board

import visipam
from visipam.stimuli.objects import built_in
from visipam.ui.session.map import Marks
from visipam.vision import picture_weights

PLAIN = "why=Coordinates"  # no 3D plots, which are slow without a graphics card
QUICK = f"{PLAIN}&model=visipam-2023"
SAVED = Path(__file__).parents[1] / "report/fixtures/mapping-v1.json"


def seen(name, azimuth=240):
    return visipam.View(built_in(name).shape, visipam.Camera(azimuth, 20))


def answers(source, target, pixels):
    return visipam.map_markers(source, target, source.places(source.at_pixels(pixels)), "visipam-2023").pixels


@pytest.mark.parametrize("width", [1400, 480])
def test_markers_are_added_dragged_and_removed_at_any_width(page, app_url, width):
    page.set_viewport_size({"width": width, "height": 1000})
    board = Board(page, f"{app_url}/map?{QUICK}&source=Cow")
    cow, horse, first = seen("Cow"), seen("Horse"), board.pins("marker")
    board.click(0, (5, 5))
    assert len(board.pins("marker")) == 3

    spot = cow.nearest_surface(first[1] + (90, -10))[0]
    board.click(0, spot)
    assert_allclose(board.pins("marker")[3], spot, atol=2)
    assert_allclose(board.pins("answer"), answers(cow, horse, board.pins("marker")), atol=0.1)

    board.hold(first[0], (60, 500))
    board.release()
    assert_allclose(board.pins("marker")[0], cow.nearest_surface(np.array([60, 500]))[0], atol=5)
    assert_allclose(board.pins("answer"), answers(cow, horse, board.pins("marker")), atol=0.1)

    before = board.pins("marker")
    page.locator(".marker").nth(1).hover()
    page.get_by_title("Remove").nth(1).click()
    board.idle()
    assert_allclose(board.pins("marker"), before[[0, 2, 3]])
    assert_allclose(Board(page, page.url).pins("marker"), before[[0, 2, 3]], atol=0.01)


def test_the_answer_follows_in_mid_drag_with_no_word_to_the_server(page, app_url):
    fetched = []
    page.on("request", lambda request: "/media/" in request.url and fetched.append(request.url))
    board = Board(page, f"{app_url}/map?{PLAIN}&model=same-pixel&target=Chair")
    page.locator("[data-field=true]").wait_for()
    start, end = board.pins("marker")[:2]
    fetched.clear()
    board.hold(start, end)
    assert_allclose(board.pins("answer")[0], end, atol=6)
    assert "markers=" not in page.url
    board.release()
    assert_allclose(board.pins("answer")[0], board.pins("marker")[0], atol=0.01)
    assert fetched == []


def test_a_moves_outcome_is_fetched_ahead_of_the_rerun_changes_nothing_and_needs_the_token(page, app_url):
    board = Board(page, f"{app_url}/map?{QUICK}&source=Cow")
    page.locator("[data-field=true]").wait_for()
    before, pixel = board.pins("answer"), board.pins("marker")[2].tolist()
    data = page.locator(".board").evaluate("root => root.parentNode.board.data")
    edit = {"number": data["done"] + 1, "on": data["panels"][0]["on"], "panel": 0, "action": "move", "index": 0}
    edit |= {"pixel": pixel, "text": ""}

    def ask(url=data["url"], **changes):
        return page.request.post(app_url + url, data=edit | changes)

    ahead = [(pin["x"], pin["y"]) for pin in ask().json()[1]["pins"] if pin["kind"] == "answer"]
    assert ask(on="another pair").json() is None
    assert ask("/_visipam/guessed/map-board").status == 404
    assert "markers=" not in page.url and (board.pins("answer") == before).all()
    page.locator(".board").evaluate("({parentNode: {board}}, to) => board.send(board.panels[0], 'move', 0, to)", pixel)
    board.idle()
    assert_allclose(board.pins("answer"), ahead, atol=1e-6)
    assert np.abs(before[0] - ahead[0]).max() > 10


def test_the_default_model_says_that_it_is_fitted_and_shows_densities_and_parts(page, app_url):
    picture_weights.fetch()
    board = Board(page, f"{app_url}/map?why=Matrices")
    chair = seen("Chair")
    places = chair.places(chair.at_pixels(board.pins("marker")))
    assert_allclose(board.pins("answer"), visipam.map_markers(chair, seen("Horse"), places).pixels, atol=1)
    expect(page.get_by_text("visipam-dense (fitted)").first).to_be_visible()
    expect(page.locator(".glow")).to_have_count(3)
    expect(page.get_by_text("Iteration 4")).to_have_count(1)
    page.locator("[data-field=true]").wait_for()


def test_with_no_encoder_home_and_map_open_on_working_examples(page, serve, tmp_path):
    with serve("app", env={"VISIPAM_HOME": str(tmp_path), "HF_HOME": str(tmp_path)}) as server:
        board = Board(page, server.url)
        board.point_at(0, board.pins("marker")[2] + (45, 0), (800, 560))
        for _ in range(2):  # a double click marks one point
            page.mouse.down()
            page.mouse.up()
        expect(page).to_have_url(re.compile("markers="))
        assert len(Board(page, page.url).pins("answer")) == 4

        page.get_by_test_id("stPageLink").filter(has_text="Map").click()
        expect(page).to_have_url(re.compile("model=visipam-2023"))
        board.shows(1, "Target: Horse")
        assert len(board.pins("answer")) == 3
        page.goto(f"{server.url}/map?source=Cow")
        expect(page.get_by_role("button", name="Download the encoder")).to_be_visible()


def test_a_request_made_while_a_cold_link_is_still_loading_is_answered(page, serve):
    with serve("app") as server:
        page.goto(f"{server.url}/map?why=Across+seeds&model=visipam-2023&parts=64")  # the tab keeps the first run going
        expect(page.locator("[data-field=true]")).to_have_count(1)


def test_markers_stay_on_the_surface_as_the_view_turns(page, app_url):
    board = Board(page, f"{app_url}/map?{QUICK}")
    points = seen("Chair").at_pixels(board.pins("marker")).points
    board.hold((20, 20), (500, 20))
    board.release()
    expect(page).to_have_url(re.compile("azimuth=60"))
    turned = seen("Chair", 60)
    assert_allclose(board.pins("marker"), turned.at_points(points).pixels, atol=0.1)
    assert page.locator(".marker.faint").count() == (~turned.visible(points)).sum() > 0


def test_an_upload_is_set_upright_saved_and_opened_again(page, app_url, browser):
    picture_weights.fetch()
    dog = built_in("Dog").shape
    z_up = trimesh.Trimesh(dog.vertices[:, [0, 2, 1]] * (100, -100, 100), dog.faces).export(file_type="stl")
    board = Board(page, f"{app_url}/map?{QUICK}")
    board.upload("source-upload", "cut.stl", z_up[:-500])
    expect(page.get_by_test_id("stAlert")).to_contain_text("cut off")
    board.upload("source-upload", "mine.stl", z_up)
    expect(page.get_by_text("stand as its kind does: up +z, front -y")).to_be_visible()
    expect(page.locator(".arrows").first).to_contain_text("+z up")
    board.idle()
    shown = board.pins("answer")
    assert_allclose(shown, answers(seen("Dog"), seen("Horse"), board.pins("marker")), atol=0.1)
    saved = board.download("JSON")
    assert json.loads(saved)["source"]["up"] == "+z"
    assert b"mine.stl" in board.download("SVG")

    with browser.new_context() as stranger:
        stranger.new_page().goto(page.url)
        expect(stranger.pages[0].get_by_test_id("stAlert")).to_contain_text("needs mine.stl as the source")
        assert stranger.pages[0].locator("figure").count() == 0
        other = Board(stranger.pages[0], f"{app_url}/map?{QUICK}")
        other.upload("map-open", "saved.json", saved)
        expect(other.page.get_by_test_id("stAlert")).to_contain_text("mine.stl as the source")
        other.upload("source-upload", "renamed.stl", z_up)
        expect(other.page.locator("figcaption").first).to_have_text("Source: renamed.stl")
        other.idle()
        assert_allclose(other.pins("answer"), shown)
        expect(other.page.get_by_test_id("stAlert")).to_have_count(0)


def test_a_saved_mapping_sets_every_control(page, app_url):
    board = Board(page, f"{app_url}/map?{QUICK}")
    board.upload("map-open", "saved.json", SAVED.read_bytes())
    expect(page.get_by_text("α 0.7, 6 parts, seed 3").first).to_be_visible()
    board.idle()
    before, after = json.loads(SAVED.read_bytes()), json.loads(board.download("JSON"))
    for mapping in (before, after):
        mapping["markers"] = [marker["source"] for marker in mapping["markers"]]
    assert after == before


def test_two_settings_are_compared_and_explained(page, app_url):
    board = Board(
        page, f"{app_url}/map?model=visipam-2023&second=true&second_model=visipam-2023&second_parts=3&why=Matrices"
    )
    expect(page.locator("figcaption").last).to_contain_text("3 parts")
    expect(page.get_by_text("Iteration 200")).to_have_count(2)
    assert board.pins("answer").shape == (6, 2)
    page.get_by_text("Compare with a second").click()
    expect(page.locator("figure")).to_have_count(2)
    page.get_by_role("tab", name="Across seeds").click()
    expect(page.get_by_text("The answers of seeds 0 to 9")).to_be_visible()
    page.get_by_role("tab", name="Parts").click()
    expect(page.get_by_text("←").first).to_be_attached()
    board.idle()


def test_an_uploaded_picture_is_marked_in_its_own_pixels(page, app_url):
    Image.new("RGB", (4000, 1000), "teal").save(photo := io.BytesIO(), "JPEG")
    board = Board(page, f"{app_url}/map?{QUICK}&mode=Pictures&picture_model=same-pixel")
    board.upload("source-upload", "wide.jpg", photo.getvalue())
    expect(page.locator("figcaption").first).to_have_text("Source: wide.jpg")
    board.idle()
    board.click(0, (1000, 250), (4000, 1000))
    assert_allclose(board.pins("marker")[-1], (1000, 250), atol=10)
    assert_allclose(board.pins("answer")[-1], (200, 150), atol=6)


def test_you_first_learns_a_visitors_reading_from_other_pairs_only(page, app_url):
    picture_weights.fetch()
    chair, horse = built_in("Chair"), built_in("Horse")
    legs = [f"{side}_{end}_leg" for side in ("left", "right") for end in ("front", "rear")]
    markers = Marks.at(np.array([chair.keypoints[name] for name in legs]))
    turned = visipam.map_markers(seen("Chair"), seen("Horse"), markers.places, leaning=6).points
    assert (np.sign(chair.shape.to_canonical(markers.places)) * horse.shape.to_canonical(turned))[:, 2].sum() < 0
    query = {"markers": markers, "guesses": Marks(turned, ("1", "2", "3", "4")), "you-first": "true"}
    board = Board(page, f"{app_url}/map?{PLAIN}&{urlencode(query)}")
    page.get_by_role("button", name="Reveal").click()
    expect(page.locator(".answer")).to_have_count(4)
    board.idle()
    assert "leaning" not in page.url

    board.choose("Target", "Cow")
    expect(page.get_by_text("learnt from your answers on 1 other pair")).to_be_visible()
    expect(page).to_have_url(re.compile(r"leaning=[1-6]"))
    page.get_by_text("You first").click()
    expect(page).not_to_have_url(re.compile("leaning"))
