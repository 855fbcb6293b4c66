"""Which pixels of a picture show the object. Only a photo needs torch and a download."""

import os
import time
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np

from visipam import cache, parallel
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.progress import Progress, silent
from visipam.stimuli import ground
from visipam.stimuli.picture import Picture
from visipam.vision import picture_weights
from visipam.vision.picture_weights import EncoderWeights

SEGMENTER, VARIABLE = "facebook/sam2.1-hiera-tiny", "VISIPAM_SEGMENTER"
Origin = Literal["given", "plain ground", "outline", "segmenter", "none"]
NOWHERE = np.zeros((0, 2))
REACH = 0.02
"""A prompt is on an object if it is within this share of the object's size from it."""
LEAST_FIGURE = {False: 0.05, True: 0.2}
"""A scene's figures have at least this share of the largest one's area: on a plain ground, and in a photo."""
MOST_FIGURES = 24
_RETRY_SECONDS, _COARSE_SIDE = 300, 1024
_separated = Memo[list["ObjectMask"]]()
_failed: dict[tuple[str, str], float] = {}
_figures = Memo[ground.Figures | None]()


@dataclass(frozen=True, eq=False)
class ObjectMask:
    """`mask` is (height, width) bool and true somewhere. With the origin "none" it is the whole frame."""

    mask: np.ndarray
    origin: Origin

    @cached_property
    def digest(self) -> str:
        return cache.digest(np.packbits(self.mask), self.mask.shape, self.origin)

    @property
    def box(self) -> tuple[int, int, int, int]:
        """x0, y0, x1, y1."""
        columns, rows = (np.flatnonzero(self.mask.any(axis)) for axis in (0, 1))
        return int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1

    @property
    def note(self) -> str | None:
        """What a result must say about this mask, if anything."""
        if self.origin != "none":
            return None
        return (
            f"The whole photo stood in for its object, since the segmenter could not be had. Copy config.json and "
            f"model.safetensors from huggingface.co/{SEGMENTER} into a folder, and name that folder in {VARIABLE}. "
            "It also needs the default picture encoder."
        )

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Which of (N, 2) pixels are on the object, or within `REACH` of it."""
        x0, y0, x1, y1 = self.box
        reach = int(REACH * max(x1 - x0, y1 - y0)) + 1
        near = [self.mask[max(y - reach, 0) : y + reach, max(x - reach, 0) : x + reach] for x, y in points.astype(int)]
        return np.array([around.any() for around in near], bool)


def find_object(
    picture: Picture, prompts: np.ndarray | None = None, progress: Progress = silent, *, off: np.ndarray | None = None
) -> ObjectMask:
    """The object that the (N, 2) pixels `prompts` lie on and those in `off` don't; with neither, the main object.

    Prompts that lie on a photo's main object all give the same mask, so it holds still while a marker is dragged.
    """
    on, off = (NOWHERE if points is None else _inside(picture, points) for points in (prompts, off))
    if picture.mask is not None:
        return ObjectMask(picture.mask, "given")
    if (figures := plain_figures(picture)) is not None:
        return ObjectMask(_chosen(figures, on, off), figures.origin)
    if (networks := photo_networks(progress)) is None:
        return ObjectMask(np.ones(picture.pixels.shape[:2], bool), "none")
    progress(0, "Finding the object")
    main = _segmented(picture, NOWHERE, NOWHERE, networks)
    return main if main.holds(on).all() and not len(off) else _segmented(picture, on, off, networks)


def found_mask(picture: Picture, prompts: np.ndarray) -> np.ndarray | None:
    """`find_object`'s mask, or None where the whole frame would have to stand in for it."""
    found = find_object(picture, prompts)
    return None if found.origin == "none" else found.mask


def find_pair(
    source: Picture, markers: np.ndarray | None, target: Picture, progress: Progress = silent
) -> tuple[ObjectMask, ObjectMask]:
    """The source's object under its (M, 2) markers, and the target's: in a photo, the one that matches it best.

    On a plain ground, several figures are a scene, and its mask holds them all.
    """
    asked = (source, markers), (target, None)
    if all(each.mask is None and plain_figures(each) is None for each in (source, target)) and photo_networks(progress):
        progress(0, "Finding the objects")
        first, second = parallel.together([partial(find_object, *each) for each in asked])
    else:
        first, second = (find_object(*each, progress) for each in asked)
    if first.origin == second.origin == "segmenter" and (networks := photo_networks()):

        def compute() -> cache.Arrays:
            from visipam.models.masks.photos import best_matches

            return {"places": best_matches(source, first.mask, target, networks[1])}

        places = cache.cached("masks", (source.digest, first.mask, target.digest, networks[1].digest), compute)[
            "places"
        ]
        if not second.holds(places).any():
            second = find_object(target, places[:1], progress)
    return _with_scene(source, first), _with_scene(target, second)


def separate(found: ObjectMask, photo: bool) -> list[ObjectMask]:
    """The figures that lie apart in a mask, from the largest down. What the segmenter found is always one."""

    def split() -> list[ObjectMask]:
        step = max(found.mask.shape) // _COARSE_SIDE + 1
        if found.origin == "segmenter" or not (coarse := found.mask[::step, ::step]).any():
            return [found]
        numbers = _of_a_scene(groups := ground.grouped(coarse), LEAST_FIGURE[photo])
        groups = groups.repeat(step, 0).repeat(step, 1)[: found.mask.shape[0], : found.mask.shape[1]]
        return [ObjectMask(found.mask & (groups == each), found.origin) for each in numbers] if numbers else [found]

    return _separated.get((found.digest, photo), split)


def _of_a_scene(groups: np.ndarray, least: float) -> range:
    """The numbers of the groups that are large enough to be figures, if there are several."""
    areas = np.bincount(groups.ravel())[1:]
    if (count := int((areas >= least * areas[0]).sum())) > MOST_FIGURES:
        raise UserError(f"The picture shows {count} separate figures, past the limit of {MOST_FIGURES} for a scene.")
    return range(1, count + 1 if count > 1 else 1)


def _with_scene(picture: Picture, found: ObjectMask) -> ObjectMask:
    figures = plain_figures(picture) if picture.mask is None else None
    if (
        figures is None
        or figures.objects.max() == 1
        or not (numbers := _of_a_scene(figures.objects, LEAST_FIGURE[False]))
    ):
        return found
    return ObjectMask(np.isin(figures.objects, numbers), found.origin)


def plain_figures(picture: Picture) -> ground.Figures | None:
    """`ground.figures`, kept in memory."""
    return _figures.get(picture.digest, lambda: ground.figures(picture))


def photo_networks(progress: Progress = silent) -> tuple[EncoderWeights, EncoderWeights] | None:
    """The segmenter and the encoder that guides it, or None if one can't be had. A failed download is left a while."""
    names = os.environ.get(VARIABLE) or SEGMENTER, picture_weights.encoder_name()
    if time.monotonic() < _failed.get(names, 0):
        return None
    try:
        return picture_weights.fetch(names[0], progress, _is_sam), picture_weights.fetch(names[1], progress)
    except UserError:
        _failed[names] = time.monotonic() + _RETRY_SECONDS
        return None


def _is_sam(name: str, config: dict) -> None:
    if config.get("model_type") not in ("sam2", "sam2_video"):
        raise UserError(f"{name} is not SAM 2.")


def _inside(picture: Picture, points: np.ndarray) -> np.ndarray:
    return np.asarray(points, float).reshape(-1, 2).clip(0, np.subtract(picture.size, 0.5))


def _chosen(figures: ground.Figures, on: np.ndarray, off: np.ndarray) -> np.ndarray:
    """The objects nearest to the prompts."""
    if figures.objects.max() == 1:
        return figures.objects > 0
    places = np.argwhere(figures.objects)

    def nearest(points: np.ndarray) -> np.ndarray:
        found = [figures.objects[tuple(places[np.square(places - point[::-1]).sum(1).argmin()])] for point in points]
        return np.isin(figures.objects, found)

    if len(on):
        return nearest(on)
    return next(mask for mask in (figures.main & ~nearest(off), figures.main) if mask.any())


def _segmented(
    picture: Picture, on: np.ndarray, off: np.ndarray, networks: tuple[EncoderWeights, EncoderWeights]
) -> ObjectMask:
    def compute() -> cache.Arrays:
        from visipam.models.masks.photos import segment

        return {"bits": np.packbits(segment(picture, on, off, *networks), axis=1)}

    bits = cache.cached("masks", (picture.digest, on, off, [each.digest for each in networks]), compute)["bits"]
    return ObjectMask(np.unpackbits(bits, axis=1, count=picture.size[0]).view(bool), "segmenter")
