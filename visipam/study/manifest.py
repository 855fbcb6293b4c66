"""`study.json`: a study's design, checked as it is read. docs/studies.md describes each field."""

# ruff: noqa: RUF012 (pydantic copies each default)
from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from visipam.io import documents
from visipam.io.documents import Record
from visipam.stimuli.camera import Camera
from visipam.stimuli.shape import Axis
from visipam.study import paper, tasks
from visipam.study.named_answers import NamedAnswer
from visipam.study.pose import Pose
from visipam.study.study import RESERVED_COLUMNS, Factor

VERSION = 3
MAX_PICTURE_SIDE = 16_384
MOST_SOURCES = 3
_NEW_IN_ITEMS: dict[str, Any] = {"response": True, "more_sources": True, "markers": {"__all__": {"answers"}}}
_SINCE_VERSION_2: dict[str, Any] = {
    "views": {"__all__": {"mask": True, "contour": True, "camera": {"roll"}}},
    "items": {"__all__": _NEW_IN_ITEMS | {"pose": True, "markers": {"__all__": {"choices", "answers"}}}},
}
_SINCE_VERSION_3: dict[str, Any] = {"items": {"__all__": _NEW_IN_ITEMS}, "catch": {"__all__": _NEW_IN_ITEMS}}

Name = Annotated[str, Field(min_length=1)]


class ObjectRecord(Record):
    category: str = ""
    shape: str | None = None
    up: Axis = "+y"
    front: Axis = "+z"
    keypoints: dict[str, tuple[float, float, float] | tuple[float, float]] = {}


class ViewRecord(Record):
    object: Name
    picture: str | None = None
    mask: str | None = None
    camera: Camera | None = None
    contour: Annotated[list[tuple[float, float]], Field(min_length=3)] | None = None


class MarkerRecord(Record):
    name: Name
    part: str = ""
    x: float
    y: float
    point: tuple[float, float, float] | None = None
    choices: Annotated[list[tasks.Option], Field(min_length=2)] | None = None
    answers: list[NamedAnswer] | None = None


class PlaceRecord(Record):
    x: float
    y: float
    point: tuple[float, float, float] | None = None


class SourceRecord(Record):
    """A further source, with its place for each of the item's markers."""

    view: Name
    markers: list[PlaceRecord]


class ItemRecord(Record):
    id: Name
    source: Name
    target: Name
    levels: dict[str, str] = {}
    markers: Annotated[list[MarkerRecord], Field(min_length=1)]
    pose: Pose | None = None
    response: tasks.Stored | None = None
    more_sources: Annotated[list[SourceRecord], Field(max_length=MOST_SOURCES - 1)] | None = None

    @property
    def views(self) -> list[str]:
        """The source's, the target's, and then those of any more sources."""
        return [self.source, self.target, *(each.view for each in self.more_sources or ())]


class CatchRecord(ItemRecord):
    markers: Annotated[list[MarkerRecord], Field(min_length=1, max_length=1)]
    answer: tuple[float, float]
    tolerance: PositiveFloat


class Manifest(Record):
    format: Literal["visipam-study"] = "visipam-study"
    version: int = VERSION
    title: str
    frame: tuple[PositiveFloat, PositiveFloat]
    home: tuple[float, float, float, float]
    factors: list[Factor] = []
    objects: dict[str, ObjectRecord]
    views: dict[str, ViewRecord]
    items: Annotated[list[ItemRecord], Field(min_length=1)]
    catch: list[CatchRecord] = []
    unclustered: tuple[str, str] | None = None
    renderer: str = ""
    predictions: dict[str, str] = {}
    excluded_participants: list[str] = []
    excluded_placements: list[tuple[str, str, str]] = []
    checksums: dict[str, str] = {}

    @property
    def files(self) -> list[str]:
        """Every path that the design names."""
        shapes = [record.shape for record in self.objects.values()]
        pictures = [name for record in self.views.values() for name in (record.picture, record.mask)]
        return [name for name in (*shapes, *pictures, *self.predictions.values()) if name is not None]

    @property
    def shown(self) -> str:
        """All that decides what a participant is shown, as JSON. An earlier version's is as it was, for its digest."""
        fields = {"frame", "objects", "views", "items"}
        if self.version > 1:
            unseen = {"views": {"__all__": {"mask"}}} | (_SINCE_VERSION_3 if self.version == 2 else {})
            return self.model_dump_json(include=fields | {"catch"}, exclude=unseen)
        return self.model_dump_json(include=fields, exclude=_SINCE_VERSION_2)

    def shows(self, item: ItemRecord) -> tuple[str, str]:
        """The names of the item's source and target objects."""
        return self.views[item.source].object, self.views[item.target].object

    def response_type(self, item: ItemRecord) -> tasks.ResponseType | None:
        """Version 2 kept a forced choice's places with the marker, and a contour with the view."""
        if item.response is None and (options := item.markers[0].choices):
            return tasks.named("choice").model_validate({"options": options})
        if item.response is None and (line := self.views[item.target].contour):
            return tasks.named("contour").model_validate({"line": line})
        return item.response

    @model_validator(mode="after")
    def _check(self) -> Self:
        _unique("factor", (factor.name for factor in self.factors))
        _unique("item", (item.id for item in (*self.items, *self.catch)))
        for factor in self.factors:
            _unique(f"level of {factor.name}", factor.levels)
            if factor.name in RESERVED_COLUMNS or not factor.name:
                raise ValueError(f"a factor may not be named {factor.name!r}")
        within = {(factor.name, level) for factor in self.factors if not factor.between for level in factor.levels}
        if self.version == 1 and paper.UNCLUSTERED in within:  # version 1 went by the factor's name
            self.unclustered = paper.UNCLUSTERED
        if self.unclustered and self.unclustered not in within:
            raise ValueError("unclustered must name a within-participant factor and one of its levels")
        for name, view in self.views.items():
            self._check_view(name, view)
        levels = {factor.name: factor.levels for factor in self.factors if factor.of_items or not factor.between}
        for item in self.items:
            self._check_item(item, levels)
        for item in self.catch:
            self._check_item(item, {})
        return self

    def _check_item(self, item: ItemRecord, levels: dict[str, tuple[str, ...]]) -> None:
        _unique(f"marker of item {item.id}", (marker.name for marker in item.markers))
        if unknown := set(item.views) - self.views.keys():
            raise ValueError(f"item {item.id} names the unknown view {min(unknown)!r}")
        if any(len(each.markers) != len(item.markers) for each in item.more_sources or ()):
            raise ValueError(f"each source of item {item.id} needs a place for each of its markers")
        if item.levels.keys() != levels.keys() or any(item.levels[name] not in levels[name] for name in levels):
            raise ValueError(f"item {item.id} needs one known level of each of the items' factors")
        if len(item.markers) > 1 and any(marker.choices for marker in item.markers):
            raise ValueError(f"item {item.id} is a forced choice, so it can have only one marker")
        if (kind := self.response_type(item)) and len(item.markers) > (kind.most_markers or len(item.markers)):
            raise ValueError(f"item {item.id} has more markers than its response takes, which is {kind.most_markers}")

    def _check_view(self, name: str, view: ViewRecord) -> None:
        if view.object not in self.objects:
            raise ValueError(f"view {name} names the unknown object {view.object!r}")
        if view.camera is None and view.picture is None:
            raise ValueError(f"view {name} needs a picture or a camera")
        if view.mask and view.camera:
            raise ValueError(f"view {name} has a camera, so it takes no mask")
        if view.camera and self.objects[view.object].shape is None:
            raise ValueError(f"view {name} has a camera, but its object has no shape")
        if view.camera and max(view.camera.width, view.camera.height) > MAX_PICTURE_SIDE:
            raise ValueError(f"view {name} is past the limit of {MAX_PICTURE_SIDE} pixels a side")


def _unique(kind: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"the {kind} {name!r} comes twice")
        seen.add(name)


def read(file: Path) -> Manifest:
    return documents.read(Manifest, file)
