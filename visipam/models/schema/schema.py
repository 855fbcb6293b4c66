"""A schema, and what can be asked of it. Coordinates that go in or come out are each file's own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial import KDTree

from visipam.errors import UserError
from visipam.models.schema import landmarks, voting
from visipam.models.schema.average import Average
from visipam.models.schema.landmarks import Landmarks
from visipam.models.schema.links import Link
from visipam.models.schema.members import Member
from visipam.models.schema.poses import Rival
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape

if TYPE_CHECKING:
    from visipam.mapping.graph import Graph
    from visipam.models.engine.pairs import Medium

Stimulus = Shape | Picture
FEWEST_OBJECTS, MOST_OBJECTS, MOST_LANDMARKS = 2, 200, 2000
STRANGE, LEAST_STRANGE = 1.6, 0.1
"""An object doesn't belong if its best misfit is so many times the usual one, and is at least the second."""
OFF_THE_SHAPE = 0.12
"""A mark farther from a shape than this share of its box's diagonal is a mistake."""


@dataclass(frozen=True, eq=False)
class Schema:
    """O objects, mapped jointly. It was `induced` from the first so many, and the rest were added to it."""

    members: Sequence[Member] = field(repr=False)
    links: Sequence[Link] = field(repr=False)
    poses: np.ndarray = field(repr=False)
    rivals: Sequence[Rival] = field(repr=False)
    induced: int
    medium: Medium
    look_axes: np.ndarray = field(repr=False)
    encoder: str
    encoder_digest: str = field(repr=False)
    alpha: float
    look_weight: float = field(repr=False)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(one.name for one in self.members)

    @cached_property
    def misfits(self) -> np.ndarray:
        """(O,): how badly each object fits those that it is linked to, by the lower quartile of their misfits."""
        own: list[list[float]] = [[] for _ in self.members]
        for source, target, readings in self.links:
            for end in (source, target) if target < self.induced else (target,):
                own[end].append(min(each.misfit for each in readings))
        return np.array([np.quantile(each, 0.25) for each in own])

    @cached_property
    def outliers(self) -> np.ndarray:
        """(O,): which objects don't belong with the rest."""
        return np.asarray(self.misfits > max(STRANGE * np.median(self.misfits[: self.induced]), LEAST_STRANGE))

    @property
    def turns(self) -> np.ndarray:
        """(O, 3, 3) from each file's axes to the schema's, with a reflection where the object is `mirrored`."""
        return np.array([pose.T @ one.frame.axes for one, pose in zip(self.members, self.poses, strict=True)])

    @property
    def stances(self) -> np.ndarray:
        """(O, 3, 3) rotations that stand shapes alike, from their canonical frames. A mirror image stays one."""
        turns = np.array([pose.T @ one.standing.T for one, pose in zip(self.members, self.poses, strict=True)])
        turns[self.mirrored, 0] *= -1
        return turns

    @property
    def mirrored(self) -> np.ndarray:
        """(O,): which objects are taken for mirror images of the schema, as a left hand is of a right one."""
        return np.asarray(np.linalg.det(self.poses) < 0)

    def remarks(self, number: int) -> list[str]:
        """What a picture of this object should say of it."""
        return ["doesn't belong"] * bool(self.outliers[number]) + ["mirror image"] * bool(self.mirrored[number])

    @cached_property
    def average(self) -> Average:
        return Average.of(self)

    @property
    def parts(self) -> np.ndarray:
        """(O, K, 3 or 2): where each of the K parts is on each object, or NaN where the object lacks it."""
        average = self.average
        return np.where(average.present[..., None], self._in_files(average.tracks), np.nan)[:, : average.parts]

    @property
    def counts(self) -> np.ndarray:
        """(K,): how many objects have each part, of those that the schema was induced from and that belong."""
        return self.average.counts[: self.average.parts]

    @property
    def graph(self) -> Graph:
        """The K parts, for `pam`: their averaged features, and the averaged distances between them along the objects.

        PAM compares by cosines, so an edge is a unit vector at an angle that grows with the distance.
        """
        from visipam.mapping.graph import Graph

        average, parts = self.average, slice(self.average.parts)
        angles = np.sqrt(average.distances[:, parts])
        return Graph(average.look[parts], np.stack([np.cos(angles), np.sin(angles)], 2))

    def transfer(self, known: Mapping[Any, Any]) -> Landmarks:
        """Landmarks on every object, from those that are `known` on some.

        A key is an object's number or name. Its value is an (M, 3 or 2) array, with NaN for a landmark that is not
        marked there, or else a dict from landmarks' names to points.
        """
        names, given = self._marks(known)
        own = np.array([one.frame.to_own(points) for one, points in zip(self.members, given, strict=True)])
        marked = ~np.isnan(given[..., 0])
        for one, points, has in zip(self.members, given, marked, strict=True):
            if has.any():
                _check_on(one.size, one.frame.from_own(one.points), np.array(names)[has], points[has], one.name)
        votes, signs, posed = landmarks.carried(self.members, self.links, self.poses, self.rivals, own)
        doubt = np.tensordot(landmarks.UNCERTAINTY, signs, 1)
        units = np.array([[one.frame.unit] for one in self.members])
        uncertainty = np.where(votes.absent > voting.MISSING, np.nan, doubt * units)
        guesses = np.where(marked[..., None], given, self._in_files(votes.places))
        return Landmarks(self.names, names, guesses, uncertainty, doubt, marked, self.outliers, posed)

    def posed_as(self, found: Landmarks) -> Schema:
        """With any poses that the marks overturned."""
        return self if np.array_equal(found.poses, self.poses) else replace(self, poses=found.poses)

    def add(
        self,
        objects: Sequence[Stimulus],
        names: Sequence[str] | None = None,
        *,
        encoder: str | Path | None = None,
        progress: Progress = silent,
    ) -> Schema:
        """A copy in which new objects follow the others. Each is mapped onto the average, and nothing is refitted."""
        from visipam.models.schema.induction import extended

        return extended(self, objects, names, encoder, progress)

    def save(self, file: str | Path) -> None:
        """For `visipam.open_schema`. The file holds points on each object's surface, but no faces or pixels."""
        from visipam.io import files
        from visipam.models.schema.stored import to_bytes

        files.write(Path(file).expanduser(), to_bytes(self))

    def _in_files(self, places: np.ndarray) -> np.ndarray:
        return np.array([one.frame.from_own(own) for one, own in zip(self.members, places, strict=True)])

    def _number(self, key: object) -> int:
        if isinstance(key, Integral) and -len(self.members) <= int(key) < len(self.members):
            return int(key)
        if self.names.count(key) != 1:
            raise UserError(f"{key!r} is not one object's name, or a number from 0 to {len(self.members) - 1}.")
        return self.names.index(key)

    def _marks(self, known: Mapping[Any, Any]) -> tuple[tuple[str, ...], np.ndarray]:
        """The landmarks' names, and their (O, M, 3 or 2) points, which are NaN where they are not marked."""
        if not isinstance(known, Mapping) or not known:
            raise UserError("Give the landmarks of at least one object, as in {0: points}.")
        size, marks, lengths = len(self.members[0].frame.centre), {}, set()
        for key, given in known.items():
            number, named = self._number(key), isinstance(given, Mapping)
            try:
                rows = [
                    each.tolist() if hasattr(each, "tolist") else each for each in (given.values() if named else given)
                ]
                points = np.array(rows, float).reshape(len(rows), size)
            except (TypeError, ValueError):
                raise UserError(f"Each landmark on {self.names[number]} needs {size} coordinates.") from None
            if (np.isfinite(points).all(1) == np.isnan(points).all(1)).any():
                raise UserError(f"A landmark on {self.names[number]} has a coordinate that is not a finite number.")
            lengths.add(None if named else len(points))
            marks[number] = dict(zip(map(str, given if named else range(1, len(points) + 1)), points, strict=True))
        if len(lengths) > 1:
            raise UserError("Give every marked object as many landmarks, with NaN for any it lacks, or name them all.")
        names = tuple(dict.fromkeys(name for own in marks.values() for name in own))
        if not 0 < len(names) <= MOST_LANDMARKS:
            raise UserError(f"Give from 1 to {MOST_LANDMARKS:,} landmarks, not {len(names):,}.")
        found = np.full((len(self.members), len(names), size), np.nan)
        for number, own in marks.items():
            for name, point in own.items():
                found[number, names.index(name)] = point
        if (nowhere := np.isnan(found[..., 0]).all(0)).any():
            raise UserError(f"The landmark {names[nowhere.argmax()]} is marked on no object.")
        return names, found


def check_marks(stimulus: Stimulus, marks: Mapping[str, np.ndarray], name: str) -> None:
    """Refuses, before any work is done, what `transfer` would."""
    if isinstance(stimulus, Picture):
        size, surface = np.array(stimulus.size), np.empty(0)
    else:
        size, surface = np.empty(0), stimulus.from_canonical(stimulus.points)
    _check_on(size, surface, np.array(list(marks)), np.array(list(marks.values())), name)


def _check_on(size: np.ndarray, surface: np.ndarray, names: np.ndarray, points: np.ndarray, name: str) -> None:
    if size.size:
        off = ((points < 0) | (points > size)).any(1)
    else:
        off = KDTree(surface).query(points)[0] > OFF_THE_SHAPE * np.linalg.norm(np.ptp(surface, axis=0))
    if off.any():
        units = "pixels" if size.size else "coordinates"
        raise UserError(f"The landmark {names[off][0]} is not on {name}. Give it in that file's own {units}.")
