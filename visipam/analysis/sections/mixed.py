"""The mixed model of single responses."""

from collections.abc import Iterator

from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Models, Section, Sentence, Table

_CAPTION = (
    "Single responses, with a random intercept for each participant, source, target, pair and marker, and an "
    "uncorrelated slope for each contrast that varies within one. A linear model has Satterthwaite's df. A logistic "
    "one takes its df from the fewest objects or participants, since z tests are too bold with few."
)


def blocks(analysis: Analysis, _: Models) -> Iterator[Block]:
    from visipam.analysis import mixed

    fit = mixed.of(analysis)
    yield Sentence(fit.model.words, "mixed_model_formula")
    yield Table("mixed_model", fit.table, "Mixed model", _CAPTION)


MIXED = Section(
    "mixed",
    "Mixed model",
    blocks,
    flag="Add a mixed model, with participants and objects crossed.",
    slow=True,
    order=70,
)
