"""Fits the dense model for photos on labelled keypoints: the right answer is the keypoint of the same name.

`animals` is fitted on dogs, cows and sheep, where a keypoint that the target hides or lacks has no analogy. `photos`,
for all else, is fitted on the same without the body map, and on rendered things. It gives no "no analogy", since
no photos of other things say how often that is so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from visipam.datasets import photo_pairs
from visipam.datasets.photos import Instance
from visipam.errors import UserError
from visipam.models import masks
from visipam.models.dense.coefficients import Calibration, Coefficients, Medium
from visipam.models.dense.pairs import Shown, align
from visipam.progress import Progress, silent
from visipam.stimuli import objects
from visipam.stimuli.part_lists import visible_keypoints
from visipam.stimuli.picture import Picture
from visipam.stimuli.view import Markers, View
from visipam.training.body_map.snapshots import Snapshot
from visipam.training.dense.examples import TrainingSet
from visipam.training.dense.fit import Fitter, Loss

LOSS = Loss(energy=6, penalties=(0.01,))
PAIRS = 400
KINDS = (0.54, 0.04)
THINGS = ("car", "aeroplane", "chair", "table", "mug", "bird", "person")
_SIDES, _TURN, _OF_A_KIND, _FIRST_SEED = (40, 90, 130, 310), 18, 4, 8000
"""Each kind of thing is seen from about these azimuths, give or take so many degrees, as so many objects."""
Labelled = tuple[Picture, dict[str, np.ndarray]]


def _animals(instances: Sequence[Instance]) -> list[tuple[Labelled, Labelled]]:
    """A seeded sample of pairs of the development animals, each found by its own keypoints."""

    def labelled(one: Instance) -> Labelled:
        picture = one.picture()
        found = masks.find_object(picture, one.points)
        return Picture(picture.pixels, found.mask), dict(zip(one.names, one.points, strict=True))

    pairs = photo_pairs.sample(photo_pairs.training_pairs(instances), PAIRS)
    if not pairs:
        raise UserError("The fit for photos needs pairs of dogs, cows or sheep that share 5 visible parts.")
    each = {one: labelled(one) for one in photo_pairs.objects_in(pairs)}
    return [(each[pair.source], each[pair.target]) for pair in pairs]


def things(seed: int = _FIRST_SEED) -> Iterator[tuple[Labelled, Labelled]]:
    """Snapshots of a kind from about one side, and a few from sides that differ."""
    random = np.random.default_rng(seed)

    def labelled(kind: str, azimuth: float) -> Labelled:
        made = objects.generate(kind, seed + int(random.integers(500)))
        shot = Snapshot.of(made.shape, random.normal(azimuth, _TURN), random)
        return shot.picture, visible_keypoints(shot.view, made.keypoints)

    for kind in THINGS:
        sides = [[labelled(kind, azimuth) for _ in range(_OF_A_KIND)] for azimuth in _SIDES]
        yield from (pair for side in sides for pair in list(permutations(side, 2))[::2])
        if kind != "table":
            yield from ((one[0], other[1]) for one, other in list(permutations(sides, 2))[::2])


def shown(source: Picture, target: Picture) -> Shown:
    found = tuple(masks.find_object(picture) for picture in (source, target))
    return Shown((View.of(source), View.of(target)), "photos", found, upright=True)


def with_photos(prior: Coefficients, instances: Sequence[Instance], progress: Progress = silent) -> Coefficients:
    """The coefficients with fits for photos, which start from theirs for pictures."""
    start = Calibration(kinds=KINDS, fits=prior.calibration("pictures").fits)
    training: dict[Medium, TrainingSet] = {"photos": TrainingSet(start), "animals": TrainingSet(start)}
    progress(0, "Finding the objects")
    pairs = [*_animals(instances), *things()]
    for done, ((source, own), (target, there)) in enumerate(pairs):
        progress(done / len(pairs), "Matching the photos")
        if not own:
            continue
        pair = align(shown(source, target), prior.alpha, prior.parts, prior.encoder.name)
        markers = Markers(np.array(list(own.values())))
        answers = [there[name][None] if name in there else np.empty((0, 2)) for name in own]
        if pair.animals:
            training["animals"].add(pair, markers, answers, [name not in there for name in own])
        if not pair.animals or done % 2:  # so that things count as much as animals
            training["photos"].add(replace(pair, animals=False), markers, answers, [np.nan] * len(own))
    fits = {medium: Fitter(each, LOSS).fit() for medium, each in training.items() if each.families}
    media = {medium: Calibration(kinds=KINDS, fits={"": fit}) for medium, fit in fits.items() if fit}
    return prior.model_copy(update={"media": prior.media | media})
