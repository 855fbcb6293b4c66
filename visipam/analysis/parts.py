"""Which part of the target a place is on: that of the nearest keypoint in the picture."""

import re

import numpy as np
import pandas as pd

from visipam.study.study import Study

_SIDES = {"left", "right", "front", "rear", "hind", "fore", "near", "far"}


def part_of(keypoint: str) -> str:
    """A keypoint's name less its side words and numbers: `left_front_knee` and `knee 2` are both `knee`."""
    words = [word for word in re.split(r"[\W\d_]+", keypoint.lower()) if word and word not in _SIDES]
    return " ".join(words) or keypoint


def names(study: Study) -> list[str]:
    """The parts of the study's targets."""
    targets = [study.objects[name] for name in study.items["target_object"].unique() if name in study.objects]
    return sorted({part_of(keypoint) for target in targets for keypoint in target.keypoints})


def nearest_keypoints(study: Study, rows: pd.DataFrame) -> pd.Series:
    """For rows of `item`, `x` and `y`. NaN where the target has no keypoints."""
    places, found = rows[["x", "y"]].to_numpy(float), np.full(len(rows), None)
    for item, index in rows.groupby("item").indices.items():
        labels = study.objects.get(str(study.items.at[item, "target_object"]))
        if labels and labels.keypoints:
            keypoints = _in_frame(study, str(item), np.array(list(labels.keypoints.values())))
            found[index] = np.take(list(labels.keypoints), _nearest(places[index], keypoints))
    return pd.Series(found, rows.index, "str")


def choices(study: Study, rows: pd.DataFrame) -> pd.Series:
    """For rows of `item`, `x` and `y`, which place of a forced choice each took. NaN on other items."""
    places, found, index = rows[["x", "y"]].to_numpy(float), np.full(len(rows), None), rows.groupby("item").indices
    for item, offered in study.choices.groupby("item"):
        own = index.get(item, [])
        found[own] = offered["choice"].to_numpy()[_nearest(places[own], offered[["x", "y"]].to_numpy(float))]
    return pd.Series(found, rows.index, "str")


def _in_frame(study: Study, item: str, keypoints: np.ndarray) -> np.ndarray:
    view = study.views(item)[1]
    if view.shape is None:
        return study.posed(item, study.to_frame(view, keypoints))
    return study.from_surface(item, view.shape.to_canonical(keypoints))


def _nearest(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(places[:, None] - others, axis=-1).argmin(1)
