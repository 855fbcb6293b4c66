"""Two shapes and their readings as plain arrays: all that a browser needs to show the pair in 3D."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from visipam import cache
from visipam.models.card import Choice
from visipam.models.engine.colours import colour_of
from visipam.models.protocol import Problem
from visipam.plots import meshes
from visipam.progress import Progress, silent
from visipam.stimuli.shape import Shape, direction
from visipam.stimuli.view import View

if TYPE_CHECKING:
    from visipam.models.engine.readings import Lineup

MODEL = "visipam-surface"
SIDES = ("source", "target")
LEAST_SHARE = 0.005
_FEWEST_READINGS, _MOST_READINGS = 3, 4
_BACK_TO_FRONT = "back to front"
"""The best such reading is shown besides, whatever its share: many people take it."""
_REVERSED_DEGREES = 130
_UPRIGHT, _LEVEL = np.cos(np.radians([45, 28]))
"""A shape is stood on its own up if that is within the first angle, and squared to any axis within the second."""


@dataclass(frozen=True, eq=False)
class Scene:
    """R readings: their ranks from 0, shares and titles, and the (R, 2, 3, 3) `poses` in which the shapes face alike.

    Each of the `solids` has its mesh, its `samples` with their (R, S, 3) `counterparts` on the other shape, and its
    vertices' `colors`: the target has a set for each reading. All points are canonical.
    """

    digest: str
    ranks: list[int]
    shares: list[float]
    titles: list[str]
    poses: np.ndarray
    solids: tuple[cache.Arrays, ...]


def line_up(source: Shape, target: Shape, choice: Choice, progress: Progress = silent) -> Lineup:
    views = View.of(source), View.of(target)
    found: Lineup = choice.model.line_up(Problem(*views, views[0].at_points(source.points[:1])), progress)
    return found


def scene(source: Shape, target: Shape, choice: Choice, standing: int = 0, progress: Progress = silent) -> Scene:
    """Side number `standing` stays as it stands, and the other turns to match it. It is cached on disk."""
    shapes, key = (source, target), (source.digest, target.digest, choice.digest(progress), standing)

    def compute() -> cache.Arrays:
        found = line_up(source, target, choice, progress)
        turns = np.stack([_axes(target) @ each.rotation @ _axes(source).T for each in found.readings])
        shares = np.array([each.share for each in found.readings])
        poses = np.array(
            [[_levelled(each), np.eye(3)] if standing else [np.eye(3), _levelled(each.T)] for each in turns]
        )
        changes = poses[0, 0] @ turns[1:].swapaxes(1, 2) @ turns[0] @ poses[0, 0].T
        described = zip(["best reading", *map(_in_words, changes)], found.readings, strict=True)
        titles = np.array([f"{words}, mirrored" if each.mirrored else words for words, each in described])
        likely = np.clip((shares >= LEAST_SHARE).sum(), _FEWEST_READINGS, _MOST_READINGS)
        ranks = np.union1d(np.arange(len(shares))[:likely], np.flatnonzero(titles == _BACK_TO_FRONT)[:1])
        readings = [found.readings[rank] for rank in ranks]
        progress(0.9, "Carrying the colours across")
        there = np.stack([each.carry(found.source.points) for each in readings])
        back = np.stack([each.carry_back(found.target.points) for each in readings])
        samples = source.to_canonical(found.source.points), target.to_canonical(found.target.points)
        mesh, other = meshes.Mesh.of(source), meshes.Mesh.of(target)
        own = colour_of(source, source.from_canonical(mesh.vertices))
        carried = other.blend(samples[1], np.stack([colour_of(source, each) for each in back]))
        arrays = {"ranks": ranks, "shares": shares[ranks], "titles": titles[ranks], "poses": poses[ranks]}
        arrays |= _solid("source", mesh, own, samples[0], target.to_canonical(there))
        return arrays | _solid("target", other, carried, samples[1], source.to_canonical(back))

    arrays = cache.cached("surface-scene", key, compute)
    solids = tuple(
        {name.removeprefix(f"{side}_"): each for name, each in arrays.items() if name.startswith(side)}
        | {"aside": meshes.aside(shape).astype(np.float32)}
        for side, shape in zip(SIDES, shapes, strict=True)
    )
    digest = cache.digest(key, [each["aside"] for each in solids])
    ranks, shares, titles = (arrays[name].tolist() for name in ("ranks", "shares", "titles"))
    return Scene(digest, ranks, shares, distinct(titles), arrays["poses"], solids)


def distinct(titles: list[str]) -> list[str]:
    """Readings that the same words describe, such as a turn to the left and one to the right, are lettered."""
    return [
        f"{title} ({chr(ord('A') + titles[:number].count(title))})" if titles.count(title) > 1 else title
        for number, title in enumerate(titles)
    ]


def _solid(side: str, mesh: meshes.Mesh, colors: np.ndarray, samples: np.ndarray, across: np.ndarray) -> cache.Arrays:
    places = {"vertices": mesh.vertices, "normals": mesh.normals, "samples": samples, "counterparts": across}
    arrays = {name: each.astype(np.float32) for name, each in places.items()}
    arrays |= {"faces": mesh.faces.astype(np.uint32), "colors": colors.round().astype(np.uint8)}
    return {f"{side}_{name}": each for name, each in (arrays | {"crowding": meshes.crowding(samples)}).items()}


def _axes(shape: Shape) -> np.ndarray:
    up, front = direction(shape.up), direction(shape.front)
    return np.stack([np.cross(up, front), up, front])


def _levelled(pose: np.ndarray) -> np.ndarray:
    """A chair's seat and a horse's back may be matched at a slant, but the horse should still stand on its hooves."""
    from scipy.spatial.transform import Rotation

    up = pose[1]
    axis = 1 if up[1] > _UPRIGHT else int(np.abs(up).argmax())
    if up[1] <= _UPRIGHT and abs(up[axis]) < _LEVEL:
        return pose
    level = pose @ Rotation.align_vectors(up, np.sign(up[axis]) * np.eye(3)[axis])[0].as_matrix()
    return level.round() if np.abs(level[0]).max() > _LEVEL else level


def _in_words(turn: np.ndarray) -> str:
    if turn[1, 1] < _UPRIGHT:
        return "upside down" if turn[1, 1] < -_UPRIGHT else "tipped over"
    degrees = 10 * round(abs(np.degrees(np.arctan2(turn[0, 2] - turn[2, 0], turn[0, 0] + turn[2, 2]))) / 10)
    return _BACK_TO_FRONT if degrees >= _REVERSED_DEGREES else f"turned {degrees}°" if degrees > 10 else "same pose"
