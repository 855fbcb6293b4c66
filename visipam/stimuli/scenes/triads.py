"""The triad task's figures as a scene: three in a row, each drawn from six attributes with values from 1 to 4."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.stimuli.picture import Picture
from visipam.stimuli.scenes import Figure, Scene, Size
from visipam.stimuli.styles import GROUND

DIMENSIONS = ("size", "shape", "color", "short_axis", "long_axis", "regularity")
CATEGORY = "triad"
"""Of such a scene among a study's objects."""
NAMES = ("left", "middle", "right")
FILLS = ("#ffffff", "#a0a0a0", "#505050", "#000000")
LONG_AXIS, SHORT_AXIS = "#e69f00", "#0099e6"
SPACING = 1.15
"""From one figure's centre to the next, in the units of `outline`."""

_RADII = (0.17, 0.25, 0.33, 0.41)
_CORNERS = (120, 6, 4, 3)
_TILE, _TILE_UNITS = 480, 1.5
"""A figure is drawn on a square of so many pixels, and units."""
_WIDTH_UNITS = 3.9
_READ_AT, _READ_UNITS, _MOST_ERROR = 80, 1.0, 18
"""A figure is read from so many pixels and units a side, and may differ from its likeness by so many grey levels."""
_READ_TOGETHER = (("size", "shape", "color"), ("shape", "regularity"), ("short_axis",), ("long_axis",))


def outline(size: int, shape: int, regularity: int) -> np.ndarray:
    """Points in the complex plane: a polygon with its base level, more ragged as `regularity` rises."""
    angles, side = np.linspace(0, 2 * np.pi, 241), 2 * np.pi / _CORNERS[shape - 1]
    polygon = np.cos(side / 2) / np.cos((angles + side / 2) % side - side / 2)
    ragged = 1 + 0.035 * (regularity - 1) * (np.sin(7 * angles) + np.sin(11 * angles + 1))
    return _RADII[size - 1] * np.cos(side / 2) ** -0.4 * polygon * ragged * np.exp(1j * (angles - np.pi / 2))


def axes(size: int, short_axis: int, long_axis: int) -> list[tuple[complex, str]]:
    """For each of the two lines through a figure's centre: one of its ends, and its colour."""
    lines = (long_axis, 90, 0.55, LONG_AXIS), (short_axis, 0, 0.3, SHORT_AXIS)
    return [
        (length * _RADII[size - 1] * np.exp(1j * np.radians(start - 25 * (value - 1))), colour)
        for value, start, length, colour in lines
    ]


def scene(figures: Sequence[Mapping[str, int]], size: Size) -> Scene:
    """An attribute that is left out is 1."""
    share = min(_TILE_UNITS / _WIDTH_UNITS, size[1] / size[0])
    drawn = [_drawn([each.get(name, 1) for name in DIMENSIONS]) for each in figures]
    xs = 0.5 + np.array([-1, 0, 1]) * SPACING * share / _TILE_UNITS
    return Scene({name: Figure(each, x, 0.5, share) for name, each, x in zip(NAMES, drawn, xs, strict=True)}, size)


def _drawn(values: Sequence[int]) -> Image.Image:
    def pixels(points: np.ndarray) -> list[tuple[float, float]]:
        points = (points.conj() / _TILE_UNITS + 0.5 + 0.5j) * _TILE
        return list(zip(points.real.tolist(), points.imag.tolist(), strict=True))

    size, shape, color, short_axis, long_axis, regularity = values
    image = Image.new("RGBA", (_TILE, _TILE))
    pen, edge = ImageDraw.Draw(image), pixels(outline(size, shape, regularity))
    pen.polygon(edge, FILLS[color - 1])
    pen.line(edge, "#000000", 4, "curve")
    for end, colour in axes(size, short_axis, long_axis):
        pen.line(pixels(np.array([-end, end])), colour, 7)
    return image


def read(picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    """The (3, 6) attributes and the (3, 2) centres of the figures in a picture of `scene`, at any scale.

    Each figure is drawn again with other values until it looks the same.
    """
    from scipy import ndimage

    on_axis = np.abs(picture.pixels.astype(int) - ImageColor.getrgb(LONG_AXIS)).max(-1) < 50
    pieces, count = ndimage.label(ndimage.maximum_filter(on_axis, max(picture.size) // 40))
    if count == len(NAMES):
        centres = np.array(sorted(each[::-1] for each in ndimage.center_of_mass(on_axis, pieces, [1, 2, 3]))) + 0.5
        reach = np.ptp(centres[:, 0]) / (2 * SPACING) * _READ_UNITS / 2
        image = Image.fromarray(picture.pixels)
        values, errors = zip(*(_likest(_close_up(image, centre, reach)) for centre in centres), strict=True)
        if max(errors) < _MOST_ERROR:
            return np.array(values), centres
    raise UserError("This picture is not a triad as visiPAM draws one: three figures in a row, upright and unmirrored.")


def _close_up(image: Image.Image, centre: np.ndarray, reach: float) -> np.ndarray:
    box = (*(centre - reach).tolist(), *(centre + reach).tolist())
    large = image.transform((4 * _READ_AT,) * 2, Image.Transform.EXTENT, box, Image.Resampling.BILINEAR)
    return np.asarray(large.reduce(4), np.float32)


@memoized
def _template(values: tuple[int, ...]) -> np.ndarray:
    image = Image.new("RGB", (_TILE, _TILE), (GROUND,) * 3)
    image.paste(drawn := _drawn(values), mask=drawn)
    return _close_up(image, np.full(2, _TILE / 2), _TILE / _TILE_UNITS * _READ_UNITS / 2)


def _likest(seen: np.ndarray) -> tuple[tuple[int, ...], float]:
    from scipy import ndimage

    def error(values: tuple[int, ...]) -> float:
        return float(np.abs(_template(values) - seen).mean())

    best = (1,) * len(DIMENSIONS)
    for together in _READ_TOGETHER:
        options = [range(1, 5) if name in together else [value] for name, value in zip(DIMENSIONS, best, strict=True)]
        best = min(itertools.product(*options), key=error)
    return best, float(np.abs(ndimage.gaussian_filter(_template(best) - seen, (2, 2, 0))).max())
