"""From a mapping between nodes to a map of the whole object, by the rule that neighbours move together."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from visipam import cache
from visipam.device import fastest_dtype, on_device
from visipam.mapping.fast import LEAST_LOGIT, argmax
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
ROWS_A_BLOCK = {"cpu": 128, "cuda": 10_000, "mps": 10_000}


@torch.inference_mode()
def warp(source: Sites, target: Sites, mapping: np.ndarray, hand: int, alpha: float) -> cache.Arrays:
    """For each source site: where its neighbours' motion sends it (S, 3), how that `stretches` the object there
    (S, 3, 3) and turns its `normals`, and the `widths` (S,) within which its neighbours' matches agree with that
    motion. `crowding` (S′,) is what each target site loses for suiting many of the source's.
    """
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
    some = slice(None, None, -(-len(design) // PROBES))
    alike = _look_weight(source, alpha) * on_device(source.look[some]) @ on_device(target.look).T
    alike -= (crowding := CROWDING * alike.logsumexp(0))

    def sent(rows: slice) -> Tensor:
        return (_blended(blend[rows], motions) * design[rows, None]).sum(2)

    widths, offsets = (
        torch.full_like(design[:, 0], FIRST_WIDTH),
        pad(a.points[some] - a.points[:n, None], (0, 1), value=1.0),
    )
    own = 1e3 * (distances[:, some] == 0)  # a node's own match must not vouch for itself
    stiffness = torch.diag(design.new_tensor([STIFFNESS] * 3 + [1e-6]))
    for reach in REACHES:
        near = _weights(distances[:, some] + own, max(reach, source.spacing))
        matched = _matched(alike, Oriented(sent(some), normals[some]), widths[some], b, alpha)
        misses = b.points[matched] - design[some] @ motions.mT
        weights = near / (1 + misses.square().sum(2) / FIRST_WIDTH**2)
        for _ in range(3):
            weighted = (offsets * normalize(weights, p=1)[..., None]).mT
            change = torch.linalg.solve(weighted @ offsets + stiffness, weighted @ misses)
            squares = (offsets @ change - misses).square().sum(2) + LEAST_WIDTH**2
            spread = (near * squares.log()).sum(1, keepdim=True).exp()
            weights = near / (1 + squares / spread)
        change[:, 3] -= (a.points[:n, None] @ change[:, :3])[:, 0]
        motions, widths = motions + change.mT, blend @ spread[:, 0].sqrt()
    found = {"sent": sent(slice(None)), "stretches": _blended(blend, motions)[..., :3], "normals": normals}
    return {name: each.cpu().numpy() for name, each in (found | {"widths": widths, "crowding": crowding}).items()}


@torch.inference_mode()
def matches(source: Sites, target: Sites, warped: cache.Arrays, alpha: float) -> cache.Arrays:
    """Each source site's match (S,) among the target's, under what `warp` found."""
    sent, normals, widths, crowding = (on_device(warped[name]) for name in ("sent", "normals", "widths", "crowding"))
    own, others = (on_device(each.look).to(fastest_dtype(sent.device)) for each in (source, target))
    b, found = Oriented(on_device(target.own_points), on_device(target.own_normals)), []
    for rows in torch.arange(len(own), device=own.device).split(ROWS_A_BLOCK[own.device.type]):
        alike = torch.add(-crowding, own[rows] @ others.T, alpha=_look_weight(source, alpha))
        found.append(_matched(alike, Oriented(sent[rows], normals[rows]), widths[rows], b, alpha))
    return {"matches": torch.cat(found).cpu().numpy()}


def _look_weight(source: Sites, alpha: float) -> float:
    return 2 * alpha * LOOK * source.look_weight


def _matched(alike: Tensor, sent: Oriented, widths: Tensor, target: Oriented, alpha: float) -> Tensor:
    """Of (R, S′) log-odds by look, each row's best once nearness to where it is `sent` counts too."""
    own, places = (torch.cat([points, NORMAL_LENGTH * normals], 1) for points, normals in (sent, target))
    own_squares, squares = (each.square().sum(1, keepdim=True) for each in (own, places))
    left = pad(torch.cat([-2 * own, own_squares], 1), (0, 1), value=1.0) * (0.5 / widths[:, None] ** 2)
    cost = (left @ torch.cat([pad(places, (0, 1), value=1.0), squares], 1).T).log1p_()
    return argmax(torch.sub(alike, cost, alpha=(2 - 2 * alpha) * PULL, out=cost))


def _weights(distances: Tensor, reach: float) -> Tensor:
    """Gaussian weights, in rows that sum to 1."""
    logits = (distances / reach).square_().mul_(-0.5)
    return normalize(logits.sub_(logits.amax(1, keepdim=True)).clamp_(min=LEAST_LOGIT).exp_(), p=1)


def _blended(blend: Tensor, matrices: Tensor) -> Tensor:
    return (blend @ matrices.flatten(1)).view(-1, *matrices.shape[1:])
