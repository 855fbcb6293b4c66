"""The Schemas page, in a browser."""

import json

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
