"""The angle between two pictures' objects. The encoder's features change with a turn, so it is undone first."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from visipam import cache, parallel
from visipam.models.engine.crop import Cutout
from visipam.models.engine.sites import unit
from visipam.vision import picture_weights

PATCHES, POINTS = 200, 300
SAME_ANGLE = 20
SAME_OUTLINE = 0.93
"""Outlines that overlap this much are one outline, so even a slight angle between them is real."""
COST = {"pictures": 0.06, "photos": 0.2, "silhouettes": 0.2}
"""The gain in the cosine of matched looks that half a turn must bring, by the kind of picture."""
ALIKE = 0.5
"""That cosine lies above this for built-in objects of a kind, and below it for unlike ones."""
_ANGLES = np.arange(0, 360, 3)


def angle_between(source: Cutout, target: Cutout, medium: str, encoder: str | Path | None) -> float:
    """The degrees clockwise by which the target lies turned from the source.

    The outlines propose angles, beside the quarter turns, and a coarse encoding of each decides. Two unlike figures
    overlap at some odd angle by chance, so such an angle counts only if they then look alike.
    """

    def compute() -> cache.Arrays:
        proposed, overlap = _outline_angles(*(each.crop(14, PATCHES).mask for each in (source, target)))
        angles = [proposed[0] if overlap > SAME_OUTLINE and _apart(proposed[0], 0) <= SAME_ANGLE else 0.0]
        for angle in [*proposed, 180.0, 90.0, 270.0]:
            if all(_apart(angle, other) > SAME_ANGLE for other in angles):
                angles.append(angle)
        cutouts = [source, *(replace(target, angle=angle) for angle in angles)]
        own, *others = parallel.together([partial(_coarsely, each, encoder) for each in cutouts])
        scores = [_agreement(own, other) for other in others]
        merits = {angles[0]: scores[0]} | {
            angle: score - COST[medium] * (0.5 + _apart(angle, 0) / 360)
            for angle, score in zip(angles[1:], scores[1:], strict=True)
            if medium == "photos" or score >= ALIKE or abs((angle + 45) % 90 - 45) <= SAME_ANGLE
        }
        return {"angle": np.array(max(merits, key=merits.__getitem__))}

    key = source.digest, target.digest, medium, picture_weights.fetch(encoder).digest
    return float(cache.cached("angle", key, compute)["angle"])


def _apart(a: float, b: float) -> float:
    return abs((a - b + 180) % 360 - 180)


def _outline_angles(source: np.ndarray, target: np.ndarray) -> tuple[list[float], float]:
    """The angles at which the masks overlap most, as they are and with one mirrored, best first; and that overlap."""
    own, (_, centre, radius) = _standardised(source)[0], _standardised(target)
    cos, sin = np.cos(np.radians(_ANGLES))[:, None], np.sin(np.radians(_ANGLES))[:, None]
    found = []
    for x, y in (own.T, (own * (-1, 1)).T):
        columns, rows = (radius * np.stack([cos * x - sin * y, sin * x + cos * y]) + centre[:, None, None]).astype(int)
        overlap = np.pad(target, 1)[(rows + 1).clip(0, len(target) + 1), (columns + 1).clip(0, target.shape[1] + 1)]
        found.append((overlap.mean(1).max(), float(_ANGLES[overlap.mean(1).argmax()])))
    return [angle for _, angle in sorted(found, reverse=True)], max(found)[0]


def _standardised(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Some of a mask's pixels about their centre, in root-mean-square radii; that centre; and that radius."""
    pixels = np.argwhere(mask)[:, ::-1] + 0.5
    centre = pixels.mean(0)
    radius = float(np.sqrt(((pixels - centre) ** 2).sum(1).mean())) + 1e-6
    return (np.random.default_rng(0).choice(pixels, 4 * POINTS) - centre) / radius, centre, radius


def _coarsely(cutout: Cutout, encoder: str | Path | None) -> cache.Arrays:
    """(N, 2) `places` on the object, and their (N, D) unit `features`."""

    def compute() -> cache.Arrays:
        from visipam.vision.pictures import load_encoder

        network = load_encoder(encoder)
        places, centre, radius = _standardised((crop := cutout.crop(network.patch, PATCHES)).mask)
        look, _, texture = np.hsplit(crop.features(network, places[:POINTS] * radius + centre).numpy(), 3)
        features = unit(np.hstack([unit(each - each.mean(0)) for each in (look, texture)]))
        return {"places": places[:POINTS], "features": features.astype(np.float16)}

    return cache.cached("coarse-look", (cutout.digest, picture_weights.fetch(encoder).digest), compute)


def _agreement(source: cache.Arrays, target: cache.Arrays) -> float:
    """The mean cosine of each place with its best match near the same place, as they stand or mirrored."""
    alike = source["features"].astype(np.float32) @ target["features"].astype(np.float32).T
    scores = [alike - 0.2 * cdist(source["places"] * (x, 1), target["places"], "sqeuclidean") for x in (1, -1)]
    return max(float(each.max(0).mean() + each.max(1).mean()) / 2 for each in scores)
