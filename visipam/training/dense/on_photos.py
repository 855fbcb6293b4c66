"""Fits the dense model for photos on labelled keypoints: the right answer is the keypoint of the same name.

It learns from dogs, cows and sheep, where a keypoint that the target hides or lacks has no analogy, and from rigid
things: renders, and any photos of ducks and bottles. Those teach no "no analogy", since all their keypoints show.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from visipam.datasets import photo_pairs
from visipam.datasets.photos import Instance
from visipam.errors import UserError
from visipam.models import masks
from visipam.models.dense.coefficients import Calibration, Coefficients
from visipam.models.engine import terms
from visipam.models.engine.pairs import Setup, Shown
from visipam.progress import Progress, silent
from visipam.stimuli import objects
from visipam.stimuli.part_lists import visible_keypoints
from visipam.stimuli.picture import Picture
from visipam.stimuli.view import Markers, View
from visipam.training.body_map.snapshots import Snapshot
from visipam.training.dense.examples import Examples
from visipam.training.dense.fit import Loss, fit
from visipam.training.dense.on_simulated import START

LOSS = Loss(energy=6, penalty=0.003)
PAIRS = 200
UNTAUGHT = ("turn_high", "same_place", "midline")
"""Habits of people's answers, which keypoints can't teach."""
RIGID = ("duck", "winebottle")
THINGS = ("car", "aeroplane", "chair", "table", "mug", "bird", "person")
_SIDES, _TURN, _OF_A_KIND, _FIRST_SEED = (40, 90, 130, 310), 18, 4, 8000
"""Each kind of thing is seen from about these azimuths, give or take so many degrees, as so many objects."""
Labelled = tuple[Picture, dict[str, np.ndarray]]


def _photographed(instances: Sequence[Instance]) -> list[tuple[Labelled, Labelled]]:
    """A seeded sample of pairs of the development photos, each object found by its own keypoints."""

    def labelled(one: Instance) -> Labelled:
        picture = one.picture()
        found = masks.find_object(picture, one.points)
        return Picture(picture.pixels, found.mask), dict(zip(one.names, one.points, strict=True))

    pairs = photo_pairs.sample(photo_pairs.training_pairs(instances), PAIRS)
    if not pairs:
        raise UserError("The fit for photos needs pairs of dogs, cows or sheep that share 5 visible parts.")
    pairs += photo_pairs.sample(photo_pairs.pairs_of(instances, [(kind, kind) for kind in RIGID], 5), PAIRS // 2)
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
    """The coefficients with a fit for photos."""
    start, setup, examples = (
        Calibration(kinds=terms.RIGID_PHOTOS, fits={"": START}),
        Setup(prior.alpha, encoder=prior.encoder.name),
        [],
    )
    progress(0, "Finding the objects")
    pairs = [pair for pair in (*_photographed(instances), *things()) if pair[0][1]]
    for done, ((source, own), (target, there)) in enumerate(pairs):
        progress(done / len(pairs), "Matching the photos")
        pair = shown(source, target).pair(setup)
        evidence = terms.gather(pair, Markers(np.array(list(own.values()))), start.kinds)
        answers = [there[name][None] if name in there else np.empty((0, 2)) for name in own]
        rates = [float(name not in there) if pair.animals > 0.5 else np.nan for name in own]
        examples.append(Examples.of(pair, evidence, start, answers, rates))
    fitted = start.model_copy(update={"fits": {"": fit(Examples.joined(examples), START.terms, LOSS, UNTAUGHT)}})
    return prior.model_copy(update={"media": prior.media | {"photos": fitted}})
