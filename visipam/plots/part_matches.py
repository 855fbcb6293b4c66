"""Two pictures side by side, with a line for each matched part: the paper's Figure 2."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from visipam.plots.labels import escaped
from visipam.plots.panels import data_url, jpeg
from visipam.plots.style import INK, SERIES, finish
from visipam.stimuli.picture import Picture

_GAP, _MARGIN = 0.04, 0.2


def part_matches(
    pictures: Sequence[Picture], points: Sequence[np.ndarray], names: Sequence[str], given: np.ndarray
) -> go.Figure:
    """Both sides' (N, 2) points are in the order of `names`, and target part k was given the name `given[k]`."""
    crops, places = [], []
    for picture, own in zip(pictures, points, strict=True):
        reach = max(_MARGIN * np.ptp(own, axis=0).max(), 16)
        x0, y0 = corner = (own.min(0) - reach).clip(0).astype(int)
        x1, y1 = (own.max(0) + reach).astype(int)
        crops.append(Picture(picture.pixels[y0:y1, x0:x1]))
        places.append(own - corner)
    words = [(names[taken], f"{name}, taken for {names[taken]}") for name, taken in zip(names, given, strict=True)]
    return joined(crops, [places[0][given], places[1]], given == np.arange(len(given)), words)


def joined(
    pictures: Sequence[Picture], points: Sequence[np.ndarray], right: np.ndarray, words: Sequence[tuple[str, str]]
) -> go.Figure:
    """N lines between both sides' (N, 2) points. `words` are shown on pointing at either end."""
    figure, left, places = go.Figure(), 0.0, []
    for picture, own in zip(pictures, points, strict=True):
        width, height = picture.size
        box = {"x": left, "y": 0, "sizex": width / height, "sizey": 1, "xref": "x", "yref": "y", "sizing": "stretch"}
        figure.add_layout_image(source=data_url(jpeg(picture), "image/jpeg"), layer="below", **box)
        places.append(own / height + (left, 0))
        left += width / height + _GAP
    for name, chosen, color, dash, symbol in (
        ("Right", right, SERIES[4], "solid", "circle"),
        ("Wrong", ~right, SERIES[5], "dash", "diamond"),
    ):
        parts = np.flatnonzero(chosen).tolist()
        ends = np.stack([places[0][parts], places[1][parts], np.full((len(parts), 2), np.nan)], 1)
        figure.add_scatter(
            x=ends[..., 0].ravel(),
            y=ends[..., 1].ravel(),
            name=f"{name} ({len(parts)})",
            mode="lines+markers",
            line={"color": color, "dash": dash, "width": 2},
            marker={"size": 10, "symbol": symbol, "line": {"color": INK, "width": 1}},
            hovertext=[escaped(text) for part in parts for text in (*words[part], "")],
            hoverinfo="text",
        )
    figure.update_xaxes(range=[0, left - _GAP], visible=False, constrain="domain")
    figure.update_yaxes(range=[1, 0], visible=False, constrain="domain", scaleanchor="x")
    legend = {"orientation": "h", "x": 0.5, "xanchor": "center", "y": 1, "yanchor": "bottom"}
    return finish(figure, height=460).update_layout(showlegend=True, legend=legend)
