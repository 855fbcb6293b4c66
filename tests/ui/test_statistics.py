"""The Statistics page's location, people, measures and exports, in a browser."""

import zipfile
from dataclasses import replace

import pytest
from playwright.sync_api import expect
from support.app import choose, downloaded, settled

from visipam import open_study
from visipam.analysis import saved
from visipam.analysis.exclusions import Exclusions
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Settings
from visipam.study import format


@pytest.fixture(scope="module")
def apart(lab, tmp_path_factory):
    """The experts answer 140 px to the right of the novices."""
    rows = lab.responses[lab.responses["item"].isin(lab.items.index[:12])]
    experts = rows["participant"].map(lab.participants["group"]) != "novice"
    format.write(
        replace(lab, responses=rows.assign(x=rows["x"] + 140 * experts)), folder := tmp_path_factory.mktemp("apart")
    )
    return folder


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()
    return settled(page)


def test_location_shows_unasked_and_a_measure_and_a_contrast_reach_the_archive(arrive, apart):
    page = arrive("statistics", study=apart, models="same-pixel")
    expect(page.get_by_text("differed significantly between the levels of group")).to_be_visible()
    choose(page, "Measure", "Response time")
    choose(settled(page), "Contrasts", "angle: linear")
    expect(page.get_by_text("In response time, the planned contrast “angle: linear”")).to_be_visible()
    assert downloaded(page, page.get_by_role("button", name="PDF").first).read_bytes().startswith(b"%PDF")
    choose(open_tab(page, "Location"), "Factor", "group")
    expect(page.get_by_text("group: <b>expert</b>")).to_be_visible()
    expect(open_tab(page, "People").get_by_text("kinds of people fitted best")).to_be_visible()
    open_tab(page, "Save and export")
    with zipfile.ZipFile(downloaded(page, page.get_by_role("button", name="Public archive"))) as archive:
        settings = saved.parse(archive.read("analysis.json"), "analysis.json").settings
        assert (settings.measure, settings.contrasts) == ("time", ("angle: linear",))
        assert b"onerror" not in archive.read("long.csv")


def test_a_saved_analysis_that_names_someone_unknown_says_so(arrive, apart, tmp_path):
    settings = Settings(Exclusions(drop=("p99",)), "refusal", contrasts=("size: large vs small",))
    record = saved.Saved(name="old", study=str(apart), responses="", settings=settings, models=[])
    (tmp_path / "old.json").write_text(record.text())
    page = arrive("statistics", study=apart, models="same-pixel", section="Exclusions")
    page.get_by_text("Saved analyses").click()
    page.get_by_test_id("stExpander").filter(has_text="Saved analyses").locator("input[type=file]").set_input_files(
        tmp_path / "old.json"
    )
    expect(page.get_by_text("can't be reopened as it was saved. There is no participant 'p99'")).to_be_visible()
    expect(page.get_by_text("exclusions: share of “no analogy” responses")).to_be_visible()


def test_a_saved_analysis_brings_its_uploaded_model_and_no_other_stands_in_for_one_that_is_gone(
    arrive, lab, apart, tmp_path
):
    name = "mine.csv (uploaded)"
    analysis = Analysis(open_study(apart), Settings(measure="model", model=name), lab.markers.assign(x=200.0))
    record = saved.of(analysis, "mine", str(apart), ["same-pixel"], "", {name: analysis.answers})
    for predictions, words in (({}, f"The answers of {name} are not here"), (record.predictions, analysis.sentence)):
        (tmp_path / "mine.json").write_text(record.model_copy(update={"predictions": predictions}).text())
        page = arrive("statistics", study=apart, models="same-pixel")
        page.get_by_text("Saved analyses").click()
        box = page.get_by_test_id("stExpander").filter(has_text="Saved analyses")
        box.locator("input[type=file]").set_input_files(tmp_path / "mine.json")
        expect(page.get_by_text(words)).to_be_visible()


def test_the_p_that_exclusions_change_is_in_view_on_a_laptop(arrive, published):
    page = arrive("statistics", 1366, study=published.folder, models="authors", section="Exclusions")
    box = page.get_by_role("cell", name="0.075", exact=True).bounding_box()
    assert box["x"] + box["width"] <= 1366


def test_a_download_clicked_while_the_page_catches_up_gives_the_new_table(arrive):
    page = arrive("statistics", study="demo")
    button = page.locator(".st-key-save-conditions-csv button").first
    before = downloaded(page, button).read_text()
    page.evaluate("""() => new MutationObserver((_, watcher) => {
        const button = document.querySelector(".st-key-save-conditions-csv[data-stale=true] button");
        if (button) watcher.disconnect(), button.click();
    }).observe(document.body, {subtree: true, attributeFilter: ["data-stale"]})""")
    hurried = downloaded(page, page.locator("[class*=st-key-exclusions] label", has_text="none").first).read_text()
    assert before != hurried == downloaded(settled(page), button).read_text()
