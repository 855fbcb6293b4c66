"""The tests of an analysis in sentences, with the means and their directions, as a Results section has them."""

import statistics
from collections.abc import Sequence

import numpy as np
import pandas as pd

from visipam.analysis import design, style
from visipam.analysis.measures import Measure
from visipam.study.study import Factor

_MOST_MEANS = 8
"""An interaction of more conditions than this is left to the table."""


def of_effects(
    table: pd.DataFrame, means: np.ndarray, factors: Sequence[Factor], measure: Measure, participants: int
) -> str:
    """`table` is `Analysis.effects`, and `means` has each condition's, in the order of `design.cells`."""
    sizes = " × ".join(f"{len(each.levels)} ({style.words(each.name)}: {', '.join(each.levels)})" for each in factors)
    between = sum(factor.between for factor in factors)
    kind = "repeated-measures" if not between else "mixed" if between < len(factors) else "between-participants"
    if measure.spread:
        pairs = "two participants' placements" + ("" if measure.name == "mean" else " in the same cluster")
        opening = (
            f"We tested spread in a {sizes} {kind} design (N = {participants}), on the log distances between {pairs}. "
            "Each M is the typical distance between two people."
        )
    else:
        opening = f"For {measure.words}, we ran a {sizes} {kind} ANOVA (N = {participants})."
        if (table["epsilon"] < 0.9995).any():
            opening += " Degrees of freedom are Greenhouse–Geisser corrected."
    cells = pd.DataFrame(design.cells(factors), columns=[factor.name for factor in factors]).assign(M=means)
    effects = {design.label(effect): list(effect) for effect in design.effects(factors)}
    findings = [_finding(row, cells, effects[row["effect"]], measure) for _, row in table.iterrows()]
    return " ".join([opening, *findings, _of_objects(table)]).strip()


def of_paper(table: pd.DataFrame, participants: int) -> str:
    """Its p is not the one to go by, so only the table has it."""
    listed = "; ".join(f"{style.words(row['effect'])}, {_anova_f(row)}, {_size(row)}" for _, row in table.iterrows())
    return f"The paper's ANOVA of each participant's mean distance (N = {participants}) gave: {listed}."


def of_mixed_model(table: pd.DataFrame, logistic: bool) -> str:
    findings = "; ".join(
        f"{_verdict(p)} {_named(effect)}, {style.f(f, df1, df2)}, {style.p(p)}"
        for effect, f, df1, df2, p in table[["effect", "F", "df1", "df2", "p"]].itertuples(index=False)
    )
    return f"A {'logistic' if logistic else 'linear'} mixed model of single responses showed {findings}."


def _finding(row: pd.Series, cells: pd.DataFrame, names: list[str], measure: Measure) -> str:
    if np.isnan(row["p"]):
        return f"There was no variance with which to test the {_named(row['effect'])}."
    if measure.spread:
        test = f"{style.f(*row[['F_calibrated', 'df1_calibrated', 'df2_calibrated']])}, {style.p(row['p'])}"
    else:
        test = f"{_anova_f(row)}, {style.p(row['p'])}, {_size(row)}"
    stated, significant = f"There was {_verdict(row['p'])} {_named(row['effect'])}, {test}", row["p"] < style.ALPHA
    average = statistics.geometric_mean if measure.spread and (cells["M"] > 0).all() else "mean"
    means = cells.groupby(names, sort=False, as_index=False).agg({"M": average})
    if len(means) > _MOST_MEANS or (len(names) > 1 and not significant):
        return f"{stated}."
    if significant and len(names) == 1:
        means = means.sort_values("M", ascending=False, kind="stable")
    listed = [
        f"{' and '.join(map(design.level_words, map(style.words, names), levels))} (M = {_amount(mean, measure)})"
        for *levels, mean in means.itertuples(index=False)
    ]
    if not significant or len(names) > 1:
        return f"{stated}: {', '.join(listed)}."
    subject = "spread" if measure.spread else "the share" if measure.binary else "the mean"
    if len(listed) == 2:
        return f"{stated}: {subject} was greater for {listed[0]} than for {listed[1]}."
    return f"{stated}: {subject} was greatest for {listed[0]}, followed by {', '.join(listed[1:])}."


def _of_objects(table: pd.DataFrame) -> str:
    """Whether the significant effects hold for new objects, or are shown for these alone."""
    found = table[table["p"] < style.ALPHA]
    if found.empty:
        return ""
    if found["p_objects"].isna().all():
        return (
            "These results hold for these objects. The design doesn't allow a test of whether they hold for new ones."
        )
    said = ["These tests are of new participants and these objects. With the objects random too,"]
    for _, row in found.dropna(subset="p_objects").iterrows():
        verdict = "held for new objects" if row["p_objects"] < style.ALPHA else "was not shown to hold for new objects"
        test = style.f(row["F_objects"], row["df1_objects"], row["df2_objects"], "quasi-F")
        said.append(f"the {_named(row['effect'])} {verdict}, {test}, {style.p(row['p_objects'])};")
    return " ".join(said)[:-1] + "."


def _amount(mean: float, measure: Measure) -> str:
    return f"{mean:.1%}" if measure.binary else f"{mean:.2f} {measure.unit}".strip()


def _named(effect: str) -> str:
    return f"{style.words(effect)} interaction" if " × " in effect else f"main effect of {style.words(effect)}"


def _verdict(p: float) -> str:
    return "a significant" if p < style.ALPHA else "no significant"


def _anova_f(row: pd.Series) -> str:
    return style.f(row["F"], row["df1"] * row["epsilon"], row["df2"] * row["epsilon"])


def _size(row: pd.Series) -> str:
    return "ηp² < .01" if row["partial_eta2"] < 0.01 else f"ηp² = {style.no_zero(row['partial_eta2'])}"
