"""Every figure of an analysis as a file for a journal."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import plotly.graph_objects as go

from visipam.analysis.results import Analysis
from visipam.analysis.sections import Figure
from visipam.evaluation.predictions import StudyPredictions
from visipam.plots import items
from visipam.plots.panels import Sheet
from visipam.plots.paper_figure import paper_figure
from visipam.plots.print_figure import print_figure
from visipam.progress import Progress, silent
from visipam.report import document, drawing

Drawing = Callable[[], go.Figure | Sheet]


def files(
    analysis: Analysis,
    models: Mapping[str, StudyPredictions],
    file_format: str,
    progress: Progress = silent,
    most_items: int | None = None,
) -> Iterator[tuple[str, bytes]]:
    """Each figure's file name and content: the charts, and then a heatmap of each item that passes the filters."""
    drawings, taken = list(_drawings(analysis, models, most_items)), set()
    for done, (words, draw) in enumerate(drawings):
        progress(done / len(drawings), "Drawing the figures")
        name = drawing.file_name(words)
        name = f"{name}-{done}" if name.casefold() in taken else name
        taken.add(name.casefold())
        drawn = draw()
        paint = paper_figure if isinstance(drawn, Sheet) else print_figure
        yield f"{name}.{file_format}", paint(drawn, file_format)


def _drawings(
    analysis: Analysis, models: Mapping[str, StudyPredictions], most_items: int | None
) -> Iterator[tuple[str, Drawing]]:
    points = {name: each.points for name, each in models.items()}
    for blocks in document.contents(analysis, points).values():
        for block in blocks:
            if isinstance(block, Figure):
                yield block.name, partial(drawing.draw, block, analysis)
    for item in analysis.selected["item"].unique()[:most_items]:
        yield f"item {item}", partial(items.item_sheet, analysis, item, models)
