"""DIY-SC (Dünkel et al., 2025): DINOv2-base with an adapter that was trained on SPair-71k. It has no relations.

It needs its authors' adapter, which visiPAM does not download, so the benchmarks offer it and the pages do not.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from PIL import Image

from visipam import cache, paths
from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.models.card import Card
from visipam.models.protocol import Prediction, Problem
from visipam.models.settings import EncoderName, File
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.vision import picture_weights
from visipam.vision.architectures import IMAGENET

if TYPE_CHECKING:
    from torch import Tensor

SIDE, GROUPS, WINDOW, TEMPERATURE = 840, 32, 7, 0.02
"""Its authors' settings: a picture's longer side, the adapter's groups, and the softmax over so many patches round the
best match, whose mean is the answer."""


@dataclass
class DiySc:
    adapter: Annotated[
        Path | None, File("Adapter", "DIY-SC's adapter. Default: VISIPAM_DATA/peers/diy-sc.safetensors.")
    ] = None
    encoder: EncoderName = "facebook/dinov2-base"

    def __post_init__(self) -> None:
        self.adapter = self.adapter or (paths.reference_data() or paths.data_dir()) / "peers" / "diy-sc.safetensors"
        if not self.adapter.is_file():
            raise UserError(
                f"DIY-SC's adapter is not at {self.adapter}. Save the tensors conv1 to conv3 of "
                "ckpts/0300_dino_spair/best.pth, from github.com/odunkel/DIY-SC-torchhub, as such a file."
            )

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        predictions = []
        for done, problem in enumerate(problems):
            progress(done / len(problems), "Matching by DIY-SC")
            predictions.append(Prediction(problem.target.at_pixels(self._answer(problem))))
        return predictions

    def _answer(self, problem: Problem) -> np.ndarray:
        import torch
        from torch.nn.functional import grid_sample, normalize

        source, target = self._grid(problem.source.picture), self._grid(problem.target.picture)
        places = torch.tensor(2 * problem.markers.pixels / problem.source.size - 1).float()
        marked = grid_sample(source[None], places[None, None], padding_mode="border", align_corners=False)[0, :, 0]
        cosines = normalize(marked, dim=0).T @ normalize(target, dim=0).flatten(1)
        rows, columns = target.shape[1:]
        cells = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(1).float()
        far = (cells - cells[cosines.argmax(1), None]).abs().amax(2) > WINDOW
        mean = (cosines / TEMPERATURE).masked_fill(far, -torch.inf).softmax(1) @ cells
        return np.asarray((mean.numpy() + 0.5) / (columns, rows) * problem.target.size)

    def _grid(self, picture: Picture) -> Tensor:
        """(D, rows, columns) features of the whole picture."""
        import torch

        assert self.adapter is not None
        weights, adapter = picture_weights.fetch(self.encoder), self.adapter

        def compute() -> cache.Arrays:
            with torch.inference_mode():
                return {"grid": adapted(_tokens(picture, weights), adapter)[0].half().cpu().numpy()}

        key = picture.pixels, weights.digest, adapter.read_bytes()
        return torch.from_numpy(cache.cached("diy-sc", key, compute)["grid"]).float()


def adapted(grid: Tensor, adapter: Path) -> Tensor:
    """relu(x + c3(relu(c2(relu(c1(x)))))) on (B, D, rows, columns). Each c is a convolution, then a GroupNorm."""
    from safetensors import SafetensorError
    from safetensors.torch import load_file
    from torch.nn.functional import conv2d, group_norm

    def block(x: Tensor, name: str) -> Tensor:
        kernel, scale, shift = (state[f"{name}.{part}"].to(x) for part in ("weight", "norm.weight", "norm.bias"))
        return group_norm(conv2d(x, kernel, padding="same"), GROUPS, scale, shift)

    try:
        state = load_file(adapter)
        return (grid + block(block(block(grid, "conv1").relu(), "conv2").relu(), "conv3")).relu()
    except (SafetensorError, KeyError, RuntimeError):
        raise UserError(f"{adapter} is not DIY-SC's adapter for this encoder.") from None


def _tokens(picture: Picture, weights: picture_weights.EncoderWeights) -> Tensor:
    """(1, D, rows, columns): the last block's patches, before the final norm."""
    import torch

    from visipam.device import device, fastest_dtype

    network, dtype = _network(weights).to(device()), fastest_dtype(device())
    patch = network.config.patch_size
    columns, rows = np.rint(np.divide(picture.size, max(picture.size)) * SIDE / patch).clip(1).astype(int).tolist()
    resized = Image.fromarray(picture.pixels).resize((columns * patch, rows * patch), Image.Resampling.LANCZOS)
    pixels = torch.tensor((np.asarray(resized) / 255 - IMAGENET[0]) / IMAGENET[1]).float().permute(2, 0, 1)[None]
    with torch.autocast(device().type, dtype, enabled=dtype != torch.float32):
        tokens = network(pixels.to(device())).last_hidden_state
    return tokens[:, 1:].float().mT.unflatten(2, (rows, columns))


@memoized
def _network(weights: picture_weights.EncoderWeights) -> Any:
    from torch.nn import Identity
    from transformers import Dinov2Model

    if weights.settings().get("model_type") != "dinov2":
        raise UserError(f"DIY-SC needs DINOv2, and {weights.name} is not that.")
    network: Any = Dinov2Model.from_pretrained(weights.file.parent).eval()
    network.layernorm = Identity()
    return network


CARD = Card("diy-sc", "Rival: DINOv2-base with an adapter trained on labelled keypoints", {"pictures": DiySc})
