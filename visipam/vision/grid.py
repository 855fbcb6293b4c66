"""The piece of a picture that the encoder sees, and its features at given pixels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import grid_sample, normalize

from visipam.vision.encoder import Encoder

MAX_ASPECT = 9
LAYERS = (-1, -3)
"""The last block says what a part is. The one two before it still says what it looks like, and where it is."""


@dataclass(frozen=True)
class Window:
    """`box` is x0, y0, x1, y1 in the picture's pixels. The encoder cuts it into `columns` × `rows` patches."""

    box: tuple[float, float, float, float]
    columns: int
    rows: int

    @classmethod
    def of(cls, box: tuple[float, float, float, float], patches: int) -> Window:
        """A box cut into about so many patches, which are square unless the box is a long thin strip."""
        aspect = np.clip((box[2] - box[0]) / (box[3] - box[1]), 1 / MAX_ASPECT, MAX_ASPECT)
        return cls(box, round((patches * aspect) ** 0.5), round((patches / aspect) ** 0.5))

    @classmethod
    def around(cls, points: np.ndarray, size: tuple[int, int], margin: float, patches: int) -> Window:
        """The points' box, grown on each side by a share of its longer side, and clipped to a picture of this size."""
        low, high = points.min(0), points.max(0)
        extent = (high - low).max()
        reach = max(margin * extent, 8) if extent else max(size)  # a single place gives no scale
        (x0, y0), (x1, y1) = np.floor(low - reach).clip(0), np.minimum(np.ceil(high + reach), size)
        return cls.of((int(x0), int(y0), int(x1), int(y1)), patches)

    def crop(self, pixels: np.ndarray, patch: int) -> np.ndarray:
        """A picture's (H, W, 3) uint8 pixels to the window's (rows·patch, columns·patch, 3)."""
        (x0, y0), (x1, y1) = np.floor(self.box[:2]).astype(int), np.ceil(self.box[2:]).astype(int)
        size, box = (self.columns * patch, self.rows * patch), tuple(np.subtract(self.box, (x0, y0, x0, y0)))
        return np.array(Image.fromarray(pixels[y0:y1, x0:x1]).resize(size, Image.Resampling.BICUBIC, box, 3.0))

    def locate(self, points: np.ndarray) -> Tensor:
        """(N, 2) pixels as places in the window, which runs from −1 to 1 each way."""
        return torch.from_numpy(2 * (points - self.box[:2]) / np.subtract(self.box[2:], self.box[:2]) - 1).float()


def centres(grid: Tensor) -> Tensor:
    """(rows · columns, 2): the places of a (rows, columns, D) grid's patches."""
    down, across = ((2 * torch.arange(count).to(grid) + 1) / count - 1 for count in grid.shape[:2])
    return torch.cartesian_prod(down, across).flip(1)


def read_grid(grid: Tensor, places: Tensor) -> Tensor:
    """(..., N, D): a window's (..., rows, columns, D) grid, read bilinearly at (..., N, 2) places."""
    maps = grid.reshape(-1, *grid.shape[-3:]).permute(0, 3, 1, 2)
    read = grid_sample(maps, places.to(grid).reshape(len(maps), 1, -1, 2), padding_mode="border", align_corners=False)
    return read[:, :, 0].mT.reshape(*places.shape[:-1], -1)


def encode(pixels: np.ndarray, encoder: Encoder, layers: tuple[int, ...]) -> Tensor:
    """A crop's (rows, columns, D) grid."""
    return encoder.features(torch.from_numpy(pixels)[None], layers)[0]


def encode_both_ways(pixels: np.ndarray, encoder: Encoder, keep: np.ndarray | None = None) -> Tensor:
    """A crop's (rows, columns, 3·D) grid, from it and its mirror image. The encoder may see only the patches to `keep`.

    End to end, these are `look`, the last layer's mean over the two, which is alike for a left and a right ear; `side`,
    what the mirror reverses; and `texture`, which is like `look` but from an earlier layer.
    """

    def both(values: np.ndarray) -> Tensor:
        return torch.from_numpy(np.stack([values, values[:, ::-1]]))

    tokens = encoder.features(both(pixels), LAYERS, None if keep is None else both(keep))
    plain, mirrored = normalize(tokens.unflatten(-1, (2, -1)), dim=-1)
    (look, texture), (side, _) = (((plain + sign * mirrored.flip(1)) / 2).unbind(-2) for sign in (1, -1))
    return torch.cat([look, side, texture], -1)
