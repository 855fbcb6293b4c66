"""Delimited text as rows of cells: the one sniffer of separators and headers, and the one splitter."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from visipam.errors import UserError
from visipam.io.headers import key, plain

SPACES = r"\s+"
"""The separator of a list of numbers that has only spaces between them, as pandas spells it."""
HEADER_WITHIN = 50
"""The header is one of this many first rows."""
SAMPLE_ROWS = 200
MAX_COLUMNS = 5000

_SEPARATORS = (",", ";", "\t", "|")
_FULL_ROW = 0.7
"""With no names to look for, the header is the first row with this share of the fullest one's cells."""
_NUMBER = re.compile(r"[+\-−]?((\d[\d.,]*\d|\d\.?|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)

csv.field_size_limit(10**8)  # an experiment's export may hold a whole picture in a cell


class Header(NamedTuple):
    """`found` counts the wanted names among its `cells`, which are the filled ones. Rows count from 1."""

    found: int
    row: int
    cells: list[str]


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, with either decimal mark."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def sniff(text: str, names: Sequence[str] = (), *, numbers: bool = False) -> str:
    """The separator under which a header holds the most of `names`, then heads the most rows, then has most words.

    A list of `numbers` needs no header and may be separated by `SPACES`: its separator gives the most numbers.
    """

    def fit(separator: str) -> tuple[int, ...]:
        top = sample(text, separator, SAMPLE_ROWS if numbers else HEADER_WITHIN)
        if numbers:
            return (sum(is_number(cell) for row in top for cell in row), separator != ",", separator != SPACES)
        if (header := find_header(top, names)) is None:
            return ()
        divided = sum(len(row) > 1 for row in top[header.row - 1 :])
        return header.found, divided, sum(not is_number(cell) for cell in header.cells)

    return max((*_SEPARATORS, SPACES) if numbers else _SEPARATORS, key=fit)


def sample(text: str, separator: str, count: int = HEADER_WITHIN) -> list[list[str]]:
    """The first rows, as far as they can be read: under the wrong separator, quotes need not pair up."""
    rows = []
    with contextlib.suppress(UserError):
        for row in itertools.islice(split(text, separator), count):
            rows.append(row)
    return rows


def find_header(rows: Iterable[list[str]], names: Sequence[str] = ()) -> Header | None:
    """The first row that best holds the names; with none of them, the first full row. None if all are empty."""
    wanted = {key(name) for name in names}
    top = [[cell.strip()[:200] for cell in row[:MAX_COLUMNS]] for row in itertools.islice(rows, HEADER_WITHIN)]
    keys = [set(map(plain, row)) - {""} for row in top]
    if not any(keys):
        return None
    found = [len(row & wanted) for row in keys]
    full = max(map(len, keys)) * _FULL_ROW
    index = found.index(max(found)) if any(found) else next(n for n, row in enumerate(keys) if len(row) >= full)
    return Header(found[index], index + 1, [cell for cell in top[index] if cell])


def split(text: str, separator: str, name: str = "", header_row: int = 0) -> Iterator[list[str]]:
    """The rows, blank ones included. Below `header_row`, one that stray quotes would shift is mended or refused."""
    lines: Iterable[str] = (line[0] for line in re.finditer(r"[^\r\n]+(?:\r\n?|\n)?|\r\n?|\n", text))
    if separator == SPACES:
        yield from (line.replace('"', "").split() for line in lines)
        return
    if header_row:
        lines = io.StringIO(text, newline="")  # quicker for the whole text, but it copies it first
    if '"' not in text:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return
    read: list[str] = []

    def noted() -> Iterator[str]:
        """The line added at the end comes back as an empty row, unless an open quotation has swallowed it."""
        for line in itertools.chain(lines, ["\n"]):
            read.append(line)
            yield line

    well_quoted, width = re.compile(_well_quoted(separator) + r"[\r\n]*"), 0
    for number, row in enumerate(csv.reader(noted(), delimiter=separator, skipinitialspace=True), 1):
        if number == header_row:
            width = len(row)
        elif width and (len(row) != width or len(read) > 1) and not well_quoted.fullmatch("".join(read)):
            row = _unescaped(read[0], separator)
            if len(row) != width or len(read) > 1:
                raise UserError(f"{name}, row {number}: a quotation mark leaves unclear where a cell ends. Remove it.")
        read.clear()
        yield row
    if row:
        raise UserError(f"{name}, row {number}: a quotation mark is opened and never closed.")


def raw_rows(text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's own text, and its cells. Nothing is refused: a line whose quotes don't pair up is a row by itself."""
    for row in re.finditer(rf"(?=.)(?:{_well_quoted(separator)}|[^\r\n]*)(?:\r\n?|\n|\Z)", text, re.DOTALL):
        yield row[0], next(csv.reader([row[0].rstrip("\r\n")], delimiter=separator, skipinitialspace=True))


def _well_quoted(separator: str) -> str:
    cell = rf'(?: *"(?:[^"]|"")*+" *|[^"{separator}\r\n]*+)'
    return rf"{cell}(?:[{separator}]{cell})*+"


def _unescaped(line: str, separator: str) -> list[str]:
    """A row as PsychoPy writes it: quotes go around a cell that holds the separator, and those within stay single."""
    cells: list[str] = []
    opened = None
    for piece in line.rstrip("\r\n").split(separator):
        if piece.startswith('"'):
            opened = len(cells)
        cells.append(piece)
        if piece.endswith('"') and opened is not None:
            cells[opened:] = [separator.join(cells[opened:])]
    return [cell[1:-1] if re.fullmatch('".*"', cell) else cell for cell in cells]
