"""A model's answers to a whole study, in the study's response frame."""

from __future__ import annotations

import os
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from visipam import cache, device
from visipam.errors import UserError
from visipam.models import features, registry
from visipam.models.card import Choice, Task, fitted_label
from visipam.models.density import Density
from visipam.models.protocol import Model, Prediction, Problem
from visipam.progress import Progress, silent
from visipam.stimuli.view import Markers, View
from visipam.study.study import Study

KEYS = ["item", "marker"]
DRAWS = 200


@dataclass(frozen=True, eq=False)
class StudyPredictions:
    """`points` has a row a marker: `item`, `marker`, and the predicted `x` and `y`, which for a density is its mean.

    A density adds its top mode (`mode_x`, `mode_y`) and its `spread`; a model that can refuse on every item adds
    `no_analogy`.
    """

    points: pd.DataFrame
    densities: Mapping[tuple[str, str], Density] = field(default_factory=dict)
    given_draws: pd.DataFrame | None = None
    encoder: str | None = None
    fitted: bool = False
    """Whether the weights that gave these answers came from people's. That may depend on the kind of stimuli."""

    def label(self, name: str) -> str:
        return fitted_label(name, self.fitted)

    @cached_property
    def draws(self) -> pd.DataFrame:
        """`item`, `marker`, `x`, `y`: a file's rows, 200 seeded draws from each density, or else the points."""
        if self.given_draws is not None:
            return self.given_draws
        if not self.densities:
            return self.points[[*KEYS, "x", "y"]]
        places = [
            density.sample(DRAWS, np.random.default_rng(zlib.crc32(repr(key).encode())))
            for key, density in self.densities.items()
        ]
        keys = pd.DataFrame(list(self.densities), columns=KEYS)
        x, y = np.concatenate(places).round(3).T
        return keys.loc[keys.index.repeat(DRAWS)].assign(x=x, y=y).reset_index(drop=True)


def has_shapes(study: Study) -> bool:
    return all(view.shape is not None for view in study.views(study.items.index[0]))


def without_shapes(study: Study) -> Study:
    """The study as participants saw it: its pictures and markers, with no shapes and no cameras."""
    if not has_shapes(study):
        return study

    def views(item: str) -> tuple[View, View]:
        source, target = study.views(item)
        return View.of(source.picture), View.of(target.picture)

    digest = cache.digest(study.digest, "pictures only")
    return replace(
        study, digest=digest, views=views, source_markers=lambda item: Markers(study.source_markers(item).pixels)
    )


def task_of(study: Study) -> Task:
    return "shapes" if has_shapes(study) else "pictures"


def model_names(study: Study) -> list[str]:
    """The models that can answer this study, then the predictions that came with it."""
    return [*registry.names(task_of(study)), *study.recorded]


def predict_study(study: Study, name: str, progress: Progress = silent, **settings: Any) -> StudyPredictions:
    """The answers of a named model, or the predictions of that name that came with the study."""
    if name not in study.recorded:
        return predict_with(study, registry.choose(name, task_of(study), **settings), progress)
    if given := [key for key, value in settings.items() if value is not None]:
        raise UserError(f"{name} is a record of past predictions, so it has no setting {given[0]!r}.")
    return StudyPredictions(study.recorded[name]())


def predict_with(study: Study, choice: Choice, progress: Progress = silent) -> StudyPredictions:
    """A model's answers, cached on disk by the stimuli, the settings, the weights, the code and the renderer."""
    from visipam.stimuli import render

    if choice.card.name.startswith(features.PREFIX):
        from visipam.evaluation.features import predict_layers

        return predict_layers(study, [choice], progress)[0]
    code = [cache.code_digest(module) for module in (__name__, "visipam.study.sources")]
    parts = study.digest, choice.digest(progress), code, os.environ.get(device.VARIABLE)
    key = cache.digest(parts)
    arrays = cache.load("predictions", key)
    if arrays is None and any(view.given is None for view in study.views(study.items.index[0])) and not render.has_gl():
        key = cache.digest(parts, "drawn without OpenGL")
        arrays = cache.load("predictions", key)
    if arrays is None:
        arrays = _answers(study, choice.model, progress)
        if not arrays["noted"]:  # a note tells of a stopgap, such as a missing segmenter, which may be mended
            cache.store("predictions", key, arrays)
    encoder = choice.encoder if choice.card.needs_encoder(choice.task) else None
    return replace(_unpacked(study, arrays), encoder=encoder, fitted=choice.fitted and not arrays["unfitted"])


def run_model(study: Study, model: Model, progress: Progress = silent) -> StudyPredictions:
    """The answers of any object that follows the model protocol. Nothing is cached."""
    return _unpacked(study, _answers(study, model, progress))


def problems(study: Study, progress: Progress = silent) -> list[Problem]:
    """What a model is shown, item by item."""
    made: list[Problem] = []
    for item in study.items.index:
        progress(len(made) / len(study.items), "Reading the stimuli")
        made.append(Problem(*study.views(item), study.source_markers(item)))
    return made


def _answers(study: Study, model: Model, progress: Progress) -> cache.Arrays:
    asked = problems(study, progress)
    answers = model.predict(asked, progress)
    if len(answers) != len(asked):
        raise UserError(f"The model gave {len(answers)} predictions for {len(asked)} problems.")
    places, densities, refusals = [], [], []
    for item, problem, answer in zip(study.items.index, asked, answers, strict=True):
        _check(item, problem, answer)
        scale = study.to_frame(problem.target, np.ones(2))
        places.append(np.asarray(answer.markers.pixels) * scale)
        densities += [density.scaled(scale) for density in answer.densities or ()]
        refusals += [] if answer.no_analogy is None else list(answer.no_analogy)
    arrays = {"places": np.concatenate(places), "noted": np.array(any(answer.note for answer in answers))}
    arrays["unfitted"] = np.array(all(answer.fitted is False for answer in answers))
    arrays["no_analogy"] = np.array(refusals if len(refusals) == len(arrays["places"]) else [])
    if len(densities) not in (0, len(arrays["places"])):
        raise UserError("A model that gives densities must do so for every marker.")
    if densities:
        arrays |= {
            "places": np.array([density.mean for density in densities]),
            "modes": np.array([density.modes()[0] for density in densities]),
            "spread": np.array([density.spread for density in densities]),
            "mass": np.concatenate([density.mass.ravel() for density in densities]).astype(np.float32),
            "grids": np.array([density.mass.shape for density in densities]),
            "boxes": np.array([density.box for density in densities]),
        }
    return arrays


def _check(item: str, problem: Problem, answer: Prediction) -> None:
    pixels = np.asarray(answer.markers.pixels)
    if pixels.shape != problem.markers.pixels.shape or not np.isfinite(pixels).all():
        raise UserError(f"On item {item}, the model did not give one finite x and y for each marker.")
    if any(not np.isclose(each.mass.sum(), 1, atol=1e-3) or each.mass.min() < 0 for each in answer.densities or ()):
        raise UserError(f"On item {item}, the model gave a density that is negative or does not sum to 1.")


def marker_keys(study: Study) -> pd.DataFrame:
    """`item` and `marker`, in the order in which `problems` asks them."""
    order = study.items.index.get_indexer(pd.Index(study.markers["item"]))
    return study.markers[KEYS].iloc[np.argsort(order, kind="stable")].reset_index(drop=True)


def _unpacked(study: Study, arrays: cache.Arrays) -> StudyPredictions:
    points = marker_keys(study).assign(x=arrays["places"][:, 0], y=arrays["places"][:, 1])
    densities = {}
    if "mass" in arrays:
        points = points.assign(mode_x=arrays["modes"][:, 0], mode_y=arrays["modes"][:, 1], spread=arrays["spread"])
        masses = np.split(arrays["mass"], arrays["grids"].prod(1).cumsum()[:-1])
        rows = zip(points["item"], points["marker"], masses, arrays["grids"], arrays["boxes"].tolist(), strict=True)
        densities = {(item, marker): Density(mass.reshape(grid), tuple(box)) for item, marker, mass, grid, box in rows}
    if len(arrays["no_analogy"]):
        points["no_analogy"] = arrays["no_analogy"]
    return StudyPredictions(points, densities)
