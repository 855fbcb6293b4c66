"""The Map page's part of the session, and Home's.

Markers belong to an object, and settings to a model. Each such value has a `Slot`, which is kept when something else is
chosen. The address holds the slots that are on show.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar
from urllib.parse import quote, unquote

import numpy as np

from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.ui.session.part import Part, Private, Query, Url

MODES = SHAPES, SURFACE, PICTURES, PART_LISTS, STUDY_ITEM = "Shapes", "Surface", "Pictures", "Part lists", "Study item"
SIDES = ("source", "target")
FROM_STUDY = "From a study…"
_OF_THE_PAIR = ("guesses", "revealed", "reading")
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Marks:
    """(M, 3 or 2) places in a file's own coordinates, and their names, which may be empty."""

    places: np.ndarray
    names: tuple[str, ...]

    @classmethod
    def at(cls, places: np.ndarray) -> "Marks":
        return cls(places, ("",) * len(places))

    @classmethod
    def parse(cls, text: str) -> "Marks":
        rows = [row.partition(":") for row in text.split("~") if row]
        places = np.array([row[0].split("_") for row in rows], float)
        if not np.isfinite(places).all():
            raise ValueError(text)
        return cls(places, tuple(unquote(row[2]) for row in rows))

    def __str__(self) -> str:
        places = ("_".join(map(str, row)) for row in self.places.tolist())
        names = (quote(name, " ").replace("~", "%7E") for name in self.names)
        return "~".join(f"{place}:{name}" if name else place for place, name in zip(places, names, strict=True))

    def __len__(self) -> int:
        return len(self.names)

    def put(self, index: int, place: np.ndarray, name: str) -> "Marks":
        """In place of mark `index`, or after the last."""
        places = [*self.places[:index], place, *self.places[index + 1 :]]
        return Marks(np.array(places), (*self.names[:index], name, *self.names[index + 1 :]))

    def without(self, index: int) -> "Marks":
        return Marks(np.delete(self.places, index, 0), self.names[:index] + self.names[index + 1 :])


@dataclass(eq=False)
class Slot(Generic[Value]):
    """A value of None is whatever the page starts with."""

    value: Value | None = None

    def set(self, value: Value | None) -> None:
        self.value = value


@dataclass(eq=False)
class Angle(Part):
    azimuth: float = 240.0
    elevation: float = 20.0
    distance: float = 1.7


@dataclass(eq=False)
class _Link:
    """What an address says of slots. It holds for as long as the objects that it opened on.

    While the page waits for a file, no slot is read. The link then lasts, but for the sides that are `replaced`.
    """

    query: Query | None = None
    opened_on: tuple[str, dict[str, Hashable]] | None = None
    """The mode, and each side's object."""
    read: set[str] = field(default_factory=set)
    replaced: set[str] = field(default_factory=set)

    def speaks_of(self, name: str) -> bool:
        own = "source" if name == "markers" else name.partition("-")[0]
        return not self.replaced & ({*SIDES} if name in _OF_THE_PAIR else {own})


@dataclass(eq=False)
class MapPage(Part):
    mode: str = SHAPES
    source: str = "Chair"
    target: str = "Horse"
    view: Annotated[Angle, Url("")] = field(default_factory=Angle)
    linked: bool = True
    target_view: Annotated[Angle, Url("target")] = field(default_factory=Angle)
    second: bool = False
    you_first: bool = False
    people: bool = True
    click: str | None = None
    """What a click on a picture does, if not add a marker."""
    why: str = "Parts"
    explained: int = 1
    """The marker whose terms are shown."""

    uploads: Private[dict[str, Any]] = field(default_factory=dict)
    """Objects, by the names under which the menus offer them."""
    dropped: Private[dict[str, dict[str, bytes]]] = field(default_factory=dict)
    """Each side's latest files, since a mesh's materials and buffers may follow it."""
    opening: Private[Any] = None
    """A saved mapping whose answers have not yet been compared with today's."""
    trials: Private[dict[Hashable, Any]] = field(default_factory=dict)
    """The visitor's answers under You first, by pair of objects."""
    learnt: Private[dict[Slot[Any], list[Any]]] = field(default_factory=dict)
    """The trials from which each model's leaning was last set."""
    results: Private[Memo[Any]] = field(default_factory=Memo)
    answers: Private[Memo[Any]] = field(default_factory=Memo)
    slots: Private[dict[Hashable, Slot[Any]]] = field(default_factory=dict)
    shown: Private[dict[str, Slot[Any]]] = field(default_factory=dict)
    link: Private[_Link] = field(default_factory=_Link)
    unreadable: Private[list[str]] = field(default_factory=list)

    def begin(self, study: str) -> None:
        """Before each run asks for its slots."""
        link, names = self.link, {side: getattr(self, side) for side in SIDES}
        in_study = {side: self.mode == STUDY_ITEM or name == FROM_STUDY for side, name in names.items()}
        objects: dict[str, Hashable] = {side: (names[side], in_study[side] and study) for side in SIDES}
        if link.opened_on is not None and link.opened_on != (self.mode, objects):
            link.replaced |= {side for side in SIDES if link.opened_on[1][side] != objects[side]}
            link.query, self.opening = None if link.read else link.query, None
        link.opened_on, self.shown, self.unreadable = (self.mode, objects), {}, []

    def slot(self, name: str, of: Hashable, read: Callable[[str], Value]) -> Slot[Value]:
        """The value called `name` that belongs to `of`. The first time after a link, it is what the link says."""
        slot = self.shown[name] = self.slots.setdefault((name, of), Slot())
        if self.link.query is not None and self.link.speaks_of(name) and name not in self.link.read:
            self.link.read.add(name)
            slot.value, words = None, self.link.query.get(name.replace("_", "-"))
            try:
                slot.value = read(words[-1]) if words else None
            except (ValueError, UserError):
                self.unreadable.append(name)
        return slot

    def to_url(self, page: str, prefix: str = "") -> Query:
        slots = {name: [str(slot.value)] for name, slot in self.shown.items() if slot.value is not None}
        if self.link.query is not None and not self.link.read:
            slots |= {name: words for name, words in self.link.query.items() if self.link.speaks_of(name)}
        return slots | super().to_url(page)

    def from_url(self, page: str, query: Query, prefix: str = "") -> list[str]:
        query = {name.replace("_", "-"): words for name, words in query.items() if name != "study"}
        complaints, own = super().from_url(page, query), super().to_url(page)
        self.link, self.opening = _Link({name: query[name] for name in query if name not in own}), None
        return complaints


def _linked_slot(read: Callable[[str], object]) -> Url:
    return Url(write=lambda slot: str(slot.value), read=lambda words: Slot(read(words)))


@dataclass(eq=False)
class HomePage(Part):
    example: str | None = None
    reading: Annotated[Slot[int], _linked_slot(int)] = field(default_factory=Slot)
    markers: Annotated[Slot[Marks], _linked_slot(Marks.parse)] = field(default_factory=Slot)
