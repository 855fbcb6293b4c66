"""From a problem to its pair of objects: finding them, describing them, and lining them up."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import numpy as np
from scipy.sparse import coo_array, csgraph

from visipam import device, parallel
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.models import masks
from visipam.models.engine import pictures, readout
from visipam.models.engine.angles import angle_between
from visipam.models.engine.crop import Cutout
from visipam.models.engine.pictures import Figure
from visipam.models.engine.readings import ALPHA, Lineup, Reading, align, line_up, prepare
from visipam.models.engine.sites import NODES
from visipam.models.masks import ObjectMask
from visipam.models.protocol import Problem
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import View
from visipam.vision import picture_weights

Medium = Literal["shapes", "pictures", "silhouettes", "photos"]
"""`pictures` show an object on a plain or transparent ground. `silhouettes` include outlines."""
FLAT_SHARE, FLAT_RANGE = 0.9, 12
"""A figure is a silhouette if this share of its inner pixels are within this of its median colour."""
_SAMPLED_PIXELS, _RUN = 20_000, 12
Result = TypeVar("Result")
_media, _pairs = Memo[Medium](), Memo["Pair"]()


class Setup(NamedTuple):
    """The settings that reach every stage."""

    alpha: float = ALPHA
    parts: int = NODES
    encoder: str | Path | None = None


@dataclass(frozen=True, eq=False)
class Shown:
    """A problem's two objects. `masks` are those of two pictures; shapes have none.

    `upright` is whether two pictures are known to stand the same way up.
    """

    views: tuple[View, View]
    medium: Medium
    masks: tuple[ObjectMask, ...] = ()
    upright: bool = False

    @classmethod
    def of(cls, problem: Problem, progress: Progress = silent) -> Shown:
        views = problem.source, problem.target
        if problem.source.shape is not None and problem.target.shape is not None:
            if problem.markers.points is None:
                raise UserError("This model needs markers on a shape's surface.")
            return cls(views, "shapes")
        found = masks.find_pair(problem.source.picture, problem.markers.pixels, problem.target.picture, progress)
        media = map(medium_of, (view.picture for view in views), found)
        return cls(views, min(media, key=("silhouettes", "photos", "pictures").index), found)

    @property
    def note(self) -> str | None:
        return next(filter(None, (each.note for each in self.masks)), None)

    def cutout(self, side: int) -> Cutout:
        view = self.views[side]
        if self.masks:
            return Cutout(view.picture, self.masks[side].mask, self.medium == "silhouettes")
        return Cutout(view.picture, np.isfinite(view.depth), aspect=view.geometry[1].fy / view.geometry[1].fx)

    def figure(self, side: int, encoder: str | Path | None, angle: float = 0) -> Figure:
        exact = self.views[side].given is None
        return pictures.describe(replace(self.cutout(side), angle=angle), encoder, self.medium == "photos", exact)

    def line_up(self, setup: Setup, progress: Progress = silent) -> Lineup:
        if self.masks:
            return self.pair(setup, progress).lineup
        source, target = (view.geometry[0] for view in self.views)
        return line_up(source, target, setup.encoder, progress=progress, alpha=setup.alpha, nodes=setup.parts)

    def pair(self, setup: Setup, progress: Progress = silent) -> Pair:
        """Kept in memory, so that a dragged marker costs only its own terms."""
        lineup = None if self.masks else self.line_up(setup, progress)

        def make() -> Pair:
            progress(0, "Looking at the objects")
            angle = 0.0 if self.masks else self.views[1].geometry[1].roll - self.views[0].geometry[1].roll
            if self.masks and not self.upright:
                angle = angle_between(self.cutout(0), self.cutout(1), self.medium, setup.encoder)
            figures = [partial(self.figure, 0, setup.encoder), partial(self.figure, 1, setup.encoder, angle)]
            source, target = parallel.together(figures)
            if lineup:
                return Pair(source, target, lineup, self.views)
            return Pair(source, target, align(source.sites, target.sites, None, setup.alpha, setup.parts))

        seen = [(view.digest, view.renderer) for view in self.views] + [each.digest for each in self.masks]
        weights = picture_weights.fetch(setup.encoder, progress).with_training
        return _pairs.get((*seen, lineup, self.medium, self.upright, setup, weights, device.asked()), make)


def medium_of(picture: Picture, found: ObjectMask) -> Medium:
    def judged() -> Medium:
        in_scene = found.origin == "given" and masks.plain_figures(Picture(picture.pixels)) is None
        if in_scene or found.origin in ("segmenter", "none"):
            return "photos"
        mask = found.mask
        inner = mask[1:-1, 1:-1] & mask[:-2, :-2] & mask[2:, 2:] & mask[:-2, 2:] & mask[2:, :-2]
        colours = picture.pixels[1:-1, 1:-1][inner][:: int(inner.sum()) // _SAMPLED_PIXELS + 1]
        if found.origin == "outline" or not len(colours):
            return "silhouettes"
        plain = np.abs(colours - np.median(colours, axis=0)).max(1) <= FLAT_RANGE
        return "silhouettes" if plain.mean() >= FLAT_SHARE else "pictures"

    return _media.get((picture.digest, found.digest), judged)


@dataclass(frozen=True, eq=False)
class Pair:
    """All that the markers of one source and one target share: how they look in their pictures, and how they line up.

    For pictures, the `lineup` is of the figures' own sites. For shapes it is of their whole surfaces, and `views` show
    them. Either way, a marker may land on the C sites of the target's figure.
    """

    source: Figure
    target: Figure
    lineup: Lineup
    views: tuple[View, View] | None = None

    @parallel.unlocked_property
    def readings(self) -> tuple[Reading, Reading]:
        """The two that people choose between: the best, and the one most nearly turned from it back to front."""
        best, *others = self.lineup.readings
        up = self.lineup.ups[1]
        reversed_ = (2 * np.outer(up, up) - np.eye(3)) @ best.own_turn
        rivals = [each for each in others if self.views is None or each.mirrored == best.mirrored]
        prepare(both := (best, max(rivals, key=lambda each: np.sum(each.own_turn * reversed_), default=best)))
        return both

    @cached_property
    def turned(self) -> np.ndarray:
        """(R,): each reading's turn as it appears on screen, in half turns. A mirror image counts as one."""
        if self.views is None:
            return np.array([float(each.mirrored) for each in self.readings])
        source, target = (view.geometry[1].axes @ _canonical_axes(view.geometry[0]) for view in self.views)
        cosines = [-1 if each.mirrored else (np.trace(target @ each.turn @ source.T) - 1) / 2 for each in self.readings]
        return np.asarray(np.arccos(np.clip(cosines, -1, 1)) / np.pi)

    @cached_property
    def places(self) -> np.ndarray:
        """The C places in the target's own coordinates: (C, 3) in a shape's file, or (C, 2) pixels."""
        return (
            self.target.pixels
            if self.views is None
            else self.views[1].places(self.views[1].at_pixels(self.target.pixels))
        )

    @cached_property
    def own_places(self) -> np.ndarray:
        return self.lineup.target.to_own(self.places)

    @cached_property
    def sites(self) -> np.ndarray:
        """(C,): each place's site in the `lineup`."""
        return self.lineup.target.nearest(self.places)

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: across the target, up, and along it, in its own frame."""
        return self.lineup.target.standing(self.lineup.ups[1])

    @cached_property
    def discs(self) -> np.ndarray:
        return readout.discs(self.own_places, self.lineup.target.size)

    @property
    def blur(self) -> float:
        """In the target's pixels."""
        return readout.BLUR * self.target.size

    @cached_property
    def resemblance(self) -> float:
        """The mean cosine of each node with its best match on the other object."""
        a, b = self.source.look, self.target.look
        return float((a[:NODES] @ b.T).max(1).mean() + (b[:NODES] @ a.T).max(1).mean()) / 2

    @cached_property
    def animals(self) -> float:
        """The chance that these are photos of two four-legged animals."""
        return pictures.animal_chance(self.source.body) * pictures.animal_chance(self.target.body)

    @cached_property
    def claims(self) -> np.ndarray:
        """(C,): how much each place looks like some node of the source."""
        return 0.1 * readout.log_total(self.target.centred @ self.source.centred[:NODES].T / 0.1)[:, 0]


def _canonical_axes(shape: Shape) -> np.ndarray:
    """The rotation from a shape's file to its canonical frame."""
    origin, *ends = shape.from_canonical(np.vstack([np.zeros(3), np.eye(3)]))
    return np.array([(end - origin) / np.linalg.norm(end - origin) for end in ends])


def answered(
    work: Callable[[Problem, Progress], Result], problems: Sequence[Problem], progress: Progress
) -> list[Result]:
    """Each problem's result. Those that share views are worked on together, while the views are still in memory."""
    if len(problems) < 2:
        return [work(problem, progress) for problem in problems]
    digests = [view.digest for problem in problems for view in (problem.source, problem.target)]
    sources, targets = np.unique(digests, return_inverse=True)[1].reshape(-1, 2).T
    links = coo_array((np.ones(len(problems)), (sources, targets)), (len(digests),) * 2)
    order = np.lexsort([targets, sources, csgraph.connected_components(links, directed=False)[1][sources]])
    step = "Looking at the objects and lining them up"
    results = parallel.each(
        lambda problem: work(problem, silent), [problems[number] for number in order], progress, step, _RUN
    )
    return [results[place] for place in order.argsort()]
