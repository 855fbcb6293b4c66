"""Masks of a photo from points on it: SAM 2.1 through transformers, at a size that a processor can afford."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from visipam import cache
from visipam.cache.memory import Memo
from visipam.device import device as default_device
from visipam.device import fastest_dtype
from visipam.vision.backbones import read_network, standardised, transformers_class
from visipam.vision.picture_weights import EncoderWeights

SIDE = 448
"""SAM was trained at 1,024. This side is a fifth of the work, and fills its windows of attention with no padding."""
_embeddings = Memo[list[Tensor]]()


@dataclass(frozen=True, eq=False)
class Proposals:
    """(C, side/4, side/4) `logits`, positive on the object, and SAM's own guess at each one's `quality` (C,)."""

    logits: np.ndarray
    quality: np.ndarray


class Segmenter:
    def __init__(self, weights: EncoderWeights, device: torch.device, dtype: torch.dtype, side: int = SIDE) -> None:
        network = transformers_class("Sam2Model")

        def resized(stored: dict) -> Any:
            parts = {key: stored[key] for key in ("vision_config", "prompt_encoder_config", "mask_decoder_config")}
            parts["prompt_encoder_config"]["image_size"] = side
            parts["vision_config"]["backbone_feature_sizes"] = [[side // stride] * 2 for stride in (4, 8, 16)]
            return network.config_class(**parts)

        self._network = read_network(weights, network, resized).to(device)
        self._network.vision_encoder.to(dtype)
        self._side, self._device, self._dtype = side, device, dtype
        self._digest = (weights.digest, side, device.type, str(dtype))

    @torch.no_grad()
    def propose(self, pixels: np.ndarray, places: np.ndarray, on: np.ndarray) -> Proposals:
        """Three masks for each of B prompts: (B, N, 2) `places` from 0 to 1, and (B, N) 1 `on` it, 0 off, −1 unused."""
        with torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32):
            found = self._network(
                image_embeddings=self._embedding(pixels),
                input_points=torch.tensor(places * self._side - 0.5, dtype=torch.float32, device=self._device)[None],
                input_labels=torch.tensor(on, dtype=torch.long, device=self._device)[None],
            )
        return Proposals(
            found.pred_masks.flatten(0, 2).float().cpu().numpy(), found.iou_scores.flatten().float().cpu().numpy()
        )

    def _embedding(self, pixels: np.ndarray) -> list[Tensor]:
        square = np.array(Image.fromarray(pixels).resize((self._side,) * 2, Image.Resampling.BILINEAR, None, 3.0))

        def compute() -> cache.Arrays:
            levels = self._network.get_image_embeddings(standardised(torch.from_numpy(square)[None].to(self._device)))
            return {str(index): level.half().cpu().numpy() for index, level in enumerate(levels)}

        def stored() -> list[Tensor]:
            levels = cache.cached("segmenter", key, compute)
            return [torch.from_numpy(level).to(self._device, torch.float32) for level in levels.values()]

        key = cache.digest(square, self._digest)
        return _embeddings.get(key, stored)


def load_segmenter(weights: EncoderWeights) -> Segmenter:
    setup = weights, default_device(), fastest_dtype(default_device())
    return _loaded.get(setup, lambda: Segmenter(*setup))


_loaded = Memo[Segmenter]()
