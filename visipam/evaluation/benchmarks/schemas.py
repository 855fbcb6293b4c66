"""Landmarks on a collection: by its schema, beside each marked object's own answers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from visipam.datasets import watertight
from visipam.datasets.photo_pairs import TRAINING
from visipam.datasets.photos import Instance
from visipam.errors import UserError
from visipam.evaluation.benchmarks.photos.free import DEVELOPMENT_SETS
from visipam.evaluation.benchmarks.shapes import mean_with_interval
from visipam.evaluation.benchmarks.shapes_landmarks import misses
from visipam.models.map_markers import map_markers
from visipam.models.schema.induction import induce_schema
from visipam.models.schema.schema import Stimulus
from visipam.progress import Progress, silent

OBJECTS, TEMPLATES, BAD = 12, 6, 0.1
"""Of a collection's objects, the first few are marked, in threes and singly. An error above `BAD` is a miss."""
SCHEMA, PAIRS = "the schema", "each pair alone"


class Labelled(NamedTuple):
    """`truth` is (M, 3 or 2), with NaN for a landmark that doesn't show. `errors` scores (M, 3 or 2) answers."""

    stimulus: Stimulus
    truth: np.ndarray
    errors: Callable[[np.ndarray], np.ndarray]


def of_meshes(folder: Path, development: bool) -> dict[str, list[Labelled]]:
    """An error is along the surface, over the square root of its area."""
    if not (meshes := next(folder.rglob("watertight_shrec07/Meshes"), None)):
        raise UserError(f"{folder} must hold watertight_shrec07/Meshes.")

    def labelled(number: int) -> Labelled:
        shape, vertices = watertight.read(meshes / f"{number}.off")
        return Labelled(shape, shape.vertices[vertices], partial(misses, shape, vertices))

    kinds = watertight.DEVELOPMENT if development else watertight.REPORTED
    return {kind: [labelled(first + number) for number in range(OBJECTS)] for kind, first in kinds.items()}


def of_photos(instances: Sequence[Instance], development: bool) -> dict[str, list[Labelled]]:
    """Each PF-WILLOW set, and of each other category the lone objects with the most keypoints.

    An error is over the longer side of the object's box.
    """

    def kind(one: Instance) -> str:
        return one.photo.parent.name if one.photo.with_suffix(".mat").is_file() else one.category

    def labelled(one: Instance, names: Sequence[str]) -> Labelled:
        picture, places = one.picture(), dict(zip(one.names, one.points, strict=True))
        truth = np.array([places.get(name, (np.nan, np.nan)) for name in names]).clip(0, picture.size)
        return Labelled(picture, truth, lambda answers: np.linalg.norm(answers - truth, axis=1) / one.size.max())

    photos, found = [one.photo for one in instances], {}
    alone = [one for one in instances if one.large and photos.count(one.photo) == 1]
    wanted = [one for one in alone if (one.category in (*TRAINING, *DEVELOPMENT_SETS)) == development]
    for name, group in groupby(sorted(wanted, key=kind), kind):
        distinct = list({one.photo_digest: one for one in group}.values())
        best = sorted(distinct, key=lambda one: -len(one.names))[:OBJECTS]
        names = list(dict.fromkeys(name for one in best for name in one.names))
        if len(best) > TEMPLATES:
            found[name] = [labelled(one, names) for one in distinct if one in best]
    if not found:
        raise UserError(f"No category has more than {TEMPLATES} photos of one labelled object each.")
    return found


def answers(collections: Mapping[str, Sequence[Labelled]], progress: Progress = silent) -> pd.DataFrame:
    """A row for each method and landmark: its `error` and the method's `doubt`, and whether it was called `missing`.

    With three marked objects, the pairs alone answer by their median, as ALPACA's users do, and doubt by their spread.
    """
    tables = []
    for done, (kind, objects) in enumerate(collections.items()):
        progress(done / len(collections), kind)
        for three in np.arange(TEMPLATES).reshape(-1, 3).tolist():
            tables += [table.assign(kind=kind, target=f"{kind} {number}") for number, table in _from(objects, three)]
    return pd.concat(tables, ignore_index=True).dropna(subset="error")


def _from(objects: Sequence[Labelled], three: Sequence[int]) -> Iterator[tuple[int, pd.DataFrame]]:
    schema = induce_schema([one.stimulus for one in objects], on={each: objects[each].truth for each in three})
    targets = [number for number in range(len(objects)) if number not in three]
    alone = {(each, target): _pair(objects[each], objects[target]) for each in three for target in targets}
    for marked in [*([each] for each in three), three]:
        asked = ~np.isnan([objects[each].truth[:, 0] for each in marked]).all(0)
        found = schema.transfer({each: objects[each].truth[asked] for each in marked})
        for target in targets:
            own = np.array([alone[each, target][asked] for each in marked])
            median = np.nanmedian(own, 0)
            spread = np.nanmean(np.linalg.norm(own - median, axis=2), 0) / schema.members[target].frame.unit
            given = {
                SCHEMA: (found.guesses[target], found.doubt[target], found.missing[target]),
                PAIRS: (median, spread if len(marked) > 1 else np.nan, False),
            }
            for method, (points, doubt, missing) in given.items():
                every = np.zeros_like(objects[target].truth)
                every[asked] = points
                scores = {"error": objects[target].errors(every)[asked], "doubt": doubt, "missing": missing}
                yield target, pd.DataFrame({"method": method, "marked": len(marked), **scores})


def _pair(source: Labelled, target: Labelled) -> np.ndarray:
    found, shown = source.truth.copy(), ~np.isnan(source.truth[:, 0])
    found[shown] = map_markers(source.stimulus, target.stimulus, source.truth[shown]).points
    return found


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """For each kind and for all, with the targets counted equally: the mean `error` and its interval over
    resamples of them, the percent of `misses`, the `auc` with which the doubt finds those, and the percent
    called `missing`."""
    from sklearn.metrics import roc_auc_score

    found = []
    for (method, marked), every in rows.assign(miss=100.0 * (rows["error"] > BAD)).groupby(["method", "marked"]):
        for kind, own in [*every.groupby("kind", sort=False), ("all", every)]:
            means = own.groupby("target")[["error", "miss"]].mean().reset_index()
            can_rank = own["miss"].nunique() > 1 and own["doubt"].notna().all()
            found.append(
                {"method": method, "marked": marked, "kind": kind}
                | mean_with_interval(means, "error", ["target"])
                | {"misses": means["miss"].mean(), "missing": 100 * own["missing"].mean()}
                | {"auc": roc_auc_score(own["miss"], own["doubt"]) if can_rank else np.nan}
            )
    return pd.DataFrame(found)
