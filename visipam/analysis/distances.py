"""The paper's measure: how far a placement, or a model's answer, is from the mean placement of its marker."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from visipam.analysis import correlation, design
from visipam.analysis.exclusions import with_design
from visipam.study.study import Factor, Study

MARKER = ["item", "marker"]


def to_mean(placements: pd.DataFrame, samples: pd.Series) -> pd.Series:
    """Each placement's distance to the mean of its sample, its own included."""
    means = placements[["x", "y"]].groupby(samples, sort=False).transform("mean")
    return np.hypot(placements["x"] - means["x"], placements["y"] - means["y"])


def to_points(placements: pd.DataFrame, points: pd.DataFrame) -> pd.Series:
    """Each placement's distance to its marker's row of `item`, `marker`, `x`, `y`. NaN where there is none."""
    own = placements[MARKER].join(points.set_index(MARKER)[["x", "y"]], on=MARKER)
    return np.hypot(placements["x"] - own["x"], placements["y"] - own["y"])


def participant_means(rows: pd.DataFrame, factors: Sequence[str], column: str = "distance") -> pd.DataFrame:
    """A row for each participant and condition: the column's mean."""
    return rows.groupby(["participant", *factors], sort=False, dropna=False)[column].mean().reset_index()


def level_means(cells: pd.DataFrame, factor: str, column: str = "distance") -> pd.Series:
    """From `participant_means`, each level's mean: over a participant's conditions first, then over participants."""
    return cells.groupby([factor, "participant"])[column].mean().groupby(factor).mean()


def overall_means(rows: pd.DataFrame, factors: Sequence[Factor], column: str) -> dict[str, float]:
    """`all`, and each level of each factor. A level whose name is taken is called `factor=level`."""
    cells = participant_means(rows, [factor.name for factor in factors], column)
    means = {"all": cells.groupby("participant")[column].mean().mean()}
    for factor in factors:
        found = level_means(cells, factor.name, column)
        for level in factor.levels:
            means[f"{factor.name}={level}" if level in means else level] = found.get(level, np.nan)
    return means


def by_marker(study: Study, responses: pd.DataFrame, distances: pd.DataFrame) -> pd.DataFrame:
    """A row for each marker: its design, the mean placement (`x`, `y`), people's mean `distance`, and the counts."""
    placed = distances.groupby(MARKER).agg(
        x=("x", "mean"), y=("y", "mean"), distance=("distance", "mean"), placements=("x", "size")
    )
    refused = responses.groupby(MARKER)["no_analogy"].sum()
    table = with_design(study, study.markers[[*MARKER, "part"]]).join(placed, on=MARKER).join(refused, on=MARKER)
    return table.fillna({"placements": 0, "no_analogy": 0}).astype({"placements": int, "no_analogy": int})


def model_distances(markers: pd.DataFrame, centres: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """Rows of `by_marker` that a model answered, with `model`: from its point to the nearest of the marker's centres.

    `centres` and `points` are `item`, `marker`, `x`, `y`.
    """
    pairs = centres.merge(points[[*MARKER, "x", "y"]].dropna(), on=MARKER, suffixes=("", "_model"))
    pairs["model"] = np.hypot(pairs["x"] - pairs["x_model"], pairs["y"] - pairs["y_model"])
    return markers.join(pairs.groupby(MARKER)["model"].min(), on=MARKER, how="inner")


def correlations(scored: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """Pearson's r over markers between people's distance and a model's: overall, in each level, and in each cell."""
    groups = [("all", scored)]
    for names in [[factor] for factor in factors] + ([list(factors)] if len(factors) > 1 else []):
        for levels, markers in scored.groupby(names, sort=False):
            groups.append((", ".join(map(design.level_words, names, levels)), markers))
    rows = []
    for label, markers in groups:
        r = correlation.pearson(markers["distance"], markers["model"].mask(markers["blank"]))
        rows.append((label, len(markers), markers["model"].mean(), r, correlation.p_value(r, len(markers))))
    return pd.DataFrame(rows, columns=["markers in", "markers", "model distance", "r", "p"])
