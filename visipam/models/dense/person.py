"""One person's way of answering, learnt from their other trials.

A person has a leaning, in log-odds, to the turned reading between unlike objects; a slope, by which that leaning grows
with the marker's height; and a sharpness, the power to which their density within a reading is raised. The three are
inferred together on a grid.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from visipam.device import on_device
from visipam.models.engine import readout
from visipam.models.engine.pairs import Shown
from visipam.models.engine.terms import Evidence, Weights
from visipam.models.protocol import Problem

if TYPE_CHECKING:
    from visipam.models.dense import DenseModel

LEANINGS, SLOPES, SHARPNESSES = np.linspace(-6, 6, 17), np.linspace(-8, 8, 5), np.array([0.6, 1, 1.6])
_DEVIATIONS = 2.0, 4.0, 0.35
"""Of the normal priors on the leaning, the slope, and the logarithm of the sharpness."""
LAPSE = 0.01
"""The share of answers that may fall anywhere in the picture."""


def _grid() -> tuple[Tensor, ...]:
    """Each (leanings · slopes, sharpnesses)."""
    return tuple(on_device(each).flatten(0, 1) for each in np.meshgrid(LEANINGS, SLOPES, SHARPNESSES, indexing="ij"))


def log_prior() -> Tensor:
    """(G, S)."""
    leaning, slope, sharpness = _grid()
    values = zip((leaning, slope, sharpness.log()), _DEVIATIONS, strict=True)
    return torch.stack([(value / deviation).square() / -2 for value, deviation in values]).sum(0)


@dataclass(frozen=True, eq=False)
class Trial:
    """M markers as each kind of person would answer them: `readings` (M, G, R), and `within` each (M, S, R, C)."""

    readings: Tensor
    within: Tensor

    @classmethod
    def of(cls, evidence: Evidence, weights: Weights) -> Trial:
        joint, (leaning, slope, _) = on_device(readout.probabilities(evidence.weighted(weights))), _grid()
        odds = leaning[:, :1] + slope[:, :1] * on_device(evidence.height)[:, None, None]
        readings = (joint.sum(2).log()[:, None] + odds * on_device(evidence.open_to_leaning)).softmax(2)
        relative = (joint / joint.amax(2, keepdim=True)).clamp(min=1e-12)
        return cls(readings, normalize(relative[:, None] ** on_device(SHARPNESSES)[:, None, None], p=1, dim=3))

    def likelihoods(self, kernels: Tensor) -> Tensor:
        """(M, P, G, S) of P answers to each marker, relative to chance, from their (M, P, C) `kernels`."""
        by_reading = torch.einsum("mpc,msrc->mpsr", kernels, self.within)
        return LAPSE + (1 - LAPSE) * torch.einsum("mgr,mpsr->mpgs", self.readings, by_reading)

    def chances(self, posteriors: Tensor) -> Tensor:
        """(M, P, C) for people with (P, G, S) posteriors."""
        return torch.einsum("mpsr,msrc->mpc", torch.einsum("pgs,mgr->mpsr", posteriors, self.readings), self.within)


def kernels(answers: np.ndarray, cells: np.ndarray, blur: float, area: float) -> Tensor:
    """(..., C): the density at (..., 2) answers of a Gaussian round each cell, over a uniform one's on this area."""
    logarithms = (torch.cdist(on_device(answers).view(-1, 2), on_device(cells)) / blur).square().div(-2).clamp(min=-30)
    return (logarithms.exp() * area / (2 * np.pi * blur**2)).view(*answers.shape[:-1], -1)


def posterior(log_likelihoods: Tensor) -> Tensor:
    """(..., G, S), summed over a person's answers, to the same shape summing to 1."""
    return (log_likelihoods + log_prior()).flatten(-2).softmax(-1).view_as(log_likelihoods)


def leaning_after(model: DenseModel, trials: Sequence[tuple[Problem, np.ndarray]]) -> float:
    """The `leaning` of someone who gave these (M, 2) pixels on each problem's target; NaN is no answer."""
    total = torch.zeros_like(log_prior())
    for problem, answers in trials:
        answerer, given = model.of_pair(Shown.of(problem)), np.isfinite(answers).all(1)
        pair, trial = answerer.pair, Trial.of(answerer.evidence(problem.markers), answerer.weights)
        near = kernels(
            np.nan_to_num(answers)[:, None], pair.target.pixels, pair.blur, float(np.prod(problem.target.size))
        )
        total += trial.likelihoods(near)[torch.from_numpy(given), 0].log().sum(0)
    return round(float((posterior(total) * _grid()[0]).sum()), 1) + 0.0
