"""The data files of jsPsych, PsychoPy and the like, as one flat table of text in which columns can be matched.

jsPsych saves a trial a row, as CSV with lists and objects as JSON in the cells, or as JSON. PsychoPy saves a
participant a file, with several clicks as a list in one cell.
"""

import ast
import contextlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Literal

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import arrays, headers, tables, workbooks
from visipam.io.text import decoded

FILE_NAME, SHEET_NAME = "(file name)", "(sheet name)"
"""Columns that an export gains, for files or sheets that are named after their participant."""
MAX_LIST = 8
"""Of a longer list, such as a mouse's path, only the last value gets a column."""
MAX_DOTS = 100
"""The same for the `points` of jsPsych's image-click-response, each of which is a marker."""
_MAX_NESTED = 4 * MAX_DOTS


@dataclass(frozen=True, eq=False)
class Export:
    """`parts` has each file's rows, or each sheet's where a workbook has several. Those are the `sheets`."""

    name: str
    parts: Mapping[str, pd.DataFrame]
    sheets: tuple[str, ...] = ()

    @cached_property
    def table(self) -> pd.DataFrame:
        """Indexed by row number; for several parts, by "part:row"."""
        table = tables.stacked(self.parts).fillna("")
        table = pd.concat([part for column in table for part in _flattened(table[column])], axis=1).fillna("")
        return table.loc[:, ~table.columns.duplicated()]

    @cached_property
    def part_of_row(self) -> np.ndarray:
        return np.repeat(list(self.parts), [len(part) for part in self.parts.values()])

    @cached_property
    def filled(self) -> dict[str, tuple[str, ...]]:
        """For each part, the columns of `table` in which it has any value."""
        found = (self.table != "").groupby(self.part_of_row, sort=False).any()
        return {str(label): tuple(found.columns[row]) for label, row in zip(found.index, found.to_numpy(), strict=True)}

    def has(self, part: str, column: str) -> bool:
        """Whether a part has a column of `table`, even an empty one."""
        return column in self.filled[part] or bool(headers.find(self.parts[part], [column, re.split(r"\[", column)[0]]))

    @cached_property
    def kind(self) -> Literal["jsPsych", "PsychoPy", "table"]:
        keys = {headers.key(column) for part in self.parts.values() for column in part}
        if {"trialtype", "trialindex"} <= keys:
            return "jsPsych"
        return "PsychoPy" if "psychopyversion" in keys or any(key.endswith("thisn") for key in keys) else "table"

    def only(self, sheets: Collection[str] | None) -> "Export":
        """Without the other sheets. None keeps them all."""
        if sheets is None or set(sheets) == set(self.sheets):
            return self
        if unknown := [sheet for sheet in sheets if sheet not in self.sheets]:
            known = f"It has: {', '.join(self.sheets)}" if self.sheets else "It has just one table"
            raise UserError(f"{self.name} has no sheet {unknown[0]!r} to choose. {known}.")
        parts = {label: part for label, part in self.parts.items() if label in sheets or label not in self.sheets}
        if not parts:
            raise UserError(f"Choose at least one sheet of {self.name}.")
        return Export(self.name, parts, tuple(sheets))


def read_export(files: Mapping[str, bytes]) -> Export:
    """A sheet's label is its title or, where there are several files, "file/title"."""
    if sum(map(len, files.values())) > tables.MAX_MB * 1e6:
        raise UserError(f"The files are larger than {tables.MAX_MB} MB together. Import them a part at a time.")
    parts, sheets = {}, []
    for name, data in files.items():
        is_json = re.match(rb"(\xef\xbb\xbf)?\s*[\[{]\s*[{\"]", data)
        found = {"": _read_json(data, name)} if is_json else tables.read_sheets(data, name)[0]
        for title, part in found.items():
            label, part = name, part.assign(**{FILE_NAME: _stem(name)})
            if len(found) > 1:
                label, part = f"{name}/{title}" if len(files) > 1 else title, part.assign(**{SHEET_NAME: title})
                sheets.append(label)
            parts[label] = part
    return Export(next(iter(files)) if len(files) == 1 else f"The {len(files)} files", parts, tuple(sheets))


def _read_json(data: bytes, name: str) -> pd.DataFrame:
    """A list of trials, or one such list a line, as JATOS saves several participants. A trial counts as a row."""
    text, trials, position = decoded(data, name).strip(), [], 0
    try:
        while position < len(text):
            value, position = json.JSONDecoder().raw_decode(text, position)
            position += len(re.match(r"\s*", text[position : position + 1000])[0])  # type: ignore[index]
            value = value.get("trials", [value]) if isinstance(value, dict) else value
            trials += value if isinstance(value, list) else [value]
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} is cut off, or not JSON: {error}.") from error
    if not trials or not all(isinstance(trial, dict) for trial in trials):
        raise UserError(f"{name} is not a list of trials.")
    workbooks.check_cells(len(trials) * len({column for trial in trials for column in trial}), name)
    rows = [{column: _text(value) for column, value in trial.items()} for trial in trials]
    return pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1), dtype="str")


def _flattened(cells: pd.Series) -> list[pd.Series | pd.DataFrame]:
    """The column, and one more for each value nested in its cells. Lists of one value stand for that value."""
    nested = cells[cells.str.match(r"[\[{]|np\.\w+\(|array\(")]
    rows = [dict(_leaves(_parsed(cell), str(cells.name))) for cell in nested]
    names = {name for row in rows for name in row}
    if not names or len(names) > _MAX_NESTED:
        return [cells]
    leaves = pd.DataFrame(rows, index=nested.index, dtype="str").reindex(cells.index)
    first, last = f"{cells.name}[1]", f"{cells.name}[last]"
    if names == {first, last}:
        return [cells.mask(cells.index.isin(nested.index), leaves[first]).fillna("")]
    if first in names:
        leaves[[first, last]] = leaves[[first, last]].apply(lambda leaf: leaf.fillna(cells.drop(nested.index)))
    return [leaves] if cells.name in names else [cells, leaves]


def _parsed(cell: str) -> Any:
    """JSON, or a list as Python or NumPy prints: ['left'], [np.float64(0.1), 0.2], [0.1 0.2] or array([0.1, 0.2])."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(cell)
    numbers = re.sub(r"np\.\w+|array|[\[\](),]", " ", cell).split()
    if all(re.fullmatch(r"[-+.\deE]+", number) for number in numbers):
        return numbers
    with contextlib.suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError), arrays.PARSING:
        return ast.literal_eval(re.sub(r"np\.\w+(?=\()", "", cell))
    return None


def _leaves(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    if depth > 4:
        return
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}", depth + 1)
    elif isinstance(value, list) and value and all(isinstance(each, dict) and "src" in each for each in value):
        for each in value:  # jsPsych's free-sort: the places of the dragged images
            yield from _leaves({_stem(str(each["src"])): {"x": each.get("x"), "y": each.get("y")}}, path, depth + 1)
    elif isinstance(value, list):
        most = MAX_DOTS if headers.key(path) == "points" else MAX_LIST
        for number, inner in enumerate(value if len(value) <= most else [], 1):
            yield from _leaves(inner, f"{path}[{number}]", depth + 1)
        if value:
            yield from _leaves(value[-1], f"{path}[last]", depth + 1)
    elif depth:
        yield path, _text(value)


def _text(value: Any) -> str:
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value, default=str)


def _stem(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).stem
