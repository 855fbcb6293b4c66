"""The two explanations of the dense model on a study. They take minutes of refitting, so they are kept on disk."""

import io
from collections.abc import Callable

import numpy as np
import pandas as pd

from visipam import cache
from visipam.models.dense import coefficients
from visipam.progress import Progress, silent
from visipam.study.study import Study
from visipam.training.dense import ablation, individuals
from visipam.training.dense.on_people import StudyFit, gather

Tables = dict[str, pd.DataFrame]


def of_terms(study: Study, responses: pd.DataFrame, progress: Progress = silent) -> Tables:
    """`losses` and `weights`: see `ablation`."""
    return _kept(
        "terms",
        study,
        responses,
        progress,
        lambda fit: {"losses": ablation.losses(fit, progress), "weights": ablation.weights(fit)},
    )


def of_people(study: Study, responses: pd.DataFrame, progress: Progress = silent) -> Tables:
    """`gains`: see `individuals`."""
    return _kept("people", study, responses, progress, lambda fit: {"gains": individuals.gains(fit, progress)})


def _kept(
    kind: str, study: Study, responses: pd.DataFrame, progress: Progress, work: Callable[[StudyFit], Tables]
) -> Tables:
    def compute() -> cache.Arrays:
        gathered = gather(study, responses, coefficients.read(coefficients.BUNDLED / "zero.json"), progress=progress)
        gathered.check_whole()
        return {name: np.array(table.to_json(orient="table")) for name, table in work(gathered).items()}

    answers = responses[["participant", "item", "marker", "x", "y", "no_analogy"]].to_csv(index=False)
    stored = cache.cached("dense-explained", (kind, study.digest, answers), compute)
    return {name: pd.read_json(io.StringIO(str(text)), orient="table") for name, text in stored.items()}
