"""From a mapping between nodes to a map of the whole surface."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, softmax

from visipam import cache
from visipam.models.surface.description import Surface

REACH, BLEND = 0.12, 0.05
"""A node moves with the surface within `REACH` of it, and a sample with the nodes within `BLEND`."""
SHARPENING = 3
CANDIDATES = 10
NORMAL_LENGTH, LOOK_AREA = 0.09, 0.07
"""What a unit of difference in normals is worth as a length, and in the looks' cosine as a squared length."""
TEAR = 3.0
"""Neighbours that land more than this many samples apart are on two sides of a tear, and are not averaged."""

UNMATCHED = (2.8, 2.2, -5.5, -6.0)
"""The log-odds of no analogy, and its slope with each sign of one."""


@dataclass(frozen=True, eq=False)
class Carrier:
    """Where each of the source's samples lands (S, 3) and on which sample (S,), and how the surface there is turned and
    scaled (S, 3, 3), in the surfaces' own frames. `mass` (S,) is its node's part of the mapping, over the mean."""

    source: Surface
    target: Surface
    images: np.ndarray
    matches: np.ndarray
    stretches: np.ndarray
    mass: np.ndarray

    @classmethod
    def of(cls, source: Surface, target: Surface, mapping: np.ndarray) -> Carrier:
        key = source.digest, target.digest, mapping
        return cls(source, target, **cache.cached("carrier", key, lambda: cls._fitted(source, target, mapping)))

    @classmethod
    def _fitted(cls, source: Surface, target: Surface, mapping: np.ndarray) -> cache.Arrays:
        """Each sample moves with its nodes, settles on the target by place, normal and look, and is smoothed."""
        from torch import from_numpy

        from visipam.mapping.turns import Oriented, fit_motions

        def nodes(surface: Surface, count: int) -> Oriented:
            return Oriented(
                *(from_numpy(each[:count].astype(float)) for each in (surface.own_points, surface.own_normals))
            )

        n, k = mapping.shape
        sharp = mapping.astype(float) ** SHARPENING + 1e-30
        sharp /= np.sqrt(sharp.sum(1, keepdims=True) * sharp.sum(0))
        near = np.exp(-0.5 * (source.distances[:, :n].astype(float) / REACH) ** 2)
        fitted = fit_motions(from_numpy(sharp)[None], nodes(source, n), nodes(target, k), from_numpy(near))
        turn, scale, shift = (part[0].numpy() for part in fitted)
        blend = softmax(np.maximum(-0.5 * (source.distances.T / BLEND) ** 2, -60), axis=1)
        stretches = (blend @ (turn * scale[..., None]).reshape(n, 9)).reshape(-1, 3, 3)
        moved = np.einsum("sab,sb->sa", stretches, source.own_points) + blend @ shift
        normals = np.einsum("sab,sb->sa", stretches, source.own_normals)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12

        tree = KDTree(np.hstack([target.own_points, NORMAL_LENGTH * target.own_normals]))
        gaps, candidates = tree.query(np.hstack([moved, NORMAL_LENGTH * normals]), CANDIDATES)
        alike = np.stack([np.einsum("sd,sd->s", source.look, target.look[column]) for column in candidates.T], 1)
        matches = candidates[np.arange(len(gaps)), (gaps**2 - LOOK_AREA * alike).argmin(1)]
        held = mapping.sum(1, dtype=float) + 1e-9
        mass = (held / held.mean())[source.distances[:n].argmin(0)]
        rough = cls(source, target, target.own_points[matches], matches, stretches, mass)
        images = rough._blended(source.own_points, source.neighbours, np.ones(source.neighbours.shape))
        return {"images": images, "matches": matches, "stretches": stretches, "mass": mass}

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(M, 3) points in the source's file to points on the target's surface, in its file."""
        own = self.source.frame.to_own(np.asarray(points, float).reshape(-1, 3))
        gaps, near = self.source.tree.query(own, 4)
        return self.target.onto(self._blended(own, near, 1 / (gaps**2 + (0.2 * self.source.spacing) ** 2)))

    def unmatched(self, back: Carrier) -> np.ndarray:
        """(S,) probabilities that nothing on the target answers to a sample: it is far from home when it is carried
        `back`, PAM gave its node little, and it looks less like its match than most do."""
        missed = np.linalg.norm(back.images[self.matches] - self.source.own_points, axis=1)
        alike = np.einsum("sd,sd->s", self.source.look, self.target.look[self.matches])
        missed, mass, alike = (values[self.source.neighbours].mean(1) for values in (missed, self.mass, alike))
        signs = np.stack([np.ones_like(mass), np.log(missed + 0.01), np.log(mass), alike - np.median(alike)], 1)
        return expit(signs @ UNMATCHED)

    def _blended(self, points: np.ndarray, near: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean of where (M, J) samples `near` each point would send it, among those that agree with the first."""
        offsets = points[:, None] - self.source.own_points[near]
        guesses = self.images[near] + np.einsum("mjab,mjb->mja", self.stretches[near], offsets)
        together = np.linalg.norm(guesses - guesses[:, :1], axis=2) < TEAR * self.target.spacing
        normals = self.source.own_normals[near]
        weights = weights * together * ((normals * normals[:, :1]).sum(2) > 0)
        return (guesses * weights[..., None]).sum(1) / weights.sum(1, keepdims=True)
