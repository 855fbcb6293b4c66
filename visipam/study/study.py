"""A study in memory: its design, its stimuli and its responses.

Every x and y in a study's tables is in its response frame. Ids of items, markers and participants are text.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from visipam.stimuli.view import Markers, Source, View
from visipam.study import tasks
from visipam.study.named_answers import NamedAnswers
from visipam.study.pose import Pose

MANIFEST = "study.json"
RESERVED_COLUMNS = {
    *("participant", "item", "marker", "part", "x", "y", "no_analogy", "trial", "response_time", "confidence"),
    *("serious", "data", "source_object", "target_object", "distance", "cluster", "clusters", "model", "interaction"),
}
"""Columns of the tables that a factor joins, so no factor may be named so."""


TRIAL_FACTORS = {"session": "trial_session", "phase": "trial_phase", "block": "trial_block"}
"""Each with the column of the responses that has its levels."""

CHOICE_COLUMNS = ["item", "marker", "choice", "x", "y", "origin"]
CATCH_COLUMNS = [
    *("item", "source_object", "target_object", "marker", "part", "x", "y"),
    *("answer_x", "answer_y", "tolerance"),
]


def no_responses() -> pd.DataFrame:
    kinds = {"participant": "str", "item": "str", "marker": "str", "x": float, "y": float, "no_analogy": bool}
    return pd.DataFrame(columns=list(kinds)).astype(kinds)


@dataclass(frozen=True)
class Factor:
    """A within-participant factor is a column of `Study.items`; a between one, of `Study.participants`."""

    name: str
    levels: tuple[str, ...]
    between: bool = False
    of_items: bool = False
    """Whether a between factor is a column of the items too, so that a participant gets only those of their level."""
    of_trials: bool = False
    """Whether a within factor is one of `TRIAL_FACTORS`, which the task adds, and so no column of the items."""


@dataclass(frozen=True, eq=False)
class ObjectLabels:
    """What the experimenter knows of an object, and a model never sees."""

    category: str = ""
    keypoints: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Named places: 3D points in a shape's own coordinates, or a picture's pixels."""
    label: str = ""
    """A name to show in place of an unreadable one. Files and filters keep the object's own."""


@dataclass(frozen=True, eq=False)
class Study:
    title: str
    digest: str
    """A hash of the design and the stimuli, not of the responses."""
    frame: tuple[float, float]
    """The response frame's width and height. It spans the whole picture."""
    home: tuple[float, float, float, float]
    """The corner (x0, y0, x1, y1) where markers start. A marker left there means "no analogy"."""
    factors: tuple[Factor, ...]
    items: pd.DataFrame
    """Indexed by `item`: `source_object`, `target_object`, and a column for each within factor."""
    markers: pd.DataFrame
    """A row for each marker on a source: `item`, `marker`, `part`, `x`, `y`."""
    responses: pd.DataFrame
    """`participant`, `item`, `marker`, `x`, `y`, `no_analogy`; perhaps `trial`, `response_time` (s), `confidence`."""
    views: Callable[[str], tuple[View, View]]
    """An item's source and target, with no markers drawn. Loaded when asked, and shared between items."""
    source_markers: Callable[[str], Markers]
    """An item's markers in the source's own pixels and points, in the order of `markers`."""
    participants: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by `participant`: a column for a between factor, and `serious` and `finished` where they are known."""
    excluded_participants: tuple[str, ...] = ()
    """The list that came with the original responses."""
    excluded_placements: tuple[tuple[str, str, str], ...] = ()
    """(participant, item, marker), likewise."""
    recorded: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    """Predictions that came with the study, by name, as `item`, `marker`, `x`, `y`."""
    simulated: bool = False
    """Whether the responses are simulated. Every figure and export of them says so."""
    objects: Mapping[str, ObjectLabels] = field(default_factory=dict)
    """By the names in `items`. An object may be left out."""
    reported: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)
    """The original authors' own distances, `plain` and `clustered`: participant, item, marker, distance, clusters."""
    warnings: tuple[str, ...] = ()
    """What was odd about the files, for whoever reads the results."""
    folder: Path | None = None
    unclustered: tuple[str, str] | None = None
    """A within factor and its level at which the paper's analysis never splits a marker's placements in two."""
    poses: Mapping[str, Pose] = field(default_factory=dict)
    """By item. One that shows its target the plain way may be left out."""
    response_types: Mapping[str, tasks.ResponseType] = field(default_factory=dict)
    """How each item is answered. One whose markers may go anywhere may be left out."""
    catch: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=CATCH_COLUMNS))
    """Items with a known answer, and a marker each. They have `views`, but are in neither `items` nor `markers`."""
    renderer: str = ""
    """What drew the shapes' saved pictures: `opengl` or `plain`. Empty where none did, or that is not known."""
    more_objects: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each item that shows several sources together: the objects of those after the first."""
    more_sources: Callable[[str], tuple[Source, ...]] = field(default=lambda item: ())
    """Those sources, each with its own place for each of the item's markers."""
    answers: NamedAnswers = field(default_factory=dict)
    """The named answers on the targets, such as `relational`, by item and marker."""
    analysed_phases: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """Where the task has phases: the items of each, or none for one that is not analysed."""
    sources_shown: Mapping[str, int] = field(default_factory=dict)
    """For an item of whose sources the phases show only the first few: the most that any analysed one shows."""

    @property
    def within(self) -> list[str]:
        return [factor.name for factor in self.factors if not factor.between]

    @property
    def between(self) -> list[str]:
        return [factor.name for factor in self.factors if factor.between]

    @property
    def item_factors(self) -> list[str]:
        """The factors that are columns of `items`."""
        return [f.name for f in self.factors if f.of_items or not (f.between or f.of_trials)]

    @property
    def trial_factors(self) -> list[str]:
        """The factors that are columns of `analysed`. A person may answer a marker once at each of their levels."""
        return [factor.name for factor in self.factors if factor.of_trials]

    @cached_property
    def analysed(self) -> pd.DataFrame:
        """The responses in the phases that count, with the `trial_factors`. One that no response records is empty."""
        rows = self.responses
        if self.analysed_phases:
            phase = rows.get(TRIAL_FACTORS["phase"], pd.Series(np.nan, rows.index))
            by_item = rows["item"].isin(frozenset().union(*self.analysed_phases.values()))
            rows = rows[
                phase.isin([name for name, own in self.analysed_phases.items() if own]) | (phase.isna() & by_item)
            ]
        for name in self.trial_factors:
            cells = rows.get(TRIAL_FACTORS[name], pd.Series(np.nan, rows.index))
            levels = cells.map({(level if name == "phase" else int(level)): level for level in self.levels(name)})
            rows = rows.assign(**{name: levels.astype("str") if cells.notna().any() else ""}).dropna(subset=name)
        return rows

    @property
    def groups(self) -> list[dict[str, str]]:
        """Each combination of the between factors' levels. Without such factors there is one, which is empty."""
        combinations = itertools.product(*map(self.levels, self.between))
        return [dict(zip(self.between, levels, strict=True)) for levels in combinations]

    def items_for(self, group: Mapping[str, str]) -> list[str]:
        """The items that a participant in one of the `groups` may get."""
        names = [name for name in self.item_factors if name in group]
        return self.items.index[(self.items[names] == [group[name] for name in names]).all(axis=1)].tolist()

    @cached_property
    def bases(self) -> pd.Series:
        """For each item, the first that has the same objects and the same markers, whatever its pose."""
        rows = self.markers[["marker", "x", "y"]].round(3).itertuples(index=False, name=None)
        marked = pd.Series(list(rows), self.markers["item"]).groupby(level=0).agg(tuple)
        first: dict[tuple, str] = {}
        pairs = self.items[["source_object", "target_object"]].itertuples()
        found = [first.setdefault((*pair, self.more_objects.get(item), marked[item]), item) for item, *pair in pairs]
        return pd.Series(found, self.items.index, name="base")

    def response_type(self, item: str) -> tasks.ResponseType:
        return self.response_types.get(item) or tasks.named(tasks.DEFAULT)()

    @cached_property
    def choices(self) -> pd.DataFrame:
        """The places on offer, in each item that has only a few. `origin` is the keypoint or model that gave one."""
        rows = [
            (item, marker, each.name, each.x, each.y, each.origin)
            for item, marker in self.markers[["item", "marker"]].drop_duplicates("item").itertuples(index=False)
            if item in self.response_types
            for each in self.response_types[item].offered
        ]
        return pd.DataFrame(rows, columns=CHOICE_COLUMNS)

    def more_seen(self, item: str) -> tuple[Source, ...]:
        """Those of `more_sources` that participants are shown, and so that a model gets."""
        return self.more_sources(item)[: self.sources_shown.get(item, 3) - 1]

    def levels(self, factor: str) -> tuple[str, ...]:
        return next(each.levels for each in self.factors if each.name == factor)

    def at_home(self, x: Any, y: Any) -> Any:
        """Which places are in the home corner. Where the corner touches the frame's edge, it goes on past it."""
        (x0, y0, x1, y1), (width, height) = self.home, self.frame
        across = ((x >= x0) | (x0 <= 0)) & ((x <= x1) | (x1 >= width))
        return across & ((y >= y0) | (y0 <= 0)) & ((y <= y1) | (y1 >= height))

    def answered_by(self, responses: pd.DataFrame, participants: pd.DataFrame | None = None) -> Study:
        """The same design with other responses, and without all that belongs to the original ones."""
        return replace(
            self,
            responses=responses,
            participants=pd.DataFrame() if participants is None else participants,
            excluded_participants=(),
            excluded_placements=(),
            reported={},
            simulated=False,
        )

    def pose(self, item: str) -> Pose:
        return self.poses.get(item, Pose())

    def upright(self, item: str, places: np.ndarray) -> np.ndarray:
        """(N, 2) places on an item's target, as they would lie if it were neither rolled nor mirrored."""
        return self.pose(item).undo(places, self.frame)

    def posed(self, item: str, places: np.ndarray) -> np.ndarray:
        """The inverse of `upright`."""
        return self.pose(item).apply(places, self.frame)

    def on_surface(self, item: str, places: np.ndarray) -> np.ndarray:
        """(N, 2) places on a target shape, or near it, as (N, 3) canonical points of the shape before any mirroring."""
        view = self.views(item)[1]
        points = view.at_pixels(view.nearest_surface(self.to_pixels(view, places))).points
        if points is None:
            raise TypeError("This item's target is a picture alone.")
        return points * self._handedness(item)

    def from_surface(self, item: str, points: np.ndarray) -> np.ndarray:
        """The inverse of `on_surface`."""
        view = self.views(item)[1]
        return self.to_frame(view, view.at_points(points * self._handedness(item)).pixels)

    def _handedness(self, item: str) -> tuple[int, int, int]:
        return -1 if self.pose(item).mirror else 1, 1, 1

    def to_frame(self, view: View, pixels: np.ndarray) -> np.ndarray:
        return pixels * np.divide(self.frame, view.size)

    def to_pixels(self, view: View, places: np.ndarray) -> np.ndarray:
        return places * np.divide(view.size, self.frame)
