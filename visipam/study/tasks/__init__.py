"""The ways of answering. Each is a module here with one `ResponseType`, and a script of the same name beside it.

Every x and y is in the study's response frame. docs/architecture.md shows how to add one.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from visipam.io.documents import Record

if TYPE_CHECKING:
    from visipam.study.builder.items import Item
    from visipam.study.spec import Spec
    from visipam.study.study import Study

DEFAULT = "free"
LAPSE = 0.02
"""The share of choices that any model is taken to make at random, so that none is impossible."""

Place = tuple[float, float]


class Option(Record):
    """A place on offer. `origin` is the keypoint or the model that gave it, and participants never learn it."""

    name: str
    x: float
    y: float
    origin: str = ""


@dataclass(frozen=True, eq=False)
class Building:
    """A study whose items are made, and lack only their response types."""

    spec: Spec
    study: Study
    items: Mapping[str, Item]
    predict: Callable[[Iterable[str], str], pd.DataFrame]
    """A named model's likeliest answers to some of the items, as `item`, `marker`, `x`, `y`."""


class ResponseType(Record):
    """How one item is answered. A subclass's fields are what it needs to know of that item, and go into `study.json`.

    What a subclass leaves out is as for a marker that may go anywhere.
    """

    label: ClassVar[str]
    """Its name in the Studio."""
    where: ClassVar[str] = "on the target"
    """Where answers go, in messages and in the preregistration."""
    words: ClassVar[Mapping[str, str]] = {}
    """What it adds to the page's words, which a lab can replace. `prompt_NAME` is the reminder on each trial."""
    settings: ClassVar[tuple[str, ...]] = ()
    """The fields of a spec that only it reads."""
    most_markers: ClassVar[int | None] = None
    refusable: ClassVar[bool] = True
    """Whether "no analogy" is an answer."""

    @classmethod
    def name(cls) -> str:
        return cls.__module__.rpartition(".")[2]

    @classmethod
    def script(cls) -> Path:
        return Path(inspect.getfile(cls)).with_suffix(".js")

    @classmethod
    def check(cls, spec: Spec) -> None:
        """Refuse a spec that can't be answered this way, before anything is drawn."""

    @classmethod
    def build(cls, building: Building) -> Mapping[str, ResponseType]:
        """One for each item."""
        return {name: cls() for name in building.items}

    def nearest(self, places: np.ndarray) -> np.ndarray:
        """For (N, 2) places, the nearest possible answers. Simulated answers are moved there, and real ones checked."""
        return places

    def checked(self, place: Place, within: float) -> Place | None:
        """A response as it is stored, or None if no possible answer is `within` that distance."""
        return place if np.linalg.norm(self.nearest(np.array([place]))[0] - place) <= within else None

    @property
    def offered(self) -> Sequence[Option]:
        """The answers, where there are only a few. Tables and figures then name them, and models get `chances`."""
        return ()

    @property
    def guide(self) -> np.ndarray:
        """(N, 2) dots that show, in a figure, the line that answers keep to."""
        return np.empty((0, 2))

    def shares(self, places: np.ndarray) -> np.ndarray:
        """For each place that is `offered`, the share of (N, 2) places that are nearest to it."""
        gaps = np.linalg.norm(places[:, None] - [(each.x, each.y) for each in self.offered], axis=-1)
        return np.bincount(gaps.argmin(1), minlength=len(self.offered)) / len(places)

    def chances(self, draws: np.ndarray) -> np.ndarray:
        """A model's probability of each place that is `offered`, from (N, 2) draws of its density."""
        return (1 - LAPSE) * self.shares(draws) + LAPSE / len(self.offered)

    def shown(self) -> dict[str, Any]:
        """What its script gets. A participant can read this."""
        return self.model_dump()

    def practice(self, answer: Place, frame: Place) -> ResponseType:
        """In place of itself where the target is the source's mirror image, and the first marker's `answer` plain."""
        return named(DEFAULT)()

    @classmethod
    def prompt(cls, together: bool) -> str:
        """The key of the reminder's words. `together` is whether several markers show at once."""
        own = f"prompt_{cls.name()}"
        return "prompt_together" if together else own if own in cls.words else "prompt_one"

    @classmethod
    def instructions(cls, together: bool, refusals: bool, catch: bool) -> str:
        """What follows the sentence on how many pictures there are. Any `catch` trials are answered freely."""
        if together:
            text = (
                "The first has coloured markers on an object. The second has the same markers in its top right "
                "corner.\n\nDrag each marker from the corner to the place on the second object that corresponds to "
                "the marker of the same colour on the first."
            )
        else:
            text = (
                "The first has a marker on an object.\n\nClick or tap the place on the second object that "
                "corresponds to the marker. You can drag it until you are content."
            )
        button = "that marker's “No analogy” button" if together else "“No analogy”"
        return f"{text}\n\nIf you see no corresponding place, press {button}." if refusals else text

    @classmethod
    def procedure(cls, together: bool, refusals: bool) -> str:
        """What participants do, for a Method section."""
        text = f"They place an item's markers {cls.where} one at a time"
        if together:
            text = f"They drag an item's markers to the corresponding places {cls.where}"
        return f"{text}, or answer “no analogy”." if refusals else f"{text}."

    def rule(self) -> str:
        """What a model that is asked in words must be told of this item's answers."""
        return ""


@functools.cache
def types() -> dict[str, type[ResponseType]]:
    """By name, the default first."""
    names = sorted((each.name for each in pkgutil.iter_modules(__path__)), key=lambda name: name != DEFAULT)
    modules = [importlib.import_module(f"{__name__}.{name}").__name__ for name in names]
    found = {kind.__module__: kind for kind in _descendants(ResponseType)}
    return {name: found[module] for name, module in zip(names, modules, strict=True)}


def _descendants(kind: type[ResponseType]) -> list[type[ResponseType]]:
    return [each for child in kind.__subclasses__() for each in (child, *_descendants(child))]


def named(name: object) -> type[ResponseType]:
    if not isinstance(name, str) or name not in types():
        raise ValueError(f"{name!r} is not a way of answering. They are: {', '.join(types())}")
    return types()[name]


def _read(fields: object) -> ResponseType:
    if isinstance(fields, ResponseType):
        return fields
    if not isinstance(fields, dict):
        raise ValueError(f'it needs a type, as in {{"type": "{DEFAULT}"}}')
    return named(fields.get("type")).model_validate({key: value for key, value in fields.items() if key != "type"})


Stored = Annotated[
    ResponseType, PlainValidator(_read), PlainSerializer(lambda each: {"type": each.name(), **each.model_dump()})
]
"""A field that holds any response type, as its fields and its `type`."""
