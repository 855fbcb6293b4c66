"""Items as the builder holds them, and the study that a list of them makes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from visipam import cache
from visipam.errors import UserError
from visipam.stimuli import figure
from visipam.stimuli.view import Markers, Source, View
from visipam.study import paper
from visipam.study.builder import factors
from visipam.study.builder.cast import Cast
from visipam.study.builder.staging import Azimuth, Places, Staged, turned
from visipam.study.named_answers import NamedAnswer
from visipam.study.pose import Pose
from visipam.study.spec import MARKER_NAMES, LeftOut, Spec
from visipam.study.spec_items import ItemSpec, Place, Region
from visipam.study.study import CATCH_COLUMNS, Factor, Study, no_responses

CATCH_TOLERANCE = 0.075
"""In shares of the frame's width: 30 px in the published frame, where people scatter by 9 within a category."""
FIGURE_MARGIN = 0.015
"""Likewise: a placement this near a figure is on it."""
UNNAMED = "point"
"""The part of a marker that is given by its pixel."""
_CATCH_PLACES = 6


@dataclass(frozen=True, eq=False)
class Item:
    source: Staged
    target: Staged
    azimuth: Azimuth
    places: Places
    pose: Pose
    levels: Mapping[str, str]
    number: int = 0
    more: Sequence[tuple[Staged, Places]] = ()
    """The sources after the first."""
    target_sides: Sequence[Azimuth] = ()
    """Of all the items that differ from this one in their pose alone."""
    answers: Sequence[Sequence[NamedAnswer]] = ()
    """For each marker, in the pixels of the upright target."""
    hidden_answers: Sequence[str] = ()
    """The keypoints among them that don't show."""

    def views(self) -> tuple[View, View]:
        return self.source.view(self.azimuth, Pose(style=self.pose.style)), self.target.view(self.azimuth, self.pose)

    def more_sources(self) -> tuple[Source, ...]:
        plain = Pose(style=self.pose.style)
        return tuple(Source(each.view(self.azimuth, plain), places.markers) for each, places in self.more)

    @property
    def target_side(self) -> Azimuth:
        return turned(self.azimuth, self.pose)

    @property
    def marker_names(self) -> list[str]:
        """Colours while there are enough of them, and otherwise numbers."""
        count = len(self.places.names)
        return list(MARKER_NAMES[:count]) if count <= len(MARKER_NAMES) else [str(n) for n in range(1, count + 1)]

    def is_named_by(self, rule: LeftOut) -> bool:
        """A level of a factor that the design has since lost counts for nothing."""
        same_view = rule.azimuth is None or rule.azimuth % 360 == self.azimuth
        same_levels = all(self.levels.get(name, level) == level for name, level in rule.levels.items())
        same_objects = (rule.source, rule.target) == (self.source.name, self.target.name)
        return same_objects and same_view and same_levels and rule.keypoints in (None, self.places.names)


def check_rows(spec: Spec, rows: Sequence[ItemSpec], cast: Cast, first: int = 1) -> None:
    """Refuse a written place that is not on its picture."""
    for number, row in enumerate(rows, first):
        *sources, target = map(cast.staged, row.objects)
        item, is_shape = f"Item {row.id or number}", target.kind == "shape"
        if any((each.kind == "shape") != is_shape for each in sources):
            raise UserError(f"{item} mixes shapes with pictures or scenes. A study has only one kind.")
        if not is_shape and (row.azimuth or row.target_azimuth):
            raise UserError(f"{item} has an azimuth, but a {target.kind} can't be seen from another side.")
        if len(sources) > 1 and not row.markers and spec.marker_places != "keypoints":
            raise UserError(f"{item} has several sources, so its markers must be named, or go on keypoints.")
        for marker in row.markers:
            if len(marker.at) not in (len(sources), isinstance(marker.at[0], str)):
                raise UserError(f"{item} has {len(sources)} sources, but a marker with {len(marker.at)} places.")
            answers = [place for own in marker.answers.values() for place in own]
            for index, source in enumerate(sources):
                _check_place(item, source, marker.on(index), row.azimuth is not None)
            for place in answers:
                _check_place(item, target, place, row.azimuth is not None or row.target_azimuth is not None)
            if len(spec.vary.target_turn) > 1 and not all(isinstance(place, str) for place in answers):
                raise UserError(f"{item} gives an answer in pixels, which fit one turn of the target. Use a keypoint.")
        if len({marker.at[0] for marker in row.markers}) < len(row.markers):
            raise UserError(f"{item} has two markers at one place.")


def _check_place(item: str, on: Staged, place: Place | Region, has_view: bool) -> None:
    if isinstance(place, str):
        if place not in on.labels.keypoints:
            kind, known = "figure" if on.kind == "scene" else "keypoint", ", ".join(on.labels.keypoints) or "none"
            raise UserError(f"{item} names {place!r}, but {on.name} has no such {kind}. It has: {known}.")
        return
    pixels = np.array(place.corners if isinstance(place, Region) else [place])
    if on.kind == "shape" and not has_view:
        raise UserError(f"{item} gives a place on {on.name} in pixels, so it needs an azimuth.")
    if ((pixels < 0) | (pixels > on.own_size)).any():
        raise UserError(f"{item} has a place outside the {on.own_size[0]} × {on.own_size[1]} pixels of {on.name}.")


def of_rows(spec: Spec, rows: Sequence[ItemSpec], cast: Cast) -> dict[str, Item]:
    """Each row in each pose, by id. The rows have their views."""
    made, poses = dict[str, Item](), factors.poses(spec)
    for row in rows:
        *sources, target = map(cast.staged, row.objects)
        first, *more = ((each, places_on(each, row, index)) for index, each in enumerate(sources))
        own_turn = 0 if row.azimuth is None or row.target_azimuth is None else (row.target_azimuth - row.azimuth) % 360
        posed = [replace(pose, turn=pose.turn + own_turn, pivot=target.pivot) for _, pose in poses]
        sides = list(dict.fromkeys(turned(row.azimuth, pose) for pose in posed))
        answers = {side: [[*answers_on(target, side, each.answers)] for each in row.markers] for side in sides}
        named = {place for each in row.markers for own in each.answers.values() for place in own if type(place) is str}
        for index, ((levels, _), pose) in enumerate(zip(poses, posed, strict=True), 1):
            number, side = len(made) + 1, turned(row.azimuth, pose)
            name = str(number) if row.id is None else row.id if len(poses) == 1 else f"{row.id}-{index}"
            if name in made or name in [f"catch-{n + 1}" for n in range(spec.catch_items)]:
                raise UserError(f"Two items have the id {name!r}. Give every row an id of its own, or none an id.")
            hidden = sorted(named.intersection(target.keypoints(side).hidden)) if named else []
            shown = first[0], target, row.azimuth, first[1], pose, row.levels | levels
            made[name] = Item(*shown, number, more, sides, answers[side], hidden)
            _check_answers(name, answers[side])
    return made


def places_on(source: Staged, row: ItemSpec, index: int) -> Places:
    """The row's markers on the source of that index."""
    if not row.markers:
        return source.places(row.azimuth)
    each = [_place(source, row.azimuth, marker.on(index)) for marker in row.markers]
    points = [own.markers.points for own in each if own.markers.points is not None]
    markers = Markers(np.vstack([own.markers.pixels for own in each]), np.vstack(points) if points else None)
    return Places([own.names[0] for own in each], markers, np.concatenate([own.visible for own in each]))


def _place(on: Staged, side: Azimuth, place: Place) -> Places:
    if isinstance(place, str):
        return on.keypoints(side).some([on.keypoints(side).names.index(place)])
    return Places([UNNAMED], on.at_pixels(side, on.shown_at(np.array([place]))), np.ones(1, bool))


def answers_on(target: Staged, side: Azimuth, answers: Mapping[str, Sequence[Place | Region]]) -> Iterator[NamedAnswer]:
    """In the pixels of the upright view."""
    from skimage.draw import polygon2mask

    spec = target.spec
    for name, place in ((name, place) for name, own in answers.items() for place in own):
        if isinstance(place, Region):
            corners, radius = target.shown_at(np.array(place.corners)), 0.0
            if not (inside := polygon2mask(spec.picture_size[::-1], corners[:, ::-1] - 0.5)).any():
                raise UserError(f"The region {name!r} on {target.name} has no area.")
            x, y = figure.deepest(inside).tolist()
        else:
            x, y = _place(target, side, place).markers.pixels[0].tolist()
            outline = target.outline(place) if isinstance(place, str) else None
            corners, share = (np.empty((0, 2)), spec.answer_radius) if outline is None else (outline, FIGURE_MARGIN)
            radius = share * spec.picture_size[0]
        yield NamedAnswer(name, x, y, radius, tuple(map(tuple, corners.tolist())))


def _check_answers(item: str, answers: Sequence[Sequence[NamedAnswer]]) -> None:
    for own in answers:
        first: dict[tuple, str] = {}
        for each in own:
            if (other := first.setdefault((round(each.x), round(each.y), each.outline), each.name)) != each.name:
                raise UserError(f"In item {item}, the answers {other!r} and {each.name!r} are at the same place.")


def catch_items(spec: Spec, items: list[Item]) -> dict[str, Item]:
    """Each shows one of the study's sources twice over, so that a marker's answer is where it already is."""
    random = np.random.default_rng([spec.seed, 1])
    by_source = list({item.source.name: item for item in items}.values())
    found = {}
    for number in range(spec.catch_items):
        item = by_source[number % len(by_source)]
        source, places = item.source, item.places
        if (shown := np.flatnonzero(places.visible)).size and spec.marker_places == "keypoints":
            places = places.some([random.choice(shown)])
        else:
            pixel = figure.over(source.figure(item.azimuth), _CATCH_PLACES)[[random.integers(_CATCH_PLACES)]]
            places = Places(["surface"], source.at_pixels(item.azimuth, pixel), np.ones(1, bool))
        found[f"catch-{number + 1}"] = Item(source, source, item.azimuth, places, Pose(style=item.pose.style), {})
    return found


def table_of(items: Mapping[str, Item], design: Sequence[Factor]) -> pd.DataFrame:
    more = range(max(len(item.more) for item in items.values()))
    rows = [
        {
            "source_object": item.source.name,
            **{f"source_{n + 2}_object": item.more[n][0].name if n < len(item.more) else "" for n in more},
            "target_object": item.target.name,
            **{each.name: item.levels[each.name] for each in design if each.name in item.levels},
            "azimuth": item.azimuth,
            "keypoints": item.places.names,
            "hidden": [*dict.fromkeys(item.places.hidden + [name for _, own in item.more for name in own.hidden])],
        }
        for item in items.values()
    ]
    return pd.DataFrame(rows, pd.Index(list(items), name="item"))


def study_of(spec: Spec, design: tuple[Factor, ...], items: Mapping[str, Item], catch: Mapping[str, Item]) -> Study:
    frame, home = factors.frame_of(spec)
    scale, shown = np.divide(frame, spec.picture_size), {**items, **catch}
    poses = {name: item.pose for name, item in shown.items() if replace(item.pose, pivot=(0.5, 0.5)) != Pose()}
    checks = [
        (name, item.source.name, item.target.name, marker, part, x, y, x, y, CATCH_TOLERANCE * frame[0])
        for name, item in catch.items()
        for marker, part, x, y in _markers(item, scale)
    ]
    content: list[tuple] = [
        (name, item.source.digest, item.target.digest, item.azimuth, item.pose, item.places.markers)
        for name, item in shown.items()
    ]
    content += [(name, each.digest, places.markers) for name, item in items.items() for each, places in item.more]
    answers = {
        (name, marker): [each.moved(partial(_to_frame, item.pose, scale, frame), scale[0]) for each in own]
        for name, item in items.items()
        for marker, own in zip(item.marker_names, item.answers, strict=False)
        if own
    }
    staged = [each for item in shown.values() for each in (item.source, *(own for own, _ in item.more), item.target)]
    study = Study(
        title=spec.title,
        digest=cache.digest(frame, content, answers),
        frame=frame,
        home=home,
        factors=design,
        items=table_of(items, design),
        markers=pd.DataFrame(
            [(name, *marker) for name, item in items.items() for marker in _markers(item, scale)],
            columns=["item", "marker", "part", "x", "y"],
        ),
        responses=no_responses(),
        views=lambda name: shown[name].views(),
        source_markers=lambda name: shown[name].places.markers,
        objects={each.name: each.labels for each in staged},
        poses=poses,
        catch=pd.DataFrame(checks, columns=CATCH_COLUMNS),
        more_objects={name: tuple(each.name for each, _ in item.more) for name, item in items.items() if item.more},
        more_sources=lambda name: shown[name].more_sources(),
        answers=answers,
    )
    within = [(name, level) for name in study.within for level in study.levels(name)]
    return replace(
        study,
        items=study.items[["source_object", "target_object", *study.item_factors]],
        unclustered=paper.UNCLUSTERED if paper.UNCLUSTERED in within else None,
    )


def _to_frame(pose: Pose, scale: np.ndarray, frame: tuple[float, float], pixels: np.ndarray) -> np.ndarray:
    return pose.apply(pixels * scale, frame)


def _markers(item: Item, scale: np.ndarray) -> list[tuple[str, str, float, float]]:
    places = (item.places.markers.pixels * scale).tolist()
    return [(name, part, x, y) for name, part, (x, y) in zip(item.marker_names, item.places.names, places, strict=True)]
