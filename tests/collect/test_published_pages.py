"""A published study in a browser, against stand-ins for JATOS and DataPipe."""

import contextlib
import json
import re
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pandas as pd
import pytest
from playwright.sync_api import expect
from support.services import DataPipe, Jatos, hosting, running
from support.tasks import for_learning, recording, serving, silhouettes

from visipam import open_study
from visipam.collect import links
from visipam.collect.online import importing, publishing
from visipam.io import documents
from visipam.study import builder, format, task
from visipam.study.responses import changes
from visipam.study.responses.store import TurnedAway

PID = "5f1a2b3c4d5e6f7a8b9c0d1e"
BRIEF = {"name": "brief", "items": {"item": ["1"]}, "analysed": False}
LATER = {"name": "rest", "session": 2}


def saved(study, folder, *phases, **fields):
    its_task = documents.checked(task.Task, {"practice": 0, "phases": phases, **fields}, "The task")
    builder.save(study, its_task, folder, files=folder.parent)
    return folder


@pytest.fixture
def brief(small, tmp_path):
    """Two groups, whose first session is one trial."""
    return saved(for_learning(small), tmp_path / "study", BRIEF, LATER)


@pytest.fixture
def lists(small, tmp_path):
    """Two lists of four trials."""
    return saved(small, tmp_path / "study", lists=2, completion_code="PAID")


@contextlib.contextmanager
def on_jatos(folder):
    publishing.publish(folder, publishing.Destination("jatos")).write(file := folder.with_suffix(".jzip"))
    jatos = Jatos(file)
    with running(jatos.app) as url:
        jatos.url = f"{url}/publix/link"
        yield jatos


@contextlib.contextmanager
def on_datapipe(folder, conditions=None, **settings):
    pipe = DataPipe(conditions=conditions)
    with running(pipe.app) as endpoint, hosting(site := folder.with_name(f"{folder.name}-site")) as url:
        destination = publishing.Destination("datapipe", pipe.experiment, endpoint=endpoint, **settings)
        publishing.publish(folder, destination).write(site)
        pipe.url = f"{url}/"
        yield pipe


def on_tablet(folder):
    publishing.publish(folder, publishing.Destination("offline")).write(site := folder.with_name(f"{folder.name}-site"))
    return site


def answer(person, *trials):
    """Where the marker goes depends on the item's pictures and markers alone, and so not on the order of the trials."""
    for trial in trials:
        person.wait_for(re.compile(f"^Trial {trial} of"))
        shown = person.page.locator(".source .marker").first.evaluate("marker => parseFloat(marker.style.left)")
        colour = person.page.locator(".target img").evaluate(
            """image => { const canvas = new OffscreenCanvas(1, 1).getContext('2d');
            canvas.drawImage(image, 0, 0, 1, 1); return canvas.getImageData(0, 0, 1, 1).data[1] }"""
        )
        person.drag(0, 100 + shown, 100 + colour // 2)
        person.press("No analogy for marker 2")
        person.press("Next")


def downloaded(person, button):
    with person.page.expect_download() as saving:
        person.press(button)
    return {saving.value.suggested_filename: Path(saving.value.path()).read_bytes()}


def bring(folder, files):
    return importing.bring(folder, importing.read(files))


def test_one_participant_gives_the_same_rows_through_every_back_end(small, participant, tmp_path):
    pages = [{"text": "Look at both. </script>", "sound": recording(tmp_path, "compare")}]
    training = {"name": "training", "items": {"item": ["1", "2"]}, "analysed": False}
    phases = (
        training | {"groups": ["compare"], "feedback": "correct", "instructions": pages},
        training | {"groups": ["single"]},
        {"name": "transfer", "sources": 1, "order": "fixed"},
    )
    fields = {
        "lists": 2,
        "questions": [{"name": "note", "text": "Anything else?"}],
        "completion_code": "PAID",
        "completion_url": "http://127.0.0.1/done?id={PROLIFIC_PID}&cc={code}&s={study_id}",
    }
    link = f"?PROLIFIC_PID={PID}&STUDY_ID=a%26b&group=compare"

    def take_part(url):
        person = participant()
        person.page.goto(url + link)
        person.press("I agree")
        person.wait_for("Look at both. </script>")
        person.press("Continue")
        answer(person, 1)
        person.wait_for("Not quite")
        person.press("Next")
        answer(person, 2, 3)
        person.wait_for("Trial 4 of")
        person.page.reload()
        answer(person, 4, 5)
        person.page.get_by_label("Anything else?").fill("größer 👍")
        person.press("Continue")
        person.press("I took part seriously")
        expect(person.page.locator(".code")).to_have_text("PAID")
        expect(person.page.locator("a")).to_have_attribute("href", f"http://127.0.0.1/done?id={PID}&cc=PAID&s=a%26b")
        return person

    names = ("server", "jatos", "datapipe", "tablet")
    folders = SimpleNamespace(
        **{name: saved(for_learning(small), tmp_path / name, *phases, **fields) for name in names}
    )
    with serving(folders.server) as server:
        take_part(f"{server.url}/")
    with on_jatos(folders.jatos) as jatos:
        take_part(jatos.url)
        assert [run.state for run in jatos.runs.values()] == ["FINISHED"]
        assert PID not in json.dumps(jatos.session)
    with on_datapipe(folders.datapipe, conditions=4) as pipe:
        take_part(pipe.url)
        assert len(pipe.files) == 1
        assert not re.search(f"{PID}|a&b", json.dumps(pipe.bodies))
    tablet = take_part((on_tablet(folders.tablet) / "index.html").as_uri())
    bring(folders.jatos, {"results.zip": jatos.as_archive()})
    bring(folders.datapipe, pipe.files)
    bring(folders.tablet, downloaded(tablet, "Save the file"))

    ours, *others = (format.tidy_responses(open_study(folder)) for folder in vars(folders).values())
    assert len(ours) == 10 and ours["y"].nunique() > 2
    assert ours.loc[0, ["participant", "training", "question.note"]].tolist() == [PID, "compare", "größer 👍"]
    for theirs in others:
        pd.testing.assert_frame_equal(theirs.drop(columns="response_time"), ours.drop(columns="response_time"))
        assert theirs["response_time"].between(0.01, 60).all()


def test_jatos_saves_each_trial_through_faults_and_gives_the_code_only_then(lists, participant):
    with on_jatos(lists) as jatos:
        person = participant()
        person.begin(f"{jatos.url}?id=7")
        jatos.faults += ["lost", 502]
        answer(person, 1, 2, 3)
        person.wait_for("Trial 4 of")
        while b'"step":3' not in jatos.as_text():
            person.page.wait_for_timeout(50)
        assert jatos.as_text().count(b'"step":1') > 1
        assert bring(lists, {"results.txt": jatos.as_text()}).responses == 6

        person.page.goto(f"{jatos.url}?id=7")  # the tab was closed, and the link makes a new run
        jatos.most_bytes = 0
        answer(person, 4)
        person.press("I took part seriously")
        file = downloaded(person, "Download my answers")
        assert "PAID" not in person.page.locator("main").inner_text()
        jatos.most_bytes = 10**6
        expect(person.page.locator(".code")).to_have_text("PAID")

        again = participant()
        again.page.goto(f"{jatos.url}?id=7")
        again.wait_for("This id has already begun")
    assert bring(lists, file).responses == 2
    outcome = bring(lists, {"results.zip": jatos.as_archive()})
    assert (outcome.responses, outcome.notes, outcome.people["finished"].tolist()) == (0, [], [True])


def test_jatos_balances_people_who_arrive_together_and_gives_up_a_place_left_for_an_hour(lists, participant):
    def assignments():
        return [entry["assignment"] for entry in jatos.session.values()]

    with on_jatos(lists) as jatos:
        people = [participant() for _ in range(5)]
        for person in people[:4]:
            person.page.goto(jatos.url)
            person.wait_for("I agree")
        soon = people[0].page.evaluate("Date.now()") + 700
        for person in people[:4]:
            person.page.evaluate(
                "at => setTimeout(() => document.querySelector('button').click(), at - Date.now())", soon
            )
        for person in people[:4]:
            person.wait_for("Instructions")
        assert sorted(assignments()) == [0, 0, 1, 1]
        next(entry for entry in jatos.session.values() if entry["assignment"] == 1)["seen"] -= 3_700_000
        people[4].begin(jatos.url)
        assert assignments()[-1] == 1


def test_datapipe_takes_its_lists_from_the_counter_and_loses_nothing(lists, participant):
    def take_part(name, *faults):
        person = participant()
        person.begin(f"{pipe.url}?participant={name}")
        answer(person, 1, 2, 3, 4)
        pipe.faults += faults
        person.press("I took part seriously")
        return person

    with on_datapipe(lists, conditions=2) as pipe:
        person = take_part("retried", "OSF_UPLOAD_ERROR", "lost")
        expect(person.page.locator(".code")).to_have_text("PAID")
        person.page.reload()
        expect(person.page.locator(".code")).to_have_text("PAID")
        assert (len(pipe.bodies), len(pipe.files)) == (3, 1)

        pipe.active = False
        person = take_part("refused", "OSF_FILE_EXISTS")
        file = downloaded(person, "Download my answers")
        person.page.reload()
        person.wait_for("Download my answers")
        assert len(pipe.files) == 1 and not person.page.locator(".code").count()
        pipe.active = True
        expect(person.page.locator(".code")).to_have_text("PAID")
        assert list(file.values()) == list(pipe.files.values())[1:]

        pipe.experiment, person = "another", participant()
        person.page.goto(pipe.url)
        person.press("I agree")
        person.wait_for("EXPERIMENT_NOT_FOUND")
    people = bring(lists, pipe.files).people
    assert people[["participant", "list", "new"]].to_numpy().tolist() == [["retried", 1, 8], ["refused", 2, 8]]


def test_a_request_that_hangs_is_given_up_and_blocked_storage_still_resumes(lists, participant):
    """This page has the real DataPipe's address, and the browser hands every such request to the test."""
    site, held, bodies = lists.with_name("site"), [], []
    publishing.publish(lists, publishing.Destination("datapipe", "abc", plain_ids=True)).write(site)

    def intercept(route):
        bodies.append((route.request.url, route.request.post_data_json))
        if "condition" in route.request.url:
            route.fulfill(status=400, json={"error": "CONDITION_ASSIGNMENT_NOT_ACTIVE"})
        elif held:
            route.fulfill(status=201, json={"message": "Success"})
        else:
            held.append(route)

    person = participant()
    person.page.context.route(lambda url: not url.startswith("http://127.0.0.1:"), intercept)
    person.page.add_init_script(
        """Object.defineProperty(window, 'localStorage', {get() { throw new Error('blocked') }});
        const timeout = AbortSignal.timeout;
        AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms > 20000 ? 2000 : ms)"""
    )
    with hosting(site) as url:
        person.begin(f"{url}/")
        answer(person, 1, 2)
        person.wait_for("Trial 3 of")
        person.page.reload()
        answer(person, 3, 4)
        person.press("I took part seriously")
        expect(person.page.locator(".code")).to_have_text("PAID")
    assert {url for url, _ in bodies} == {f"https://pipe.jspsych.org/api/{path}/" for path in ("condition", "data")}
    outcome = bring(lists, {"file.json": bodies[-1][1]["data"].encode()})
    assert outcome.responses == 8 and "by chance" in outcome.notes[0]
    assert outcome.people["participant"][0] in bodies[-1][1]["data"]


@pytest.mark.parametrize("service", [on_jatos, on_datapipe])
def test_a_second_session_goes_on_in_another_browser_with_the_same_group(brief, participant, service):
    with service(brief) as hosted:
        first, second = participant(), participant()
        first.begin(f"{hosted.url}?id=Zoë")
        answer(first, 1)
        first.press("I took part seriously")
        code = first.page.locator(".code").inner_text()
        second.page.goto(f"{hosted.url}?id=zoë" + "&session=2" * (service is on_datapipe))
        second.press("I agree")
        second.press("Begin the next session")
        answer(second, 1)
        second.wait_for("Trial 2 of")
        if service is on_datapipe:
            answer(second, *range(2, 9))
            second.press("I took part seriously")
            expect(second.page.locator(".code")).to_have_text(f"{code}-2")
            early, late = ({name: data} for name, data in hosted.files.items())
            assert "wait for earlier ones" in bring(brief, late).notes[0]
            files = [early, late]
        else:
            while b'"step":2' not in hosted.as_text():
                second.page.wait_for_timeout(50)
            files = [{"results.zip": hosted.as_archive()}]
    assert [note for each in files for note in bring(brief, each).notes] == []
    assert changes.roster(brief)[["participant", "code"]].to_numpy().tolist() == [["Zoë", code]]
    assert set(open_study(brief).responses["trial_session"]) == {1, 2}


def test_a_tablet_works_with_its_host_gone_and_keeps_answers_until_they_are_saved(brief, participant):
    def take_part(name):
        person.page.get_by_label("Participant's id").fill(name)
        for button in ("Start", "I agree", "Continue"):
            person.press(button)
        answer(person, 1)
        person.press("I took part seriously")
        person.press("Next participant")

    person = participant(820, 1180, touch=True)
    person.page.on("dialog", lambda dialog: dialog.accept())
    with hosting(on_tablet(brief)) as url:
        person.page.goto(f"{url}/")
        person.wait_for("This page opens with no network")
    person.page.reload()
    take_part("c1")
    remove = person.page.get_by_role("button", name="Remove the saved answers")
    expect(remove).to_be_disabled()
    first = downloaded(person, "Save the file")
    take_part("c2")
    remove.click()
    expect(person.page.get_by_role("listitem")).to_have_text(["c2: finished, not yet saved to a file"])
    bring(brief, first)
    assert bring(brief, downloaded(person, "Save the file")).people["participant"].tolist() == ["c2"]
    assert sorted(changes.roster(brief)["level"]) == ["compare", "single"]


def test_the_page_reads_a_link_as_our_server_does(brief, page):
    study = open_study(brief)
    queries = [
        *("id=1&PROLIFIC_PID=a&x=", "Participant=+Zoe%CC%88+&id=2", "id=XXXX", "id=-a", "id=a+b", "pid=%E8%84%9A@x.y"),
        *(f"id={'a' * 101}", f"id=a&x={'y' * 1000}", "id=a&group=single", "id=a&GROUP=training%3Dcompare"),
        *("id=a&group=single&group=compare", "id=a&group=none", "id={{%25PROLIFIC_PID%25}}", "id=a&__proto__=b"),
    ]
    page.goto((on_tablet(brief) / "index.html").as_uri())
    read = (
        """async (query) => JSON.stringify((await import("visipam/arrival.js")).arrival(new URLSearchParams(query)))"""
    )
    for query in queries:
        theirs, arrival = json.loads(page.evaluate(read, query)), links.Arrival.from_query(parse_qsl(query))
        try:
            participant, levels = arrival.checked(study)
        except TurnedAway as reason:
            assert theirs.get("fault") == str(reason), query
            continue
        allowed = [number for number, group in enumerate(study.groups) if levels.items() <= group.items()]
        assert theirs == {"participant": participant, "link": arrival.link, "open": allowed, "session": 1}


def test_a_childs_taps_on_a_contour_and_a_missed_deadline_come_back(participant, tmp_path):
    quick = {"name": "quick", "items": {"item": ["2"]}, "deadline_seconds": 0.5, "analysed": False}
    phases = [{"name": "calm", "items": {"item": ["1"]}, "analysed": False}, quick, {"name": "rest", "session": 2}]
    its_task = documents.checked(task.Task, {"practice": 0, "children": True, "phases": phases}, "The task")
    folder = silhouettes(tmp_path / "study", its_task, markers_per_item=1, response="contour")
    child = participant(820, 1180, touch=True)
    child.begin(f"{(on_tablet(folder) / 'index.html').as_uri()}?id=c1")
    child.page.locator(".target").tap()
    child.press("Next")
    child.wait_for("The time is up")
    child.press("Next")
    assert bring(folder, downloaded(child, "Save the file")).notes == []
    assert changes.roster(folder)[["done", "missed", "sessions"]].to_numpy().tolist() == [[2, 1, 1]]
    assert open_study(folder).responses["pointer_type"].tolist() == ["touch"]
