"""What every model takes and gives."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from visipam.models.density import Density
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.view import Markers, Source, View

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a model may see: two views, the markers on the source, and any further sources with theirs."""

    source: View
    target: View
    markers: Markers
    more_sources: tuple[Source, ...] = ()


@dataclass(frozen=True, eq=False)
class Parts:
    """(P, 3) canonical points or (P, 2) pixels, each one's part (P,), and the parts' (N, 3 or 2) centres."""

    points: np.ndarray
    labels: np.ndarray
    centres: np.ndarray


class TermMaps(NamedTuple):
    """For each marker: (C, 2) `pixels` of the target, each term's (C,) log-odds there, and its rival's pixel."""

    pixels: Sequence[np.ndarray]
    values: Sequence[Mapping[str, np.ndarray]]
    rivals: np.ndarray


@dataclass(frozen=True, eq=False)
class Explanation:
    """The graphs that PAM matched, and for our own models the terms that chose each answer.

    `node_similarity` and `mapping` are (N, K), `history` is the (T, N, K) mapping through the annealing, and `match`
    is each source part's target part (N,). `terms` has `marker`, `term` and `contribution`: the log-odds by which that
    term favoured the marker's answer over its rival, the likeliest place elsewhere.
    """

    source: Parts
    target: Parts
    node_similarity: np.ndarray
    mapping: np.ndarray
    history: np.ndarray
    match: np.ndarray
    terms: pd.DataFrame | None = None
    maps: TermMaps | None = None


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's answer: one place on the target for each source marker.

    A model may add a density for each marker, and (M,) probabilities of "no analogy". `fitted` says whether people's
    answers shaped these, where that depends on the input, and `note` is anything else that a reader must be told.
    `confidence` (M,) is how much of each density lies within a tenth of the object's length from the answer.
    """

    markers: Markers
    densities: Sequence[Density] | None = None
    no_analogy: np.ndarray | None = None
    fitted: bool | None = None
    note: str | None = None
    confidence: np.ndarray | None = None


class Model(Protocol):
    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        """One prediction for each problem. A problem's answer does not depend on the others in the list."""
        ...


@dataclass(frozen=True, eq=False)
class Example:
    """A problem with people's answers: for each of M markers, (n, 2) `placements` in the target's pixels, and (M,)
    counts of `refusals`, the answers of "no analogy"."""

    problem: Problem
    placements: Sequence[np.ndarray]
    refusals: np.ndarray

    @property
    def answered(self) -> bool:
        return any(map(len, self.placements)) or bool(self.refusals.any())


@runtime_checkable
class Fittable(Model, Protocol):
    """A model that learns from people. `evaluation.folds` chooses the examples, with each item's objects held out."""

    def fit(self, examples: Sequence[Example]) -> Model: ...


@runtime_checkable
class StoresFits(Model, Protocol):
    """A model that was fitted beforehand, and kept a fit without each object and each pair of objects.

    Its `predict` uses the full fit. The keys in `seen` are those of `evaluation.folds`, which says what to hold out.
    """

    seen: Collection[str]

    def without(self, objects: Collection[str]) -> Self:
        """The same model, with the fit that saw no response about these objects."""
        ...

    def predict_each(self, fits: Sequence[Self], problems: Sequence[Problem], progress: Progress) -> list[Prediction]:
        """Each problem answered by its own result of `without`, in one pass that shares the work on each stimulus."""
        ...


MOMENTS = "moments "
"""Starts a key of `StoresFits.seen` that came from an older file. See `evaluation.moments`."""


@runtime_checkable
class Explains(Protocol):
    """A model that can show the parts that it matched."""

    def explain(self, problem: Problem) -> Explanation: ...


@dataclass(frozen=True, eq=False)
class PartProblem:
    """Two pictures with their parts at (N, 2) and (K, 2) pixels, and no labels."""

    source: Picture
    source_points: np.ndarray
    target: Picture
    target_points: np.ndarray


@dataclass(frozen=True, eq=False)
class Matching:
    """For N source and K target parts: each target's source (..., K), and whether to believe it (..., K).

    `node_similarity` and `mapping` are (..., N, K). The mapping's entries are not confidences.
    """

    assignment: np.ndarray
    matched: np.ndarray
    node_similarity: np.ndarray
    mapping: np.ndarray


class PartModel(Protocol):
    def match(self, problems: Sequence[PartProblem], progress: Progress = silent) -> list[Matching]:
        """One matching for each problem."""
        ...
