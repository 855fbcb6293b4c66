"""The triad task's figures, drawn from their six attributes, and the answers of SMERF and PAM."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from visipam.plots.style import ACCENT, INK, finish
from visipam.smerf.problem import Problem
from visipam.stimuli.scenes.triads import FILLS, SPACING, axes, outline

NAMES = (("A", "B", "C"), ("X", "Y", "Z"))
"""What the source's and the target's figures are called."""
MUTED = "#9ca3af"
ROWS = (1.35, 0.0)


def _centre(side: int, figure: int) -> complex:
    return complex(SPACING * figure, ROWS[side])


def _line(points: Sequence[complex] | np.ndarray, **style: object) -> go.Scatter:
    return go.Scatter(x=np.real(points).round(4), y=np.imag(points).round(4), mode="lines", hoverinfo="skip", **style)


def _figure(centre: complex, values: np.ndarray, certain: bool) -> list[go.Scatter]:
    size, shape, color, short_axis, long_axis, regularity = values.tolist()
    edge = {"color": INK, "width": 2} if certain else {"color": ACCENT, "width": 3, "dash": "dot"}
    traces = [_line(centre + outline(size, shape, regularity), fill="toself", fillcolor=FILLS[color - 1], line=edge)]
    for reach, ink in axes(size, short_axis, long_axis):
        traces.append(_line([centre - reach, centre + reach], line={"color": ink, "width": 3}))
    return traces


def figure_sets(
    problem: Problem, pointed: int, values: np.ndarray | None = None, objects: Sequence[int] = ()
) -> go.Figure:
    """Both sets, with `objects` as arrows. A figure in doubt is a question mark until `values` say how it was seen.

    A click on a figure reports its name as `customdata`.
    """
    figure = go.Figure()
    certain = (problem.evidence.max(-1) == 1).all(-1)
    drawn = problem.evidence.argmax(-1) + 1 if values is None else values
    for side, index in np.ndindex(certain.shape):
        centre, chosen = _centre(side, index), (side, index) == (0, pointed)
        if values is not None or certain[side, index]:
            figure.add_traces(_figure(centre, drawn[side, index], certain[side, index]))
        else:
            figure.add_annotation(x=centre.real, y=centre.imag, text="?", showarrow=False, font_size=56)
        figure.add_annotation(
            x=centre.real,
            y=centre.imag + (-0.58 if side else 0.62),
            text=f"<b>▼ {NAMES[side][index]}</b>" if chosen else NAMES[side][index],
            showarrow=False,
            font={"size": 18, "color": ACCENT if chosen else INK},
        )
    for source, target in enumerate(objects):
        start, end = _centre(0, source) - 0.46j, _centre(1, target) + 0.5j
        tail = {"ax": start.real, "ay": start.imag, "axref": "x", "ayref": "y"}
        color, width = (ACCENT, 3) if source == pointed else (MUTED, 1.5)
        figure.add_annotation(x=end.real, y=end.imag, text="", arrowhead=2, arrowcolor=color, arrowwidth=width, **tail)
    centres = np.array([_centre(*place) for place in np.ndindex(certain.shape)])
    hidden = {"marker": {"opacity": 0}}
    figure.add_scatter(
        x=centres.real,
        y=centres.imag,
        customdata=np.ravel(NAMES),
        mode="markers",
        marker={"size": 100, "opacity": 0},
        selected=hidden,
        unselected=hidden,
        hoverinfo="none",
    )
    figure.update_xaxes(visible=False, range=[-0.6, 2 * SPACING + 0.6], fixedrange=True)
    figure.update_yaxes(visible=False, range=[-0.7, ROWS[0] + 0.75], scaleanchor="x", fixedrange=True)
    return finish(figure, height=440).update_layout(showlegend=False, margin_t=10)


def pam_sweep(alphas: Sequence[float], strengths: np.ndarray, alpha: float) -> go.Figure:
    """`strengths[α, target]` for one source figure."""
    figure = go.Figure()
    for name, column, dash in zip(NAMES[1], strengths.T, ("dot", "solid", "dash"), strict=True):
        figure.add_scatter(x=alphas, y=column, name=f"figure {name}", mode="lines", line={"dash": dash, "width": 3})
    figure.add_vline(alpha, line={"color": INK, "width": 1}, opacity=1)
    figure.update_xaxes(title="α, from relational (0) to literal (1)", range=[0, 1])
    figure.update_yaxes(title="Mapping strength", range=[-0.03, 1.03])
    return finish(figure, height=250).update_layout(legend={"orientation": "h", "y": 1.25})


def shift(moving: pd.DataFrame, fixed: pd.DataFrame) -> go.Figure:
    """Two tables from `relational_shift`: one whose prior moves, and the same trials with it fixed."""
    figure = go.Figure()
    for name, answers, column, line in (
        ("Relational answers, prior moving", moving, "relational", {"color": ACCENT, "width": 3}),
        ("Mean prior", moving, "prior", {"color": ACCENT, "dash": "dot"}),
        ("Relational answers, prior fixed", fixed, "relational", {"color": MUTED}),
    ):
        means = answers.groupby("trial")[column].mean()
        figure.add_scatter(x=means.index, y=means, name=name, line=line, mode="lines")
    figure.update_xaxes(title="Trial").update_yaxes(range=[0, 1.03], tickformat=".0%")
    return finish(figure, simulated=True, height=380).update_layout(legend={"orientation": "h", "y": -0.2})
