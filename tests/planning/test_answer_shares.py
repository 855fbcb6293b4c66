"""The three examples on named answers: analysed, planned, and answered by models."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visipam import UserError, open_study
from visipam.analysis.results import Analysis
from visipam.evaluation import answer_shares
from visipam.evaluation.predictions import StudyPredictions, model_names, predict_study
from visipam.planning import power, preregistration
from visipam.planning.answers import Answers
from visipam.planning.effects import Effect
from visipam.planning.simulate import Population, Simulator, what_counts
from visipam.stimuli.picture import Picture
from visipam.stimuli.scenes import triads
from visipam.study import builder, presets, task

CROSSED = {"version": "cross-mapped"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The examples by name, in small pictures, and the scenes of one relation."""
    found = {}
    for name in ("cross-mapping", "compare-then-transfer", "triads"):
        recipe, folder = presets.preset(name), tmp_path_factory.mktemp("examples") / name
        recipe.picture_size, recipe.frame = (400, 300), (400, 300)
        if name == "cross-mapping":
            recipe.scene_sets, recipe.catch_items = recipe.scene_sets[:1], 1
        builder.save(builder.build(recipe).study, recipe.task, folder)
        found[name] = open_study(folder)
    return found


def on(study, name):
    """`item`, `marker`, `x`, `y` of each marker's answer of that name."""
    rows = [(*key, each.x, each.y) for key, own in study.answers.items() for each in own if each.name == name]
    return pd.DataFrame(rows, columns=["item", "marker", "x", "y"])


def test_shares_count_placements_on_the_markers_that_have_the_answer(saved, cli, tmp_path):
    study = saved["cross-mapping"]
    relational, lured = on(study, "relational"), pd.concat([on(study, "object"), on(study, "relational")])
    people = [relational] * 3 + [lured.drop_duplicates("item")] * 2 + [relational.assign(x=380, y=10)]
    pd.concat([each.assign(participant=n) for n, each in enumerate(people)]).to_csv(file := tmp_path / "r.csv")

    def shares(name):
        found = cli("stats", study.folder, "--responses", file, "--measure", "answer", "--answer", name, "--json").json
        return found["share"], found["anova"]

    share, anova = shares("relational")
    assert (share["all"], share["plain"], share["cross-mapped"]) == pytest.approx((0.8, 1, 0.6))
    assert anova["version"]["F"] == pytest.approx(8 / 3)
    assert shares("object")[0]["all"] == pytest.approx(0.4)
    asked = "stats", study.folder, "--responses", file
    assert cli(*asked, "--json").json["share"] == share
    assert "Choose from: relational, distractor, object, other" in cli(*asked, "--answer", "right").err


def test_a_model_is_scored_on_the_named_answers_and_gains_nothing_by_blanks(saved):
    study = saved["cross-mapping"]
    relational = on(study, "relational")
    people = pd.concat([relational] * 3 + [pd.concat([on(study, "object"), relational]).drop_duplicates("item")])
    plain = relational[relational["item"].map(study.items["version"]) == "plain"]
    models = {"all": StudyPredictions(relational), "easy only": StudyPredictions(plain)}
    table = answer_shares.table(study, people, models).set_index(["condition", "who"])
    assert table.loc[("cross-mapped", "people"), ["relational", "object"]].tolist() == [0.75, 0.25]
    assert table.loc["all", "overlap"].dropna().to_dict() == {"all": 0.875, "easy only": 0.5}
    assert np.isnan(table.at[("plain", "all"), "object"])


def test_simulated_people_give_the_stated_shares(saved):
    study, effect = saved["cross-mapping"], Effect(CROSSED, answer="relational", share=0.27, baseline=0.73)
    simulator = Simulator(Answers.of(study, predict_study(study, "same-pixel")), task.Task(), Population(0), effect)
    means = Analysis(simulator.run(1500, typical_objects=True), effect.settings).means
    assert (means["cross-mapped"], means["plain"]) == pytest.approx((0.27, 0.73), abs=0.02)


def test_power_takes_shares_and_a_preregistration_any_number_of_people(saved):
    study, effect = saved["cross-mapping"], Effect(CROSSED, answer="relational", share=0.4, baseline=0.8)
    plan = power.Plan(Answers.of(study, predict_study(study, "same-pixel")), task.Task(), effect)
    larger = plan.simulator(2)
    without = Simulator(larger.answers, larger.task, effect=effect.null)
    hits = np.array([[plan.p(each, 16, seed) <= 0.05 for each in (larger, without)] for seed in range(8)]).sum(0)
    assert (hits[0], hits[1] <= 2) == (8, True)
    with pytest.raises(UserError, match="Only one level of version has the answer 'object'"):
        power.check_testable(study, replace(effect, answer="object"))

    curve = {"holds_for": power.THESE, "times": 1, "sources": 8, "targets": 16}
    curves = pd.DataFrame({**curve, "participants": [6, 12, 300], "power": [0.5, 0.81, 1]})
    assert power.sentence(curves, effect) == (
        "If the answer is relational in 40% of trials where version is cross-mapped, and in 80% elsewhere, "
        "12 participants give a power of 80% for these objects."
    )
    files = preregistration.files(study, "s", task.Task(), {}, 1000, effect.settings, powered=(effect, curves))
    assert "With 1000, it is at least as high" in files[preregistration.DRAFT].decode()


def test_a_simulation_depends_on_the_lists_but_not_on_the_wording(saved):
    study = saved["cross-mapping"]
    assert what_counts(task.Task(), study) == what_counts(task.Task(consent="Other words.", prompt="Go"), study)
    assert what_counts(task.Task(), study) != what_counts(task.Task(lists=2), study)


def test_the_conditions_file_has_the_lists_the_catch_items_and_the_answers(saved, cli):
    study = saved["cross-mapping"]
    task.write(task.Task(lists=2), study, study.folder)
    table = pd.read_csv(io.StringIO(cli("study", "items", study.folder).out), dtype={"item": str}).set_index("item")
    assert table.groupby(["list", "version"]).size().tolist() == [4] * 4
    catch = table[table["catch"]].iloc[0]
    assert (catch.name, catch["answer_x"], catch["target_picture"]) == (
        "catch-1",
        catch["red_x"],
        catch["source_picture"],
    )
    assert table["red_object_x"].dropna().to_dict() == on(study, "object").set_index("item")["x"].to_dict()
    table = pd.read_csv(io.StringIO(cli("study", "items", saved["compare-then-transfer"].folder).out))
    assert table.groupby("phase")[["source_2_picture", "source_2_red_x"]].count().to_numpy().tolist() == [
        [16, 16],
        [0, 0],
    ]


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("compare-then-transfer", ["--effect", "examples=two examples", "--answer", "relational", "--share", 0.9]),
        ("triads", ["--model", "smerf", "--lapses", 0.1]),
    ],
)
def test_an_example_runs_through_to_a_report(saved, cli, tmp_path, name, people):
    folder, file, report = saved[name].folder, tmp_path / "simulated.csv", tmp_path / "report.html"
    assert cli("study", "simulate", folder, *people, "--participants", 16, "-o", file).status == 0
    measure = "--measure", "answer", "--answer", "relational"
    found = cli("stats", folder, "--responses", file, *measure, "--report", report, "--json").json
    assert found["anova"]["examples" if name != "triads" else "problem"]["p"] < 0.01
    assert "logistic" in found["mixed_model_formula"].lower()
    assert all(words in report.read_text("utf-8") for words in ("on the relational answer", "simulated"))


def test_smerf_takes_the_triads_from_their_pictures_and_is_offered_nowhere_else(saved, cli):
    def relational(**settings):
        shares = answer_shares.table(study, study.responses, {"smerf": predict_study(study, "smerf", **settings)})
        return shares.groupby(shares["condition"].str.partition(" /")[0])["relational"].mean().drop("all").to_dict()

    study = saved["triads"]
    assert relational() == {"across attributes": 1, "cross-mapped": 1, "richly cross-mapped": 0}
    assert relational(prior=0.05)["cross-mapped"] == 0
    assert ["smerf" in model_names(each) for each in saved.values()] == [False, False, True]
    assert "not a triad" in cli("study", "answers", saved["cross-mapping"].folder, "--model", "smerf").err
    found = cli("study", "answers", study.folder, "--model", "smerf", "--json").json["answers"][0]
    assert (found["condition"], found["who"], found["relational"]) == ("all", "smerf", pytest.approx(2 / 3))


@settings(max_examples=4)
@given(st.lists(st.fixed_dictionaries(dict.fromkeys(triads.DIMENSIONS, st.integers(1, 4))), min_size=3, max_size=3))
def test_a_triads_attributes_are_read_back_from_its_picture(figures):
    figures[0] |= {"long_axis": 2, "size": 3}
    picture = triads.scene(figures, (570, 375)).picture
    assert triads.read(picture)[0].tolist() == [[each[name] for name in triads.DIMENSIONS] for each in figures]
    with pytest.raises(UserError, match="not a triad"):
        triads.read(Picture(picture.pixels[:, ::-1]))
