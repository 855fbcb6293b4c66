"""The evidence that a marker belongs at a place on the target, and that it has no analogy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from visipam.errors import UserError
from visipam.models.engine import readout
from visipam.models.engine.pairs import Pair
from visipam.models.engine.readout import Terms
from visipam.models.engine.sites import NODES, unit
from visipam.stimuli.view import Markers

FAMILIES = {
    "appearance": {
        "look": "The place looks like the marked one.",
        "context": "Its surroundings look like the marker's.",
        "side": "It faces the same way in the picture.",
        "form": "It is as thick, as far from the edge, and as remote from the rest of the object.",
        "unclaimed": "No other part of the source looks much like it.",
    },
    "relations": {
        "neighbours": "It is where the marker goes if it moves as the places round it do.",
        "distances": "Its distances along the target match the marker's along the source, under the mapping.",
        "whole": "It is where the marker goes if the whole source is turned and stretched onto the target.",
        "reading": "The reading fits the two objects well.",
    },
    "habits": {
        "turn": "The reading turns the source round on screen.",
        "turn_high": "It does so, and the marker is high on the source.",
        "same_place": "The place is where the marker was, within each object's box on screen.",
        "midline": "It is on the target's midline, if the marker is on the source's.",
        "extremity": "It is far from the rest of the target.",
    },
}
"""Each term, in a sentence. The first two families can only count for a place, and the habits either way."""
TERMS = {name: words for family in FAMILIES.values() for name, words in family.items()}
SIGNS = ("constant", "repeated", "best_match", "mutual_match", "misfit", "detail")
TEXTURE, COAT, BODY, BODY_SIDE = 0.3, 0.5, 0.24, 0.3
"""What the earlier layer adds to the look, and what is taken off that on animals, whose coats mislead; what the body
map adds to the look; and what the side of the body adds to the body map."""
RIGID_PHOTOS, RIGID_STEP = 0.14, 7.0
"""The misfit at which two photos are as likely of one rigid layout as not, and how sharp that step is."""
ELSEWHERE = 0.5
"""A marker's look is repeated if it recurs at least this far away."""
Kinds = tuple[float, float] | float
"""When two objects are of a kind. Two numbers are the resemblance at which that is as likely as not, and the width of
that step. One number is the misfit below which one rigid layout fits both, unless the body map sees two animals."""
Weights = Mapping[str, tuple[float, float]]
"""By a term's name: its weight between objects of a kind, and between unlike ones."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """The `terms` of M markers, their (M,) `signs` of no analogy, (M, D) `look`, and `height` from −0.5 to 0.5.

    `kinship` is near 1 for two objects of a kind, and otherwise near 0. `turned` (R,) is as the pair's.
    """

    kinship: float
    terms: Terms
    signs: Terms
    look: np.ndarray
    height: np.ndarray
    turned: np.ndarray

    @property
    def open_to_leaning(self) -> np.ndarray:
        """(R,): how far a person's leaning to the turned reading counts for each."""
        return (1 - self.kinship) * self.turned

    def blended(self, weights: Weights, known: Mapping[str, object]) -> dict[str, float]:
        if unknown := sorted(set(weights) - set(known)):
            raise UserError(f"The coefficients name a term that this version does not have: {unknown[0]!r}.")
        return {name: self.kinship * alike + (1 - self.kinship) * unlike for name, (alike, unlike) in weights.items()}

    def weighted(self, weights: Weights, leaning: float = 0) -> Terms:
        """Each term's log-odds. A person's `leaning` adds to the turn's."""
        found = dict.fromkeys(TERMS, 0.0) | self.blended(weights, TERMS)
        terms = {name: weight * self.terms[name] for name, weight in found.items()}
        return terms | {"turn": terms["turn"] + leaning * self.open_to_leaning[:, None]}

    def all_signs(self, detail: Sequence[float]) -> Terms:
        """With a constant, and with what the linear probe `detail` says of the look."""
        signs = {"constant": np.ones(len(self.look)), **self.signs}
        if detail and len(detail) != self.look.shape[1] + 1:
            raise UserError("The coefficients' probe of detail does not fit their encoder. Fit them again.")
        return signs | ({"detail": self.look @ detail[:-1] + detail[-1]} if detail else {})

    def no_analogy(self, weights: Weights, detail: Sequence[float]) -> np.ndarray:
        signs = self.all_signs(detail)
        return readout.no_analogy(signs, self.blended(weights, signs))


def kinship(pair: Pair, kinds: Kinds) -> float:
    if isinstance(kinds, tuple):
        return float(expit((pair.resemblance - kinds[0]) / kinds[1]))
    return (1 - pair.animals) * float(expit(RIGID_STEP * (1 - pair.readings[0].misfit / kinds)))


def gather(pair: Pair, markers: Markers, kinds: Kinds) -> Evidence:
    points = markers.pixels if pair.views is None else pair.views[0].places(markers)
    near, weights = pair.source.around(markers.pixels)
    own, alpha, kin = unit(_mixed(pair.source.look, near, weights)), pair.readings[0].alpha, kinship(pair, kinds)
    appearance, boxed = _appearance(pair, own, near, weights), _in_boxes(pair, points)
    families = (2 * alpha, appearance), (2 - 2 * alpha, _relations(pair, points, boxed))
    terms = {name: share * values for share, family in families for name, values in family.items()}
    height = _height(pair, points)

    source, look = pair.source, appearance["look"][:, 0]
    elsewhere = source.sites.distances[:, near[:, 0]].T > ELSEWHERE
    repeats = np.sort(np.where(elsewhere, own @ source.look[:NODES].T, -1), axis=1)[:, ::-1]
    signs = {
        "repeated": repeats[np.arange(len(own)), elsewhere.sum(1) // 10].clip(0),
        "best_match": look.max(1),
        "mutual_match": (look + appearance["unclaimed"]).max(1),
        "misfit": np.full(len(own), np.log(pair.readings[0].misfit + 0.01)),
    }
    return Evidence(kin, terms | _habits(pair, markers, boxed[0], height, kin), signs, own, height, pair.turned)


def _mixed(features: np.ndarray, near: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.einsum("mj,mjd->md", weights, features[near])


def _apart(a: np.ndarray, b: np.ndarray, softness: float) -> np.ndarray:
    """(M, C) distances, in which differences smaller than `softness` hardly count."""
    return np.sqrt(cdist(a, b, "sqeuclidean") + softness**2)


def _appearance(pair: Pair, own: np.ndarray, near: np.ndarray, weights: np.ndarray) -> Terms:
    source, target = pair.source, pair.target

    def cosines(name: str) -> np.ndarray:
        return unit(_mixed(getattr(source, name), near, weights)) @ getattr(target, name).T

    look = own @ target.look.T + (TEXTURE - COAT * pair.animals) * cosines("texture")
    if pair.animals:
        a, b = _mixed(source.body, near, weights), target.body
        look += pair.animals * BODY * (np.log(a[:, :-1] @ b[:, :-1].T + 0.003) + BODY_SIDE * a[:, -1:] * b[:, -1])
    form = -_apart(_mixed(source.sites.form, near, weights), target.sites.form, 0.5)
    terms = {"look": look, "context": cosines("context"), "side": cosines("side"), "form": form}
    return {name: values[:, None] for name, values in terms.items()} | {"unclaimed": -pair.claims}


def _boxed(points: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """From −0.5 to 0.5 within the box of the `whole`."""
    return (points - (whole.min(0) + whole.max(0)) / 2) / (np.ptp(whole, axis=0) + 1e-2 * np.ptp(whole) + 1e-9)


def _in_boxes(pair: Pair, points: np.ndarray) -> np.ndarray:
    """(R, M, 3): the markers in the source's box, once each reading has turned it to the target's axes."""
    source = pair.lineup.source
    turns = [(pair.axes @ each.own_turn).T for each in pair.readings]
    return np.stack([_boxed(source.to_own(points) @ turn, source.own_points @ turn) for turn in turns])


def _target_box(pair: Pair) -> np.ndarray:
    return _boxed(pair.own_places @ pair.axes.T, pair.lineup.target.own_points @ pair.axes.T)


def _relations(pair: Pair, points: np.ndarray, boxed: np.ndarray) -> Terms:
    return {
        "neighbours": np.stack([each.neighbours(points, pair.own_places) for each in pair.readings], 1),
        "distances": np.stack([each.distances(points, pair.sites) for each in pair.readings], 1),
        "whole": np.stack([-_apart(each, _target_box(pair), 0.03) for each in boxed], 1),
        "reading": np.array([max(each.odds - pair.readings[0].odds, -10) for each in pair.readings])[:, None],
    }


def _height(pair: Pair, points: np.ndarray) -> np.ndarray:
    """The share of the source that is lower than each marker, less 0.5."""
    source, up = pair.lineup.source, pair.lineup.ups[0]
    return np.searchsorted(np.sort(source.own_points @ up), source.to_own(points) @ up) / len(source.own_points) - 0.5


def _habits(pair: Pair, markers: Markers, boxed: np.ndarray, height: np.ndarray, kin: float) -> Terms:
    """People were seen to follow the screen, but never with two objects of a kind that face apart."""
    shares = np.array([each.share for each in pair.readings])
    as_shown = 1 - kin * float(shares @ pair.turned / shares.sum())
    if pair.views is None:
        own, places = boxed * (-1 if pair.readings[0].mirrored else 1, 1, 0), _target_box(pair)
    else:
        own, places = _boxed(markers.pixels, pair.source.pixels), _boxed(pair.target.pixels, pair.target.pixels)
    return {
        "turn": as_shown * pair.turned[:, None],
        "turn_high": as_shown * pair.turned[:, None] * height[:, None, None],
        "same_place": -as_shown * _apart(own, places, 0.03)[:, None],
        "midline": -np.abs(_target_box(pair)[:, 0]) * (1 - 2 * np.abs(boxed[:, :1, None])),
        "extremity": pair.lineup.target.form[pair.sites, 2],
    }
