"""The Schemas page, in a browser."""

import json
import math

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from support.app import downloaded, menu, settled


def drawn(page):
    """Each tile's pins and lit place, on the screen. The large tile is first."""
    gallery = settled(page).locator(".gallery[data-scene][data-drawn]")
    gallery.scroll_into_view_if_needed()
    return json.loads(gallery.get_attribute("data-drawn")), np.array([gallery.bounding_box()[axis] for axis in "xy"])


def saved(page):
    return pd.read_csv(downloaded(page, page.get_by_role("button", name="CSV", exact=True))).set_index(
        ["target", "marker"]
    )


def test_pointing_lights_all_and_a_dragged_landmark_moves_the_others_and_is_kept(arrive, dinov2):
    page = arrive("schemas", objects=["Horse", "Dog", "Cow"], shown="Dog", landmark="nose")
    before, (tiles, corner) = saved(page), drawn(page)
    knee, nose = (corner + tiles[0]["pins"][name] for name in ("right rear knee", "nose"))
    page.mouse.move(*knee)
    expect(page.locator(".gallery[data-drawn*=lit]")).to_be_visible()
    for tile in drawn(page)[0][1:4]:
        assert np.linalg.norm(np.subtract(tile["lit"], tile["pins"]["right rear knee"])) < 20

    page.mouse.move(*nose)
    page.mouse.down()
    page.mouse.move(*(nose - (18, 3)), steps=3)
    page.mouse.up()
    expect(page.get_by_role("button", name="Unmark it here")).to_be_visible()
    menu(page, "Triads")
    menu(settled(page), "Schemas")
    after = saved(settled(page))
    assert after.loc[("Dog", "nose"), "uncertainty"] == 0
    assert set(after.index[(after != before)[list("xyz")].any(axis=1)]) == {("Dog", "nose"), ("Cow", "nose")}

    expect(page.get_by_text("stays in their tab")).to_have_count(0)
    expect(arrive(page.url).get_by_text("stays in their tab")).to_be_visible()


def test_a_gallery_that_loads_while_it_is_out_of_sight_is_drawn_when_it_shows(arrive, dinov2):
    page, errors = arrive("schemas", objects=["Horse", "Dog", "Cow"], shown="Dog", landmark="nose"), []
    in_sight, _ = drawn(page)
    page.on("pageerror", lambda error: errors.append(error.message))
    menu(page, "Triads")
    hiding = settled(page).add_style_tag(content="[data-testid=stBidiComponentIsolated] { display: none !important }")
    menu(page, "Schemas")
    page.locator(".gallery[data-scene]").wait_for(state="attached")
    hiding.evaluate("style => style.remove()")
    assert drawn(page)[0] == in_sight
    assert errors == []


def test_the_studio_proposes_a_new_keypoint_on_objects_that_have_the_others(arrive, serve, home, dinov2, tmp_path):
    for name in ("cache", "encoders"):
        (home / name).mkdir(parents=True, exist_ok=True)
        (tmp_path / name).symlink_to(home / name)
    with serve("app", env={"VISIPAM_HOME": str(tmp_path)}) as app:
        page = arrive(f"{app.url}/studio")
        spine = page.locator(".marker").nth(1).bounding_box()
        page.mouse.click(spine["x"] + spine["width"] / 2, spine["y"] + spine["height"] + 25, delay=50)
        expect(page.locator(".marker")).to_have_count(6)
        settled(page).get_by_role("button", name="Make others like this one").click()
        page.get_by_role("button", name="Propose its keypoints on them").click()
        expect(page.get_by_text("Proposed 3 keypoints.")).to_be_visible(timeout=180_000)
    (file,) = tmp_path.glob("drafts/*/spec.json")
    cow = next(each["keypoints"] for each in json.loads(file.read_text())["objects"] if each["name"] == "Cow")
    assert min(set(cow) - {"point"}, key=lambda name: math.dist(cow[name], cow["point"])) == "spine"
