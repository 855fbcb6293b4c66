"""Paints a sheet for the screen, as plain SVG with tooltips.

A browser takes several times as long to draw the same with Plotly, and people page through hundreds of items.
"""

import textwrap
from collections.abc import Sequence
from html import escape

import numpy as np

from visipam.plots.glyphs import CORNERS
from visipam.plots.panels import HEAT_COLORS, HEAT_TICKS, Panel, PinStyle, Sheet, data_url, jpeg, png_url
from visipam.plots.pin_labels import FONT_SIZE, place_labels, text_width
from visipam.plots.style import INK, MUTED, SIMULATED
from visipam.stimuli.picture import Picture

_GAP, _LINE, _LEADING, _LETTER, _BAR = 8, 24, 18, 7.5, 240
_SHARPNESS = 2
"""A picture's pixels to each of the sheet's, at most."""


def svg(sheet: Sheet, width: int = 1000) -> str:
    """Text and pins keep their size whatever the `width`. All text is escaped."""
    columns = max(map(len, sheet.rows), default=1)
    room = (width - _GAP * (columns - 1)) / columns
    page, top = _Page(width, room), 0.0
    for row in sheet.rows:
        lines = max(len(_wrapped(panel.title, room)) for panel in row)
        top += _LINE + _LEADING * (lines - 1) if lines else 0
        top += max(page.panel(panel, column * (room + _GAP), top) for column, panel in enumerate(row)) + _GAP
    if sheet.legend:
        top = page.legend(sheet.legend, top)
    if sheet.heat_words:
        page.colour_bar(sheet.heat_words, top)
        top += _LINE + _GAP
    for line in _wrapped(sheet.note, width * 15 / 13):
        page.text(0, top + 14, line, f'font-size="13" fill="{MUTED}"')
        top += _LEADING
    if sheet.simulated:
        page.text(width, top + 12, "Simulated participants", f'fill="{SIMULATED}" text-anchor="end"')
        top += _LINE - _GAP
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top:.0f}" role="img" '
        f'aria-label="{escape(sheet.title)}" font-family="sans-serif" font-size="15" fill="{INK}">'
        f"<defs>{page.definitions()}</defs>{''.join(page.parts)}</svg>"
    )


def _wrapped(text: str, room: float) -> list[str]:
    return textwrap.wrap(text, max(int(room / _LETTER * len(text) / (text_width(text) or 1)), 1))


class _Page:
    """What has been drawn so far. A picture or a style is defined once, however often it is used."""

    def __init__(self, width: int, room: float) -> None:
        self.width, self.room = width, room
        self.parts: list[str] = []
        self.pictures: dict[Picture, str] = {}
        self.styles: dict[PinStyle, str] = {}

    def panel(self, panel: Panel, left: float, top: float) -> float:
        """Returns its height."""
        size = panel.picture.size
        scale, key = self.room / max(size), self.pictures.setdefault(panel.picture, f"picture{len(self.pictures)}")
        for above, line in enumerate(_wrapped(panel.title, self.room)[::-1]):
            self.text(left, top - 7 - _LEADING * above, line)
        self.parts.append(f'<use href="#{key}" x="{left:.1f}" y="{top:.1f}"/>')
        for shade in panel.shades:
            x0, y0, x1, y1 = np.multiply(shade.box, scale)
            self.parts.append(_image(png_url(shade.rgba), (left + x0, top + y0, x1 - x0, y1 - y0)))
        pixels = np.clip(np.reshape([(pin.x, pin.y) for pin in panel.pins], (-1, 2)), 0, size)
        places = ((left, top) + scale * pixels).tolist()
        for number, label in place_labels(panel, scale * size[0]).items():
            (x, y), end, level = places[number], left + scale * label.x, top + scale * label.y
            for paint in ('stroke="white" stroke-width="3"', f'stroke="{INK}"'):
                self.parts.append(f'<path d="M{x:.1f},{y:.1f} {end:.1f},{level:.1f}" {paint}/>')
            attributes = (
                f'font-size="{FONT_SIZE}" stroke="white" stroke-width="4" stroke-linejoin="round" paint-order="stroke"'
            )
            anchor, gap = ("start", 3) if label.rightward else ("end", -3)
            self.text(end + gap, level + 4, label.text, f'{attributes} text-anchor="{anchor}"')
        for pin, (x, y) in zip(panel.pins, places, strict=True):
            self.mark(pin.style, x, y, pin.hint or pin.label)
        return scale * size[1]

    def mark(self, style: PinStyle, x: float, y: float, hint: str = "") -> None:
        key = self.styles.setdefault(style, f"style{len(self.styles)}")
        self.parts.append(f'<use href="#{key}" x="{x:.1f}" y="{y:.1f}"><title>{escape(hint)}</title></use>')

    def text(self, x: float, y: float, words: str, attributes: str = "") -> None:
        if words:
            self.parts.append(f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{escape(words)}</text>')

    def legend(self, styles: dict[str, PinStyle], top: float) -> float:
        """Returns its bottom."""
        x, y = 0.0, top + _LINE / 2
        for name, style in styles.items():
            length = 50 + _LETTER * len(name)
            x, y = (0.0, y + _LINE + 4) if x and x + length > self.width else (x, y)
            self.mark(style, x + 15, y)
            self.text(x + 33, y + 5, name)
            x += length
        return y + _LINE

    def colour_bar(self, words: str, top: float) -> None:
        self.parts.append(_image(png_url(HEAT_COLORS[None]), (0, top, _BAR, 14)))
        for label, along in HEAT_TICKS.items():
            self.text(_BAR * along + 10, top + 28, label, 'font-size="12" text-anchor="end"')
        self.text(_BAR + 20, top + 12, words, 'font-size="14"')

    def definitions(self) -> str:
        defined = [f'<g id="{key}">{_glyph(style)}</g>' for style, key in self.styles.items()]
        for picture, key in self.pictures.items():
            url = data_url(jpeg(picture, round(_SHARPNESS * self.room)), "image/jpeg")
            size = np.multiply(picture.size, self.room / max(picture.size))
            defined.append(f'<g id="{key}">{_image(url, (0, 0, *size))}</g>')
        return "".join(defined)


def _glyph(style: PinStyle) -> str:
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in (style.radius * CORNERS[style.shape]).tolist())
    dashes = "4 3" if style.dashed else "none"
    paint = f'fill="{escape(style.fill)}" stroke="{escape(style.stroke)}" stroke-width="{style.stroke_width}"'
    number = f'fill="{escape(style.text_color)}" font-size="12" font-weight="700" text-anchor="middle"'
    casing = f'fill="none" stroke="{style.casing}" stroke-width="{style.casing_width:.2f}"'
    layers = casing, f'{paint} stroke-dasharray="{dashes}"'
    shape = "".join(f'<polygon points="{corners}" {each} stroke-linejoin="round"/>' for each in layers)
    return f'{shape}<text y="4.2" {number}>{escape(style.text)}</text>' if style.text else shape


def _image(url: str, place: Sequence[float]) -> str:
    box = 'x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"'.format(*place)
    return f'<image {box} preserveAspectRatio="none" href="{url}"/>'
