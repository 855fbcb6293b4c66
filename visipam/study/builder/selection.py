"""Some of a study's items, as a study."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from visipam import cache
from visipam.errors import UserError
from visipam.study.builder.factors import TAKEN
from visipam.study.spec import LeftOut, Spec, Vary
from visipam.study.study import Study, no_responses


def naming(spec: Spec, items: pd.DataFrame) -> list[LeftOut]:
    """Rows of `Built.every_item`, as the spec's `leave_out` names them."""
    names = [name for name in (*spec.keypoint_factors, *Vary.model_fields) if name in items]
    if spec.is_written:
        names = [name for name in items if name not in TAKEN]
    return [
        LeftOut(
            source=row["source_object"],
            target=row["target_object"],
            azimuth=row["azimuth"],
            levels={name: row[name] for name in names},
            keypoints=row["keypoints"] if spec.is_written else None,
        )
        for row in items.to_dict("records")
    ]


def subset(study: Study, items: Iterable[str]) -> Study:
    """The study with only some of its items, under the same ids, and no responses. A factor of one level goes."""
    kept = study.items[study.items.index.isin(list(items))]
    if kept.empty:
        raise UserError("No item is chosen. A study needs at least one.")
    present = {name: set(kept[name]) for name in study.item_factors}
    factors = [
        replace(factor, levels=tuple(level for level in factor.levels if level in present.get(factor.name, {level})))
        for factor in study.factors
    ]
    dropped = [factor.name for factor in factors if len(factor.levels) < 2]
    unclustered = study.unclustered
    if unclustered and (unclustered[0] in dropped or unclustered[1] not in present[unclustered[0]]):
        unclustered = None
    return replace(
        study.answered_by(no_responses()),
        digest=cache.digest(study.digest, list(kept.index)),
        factors=tuple(factor for factor in factors if factor.name not in dropped),
        items=kept.drop(columns=dropped, errors="ignore"),
        markers=study.markers[study.markers["item"].isin(kept.index)].reset_index(drop=True),
        response_types={item: kind for item, kind in study.response_types.items() if item in kept.index},
        answers={key: own for key, own in study.answers.items() if key[0] in kept.index},
        unclustered=unclustered,
        recorded={},
        folder=None,
    )
