"""A user's corrections to a mask."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from visipam.errors import UserError
from visipam.models import masks
from visipam.progress import Progress, silent
from visipam.stimuli import figure, ground
from visipam.stimuli.picture import Picture

Action = Literal["pick", "figure", "add", "remove"]
_SAME_COLOUR = 12
"""On a plain ground, a click takes the area around it that is within so many levels of its own colour."""
_DAB = 0.02
"""Where no part can be told, a click takes a disc whose radius is this share of the picture's longer side."""
_KEPT_PLACES = 4


class Click(NamedTuple):
    """At a pixel: `pick` the object there instead, take it as one more `figure` of a scene, `add` the part there
    to the mask, or `remove` it."""

    x: float
    y: float
    action: Action = "pick"


def corrected(
    picture: Picture, clicks: Iterable[Click], progress: Progress = silent, *, start: np.ndarray | None = None
) -> Picture:
    """The picture with its `mask` set, after each click in turn. `start` is the mask that the user saw at first."""
    mask = masks.find_object(picture, None, progress).mask if start is None else start
    for x, y, action in clicks:
        place = np.array([x, y], float)
        if not picture.contains(place):
            raise UserError(f"The click at ({x:g}, {y:g}) is outside the {picture.size[0]}×{picture.size[1]} picture.")
        place = place.clip(max=np.subtract(picture.size, 0.5))
        if action == "pick":
            mask = _picked(picture, place, progress)
        elif action == "figure":
            mask = mask | _picked(picture, place, progress)
        elif mask[_cell(place)] != (action == "add"):
            changed = mask ^ _part(picture, mask, place, progress)
            mask = changed if changed.any() else mask
    return Picture(picture.pixels, mask)


def _cell(place: np.ndarray) -> tuple[int, int]:
    return int(place[1]), int(place[0])


def _picked(picture: Picture, place: np.ndarray, progress: Progress) -> np.ndarray:
    if picture.mask is not None and picture.mask[_cell(place)]:
        objects = ground.grouped(picture.mask)
        return np.asarray(objects == objects[_cell(place)])
    return masks.find_object(Picture(picture.pixels), place[None], progress).mask


def _part(picture: Picture, mask: np.ndarray, place: np.ndarray, progress: Progress) -> np.ndarray:
    """The connected pixels that change sides with the clicked one."""
    from skimage.segmentation import flood

    bare, cell = Picture(picture.pixels), _cell(place)
    same_side = mask == mask[cell]
    if (figures := masks.plain_figures(bare)) is None and (networks := masks.photo_networks(progress)):
        from visipam.models.masks.photos import piece_at

        part = piece_at(bare, place, figure.over(mask, _KEPT_PLACES)[: _KEPT_PLACES * mask[cell]], networks[0])
    elif figures is not None and figures.objects[cell] and not mask[cell]:
        part = figures.objects == figures.objects[cell]
    else:
        part = np.abs(picture.pixels.astype(np.int16) - picture.pixels[cell]).max(-1) <= _SAME_COLOUR
    if part[cell]:
        part = flood(part & same_side, cell)
        if part.sum() < same_side.sum() / 2:
            return np.asarray(part)
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    return same_side & (np.hypot(rows - cell[0], columns - cell[1]) <= _DAB * max(picture.size))
