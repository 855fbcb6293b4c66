"""A fit of a model's settings."""

from __future__ import annotations

from typing import TYPE_CHECKING

import plotly.graph_objects as go

from visipam.plots.labels import escaped
from visipam.plots.style import SERIES, finish

if TYPE_CHECKING:
    from visipam.evaluation.fitting import SettingsFit


def loss(fit: SettingsFit, setting: str, *, simulated: bool) -> go.Figure:
    """The least loss at each value that was tried, and under it the estimate with its interval."""
    curve = fit.losses.groupby(fit.tried[setting]).min()
    row, figure = fit.parameters.set_index("setting").loc[setting].to_dict(), go.Figure()
    figure.add_scatter(x=curve.index, y=curve, mode="lines+markers", line={"color": SERIES[0]}, name="values tried")
    figure.add_scatter(
        x=[row["estimate"]],
        y=[-0.05 * curve.max()],
        mode="markers",
        marker={"color": SERIES[1], "symbol": "diamond", "size": 10},
        error_x={"array": [row["high"] - row["estimate"]], "arrayminus": [row["estimate"] - row["low"]]},
        name="estimate, with its 95% interval",
    )
    figure.update_layout(xaxis_title=escaped(setting), yaxis_title="Loss a response, above the least")
    return finish(figure, simulated=simulated, height=320)
