"""From a mapping between nodes to a map of the whole object, by the rule that neighbours move together."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from visipam import cache
from visipam.device import on_device
from visipam.mapping.fast import LEAST_LOGIT
from visipam.mapping.turns import Oriented, fit_motions
from visipam.models.engine.search import NORMAL_LENGTH
from visipam.models.engine.sites import Sites

FIRST_REACH, BLEND = 0.12, 0.05
REACHES = (0.3, 0.2)
"""A node moves with the sites within each of these distances in turn, and a site with the nodes within `BLEND`."""
SHARPENING, PROBES = 3, 400
LOOK, PULL, CROWDING = 1.3, 3.0, 0.5
"""The weights with which a site chooses its match: by look, and by nearness to where its neighbours send it."""
FIRST_WIDTH, LEAST_WIDTH = 0.15, 0.02
STIFFNESS = 0.003
"""A neighbourhood keeps its rigid motion along any direction in which its sites spread less than √this."""


@torch.inference_mode()
def warp(source: Sites, target: Sites, mapping: np.ndarray, hand: int, alpha: float) -> cache.Arrays:
    """For each source site: where its neighbours' motion sends it (S, 3), how that `stretches` the object there
    (S, 3, 3), the `widths` (S,) within which its neighbours' matches agree with that motion, and its own match."""
    a, b = (Oriented(on_device(each.own_points), on_device(each.own_normals)) for each in (source, target))
    (n, k), distances = mapping.shape, on_device(source.distances[: len(mapping)])
    sharp = on_device(mapping) ** SHARPENING + 1e-12
    sharp /= (sharp.sum(1, keepdim=True) * sharp.sum(0)).sqrt()
    nodes = Oriented(*(each[:n] for each in a)), Oriented(*(each[:k] for each in b))
    turn, scale, shift = fit_motions(
        sharp, *nodes, _weights(distances[:n, :n], max(FIRST_REACH, source.spacing)), hand=hand
    )
    blend, design = _weights(distances.T, BLEND), pad(a.points, (0, 1), value=1.0)
    motions = torch.cat([turn * scale[..., None], shift[..., None]], 2)
    normals = normalize((_blended(blend, turn) * a.normals[:, None]).sum(2), dim=1)
    places, looks = torch.cat([b.points, NORMAL_LENGTH * b.normals], 1), on_device(source.look)
    some = slice(None, None, -(-len(looks) // PROBES))
    alike = 2 * alpha * LOOK * source.look_weight * looks @ on_device(target.look).T
    alike -= CROWDING * alike[some].logsumexp(0)

    def matched(rows: slice, widths: Tensor) -> tuple[Tensor, Tensor]:
        sent = (_blended(blend[rows], motions) * design[rows, None]).sum(2)
        gaps = torch.cdist(torch.cat([sent, NORMAL_LENGTH * normals[rows]], 1), places).square_()
        cost = gaps.mul_(0.5 / widths[rows, None] ** 2).log1p_()
        return sent, alike[rows].sub(cost, alpha=(2 - 2 * alpha) * PULL).argmax(1)

    widths, offsets = (
        torch.full_like(design[:, 0], FIRST_WIDTH),
        pad(a.points[some] - a.points[:n, None], (0, 1), value=1.0),
    )
    own = 1e3 * (distances[:, some] == 0)  # a node's own match must not vouch for itself
    stiffness = torch.diag(design.new_tensor([STIFFNESS] * 3 + [1e-6]))
    for reach in REACHES:
        near = _weights(distances[:, some] + own, max(reach, source.spacing))
        misses = b.points[matched(some, widths)[1]] - design[some] @ motions.mT
        weights = near / (1 + misses.square().sum(2) / FIRST_WIDTH**2)
        for _ in range(3):
            weighted = (offsets * normalize(weights, p=1)[..., None]).mT
            change = torch.linalg.solve(weighted @ offsets + stiffness, weighted @ misses)
            squares = (offsets @ change - misses).square().sum(2) + LEAST_WIDTH**2
            spread = (near * squares.log()).sum(1, keepdim=True).exp()
            weights = near / (1 + squares / spread)
        change[:, 3] -= (a.points[:n, None] @ change[:, :3])[:, 0]
        motions, widths = motions + change.mT, blend @ spread[:, 0].sqrt()
    sent, matches = matched(slice(None), widths)
    found = {"sent": sent, "stretches": _blended(blend, motions)[..., :3], "widths": widths, "matches": matches}
    return {name: values.cpu().numpy() for name, values in found.items()}


def _weights(distances: Tensor, reach: float) -> Tensor:
    """Gaussian weights, in rows that sum to 1."""
    logits = (distances / reach).square_().mul_(-0.5)
    return normalize(logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=LEAST_LOGIT).exp_(), p=1)


def _blended(blend: Tensor, matrices: Tensor) -> Tensor:
    return (blend @ matrices.flatten(1)).view(-1, *matrices.shape[1:])
