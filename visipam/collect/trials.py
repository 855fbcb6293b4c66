"""One step of the task: what its screen may know, and which answers to it count."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from visipam.io.documents import Record
from visipam.plots.glyphs import marker_glyph
from visipam.study.responses import all_markers, places
from visipam.study.responses.database import StoreError
from visipam.study.responses.store import Step, TurnedAway
from visipam.study.study import Study

ROUNDING = 0.05
"""How far from a contour or a choice the page's rounding can leave an answer, in the frame's units."""
_APART = 0.08
"""The least distance between a practice trial's right choice and the others, as a share of the frame's width."""

Place = tuple[float, float]


class Placement(Record):
    x: float
    y: float


class _Shown(NamedTuple):
    kind: str
    markers: dict[str, Place]
    choices: list[Place]
    contour: np.ndarray | None


class Trials:
    """A practice trial pairs a source with itself, to be shown mirrored, so that it suggests no analogy."""

    def __init__(self, study: Study, numbers: Mapping[str, int]) -> None:
        self.study, self.key = study, study.digest[:12]
        self.markers: dict[str, dict[str, Place]] = {}
        for item, name, x, y in all_markers(study).itertuples(index=False):
            self.markers.setdefault(item, {})[name] = x, y
        self._numbers = numbers
        self._colours = {name: number for number, name in enumerate(study.markers["marker"].unique())}
        self._choices: dict[str, list[Place]] = {}
        for item, x, y in study.choices[["item", "x", "y"]].itertuples(index=False):
            self._choices.setdefault(item, []).append((x, y))

    def screen(self, step: Step) -> dict[str, Any]:
        """It names no item, object, part or condition. Choices go from left to right, so their order tells nothing."""
        shown = self._shown(step)
        glyphs = [marker_glyph(self._colours[name] if shown.kind == "together" else 0) for name in shown.markers]
        return {
            "kind": shown.kind,
            "frame": self.study.frame,
            "home": self.study.home,
            "markers": [
                {"x": x, "y": y, **vars(glyph)} for (x, y), glyph in zip(shown.markers.values(), glyphs, strict=True)
            ],
            "choices": [{"x": x, "y": y} for x, y in sorted(shown.choices)],
            "contour": None if shown.contour is None else shown.contour.round(3).tolist(),
            "pictures": self.pictures(step),
        }

    def pictures(self, step: Step) -> list[str]:
        self._check_known(step)
        return [f"pictures/{self.key}/{self._numbers[step.item]}/{side}" for side in (0, int(step.trial > 0))]

    def checked(self, step: Step, placements: list[Placement | None]) -> dict[str, tuple[float, float, bool]]:
        """Each marker's x, y and `no_analogy`."""
        shown = self._shown(step)
        if len(placements) != len(shown.markers):
            raise TurnedAway("misfit")
        return {name: self._place(shown, place) for name, place in zip(shown.markers, placements, strict=True)}

    def _place(self, shown: _Shown, place: Placement | None) -> tuple[float, float, bool]:
        (x0, y0, x1, y1), (width, height) = self.study.home, self.study.frame
        if shown.choices:
            for x, y in shown.choices:
                if place and max(abs(place.x - x), abs(place.y - y)) <= ROUNDING:
                    return x, y, False
        elif place is None:
            return (x0 + x1) / 2, (y0 + y1) / 2, True
        elif 0 <= place.x <= width and 0 <= place.y <= height and not self.study.at_home(place.x, place.y):
            away = 0 if shown.contour is None else places.from_contour(shown.contour, np.array([(place.x, place.y)]))[0]
            if away <= ROUNDING:
                return place.x, place.y, False
        raise TurnedAway("misfit")

    def _shown(self, step: Step) -> _Shown:
        self._check_known(step)
        markers = {name: place for name, place in self.markers[step.item].items() if step.marker in (None, name)}
        choices, contour = self._choices.get(step.item, []), self.study.contours.get(step.item)
        if step.trial < 1:
            choices, contour = choices and self._practice_choices(next(iter(markers.values())), choices), None
        if choices:
            return _Shown("choice", markers, choices, None)
        if len(markers) > 1:
            return _Shown("together", markers, [], contour)
        return _Shown("one" if contour is None else "contour", markers, [], contour)

    def _practice_choices(self, marker: Place, choices: list[Place]) -> list[Place]:
        """The marker's mirror image, and foils where the item's own choices are."""
        right = self.study.frame[0] - marker[0], marker[1]
        foils = sorted(choices, key=lambda place: -np.hypot(*np.subtract(place, right)))[:-1]
        apart = [place for place in foils if np.hypot(*np.subtract(place, right)) >= _APART * self.study.frame[0]]
        return [right, *(apart or foils[:1])]

    def _check_known(self, step: Step) -> None:
        if step.marker not in (None, *self.markers.get(step.item, ())) or step.item not in self.markers:
            raise StoreError(f"A participant is to see item {step.item}, which the study no longer has as it was.")
