"""From terms to answers: one softmax over readings and places, its likeliest place, and the chance of no analogy."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import expit

from visipam.models.density import Density

Terms = dict[str, np.ndarray]
"""By name: values for M markers, R readings and C places, as (M, R, C) or anything that broadcasts to it."""
BLUR = 0.015
"""The deviation of the Gaussian round each place in a density, as a share of the object's size."""
PEAK = 0.07
"""An answer lies in the disc of this radius, as a share of the object's length, that holds the most probability."""
NEAR = 0.1
"""An answer counts as right within this share of the object's length."""
_LEAST_EXPONENT = -30
"""Below this come denormal numbers, which slow a processor many times over."""


def log_total(logits: np.ndarray) -> np.ndarray:
    """The logarithm of the sum of exp(logits) over the last axis, which is kept."""
    top = logits.max(-1, keepdims=True)
    return top + np.log(np.exp(np.maximum(logits - top, _LEAST_EXPONENT)).sum(-1, keepdims=True))


def total(weighted: Terms) -> np.ndarray:
    return np.asarray(sum(weighted.values()), np.float32)


def probabilities(weighted: Terms) -> np.ndarray:
    """(M, R, C), summing to 1 for each marker."""
    logits = total(weighted)
    chances = np.exp(np.maximum(logits - logits.max((1, 2), keepdims=True), _LEAST_EXPONENT))
    return np.asarray(chances / chances.sum((1, 2), keepdims=True))


def no_analogy(signs: Terms, weights: Mapping[str, float]) -> np.ndarray:
    """A logistic regression on (M,) signs."""
    return np.asarray(expit(sum(weight * (signs | {"constant": 1})[name] for name, weight in weights.items())))


def discs(places: np.ndarray, length: float) -> np.ndarray:
    """(C, C): whether each of the (C, ·) places is within `PEAK` of each other one, with a soft edge."""
    logits = cdist(places, places).astype(np.float32) * np.float32(4 / (PEAK * length)) - 4
    return np.asarray(1 / (1 + np.exp(logits.clip(max=20))))


def peaks(places: np.ndarray, within: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """(M, ·): the top of the heaviest peak of (M, C) chances. `within` is from `discs`."""
    weights = (chances / chances.max(1, keepdims=True)).clip(1e-6) ** 2  # or a corner would be pulled inwards
    weights *= within[(chances @ within).argmax(1)]
    return np.asarray(weights @ places / weights.sum(1, keepdims=True))


def confidence(places: np.ndarray, length: float, chances: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(M,): how much of the (M, C) chances lies `NEAR` each answer."""
    return np.asarray((chances * (cdist(answers, places) <= NEAR * length)).sum(1)).clip(0, 1)


Weighted = tuple[np.ndarray, np.ndarray, float]
"""(C, 2) pixels, their (C,) chances, and a blur in pixels."""


def as_given(pixels: np.ndarray, chances: np.ndarray, blur: float) -> Weighted:
    return pixels, chances, blur


@dataclass(frozen=True, eq=False)
class Densities(Sequence[Density]):
    """Each marker's chances, which are made into a density only when it is read."""

    markers: Sequence[Callable[[], Weighted]]

    def __len__(self) -> int:
        return len(self.markers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Densities(self.markers[index])
        pixels, chances, blur = self.markers[index]()
        step = max(blur / 1.5, np.ptp(pixels, axis=0).max() / 300)
        low = pixels.min(0) - 4 * blur
        columns, rows = np.ceil((pixels.max(0) + 4 * blur - low) / step).astype(int)
        high = low + step * np.array([columns, rows])
        mass = np.histogramdd(pixels, (columns, rows), list(zip(low, high, strict=True)), weights=chances)[0].T
        mass = ndimage.gaussian_filter(mass, blur / step, mode="constant")
        return Density(mass / mass.sum(), (low[0], low[1], high[0], high[1]))
