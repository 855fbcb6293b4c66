"""The Structured Set Matching Network of Choi et al., reconstructed from section 4.4 of Webb et al. (2022).

A one-to-one mapping's score is the sum of a learned similarity for each pair of parts, and of learned scores for the
spatial and the appearance relations of each two pairs. Beam search looks for the best mapping.
"""

from __future__ import annotations

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from visipam.device import device
from visipam.errors import UserError
from visipam.io.files import replacing
from visipam.models.photos.description import CloseUp
from visipam.models.photos.matcher import Matching, PartSet, one_to_one
from visipam.models.rivals import ssmn_weights
from visipam.models.rivals.tokens import plain_tokens
from visipam.vision.picture_weights import EncoderWeights

EMBEDDING, HIDDEN, RELATION = 64, 64, 16
BEAM = 100
MAX_PARTS = 100


class Ssmn(nn.Module, CloseUp):
    """It sits on the frozen encoder's tokens of `width` numbers, from the same crop as our matcher."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Dropout(0.3), nn.Linear(width, EMBEDDING))
        self.spatial, self.appearance = (
            nn.Sequential(nn.Linear(size, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, RELATION))
            for size in (5, 2 * EMBEDDING)
        )
        self.token_weight = nn.Parameter(torch.tensor(3.0))

    @classmethod
    def load(cls, encoder: EncoderWeights) -> Ssmn:
        ssmn_weights.trained_on(encoder)
        state = load_file(ssmn_weights.path(encoder))
        try:
            network = cls(state["embed.1.weight"].shape[1])
            network.load_state_dict(state)
        except (KeyError, RuntimeError):
            raise ssmn_weights.damaged(encoder) from None
        return network.to(device()).eval()

    def save(self, encoder: EncoderWeights, categories: list[str]) -> None:
        with replacing(ssmn_weights.path(encoder)) as scratch:
            save_file(self.state_dict(), scratch, ssmn_weights.metadata(encoder, categories))

    def forward(self, parts: PartSet) -> tuple[Tensor, Tensor]:
        """(B, N, ·) parts and (B, N, N, ·) relations. The dot product of a source's with a target's is their score."""
        tokens = plain_tokens(parts)
        embedded = self.embed(tokens * tokens.shape[-1] ** 0.5 / 2)
        places = parts.points - parts.points.mean(1, keepdim=True)
        places = places / places.square().sum(2, keepdim=True).mean(1, keepdim=True).sqrt().clamp(min=1e-3)
        offset = places[:, None] - places[:, :, None]
        spatial = self.spatial(torch.cat([offset, normalize(offset, dim=-1), offset.norm(dim=-1, keepdim=True)], -1))
        appearance = self.appearance(torch.cat(torch.broadcast_tensors(embedded[:, :, None], embedded[:, None]), -1))
        relations = torch.cat([spatial, appearance], -1)
        nodes = torch.cat([self.token_weight * tokens, embedded / 4], -1)
        return nodes, torch.cat([relations, relations.transpose(1, 2)], -1) / 4

    def loss(self, source: PartSet, target: PartSet) -> Tensor:
        """For parts given in corresponding order: the true mapping against all that exchange two of its parts."""
        (nodes_a, edges_a), (nodes_b, edges_b) = self(source), self(target)
        itself = torch.eye(nodes_a.shape[1], device=nodes_a.device)
        edges_a, edges_b = (edges * (1 - itself)[..., None] for edges in (edges_a, edges_b))
        support = nodes_a @ nodes_b.mT + edges_a.flatten(2) @ edges_b.flatten(2).mT  # of i → k, the others staying true
        kept = support.diagonal(dim1=1, dim2=2)
        between = (edges_a * (edges_b + edges_b.transpose(1, 2))).sum(-1)  # the two parts' own relation
        gains = support + support.mT - kept[:, :, None] - kept[:, None] + between
        return cross_entropy(gains, itself.expand_as(gains))

    @torch.no_grad()
    def solve(self, source: PartSet, target: PartSet) -> Matching:
        n, k = source.points.shape[1], target.points.shape[1]
        if max(n, k) > MAX_PARTS:
            raise UserError(f"SSMN's search takes at most {MAX_PARTS} parts on a side.")
        a, b = self(source), self(target)
        similarity = a[0] @ b[0].mT
        chosen = beam_search(similarity, a[1], b[1]) if n >= k else beam_search(similarity.mT, b[1], a[1]).mT
        weights = chosen + similarity.softmax(1) / (2 * k)  # similarity labels those left over
        return one_to_one(weights.cpu().numpy(), similarity.cpu().numpy())


def beam_search(similarity: Tensor, source: Tensor, target: Tensor, width: int = BEAM) -> Tensor:
    """The best one-to-one (B, N, K) mapping found, as 0s and 1s, where N ≥ K. It maximises

        Σ_k similarity[a(k), k] + Σ_l<k ⟨source[a(k), a(l)], target[k, l]⟩

    giving the targets their sources a(k) one at a time, the most decided first.
    """
    batch, n, k = similarity.shape
    rows = torch.arange(batch, device=similarity.device)[:, None]
    order = similarity.softmax(1).amax(1).argsort(dim=1, descending=True, stable=True)
    beams, scores = order.new_zeros(batch, 1, 0), similarity.new_zeros(batch, 1)
    for step in range(k):
        now, before = order[:, step, None], order[:, :step]
        pairs = torch.einsum("bijc,blc->blji", source, target[rows, now, before])
        related = pairs[rows[..., None], torch.arange(step, device=rows.device), beams].sum(2)
        totals = (scores[..., None] + similarity.mT[rows, now] + related).scatter(2, beams, -torch.inf)
        scores, best = totals.flatten(1).topk(min(width, totals.shape[1] * (n - step)))
        beams = torch.cat([beams[rows, best // n], best[..., None] % n], 2)
    mapping = torch.zeros_like(similarity)
    mapping[rows, beams[:, 0], order] = 1
    return mapping
