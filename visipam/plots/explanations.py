"""What each family of terms adds to the dense model, and what knowing the person adds."""

import pandas as pd
import plotly.graph_objects as go

from visipam.plots.style import SERIES, finish


def _bars(table: pd.DataFrame, middle: str, low: str, high: str) -> dict[str, object]:
    return {"array": table[high] - table[middle], "arrayminus": table[middle] - table[low], "color": SERIES[0]}


def losses(table: pd.DataFrame, title: str, *, simulated: bool) -> go.Figure:
    """`table` has one score and one condition."""
    figure = go.Figure()
    bars = _bars(table, "change", "low", "high")
    figure.add_scatter(x=table["change"], y=table["dropped"], error_x=bars, mode="markers", marker_color=SERIES[0])
    figure.update_layout(xaxis_title=f"Change without that family: {title}", yaxis_autorange="reversed")
    return finish(figure, simulated=simulated, height=300)


def gains(table: pd.DataFrame, *, simulated: bool) -> go.Figure:
    figure = go.Figure()
    bars = _bars(table, "distance_gain", "distance_low", "distance_high")
    figure.add_scatter(
        x=table["trials"], y=table["distance_gain"], error_y=bars, mode="lines+markers", line_color=SERIES[0]
    )
    figure.update_layout(
        xaxis={"title": "The person's trials seen", "type": "category"},
        yaxis_title="Gain in the top mode's distance from the person (px)",
    )
    return finish(figure, simulated=simulated, height=380)
