"""Whether people point to other places under each factor's levels, and on which items."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from visipam.analysis import location, style
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Choice, Figure, Models, Note, Section, Sentence, Table, Values

_ITEMS_SHOWN = 10
_CAPTION = (
    "Energy distance is 0 where two levels' placements have one distribution, and grows with any difference: of place, "
    "and less so of scatter. Shift is the distance between their mean placements, less what noise adds. The estimate "
    "is unbiased, so it and its 95% interval can fall below 0. Near 0 the interval is too wide, so go by p. That comes "
    "from permutations of whole participants, and each item's is corrected for testing them all."
)


def blocks(analysis: Analysis, _: Models) -> Iterator[Block]:
    tests = analysis.location
    yield Values({"location": {name: _entry(tested) for name, tested in tests.items()}})
    yield from (Sentence(tested.sentence) for tested in tests.values())
    results = {name: tested.result for name, tested in tests.items() if tested.result}
    if not results:
        yield Note("Location can be compared between groups of people, and between poses or styles of the same items.")
        return
    yield Table("location", location.table(tests.values()), "Location", _CAPTION, in_json=False)
    for name, result in results.items():
        differing = result.items[result.items["p_corrected"] < style.ALPHA].head(_ITEMS_SHOWN)
        yield Table(f"location_{name}", differing, f"The items that differ most by {style.words(name)}", in_json=False)
    yield Choice("factor", "Factor", list(results), partial(_item_by_item, results), every=True)


def _item_by_item(results: dict[str, Any], factor: str) -> Iterator[Block]:
    items = results[factor].items

    def drawn(item: str) -> list[Block]:
        return [Figure(f"location {factor} item {item}", "difference", (factor, item))]

    yield Choice("differing", "Item, the largest difference first", list(items["item"]), drawn)
    yield Figure(f"location {factor}", "location", (items, factor), picks="differing")
    yield Table(f"location_{factor}_items", items, f"Every item, by {style.words(factor)}")


def _entry(tested: location.Location) -> dict[str, Any]:
    found = vars(tested.result) if tested.result else {}
    return {"p": tested.p, **found, "obstacle": tested.obstacle or None, "apa": tested.sentence}


LOCATION = Section("location", "Location", blocks, of_measure=False, order=10)
