"""What each sample looks like: plain grey pictures from all round, and the encoder's tokens where it shows in them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from visipam.device import on_device
from visipam.models.engine.samples import AXIS_TURNS, Cover
from visipam.vision.encoder import Encoder

_BACK = np.array([0.85, 0.46, 0.25]) / np.linalg.norm([0.85, 0.46, 0.25])
_RIGHT = np.cross([0, 0, 1], _BACK) / np.linalg.norm(np.cross([0, 0, 1], _BACK))
CAMERAS = np.stack([_RIGHT, np.cross(_BACK, _RIGHT), _BACK]) @ AXIS_TURNS
"""(24, 3, 3) rows of right, up and back. As a set they are the same whichever way a shape's principal axes point, so
where a sample falls in the pictures, which every token also tells, averages out."""
SURFACE_PIXELS = 45_000
"""The whole surface's area in square pixels, of which a picture shows about a fifth."""
MOST_PATCHES = 22
DEPTH_TOLERANCE = 3
"""In pixels."""
DARKEST, LIGHTEST, PAPER = 40, 230, 255
_FAR = 1e6


@dataclass(frozen=True, eq=False)
class Views:
    """Orthographic pictures. The whole part of `buffer` (V, H, H) is a depth in pixels, and its fraction is a shade."""

    buffer: Tensor
    middles: Tensor
    pixel: float

    @classmethod
    def of(cls, cover: Cover, patch: int) -> Views:
        cameras, points, normals = (on_device(values) for values in (CAMERAS, cover.points.T, cover.normals.T))
        seen = cameras @ points
        low, high = seen.amin(2), seen.amax(2)
        extent = 1.03 * float((high - low)[:, :2].max())
        pixel = max(float(np.sqrt(cover.area / SURFACE_PIXELS)) * 14 / patch, extent / (patch * MOST_PATCHES))
        side = patch * int(np.ceil(extent / pixel / patch - 1e-6))
        views = cls(points.new_full((len(cameras), side, side), _FAR), (low + high) / 2, pixel)
        for buffer, camera, places, middle in zip(views.buffer, cameras, seen, views.middles, strict=True):
            x, y, depth = views._in_pixels(places - middle[:, None])
            shade = (camera[2] @ normals).abs_().clamp_(max=0.999)
            buffer.view(-1).scatter_reduce_(
                0, y.int().mul_(side).add_(x.int()).long(), depth.round_().add_(shade), "amin"
            )
        closed = _around(_around(views.buffer, torch.minimum), torch.maximum)
        views.buffer.copy_(torch.where(views.buffer > closed + DEPTH_TOLERANCE, closed, views.buffer))
        return views

    def facing(self, points: np.ndarray, normals: np.ndarray) -> Tensor:
        """(V, S) cosines of each normal with the way to each camera; 0 where the sample is hidden."""
        x, y, depth = self._project(points)
        nearest = self.buffer[torch.arange(len(x))[:, None], y.long(), x.long()]
        return (depth < nearest + DEPTH_TOLERANCE) * (on_device(CAMERAS[:, 2]) @ on_device(normals.T))

    def pictures(self) -> Tensor:
        """(V, H, H, 3) uint8, lit from the camera and slightly softened."""
        grey = torch.where(self.buffer < _FAR, DARKEST + (LIGHTEST - DARKEST) * (self.buffer % 1), PAPER)
        grey = F.pad(grey, (1, 1, 1, 1), value=PAPER)
        grey = (grey[:, :-2] + grey[:, 2:]).add_(grey[:, 1:-1], alpha=4)
        grey = (grey[:, :, :-2] + grey[:, :, 2:]).add_(grey[:, :, 1:-1], alpha=4)
        return grey.div_(36).round_().byte()[..., None].expand(-1, -1, -1, 3)

    def look(self, points: np.ndarray, facing: Tensor, encoder: Encoder) -> Tensor:
        """(S, D) tokens at each sample, averaged over the views that see it, by how squarely they do."""
        shown = F.max_pool2d(-self.buffer, encoder.patch) > -_FAR
        tokens = encoder.features(self.pictures(), keep=shown).flatten(0, 2)
        number = torch.arange(len(tokens), device=tokens.device).view(shown.shape)
        x, y = (along / encoder.patch - 0.5 for along in self._project(points)[:2])
        view, trust = torch.arange(len(x))[:, None], (facing != 0) * (facing.clamp(min=0) + 0.02)
        indices, weights = [], []
        for column in (x.floor(), x.floor() + 1):
            for row in (y.floor(), y.floor() + 1):
                at = view, *(index.long().clamp_(0, shown.shape[1] - 1) for index in (row, column))
                indices.append(number[at])
                weights.append(trust * shown[at] * (1 - (x - column).abs()) * (1 - (y - row).abs()))
        index, weight = torch.cat(indices).T.contiguous(), torch.cat(weights).T.contiguous()
        weight /= weight.sum(1, keepdim=True).clamp_(min=1e-12)
        return F.embedding_bag(index, tokens, mode="sum", per_sample_weights=weight)

    def _project(self, points: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        return self._in_pixels((on_device(CAMERAS) @ on_device(points.T) - self.middles[..., None]).transpose(0, 1))

    def _in_pixels(self, centred: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        right, up, back = centred / self.pixel
        half = self.buffer.shape[1] / 2
        return half + right, half - up, -back


def _around(buffer: Tensor, pick: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """The least or the greatest of each 3 × 3 pixels. One after the other, they close the gaps between points."""
    buffer = F.pad(buffer, (1, 1, 1, 1), value=_FAR)
    buffer = pick(pick(buffer[:, :-2], buffer[:, 1:-1]), buffer[:, 2:])
    return pick(pick(buffer[:, :, :-2], buffer[:, :, 1:-1]), buffer[:, :, 2:])
