"""The Schemas page's part of the session."""

from dataclasses import dataclass, field
from typing import Any

from visipam.ui.session.part import Part, Private

ANIMALS = ("Horse", "Dog", "Cow", "Deer", "Pig", "Camel", "Elephant")


@dataclass(eq=False)
class SchemasPage(Part):
    objects: tuple[str, ...] = ANIMALS
    colours: str = "Counterparts"
    shown: str | None = None
    landmark: str | None = None
    """The object that is large, and the landmark that is being checked. With neither, it is the least certain."""
    edited: bool = False
    """Whether landmarks have been changed or checked. A link can't hold that work, and says so."""

    uploads: Private[dict[str, Any]] = field(default_factory=dict)
    marks: Private[dict[str, dict[str, list[float]]] | None] = None
    """By landmark and object, in the object's own coordinates. None until the example's are put here."""
    passed: Private[set[tuple[str, str]]] = field(default_factory=set)
    """The objects and landmarks that were skipped in checking."""

    def look_at(self, shown: str | None = None, landmark: str | None = None) -> None:
        self.shown, self.landmark = shown, landmark
