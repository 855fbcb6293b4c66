"""The test of spread: its false alarms, its power, and what it is made of."""

import itertools
from dataclasses import replace

import calibration
import numpy as np
import pytest
from calibration import Design
from pytest import approx
from scipy.spatial.distance import pdist
from support.simulated import analysed, designed, trials

from visipam.analysis import spread
from visipam.study.study import Factor

CUE, GROUP = Factor("cue", ("a", "b")), Factor("group", ("child", "adult"), between=True)


@pytest.mark.parametrize(
    "plan",
    [
        Design("lapses", (16,), (2,), markers=8, tails=3, lapses=0.03),
        Design("uneven refusals", (10,), (2,), markers=16, refusals=(0.05, 0.4)),
        Design("unequal groups who point apart", (14, 7), markers=6, apart=15),
    ],
    ids=lambda plan: plan.words,
)
def test_one_null_study_in_twenty_is_significant(plan):
    """Of 800 studies, a test of 10% would pass once in a thousand seeds."""
    assert 0.03 <= calibration.rate(calibration.of_spread, plan, 800, seed=0, moved=plan.apart) <= 0.07


def test_it_finds_a_wider_scatter_where_the_papers_anova_finds_one_that_is_not_there():
    plan = Design("", (20,), (2,), markers=24, refusals=(0, 0.5))
    assert calibration.rate(calibration.of_paper, replace(plan, groups=(8,)), 100, seed=0) > 0.15
    assert calibration.rate(calibration.of_spread, plan, 100, seed=0, wider=1.5) > 0.8


def test_its_parts_are_those_of_leaving_out_each_participant():
    places = np.random.default_rng(0).normal(0, 9, (5, 6, 2))
    marker, person = np.indices(places.shape[:2]).reshape(2, -1)
    found = spread.estimate(places.reshape(-1, 2), person, marker, np.zeros(30, int), 1, 1 / spread.OFFSET)

    def mean(people):
        return np.mean([np.log1p(pdist(each[list(people)])) for each in places])

    without = np.array([mean(people) for people in itertools.combinations(range(6), 5)])[::-1]
    assert found.means[0] == approx(mean(range(6)))
    assert np.sum(found.influence**2) == approx(5 * without.var())
    assert np.bincount(person, found.values) / 5 == approx(6 * mean(range(6)) - 5 * without)


@pytest.fixture(scope="module")
def scattered():
    study = designed([CUE, GROUP], 3, 3)
    rows = trials(study, 15)
    sd = np.where(rows["cue"] == "b", 12, 6)[:, None]
    return study, rows, np.random.default_rng(0).normal(150, sd, (len(rows), 2))


@pytest.mark.parametrize("measure", ["mean", "held-out"])
def test_where_a_group_points_changes_nothing_about_spread(scattered, measure):
    study, rows, places = scattered
    moved = places + np.outer(rows["group"] == "child", (12, 0))
    first, second = (analysed(study, rows, each, measure=measure) for each in (places, moved))
    assert second.mean_distance == approx(first.mean_distance)
    assert second.anova.table["p"].tolist() == approx(first.anova.table["p"].tolist(), abs=0.02)


def test_the_table_the_sentence_and_a_contrast_give_one_test(scattered):
    analysis = analysed(*scattered, contrasts=("cue: b vs a", "cue: b vs a & group: child vs adult"))
    table, contrasts = analysis.anova.table.set_index("effect").loc[["cue", "cue × group"]], analysis.contrasts
    assert contrasts["p"].tolist() == approx(table["p"].tolist())
    assert (contrasts["t"] ** 2).tolist() == approx(table["F_calibrated"].tolist())
    assert contrasts["ratio"][0] == approx(2, abs=0.25)
    assert f"= {table['F_calibrated'].iloc[0]:.2f}, p < .001: spread was greater for b" in analysis.sentence


def test_an_effect_that_one_object_carries_is_said_to_hold_for_these_objects_only(scattered):
    study, rows, places = scattered
    carries = (rows["source_object"] == "s0").to_numpy()[:, None]
    others = np.random.default_rng(1).normal(150, 6, places.shape)
    sentence = analysed(study, rows, np.where(carries, places, others)).sentence
    assert "a significant main effect of cue" in sentence
    assert "main effect of cue was not shown to hold for new objects" in sentence
