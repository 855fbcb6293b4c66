"""`features:` models on a study: temperatures chosen with objects held out, and closeness to people by layer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from visipam.analysis import exclusions
from visipam.evaluation import predictions
from visipam.evaluation.comparison import Comparison
from visipam.evaluation.predictions import StudyPredictions
from visipam.models import features, registry
from visipam.models.card import Choice
from visipam.models.features import likeness
from visipam.models.features.likeness import Likeness
from visipam.models.protocol import Prediction, Problem
from visipam.progress import Progress, silent
from visipam.study.study import Study

TEMPERATURES = np.geomspace(0.005, 2, 37)


def predict_layers(study: Study, choices: Sequence[Choice], progress: Progress = silent) -> list[StudyPredictions]:
    """The answers of layers of one network, with each marker's `temperature`.

    One that was not given is chosen on the placements that the study's default exclusions keep.
    """
    placements = exclusions.apply(study).placements if len(study.responses) else None
    found: list[StudyPredictions] = []
    asked, layers = predictions.problems(study, progress), [choice.model.layer for choice in choices]
    compared = likeness.compare_stored(asked, choices[0].model.encoder, layers, progress)
    for choice, likenesses in zip(choices, compared, strict=True):
        progress(len(found) / len(choices), "Choosing temperatures, with objects held out")
        if "temperature" in choice.given or placements is None:
            temperatures = np.full(len(likenesses), choice.model.temperature)
        else:
            temperatures = _held_out(study, _losses(study, placements, likenesses))
        answers = predictions.run_model(study, _ReadOut(likenesses, temperatures))
        chosen = answers.points["item"].map(dict(zip(study.items.index, temperatures, strict=True)))
        points = answers.points.assign(temperature=chosen)
        found.append(replace(answers, points=points, encoder=choice.encoder, fitted=choice.fitted))
    return found


def by_layer(study: Study, responses: pd.DataFrame, name: str, progress: Progress = silent) -> Comparison:
    """Every layer of a `features:` model, as the models "1", "2"…, scored against the kept `responses`."""
    encoder = features.card(name).fixed["encoder"]
    layers = range(1, likeness.depth(encoder, progress) + 1)
    choices = [registry.choose(f"{features.PREFIX}{encoder}@{layer}", predictions.task_of(study)) for layer in layers]
    return Comparison(
        study, responses, dict(zip(map(str, layers), predict_layers(study, choices, progress), strict=True))
    )


def curve(layers: Comparison, score: str) -> pd.DataFrame:
    """`layer`, `condition`, `markers`, and the score's `estimate` with its 95% interval `low` to `high`."""
    table = layers.table(score).rename(columns={"model": "layer"})
    return table[table["layer"].isin(list(layers.predictions))].astype({"layer": int}).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class _ReadOut:
    likenesses: Sequence[Likeness]
    temperatures: np.ndarray

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        rows = zip(self.likenesses, problems, self.temperatures, strict=True)
        return [each.answer(problem, temperature) for each, problem, temperature in rows]


def _held_out(study: Study, losses: np.ndarray) -> np.ndarray:
    """An item's temperature has the least loss on the answered items, if any, that show neither of its objects."""
    objects = pd.factorize(study.items[["source_object", "target_object"]].to_numpy().ravel())[0].reshape(-1, 2)
    chosen = np.full(len(losses), features.TEMPERATURE)
    for pair in np.unique(objects, axis=0):
        if (total := losses[~np.isin(objects, pair).any(1)].sum(0)).any():
            chosen[(objects == pair).all(1)] = TEMPERATURES[total.argmin()]
    return chosen


def _losses(study: Study, placements: pd.DataFrame, likenesses: Sequence[Likeness]) -> np.ndarray:
    """(items, temperatures): 2·E|X − Y| − E|X − X′| for the model's X and people's Y, summed over markers."""
    from scipy.spatial.distance import cdist

    places = placements[["x", "y"]].to_numpy()
    rows, names = placements.groupby(["item", "marker"]).indices, study.markers.groupby("item")["marker"].agg(list)
    losses = np.zeros((len(likenesses), len(TEMPERATURES)))
    for loss, item, each in zip(losses, study.items.index, likenesses, strict=True):
        cells = study.to_frame(study.views(item)[1], each.pixels)
        among = cdist(cells, cells).astype(np.float32)
        every = each.chances(TEMPERATURES).round(12).astype(np.float32)  # subnormal numbers multiply slowly
        for name, chances in zip(names[item], every.swapaxes(0, 1), strict=True):
            if (item, name) in rows:
                loss += 2 * chances @ cdist(cells, places[rows[item, name]]).mean(1) - (chances @ among * chances).sum(
                    1
                )
    return losses
