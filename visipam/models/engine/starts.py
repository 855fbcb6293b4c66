"""The turns from which PAM starts."""

import numpy as np
from scipy.spatial.transform import Rotation

from visipam.models.engine.samples import AXIS_TURNS
from visipam.models.engine.sites import Sites

MIRROR = np.diag([-1.0, 1, 1])


def starts(source: Sites, target: Sites, ups: np.ndarray) -> tuple[np.ndarray, int]:
    """(B, 3, 3) turns between the objects' own frames, and how many of the first are always followed to the end.

    Two pictures start as they stand and mirrored. Two shapes start from the 24 rotations that align their principal
    axes and from the mirror images of those. If `ups` (2, 3) are known, 4 more keep both upright, and the two of those
    that lay one plane of symmetry on the other come first.
    """
    if source.flat:
        return np.stack([np.eye(3), MIRROR]), 2
    free = np.concatenate([AXIS_TURNS, -AXIS_TURNS])
    if not ups.any():
        return free, 0
    around = Rotation.from_euler("y", [[0], [180], [90], [270]], degrees=True).as_matrix()
    return np.concatenate([target.standing(ups[1]).T @ around @ source.standing(ups[0]), free]), 2
