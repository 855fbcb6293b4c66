"""From a picture and its parts' pixels to their features, cached by content."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, normalize

from visipam import cache
from visipam.cache.recent import Recent
from visipam.models.photos import bearings
from visipam.models.photos.matcher import PartSet
from visipam.stimuli.picture import Picture
from visipam.vision import body_map
from visipam.vision.body_map import BodyMap
from visipam.vision.encoder import Encoder
from visipam.vision.grid import Window, centres, encode, read_grid

PAPER_SIDE = 224
MARGIN, CLOSE_UP_PATCHES = 0.15, 1024
LAYERS = (-1, -3)
"""The last block says what a part is. The one two before it still says what it looks like, and where it is."""
_OBJECT_SHARE, _NEARNESS = 0.35, 0.8
_recent: Recent[Scene] = Recent(8)


@dataclass(frozen=True, eq=False)
class Scene:
    """A window of a picture, encoded with its mirror image. Each field is a (rows, columns, D) grid.

    kind: what the mirror leaves alone, and so the same for a left and a right ear. side: what the mirror reverses.
    Their sum is the picture's own token. look: like kind, but from the earlier layer.
    """

    window: Window
    kind: Tensor
    side: Tensor
    look: Tensor

    @classmethod
    def of(cls, pixels: np.ndarray, window: Window, encoder: Encoder) -> Scene:
        """From the window's crop."""
        plain, mirrored = (
            normalize(encode(pixels, encoder, LAYERS, flip).unflatten(-1, (2, -1)), dim=-1) for flip in (False, True)
        )
        kind, look = ((plain + mirrored) / 2).unbind(-2)
        return cls(window, kind, (plain - mirrored)[..., 0, :] / 2, look)

    def parts(self, points: np.ndarray, probes: np.ndarray, body: BodyMap | None) -> PartSet:
        """The parts at (N, 2) pixels. A part's features are its kind, side and look, end to end.

        The paths from i to j are how unbroken that line is, and then the bearings that the (5, D + 1) `probes` read:
        j's less i's for those of a part, and their mean for those of the body.
        """
        places, weights = self.window.locate(points), torch.from_numpy(probes)
        features = read_grid(self._features, places)
        (kind, side, _), sharp = features.chunk(3, -1), read_grid(self.kind, places)
        read = (torch.stack([sharp, sharp, sharp, side, kind], 1) * weights[:, :-1]).sum(2) + weights[:, -1]
        own, whole = read[:, :3], read[:, 3:]
        paths = [self._continuity(places)[..., None], own - own[:, None], (whole + whole[:, None]) / 2]
        on_body = self._on_body(places, body) if body else places[:, :0]
        return PartSet(torch.from_numpy(points), features, torch.cat(paths, 2), on_body)

    def _on_body(self, places: Tensor, body: BodyMap) -> Tensor:
        """The object is taken to be the patches that are like some part, and near one."""
        tokens = torch.cat([self.kind, self.side, self.look], -1)
        shape = places.new_tensor([self.window.columns, self.window.rows])
        patches, parts = centres(tokens) * shape / shape.max(), places * shape / shape.max()
        alike = normalize(self.kind.flatten(0, 1)) @ normalize(read_grid(self.kind, places)).T
        merit = alike.amax(1) - _NEARNESS * torch.cdist(patches, parts).amin(1)
        chosen = merit.topk(round(_OBJECT_SHARE * len(merit))).indices
        features = torch.cat([tokens.flatten(0, 1)[chosen], read_grid(tokens, places)])
        return body.read(features, torch.cat([patches[chosen], parts]), len(chosen))

    @cached_property
    def _features(self) -> Tensor:
        blurred = avg_pool2d(self.kind.permute(2, 0, 1), 3, 1, 1, count_include_pad=False).permute(1, 2, 0)
        return torch.cat([(self.kind + blurred) / 2, self.side, self.look], -1)

    @cached_property
    def _standing_out(self) -> Tensor:
        grid = torch.cat([self.kind, self.look], -1)
        return normalize(grid - grid.mean((0, 1)), dim=-1)

    def _continuity(self, places: Tensor) -> Tensor:
        """(N, N): the least cosine between the line joining two parts and their mean. It is high along a limb."""
        ends = normalize(read_grid(self._standing_out, places), dim=-1)
        likeness = (self._standing_out @ ends.T).permute(2, 0, 1)[..., None]  # a map for each part
        steps = [read_grid(likeness, places[:, None].lerp(places, share))[..., 0] for share in (0.25, 0.5, 0.75)]
        along = torch.stack(steps) + torch.stack(steps[::-1]).mT
        return along.amin(0) / (2 + 2 * ends @ ends.T).clamp(min=1e-6).sqrt()


class Squeezed:
    """The paper's nodes: last-layer tokens of the whole picture at 224×224."""

    @staticmethod
    def describe(picture: Picture, points: np.ndarray, encoder: Encoder) -> PartSet:
        window = Window((0, 0, *picture.size), PAPER_SIDE // encoder.patch, PAPER_SIDE // encoder.patch)
        pixels = window.crop(picture.pixels, encoder.patch)

        def compute() -> PartSet:
            features = read_grid(encode(pixels, encoder, (-1,)), window.locate(points))
            return PartSet(
                torch.from_numpy(points), features, torch.zeros(len(points), len(points), 0), features[:, :0]
            )

        return _cached(("squeezed", pixels, window, points, encoder.digest), compute)


class CloseUp:
    """Our nodes: the `Scene` of a crop around the parts."""

    @staticmethod
    def describe(picture: Picture, points: np.ndarray, encoder: Encoder) -> PartSet:
        window = Window.around(points, picture.size, MARGIN, CLOSE_UP_PATCHES)
        pixels = window.crop(picture.pixels, encoder.patch)
        key = cache.digest(pixels, window, encoder.digest)
        probes = bearings.for_encoder(weights := encoder.digest.split()[0], encoder.width)
        body, content = body_map.for_encoder(weights, torch.device("cpu")) or (None, None)
        return _cached(
            ("close-up", key, points, probes, content),
            lambda: _recent.get(key, lambda: Scene.of(pixels, window, encoder)).parts(points, probes, body),
        )


def _cached(key: object, compute: Callable[[], PartSet]) -> PartSet:
    def arrays() -> cache.Arrays:
        return {name: tensor.numpy() for name, tensor in vars(compute()).items()}

    stored = cache.cached("part-features", key, arrays)
    return PartSet(**{name: torch.from_numpy(array) for name, array in stored.items()})
