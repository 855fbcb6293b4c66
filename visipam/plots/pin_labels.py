"""Where each pin's label goes: inside its picture, and over no other label or large pin."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from visipam.plots.panels import Panel

FONT_SIZE = 12
"""In screen pixels, as are the lengths below."""
_LETTER, _PADDING, _HEIGHT, _LONGEST = 6.6, 12, 20, 32
_LARGE = 9
"""The least radius of a pin that no label may cover."""
_ANGLES = np.radians([0, 180, 30, -30, 150, -150, 60, -60, 120, -120, 80, -80, 100, -100])
_STEPS = np.concatenate(
    [reach * np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) for reach in (17, 30, 48, 72, 105)]
)
"""From a pin to the near end of its label, best first."""


@dataclass(frozen=True)
class Label:
    """Its near end is at (`x`, `y`) in the picture's pixels. From there it runs to the right, or else to the left."""

    text: str
    x: float
    y: float
    rightward: bool


def text_width(text: str) -> float:
    """About how many letters' room a text takes."""
    return sum(1.9 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def place_labels(panel: Panel, shown_width: float) -> dict[int, Label]:
    """By each pin's place in the panel's list, for a picture drawn that many screen pixels wide, or wider.

    The most urgent labels choose first. One is left out only if there is no room anywhere near its pin.
    """
    labelled = sorted((n for n, pin in enumerate(panel.pins) if pin.label), key=lambda n: -panel.pins[n].urgency)
    if not labelled:
        return {}
    scale = shown_width / panel.picture.size[0]
    frame, labels = np.multiply(panel.picture.size, scale), {}
    places = np.clip(scale * np.array([(pin.x, pin.y) for pin in panel.pins]), 0, frame)
    radii = np.array([[pin.style.radius] for pin in panel.pins])
    taken = np.hstack([places - radii, places + radii])[radii[:, 0] >= _LARGE]
    for number in labelled:
        text = panel.pins[number].label
        text = text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
        size, ends = np.array([_PADDING + _LETTER * text_width(text), _HEIGHT]), places[number] + _STEPS
        corners = ends - size * np.column_stack([_STEPS[:, 0] < 0, np.full(len(ends), 0.5)])
        inside = ((corners >= 0) & (corners + size <= frame)).all(1)
        covers = ((corners[:, None] < taken[:, 2:]) & (corners[:, None] + size > taken[:, :2])).all(2).any(1)
        for best in np.flatnonzero(inside & ~covers)[:1]:
            taken = np.vstack([taken, [*corners[best], *corners[best] + size]])
            x, y = (ends[best] / scale).tolist()
            labels[number] = Label(text, x, y, bool(_STEPS[best, 0] > 0))
    return labels
