"""Inducing a schema, and mapping new objects onto one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from visipam import parallel
from visipam.errors import UserError
from visipam.models.engine import readings as engine
from visipam.models.engine.sites import Sites
from visipam.models.schema import links, poses
from visipam.models.schema.finding import Finder
from visipam.models.schema.links import Link, Reading, Way
from visipam.models.schema.members import Member, look_axes
from visipam.models.schema.schema import FEWEST_OBJECTS, MOST_OBJECTS, Schema, Stimulus
from visipam.models.settings import ALPHA
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import direction
from visipam.vision import picture_weights

MIRRORED_PICTURE = 2.5
"""The log-odds that a picture's mirror image loses, so that a symmetrical object keeps its left on the left."""
_LOOKED_AT = 24
"""The directions of the look are taken from so many of the objects."""


def induce_schema(
    objects: Sequence[Stimulus],
    names: Sequence[str] | None = None,
    *,
    on: Mapping[int, Any] | None = None,
    up: bool = True,
    alpha: float = engine.ALPHA,
    encoder: str | Path | None = None,
    progress: Progress = silent,
) -> Schema:
    """What 2 to 200 shapes, or pictures, have in common. Shapes may lie any way up, and pictures face either way.

    In photos of several things, `on` says which is meant: it has pixels on the object, such as its landmarks, for some
    of the photos by their numbers. With `up`, each shape's up is a soft prior. Each object is read several times and
    then let go, so `objects` may be a sequence that loads them on demand.
    """
    names, alpha = _names(names, 0, len(objects)), ALPHA.checked("alpha", alpha)
    finder = Finder(objects, names, _prompts(on or {}, objects), encoder)
    medium = finder.medium(_part(progress, 0, 0.1))
    weights, numbers = picture_weights.fetch(encoder, progress), range(len(objects))
    sites = partial(finder.sites, medium=medium)
    parallel.each(lambda each: sites(each).flat, numbers, _part(progress, 0.1, 0.4), "Looking at the objects")
    axes = look_axes(map(sites, numbers[:: -(-len(objects) // _LOOKED_AT)]))
    members = [_member(names[each], objects[each], sites(each), axes) for each in numbers]

    def lined_up(pair: Sequence[int]) -> engine.Lineup:
        ups = np.stack([members[each].standing[1] for each in pair])
        return engine.align_all([engine.Asked(sites(pair[0]), sites(pair[1]), ups if up else None)], alpha)[0]

    def rough(pair: tuple[int, int]) -> Link:
        return Link(*pair, [_rough(each) for each in lined_up(pair).readings])

    def exact(job: tuple[Link, tuple[int, float]]) -> Link:
        link, (number, _) = job
        found = lined_up((link.source, link.target)).readings[number]
        return link.with_ways(number, *(_way(each, each.source.points) for each in (found, found.reversed)))

    pairs = links.pairs(links.unlikeness(members))
    linked = parallel.each(rough, pairs, _part(progress, 0.4, 0.7), "Lining up pairs")
    posed, rivals = poses.chosen(len(members), linked)
    jobs = list(zip(linked, poses.taken(members, linked, posed), strict=True))
    linked = parallel.each(exact, jobs, _part(progress, 0.7, 1), "Mapping every place")
    posed, rivals = poses.stood_up(members, posed, rivals)
    made_by = weights.given, weights.digest, alpha, sites(0).look_weight
    return Schema(members, linked, posed, rivals, len(members), medium, axes, *made_by)


def extended(
    schema: Schema,
    objects: Sequence[Stimulus],
    names: Sequence[str] | None,
    encoder: str | Path | None,
    progress: Progress,
) -> Schema:
    """Each new object is lined up with the average, and linked through it to the members that are most like it."""
    names = _names(names, len(schema.members), len(objects))
    finder = Finder(objects, names, {}, encoder or schema.encoder)
    finder.check(schema.medium != "shapes")
    if picture_weights.fetch(finder.encoder, progress).digest != schema.encoder_digest:
        raise UserError(f"This schema was made with other weights. Name its own encoder, which was {schema.encoder}.")
    average, members, linked = schema.average, list(schema.members), list(schema.links)
    posed, rivals = list(schema.poses), list[poses.Rival]()
    for done, (name, stimulus) in enumerate(zip(names, objects, strict=True)):
        progress(done / len(objects), "Mapping onto the schema")
        sites, number = finder.sites(done, schema.medium), len(members)
        members.append(new := _member(name, stimulus, sites, schema.look_axes))
        asked = engine.Asked(average.sites, sites, np.stack([np.eye(3)[1], new.standing[1]]))
        found = sorted(engine.align_all([asked], schema.alpha)[0].readings, key=lambda each: -_rough(each).odds)
        posed.append(found[0].own_turn)
        apart = links.unlikeness([*schema.members[: schema.induced], new])[-1, :-1]
        for other in np.lexsort([apart, schema.outliers[: schema.induced]])[: links.LINKS_AN_OBJECT].tolist():
            linked.append(_through_average(schema, other, number, found))
    for number in range(len(schema.members), len(members)):
        rivals += filter(None, [poses.rival([number], linked, np.array(posed))])
    rivals += [each._replace(group=np.pad(each.group, (0, len(objects)))) for each in schema.rivals]
    return replace(schema, members=members, links=linked, poses=np.array(posed), rivals=rivals)


def _through_average(schema: Schema, member: int, new: int, found: Sequence[engine.Reading]) -> Link:
    one, average, nodes = schema.members[member], schema.average, len(found[0].source.distances)
    there = average.of_places(member, one.points)
    to_nodes = np.linalg.norm(there[: len(one.between), None] - average.sites.own_points[:nodes], axis=2).argmin(1)
    from_nodes = one.node_tree.query(average.onto(member, average.sites.own_points[:nodes]))[1]
    readings = [
        Reading(turn @ schema.poses[member].T, odds, misfit, (forward[to_nodes], from_nodes[back]))
        for turn, odds, misfit, (forward, back), _ in map(_rough, found)
    ]
    back = _way(found[0].reversed, found[0].target.points)
    back = back._replace(landings=average.onto(member, back.landings).astype(np.float32))
    return Link(member, new, readings).with_ways(0, _way(found[0], found[0].source.frame.from_own(there)), back)


def _rough(reading: engine.Reading) -> Reading:
    sharp = reading.history[-1].astype(np.float32) ** 3 + 1e-12
    sharp /= np.sqrt(sharp.sum(1, keepdims=True) * sharp.sum(0))
    odds = reading.odds - MIRRORED_PICTURE * (reading.source.flat and reading.mirrored)
    return Reading(reading.own_turn, odds, reading.misfit, (sharp.argmax(1), sharp.argmax(0)))


def _way(reading: engine.Reading, points: np.ndarray) -> Way:
    landings = reading.target.to_own(reading.carry(points))
    return Way(landings.astype(np.float32), reading.no_analogy(points).astype(np.float16))


def _member(name: str, stimulus: Stimulus, sites: Sites, axes: np.ndarray) -> Member:
    if isinstance(stimulus, Picture):
        return Member.of(name, sites, np.eye(3), stimulus.size, axes)
    up, front = direction(stimulus.up), direction(stimulus.front)
    return Member.of(name, sites, np.stack([np.cross(up, front), up, front]) @ sites.frame.axes.T, (), axes)


def _prompts(on: Mapping[int, Any], objects: Sequence[Stimulus]) -> dict[int, np.ndarray]:
    if not set(on) <= set(range(len(objects))):
        raise UserError(f"The keys of `on` are objects' numbers, from 0 to {len(objects) - 1}.")
    rows = {number: list(own.values()) if isinstance(own, Mapping) else own for number, own in on.items()}
    pixels = {number: np.asarray(rows[number], float) for number in on if isinstance(objects[number], Picture)}
    if any(own.size and own.shape[1:] != (2,) for own in pixels.values()):
        raise UserError("Each place in `on` is a pixel's x and y.")
    return {number: own[np.isfinite(own).all(1)] for number, own in pixels.items() if np.isfinite(own).any()}


def _names(names: Sequence[str] | None, before: int, count: int) -> list[str]:
    if not FEWEST_OBJECTS <= before + count <= MOST_OBJECTS:
        raise UserError(f"A schema takes from {FEWEST_OBJECTS} to {MOST_OBJECTS} objects, not {before + count}.")
    if names is not None and len(names) != count:
        raise UserError(f"There are {count} objects, but {len(names)} names.")
    return [f"object {before + number}" for number in range(count)] if names is None else list(map(str, names))


def _part(progress: Progress, start: float, end: float) -> Callable[[float, str], None]:
    return lambda done, step: progress(start + done * (end - start), step)
