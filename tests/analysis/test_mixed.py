"""The mixed models, against R's lme4 and against simulated studies. fixtures/lme4/fit.R remakes what R gave."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from support.simulated import designed, trials

from visipam import UserError
from visipam.analysis import measures, mixed
from visipam.analysis.results import Analysis
from visipam.study.study import Factor

MEASURES = measures.available()
LME4 = Path(__file__).parent / "fixtures" / "lme4"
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


@pytest.mark.parametrize(("measure", "tolerance"), [("mean", 2e-3), ("refusal", 3e-2)])
def test_the_fit_is_lme4s(measure, tolerance):
    fit = mixed.fit(mixed.specify(pd.read_csv(LME4 / "simulated.csv"), [ANGLE], MEASURES[measure]))
    theirs = pd.read_csv(LME4 / "fitted.csv").set_index("measure").loc[measure]
    assert fit.model.formula == theirs["formula"]
    assert fit.coefficients["estimate"].tolist() == approx(theirs[["c1", "c2"]].tolist(), rel=tolerance)
    assert fit.coefficients["se"].tolist() == approx(theirs[["se1", "se2"]].tolist(), rel=tolerance)
    assert fit.table["F"][0] == approx(theirs["F"], rel=2 * tolerance)
    assert fit.table["df2"][0] == (approx(theirs["df2"], rel=0.02) if measure == "mean" else 4)


def test_the_published_data_give_lmertests_figures(published):
    """Those of lmerTest 3.1-3, from the public archive's redo.R."""
    table = mixed.of(Analysis(published)).table
    assert np.sqrt(table["F"]).tolist() == approx([12.096, 0.227, 1.764], abs=2e-3)
    assert table["df2"].tolist() == approx([13.99, 10.39, 8.83], abs=0.02)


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


def test_a_mac_without_openmp_is_told_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "gpboost.py").write_text("raise OSError('Library not loaded: libomp.dylib')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "gpboost", raising=False)
    with pytest.raises(UserError, match="brew install libomp"):
        mixed.fit(mixed.specify(pd.read_csv(LME4 / "simulated.csv"), [ANGLE], MEASURES["refusal"]))
