"""A forced choice among a few places. They are the same places of the target however it is rolled or styled."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from visipam.errors import UserError
from visipam.stimuli import figure
from visipam.study.tasks import Building, Option, Place, ResponseType

if TYPE_CHECKING:
    from visipam.study.builder.items import Item
    from visipam.study.spec import Spec

APART = 0.05
"""In shares of the picture's width: two places on offer are at least this far apart."""
_PRACTICE_APART = 0.08
"""Likewise, a practice trial's right place and the others."""

_Offer = list[tuple[str, np.ndarray]]
"""Each place's origin, and its pixel in the upright picture."""


class Choice(ResponseType):
    options: Annotated[list[Option], Field(min_length=2)]

    label = "A forced choice"
    where = "at one of the places on offer"
    words: ClassVar = {
        "prompt_choice": "Choose the ring that marks the corresponding place on the second picture.",
        "choice_label": "Place {number}",
    }
    settings = ("choices", "foil_models")
    most_markers = 1
    refusable = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({each.name for each in self.options} - {""}) < len(self.options):
            raise ValueError("each place of a forced choice needs a name of its own")
        return self

    @classmethod
    def check(cls, spec: Spec) -> None:
        if spec.markers_per_item > 1:
            raise UserError("A forced choice has one marker an item. Set markers_per_item to 1.")
        if len(spec.foil_models) > spec.choices:
            raise UserError(f"foil_models names {len(spec.foil_models)} models, so choices must be at least that.")

    @classmethod
    def build(cls, building: Building) -> dict[str, Self]:
        study, spec, items = building.study, building.spec, building.items
        scale = np.divide(study.frame, spec.picture_size)
        firsts: dict[tuple, str] = {}
        first = {
            name: firsts.setdefault((study.bases[name], item.pose.turn, repr(item.answers)), name)
            for name, item in items.items()
        }
        wanted: dict[str, _Offer] = {name: [] for name in firsts.values()}
        for model in spec.foil_models:
            for name, x, y in building.predict(wanted, model)[["item", "x", "y"]].itertuples(index=False):
                pixel = study.upright(name, np.array([[x, y]]))[0] / scale
                wanted[name].append((model, _on_target(items[name], pixel)))
        offers = {
            name: _offer(spec, items[name], models, items[study.bases[name]].number) for name, models in wanted.items()
        }

        def option(item: str, letter: str, origin: str, pixel: np.ndarray) -> Option:
            x, y = study.posed(item, pixel[None] * scale)[0].round(2)
            return Option(name=letter, x=x, y=y, origin=origin)

        lettered = {name: zip(string.ascii_uppercase, offers[first[name]], strict=False) for name in items}
        return {name: cls(options=[option(name, a, *b) for a, b in own]) for name, own in lettered.items()}

    @property
    def offered(self) -> Sequence[Option]:
        return self.options

    @property
    def _places(self) -> list[Place]:
        return [(each.x, each.y) for each in self.options]

    def nearest(self, places: np.ndarray) -> np.ndarray:
        offer = np.array(self._places)
        return np.asarray(offer[np.linalg.norm(places[:, None] - offer, axis=-1).argmin(1)])

    def checked(self, place: Place, within: float) -> Place | None:
        return next((each for each in self._places if math.dist(each, place) <= within), None)

    def shown(self) -> dict[str, Any]:
        """From left to right, so that their order tells nothing."""
        return {"places": [{"x": x, "y": y} for x, y in sorted(self._places)]}

    def practice(self, answer: Place, frame: Place) -> Choice:
        """Its foils are where the item's own places are."""
        foils = sorted(self._places, key=lambda place: -math.dist(place, answer))[:-1]
        apart = [place for place in foils if math.dist(place, answer) >= _PRACTICE_APART * frame[0]]
        places = [answer, *(apart or foils[:1])]
        return Choice(options=[Option(name=str(number), x=x, y=y) for number, (x, y) in enumerate(places)])

    @classmethod
    def instructions(cls, together: bool, refusals: bool, catch: bool) -> str:
        text = (
            "The first has a marker on an object. The second has a few rings.\n\n"
            "Click or tap the ring whose place corresponds best to the marker's."
        )
        return f"{text} Where there are no rings, click or tap the place itself." if catch else text

    @classmethod
    def procedure(cls, together: bool, refusals: bool) -> str:
        return "They choose the corresponding place from those that are marked on the target."

    def rule(self) -> str:
        offered = "; ".join(f"{each.name} at {each.x:.0f}, {each.y:.0f}" for each in self.options)
        return f"The place must be one of those that are lettered on it: {offered}."


def _on_target(item: Item, pixel: np.ndarray) -> np.ndarray:
    """No one would choose a place beside the object. A photo's object has no known outline, so there it stays."""
    try:
        covered = item.target.figure(item.target_side)
    except UserError:
        return pixel
    pixels = np.argwhere(covered)[:, ::-1] + 0.5
    return np.asarray(pixels[np.linalg.norm(pixels - pixel, axis=1).argmin()])


def _offer(spec: Spec, item: Item, models: _Offer, base: int) -> _Offer:
    """The named answers, the models', the target's keypoints, then places far from those; in a seeded order."""
    random = np.random.default_rng([spec.seed, base])
    offer = [(each.name, np.array([each.x, each.y])) for own in item.answers for each in own]
    if len(offer) > spec.choices:
        raise UserError(f"Item {item.number} has {len(offer)} named answers, so choices must be at least that.")
    for origin, pixel in (*models, *_keypoints(item, random)):
        near = [math.dist(pixel, other) < APART * spec.picture_size[0] for _, other in offer]
        if not any(near):
            offer.append((origin, pixel))
        elif origin in spec.foil_models:
            agreed, other = offer[near.index(True)]
            offer[near.index(True)] = f"{agreed} + {origin}", other
    if (lacking := spec.choices - len(offer)) > 0:
        pixels = figure.inner_pixels(item.target.figure(item.target_side))
        taken = np.array([pixel for _, pixel in offer] or [pixels.mean(0)])
        offer += [("spread", pixel) for pixel in figure.farthest(pixels, taken, lacking)]
    return [offer[index] for index in random.permutation(spec.choices)]


def _keypoints(item: Item, random: np.random.Generator) -> _Offer:
    """Those that show: first the marker's namesake, then those that show at every turn."""
    target = item.target
    places = target.keypoints(item.target_side)
    always = np.all([target.keypoints(side).visible for side in item.target_sides], axis=0)
    order = sorted(
        random.permutation(len(places.names)),
        key=lambda index: (places.names[index] != item.places.names[0], not always[index]),
    )
    return [(places.names[index], places.markers.pixels[index]) for index in order if places.visible[index]]
