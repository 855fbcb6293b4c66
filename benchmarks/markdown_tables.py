"""The benchmarks print Markdown, which `results.py` sets into the manual."""

from collections.abc import Iterable, Mapping
from typing import Any


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("-", "−") if _is_figure(cell) else str(cell) for cell in cells) + " |"


def _is_figure(cell: object) -> bool:
    return not any(letter.isalpha() for letter in str(cell))


def header(*names: object) -> str:
    return f"{row(*names)}\n|{'---|' * len(names)}"


def table(rows: Iterable[Mapping[str, Any]]) -> str:
    """The columns are all of the rows' keys."""
    rows = list(rows)
    names = list(dict.fromkeys(name for each in rows for name in each))
    return "\n".join([header(*names), *(row(*(each.get(name, "") for name in names)) for each in rows)])


def within(estimate: float, low: float, high: float, digits: int = 1) -> str:
    """A figure with its interval."""
    return f"{estimate:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"
