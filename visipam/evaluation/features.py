"""How close each layer of a `features:` model is to people."""

import pandas as pd

from visipam.evaluation import folds, predictions
from visipam.evaluation.comparison import Comparison
from visipam.models import features
from visipam.models.features import likeness
from visipam.progress import Progress, silent
from visipam.study.study import Study


def by_layer(study: Study, responses: pd.DataFrame, name: str, progress: Progress = silent) -> Comparison:
    """Every layer of a `features:` model, as the models "1", "2"…, scored against the kept `responses`."""
    encoder = features.card(name).fixed["encoder"]
    layers = range(1, likeness.depth(encoder, progress) + 1)
    likeness.compare_stored(folds.problems(study, progress), encoder, layers, progress)  # one pass encodes all layers
    answers: dict[str, predictions.StudyPredictions] = {}
    for layer in layers:
        progress(len(answers) / len(layers), "Choosing temperatures, with objects held out")
        answers[str(layer)] = predictions.predict_study(study, f"{features.PREFIX}{encoder}@{layer}")
    return Comparison(study, responses, answers)


def curve(layers: Comparison, score: str) -> pd.DataFrame:
    """`layer`, `condition`, `markers`, and the score's `estimate` with its 95% interval `low` to `high`."""
    table = layers.table(score).rename(columns={"model": "layer"})
    return table[table["layer"].isin(list(layers.predictions))].astype({"layer": int}).reset_index(drop=True)
