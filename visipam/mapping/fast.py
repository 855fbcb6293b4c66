"""The fast solver: three cheap steps, which settle an easy problem, then annealing for the problems that are left."""

import torch
from torch import Tensor
from torch.linalg import vector_norm

from visipam.mapping.schedule import Schedule
from visipam.mapping.similarity import Similarity

QUICK_BETA = 8.0
QUICK_PASSES = (3, 6, 8)
"""The Sinkhorn passes in each cheap step."""
SETTLED = 0.03
"""A problem is settled if the last cheap step moves less than this share of the mapping's mass."""
ANNEALING_PASSES = 20
LEAST_LOGIT = -30.0
"""Keeps products clear of denormal numbers, which slow a processor many times over."""
LEAST_SPREAD = 1e-5
"""Compatibilities that differ by less than this share of their size differ by rounding."""
LOOSE_PASSES, FIRMNESS = 4, 0.7
"""In `balanced`, each Sinkhorn pass divides by this power of the sums, so a node may take more or less than its
share: a long tail has no equal on a bear, and a scan may lack a leg."""
LANES = 64


def solve(similarity: Similarity, alpha: float, schedule: Schedule, trace: bool) -> list[Tensor]:
    """The last (B, N, K) mapping, or with `trace` the mapping after each step.

    Whether a problem is annealed depends on that problem alone. Picking them out is the only wait for the device.
    """
    state = _State(similarity, alpha)
    frames = []
    for step, passes in enumerate(QUICK_PASSES, 1):
        before = state.mapping
        state.update(QUICK_BETA, passes, rounded=True)
        if trace or step == len(QUICK_PASSES):
            frames.append(state.completed())
    moved = (state.mapping - before).abs_().sum((1, 2)) / (2 * torch.minimum(state.n, state.k).flatten())
    unsettled = (moved > SETTLED).nonzero()[:, 0]
    if len(unsettled):
        state = _State(similarity.select(unsettled), alpha)
        for step, beta in enumerate(schedule.betas(), 1):
            state.update(beta, ANNEALING_PASSES, rounded=False)
            if trace or step == schedule.iterations:
                frames.append(frames[-1].index_copy(0, unsettled, state.completed()))
    return frames if trace else frames[-1:]


def balanced(logits: Tensor) -> Tensor:
    """exp(logits), (..., N, K), with its rows and columns drawn towards equal sums. It overwrites the logits."""
    logits -= logits.amax(-1, keepdim=True)
    kernel = logits.sub_(logits.amax(-2, keepdim=True)).clamp_(min=LEAST_LOGIT).exp_()
    rows = torch.ones_like(kernel[..., None, :, 0])
    for _ in range(LOOSE_PASSES):
        columns = (rows @ kernel).pow_(-FIRMNESS)
        rows = (columns @ kernel.mT).pow_(-FIRMNESS)
    return kernel.mul_(columns).mul_(rows.mT)


def argmax(values: Tensor) -> Tensor:
    """Along the last axis. torch's own has no vector instructions and `amax` has, so this finds the best lane first."""
    count = values.shape[-1]
    if count <= 2 * LANES:
        return values.argmax(-1)
    whole = count - count % LANES
    tops = values[..., :whole].unflatten(-1, (-1, LANES)).amax(-2)
    tops[..., : count - whole].clamp_(min=values[..., whole:])
    lane = (tops.argmax(-1, keepdim=True) + torch.arange(0, count, LANES, device=values.device)).clamp_(max=count - 1)
    return lane.gather(-1, values.gather(-1, lane).argmax(-1, keepdim=True))[..., 0]


class _State:
    """A partial mapping: each node of the smaller graph has mass 1, and each node of the larger has at most 1."""

    def __init__(self, similarity: Similarity, alpha: float) -> None:
        self.similarity, self.alpha = similarity, alpha
        self.n, self.k = similarity.source_mask.sum(1, keepdim=True), similarity.target_mask.sum(2, keepdim=True)
        self.square = not similarity.padded and similarity.nodes.shape[1] == similarity.nodes.shape[2]
        self.per_entry = (self.n * self.k).rsqrt_()
        self.least_row = self.least_column = None
        if not self.square:  # a sum below 1 is left alone on the larger side, and on padding
            self.least_row = 1 - similarity.source_mask.mT * (self.n <= self.k)
            self.least_column = 1 - similarity.target_mask * (self.k <= self.n)
        self.nodes = self.fit = alpha * similarity.nodes
        self.mapping = self.uniform = self._real(torch.ones_like(self.nodes).div_(torch.maximum(self.n, self.k)))

    def update(self, beta: float, passes: int, rounded: bool) -> None:
        """M ← exp(β · Q / spread(Q)), scaled by Sinkhorn passes. With `rounded`, Q sees only each row's best entry."""
        if self.alpha < 1:
            self.fit = torch.add(self.nodes, self._support(rounded), alpha=1 - self.alpha)
        self.mapping = self._sinkhorn(self.fit * (beta / self._spread()), passes)

    def completed(self) -> Tensor:
        """The mapping with rows that sum to 1. A spare source's mass is spread almost evenly, most on its best fit."""
        if self.square:
            return self.mapping
        spare = (1 - self.mapping.sum(2, keepdim=True)).clamp_(min=0)
        leaning = self.fit.exp().mul_(self.similarity.target_mask)
        mapping = self.mapping.addcmul(spare, leaning / leaning.sum(2, keepdim=True))
        return self._real(mapping / mapping.sum(2, keepdim=True))

    def _support(self, rounded: bool) -> Tensor:
        if self.mapping is self.uniform:
            return self.similarity.uniform_support().mul_(self.uniform)
        return (self.similarity.rounded_support if rounded else self.similarity.edge_support)(self.mapping)

    def _spread(self) -> Tensor:
        """Q's standard deviation without its row and column means, which a one-to-one mapping can't tell apart."""
        means = self.fit.sum(1, keepdim=True).div_(self.n)
        centred = self._real(self.fit - means)
        centred = self._real(centred.sub_(centred.sum(2, keepdim=True).div_(self.k)))
        spread = vector_norm(centred, dim=(1, 2), keepdim=True).mul_(self.per_entry)
        return spread.add_(means.abs_().amax(2, keepdim=True), alpha=LEAST_SPREAD).clamp_(min=1e-30)

    def _sinkhorn(self, logits: Tensor, passes: int) -> Tensor:
        """exp(logits) with its rows and columns scaled to sum to 1; the larger side's are only ever scaled down."""
        for along, own, other in ((2, self.n, self.k), (1, self.k, self.n)):
            if self.similarity.padded:
                logits.masked_fill_(self.uniform == 0, -1e30)
            top = logits.amax(along, keepdim=True)
            logits -= top if self.square else top * (own <= other)
        kernel = self._real(logits.clamp_(min=LEAST_LOGIT).exp_())
        flipped, rows = kernel.mT, self.similarity.source_mask.mT
        for _ in range(passes):
            columns = _inverse(rows.bmm(kernel), self.least_column)
            rows = _inverse(columns.bmm(flipped), self.least_row)
        return kernel.mul_(columns).mul_(rows.mT)

    def _real(self, values: Tensor) -> Tensor:
        """The values, set to 0 on padding in place."""
        if self.similarity.padded:
            values.mul_(self.similarity.source_mask).mul_(self.similarity.target_mask)
        return values


def _inverse(sums: Tensor, least: Tensor | None) -> Tensor:
    return (sums if least is None else sums.clamp_(min=least)).reciprocal_()
