"""The baseline with no PAM and no mirror: the crop's plain last-layer tokens, and the Hungarian algorithm."""

from torch import Tensor
from torch.nn.functional import normalize

from visipam.models.photos.description import CloseUp
from visipam.models.photos.matcher import Matching, PartSet, one_to_one


def plain_tokens(parts: PartSet) -> Tensor:
    """(B, N, D): the parts' unit last-layer tokens in the unmirrored crop, less half their mean."""
    look, side, _ = parts.features.chunk(3, -1)
    return normalize(look + side - (look + side).mean(1, keepdim=True) / 2, dim=-1)


class AssignmentMatcher(CloseUp):
    def solve(self, source: PartSet, target: PartSet) -> Matching:
        similarity = (plain_tokens(source) @ plain_tokens(target).mT).cpu().numpy()
        return one_to_one(similarity, similarity)
