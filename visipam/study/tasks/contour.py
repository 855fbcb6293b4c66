"""Markers keep to the target's contour."""

from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from visipam.stimuli import figure
from visipam.study.tasks import Building, Place, ResponseType

_DOTS = 200


class Contour(ResponseType):
    line: Annotated[list[Place], Field(min_length=3)]
    """The corners of a closed line."""

    label = "On the target's contour"
    where = "on the target's contour"
    words: ClassVar = {"prompt_contour": "Put the marker on the corresponding place on the second object's outline."}

    @classmethod
    def build(cls, building: Building) -> dict[str, Self]:
        frame = building.study.frame
        scale = np.divide(frame, building.spec.picture_size)
        return {
            name: cls(line=item.pose.apply(item.target.contour(item.target_side) * scale, frame).round(2).tolist())
            for name, item in building.items.items()
        }

    def nearest(self, places: np.ndarray) -> np.ndarray:
        return figure.nearest_on(np.array(self.line), places)

    @property
    def guide(self) -> np.ndarray:
        return figure.along(np.array(self.line), _DOTS)

    @classmethod
    def instructions(cls, together: bool, refusals: bool, catch: bool) -> str:
        usual = super().instructions(together, refusals, catch)
        return f"{usual} In the study itself, markers keep to the object's outline."

    def rule(self) -> str:
        return "The place must be on that object's outline."
