"""Written items as a table: a row an item, and a column for each of its sources, views, markers, answers and factors.

In a cell, `;` parts the markers and `|` the places that share a name. A place is a name, `x y`, or a region's corners
as `x y, x y, x y`.
"""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from visipam.errors import UserError
from visipam.io import documents, tables
from visipam.io.delimited import key
from visipam.study.builder.factors import MAX_ITEMS
from visipam.study.spec_items import ItemSpec, Place, Region

SOURCES, MARKERS = ("source", "source_2", "source_3"), ("markers", "markers_2", "markers_3")
AZIMUTHS = ("azimuth", "target_azimuth")
COLUMNS = ("item", *SOURCES, "target", *AZIMUTHS, *MARKERS)
_ANSWER = re.compile(r"answer[ _:.-]+(.+)", re.IGNORECASE)
_NUMBER = r"-?[0-9]+(?:\.[0-9]*)?"


def read(source: Path | bytes, name: str = "") -> list[ItemSpec]:
    """Any column that is neither one of `COLUMNS` nor `answer_NAME` is a factor."""
    name = name or (source.name if isinstance(source, Path) else "The table")
    optional = [column for column in COLUMNS if column not in ("source", "target")]
    table = tables.read_table(source, name, required=["source", "target"], optional=optional, numeric=AZIMUTHS)
    if len(table) > MAX_ITEMS:
        raise UserError(f"{name} has {len(table):,} rows, past the limit of {MAX_ITEMS:,} items.")
    table = table.loc[:, (table.notna() & (table != "")).any()]
    return [_item(row, f"{name}, row {number},") for number, row in table.to_dict("index").items()]


def _item(row: Mapping[Any, Any], where: str) -> ItemSpec:
    optional = [column for column in row if column in (*SOURCES[1:], *MARKERS) or _ANSWER.fullmatch(column)]
    empty = [column for column in optional if row[column] == "NA"]  # as R writes it
    row = {column: cell for column, cell in row.items() if pd.notna(cell) and cell != "" and column not in empty}
    numbers = [number for number, column in enumerate(SOURCES) if column in row]
    places = [[_place(each, where) for each in _split(row.get(column, ""), ";")] for column in MARKERS]
    answers = {found[1]: row[column].split(";") for column in row if (found := _ANSWER.fullmatch(column))}
    for number, own in enumerate(places):
        if own and (number not in numbers or len(own) != len(places[0])):
            raise UserError(f"{where} {MARKERS[number]} needs a {SOURCES[number]}, and as many places as markers has.")
    for answer, cells in answers.items():
        if len(cells) != len(places[0]):
            raise UserError(
                f"{where} has the answer {answer!r} for {len(cells)} markers, but {len(places[0])} in the column "
                "markers. Name each one, and put a semicolon between them, also where one has no such answer."
            )
    markers = [
        {
            "at": [(places[number] or places[0])[index] for number in numbers] if any(places[1:]) else [first],
            "answers": {
                answer: [_place(each, where) for each in given]
                for answer, cells in answers.items()
                if (given := _split(cells[index], "|"))
            },
        }
        for index, first in enumerate(places[0])
    ]
    fields: dict[str, Any] = {
        "id": row.get("item"),
        "sources": [row[SOURCES[number]] for number in numbers],
        **{column: row.get(column) for column in ("target", *AZIMUTHS)},
        "markers": markers,
        "levels": {name: cell for name, cell in row.items() if name not in COLUMNS and not _ANSWER.fullmatch(name)},
    }
    if near := [name for name in fields["levels"] if key(name) in ("marker", "keypoints", "answer", "answers")]:
        raise UserError(f"{where} has the column {near[0]!r}. Name it markers, or answer_NAME as in answer_correct.")
    return documents.checked(ItemSpec, fields, where.rstrip(","))


def _split(cell: str, separator: str) -> list[str]:
    return [part.strip() for part in cell.split(separator) if part.strip()]


def _place(text: str, where: str) -> str | list[float] | dict[str, list]:
    if not re.fullmatch(r"[-0-9., ]+", text) or re.fullmatch(_NUMBER, text):
        return text
    if pixel := re.fullmatch(f"({_NUMBER}),? +({_NUMBER})", text):
        return [float(each) for each in pixel.groups()]
    corners = [re.fullmatch(f"({_NUMBER}) +({_NUMBER})", each) for each in _split(text, ",")]
    if len(corners) < 3 or not all(corners):
        raise UserError(f"{where} {text!r} is neither a pixel, as in 120.5 80, nor a region, as in 0 0, 90 0, 90 60.")
    return {"corners": [[float(each) for each in corner.groups()] for corner in corners if corner]}


def as_table(items: Sequence[ItemSpec]) -> pd.DataFrame:
    """What `read` reads back. It has no column that every item leaves empty."""
    table = pd.DataFrame([_row(item) for item in items], columns=None if items else ["source", "target"])
    own = [column for column in table if column not in COLUMNS]
    order = [*(column for column in COLUMNS if column in table), *sorted(own, key=lambda name: not _ANSWER.match(name))]
    return table[order].dropna(axis=1, how="all") if items else table


def _row(item: ItemSpec) -> dict[str, Any]:
    row = {"item": item.id, **dict(zip(SOURCES, item.sources, strict=False)), "target": item.target}
    for number in range(max((len(marker.at) for marker in item.markers), default=0)):
        row[MARKERS[number]] = "; ".join(written([marker.on(number)]) for marker in item.markers)
    for name in dict.fromkeys(itertools.chain(*(marker.answers for marker in item.markers))):
        row[f"answer_{name}"] = "; ".join(written(marker.answers.get(name, ())) for marker in item.markers).strip()
    return {**row, "azimuth": item.azimuth, "target_azimuth": item.target_azimuth, **item.levels}


def written(places: Iterable[Place | Region]) -> str:
    def text(place: Place | Region) -> str:
        if isinstance(place, Region):
            return ", ".join(map(text, place.corners))
        return place if isinstance(place, str) else "{:g} {:g}".format(*place)

    return " | ".join(map(text, places))
