"""The few coherent ways in which two objects line up: PAM from many starts on coarse graphs, then on finer ones.

P pairs are searched at once, each from B starts, so a batch of mappings is (P, B, N, K). It all runs on the device.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from visipam.device import on_device
from visipam.mapping import fast
from visipam.mapping.turns import Motions, Oriented, agreement, fit_motions
from visipam.models.engine.sites import NODES, Sites

COARSE_NODES, SURVIVORS, FINALISTS = 80, (20, 6), (6, 1)
"""So many starts go on after each coarse stage: rotations, and mirror images. The two don't compete until the end,
since a coarse graph can't tell a palm from the back of a hand well enough to outweigh `MIRROR_COST`."""
FIRST_STEPS = ((9.0, 2), (0.6, 2))
COARSE_STEPS = ((0.45, 3), (0.35, 3), (0.3, 4), (0.25, 4), (0.2, 5))
FINE_STEPS = ((0.25, 4), (0.2, 5), (0.15, 6), (0.15, 8))
"""Each step's reach, within which an object is taken to move as one, and its β."""
FORM = (0.6, 0.6, 1.6)
DISTANCES, OFFSETS, NORMALS, WHOLE_OFFSETS, WHOLE_NORMALS, ROOTS = 53.0, 0.36, 0.5, 1.5, 0.15, 4.0
START_OFFSETS = 6.0
"""The weights in a pairing's compatibility, at α = 0.5. A node's `OFFSETS` count in units of the reach. `ROOTS` is for
growing from the same side of the core, which keeps left legs from right ones in any stride."""
FORM_ANGLE, DISTANCE_ANGLE = 0.5, 1.5
"""PAM compares by cosines, so a standard score, or the root of a distance, is held as a unit vector at this angle."""
HOLD = 1.0

PROBES = 600
NORMAL_LENGTH = 0.09
"""What a unit of difference in normals is worth as a length."""
EVIDENCE = (3.5, 6.2, 1.1, 2.9, 2.0, 2.8)
"""The log-odds that a reading loses as a fault grows e-fold: unlike looks, unlike forms, distances that change, sites
that miss the other object, nodes that part from their neighbours, and nodes that part from the whole."""
FAINT_LIKENESS = 0.1
"""Looks count by the odds of their cosine, so that they still tell head from tail where all cosines are small."""
UNLIKE, ALIKE = 0.1, 0.3
"""The mean cosines of matched looks between which objects go from unlike to of a kind."""
UPRIGHT, SYMMETRY, MIRROR_COST = (2.8, 6.0), 4.4, 7.0
"""The log-odds that a reading gains by keeping up up, between objects of a kind and between unlike ones; that it gains
by laying one perfect plane of symmetry on another; and that a mirror image of a shape loses."""
TILT_SPREAD, PLANE_SPREAD = 35.0, 15.0
SAME_MAPPING, SAME_READING, SAME_TURN = 0.08, 0.25, 30.0
"""Mappings are the same if they send nodes less than the first distance apart, on average. They are one reading if it
is less than the second, and their turns differ by less than so many degrees."""


class Problem(NamedTuple):
    """Two objects, the (B, 3, 3) `turns` to start from, and each object's up in its own frame (2, 3), or zeros.

    The first `held` starts are followed to the end, with their rotations drawn back to them.
    """

    source: Sites
    target: Sites
    turns: np.ndarray
    held: int
    ups: np.ndarray


class Found(NamedTuple):
    """R readings, best first: their (R, 3, 3) `turns` between the objects' own frames, (R,) `misfits` and log-`odds`,
    and the (R, T, N, K) `history` of their mappings. `node_similarity` is (N, K)."""

    turns: np.ndarray
    misfits: np.ndarray
    odds: np.ndarray
    history: np.ndarray
    node_similarity: np.ndarray


class _Starts(NamedTuple):
    """(P, B, N, K) mappings; (P, B, 1, 3, 3) turns that they are drawn to, or 0; and (P, B, 1, 1, 1) determinants."""

    mappings: Tensor
    bias: Tensor
    hand: Tensor

    def take(self, chosen: Tensor) -> _Starts:
        pairs = torch.arange(len(chosen), device=chosen.device)[:, None]
        return _Starts(*(part[pairs, chosen] for part in self))


@torch.inference_mode()
def search(problems: Sequence[Problem], alpha: float, nodes: int = NODES) -> list[Found]:
    """The finer graphs have so many `nodes`. The problems must have as many starts as each other, and as many held."""
    sides = _Objects.of([each.source for each in problems]), _Objects.of([each.target for each in problems])
    turns, ups = (on_device(np.stack([getattr(each, name) for each in problems])) for name in ("turns", "ups"))
    held, pair = problems[0].held, _Pair(*sides, min(nodes, COARSE_NODES), ups, alpha)
    starts = pair.start(turns, held)
    for steps, counts in ((FIRST_STEPS, SURVIVORS), (COARSE_STEPS, FINALISTS)):
        starts = starts._replace(mappings=pair.anneal(starts, steps)[-1])
        if starts.mappings.shape[1] > held + sum(counts):
            odds, same = pair.judge(starts, False)[2][:, held:], pair.apart(starts.mappings[:, held:]) < SAME_MAPPING
            odds, hand = odds - 1e3 * _repeats(odds, same), starts.hand[:, held:].flatten(1)
            best = [
                (odds + 1e4 * sign * hand).topk(count).indices + held
                for sign, count in zip((1, -1), counts, strict=True)
            ]
            starts = starts.take(torch.cat([torch.arange(held).to(best[0]).expand(len(odds), -1), *best], 1))

    coarse, pair = pair, _Pair(*sides, nodes, ups, alpha)
    rows, columns = coarse.a.owner[..., : pair.a.count, None], coarse.b.owner[..., None, : pair.b.count]
    starts = starts._replace(mappings=starts.mappings.take_along_dim(rows, 2).take_along_dim(columns, 3))
    history = torch.stack(pair.anneal(starts, FINE_STEPS), 2)
    turns, misfits, odds = pair.judge(starts._replace(mappings=history[:, :, -1]), True)
    same = torch.einsum("paij,pbij->pab", turns, turns) > 1 + 2 * np.cos(np.radians(SAME_TURN))
    repeats = _repeats(odds, same & (pair.apart(history[:, :, -1]) < SAME_READING))
    history = (history / history.amax((3, 4), keepdim=True)).half()
    found = []
    for number, (source, target, *_) in enumerate(problems):
        order, real = (
            odds[number].argsort(descending=True),
            np.s_[..., : len(source.distances), : len(target.distances)],
        )
        kept = order[~repeats[number, order]]
        parts = turns[number, kept], misfits[number, kept], odds[number, kept], history[number, kept][real]
        found.append(Found(*(part.cpu().numpy() for part in (*parts, pair.similarity[number, 0][real]))))
    return found


def _repeats(odds: Tensor, same: Tensor) -> Tensor:
    """(P, B): which are the `same` as one with better odds."""
    rank = odds.argsort(dim=1, descending=True, stable=True).argsort(1)
    return (same & (rank[:, None] < rank[:, :, None])).any(2)


class _Objects(NamedTuple):
    """P objects' `Sites` as (P, 1, ...) tensors. One with fewer sites or nodes than another repeats some."""

    points: Tensor
    normals: Tensor
    look: Tensor
    form: Tensor
    distances: Tensor
    roots: Tensor
    planes: Tensor
    probes: Tensor
    real: Tensor
    look_weight: Tensor

    @classmethod
    def of(cls, objects: Sequence[Sites]) -> _Objects:
        most, count = (max(each.distances.shape[axis] for each in objects) for axis in (1, 0))

        def fields(one: Sites) -> tuple[np.ndarray, ...]:
            nodes, total = one.distances.shape
            rows = np.arange(count) % nodes
            sites = np.r_[rows, np.arange(count, most) % total]
            probes = np.linspace(0, total - 1, min(PROBES, most)).round()
            own = (each[sites] for each in (one.own_points, one.own_normals, one.look, one.form))
            graph = one.distances[rows][:, sites], one.roots[rows], one.planes
            return *own, *graph, probes, np.arange(most) < total, np.full((1, 1), one.look_weight)

        return cls(*(on_device(np.stack(each))[:, None] for each in zip(*map(fields, objects), strict=True)))


class _Graph:
    """The first `count` sites as nodes. A node's features are those of the sites that it is the `owner` of."""

    def __init__(self, objects: _Objects, count: int) -> None:
        self.objects, self.count = objects, (count := min(count, objects.distances.shape[2]))
        self.nodes = Oriented(objects.points[:, :, :count], objects.normals[:, :, :count])
        self.roots, between = objects.roots[:, :, :count], objects.distances[:, :, :count, :count]
        self.distances = (between + between.mT) / 2
        nearest, self.owner = objects.distances[:, :, :count].min(2)
        members = (objects.distances[:, :, :count] == nearest[:, :, None]) * objects.real[:, :, None]
        angles, weights = FORM_ANGLE * objects.form[:, :, :count], objects.form.new_tensor(FORM).sqrt()
        look = objects.look_weight.sqrt() * normalize(members @ objects.look, dim=-1)
        self.features = torch.cat([look, weights * angles.cos(), weights * angles.sin()], -1)
        angles, others = DISTANCE_ANGLE * self.distances.sqrt(), 1 - torch.eye(count).to(look)
        self.edges = angles.cos() * others, angles.sin() * others

    def near(self, reach: float) -> Tensor:
        """(P, 1, N + 1, N) weights of each node's neighbourhood, and last of the whole."""
        weights = (self.distances / reach).square_().mul_(-0.5).clamp_(min=fast.LEAST_LOGIT).exp_()
        return torch.cat([weights, torch.ones_like(weights[:, :, :1])], 2)


class _Pair:
    def __init__(self, source: _Objects, target: _Objects, count: int, ups: Tensor, alpha: float) -> None:
        self.a, self.b, self.ups = _Graph(source, count), _Graph(target, count), ups
        self.appearance, self.relations = 2 * alpha, 2 - 2 * alpha
        alike = self.a.features @ self.b.features.mT
        self.node_fit = self.appearance * alike
        self.similarity = alike / ((source.look_weight * target.look_weight).sqrt() + sum(FORM))

    def start(self, turns: Tensor, held: int) -> _Starts:
        """The soft mappings of the source, turned as a whole, onto the target."""
        turned = Oriented(*(vectors @ turns.mT for vectors in self.a.nodes))
        left, right = agreement(turned, self.b.nodes, START_OFFSETS, 2 * NORMALS)
        placed = left @ right.mT + 2 * ROOTS * self.a.roots @ turns.mT @ self.b.roots.mT
        hand = (torch.linalg.cross(turns[..., 0], turns[..., 1]) * turns[..., 2]).sum(-1).sign()
        bias = HOLD * turns * (torch.arange(turns.shape[1]).to(turns) < held)[:, None, None]
        return _Starts(
            fast.balanced(self.node_fit + self.relations * placed), bias[:, :, None], hand[..., None, None, None]
        )

    def anneal(self, starts: _Starts, steps: Sequence[tuple[float, float]]) -> list[Tensor]:
        """The mappings after each step of  M ← balanced(exp(β · Q)),  where Q is each pairing's compatibility."""
        frames = [starts.mappings]
        for reach, beta in steps:
            mappings = frames[-1] / frames[-1].sum((2, 3), keepdim=True)
            support = sum(a @ mappings @ b for a, b in zip(self.a.edges, self.b.edges, strict=True))
            motions = self._motions(mappings, reach, starts)
            local = self._agreement(motions, _LOCAL, OFFSETS / reach**2, NORMALS)
            whole = self._agreement(motions, _WHOLE, WHOLE_OFFSETS, WHOLE_NORMALS)
            roots = ROOTS * self.a.roots @ motions[0].turn[:, :, -1].mT, self.b.roots.expand_as(whole[1][..., :3])
            left, right = (torch.cat(each, -1) for each in zip(local, whole, roots, strict=True))
            fit = (left @ right.mT).add_(support, alpha=DISTANCES).mul_(self.relations).add_(self.node_fit)
            frames.append(fast.balanced(fit.mul_(beta)))
        return frames[1:]

    def judge(self, starts: _Starts, closely: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Each mapping's (P, B, 3, 3) turn, and its (P, B) misfit and log-odds.

        A misfit is a weighted geometric mean of faults, so it is near 0 for a copy, which no prior outweighs.
        """
        a, b, mappings = self.a, self.b, starts.mappings / starts.mappings.sum((2, 3), keepdim=True)
        motions = self._motions(mappings, FINE_STEPS[-1][0], starts._replace(bias=1e-3 * starts.bias))

        def offsets(groups: slice) -> Tensor:
            left, right = self._agreement(motions, groups, 0.5, 0)
            return -((mappings @ right) * left).sum((2, 3))

        rows, columns = mappings.sum(3)[:, :, None], mappings.sum(2)[:, :, None]
        squares = (rows @ a.distances * rows).sum((2, 3)) + (columns @ b.distances * columns).sum((2, 3))
        distortion = squares / 2 - (a.distances.sqrt() @ mappings @ b.distances.sqrt() * mappings).sum((2, 3))
        alike, form, strain = (_probed(a, b, motions[0], closely) + _probed(b, a, motions[1], closely)) / 2
        look = (1 - alike) / (alike.clamp(min=0) + FAINT_LIKENESS)
        faults = torch.stack([look, form, distortion, strain, offsets(_LOCAL), offsets(_WHOLE)], 2).clamp_(min=0)
        faults = faults.add_(1e-4).log_()
        weights = faults.new_tensor(EVIDENCE) * faults.new_tensor([self.appearance] * 2 + [self.relations] * 4)
        kinship = ((alike.amax(1, keepdim=True) - UNLIKE) / (ALIKE - UNLIKE)).clamp(0, 1)
        lost = faults[..., 0] * weights[0] + (1 + kinship) / 2 * (faults[..., 1:] @ weights[1:])
        turns, hand = motions[0].turn[:, :, -1], starts.hand.flatten(1)
        return turns, (faults @ weights / weights.sum()).exp(), self._prior(turns, hand, kinship) - lost

    def _prior(self, turns: Tensor, hand: Tensor, kinship: Tensor) -> Tensor:
        """What readings gain by their turns alone. Unlike things fit badly every way, so up counts for more there."""

        def closeness(cosines: Tensor, spread: float) -> Tensor:
            return (cosines.clamp(-1, 1).acos().rad2deg() / spread).square().mul(-0.5).exp()

        upright = closeness(torch.einsum("pbij,pj,pi->pb", turns, self.ups[:, 0], self.ups[:, 1]), TILT_SPREAD)
        upright = upright * self.ups[:, :1].norm(dim=2)
        own, other = self.a.objects.planes, self.b.objects.planes
        strength = own.norm(dim=-1)[..., None] * other.norm(dim=-1)[..., None, :]
        planes = (strength * closeness((own @ turns.mT @ other.mT).abs() / (strength + 1e-9), PLANE_SPREAD)).amax(
            (2, 3)
        )
        solid = strength.amax((2, 3)) > 0
        gain = (UPRIGHT[1] + kinship * (UPRIGHT[0] - UPRIGHT[1])) * upright + SYMMETRY * planes
        return gain - MIRROR_COST * (solid & (hand < 0))

    def apart(self, mappings: Tensor) -> Tensor:
        """(P, B, B) mean distances between the places to which two mappings send a node."""
        places = torch.cat([self.b.nodes.points, NORMAL_LENGTH * self.b.nodes.normals], -1)
        sent = mappings @ places / mappings.sum(3, keepdim=True)
        return (sent[:, :, None] - sent[:, None]).norm(dim=4).mean(3)

    def _motions(self, mappings: Tensor, reach: float, starts: _Starts) -> tuple[Motions, Motions]:
        """There and back: the motion of each node's neighbourhood, and last of the whole."""
        a, b = self.a, self.b
        there = fit_motions(mappings, a.nodes, b.nodes, a.near(reach), starts.bias, starts.hand)
        return there, fit_motions(mappings.mT, b.nodes, a.nodes, b.near(reach), starts.bias.mT, starts.hand)

    def _agreement(
        self, motions: tuple[Motions, Motions], groups: slice, offsets: float, normals: float
    ) -> tuple[Tensor, Tensor]:
        """The factors of how well each pairing agrees with the motions, both ways."""
        a, b = self.a.nodes, self.b.nodes
        there = agreement(motions[0].at(groups).move(a), b, offsets, normals)
        back = agreement(motions[1].at(groups).move(b), a, offsets, normals)
        return torch.cat([there[0], back[1]], -1), torch.cat([there[1], back[0]], -1)


_LOCAL, _WHOLE = slice(-1), slice(-1, None)


def _probed(own: _Graph, other: _Graph, motions: Motions, closely: bool) -> Tensor:
    """(3, P, B): when sites move with their nodes, how alike in look, how unlike in form, and how far the other
    object's nearest sites are. Unless `closely`, the coarse nodes move, and land on the fine ones."""
    a, b = own.objects, other.objects
    some = a.probes.long() if closely else torch.arange(own.count).to(own.owner).expand(len(a.probes), 1, -1)
    points, normals, look, form = (each.take_along_dim(some[..., None], 2) for each in a[:4])
    there = [each[:, :, : None if closely else NODES] for each in b[:4]]
    moved = motions.take(own.owner.take_along_dim(some, 2)).move(Oriented(points, normals))
    left, right = agreement(moved, Oriented(*there[:2]), 1, 2 * NORMAL_LENGTH**2)
    step = 1 if closely and left.device.type == "cpu" else left.shape[1]  # to stay within a processor's cache
    nearest = torch.cat([fast.argmax(each @ right[:, :1].mT) for each in left.split(step, 1)], 1)
    pairs = torch.arange(len(nearest), device=nearest.device)[:, None, None]
    closeness = (left * right[:, 0][pairs, nearest]).sum(3)
    alike = (there[2][:, 0][pairs, nearest].flatten(2) @ look.flatten(2).mT)[..., 0] / nearest.shape[2]
    unlike = (form[..., :2] - there[3][..., :2].take_along_dim(nearest[..., None], 2)).square().mean((2, 3))
    return torch.stack([alike, unlike, 2 * NORMAL_LENGTH**2 - closeness.mean(2)])
