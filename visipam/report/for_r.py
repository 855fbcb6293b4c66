"""The tests of an analysis as an R script, with the tables that it reads."""

import numpy as np
import pandas as pd

from visipam.analysis import design, mixed, spread
from visipam.analysis.results import Analysis
from visipam.errors import UserError
from visipam.io import tables
from visipam.report.document import templates


def files(analysis: Analysis) -> dict[str, str]:
    """The script names factors f1, f2, … and levels by their numbers, so no text of the user's is in its code."""
    try:
        model: mixed.Model | None = mixed.specify(analysis.modelled, analysis.factors, analysis.measure)
        variances = mixed.fit(model).variances if model and model.separated else {}
    except UserError:
        model, variances = None, {}
    sheets = {"mixed-model.csv": model and model.rows}
    if not analysis.plain_anova.obstacle:
        found = analysis.plain_anova
        sheets["anova.csv"] = pd.DataFrame(found.scores).add_prefix("y").assign(group=found.groups + 1)
    if analysis.measure.spread and not analysis.anova.obstacle:
        sheets["spread.csv"] = analysis.paired.assign(condition=analysis.paired["condition"] + 1)
    texts = {name: tables.to_csv(table) for name, table in sheets.items() if table is not None}
    sizes = {f"f{number}": len(factor.levels) for number, factor in enumerate(analysis.factors, 1)}
    within = sum(not factor.between for factor in analysis.factors)
    script = templates.get_template("archive/redo.R.jinja").render(
        files=texts,
        model=model,
        variances=variances,
        within=dict(list(sizes.items())[:within]),
        between=dict(list(sizes.items())[within:]),
        offset=spread.OFFSET * max(analysis.study.frame),
        pair_share=spread.USUAL_PAIR_SHARE,
    )
    labels = [design.label(effect) for effect in design.effects(analysis.factors)]
    codes = [
        ":".join(np.array(list(sizes))[np.isin(analysis.names, each)]) for each in design.effects(analysis.factors)
    ]
    return texts | {"effects.csv": tables.to_csv(pd.DataFrame({"term": codes, "effect": labels})), "redo.R": script}
