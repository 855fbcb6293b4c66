"""Spread about the mean beside spread about clusters, and beside the authors' own distances."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from visipam.analysis import comparisons, exclusions
from visipam.analysis.distances import MARKER
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Detail, Models, Note, Section, Table
from visipam.analysis.selection import TO_CLUSTERS

_CAPTION = (
    "A marker's placements are split in two by KMeans++ if Hartigan's dip test, along their first principal axis, "
    "gives p < .05. As in the paper, same-category markers are left whole unless the row says otherwise."
)
_HELD_OUT = (
    "Fitting shrinks any spread, so these rows test every marker, and fit its centres, on nine tenths of the "
    "participants, and measure the other tenth."
)


def blocks(analysis: Analysis, _: Models) -> Iterator[Block]:
    held_out = analysis.settings.measure == "held-out"
    analysis = analysis if analysis.measure.spread else analysis.under(measure="mean")
    table = pd.concat([by_measure(analysis), cross_validated(analysis)]) if held_out else by_measure(analysis)
    yield Table("by_measure", table, "Spread by each distance", f"{_CAPTION} {_HELD_OUT}" if held_out else _CAPTION)
    yield Detail(partial(_details, analysis))


def _details(analysis: Analysis) -> Iterator[Block]:
    if analysis.settings.measure != "held-out":
        yield Table("cross_validated", cross_validated(analysis), "Cross-validated", _HELD_OUT)
    if (agreement := agreement_with_authors(analysis)) is not None:
        yield Note(f"Our choice of which markers to split agrees with the authors' on {agreement:.1%} of them.")
    elif analysis.study.reported:
        yield Note("The authors' own figures are shown under the published exclusions, to which they belong.")
    centres = analysis.selected.merge(analysis.clusters.centres).rename(columns={"p": "dip_p"})
    split = centres[centres.duplicated(MARKER, keep=False)]
    yield Table("clusters", split.assign(cluster=split["cluster"] + 1), "The markers that were split")


def by_measure(analysis: Analysis) -> pd.DataFrame:
    """The results by each measure of distance, and from the authors' own tables where the study has them."""
    rows = []

    def add(words: str, measured: Analysis | pd.DataFrame, split: float = np.nan) -> None:
        rows.append({"distance to": words, "markers split": split, **comparisons.summary(analysis, measured)})

    def add_authors(words: str, name: str) -> None:
        if (table := _reported(analysis, name)) is not None:
            add(words, table, len(table.loc[table["clusters"] > 1, MARKER].drop_duplicates()))

    def add_clusters(words: str, other: Analysis) -> None:
        add(words, other, other.clusters.centres["cluster"].sum())

    add("the mean", analysis.under(measure="mean"), 0)
    add_authors("the mean: the authors' table", "plain")
    add_clusters("the nearest cluster", analysis.under(measure="clusters"))
    add_authors("the nearest cluster: the authors' table", "clustered")
    if analysis.study.unclustered:
        add_clusters("the nearest cluster, every marker tested", analysis.under(measure="all-clusters"))
    return pd.DataFrame(rows).astype({"markers split": "Int64"})


def cross_validated(analysis: Analysis) -> pd.DataFrame:
    rows = []
    for words, column in (("the mean", "mean"), ("the nearest cluster", "clusters")):
        measured = analysis.placements.assign(distance=analysis.held_out[column]).dropna(subset="distance")
        rows.append({"distance to": f"{words}, cross-validated", **comparisons.summary(analysis, measured)})
    return pd.DataFrame(rows)


def agreement_with_authors(analysis: Analysis) -> float | None:
    """The share of markers that we and the authors both split, or both leave whole."""
    if (table := _reported(analysis, "clustered")) is None:
        return None
    ours = analysis.under(measure="clusters").clusters.centres.groupby(MARKER).size()
    theirs = table.groupby(MARKER)["clusters"].first()
    return float((theirs.reindex(ours.index) == ours).mean())


def _reported(analysis: Analysis, name: str) -> pd.DataFrame | None:
    """The authors' distances belong to their exclusions, so they are set beside no others."""
    if name not in analysis.study.reported or analysis.kept.choice != exclusions.Exclusions("published"):
        return None
    return exclusions.with_design(analysis.study, analysis.study.reported[name]().merge(analysis.selected, on=MARKER))


CLUSTERS = Section(
    "clusters",
    "Clusters",
    blocks,
    printed=lambda analysis, models: analysis.settings.measure in TO_CLUSTERS,
    of_measure=False,
    order=40,
)
