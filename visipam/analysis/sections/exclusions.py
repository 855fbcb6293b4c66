"""Who was dropped, and the results with and without them."""

from collections.abc import Iterator

import pandas as pd

from visipam.analysis import comparisons, exclusions
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Models, Note, Section, Table

_CAPTION = (
    "The paper's rules drop people for refusing, so they select on the outcome: see whether the effects hold without "
    "them. Whoever has no value in some condition can't enter the ANOVA."
)


def blocks(analysis: Analysis, _: Models) -> Iterator[Block]:
    yield Table("by_exclusions", by_exclusions(analysis), "With and without the exclusions", _CAPTION)
    yield Table("dropped", analysis.kept.dropped, "Who was dropped, and why")
    if analysis.kept.dropped.empty:
        yield Note("Nobody was dropped.")
    yield Table("dropped_placements", analysis.kept.dropped_placements, "Single placements on the published list")


def by_exclusions(analysis: Analysis) -> pd.DataFrame:
    """The results under the chosen exclusions, and under each basis that the study offers."""
    choices = dict.fromkeys([analysis.kept.choice, *map(exclusions.Exclusions, exclusions.bases(analysis.study))])
    rows = []
    for choice in choices:
        other = analysis if choice == analysis.kept.choice else analysis.under(exclusions=choice)
        counts = {
            "participants": other.responses["participant"].nunique(),
            "in the ANOVA": other.plain_anova.participants,
            "placements": len(other.placements),
            "no_analogy_rate": other.responses["no_analogy"].mean(),
        }
        rows.append({"exclusions": str(choice), **counts, **comparisons.summary(analysis, other)})
    return pd.DataFrame(rows)


EXCLUSIONS = Section("exclusions", "Exclusions", blocks, order=30)
