"""The parts of a spec that a researcher writes in place of the automatic pairing: items, scenes, and sets of scenes."""

import itertools
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, StringConstraints, model_validator

from visipam.io.documents import Record
from visipam.stimuli.scenes import triads
from visipam.stimuli.scenes.relations import RelationName
from visipam.study.manifest import MOST_SOURCES

MAX_MARKERS = 100
MAX_FIGURES = 12
MAX_CORNERS = 200

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Pixel = tuple[float, float]
"""In a picture's own pixels; on a scene or a shape, in those of the picture that is drawn of it, upright."""
Place = Name | Pixel
"""A keypoint or a figure by its name, or a pixel."""
Version = Literal["cross-mapped", "plain"]


def unused(wanted: str, taken: Collection[str]) -> str:
    names = (f"{wanted} {number}" if number > 1 else wanted for number in itertools.count(1))
    return next(name for name in names if name not in taken)


def _several(value: Any) -> Any:
    """One name, pixel or region stands for a list of one."""
    is_list = isinstance(value, list | tuple) and not (value and isinstance(value[0], int | float))
    return value if is_list else [value]


class Region(Record):
    corners: Annotated[list[Pixel], Field(min_length=3, max_length=MAX_CORNERS)]


class MarkerSpec(Record):
    at: Annotated[list[Place], BeforeValidator(_several), Field(min_length=1, max_length=MOST_SOURCES)]
    """On each source. A name alone serves for all of them."""
    answers: dict[Name, Annotated[list[Place | Region], BeforeValidator(_several), Field(min_length=1)]] = Field(
        default_factory=dict
    )
    """Where each named answer is on the target."""

    @model_validator(mode="before")
    @classmethod
    def _from_place(cls, value: Any) -> Any:
        return {"at": value} if isinstance(value, str | list | tuple) else value

    def shortened(self) -> Self:
        """With a name that all the sources share given once."""
        return self.model_copy(update={"at": self.at[:1]}) if len({*self.at}) == 1 and type(self.at[0]) is str else self

    def on(self, source: int) -> Place:
        return self.at[min(source, len(self.at) - 1)]


class ItemSpec(Record):
    """A row of the item table. The builder chooses a view or markers that are left out."""

    id: Name | None = None
    sources: Annotated[
        list[Name],
        BeforeValidator(_several),
        Field(min_length=1, max_length=MOST_SOURCES, validation_alias=AliasChoices("sources", "source")),
    ]
    target: Name
    azimuth: float | None = None
    target_azimuth: float | None = None
    """Left out, the sources'."""
    markers: Annotated[list[MarkerSpec], Field(max_length=MAX_MARKERS)] = Field(default_factory=list)
    levels: dict[Name, Name] = Field(default_factory=dict)

    @property
    def objects(self) -> list[str]:
        return [*self.sources, self.target]


class FigureSpec(Record):
    object: Name
    name: Name | None = None
    """What markers and answers call it. Left out, it is named after its object."""
    x: Annotated[float, Field(ge=0, le=1)] = 0.5
    y: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Its centre, in shares of the scene's width and height."""
    size: Annotated[float, Field(ge=0.02, le=1)] = 0.27
    """Its longer side, as a share of the scene's width."""
    mirror: bool = False
    azimuth: float = 80.0
    """The side from which a shape is seen. From this one it faces left."""


class SceneSpec(Record):
    """Figures on a plain ground, from the back to the front; or the three figures of a triad, by their attributes."""

    name: Name
    figures: Annotated[list[FigureSpec], Field(max_length=MAX_FIGURES)] = Field(default_factory=list)
    triad: Annotated[list[dict[str, Literal[1, 2, 3, 4]]], Field(min_length=3, max_length=3)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.triad and self.figures:
            raise ValueError(f"the scene {self.name} has both figures and a triad")
        if unknown := {name for each in self.triad or () for name in each} - {*triads.DIMENSIONS}:
            raise ValueError(f"{min(unknown)!r} is not one of a triad's attributes: {', '.join(triads.DIMENSIONS)}")
        for each in self.figures:
            each.name = each.name or unused(each.object[:90], self.names)
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"two figures of the scene {self.name} have the same name")
        return self

    @property
    def names(self) -> list[str]:
        return list(triads.NAMES) if self.triad else [each.name for each in self.figures if each.name]


class SceneSet(Record):
    """Items about one relation, in which each of the objects fills each role as often as the others."""

    relation: RelationName
    objects: list[Name] = Field(default_factory=list)
    """Left out, all of the spec's."""
    versions: Annotated[list[Version], Field(min_length=1)] = Field(default=["plain", "cross-mapped"])
    distractor: bool = True
    """Whether each target has one more figure, which stands outside the relation."""
    sources: Annotated[int, Field(ge=1, le=MOST_SOURCES)] = 1
    """How many scenes of the relation, each with other objects, an item shows beside its target."""
    levels: dict[Name, Name] = Field(default_factory=dict)
    """Of factors of the researcher's own."""
