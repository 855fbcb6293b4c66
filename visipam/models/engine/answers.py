"""A pair's answers to markers: by its readings alone, or through fitted weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial import KDTree

from visipam.models.engine import explanations, readout, terms
from visipam.models.engine.pairs import Pair, Shown
from visipam.models.engine.pictures import ACROSS
from visipam.models.engine.readings import Lineup
from visipam.models.engine.readout import Weighted
from visipam.models.engine.terms import Evidence, Weights
from visipam.models.protocol import Explanation, Prediction
from visipam.stimuli.view import Markers, View

COPY_MISFIT, COPY_RESEMBLANCE = 0.015, 0.95
"""Objects that fit better than the first are all but copies, and their reading's own map is then finer than the sites.
So are photos that resemble each other more than the second, since two copies' masks may differ."""
ONE_READING = 7.0
"""In choosing between the peaks of shaded objects, the log-odds that the pair's likelier reading gains. All markers
then follow one reading, and a slight change of view can't tip them."""
HIDDEN = 0.08
"""A place this many diameters behind the visible surface is answered by the reading's own map."""
ON_CONTOUR = 0.006
"""A marker within this share of a figure's size from its edge is on the contour."""
_FACING_APART, _MARKERS_A_BATCH = 1 / 3, 128


class Answers(NamedTuple):
    """For M markers: `places` in the target's own coordinates, what makes each density, and two (M,) probabilities."""

    places: np.ndarray
    densities: list[partial[Weighted]]
    no_analogy: np.ndarray
    confidence: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Answers]) -> Answers:
        places, no_analogy, confidence = (np.concatenate([each[field] for each in parts]) for field in (0, 2, 3))
        return cls(places, [density for each in parts for density in each.densities], no_analogy, confidence)

    def prediction(self, shown: Shown, fitted: bool) -> Prediction:
        """A chance of no analogy that nothing has calibrated is NaN here, and None there."""
        markers = Markers(self.places) if shown.masks else shown.views[1].at_places(self.places)
        chances = None if np.isnan(self.no_analogy).any() else self.no_analogy
        densities = readout.Densities(self.densities)
        return Prediction(markers, densities, chances, fitted, shown.note, self.confidence)


class Answerer(Protocol):
    def answer(self, markers: Markers) -> Answers: ...

    def explain(self, markers: Markers) -> Explanation: ...


@dataclass(frozen=True, eq=False)
class ByReadings:
    """Nothing is fitted: a marker follows the likeliest reading, and its density covers the whole target."""

    shown: Shown
    lineup: Lineup

    def answer(self, markers: Markers) -> Answers:
        points, source, target = self._points(markers), self.lineup.source, self.lineup.target
        nodes, rows = np.unique(source.distances.argmin(0)[source.nearest(points)], return_inverse=True)
        few = len(points) <= len(source.distances)  # or each marker takes its node's confidence
        asked = points if few else source.points[nodes]
        refusals = np.full(len(points), np.nan) if target.flat else self.lineup.no_analogy(points)
        answers = target.to_own(self.lineup.carry(asked))
        confidence = readout.confidence(target.own_points, target.size, self.lineup.density(asked), answers)
        places = self.lineup.carry(points)
        return Answers(
            onto_mask(self.shown.masks[1].mask, places) if target.flat else places,
            [partial(self._weighted, point) for point in points],
            refusals,
            confidence if few else confidence[rows],
        )

    def explain(self, markers: Markers) -> Explanation:
        points, target = self._points(markers), self.lineup.target
        scored = self.lineup.terms(points), target.own_points, self._pixels[0], target.to_own(self.lineup.carry(points))
        return explanations.of_reading(self.shown, self.lineup, self.lineup.readings[0], *scored)

    def _points(self, markers: Markers) -> np.ndarray:
        return markers.pixels if self.shown.masks else self.shown.views[0].places(markers)

    def _weighted(self, point: np.ndarray) -> Weighted:
        return self._pixels[0], self.lineup.density(point)[0], self._pixels[1]

    @cached_property
    def _pixels(self) -> tuple[np.ndarray, float]:
        """The target's sites in its picture, seen or hidden, and a blur that closes the gaps between them."""
        target, view = self.lineup.target, self.shown.views[1]
        pixels = (
            target.points if target.flat else np.nan_to_num(view.at_places(target.points).pixels).clip(0, view.size)
        )
        return pixels, 0.7 * float(np.median(np.linalg.norm(pixels - pixels[target.neighbours[:, -1]], axis=1))) + 0.1


@dataclass(frozen=True, eq=False)
class ByWeights:
    """The terms, under fitted `weights`, give a density over what the target's picture shows.

    With no `refusal` weights there is no chance of no analogy. `kinds` and `detail` are as in `terms`.
    """

    shown: Shown
    pair: Pair
    kinds: terms.Kinds
    weights: Weights
    refusal: Weights = field(default_factory=dict)
    detail: Sequence[float] = ()
    leaning: float = 0

    def evidence(self, markers: Markers) -> Evidence:
        return terms.gather(self.pair, markers, self.kinds)

    def answer(self, markers: Markers) -> Answers:
        starts = range(0, len(markers.pixels), _MARKERS_A_BATCH)
        return Answers.joined([self._answer(rows_of(markers, slice(at, at + _MARKERS_A_BATCH))) for at in starts])

    def explain(self, markers: Markers) -> Explanation:
        pair, (weighted, reading, _) = self.pair, self._weighted(self.evidence(markers), markers)
        answers = pair.lineup.target.to_own(self.answer(markers).places)
        scored = weighted, pair.own_places, pair.target.pixels, answers
        return explanations.of_reading(self.shown, pair.lineup, pair.readings[reading], *scored)

    def _weighted(self, evidence: Evidence, markers: Markers) -> tuple[readout.Terms, int, np.ndarray]:
        """The log-odds by which the answers are chosen; the pair's reading; and which markers are on the contour."""
        pair, weighted = self.pair, evidence.weighted(self.weights, self.leaning)
        odds = np.array([each.odds for each in pair.readings]) - pair.turned
        reading = int((self.leaning * pair.turned if self.leaning and evidence.kinship < 0.5 else odds).argmax())
        on_contour = np.zeros(len(markers.pixels), bool)
        if self.shown.medium in ("shapes", "pictures") and pair.readings[0].alpha < 1:
            weighted["one_reading"] = ONE_READING * (np.arange(len(odds)) == reading)[:, None]
        if self.shown.medium in ("silhouettes", "pictures"):
            on_contour = self._on_contour(markers.pixels)
        if on_contour.any():
            inside = np.linalg.norm(self._edge - pair.target.pixels, axis=1) > pair.target.size / ACROSS
            weighted["contour"] = -30.0 * on_contour[:, None, None] * inside
        return weighted, reading, on_contour

    def _answer(self, markers: Markers) -> Answers:
        pair, evidence = self.pair, self.evidence(markers)
        weighted, number, on_contour = self._weighted(evidence, markers)
        reading, target, flat = pair.readings[number], pair.lineup.target, self.shown.medium == "silhouettes"
        points = markers.pixels if pair.views is None else pair.views[0].places(markers)
        own = readout.peaks(pair.own_places, pair.discs, readout.probabilities(weighted).sum(1))
        same_photo = self.shown.medium == "photos" and pair.resemblance > COPY_RESEMBLANCE
        copies = (same_photo or reading.misfit < COPY_MISFIT) and 0 < reading.alpha < 1
        places = target.frame.from_own(reading.send_as_one(points) if copies else own)

        kept = {
            name: values for name, values in weighted.items() if name in terms.TERMS or (flat and name == "contour")
        }
        chances = readout.probabilities(kept).sum(1)  # a shaded edge is of a surface, whose match may lie inside
        centres = [self._edge if flat and held else pair.target.pixels for held in on_contour]
        densities = [partial(readout.as_given, *each, pair.blur) for each in zip(centres, chances, strict=True)]
        refusals = evidence.no_analogy(self.refusal, self.detail) if self.refusal else np.full(len(points), np.nan)
        if self.shown.medium == "photos":  # whose masks may lack a limb
            places = places.clip(0, self.shown.views[1].size)
        elif pair.views is None:
            places[on_contour] = self._nearest_edge(places[on_contour])
            places = onto_mask(self.shown.masks[1].mask, places)
        else:
            places = reading.carry(points) if copies else _in_sight(pair.views[1], places, pair.places)
        confidence = readout.confidence(pair.own_places, target.size, chances, target.to_own(places))
        answers = Answers(places, densities, refusals, confidence)
        return answers if pair.views is None else self._with_hidden(answers, markers, number, evidence.kinship)

    def _with_hidden(self, answers: Answers, markers: Markers, number: int, kinship: float) -> Answers:
        """The pictures say nothing of a hidden marker, or of a hidden counterpart, so the readings answer those."""
        (source, target), reading = self.shown.views, self.pair.readings[number]
        unseen = _hidden(source, markers)
        if kinship > 0.5:
            carried = reading.carry(source.places(markers))
            out_of_sight = _hidden(target, target.at_places(carried))
            answers.places[out_of_sight] = carried[out_of_sight]
            unseen |= out_of_sight & bool(self.pair.turned[number] > _FACING_APART)
        if unseen.any():
            found = ByReadings(self.shown, self.pair.lineup.only(reading)).answer(rows_of(markers, unseen))
            answers.places[unseen], answers.confidence[unseen] = found.places, found.confidence
            answers.no_analogy[unseen] = found.no_analogy if self.refusal else np.nan
            for row, density in zip(np.flatnonzero(unseen), found.densities, strict=True):
                answers.densities[row] = density
        return answers

    def _on_contour(self, pixels: np.ndarray) -> np.ndarray:
        """One in the middle of a thin part, as near to both of its edges, is not."""
        source, mask = self.pair.source, self.shown.masks[0].mask
        gaps, nearest = KDTree(source.contour).query(pixels)
        reach, inwards = ON_CONTOUR * source.size + 1, pixels - source.contour[nearest]
        return np.asarray(
            (gaps <= reach / 2) | (gaps <= reach) & (_at(mask, pixels + 1.5 * inwards) | ~_at(mask, pixels))
        )

    def _nearest_edge(self, pixels: np.ndarray) -> np.ndarray:
        return self.pair.target.contour[KDTree(self.pair.target.contour).query(pixels)[1]] if len(pixels) else pixels

    @cached_property
    def _edge(self) -> np.ndarray:
        return self._nearest_edge(self.pair.target.pixels)


def rows_of(markers: Markers, rows: slice | np.ndarray) -> Markers:
    return Markers(markers.pixels[rows], None if markers.points is None else markers.points[rows])


def _hidden(view: View, markers: Markers) -> np.ndarray:
    return np.asarray(
        np.linalg.norm(view.at_pixels(markers.pixels).points - np.asarray(markers.points), axis=1) > HIDDEN
    )


def _in_sight(view: View, places: np.ndarray, sites: np.ndarray) -> np.ndarray:
    """What the camera sees at each place, unless that lies on another surface than the nearest of the sites."""
    nearest = sites[KDTree(sites).query(places)[1]]
    seen = view.at_pixels(view.nearest_surface(view.at_places(places).pixels))
    apart = np.linalg.norm(np.asarray(seen.points) - view.at_places(nearest).points, axis=1, keepdims=True)
    return np.where(apart < HIDDEN / 4, view.places(seen), nearest)


def _at(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    columns, rows = pixels.clip(0, np.subtract(mask.shape[::-1], 1)).astype(int).T
    return np.asarray(mask[rows, columns])


def onto_mask(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """The pixels, with those off the mask moved to the centre of the nearest one on it."""
    pixels = pixels.clip(0, np.subtract(mask.shape[::-1], 0.01))
    for index in np.flatnonzero(~mask[pixels[:, 1].astype(int), pixels[:, 0].astype(int)]):
        reach, near = 1, np.empty((0, 2))
        while not len(near):
            reach *= 4
            low = (pixels[index] - reach).clip(0).astype(int)
            near = np.argwhere(mask[low[1] : low[1] + 2 * reach, low[0] : low[0] + 2 * reach])[:, ::-1] + low + 0.5
        pixels[index] = near[np.linalg.norm(near - pixels[index], axis=1).argmin()]
    return pixels
