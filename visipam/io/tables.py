"""Tables as people save them: the one reader of CSV, TSV and xlsx files, and the one writer of CSV."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import delimited, files, headers, workbooks
from visipam.io.delimited import MAX_COLUMNS
from visipam.io.text import decoded

MAX_MB = 100

_FORMULA = r"'*[ \t\r\n]*[=+\-@]"
_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "-")
_TRUE, _FALSE = (
    ("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai"),
    ("false", "f", "no", "n", "0", "0.0", "falsch", "faux"),
)


def read_table(
    source: Path | bytes,
    name: str = "",
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    numeric: Sequence[str] = (),
    may_be_empty: Sequence[str] = (),
) -> pd.DataFrame:
    """Every column of a file's one table, indexed by the row numbers that a spreadsheet shows.

    `required` and `optional` columns get those names, whatever their letter case, punctuation and unit in the file.
    `numeric` ones are floats, NaN where empty; all others are text, "" where empty. A required column has no empty
    cell unless it is in `may_be_empty`. Titles above the header, blank rows and repeated headers are passed over.
    """
    name = name or (source.name if isinstance(source, Path) else "The table")
    found, _ = read_sheets(source, name, required=required, optional=optional, numeric=numeric)
    if len(found) > 1:
        sheets = " and in ".join(f"sheet {title!r}" for title in list(found)[:3])
        raise UserError(f"{name} has a table in {sheets}. Put all the rows in one sheet.")
    (table,) = found.values()
    check_filled(table, name, [column for column in required if column not in may_be_empty])
    return table


def read_sheets(
    source: Path | bytes,
    name: str,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    numeric: Sequence[str] = (),
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """By title, each sheet that has the `required` columns and some rows; and the titles of the others that have rows.

    Columns are as `read_table` gives them. A text file is one sheet, whose title is "".
    """
    data = read_bytes(source, name)
    sheets: dict[str, Iterable[list[str]]]
    if workbooks.is_workbook(data):
        sheets = {**workbooks.sheets(data, name)}
        above = {title: delimited.find_header(rows, required) for title, rows in sheets.items()}
    else:
        text = decoded(data, name)
        separator = delimited.sniff(text, required)
        above = {"": (header := delimited.find_header(delimited.sample(text, separator), required))}
        sheets = {"": delimited.split(text, separator, name, header.row if header else 0)}
    filled = {title: header for title, header in above.items() if header}
    if not filled:
        raise UserError(f"{name} is empty.")
    best = max(filled.values(), key=lambda header: (header.found, len(header.cells)))
    if missing := [column for column in required if not headers.find(best.cells, [column])]:
        seen = ", ".join(cell[:30] for cell in best.cells[:20])
        raise UserError(f"{name} has no column {' or '.join(missing)}. Row {best.row} holds: {seen}.")
    found = {}
    for title, header in filled.items():
        if header.found == best.found:
            where = f"{name}, sheet {title!r}" if len(filled) > 1 else name
            table = _frame(sheets[title], header.row, where, [*required, *optional, *numeric])
            if len(table := _below(table, header.row, where, numeric)):
                found[title] = table
    if not found:
        raise UserError(f"{name} has a header but no rows.")
    return found, [title for title, header in filled.items() if header.found < best.found]


def stacked(parts: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The rows of several sheets or files as one table, indexed by "part:row". One alone stays as it is.

    A column has the spelling of the first part that has it.
    """
    if len(parts) == 1:
        return next(iter(parts.values()))
    titles: dict[str, None] = {}
    labelled = []
    for label, part in parts.items():
        own = list(part)
        if not titles.keys() >= set(own) and len(set(alike := headers.respelled(own, list(titles)))) == len(own):
            own = alike
        titles |= dict.fromkeys(own)
        labelled.append(part.set_axis(own, axis=1).set_axis(f"{label}:" + part.index.astype(str)))
    table = pd.concat(labelled)
    return table.fillna(dict.fromkeys(table.select_dtypes(exclude="number"), ""))


def check_filled(table: pd.DataFrame, name: str, columns: Iterable[str]) -> None:
    for column in columns:
        refuse(name, table[column].isna() | (table[column] == ""), f"{column} is empty")


def _below(table: pd.DataFrame, header_row: int, name: str, numeric: Sequence[str]) -> pd.DataFrame:
    numeric = [column for column in numeric if column in table]
    above, table = table.loc[:header_row], table.loc[header_row + 1 :]
    if numeric:
        is_data = above[numeric].apply(lambda cells: cells.str.fullmatch(_NUMBER)).all(axis=1)
        refuse(name, is_data, "data above the header")
    table[numeric] = numbers(table[numeric], name)
    return table


def read_bytes(source: Path | bytes, name: str) -> bytes:
    if (source.stat().st_size if isinstance(source, Path) else len(source)) > MAX_MB * 1e6:
        raise UserError(f"{name} is larger than {MAX_MB} MB, the limit for a table.")
    return source.read_bytes() if isinstance(source, Path) else source


def to_csv(table: pd.DataFrame) -> str:
    """CSV, to be saved as UTF-8. Text that a spreadsheet would run gets a leading ', which `read_table` removes."""
    safe = table.copy(deep=False)
    for position, (_, cells) in enumerate(table.items()):
        if not pd.api.types.is_numeric_dtype(cells):
            texts = cells.astype("str")
            if changes := {text: _defused(text) for text in texts.dropna().unique() if _defused(text) != text}:
                safe.isetitem(position, texts.map(changes).fillna(texts))
    write = partial(safe.to_csv, index=False, header=[_defused(str(name)) for name in table], lineterminator="\n")
    text = write()
    if "\r" in text:  # unquoted, it would end a row
        text = write(quoting=csv.QUOTE_ALL)
    return text if text.isascii() else "\ufeff" + text  # without the mark, Excel reads a local code page


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Save `to_csv`'s text, whole or not at all."""
    files.write(path, to_csv(table))


def refuse(name: str, faulty: pd.Series, cause: str, values: pd.Series | None = None) -> None:
    """Raise a `UserError` that lists the rows where `faulty` is true, if there are any, and the first one's value."""
    if not faulty.any():
        return
    example = "" if values is None else f" ({str(values[faulty.to_numpy(bool)].iloc[0])[:80]!r})"
    raise UserError(f"{name}, {listed_rows(faulty)}{example}: {cause}.")


def refuse_sum(points: np.ndarray, last_row: str) -> None:
    if len(points) > 3 and points[-1].all() and np.allclose(points[-1], points[:-1].sum(0), rtol=1e-3, atol=0):
        raise UserError(f"{last_row} is the sum of the rows above it, and not a point. Remove it.")


def listed_rows(chosen: pd.Series) -> str:
    rows = chosen.index[chosen.to_numpy(bool)].unique()
    more = f" and {len(rows) - 8:,} more" if len(rows) > 8 else ""
    return f"{'rows' if len(rows) > 1 else 'row'} {', '.join(map(str, rows[:8]))}{more}"


def flags(cells: pd.Series, name: str) -> pd.Series:
    """A text column of yes and no, however spelled, as booleans that are missing where it is empty."""
    words = cells.str.lower()
    refuse(name, ~words.isin([*_TRUE, *_FALSE, *_MISSING]), f"{cells.name} must be true or false", cells)
    return words.isin(_TRUE).astype("boolean").mask(words.isin(_MISSING))


def numbers(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    """Text columns as floats. They share one decimal mark, a point or a comma."""
    texts = {column: cells[column].mask(cells[column].str.lower().isin(_MISSING)) for column in cells}
    if not all(text.dropna().str.fullmatch(_NUMBER).all() for text in texts.values()):
        texts = _with_decimal_points(texts, name)
    table = pd.DataFrame(index=cells.index)
    for column, text in texts.items():
        refuse(name, text.notna() & ~text.str.fullmatch(_NUMBER), f"{column} is not a number", cells[column])
        table[column] = text.astype(float)
        refuse(name, np.isinf(table[column]), f"{column} is too large", cells[column])
    return table


def _with_decimal_points(texts: dict[str, pd.Series], name: str) -> dict[str, pd.Series]:
    """1,234 is read as the other numbers say: 12,5 shows a decimal comma, and 12.5 a comma between thousands."""

    def grouped(mark: str) -> str:
        return rf"[+-]?[1-9][0-9]{{0,2}}(?:[{mark} ][0-9]{{3}})+"

    def shows_decimal(mark: str) -> bool:
        return any(
            (text.str.fullmatch(rf".*[{mark}][0-9]+(?:[eE].*)?") & ~text.str.fullmatch(grouped(mark))).any()
            for text in texts.values()
        )

    texts = {column: text.str.normalize("NFKC").str.replace("−", "-") for column, text in texts.items()}
    comma, point = shows_decimal(","), shows_decimal(".")
    thousands, decimal = (".", ",") if comma else (",", ".")
    for column, text in texts.items():
        if comma == point:
            unclear = text.str.fullmatch(grouped(",") + "|" + grouped("."))
            cause = f"the mark in {column} may stand for decimals or for thousands. Write 1234.5 or 1.2345"
            refuse(name, unclear & (comma or text.str.contains(",")), cause, text)
        has_groups = text.str.fullmatch(rf"{grouped(thousands)}(?:[{decimal}][0-9]*)?")
        texts[column] = text.mask(has_groups, text.str.replace(f"[{thousands} ]", "", regex=True)).str.replace(",", ".")
    return texts


def _defused(text: str) -> str:
    return f"'{text}" if re.match(_FORMULA, text) and not re.fullmatch(_NUMBER, text) else text


def trimmed(cells: pd.Series) -> pd.Series:
    """Text as it is compared: without spaces around it, with whole accents, and without `to_csv`'s leading '."""
    cells = cells.str.strip()
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFC")
    if cells.str.startswith("'").any():
        cells = cells.str.replace(f"^'({_FORMULA})", r"\1", regex=True)
    return cells


def _frame(rows: Iterable[list[str]], header_row: int, name: str, known: Sequence[str]) -> pd.DataFrame:
    """The trimmed text of the rows that are neither blank nor the header, those above it included."""
    records: list[tuple[str, ...]] = []  # the garbage collector stops watching a tuple of text, but not a list
    width = 0
    for record in rows:
        records.append(tuple(record))
        width = max(width, len(record))
        workbooks.check_cells(len(records) * max(width, 10), name)
    if width > MAX_COLUMNS:
        raise UserError(f"{name} has more than {MAX_COLUMNS:,} columns, the limit for a table.")
    padded = [record + ("",) * (width - len(record)) for record in records]
    grid = pd.DataFrame(padded, index=pd.RangeIndex(1, len(records) + 1, name="row"), dtype="str").apply(trimmed)
    header, below, filled = grid.loc[header_row], grid.index > header_row, grid != ""
    cause = "more cells than the header has. Put quotes around text, or a number, that holds the separator"
    heading = records[header_row - 1]
    spilled = filled.iloc[:, len(heading) :].any(axis=1)
    if not heading[-1]:  # where every line ends in a separator, a shifted row spills only an empty cell
        spilled |= filled.any(axis=1) & np.array([len(record) > len(heading) for record in records])
    refuse(name, spilled & below, cause)

    named = header[header != ""]
    repeats = grid
    for column, title in named.str.lower().items():
        repeats = repeats[repeats[column].str.lower() == title]
    more = [header_row + 1, header_row + 2]  # Qualtrics adds a row of questions, and one of ids
    is_qualtrics = more[1] in grid.index and grid.loc[more[1]].str.startswith('{"ImportId"').any()
    grid = grid.loc[filled.any(axis=1) & ~grid.index.isin([*repeats.index, *more * int(is_qualtrics)]), named.index]
    titles = pd.Index(headers.respelled(list(named), known))
    if twice := [title for title in titles[titles.duplicated()] if title in known]:
        raise UserError(f"{name} has two columns named {twice[0]}.")
    grid.columns = titles.where(~titles.duplicated(), titles + " (column " + (named.index + 1).astype(str) + ")")
    return grid
