"""No click, Back or reload loses what was chosen on Items, Statistics and Models."""

import json
import re
import uuid
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect
from support.app import choose, downloaded, menu, settled

from visipam.analysis import saved

TWO = ["same-pixel", "bounding-box"]


def place(page):
    address = urlsplit(settled(page).url)
    return address.path, {name: ",".join(values) for name, values in parse_qs(address.query).items()}


def tags(page):
    box = settled(page).get_by_test_id("stMultiSelect").filter(has=page.get_by_role("combobox", name="Models"))
    return list(dict.fromkeys(box.locator("[data-tag]").all_text_contents()))


def tick_first_row(page):
    page.get_by_test_id("stDataFrame").last.locator(".dvn-scroller").click(position={"x": 16, "y": 52})


def test_the_study_and_exclusions_follow_through_the_menu_a_dot_and_back(arrive, lab_folder):
    study = {"study": str(lab_folder)}
    page = arrive("statistics", **study, models="same-pixel", exclusions="none", section="Item by item")
    start = place(page)
    page.locator("[class*=st-key-figure-model] .scatterlayer .point").last.click(force=True)
    expect(page.locator(".sheet")).to_contain_text("Item i")
    path, query = opened = place(page)
    assert (path, query["exclusions"], query["models"]) == ("/items", "none", "same-pixel")
    expect(page.locator(".sheet")).to_contain_text(f"Item {query['item']}:")
    menu(page, "Triads")
    assert place(page) == ("/triads", {})
    menu(page, "Statistics")
    assert place(page) == start

    for expected in (("/triads", {}), opened, start):
        page.go_back()
        assert place(page) == expected
    expect(page.get_by_role("radio", name="none")).to_be_checked()
    page.go_forward()
    assert place(page) == opened
    page.get_by_role("tab", name="Table").click()
    assert place(page)[1]["view"] == "Table"
    page.go_back()
    expect(page.get_by_role("tab", name="Item", exact=True)).to_have_attribute("aria-selected", "true")


def test_the_study_box_cant_be_emptied_and_offers_a_typed_folder_again(arrive, lab_folder):
    page = arrive("items", study="demo", models="same-pixel", view="Gallery", page=3)
    choose(page, "Sort items by", "No analogy")
    assert place(page)[1] == {"study": "demo", "models": "same-pixel", "view": "Gallery", "sort": "No analogy"}
    box = page.get_by_role("combobox", name="Study")
    for key in ("Escape", "Enter"):
        box.fill("")
        box.press(key)
        page.get_by_role("heading", name="Items").click()
        expect(settled(page).get_by_role("combobox", name="Study")).to_have_value("demo")
    box.fill(f'"{lab_folder}"')
    box.press("Enter")
    assert place(page)[1]["study"] == str(lab_folder)
    choose(page, "Study", "demo")
    assert place(page)[1]["models"] == "same-pixel"
    box.click()
    expect(page.get_by_role("option", name=lab_folder.name)).to_be_visible()


def test_a_typed_folder_brings_its_authors_to_models_whatever_statistics_compares(arrive, data):
    page = arrive("statistics", study=data / "study", models=["authors", *TWO], section="Item by item")
    choose(page, "Model", "same-pixel")
    assert place(page)[1]["pick-compare"] == "same-pixel"
    menu(page, "Models")
    for name in ("authors", *TWO):
        expect(page.locator(f"[data-tag][aria-label='{name}']").first).to_be_attached()


def test_uploads_are_models_on_every_page_and_in_the_report_and_a_link_says_that_it_lacks_them(arrive, lab, lab_folder):
    page = arrive("models", study=lab_folder, compare="same-pixel", view="Two models")
    files = [lab.markers.assign(x=x).to_csv(index=False).encode() for x in (111, 333)] + [b"a,b\n1,2\n"]
    page.locator("input[type=file]").set_input_files(
        [{"name": "predictions.csv", "mimeType": "text/csv", "buffer": content} for content in files]
    )
    names = ["predictions.csv (uploaded)", "predictions.csv (uploaded, 2)"]
    expect(page.get_by_text("The paired 95% interval")).to_be_visible()
    assert tags(page) == ["same-pixel", *names]
    expect(page.get_by_role("alert")).to_contain_text("predictions.csv")

    tick_first_row(page)
    expect(page.locator(".sheet")).to_contain_text(f"{names[1]}: 333.0, 300.0")
    choose(page, "Models", names[0])
    settled(page).reload()
    expect(page.locator(".sheet")).to_contain_text(f"{names[0]}: 111.0, 300.0")
    expect(arrive(page.url).get_by_role("alert")).to_contain_text(re.compile("predictions.csv.*not on offer"))

    menu(page, "Statistics")
    page.get_by_role("tab", name="Save and export").click()
    settled(page).get_by_role("textbox", name="Notes").fill("Typed just now")
    report = downloaded(page, page.get_by_role("button", name="HTML report")).read_text("utf-8")
    assert all(words in report for words in ("Typed just now", *names))


def test_each_save_saves_what_was_just_typed(arrive, lab_folder):
    page, name = (
        arrive("statistics", study=lab_folder, models="same-pixel", section="Save and export"),
        uuid.uuid4().hex,
    )
    for label, text, button in (("Name", name, "Save$"), ("Notes", "Second thoughts", "Replace$")):
        page.get_by_role("textbox", name=label).fill(text)
        page.get_by_role("button", name=re.compile(button)).click()
        settled(page)
    assert json.loads((saved.folder() / f"{name}.json").read_text("utf-8"))["notes"] == "Second thoughts"
    expect(page.get_by_text(f"Saved “{name}”").first).to_be_visible()


def test_numbered_items_sort_as_numbers(arrive):
    page = arrive("items", study="demo", models="same-pixel", view="Table")
    page.get_by_test_id("stDataFrame").locator(".dvn-scroller").click(position={"x": 60, "y": 18})
    page.get_by_role("menuitem", name="Sort descending").click()
    expect(page.locator("[role=row] [role=gridcell]").first).to_have_text("64")
