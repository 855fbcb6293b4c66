"""A study's item as panels: its markers, what people did on the target, and what the models did."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from visipam.analysis.heatmaps import Kernel
from visipam.plots.panels import Kind, Panel, Pin, Shade, Sheet
from visipam.plots.style import ACCENT
from visipam.study.named_answers import NamedAnswer
from visipam.study.study import Study

if TYPE_CHECKING:
    from visipam.analysis.results import Analysis
    from visipam.evaluation.predictions import StudyPredictions

LAYERS = ("heatmap", "placements", "mean", "clusters")


def item_sheet(
    data: Study | Analysis,
    item: str,
    models: Mapping[str, StudyPredictions] | None = None,
    kernel: Kernel | None = None,
    layers: Collection[str] = LAYERS,
    groups: Mapping[str, str] | None = None,
) -> Sheet:
    """A row for each marker: the source, people on the target, and each model that has a density or draws.

    An analysis gives its own markers, placements and clusters; a study gives all that it has. `groups` names
    participants' groups: each group then has a panel of its own.
    """
    shown, models, rows, heated = _Item(data, item, kernel), models or {}, [], False
    points = {name: each.points[each.points["item"] == item] for name, each in models.items()}
    heatmaps = {
        name: {row.marker: each.heatmap((item, row.marker), shown.kernel) for row in shown.markers}
        for name, each in models.items()
    }
    dense = [name for name, own in heatmaps.items() if any(each is not None for each in own.values())]
    for row in shown.markers:
        stars = {
            name: shown.pins(_places(table[table["marker"] == row.marker]), number, "model", name)
            for number, (name, table) in enumerate(points.items())
        }
        title = f"Source: {row.marker} marker ({row.part})" if row.part else f"Source: {row.marker} marker"
        panels = [Panel(shown.source.picture, [shown.source_pin(row)], title), *shown.more_sources([row])]
        labels, areas = shown.answers([row])
        for panel in shown.groups(row, layers, groups) if groups else [shown.everyone(row, layers)]:
            panels.append(
                replace(
                    panel,
                    pins=[*shown.offered, *labels, *panel.pins, *(star for own in stars.values() for star in own)],
                    shades=[*areas, *panel.shades],
                )
            )
        for name in dense:
            heat = [] if (heatmap := heatmaps[name][row.marker]) is None else [shown.heat(heatmap)]
            panels.append(Panel(shown.target.picture, stars[name], name, heat))
        rows.append(panels)
        heated |= any(shade not in areas for panel in panels for shade in panel.shades)
    words = f"Density (100%: all on one spot). Gaussian kernel, SD {shown.kernel.bandwidth:.3g} px" if heated else ""
    return Sheet(rows, f"Item {item}", heat_words=words, simulated=shown.study.simulated)


def item_overview(data: Study | Analysis, item: str) -> Sheet:
    """The source with all its markers, beside the target with everyone's placements."""
    shown = _Item(data, item)
    placed = [pin for row in shown.markers for pin in shown.pins(_places(shown.placements(row)), row.number, "person")]
    source = Panel(shown.source.picture, [shown.source_pin(row) for row in shown.markers])
    labels, areas = shown.answers(shown.markers)
    target = Panel(shown.target.picture, [*shown.offered, *labels, *placed], shades=areas)
    return Sheet(
        [[source, *shown.more_sources(shown.markers), target]], f"Item {item}", simulated=shown.study.simulated
    )


def answer_marks(answers: Sequence[NamedAnswer], size: tuple[int, int]) -> tuple[list[Pin], list[Shade]]:
    """For named answers in a picture's pixels: a label each, and a line round all that each of them takes in."""
    from scipy.spatial import ConvexHull

    if not answers:
        return [], []
    pen = ImageDraw.Draw(layer := Image.new("RGBA", size))
    for each in answers:
        corners = np.array(each.outline or [(each.x, each.y)])
        if each.radius:
            ring = each.radius * np.exp(1j * np.linspace(0, 2 * np.pi, 48, endpoint=False)).view(float).reshape(-1, 2)
            corners = (corners[:, None] + ring).reshape(-1, 2)
            corners = corners[ConvexHull(corners).vertices]
        pen.polygon(corners.ravel().tolist(), outline=ACCENT, width=max(size) // 260)
    return [Pin(each.x, each.y, 0, "contour", each.name) for each in answers], [Shade(np.asarray(layer), (0, 0, *size))]


def _places(table: pd.DataFrame) -> np.ndarray:
    return np.column_stack([table["x"], table["y"]]).astype(float)


class _Item:
    """Turns one item's rows, which are in the response frame, into marks on its pictures."""

    def __init__(self, data: Study | Analysis, item: str, kernel: Kernel | None = None) -> None:
        self.study = data if isinstance(data, Study) else data.study
        self.analysis = None if isinstance(data, Study) else data
        self.item, self.kernel = item, kernel or Kernel.default(self.study.frame)
        self.source, self.target = self.study.views(item)
        own = self.study.markers[self.study.markers["item"] == item]
        self.markers: list[Any] = [
            row
            for row in own.assign(number=range(len(own))).itertuples()
            if self.analysis is None or row.Index in self.analysis.selected.index
        ]

    @cached_property
    def offered(self) -> list[Pin]:
        """Where an answer could go, if not anywhere: along a dotted contour, or to one of a few lettered places."""
        if len(guide := self.study.response_type(self.item).guide):
            dots = self.study.to_pixels(self.target, guide)
            return [Pin(x, y, 0, "contour", legend="answers keep to this line") for x, y in dots.tolist()]
        choices = self.study.choices[self.study.choices["item"] == self.item]
        pins = self.pins(_places(choices), 0, "choice", names=choices["choice"].tolist())
        return [replace(pin, letter=letter) for pin, letter in zip(pins, choices["choice"], strict=True)]

    def more_sources(self, rows: Sequence[Any]) -> list[Panel]:
        return [
            Panel(
                each.view.picture,
                [Pin(x, y, row.number) for row in rows for x, y in [each.markers.pixels[row.number].tolist()]],
            )
            for each in self.study.more_sources(self.item)
        ]

    def answers(self, rows: Sequence[Any]) -> tuple[list[Pin], list[Shade]]:
        scale = self.study.to_pixels(self.target, np.ones(2))
        own = [each for row in rows for each in self.study.answers.get((self.item, row.marker), ())]
        return answer_marks([each.moved(lambda places: places * scale, scale[0]) for each in own], self.target.size)

    def placements(self, row: Any) -> pd.DataFrame:
        if self.analysis:
            return self.analysis.placements_of(self.item, row.marker)
        given = self.study.responses
        return given[(given["item"] == self.item) & (given["marker"] == row.marker) & ~given["no_analogy"]]

    def source_pin(self, row: Any) -> Pin:
        x, y = self.study.to_pixels(self.source, np.array([row.x, row.y])).tolist()
        return Pin(x, y, row.number, hint=f"{row.marker}: {row.x:.1f}, {row.y:.1f}")

    def pins(
        self,
        places: np.ndarray,
        index: int,
        kind: Kind,
        legend: str = "",
        names: Sequence[str] = (),
    ) -> list[Pin]:
        pixels = self.study.to_pixels(self.target, places).tolist()
        return [
            Pin(x, y, index, kind, hint=f"{name}: {place[0]:.1f}, {place[1]:.1f}", legend=legend)
            for (x, y), place, name in zip(pixels, places.tolist(), names or [legend] * len(places), strict=True)
            if np.isfinite(x + y)
        ]

    def heat(self, heatmap: np.ndarray) -> Shade:
        return Shade.heat(heatmap, self.target.picture)

    def everyone(self, row: Any, layers: Collection[str]) -> Panel:
        placed, rings = self.placements(row), []
        title = f"{'Simulated' if self.study.simulated else 'People'}: {len(placed)} placed"
        if self.analysis:
            title += f", {int(self.analysis.markers.at[row.Index, 'no_analogy'])} no analogy"
            if "clusters" in layers and len(centres := self.analysis.clusters.centres_of(self.item, row.marker)) > 1:
                rings = self.pins(centres, row.number, "cluster", "cluster")
        panel = self._people(placed, row, layers)
        return replace(panel, pins=[*panel.pins, *rings], title="Target" if self.study.responses.empty else title)

    def groups(self, row: Any, layers: Collection[str], groups: Mapping[str, str]) -> list[Panel]:
        placed, panels = self.placements(row), []
        for group in sorted(set(groups.values())):
            own = placed[placed["participant"].map(groups) == group]
            panel = self._people(own, row, layers)
            panels.append(replace(panel, title=f"{group}: {len(own)} placed"))
        return panels

    def _people(self, placed: pd.DataFrame, row: Any, layers: Collection[str]) -> Panel:
        places, pins = _places(placed), []
        if not len(places):
            return Panel(self.target.picture)
        if "placements" in layers:
            names = [f"participant {name}" for name in placed["participant"].tolist()]
            pins += self.pins(places, row.number, "person", f"{row.marker} placements", names)
        if "mean" in layers:
            pins += self.pins(places.mean(0, keepdims=True), row.number, "mean", "mean")
        heat = [self.heat(self.kernel.of_points(places))] if "heatmap" in layers else []
        return Panel(self.target.picture, pins, shades=heat)
