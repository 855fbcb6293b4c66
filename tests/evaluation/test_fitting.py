"""`visipam fit`, on simulated people who answer as a cheap model does. `benchmarks/fitting.py` measures coverage."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support import planted

from visipam import UserError
from visipam.evaluation.comparison import Comparison
from visipam.evaluation.fitting import estimates, fit_settings
from visipam.evaluation.predictions import predict_with
from visipam.report import fit_words
from visipam.study.tasks.choice import Choice

STUDY = planted.design()


def fitted(study, free, by=None, model=planted.Slides):
    return fit_settings(study, study.responses, planted.choice(model), free, by)


def people(count=16, **truth):
    return planted.answered(STUDY, count, lambda row: truth)


@pytest.mark.parametrize(
    ("truth", "width", "runs"),
    [({"right": 17.3}, 4, 16), ({"stairs": 0.43}, 0.2, 25), ({"steps": 7}, 0, 16), ({"right": 9, "down": 31}, 4, 70)],
)
def test_planted_values_are_recovered_in_few_runs(truth, width, runs):
    fit = fitted(people(**truth), truth)
    for row, value in zip(fit.parameters.itertuples(), truth.values(), strict=True):
        assert row.identified and row.low <= value <= row.high <= row.low + width
        assert row.low <= row.estimate <= row.high
    assert len(fit.tried) <= runs
    assert fit.noise["blur"].tolist() == approx([10, 10], rel=0.2)


def test_an_interval_takes_in_every_value_that_gives_the_same_answers():
    study, grid = planted.design(4), np.linspace(0, 1, 501)
    shades = [planted.shade_of(*study.views(item)) for item in study.items.index]
    raised = np.array([sum(planted.Slides(stairs=value).shift(shade)[1] for shade in shades) for value in grid])
    for at in range(25, 500, 50):
        fit = fitted(planted.answered(study, 8, lambda row, at=at: {"stairs": grid[at]}, sd=3), ["stairs"])
        same = grid[raised == raised[at]]
        assert fit.parameters["low"][0] <= same.min() and same.max() <= fit.parameters["high"][0]


def test_a_densitys_own_spread_is_fitted_with_no_blur():
    fit = fitted(planted.answered(STUDY, 16, lambda row: {}, sd=14, lapses=0), ["sd"], model=planted.Spreads)
    assert fit.parameters["estimate"][0] == approx(14, rel=0.08) and fit.noise.empty


def test_lapses_are_fitted_and_do_not_move_the_estimate():
    fit = fitted(planted.answered(STUDY, 30, lambda row: {"right": 20}, lapses=0.3), ["right"])
    assert fit.parameters["estimate"][0] == approx(20, abs=1.5) and set(fit.noise["lapses"]) == {0.3}


@pytest.mark.parametrize(("free", "told"), [(["right", "idle"], [True, False]), (["right", "nudge"], [False, False])])
def test_settings_that_the_data_cannot_tell_apart_are_named(free, told):
    fit = fitted(people(right=37), free)
    assert fit.parameters["identified"].tolist() == told
    assert f"can't tell the values of {free[1]} apart" in list(fit_words.estimates(fit))[1]


def test_an_items_held_out_answer_owes_nothing_to_responses_about_its_objects():
    study = people(right=17)
    about = study.items.query("source_object == 's0' or target_object == 't0'").index
    moved = study.responses.copy()
    moved.loc[moved["item"].isin(about), "x"] += 21
    before, after = (fitted(each, ["right"]).held_out for each in (study, replace(study, responses=moved)))
    assert np.array_equal(before.densities["i0", "red"].mass, after.densities["i0", "red"].mass)
    assert (after.points["x"] - before.points["x"])[~before.points["item"].isin(about)].min() > 5
    comparison = Comparison(
        study, study.responses, {"fitted": before, "as it is": predict_with(study, planted.choice())}
    )
    assert comparison.ranked("energy_distance")[0] == "fitted"
    assert comparison.per_marker("fitted", "energy_distance").mean() == approx(0, abs=0.5)


@pytest.mark.parametrize(("by", "other"), [("age", "cue"), ("cue", "age")])
def test_a_difference_is_found_for_the_factor_that_has_it_alone(by, other):
    second = STUDY.levels(by)[1]
    study = planted.answered(STUDY, 20, lambda row: {"right": 15 + 8 * (getattr(row, by) == second)})
    fit = fitted(study, ["right"], by)
    (test,) = fit.differences.itertuples()
    assert fit.levels["estimate"].tolist() == approx([15, 23], abs=2) and test.p <= 0.001 and test.low < 8 < test.high
    assert fitted(study, ["right"], other).differences["p"][0] > 0.05


def test_levels_whose_best_values_overlap_do_not_differ_whatever_their_estimates():
    def level(best, low, high):
        return estimates.Minima(*(np.full((1001, 1), each) for each in (best, low, high)), parts=20)

    assert estimates.difference([level(0.25, 0.2, 0.3), level(0.9, 0.28, 1)], 0, 19)["p"] == 1
    apart = estimates.difference([level(0.15, 0.1, 0.2), level(0.9, 0.28, 1)], 0, 19)
    assert apart == approx({"difference": 0.75, "low": 0.08, "high": 0.9, "p": 0.001})


def test_shrinkage_brings_peoples_estimates_closer_to_their_own_values():
    truth = np.random.default_rng(0).normal(25, 3, 30)
    fit = fitted(planted.answered(STUDY, 30, lambda row: {"right": truth[row.number]}), ["right"], "participant")
    errors = fit.levels[["estimate", "own"]].sub(truth[fit.levels["level"].str[1:].astype(int)], axis=0).abs().mean()
    assert errors["estimate"] < errors["own"] and fit.differences["sd"][0] == approx(truth.std(), abs=1)


def test_forced_choices_are_fitted_as_choices():
    kind = Choice(options=[{"name": str(x), "x": x, "y": 150} for x in (100, 120, 140, 160)])
    study = replace(people(40, right=27), response_types=dict.fromkeys(STUDY.items.index, kind))
    study.responses[["x", "y"]] = kind.nearest(study.responses[["x", "y"]].to_numpy())
    fit = fitted(study, ["right"])
    assert fit.parameters["estimate"][0] == approx(27, abs=1.5)
    assert Comparison(study, study.responses, {"fitted": fit.held_out}).choices()["bits"][0] > 0.5


def test_a_study_of_one_pair_is_fitted_and_gets_no_held_out_score():
    assert fitted(planted.answered(planted.design(1), 9, lambda row: {"right": 9}), ["right"]).held_out is None


@pytest.mark.parametrize(
    ("free", "by", "cause"),
    [
        ([], None, "Name a setting of Slides to fit. It has: right"),
        (["left"], None, "no numeric setting 'left'"),
        (["right", "down", "nudge", "idle"], None, "At most 3"),
        (["right"], "height", "cue, age, participant"),
        (["right"], "age", "two participants at each"),
        (["right"], "participant", "at least four"),
    ],
)
def test_a_fit_that_cannot_be_made_says_why(free, by, cause):
    with pytest.raises(UserError, match=cause):
        fitted(people(3), free, by)


def test_the_command_fits_and_sweeps_a_users_settings(cli, demo, tmp_path):
    simulate = "study", "simulate", "demo", "--model", f"{planted.__file__}:Plain", "--set", "right=12"
    assert cli(*simulate, "--participants", 8, "--refusals", 0, "-o", tmp_path / "people.csv").status == 0
    common = "demo", "--model", f"{planted.__file__}:Plain", "--responses", tmp_path / "people.csv", "--json"
    found = cli("fit", *common, "--free", "right", "--by", "consistency", "--out", tmp_path).json
    assert found["parameters"]["right"]["low"] < 12 < found["parameters"]["right"]["high"] < 15
    assert found["model"].endswith("(fitted: right)") and found["mean_distance"]["all"] < 6
    assert (
        list(found["by"]["levels"]) == list(demo.levels("consistency"))
        and found["by"]["differences"]["right"]["p"] > 0.05
    )
    assert (tmp_path / "samples.csv").exists()
    swept = pd.DataFrame(cli("evaluate", *common, "--sweep", "right").json["sweep"])
    assert swept.loc[swept["mean_distance"].idxmin(), "right"] == 10
    assert "both given and fitted" in cli("fit", *common, "--free", "right", "right", "--set", "right=1").err
