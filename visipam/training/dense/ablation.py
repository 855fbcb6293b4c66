"""Why the dense model works: each family of terms dropped in turn, and refitted with objects held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from visipam.evaluation import predictions
from visipam.evaluation.comparison import Comparison
from visipam.models.dense.coefficients import Fit, fit_name
from visipam.models.engine import readout
from visipam.models.engine.terms import FAMILIES, TERMS
from visipam.models.protocol import Prediction, Problem
from visipam.progress import Progress, silent
from visipam.stimuli.view import Markers
from visipam.training.dense.on_people import StudyFit

FULL = "all terms"
SCORES = ("energy_distance", "mean_distance", "log_likelihood")


@dataclass(frozen=True)
class _HeldOut:
    """Answers each of the study's items from the fit that held its objects out."""

    gathered: StudyFit
    fits: dict[str, Fit]

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        answers = []
        for item in self.gathered.items:
            chances = readout.probabilities(item.evidence.weighted(self.fits[fit_name(item.groups)].terms)).sum(1)
            densities = readout.Densities([partial(readout.as_given, item.cells, row, item.blur) for row in chances])
            answers.append(Prediction(Markers(chances @ item.cells), densities))
        return answers


def losses(gathered: StudyFit, progress: Progress = silent) -> pd.DataFrame:
    """A row for each family `dropped`, score and condition: the `estimate`, and its paired `change` from the full model
    with that change's 95% interval, `low` to `high`."""
    families, answers = [FULL, *FAMILIES], {}
    for done, family in enumerate(families):
        progress(done / len(families), f"Refitting {'with' if family == FULL else 'without'} {family}")
        answers[family] = predictions.run_model(gathered.study, _HeldOut(gathered, gathered.own_fits([family])))
    comparison, tables = Comparison(gathered.study, gathered.responses, answers), {}
    for family in families:
        for score in SCORES:
            changes = comparison.difference(family, FULL, score).rename(columns={"estimate": "change"})
            means = [
                comparison.per_marker(family, score)[comparison.conditions[each]].mean()
                for each in changes["condition"]
            ]
            tables[family, score] = changes.assign(estimate=means)[["condition", "estimate", "change", "low", "high"]]
    return pd.concat(tables, names=["dropped", "score", None]).reset_index(["dropped", "score"]).reset_index(drop=True)


def weights(gathered: StudyFit) -> pd.DataFrame:
    """Each term's `weight` in the full fit, in logits for one standard deviation of the term over a target's places.

    The 95% interval is a jackknife over objects. The penalty steadies the weights, and the terms overlap, so read it as
    how far a weight depends on the objects, and not as a test that the term matters.
    """
    fits = [gathered.fit(fold) for fold in gathered.every_fold if len(fold) < 2]
    full, *others = (np.array(list(fit.terms.values())) for fit in fits if fit)
    deviation = np.sqrt(gathered.examples.variance.mean(0))[:, None]
    margin = 1.96 * np.sqrt(len(others) - 1) * np.std(others, axis=0)
    index = pd.MultiIndex.from_product([TERMS, ("of a kind", "unlike")], names=["term", "objects"])
    columns = {"weight": full, "low": full - margin, "high": full + margin}
    table = pd.DataFrame({name: (values * deviation).ravel() for name, values in columns.items()}, index).reset_index()
    family_of = {name: family for family, names in FAMILIES.items() for name in names}
    return table.assign(family=table["term"].map(family_of))[["family", "term", "objects", *columns]]
