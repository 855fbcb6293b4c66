"""The mixed models, on simulated studies. tests/report/test_r.py holds them to R's lme4."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.simulated import designed, trials

from visipam import UserError
from visipam.analysis import intercepts, measures, mixed
from visipam.analysis.results import Analysis
from visipam.study.study import Factor

MEASURES = measures.available()
ANGLE = Factor("angle", ("front", "side", "top"))
CUE = Factor("cue", ("a", "b"))


def simulate(rows, factor, random, effect=0.0):
    """Participants, sources and targets each have their own effect at each level."""
    level = pd.factorize(rows[factor.name])[0]
    values = effect * (level == 1) + random.normal(0, 0.3, len(rows))[pd.factorize(rows["item"])[0]]
    for unit in ("participant", "source_object", "target_object"):
        codes = pd.factorize(rows[unit])[0]
        values += random.normal(0, 0.7, len(rows))[codes] + random.normal(0, 0.5, (len(rows), 3))[codes, level]
    return rows.assign(distance=random.normal(values, 1), refused=random.logistic(values) > 0)


@pytest.mark.parametrize("measure", ["mean", "refusal"])
def test_the_order_of_the_levels_changes_nothing(measure):
    rows = simulate(trials(designed([ANGLE], 4, 3), 8), ANGLE, np.random.default_rng(0), effect=1.0)
    orders = (ANGLE, Factor("angle", ("side", "top", "front")))
    first, second = (mixed.fit(mixed.specify(rows, [each], MEASURES[measure])).table for each in orders)
    assert second[["F", "df2"]].to_numpy() == approx(first[["F", "df2"]].to_numpy(), rel=2e-3)


def test_a_condition_in_which_nobody_refuses_is_found_to_differ_and_so_is_an_effect_beside_it():
    size, random = Factor("size", ("small", "large")), np.random.default_rng(0)
    rows = trials(designed([CUE, size], 5, 5), 8)
    chance = (rows["cue"] == "b") * np.where(rows["size"] == "large", 0.6, 0.15)
    model = mixed.specify(rows.assign(refused=random.random(len(rows)) < chance), [CUE, size], MEASURES["refusal"])
    cue, beside, both = mixed.fit(model).table["p"]
    assert cue < 0.001 < 0.5 < both
    assert beside < 0.05


@pytest.mark.parametrize("measure", ["mean", "refusal"])
def test_a_fit_that_has_not_converged_gives_no_result(measure, monkeypatch):
    monkeypatch.setattr(intercepts, "MOST_STEPS", 3)
    rows = simulate(trials(designed([CUE], 4, 4), 8), CUE, np.random.default_rng(0))
    with pytest.raises(UserError, match="did not converge"):
        mixed.fit(mixed.specify(rows, [CUE], MEASURES[measure]))


def test_a_variance_that_runs_away_is_not_reported_as_no_effect():
    rows = trials(designed([CUE], 3, 12), 8)
    refused = (rows["target_object"] == "t0") & (rows["number"] < 6)
    with pytest.raises(UserError, match="did not converge"):
        mixed.fit(mixed.specify(rows.assign(refused=refused), [CUE], MEASURES["refusal"]))


def test_the_published_interaction_is_not_shown_to_hold_for_new_objects(published):
    """These are also what lmerTest 3.1-3 gives, from the public archive's redo.R."""
    table = mixed.of(Analysis(published)).table
    assert table["F"].tolist() == approx([173.15, 0.1906, 3.965], rel=1e-3)
    assert table["df2"].tolist() == approx([27.9, 17.7, 13.65], rel=0.01)


@pytest.mark.parametrize("measure", ["mean", "refusal"])
def test_false_alarms_are_rare_though_objects_differ_and_an_effect_is_found(measure):
    rows, random = trials(designed([CUE], 5, 5), 8), np.random.default_rng(0)

    def rate(effect, studies):
        models = (mixed.specify(simulate(rows, CUE, random, effect), [CUE], MEASURES[measure]) for _ in range(studies))
        return np.mean([mixed.fit(model).table["p"][0] < 0.05 for model in models])

    assert rate(0, 30) <= 0.1
    assert rate(2.5, 8) >= 0.75


def test_what_cannot_be_modelled_says_why():
    rows = simulate(trials(designed([CUE, ANGLE]), 4), CUE, np.random.default_rng(0))
    for table, words in [
        (rows.query("number < 2"), "3 participants"),
        (rows.query("cue == 'a' or angle != 'top'"), "Some conditions have no responses"),
        (rows.assign(distance=1.0), "the same in every response"),
    ]:
        with pytest.raises(UserError, match=words):
            mixed.specify(table, [CUE, ANGLE], MEASURES["mean"])
