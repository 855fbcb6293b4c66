"""From an export to tidy responses, by a `ColumnMap` that says which column holds what."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import headers, tables
from visipam.study import responses
from visipam.study.responses import jspsych
from visipam.study.responses.columns import PLACE, ColumnMap, is_place, roles
from visipam.study.responses.data_files import FILE_NAME, Export
from visipam.study.study import Study

SHORTEST_MS = 100
"""No one places a marker faster. A median below it means seconds, or points between thousands."""


@dataclass(frozen=True, eq=False)
class Imported:
    study: Study
    notes: list[str]
    """What was passed over or converted."""


def convert(study: Study, export: Export, found: ColumnMap) -> Imported:
    """The study with the export's responses, under the same checks as a tidy file."""
    labels = export.table[[column for column in export.table if headers.key(column) == "data"]]
    simulated = labels.apply(lambda cells: cells.str.lower() == "simulated").any(axis=None)
    sheets, export, notes = export.sheets, export.only(found.sheets), []
    if sheets:
        notes.append(responses.sheets_note([*export.sheets], [each for each in sheets if each not in export.sheets]))
    _check(study, export, found)
    name, whole = export.name, export.table
    table = _by_role(export, found, notes)
    for column, value in found.where.items():
        notes.append(f"Passed over {(whole[column] != value).sum():,} rows whose {column} is not {value!r}.")
        table, whole = table[whole[column] == value], whole[whole[column] == value]
    if found.columns["participant"] == FILE_NAME:
        notes.append("Each participant is named after their file.")
    _check_clicks(whole, found, name)
    if export.kind != "table":
        table = _trials(table, study, notes)
    if table.empty:
        raise UserError(f"{name} has no row with a placement in the matched columns.")
    for role in ("participant", "item"):
        tables.refuse(name, table[role] == "", f"{found.columns[role]} is empty")
    markers = responses.all_markers(study)
    table["item"] = responses.spelled_as(
        markers["item"].unique(), _item_ids(markers["item"], table["item"], notes), name
    )
    if found.wide:
        table = _lengthened(markers, table)
    elif "marker" not in table:
        table["marker"] = table["item"].map(markers.set_index("item")["marker"])
    numeric = [column for column in ("x", "y", *responses.DETAILS) if column in table]
    rows, table = table.index, table.reset_index(drop=True)
    table[numeric] = tables.numbers(table[numeric].set_axis(rows), name).to_numpy()
    if jspsych.saves_corners(found):
        table[["x", "y"]] += jspsych.image_sizes(whole.loc[rows], found, study.frame, name, notes) / 2
    if found.edges and "x" in table:
        left, top, right, bottom = found.edges
        table["x"] = (table["x"] - left) / (right - left) * study.frame[0]
        table["y"] = (table["y"] - top) / (bottom - top) * study.frame[1]
    if found.milliseconds and "response_time" in table:
        times = table["response_time"].set_axis(rows)
        if times.median() < SHORTEST_MS:
            cause = "too short for milliseconds. Say that the times are seconds, or write 6435 for 6.435"
            tables.refuse(name, times < SHORTEST_MS, f"{found.columns['response_time']} is {cause}", times)
        table["response_time"] /= 1000
    table["data"] = "simulated" if simulated else ""
    answered = responses.with_table(study, table.set_axis(rows), name)
    return Imported(answered, [*notes, *answered.warnings[len(study.warnings) :]])


def _check(study: Study, export: Export, found: ColumnMap) -> None:
    wide = found.wide or not found.columns.keys() & {"marker", "x", "y", "choice"}
    known = roles(study, wide=wide)
    if unknown := [role for role in found.columns if role not in known and not role.startswith(responses.ABOUT)]:
        layout = "a trial" if wide else "a marker"
        raise UserError(f"{unknown[0]!r} is no role where a row is {layout}. Use: {', '.join(known)}.")
    listed = ", ".join(export.table.columns[:60])
    for column in (*found.columns.values(), *found.where):
        if column not in export.table:
            raise UserError(f"{export.name} has no column {column!r}. It has: {listed}.")
    needed = [role for role in known if role in responses.REQUIRED or role.endswith((".x", ".y"))]
    if not study.markers["item"].duplicated().any():
        needed = [role for role in needed if role != "marker"]
    if "choice" in found.columns and not found.columns.keys() & {"x", "y"}:
        needed = [role for role in needed if not is_place(role)]
    if missing := [role for role in needed if role not in found.columns]:
        raise UserError(f"Match a column to {', '.join(missing[:12])}. {export.name} has: {listed}.")
    if found.edges and not (np.isfinite(found.edges).all() and np.subtract(found.edges[2:], found.edges[:2]).all()):
        raise UserError("The picture's left and right edges must differ, and so must its top and bottom.")


def _by_role(export: Export, found: ColumnMap, notes: list[str]) -> pd.DataFrame:
    """A column for each role, which each sheet or file fills from its own."""
    table = pd.DataFrame({role: export.table[column] for role, column in found.columns.items()})
    for role, column in found.columns.items():
        used = {
            part: found.instead.get(part, {}).get(role, "") for part in export.parts if not export.has(part, column)
        }
        for other in dict.fromkeys(used.values()) if len(export.parts) > 1 else ():
            parts = [part for part, own in used.items() if own == other]
            listed = ", ".join(parts[:4]) + (f" and {len(parts) - 4} more" if len(parts) > 4 else "")
            notes.append(
                f"In {listed}, {role} is read from {other}." if other else f"No column of {listed} holds {role}."
            )
            if other:
                table[role] = table[role].mask(np.isin(export.part_of_row, parts), export.table[other])
    return table


def _check_clicks(rows: pd.DataFrame, found: ColumnMap, name: str) -> None:
    """Where only their order says which click is which marker, one too many leaves every marker unknown."""
    read = defaultdict(set)
    for role, column in found.columns.items():
        if is_place(role) and (listed := re.fullmatch(r"(.*)\[(\d+|last)\](.*)", column)):
            read[listed[1], listed[3]].add(listed[2])
    for (start, end), numbers in read.items():
        dots = headers.key(start) == "points"
        if "last" not in numbers and (dots or len(numbers) > 1):
            cells = rows.reindex(columns=[f"{start}[{each}]{end}" for each in (1, max(map(int, numbers)) + 1, "last")])
            first, spare, last = (cells.notna() & (cells != "")).to_numpy().T
            cause = f"there are more {'dots' if dots else 'clicks'} than markers, so it is unknown which is which"
            tables.refuse(name, pd.Series(spare | (last & ~first), rows.index), cause)


def _trials(table: pd.DataFrame, study: Study, notes: list[str]) -> pd.DataFrame:
    """Without the rows of instructions, fixations and questions, once what they say of a participant is kept."""
    for role in [role for role in table if role in responses.personal(study) or role.startswith(responses.ABOUT)]:
        given = table[role].mask(table[role] == "")
        table[role] = given.fillna(given.groupby(table["participant"]).transform("first")).fillna("")
    places = table[[role for role in table if is_place(role) or role == "choice"]]
    answered = ~places.isin(["", "null", "None", "[]"]).all(axis=1)
    trials = pd.MultiIndex.from_frame(table[["participant", "item"]])
    missed = ~answered & (table["item"] != "") & ~trials.isin(trials[answered.to_numpy()])
    if others := int((~answered & ~missed).sum()):
        notes.append(f"Passed over {others:,} rows with no placement, such as instructions and fixations.")
    if missed.any():
        notes.append(f"Passed over {tables.listed_rows(missed)}: an item is named there, but has no placement.")
    return table[answered]


def _item_ids(items: pd.Series, cells: pd.Series, notes: list[str]) -> pd.Series:
    """File names as ids: `img/7.png` as 7, and `source_7.png` too if all the names differ only in that number."""
    if cells.isin(items).any() or not cells.str.contains(r"\.[A-Za-z]{3,4}$").all():
        return cells
    stems = cells.str.replace(r"^.*[/\\]|\.[A-Za-z]{3,4}$", "", regex=True)
    pieces = stems.str.extract(r"^(\D*)(\d+)(\D*)$")
    if not stems.isin(items).any() and pieces[1].notna().all() and len(pieces[[0, 2]].drop_duplicates()) == 1:
        stems = pieces[1].rename(cells.name)
    notes.append(f"Items are read from file names: {cells.iloc[0]} is item {stems.iloc[0]}.")
    return stems


def _lengthened(markers: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """A row for each marker of each trial, in the file's order."""
    parts = []
    table = table.assign(position=np.arange(len(table)))
    own = [role for role in table if is_place(role) and "." in role]
    for marker, rows in markers.groupby("marker", sort=False):
        place = {part: table.get(f"{marker}.{part}", "") for part in PLACE}
        part = table.drop(columns=own).assign(marker=marker, **place)
        parts.append(part[part["item"].isin(rows["item"]) | (part["x"] != "")])
    return pd.concat(parts).sort_values("position", kind="stable")
