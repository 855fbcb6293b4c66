"""All that decides an analysis, apart from the data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from visipam.analysis.exclusions import Exclusions


@dataclass(frozen=True)
class Settings:
    exclusions: Exclusions | None = None
    """None is the study's default. They are decided on all the responses, before any filter."""
    measure: str = "mean"
    """The name of one of `measures.available()`."""
    filters: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The values to keep of `item`, `part`, `source_object`, `target_object` or a factor of the items."""
    contrasts: tuple[str, ...] = ()
    """Such as `angle: linear` or `angle: top vs side`."""
    part: str = ""
    """What the measure `part` counts. Empty is the part that most people chose for each marker."""
    model: str = ""
    """The model from which the measure `model` is the distance."""
    options: Mapping[str, str] = field(default_factory=dict)
    """What any other measure is about, by the name of its `Option`."""

    @property
    def chosen(self) -> dict[str, str]:
        """The value of each option that has one."""
        return {
            name: value for name, value in {"part": self.part, "model": self.model, **self.options}.items() if value
        }

    def choosing(self, name: str, value: str) -> Self:
        changes: dict = {name: value} if name in ("part", "model") else {"options": {**self.options, name: value}}
        return replace(self, **changes)
