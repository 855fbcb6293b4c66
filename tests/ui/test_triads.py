import itertools
import json
import re

import pytest
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from support.app import settled

expect = pytest.importorskip("playwright.sync_api").expect


def heading(page, text):
    return page.get_by_role("heading", name=text)


def click_figure(page, index):
    """Figures 0–2 are the source's, and 3–5 the target's."""
    box = page.locator(".st-key-figure-triads .point").nth(index).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=50)


def test_point_answer_then_see_both_models_and_step_through_the_run(page, app_url):
    page.goto(f"{app_url}/triads")
    expect(heading(page, "The relational shift")).to_be_visible()
    expect(heading(page, "SMERF chooses")).to_have_count(0)
    click_figure(page, 2)
    expect(page.get_by_text("Which figure of the lower set goes with C?")).to_be_visible()
    page.get_by_role("radio", name="X", exact=True).click()
    expect(heading(page, "SMERF chooses Z")).to_be_visible()
    expect(page.get_by_text("You chose X.")).to_be_visible()
    expect(heading(page, "PAM chooses Z")).to_be_visible()
    expect(page).to_have_url(re.compile("point=C&answer=X"))

    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Every site is uncommitted. Energy 0.00.")).to_be_visible()
    page.get_by_role("button", name="Next match").click()
    expect(page.get_by_text("ABC size with XYZ color commits to Match.")).to_be_visible()
    expect(page).to_have_url(re.compile(r"step=[1-9]"))


def test_a_chart_is_never_sent_as_a_reference_that_the_browser_may_have_dropped(page, app_url):
    kinds = set()
    page.on(
        "websocket",
        lambda socket: socket.on(
            "framereceived", lambda data: kinds.add(ForwardMsg.FromString(data).WhichOneof("type"))
        ),
    )
    page.goto(f"{app_url}/triads?answer=X")
    for button, words in (("Start", "Step 0 of"), ("End", r"Step (\d+) of \1"), ("Start", "Step 0 of")):
        expect(heading(page, "PAM chooses")).to_be_visible()
        page.get_by_role("button", name=button).click()
        expect(page.get_by_text(re.compile(words))).to_be_visible()
        settled(page)
    assert "delta" in kinds and "ref_hash" not in kinds


def test_a_cold_link_shows_the_literal_answers(page, app_url):
    page.goto(f"{app_url}/triads?example=Cross-mapping&answer=X&prior=0.01&alpha=1.0&step=0")
    expect(heading(page, "SMERF chooses X")).to_be_visible()
    expect(page.get_by_text("So did you.")).to_be_visible()
    expect(heading(page, "PAM chooses X")).to_be_visible()
    expect(page.get_by_text("Step 0 of")).to_be_visible()


def test_an_edit_changes_the_answer_the_link_and_the_download(page, app_url):
    figures = "111111" + "211111" + "411111" + "114111" + "112111" + "111111"
    page.goto(f"{app_url}/triads?point=A&answer=X&figures={figures}")
    expect(heading(page, "PAM chooses Z")).to_be_visible()
    page.get_by_text("Edit the figures").click()
    grid = page.locator("[class*=st-key-editor] .dvn-scroller")
    grid.click(position={"x": grid.bounding_box()["width"] * 0.45, "y": 35 * 6.5})
    page.keyboard.press("Enter")
    page.get_by_role("option", name="unknown").click()
    expect(page.get_by_text("It sees figure Z as having color 1.")).to_be_visible()
    expect(page).to_have_url(re.compile(f"figures={figures[:-6]}11f111"))
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON").click()
    assert [figure["color"] for figure in json.loads(download.value.path().read_text())["target"]] == [3, 2, None]
    page.get_by_role("button", name="back to the example").click()
    expect(page).not_to_have_url(re.compile("figures="))


def test_a_damaged_link_says_so_and_the_shift_is_plotted_as_simulated(page, app_url):
    page.goto(f"{app_url}/triads?figures=12&shift=true")
    expect(page.get_by_text("cut off or altered")).to_be_visible()
    expect(page.locator(".st-key-figure-relational-shift")).to_contain_text("Simulated participants")


def test_on_a_phone_the_grids_stand_one_under_another_and_no_label_touches_the_next(arrive):
    page = arrive("triads", width=390, answer="X")
    grids = page.locator("[class*=st-key-figure-smerf-order]")
    expect(grids.locator(".heatmaplayer image")).to_have_count(3)
    boxes = grids.locator(".ytick text, .xtick text, .gtitle").evaluate_all(
        "labels => labels.map(label => label.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 3 + 2 * (7 + 13 + 19)
    assert all(box["left"] >= 0 and box["right"] <= 390 for box in boxes)
    for a, b in itertools.combinations(boxes, 2):
        assert min(a["right"] - b["left"], b["right"] - a["left"], a["bottom"] - b["top"], b["bottom"] - a["top"]) < 1
