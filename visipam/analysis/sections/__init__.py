"""The sections of an analysis. Any `Section` at the top level of a module here is found.

A section gives blocks: sentences, tables, figures and notes. The command line, the Statistics page, the report and the
archive each know how to show a block, and loop over the sections.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from visipam.analysis import modules
from visipam.analysis.results import Analysis
from visipam.errors import UserError

Models = Mapping[str, pd.DataFrame]
"""Each model's `item`, `marker`, `x` and `y`, by its name."""


@dataclass(frozen=True)
class Sentence:
    """A finding, as a paper would state it. `key` is its name in the JSON, if it is there."""

    text: str
    key: str = ""
    title: str = ""


@dataclass(frozen=True)
class Note:
    """A remark for the reader that is no finding."""

    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """`key` names its download, and its rows in the JSON. A table with no rows is shown nowhere else."""

    key: str
    rows: pd.DataFrame
    title: str = ""
    caption: str = ""
    in_json: bool = True


@dataclass(frozen=True, eq=False)
class Values:
    """Entries of the JSON alone."""

    entries: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Figure:
    """What to draw: a kind that `report.drawing` knows, and that kind's arguments after the analysis.

    The kind `bars` takes any table, and the names of its column of labels and its column of heights.
    """

    name: str
    kind: str
    arguments: tuple[Any, ...] = ()
    caption: str = ""
    picks: str = ""
    """What a click on a point does on the page: `item` opens that item, and a `Choice`'s name makes that choice."""


@dataclass(frozen=True, eq=False)
class Choice:
    """Blocks that depend on a menu. A document has those of the first option, or of `every` one.

    They are computed only when they are shown, and the command line doesn't show them.
    """

    name: str
    label: str
    options: Sequence[str]
    blocks: Callable[[str], Iterable["Block"]]
    every: bool = False


@dataclass(frozen=True, eq=False)
class Detail:
    """Blocks that the command line has no room for. They are computed only when they are shown."""

    blocks: Callable[[], Iterable["Block"]]


Block = Sentence | Note | Table | Values | Figure | Choice | Detail


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    blocks: Callable[[Analysis, Models], Iterable[Block]]
    """It raises a `UserError` if the study doesn't allow it."""
    flag: str = ""
    """If there is this help text, the command line prints the section only under the flag `--NAME`."""
    printed: Callable[[Analysis, Models], bool] = lambda analysis, models: True
    """Whether the command line prints a section that has no flag."""
    of_measure: bool = True
    """Whether it depends on which measure is chosen."""
    slow: bool = False
    """A report has a slow section only on request."""
    order: int = 100

    def heading(self, analysis: Analysis) -> str:
        return f"{self.title}: {analysis.measure.words}" if self.of_measure else self.title


@functools.cache
def available() -> dict[str, Section]:
    return modules.instances(__name__, Section)


def in_full(section: Section, analysis: Analysis, models: Models) -> list[Block]:
    """The section as a document has it, with no `Choice` or `Detail` left. Where it can't go on, a note says why."""
    blocks: list[Block] = []
    try:
        blocks.extend(_opened(section.blocks(analysis, models)))
    except UserError as error:
        blocks.append(Note(str(error)))
    return blocks


def _opened(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, Detail):
            yield from _opened(block.blocks())
        elif isinstance(block, Choice):
            for option in block.options if block.every else block.options[:1]:
                yield from _opened(block.blocks(option))
        else:
            yield block
