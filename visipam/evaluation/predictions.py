"""A model's answers to a whole study, in the study's response frame."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from visipam import cache, device
from visipam.analysis import exclusions
from visipam.analysis.heatmaps import Kernel
from visipam.errors import UserError
from visipam.evaluation import folds
from visipam.evaluation.folds import problems
from visipam.models import registry
from visipam.models.card import Choice, Task, fitted_label
from visipam.models.density import Density
from visipam.models.protocol import Fittable, Model, Prediction, Problem, StoresFits
from visipam.models.settings import Number, declared
from visipam.progress import Progress, silent
from visipam.stimuli.view import Markers, Source, View
from visipam.study.study import Study

KEYS = ["item", "marker"]
DRAWS = 200
_COLUMNS = (*KEYS, "x", "y", "mode_x", "mode_y", "spread", "no_analogy")
_SETTING = "setting "


@dataclass(frozen=True, eq=False)
class StudyPredictions:
    """`points` has a row a marker: `item`, `marker`, and the predicted `x` and `y`, which for a density is its mean.

    A density adds its top mode (`mode_x`, `mode_y`) and its `spread`; a model that can refuse adds `no_analogy`,
    which is NaN where it gave none; and one with `fit` adds the value of each numeric setting in that item's fit.
    """

    points: pd.DataFrame
    densities: Mapping[tuple[str, str], Density] = field(default_factory=dict)
    given_draws: pd.DataFrame | None = None
    encoder: str | None = None
    fitted: bool = False
    """Whether the weights that gave these answers came from people's. That may depend on the kind of stimuli."""
    blanks: Mapping[Any, int] = field(default_factory=dict)
    """By (item, marker): how many rows beside the `given_draws` were left blank."""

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

    @cached_property
    def draws_by_marker(self) -> dict[Any, np.ndarray]:
        """The (n, 2) `draws` of each (item, marker) that has any."""
        places = self.draws[["x", "y"]].to_numpy(float)
        return {key: places[rows] for key, rows in self.draws.groupby(KEYS).indices.items()}

    def blank_shares(self, keys: Iterable[Any]) -> np.ndarray:
        """For each (item, marker), the share of its answer that is blank: 1 where there is none."""
        counts = [(self.blanks.get(key, 0), len(self.draws_by_marker.get(key, ()))) for key in keys]
        return np.array([blank / (blank + drawn) if drawn else 1.0 for blank, drawn in counts])

    def heatmap(self, key: tuple[str, str], kernel: Kernel) -> np.ndarray | None:
        """Of a marker's density, or of its several draws. A single point has none."""
        if density := self.densities.get(key):
            return kernel.of_grid(density.mass, density.box)
        draws = () if self.given_draws is None else self.draws_by_marker.get(key, ())
        return kernel.of_points(np.asarray(draws)) if len(draws) > 1 else None


def has_shapes(study: Study) -> bool:
    return all(view.shape is not None for view in study.views(study.items.index[0]))


def without_shapes(study: Study) -> Study:
    """The study as participants saw it: its pictures and markers, with no shapes and no cameras."""
    if not has_shapes(study):
        return study

    def views(item: str) -> tuple[View, View]:
        source, target = study.views(item)
        return View.of(source.picture), View.of(target.picture)

    def more_sources(item: str) -> tuple[Source, ...]:
        return tuple(
            Source(View.of(each.view.picture), Markers(each.markers.pixels)) for each in study.more_sources(item)
        )

    return replace(
        study,
        digest=cache.digest(study.digest, "pictures only"),
        views=views,
        source_markers=lambda item: Markers(study.source_markers(item).pixels),
        more_sources=more_sources,
    )


def task_of(study: Study) -> Task:
    return "shapes" if has_shapes(study) else "pictures"


def model_names(study: Study) -> list[str]:
    """The models that can answer this study, then the predictions that came with it."""
    categories = {each.category for each in study.objects.values()}
    return [*registry.names(task_of(study), categories.pop() if len(categories) == 1 else ""), *study.recorded]


def predict_study(study: Study, name: str, progress: Progress = silent, **settings: Any) -> StudyPredictions:
    """The answers of a named model, or the predictions of that name that came with the study."""
    if name not in study.recorded:
        return predict_with(study, registry.choose(name, task_of(study), **settings), progress)
    if given := [key for key, value in settings.items() if value is not None]:
        raise UserError(f"{name} is a record of past predictions, so it has no setting {given[0]!r}.")
    return StudyPredictions(study.recorded[name]())


def predict_with(study: Study, choice: Choice, progress: Progress = silent) -> StudyPredictions:
    """A model's answers, with each item's objects held out of any fit.

    They are cached on disk by the stimuli, the settings, the weights, the code and the renderer, unless they depend on
    the responses, or the model is a user's.
    """
    kept = choice.built_in and not choice.card.learns(choice.task)
    arrays = _cached(study, choice, progress) if kept else _answers(study, choice.model, progress)
    encoder = choice.encoder if choice.card.needs_encoder(choice.task) else None
    fitted = arrays["learnt"] or (choice.fitted and not arrays["unfitted"])
    return replace(_unpacked(study, arrays), encoder=encoder, fitted=bool(fitted))


def _cached(study: Study, choice: Choice, progress: Progress) -> cache.Arrays:
    from visipam.stimuli import render

    parts = study.digest, choice.digest(progress), os.environ.get(device.VARIABLE)
    key = cache.digest(parts)
    arrays = cache.load("predictions", key)
    if arrays is None and any(view.given is None for view in study.views(study.items.index[0])) and not render.has_gl():
        key = cache.digest(parts, "drawn without OpenGL")
        arrays = cache.load("predictions", key)
    if arrays is None:
        arrays = _answers(study, choice.model, progress)
        if not arrays["noted"]:  # a note tells of a stopgap, such as a missing segmenter, which may be mended
            cache.store("predictions", key, arrays)
    return arrays


def run_model(study: Study, model: Model, progress: Progress = silent) -> StudyPredictions:
    """The answers of any object that follows the protocol, with objects held out of any fit. Nothing is cached."""
    arrays = _answers(study, model, progress)
    return replace(_unpacked(study, arrays), fitted=bool(arrays["learnt"]))


def _predicted(models: Sequence[Model], asked: Sequence[Problem], progress: Progress) -> list[Prediction]:
    """Each problem's answer from its own model, which is called once for all of its problems."""
    rows: dict[int, list[int]] = {}
    for row, model in enumerate(models):
        rows.setdefault(id(model), []).append(row)
    answers: dict[int, Prediction] = {}
    for own in rows.values():
        found = models[own[0]].predict([asked[row] for row in own], progress if len(rows) == 1 else silent)
        if len(found) != len(own):
            raise UserError(f"The model gave {len(found)} predictions for {len(own)} problems.")
        answers |= zip(own, found, strict=True)
    return [answers[row] for row in range(len(asked))]


def _answers(study: Study, model: Model, progress: Progress) -> cache.Arrays:
    asked = problems(study, progress)
    models, learnt = [model] * len(asked), {}
    if isinstance(model, StoresFits):
        fits = [model.without(folds.to_hold_out(model, study, item)) for item in study.items.index]
        answers = model.predict_each(fits, asked, progress)
    else:
        if isinstance(model, Fittable) and len(study.responses):
            taught = folds.examples(study, exclusions.apply(study).responses, asked)
            models = folds.fitted(model, study, taught, progress)
            learnt = _settings_by_marker(models, asked)
        answers = _predicted(models, asked, progress)
    return _packed(study, asked, answers) | learnt | {"learnt": np.array(any(each is not model for each in models))}


def _settings_by_marker(models: Sequence[Model], asked: Sequence[Problem]) -> cache.Arrays:
    names = [name for name, setting in declared(type(models[0])).items() if isinstance(setting, Number)]
    counts = [len(problem.markers.pixels) for problem in asked]
    values = {name: np.array([getattr(model, name, np.nan) for model in models], float) for name in names}
    return {_SETTING + name: each.repeat(counts) for name, each in values.items()}


def _packed(study: Study, asked: Sequence[Problem], answers: Sequence[Prediction]) -> cache.Arrays:
    places, densities, refusals = [], [], []
    for item, problem, answer in zip(study.items.index, asked, answers, strict=True):
        _check(item, problem, answer)
        scale = study.to_frame(problem.target, np.ones(2))
        places.append(np.asarray(answer.markers.pixels) * scale)
        densities += [density.scaled(scale) for density in answer.densities or ()]
        refusals += [np.nan] * len(places[-1]) if answer.no_analogy is None else list(answer.no_analogy)
    arrays = {"places": np.concatenate(places), "noted": np.array(any(answer.note for answer in answers))}
    arrays["unfitted"] = np.array(all(answer.fitted is False for answer in answers))
    arrays["no_analogy"] = np.array(refusals, float)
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
    chances = np.zeros(len(pixels)) if answer.no_analogy is None else np.asarray(answer.no_analogy, float)
    if chances.shape != (len(pixels),) or ((chances < 0) | (chances > 1)).any():
        raise UserError(f"On item {item}, the model's no_analogy is not one probability for each marker.")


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
    if np.isfinite(arrays["no_analogy"]).any():
        points["no_analogy"] = arrays["no_analogy"]
    for name in (key.removeprefix(_SETTING) for key in arrays if key.startswith(_SETTING)):
        points[_SETTING + name if name in _COLUMNS else name] = arrays[_SETTING + name]
    return StudyPredictions(points, densities)
