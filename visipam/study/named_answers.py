"""Named places, regions and figures on a target, such as `relational`, and the one that a placement is on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from visipam.stimuli import figure

OTHER = "other"
"""The answer of a placement that is on none of its marker's named answers."""


@dataclass(frozen=True)
class NamedAnswer:
    """All that lies within `radius` of the place (x, y) or, for a region or a figure, of the area in `outline`.

    Several of one marker's answers may share a name. (x, y) of a region is a place well inside it.
    """

    name: str
    x: float
    y: float
    radius: float = 0.0
    outline: tuple[tuple[float, float], ...] = ()

    def __post_init__(self) -> None:
        if not self.name or self.radius < 0 or len(self.outline) < (3 if self.outline or not self.radius else 0):
            raise ValueError("a named answer needs a name, and a radius above 0 or an outline of three corners or more")

    def gaps(self, places: np.ndarray) -> np.ndarray:
        """The distance of each of (N, 2) places from the answer, which is 0 inside a region."""
        from skimage.measure import points_in_poly

        if not self.outline:
            return np.asarray(np.linalg.norm(places - (self.x, self.y), axis=1))
        corners = np.array(self.outline)
        to_edge = np.linalg.norm(places - figure.nearest_on(corners, places), axis=1)
        return np.where(points_in_poly(places, corners), 0, to_edge)

    @property
    def area(self) -> float:
        x, y = np.reshape(self.outline, (-1, 2)).T
        return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)

    def moved(self, move: Callable[[np.ndarray], np.ndarray], scale: float = 1) -> Self:
        """In other coordinates. `move` takes (N, 2) places to them, and `scale` is what it does to a length."""
        (x, y), *outline = move(np.array([(self.x, self.y), *self.outline])).round(2).tolist()
        return replace(self, x=x, y=y, radius=round(self.radius * scale, 2), outline=tuple(map(tuple, outline)))


NamedAnswers = Mapping[tuple[str, str], Sequence[NamedAnswer]]
"""By item and marker. A marker that has none is left out."""


def falls_on(answers: Sequence[NamedAnswer], places: np.ndarray) -> np.ndarray:
    """For each of (N, 2) places, the name of the answer that it is on, or `OTHER`.

    Where several reach it, the one that takes it is a place before a region, then the nearest, then the smallest.
    """
    names, best = np.full(len(places), OTHER, object), np.full(len(places), np.inf)
    for answer in sorted(answers, key=lambda each: each.area):
        gaps = answer.gaps(places)
        rank = gaps if answer.outline else -1 / (1 + gaps)
        taken = (gaps <= answer.radius) & (rank < best)
        names[taken], best[taken] = answer.name, rank[taken]
    return names


def classify(answers: NamedAnswers, placements: pd.DataFrame) -> pd.Series:
    """`falls_on` for each row of `item`, `marker`, `x`, `y`. Missing for "no analogy", or with no named answers."""
    names, places = np.full(len(placements), None, object), placements[["x", "y"]].to_numpy(float)
    for key, rows in placements.groupby(["item", "marker"], sort=False).indices.items():
        if key in answers:
            names[rows] = falls_on(answers[key], places[rows])
    names[np.isnan(places).any(axis=1) | np.asarray(placements.get("no_analogy", False), bool)] = None
    return pd.Series(names, placements.index, dtype="str", name="answer")


def names_of(answers: NamedAnswers) -> list[str]:
    """Every name in use, and last `OTHER`."""
    used = dict.fromkeys(answer.name for own in answers.values() for answer in own if answer.name != OTHER)
    return [*used, OTHER] if answers else []


def offering(answers: NamedAnswers, name: str) -> NamedAnswers:
    """Those of the markers on which this answer can be given."""
    return {key: own for key, own in answers.items() if name == OTHER or any(each.name == name for each in own)}
