"""What every part matcher takes and gives, and how it is run on many problems at once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from visipam.device import device
from visipam.models.protocol import Matching
from visipam.stimuli.picture import Picture
from visipam.vision.encoder import Encoder

PAIRINGS_A_BATCH = 30_000


@dataclass(frozen=True, eq=False)
class PartSet:
    """A picture's parts, without their labels: (..., N, 2) pixels and (..., N, D) features.

    `body` (..., N, L) is what the body map says of each, if it was asked.
    """

    points: Tensor
    features: Tensor
    body: Tensor

    def take(self, index: np.ndarray) -> PartSet:
        return PartSet(self.points[index], self.features[index], self.body[index])

    @classmethod
    def stack(cls, sets: Sequence[PartSet]) -> PartSet:
        """Sets of one size as a batch on the device."""
        fields = zip(*(vars(one).values() for one in sets), strict=True)
        return cls(*(torch.stack(field).to(device(), torch.float32) for field in fields))


class Describer(Protocol):
    def describe(self, picture: Picture, points: np.ndarray, encoder: Encoder) -> PartSet:
        """The parts at (N, 2) pixels."""
        ...


class Matcher(Describer, Protocol):
    def solve(self, source: PartSet, target: PartSet) -> Matching:
        """A batch of B problems of one size."""
        ...


def one_to_one(mapping: np.ndarray, similarity: np.ndarray, believed: np.ndarray | None = None) -> Matching:
    """The Hungarian rounding of (B, N, K) weights. A target left over takes its strongest source, unmatched."""
    assignment = mapping.argmax(1)
    matched = np.zeros(assignment.shape, bool)
    for row, problem in enumerate(mapping):
        sources, targets = linear_sum_assignment(problem, maximize=True)
        assignment[row, targets] = sources
        matched[row, targets] = believed is None or believed[row, sources, targets]
    return Matching(assignment, matched, similarity, mapping)


def solve_all(matcher: Matcher, problems: Sequence[tuple[PartSet, PartSet]]) -> list[Matching]:
    """Problems of any sizes. The parts are solved in order of position, so not even a tie depends on their order."""
    solved = {}
    for batch in batches(problems):
        orders = [[np.lexsort(parts.points.numpy().T) for parts in problems[index]] for index in batch]
        source, target = (
            PartSet.stack([problems[index][side].take(order[side]) for index, order in zip(batch, orders, strict=True)])
            for side in (0, 1)
        )
        found = matcher.solve(source, target)
        for row, (index, (source_order, target_order)) in enumerate(zip(batch, orders, strict=True)):
            rows, columns = source_order.argsort()[:, None], target_order.argsort()
            solved[index] = Matching(
                source_order[found.assignment[row, columns]],
                found.matched[row, columns],
                found.node_similarity[row, rows, columns],
                found.mapping[row, rows, columns],
            )
    return [solved[index] for index in range(len(problems))]


def batches(problems: Sequence[tuple[PartSet, PartSet]]) -> Iterator[list[int]]:
    """The problems' indices, in groups of one size."""
    by_size = defaultdict(list)
    for index, (source, target) in enumerate(problems):
        by_size[len(source.points), len(target.points)].append(index)
    for size, indices in by_size.items():
        step = max(PAIRINGS_A_BATCH // max(size) ** 2, 1)
        yield from (indices[start : start + step] for start in range(0, len(indices), step))
