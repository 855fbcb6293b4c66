"""Our ANOVA against other programs'."""

import numpy as np
import pandas as pd
import pingouin
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.anova import anova_lm

from visipam.analysis import design, sentences
from visipam.analysis.anova import anova
from visipam.analysis.measures.recorded import TIME
from visipam.study.study import Factor

A, B = Factor("a", ("a1", "a2", "a3", "a4")), Factor("b", ("b1", "b2"))
GROUP = Factor("g", ("g1", "g2", "g3"), between=True)


def scores(within, sizes=(12,), seed=0):
    random = np.random.default_rng(seed)
    cells = pd.DataFrame(design.cells(within), columns=[factor.name for factor in within])
    groups = np.repeat(GROUP.levels[: len(sizes)], sizes)
    rows = pd.DataFrame({"participant": [f"p{n}" for n in range(len(groups))], "g": groups}).merge(cells, how="cross")
    values = random.normal(size=(len(groups), len(cells))) @ random.normal(size=(len(cells), len(cells)))
    return rows.assign(distance=(values + random.normal(size=len(cells))).ravel()).sample(frac=1, random_state=seed)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("factors", [(A,), (A, B)])
def test_within_factors_agree_with_pingouin(factors):
    rows = scores(factors)
    names = [factor.name for factor in factors]
    theirs = pingouin.rm_anova(rows, dv="distance", within=names, subject="participant", correction=True)
    ours = anova(rows, factors).table
    assert ours["epsilon"].min() < 0.8
    assert_allclose(
        ours[["F", "df1", "df2", "p_uncorrected", "p", "epsilon", "generalized_eta2"]].to_numpy(float),
        theirs[["F", "ddof1", "ddof2", "p_unc", "p_GG_corr", "eps", "ng2"]].to_numpy(float),
    )


def test_equal_groups_agree_with_pingouin():
    rows = scores([A], (6, 6, 6))
    theirs = pingouin.mixed_anova(rows, dv="distance", within="a", between="g", subject="participant").iloc[[1, 0, 2]]
    ours = anova(rows, [A, GROUP]).table
    assert_allclose(
        ours[["F", "df1", "df2", "p_uncorrected", "partial_eta2"]], theirs[["F", "DF1", "DF2", "p_unc", "np2"]]
    )


def test_unequal_groups_and_two_within_factors_agree_with_type_3_regressions():
    two = Factor("a", A.levels[:2])
    rows = scores([two, B], (4, 9, 6))
    ours = anova(rows, [two, B, GROUP]).table.set_index("effect")["F"]
    a, b = np.where(rows["a"] == "a1", 1, -1), np.where(rows["b"] == "b1", 1, -1)
    for effect, signs in {"": 1, "a": a, "b": b, "a × b": a * b}.items():
        contrast = rows.assign(y=rows["distance"] * signs).groupby(["participant", "g"], as_index=False)["y"].sum()
        theirs = anova_lm(smf.ols("y ~ C(g, Sum)", contrast).fit(), typ=3)["F"]
        assert ours[f"{effect} × g" if effect else "g"] == pytest.approx(theirs["C(g, Sum)"])
        if effect:
            assert ours[effect] == pytest.approx(theirs["Intercept"])


def test_whoever_lacks_a_cell_is_named_and_left_out():
    rows = scores([A, B])
    result = anova(rows.query("not (participant == 'p3' and a == 'a2' and b == 'b1')"), [A, B])
    assert result.missing.to_numpy().tolist() == [["p3", "a2, b1"]]
    assert_allclose(result.table["F"], anova(rows.query("participant != 'p3'"), [A, B]).table["F"])
    words = sentences.of_effects(result.table.assign(p_objects=np.nan), result.means, [A, B], TIME, result.participants)
    assert "(N = 11)" in words
    assert "Greenhouse–Geisser" in words


def test_an_anova_that_cannot_be_had_says_why():
    rows = scores([A, B])
    assert "(a2, b1)" in anova(rows.query("not (a == 'a2' and b == 'b1')"), [A, B]).obstacle
    assert "two participants" in anova(rows.query("participant == 'p0'"), [A, B]).obstacle
    assert anova(rows.assign(distance=3.0), [A, B]).table["p"].isna().all()
