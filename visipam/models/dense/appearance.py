"""What an object looks like at each pixel, from the picture encoder."""

from functools import partial

import numpy as np
import torch
from scipy import ndimage

from visipam import cache
from visipam.device import device
from visipam.models.dense.subject import MARGIN, Subject
from visipam.vision import grid, picture_weights, pictures

TOKENS = 1000
LAYERS = (-1, -3)
_AROUND = 2
"""The encoder sees the patches within this many of the object, and no others."""


def encode(subject: Subject, encoder: str | None, tokens: int = TOKENS) -> cache.Arrays:
    """`encoded`, kept on disk."""
    key = subject.digest, tokens, picture_weights.fetch(encoder).digest, str(_dtype(subject)), device().type
    return cache.cached("dense-look", key, partial(encoded, subject, encoder, tokens))


def _dtype(subject: Subject) -> torch.dtype:
    """A render changes by a few pixels with its file's units or order, and bfloat16 would magnify that."""
    return pictures.fastest_dtype(device()) if subject.view.given else torch.float32


def encoded(subject: Subject, encoder: str | None, tokens: int) -> cache.Arrays:
    """The `corners` (2, 2) of a crop round the object, and its `features` (rows, columns, 3·D), end to end:

    look: the last layer's mean with that of the mirror image, which is the same for a left and a right ear.
    side: what the mirror reverses. texture: like look, from an earlier layer.
    """
    view, network = subject.view, pictures.load_encoder(encoder, dtype=_dtype(subject))
    shown = np.argwhere(subject.mask)[:, ::-1]
    low, high = shown.min(0), shown.max(0) + 1
    margin = MARGIN * (high - low).max()
    low, high = np.maximum(low - margin, 0), np.minimum(high + margin, view.size)
    extent = (high - low) / ([view.camera.fx, view.camera.fy] if view.camera else 1)  # undoes stretched pixels
    columns, rows = np.maximum((extent * np.sqrt(tokens / extent.prod())).round(), 4).astype(int).tolist()
    window = grid.Window((*low, *high), columns, rows)
    cover = window.crop(subject.mask.astype(np.uint8) * 255, 2).reshape(rows, 2, columns, 2).max((1, 3))
    gaps, nearest = ndimage.distance_transform_edt(cover == 0, return_indices=True)
    keep, crop = gaps <= _AROUND, window.crop(view.picture.pixels, network.patch)
    both = [torch.from_numpy(np.stack([each, each[:, ::-1]])) for each in (crop, keep)]
    plain, mirrored = network.features(both[0], LAYERS, both[1])
    read = tuple(np.where(keep, np.indices(keep.shape), nearest))
    plain, mirrored = plain[read], mirrored.flip(1)[read]
    (look, texture), (side, _) = ((plain + mirrored) / 2).chunk(2, -1), ((plain - mirrored) / 2).chunk(2, -1)
    return {"features": torch.cat([look, side, texture], -1).half().numpy(), "corners": np.stack([low, high])}


def sample(features: torch.Tensor, corners: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
    """(N, D) features at (N, 2) pixels."""
    return grid.read_grid(features, (pixels - corners[0]) / (corners[1] - corners[0]) * 2 - 1)
