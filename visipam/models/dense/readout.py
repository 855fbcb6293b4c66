"""From evidence to answers: a softmax over readings and cells, its likeliest place, and the chance of no analogy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn.functional import normalize

from visipam.errors import UserError
from visipam.models.dense.coefficients import CueWeights
from visipam.models.dense.cues import Cues, Evidence
from visipam.models.dense.description import exponential, nearness, shares
from visipam.models.dense.tuning import TUNING
from visipam.models.density import Density


def blend(likeness: Tensor, weights: Tensor) -> Tensor:
    """(F, 2) weights for objects of a kind and for unlike ones, to the (..., F) weights at each (...) likeness."""
    return torch.lerp(weights[:, 1], weights[:, 0], likeness[..., None])


def _weighted_sum(likeness: Tensor, values: Cues, weights: CueWeights) -> Any:
    if unknown := sorted(set(weights) - set(values)):
        raise UserError(f"The coefficients name a cue that this version does not have: {unknown[0]!r}.")
    blended = blend(likeness, likeness.new_tensor(list(weights.values())))
    return sum(weight * values[name] for name, weight in zip(weights, blended, strict=True))


def probabilities(evidence: Evidence, weights: CueWeights, leaning: float = 0) -> Tensor:
    """(M, R, C), summing to 1 for each marker."""
    logits = _weighted_sum(evidence.likeness, evidence.cues, weights) - evidence.cost
    logits = logits + leaning * evidence.open_to_leaning[:, None]
    return shares(logits.expand_as(evidence.carried.near).flatten(1)).view_as(evidence.carried.near)


def refusal_signs(evidence: Evidence, detail: Sequence[float]) -> Cues:
    signs = {"constant": torch.ones_like(evidence.look[:, 0]), **evidence.signs}
    if not detail:
        return signs
    if len(detail) != evidence.look.shape[1] + 1:
        raise UserError("The coefficients' probe of detail does not fit their encoder. Fit them again.")
    probe = evidence.look.new_tensor(detail)
    return signs | {"detail": evidence.look @ probe[:-1] + probe[-1]}


def refusals(evidence: Evidence, detail: Sequence[float], weights: CueWeights) -> Tensor:
    return _weighted_sum(evidence.likeness, refusal_signs(evidence, detail), weights).sigmoid()


def likeliest(cells: Tensor, chances: Tensor) -> Tensor:
    """(M, 3): the top of the heaviest peak of (M, C) chances over (C, 3) cells."""
    kernel = exponential(nearness(cells, cells, TUNING.peak_scale))
    sharpened = (chances / chances.amax(1, keepdim=True)).clamp(min=1e-3) ** 4  # else a corner is pulled inwards
    return normalize(sharpened * kernel[(chances @ kernel).argmax(1)], p=1, dim=1, eps=1e-30) @ cells


def surest(cells: Tensor, chances: Tensor) -> Tensor:
    """(M, 3): the centre of the (M, C) chances in the disc that holds the most of them, over a picture's cells."""
    within = ((1 - torch.cdist(cells[:, :2], cells[:, :2]) / TUNING.reach_on_photos) * 4).clamp(min=-20).sigmoid()
    return normalize(chances * within[(chances @ within).argmax(1)], p=1, dim=1, eps=1e-30) @ cells


@dataclass(frozen=True, eq=False)
class Densities(Sequence[Density]):
    """Each marker's (C, 2) cell pixels, (C,) chances and blur in pixels, made into a density only when it is read."""

    markers: Sequence[tuple[np.ndarray, np.ndarray, float]]

    def __len__(self) -> int:
        return len(self.markers)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Densities(self.markers[index])
        pixels, chances, blur = self.markers[index]
        step = blur / 1.5
        low = pixels.min(0) - 4 * blur
        columns, rows = np.ceil((pixels.max(0) + 4 * blur - low) / step).astype(int)
        high = low + step * np.array([columns, rows])
        mass = np.histogramdd(pixels, (columns, rows), list(zip(low, high, strict=True)), weights=chances)[0].T
        mass = ndimage.gaussian_filter(mass, blur / step, mode="constant")
        return Density(mass / mass.sum(), (low[0], low[1], high[0], high[1]))
