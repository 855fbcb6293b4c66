"""The read-out that every backbone shares: how like a marker each place on the target is, and a softmax of that.

Each object is cropped to its mask and shown at one size. Its features are centred on their mean over the mask, since
networks differ in how much all their features have in common.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image

from visipam import cache
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.models import masks
from visipam.models.density import Density
from visipam.models.protocol import Example, Prediction, Problem
from visipam.progress import Progress, silent
from visipam.stimuli.view import View
from visipam.vision import picture_weights

if TYPE_CHECKING:
    from torch import Tensor

    from visipam.vision.encoder import Encoder
    from visipam.vision.grid import Window

SIDE, MARGIN, CELLS = 448, 0.08, 48
"""A crop has the area of a square of so many pixels, and this margin. So many cells span the target's longer side."""
_ARRAYS = ("cosines", "cover", "box", "pixels")
_grids: Memo[Tensor] = Memo()
_likenesses: WeakKeyDictionary[Problem, dict[tuple[str, int], Likeness]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Likeness:
    """The (M, C) `cosines` of M markers with the C cells of the target's `box` that the object covers at all.

    `cover` is (rows, columns), the share of each cell that it covers. `pixels` is (C, 2), a place on it in each.
    """

    cosines: np.ndarray
    cover: np.ndarray
    box: np.ndarray
    pixels: np.ndarray
    note: str | None = None
    _losses: WeakKeyDictionary[Example, dict[bytes, np.ndarray]] = field(default_factory=WeakKeyDictionary)

    def chances(self, temperature: float | np.ndarray) -> np.ndarray:
        """(..., M, C), for (...) temperatures."""
        gaps = self.cosines - self.cosines.max(1, keepdims=True)
        weights = np.exp(gaps / np.asarray(temperature)[..., None, None]) * self.cover[self.cover > 0]
        return np.asarray(weights / weights.sum(-1, keepdims=True))

    def losses(self, example: Example, temperatures: np.ndarray) -> np.ndarray:
        """For each temperature, 2·E|X − Y| − E|X − X′| for the model's X and people's Y, summed over markers.

        Lengths are shares of the target's picture. Every fold asks for the same, so it is kept.
        """
        from scipy.spatial.distance import cdist

        known = self._losses.setdefault(example, {})
        if (key := temperatures.tobytes()) not in known:
            loss, among = np.zeros(len(temperatures)), cdist(self.pixels, self.pixels).astype(np.float32)
            every = self.chances(temperatures).round(12).astype(np.float32)  # subnormal numbers multiply slowly
            for chances, placed in zip(every.swapaxes(0, 1), example.placements, strict=True):
                if len(placed):
                    loss += 2 * chances @ cdist(self.pixels, placed).mean(1) - (chances @ among * chances).sum(1)
            known[key] = loss / max(example.problem.target.size)
        return known[key]

    def answer(self, problem: Problem, temperature: float) -> Prediction:
        masses = np.zeros((len(self.cosines), *self.cover.shape))
        masses[:, self.cover > 0] = self.chances(temperature)
        densities = [Density(mass, tuple(self.box.tolist())) for mass in masses]
        return Prediction(problem.target.at_pixels(self.pixels[self.cosines.argmax(1)]), densities, note=self.note)


def depth(name: str | Path | None, progress: Progress = silent) -> int:
    def compute() -> cache.Arrays:
        from visipam.vision.pictures import load_encoder

        return {"depth": np.array(load_encoder(name).depth)}

    return int(cache.cached("layers", picture_weights.fetch(name, progress).digest, compute)["depth"])


def compare_stored(
    problems: Sequence[Problem], name: str | Path | None, layers: Sequence[int], progress: Progress = silent
) -> list[list[Likeness]]:
    """`compare`, kept while each problem lives, and on disk unless some photo's object could not be found."""
    weights, last = picture_weights.fetch(name, progress).digest, depth(name)
    wanted = [(weights, layer + last + 1 if -last <= layer < 0 else layer) for layer in layers]

    def key(problem: Problem, layer: tuple[str, int]) -> str:
        shown = problem.source.digest, problem.target.digest, problem.markers.pixels
        return cache.digest(shown, layer)

    def stored(problem: Problem, layer: tuple[str, int]) -> bool:
        own = _likenesses.setdefault(problem, {})
        if layer not in own and (arrays := cache.load("likeness", key(problem, layer))) is not None:
            own[layer] = Likeness(arrays["cosines"], arrays["cover"], arrays["box"], arrays["pixels"])
        return layer in own

    if missing := [problem for problem in problems if not all(stored(problem, layer) for layer in wanted)]:
        for layer, found in zip(wanted, compare(missing, name, layers, progress), strict=True):
            for problem, each in zip(missing, found, strict=True):
                _likenesses[problem][layer] = each
                if not each.note:
                    cache.store("likeness", key(problem, layer), {array: vars(each)[array] for array in _ARRAYS})
    return [[_likenesses[problem][layer] for problem in problems] for layer in wanted]


def compare(
    problems: Sequence[Problem], name: str | Path | None, layers: Sequence[int], progress: Progress = silent
) -> list[list[Likeness]]:
    """For each layer (from 1, or back from −1), each problem's likeness."""
    import torch

    from visipam.vision.pictures import load_encoder

    encoder = load_encoder(name, progress)
    if wrong := [layer for layer in layers if not 1 <= abs(layer) <= encoder.depth]:
        raise UserError(f"{encoder.name} has layers 1 to {encoder.depth}, and no layer {wrong[0]}.")
    indices, asked, found = [layer - (layer > 0) for layer in layers], [], {}
    sides: dict[str, _Side] = {}
    for done, problem in enumerate(problems):
        progress(done / len(problems), "Finding the objects")
        asked.append([sides.setdefault(side.key, side) for side in _sides(problem, progress)])
    markers: dict[int, list[Tensor]] = {}
    # A view's layers may fill much memory, so each is encoded once as a source and once as a target, and let go.
    for role in (0, 1):
        for done, side in enumerate(sides.values()):
            progress((role + done / len(sides)) / 2, f"Encoding the pictures with {encoder.name}")
            if not (numbers := [number for number, pair in enumerate(asked) if pair[role] is side]):
                continue
            if role == 0:
                pixels = [problems[number].markers.pixels for number in numbers]
                read = [
                    each.split([len(own) for own in pixels]) for each in side.read(np.vstack(pixels), encoder, indices)
                ]
                markers |= {number: [layer[place] for layer in read] for place, number in enumerate(numbers)}
                continue
            cover, box, places = side.cells()
            cells = side.read(places, encoder, indices)
            for number in numbers:
                cosines = [torch.mm(own, each.T).numpy() for own, each in zip(markers[number], cells, strict=True)]
                found[number] = [
                    Likeness(each, cover, box, places, asked[number][0].note or side.note) for each in cosines
                ]
    return [[found[number][layer] for number in range(len(problems))] for layer in range(len(layers))]


class _Side:
    """A view and its object."""

    def __init__(self, view: View, found: masks.ObjectMask) -> None:
        self._view, self._box, self.note = view, found.box, found.note
        x0, y0, x1, y1 = found.box
        self._mask = found.mask[y0:y1, x0:x1].copy()
        self.key = cache.digest(view.picture.digest, self._box, self._mask)

    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A `Likeness`'s cover, box and pixels."""
        from scipy import ndimage
        from scipy.spatial import KDTree

        size = np.array(self._mask.shape[::-1])
        columns, rows = np.ceil(size * min(CELLS / size.max(), 1)).astype(int).tolist()
        cover = np.asarray(Image.fromarray(self._mask.astype(np.float32)).resize((columns, rows), Image.Resampling.BOX))
        centres = (np.argwhere(cover > 0)[:, ::-1] + 0.5) * size / (columns, rows)
        if (off := ~self._mask[tuple(centres.astype(int).T[::-1])]).any():
            edge = np.argwhere(self._mask & ~ndimage.binary_erosion(self._mask))[:, ::-1] + 0.5
            centres[off] = edge[KDTree(edge).query(centres[off])[1]]
        return cover, np.array(self._box, float), centres + self._box[:2]

    def read(self, pixels: np.ndarray, encoder: Encoder, layers: Sequence[int]) -> list[Tensor]:
        """For each layer, centred unit vectors (N, D) at (N, 2) pixels."""
        from torch.nn.functional import normalize

        from visipam.vision.grid import Window, read_grid

        corners = np.reshape(self._box, (2, 2))
        window = Window.around(corners, self._view.size, MARGIN, round((SIDE / encoder.patch) ** 2))
        places = window.locate(pixels.astype(float))
        return [normalize(read_grid(grid.float(), places), dim=1) for grid in self._centred(window, encoder, layers)]

    def _centred(self, window: Window, encoder: Encoder, layers: Sequence[int]) -> list[Tensor]:
        import torch

        from visipam.vision.grid import encode, read_grid

        keys = [(self.key, encoder.digest, layer % encoder.depth) for layer in layers]
        if len(kept := [grid for key in keys if (grid := _grids.find(key)) is not None]) == len(keys):
            return kept
        cover, _, pixels = self.cells()
        weights, places = torch.tensor(cover[cover > 0] / cover.sum()), window.locate(pixels)
        grids = encode(window.crop(self._view.picture.pixels, encoder.patch), encoder, tuple(layers))
        return [
            _grids.keep(key, (grid - weights @ read_grid(grid, places)).half())
            for key, grid in zip(keys, grids.split(encoder.width, -1), strict=True)
        ]


def _sides(problem: Problem, progress: Progress) -> list[_Side]:
    views = problem.source, problem.target
    if all(view.shape is not None for view in views):
        found = [masks.ObjectMask(np.isfinite(view.depth), "given") for view in views]
    else:
        found = list(masks.find_pair(views[0].picture, problem.markers.pixels, views[1].picture, progress))
    return [_Side(view, each) for view, each in zip(views, found, strict=True)]
