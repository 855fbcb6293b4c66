"""Markers with their cues and their answers, as the arrays that a fit reads."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from visipam.models.dense import cues, readout
from visipam.models.dense.coefficients import Calibration
from visipam.models.dense.description import as_tensor, shares
from visipam.models.dense.structure import Alignment
from visipam.models.dense.tuning import TUNING
from visipam.stimuli.view import Markers

CELLS = 192
"""A marker keeps this many of the target's cells: all that are likely or were answered, and a sample of the rest."""
_LAPSE = 1e-5


@dataclass(frozen=True, eq=False)
class Examples:
    """N markers, F cues, R readings and K kept cells. Lengths are shares of the target's size."""

    groups: Tensor  # (N, 2): of the source and of the target object
    likeness: Tensor  # (N,)
    cues: Tensor  # (N, F, R, K)
    variance: Tensor  # (N, F): of each cue over all cells
    offset: Tensor  # (N, R, K): what is added to the cues, chiefly to undo the sampling
    lapse: Tensor  # (N, K)
    share: Tensor  # (N, K): of the answers, at each cell
    distance: Tensor  # (N, K): the answers' mean distance from each cell
    among: Tensor  # (N, K, K): the cells' distances from each other

    def __len__(self) -> int:
        return len(self.groups)

    def only(self, chosen: Tensor | slice) -> Examples:
        return Examples(*(getattr(self, each.name)[chosen] for each in fields(self)))


@dataclass(frozen=True, eq=False)
class Refusals:
    groups: Tensor
    likeness: Tensor
    signs: Tensor  # (N, S), the first of which is 1
    rates: Tensor

    def only(self, chosen: Tensor) -> Refusals:
        return Refusals(*(getattr(self, each.name)[chosen] for each in fields(self)))


def involving(groups: Tensor, held_out: Collection[int]) -> Tensor:
    return torch.isin(groups, groups.new_tensor(list(held_out))).any(1)


def split_resemblances(resemblances: Sequence[float]) -> tuple[float, float]:
    """`Calibration.kinds` for an encoder or a medium whose scale is not known: half of the pairs count as of a kind."""
    return round(float(np.median(resemblances)), 3), round(float(np.std(resemblances)) / 4 + 0.001, 3)


class TrainingSet:
    """Collects examples. The `prior` says which cells are likely, and `left_out` names families of cues to omit."""

    def __init__(self, prior: Calibration, left_out: Collection[str] = ()) -> None:
        self.prior, self._left_out = prior, left_out
        self.families: dict[str, str] = {}
        """Each cue's family, in the order of `Examples.cues`."""
        self.signs: list[str] = []
        self._examples: list[Examples] = []
        self._refusals: list[Refusals] = []

    def add(
        self,
        pair: Alignment,
        markers: Markers,
        answers: Sequence[np.ndarray],
        rates: Sequence[float],
        groups: tuple[int, int] = (-1, -1),
    ) -> cues.Evidence:
        """Each marker has (n, 2) answers in the target's pixels, and a rate of "no analogy", which may be NaN."""
        evidence = cues.gather(pair, markers, self.prior.kinds)
        kept = {family: own for family, own in evidence.families.items() if family not in self._left_out}
        self.families = {name: family for family, own in kept.items() for name in own}
        tags = torch.tensor(groups, device=evidence.look.device).expand(len(answers), 2)
        likeness, signs = evidence.likeness.expand(len(answers)), readout.refusal_signs(evidence, self.prior.detail)
        self.signs, known = list(signs), as_tensor(np.asarray(rates))
        self._refusals.append(
            Refusals(tags, likeness, torch.stack(list(signs.values()), 1), known).only(~known.isnan())
        )
        if not (answered := [index for index, pixels in enumerate(answers) if len(pixels)]):
            return evidence

        target, variance = pair.target, TUNING.blur**2
        cells = target.cells.geometry.pixels / target.size
        places = [as_tensor(target.subject.from_stimulus(answers[index])) / target.size for index in answered]
        squares = [torch.cdist(each, cells).square() for each in places]
        share = torch.stack([shares(each / (-2 * variance)).mean(0) for each in squares])
        distance = torch.stack([(each + torch.pi / 2 * variance).sqrt().mean(0) for each in squares])  # ≈ E|d + σZ|
        likely = readout.probabilities(evidence, self.prior.fits[""].cues).sum(1)[answered]
        index, chance = _sample(normalize(likely.sqrt(), p=1) + 0.3 * normalize(share.sqrt(), p=1) + 0.3 / len(cells))
        every = evidence.cues
        values = torch.stack([every[name].expand_as(evidence.carried.near)[answered] for name in self.families], 1)
        values = values - values.mean((2, 3), keepdim=True)
        self._examples.append(
            Examples(
                groups=tags[answered],
                likeness=likeness[answered],
                cues=values.take_along_dim(index[:, None, None], 3),
                variance=values.square().mean((2, 3)),
                offset=-evidence.cost - chance.log()[:, None],
                lapse=_LAPSE / chance,
                share=normalize(share.gather(1, index) / chance, p=1),
                distance=distance.gather(1, index),
                among=(torch.cdist(cells[index], cells[index]).square() + torch.pi * variance).sqrt(),
            )
        )
        return evidence

    @staticmethod
    def joined(sets: Sequence[TrainingSet]) -> TrainingSet:
        """The first, with the others' examples."""
        for other in sets[1:]:
            sets[0]._examples += other._examples
            sets[0]._refusals += other._refusals
        return sets[0]

    def gathered(self) -> tuple[Examples, Refusals]:
        examples, refusals = (
            [torch.cat([getattr(part, each.name) for part in parts]) for each in fields(parts[0])]
            for parts in (self._examples, self._refusals)
        )
        return Examples(*examples), Refusals(*refusals)


def _sample(importance: Tensor) -> tuple[Tensor, Tensor]:
    """(N, K) cells by systematic sampling from (N, C) weights, and how many times each could expect to be drawn."""
    expected = CELLS * normalize(importance, p=1)
    if importance.shape[1] > CELLS:
        for _ in range(8):
            expected = CELLS * normalize(expected.clamp(max=1), p=1)
    steps = (torch.arange(CELLS, device=importance.device) + 0.5).repeat(len(importance), 1)
    index = torch.searchsorted(pad(expected.cumsum(1)[:, :-1], (0, 1), value=CELLS), steps)
    return index, expected.gather(1, index)
