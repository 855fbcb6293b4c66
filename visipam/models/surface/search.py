"""The few coherent ways in which two surfaces line up: PAM from many starts on coarse graphs, then on finer ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from visipam.device import device
from visipam.mapping import fast
from visipam.mapping.similarity import Similarity
from visipam.mapping.turns import Motions, Oriented, agreement, fit_motions
from visipam.models.surface import prior
from visipam.models.surface.carrying import NORMAL_LENGTH
from visipam.models.surface.description import NODES, Surface
from visipam.models.surface.nodes import Nodes
from visipam.models.surface.terms import Cues, Found
from visipam.models.surface.views import AXIS_TURNS, on_device

COARSE_NODES = 80
FINALISTS = 6
COARSE_STEPS = ((9.0, 2), (0.6, 2), (0.45, 3), (0.35, 3), (0.3, 4), (0.25, 4), (0.2, 5))
FINE_STEPS = ((0.25, 4), (0.2, 5), (0.15, 6), (0.15, 8))
"""Each step's reach, within which a surface is taken to move as one, and its β."""
NODE_WEIGHT, DISTANCES = 7.8, 53.0
OFFSETS, NORMALS = 0.36, 0.5
WHOLE_OFFSETS, WHOLE_NORMALS = 1.5, 0.15
START_OFFSETS = 6.0
ROOTS, START_ROOTS = 4.0, 8.0
"""The weights in a pairing's compatibility. A node's `OFFSETS` count in units of the reach. `ROOTS` is for
growing from the same side of the core, which keeps left legs from right ones in any stride."""
HOLD = 1.0
"""How firmly an upright start's rotations are drawn back to it."""

JUDGING_REACH = 0.15
COARSE_PROBES, FINE_PROBES = 200, 800
EVIDENCE = (5.5, 6.0, 1.2, 2.5, 3.2, 1.8)
"""The log-odds that a reading loses as a fault grows e-fold: unlike looks, unlike bulges, distances that change,
samples that miss the other surface, nodes that part from their neighbours, and nodes that part from the whole."""
FAINT_LIKENESS = 0.1
"""Looks count by the odds of their cosine, so that they still tell head from tail where all cosines are small."""
SAME_MAPPING, SAME_READING, SAME_TURN = 0.08, 0.25, 30.0
"""Mappings are the same if they send nodes less than the first distance apart, on average. They are one reading if it
is less than the second, and their turns differ by less than so many degrees."""


class _Verdict(NamedTuple):
    turns: np.ndarray
    misfits: np.ndarray
    odds: np.ndarray


@torch.inference_mode()
def search(source: Surface, target: Surface, ups: np.ndarray | None, cues: Cues) -> Found:
    """`ups` (2, 3) is each surface's up in its own frame, if that is to count."""
    upright = np.empty((0, 3, 3)) if ups is None else _upright_turns(source, target, ups)
    held = on_device(np.concatenate([HOLD * upright, 0 * AXIS_TURNS]))
    coarse = _Pair(source, target, COARSE_NODES, ups, cues)
    mappings = coarse.anneal(coarse.start(np.concatenate([upright, AXIS_TURNS])), COARSE_STEPS, held)[-1]
    free = _distinct(range(len(upright), len(mappings)), coarse.apart(mappings) > SAME_MAPPING)
    tried = [*range(len(upright)), *free]
    odds = coarse.judge(mappings[tried], COARSE_PROBES).odds
    chosen = [free[index] for index in np.argsort(-odds[len(upright) :], kind="stable")[:FINALISTS]]
    if len(upright):
        chosen += sorted({0, 2, int(odds[: len(upright)].argmax())})

    fine = _Pair(source, target, NODES, ups, cues)
    rows, columns = coarse.a.owner[: len(fine.a)], coarse.b.owner[: len(fine.b)]
    history = torch.stack(fine.anneal(mappings[chosen][:, rows][:, :, columns], FINE_STEPS, held[chosen]), 1)
    turns, misfits, odds = fine.judge(history[:, -1], FINE_PROBES)
    turned = np.einsum("aij,bij->ab", turns, turns) < 1 + 2 * np.cos(np.radians(SAME_TURN))
    kept = _distinct(np.argsort(-odds, kind="stable").tolist(), turned | (fine.apart(history[:, -1]) > SAME_READING))
    shares = np.exp(odds[kept] - odds.max())
    steps, similarity = (history / history.amax((2, 3), keepdim=True))[kept].half(), fine.similarity.nodes[0]
    return Found(turns[kept], misfits[kept], shares / shares.sum(), steps.cpu().numpy(), similarity.cpu().numpy())


class _Pair:
    """Two surfaces' graphs, and batches of (B, N, K) mappings between them.

    `held` is (B, 3, 3): for an upright start, the turn that its rotations are drawn towards; for the others, 0.
    """

    def __init__(self, source: Surface, target: Surface, count: int, ups: np.ndarray | None, cues: Cues) -> None:
        self.surfaces, self.ups, self.cues = (source, target), ups, cues
        self.a, self.b = Nodes.of(source, count), Nodes.of(target, count)
        self.similarity = Similarity.between(self.a.graph(), self.b.graph(), device(), torch.float32, False)
        self.weights = cues.nodes * NODE_WEIGHT, cues.distances * DISTANCES

    def start(self, turns: np.ndarray) -> Tensor:
        """The soft mappings of the source, turned as it stands, onto the target."""
        turned = Oriented(*(vectors @ on_device(turns).mT for vectors in self.a.oriented))
        left, right = agreement(turned, self.b.oriented, START_OFFSETS, 2 * NORMALS)
        rooted = self.cues.handedness * START_ROOTS * self.a.roots @ on_device(turns).mT @ self.b.roots.T
        return fast.balanced(torch.baddbmm(self.weights[0] * self.similarity.nodes + rooted, left, right.mT))

    def anneal(self, starts: Tensor, steps: Sequence[tuple[float, float]], held: Tensor) -> list[Tensor]:
        def handedness(mappings: Tensor, step: int) -> tuple[Tensor, Tensor]:
            reach, weight = steps[step][0], self.cues.handedness
            motions = self._motions(mappings, reach, held)
            local = self._agreement(motions, _LOCAL, weight * OFFSETS / reach**2, weight * NORMALS)
            whole = self._agreement(motions, _WHOLE, weight * WHOLE_OFFSETS, weight * WHOLE_NORMALS)
            roots = (
                weight * ROOTS * self.a.roots @ motions[0].turn[:, -1].mT,
                self.b.roots.expand(len(mappings), -1, -1),
            )
            return torch.cat([local[0], whole[0], roots[0]], 2), torch.cat([local[1], whole[1], roots[1]], 2)

        return fast.from_starts(self.similarity, self.weights, starts, [beta for _, beta in steps], handedness)

    def judge(self, mappings: Tensor, probes: int) -> _Verdict:
        """A misfit is a weighted geometric mean of faults, so it is near 0 for a copy, which no prior outweighs."""
        a, b = self.a, self.b
        mappings = mappings / mappings.sum((1, 2), keepdim=True)
        motions = self._motions(mappings, JUDGING_REACH, mappings.new_zeros(1, 3, 3))

        def offsets(groups: slice) -> Tensor:
            left, right = self._agreement(motions, groups, 1, 0)
            return -((mappings @ right) * left).sum((1, 2))

        rows, columns = mappings.sum(2), mappings.sum(1)
        squares = (rows @ a.distances * rows).sum(1) + (columns @ b.distances * columns).sum(1)
        distortion = squares - 2 * (a.distances.sqrt() @ mappings @ b.distances.sqrt() * mappings).sum((1, 2))
        alike, bulge, strain = (_probed(a, b, motions[0], probes) + _probed(b, a, motions[1], probes)) / 2
        look = (1 - alike) / (alike.clamp(min=0) + FAINT_LIKENESS)
        table = torch.stack([look, bulge, distortion / 2, strain, offsets(_LOCAL) / 2, offsets(_WHOLE) / 2], 1)
        faults = table.clamp_(min=0).cpu().numpy() + 1e-4
        weights = np.array(EVIDENCE) * np.repeat(self.cues, [2, 1, 3])
        misfits = np.exp(np.log(faults) @ weights / weights.sum())
        turns = Rotation.from_matrix(motions[0].turn[:, -1].cpu().numpy() + 1e-4 * np.eye(3)).as_matrix()
        weights[1:] *= prior.trust(float(alike.max()))
        odds = prior.log_odds(turns, *self.surfaces, self.ups) - np.log(faults) @ weights
        return _Verdict(turns, misfits, odds)

    def apart(self, mappings: Tensor) -> np.ndarray:
        """(B, B) mean distances between the places to which two mappings send a node."""
        places = torch.cat([self.b.oriented.points, NORMAL_LENGTH * self.b.oriented.normals], 1)
        sent = mappings @ places / mappings.sum(2, keepdim=True)
        return (sent[:, None] - sent).norm(dim=3).mean(2).cpu().numpy()

    def _motions(self, mappings: Tensor, reach: float, held: Tensor) -> tuple[Motions, Motions]:
        """There and back: the motion of each node's neighbourhood, and last of the whole."""
        a, b, bias = self.a, self.b, held[:, None]
        there = fit_motions(mappings, a.oriented, b.oriented, a.near(reach), bias)
        return there, fit_motions(mappings.mT, b.oriented, a.oriented, b.near(reach), bias.mT)

    def _agreement(
        self, motions: tuple[Motions, Motions], groups: slice, offsets: float, normals: float
    ) -> tuple[Tensor, Tensor]:
        """The factors of how well each pairing agrees with the motions, both ways."""
        a, b = self.a.oriented, self.b.oriented
        there = agreement(motions[0].at(groups).move(a), b, offsets, normals)
        back = agreement(motions[1].at(groups).move(b), a, offsets, normals)
        return torch.cat([there[0], back[1]], 2), torch.cat([there[1], back[0]], 2)


_LOCAL, _WHOLE = slice(-1), slice(-1, None)


def _probed(own: Nodes, other: Nodes, motions: Motions, count: int) -> Tensor:
    """(3, B): when about `count` samples move with their nodes, how alike in look, unlike in bulge and far the other
    surface's nearest samples are."""
    some = slice(None, None, max(len(own.owner) // count, 1))
    moved = motions.at(own.owner[some]).move(Oriented(*(part[some] for part in own.samples)))
    left, right = agreement(moved, other.samples, 1, 2 * NORMAL_LENGTH**2)
    looks, faults = own.sample_look[some].flatten(), []
    for probes in left:
        closeness, nearest = (probes @ right[0].T).max(1)
        look = looks @ other.sample_look.index_select(0, nearest).flatten() / len(nearest)
        bulge = (own.sample_form[some, :2] - other.sample_form[nearest, :2]).square().mean()
        faults.append(torch.stack([look, bulge, 2 * NORMAL_LENGTH**2 - closeness.mean()]))
    return torch.stack(faults, 1)


def _distinct(order: Sequence[int], differ: np.ndarray) -> list[int]:
    """The indices that `differ` from all that were kept before them."""
    kept: list[int] = []
    for index in order:
        if differ[index, kept].all():
            kept.append(index)
    return kept


def _upright_turns(source: Surface, target: Surface, ups: np.ndarray) -> np.ndarray:
    """The (4, 3, 3) turns that keep up up, a quarter apart. Two lay one plane of symmetry on the other."""
    around = Rotation.from_euler("x", np.arange(4)[:, None] * 90, degrees=True).as_matrix()
    return _standing(target, ups[1]).T @ around @ _standing(source, ups[0])


def _standing(surface: Surface, up: np.ndarray) -> np.ndarray:
    """Rows: up, the level direction across which the surface is most nearly symmetrical, and the third."""
    first = np.cross(up, np.eye(3)[np.abs(up).argmin()])
    across = surface.most_symmetrical(Rotation.from_rotvec(np.radians(np.arange(0, 180, 5))[:, None] * up).apply(first))
    return np.stack([up, across, np.cross(up, across)])
