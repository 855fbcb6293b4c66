"""Each participant's readings, and the kinds of people."""

from collections.abc import Iterator

from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Choice, Figure, Models, Note, Section, Sentence, Table, Values

_CAPTION = (
    "Answers are those to the markers that count, and the interval is Wilson's 95%. Agreement is how often someone "
    "else reads a marker as this person does. Precision is their median distance from the nearest cluster's centre. "
    "Kinds come from a mixture of beta-binomials, chosen by BIC; the split-half r lines each half up on its own."
)
_PAIRS = {"all": "any two people", "same_kind": "two of one kind", "different_kinds": "two of different kinds"}


def blocks(analysis: Analysis, _: Models) -> Iterator[Block]:
    people, readings = analysis.individuals, analysis.readings
    listed = ", ".join(f"{_PAIRS[pair]} {share:.0%}" for pair, share in people.agreement.items())
    agreement = f" Turned is {readings.meaning}. How often a marker is read alike: {listed}." if listed else ""
    yield Sentence(people.sentence + agreement, "people_apa")
    yield Values(
        {"people_reliability": readings.reliability, "people_kinds": people.count, "people_agreement": people.agreement}
    )
    if readings.turned.size:
        yield Figure("people", "people")
    yield Table("people", people.table, "Each participant", _CAPTION)
    yield Table("people_evidence", people.evidence, "How many kinds?")
    if any(analysis.settings.filters.values()):
        yield Note("Readings and kinds belong to the whole study, so the filters don't change them.")
    if items := list(readings.turned.columns.get_level_values("item").unique().intersection(analysis.selected["item"])):
        yield Choice("contested", "An item with two readings", items, _by_kind)


def _by_kind(item: str) -> list[Block]:
    return [Figure(f"people on {item}", "kinds", (item,))]


PEOPLE = Section(
    "people", "People", blocks, flag="Add each person's reading, and the kinds of people.", of_measure=False, order=20
)
