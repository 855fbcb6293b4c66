"""Figures and tables on a page, each with its download."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from visipam.io import tables
from visipam.plots.pin_labels import text_width
from visipam.plots.style import can_print
from visipam.ui.widgets import bound
from visipam.ui.widgets.downloads import offer

_NAMES = ("model", "participant")
_LETTER, _MARGINS, _WIDEST = 7.8, 20, 640
"""In pixels."""


def show_figure(figure: go.Figure, name: str, *, on_pick: Callable[[str], None] | None = None, **options: Any) -> Any:
    """A Plotly figure whose toolbar saves it as `name`.svg; a chart also gets buttons for print.

    `name` is unique on the page. A click on a point calls `on_pick` with its first `customdata`.
    """

    def picked() -> None:
        event = bound.held(f"figure-{name}")
        for point in event["selection"]["points"] if event else ():
            if on_pick and "customdata" in point:
                data = point["customdata"]
                bound.action(on_pick)(str(np.ravel(list(data.values()) if isinstance(data, dict) else data)[0]))

    if on_pick:
        options |= {"on_select": picked, "selection_mode": "points"}
    config = {"displaylogo": False, "toImageButtonOptions": {"format": "svg", "filename": name}}
    shown = st.plotly_chart(figure, key=f"figure-{name}", theme=None, config=config, **options)
    if can_print(figure):
        offer_print(name, functools.partial(_printed, figure))
    return shown


def _printed(figure: go.Figure, file_format: str) -> bytes:
    from visipam.plots.print_figure import print_figure

    return print_figure(figure, file_format)


def offer_print(name: str, paint: Callable[[str], bytes]) -> None:
    """Buttons that save a figure at a journal's size. `paint` takes the file's format."""
    with st.container(horizontal=True):
        for kind in ("pdf", "svg"):
            offer(kind.upper(), f"{name}.{kind}", functools.partial(paint, kind), key=f"print-{name}-{kind}")


def show_table(
    table: pd.DataFrame,
    name: str,
    *,
    simulated: bool = False,
    objects: Mapping[str, str] | None = None,
    picks: Sequence[str] = (),
    on_pick: Callable[[str], None] | None = None,
    **options: Any,
) -> Any:
    """A table with a button that saves it as `name`.csv. `name` is unique on the page.

    `objects` are short names, for the screen alone. Ticking a row calls `on_pick` with that row's entry in `picks`.
    """
    key = bound.key_for(f"table-{name}", list(picks) if on_pick else None)

    def picked() -> None:
        event = bound.held(key)
        for row in event["selection"]["rows"] if event else ():
            if on_pick:
                bound.action(on_pick)(picks[row])

    if on_pick:
        options |= {"on_select": picked, "selection_mode": "single-row"}
    readable = _for_screen(table, objects or {})
    options["column_config"] = _columns(readable, options.get("column_config", {}))
    shown = st.dataframe(readable, key=key, hide_index=True, **options)
    saved = table.assign(data="simulated") if simulated else table
    offer("CSV", f"{name}.csv", lambda: tables.to_csv(saved), key=f"save-{name}")
    return shown


def _columns(table: pd.DataFrame, given: Mapping[str, Any]) -> dict[str, Any]:
    """Headings are in words, and names are whole: the browser would size a column by a few of its rows."""
    columns = dict(given)
    for name in (name for name in table if isinstance(name, str) and given.get(name, {}) is not None):
        own = {"label": given[name]} if isinstance(given.get(name), str) else dict(given.get(name, {}))
        own["label"] = own.get("label") or name.replace("_", " ")
        if name.lower() in _NAMES and not own.get("width"):
            longest = max(text_width(str(each)) for each in (own["label"], *table[name].unique()))
            own["width"] = round(min(_LETTER * longest + _MARGINS, _WIDEST))
        columns[name] = own
    return columns


def _for_screen(table: pd.DataFrame, objects: Mapping[str, str]) -> pd.DataFrame:
    """Ids are text, which the browser would sort as 1, 10, 100. Those that are plain numbers are shown as numbers."""
    ids = [name for name in table if str(name).lower() in ("item", "marker", "participant")]
    plain = [name for name in ids if table[name].astype(str).str.fullmatch("0|[1-9][0-9]{0,8}").all()]
    named = [name for name in table if re.fullmatch("(source|target).object", str(name), re.IGNORECASE)]
    return table.astype(dict.fromkeys(plain, int)).replace(dict.fromkeys(named, objects) if objects else {})
