"""From one object that the user has prepared to the others: which way they stand, and where their keypoints are."""

import itertools
from collections.abc import Mapping

import numpy as np

from visipam.models.schema.induction import induce_schema
from visipam.models.schema.landmarks import Landmarks
from visipam.models.schema.schema import Stimulus
from visipam.progress import Progress, silent
from visipam.stimuli.shape import AXES, Axis, Shape, direction


def turned_axes(prepared: Shape, turn: np.ndarray) -> tuple[Axis, Axis]:
    """The up and front that come nearest to where a (3, 3) turn between two files takes those of `prepared`."""
    up, front = turn @ direction(prepared.up), turn @ direction(prepared.front)
    pairs = [pair for pair in itertools.product(AXES, AXES) if pair[0][1] != pair[1][1]]
    return max(pairs, key=lambda pair: up @ direction(pair[0]) + front @ direction(pair[1]))


def axes_like(
    prepared: Shape, others: Mapping[str, Shape], progress: Progress = silent
) -> dict[str, tuple[Axis, Axis]]:
    """The up and front of each of the others, by the schema of them all."""
    own, *turns = induce_schema(
        [prepared, *others.values()], ["the chosen object", *others], up=False, progress=progress
    ).turns
    return {name: turned_axes(prepared, turn.T @ own) for name, turn in zip(others, turns, strict=True)}


def keypoints_like(
    objects: Mapping[str, Stimulus], placed: Mapping[str, Mapping[str, np.ndarray]], progress: Progress = silent
) -> Landmarks:
    """The first object's keypoints on all. Where others have `placed` some of the same names, those count too."""
    wanted = placed[next(iter(objects))]
    known = {name: {key: own[key] for key in wanted if key in own} for name, own in placed.items()}
    on = {number: placed[name] for number, name in enumerate(objects)}
    return induce_schema(list(objects.values()), list(objects), on=on, progress=progress).transfer(known)
