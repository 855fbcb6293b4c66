"""An analysis in one row, to set beside its alternatives: other exclusions, or other distances."""

import numpy as np
import pandas as pd

from visipam.analysis import anova, design, distances
from visipam.analysis.results import Analysis


def summary(analysis: Analysis, measured: pd.DataFrame) -> dict[str, float]:
    """The first factor's means, and each effect's F and p."""
    column, unit = analysis.measure.column, analysis.measure.unit or "mean"
    cells = distances.participant_means(measured, analysis.names, column).dropna(subset=analysis.names)
    if not analysis.factors:
        return {f"mean {column}": cells[column].mean()}
    first = analysis.factors[0]
    means = distances.level_means(cells, first.name, column).reindex(first.levels)
    summary = {f"{level} ({unit})": mean for level, mean in means.items()}
    table = anova.anova(cells, analysis.factors, column).table.set_index("effect")
    for effect in map(design.label, design.effects(analysis.factors)):
        name = design.short_name(effect, analysis.factors)
        summary |= {f"{each} {name}": table[each].get(effect, np.nan) for each in ("F", "p")}
    return summary
