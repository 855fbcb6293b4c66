"""The Studio in a browser: from uploads to statistics, with no click that loses work."""

import contextlib
import json
import re
import shutil
import urllib.request
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw
from playwright.sync_api import TimeoutError as Timeout
from playwright.sync_api import expect
from support.app import WATCH, choose, settled
from support.tasks import recording

from visipam import open_study
from visipam.study import spec, task
from visipam.study.builder import drafts
from visipam.study.named_answers import falls_on
from visipam.study.responses import changes


@pytest.fixture(scope="module")
def server(serve, home, tmp_path_factory):
    """An app with its own drafts and studies, and the suite's cache."""
    folder = tmp_path_factory.mktemp("studio-home")
    (home / "cache").mkdir(parents=True, exist_ok=True)
    (folder / "cache").symlink_to(home / "cache")
    with serve("app", env={"VISIPAM_HOME": str(folder)}) as app:
        yield app.url, folder


class Studio:
    def __init__(self, page, url):
        self.page, self.url = page, url
        page.add_init_script(WATCH)
        page.set_default_timeout(60_000)

    def open(self, query=""):
        self.page.goto(f"{self.url}/studio?{query}")
        self.page.get_by_role("tab", name="Share").wait_for()
        self.settle()

    def settle(self):
        settled(self.page)
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def press(self, name):
        self.page.get_by_role("button", name=name).last.click()

    def step(self, name):
        self.page.get_by_role("tab", name=name).click()
        self.settle()

    def type(self, label, text):
        self.page.get_by_label(label, exact=True).fill(text)

    def enter(self, label, text):
        self.type(label, text)
        self.page.keyboard.press("Enter")
        self.settle()

    def choose(self, label, option):
        self.settle()
        menu = self.page.get_by_role("combobox", name=label)
        menu.scroll_into_view_if_needed()
        self.page.wait_for_timeout(300)  # a scroll event that came after the click would close the list
        wanted = self.page.get_by_role("option", name=option, exact=True)
        for _ in range(3):  # so does the end of an expander's opening
            menu.click()
            with contextlib.suppress(Timeout):
                wanted.click(timeout=5000)
                return
        pytest.fail(f"{label} never offered {option}.")

    def pick(self, name):
        self.page.get_by_role("radiogroup", name="Objects").get_by_text(name, exact=True).click()


@pytest.fixture
def studio(server, page, monkeypatch):
    url, folder = server
    monkeypatch.setenv("VISIPAM_HOME", str(folder))
    for name in drafts.names():
        drafts.delete(name)
    return Studio(page, url)


@pytest.fixture
def draft(studio, picture_spec):
    """The small study's spec as a draft, in which each object's keypoints have names of their own."""
    recipe = picture_spec.spec.model_copy(deep=True)
    for each in recipe.objects:
        each.keypoints = {f"{each.name} {name}": (40.0 * number, 50.0) for number, name in enumerate("abc", 1)}
    shutil.copytree(picture_spec.folder, drafts.folder("draft-1"))
    drafts.write("draft-1", recipe)
    return recipe


def on_disk():
    return {name: (drafts.folder(name) / drafts.FILE).stat().st_mtime_ns for name in drafts.names()}


def test_build_a_study_take_part_twice_and_analyse_it(studio, serve, page, participant, picture_spec, cli):
    studio.open()
    expect(page.locator(".pin")).to_have_count(5)
    page.get_by_role("button", name="Start empty").dblclick()
    page.get_by_text("Add shapes or pictures to begin").wait_for()
    for category, names in {"animal": ["cat", "dog"], "seat": ["stool", "bench"]}.items():
        studio.press("Add objects")
        studio.enter("Category of your files", category)
        page.locator("input[type=file]").last.set_input_files([picture_spec.folder / f"{name}.png" for name in names])
        expect(page.get_by_text(f"{category} · both")).to_have_count(2)
        page.keyboard.press("Escape")
        for name in names:
            studio.pick(name)
            studio.settle()
            expect(page.get_by_label("Name", exact=True)).to_have_value(name)
            for number, share in enumerate((0.25, 0.75), 1):
                studio.settle()
                box = page.locator(".stage").bounding_box()
                page.locator(".stage").click(position={"x": share * box["width"], "y": box["height"] / 2})
                expect(page.get_by_label(f"Keypoint {number}")).to_be_visible()
    studio.enter("Keypoint 1", "left leg")
    expect(page.locator(".pin .label").first).to_have_text("left leg")
    assert len(drafts.names()) == 1

    page.reload()
    studio.press("Next: choose the items")
    page.get_by_text("8 items", exact=True).wait_for()
    studio.press("Save the study")
    studio.type("Completion code", "THANKS-42")
    studio.step("Collect")
    page.get_by_text("No one has begun yet").wait_for()
    markers = open_study("my-study").markers
    assert "left leg" in set(markers["part"])
    assert abs(markers["x"] - [105, 295] * 8).max() < 1

    with serve("collect", "my-study") as collecting:
        for id, x in (("ada", 190), ("bo", 210)):
            person = participant(touch=id == "bo")
            person.begin(f"{collecting.url}/?participant={id}")
            for words in ["Practice 1 of 1", *(f"Trial {number} of 8" for number in range(1, 9))]:
                person.wait_for(words)
                person.drag(0, x, 100)
                person.drag(1, x, 200)
                person.press("Next")
                if "Practice" in words:
                    person.press("Continue")
            person.press("I took part seriously")
            person.wait_for("THANKS-42")

    expect(page.get_by_test_id("stMetricValue")).to_have_text(["2", "2", "16"])
    studio.press("Analyse")
    expect(page.get_by_test_id("stMetricValue").filter(has_text=re.compile(r"^10\.0")).first).to_be_visible()
    result = cli("stats", "my-study", "--json").json
    assert (result["participants"], result["placements"]) == (2, 32)
    assert abs(result["mean_distance"]["same"] - 10) < 0.1


def test_hurrying_through_objects_and_drafts_changes_nothing_and_a_double_click_removes_one(studio, draft, page):
    shutil.copytree(drafts.folder("draft-1"), drafts.folder("draft-2"))
    other = draft.model_copy(deep=True, update={"title": "Other"})
    other.objects[0].category = "toy"
    drafts.write("draft-2", other)
    before = on_disk()
    studio.open()
    expect(page.get_by_label("Category", exact=True)).to_have_value("toy")  # the draft that was changed last
    for title in ("Small", "Other", "Small"):
        for pause, name in zip((0, 100, 300, 30), ("dog", "stool", "bench", "cat"), strict=True):
            studio.pick(name)
            page.wait_for_timeout(pause)
        studio.choose("Draft", title)
    studio.settle()
    expect(page.get_by_label("Category", exact=True)).to_have_value("animal")
    assert on_disk() == before

    cross = page.get_by_role("button", name="close").first.bounding_box()
    for _ in range(2):  # the second click comes after the list is drawn anew
        page.mouse.click(cross["x"] + cross["width"] / 2, cross["y"] + cross["height"] / 2)
        page.get_by_role("button", name="Put back cat a").wait_for()
        studio.settle()
    assert drafts.read("draft-1").named("cat").keypoints == {"cat b": (80, 50), "cat c": (120, 50)}
    studio.press("Put back cat a")
    studio.settle()
    expect(page.get_by_label("Keypoint 1")).to_have_value("cat a")

    studio.type("Category", "pet")
    studio.pick("dog")
    studio.settle()
    expect(page.get_by_label("Name", exact=True)).to_have_value("dog")
    studio.settle()
    assert [each.category for each in drafts.read("draft-1").objects] == ["pet", "animal", "seat", "seat"]


def test_items_left_out_and_the_tasks_text_are_in_every_study_saved(studio, draft, page):
    studio.open("step=Items&predict=true&predictors=same-pixel&predictors=bounding-box")
    studio.press("Keep only the most disputed")
    page.get_by_text("4 items", exact=True).wait_for()
    page.get_by_text("Show the models' predictions").click()
    studio.settle()
    studio.open("step=Items")
    left_out = len(drafts.read("draft-1").leave_out)
    studio.type("Title", "Fewer")
    page.get_by_role("button", name="Save the study").dblclick()
    studio.type("Consent", "Our board's words.")
    studio.step("Items")
    saved = open_study("fewer")
    assert (left_out, len(saved.items), saved.title) == (4, 4, "Fewer")
    assert not (saved.folder.parent / "fewer-2").exists()

    studio.type("Save as", "again")
    studio.press("Save the study")
    page.get_by_text("Saved again").wait_for()
    assert task.read(open_study("again").folder).consent == "Our board's words."
    studio.enter("Completion link", "prolific.com")
    page.get_by_text("“Completion link” is as it was: it must be a web address that starts with https://").wait_for()
    expect(page.get_by_label("Completion link", exact=True)).to_have_value("")

    studio.step("Collect")
    studio.press("Start collecting")
    address = page.get_by_role("link", name="Take part").get_attribute("href")
    try:
        studio.step("Task")
        studio.type("Consent", "Newer words.")
        studio.step("Collect")
        with urllib.request.urlopen(f"{address}api/welcome") as reply:
            assert "Newer words." in json.dumps(json.load(reply))
    finally:
        page.get_by_role("tabpanel").get_by_role("button", name="Stop").click()
        page.get_by_role("button", name="Start collecting").wait_for()


def test_the_design_controls_change_the_draft_and_a_marker_file_gives_keypoints(studio, draft, page, tmp_path):
    (tmp_path / "points.csv").write_text("name,x,y\nnose,10,20\n")
    studio.open()
    studio.press("From a file")
    page.locator("input[type=file]").last.set_input_files(tmp_path / "points.csv")
    expect(page.get_by_label("Keypoint 4")).to_have_value("nose")
    page.keyboard.press("Escape")
    studio.step("Items")
    page.get_by_text("Turn, roll, mirror and style").click()
    page.get_by_role("button", name="180°").click()
    page.get_by_text("16 items", exact=True).wait_for()
    page.get_by_text("one of 2 lists, of 8 items").wait_for()
    page.get_by_text("Other factors, and groups").click()
    studio.choose("Between participants", "target_roll")
    page.get_by_text("A participant gets 8 items").wait_for()
    changed = drafts.read("draft-1")
    assert (changed.vary.target_roll, changed.between_items) == ([0, 180], ["target_roll"])


def test_a_click_corrects_a_pictures_mask_which_is_kept_with_the_draft(studio, draft, page):
    ImageDraw.Draw(picture := Image.new("RGB", (200, 100), "white")).rectangle((20, 20, 129, 79), "brown")
    ImageDraw.Draw(picture).ellipse((160, 30, 190, 60), "blue")
    picture.save(drafts.folder("draft-1") / "cat.png")
    studio.open()
    page.locator(".board .glow").wait_for()
    assert drafts.read("draft-1") == draft
    page.get_by_role("radio", name="picks another object").click()
    studio.settle()
    box = page.locator(".stage").bounding_box()
    page.mouse.click(box["x"] + box["width"] * 175 / 200, box["y"] + box["height"] * 0.45)
    page.get_by_role("button", name="Undo the corrections").wait_for()
    cat = drafts.read("draft-1").objects[0]
    mask = cat.load(drafts.folder("draft-1")).mask
    assert mask[45, 175] and not mask[50, 80] and cat.keypoints == draft.objects[0].keypoints
    studio.press("Undo the corrections")
    studio.settle()
    assert drafts.read("draft-1") == draft


def test_a_link_says_that_it_lacks_the_uploaded_responses(studio, page, arrive, folder, tmp_path):
    (tmp_path / "ada.csv").write_text("participant,item,marker,x,y\nada,2,red,100,100\n")
    studio.open(f"step=Bring+data&study={folder}")
    page.locator("input[type=file]").set_input_files(tmp_path / "ada.csv")
    page.get_by_text("1 responses by 1 participants").wait_for()
    studio.settle()
    expect(page.get_by_text("made with an uploaded file")).to_have_count(0)
    assert "ada" not in page.url
    expect(arrive(page.url).get_by_text("made with an uploaded file")).to_be_visible()


def test_a_workbooks_sheets_are_chosen_and_free_sorts_image_size_is_asked_for(studio, page, folder, tmp_path):
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        for name in ("ada", "bo"):
            row = {"participant": [name], "item": 2, "marker": "red", "x": 100, "y": 100}
            pd.DataFrame(row).to_excel(book, sheet_name=f"{name}'s", index=False)
    studio.open(f"step=Bring+data&study={folder}")
    page.locator("input[type=file]").set_input_files(tmp_path / "two.xlsx")
    page.get_by_text("2 responses by 2 participants").wait_for()
    page.get_by_role("button", name="Remove bo's").click()
    page.get_by_text("1 responses by 1 participants").wait_for()

    page.locator("[class*=st-key-clear-responses] button").click()
    studio.settle()
    saved = Path(__file__).parents[1] / "study" / "responses" / "fixtures" / "free-sort-inside-40x20.csv"
    page.locator("input[type=file]").set_input_files(saved)
    page.get_by_text("doesn't say how large they were").wait_for()
    studio.choose("x and y are in", "The picture's 800 × 600 pixels")
    studio.enter("Their width", "40")
    studio.enter("Their height", "20")
    studio.press("Add them to the study")
    page.get_by_text("Added 4 responses").wait_for()
    assert open_study(folder).responses[["x", "y"]].to_numpy().tolist()[:2] == [[100, 120], [200, 60]]


@pytest.mark.parametrize("example", ["paper", "contours"])
def test_looking_at_an_examples_steps_writes_no_draft(studio, page, example):
    studio.open(f"draft={example}&step=Items")
    page.get_by_text("A participant gets").wait_for()
    studio.step("Task")
    page.get_by_text("Replace the other words").click()
    page.get_by_label("Language").first.wait_for()
    studio.settle()
    assert drafts.names() == []


def test_a_saved_study_is_rehearsed_and_preregistered(studio, page, arrive, folder):
    models = "plan-model=same-pixel&plan-rivals=same-pixel"
    studio.open(f"step=Plan&study={folder}&{models}&plan-at=consistency%3Dsame&plan-spread=3")
    studio.press("Simulate")
    page.get_by_text("a significant main effect of consistency").wait_for()
    studio.settle()
    expect(arrive(page.url).get_by_text("This link showed a result")).to_be_visible()
    expect(page.get_by_text("This link showed a result")).to_have_count(0)
    studio.step("Preregistration")
    studio.type("Hypotheses", "Same pairs scatter more.")
    studio.press("Draft it")
    expect(page.locator("code")).to_contain_text("Same pairs scatter more.")
    assert open_study(folder).responses.empty


def test_responses_are_matched_previewed_added_listed_and_erased(studio, page, folder, tmp_path):
    file = tmp_path / "wide.csv"
    file.write_text("who;item;red_x;red_y;green_x;green_y\nada;1;200,5;240;400;120\nbo;1;200;240;400;120\n")
    studio.open(f"step=Bring+data&study={folder}")
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_test_id("stColumn").get_by_text("Match a column to participant")).to_be_visible()
    studio.choose("x and y are in", "The picture's 800 × 600 pixels")
    studio.step("Share")
    studio.step("Bring data")
    studio.choose("participant", "who")
    page.get_by_text("4 responses by 2 participants").wait_for()
    studio.press("Add them to the study")
    page.get_by_text("Added 4 responses").wait_for()
    assert open_study(folder).responses["x"].tolist() == [100.25, 200, 100, 200]

    file.write_text("participant,item,marker,x,y\nAda,2,red,100,100\nAda,2,green,100,100\n")
    page.locator("input[type=file]").set_input_files(file)
    studio.press("Add them to the study")
    page.get_by_text("First say whether the file's Ada").wait_for()
    page.get_by_text("Someone else").click()
    studio.press("Add them to the study")
    page.get_by_text("Added 2 responses").wait_for()

    studio.step("Collect")
    expect(page.get_by_test_id("stMetricValue").first).to_have_text("3")
    page.get_by_text("Delete a participant").click()
    studio.enter("Participant's id", "ada")
    studio.press("Delete")
    studio.press("Erase")
    page.get_by_text("Erased ada").wait_for()
    assert set(open_study(folder).responses["participant"]) == {"bo", "Ada (2)"}


def test_the_launcher_serves_a_study_until_it_is_stopped(folder):
    from visipam.ui.studio import launcher

    try:
        launcher.start(folder)
        with urllib.request.urlopen(f"{launcher.address(folder)}api/welcome") as reply:
            assert b"invited to take part" in reply.read()
    finally:
        launcher.stop(folder)
    assert launcher.address(folder) is None


def test_a_later_visit_goes_on_with_the_saved_study_and_builds_its_phases(studio, small, page, tmp_path):
    folder = shutil.copytree(small.folder, changes.own_folder("learning"))
    folder.touch()
    page.goto(f"{studio.url}/studio")
    studio.step("Task")
    page.get_by_text("A change reaches the next participant at once").wait_for()
    page.get_by_text("Phases and sessions").click()
    for name in ("training", "test"):
        page.get_by_role("button", name="Add a phase").click()
        studio.settle()
        studio.enter("Name", name)
    assert [each.name for each in task.read(folder).phases] == ["training", "test"]

    choose(page, "Items", "consistency: same")
    page.get_by_text("participants get the task as it last worked").first.wait_for()
    assert task.read(folder).phases[1].items == {}
    studio.press("Earlier")
    studio.settle()
    studio.press("Add a page of instructions")
    studio.type("A page of instructions", "Watch closely.")
    page.get_by_text("Analyse this phase").click()
    studio.settle()
    page.locator("input[type=file]").nth(2).set_input_files(tmp_path / recording(tmp_path, "watch"))
    page.locator("audio").wait_for()
    studio.settle()
    first, second = task.read(folder).phases
    assert (first.name, first.items, first.analysed, second.name) == (
        "test",
        {"consistency": ["same"]},
        False,
        "training",
    )
    assert first.instructions[0].text == "Watch closely." and (folder / first.instructions[0].sound).exists()
    expect(page.get_by_text("as it last worked")).to_have_count(0)


def test_compose_scenes_write_an_item_and_draw_its_answers(studio, page, cli):
    def drag(element, right, down):
        element.hover()
        box = element.bounding_box()
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 + down, steps=3)
        page.mouse.up()
        studio.settle()

    def click(panel, x, y):
        """At shares of the scene, which the canvas shows in a box of its own."""
        stage = page.locator(".stage").nth(panel)
        box = stage.bounding_box()
        stage.click(position={"x": (20 + 760 * x) / 800 * box["width"], "y": (90 + 500 * y) / 600 * box["height"]})
        studio.settle()

    figures = [{"object": "Dog", "x": 0.25}, {"object": "Cat", "x": 0.75}]
    objects, scenes = [spec.built_in("Dog"), spec.built_in("Cat")], [{"name": "Chase", "figures": figures}]
    drafts.write(
        "draft-1",
        spec.Spec(title="Scenes", objects=objects, scenes=scenes, markers_per_item=1, azimuths=[90], views_per_pair=1),
    )
    studio.open()
    studio.press("Add objects")
    studio.press("compose a scene")
    page.keyboard.press("Escape")
    for name in ("Cat", "Dog"):
        studio.choose("Add a figure", name)
    studio.settle()
    board, cat, dog = page.locator(".scene").bounding_box(), *(page.locator(".figure").nth(n) for n in (0, 1))
    drag(dog, 0.25 * board["width"], -0.3 * board["height"])
    dog.get_by_title("Mirror").click()
    cat.hover()
    drag(cat.get_by_title("scale"), 40, 25)
    cat, dog = drafts.read("draft-1").scene("Scene").figures
    assert (dog.x, dog.y, dog.mirror) == (pytest.approx(0.75, abs=0.01), pytest.approx(0.42, abs=0.01), True)
    assert (cat.x, cat.mirror, cat.size) == (0.2, False, pytest.approx(0.48, abs=0.05))

    studio.step("Items")
    page.get_by_text("Your own items, and scenes").click()
    studio.press("Start with none")
    studio.press("Add an item")
    studio.settle()
    click(0, 0.72, 0.51)
    page.locator(".pin.marker").first.press("Delete")
    studio.settle()
    studio.enter("The answer's name", "object")
    click(1, 0.18, 0.72)
    studio.enter("The answer's name", "sky")
    page.get_by_role("radio", name="a region's corner").click()
    studio.settle()
    for corner in ((0.1, 0.05), (0.5, 0.05), (0.3, 0.4)):
        click(1, *corner)
    studio.press("Close the region")
    studio.settle()
    ((marker,),) = (item.markers for item in drafts.read("draft-1").items)
    assert (marker.at, marker.answers["object"], len(marker.answers["sky"][0].corners)) == (["Cat"], ["Cat"], 3)

    studio.press("Save the study")
    page.get_by_text("Saved scenes.").wait_for()
    places = np.array([(0.18, 0.72), (0.3, 0.15), (0.75, 0.42)]) * (380, 250) + (10, 45)
    assert list(falls_on(open_study("scenes").answers["1", "red"], places)) == ["object", "sky", "other"]
