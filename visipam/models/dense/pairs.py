"""From two views to their alignment: finding the objects, describing them, and lining them up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from scipy.sparse import coo_array, csgraph

from visipam import parallel
from visipam.cache.recent import Recent
from visipam.device import device
from visipam.errors import UserError
from visipam.models import masks
from visipam.models.dense.coefficients import Medium
from visipam.models.dense.description import Description
from visipam.models.dense.picture_readings import PictureReadings, angle_between
from visipam.models.dense.readings import Readings
from visipam.models.dense.shape_readings import ShapeReadings
from visipam.models.dense.structure import Alignment
from visipam.models.dense.subject import Subject
from visipam.models.masks import ObjectMask
from visipam.models.protocol import Problem
from visipam.models.surface.readings import line_up
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.view import View
from visipam.vision import body_map, picture_weights

_FLAT_SHARE, _FLAT_RANGE = 0.9, 12
"""A figure is a silhouette if this share of its inner pixels are within this of its median colour."""
_MARKED_PIXELS = 20_000
_RUN = 12
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Shown:
    """A problem's two objects. `masks` are those of two pictures; shapes have none."""

    views: tuple[View, View]
    medium: Medium
    masks: tuple[ObjectMask, ...] = ()
    upright: bool = False
    """Whether two pictures are known to stand the same way up."""

    @classmethod
    def of(cls, problem: Problem, progress: Progress = silent) -> "Shown":
        views = problem.source, problem.target
        if problem.source.shape is not None and problem.target.shape is not None:
            if problem.markers.points is None:
                raise UserError("This model needs markers on a shape's surface.")
            return cls(views, "shapes")
        found = masks.find_pair(problem.source.picture, problem.markers.pixels, problem.target.picture, progress)
        pictured = zip((view.picture for view in views), found, strict=True)
        media = [_media.get((each.digest, mask.digest), partial(_medium, each, mask)) for each, mask in pictured]
        return cls(views, min(media, key=("silhouettes", "photos", "pictures").index), found)

    def subject(self, side: int, angle: float = 0) -> Subject:
        if not self.masks:
            return Subject.of_shape(self.views[side])
        picture, mask, flat = self.views[side].picture, self.masks[side].mask, self.medium == "silhouettes"
        return _subjects.get((self.key(side), angle), lambda: Subject.of_picture(picture, mask, angle, flat))

    def key(self, side: int) -> tuple[object, ...]:
        mask = self.masks[side].digest if self.masks else self.views[side].renderer
        return self.views[side].digest, mask, self.medium


def _medium(picture: Picture, found: ObjectMask) -> Medium:
    in_scene = found.origin == "given" and masks.plain_figures(Picture(picture.pixels)) is None
    if in_scene or found.origin in ("segmenter", "none"):
        return "photos"
    inner = (
        found.mask[1:-1, 1:-1] & found.mask[:-2, :-2] & found.mask[2:, 2:] & found.mask[:-2, 2:] & found.mask[2:, :-2]
    )
    colours = picture.pixels[1:-1, 1:-1][inner][:: int(inner.sum()) // _MARKED_PIXELS + 1]
    if found.origin == "outline" or not len(colours):
        return "silhouettes"
    plain = np.abs(colours - np.median(colours, axis=0)).max(1) <= _FLAT_RANGE
    return "silhouettes" if plain.mean() >= _FLAT_SHARE else "pictures"


_media = Recent[Medium](64)
_subjects, _described, _aligned = Recent[Subject](48), Recent[Description](16), Recent[Alignment](6)
"""So that a dragged marker costs only its own cues."""


def align(shown: Shown, alpha: float, parts: int, encoder: str | None, progress: Progress = silent) -> Alignment:
    setup = encoder, str(device())

    def described(side: int, angle: float = 0) -> Description:
        def make() -> Description:
            found = Description(shown.subject(side, angle), encoder)
            _ = found.placed_cells, shown.medium == "photos" and found.body  # while the other side is being described
            return found

        return _described.get((shown.key(side), angle, setup), make)

    def make() -> Alignment:
        readings: Readings
        picture_weights.fetch(encoder, progress)
        progress(0, "Looking at the objects")
        angle = 0.0
        if shown.masks and not shown.upright:
            angle = angle_between(shown.subject(0), partial(shown.subject, 1), shown.medium == "photos", encoder)
        source, target = parallel.together([partial(described, 0), partial(described, 1, angle)])
        if shown.masks:
            readings = PictureReadings(source, target)
        else:
            readings = ShapeReadings(source, target, line_up(source.view.geometry[0], target.view.geometry[0]))
        animals = shown.medium == "photos" and all(body_map.is_animal(each.body) for each in (source, target))
        return Alignment(source, target, readings, alpha, parts, animals)

    return _aligned.get((shown.key(0), shown.key(1), alpha, parts, setup), make)


def answered(work: Callable[[Problem], Result], problems: Sequence[Problem], progress: Progress) -> list[Result]:
    """Each problem's result. Those that share views are worked on together, while the views are still in memory."""
    if len(problems) < 2:
        return [work(problem) for problem in problems]
    digests = [view.digest for problem in problems for view in (problem.source, problem.target)]
    sources, targets = np.unique(digests, return_inverse=True)[1].reshape(-1, 2).T
    links = coo_array((np.ones(len(problems)), (sources, targets)), (len(digests),) * 2)
    order = np.lexsort([targets, sources, csgraph.connected_components(links, directed=False)[1][sources]])
    step = "Looking at the objects and matching their parts"
    results = parallel.each(work, [problems[number] for number in order], progress, step, _RUN)
    for kept in (_subjects, _described, _aligned):  # a whole study's are not asked for again
        kept.clear()
    return [results[place] for place in order.argsort()]
