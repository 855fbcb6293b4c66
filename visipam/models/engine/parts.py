"""Lists of parts: the parts are the sites, the read-out scores each pairing, and an assignment settles them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from visipam.models.engine import readout, terms
from visipam.models.engine.pairs import Pair
from visipam.models.engine.pictures import Figure
from visipam.models.engine.readings import Asked, align_all
from visipam.models.engine.sites import NODES, standard_scores
from visipam.models.photos.description import CloseUp
from visipam.models.photos.matcher import PartSet, one_to_one
from visipam.models.protocol import Matching
from visipam.stimuli.view import Markers

PASSES = 30
BELIEVED = 0.2
"""A pairing is `matched` if its share of the mapping, times the cosine of the two looks, reaches this."""


@dataclass(frozen=True)
class PartMatcher(CloseUp):
    alpha: float
    weights: terms.Weights

    def solve(self, source: PartSet, target: PartSet) -> Matching:
        mappings, similarities = [], []
        for pair, markers, order in pairs_of(source, target, self.alpha):
            weighted = terms.gather(pair, markers, terms.RIGID_PHOTOS).weighted(self.weights)
            mappings.append(_balanced(readout.total(weighted))[:, order])
            own = pair.source.around(markers.pixels)[0][:, 0]
            similarities.append(pair.source.sites.look[own] @ pair.target.sites.look[order].T)
        mapping, similarity = np.stack(mappings), np.stack(similarities)
        return one_to_one(mapping, similarity, mapping * similarity >= BELIEVED)


def pairs_of(source: PartSet, target: PartSet, alpha: float) -> list[tuple[Pair, Markers, np.ndarray]]:
    """For each problem of a batch: its pair, the source's parts as markers, and each target part's site."""
    sides = [
        [_figure(*row) for row in zip(*(each.cpu().numpy() for each in vars(side).values()), strict=True)]
        for side in (source, target)
    ]
    lineups = align_all([Asked(a.sites, b.sites) for (a, _), (b, _) in zip(*sides, strict=True)], alpha)
    return [
        (Pair(a, b, lineup), Markers(a.pixels[own]), order)
        for (a, own), (b, order), lineup in zip(*sides, lineups, strict=True)
    ]


def _figure(pixels: np.ndarray, features: np.ndarray, body: np.ndarray) -> tuple[Figure, np.ndarray]:
    """With no mask, a distance along the object is a straight one. It returns each part's site too."""
    distances, order = cdist(pixels, pixels), [0]
    if len(pixels) > NODES:  # the nodes come first, and must cover the object
        for _ in range(NODES - 1):
            order.append(int(distances[order].min(0).argmax()))
    order = list(dict.fromkeys([*order, *range(len(pixels))]))
    pixels, distances, size = pixels[order].astype(float), distances[order][:, order], max(distances.mean(), 1)
    own = np.pad((pixels - pixels.mean(0)) * (1, -1) / size, ((0, 0), (0, 1)))
    stored = {
        "centre": pixels.mean(0),
        "unit": np.array(size),
        "own_points": own,
        "own_normals": np.tile([0.0, 0, 1], (len(own), 1)),
        "distances": distances[:NODES] / size,
        "form": standard_scores(0 * own[:, 0], 0 * own[:, 0], distances.mean(0) / size),
        "fine": own,
        "pixels": pixels,
        "contour": pixels,
        "size": np.array(2 * size),
        "features": features[order],
        "body": body[order],
    }
    return Figure.of("", stored), np.argsort(order)


def _balanced(logits: np.ndarray) -> np.ndarray:
    """From (N, R, K) log-odds to the (N, K) chances of each pairing, if parts pair off one to one under one reading."""
    logits = logits.transpose(1, 0, 2).astype(float)
    flipped = logits.shape[1] > logits.shape[2]
    logits = logits.swapaxes(1, 2) if flipped else logits
    tops = logits.max(2, keepdims=True)
    kernel, columns = np.exp((logits - tops).clip(-60)), np.ones_like(logits[:, :1])
    for _ in range(PASSES):  # the shorter list's parts are each used once, and the other's at most once
        rows = 1 / (kernel * columns).sum(2, keepdims=True)
        columns = np.minimum(1 / (kernel * rows).sum(1, keepdims=True), 1)
    fit = (tops - np.log(rows)).sum((1, 2)) - np.log(columns).sum((1, 2))
    mapping = np.einsum("r,rnk->nk", np.exp(fit - readout.log_total(fit)), kernel * rows * columns)
    return np.asarray(mapping.T if flipped else mapping)
