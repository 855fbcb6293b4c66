"""Tidy responses, checked against a study. A row that can't be trusted stops the reading, and is named."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from visipam.io import tables
from visipam.io.tables import refuse
from visipam.study import phases
from visipam.study.responses import frames, people, places
from visipam.study.study import Study

IDS = ["participant", "item", "marker"]
REQUIRED = [*IDS, "x", "y"]
DETAILS = [
    *("trial", "response_time", "confidence", "trial_block", "marker_order", "window_width", "window_height"),
    "trial_session",
]
"""Optional numbers about a trial."""
LABELS = ["pointer_type", "trial_phase"]
"""Optional words about a trial."""
ABOUT = ("question.", "link.")
"""How the columns begin that hold a participant's answers to the lab's questions, and their link's parameters."""

LONGEST_SECONDS = 300
"""A median response time above it gets a warning."""


def with_responses(study: Study, source: Path | bytes, name: str = "") -> Study:
    """The study with a file's responses in place of its own, and without the lists that excluded some of its own.

    Of a workbook, every sheet that has the columns is read.
    """
    name = name or (source.name if isinstance(source, Path) else "The responses")
    sheets, others = tables.read_sheets(
        source,
        name,
        required=IDS if len(study.choices) else REQUIRED,
        optional=["no_analogy", "choice", *LABELS, *personal(study), "data", "model", *ABOUT],
        numeric=["x", "y", *DETAILS],
    )
    table = tables.stacked(sheets)
    tables.check_filled(table, name, IDS)
    answered = with_table(study, table, name)
    if len(sheets) == 1 and not others:
        return answered
    return replace(answered, warnings=(*answered.warnings, f"{name}: {sheets_note(list(sheets), others)}"))


def sheets_note(read: list[str], others: list[str]) -> str:
    passed = f", and passed over {', '.join(map(repr, others))}" if others else ""
    return f"Read the {'sheets' if len(read) > 1 else 'sheet'} {', '.join(map(repr, read))}{passed}."


def personal(study: Study) -> list[str]:
    """The columns that say something of a participant, beside those that begin with `ABOUT`."""
    return [*study.between, "serious", "finished", *(["catch"] if len(study.catch) else [])]


def with_table(study: Study, table: pd.DataFrame, name: str) -> Study:
    """The same for a table as `read_table` gives it. A between factor that it has no column for is left out."""
    table = with_known_ids(study, table, name, catch=True)
    _check_repeats(table, name)
    table = table.assign(**{axis: np.nan for axis in "xy" if axis not in table})
    if len(study.choices):
        table = places.at_choices(study, table, name)
    said = tables.flags(table["no_analogy"], name) if "no_analogy" in table else pd.Series(False, table.index)
    said = said.fillna(False).astype(bool)
    refuse(name, table[["x", "y"]].isna().any(axis=1) & ~said, "x or y is empty, and no_analogy is not true")
    frames.check(study, table[~said & ~table["item"].isin(study.choices["item"])], name, by="participant")
    table = table.assign(no_analogy=said | study.at_home(table["x"], table["y"]))
    x0, y0, x1, y1 = study.home
    table = table.fillna({"x": (x0 + x1) / 2, "y": (y0 + y1) / 2})
    about, simulated = _participants(study, table, name), _is_simulated(table, name)
    table, catch = places.without_catch(study, table)
    if len(catch):
        about["catch"] = catch.combine_first(about["catch"]) if "catch" in about else catch
    table = table.assign(**{label: table[label].mask(table[label] == "") for label in LABELS if label in table})
    details = [column for column in (*DETAILS, *LABELS) if column in table and table[column].notna().any()]
    responses = table[[*REQUIRED, "no_analogy", *details]].reset_index(drop=True)
    warnings = [
        f"{name} has no column {each}, so that factor is left out." for each in study.between if each not in about
    ]
    if varying := [column for column in table if column.startswith(ABOUT) and column not in about]:
        warnings.append(f"{name}: left out {', '.join(varying)}, since one participant's rows differ there.")
    if simulated and "model" in table:
        models = ", ".join(table["model"].unique())
        warnings.append(f"{name}: the participants are samples of the model {models}, and not people.")
    warnings += phases.unknown(study, responses)
    warnings += places.stray_warnings(study, table[~table["no_analogy"]], name)
    if "response_time" in details and (usual := table["response_time"].median()) > LONGEST_SECONDS:
        warnings.append(f"{name}: the median response time is {usual:,.0f} seconds. Are the times in milliseconds?")
    return replace(
        study.answered_by(responses, about[about.index.isin(responses["participant"].unique())]),
        factors=tuple(factor for factor in study.factors if not factor.between or factor.name in about),
        warnings=(*study.warnings, *warnings),
        simulated=simulated,
    )


def all_markers(study: Study) -> pd.DataFrame:
    """`item`, `marker`, `x` and `y` of the items' markers, and then of the catch items'."""
    columns = ["item", "marker", "x", "y"]
    return pd.concat([part[columns] for part in (study.markers, study.catch) if len(part)], ignore_index=True)


def with_known_ids(study: Study, table: pd.DataFrame, name: str, *, catch: bool = False) -> pd.DataFrame:
    """The table with its `item` and `marker` spelled as the study spells them, and checked to be the study's."""
    markers = all_markers(study) if catch else study.markers
    table = table.assign(
        item=spelled_as(markers["item"].unique(), table["item"], name),
        marker=spelled_as(markers["marker"].unique(), table["marker"], name),
    )
    pairs = pd.MultiIndex.from_frame(table[["item", "marker"]])
    known = pairs.isin(pd.MultiIndex.from_frame(markers[["item", "marker"]]))
    refuse(name, pd.Series(~known, table.index), "this item has no such marker", table["marker"])
    return table


def spelled_as(names: Iterable[str], cells: pd.Series, name: str) -> pd.Series:
    """Each cell as the one of `names` that it stands for: Red for red, and 7.0 or 007 for 7, unless two would fit."""

    def loose(text: str) -> str:
        whole = text.removesuffix(".0")
        return whole.lstrip("0") if whole.isdecimal() else text.casefold()

    exact = pd.Series(list(names), dtype="str")
    near = exact.set_axis(exact.map(loose))
    near = near[~near.index.duplicated(keep=False)]
    exactly, nearly = set(exact), near.to_dict()
    spelled = cells.map({cell: cell if cell in exactly else nearly.get(loose(cell)) for cell in cells.unique()})
    listed = ", ".join(exact) if len(exact) <= 6 else f"{exact.iloc[0]}, {exact.iloc[1]} … {exact.iloc[-1]}"
    refuse(name, spelled.isna(), f"unknown {cells.name}. The study has {listed}", cells)
    return spelled.astype("str")


def _check_repeats(table: pd.DataFrame, name: str) -> None:
    repeats = table[table.duplicated(people.trial_keys(table), keep=False)].sort_values(IDS, kind="stable")
    cause = "duplicate trials, with the same participant, item and marker. Keep one row of each"
    refuse(name, pd.Series(True, repeats.index), cause, repeats["participant"].str.cat(repeats[IDS[1:]], ", "))
    ids = pd.Series(table["participant"].unique())
    who = ids.map(people.identity)
    for _, spellings in ids[who.duplicated(keep=False)].groupby(who):
        rows = table[table["participant"].isin(spellings)]
        if not rows.duplicated(people.trial_keys(table)[1:]).any():
            usual = rows["participant"].mode()[0]
            cause = f"the id differs from {usual!r} in letter case alone. Spell one participant one way"
            refuse(name, rows["participant"] != usual, cause, rows["participant"])


def _is_simulated(table: pd.DataFrame, name: str) -> bool:
    if "data" not in table or not (labelled := table["data"].str.lower() == "simulated").any():
        return False
    real = ~labelled.groupby(table["participant"]).transform("any")
    refuse(name, real, "the others are simulated, and can't join these. Keep them in two files", table["participant"])
    return True


def _participants(study: Study, table: pd.DataFrame, name: str) -> pd.DataFrame:
    """What the rows say of each person. It may be given on one of their rows, or on all."""
    columns = {column: table[column].mask(table[column] == "") for column in table if column.startswith(ABOUT)}
    for factor in study.factors:
        if factor.between and factor.name in table:
            cells = table[factor.name].reset_index(drop=True)
            filled = (cells != "").to_numpy()
            spelled = spelled_as(factor.levels, table[factor.name][filled], name)
            columns[factor.name] = spelled.set_axis(cells.index[filled]).reindex(cells.index).set_axis(table.index)
        if factor.between and factor.of_items:
            shown = table["item"].map(study.items[factor.name])
            given = columns.get(factor.name, shown)
            refuse(name, given.notna() & shown.notna() & (given != shown), f"this item is for another {factor.name}")
            columns[factor.name] = given.fillna(shown)
    for flag in ("serious", "finished"):
        if flag in table and flag not in (*study.between, *study.item_factors):
            columns[flag] = tables.flags(table[flag], name)
    if "catch" in table and len(study.catch):
        columns["catch"] = tables.numbers(table[["catch"]], name)["catch"]
        refuse(name, (columns["catch"] < 0) | (columns["catch"] > 1), "catch is a share, from 0 to 1")
    about = pd.DataFrame(index=pd.Index(table["participant"].unique(), name="participant"))
    for column, cells in columns.items():
        grouped = cells.groupby(table["participant"].to_numpy())
        first = grouped.transform("first")
        changes = (cells.notna() & (cells != first)).fillna(False)
        if column.startswith(ABOUT) and changes.any():
            continue
        refuse(name, changes, f"a participant's {column} changes", table["participant"])
        if column in study.between:
            refuse(name, first.isna(), f"{column} is empty", table["participant"])
        about[column] = grouped.first()
    return about
