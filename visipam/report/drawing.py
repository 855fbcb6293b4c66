"""The kinds of figure that a section of the analysis can ask for."""

import re
from collections.abc import Callable

import pandas as pd
import plotly.graph_objects as go

from visipam.analysis.results import Analysis
from visipam.analysis.sections import Figure
from visipam.plots import items, location, statistics
from visipam.plots.labels import escaped
from visipam.plots.panels import Sheet
from visipam.plots.style import finish
from visipam.report.captions import heading


def _bars(analysis: Analysis, table: pd.DataFrame, labels: str, heights: str) -> go.Figure:
    figure = go.Figure(go.Bar(x=table[labels].astype(str).map(escaped), y=table[heights]))
    figure.update_xaxes(title=escaped(heading(labels)), type="category").update_yaxes(title=escaped(heading(heights)))
    return finish(figure, simulated=analysis.study.simulated, height=380)


_KINDS: dict[str, Callable[..., go.Figure | Sheet]] = {
    "bars": _bars,
    "conditions": statistics.conditions_figure,
    "location": lambda analysis, table, factor: location.items_figure(table, factor, analysis.study.simulated),
    "difference": location.difference_sheet,
    "people": location.people_figure,
    "kinds": lambda analysis, item: items.item_sheet(analysis, item, groups=analysis.grouping("kind")),
    "model": statistics.items_figure,
    "power": lambda analysis, curves: statistics.power_figure(curves, analysis.study.simulated),
}


def file_name(words: str) -> str:
    return re.sub(r"\W+", "-", words).strip("-")[:100]


def draw(figure: Figure, analysis: Analysis) -> go.Figure | Sheet:
    return _KINDS[figure.kind](analysis, *figure.arguments)
