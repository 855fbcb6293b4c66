"""A spec's factors, with their levels, and the checks that need no object to be drawn."""

import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from visipam.errors import UserError
from visipam.study import paper, tasks
from visipam.study.builder.pairing import PUBLISHED
from visipam.study.pose import Pose
from visipam.study.spec import MAX_LEVELS, Spec, Vary
from visipam.study.spec_items import ItemSpec
from visipam.study.study import RESERVED_COLUMNS, Factor

MAX_ITEMS = 10_000
MAX_MARKERS_IN_ALL = 100_000
MAX_GROUPS = 100
TAKEN = {
    *RESERVED_COLUMNS,
    *("azimuth", "keypoints", "hidden", "base", "value", "reading", "kind", "catch", "choice", "chosen_part"),
    *("answer", "list", "source_2_object", "source_3_object"),
    *("surface_x", "surface_y", "surface_z", "source_picture", "target_picture", "disagreement"),
    *("trial_block", "marker_order", "window_width", "window_height", "pointer_type"),
}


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


def factors_of(spec: Spec, rows: Sequence[ItemSpec]) -> tuple[Factor, ...]:
    """Those in which the rows differ, those of the poses, and then the groups."""
    levels: dict[str, dict[str, None]] = {}
    for name, level in itertools.chain.from_iterable(row.levels.items() for row in rows):
        levels.setdefault(name, {})[level] = None
    if taken := [name for name in levels if name in TAKEN or name in Vary.model_fields]:
        raise UserError(f"The items' factor may not be named {taken[0]!r}: the tables have such a column. Rename it.")
    factors = [Factor(name, tuple(own)) for name, own in levels.items() if len(own) > 1]
    for factor in factors if spec.is_written else ():
        if len({level.casefold() for level in factor.levels}) < len(factor.levels):
            raise UserError(f"Two levels of {factor.name} differ only in letter case: {', '.join(factor.levels)}.")
    if many := [factor for factor in factors if len(factor.levels) > MAX_LEVELS and spec.is_written]:
        raise UserError(
            f"The factor {many[0].name} has {len(many[0].levels)} levels, past the limit of {MAX_LEVELS}. If that "
            "column holds notes, take it out of the table."
        )
    factors += [Factor(name, tuple(map(level_of, own))) for name, own in spec.vary if len(own) > 1]
    if unknown := [name for name in spec.between_items if name not in {factor.name for factor in factors}]:
        known = ", ".join(factor.name for factor in factors) or "none"
        raise UserError(f"between_items names {unknown[0]!r}, which is not one of the items' factors: {known}.")
    factors = [replace(f, between=True, of_items=True) if f.name in spec.between_items else f for f in factors]
    for each in spec.between:
        if each.name in {*RESERVED_COLUMNS, *PUBLISHED} or len(set(each.levels)) < len(each.levels):
            raise UserError(f"A between factor needs levels that differ, and a name not in use, unlike {each.name!r}.")
        factors.append(Factor(each.name, tuple(each.levels), between=True))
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


def check_task(spec: Spec, rows: Sequence[ItemSpec]) -> None:
    kind = tasks.named(spec.response)
    for number, row in enumerate(rows, 1):
        if len(row.markers) > (kind.most_markers or len(row.markers)):
            raise UserError(
                f"Item {row.id or number} has {len(row.markers)} markers, but the response {spec.response!r} takes "
                f"only {kind.most_markers}."
            )
    kind.check(spec.model_copy(update={"markers_per_item": 1}) if all(row.markers for row in rows) else spec)
    if spec.keypoint_factors and spec.marker_places != "keypoints":
        raise UserError(f"keypoint_factors needs markers on keypoints, but marker_places is {spec.marker_places!r}.")


def check_size(spec: Spec, times: Mapping[str, int], markers: int) -> None:
    """`times` multiply to the number of rows."""
    times = {**times, **{name: len(levels) for name, levels in spec.vary}}
    product = " × ".join(f"{count:,} ({name})" for name, count in times.items() if count > 1)
    if (items := math.prod(times.values())) > MAX_ITEMS:
        raise UserError(f"{product} makes {items:,} items, past the limit of {MAX_ITEMS:,}. Use fewer of one of these.")
    if items * markers > MAX_MARKERS_IN_ALL:
        raise UserError(
            f"{items:,} items × {markers} (markers_per_item) is past the limit of "
            f"{MAX_MARKERS_IN_ALL:,} markers. Use fewer items or markers."
        )
