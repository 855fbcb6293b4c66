"""One description of a scene, painted for the screen and for print."""

import io
import itertools
import re
from dataclasses import replace
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from PIL import Image

from visipam.analysis.results import Analysis
from visipam.errors import UserError
from visipam.models.density import Density
from visipam.plots import glyphs
from visipam.plots.items import item_overview, item_sheet
from visipam.plots.panels import Kind, Panel, Pin, Shade, Sheet
from visipam.plots.paper_figure import ONE_COLUMN, paper_figure
from visipam.plots.pin_labels import place_labels
from visipam.plots.style import SERIES
from visipam.plots.svg import svg
from visipam.stimuli.picture import Picture
from visipam.study.tasks.choice import Choice
from visipam.study.tasks.contour import Contour

BLANK = Picture(np.full((100, 100, 3), 255, np.uint8))


def test_dozens_of_markers_all_look_different_and_neighbours_differ_in_both_ways():
    looks = [glyphs.marker_glyph(index) for index in range(glyphs.DISTINCT)]
    assert len({(look.color, look.outline) for look in looks}) == len(looks) > 48
    assert all(a.color != b.color and a.shape != b.shape for a, b in itertools.pairwise(looks))
    assert [look.shape for look in looks[:2]] == ["circle", "square"]


@pytest.mark.parametrize("paint", [svg, lambda sheet: paper_figure(sheet, "svg")])
def test_text_stays_text(paint):
    panel = Panel(BLANK, [Pin(90, 90, 1, label="$x^$ <b>", legend="_<i>$^$")], "a $ & b $")
    words = " ".join(ElementTree.fromstring(paint(Sheet([[panel]], note="note", simulated=True))).itertext())
    assert all(text in words for text in ("$x^$ <b>", "_<i>$^$", "a $ & b $", "note", "Simulated participants"))


def test_print_puts_a_density_and_a_pin_where_they_lie():
    mass = np.zeros((5, 5))
    mass[1, 1] = 1
    panel = Panel(BLANK, [Pin(80, 50, 1)], shades=[Shade.glow(Density(mass, (0, 0, 100, 100)), 0)])
    pixels = np.asarray(Image.open(io.BytesIO(paper_figure(Sheet([[panel]]), "png", 2))).convert("RGB"), int)
    red, green = (np.argwhere(pixels[..., a] > pixels[..., b] + 100).mean(0) / 600 for a, b in ((0, 1), (1, 0)))
    assert pixels.shape[1] == 600
    assert_allclose([red[1], green[1], green[0] - red[0]], [0.3, 0.8, 0.2], atol=0.01)


def test_an_item_prints_at_a_journals_width(demo):
    sheet = item_sheet(Analysis(demo), demo.items.index[0])
    box = re.search(rb"/MediaBox \[ 0 0 (\S+)", paper_figure(sheet, "pdf", ONE_COLUMN))
    assert float(box[1]) == pytest.approx(72 * ONE_COLUMN)
    assert b"Gaussian kernel" in paper_figure(sheet, "svg")
    with pytest.raises(UserError, match=r"not \.gif"):
        paper_figure(sheet, "gif")


def test_an_items_placements_are_drawn_in_its_pictures_pixels_and_split_by_group(demo):
    item = demo.items.index[0]
    placed = demo.responses[(demo.responses["item"] == item) & ~demo.responses["no_analogy"]]
    pins = item_overview(demo, item).panels[1].pins
    expected = demo.to_pixels(demo.views(item)[1], placed[["x", "y"]].to_numpy())
    assert_allclose(sorted((pin.x, pin.y) for pin in pins), sorted(expected.tolist()))

    first = placed[placed["marker"] == placed["marker"].iloc[0]]["participant"].tolist()
    groups = {name: "few" if name in first[:3] else "most" for name in first}
    _, few, most = item_sheet(demo, item, groups=groups, layers=["placements", "heatmap"]).rows[0]
    assert (few.title, len(few.pins), len(most.pins)) == ("few: 3 placed", 3, len(first) - 3)
    assert not {few.pins[0].style.fill, most.pins[0].style.fill} & set(SERIES), "those are the models' colours"


def test_an_item_shows_the_places_or_the_line_that_an_answer_must_keep_to(demo):
    first, second = demo.items.index[:2]
    choice = Choice(options=[{"name": "A", "x": 100, "y": 150}, {"name": "B", "x": 200, "y": 150}])
    study = replace(demo, response_types={first: choice, second: Contour(line=[(0, 0), (400, 0), (400, 300)])})
    offered = [pin for pin in item_sheet(study, first).rows[0][1].pins if pin.kind == "choice"]
    assert [(pin.style.text, pin.x, pin.y) for pin in offered] == [("A", 200, 300), ("B", 400, 300)]
    dots = np.array([(pin.x, pin.y) for pin in item_overview(study, second).panels[1].pins if pin.kind == "contour"])
    assert_allclose(dots.max(0), (800, 600), atol=12)


@pytest.mark.parametrize("ground", [(0, 0, 0), (255, 255, 255), (31, 41, 55), (252, 140, 20), (224, 36, 36)])
def test_every_kind_of_mark_shows_on_any_ground(ground):
    pins = [Pin(0, 0, index, kind) for kind in get_args(Kind) for index in (0, 3)]
    pins += [Pin(0, 0, 0, "answer", hollow=True), Pin(0, 0, 0, "guess", hollow=True), Pin(0, 0, 3, faint=True)]
    pins = [replace(pin, x=50 + 100 * (n % 6), y=50 + 100 * (n // 6)) for n, pin in enumerate(pins)]
    panel = Panel(Picture(np.full((600, 600, 3), ground, np.uint8)), pins)
    printed = Image.open(io.BytesIO(paper_figure(Sheet([[panel]]), "png", 2))).convert("L")
    greys, top = np.asarray(printed, int), round(300 * (0.135 + 0.06))
    for pin in pins:
        around = greys[top + pin.y - 30 : top + pin.y + 30, pin.x - 30 : pin.x + 30]
        assert np.abs(around - greys[top + 590, 590]).max() > 70, pin


@given(st.lists(st.tuples(st.floats(0, 100), st.floats(0, 100)), min_size=1, max_size=4))
def test_a_few_labels_all_show_inside_the_picture_and_apart_wherever_their_pins_are(places):
    labels = place_labels(Panel(BLANK, [Pin(x, y, 0, label="no analogy 77%") for x, y in places]), 450)
    assert len(labels) == len(places)
    corners = 4.5 * np.array([(each.x, each.y) for each in labels.values()])
    corners -= [(0 if each.rightward else 100, 9) for each in labels.values()]
    assert ((corners >= 0) & (corners <= (350, 432))).all()
    assert all((np.abs(a - b) >= (100, 18)).any() for a, b in itertools.combinations(corners, 2))


def test_in_a_crowd_the_most_urgent_label_is_kept():
    pins = [Pin(50, 50, n, label="no analogy 5%", urgency=n) for n in range(60)]
    labels = place_labels(Panel(BLANK, pins), 450)
    assert 59 in labels and 0 not in labels


def test_long_titles_are_wrapped_to_their_panels():
    title = "features:facebook/dinov2-with-registers-small (fitted)"
    lines = [
        each.text for each in ElementTree.fromstring(svg(Sheet([[Panel(BLANK, title=title)] * 6]))).findall("{*}text")
    ]
    assert max(map(len, lines)) * 7.5 <= 160
    assert "".join(lines[len(lines) // 6 - 1 :: -1]).replace(" ", "") == title.replace(" ", "")
