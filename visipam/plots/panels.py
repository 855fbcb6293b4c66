"""The one description of pictures with marks on them.

Three painters draw it: `svg.py` for the screen, `paper_figure.py` for print, and the app's draggable board.
"""

from __future__ import annotations

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image, ImageColor

from visipam.models.density import Density
from visipam.plots.glyphs import STARS, marker_glyph
from visipam.plots.style import ACCENT, INK, SERIES
from visipam.stimuli.picture import Picture
from visipam.stimuli.view import Markers, View

if TYPE_CHECKING:
    from visipam.models.map_markers import MarkerMap

Kind = Literal["marker", "answer", "guess", "mode", "person", "mean", "cluster", "model", "choice", "contour"]
_MODES = 3
_SHOWN_SIDE = 1600
NO_ANALOGY = "“No analogy” is the model's chance that a marker has no counterpart on the target."
_FEW, _NOTABLE = 6, 0.25
"""With more than a few answers, only a notable chance of no analogy is written beside one."""
_HEAT = {
    0.08: (255, 237, 120, 0),
    0.2: (255, 226, 70, 160),
    0.4: (252, 140, 20, 210),
    0.65: (208, 40, 90, 220),
    1.0: (95, 15, 130, 230),
}
"""RGBA by the square root of the density, so that a minority's reading shows beside the majority's."""
HEAT_COLORS = np.column_stack(
    [np.interp(np.linspace(0, 1, 256), list(_HEAT), channel) for channel in zip(*_HEAT.values(), strict=True)]
).astype(np.uint8)
HEAT_TICKS = {f"{density:.0%}": density**0.5 for density in (0.02, 0.1, 0.25, 0.5, 1)}
"""Each label's place along the colour bar."""
_MASK_SIDE = 500
_MASK_COLORS = np.array([(20, 25, 48, 105), (0, 0, 0, 0), (255, 255, 255, 230)], np.uint8)
"""Outside a mask, inside it, and on its edge."""
_jpegs: WeakKeyDictionary[Picture, dict[int, bytes]] = WeakKeyDictionary()


class PinStyle(NamedTuple):
    """How a pin is drawn. `shape` is one of `glyphs.CORNERS`, and lengths are in screen pixels."""

    shape: str
    radius: float
    fill: str
    stroke: str
    stroke_width: float
    dashed: bool = False
    text: str = ""
    text_color: str = "white"

    @property
    def casing(self) -> str:
        """A line that is drawn under the stroke and wider. One of the two is white, so any ground shows one."""
        return "black" if self.stroke == "white" else "white"

    @property
    def casing_width(self) -> float:
        return self.stroke_width + min(self.radius / 3 + 0.4, 2)


@dataclass(frozen=True)
class Pin:
    """A mark at a pixel, in the colour and shape of marker number `index` (from 0); for a `model`, of that model.

    A `marker` and a visitor's `guess` can be dragged. A `faint` pin is hidden behind the object, or is uncertain.
    `label` is written beside it, `hint` shows under the pointer, and `legend` names its style under the figure.
    """

    x: float
    y: float
    index: int
    kind: Kind = "marker"
    label: str = ""
    faint: bool = False
    handle: int | None = None
    """The index that an edit of this pin reports, if not `index`."""
    hint: str = ""
    legend: str = ""
    color: str | None = None
    """In place of the marker's own."""
    letter: str = ""
    """Of a forced choice's place."""
    hollow: bool = False
    """Only an outline, so that it hides no placements."""
    urgency: float = 0
    """Where labels are crowded, those with more of it are placed first."""

    @property
    def style(self) -> PinStyle:
        glyph = marker_glyph(self.index)
        color, number = self.color or glyph.color, str(self.index + 1)
        match self.kind:
            case "person":
                return PinStyle(glyph.shape, 3.2, color, "white", 0.9)
            case "mode":
                return PinStyle(glyph.shape, 5.5, "none", color, 1.8)
            case "mean":
                return PinStyle("cross", 7, "white", INK, 1.3)
            case "cluster":
                return PinStyle("circle", 13, "none", "#06b6d4", 2.5)
            case "choice":
                return PinStyle("circle", 9, "#ffffffaa", INK, 1.5, text=self.letter, text_color=INK)
            case "contour":
                return PinStyle("circle", 1, INK, INK, 0.4)
            case "model":
                return PinStyle(STARS[self.index % len(STARS)], 12, SERIES[self.index % len(SERIES)], "white", 1.3)
        if self.hollow:
            return PinStyle(glyph.shape, 13, "none", ACCENT if self.kind == "guess" else INK, 2, self.faint)
        if self.faint or self.kind == "guess":
            return PinStyle(
                glyph.shape, 11, "#ffffffaa" if self.faint else "white", color, 2.4, self.faint, number, color
            )
        return PinStyle(glyph.shape, 11, color, "white", 2.2, text=number)


@dataclass(frozen=True, eq=False)
class Shade:
    """(rows, columns, 4) uint8 RGBA, stretched over `box`: x0, y0, x1, y1 in the picture's pixels."""

    rgba: np.ndarray
    box: tuple[float, float, float, float]

    @classmethod
    def glow(cls, density: Density, index: int) -> Shade:
        """A marker's colour, the more opaque the denser."""
        rgba = np.empty((*density.mass.shape, 4), np.uint8)
        rgba[..., :3] = ImageColor.getrgb(marker_glyph(index).color)
        rgba[..., 3] = 215 * (density.mass / density.mass.max()) ** 0.6
        return cls(rgba, density.box)

    @classmethod
    def outside(cls, mask: np.ndarray) -> Shade:
        """Dims all but a picture's (height, width) mask, and draws a line round that."""
        size = mask.shape[1], mask.shape[0]
        small = Image.fromarray(mask.astype(np.uint8) * 255).reduce(-(-max(size) // _MASK_SIDE))
        inside = np.asarray(small) > 127
        around = np.pad(inside, 1, "edge")
        edge = ~inside & (around[:-2, 1:-1] | around[2:, 1:-1] | around[1:-1, :-2] | around[1:-1, 2:])
        return cls(_MASK_COLORS[2 * edge + inside], (0, 0, *size))

    @classmethod
    def heat(cls, heatmap: np.ndarray, picture: Picture) -> Shade:
        """Values from 0 to 1 over the whole picture, on the one scale that all heatmaps share."""
        return cls(HEAT_COLORS[np.round(255 * np.sqrt(heatmap.clip(0, 1))).astype(int)], (0, 0, *picture.size))


@dataclass(frozen=True, eq=False)
class Panel:
    """Shades lie on the picture and pins on those, each in order."""

    picture: Picture
    pins: Sequence[Pin] = ()
    title: str = ""
    shades: Sequence[Shade] = ()


@dataclass(frozen=True, eq=False)
class Sheet:
    """Rows of panels. Under them go the legend, a colour bar if there are `heat_words` for it, and the `note`."""

    rows: Sequence[Sequence[Panel]]
    title: str = ""
    note: str = ""
    heat_words: str = ""
    simulated: bool = False

    @property
    def panels(self) -> list[Panel]:
        return [panel for row in self.rows for panel in row]

    @property
    def legend(self) -> dict[str, PinStyle]:
        return {pin.legend: pin.style for panel in self.panels for pin in panel.pins if pin.legend}


def pins_at(view: View, markers: Markers, kind: Kind = "marker", labels: Sequence[str] = ()) -> list[Pin]:
    return [
        Pin(x, y, index, kind, labels[index] if labels else "", hidden)
        for index, ((x, y), hidden) in enumerate(
            zip(markers.pixels.tolist(), view.hides(markers).tolist(), strict=True)
        )
    ]


def source_panel(result: MarkerMap, title: str = "Source") -> Panel:
    source = result.problem.source
    return Panel(source.display, pins_at(source, result.problem.markers), title)


UNSURE = 0.5
UNSURE_WORDS = '"Unsure" marks an answer that is more likely than not to be off by a tenth of the object or more.'


def target_panel(result: MarkerMap, title: str = "Target") -> Panel:
    """The model's answers and, if it gives them, its densities, their modes, and the chance of "no analogy"."""
    target, densities = result.problem.target, list(enumerate(result.densities or ()))
    modes = [
        Pin(x, y, index, "mode")
        for index, density in densities
        for x, y in density.modes(at_least=0.25)[:_MODES].tolist()
    ]
    answers = pins_at(target, result.prediction.markers, "answer")
    for index, chance in enumerate([] if result.no_analogy is None else result.no_analogy.tolist()):
        words = f"no analogy {chance:.0%}"
        label = words if len(answers) <= _FEW or chance >= _NOTABLE else ""
        answers[index] = replace(answers[index], label=label, hint=words, urgency=chance)
    for index in np.flatnonzero(result.confidence < UNSURE).tolist() if result.confidence is not None else ():
        pin = answers[index]
        label = ", ".join(filter(None, ["unsure", pin.label])) if len(answers) <= _FEW else pin.label
        answers[index] = replace(pin, label=label, hint=", ".join(filter(None, ["unsure", pin.hint])))
    return Panel(
        target.display,
        [*modes, *answers],
        title,
        [Shade.glow(each, index) for index, each in densities],
    )


def jpeg(picture: Picture, side: int = _SHOWN_SIDE) -> bytes:
    """The picture at a size for screens, encoded once."""
    encoded = _jpegs.setdefault(picture, {})
    if side not in encoded:
        image = Image.fromarray(picture.pixels)
        image.thumbnail((side, side))
        image.save(file := io.BytesIO(), "JPEG", quality=92, subsampling=0)
        encoded[side] = file.getvalue()
    return encoded[side]


def png(rgba: np.ndarray) -> bytes:
    Image.fromarray(rgba).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def png_url(rgba: np.ndarray) -> str:
    return data_url(png(rgba), "image/png")


def data_url(data: bytes, mimetype: str) -> str:
    return f"data:{mimetype};base64,{base64.b64encode(data).decode()}"


def credit(result: MarkerMap) -> str:
    """What made an answer, for a caption."""
    encoder = result.encoder
    return f"Model: {result.label}. Encoder: {encoder}." if encoder else f"Model: {result.label}."
