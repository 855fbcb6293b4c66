"""Pictures on the Map page, and the Models page's Photos, in a real browser."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from playwright.sync_api import expect
from support.board import Board, upload

import visipam


@pytest.fixture(scope="module")
def lab(serve, tiny, tmp_path_factory):
    """The app of a user who has the tiny encoder, and a data folder for labelled photos."""
    folder = tmp_path_factory.mktemp("lab")
    with serve("app", env={"VISIPAM_ENCODER": str(tiny), "VISIPAM_DATA": str(folder)}) as server:
        server.photos = folder / "photos"
        yield server


def idle(page, shown=".board:not([data-busy]) .pin"):
    page.locator(f"[data-test-script-state=notRunning] {shown}").first.wait_for()
    expect(page.get_by_test_id("stException")).to_have_count(0)


def upload_pictures(page, spotted):
    """The target is stored on its side, as a phone stores it."""
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(spotted(0)[0].pixels).save(source := io.BytesIO(), "PNG")
    Image.fromarray(np.rot90(spotted(1)[0].pixels)).save(target := io.BytesIO(), "PNG", exif=exif)
    for number, (side, file) in enumerate((("source", source), ("target", target))):
        upload(page, f"{side}-upload", f"my {side}.png", file.getvalue())
        expect(page.locator("figcaption").nth(number)).to_contain_text(f"my {side}.png")
        idle(page, ".board")  # until the run ends, the uploaders on screen belong to the picture before


def click(page, panel, pixel):
    stage = page.locator(".stage").nth(panel)
    box = stage.bounding_box()
    stage.click(position={"x": pixel[0] / 160 * box["width"], "y": pixel[1] / 120 * box["height"]})


def saved_table(page, name):
    with page.expect_download() as saving:
        page.locator(f".st-key-save-{name} button").first.click()
    return pd.read_csv(Path(saving.value.path()))


def test_part_lists_label_the_parts_of_an_uploaded_photo(page, lab, spotted):
    page.goto(f"{lab.url}/map?mode=Part+lists")
    idle(page)
    assert len(saved_table(page, "labels")) > 5  # the built-in example

    upload_pictures(page, spotted)
    expect(page.get_by_text("Click on each picture to mark its parts")).to_be_visible()
    parts = pd.DataFrame(spotted(0)[1], columns=["x", "y"]).assign(label=list("abcdefgh"))
    upload(page, "source-parts", "a.csv", parts.to_csv(index=False).encode())
    expect(page.locator(".marker")).to_have_count(8)
    idle(page)
    upload(page, "target-parts", "b.csv", b"x,y\n500,7")
    expect(page.get_by_text("outside its 160×120 picture")).to_be_visible()
    idle(page)
    points = spotted(1)[1][::-1]
    upload(page, "target-parts", "c.csv", pd.DataFrame(points[:7], columns=["x", "y"]).to_csv(index=False).encode())
    expect(page.locator(".stage").nth(1).locator(".pin")).to_have_count(7)
    idle(page)
    click(page, 1, points[7])
    expect(page.locator(".stage").nth(1).locator(".pin")).to_have_count(8)
    idle(page)
    labels = saved_table(page, "labels")
    assert labels["label"].tolist() == list("hgfedcba")
    assert_allclose(labels[["x", "y"]], points, atol=1)
    assert set(labels["encoder"]) == {"iBOT (checkpoint_teacher.pth)"}


def test_clicked_parts_get_distinct_names_are_saved_and_stay_with_their_photo(page, lab, spotted):
    board = Board(page, f"{lab.url}/map?mode=Part+lists")
    upload_pictures(page, spotted)
    for pixel in spotted(0)[1][:3]:
        board.click(0, pixel, (160, 120))
    page.locator(".marker").first.press("Delete")
    board.idle()
    board.click(0, spotted(0)[1][3], (160, 120))
    board.name(0, "nose")
    parts = saved_table(page, "source-parts")
    assert parts["label"].tolist() == ["nose", "part 3", "part 4"]
    assert_allclose(parts[["x", "y"]], spotted(0)[1][1:4], atol=1)

    upload(page, "source-parts", "again.csv", parts[:2].to_csv(index=False).encode())
    expect(page.locator(".marker")).to_have_count(2)
    board.choose("Source", "my target.png")
    board.shows(0, "my target.png")
    expect(page.locator(".marker")).to_have_count(0)
    board.choose("Source", "my source.png")
    expect(page.locator(".marker")).to_have_count(2)


def test_a_free_marker_is_answered_as_the_library_answers_it(page, lab, spotted, tiny):
    def pins(kind):
        return page.locator(f".pin.{kind}").evaluate_all("all => all.map(p => [+p.dataset.x, +p.dataset.y])")

    page.goto(f"{lab.url}/map?mode=Pictures&why=Coordinates")
    idle(page)
    upload_pictures(page, spotted)
    idle(page)
    click(page, 0, spotted(0)[1][2])
    expect(page.locator(".pin.answer")).to_have_count(2)
    idle(page)
    expected = visipam.map_markers(spotted(0)[0], spotted(1)[0], pins("marker"), encoder=tiny).points
    assert_allclose(pins("answer"), expected, atol=0.5)
    assert_allclose(expected[1], spotted(1)[1][2], atol=12)


def test_the_models_page_opens_on_an_example_and_then_computes_and_browses_table_1(page, lab, zoo):
    page.goto(f"{lab.url}/models?against=Photos")
    expect(page.get_by_text("Table 1 needs photos with labelled parts")).to_be_visible()
    idle(page, ".legendtext")

    lab.photos.mkdir()
    (lab.photos / "images").symlink_to(zoo / "images")
    (lab.photos / "zoo.json").write_text((zoo / "keypoints.json").read_text().replace('"dog"', '"fox"'))  # no SSMN
    page.reload()
    page.get_by_role("button", name="Compute Table 1").click()
    expect(page.get_by_text("Successes and failures")).to_be_visible()
    idle(page, ".legendtext")
    table = saved_table(page, "table-1").set_index("model")
    assert table.loc["Pairs (photos)"].tolist() == ["8 (5)", "6 (5)", "2 (2)", "iBOT (checkpoint_teacher.pth)"]
    expect(page.locator(".legendtext").first).to_have_text("Right (10)")

    page.goto(f"{lab.url}/models?against=Photos&comparison=cat→horse&browse=Failures&pair=6")
    expect(page.get_by_text("Target: 3.png").or_(page.get_by_text("Target: 4.png"))).to_be_visible()


def test_a_click_picks_another_object_or_corrects_the_mask_and_is_saved(page, lab):
    pixels = np.full((120, 160, 3), 255, np.uint8)
    pixels[20:100, 15:85], pixels[20:45, 15:85], pixels[45:80, 115:145] = (200, 30, 30), (30, 160, 30), (30, 30, 200)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")

    def lit(*places):
        url = page.locator(".stage").nth(1).locator(".glow").first.get_attribute("src")
        shade = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))
        return [shade.getpixel(place)[3] == 0 for place in places]

    red, green, blue = (50, 80), (50, 30), (130, 60)
    board = Board(page, f"{lab.url}/map?mode=Pictures&why=Coordinates&picture-model=same-pixel")
    for number, side in enumerate(("source", "target")):
        board.upload(f"{side}-upload", "blocks.png", file.getvalue())
        board.shows(number, "blocks.png")
    board.choose("Model", "visipam-dense")
    board.mode("corrects the mask")
    expect(page.locator(".stage.adds")).to_have_count(2)
    board.idle()
    assert lit(red, green) == [True, True]
    board.click(1, green, (160, 120))
    assert lit(red, green) == [True, False]
    board.mode("picks another object")
    expect(page).to_have_url(re.compile("click=picks"))
    board.click(1, blue, (160, 120))
    assert lit(red, blue) == [False, True]
    assert len(board.pins("marker")) == 1

    saved = board.download("JSON")
    assert [click[2] for click in json.loads(saved)["target"]["mask_clicks"]] == ["remove", "pick"]
    page.get_by_role("button", name="Undo on the target").click()
    expect(page).not_to_have_url(re.compile("pick&|pick$"))
    board.upload("map-open", "saved.json", saved)
    expect(page).to_have_url(re.compile("pick&|pick$"))
    board.idle()
    assert lit(red, blue) == [False, True]
    expect(page.get_by_test_id("stAlert")).to_have_count(0)
