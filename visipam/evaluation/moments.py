"""Recognises the objects in coefficient files of versions 1 to 3, which stored moments of each and no identity."""

import functools
from collections.abc import Collection

import numpy as np

from visipam.models import masks
from visipam.models.protocol import MOMENTS
from visipam.study.study import Study

SAME_OBJECT = 0.03
"""The largest difference between two sets of moments of one object. A false match only costs a fit with less data."""
_PIXELS = 20_000


def matching(seen: Collection[str], study: Study, item: str) -> set[str]:
    """Of the keys `moments MEDIUM:M1,…,M12`, each medium's nearest to the item's source and to its target."""
    keys = [key for key in seen if key.startswith(MOMENTS)]
    found: set[str] = set()
    for own in _of_item(study, item) if keys else ():
        gaps = {key: np.abs(_parsed(key) - own).max() for key in keys}
        near = sorted((key for key in keys if gaps[key] <= SAME_OBJECT), key=gaps.__getitem__, reverse=True)
        found |= set({key.partition(":")[0]: key for key in near}.values())
    return found


@functools.lru_cache(maxsize=4096)
def _parsed(key: str) -> np.ndarray:
    return np.array(key.partition(":")[2].split(","), float)


def _of_item(study: Study, item: str) -> list[np.ndarray]:
    source, target = study.views(item)
    if source.shape is not None and target.shape is not None:
        return [of_points(source.shape.points), of_points(target.shape.points)]
    found = [each.mask for each in masks.find_pair(source.picture, study.source_markers(item).pixels, target.picture)]
    steps = [int(np.sqrt(mask.sum() / _PIXELS)) + 1 for mask in found]
    return [of_points(np.argwhere(mask[::step, ::step])) for mask, step in zip(found, steps, strict=True)]


def of_points(points: np.ndarray) -> np.ndarray:
    """Twelve moments of (P, 3 or 2) points, which change with neither their units, origin, orientation nor order."""
    centred = np.pad(points - points.mean(0), ((0, 0), (0, 3 - points.shape[1])))
    radii = np.linalg.norm(centred, axis=1)
    spreads = np.linalg.svd(centred, compute_uv=False) / np.sqrt(len(radii))
    return np.array([*spreads, *np.quantile(radii, np.linspace(0.1, 0.9, 9))]) / np.sqrt(np.mean(radii**2))
