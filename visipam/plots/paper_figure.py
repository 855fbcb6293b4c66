"""Paints a sheet for print: lettered panels at a journal's width, with text that stays editable."""

import io
import itertools
import string
import textwrap
from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from PIL import Image

from visipam.errors import UserError
from visipam.plots.glyphs import CORNERS
from visipam.plots.panels import HEAT_COLORS, HEAT_TICKS, Panel, Pin, PinStyle, Sheet
from visipam.plots.pin_labels import FONT_SIZE, place_labels
from visipam.plots.style import INK, MUTED, SIMULATED

FORMATS = ("png", "svg", "pdf")
ONE_COLUMN, TWO_COLUMNS = 3.5, 7.2
"""A journal's widths, in inches."""
_DPI, _FONT = 300, "DejaVu Sans"
_POINTS = 0.42
"""To a screen pixel."""
_GAP, _LINE, _LETTERS = 0.06, 0.135, 17
"""Inches between panels and to a line of text, and letters to an inch."""
_KEY = {
    "faint": "Dashed: hidden or uncertain.",
    "mode": "Shading: the model's density, with its modes in outline.",
    "guess": "White: the visitor's answer.",
    "hollow": "Dark outline: the model's answer. Blue: any answer of the visitor's.",
    "person": "Dots: participants.",
}


def paper_figure(sheet: Sheet, file_format: str, width: float = TWO_COLUMNS) -> bytes:
    """PNG at 300 dots an inch, SVG or PDF, `width` inches wide. Pins that the legend lacks get a key in words."""
    figure, top, letters = Figure(figsize=(width, 1)), 0.0, _letters()
    boxes: list[tuple[Any, tuple[float, float, float, float]]] = []

    def add(left: float, across: float, down: float) -> Any:
        boxes.append((figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[]), (left, top, across, down)))
        return boxes[-1][0]

    for row in sheet.rows:
        aspects = np.clip([np.divide(*panel.picture.size) for panel in row], 0.5, 2.5)
        height = min((width - _GAP * (len(row) - 1)) / aspects.sum(), width)
        widths = aspects * height
        titles = [
            textwrap.fill(f"({next(letters)}) {panel.title}", max(int(_LETTERS * across), 1))
            for panel, across in zip(row, widths, strict=True)
        ]
        top += _LINE * max(title.count("\n") + 1 for title in titles) + _GAP
        for panel, title, across, right in zip(row, titles, widths, np.cumsum(widths + _GAP) - _GAP, strict=True):
            _draw(
                add(right - across, across, height), panel, title, min(across, height * np.divide(*panel.picture.size))
            )
        top += height
    if legend := sheet.legend:
        columns = max(int(_LETTERS * width / (max(map(len, legend)) + 6)), 1)
        height = 1.3 * _LINE * -(-len(legend) // columns) + _GAP
        _legend(add(0, width, height), legend, columns)
        top += height
    if sheet.heat_words:
        top += _GAP
        _colour_bar(add(0, 1.3, 0.08))
        top += 0.08 + _LINE
    shown = {_keyed_as(pin) for panel in sheet.panels for pin in panel.pins if not pin.legend}
    words = [sheet.heat_words and f"{sheet.heat_words}.", sheet.note, *(_KEY[kind] for kind in _KEY if kind in shown)]
    for text, color in ((" ".join(words), MUTED), ("Simulated participants" if sheet.simulated else "", SIMULATED)):
        if lines := textwrap.wrap(text.strip(), int(1.15 * _LETTERS * width)):
            height = _LINE * len(lines)
            add(0, width, height).text(0, 0.9, "\n".join(lines), size=6.5, color=color, va="top")
            top += height
    figure.set_figheight(total := top + _GAP)
    for axes, (left, above, across, down) in boxes:
        axes.set_position((left / width, 1 - (above + down) / total, across / width, down / total))
    return figure_file(figure, file_format)


def figure_file(figure: Figure, file_format: str) -> bytes:
    """Any Matplotlib figure as a file. Its text is taken literally, in whichever installed fonts have its letters."""
    if file_format not in FORMATS:
        raise UserError(f"A figure is saved as .png, .svg or .pdf, not .{file_format}.")
    texts = figure.findobj(Text)
    families = _fonts_for("".join(text.get_text() for text in texts))
    for text in texts:
        text.set(fontfamily=families, parse_math=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(file := io.BytesIO(), format=file_format, dpi=_DPI)
    return file.getvalue()


def _keyed_as(pin: Pin) -> str:
    return "hollow" if pin.hollow else "faint" if pin.faint else pin.kind


def _fonts_for(text: str) -> list[str]:
    lacking = {ord(letter) for letter in text if letter.isprintable()}
    families: list[str] = []
    fonts = (font for font in font_manager.fontManager.ttflist if not font.name.startswith("Last Resort"))
    for name in dict.fromkeys([_FONT, *(font.name for font in fonts)]):
        if not lacking:
            break
        file = font_manager.findfont(font_manager.FontProperties(family=[name]))
        if found := lacking & font_manager.get_font(file).get_charmap().keys():
            lacking, families = lacking - found, [*families, name]
    return families or [_FONT]


def _letters() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_lowercase, repeat=length))


def _draw(axes: Any, panel: Panel, title: str, inches: float) -> None:
    width, height = panel.picture.size
    image = Image.fromarray(panel.picture.pixels)
    image.thumbnail((2000, 2000))
    axes.imshow(image, extent=(0, width, height, 0))
    for shade in panel.shades:
        x0, y0, x1, y1 = shade.box
        axes.imshow(shade.rgba, extent=(x0, x1, y1, y0), interpolation="bilinear")
    for style, run in itertools.groupby(panel.pins, lambda pin: pin.style):
        places = np.clip([(pin.x, pin.y) for pin in run], 0, (width, height))
        dashes = "--" if style.dashed else "-"
        marker, size = _marker(style)
        paint = {"facecolors": style.fill, "edgecolors": style.stroke, "linewidths": _POINTS * style.stroke_width}
        casing = {"facecolors": "none", "edgecolors": style.casing, "linewidths": _POINTS * style.casing_width}
        for layer in (casing, paint | {"linestyles": dashes}):
            axes.scatter(*places.T, size**2, marker=marker, zorder=3, clip_on=False, **layer)
        for place in places:
            if style.text:
                middle = {"ha": "center", "va": "center_baseline"}
                axes.text(*place, style.text, size=5.5, weight="bold", color=style.text_color, zorder=4, **middle)
    for number, label in place_labels(panel, 72 * inches / _POINTS).items():
        line = [panel.pins[number].x, label.x], [panel.pins[number].y, label.y]
        axes.plot(*line, color=INK, lw=_POINTS, path_effects=[withStroke(linewidth=3 * _POINTS, foreground="white")])
        box = {"boxstyle": "round,pad=0.2", "facecolor": "white", "edgecolor": "none"}
        beside = {"ha": "left" if label.rightward else "right", "va": "center"}
        axes.text(label.x, label.y, label.text, size=FONT_SIZE * _POINTS, color=INK, bbox=box, **beside)
    axes.set_title(title, loc="left", size=7, color=INK, pad=2.5)
    axes.set(xlim=(0, width), ylim=(height, 0))


def _marker(style: PinStyle) -> tuple[MarkerStyle, float]:
    """With its width in points. Matplotlib scales an outline to fit a square, and its y points up."""
    corners = CORNERS[style.shape] * (1, -1)
    return MarkerStyle(Path([*corners, corners[0]], closed=True)), 2 * _POINTS * style.radius * np.abs(corners).max()


def _legend(axes: Any, styles: dict[str, PinStyle], columns: int) -> None:
    handles = []
    for style in styles.values():
        marker, size = _marker(style)
        paint: dict[str, Any] = {"mfc": style.fill, "mec": style.stroke, "mew": _POINTS * style.stroke_width}
        handles.append(Line2D([], [], linestyle="none", marker=marker, markersize=size, **paint))
    axes.legend(handles, list(styles), loc="center left", ncols=columns, frameon=False, fontsize=6.5, borderaxespad=0)


def _colour_bar(axes: Any) -> None:
    axes.imshow(HEAT_COLORS[None], extent=(0, 1, 0, 1), aspect="auto")
    axes.set_xticks(list(HEAT_TICKS.values()), list(HEAT_TICKS))
    axes.tick_params(labelsize=5.5, length=1.5, pad=1)
