"""An analysis in one row, to set beside its alternatives: other exclusions, or other distances."""

import numpy as np
import pandas as pd

from visipam.analysis import anova, design, distances
from visipam.analysis.results import Analysis


def summary(analysis: Analysis, other: Analysis | pd.DataFrame) -> dict[str, float]:
    """The first factor's means, and each effect's F and p, for the factors of `analysis`.

    `other` is the same study under other settings. Or it is distances alone, which allow only the paper's ANOVA.
    """
    column, unit = analysis.measure.column, analysis.measure.unit or "mean"
    measured = other.measured if isinstance(other, Analysis) else other
    cells = distances.participant_means(measured, analysis.names, column).dropna(subset=analysis.names)
    if not analysis.factors:
        return {f"mean {column}": cells[column].mean()}
    first = analysis.factors[0]
    means = distances.level_means(cells, first.name, column).reindex(first.levels)
    row = {f"{level} ({unit})": mean for level, mean in means.items()}
    if isinstance(other, Analysis):
        table = other.anova.table.set_index("effect")
    else:
        table = anova.anova(cells, analysis.factors).table.set_index("effect").rename(columns={"p": "p_paper"})
    table = table.reindex(columns=["F", "p_paper", "p"] if analysis.measure.spread else ["F", "p"])
    for effect in map(design.label, design.effects(analysis.factors)):
        name = design.short_name(effect, analysis.factors)
        row |= {f"{each} {name}": table[each].get(effect, np.nan) for each in table}
    return row
