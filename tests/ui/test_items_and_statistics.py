"""The Items and Statistics pages, in a browser, from cold links."""

import re
import uuid
from urllib.parse import urlencode
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from support.app import choose, downloaded, settled

from visipam.analysis.heatmaps import Kernel
from visipam.analysis.results import Analysis
from visipam.evaluation.predictions import StudyPredictions
from visipam.models.density import Density
from visipam.study import format
from visipam.ui.items.views import Browser


@pytest.fixture
def visit(page, app_url):
    yield lambda name, **query: page.goto(f"{app_url}/{name}?{urlencode(query, doseq=True)}")
    assert page.get_by_test_id("stException").count() == 0


def metric(page, label):
    return page.get_by_test_id("stMetric").filter(has_text=label).get_by_test_id("stMetricValue")


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def test_a_link_opens_its_item_and_paging_keeps_the_link(page, visit, published):
    visit("items", study="published", item=100, models="authors")
    sheet = page.locator(".sheet")
    expect(sheet).to_contain_text("People: 31 placed, 10 no analogy")
    expect(sheet).to_contain_text("SD 6 px")
    for _ in range(4):
        page.get_by_role("button", name="Next").click()
    expect(sheet).to_contain_text("Item 104:")
    expect(page).to_have_url(re.compile("item=104"))
    page.locator("nav select").select_option("1")
    expect(sheet).to_contain_text("authors: 279.5, 97.5")
    assert (
        ElementTree.parse(downloaded(page, page.get_by_role("link", name="SVG"))).getroot().get("aria-label")
        == "Item 1"
    )
    table = pd.read_csv(downloaded(page, page.get_by_role("link", name="CSV")))
    assert table["authors (px)"].tolist() == pytest.approx([2.614, 5.346], abs=1e-3)
    printed = downloaded(page, settled(page).get_by_role("button", name="PDF"))
    assert printed.read_bytes().startswith(b"%PDF")


def test_the_gallery_filters_sorts_and_opens_an_item(page, visit, published):
    scored = Analysis(published).model_distances(published.recorded["authors"]()).query("part == 'knee'")
    worst = scored.loc[scored["model"].idxmax(), "item"]
    visit(
        "items", study="published", models="authors", view="Gallery", sort="Error of authors", **{"only-part": "knee"}
    )
    first = page.get_by_role("button", name=re.compile(r"^Item \d+")).first
    expect(first).to_have_text(f"Item {worst}: knee")
    first.click()
    expect(page.locator(".sheet")).to_contain_text(f"Item {worst}:")


def test_statistics_follow_the_exclusions_which_carry_to_an_item_but_not_to_another_study(page, visit, published):
    visit("statistics", study="published", models="authors")
    expect(page.get_by_text("F(1, 40) = 622.49")).to_be_visible()
    page.get_by_test_id("stRadio").get_by_text("none", exact=True).click()
    expect(page.get_by_text("F(1, 43) = 508.87")).to_be_visible()
    open_tab(page, "Item by item")
    dot = page.locator("[class*=st-key-figure-model] .scatterlayer .point").last
    dot.hover(force=True)
    expect(page.locator(".hovertext")).to_contain_text("item 192")
    dot.click(force=True)
    expect(page.locator(".sheet")).to_contain_text("Item 192:")
    expect(page).to_have_url(re.compile("exclusions=none"))

    choose(page, "Study", "demo")
    expect(page.locator(".sheet")).to_contain_text("Simulated participants")
    expect(page.locator(".sheet")).to_contain_text("Item 1:")
    expect(page.get_by_role("radio", name="published")).to_be_checked()
    expect(page).not_to_have_url(re.compile("exclusions|authors"))


def test_every_section_works_on_a_labs_study_and_an_analysis_reopens(page, visit, lab_folder):
    visit("statistics", study=lab_folder, models="same-pixel", drop="p1", distance="clusters", **{"only-part": "rim"})
    expect(page.get_by_text("mixed design (N = 10)")).to_be_visible()
    placements = metric(page, "Placements").inner_text()
    for tab, words in {
        "Exclusions": "your choice",
        "Clusters": "the nearest cluster, cross-validated",
        "Objects and power": "3 sources × 3 targets",
        "Participants": "Time (s)",
        "Save and export": "Save this analysis",
    }.items():
        open_tab(page, tab)
        expect(page.get_by_text(words).first).to_be_visible()
    name = uuid.uuid4().hex
    for label, text in (("Notes", "Rims only"), ("Name", name)):
        page.get_by_role("textbox", name=label).fill(text)
        page.keyboard.press("Tab")
    page.get_by_role("button", name=re.compile("Save$")).click()
    expect(page.get_by_text(f"Saved “{name}”")).to_be_visible()
    assert "Rims only" in downloaded(page, page.get_by_role("button", name="HTML report")).read_text(encoding="utf-8")

    visit("statistics", study="demo", models="same-pixel", section="Save and export")
    page.get_by_text("Saved analyses").click()
    choose(page, "Saved analysis", name)
    page.get_by_role("button", name="Reopen").click()
    expect(metric(page, "Placements")).to_have_text(placements)
    expect(page.get_by_role("textbox", name="Notes")).to_have_value("Rims only")
    for part in ("drop=p1", "only-part=rim", "distance=clusters", lab_folder.name):
        expect(page).to_have_url(re.compile(part))


def test_a_study_that_nobody_has_taken_shows_its_items_and_a_wrong_folder_says_so(page, visit, lab, tmp_path):
    format.write(lab, tmp_path, responses=False)
    visit("items", study=tmp_path)
    expect(page.locator(".sheet")).to_contain_text("Source: c marker (foot)")
    page.get_by_role("link", name="Statistics").click()
    expect(page.get_by_text("no responses yet")).to_be_visible()
    visit("items", study=tmp_path / "elsewhere")
    expect(page.get_by_text("There is no study or folder")).to_be_visible()


def test_a_models_density_is_drawn_beside_peoples_and_names_stay_text(lab):
    density = Density(np.full((2, 2), 0.25), (200, 250, 300, 350))
    model = StudyPredictions(lab.markers, {("i0", marker): density for marker in "abc"})
    figure = ElementTree.fromstring(Browser(Analysis(lab), {"<mine>": model}).figure("i0", Kernel(lab.frame, 9)))
    heatmaps = [image for image in figure.findall("{*}image") if image.get("height") != "14.0"]
    assert [len({image.get(axis) for image in heatmaps}) for axis in "xy"] == [2, 3]
    assert "<mine>" in [text.text for text in figure.findall("{*}text")]
    assert any("<img src=x" in title.text for title in figure.findall(".//{*}title"))


def test_items_splits_people_by_kind_and_by_group_and_names_chairs_briefly(arrive, published, lab_folder):
    analysis, item = Analysis(published), published.items.query("source_object.str.len() > 24").index[0]
    placed = analysis.placements_of(item, "red")["participant"].map(analysis.grouping("kind")).value_counts()
    sheet = arrive("items", study="published", models="authors", item=item, split="kind").locator(".sheet")
    assert len(placed) == 2
    for kind, count in placed.items():
        expect(sheet).to_contain_text(f"{kind}: {count} placed")
    expect(sheet).to_contain_text(re.compile(rf"Item {item}: chair \d →"))

    page = arrive("items", study=lab_folder, models="same-pixel")
    page.get_by_role("radio", name="By group").click()
    expect(page.locator(".sheet")).to_contain_text(re.compile(r"<b>expert</b>: \d placed.*novice: \d placed"))
    page.get_by_role("radio", name="By kind of person").click()
    expect(page.get_by_text("all of one kind")).to_be_visible()
