"""Networks that transformers defines. Only settings and tensors are read, so no code that comes with them runs."""

import importlib
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import avg_pool2d, pad

from visipam.errors import UserError
from visipam.vision.architectures import IMAGENET, Architecture, Colours
from visipam.vision.grid import read_grid
from visipam.vision.picture_weights import EncoderWeights

_CONVOLUTIONAL_PATCH = 16
_NOT_SHAPE = ("implementation", "auto_map", "quantization_config", "transformers_weights", "name_or_path")
"""The endings of the keys of config.json that can name code or other files."""
_importing = threading.Lock()


def transformers_class(name: str) -> Any:
    """One thread at a time: transformers replaces its own module as it is imported, and imports the rest when asked."""
    with _importing:
        return getattr(importlib.import_module("transformers"), name)


def standardised(pixels: Tensor, colours: Colours = IMAGENET) -> Tensor:
    """(B, H, W, 3) uint8 to a network's (B, 3, H, W) input."""
    image = pixels.float() / 255
    return ((image - image.new_tensor(colours[0])) / image.new_tensor(colours[1])).permute(0, 3, 1, 2)


def read_network(weights: EncoderWeights, kind: Any, configure: Callable[[dict], Any], **options: Any) -> Any:
    """One of transformers' own classes with every one of its tensors, in float32. `configure` gets config.json."""
    from transformers.utils import logging

    logging.set_verbosity_error()  # it would list the tensors of the heads that we leave out
    logging.disable_progress_bar()
    try:
        network, report = kind.from_pretrained(
            None,
            config=configure(_shape_only(weights.settings())),
            state_dict=load_file(weights.file),
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
        if report["missing_keys"]:
            raise KeyError(min(report["missing_keys"]))
    except UserError:
        raise
    except Exception as error:  # transformers checks a configuration with errors of many kinds
        cause = str(error).partition("\n")[0]
        raise UserError(f"The weights in {weights.file.parent} are damaged ({cause}). Download them again.") from None
    return network.eval().requires_grad_(False)


def _shape_only(settings: Any) -> Any:
    if not isinstance(settings, dict):
        return settings
    return {key: _shape_only(value) for key, value in settings.items() if not key.endswith(_NOT_SHAPE)}


class Backbone:
    """A layer is a transformer's block, read through its last LayerNorm, or a convolutional network's stage."""

    def __init__(self, weights: EncoderWeights, kind: Architecture) -> None:
        network = transformers_class(kind.network)

        def configure(stored: dict) -> Any:
            return network.config_class(**{**stored.get("vision_config", stored), **kind.settings})

        self._kind, self._colours, self._dtype = kind, weights.colours(kind.colours), torch.float32
        self._network = read_network(weights, network, configure, **kind.options)
        config = self._network.config
        self.patch: int = config.patch_size if kind.norm else _CONVOLUTIONAL_PATCH
        self.depth: int = config.num_hidden_layers if kind.norm else len(config.depths)
        self.width: int = config.hidden_size if kind.norm else max(config.hidden_sizes)

    def to(self, device: torch.device, dtype: torch.dtype) -> "Backbone":
        self._network, self._dtype = self._network.to(device), dtype
        return self

    def __call__(self, pixels: Tensor, layers: Sequence[int], keep: Tensor | None = None) -> Tensor:
        """(B, H, W, 3) uint8 pixels to (B, H/patch, W/patch, width·len(layers)) features. It ignores `keep`."""
        rows, columns = pixels.shape[1] // self.patch, pixels.shape[2] // self.patch
        arguments = dict(self._kind.arguments)
        if "mask_ratio" in self._kind.settings:  # MAE sorts its patches by this noise, even when it hides none
            arguments["noise"] = torch.arange(rows * columns, device=pixels.device).expand(len(pixels), -1)
        image = standardised(pixels[:, : rows * self.patch, : columns * self.patch], self._colours)
        with torch.autocast(pixels.device.type, self._dtype, enabled=self._dtype != torch.float32):
            states = self._network(image, output_hidden_states=True, **arguments).hidden_states[1:]
        if not self._kind.norm:
            return torch.cat([self._resampled(states[layer].float(), rows, columns) for layer in layers], -1)
        norm = self._network.get_submodule(self._kind.norm)
        return torch.cat([norm(states[layer][:, -rows * columns :].float()) for layer in layers], -1).unflatten(
            1, (rows, columns)
        )

    def _resampled(self, maps: Tensor, rows: int, columns: int) -> Tensor:
        """A stage's (B, D, h, w) maps at each patch's centre. Its unit i is centred on pixel i · stride."""
        stride = 2 ** round(math.log2(rows * self.patch / maps.shape[2]))
        if stride < self.patch:
            half = self.patch // stride // 2
            maps = avg_pool2d(maps, 2 * half + 1, 1, half, count_include_pad=False)
        y, x = (
            2 * (((torch.arange(count) + 0.5) * self.patch - 0.5) / stride + 0.5) / units - 1
            for count, units in zip((rows, columns), maps.shape[2:], strict=True)
        )
        places = torch.cartesian_prod(y, x).flip(1).expand(len(maps), -1, -1)
        read = read_grid(maps.permute(0, 2, 3, 1), places).unflatten(1, (rows, columns))
        return pad(read, (0, self.width - read.shape[-1]))
