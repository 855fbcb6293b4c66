"""Several sources shown together. A marker maps from their schema: the average of their features and relations.

The sources' markers correspond row by row. Every term is a sum over features or relations, so the schema's log-odds for
a place are the mean of the sources'. What they share keeps its weight, and what one alone has is diluted.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from visipam.models.engine import readout, scenes
from visipam.models.engine.answers import Answerer, Answers, onto_mask
from visipam.models.engine.pairs import Shown
from visipam.models.protocol import Explanation, Problem
from visipam.stimuli.view import Markers

LAPSE = 1e-3
"""No one source can rule a place out: it gives each at least this share of its best place's probability."""


def answerer(problem: Problem, shown: Shown, of_source: Callable[[Shown], Answerer]) -> Answerer:
    """`shown` is the problem's first source and its target, and `of_source` answers from one source alone."""
    if not problem.more_sources:
        return of_source(shown)
    more = [Problem(each.view, problem.target, each.markers) for each in problem.more_sources]
    alone = [of_source(shown), *(of_source(Shown.of(each)) for each in more)]
    return Compared(shown, alone, [each.markers for each in more])


@dataclass(frozen=True, eq=False)
class Compared:
    """`markers` are those of the sources after the first."""

    shown: Shown
    alone: Sequence[Answerer]
    markers: Sequence[Markers]

    def answer(self, markers: Markers) -> Answers:
        marked = [markers, *self.markers]
        found = [each.answer(own) for each, own in zip(scenes.compared(self.alone, marked), marked, strict=True)]
        pooled = [_pooled([make() for make in row]) for row in zip(*(each.densities for each in found), strict=True)]
        peaks, confidence = [], []
        for pixels, chances, blur in pooled:
            length = blur / readout.BLUR
            peaks.append(peak := readout.peaks(pixels, readout.discs(pixels, length), chances[None]))
            confidence.append(readout.confidence(pixels, length, chances[None], peak))
        target, answers = self.shown.views[1], np.concatenate(peaks)
        if self.shown.masks:
            places = onto_mask(self.shown.masks[1].mask, answers)
        else:
            places = target.places(target.at_pixels(target.nearest_surface(answers)))
        densities = [partial(readout.as_given, *each) for each in pooled]
        return Answers(places, densities, np.mean([each.no_analogy for each in found], 0), np.concatenate(confidence))

    def explain(self, markers: Markers) -> Explanation:
        """The first source's mapping, in which a scene's figures are paired by the schema."""
        return scenes.compared(self.alone, [markers, *self.markers])[0].explain(markers)


def _pooled(densities: Sequence[readout.Weighted]) -> readout.Weighted:
    """The geometric mean of the densities, at the first one's places."""
    pixels, _, blur = densities[0]
    logs = []
    for own, chances, _ in densities:
        near = np.exp(np.maximum(-2 * cdist(pixels, own, "sqeuclidean") / blur**2, -30))
        smooth = near @ chances / near.sum(1).clip(1)
        logs.append(np.log(smooth + LAPSE * chances.max()))
    return pixels, softmax(np.mean(logs, 0)), blur
