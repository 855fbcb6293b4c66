"""Whether a model errs on the markers where people disagree."""

from collections.abc import Iterator

import pandas as pd

from visipam.analysis import distances
from visipam.analysis.results import Analysis
from visipam.analysis.sections import Block, Choice, Figure, Models, Section, Table
from visipam.errors import UserError

_CAPTION = (
    "A dot is one marker of one item. Much of the overall r may be the difference between conditions, so read the "
    "correlations within them too."
)


def blocks(analysis: Analysis, models: Models) -> Iterator[Block]:
    def drawn(name: str) -> list[Block]:
        return [Figure(f"model {name}", "model", (name, models[name]), _CAPTION, picks="item")]

    if not models:
        raise UserError("Choose a model, to compare with people item by item.")
    yield Choice("compare", "Model", list(models), drawn, every=True)
    yield Table("correlations", by_model(analysis, models), "Correlations with people")


def by_model(analysis: Analysis, models: Models) -> pd.DataFrame:
    """Each model's distance and its item-level correlation with people, overall and within conditions.

    Leaving markers out could raise a correlation, so a condition in which the model did has none.
    """
    names = [
        factor.name for factor in analysis.factors if factor.name in analysis.study.item_factors and not factor.between
    ]
    tables = {name: distances.correlations(analysis.model_scores(points), names) for name, points in models.items()}
    return pd.concat(tables, names=["model", None]).reset_index("model")


MODELS = Section("models", "Item by item", blocks, printed=lambda analysis, models: bool(models), order=50)
