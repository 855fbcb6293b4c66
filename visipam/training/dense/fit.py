"""Fitting the terms' weights to answers, whether people's or simulated."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from visipam.device import on_device
from visipam.models.dense.coefficients import Fit, Weights
from visipam.models.engine.terms import FAMILIES, SIGNS, TERMS
from visipam.training.dense.examples import Examples

SCALE_FREEDOM = 0.95
"""Of the penalty, this share is waived on making all of the prior's weights larger or smaller together."""
_STEPS = 60


class Loss(NamedTuple):
    """Cross-entropy, plus `energy` times the energy distance in shares of the target's size, plus a `penalty` that
    pulls each weight, in units of its term's deviation, towards the prior's."""

    energy: float
    penalty: float


def fit(examples: Examples, prior: Weights, loss: Loss, dropped: Collection[str] = ()) -> Fit | None:
    """Without the `dropped` terms, or families of them. It is None if no marker has an answer."""
    placed, refused = examples.only(examples.share.sum(1) > 0), examples.only(np.isfinite(examples.rates))
    if not len(placed.groups):
        return None
    return Fit(
        terms=_fit_terms(placed, prior, loss, dropped), refusal=_fit_refusals(refused) if len(refused.rates) else {}
    )


def _fit_terms(examples: Examples, prior: Weights, loss: Loss, dropped: Collection[str]) -> Weights:
    deviation = np.sqrt(examples.variance.mean(0))[:, None] + 1e-3
    bounds = [
        (0, 0) if family in dropped or name in dropped else (None if family == "habits" else 0, None)
        for family, names in FAMILIES.items()
        for name in np.repeat(list(names), 2)
    ]
    start = np.array([prior.get(name, (0, 0)) for name in TERMS]) * deviation
    start = np.where(np.reshape([high is None for _, high in bounds], (-1, 2)), start, 0)
    terms, mix = on_device(examples.terms / deviation[:, 0]).flatten(1, 2), on_device(_mix(examples.kinship))
    offset, lapse, share, distance, among = map(on_device, (-np.log(examples.draws), examples.lapse, *examples[5:8]))
    centre = on_device(start)
    along = torch.nn.functional.normalize(centre, dim=0)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights = on_device(values).view(-1, 2).requires_grad_()
        logits = (terms @ (mix @ weights.T)[..., None]).view(len(mix), -1, share.shape[1]) + offset[:, None]
        logits = (logits - logits.detach().amax((1, 2), keepdim=True)).clamp(min=-30)
        chances = logits.flatten(1).softmax(1).view_as(logits).sum(1)
        spread = (chances.detach()[:, None] @ among)[:, 0]  # half of the gradient is through it, by symmetry
        energy = (2 * (distance - spread) * chances + spread * chances.detach()).sum(1)
        away = weights - centre
        total = (loss.energy * energy - (share * (chances + lapse).log()).sum(1)).mean()
        total = total + loss.penalty * (away.square().sum() - SCALE_FREEDOM * (away * along).sum(0).square().sum())
        return total.item(), torch.autograd.grad(total, weights)[0].cpu().double().numpy().ravel()

    with torch.enable_grad():
        found = minimize(objective, start.ravel(), jac=True, bounds=bounds, options={"maxiter": _STEPS, "ftol": 1e-6})
    return _named(TERMS, found.x.reshape(-1, 2) / deviation)


def _fit_refusals(examples: Examples) -> Weights:
    """A logistic regression on the signs, the first of which is the constant."""
    mean, deviation = examples.signs.mean(0), examples.signs.std(0) + 1e-3
    mean[0], deviation[0] = 0, 0.15  # so that the constant is hardly penalised
    design = (((examples.signs - mean) / deviation)[..., None] * _mix(examples.kinship)[:, None]).reshape(
        len(examples.rates), -1
    )
    refused, counts = np.repeat([1, 0], len(design)), np.r_[examples.rates, 1 - examples.rates].clip(1e-6)
    found = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(
        np.tile(design, (2, 1)), refused, counts
    )
    weights = found.coef_.reshape(-1, 2) / deviation[:, None]
    weights[0] -= mean @ weights
    return _named(SIGNS[: len(weights)], weights)


def _mix(kinship: np.ndarray) -> np.ndarray:
    return np.stack([kinship, 1 - kinship], 1)


def _named(names: Iterable[str], weights: np.ndarray) -> Weights:
    return {name: (float(f"{a:.4g}"), float(f"{b:.4g}")) for name, (a, b) in zip(names, weights, strict=True)}
