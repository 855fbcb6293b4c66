from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from visipam import open_study
from visipam.evaluation import forced_choice
from visipam.evaluation.predictions import StudyPredictions
from visipam.planning.answers import Answers
from visipam.planning.effects import Effect
from visipam.planning.recovery import recovery
from visipam.planning.simulate import Population, Simulator
from visipam.stimuli import figure
from visipam.study import builder, presets, task
from visipam.study.task import Task

CAREFUL = Population(lapses=0, refusals=0)


def offsets(study):
    """Each placement with its design, and where it lies from its marker in the upright picture."""
    rows = study.responses.query("not no_analogy").merge(study.markers, on=["item", "marker"], suffixes=("", "0"))
    for item, own in rows.groupby("item"):
        rows.loc[own.index, ["dx", "dy"]] = (
            study.upright(item, own[["x", "y"]].to_numpy()) - own[["x0", "y0"]].to_numpy()
        )
    return rows.join(study.items, on="item").join(study.participants, on="participant")


def test_people_keep_to_a_reading_each_and_together_follow_the_model(rolled, blobs):
    answers = Answers.of(rolled, blobs(rolled, {0: 0.3, 90: 0.7}))
    shares = {}
    for firmness in (0, 1):
        rows = offsets(Simulator(answers, Task(), Population(0, 0, firmness)).run(600))
        turned = rows["dx"] > 45
        assert turned.mean() == approx(0.7, abs=0.03)
        assert rows["dy"].abs().mean() == approx(5 * np.sqrt(2 / np.pi), rel=0.06)
        shares[firmness] = turned.groupby(rows["participant"]).mean().std()
    assert shares[0] == approx(np.sqrt(0.21 / 16), rel=0.15)
    assert shares[1] > 0.25


def test_refusals_and_aim_vary_between_people_as_in_the_published_study(published, blobs):
    def summary(study):
        rows = study.responses[~study.responses["participant"].isin(study.excluded_participants)]
        refusals = rows.groupby("participant")["no_analogy"].mean()
        rows = rows[~rows["no_analogy"] & (rows["item"].map(study.items["consistency"]) == "same")]
        gaps = np.hypot(
            *(rows[["x", "y"]] - rows.groupby(["item", "marker"])[["x", "y"]].transform("median")).T.to_numpy()
        )
        aim = np.log(pd.Series(gaps, rows.index)[gaps < 60].groupby(rows["participant"]).mean())
        return refusals.mean(), refusals.std(), (gaps > 60).mean(), aim.std()

    simulated = Simulator(Answers.of(published, blobs(published, {0: 1})), Task()).run(400)
    assert summary(simulated) == approx(summary(published), rel=0.25)


def test_a_stated_effect_has_its_size_where_it_is_stated_and_nowhere_else(rolled, blobs):
    answers = Answers.of(rolled, blobs(rolled, {0: 1}))
    wider = Effect({"target_roll": "180", "hint": "no"}, spread=1.5)
    rows = offsets(Simulator(answers, Task(), Population(0, 0, aim=0), wider).run(400, typical_objects=True))
    spread = np.hypot(rows["dx"], rows["dy"]).groupby([rows["target_roll"], rows["hint"]]).mean()
    assert (spread / spread["0", "yes"]).tolist() == approx([1, 1, 1.5, 1], rel=0.05)

    rows = offsets(Simulator(answers, Task(), CAREFUL, Effect({"hint": "no"}, shift=12)).run(400, typical_objects=True))
    moved = np.hypot(*rows.groupby(["hint", "item", "marker"])[["dx", "dy"]].mean().T.to_numpy())
    assert moved.reshape(2, -1).mean(1) == approx([12, 0], abs=1)


def test_simulated_responses_are_labelled_rehearse_the_analysis_and_never_join_real_ones(rolled, tmp_path, cli):
    builder.save(rolled, Task(), folder := tmp_path / "study")
    simulate = ("study", "simulate", folder, "--model", "same-pixel", "--participants", 12, "--refusals", 0)
    assert cli(*simulate, "-o", tmp_path / "sim.csv").status == 0
    table = pd.read_csv(tmp_path / "sim.csv", dtype={"item": str})
    assert (list(table)[:5], set(table["data"])) == (["participant", "item", "marker", "x", "y"], {"simulated"})
    assert (
        table.assign(base=table["item"].map(rolled.bases)).groupby(["participant", "base"])["item"].nunique().max() == 1
    )
    assert table.groupby(["hint", "item", "marker"]).size().tolist() == [3] * 64

    result = cli("stats", folder, "--responses", tmp_path / "sim.csv", "--json").json
    assert (result["participants"], result["simulated"]) == (12, True)
    assert {"target_roll", "hint"} <= result["anova"].keys()
    assert "simulated" in cli("study", "import-responses", folder, tmp_path / "sim.csv").err
    assert "real responses" in cli(*simulate, "-o", folder / "responses.csv").err
    assert "has no level '90'" in cli(*simulate, "-o", tmp_path / "b.csv", "--effect", "target_roll=90").err
    assert open_study(folder).responses.empty


def test_answers_keep_to_the_contour(blobs):
    study = builder.build(presets.contours()).study
    rows = Simulator(Answers.of(study, blobs(study, {0: 1})), Task()).run(4).responses.query("not no_analogy")
    for item, own in rows.groupby("item"):
        places = own[["x", "y"]].to_numpy()
        assert np.abs(figure.nearest_on(np.array(study.response_type(item).line), places) - places).max() < 0.02


def test_people_who_follow_a_model_choose_as_its_probabilities_say(picture_spec, tmp_path, cli):
    recipe = picture_spec.spec.model_copy(update={"response": "choice", "markers_per_item": 1, "choices": 2})
    study = builder.build(recipe, picture_spec.folder).study
    near = study.choices.assign(x=study.choices["x"] + 10)
    right, wrong = (
        StudyPredictions(study.markers, given_draws=near.loc[near.index.repeat(counts * 8)])
        for counts in ([3, 1], [1, 9])
    )
    answered = Simulator(Answers.of(study, right), Task(), Population(readings=0)).run(500)
    table = forced_choice.table(study, answered.responses, {"right": right, "wrong": wrong})
    assert table["people"].tolist() == approx(table["right"].tolist(), abs=0.12)
    assert table.groupby("item")["wrong"].sum().tolist() == approx([1] * 8)
    scores = forced_choice.scores(table, ["right", "wrong"]).set_index("model")
    entropy = -(table["people"] * np.log2(table["people"].clip(1e-9))).sum() / 8
    assert scores.at["right", "bits"] == approx(1 - entropy, abs=0.03)
    assert scores.at["wrong", "bits"] < scores.at["right", "bits"] - 0.3

    builder.save(study, task.Task(), tmp_path / "s")
    cli("study", "simulate", tmp_path / "s", "--model", "same-pixel", "--participants", 6, "-o", tmp_path / "sim.csv")
    result = cli(
        "study", "choices", tmp_path / "s", "--responses", tmp_path / "sim.csv", "--model", "same-pixel", "--json"
    )
    assert result.json["models"][0]["likeliest"] > 0.95


@pytest.mark.parametrize(("apart", "low", "high"), [(20, 0.99, 1), (0, 0.5, 0.5)])
def test_recovery_tells_models_apart_as_far_as_they_differ(rolled, blobs, apart, low, high):
    table = recovery(rolled, Task(), {"a": blobs(rolled, {0: 1}), "b": blobs(rolled, {apart: 1})}, 8, runs=10)
    assert table.sum(axis=1).tolist() == approx([1, 1])
    assert low <= np.diag(table).min() <= np.diag(table).max() <= high


def test_people_go_through_the_phases_and_an_effect_can_be_put_in_one(rolled, blobs):
    listed = [task.Phase(name="training", groups=["yes"], analysed=False), task.Phase(name="pre")]
    its_task = Task(lists=1, blocks=2, by_block=True, no_analogy=False, phases=[*listed, task.Phase(name="post")])
    answers = Answers.of(rolled, blobs(rolled, {0: 1}))
    study = Simulator(answers, its_task, Population(lapses=0), Effect({"phase": "post"}, spread=2)).run(40)
    assert not study.responses["no_analogy"].any() and study.trial_factors == ["phase", "block"]
    trained = study.responses.query("trial_phase == 'training'")["participant"].unique()
    assert study.participants["hint"][trained].tolist() == ["yes"] * 20
    rows = offsets(replace(study, responses=study.analysed))
    assert rows.value_counts(["participant", "phase", "block", "target_roll"]).nunique() == 1
    spread = rows.groupby("phase")["dx"].std()
    assert spread["post"] / spread["pre"] == approx(2, rel=0.15)
