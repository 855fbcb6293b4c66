"""Every object of a collection with its landmarks, on one picture, to check by eye."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from visipam.plots.style import INK, MUTED, SERIES
from visipam.progress import Progress, silent
from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import View

if TYPE_CHECKING:
    from visipam.models.schema.landmarks import Landmarks
    from visipam.models.schema.schema import Schema

SIDE, ACROSS, _LINE = 300, 6, 22
_CAMERAS = [Camera(*angles, 1.7, SIDE, SIDE, 1.55 * SIDE, 1.55 * SIDE) for angles in ((300, 25), (120, -25))]
"""From opposite sides, so that nearly every landmark shows in one."""
COLOURS = {"marked by you": SERIES[0], "carried": SERIES[2], "doubtful": SERIES[5]}
_MOST_NAMED = 120


def contact_sheet(
    objects: Sequence[Shape | Picture], schema: Schema, found: Landmarks, progress: Progress = silent
) -> bytes:
    """A PNG. Shapes are stood up alike, and landmarks are numbered in the order of their names."""
    from matplotlib import font_manager

    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 13)
    views = 1 if schema.members[0].flat else len(_CAMERAS)
    columns = min(ACROSS // views, len(objects))
    key = [f"{number} {name}"[:22] for number, name in enumerate(found.names[:_MOST_NAMED], 1)]
    width = columns * views * SIDE
    in_line = width // 150
    top = _LINE * (2 + -(-len(key) // in_line))
    sheet = Image.new("RGB", (width, top + -(-len(objects) // columns) * (SIDE + _LINE)), "white")
    pen, stances = ImageDraw.Draw(sheet), schema.stances
    for number, (words, colour) in enumerate(COLOURS.items()):
        pen.text((6 + 150 * number, 4), f"● {words}", colour, font)
    for number, words in enumerate(key):
        pen.text((6 + 150 * (number % in_line), 4 + _LINE * (1 + number // in_line)), words, MUTED, font)
    for number, stimulus in enumerate(objects):
        progress(number / len(objects), "Drawing the contact sheet")
        x, y = number % columns * views * SIDE, top + number // columns * (SIDE + _LINE)
        for side, (image, pixels, shown) in enumerate(_views(stimulus, stances[number], found.guesses[number])):
            on_tile = ImageDraw.Draw(image)
            for mark in np.flatnonzero(shown & ~found.missing[number]).tolist():
                colour = list(COLOURS.values())[found.states[number, mark]]
                on_tile.circle(at := pixels[mark].tolist(), 4, colour, "white")
                on_tile.text((at[0] + 5, at[1] - 15), str(mark + 1), colour, font, stroke_width=2, stroke_fill="white")
            sheet.paste(image, (x + side * SIDE, y + _LINE))
        lacking = ", ".join(map(str, np.flatnonzero(found.missing[number]) + 1))
        notes = [*schema.remarks(number), *([f"lacks {lacking}"] if lacking else [])]
        words = "; ".join([PurePath(found.objects[number]).name, *notes])[: 40 * views]
        pen.text((x + 6, y + 4), words, COLOURS["doubtful"] if found.outliers[number] else INK, font)
    sheet.save(packed := io.BytesIO(), "PNG")
    return packed.getvalue()


def _views(
    stimulus: Shape | Picture, stance: np.ndarray, points: np.ndarray
) -> list[tuple[Image.Image, np.ndarray, np.ndarray]]:
    """Pictures of an object, each with the landmarks' pixels and which of them it shows."""
    if isinstance(stimulus, Picture):
        scale = (SIDE - 4) / max(stimulus.size)
        width, height = np.rint(scale * np.array(stimulus.size)).clip(1).astype(int).tolist()
        return [(Image.fromarray(stimulus.pixels).resize((width, height)), scale * points, np.ones(len(points), bool))]
    stood = Shape(stimulus.canonical_vertices @ stance.T, stimulus.faces)
    places = stood.to_canonical(stimulus.to_canonical(points) @ stance.T)
    views = [View(stood, camera, renderer="plain") for camera in _CAMERAS]
    shown = np.array([view.visible(places) for view in views])
    shown[0] |= ~shown.any(0)
    images = (Image.fromarray(view.picture.pixels) for view in views)
    return list(zip(images, (camera.project(places) for camera in _CAMERAS), shown, strict=True))
