"""What a response's x and y must fit: an item's choices or contour, a catch item's answer."""

import numpy as np
import pandas as pd

from visipam.io.tables import listed_rows, refuse
from visipam.stimuli.figure import nearest_on
from visipam.study.study import Study

NEAR = 0.03
"""How far from a choice or a contour an imported placement may lie, as a share of the frame's width."""


def at_choices(study: Study, table: pd.DataFrame, name: str) -> pd.DataFrame:
    """The table with each forced choice at its exact place, whether a row names the `choice` or lies near it."""
    named = table["choice"].str.casefold() if "choice" in table else pd.Series("", table.index)
    forced = table["item"].isin(study.choices["item"]) & ((named != "") | table[["x", "y"]].notna().all(axis=1))
    rows = table[["item", "x", "y"]].assign(named=named).reset_index(drop=True)[forced.to_numpy()]
    offers = rows.reset_index(names="row").merge(study.choices, on="item", suffixes=("_given", ""))
    offers["away"] = np.hypot(offers["x"] - offers["x_given"], offers["y"] - offers["y_given"])
    fits = (offers["named"] == offers["choice"].str.casefold()) | (
        (offers["named"] == "") & (offers["away"] <= NEAR * study.frame[0])
    )
    chosen = offers[fits].sort_values("away").drop_duplicates("row").set_index("row")
    unknown = forced & ~np.isin(np.arange(len(table)), chosen.index)
    letters = ", ".join(study.choices["choice"].unique())
    refuse(name, unknown, f"this item is a forced choice, so the answer must be one of its places ({letters})")
    exact = table[["x", "y"]].to_numpy(float, copy=True)
    exact[chosen.index] = chosen[["x", "y"]]
    return table.assign(x=exact[:, 0], y=exact[:, 1])


def from_contour(contour: np.ndarray, places: np.ndarray) -> np.ndarray:
    """How far each of (M, 2) places is from the closed line through (N, 2) corners."""
    return np.linalg.norm(nearest_on(contour, places) - places, axis=1)


def contour_warnings(study: Study, placed: pd.DataFrame, name: str) -> list[str]:
    """Placements from elsewhere are kept as they are, even where the study holds answers to a contour."""
    off, places = np.zeros(len(placed), bool), placed[["x", "y"]].to_numpy(float)
    for item, rows in placed.groupby("item").indices.items() if study.contours else ():
        if item in study.contours:
            off[rows] = from_contour(study.contours[item], places[rows]) > NEAR * study.frame[0]
    if not off.any():
        return []
    return [f"{name}, {listed_rows(pd.Series(off, placed.index))}: the placement is not on the target's contour."]


def without_catch(study: Study, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The rows of the other items; and, by participant, the share of catch trials that were answered rightly."""
    caught = table["item"].isin(study.catch["item"])
    rows = table[caught].merge(study.catch[["item", "answer_x", "answer_y", "tolerance"]], on="item")
    away = np.hypot((rows["x"] - rows["answer_x"]).astype(float), (rows["y"] - rows["answer_y"]).astype(float))
    right = (away <= rows["tolerance"]) & ~rows["no_analogy"]
    return table[~caught], right.astype(float).groupby(rows["participant"]).mean()
