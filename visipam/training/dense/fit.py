"""Fitting the dense model's weights to answers, whether people's or simulated."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from visipam.device import precise
from visipam.models.dense import readout
from visipam.models.dense.coefficients import CueWeights, Fit
from visipam.models.dense.description import as_tensor, shares
from visipam.training.dense.examples import Examples, Refusals, TrainingSet, involving

_STEPS, _SETTLED, _FAR = 60, 2e-3, 3.0
_CHUNK = 64
_SCALE_FREEDOM = 0.95
"""Of the penalty, this share is waived on making all of the prior's weights larger or smaller together."""


@dataclass(frozen=True)
class Loss:
    """Cross-entropy, plus `energy` times the energy distance in shares of the target's size, plus a penalty.

    The penalty pulls each weight, in units of its cue's deviation, towards the prior's. Given several `penalties`, a
    fit chooses one for the biases, one for the other cues, and whether to drop a family of cues, by leaving out each of
    its own objects in turn.
    """

    energy: float
    penalties: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class _Local:
    """Each example's loss (N,), with its gradient (N, F) and Gauss-Newton Hessian (N, F, F) in the blended weights."""

    loss: Tensor
    gradient: Tensor
    hessian: Tensor


def _local(examples: Examples, rows: Tensor, weights: Tensor, energy: float, curved: bool) -> _Local:
    """The Hessians are most of the work, and are left empty unless `curved`."""
    parts = []
    for start in range(0, len(examples), _CHUNK):
        some = examples.only(slice(start, start + _CHUNK))
        flat = some.cues.flatten(2)
        logits = (readout.blend(some.likeness, weights.float().view(-1, 2))[:, None] @ flat)[:, 0]
        joint = shares(logits + some.offset.flatten(1))
        by_reading = joint.view_as(some.offset)
        chances = by_reading.sum(1)
        floored, spread = chances + some.lapse, (chances[:, None] @ some.among)[:, 0]
        loss = (energy * (2 * some.distance - spread) * chances - some.share * floored.log()).sum(1)
        pull = 2 * energy * (some.distance - spread) - some.share / floored
        on_logits = by_reading * (pull - (pull * chances).sum(1, keepdim=True))[:, None]
        hessian = flat[..., :0]
        if curved:
            slopes = (some.cues * by_reading[:, None]).sum(2) - (flat @ joint[..., None]) * chances[:, None]
            hessian = (slopes / floored[:, None] - 2 * energy * slopes @ some.among) @ slopes.mT
        parts.append((loss, (on_logits.flatten(1)[:, None] @ flat.mT)[:, 0], hessian))
    return _Local(*(precise(torch.cat(each)[rows]) for each in zip(*parts, strict=True)))


def _gradients(local: _Local, likeness: Tensor, members: Tensor) -> Tensor:
    """(G, 2F): of G weighted sums over the examples."""
    return members @ (local.gradient[..., None] * _mix(likeness)[:, None]).flatten(1)


def _hessians(local: _Local, likeness: Tensor, members: Tensor) -> Tensor:
    """(G, 2F, 2F): of the same."""
    mix, size = _mix(likeness), local.gradient.shape[1]
    pairs = (members[:, None, None] * mix.T[:, None] * mix.T).flatten(0, 2) @ local.hessian.flatten(1)
    return pairs.view(-1, 2, 2, size, size).permute(0, 3, 1, 4, 2).reshape(-1, 2 * size, 2 * size)


def _mix(likeness: Tensor) -> Tensor:
    return precise(torch.stack([likeness, 1 - likeness], 1))


class Fitter:
    def __init__(self, training: TrainingSet, loss: Loss) -> None:
        (self.examples, self.refusals), self._loss = training.gathered(), loss
        self.families, self._signs, prior = training.families, training.signs, training.prior.fits[""].cues
        self._prior = precise(as_tensor(np.ravel([prior.get(name, (0, 0)) for name in self.families])))

    def fit(self, held_out: Collection[int] = (), dropped: Collection[str] = ()) -> Fit | None:
        """From the markers that involve no held-out group, without the `dropped` families; None if there are none."""
        rows = ~involving(self.examples.groups, held_out)
        if not rows.any():
            return None
        used = self._of([family for family in self.families.values() if family not in dropped])
        grid = self._loss.penalties
        chosen = (grid[len(grid) // 2],) * 2
        weights = self._minimised(rows, used, self._prior * used, chosen)
        if len(grid) > 1 and (best := self._cross_validated(rows, used, weights)):
            used, chosen = best
            weights = self._minimised(rows, used, weights * used, chosen)
        refusals = self.refusals.only(~involving(self.refusals.groups, held_out))
        return Fit(
            cues=_named(self.families, weights),
            refusal=_named(self._signs, _fit_refusals(refusals)) if len(refusals.rates) else {},
            penalties=dict(zip(("cues", "biases"), chosen, strict=True)),
        )

    def _of(self, families: Collection[str]) -> Tensor:
        """(2F,): 1 for the weights of these families."""
        return self._prior.new_tensor([family in families for family in self.families.values()]).repeat_interleave(2)

    def _penalty(self, rows: Tensor, used: Tensor, strengths: tuple[float, float]) -> Tensor:
        """(2F, 2F): twice the quadratic form that penalises a step from the prior."""
        variance = (precise(self.examples.variance[rows].mean(0)) + 1e-6).repeat_interleave(2)
        diagonal = 2 * variance * torch.where(self._of(["biases"]) > 0, strengths[1], strengths[0])
        penalty = torch.diag(diagonal)
        for column in torch.eye(2).to(diagonal):
            along = self._prior * used * column.repeat(len(self.families))
            penalty -= _SCALE_FREEDOM * torch.outer(*[diagonal * along] * 2) / (along @ (diagonal * along) + 1e-9)
        return penalty

    def _minimised(self, rows: Tensor, used: Tensor, start: Tensor, strengths: tuple[float, float]) -> Tensor:
        """Gauss-Newton steps while far from the least, then BFGS. Each is halved until it lowers the loss."""
        penalty, likeness = self._penalty(rows, used, strengths), self.examples.likeness[rows]
        mean = start.new_full((1, len(likeness)), 1 / len(likeness))
        weights, step, least, gradient, curve, far = start, 0 * start, torch.inf, 0 * start, penalty, True
        for _ in range(_STEPS):
            local = _local(self.examples, rows, weights + step, self._loss.energy, curved=far)
            away = weights + step - self._prior * used
            if not (total := float(local.loss.mean() + away @ penalty @ away / 2)) < least:
                step = step / 2
                continue
            change = _gradients(local, likeness, mean)[0] + penalty @ away - gradient
            if far:
                curve = _hessians(local, likeness, mean)[0] + penalty
            elif change @ step > 0:
                bent = curve @ step
                curve = curve + change.outer(change) / (change @ step) - bent.outer(bent) / (bent @ step)
            weights, least, gradient = weights + step, total, gradient + change
            step = _newton(gradient, curve, used)
            if (promised := float(-step @ gradient)) < _SETTLED:
                break
            far = promised > _FAR
        return weights

    def _cross_validated(
        self, rows: Tensor, used: Tensor, weights: Tensor
    ) -> tuple[Tensor, tuple[float, float]] | None:
        """The cues and penalties that best predict each group from the others, by the loss's quadratic model at
        `weights`. The cues are all of those `used`, or all but one family."""
        groups, likeness = self.examples.groups[rows], self.examples.likeness[rows]
        tested = torch.stack([involving(groups, [group]) for group in groups.unique().tolist()])
        if not len(tested := precise(tested[~tested.all(1)])):
            return None
        trained = (1 - tested) / (1 - tested).sum(1, keepdim=True)
        local = _local(self.examples, rows, weights, self._loss.energy, curved=True)
        gradient, slope = (_gradients(local, likeness, each) for each in (trained, tested))
        hessian, curve = (_hessians(local, likeness, each) for each in (trained, tested))

        def loss(choice: tuple[Tensor, tuple[float, float]]) -> float:
            kept, strengths = choice
            penalty, dropping = self._penalty(rows, kept, strengths), weights * (kept - 1)
            pull = gradient + hessian @ dropping + penalty @ ((weights - self._prior) * kept)
            step = dropping + _newton(pull, hessian + penalty, kept)
            return float((step * (slope + (curve @ step[..., None])[..., 0] / 2)).sum())

        subsets = [used, *(used * (1 - self._of([family])) for family in dict.fromkeys(self.families.values()))]
        return min(itertools.product(subsets, itertools.product(self._loss.penalties, self._loss.penalties)), key=loss)


def _newton(gradient: Tensor, hessian: Tensor, used: Tensor) -> Tensor:
    """(G, W) steps in the weights that are used."""
    kept = used.nonzero()[:, 0]
    steps = torch.linalg.solve(hessian.index_select(-1, kept).index_select(-2, kept), gradient.index_select(-1, kept))
    return torch.zeros_like(gradient).index_copy_(-1, kept, -steps)


def _named(names: Iterable[str], weights: Tensor) -> CueWeights:
    rows = zip(names, weights.view(-1, 2).tolist(), strict=True)
    return {name: (float(f"{alike:.4g}"), float(f"{unlike:.4g}")) for name, (alike, unlike) in rows}


def _fit_refusals(refusals: Refusals) -> Tensor:
    """(S, 2): a logistic regression on the signs, the first of which is the constant."""
    signs, mix = precise(refusals.signs), _mix(refusals.likeness)
    mean, deviation = signs.mean(0), signs.std(0, correction=0) + 1e-3
    mean[0], deviation[0] = 0, 1
    design = (((signs - mean) / deviation)[..., None] * mix[:, None]).flatten(1)
    penalty, weights = torch.ones_like(design[0]), torch.zeros_like(design[0])
    penalty[:2] = 0.02
    for _ in range(12):
        chances = (design @ weights).sigmoid()
        hessian = design.T * chances * (1 - chances) @ design + torch.diag(penalty)
        weights = weights - torch.linalg.solve(hessian, (chances - refusals.rates) @ design + penalty * weights)
    weights = weights.view(-1, 2) / deviation[:, None]
    weights[0] -= mean @ weights
    return weights
