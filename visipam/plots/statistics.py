"""Figures of an analysis: the paper's Figure 5, the item-level scatter, power, and one participant."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from visipam.analysis import design
from visipam.analysis.results import Analysis
from visipam.plots.labels import escaped
from visipam.plots.style import INK, LEGEND_ABOVE, SERIES, finish

TRIM_SD = 2.5
_MODEL_COLORS = ("#12a150", "#9333ea", "#e02424", "#06b6d4", "#8c6d31", "#db2777")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "pentagon", "cross")


def trimmed(values: pd.Series) -> pd.Series:
    """Without what lies more than 2.5 SD from the mean."""
    return values[~((values - values.mean()).abs() > TRIM_SD * values.std())]


def conditions_figure(analysis: Analysis, models: Mapping[str, pd.DataFrame]) -> go.Figure:
    """A violin for each condition, the first factor's levels side by side.

    `models` are `item`, `marker`, `x`, `y`. They are drawn where the measure is spread, which they have too.
    """
    column, unit = analysis.measure.column, analysis.measure.unit
    models = models if column == "distance" else {}
    factors = (*analysis.factors[1:], *analysis.factors[:1])
    conditions, side_by_side = design.cells(factors), len(factors[-1].levels) if factors else 1
    numbers = np.arange(len(conditions))
    positions = numbers + 0.6 * (numbers // side_by_side)
    cells = analysis.cells.dropna(subset=analysis.names)
    cells = cells.assign(cell=design.cell_numbers(factors, cells))
    jitter = np.random.default_rng(0).uniform(-0.14, 0.14, len(cells))[pd.factorize(cells["participant"])[0]]
    cells = cells.assign(position=positions[cells["cell"]] + jitter).sort_values("cell")

    figure = go.Figure(_paired_lines(cells, column, side_by_side))
    for number, rows in cells.groupby("cell"):
        color, at, values = SERIES[number % side_by_side % len(SERIES)], positions[number], rows[column]
        figure.add_violin(
            x0=at, y=trimmed(values), width=0.85, points=False, spanmode="hard", fillcolor=color, opacity=0.3,
            line={"color": color}, hoverinfo="skip", showlegend=False,
        )  # fmt: skip
        figure.add_scatter(
            x=rows["position"], y=values, mode="markers", marker={"color": color, "size": 6}, showlegend=False,
            text=rows["participant"].map(escaped),
            hovertemplate=f"participant %{{text}}: %{{y:.2f}} {unit}<extra></extra>",
        )  # fmt: skip
    people = cells.groupby("cell")[column].agg(["mean", "std"])
    figure.add_scatter(
        x=positions[people.index], y=people["mean"], error_y={"array": people["std"], "color": INK, "width": 5},
        mode="markers", marker={"symbol": "line-ew", "size": 34, "line": {"color": INK, "width": 2.5}},
        name="people: mean ± SD", hovertemplate=f"mean %{{y:.2f}} {unit}<extra></extra>",
    )  # fmt: skip
    for index, (name, points) in enumerate(models.items()):
        scored = analysis.model_scores(points)
        within = [factor for factor in factors if not factor.between and factor.name in scored]
        means = scored["model"].groupby(design.cell_numbers(within, scored)).mean()
        own_cell = design.cell_numbers(within, pd.DataFrame(conditions, columns=[factor.name for factor in factors]))
        marker = {
            "size": 15,
            "color": _MODEL_COLORS[index % 6],
            "symbol": _SYMBOLS[index % 6],
            "line": {"color": "white", "width": 1.5},
        }
        figure.add_scatter(
            x=positions + 0.26 + 0.18 * index / len(models), y=means.reindex(own_cell), mode="markers", marker=marker,
            name=escaped(name), hovertemplate="%{y:.2f} px",
        )  # fmt: skip
    labels = ["<br>".join(map(escaped, levels[::-1])) for levels in conditions]
    names = " / ".join(escaped(factor.name.replace("_", " ")) for factor in factors[::-1])
    figure.update_xaxes(tickvals=positions, ticktext=labels, title=names, automargin=True)
    figure.update_yaxes(title=escaped(analysis.measure.label), rangemode="tozero")
    return finish(figure.update_layout(legend=LEGEND_ABOVE), simulated=analysis.study.simulated, height=480)


def _paired_lines(cells: pd.DataFrame, column: str, side_by_side: int) -> go.Scatter:
    """One trace, broken between participants and between groups of violins."""
    line = cells.groupby(["participant", cells["cell"] // side_by_side], sort=False).ngroup()
    breaks = pd.DataFrame({"line": line.unique()})
    path = pd.concat([cells.assign(line=line), breaks]).sort_values("line", kind="stable")
    style = {"color": "rgba(120,120,120,0.3)", "width": 0.7}
    return go.Scatter(x=path["position"], y=path[column], mode="lines", line=style, hoverinfo="skip", showlegend=False)


def items_figure(analysis: Analysis, name: str, points: pd.DataFrame) -> go.Figure:
    """A dot for each marker: people's distance against the model's. A dot's `customdata` is its item."""
    scored, figure = analysis.model_distances(points), go.Figure()
    first = [factor for factor in analysis.factors if not factor.between and factor.name in scored][:1]
    for index, rows in scored.groupby(design.cell_numbers(first, scored)):
        level, color = (
            escaped(design.level_words(first[0].name, first[0].levels[index]) if first else "markers"),
            SERIES[index % len(SERIES)],
        )
        words = (
            "item "
            + rows["item"]
            + ", "
            + rows["marker"]
            + ": "
            + rows["source_object"]
            + " → "
            + rows["target_object"]
        )
        figure.add_scatter(
            x=rows["distance"], y=rows["model"], mode="markers", name=level, legendgroup=level,
            marker={"color": color, "symbol": _SYMBOLS[index % 6], "size": 8, "opacity": 0.7},
            customdata=rows[["item"]].to_numpy().tolist(), text=words.map(escaped),
            hovertemplate="%{text}<br>people %{x:.1f} px, model %{y:.1f} px<extra></extra>",
        )  # fmt: skip
        if np.ptp(rows["distance"]) > 1e-9:
            ends = rows["distance"].agg(["min", "max"])
            fitted = np.polyval(np.polyfit(rows["distance"], rows["model"], 1), ends)
            figure.add_scatter(
                x=ends,
                y=fitted,
                mode="lines",
                line={"color": color},
                legendgroup=level,
                showlegend=False,
                hoverinfo="skip",
            )
    figure.update_xaxes(title="People's mean distance (px)", rangemode="tozero")
    figure.update_yaxes(title=f"{escaped(name)}: distance (px)", rangemode="tozero")
    return finish(figure.update_layout(legend=LEGEND_ABOVE), simulated=analysis.study.simulated, height=480)


def power_figure(curves: pd.DataFrame, simulated: bool) -> go.Figure:
    """From one effect's rows of `power.curves`: a line for each number of objects."""
    figure = go.Figure()
    for (sources, targets), rows in curves.groupby(["source objects", "target objects"]):
        figure.add_scatter(x=rows["participants"], y=rows["power"], name=f"{sources} sources × {targets} targets")
    figure.add_hline(0.8, line={"dash": "dot", "color": INK, "width": 1}, opacity=0.6)
    figure.update_xaxes(title="Participants", rangemode="tozero")
    figure.update_yaxes(title="Power at α = .05", range=[0, 1.03], tickformat=".0%")
    return finish(figure, simulated=simulated, height=380)


def participant_figure(rows: pd.DataFrame, simulated: bool) -> go.Figure:
    """From `listings.one_participant`: distances and refusals in trial order, over response times if there are any."""
    ordered = "trial" in rows
    rows = rows.assign(trial=rows["trial"] if ordered else pd.factorize(rows["item"])[0] + 1)
    rows = rows.assign(words=("item " + rows["item"] + ", " + rows["marker"]).map(escaped))
    placed, refused = rows[~rows["no_analogy"]], rows[rows["no_analogy"]]
    figure = go.Figure()
    figure.add_scatter(x=placed["trial"], y=placed["distance"], mode="markers", name="placement", text=placed["words"])
    figure.add_scatter(
        x=refused["trial"], y=np.zeros(len(refused)), mode="markers", name="no analogy", text=refused["words"],
        marker={"symbol": "x-thin", "size": 8, "line": {"width": 2, "color": SERIES[5]}},
    )  # fmt: skip
    figure.update_layout(
        xaxis_title="Trial" if ordered else "Item, in the file's order",
        yaxis_title="Distance to the mean (px)",
        legend=LEGEND_ABOVE,
    )
    if timed := "response_time" in rows:
        trials = rows.drop_duplicates("item")
        figure.add_bar(x=trials["trial"], y=trials["response_time"], yaxis="y2", name="time", marker_color="#9ca3af")
        figure.update_layout(
            yaxis_domain=[0.36, 1], yaxis2={"domain": [0, 0.28], "title": "Time (s)"}, xaxis_anchor="y2"
        )
    return finish(figure, simulated=simulated, height=460 if timed else 360)
