"""Point clouds as columns of numbers: text with any common separator, or a NumPy array."""

import io
import re
from collections import Counter

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import delimited, headers, tables
from visipam.stimuli.files import limits
from visipam.stimuli.files.checks import plain_lines
from visipam.stimuli.shape import Shape

_COMMENT = re.compile(r"^[ \t]*(#(?!(DIV/0|VALUE|REF|NUM|NULL)!|NAME\?|N/A)|//)(.*)", re.MULTILINE)
"""A line that starts with a spreadsheet's #DIV/0! or #N/A is none."""
_STATISTICS = "(grand |sub)?totals?|sum|summe|somme|gesamt|mean|average|avg|mittelwert|moyenne|median|min|max|std|sd"
_SUMMARY = re.compile(rf'\n[ \t",;|]*({_STATISTICS}):?"?[ \t,;|].*', re.IGNORECASE)
_COLOR_NAMES = (("r", "g", "b"), ("red", "green", "blue"), ("diffusered", "diffusegreen", "diffuseblue"))
_OTHER_NAMES = re.compile(
    r"|unnamed0|id|index|idx|i|n|no|row|(point|vertex)(id|number)?|intensity|label|class|part|a(lpha)?"
)
_TOP = 1_000_000
"""The layout is judged within this many first characters."""


def read_array(data: bytes) -> Shape:
    if b"'|O'" in data[:256]:
        raise UserError("It holds pickled Python objects, which are not read. Save an (N, 3) array of numbers.")
    array = np.squeeze(np.lib.format.read_array(io.BytesIO(data), allow_pickle=False))
    header = list(array.dtype.names or ())
    if not header and (array.ndim != 2 or array.dtype.kind not in "fiu" or min(array.shape) < 3):
        raise UserError(f"It must be an (N, 3) array of numbers, not {array.dtype} of shape {array.shape}.")
    return _cloud(pd.DataFrame(array.T if len(array) == 3 else array), header, first_row=1)


def read_text(data: bytes) -> Shape:
    text = plain_lines(data)
    if text.count("\n") > limits.MAX_POINTS + delimited.SAMPLE_ROWS:
        limits.check_counts(points=text.count("\n"))
    if "# " in text:
        text = re.sub(r"(?<=\d)[ \t]+# .*", "", text)
    lines = text[:_TOP].split("\n")[: delimited.SAMPLE_ROWS]
    separator = delimited.sniff("\n".join(lines), numbers=True)
    start, numeric = _layout(lines, separator)
    width = len(_cells(lines[start], separator))

    def unless_a_point(comment: re.Match[str]) -> str:
        """A point may be named #4."""
        cells = _cells(comment[0], separator)
        return comment[0] if len(cells) == width and _numeric(cells) == numeric else ""

    if "#" in text or "//" in text:
        text = _COMMENT.sub(unless_a_point, text)
    table = pd.read_csv(
        io.BytesIO(_SUMMARY.sub("\n", text).encode()),
        sep=separator,
        header=None,
        names=range(width),
        usecols=numeric,
        index_col=False,
        skiprows=start,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    above = [line for line in lines[:start] if line.strip()]
    if above and above[0].strip().isdecimal():
        limits.check_whole(len(table.dropna(how="all")), int(above[0]), "points")
    return _cloud(table, _header(above, separator, width, numeric), first_row=start + 1)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for row in delimited.sample(line, separator, 1) for cell in row]


def _numeric(cells: list[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if delimited.is_number(cell)]


def _layout(lines: list[str], separator: str) -> tuple[int, list[int]]:
    """The first line of points, and the columns that hold numbers."""
    rows = [_cells(line, separator) for line in lines]
    patterns = [tuple(_numeric(row)) for row in rows]
    full = [(bool(_COMMENT.match(line)), one) for line, one in zip(lines, patterns, strict=True) if len(one) >= 3]
    if not full:
        raise UserError("No row holds three numbers. Give x, y and z on each line.")
    usual = Counter([one for commented, one in full if not commented] or [one for _, one in full]).most_common(1)[0][0]
    start = patterns.index(usual)
    if headers.is_numbering(rows[start]):
        return start + 1, list(usual)
    while start and len(rows[start - 1]) == len(rows[start]) and len(patterns[start - 1]) >= 2:
        if _COMMENT.match(lines[start - 1]) or headers.is_numbering(rows[start - 1]):
            break
        start -= 1  # a point with a faulty cell, which must not pass for a title
    return start, list(usual)


def _header(above: list[str], separator: str, width: int, numeric: list[int]) -> list[str]:
    """The names of the numeric columns. A title or a comment is no header, unless it names positions."""
    found = []
    for line in reversed(above):
        comment = _COMMENT.match(line)
        cells = _cells(comment[3] if comment else line, separator)
        if separator == delimited.SPACES:
            cells = [cell for cell in cells if not cell.startswith(("(", "["))]
        if len(cells) == width - 1 and numeric[-1] == width - 1:  # R leaves out the row names' own name
            cells.insert(0, "")
        if len(cells) > numeric[-1]:
            names = [cells[column] for column in numeric]
            if headers.places([headers.plain(name) for name in names]):
                return names
            if not comment and len(cells) == width:
                found.append(names)
    return found[0] if found else []


def _cloud(table: pd.DataFrame, header: list[str], first_row: int) -> Shape:
    table.index = pd.RangeIndex(first_row, first_row + len(table))
    table = table.dropna(how="all")
    limits.check_counts(points=len(table))
    names = [headers.plain(name) for name in header]
    if all(re.fullmatch(r"(v|var|x|col|column|field)?\d+|", name) for name in names):  # a program's numbering
        place, names = _first_three(table, unnamed=names[:1] == [""]), []
    else:
        place = _named(header, names, table)
    cells = table.iloc[:, place].set_axis(list("xyz"), axis=1)
    if any(kind.kind not in "fiu" for kind in cells.dtypes):
        cells = tables.numbers(cells.astype("str").fillna("").apply(lambda column: column.str.strip()), "Its points")
    tables.refuse("Its points", ~np.isfinite(cells).all(axis=1), "x, y or z is missing or not finite")
    points = cells.to_numpy(float)
    if len(points):
        tables.refuse_sum(points, f"Row {cells.index[-1]}")
    return Shape(points, colors=_colors(table, names, max(place) + 1))


def _counts_rows(table: pd.DataFrame) -> bool:
    """Whether the first of more than three columns is whole numbers that only rise."""
    first = table.iloc[:, 0]
    return table.shape[1] > 3 and first.dtype.kind in "fiu" and (first % 1 == 0).all() and (np.diff(first) > 0).all()


def _first_three(table: pd.DataFrame, unnamed: bool) -> list[int]:
    return [1, 2, 3] if (unnamed and table.shape[1] > 3) or _counts_rows(table) else [0, 1, 2]


def _named(header: list[str], names: list[str], table: pd.DataFrame) -> list[int]:
    """The columns named for positions, or else the only three that aren't named for something else."""
    found = headers.places(names)
    if not found:
        taken = {column for triple in headers.triples(names).values() for column in triple}
        taken |= {names.index(name) for triple in _COLOR_NAMES if set(triple) <= set(names) for name in triple}
        if len(names) > 3:
            taken |= {
                n for n, name in enumerate(names) if _OTHER_NAMES.fullmatch(name) or (n == 0 and _counts_rows(table))
            }
        found = [[column for column in range(len(names)) if column not in taken]]
    if len(found) > 1 or len(found[0]) != 3:
        listed = ", ".join(name[:30] for name in header[:20] if name)
        raise UserError(f"Which of its columns are the positions: {listed}? Name those three x, y and z.")
    return found[0]


def _colors(table: pd.DataFrame, names: list[str], after: int) -> np.ndarray | None:
    """The columns named for colours; with no header, the next three (after any intensity) if they are 0 to 255."""
    named = [[names.index(name) for name in triple] for triple in _COLOR_NAMES if set(triple) <= set(names)]
    if not named and (names or table.shape[1] - after < 3):
        return None
    first = after + (table.shape[1] - after) % 3 % 2
    values = table.iloc[:, named[0] if named else range(first, first + 3)].apply(pd.to_numeric, errors="coerce")
    values = values.to_numpy(float)
    if named and values.max() <= 1:
        values = np.rint(values * 255)
    is_color = ((values >= 0) & (values <= 255) & (values == np.rint(values))).all() and values.max() > 63
    return values.astype(np.uint8) if is_color else None
