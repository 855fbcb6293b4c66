"""How often an answer is right, by its `confidence`. Right means within a tenth of the target's length of the keypoint.

Run: python benchmarks/confidence.py [WATERTIGHT]. The photos are read from VISIPAM_DATA. No weight was fitted on any
of these objects.
"""

import sys
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_tables import table

from visipam import Camera, View, map_markers
from visipam.datasets import photo_pairs, photos, watertight
from visipam.evaluation.benchmarks.photos.free import chosen_pairs
from visipam.models.map_markers import MarkerMap
from visipam.stimuli.objects import built_in
from visipam.stimuli.part_lists import visible_keypoints

BINS = (0, 0.3, 0.5, 0.7, 0.9, 1)
VIEWS = {"Horse": 240, "Cow": 300, "Cat": 60, "Dog": 0, "Pig": 200}
"""Built-in animals, and the azimuths from which they are seen."""
Case = tuple[str, MarkerMap, np.ndarray, float]
"""A kind of stimulus, a result, the true places, and the target's length."""


def _sideless(name: str) -> str:
    return name.replace("left", "right")


def rendered() -> Iterator[Case]:
    """A mirrored reading changes left for right, so either of two twins counts."""
    for name, style in (("shaded pictures", "shaded"), ("silhouettes", "silhouette")):
        views = {each: View(built_in(each).shape, Camera(at, 15), style=style) for each, at in VIEWS.items()}
        for pair in permutations(views, 2):
            own, there = (visible_keypoints(views[each], built_in(each).keypoints) for each in pair)
            source, target = (views[each] for each in pair)
            if shared := sorted({*own} & {*there}):
                result = map_markers(source.picture, target.picture, [own[each] for each in shared])
                length = np.ptp(np.argwhere(np.isfinite(target.depth)), axis=0).max()
                twins = [[at for key, at in there.items() if _sideless(key) == _sideless(each)] for each in shared]
                nearest = [
                    each[np.linalg.norm(each - at, axis=1).argmin()]
                    for each, at in zip(twins, result.points, strict=True)
                ]
                yield name, result, np.array(nearest), length


def photographed() -> Iterator[Case]:
    instances = photos.read_instances()
    for pairs in chosen_pairs(instances, photo_pairs.held_out(instances)).values():
        for pair in photo_pairs.sample(pairs, 40):
            own, there = (each.points[pair.parts_of(each)] for each in (pair.source, pair.target))
            yield (
                "photos",
                map_markers(pair.source.picture(), pair.target.picture(), own),
                there,
                pair.target.size.max(),
            )


def meshes(folder: Path) -> Iterator[Case]:
    for pair in watertight.pairs(folder, watertight.REPORTED):
        (source, starts), (target, ends) = watertight.read(pair.source), watertight.read(pair.target)
        result = map_markers(source, target, source.vertices[starts])
        sites = result.readings[0].target
        yield "whole shapes", result, target.vertices[ends], sites.size * sites.frame.unit


def main() -> None:
    cases = [rendered(), photographed(), *(meshes(Path(each)) for each in sys.argv[1:])]
    rows = pd.concat(
        pd.DataFrame({"kind": kind, "said": result.confidence, "right": missed <= 0.1 * length})
        for each in cases
        for kind, result, truth, length in each
        for missed in [np.linalg.norm(result.points - truth, axis=1)]
    )
    rows["range"] = pd.cut(rows["said"], BINS, include_lowest=True, labels=False)
    lines = []
    for kind, own in rows.groupby("kind", sort=False):
        counted = own.groupby("range")["right"].agg(["mean", "size"])
        cells = {f"{BINS[at]:g} to {BINS[at + 1]:g}": "" for at in range(len(BINS) - 1)}
        cells |= {list(cells)[at]: f"{row['mean']:.2f} ({row['size']:.0f})" for at, row in counted.iterrows()}
        lines.append({"confidence": kind} | cells)
    print(table(lines))


if __name__ == "__main__":
    main()
