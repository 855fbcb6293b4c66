"""Whether a placement is on a named answer, such as `relational`."""

import pandas as pd

from visipam.analysis.measures import Measure, Option
from visipam.analysis.selection import Selection
from visipam.study import named_answers
from visipam.study.study import Study


def on_answer(selection: Selection) -> pd.Series:
    """Only markers that have the answer count: elsewhere its share would be 0 whatever people did."""
    name = selection.settings.chosen["answer"]
    offering = named_answers.offering(selection.study.answers, name)
    return named_answers.classify(offering, selection.placements).dropna() == name


def _lacking(study: Study) -> str:
    return (
        "" if study.answers else "This study has no named answers. Give its items some in the Studio, or in the spec."
    )


ANSWER = Measure(
    name="answer",
    title="A named answer",
    words="share of placements on a named answer",
    column="on_answer",
    meaning="1 if the placement is on the named answer that the analysis counts.",
    values=on_answer,
    binary=True,
    of_some_markers=True,
    sections=("mixed",),
    preferred=True,
    option=Option(
        "answer",
        "The named answer that --measure answer counts, such as relational.",
        "share of placements on the {} answer",
        lambda study: named_answers.names_of(study.answers),
    ),
    lacking=_lacking,
    order=5,
)
