"""The rows of a study's item table: those that the researcher wrote or generated, or else the automatic pairing's."""

import itertools
import math
from pathlib import Path
from typing import NamedTuple

from visipam.errors import UserError
from visipam.study.builder import factors, item_table, scene_sets
from visipam.study.builder.pairing import PUBLISHED, ObjectPair, choose_pairs, pair_factors
from visipam.study.spec import MAX_SCENES, Spec
from visipam.study.spec_items import ItemSpec


class Slot(NamedTuple):
    """Rows that share their objects and their view. Views and marked parts are spread evenly over the `condition`s."""

    condition: tuple[str, ...]
    rows: list[ItemSpec]


def slots(spec: Spec, folder: Path) -> list[Slot]:
    """No object is read for these, so a faulty design is refused at once. They are the caller's to fill in."""
    if not spec.is_written:
        return _paired(spec)
    rows = [each.model_copy(deep=True) for each in spec.items or ()]
    rows += item_table.read(folder / Path(spec.items_file).expanduser()) if spec.items_file else []
    generated, plans = scene_sets.generated(spec)
    if (scenes := len(plans) + len(spec.scenes)) > MAX_SCENES:
        raise UserError(f"That makes {scenes:,} scenes, past the limit of {MAX_SCENES}. Use fewer sets or objects.")
    rows += generated
    if not rows:
        raise UserError("There are no items. Write one, read a table of them, or generate a set of scenes.")
    names = [*dict.fromkeys(name for row in rows for name in row.levels)]
    names = [name for name in names if len({row.levels[name] for row in rows if name in row.levels}) > 1]
    for number, row in enumerate(rows, 1):
        if lacking := [name for name in names if name not in row.levels]:
            raise UserError(f"Item {row.id or number} has no level of the factor {lacking[0]}. Every item needs one.")
    factors.check_size(spec, {"rows": len(rows)}, max(len(row.markers) or spec.markers_per_item for row in rows))
    return [Slot(tuple(row.levels[name] for name in names), [row]) for row in rows]


def _paired(spec: Spec) -> list[Slot]:
    if taken := [name for name in spec.keypoint_factors if name in {*factors.TAKEN, *PUBLISHED}]:
        raise UserError(f"keypoint_factors may not have one named {taken[0]!r}: the tables have such a column.")
    pairs, sides = choose_pairs(spec), len({azimuth % 360 for azimuth in spec.azimuths})
    views = 1 if pairs[0].source.is_picture else spec.views_per_pair
    if views > sides:
        raise UserError(f"Each pair needs {views} views, but only {sides} are chosen.")
    sizes = {name: len(levels) for name, levels in spec.keypoint_factors.items()}
    factors.check_size(spec, {"pairs": len(pairs), "views_per_pair": views, **sizes}, spec.markers_per_item)
    names, sets = _factor_names(spec, pairs), list(itertools.product(*spec.keypoint_factors.values()))
    if twice := [name for name in names if name in sizes]:
        raise UserError(f"Two factors are named {twice[0]!r}.")

    def row(pair: ObjectPair, of_keypoints: tuple[str, ...]) -> ItemSpec:
        levels = dict(zip([*names, *sizes], [*pair.condition(names), *of_keypoints], strict=True))
        return ItemSpec(sources=[pair.source.name], target=pair.target.name, levels=levels)

    return [
        Slot(pair.condition(pair_factors(spec)), [row(pair, each) for each in sets])
        for pair in pairs
        for _ in range(views)
    ]


def _factor_names(spec: Spec, pairs: list[ObjectPair]) -> list[str]:
    """The spec's own, or else the published two as far as they vary and cross."""
    if spec.factors is not None:
        return spec.factors
    levels = {name: own for name in PUBLISHED if len(own := {pair.level(name) for pair in pairs}) > 1}
    crossed = len({pair.condition() for pair in pairs}) == math.prod(map(len, levels.values()))
    return list(levels) if crossed else [PUBLISHED[0]]
