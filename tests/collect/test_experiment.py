"""Each kind of task, from the schedule to the study's tables."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tasks import silhouettes, take_part, trial

from visipam import open_study
from visipam.collect.experiment import Agreement, Experiment
from visipam.collect.replies import Closing, QuestionsReply, TrialReply
from visipam.io import tables
from visipam.study import builder, format, task
from visipam.study import schedule as schedules
from visipam.study.phases import Part, Phase
from visipam.study.responses import with_responses
from visipam.study.responses.store import FILE, TurnedAway
from visipam.study.study import Factor

FIXTURES = Path(__file__).parent / "fixtures"


def schedule(its_task, items, catch, markers, participant):
    parts = [Part(Phase(name="all"), list(items), its_task.blocks)]
    return schedules.schedule(its_task, parts, catch, markers, {}, participant)


def test_the_order_depends_on_the_seed_and_the_id_alone():
    def order(seed, participant):
        steps = schedule(task.Task(seed=seed, practice=0), "abcdefgh", [], dict.fromkeys("abcdefgh", "m"), participant)
        return "".join(step.item for step in steps)

    assert order(0, "p1") == "hadcfbeg"  # pinned: a lab must be able to work it out again
    assert len({order(0, "p1"), order(0, "p2"), order(1, "p1")}) == 3


@given(st.integers(5, 30), st.integers(0, 5), st.integers(1, 5), st.integers(1, 12), st.integers(0, 3), st.integers())
def test_a_schedule_has_each_marker_once_in_even_blocks(items, catches, blocks, markers, practice, seed):
    names = {f"i{n}": [f"m{m}" for m in range(markers)] for n in range(items)}
    catch = {f"c{n}": ["m0"] for n in range(catches)}
    steps = schedule(task.Task(blocks=blocks, practice=practice, seed=seed), [*names], [*catch], names | catch, "p")
    real = [step for step in steps if step.trial > 0]
    asked = [
        (step.item, name) for step in real for name in ([step.marker] if step.marker else (names | catch)[step.item])
    ]
    assert sorted(asked) == sorted((item, name) for item, own in (names | catch).items() for name in own)
    assert list(dict.fromkeys(step.trial for step in steps)) == list(range(1 - practice, items + catches + 1))
    sizes = Counter({step.trial: step.block for step in real}.values())
    assert len(sizes) == blocks and max(sizes.values()) - min(sizes.values()) <= 1
    assert not any(step.item in catch for step in steps[: len(steps) - len(real) + 1])


def test_participants_fill_lists_and_groups_evenly_and_get_their_groups_words(small, tmp_path):
    between = Factor("hint", ("yes", "no"), between=True), Factor("age", ("young", "old"), between=True)
    its_task = task.Task(practice=0, lists=2, level_instructions={"yes": "Think of legs."})
    builder.save(replace(small, factors=(*small.factors, *between)), its_task, tmp_path / "s")
    experiment = Experiment(tmp_path / "s")
    sessions = [experiment.session(take_part(experiment, f"p{number}", 1)) for number in range(16)]
    cells = Counter((frozenset(step.item for step in each.plan), *each.levels) for each in sessions)
    assert list(cells.values()) == [2] * 8
    for session in sessions:
        (instructions,) = experiment.resume(session)["plan"]["screens"][0]["before"]
        assert ("legs" in instructions["text"]) == ("yes" in session.levels)
    people = open_study(tmp_path / "s").participants
    assert people[["hint", "age"]].to_numpy().tolist() == [each.levels for each in sessions]
    assert experiment.session(take_part(experiment, "sent", level=["old", "hint=no"])).levels == ["no", "old"]


def run_through(experiment, participant, place, **link):
    """`place(step, board)` gives the answer for a screen's one marker."""
    session = experiment.session(experiment.join(Agreement(participant=participant, **link))["token"])
    plan = experiment.resume(session)["plan"]
    assert "origin" not in str(plan) and "catch" not in str(plan)
    for step, screen in zip(session.plan, plan["screens"], strict=False):
        x, y = place(step, plan["boards"][screen["board"]]["data"])
        device = {"window_width": 800, "window_height": 600, "pointer_type": "pen"}
        reply = TrialReply(step=screen["step"], placements=[{"x": x, "y": y}], response_time=screen["step"], **device)
        session = experiment.answer(session, reply)
    return session


def assert_reads_back(study):
    again = with_responses(study, tables.to_csv(format.tidy_responses(study)).encode())
    pd.testing.assert_frame_equal(again.responses, study.responses, check_dtype=False)
    pd.testing.assert_frame_equal(again.participants, study.participants, check_dtype=False, check_like=True)


def test_dozens_of_markers_come_singly_and_keep_to_the_contour(tmp_path):
    settings = {"markers_per_item": 24, "marker_places": "contour", "response": "contour"}
    folder = silhouettes(tmp_path / "s", task.Task(practice=0), pairs=[("egg", "coin"), ("bean", "disc")], **settings)
    experiment = Experiment(folder)
    with pytest.raises(TurnedAway):
        run_through(experiment, "inside", lambda step, screen: (200, 150))
    run_through(experiment, "p", lambda step, screen: np.mean(screen["line"][int(step.marker) :][:2], axis=0))

    study = open_study(folder)
    rows = study.responses
    assert set(rows["participant"]) == {"p"} and len(rows) == 48
    assert rows["marker_order"].tolist() == [*range(1, 25)] * 2 != rows["marker"].astype(int).tolist()
    assert rows["response_time"].tolist() == [*range(1, 49)]
    for row in rows.itertuples():
        line = study.response_type(row.item).line
        assert np.allclose((row.x, row.y), np.mean(line[int(row.marker) :][:2], axis=0), atol=0.01)
    assert_reads_back(study)


def test_a_forced_choice_is_stored_as_its_place_and_catch_trials_as_a_share(tmp_path):
    folder = silhouettes(tmp_path / "s", task.Task(blocks=2), response="choice", markers_per_item=1, catch_items=2)
    experiment = Experiment(folder)
    catch = experiment.study.catch.set_index("item")

    def place(missed):
        def answer(step, screen):
            if step.item in catch.index:
                return (5, 290) if step.item in missed else catch.loc[step.item, ["answer_x", "answer_y"]]
            return screen["places"][-1].values()

        return answer

    with pytest.raises(TurnedAway):
        run_through(experiment, "between", lambda step, screen: (5, 290))
    for participant, missed in {"keen": [], "half": ["catch-1"]}.items():
        session = run_through(experiment, participant, place(missed), link={"STUDY_ID": "=7"})
        experiment.finish(session, Closing(serious=True))

    study = open_study(folder)
    assert study.participants["catch"].to_dict() == {"keen": 1, "half": 0.5}
    assert study.participants["link.STUDY_ID"].tolist() == ["=7"] * 2
    assert set(study.responses["item"]) == set(study.items.index) and set(study.responses["trial_block"]) == {1, 2}
    rightmost = study.choices.groupby("item")["x"].max()
    assert study.responses["x"].tolist() == study.responses["item"].map(rightmost).tolist()
    assert_reads_back(study)


def test_questions_must_be_answered_as_they_were_put_and_first_answers_stand(folder, small):
    questions = [
        task.Question(name="age", text="Age?", when="before", kind="number"),
        task.Question(name="hand", text="Hand?", when="before", kind="choice", options=["left", "right"]),
        task.Question(name="how", text="How?", required=False),
    ]
    task.write(task.Task(practice=0, questions=questions), small, folder)
    experiment = Experiment(folder)
    token = take_part(experiment, "p", 0)
    stale = experiment.session(token)
    with pytest.raises(TurnedAway):
        experiment.answer(stale, TrialReply(**trial(1)))
    for faulty in ({"age": "20"}, {"age": "nan", "hand": "left"}, {"age": "20", "hand": "both"}):
        with pytest.raises(TurnedAway):
            experiment.tell(stale, QuestionsReply(when="before", answers=faulty))
    for age in ("20", "99"):
        experiment.tell(stale, QuestionsReply(when="before", answers={"age": age, "hand": "left"}))
    for step in range(1, 9):
        session = experiment.answer(experiment.session(token), TrialReply(**trial(step)))
    with pytest.raises(TurnedAway):
        experiment.finish(session, Closing(serious=True))
    experiment.tell(session, QuestionsReply(when="after", answers={}))
    standing = experiment.resume(experiment.session(token))
    assert standing["plan"]["screens"][standing["done"]]["screen"] == "end"
    answers = open_study(folder).participants.filter(like="question.").loc["p"]
    assert answers.to_dict() == {"question.age": "20", "question.hand": "left"}


def tidy(folder):
    """As earlier versions gave it."""
    return tables.to_csv(format.tidy_responses(open_study(folder)).drop(columns="finished"))


def next_screen(experiment, session):
    return experiment.resume(session)["plan"]["screens"][session.screens_done :][:1]


def test_a_study_of_version_1_reads_unchanged_and_its_participants_go_on(cli, tmp_path, monkeypatch):
    """Version 1 wrote the zip, with scripted answers, and the table of what it read in it."""
    monkeypatch.setattr("visipam.study.responses.store.AWAY_HOURS", 1e9)  # however old the zip grows
    folder = tmp_path / "study"
    assert cli("study", "import", FIXTURES / "midway-v1.zip", "--out", folder).status == 0
    saved, expected = (folder / FILE).read_bytes(), (FIXTURES / "midway-v1.csv").read_text()
    assert tidy(folder) == expected
    assert (folder / FILE).read_bytes() == saved

    experiment = Experiment(folder)
    assert tidy(folder) == expected
    assert next_screen(experiment, experiment.session("token-of-done")) == []
    session = experiment.session("token-of-midway")
    assert next_screen(experiment, session)[0]["count"] == "Trial 3 of 4"
    experiment.answer(session, TrialReply(**trial(4)))
    rows = open_study(folder).responses.query("participant == 'midway' and marker == 'red'")
    assert rows[["item", "trial"]].to_numpy().tolist() == [["7", 1], ["3", 2], ["2", 3]]
    new = experiment.session(take_part(experiment, "new"))
    assert (new.levels, {step.item for step in new.plan}) == (["yes"], set("2637"))
    assert experiment.store.details()["consent"].dropna().to_dict() == {"new": "The first consent."}


def test_a_study_of_version_2_reads_unchanged_and_its_participants_go_on(cli, tmp_path):
    """Version 2 wrote the zip, a forced choice with scripted answers, and the table of what it read in it."""
    folder = tmp_path / "study"
    assert cli("study", "import", FIXTURES / "midway-v2.zip", "--out", folder).status == 0
    saved, expected = (folder / FILE).read_bytes(), (FIXTURES / "midway-v2.csv").read_text()
    assert (tidy(folder), (folder / FILE).read_bytes()) == (expected, saved)
    assert open_study(folder).digest == "a149bce5a54081b62d09616684883aca"  # browsers keep their tokens under it
    assert open_study(folder).participants["finished"].to_dict() == {"done": True, "midway": False}

    experiment = Experiment(folder)
    assert tidy(folder) == expected
    finished, session = (experiment.session(f"token-of-{who}".ljust(32, "-")) for who in ("done", "midway"))
    assert next_screen(experiment, finished) == [] and experiment.finish(finished, Closing())["code"] == "C0DE"
    (screen,) = next_screen(experiment, session)
    assert screen["count"] == "Trial 3 of 5"
    plan = experiment.resume(session)["plan"]
    assert "Which ring?" in {screen.get("prompt") for screen in plan["screens"]}
    for screen in plan["screens"][session.screens_done : -2]:
        place = plan["boards"][screen["board"]]["data"].get("places", [{"x": 200, "y": 150}])[0]
        session = experiment.answer(session, TrialReply(step=screen["step"], placements=[place], response_time=1))
    experiment.finish(experiment.tell(session, QuestionsReply(when="after", answers={"how": "So"})), Closing())
    assert open_study(folder).participants["finished"].all() and len(open_study(folder).responses) == 8


@pytest.mark.parametrize(("seed", "told"), [(0, False), (7, True)])
def test_an_order_follows_from_the_id_only_if_the_task_has_a_seed(tmp_path, seed, told):
    def orders(folder):
        experiment = Experiment(silhouettes(folder, task.Task(seed=seed)))
        sessions = [experiment.session(experiment.join(Agreement(participant=f"p{n}"))["token"]) for n in range(30)]
        return [[step.item for step in session.plan] for session in sessions]

    assert (orders(tmp_path / "a") == orders(tmp_path / "b")) == told
