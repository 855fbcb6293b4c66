"""What `visipam stats` prints."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from visipam.analysis import design, notes, style
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Note, Section, Sentence, Table, Values
from visipam.cli import output
from visipam.report import captions

Results = Mapping[Section, list[Block]]


def _plain(value: Any) -> Any:
    """With each table as a list of its rows."""
    if isinstance(value, pd.DataFrame):
        return value.astype(object).where(value.notna(), None).to_dict("records")
    return {key: _plain(each) for key, each in value.items()} if isinstance(value, Mapping) else value


def print_json(analysis: Analysis, results: Results, warnings: list[str]) -> None:
    entries = {
        "study": analysis.study.title,
        "simulated": analysis.study.simulated,
        "exclusions": str(analysis.kept.choice),
        "measure": analysis.settings.measure,
        "measure_words": analysis.measure.words,
        "participants": analysis.responses["participant"].nunique(),
        "placements": len(analysis.distances),
        "no_analogy_rate": analysis.responses["no_analogy"].mean(),
        "notes": [*warnings, *notes.of(analysis)],
    }
    for block in (block for blocks in results.values() for block in blocks):
        match block:
            case Sentence(text, key) if key:
                entries[key] = text
            case Table(key, rows, in_json=True):
                entries[key] = rows
            case Values(more):
                entries |= more
    output.print_json(_plain(entries))


def print_text(analysis: Analysis, results: Results, warnings: list[str]) -> None:
    """Every section's sentences come first, since they are the answer."""
    people = analysis.responses["participant"].nunique()
    print(f"{analysis.study.title}: {people} participants, {len(analysis.distances):,} placements")
    for name, words in captions.settings(analysis).items():
        print(f"{name}: {words}")
    print(*(f"Note: {remark}\n" for remark in (*warnings, *notes.of(analysis))), sep="")
    means = [
        f"{design.level_words(style.words(factor.name), level)} {analysis.mean_of(factor.name, level):.4f}"
        for factor in analysis.factors
        for level in factor.levels
    ]
    print(f"{analysis.measure.label}: all {analysis.means['all']:.4f}", *means, sep=", ", end="\n\n")
    blocks = [block for own in results.values() for block in own]
    sentences = [block for block in blocks if isinstance(block, Sentence)]
    print(*(f"{each.title}{'. ' * bool(each.title)}{each.text}\n\n" for each in sentences), sep="", end="")
    for block in blocks:
        if isinstance(block, Note):
            print(block.text, end="\n\n")
        elif isinstance(block, Table) and len(block.rows):
            output.print_table(captions.laid_out(block.rows), block.title)
