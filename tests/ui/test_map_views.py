"""Markers stay with their object whichever way it is shown, and a click does what the page says."""

import io
import json
import re
from unittest.mock import Mock
from urllib.parse import urlencode

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from PIL import Image
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest
from support.app import settled
from support.board import Board

import visipam
from visipam.report import surface_scene
from visipam.stimuli.objects import built_in
from visipam.study import spec
from visipam.study.builder import drafts
from visipam.ui.session.map import MapPage, Marks

QUICK = "why=Coordinates&model=bounding-box&picture-model=same-pixel"


def png(color):
    pixels = np.full((120, 160, 3), 255, np.uint8)
    pixels[20:100, 15:85] = color
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def seen(azimuth):
    return visipam.View(built_in("Chair").shape, visipam.Camera(azimuth, 20))


def turn_to(board, before, azimuth):
    board.hold((20, 20), (20 + (before - azimuth) * 800 / 300, 20))
    board.release()
    expect(board.page).to_have_url(re.compile(f"azimuth={azimuth}"))
    settled(board.page)


def test_a_shapes_markers_outlive_a_photo_as_the_target_and_a_turn_that_hides_one(page, app_url, dinov2):
    board = Board(page, f"{app_url}/map?{QUICK}")
    board.click(0, board.pins("marker")[1] + (40, 0))
    board.name(3, "mine")
    mine = board.pins("marker")
    board.upload("target-upload", "photo.png", png((200, 30, 30)))
    board.shows(1, "photo.png")
    assert_allclose(board.pins("marker"), mine, atol=0.01)

    turn_to(board, 240, 60)
    points = seen(240).at_pixels(mine).points
    shown = seen(60).visible(points)
    assert 0 < shown.sum() < 4
    assert_allclose(board.pins("marker"), seen(60).at_points(points[shown]).pixels, atol=0.1)
    assert len(board.pins("answer")) == shown.sum()
    expect(page.get_by_text("out of sight from here")).to_be_visible()
    page.locator(".marker").last.press("Delete")
    board.idle()
    board.choose("Target", "Horse")
    board.shows(1, "Horse")
    left = np.delete(points, np.flatnonzero(shown)[-1], 0)
    assert_allclose(board.pins("marker"), seen(60).at_points(left).pixels, atol=0.1)


def test_a_link_with_pixels_on_a_shapes_picture_shows_those_pixels(page, app_url):
    board = Board(page, f"{app_url}/map?{QUICK}&mode=Pictures&markers=400_330:seat~12.5_30")
    assert [marker["source"] for marker in json.loads(board.download("JSON"))["markers"]] == [[400, 330], [12.5, 30]]
    assert Board(page, page.url).pins("marker").tolist() == [[400, 330], [12.5, 30]]


def test_parts_outlive_a_turn_and_the_targets_are_named_and_saved_with_their_labels(page, app_url, dinov2):
    chair = built_in("Chair").keypoints
    parts = Marks(np.array([chair["top_back"], chair["seat"]]), ("top", "seat"))
    query = urlencode({"target": "Chair", "source-parts": parts, "target-parts": Marks.at(parts.places[::-1])})
    board = Board(page, f"{app_url}/map?mode=Part+lists&{query}")
    board.name(2, "cushion")
    expect(page.locator(".label").filter(has_text="cushion ← seat")).to_be_visible()
    turn_to(board, 240, 220)
    saved = pd.read_csv(io.BytesIO(board.saved("target-parts")))
    assert saved["label"].tolist() == ["cushion", "top"]
    assert_allclose(saved[["x", "y"]], seen(220).at_places(parts.places[::-1]).pixels, atol=0.01)


def test_a_wrong_file_dropped_while_a_mapping_is_reopened_loses_nothing(page, app_url, browser):
    board = Board(page, f"{app_url}/map?{QUICK}")
    board.upload("source-upload", "mine.png", png((200, 30, 30)))
    board.shows(0, "mine.png")
    board.click(0, (30, 40), (160, 120))
    mine, saved = board.pins("marker"), board.download("JSON")
    with browser.new_context() as stranger:
        other = Board(stranger.new_page(), f"{app_url}/map?{QUICK}")
        other.upload("map-open", "saved.json", saved)
        expect(other.page.get_by_text("This mapping needs")).to_be_visible()
        other.upload("source-upload", "wrong.png", png((30, 30, 200)))
        expect(other.page.get_by_text("wrong.png is not the file")).to_be_in_viewport()
        other.choose("Target", "Cow")
        expect(other.page).to_have_url(re.compile("target=Cow"))
        other.upload("source-upload", "mine.png", png((200, 30, 30)))
        other.shows(0, "mine.png")
        assert_allclose(other.pins("marker"), mine)
        expect(other.page.get_by_test_id("stAlert")).to_have_count(0)


def test_a_link_that_waits_for_a_file_leaves_alone_the_markers_of_an_object_chosen_instead():
    page = MapPage()
    page.slot("markers", "Cow", Marks.parse).value = mine = Marks.parse("1_1_1")
    page.from_url("map", {"source": ["lost.stl (uploaded 0123abcd)"], "markers": ["1_2_3"], "target-up": ["+z"]})
    page.begin("demo")
    page.source = "Cow"
    page.begin("demo")
    assert (page.slot("markers", "Cow", Marks.parse).value, page.slot("target-up", "Horse", str).value) == (mine, "+z")


def test_ticking_an_item_on_models_opens_it_though_a_filter_would_hide_it(arrive, demo):
    page = arrive("models", study="demo", compare=["same-pixel", "bounding-box"], view="Two models")
    with page.expect_download() as saving:
        page.locator(".st-key-save-disagreements button").click()
    item = pd.read_csv(saving.value.path(), dtype=str)["item"][0]
    factor = demo.within[0]
    other = next(level for level in demo.items[factor] if level != demo.items.at[item, factor])
    filtered = urlencode({"study": "demo", "models": "", f"only-{factor}": other})
    page.evaluate(
        "to => { history.pushState({}, '', to); dispatchEvent(new PopStateEvent('popstate')) }", f"items?{filtered}"
    )
    expect(settled(page).locator(".sheet")).to_contain_text(other)
    page.get_by_role("navigation").get_by_role("link", name="Models").click()
    settled(page).locator(".dvn-scroller").last.click(position={"x": 16, "y": 52})
    expect(page.get_by_text("filters were cleared")).to_be_visible(timeout=30_000)
    expect(settled(page).locator(".sheet")).to_contain_text(f"Item {item}:")


def test_a_marker_off_the_object_is_named_and_the_mask_tool_is_put_down_for_a_new_picture(page, app_url, dinov2):
    board = Board(page, f"{app_url}/map?{QUICK}")
    for number, side in enumerate(("source", "target")):
        board.upload(f"{side}-upload", "red.png", png((200, 30, 30)))
        board.shows(number, "red.png")
    board.choose("Model", "visipam-dense")
    settled(page)
    board.click(0, (150, 110), (160, 120))
    expect(page.get_by_text("Marker 2 is off the source's object")).to_be_visible()
    board.mode("corrects the mask")
    expect(page.get_by_text("Click a dimmed part")).to_be_visible()
    board.upload("target-upload", "blue.png", png((30, 30, 200)))
    expect(page.get_by_text("click the source to add one")).to_be_visible()
    expect(page.get_by_role("radio", name="adds a marker")).to_be_checked()


def test_a_models_whole_name_is_the_first_option_which_enter_would_take(arrive):
    page = arrive("models", study="demo", compare="same-pixel")
    page.get_by_role("combobox", name="Models").fill("visipam-dense")
    expect(page.locator("[role=option]").first).to_have_text("visipam-dense")


def test_readings_that_the_same_words_describe_are_told_apart():
    titles = ["best reading", "turned 90°", "back to front", "turned 90°"]
    assert surface_scene.distinct(titles) == ["best reading", "turned 90° (A)", "back to front", "turned 90° (B)"]


def test_a_click_while_the_studio_is_finding_a_mask_corrects_it_and_adds_no_keypoint(own_home, monkeypatch):
    def script():
        import numpy as np

        from visipam.study.builder import drafts
        from visipam.ui.session import session
        from visipam.ui.studio import keypoints
        from visipam.ui.studio.draft import pick_draft

        session().studio.draft, session().studio.click = "draft-1", "picks another object"
        chosen = (draft := pick_draft()).spec.objects[0]
        keypoints.show_board(draft, chosen, chosen.load(drafts.folder("draft-1")))
        keypoints.markers.board.call_args.args[2](keypoints.markers.Edit(0, "add", -1, np.array([50.0, 50.0])))

    cat = spec.ObjectSpec(name="cat", category="animal", file="cat.png", keypoints={"top": (40, 30)})
    drafts.folder("draft-1").mkdir(parents=True)
    (drafts.folder("draft-1") / "cat.png").write_bytes(png((200, 30, 30)))
    (drafts.folder("draft-1") / "spec.json").write_text(spec.Spec(title="Mine", objects=[cat]).model_dump_json())
    monkeypatch.setattr("visipam.ui.widgets.jobs.ready", lambda *_, **__: None)
    monkeypatch.setattr("visipam.ui.widgets.markers.board", Mock())
    assert not AppTest.from_function(script, default_timeout=120).run().exception
    after = drafts.read("draft-1").objects[0]
    assert after.mask and after.keypoints == cat.keypoints
