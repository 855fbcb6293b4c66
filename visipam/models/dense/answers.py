"""The dense model's answers to one problem."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from visipam.models.dense import cues, readout
from visipam.models.dense.coefficients import Calibration, Fit
from visipam.models.dense.cues import Evidence
from visipam.models.dense.description import as_tensor
from visipam.models.dense.pairs import Shown
from visipam.models.dense.shape_readings import ShapeReadings
from visipam.models.dense.structure import Alignment
from visipam.models.dense.tuning import TUNING
from visipam.models.protocol import Explanation, Parts, Prediction
from visipam.stimuli.view import Markers, View

_MARKERS_A_BATCH = 128
_FACING_APART = 1 / 3
"""In half turns on screen."""


@dataclass(frozen=True, eq=False)
class _Answers:
    """For M markers: their (M, 3) points on a shape or (M, 2) pixels on a picture, densities' cells, and refusals."""

    places: np.ndarray
    cells: list[tuple[np.ndarray, np.ndarray, float]]
    refusals: np.ndarray


@dataclass(frozen=True, eq=False)
class Answering:
    shown: Shown
    pair: Alignment
    calibration: Calibration
    fit: Fit
    leaning: float = 0

    def evidence(self, markers: Markers) -> Evidence:
        return cues.gather(self.pair, markers, self.calibration.kinds)

    @cached_property
    def reading(self) -> int:
        """The pair's reading. It rests on the whole objects, so that a slight change of view can't tip it."""
        readings, unlike = self.pair.readings, self.pair.resemblance < self.calibration.kinds[0]
        if self.leaning and unlike:
            return int((self.leaning * readings.turned).argmax())
        return int((readings.fit - TUNING.turn_cost * readings.turned).argmax())

    def predict(self, markers: Markers) -> Prediction:
        batches = []
        for start in range(0, len(markers.pixels), _MARKERS_A_BATCH):
            rows = slice(start, start + _MARKERS_A_BATCH)
            points = None if self.shown.masks else np.asarray(markers.points)[rows]
            batches.append(self._answer(Markers(markers.pixels[rows], points)))
        places = np.concatenate([each.places for each in batches])
        return Prediction(
            Markers(places) if self.shown.masks else self.shown.views[1].at_points(places),
            readout.Densities([cells for each in batches for cells in each.cells]),
            np.concatenate([each.refusals for each in batches]) if self.fit.refusal else None,
            fitted=self.calibration.of_people,
            note=next(filter(None, (each.note for each in self.shown.masks)), None),
        )

    def _answer(self, markers: Markers) -> _Answers:
        evidence = self.evidence(markers)
        joint = readout.probabilities(evidence, self.fit.cues, self.leaning)
        refusals = np.full(len(markers.pixels), np.nan)
        if self.fit.refusal:
            refusals[:] = readout.refusals(evidence, self.calibration.detail, self.fit.refusal).cpu().numpy()
        answer = self._on_picture if self.shown.masks else self._on_shape
        return answer(markers, evidence, joint, refusals)

    def _peaks(self, evidence: Evidence, joint: Tensor) -> Tensor:
        """(M, 3): the likeliest places, with near ties settled by the pair's reading and by that reading's own map.

        Where the two objects are all but copies, that map is finer than the cells, and gives the answer.
        """
        carried, reading = evidence.carried, self.reading
        if self.pair.readings.doubt[reading] < TUNING.copy_doubt:
            return carried.points[:, reading]
        cells, (odds, pull) = self.pair.target.cells.geometry.points, TUNING.ties
        if self.shown.medium == "photos":
            return readout.surest(cells, joint.sum(1))
        chances = (joint.sum(1) + odds * joint[:, reading]) * (pull * carried.far[:, reading]).exp()
        return readout.likeliest(cells, chances)

    def _on_shape(self, markers: Markers, evidence: Evidence, joint: Tensor, refusals: np.ndarray) -> _Answers:
        target, (source_view, view), readings = self.pair.target, self.shown.views, self.pair.readings
        assert isinstance(readings, ShapeReadings) and markers.points is not None
        places = _on_surface(view, self._peaks(evidence, joint).cpu().double().numpy(), target.cut.points)
        cells = [(target.cut.pixels, row, target.blur) for row in joint.sum(1).cpu().numpy()]

        carried = evidence.carried.points[:, self.reading].cpu().double().numpy()
        unseen = _hidden(source_view, markers.points)
        if evidence.likeness > 0.5:
            out_of_sight = _hidden(view, carried)
            places[out_of_sight] = carried[out_of_sight]
            unseen |= out_of_sight & bool(readings.turned[self.reading] > _FACING_APART)
        if unseen.any():  # the pictures say nothing of these, so the reading's own map answers
            own, reading = source_view.places(markers)[unseen], readings.chosen[self.reading]
            places[unseen], refusals[unseen] = carried[unseen], reading.no_analogy(own)
            pixels = view.at_places(readings.lineup.target.points).pixels
            for index, row in zip(np.flatnonzero(unseen), np.exp(reading.log_density(own)), strict=True):
                cells[index] = pixels, row, target.blur
        return _Answers(places, cells, refusals)

    def _on_picture(self, markers: Markers, evidence: Evidence, joint: Tensor, refusals: np.ndarray) -> _Answers:
        source, target = self.pair.source, self.pair.target
        reach = TUNING.on_contour * source.size + 1 / source.subject.scale
        on_contour = source.subject.on_contour(source.subject.from_stimulus(markers.pixels), reach)
        on_contour &= self.shown.medium != "photos"
        edge = target.subject.nearest_contour(target.cut.pixels)
        gaps = as_tensor(np.linalg.norm(edge - target.cut.pixels, axis=1) / target.size)
        held = (gaps * TUNING.cells_across <= 1) | ~torch.from_numpy(on_contour).to(gaps.device)[:, None, None]
        along = joint * held + 1e-30
        along = along / along.sum((1, 2), keepdim=True)

        pixels = target.pixels_of(self._peaks(evidence, along)).cpu().double().numpy()
        pixels[on_contour] = target.subject.nearest_contour(pixels[on_contour])
        places = _on_mask(self.shown.masks[1].mask, target.subject.to_stimulus(pixels))
        centres = target.places, target.subject.to_stimulus(edge)
        flat = self.shown.medium == "silhouettes"  # a shaded edge is of a surface, whose match may lie inside
        rows = (along if flat else joint).sum(1).cpu().numpy()
        cells = [(centres[int(kept and flat)], row, target.blur) for kept, row in zip(on_contour, rows, strict=True)]
        return _Answers(places, cells, refusals)

    def nearest_neighbours(self, markers: Markers) -> np.ndarray:
        """The baseline: the (M, 2) pixels of the cells that look most like the markers."""
        best = (self.pair.source.at(markers).look.raw @ self.pair.target.look.raw.T).argmax(1).cpu().numpy()
        return self.pair.target.places[best]

    def explain(self) -> Explanation:
        """The visible parts, and PAM's mapping under the pair's reading."""
        parts = []
        for described, partition in zip((self.pair.source, self.pair.target), self.pair.partitions, strict=True):
            places = described.places if self.shown.masks else described.cut.points
            centres = partition.mean(as_tensor(places))
            parts.append(Parts(places, partition.labels.cpu().numpy(), centres.cpu().numpy()))
        solved, reading = self.pair.solve(trace=True), self.reading
        similarity, mapping = (values[reading].cpu().numpy() for values in (solved.node_similarity, solved.mapping))
        history = np.asarray(solved.history.cpu() if solved.history is not None else [])[:, reading]
        return Explanation(parts[0], parts[1], similarity, mapping, history, solved.strongest_target()[reading])


def _hidden(view: View, points: np.ndarray) -> np.ndarray:
    in_front = view.at_pixels(view.at_points(points).pixels).points
    return np.asarray(np.linalg.norm(in_front - points, axis=1) > TUNING.hidden)


def _on_surface(view: View, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """What the camera sees at each point, unless that lies on another surface than the nearest cell."""
    nearest = cells[torch.cdist(torch.from_numpy(points), torch.from_numpy(cells).double()).argmin(1).numpy()]
    seen = np.asarray(view.at_pixels(view.nearest_surface(view.at_points(points).pixels)).points)
    return np.where(np.linalg.norm(seen - nearest, axis=1, keepdims=True) < TUNING.least_thickness, seen, nearest)


def _on_mask(mask: np.ndarray, pixels: np.ndarray) -> np.ndarray:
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
