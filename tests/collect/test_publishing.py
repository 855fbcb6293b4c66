"""Publishing a study, and importing what comes back, without a browser."""

import io
import json
import re
import secrets
import shutil
import zipfile
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tasks import for_learning, take_part, trial

from visipam import UserError, open_study
from visipam.collect.experiment import Experiment
from visipam.collect.online import importing, publication, publishing, results
from visipam.collect.plans import Planner
from visipam.io import documents
from visipam.study import archive, builder, format, task
from visipam.study.responses import changes

PROLIFIC = "Submission id,Participant id,Status,Started at,Age,Sex\n"


def data_of(page):
    return json.loads(re.search(r'id="study">(.*?)</script>', page.decode())[1])


@pytest.fixture(scope="module")
def published_small(small, tmp_path_factory):
    folder = shutil.copytree(small.folder, tmp_path_factory.mktemp("published") / "study")
    return folder, data_of(publishing.publish(folder, publishing.Destination("offline")).files["index.html"])


@pytest.fixture
def study(published_small, tmp_path):
    return shutil.copytree(published_small[0], tmp_path / "study")


@pytest.fixture(scope="module")
def run(published_small):
    """The records of someone who answers so many `screens`, of which the ninth is the end."""

    def records(participant, screens=9, x=100, day=1, **changed):
        common = {"trial_type": "visipam", "version": 1, "run": secrets.token_hex(12)}
        common["time"] = f"2026-03-{day:02}T10:00:00.000Z"
        joined = {key: published_small[1][key] for key in ("study", "publication")}
        joined |= {"service": "jatos", "assignment": 0, "order": 3, "assigned_by": "batch"}
        joined |= {"who": {"participant": participant, "link": {}, "code": "0000ABCD"}, **changed}
        replies = [{"screen": "trial", **trial(step, x)} for step in range(1, 9)]
        replies.append({"screen": "end", "session": 1, "serious": True})
        answered = [common | {"index": index, "reply": reply} for index, reply in enumerate(replies[:screens])]
        return [common | {"joined": joined}, *answered]

    return records


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def bring(folder, *contents, keep=True):
    files = {f"file{number}": each if isinstance(each, bytes) else lines(each) for number, each in enumerate(contents)}
    return importing.bring(folder, importing.read(files), keep=keep)


@pytest.mark.parametrize("service", ["jatos", "datapipe", "offline"])
def test_the_files_name_nothing_and_hold_no_responses_and_no_right_answers(small, cli, tmp_path, service):
    builder.save(for_learning(small), task.Task(), folder := tmp_path / "cat-study")
    take_part(Experiment(folder), "earlier-person")
    out, more = tmp_path / "out.jzip", ["--experiment", "abc"] * (service == "datapipe")
    assert cli("study", "publish", folder, "--for", service, *more, "-o", out, "--json").json["assignments"] == 2
    if service == "jatos":
        shutil.unpack_archive(out, out := tmp_path / "unpacked", "zip")
    files = [file for file in out.rglob("*") if file.is_file()]
    page = next(file for file in files if file.name == "index.html").read_bytes()
    data = data_of(page)
    told = json.dumps([data | {"plan": data["plan"] | {"words": 0}}, [file.name for file in files]])
    names = "cat|dog|stool|bench|animal|seat|top|leg|same|different|consistency|compare|single|training|Small"
    assert not re.search(rf"\b({names}|correct|lure|radius)\b", re.sub(r'"(text|consent)": ".*?"', "", told))
    assert not re.search("earlier-person|PRIVATE KEY|cat-study", unquote(page.decode()))


def test_each_list_gets_many_orders_and_the_same_study_gives_the_same_files(study, published_small):
    made = publication.find(Planner(format.read_design(study)), published_small[1]["publication"])
    orders = {tuple(step.item for step in order) for order in made.assignments[0].orders}
    assert len(orders) > 90 and len({frozenset(order) for order in orders}) == 1
    assert (
        data_of(publishing.publish(study, publishing.Destination("offline")).files["index.html"]) == published_small[1]
    )
    reworded = made.model_copy(update={"task": task.Task(practice=0, consent="Other words")})
    asking = made.model_copy(update={"task": task.Task(practice=0, confidence=True)})
    assert made.schedule == reworded.schedule != asking.schedule


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--for", "datapipe", "-o", "site"], "--experiment ID"),
        (["--for", "datapipe", "--experiment", "a/b", "-o", "site"], "no ID of DataPipe's"),
        (["--for", "datapipe", "--experiment", "a", "--endpoint", "ftp://127.0.0.1", "-o", "site"], "https://"),
        (["--for", "jatos", "--experiment", "a", "-o", "a.jzip"], "for DataPipe alone"),
        (["--for", "jatos", "-o", "site"], "ends in .jzip"),
        (["--for", "offline", "-o", "study"], "holds other files"),
    ],
)
def test_a_mistake_in_publishing_is_named_and_writes_nothing(study, cli, monkeypatch, arguments, cause):
    monkeypatch.chdir(study.parent)
    before = sorted(study.parent.rglob("*"))
    result = cli("study", "publish", study, *arguments)
    assert result.status == 2 and cause in result.err
    assert sorted(study.parent.rglob("*")) == before


@settings(max_examples=8)
@given(st.randoms(use_true_random=False))
def test_the_order_and_overlap_of_exports_change_nothing(published_small, run, tmp_path_factory, random):
    folder = shutil.copytree(published_small[0], tmp_path_factory.mktemp("order") / "study")
    people = [run("a"), run("b", 5, x=50)]
    exports = [[record for each in people for record in each[: random.randint(1, 10)]] for _ in range(2)]
    whole = [record for each in people for record in each]
    exports.append(random.sample(whole * 2, len(whole) * 2))
    added = sum(bring(folder, export).responses for export in random.sample(exports, 3))
    rows = open_study(folder).responses
    assert added == len(rows) == 26
    assert rows[~rows["no_analogy"]].groupby("participant")["x"].agg(list).to_dict() == {"a": [100] * 8, "b": [50] * 5}
    people = changes.roster(folder).set_index("participant")
    assert people["finished"].to_dict() == {"a": True, "b": False}
    assert people.loc["a", ["started", "code"]].tolist() == ["2026-03-01T10:00:00Z", "0000ABCD"]


def test_the_command_needs_no_options_and_a_preview_keeps_nothing(study, run, cli, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "osfstorage-archive.zip", "w") as zipped:
        zipped.writestr("visipam-0a-1.json", json.dumps(run("a", service="datapipe"), indent=2))
        zipped.writestr("README.txt", "Our data")
    assert cli("study", "import-responses", study, file, "--preview", "--json").json["responses"] == 16
    assert not (study / "responses.sqlite").exists()
    counts = [cli("study", "import-responses", study, file, "--json").json for _ in range(2)]
    assert [(each["kind"], each["participants"], each["responses"]) for each in counts] == [
        ("DataPipe", 1, 16),
        ("DataPipe", 0, 0),
    ]
    assert bring(study, run("b"), keep=False).responses == 16 and len(open_study(study).responses) == 16
    assert "no options" in cli("study", "import-responses", study, file, "--replace").err


def test_results_of_another_version_are_refused_and_a_reworded_task_is_none(study, run, picture_spec, tmp_path):
    other = builder.build(
        picture_spec.spec.model_copy(update={"seed": 5, "objects": picture_spec.spec.objects[::-1]}),
        picture_spec.folder,
    )
    builder.save(other.study, task.Task(practice=0), tmp_path / "other")
    with pytest.raises(UserError, match="another version"):
        bring(tmp_path / "other", run("a"))
    assert not (tmp_path / "other" / "responses.sqlite").exists()

    documents.write(task.Task(practice=2, consent="New words"), study / task.FILE)
    outcome = bring(study, run("a"), run("pilot", study="ab" * 16))
    assert outcome.participants == 1 and "Refused the results of 1" in outcome.notes[0]
    assert changes.roster(study, details=True)["consent"].tolist() == [task.CONSENT]
    shutil.rmtree(study / publication.FOLDER)
    with pytest.raises(UserError, match="another version of this study's task"):
        bring(study, run("b"))


def test_a_colleagues_copy_has_no_key_and_gets_the_ids_once_it_does(study, run, tmp_path, page):
    archive.pack(open_study(study), file := io.BytesIO())
    archive.unpack(file, "study.zip", copy := tmp_path / "copy")
    assert not (copy / publication.FOLDER).exists()
    publishing.publish(study, publishing.Destination("datapipe", "abc")).write(tmp_path / "site")
    page.goto((tmp_path / "site" / "index.html").as_uri())
    seal = """async (text) => (await import("visipam/sealing.js")).sealed(
        text, (await import("visipam/published-data.js")).data.publicKey)"""
    sealed = page.evaluate(seal, json.dumps({"participant": "Zoë", "link": {"a": "b"}, "code": "0000ABCD"}))
    records = run("", who=None, sealed=sealed, service="datapipe")

    assert "lacks their key" in bring(copy, records).notes[0]
    assert open_study(copy).responses["participant"].str.startswith("sealed-").sum() == 16
    shutil.copytree(study / publication.FOLDER, copy / publication.FOLDER)
    assert bring(copy, records).notes == []
    assert open_study(copy).participants["link.a"].to_dict() == {"Zoë": "b"} and len(open_study(copy).responses) == 16


def test_one_id_is_one_person_online_and_may_be_two_on_tablets(study, run):
    tablets = [run("c1", x=x, service="offline") for x in (60, 70)]
    outcome = bring(study, run("P", x=30, day=2), run("p", 3, x=20), run("p", order=4, day=3), *tablets)
    rows = open_study(study).responses.query("~no_analogy")
    assert rows.groupby("participant")["x"].agg(list).to_dict() == {
        "p": [20] * 3 + [30] * 5,
        "c1": [60] * 8,
        "c1 (2)": [70] * 8,
    }
    assert [note.rpartition(": ")[2] for note in outcome.notes] == ["c1 (2).", "p.", "p."]


def test_someone_who_was_erased_stays_erased(study, run):
    export = [*run("leaver-7", 4), *run("leaver-7", order=9, day=2), *run("stayer")]
    bring(study, export, f"{PROLIFIC}s1,leaver-7,APPROVED,,30,Male\n".encode())
    changes.delete_participant(study, "leaver-7")
    assert "erased from this study" in bring(study, export).notes[0]
    assert changes.roster(study)["participant"].tolist() == ["stayer"]
    assert not any(b"leaver-7" in file.read_bytes() for file in study.rglob("*") if file.is_file())


def test_what_is_damaged_or_made_up_is_named_and_stops_nothing_else(study, run):
    off_the_picture, cut = run("cheat"), lines(run("cut"))[:-30]
    off_the_picture[3]["reply"]["placements"][0]["x"] = 9000
    made_up = [*run("=cmd()"), *run("no-such-plan", order=10**6), *run("headless")[1:], {"trial_type": "visipam"}]
    outcome = bring(study, off_the_picture, cut, made_up, run("fine"))
    assert outcome.people.set_index("participant")["done"].to_dict() == {"cheat": 2, "cut": 8, "fine": 8}
    for words in ("file1 (line 10)", "first record is missing", "not as the page writes it", "passed over: cheat"):
        assert any(words in note for note in outcome.notes)


def test_files_that_cannot_be_read_together_are_refused(run, monkeypatch):
    with pytest.raises(UserError, match=r"tidy\.csv is not from a published study"):
        importing.read({"results.txt": lines(run("a")), "tidy.csv": b"participant,item,marker,x,y\n1,1,red,2,3\n"})
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("study_result_1/comp-result_1/data.txt", lines(run("a")) + b" " * 10**6)
    with pytest.raises(UserError, match="cut off or damaged"):
        importing.read({"results.zip": file.getvalue()[:-40]})
    monkeypatch.setattr(results, "MAX_UNPACKED_MB", 1)
    with pytest.raises(UserError, match="past the limit"):
        importing.read({"results.zip": file.getvalue()})


def test_prolifics_export_leaves_out_who_returned_or_timed_out_whenever_they_come(study, run, tmp_path):
    statuses = {"a": "APPROVED", "b": "RETURNED", "c": "TIMED-OUT", "d": "AWAITING REVIEW", "e": "RETURNED"}
    export = PROLIFIC + "".join(f"s{name},{name},{status},,41,Female\n" for name, status in statuses.items())
    bring(study, run("a"), run("B"))
    notes = bring(study, (export + "again,e,APPROVED,,41,Female\n").encode()).notes
    assert "answers in it: B." in notes[1] and "no results under their id: d, e." in notes[2]
    linked = {"participant": "7", "link": {"PROLIFIC_PID": "c"}, "code": "0000ABCD"}
    bring(study, run("e"), run("", who=linked))
    opened = open_study(study)
    assert list(opened.participants.index) == list(opened.responses["participant"].unique()) == ["a", "e"]
    assert any("Left out 2 of the 4" in words for words in opened.warnings)
    assert "Female" not in (study / "prolific.csv").read_text()

    bring(study, b"session_id;participant_id;status\nsc;c;APPROVED\n")
    archive.pack(open_study(study), file := io.BytesIO())
    archive.unpack(file, "study.zip", tmp_path / "copy")
    assert set(open_study(tmp_path / "copy").responses["participant"]) == {"a", "e", "7"}


def test_a_counter_that_never_reaches_some_lists_is_pointed_out(small, run, tmp_path):
    builder.save(for_learning(small), task.Task(practice=0), folder := tmp_path / "groups")
    data = data_of(publishing.publish(folder, publishing.Destination("datapipe", "abc")).files["index.html"])
    fields = {"study": data["study"], "publication": data["publication"], "assigned_by": "counter"}
    first = [run(name, **fields) for name in "abcd"]
    assert "is the number of conditions 2?" in bring(folder, *first).notes[0]
    assert bring(folder, *first, run("e", assignment=1, **fields)).notes == []
