"""Phases, from the task's file through the server to the analysis."""

import io
import json
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tasks import for_learning, recording, take_part, trial

from visipam import UserError, open_study
from visipam.analysis import pseudonyms
from visipam.analysis.results import Analysis
from visipam.collect.experiment import Agreement, Experiment
from visipam.collect.links import Arrival
from visipam.collect.replies import Closing, TrialReply
from visipam.io import documents, tables
from visipam.planning.answers import Answers
from visipam.planning.effects import Effect
from visipam.planning.simulate import Simulator
from visipam.study import archive, builder, format, phases, task
from visipam.study.responses import with_responses
from visipam.study.responses.store import TurnedAway
from visipam.study.schedule import schedule

SAME, DIFFERENT = ({"consistency": [level]} for level in ("same", "different"))


def task_of(*listed, **fields):
    return documents.checked(task.Task, {"practice": 0, "phases": listed, **fields}, "The task")


@pytest.fixture(scope="module")
def learning(small):
    return for_learning(small)


def serve(study, its_task, folder):
    builder.save(study, its_task, folder / "study", files=folder)
    return Experiment(folder / "study")


def test_groups_get_their_own_phases_and_only_feedback_gives_an_answer_away(learning, tmp_path):
    pages = [{"text": "Look at both.", "sound": recording(tmp_path, "compare")}]
    training = {"name": "training", "items": {"item": ["3", "1"]}, "order": "fixed", "analysed": False}
    its_task = task_of(
        training | {"groups": ["compare"], "feedback": "correct", "instructions": pages},
        training | {"groups": ["single"], "sources": 1, "prompt": "Just one."},
        {"name": "transfer", "sources": 1, "deadline_seconds": 4},
    )
    experiment, plans = serve(learning, its_task, tmp_path), {}
    for group in ("compare", "single"):
        session = experiment.session(take_part(experiment, group, 10, level=group))
        assert [(step.item, step.phase) for step in session.plan[:2]] == [("3", "training"), ("1", "training")]
        plans[group] = plan = experiment.resume(session)["plan"]
        secret = ("compare", "single", "training", "transfer", "correct", "lure", "stool")
        assert not any(word in json.dumps(plan | {"words": 0}) for word in secret)

    def shown(group, describe):
        return [describe(screen, plans[group]["boards"][screen["board"]]) for screen in plans[group]["screens"][:-1]]

    assert shown("compare", lambda screen, board: len(board["sources"])) == [2] * 2 + [1] * 8
    assert shown("single", lambda screen, board: len(board["sources"])) == [1] * 10
    assert shown("compare", lambda screen, board: "answers" in screen["markers"][0]) == [True] * 2 + [False] * 8
    assert "radius" not in json.dumps(plans["single"])
    assert shown("single", lambda screen, board: (screen["prompt"] == "Just one.", screen["deadline"]))[1:3] == [
        (True, 0),
        (False, 4),
    ]
    (page,) = plans["compare"]["screens"][0]["before"]
    assert page["text"] == "Look at both." and experiment.planner.files(its_task)[page["sound"]]().startswith(b"RIFF")

    study = open_study(experiment.folder)
    assert study.responses["trial_phase"].value_counts().to_dict() == {"transfer": 32, "training": 8}
    assert set(study.analysed["trial_phase"]) == {"transfer"} and study.trial_factors == []
    assert (len(study.more_sources("1")), len(study.more_seen("1"))) == (1, 0)
    assert "“transfer”: all items, in random order; sources shown: 1; a deadline of 4 s." in task.procedure(
        its_task, study
    )


def test_a_deadline_keeps_what_was_placed_and_counts_the_rest(small, tmp_path):
    experiment = serve(small, task_of({"name": "quick", "deadline_seconds": 2}, confidence=True), tmp_path)
    session = experiment.session(take_part(experiment, "slow", 0))
    for step, placements in enumerate([[{"x": 9, "y": 99}, "missed"], ["missed"] * 2], 1):
        session = experiment.answer(session, TrialReply(step=step, placements=placements, response_time=2))
    study = open_study(experiment.folder)
    assert study.responses[["marker", "x", "no_analogy"]].to_numpy().tolist() == [["red", 9, False]]
    assert any("deadline" in words and "are 3" in words for words in study.warnings)


def test_no_analogy_is_not_taken_where_it_is_turned_off(small, tmp_path):
    experiment = serve(small, task_of(no_analogy=False), tmp_path)
    assert "No analogy" not in experiment.offer().words["instructions"]
    with pytest.raises(TurnedAway):
        take_part(experiment, "p", 1)


def test_a_second_session_opens_in_time_in_any_browser_and_is_a_factor(small, tmp_path):
    later = {"after_hours": 24, "completion_code": "TWO"}
    its_task = task_of({"name": "test"}, {"name": "test", "session": 2}, later_sessions=[later], completion_code="ONE")
    experiment = serve(small, its_task, tmp_path)
    token = take_part(experiment, "p", 8)
    with pytest.raises(TurnedAway):
        experiment.finish(experiment.session(token), Closing(session=2))
    first = experiment.finish(experiment.session(token), Closing(serious=False))
    assert (first["code"], first["wait"]) == ("ONE", pytest.approx(24 * 3600, abs=600))
    assert not open_study(experiment.folder).participants["finished"]["p"]
    assert "not open yet" in experiment.welcome(Arrival(participant="p"))["refusal"]
    for early in (lambda: take_part(experiment, "p"), lambda: answer(experiment, token, 9)):
        with pytest.raises(TurnedAway):
            early()

    with (database := sqlite3.connect(experiment.store.file)):
        database.execute("""UPDATE participants SET sessions = '["2020-01-01T00:00:00Z"]'""")
    database.close()
    assert experiment.welcome(Arrival(participant="P"))["refusal"] == ""
    token = experiment.join(Agreement(participant="P"))["token"]
    standing = experiment.resume(experiment.session(token))
    assert standing["plan"]["screens"][standing["done"]]["count"] == "Trial 1 of 8"
    for step in range(9, 17):
        answer(experiment, token, step)
        with pytest.raises(TurnedAway):  # once it has begun, the id alone takes nothing over
            experiment.join(Agreement(participant="p"))
    assert experiment.finish(experiment.session(token), Closing(session=2, serious=True))["code"] == "TWO"

    study = open_study(experiment.folder)
    assert study.participants.to_dict("index") == {"p": {"serious": False, "finished": True}}
    assert study.trial_factors == ["session"] and study.analysed["session"].tolist() == ["1"] * 16 + ["2"] * 16
    again = with_responses(study, tables.to_csv(format.tidy_responses(study)).encode())
    pd.testing.assert_frame_equal(again.analysed, study.analysed, check_dtype=False, check_like=True)


def answer(experiment, token, step):
    return experiment.answer(experiment.session(token), TrialReply(**trial(step)))


@pytest.mark.parametrize(
    ("listed", "fields", "factors"),
    [
        ([{"name": "pre"}, {"name": "post"}], {}, ["phase"]),
        ([{"name": "a", "items": SAME}, {"name": "b", "items": DIFFERENT}], {}, []),
        ([{"name": name, "session": session} for session in (1, 2) for name in "ab"], {}, ["session", "phase"]),
        ([{"name": "today"}, {"name": "tomorrow", "session": 2}], {}, ["session"]),
        ([], {"blocks": 2}, []),
        ([], {"blocks": 2, "by_block": True}, ["block"]),
    ],
)
def test_a_factor_of_trials_is_added_only_where_it_crosses_the_rest(small, listed, fields, factors):
    task.check(its_task := task_of(*listed, **fields), small)
    assert task.applied(its_task, small).trial_factors == factors


@pytest.mark.parametrize(
    ("listed", "fields", "cause"),
    [
        ([{"name": "a", "items": {"colour": ["red"]}}], {}, "chooses items by 'colour'"),
        ([{"name": "a", "items": {"item": ["99"]}}], {}, "item '99', which the study does not have"),
        ([{"name": "a", "groups": ["old"]}], {}, "is for 'old', which is no level"),
        ([{"name": "a", "groups": ["single"]}], {}, "The group compare has no items"),
        ([{"name": "a"}, {"name": "b", "items": {"item": ["1"]}}], {"lists": 2}, "b has no items for list"),
        ([{"name": "a"}, {"name": "a", "groups": ["single"]}], {}, "named a, both for the group single"),
        ([{"name": "a", "session": 2}], {}, "Session 1 has no phase"),
        ([{"name": "a", "session": 2}, {"name": "b"}], {}, "order of their sessions"),
        ([{"name": "a", "analysed": False}], {}, "No phase is analysed"),
        ([{"name": "a", "feedback": "right"}], {}, "has no answer named 'right'"),
        ([{"name": "a", "sources": 3}], {}, "shows 3 sources, and its item . has only 2"),
        ([{"name": "a", "blocks": 9}], {}, "9 blocks are too many"),
        ([{"name": "a", "deadline_seconds": 0.01}], {}, "in seconds"),
        ([{"name": "a", "items": SAME}, {"name": "b"}], {}, "comes in a and b"),
        (
            [{"name": "a", "items": SAME, "groups": ["single"]}, {"name": "b", "items": DIFFERENT}],
            {},
            "same / .* compare",
        ),
        ([], {"blocks": 3, "by_block": True}, "each block can have every condition"),
        ([{"name": "a", "sound": "lost.mp3"}], {}, "lost.mp3 is missing"),
        ([{"name": "a", "sound": "text.mp3"}], {}, "not a recording"),
        ([{"name": "a", "sound": "../out.mp3"}], {}, "within the folder"),
        (
            [],
            {"completion_url": "https://sona.example/?experiment_id=1&survey_code=XXXX"},
            r"survey_code=\{participant\}",
        ),
    ],
)
def test_a_design_that_cannot_work_is_refused_with_its_cause(learning, tmp_path, listed, fields, cause):
    (tmp_path / "text.mp3").write_text("Not a sound.")
    with pytest.raises(UserError, match=cause):
        serve(learning, task_of(*listed, **fields), tmp_path)
    assert not (tmp_path / "study").exists()


@settings(max_examples=20, deadline=None)
@given(st.integers(), st.integers(0, 4), st.integers(0, 2))
def test_phases_keep_their_order_and_each_block_has_every_condition(small, seed, catches, practice):
    its_task = task_of({"name": "pre"}, {"name": "post"}, blocks=2, by_block=True, seed=seed, practice=practice)
    (given,), cells = task.assignments(its_task, small), phases.conditions(small)
    catch = [f"catch-{number}" for number in range(catches)]
    steps = schedule(its_task, given.parts, catch, dict.fromkeys([*cells, *catch], "m"), cells, "p")[practice:]
    places = [(step.phase == "post", step.block) for step in steps]
    assert places == sorted(places) and sorted(step.item for step in steps if step.item in catch) == catch
    counts = Counter((step.phase, step.block, cells[step.item]) for step in steps if step.item in cells)
    assert list(counts.values()) == [1] * 16


def test_a_change_between_phases_is_found_and_a_public_copy_is_analysed_alike(small, tmp_path):
    training = {"name": "training", "analysed": False, "sound": recording(tmp_path, "a")}
    its_task = task_of(training, {"name": "pre"}, {"name": "post"}, completion_code="SECRET")
    study, random = open_study(serve(small, its_task, tmp_path).folder), np.random.default_rng(0)
    answers = Answers(study, random.normal((200, 150), 5, (len(study.markers), 400, 2)))
    analysis = Analysis(Simulator(answers, its_task, effect=Effect({"phase": "post"}, spread=2)).run(16))
    assert set(analysis.responses["trial_phase"]) == {"pre", "post"}
    assert analysis.anova.table.set_index("effect").at["phase", "p"] < 0.001

    format.write(pseudonyms.applied(analysis)[0].study, tmp_path / "public")
    pd.testing.assert_frame_equal(Analysis(open_study(tmp_path / "public")).anova.table, analysis.anova.table)
    assert "SECRET" not in (tmp_path / "public" / task.FILE).read_text()


def test_a_zip_takes_the_tasks_recordings_along(small, tmp_path):
    its_task = task_of(sounds={"thanks": recording(tmp_path, "Thank you")})
    archive.pack(open_study(serve(small, its_task, tmp_path).folder), file := io.BytesIO())
    archive.unpack(file, "study.zip", tmp_path / "again")
    (name,) = task.read(tmp_path / "again").files
    assert (tmp_path / "again" / name).read_bytes() == (tmp_path / name).read_bytes()


def test_edits_at_once_all_stay_and_one_that_cannot_work_reaches_no_one(small, folder):
    def edit(change):
        with task.editing(small, folder) as own:
            change(own)

    keys = ["next", "agree", "decline", "title", "continue", "progress"]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda key: edit(lambda own: own.words.update({key: "Mine"})), keys))
    assert task.read(folder).words == dict.fromkeys(keys, "Mine")

    edit(lambda own: own.phases.extend([task.Phase(name="a", items=SAME), task.Phase(name="b")]))
    assert (len(task.read(folder).phases), len(task.latest(folder).phases)) == (0, 2)
    edit(lambda own: setattr(own.phases[1], "items", DIFFERENT))
    assert task.read(folder) == task.latest(folder) and len(task.read(folder).phases) == 2
