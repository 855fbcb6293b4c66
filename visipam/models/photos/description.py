"""From a picture and its parts' pixels to their features, cached by content."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, normalize

from visipam import cache
from visipam.cache.memory import Memo
from visipam.models.photos.matcher import PartSet
from visipam.stimuli.picture import Picture
from visipam.vision import body_map
from visipam.vision.body_map import BodyMap
from visipam.vision.encoder import Encoder
from visipam.vision.grid import Window, centres, encode, encode_both_ways, read_grid

PAPER_SIDE = 224
MARGIN, CLOSE_UP_PATCHES = 0.15, 1024
_OBJECT_SHARE, _NEARNESS = 0.35, 0.8
_grids = Memo[Tensor]()


class Squeezed:
    """The paper's nodes: last-layer tokens of the whole picture at 224×224."""

    @staticmethod
    def describe(picture: Picture, points: np.ndarray, encoder: Encoder) -> PartSet:
        window = Window((0, 0, *picture.size), PAPER_SIDE // encoder.patch, PAPER_SIDE // encoder.patch)
        pixels = window.crop(picture.pixels, encoder.patch)

        def compute() -> PartSet:
            features = read_grid(encode(pixels, encoder, (-1,)), window.locate(points))
            return PartSet(torch.from_numpy(points), features, features[:, :0])

        return _cached(("squeezed", pixels, window, points, encoder.digest), compute)


class CloseUp:
    """Our nodes, and the rivals': `grid.encode_both_ways` of a crop around the parts, with the look blurred."""

    @staticmethod
    def describe(picture: Picture, points: np.ndarray, encoder: Encoder) -> PartSet:
        window = Window.around(points, picture.size, MARGIN, CLOSE_UP_PATCHES)
        pixels = window.crop(picture.pixels, encoder.patch)
        key = cache.digest(pixels, window, encoder.digest)
        body, content = body_map.for_encoder(encoder.digest.split()[0], torch.device("cpu")) or (None, None)

        def compute() -> PartSet:
            tokens, places = _grids.get(key, lambda: encode_both_ways(pixels, encoder)), window.locate(points)
            look, features = tokens.chunk(3, -1)[0], read_grid(tokens, places)
            blurred = avg_pool2d(look.permute(2, 0, 1), 3, 1, 1, count_include_pad=False).permute(1, 2, 0)
            softened = torch.cat([read_grid((look + blurred) / 2, places), features[:, look.shape[2] :]], 1)
            return PartSet(
                torch.from_numpy(points), softened, _on_body(tokens, places, body) if body else places[:, :0]
            )

        return _cached(("close-up", key, points, content), compute)


def _on_body(tokens: Tensor, places: Tensor, body: BodyMap) -> Tensor:
    """With no mask, the object is taken to be the patches that are like some part, and near one."""
    shape, features = places.new_tensor(tokens.shape[1::-1]), read_grid(tokens, places)
    patches, parts = centres(tokens) * shape / shape.max(), places * shape / shape.max()
    alike = normalize(tokens.flatten(0, 1).chunk(3, 1)[0]) @ normalize(features.chunk(3, 1)[0]).T
    merit = alike.amax(1) - _NEARNESS * torch.cdist(patches, parts).amin(1)
    chosen = merit.topk(round(_OBJECT_SHARE * len(merit))).indices
    features = torch.cat([tokens.flatten(0, 1)[chosen], features])
    return body.read(features, torch.cat([patches[chosen], parts]), len(chosen))[len(chosen) :]


def _cached(key: object, compute: Callable[[], PartSet]) -> PartSet:
    def arrays() -> cache.Arrays:
        return {name: tensor.numpy() for name, tensor in vars(compute()).items()}

    stored = cache.cached("part-features", key, arrays)
    return PartSet(**{name: torch.from_numpy(array) for name, array in stored.items()})
