"""Each measure, on responses where its value is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.simulated import analysed, designed, trials

from visipam import UserError
from visipam.analysis import exclusions, exports, measures, saved
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Settings
from visipam.evaluation.comparison import Comparison
from visipam.evaluation.predictions import StudyPredictions
from visipam.io import tables
from visipam.plots import statistics as plots
from visipam.report import document
from visipam.study.format import tidy_responses
from visipam.study.study import Factor, ObjectLabels

KEYPOINTS = {"left_leg": np.array([100, 150]), "right_leg": np.array([100, 170]), "head": np.array([200, 150])}


@pytest.fixture(scope="module")
def study():
    """Under `b`, six people take the head on every item and two refuse. Times are 2 s and 5 s."""
    study = designed([Factor("cue", ("a", "b"))], 3, 2)
    rows = trials(study, 16)
    under_b, number = (rows["cue"] == "b").to_numpy(), rows["number"].to_numpy()
    places = np.random.default_rng(0).normal((100, 150), 0.5, (len(rows), 2))
    places[:, 0] += 100 * (under_b & (number < 6))
    study = analysed(study, rows, places, under_b & (number >= 14)).study
    details = {"response_time": 2.0 + 3 * under_b + (number - 7.5) * under_b / 100, "confidence": 4.0 - under_b}
    objects = dict.fromkeys(["t0", "t1"], ObjectLabels("", KEYPOINTS))
    return replace(study, responses=study.responses.assign(**details), objects=objects)


@pytest.mark.parametrize(
    ("settings", "a", "b"),
    [
        ({"measure": "part"}, 1, 8 / 14),
        ({"measure": "part", "part": "head"}, 0, 6 / 14),
        ({"measure": "reading"}, 0, 6 / 14),
        ({"measure": "refusal"}, 0, 2 / 16),
        ({"measure": "time"}, 2, 5),
        ({"measure": "confidence"}, 4, 3),
        ({"measure": "model", "model": "mine"}, 100, 100 * 8 / 14),
    ],
)
def test_a_measure_has_its_known_means_and_is_named_wherever_it_shows(study, settings, a, b):
    answers = study.markers.assign(x=200.0)
    analysis = Analysis(study, Settings(exclusions.Exclusions("none"), **settings), answers)
    assert [analysis.means["a"], analysis.means["b"]] == approx([a, b], rel=0.01)
    assert analysis.mean_distance["a"] < 1
    assert analysis.anova.obstacle or analysis.measure.words in analysis.sentence
    assert plots.conditions_figure(analysis, {}).layout.yaxis.title.text == analysis.measure.label
    assert analysis.measure.column in analysis.conditions
    assert exports.wide(analysis).filter(like=analysis.measure.column).iloc[:, -1].mean() == approx(b, rel=0.01)
    assert set(exports.codebook(analysis, exports.long(analysis), {})["column"]) >= {analysis.measure.column}


@pytest.fixture
def twice(study):
    """The responses under `a` and `b` become a first and a second answer to one item."""
    rows, phase = study.responses, Factor("phase", ("pre", "post"), of_trials=True)
    under_b, first = rows["item"].map(study.items["cue"]) == "b", study.items.index[::2]
    rows = rows.assign(
        item=rows["item"].replace(dict(zip(study.items.index[1::2], first, strict=True))),
        trial_phase=under_b.map({False: "pre", True: "post"}),
    )
    return replace(study, factors=(phase,), responses=rows, items=study.items.drop(columns="cue"))


def test_a_filter_keeps_one_phase(study, twice):
    everyone = exclusions.Exclusions("none")
    for phase, cue in (("pre", "a"), ("post", "b")):
        one = Analysis(twice, Settings(everyone, filters={"phase": (phase,)}))
        same = Analysis(study, Settings(everyone, filters={"cue": (cue,)}))
        assert len(one.responses) == len(study.responses) / 2
        assert one.distances["distance"].mean() == approx(same.distances["distance"].mean())
        assert f"phase: {phase}" in document.html(one, {"mine": study.markers})


def test_a_model_is_scored_against_first_answers_whatever_the_order_of_the_rows(twice):
    rows, answers = twice.analysed, {"mine": StudyPredictions(twice.markers)}
    before = Comparison(twice, rows[rows["phase"] == "pre"], answers)
    for order in (rows, rows[::-1]):
        both = Comparison(twice, order, answers)
        assert both.per_marker("mine", "energy_distance").mean() == approx(
            before.per_marker("mine", "energy_distance").mean()
        )
        assert f"{len(rows) // 2:,} later ones" in both.notes()[0]
    assert not before.notes()


def test_each_phase_has_its_own_spread_and_readings_though_the_markers_are_the_same(study, twice):
    for measure in ("mean", "reading"):
        settings = Settings(exclusions.Exclusions("none"), measure)
        apart, repeated = Analysis(study, settings), Analysis(twice, settings)
        assert list(repeated.means.values()) == approx(list(apart.means.values()))
        assert repeated.anova.table["p"].tolist() == approx(apart.anova.table["p"].tolist())
    assert "Location" in document.html(Analysis(twice, settings), {"mine": study.markers})


def test_a_trials_time_counts_once_however_many_markers_it_has(lab):
    assert len(Analysis(lab, Settings(measure="time")).measured) == len(lab.responses) / 3


@pytest.mark.parametrize("measure", ["part", "reading", "confidence", "model"])
def test_a_measure_that_the_study_lacks_says_so(lab, measure):
    one_item = Settings(measure=measure, filters={"item": ("i1",)})
    with pytest.raises(UserError, match=f"keypoints|choose a model|{measures.available()[measure].words}"):
        Analysis(lab, one_item).require_responses()


def test_catch_trials_feed_the_rules(lab):
    study = replace(lab, participants=lab.participants.assign(catch=pd.Series({"p0": 0.25, "p1": 0.5, "p2": 1.0})))
    assert exclusions.apply(study).dropped[["participant", "reason"]].to_numpy().tolist() == [
        ["p0", "got under 50% of the catch trials right"]
    ]
    assert exclusions.apply(study, exclusions.Exclusions(catch=0.75)).dropped["participant"].tolist() == ["p0", "p1"]


def test_a_plan_written_before_the_data_runs_as_it_stands(cli, lab, lab_folder, tmp_path):
    settings = Settings(measure="refusal", contrasts=("angle: linear",))
    empty = replace(lab, responses=lab.responses[:0])
    (tmp_path / "plan.json").write_text(saved.plan(empty, settings, "plan", "vases").text())
    tables.write_csv(tidy_responses(lab), tmp_path / "data.csv")
    result = cli(
        "stats", lab_folder, "--responses", tmp_path / "data.csv", "--reopen", tmp_path / "plan.json", "--json"
    )
    assert (result.json["measure"], result.json["notes"]) == ("refusal", ["The participants are simulated."])
    assert result.json["contrasts"][0]["estimate"] == approx(
        (result.json["means"]["top"] - result.json["means"]["front"]) / 2, abs=0.01
    )
    with pytest.raises(UserError, match="no level 'back'"):
        saved.plan(empty, Settings(contrasts=("angle: top vs back",)), "plan", "vases")
