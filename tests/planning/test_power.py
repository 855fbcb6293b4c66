import hashlib
from functools import partial

import pytest
from pytest import approx

from visipam import UserError
from visipam.planning import power
from visipam.planning.answers import Answers
from visipam.planning.effects import Effect
from visipam.study import builder
from visipam.study.spec import Vary
from visipam.study.task import Task


def test_the_curve_for_spread_agrees_with_whole_simulated_studies(rolled, blobs):
    plan = power.Plan(Answers.of(rolled, blobs(rolled, {0: 1})), Task(), Effect({"target_roll": "180"}, spread=1.4))
    curves = power.curves(plan, runs=60)
    found = power.checked(plan, power.needed(curves).query("times == 1"), runs=40)
    assert found["power"].tolist() == approx(found["simulated"].tolist(), abs=0.2)
    at_most = curves[curves["participants"] == found["participants"].min()].set_index(["holds_for", "times"])["power"]
    assert at_most[power.NEW, 1] < at_most[power.NEW, 4]


def test_a_models_own_difference_between_the_levels_is_not_counted(rolled, blobs):
    answers = Answers.of(rolled, blobs(rolled, {0: 1}))
    inverted = rolled.markers["item"].map(rolled.items["target_roll"]) == "180"
    answers.draws[inverted] = 1.5 * answers.draws[inverted] - 50
    plan = power.Plan(answers, Task(), Effect({"target_roll": "180"}, shift=0.01))
    simulator = plan.simulator()
    assert sum(plan.p(simulator, 16, seed) <= 0.05 for seed in range(20)) <= 3


def test_the_curve_for_location_agrees_with_whole_simulated_studies(picture_spec, blobs):
    changes = {"vary": Vary(mirror=[False, True]), "factors": [], "pairs": "same", "markers_per_item": 1}
    study = builder.build(picture_spec.spec.model_copy(update=changes), picture_spec.folder).study
    plan = power.Plan(Answers.of(study, blobs(study, {0: 1})), Task(), Effect({"mirror": "true"}, shift=4))
    needed = power.needed(power.curves(plan, runs=50))
    assert needed["participants"].is_monotonic_decreasing
    found = power.checked(plan, needed.head(1), runs=40).iloc[0]
    assert found["power"] == approx(found["simulated"], abs=0.2)
    assert found["false_alarms"] <= 0.15


def test_location_is_refused_where_the_items_differ(small):
    with pytest.raises(UserError, match="their items differ"):
        power.check_testable(small, Effect({"consistency": "same"}, shift=5))


def test_the_preregistered_plan_runs_as_it_stands_and_the_hashes_are_the_files(rolled, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(power, "curves", partial(power.curves, runs=10))
    builder.save(rolled, Task(), folder := tmp_path / "study")
    common = (folder, "--model", "same-pixel", "--participants", 24)
    effect = ("--effect", "target_roll=180", "--spread", 1.4)
    made = cli(
        "study", "preregister", *common, *effect, "--contrast", "target_roll: 180 vs 0", "-o", tmp_path / "prereg"
    )
    assert made.status == 0, made.err
    draft = (tmp_path / "prereg" / "preregistration.md").read_text(encoding="utf-8")
    others = [file for file in (tmp_path / "prereg").iterdir() if file.suffix != ".md"]
    assert len(others) == 3
    assert all(f"| {file.name} | {hashlib.sha256(file.read_bytes()).hexdigest()} |" in draft for file in others)
    for words in (
        "hint, between participants: yes, no",
        "of the catch trials",
        "scatter 1.4 times",
        "no real responses",
    ):
        assert words in draft

    cli("study", "simulate", *common, *effect, "--lapses", 0, "-o", tmp_path / "sim.csv")
    plan = ("--reopen", tmp_path / "prereg" / "plan.json")
    result = cli("stats", folder, "--responses", tmp_path / "sim.csv", *plan, "--json").json
    assert result["anova"]["target_roll"]["p"] < 0.01
    assert result["contrasts"][0]["p"] == approx(result["anova"]["target_roll"]["p"], abs=1e-3)


def test_a_preregistered_model_keeps_its_settings(cli, tmp_path):
    asked = "--model", "visipam-2023", "--set", "parts=2"
    assert cli("study", "preregister", "demo", "--participants", 8, *asked, "-o", tmp_path / "plan").status == 0
    (plan,) = (file for file in (tmp_path / "plan").glob("*.json") if "Preregistered" in file.read_text())
    reopened = cli("stats", "demo", "--reopen", plan, "--measure", "model", "--json").json
    assert reopened["anova"] == cli("stats", "demo", *asked, "--measure", "model", "--json").json["anova"]
