"""The participants' page, in a browser."""

import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect
from support.tasks import serving, silhouettes

from visipam import open_study
from visipam.study import builder, task
from visipam.study.responses import changes
from visipam.study.responses.store import Store
from visipam.study.words import ours

CONSENT = '<img src=x onerror="document.title = 1"> **Read this**'
TOKEN = "Object.entries(localStorage).find(([key]) => key.endsWith(':p'))[1]"


@pytest.fixture(scope="module")
def server(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    builder.save(small, task.Task(consent=CONSENT, practice=0, confidence=True), folder)
    with serving(folder) as running:
        running.rows = lambda id: open_study(folder).responses.query("participant == @id").set_index("marker")
        yield running


def answer(person, x=120, y=210):
    person.drag(0, x, y)
    person.press("No analogy for marker 2")
    person.page.get_by_label("4", exact=True).check()


@pytest.mark.parametrize(
    ("width", "height", "touch"),
    [(1920, 1080, False), (700, 500, False), (360, 640, True), (740, 360, True), (820, 1180, True)],
)
def test_a_place_is_the_same_at_any_size_by_mouse_or_finger(server, participant, width, height, touch):
    person = participant(width, height, touch)
    person.begin(f"{server.url}/?PROLIFIC_PID=size{width}&STUDY_ID=1")
    answer(person)
    picture, marker = (person.page.locator(f".source {each}").first.bounding_box() for each in ("img", ".marker"))
    shown = [
        (marker[at] + marker[size] / 2 - picture[at]) / picture[size] for at, size in (("x", "width"), ("y", "height"))
    ]
    for selector in (".source", ".target", "[name=next]"):
        expect(person.page.locator(selector)).to_be_in_viewport(ratio=0.99)
    person.press("Next")
    person.wait_for("Trial 2 of 8")

    red, green = (server.rows(f"size{width}").loc[name] for name in ("red", "green"))
    assert_allclose([red.x, red.y], [120, 210], atol=0.5)
    assert (red.no_analogy, green.no_analogy, red.confidence) == (False, True, 4)
    assert red.response_time > 0
    assert (red.window_width, red.window_height, red.pointer_type) == (width, height, "touch" if touch else "mouse")
    source = open_study(server.folder).markers.iloc[0]
    assert_allclose(shown, [source.x / 400, source.y / 300], atol=0.002)


def test_a_trial_cannot_be_skipped_and_a_double_click_stores_once(server, participant):
    person = participant()
    person.begin(f"{server.url}/?id=double")
    next_button = person.page.get_by_role("button", name="Next")
    person.drag(0, 120, 210)
    person.page.get_by_label("4", exact=True).check()
    expect(next_button).to_be_disabled()
    person.drag(1, 200, 100)
    person.drag(1, 360, 10)
    expect(next_button).to_be_disabled()
    person.drag(1, 200, 100)
    next_button.dblclick()
    person.wait_for("Trial 2 of 8")
    assert server.rows("double")["trial"].tolist() == [1, 1]


def test_a_reload_resumes_and_another_browser_needs_the_token(server, participant):
    person, other = participant(), participant()
    person.begin(server.url)
    answer(person)
    person.press("Next")
    person.wait_for("Trial 2 of 8")
    person.page.reload()
    person.wait_for("Trial 2 of 8")

    other.page.goto(person.page.url)
    other.wait_for("This id has already begun")
    other.page.goto(f"{server.url}/{changes.resume_link(server.folder, person.page.url.split('=')[1])}")
    other.wait_for("Trial 2 of 8")
    assert "token" not in other.page.url


def test_an_answer_waits_out_a_lost_connection(server, participant):
    person = participant()
    person.begin(f"{server.url}/?participant=offline")
    answer(person)
    person.page.route("**/api/trial", lambda route: route.abort())
    person.press("Next")
    person.wait_for("The connection was lost")
    assert server.rows("offline").empty
    person.page.unroute("**/api/trial")
    person.wait_for("Trial 2 of 8")
    assert len(server.rows("offline")) == 2


def test_declining_stores_nothing(server, participant):
    person = participant()
    person.page.goto(f"{server.url}/?participant=declines")
    person.wait_for(CONSENT)
    person.press("I do not agree")
    person.wait_for("Nothing has been stored")
    assert b"declines" not in (server.folder / "responses.sqlite").read_bytes()


@pytest.mark.parametrize("link", ["?id=lost", ""])
def test_a_lost_reply_to_i_agree_locks_no_one_out(server, participant, link):
    person, before = participant(), len(Store(server.folder).ids())
    person.page.route("**/api/join", lambda route: (route.fetch(), route.abort()))
    person.page.goto(f"{server.url}/{link}")
    person.press("I agree")
    person.wait_for("The connection was lost")
    if link:
        person.page.unroute("**/api/join")
    else:
        person.page.reload()
    person.wait_for("Instructions")
    assert len(Store(server.folder).ids()) == before + 1


def test_an_answer_outlasts_another_study_on_the_port_a_changed_task_and_a_closed_tab(small, folder, participant):
    person, other = participant(), shutil.copytree(folder, folder.with_name("other"))
    task.write(task.Task(practice=0, confidence=True), small, folder)
    with serving(folder) as server:
        person.begin(f"{server.url}/?id=waits")
        answer(person)
    person.press("Next")
    with serving(other, server.port):
        person.wait_for("Your answer is kept here")
    person.page.goto("about:blank")
    task.write(task.Task(practice=3), small, folder)
    with serving(folder, server.port):
        person.page.goto(f"{server.url}/?id=waits")
        person.wait_for("Trial 2 of 8")
    assert open_study(folder).responses["confidence"].tolist() == [4, 4]
    assert open_study(other).responses.empty


def click(person, x, y):
    box = person.page.locator(".target").bounding_box()
    at = box["x"] + x / 400 * box["width"], box["y"] + y / 300 * box["height"]
    person.page.touchscreen.tap(*at) if person.touch else person.page.mouse.click(*at)


def test_markers_come_singly_and_a_click_a_drag_or_a_key_keeps_them_to_the_contour(tmp_path, participant):
    folder = silhouettes(tmp_path / "s", markers_per_item=30, marker_places="contour", response="contour")
    with serving(folder) as server:
        person = participant()
        person.begin(server.url)
        for number, place in enumerate([lambda: click(person, 200, 20), lambda: person.drag(0, 20, 150)], 1):
            person.wait_for(f"Marker {number} of 30")
            expect(person.page.locator(".marker:not(button *)")).to_have_count(2)
            place()
            person.press("Next")
        person.page.reload()
        person.wait_for("Marker 3 of 30")
        click(person, 200, 20)
        person.page.locator(".target .marker").press("Shift+ArrowRight")
        person.press("Next")
        person.wait_for("Marker 4 of 30")
    study = open_study(folder)
    rows, contour = study.responses, study.response_type(study.responses["item"][0])
    top, left, slid = found = rows[["x", "y"]].to_numpy()
    assert_allclose(contour.nearest(found), found, atol=0.01)
    assert_allclose([top[1], left[0]], np.min(contour.line, axis=0)[::-1], atol=1)
    assert np.linalg.norm(slid - top) == pytest.approx(10, abs=0.5)
    assert rows["pointer_type"].tolist() == ["mouse", "mouse", "keyboard"]


def test_the_source_goes_after_its_viewing_time_and_a_reload_does_not_bring_it_back(small, folder, participant):
    task.write(task.Task(practice=0, viewing_seconds=300), small, folder)
    with serving(folder) as server:
        person = participant()
        person.page.clock.install()
        person.begin(server.url)
        source = person.page.locator(".source img")
        expect(source).to_be_visible()
        person.page.clock.fast_forward(300_000)
        expect(source).to_be_hidden()
        person.page.reload()
        person.press("Continue")
        expect(person.page.locator(".target img")).to_be_visible()
        assert source.is_hidden() and person.page.locator(".source .marker").first.is_hidden()


def test_a_forced_choice_with_breaks_questions_and_a_catch_trial_shows_only_the_labs_words(tmp_path, participant):
    """Every text is in Greek letters, so a Latin one on the page is a word that could not be replaced."""
    words = {key: f"λέξη{number}" for number, key in enumerate(ours())} | {"trial_count": "δοκιμή {number}/{count}"}
    questions = [
        task.Question(name="age", text="Ηλικία", when="before", kind="number"),
        task.Question(name="hand", text="Χέρι", kind="choice", options=["αριστερό", "δεξί"]),
        task.Question(name="how", text="Πώς"),
    ]
    texts = dict.fromkeys(["consent", "instructions", "thanks", "completion_code"], "κείμενο")
    its_task = task.Task(words=words, language="el", questions=questions, blocks=2, break_seconds=600, **texts)
    pairs = [("egg", "coin"), ("bean", "disc")]
    folder = silhouettes(tmp_path / "s", its_task, pairs=pairs, response="choice", markers_per_item=1, catch_items=1)
    person = participant(360, 640, touch=True)
    page, study, seen = person.page, open_study(folder), []

    def press(key):
        button = page.get_by_role("button", name=words[key], exact=True)
        expect(button).to_be_enabled()
        seen.append(page.title() + re.sub(r"- [a-z]+|\[[a-z=0-9]+\]", "", page.locator("main").aria_snapshot()))
        button.tap()

    with serving(folder) as server:
        page.clock.install()
        page.goto(f"{server.url}/?id=p")
        press("agree")
        page.get_by_label("Ηλικία").fill("31")
        press("continue")
        person.wait_for(words["instructions_title"])
        press("continue")
        page.locator(".ring").first.tap()
        press("next")
        press("continue")
        plan = [step for step in Store(folder).session(page.evaluate(TOKEN)).plan if step.trial > 0]
        for step in plan:
            if step.trial == 3:
                expect(page.get_by_role("button", name=words["break_wait"])).to_be_disabled()
                page.clock.fast_forward(600_000)
                press("continue")
            person.wait_for(f"δοκιμή {step.trial}/3")
            offered = study.choices.query("item == @step.item and choice == 'B'")[["x", "y"]]
            click(person, *(offered if len(offered) else study.catch[["answer_x", "answer_y"]]).iloc[0])
            press("next")
        page.get_by_label("δεξί").check()
        expect(page.get_by_role("button")).to_be_disabled()
        page.get_by_label("Πώς").fill("=1+1")
        press("continue")
        press("serious")
        person.wait_for(words["thanks_title"])
        seen.append(page.locator("main").inner_text())
    assert re.findall("[A-Za-z]+", "".join(seen)) == [] and page.locator("html").get_attribute("lang") == "el"
    study = open_study(folder)
    chosen = study.responses.merge(study.choices, on=["item", "marker", "x", "y"])
    assert chosen["choice"].tolist() == ["B", "B"]
    told = {
        "serious": True,
        "finished": True,
        "question.age": "31",
        "question.hand": "δεξί",
        "question.how": "=1+1",
        "catch": 1,
    }
    assert study.participants.loc["p"].to_dict() == told
