"""`visipam ask` and `visipam questions`, against a stand-in that answers with the marker's own place."""

import io
import itertools
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from support.chat import chatting, in_pixels, red_spot
from support.tasks import silhouettes

from visipam import UserError, open_study
from visipam.chat import endpoint, run
from visipam.chat.questions import Questions
from visipam.study import task

KEY = "sk-secret-0123456789"


@pytest.fixture(scope="module")
def ellipses(tmp_path_factory):
    return open_study(silhouettes(tmp_path_factory.mktemp("chat") / "free", markers_per_item=1))


@pytest.fixture
def mock(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(endpoint, "FIRST_WAIT", 0.001)
    with chatting() as server:
        yield server


@pytest.fixture
def ask(cli, mock, ellipses, tmp_path):
    def call(*options, study=ellipses.folder, yes=("--yes",)):
        given = ["--endpoint", mock.url, "--model", "mock", "--samples", 1, "--out", tmp_path / "run"]
        return cli("ask", study, *given, *yes, *options)

    return call


def predicted(tmp_path):
    return pd.read_csv(tmp_path / "run" / "predictions.csv", dtype={"item": str})


@pytest.mark.parametrize(
    ("name", "size", "order"),
    [
        ("pixels", (400, 300), 1),
        ("unit", 1, 1),
        ("percent", 100, 1),
        ("thousand", 1000, 1),
        ("thousand-yx", 1000, -1),
        ("pixels of a picture of 448 × 448", 448, 1),
    ],
)
def test_the_convention_is_found_or_given(ask, mock, ellipses, tmp_path, name, size, order):
    mock.answer = lambda request: "({:.4f}, {:.4f})".format(*(red_spot(request) * size)[::order])
    found = ask("--json").json
    assert re.sub(r"44\d(\.\d)?", "448", found["coordinates"]) == name and found["pointing"]["error"] < 1
    assert found["requests"] == len(mock.requests) == 8 + len(ellipses.markers)
    assert_allclose(predicted(tmp_path)[["x", "y"]], ellipses.markers[["x", "y"]], atol=2)
    if " " not in name:
        mock.requests.clear()
        assert ask("--coordinates", name, "--json").json["pointing"] is None
        assert all(len(request.pictures) == 2 for request in mock.requests)
        assert_allclose(predicted(tmp_path)[["x", "y"]], ellipses.markers[["x", "y"]], atol=2)


def test_it_says_what_it_will_send_and_sends_nothing_unasked(ask, mock, ellipses, tmp_path):
    refused = ask("--samples", 3, yes=())
    assert f"{8 + 3 * len(ellipses.markers)} requests to mock at {mock.url}" in refused.err
    assert (refused.status, mock.requests, list(tmp_path.iterdir())) == (2, [], [])


def test_a_model_that_cannot_point_is_offered_numbered_places(ask, mock, tmp_path):
    mock.answer = lambda request: "5" if "labelled" in request.text else "200, 150"
    assert "can't point" in ask().err and len(mock.requests) == 8
    assert ask("--places", 6).status == 0
    x, y = predicted(tmp_path).loc[0, ["x", "y"]]
    target = np.asarray(mock.requests[8].pictures[1].convert("L"))
    assert target[round(y), round(x)] == 0 and target[round(y), round(x) : round(x) + 7].max() == 255


@pytest.mark.parametrize("response", ["choice", "contour"])
def test_every_way_of_answering(ask, mock, tmp_path, response):
    study = open_study(silhouettes(tmp_path / "s", response=response, markers_per_item=1))
    mock.answer = lambda request: "B" if "label" in request.text else in_pixels(request)
    assert ask(study=study.folder).status == 0
    for (item, *place), own in zip(
        predicted(tmp_path)[["item", "x", "y"]].values, study.markers[["x", "y"]].values, strict=True
    ):
        kind = study.response_type(item)
        expected = (kind.offered[1].x, kind.offered[1].y) if kind.offered else kind.nearest(own[None])[0]
        assert_allclose(place, expected, atol=8)
        assert_allclose(kind.nearest(np.array([place]))[0], place, atol=0.01)
    assert len(mock.requests) == len(study.markers) + 8 * (response == "contour")


def test_refusals_and_unreadable_replies_are_counted_apart_and_kept_as_text(ask, mock, ellipses, tmp_path):
    cut = 200, {}, {"choices": [{"message": {"content": "200, 1"}, "finish_reason": "length"}]}
    said = itertools.chain(["No analogy", "=1+1 <b>\x1b[2J", "900, 900", cut], itertools.repeat("200, 150"))
    mock.answer = lambda _: next(said)
    found = ask("--coordinates=pixels", "--set=temperature=0.5", "--json").json
    assert (found["answered"], found["no_analogy"], found["unreadable"]) == (len(ellipses.markers) - 4, 1, 3)
    assert predicted(tmp_path)[["x", "no_analogy"]][:5].fillna(-1).values.tolist() == [
        [-1, 1],
        *[[-1, -1]] * 3,
        [200, 0],
    ]
    kept = json.loads((tmp_path / "run" / "replies.jsonl").read_text().splitlines()[1])
    assert (kept["reply"], kept["served_model"], kept["options"]) == (
        "=1+1 <b>\x1b[2J",
        "mock-2027",
        {"temperature": 0.5},
    )
    assert found["first_reply"] <= kept["date"] <= found["last_reply"]
    assert mock.requests[0].body["temperature"] == 0.5


@pytest.mark.parametrize("parallel", [1, 4])
def test_a_stopped_run_resumes_and_nothing_is_asked_twice(ask, mock, ellipses, tmp_path, parallel):
    turns = itertools.count(1)
    mock.answer = lambda request: (400, {}, {"error": "out of memory"}) if next(turns) == 11 else in_pixels(request)
    stopped = ask("--samples", 2, "--parallel", parallel)
    assert stopped.status == 2 and "HTTP 400" in stopped.err and "ask again" in stopped.err
    with (tmp_path / "run" / "replies.jsonl").open("a") as file:
        file.write('{"item": "1", "mar')
    for samples in (2, 2, 3):
        assert ask("--samples", samples, "--parallel", parallel).status == 0
        assert len(mock.requests) == 1 + 8 + samples * len(ellipses.markers) == 9 + len(predicted(tmp_path))


def test_it_waits_as_long_as_it_is_told(mock, monkeypatch):
    faults, waits = [(429, {"Retry-After": "40"}, {}), (503, {}, {})], []
    mock.answer = lambda request: faults.pop(0) if faults else in_pixels(request)
    server = endpoint.Endpoint(mock.url, per_minute=20)
    monkeypatch.setattr(server.stop, "wait", waits.append)
    monkeypatch.setattr(endpoint, "time", type("Clock", (), {"monotonic": lambda: sum(waits)}))
    Image.new("RGB", (4, 4), (224, 36, 36)).save(picture := io.BytesIO(), "PNG")
    assert server.send("mock", "Where?", [picture.getvalue()], {})["reply"] == "2.0, 2.0"
    assert waits == [40, 3]


@pytest.mark.parametrize(
    ("answer", "cause", "requests"),
    [
        ((401, {}, {"error": f"Wrong key {KEY[:9]}"}), "HTTP 401", 1),
        ((404, {}, {"error": f"No model for {KEY}\n\x1b"}), "model's name", 1),
        ((429, {}, {"error": {"code": "insufficient_quota"}}), "insufficient_quota", 1),
        ((429, {"Retry-After": "86400"}, {}), "HTTP 429", 1),
        ((500, {}, {}), "HTTP 500", 8),
        ((307, {"Location": "/elsewhere"}, {}), "HTTP 307", 1),
        ((200, {}, "<html>"), "no chat completion", 1),
    ],
)
def test_a_servers_fault_gets_one_line_without_the_key(ask, mock, answer, cause, requests):
    mock.answer = lambda _: answer
    failed = ask()
    assert (failed.status, len(mock.requests)) == (2, requests)
    assert cause in failed.err.splitlines()[-1] and KEY[:9] not in failed.err and "\x1b" not in failed.err


def test_the_key_goes_only_into_the_header(ask, mock, tmp_path):
    mock.answer = lambda request: f"You sent {request.key}. 200, 150"
    done = ask("--coordinates=pixels")
    assert mock.requests[0].key == f"Bearer {KEY}" and mock.requests[0].path == "/v1/chat/completions"
    assert KEY not in "".join([done.out, done.err, *(file.read_text() for file in (tmp_path / "run").iterdir())])
    assert "no key" in endpoint.Endpoint("http://lab.invalid/v1").words  # nothing is sent in making one
    with pytest.raises(UserError, match="no password"):
        endpoint.Endpoint(f"{mock.url}?key={KEY}")


def test_the_prompt_is_edited_in_its_folder_and_holds_the_participants_instructions(ask, mock, tmp_path):
    assert "Click or tap the place on the second object" in ask("--dry-run").out and not mock.requests
    (file := tmp_path / "run" / "prompt.txt").write_text('Be brief, as in {"x": 1}. {question}')
    assert ask("--coordinates=pixels").status == 0
    assert mock.requests[0].text.startswith('Be brief, as in {"x": 1}. Which place')
    file.write_text("Hello")
    assert "{question}" in ask().err


def test_an_item_comes_with_its_phases_instructions(tmp_path):
    phases = [task.Phase(name="first", items={"item": ["1"]}, analysed=False, instructions=[{"text": "Warm up."}])]
    phases.append(task.Phase(name="test", instructions=[{"text": "Think of function."}], prompt="Which part?"))
    study = open_study(silhouettes(tmp_path / "s", task.Task(practice=0, phases=phases, no_analogy=False)))
    text = Questions(study).by_marker()[0].text
    assert "Think of function.\n\nWhich part?" in text and "Warm up" not in text and "no analogy" not in text


def test_a_folder_holds_one_models_run(ask, cli, mock, ellipses):
    assert ask().status == 0
    assert "a run with mock" in ask("--model", "other").err
    assert "holds a study" in ask("--out", ellipses.folder).err


def test_samples_are_a_labelled_group_that_is_compared_with_people_and_never_joins_them(cli, mock, ellipses, tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"participant": [f"person{n}" for n in range(8)]}).merge(ellipses.markers, how="cross")
    rows[["x", "y"]] += random.normal(0, 3, (len(rows), 2))
    study = replace(ellipses, responses=rows.drop(columns="part").assign(no_analogy=False))
    for shift, differs in ((0, False), (15, True)):
        mock.answer = lambda request, by=shift: "{}, {}".format(*random.normal(red_spot(request) * (400, 300) + by, 3))
        settings = run.Settings(study=study.digest, endpoint=mock.url, model="mock", samples=4, coordinates="pixels")
        results = run.Run(study, out := tmp_path / str(shift), settings).send(endpoint.Endpoint(mock.url))
        assert (results.against_people.p < 0.01) == differs
    assert "person" not in json.dumps([request.text for request in mock.requests])
    alone = cli("stats", study.folder, "--responses", out / "responses.csv", "--json")
    assert (alone.json["participants"], alone.json["simulated"]) == (4, True) and "of the model mock" in alone.err
    assert "can't join" in cli("study", "import-responses", study.folder, out / "responses.csv").err


def test_the_questions_once_filled_in_are_scored(cli, lab, lab_folder, tmp_path):
    written = cli("questions", lab_folder, "--out", tmp_path, "--json").json
    prompts = [json.loads(line) for line in (tmp_path / "prompts.jsonl").read_text().splitlines()]
    assert [prompt["item"] for prompt in prompts] == list(lab.items.index)
    assert "500 at the right" in prompts[0]["prompt"] and "rim" not in prompts[0]["prompt"]
    source, target = (Image.open(tmp_path / prompts[0][side]) for side in ("source", "target"))
    assert target.size == lab.frame and source.getpixel((250, 300)) != target.getpixel((250, 300)) == (180,) * 3
    pd.read_csv(written["predictions"]).assign(x=250, y=400).to_csv(written["predictions"], index=False)
    scored = cli("evaluate", lab_folder, "--predictions", written["predictions"], "--json")
    assert scored.json["mean_distance"]["all"] == pytest.approx(100, abs=2)
    assert cli("questions", lab_folder, "--out", tmp_path).status == 2
