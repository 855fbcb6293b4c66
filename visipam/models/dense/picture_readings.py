"""How two pictures line up: the angle between them, and then a smooth map as they stand and mirrored."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from visipam import parallel
from visipam.models.dense import appearance
from visipam.models.dense.description import Description, Sites, as_tensor, exponential, nearness, shares
from visipam.models.dense.readings import Carried, heavy_tailed
from visipam.models.dense.subject import Subject
from visipam.models.dense.tuning import TUNING

_MATCHED_CELLS = 400
_STIFFNESS = 1e-3
"""Of a local map: it stays the reading's plain turn along any direction in which the matches spread less than √this."""
_ROUNDS = 3
_GLANCE_TOKENS = 200
_ANGLES = np.arange(0, 360, 3)
_OUTLINE_POINTS = 300
_SAME_ANGLE = 20
_SAME_OUTLINE = 0.93
"""Outlines that overlap this much are one outline, so even a slight angle between them is real."""


class PictureReadings:
    """Each source cell is matched by look, and a marker moves as the matched cells round it do."""

    def __init__(self, source: Description, target: Description) -> None:
        self.turns = torch.diag_embed(as_tensor(np.array([[1, 1, 1], [-1, 1, 1]])))
        self.turned = as_tensor(np.array([0, 1]))
        self._cells = target.cells.geometry.points
        step = -(-len(source.look.raw) // _MATCHED_CELLS)
        own, other, signs = source.look, target.look, self.turns[:, :1, :1]
        alike = (own.centred[::step] @ other.centred.T + own.texture[::step] @ other.texture.T) / 2
        alike = alike + 0.3 * signs * (own.side[::step] @ other.side.T)
        box = source.placed_cells.box[::step, :2] @ self.turns[:, :2, :2]
        scores = alike / TUNING.match_temperature + nearness(box, target.placed_cells.box[:, :2], TUNING.match_reach)
        scores = 2 * scores - scores.logsumexp(1, keepdim=True)  # a cell that suits many is worth less to each
        best = self._cells[scores.argmax(2)]
        self._to = shares(scores + nearness(best, self._cells, TUNING.peak_scale)) @ self._cells
        self._from = source.cells.geometry.points[::step]
        self._trust = (alike.gather(2, scores.argmax(2, keepdim=True))[..., 0].clamp(min=0.05)) ** 2
        doubt = self._warp(self._from[::4], TUNING.warp_scales[1])[1]
        self.doubt = doubt.median(0).values
        strength = (scores.amax(2).mean(1)) * TUNING.match_temperature
        self.fit = (20 * strength - 4 * doubt.log().mean(0)).log_softmax(0)

    def carry(self, markers: Sites) -> Carried:
        near, far = (self._warp(markers.geometry.points, scale) for scale in TUNING.warp_scales)
        flat = self._cells[:, :2]
        depth = self._cells[torch.cdist(near[0], flat[None]).argmin(-1), 2:]
        return Carried(torch.cat([near[0], depth], -1), near[1], heavy_tailed(*near, flat), heavy_tailed(*far, flat))

    def _warp(self, points: Tensor, scale: float) -> tuple[Tensor, Tensor]:
        """(M, R, 2) places and (M, R) residuals of a robust affine fit to the matches round each of (M, 3) points."""
        turns = self.turns[:, :2, :2]
        offsets = (self._from[:, :2] - points[:, None, :2])[:, None] @ turns  # (M, R, N, 2)
        design, wanted = pad(offsets, (1, 0), value=1.0), self._to[..., :2] - offsets
        near = exponential(nearness(points, self._from, scale))[:, None] * self._trust
        weights, stiffness = near, torch.diag(points.new_tensor([1e-9, _STIFFNESS, _STIFFNESS]))
        for _ in range(_ROUNDS):
            weighted = (design * normalize(weights, p=1, dim=-1)[..., None]).mT
            fitted = torch.linalg.solve(weighted @ design + stiffness, weighted @ wanted)
            squares = (design @ fitted - wanted).square().sum(-1) + TUNING.least_doubt**2
            doubt = ((normalize(near, p=1, dim=-1) * squares.log()).sum(-1) / 2).exp()
            weights = near / (1 + squares / doubt[..., None].square())
        return fitted[..., 0, :], doubt


def angle_between(source: Subject, turned_back: Callable[[float], Subject], photos: bool, encoder: str | None) -> float:
    """The degrees clockwise by which the target lies turned from the source.

    The outlines propose angles, beside the quarter turns. A glance at each decides, with a cost for turning. Two unlike
    figures overlap at some odd angle by chance, so such an angle counts only if they then look alike.
    """
    proposed, overlap = _outline_angles(source.mask, turned_back(0).mask)
    slight = overlap > _SAME_OUTLINE and _apart(proposed[0], 0) <= _SAME_ANGLE
    angles = [proposed[0] if slight else 0.0]
    for angle in [*proposed, 180.0, 90.0, 270.0]:
        if all(_apart(angle, other) > _SAME_ANGLE for other in angles):
            angles.append(angle)
    subjects: list[Callable[[], Subject]] = [lambda: source, *(partial(turned_back, angle) for angle in angles)]
    own, *others = parallel.together([partial(_glance, subject, encoder) for subject in subjects])
    scores = [_agreement(own, other) for other in others]
    cost = TUNING.rotation_cost_on_photos if photos else TUNING.rotation_cost
    merits = {angles[0]: scores[0]} | {
        angle: score - cost * (0.5 + _apart(angle, 0) / 360)
        for angle, score in zip(angles[1:], scores[1:], strict=True)
        if photos or score >= TUNING.alike_at_a_glance or abs((angle + 45) % 90 - 45) <= _SAME_ANGLE
    }
    return max(merits, key=merits.__getitem__)


def _apart(a: float, b: float) -> float:
    return abs((a - b + 180) % 360 - 180)


def _outline_angles(source: np.ndarray, target: np.ndarray) -> tuple[list[float], float]:
    """The angles at which the masks overlap most, as they are and with one mirrored, best first; and that overlap."""
    own, (_, centre, radius) = _standardised(source)[0], _standardised(target)
    cos, sin = np.cos(np.radians(_ANGLES))[:, None], np.sin(np.radians(_ANGLES))[:, None]
    found = []
    for x, y in (own.T, (own * (-1, 1)).T):
        columns, rows = (radius * np.stack([cos * x - sin * y, sin * x + cos * y]) + centre[:, None, None]).astype(int)
        overlap = np.pad(target, 1)[(rows + 1).clip(0, len(target) + 1), (columns + 1).clip(0, target.shape[1] + 1)]
        found.append((overlap.mean(1).max(), float(_ANGLES[overlap.mean(1).argmax()])))
    return [angle for _, angle in sorted(found, reverse=True)], max(found)[0]


def _standardised(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Some of a mask's pixels about their centre, in root-mean-square radii; that centre; and that radius."""
    pixels = np.argwhere(mask)[:, ::-1] + 0.5
    centre = pixels.mean(0)
    radius = float(np.sqrt(((pixels - centre) ** 2).sum(1).mean()))
    return (np.random.default_rng(0).choice(pixels, 4 * _OUTLINE_POINTS) - centre) / radius, centre, radius


def _glance(made: Callable[[], Subject], encoder: str | None) -> tuple[Tensor, Tensor]:
    """(N, 2) places on the object, and their (N, D) unit features."""
    places, centre, radius = _standardised((subject := made()).mask)
    places, encoded = places[:_OUTLINE_POINTS], appearance.encode(subject, encoder, _GLANCE_TOKENS)
    given = (encoded["features"], encoded["corners"], places * radius + centre)
    look, _, texture = appearance.sample(*map(as_tensor, given)).chunk(3, 1)
    return as_tensor(places), normalize(torch.cat([normalize(each - each.mean(0)) for each in (look, texture)], 1))


def _agreement(source: tuple[Tensor, Tensor], target: tuple[Tensor, Tensor]) -> float:
    """The mean cosine of each place with its best match near the same place, as they stand or mirrored."""
    alike = source[1] @ target[1].T
    scores = [alike + 0.1 * nearness(source[0] * source[0].new_tensor([x, 1]), target[0], 0.5) for x in (1, -1)]
    return max(float(each.amax(0).mean() + each.amax(1).mean()) / 2 for each in scores)
