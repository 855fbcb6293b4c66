"""The mixed model of single responses."""

from collections.abc import Iterator

from visipam.analysis import sentences
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Models, Note, Section, Sentence, Table, Values

_CAPTION = (
    "Single responses, with a random intercept for each participant, source, target, pair and marker, and for each "
    "level of each effect that varies within one of them."
)
_LINEAR = "The df are Satterthwaite's."
_LOGISTIC = "The df are from the fewest objects or participants, since z tests are too bold with few."
_SEPARATED = "Some condition's responses are all alike, so each F is from a likelihood ratio, and not Wald's."


def blocks(analysis: Analysis, _: Models) -> Iterator[Block]:
    from visipam.analysis import mixed

    fit = mixed.of(analysis)
    yield Sentence(sentences.of_mixed_model(fit.table, fit.model.logistic), "mixed_model_apa")
    caption = f"{_CAPTION} {_LOGISTIC if fit.model.logistic else _LINEAR} {_SEPARATED * fit.model.separated}"
    yield Table("mixed_model", fit.table, "Mixed model", caption.strip())
    yield Note(fit.model.words)
    yield Values({"mixed_model_formula": fit.model.words})


MIXED = Section(
    "mixed",
    "Mixed model",
    blocks,
    flag="Add a mixed model, with participants and objects crossed.",
    slow=True,
    order=70,
)
