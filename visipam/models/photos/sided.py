"""Our part matcher: PAM on what the parts are, with left and right settled by relations."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from visipam.mapping.graph import Graph
from visipam.mapping.schedule import Schedule
from visipam.models.photos.description import CloseUp
from visipam.models.photos.matcher import Matching, PartSet, one_to_one
from visipam.models.photos.relations import Body, centred, contrasts, cosines, plain_tokens
from visipam.models.photos.tuning import EDGES, NODES, POSES
from visipam.models.photos.weighted import weighted_pam
from visipam.vision import body_map

SCHEDULE = Schedule(8, 20.0, 0.0, "gradient")
"""β stays moderate: rounding a soft mapping gets more parts right than the single best mapping does."""
_EVEN = 0.5


@dataclass(frozen=True)
class SidedMatcher(CloseUp):
    alpha: float

    def solve(self, source: PartSet, target: PartSet) -> Matching:
        a, b = Body.of(source), Body.of(target)
        kind, look = (
            cosines(centred(one, NODES.centring), centred(other, NODES.centring))
            for one, other in ((a.kind, b.kind), (a.look, b.look))
        )
        nodes = NODES.kind * kind + NODES.look * look + _on_body(source.body, target.body)
        mapping = _annealed(nodes, *_edges(a, b, kind), self.alpha)
        return one_to_one(mapping, kind, believed=mapping * kind >= NODES.believed)


@dataclass(frozen=True)
class AssignmentMatcher(CloseUp):
    """The baseline with no PAM and no mirror: the crop's plain last-layer tokens, and the Hungarian algorithm."""

    def solve(self, source: PartSet, target: PartSet) -> Matching:
        similarity = cosines(plain_tokens(source), plain_tokens(target))
        return one_to_one(similarity, similarity)


def _on_body(a: Tensor, b: Tensor) -> Tensor:
    """(B, N, K): how far two parts lie at one place on the body, for two four-legged animals; else 0."""
    alike = NODES.on_body * body_map.overlap(a, b).clamp(min=1e-3).log() + NODES.body_side * body_map.same_side(a, b)
    return alike * (body_map.is_animal(a) & body_map.is_animal(b))[:, None, None]


def _edges(a: Body, b: Body, similarity: Tensor) -> tuple[Tensor, Tensor]:
    """Both sides' relations. A first guess at the mapping, from the nodes alone, says how the two poses compare."""
    guess = (POSES.guess_sharpness * similarity).log_softmax(1).softmax(2) @ b.places
    agreement = (a.places * guess).mean(1)
    sides_agree = cosines(a.side.mean(1, True), b.side.mean(1, True))[:, 0, 0]
    same_way = (POSES.way_by_side * sides_agree + POSES.way_by_places * agreement[:, 0]).tanh()
    same_pose = agreement.sum(1).clamp(0, 1) ** POSES.pose_power
    rigid = _rigid(a, b, similarity, same_way)
    contrast_a, contrast_b = contrasts(a.kind, b.kind)
    relations: list[tuple[float | Tensor, Tensor, Tensor]] = [
        (EDGES.above, a.direction[..., 1:], b.direction[..., 1:]),
        (EDGES.likeness, a.likeness, b.likeness),
        (EDGES.unbroken, a.unbroken, b.unbroken),
        (EDGES.link, a.links, b.links),
        (EDGES.link_direction, a.links * a.direction, b.links * b.direction),
        (EDGES.link_height, a.links * a.higher, b.links * b.higher),
        (EDGES.link_contrast, a.links * contrast_a, b.links * contrast_b),
        (EDGES.handedness, a.twins * a.handedness(a.places), b.twins * b.handedness(guess)),
        # The near twin looks unlike the far one. It is the same twin only if the two objects face the same way.
        (EDGES.twin_contrast * same_way, a.twins * contrast_a, b.twins * contrast_b),
        (EDGES.twin_side * (1 - rigid), a.twins * a.lefter, b.twins * b.lefter),
        (EDGES.same_side * (1 - rigid), a.same_side, b.same_side),
        (EDGES.front * (1 - rigid), a.ahead, b.ahead),
        (EDGES.pose * same_pose + EDGES.rigid * rigid, a.direction, b.direction),
    ]
    weighted = [torch.as_tensor(weight).to(own).view(-1, 1, 1, 1) * own for weight, own, _ in relations]
    return torch.cat(weighted, 3), torch.cat([own for *_, own in relations], 3)


def _rigid(a: Body, b: Body, similarity: Tensor, same_way: Tensor) -> Tensor:
    """(B,) from 0 to 1: whether a mapping that keeps directions is close to affine, and keeps the parts' kinds too."""
    nodes = similarity + POSES.trial_side * cosines(a.side, b.side)
    trial = _annealed(nodes, POSES.trial_direction * a.direction, b.direction, _EVEN)
    shares = trial / trial.sum((1, 2), keepdim=True).clamp(min=1e-12)
    own, design = shares.sum(2, keepdim=True), pad(a.places, (0, 1), value=1)
    steadied = design.mT @ (own * design) + 0.01 * torch.eye(3).to(design)  # parts may lie on one line
    moved = design @ torch.linalg.solve(steadied, design.mT @ shares @ b.places)
    misfit = ((shares * torch.cdist(moved, b.places).square()).sum((1, 2)) + 1e-3).sqrt()
    loss = (shares * (similarity.amax(2, keepdim=True) - similarity)).sum((1, 2))
    closeness = POSES.rigid_slope * (POSES.rigid_misfit / misfit).log()
    return (closeness + POSES.rigid_way * same_way - POSES.rigid_loss * loss).sigmoid()


def _annealed(similarity: Tensor, source_edges: Tensor, target_edges: Tensor, alpha: float) -> Tensor:
    """PAM's (B, N, K) mapping. The smaller side gains blank parts, which take up those that have no match."""
    n, k = similarity.shape[1:]
    size = max(n, k)

    def padded(nodes: Tensor, edges: Tensor) -> Graph:
        extra = size - nodes.shape[1]
        return Graph(pad(nodes, (0, 0, 0, extra)), pad(edges, (0, 0, 0, extra, 0, extra)))

    undiluted = source_edges * ((size - 1) / max((n * k) ** 0.5 - 1, 1))
    picks = torch.eye(k).to(similarity).expand(len(similarity), k, k)  # so that the nodes' products are the similarity
    return weighted_pam(padded(similarity, undiluted), padded(picks, target_edges), alpha, SCHEDULE)[..., :n, :k]
