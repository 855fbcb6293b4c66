import contextlib
import http.client
import itertools
import json
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.tasks import serving, trial

from visipam import open_study
from visipam.collect.experiment import Experiment
from visipam.study import builder, task
from visipam.study.responses.store import Store


def ask(server, path, body=None, token=""):
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    request = urllib.request.Request(f"{server.url}/{path}", body and json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request) as reply:
            return reply.status, json.load(reply)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def join(server, participant):
    return ask(server, "api/join", {"participant": participant})[1]["token"]


@pytest.fixture(scope="module")
def server(small, serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    builder.save(small, task.Task(practice=1, completion_url="https://lab.example/{participant}?c={code}"), folder)
    with serve("collect", folder) as running:
        running.rows = lambda id: open_study(folder).responses.query("participant == @id")
        running.folder = folder
        yield running


def test_a_session_runs_from_practice_to_its_code_and_names_nothing(server):
    token = join(server, "whole")
    assert ask(server, "api/finish", {"serious": True}, token)[0] == 409
    plan = ask(server, "api/plan", token=token)[1]["plan"]
    assert [screen["screen"] for screen in plan["screens"]] == ["trial"] * 9 + ["end"]
    assert [ask(server, "api/trial", trial(step, step), token)[1]["done"] for step in range(1, 10)] == [*range(1, 10)]
    assert not any(word in json.dumps(plan | {"words": 0}) for word in ("stool", "animal", "leg", "different", "code"))
    thanks = ask(server, "api/finish", {"serious": False}, token)[1]
    assert thanks["link"] == f"https://lab.example/whole?c={thanks['code']}"
    ask(server, "api/finish", {"serious": True}, token)

    red = server.rows("whole").query("marker == 'red'")
    assert red[["trial", "x", "response_time"]].to_numpy().tolist() == [[n, n + 1, 1.5] for n in range(1, 9)]
    assert sorted(red["item"]) == list("12345678")
    assert server.rows("whole").query("marker == 'green'")["no_analogy"].all()
    assert not open_study(server.folder).participants["serious"]["whole"]


def test_an_answer_sent_many_times_at_once_is_stored_once(server):
    token = join(server, "eager")
    ask(server, "api/trial", trial(1), token)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda x: ask(server, "api/trial", trial(2, x), token), range(50, 58)))
    assert {(status, reply["done"]) for status, reply in replies} == {(200, 2)}
    assert len(server.rows("eager")) == 2


def test_knowing_an_id_neither_resumes_nor_overwrites(server):
    token = join(server, "owner")
    assert [ask(server, "api/join", {"participant": id})[0] for id in ("owner", "OWNER", " owner")] == [409] * 3
    for guess in ("", "owner", token[:-1]):
        assert ask(server, "api/plan", token=guess)[0] == ask(server, "api/trial", trial(1), guess)[0] == 401
    assert ask(server, "api/plan", token=token)[1]["done"] == 0
    assert token.encode() not in Store(server.folder).file.read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        {"step": 2},
        {"placements": [None]},
        {"placements": [{"x": 370, "y": 20}, None]},
        {"placements": [{"x": 401, "y": 120}, None]},
        {"placements": [{"x": float("nan"), "y": 120}, None]},
        {"response_time": -1},
        {"confidence": 3},
        {"placements": ["missed", None]},
    ],
)
def test_a_skipped_marker_or_a_faulty_answer_is_not_stored(server, change):
    token = join(server, "")
    assert ask(server, "api/trial", trial(1) | change, token)[0] in (400, 409)
    assert ask(server, "api/plan", token=token)[1]["done"] == 0


def test_it_serves_the_task_alone_and_only_on_loopback(server):
    for path in (
        "responses.sqlite",
        "study.json",
        "statistics",
        "static/../task.json",
        "pictures/x/0.jpg",
        "media/a.wav",
    ):
        assert ask(server, path)[0] == 404
    assert ask(server, "api/join", {"participant": "%SURVEY_CODE%"})[0] == 409
    assert ask(server, "api/join", {"participant": "a" * 300_000})[0] == 413
    assert f"{server.url}/?participant=ID" in server.log.read_text()


def test_a_port_in_use_gets_one_line(server, cli):
    assert "Try another --port" in cli("collect", server.folder, "--port", server.url.rsplit(":", 1)[1]).err


def test_killing_the_server_loses_no_confirmed_trial(serve, folder):
    confirmed = {}

    def answer_until_it_dies(server, lane):
        with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
            for number in itertools.count():
                token = join(server, f"{lane}-{number}")
                for step in range(1, 9):
                    assert ask(server, "api/trial", trial(step), token)[0] == 200
                    confirmed[f"{lane}-{number}"] = token, step

    with serve("collect", folder) as server, ThreadPoolExecutor(4) as pool:
        lanes = [pool.submit(answer_until_it_dies, server, lane) for lane in "abcd"]
        while len(confirmed) < 8 and not any(lane.done() for lane in lanes):
            time.sleep(0.01)
        server.process.kill()
    assert [lane.exception() for lane in lanes] == [None] * 4

    stored, restarted = open_study(folder).responses.groupby("participant").size(), Experiment(folder)
    for participant, (token, steps) in confirmed.items():
        assert stored[participant] in (2 * steps, 2 * steps + 2)  # one more may have been stored but not confirmed
        assert restarted.store.session(token).done == stored[participant] // 2


def test_joining_again_with_the_same_token_is_the_same_participant(server):
    agreement = {"participant": "retries", "token": "a" * 48}
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: ask(server, "api/join", agreement), range(4)))
    assert replies == [(200, agreement)] * 4
    assert Store(server.folder).ids().count("retries") == 1
    assert ask(server, "api/join", agreement | {"token": "b" * 48})[0] == 409


@pytest.mark.parametrize(
    ("query", "refusal"),
    [
        ("id=%25SURVEY_CODE%25", "not valid"),
        ("PROLIFIC_PID=%7B%7B%25PROLIFIC_PID%25%7D%7D", "not valid"),
        ("id=XXXX", "not valid"),
        ("id=a&group=none", "group"),
        ("id=a&note=" + "a" * 2000, "too long"),
        ("id=%C3%89MILE", "already begun"),
    ],
    ids=range(6),
)
def test_a_link_that_cannot_take_part_is_told_so_before_any_consent(server, query, refusal):
    ask(server, "api/join", {"participant": "e\u0301mile"})
    assert refusal in ask(server, f"api/welcome?{query}")[1]["refusal"]


@pytest.mark.parametrize("id", ["अनिल", "สมศักดิ์", "Zoe\u0308", "علی\u200cرضا"])
def test_ids_may_have_combining_marks(server, id):
    assert ask(server, "api/plan", token=join(server, id))[1]["done"] == 0


def test_cloudresearch_connects_id_is_read(server):
    arrival = ask(server, "api/welcome?participantId=6F1A0C&assignmentId=A7&projectId=P1")[1]["arrival"]
    assert (arrival["participant"], arrival["link"]) == ("6F1A0C", {"assignmentId": "A7", "projectId": "P1"})


def test_newcomers_get_a_saved_task_at_once_and_others_keep_theirs(folder, small):
    def save(**fields):
        task.write(task.Task(practice=0, **fields), small, folder)

    save(consent="First", thanks="Old thanks")
    with serving(folder) as server:
        early, reading = join(server, "early"), ask(server, "api/welcome")[1]
        save(consent="Second", confidence=True, words={"next": "Weiter"})
        assert ask(server, "api/join", {"participant": "slow", "task": reading["task"]})[1] == {"changed": True}
        assert ask(server, "api/welcome")[1]["consent"] == "Second"
        assert ask(server, "api/plan", token=join(server, "late"))[1]["plan"]["confidence"]
    with serving(folder) as server:
        assert [ask(server, "api/trial", trial(step), early)[0] for step in range(1, 9)] == [200] * 8
        plan = ask(server, "api/plan", token=early)[1]["plan"]
        assert (plan["words"]["next"], plan["screens"][-1]["text"]) == ("Next", "Old thanks")
        (folder / task.FILE).write_text("{")
        assert ask(server, "api/welcome")[0] == 503  # rather than a consent that the lab has withdrawn
    assert Store(folder).details()["consent"].to_dict() == {"early": "First", "late": "Second"}
