"""The Surface view, on Map and on Home, in a real browser."""

import io
import json
import re

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose
from PIL import Image
from playwright.sync_api import expect
from support.app import downloaded, settled
from support.board import upload

from visipam.models.engine import colours
from visipam.models.engine.readings import line_up
from visipam.stimuli.objects import built_in
from visipam.vision import picture_weights


@pytest.fixture(autouse=True)
def encoder():
    picture_weights.fetch()


class Theatre:
    def __init__(self, page):
        self.page, self.root = page, page.locator(".theatre[data-scene][data-still=true]")

    def read(self, name):
        self.root.evaluate("() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return np.array(json.loads(self.root.get_attribute(f"data-{name}")))

    def point_at(self, side, place):
        """At where a canonical point of one object is drawn."""
        x, y = self.root.evaluate("(root, [side, at]) => root.theatre.solids[side].project(at)", [side, place.tolist()])
        box = self.root.bounding_box()
        self.page.mouse.move(box["x"] + x, box["y"] + y)
        return self.read("spots")


def test_pointing_orbiting_and_readings_agree_with_the_library_and_need_no_server(arrive):
    cow, horse = built_in("Cow").shape, built_in("Horse").shape
    readings = line_up(cow, horse).readings
    page = arrive("map", mode="Surface", source="Cow")
    theatre = Theatre(page)
    expect(page.locator(".readings button").first).to_contain_text(re.compile(f"{readings[0].share:.0%}|>99%"))

    quiet_since = page.evaluate("traffic.last")
    on_cow, on_horse = theatre.point_at(0, np.array([0, 0.05, 0.1]))
    assert_allclose(on_horse, horse.to_canonical(readings[0].carry(cow.from_canonical(on_cow[None])))[0], atol=0.04)
    on_cow, on_horse = theatre.point_at(1, np.array([0, 0.03, -0.15]))
    assert on_horse[2] < -0.05
    assert_allclose(
        on_cow, cow.to_canonical(readings[0].carry_back(horse.from_canonical(on_horse[None])))[0], atol=0.04
    )
    page.mouse.down()
    page.mouse.up()
    page.mouse.move(5, 500)
    assert_allclose(theatre.read("spots")[1], on_horse)  # the click holds it

    ends = theatre.read("ends")
    theatre.point_at(0, np.zeros(3))
    page.mouse.down()
    theatre.point_at(1, np.zeros(3))
    page.mouse.up()
    assert np.abs(theatre.read("ends") - ends).max() > 20
    assert page.evaluate("traffic.last") == quiet_since

    page.locator(".readings button").nth(1).click()
    expect(page).to_have_url(re.compile("reading=2"))
    expected = cow.to_canonical(readings[1].carry_back(horse.from_canonical(on_horse[None])))[0]
    assert_allclose(theatre.read("spots")[0], expected, atol=0.06)
    assert downloaded(page, page.get_by_role("button", name="PLY")).read_bytes() == colours.pair_file(
        readings[1], (cow, horse), "ply"
    )
    page.go_back()
    expect(page.locator(".readings button").first).to_have_attribute("aria-pressed", "true")


def test_an_upload_on_its_side_is_mapped_as_the_upright_one_is(arrive):
    chair, dog = built_in("Chair").shape, built_in("Dog").shape
    lying = trimesh.Trimesh(dog.vertices[:, [1, 2, 0]] * 100, dog.faces).export(file_type="stl")
    page = arrive("map", mode="Surface")
    upload(page, "target-upload", "lying.stl", lying)
    expect(page.locator(".name").last).to_have_text("lying.stl")
    expect(page.get_by_text("up +x, front +y")).to_be_visible()
    on_chair, on_dog = Theatre(settled(page)).read("spots")
    assert_allclose(
        on_dog, dog.to_canonical(line_up(chair, dog).carry(chair.from_canonical(on_chair[None])))[0], atol=0.2
    )
    assert on_dog[1] > 0.1


def test_home_shows_coloured_surfaces_and_leads_to_every_page(arrive):
    page = arrive("")
    Theatre(page).root.wait_for()
    picture = Image.open(io.BytesIO(downloaded(page, page.get_by_role("button", name="PNG")).read_bytes()))
    hue, saturation, value = np.moveaxis(np.asarray(picture.convert("RGB").convert("HSV")), 2, 0)
    for half in np.array_split(np.where((saturation > 90) & (value > 130), hue // 43, 6), 2, 1):
        assert (np.bincount(half.ravel())[:6] > 50).sum() >= 4
    expect(page.get_by_text(re.compile("computing on (cpu|cuda)"))).to_be_visible()
    expect(page.get_by_test_id("stPageLink")).to_have_count(7)
    page.get_by_role("button", name="Try your own").click()
    expect(page).to_have_url(re.compile("/map.*mode=Surface"))
    expect(page.get_by_role("combobox", name="Target")).to_be_visible()
