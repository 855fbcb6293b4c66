"""Patch features of pictures, from a frozen image model."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from visipam.cache.memory import Memo
from visipam.device import device as default_device
from visipam.device import fastest_dtype
from visipam.progress import Progress, silent
from visipam.vision import picture_weights
from visipam.vision.architectures import DINOV2, architecture
from visipam.vision.backbones import Backbone
from visipam.vision.picture_weights import EncoderWeights
from visipam.vision.pictures_vit import ViT, read_dinov2, read_ibot

TOKENS_A_BATCH = {"cpu": 1_100, "cuda": 65_000, "mps": 16_000}
"""On a processor, larger batches fall out of its caches and run slower."""


def _read(weights: EncoderWeights) -> ViT | Backbone:
    if weights.config is None:
        return read_ibot(weights.file)
    kind = architecture(weights.name, weights.settings())
    return read_dinov2(weights.file, weights.config) if kind is DINOV2 else Backbone(weights, kind)


class FrozenEncoder:
    """`name` is for people, `digest` for cache keys, and `patch` is a token's side in pixels."""

    def __init__(self, weights: EncoderWeights, device: torch.device, dtype: torch.dtype | None = None) -> None:
        network = _read(weights)
        dtype = dtype or fastest_dtype(device)
        self.name, self.digest, self.device = weights.name, f"{weights.digest} {device.type} {dtype}", device
        self.patch, self.depth, self.width = network.patch, network.depth, network.width
        self._network = network.to(device, dtype)

    @torch.no_grad()
    def features(self, pixels: Tensor, layers: Sequence[int] = (-1,), keep: Tensor | None = None) -> Tensor:
        """The patch tokens after the given blocks (−1 is the last), each through the final LayerNorm.

        pixels: (B, H, W, 3) uint8. Returns float32 (B, H/patch, W/patch, D·len(layers)) on the pixels' device.
        """
        tokens = (pixels.shape[1] // self.patch) * (pixels.shape[2] // self.patch)
        tokens = tokens if keep is None else int(keep.sum()) // len(keep) + 1
        step, found = max(TOKENS_A_BATCH[self.device.type] // tokens, 1), []
        for start in range(0, len(pixels), step):
            shown = None if keep is None else keep[start : start + step].to(self.device)
            found.append(self._network(pixels[start : start + step].to(self.device), layers, shown).to(pixels.device))
        return torch.cat(found)


def load_encoder(
    name: str | Path | None = None, progress: Progress = silent, dtype: torch.dtype | None = None
) -> FrozenEncoder:
    """An image model by its name on huggingface.co or its folder, or iBOT by its checkpoint. It stays in memory."""
    setup = picture_weights.fetch(name, progress), default_device(), dtype or fastest_dtype(default_device())
    return _loaded.get(setup, lambda: FrozenEncoder(*setup))


_loaded = Memo[FrozenEncoder]()
