"""What a response's x and y must fit: an item's choices or contour, a catch item's answer."""

import numpy as np
import pandas as pd

from visipam.io.tables import listed_rows, refuse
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


def stray_warnings(study: Study, placed: pd.DataFrame, name: str) -> list[str]:
    """Placements from elsewhere are kept as they are, even where the item's way of answering would have moved them."""
    places, missed = placed[["x", "y"]].to_numpy(float), np.full(len(placed), "", object)
    for item, rows in placed.groupby("item").indices.items() if study.response_types else ():
        kind = study.response_type(str(item))
        missed[rows[np.linalg.norm(kind.nearest(places[rows]) - places[rows], axis=1) > NEAR * study.frame[0]]] = (
            kind.where
        )
    return [
        f"{name}, {listed_rows(pd.Series(missed == where, placed.index))}: the placement is not {where}."
        for where in sorted(set(missed) - {""})
    ]


def without_catch(study: Study, table: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """The rows of the other items; and, by participant, the share of catch trials that were answered rightly."""
    caught = table["item"].isin(study.catch["item"])
    rows = table[caught].merge(study.catch[["item", "answer_x", "answer_y", "tolerance"]], on="item")
    away = np.hypot((rows["x"] - rows["answer_x"]).astype(float), (rows["y"] - rows["answer_y"]).astype(float))
    right = (away <= rows["tolerance"]) & ~rows["no_analogy"]
    return table[~caught], right.astype(float).groupby(rows["participant"]).mean()
