"""A spec's factors, with their levels, and the checks that need no object to be drawn."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from visipam.errors import UserError
from visipam.study import paper, tasks
from visipam.study.builder.pairing import PUBLISHED, ObjectPair, pair_factors
from visipam.study.pose import Pose
from visipam.study.spec import Spec
from visipam.study.study import RESERVED_COLUMNS, Factor

MAX_ITEMS = 10_000
MAX_MARKERS_IN_ALL = 100_000
MAX_GROUPS = 100
_TAKEN = {
    *RESERVED_COLUMNS,
    *("azimuth", "keypoints", "hidden", "base", "value", "reading", "kind", "catch", "choice", "chosen_part"),
    *("surface_x", "surface_y", "surface_z", "source_picture", "target_picture", "disagreement"),
    *("trial_block", "marker_order", "window_width", "window_height", "pointer_type"),
}


@dataclass(frozen=True, eq=False)
class KeypointSet:
    """One combination of the keypoint factors' levels. Without such factors there is one set, of every keypoint."""

    levels: Mapping[str, str]
    names: frozenset[str] | None

    def among(self, keypoints: Sequence[str]) -> list[int]:
        return [index for index, name in enumerate(keypoints) if self.names is None or name in self.names]


def keypoint_sets(spec: Spec) -> list[KeypointSet]:
    factors, sets = spec.keypoint_factors, []
    for levels in itertools.product(*factors.values()):
        chosen = dict(zip(factors, levels, strict=True))
        names = [frozenset(factors[name][level]) for name, level in chosen.items()]
        sets.append(KeypointSet(chosen, frozenset.intersection(*names) if names else None))
    return sets


def poses(spec: Spec) -> list[tuple[dict[str, str], Pose]]:
    """Each combination of `vary`, as the levels of its factors and as a pose."""
    vary = spec.vary.model_dump()
    found = []
    for values in itertools.product(*vary.values()):
        levels = {name: level_of(value) for name, value in zip(vary, values, strict=True) if len(vary[name]) > 1}
        found.append((levels, Pose(*values)))
    return found


def level_of(value: float | bool | str) -> str:
    return str(value).lower() if isinstance(value, bool | str) else f"{value + 0.0:g}"


def factors_of(spec: Spec, pairs: list[ObjectPair]) -> tuple[Factor, ...]:
    """Those of the objects, the keypoints and the poses, and then the groups."""
    levels = {name: tuple(dict.fromkeys(pair.level(name) for pair in pairs)) for name in pair_factors(spec)}
    if spec.factors is None:
        levels = {name: own for name, own in levels.items() if len(own) > 1}
        if len(levels) == 2 and len({pair.condition() for pair in pairs}) < math.prod(map(len, levels.values())):
            del levels[PUBLISHED[1]]
    factors = [Factor(name, levels[name]) for name in spec.factors or levels]
    factors += [Factor(name, tuple(own)) for name, own in spec.keypoint_factors.items()]
    factors += [Factor(name, tuple(map(level_of, own))) for name, own in spec.vary if len(own) > 1]
    if unknown := [name for name in spec.between_items if name not in {factor.name for factor in factors}]:
        known = ", ".join(factor.name for factor in factors) or "none"
        raise UserError(f"between_items names {unknown[0]!r}, which is not one of the items' factors: {known}.")
    factors = [replace(f, between=True, of_items=True) if f.name in spec.between_items else f for f in factors]
    for each in spec.between:
        if each.name in {*RESERVED_COLUMNS, *PUBLISHED} or len(set(each.levels)) < len(each.levels):
            raise UserError(f"A between factor needs levels that differ, and a name not in use, unlike {each.name!r}.")
        factors.append(Factor(each.name, tuple(each.levels), between=True))
    if taken := [name for name in spec.keypoint_factors if name in {*_TAKEN, *PUBLISHED}]:
        raise UserError(f"keypoint_factors may not have one named {taken[0]!r}: the tables have such a column.")
    if twice := [name for name, count in Counter(factor.name for factor in factors).items() if count > 1]:
        raise UserError(f"Two factors are named {twice[0]!r}.")
    if (groups := math.prod(len(factor.levels) for factor in factors if factor.between)) > MAX_GROUPS:
        raise UserError(f"The between factors make {groups:,} groups, past the limit of {MAX_GROUPS}.")
    return tuple(factors)


def frame_of(spec: Spec) -> tuple[tuple[float, float], tuple[float, float, float, float]]:
    """The response frame, and its home corner, which takes the same share of it as in the published study."""
    width, height = spec.frame or (spec.picture_size[0] / 2, spec.picture_size[1] / 2)
    if not math.isclose(width / height, spec.picture_size[0] / spec.picture_size[1], rel_tol=1e-3):
        raise UserError("frame must have the proportions of picture_size, so that a distance is the same every way.")
    x0, y0, x1, y1 = (np.multiply(paper.HOME, (width, height) * 2) / (paper.FRAME * 2)).tolist()
    return (width, height), (x0, y0, x1, y1)


def check_task(spec: Spec) -> None:
    tasks.named(spec.response).check(spec)
    if spec.keypoint_factors and spec.marker_places != "keypoints":
        raise UserError(f"keypoint_factors needs markers on keypoints, but marker_places is {spec.marker_places!r}.")


def check_size(spec: Spec, pairs: int, views: int) -> None:
    times = {
        "pairs": pairs,
        "views_per_pair": views,
        **{name: len(levels) for name, levels in (*spec.keypoint_factors.items(), *spec.vary)},
    }
    product = " × ".join(f"{count:,} ({name})" for name, count in times.items() if count > 1)
    if (items := math.prod(times.values())) > MAX_ITEMS:
        raise UserError(f"{product} makes {items:,} items, past the limit of {MAX_ITEMS:,}. Use fewer of one of these.")
    if items * spec.markers_per_item > MAX_MARKERS_IN_ALL:
        raise UserError(
            f"{items:,} items × {spec.markers_per_item} (markers_per_item) is past the limit of "
            f"{MAX_MARKERS_IN_ALL:,} markers. Use fewer items or markers."
        )
