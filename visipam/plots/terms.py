"""A small heatmap for each term that chose a marker's answer."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from visipam.models.engine import readout
from visipam.models.protocol import Explanation
from visipam.plots.panels import Panel, Pin, Shade, Sheet

if TYPE_CHECKING:
    from visipam.models.map_markers import MarkerMap

_ACROSS = 4
_FLAT = 1e-3
"""A term whose log-odds vary by less than this favours no place."""


def heatmaps(result: MarkerMap, explanation: Explanation, index: int) -> Sheet:
    """For the marker with this index, strongest contribution first. Each heatmap is that term's density on its own."""
    assert explanation.terms is not None and explanation.maps is not None
    pixels, values = explanation.maps.pixels[index], explanation.maps.values[index]
    (x, y), (rival_x, rival_y) = result.pixels[index].tolist(), explanation.maps.rivals[index].tolist()
    pins = [Pin(rival_x, rival_y, index, "mode", hint="the rival"), Pin(x, y, index, "answer")]
    rows = explanation.terms[explanation.terms["marker"] == index + 1].sort_values("contribution", ascending=False)
    blur, panels = 0.02 * float(np.ptp(pixels, axis=0).max()) + 0.1, []
    for term, contribution in zip(rows["term"], rows["contribution"], strict=True):
        if term in values and np.ptp(values[term]) > _FLAT:
            chances = np.exp(values[term] - values[term].max())
            density = readout.Densities([partial(readout.as_given, pixels, chances - chances.min(), blur)])[0]
            title = f"{term.replace('_', ' ')}: {contribution:+.1f}"
            panels.append(Panel(result.problem.target.display, pins, title, [Shade.glow(density, index)]))
    return Sheet([panels[start : start + _ACROSS] for start in range(0, len(panels), _ACROSS)])
