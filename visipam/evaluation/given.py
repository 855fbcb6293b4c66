"""Anyone's predictions, from a table of `item,marker,x,y`."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.evaluation.predictions import KEYS, StudyPredictions
from visipam.io import tables
from visipam.study.responses import frames, with_known_ids
from visipam.study.study import Study

MAX_DRAWS = 5_000
MODE_BANDWIDTH = 0.02
"""Of the frame's longer side: the kernel that finds the top mode of draws."""
MAY_STRAY = 0.25
"""The share of a model's rows that may lie outside the picture, as some of a wide density's draws do."""
NO_ANSWER = -50
"""The x and y that Webb et al. write where their model gave no answer."""


def read_files(
    study: Study, files: Iterable[tuple[str, Path | bytes]], taken: Collection[str] = ()
) -> dict[str, StudyPredictions]:
    """Every model in these named files, each under a name of its own that is not `taken`."""
    found: dict[str, StudyPredictions] = {}
    for file, source in files:
        for model, answers in read_models(study, source, file).items():
            stem = name = f"{file}: {model}" if model else file
            number = 1
            while name in found or name in taken:
                name = f"{stem} ({(number := number + 1)})"
            found[name] = answers
    return found


def read_models(study: Study, source: Path | bytes, name: str) -> dict[str, StudyPredictions]:
    """By the `model` column, or under "" if there is none.

    Several rows for one marker are draws from a density. An empty x and y is no answer, which `Comparison` charges.
    """
    numeric = ["x", "y", "no_analogy"]
    table = tables.read_table(
        source, name, required=[*KEYS, "x", "y"], optional=["model"], numeric=numeric, may_be_empty=numeric
    )
    table = with_known_ids(study, table, name)
    tables.refuse(name, table["x"].isna() != table["y"].isna(), "only one of x and y is given")
    table.loc[(table[["x", "y"]].round(3) == NO_ANSWER).all(axis=1), ["x", "y"]] = np.nan
    models = table["model"].fillna("").str.strip() if "model" in table else pd.Series("", table.index)
    tables.refuse(name, (models == "") & (models != "").any(), "the model is not named")
    return {str(model): _summarised(study, rows, name) for model, rows in table.groupby(models, sort=False)}


def _summarised(study: Study, rows: pd.DataFrame, name: str) -> StudyPredictions:
    if (table := rows[rows["x"].notna()]).empty:
        model = f" of {rows['model'].iloc[0]}" if "model" in rows and rows["model"].notna().any() else ""
        raise UserError(f"{name} has no x and y in any row{model}.")
    frames.check(study, table, name, may_stray=MAY_STRAY)
    grouped = table.groupby(KEYS, sort=False)
    tables.refuse(name, grouped.cumcount() >= MAX_DRAWS, f"more than {MAX_DRAWS:,} draws for one marker, the limit")
    points = grouped[["x", "y"]].mean()
    if "no_analogy" in rows and rows["no_analogy"].notna().any():
        tables.refuse(name, ~rows["no_analogy"].fillna(0).between(0, 1), "no_analogy must be a probability from 0 to 1")
        points["no_analogy"] = rows.groupby(KEYS)["no_analogy"].mean()
    if len(points) < len(table):
        bandwidth = MODE_BANDWIDTH * max(study.frame)
        summaries = [_mode_and_spread(own[["x", "y"]].to_numpy(), bandwidth) for _, own in grouped]
        points[["mode_x", "mode_y", "spread"]] = summaries
    blanks = rows.loc[rows["x"].isna(), KEYS].value_counts().to_dict()
    return StudyPredictions(
        points.reset_index(), given_draws=table[[*KEYS, "x", "y"]].reset_index(drop=True), blanks=blanks
    )


def _mode_and_spread(draws: np.ndarray, bandwidth: float) -> tuple[float, float, float]:
    from scipy.spatial.distance import cdist

    x, y = draws[np.exp(-cdist(draws, draws, "sqeuclidean") / (2 * bandwidth**2)).sum(1).argmax()]
    return x, y, np.linalg.norm(draws - draws.mean(0), axis=1).mean()
