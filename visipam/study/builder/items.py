"""Items as the builder holds them, and the study that a list of them makes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from visipam import cache
from visipam.stimuli import figure
from visipam.stimuli.view import View
from visipam.study import paper
from visipam.study.builder.factors import frame_of
from visipam.study.builder.staging import Azimuth, Places, Staged, turned
from visipam.study.pose import Pose
from visipam.study.spec import MARKER_NAMES, LeftOut, Spec
from visipam.study.study import CATCH_COLUMNS, Factor, Study, no_responses

CATCH_TOLERANCE = 0.075
"""In shares of the frame's width: 30 px in the published frame, where people scatter by 9 within a category."""
_CATCH_PLACES = 6


@dataclass(frozen=True, eq=False)
class Item:
    source: Staged
    target: Staged
    azimuth: Azimuth
    places: Places
    pose: Pose
    levels: Mapping[str, str]

    def views(self) -> tuple[View, View]:
        return self.source.view(self.azimuth, Pose(style=self.pose.style)), self.target.view(self.azimuth, self.pose)

    @property
    def target_side(self) -> Azimuth:
        return turned(self.azimuth, self.pose)

    @property
    def marker_names(self) -> list[str]:
        """Colours while there are enough of them, and otherwise numbers."""
        count = len(self.places.names)
        return list(MARKER_NAMES[:count]) if count <= len(MARKER_NAMES) else [str(n) for n in range(1, count + 1)]

    def is_named_by(self, rule: LeftOut) -> bool:
        """A level of a factor that the design has since lost counts for nothing."""
        same_view = rule.azimuth is None or rule.azimuth % 360 == self.azimuth
        same_levels = all(self.levels.get(name, level) == level for name, level in rule.levels.items())
        return (rule.source, rule.target) == (self.source.name, self.target.name) and same_view and same_levels


def catch_items(spec: Spec, items: list[Item]) -> dict[str, Item]:
    """Each shows one of the study's sources twice over, so that a marker's answer is where it already is."""
    random = np.random.default_rng([spec.seed, 1])
    by_source = list({item.source.name: item for item in items}.values())
    found = {}
    for number in range(spec.catch_items):
        item = by_source[number % len(by_source)]
        source, places = item.source, item.places
        if (shown := np.flatnonzero(places.visible)).size and spec.marker_places == "keypoints":
            places = places.some([random.choice(shown)])
        else:
            pixel = figure.over(source.figure(item.azimuth), _CATCH_PLACES)[[random.integers(_CATCH_PLACES)]]
            places = Places(["surface"], source.at_pixels(item.azimuth, pixel), np.ones(1, bool))
        found[f"catch-{number + 1}"] = Item(source, source, item.azimuth, places, Pose(style=item.pose.style), {})
    return found


def table_of(items: Mapping[str, Item]) -> pd.DataFrame:
    rows = [
        {
            "source_object": item.source.name,
            "target_object": item.target.name,
            **item.levels,
            "azimuth": item.azimuth,
            "keypoints": item.places.names,
            "hidden": [name for name, shows in zip(item.places.names, item.places.visible, strict=True) if not shows],
        }
        for item in items.values()
    ]
    return pd.DataFrame(rows, pd.Index(list(items), name="item"))


def study_of(spec: Spec, factors: tuple[Factor, ...], items: Mapping[str, Item], catch: Mapping[str, Item]) -> Study:
    frame, home = frame_of(spec)
    scale, shown = np.divide(frame, spec.picture_size), {**items, **catch}
    poses = {name: item.pose for name, item in shown.items() if replace(item.pose, pivot=(0.5, 0.5)) != Pose()}
    checks = [
        (name, item.source.name, item.target.name, marker, part, x, y, x, y, CATCH_TOLERANCE * frame[0])
        for name, item in catch.items()
        for marker, part, x, y in _markers(item, scale)
    ]
    content = [
        (name, item.source.digest, item.target.digest, item.azimuth, item.pose, item.places.markers)
        for name, item in shown.items()
    ]
    study = Study(
        title=spec.title,
        digest=cache.digest(frame, content),
        frame=frame,
        home=home,
        factors=factors,
        items=table_of(items),
        markers=pd.DataFrame(
            [(name, *marker) for name, item in items.items() for marker in _markers(item, scale)],
            columns=["item", "marker", "part", "x", "y"],
        ),
        responses=no_responses(),
        views=lambda name: shown[name].views(),
        source_markers=lambda name: shown[name].places.markers,
        objects={each.name: each.labels for item in shown.values() for each in (item.source, item.target)},
        poses=poses,
        catch=pd.DataFrame(checks, columns=CATCH_COLUMNS),
    )
    return replace(
        study,
        items=study.items[["source_object", "target_object", *study.item_factors]],
        unclustered=paper.UNCLUSTERED if paper.UNCLUSTERED[0] in study.within else None,
    )


def _markers(item: Item, scale: np.ndarray) -> list[tuple[str, str, float, float]]:
    places = (item.places.markers.pixels * scale).tolist()
    return [(name, part, x, y) for name, part, (x, y) in zip(item.marker_names, item.places.names, places, strict=True)]
