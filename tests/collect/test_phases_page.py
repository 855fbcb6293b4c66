"""Phases and the children's page, in a browser."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from playwright.sync_api import expect
from support.tasks import ANSWERS, for_learning, recording, serving, silhouettes

from visipam import open_study
from visipam.study import builder, named_answers, task, tasks

PLAYED = """window.played = []; const play = Audio.prototype.play;
Audio.prototype.play = function () { this.addEventListener("ended", () => played.push(this.duration), { once: true });
  return play.call(this); };"""
JUDGE = """async ([answers, places]) => {
  const { isRight } = await import("./feedback.js");
  return places.map(([x, y]) => isRight(answers, { x, y })); }"""


def tap(person, x, y):
    box = person.page.locator(".target").bounding_box()
    at = box["x"] + x / 400 * box["width"], box["y"] + y / 300 * box["height"]
    person.page.touchscreen.tap(*at) if person.touch else person.page.mouse.click(*at)


@pytest.fixture(scope="module")
def learning(tmp_path_factory):
    folder = silhouettes(
        tmp_path_factory.mktemp("plain") / "s", markers_per_item=1, pairs=[("egg", "coin"), ("bean", "disc")]
    )
    return for_learning(open_study(folder))


def test_a_child_goes_through_on_a_tablet_by_taps_and_sound_alone(learning, tmp_path, participant):
    Image.new("RGB", (300, 200), "gold").save(tmp_path / "bear.png")
    page_one = {"text": "This is Bear.", "picture": "bear.png", "sound": recording(tmp_path, "hello", 0.5)}
    sounds = {"right": recording(tmp_path, "yes", 0.25), "wrong": recording(tmp_path, "no", 0.125)}
    training = task.Phase(name="training", order="fixed", feedback="correct", instructions=[page_one], analysed=False)
    phases = [training, task.Phase(name="test", sources=1, items={"item": ["1"]})]
    its_task = task.Task(children=True, no_analogy=False, practice=0, sounds=sounds, phases=phases)
    builder.save(learning, its_task, tmp_path / "s", files=tmp_path)
    child = participant(1180, 820, touch=True)
    page, onward = child.page, child.page.locator(".onward")
    page.add_init_script(PLAYED)
    with serving(tmp_path / "s") as server:
        page.goto(f"{server.url}/?id=child")
        child.press("I agree")
        expect(page.locator("figure img")).to_be_visible()
        onward.tap()
        assert page.evaluate("played") == [0.5]  # the button waited for it
        for place, verdict, seconds in (((120, 120), "right", 0.25), ((185, 185), "wrong", 0.125)):
            expect(page.locator(".trial:not(.judged) .source .marker")).to_have_count(2)
            expect(onward).to_be_disabled()
            for button in page.locator("button:visible").all():
                assert button.bounding_box()["height"] > 80
                expect(button).to_have_css("font-size", "0px")
            assert page.get_by_role("button", name="No analogy").count() == 0
            tap(child, 50, 250)
            tap(child, *place)
            onward.tap()
            expect(page.locator(f".{verdict} .solution polygon")).to_be_visible()
            page.wait_for_function(f"() => played.at(-1) === {seconds}")
            onward.tap()
        expect(page.locator(".trial:not(.judged) .source")).to_have_count(1)
        tap(child, 300, 100)
        onward.tap()
        expect(page.locator(".star")).to_be_visible()

        answers = [{"right": each.name == "correct", **vars(each)} for each in sorted(ANSWERS, key=lambda a: a.area)]
        places = np.random.default_rng(0).uniform(80, 220, (500, 2))
        judged = page.evaluate(JUDGE, [answers, places.tolist()])
        assert judged == (named_answers.falls_on(ANSWERS, places) == "correct").tolist()
    study = open_study(tmp_path / "s")
    assert_allclose(study.responses[["x", "y"]], [(120, 120), (185, 185), (300, 100)], atol=1)
    assert study.participants["finished"]["child"] and set(study.responses["pointer_type"]) == {"touch"}


def test_a_deadline_outlasts_a_reload_and_a_second_session_follows_the_first(learning, tmp_path, participant):
    one = {"items": {"item": ["1"]}, "name": "test"}
    phases = [task.Phase(**one, deadline_seconds=500), task.Phase(**one, session=2)]
    builder.save(learning, task.Task(practice=0, phases=phases), tmp_path / "s")
    person = participant()
    with serving(tmp_path / "s") as server:
        person.page.clock.install()
        person.begin(f"{server.url}/?id=p")
        expect(person.page.locator(".deadline")).to_be_visible()
        person.page.clock.fast_forward(300_000)
        person.page.reload()
        person.press("Continue")
        expect(person.page.locator(".deadline")).to_be_visible()
        person.page.clock.fast_forward(200_000)
        person.wait_for("The time is up")
        person.press("Next")
        person.press("I took part seriously")
        person.wait_for("This session is over")
        code = person.page.locator(".code").inner_text()
        person.page.reload()
        person.wait_for(code)
        person.press("Begin the next session")
        person.wait_for("Trial 1 of 1")
        tap(person, 100, 200)
        person.press("Next")
        person.press("I took part seriously")
        person.wait_for(f"{code}-2")
    assert open_study(tmp_path / "s").responses["trial_session"].tolist() == [2]


def test_the_manuals_new_way_of_answering_works_from_its_two_files(tmp_path, participant, monkeypatch, request):
    manual = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text()
    (added := tmp_path / "added").mkdir()
    for name, code in re.findall(r"^(?:#|//) visipam/study/tasks/(grid\.\w+)\n(.*?)^```", manual, re.M | re.S):
        (added / name).write_text(textwrap.dedent(code))
    monkeypatch.setattr(tasks, "__path__", [*tasks.__path__, str(added)])
    tasks.types.cache_clear()
    request.addfinalizer(tasks.types.cache_clear)

    folder = silhouettes(tmp_path / "s", response="grid", markers_per_item=1)
    with serving(folder) as server:
        person = participant()
        person.begin(server.url)
        person.wait_for("on the nearest crossing")
        tap(person, 127, 213)
        person.press("Next")
        person.wait_for("Trial 2 of")
    study = open_study(folder)
    assert study.responses[["x", "y"]].to_numpy().tolist() == [[120, 220]]
    assert "on a grid" in task.procedure(task.Task(), study)
    assert study.response_type("1").nearest(np.array([[9.0, 31.0]])).tolist() == [[0, 40]]
