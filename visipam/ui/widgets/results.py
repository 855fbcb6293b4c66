"""An analysis's tables and notes on a page."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from visipam.analysis.listings import labelled
from visipam.analysis.results import Analysis
from visipam.errors import UserError
from visipam.io import tables
from visipam.report import captions
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain, show_error
from visipam.ui.widgets.studies import object_names

_SHORT = 24


def show_result(analysis: Analysis, table: pd.DataFrame, name: str, **options: Any) -> Any:
    """Rounded for reading. Its download keeps every digit. A short table is laid out whole, and a long one sorts."""
    if len(table) <= _SHORT and not options:
        st.table(captions.laid_out(table).map(plain).rename(columns=plain), border="horizontal", hide_index=True)
        return offer("CSV", f"{name}.csv", lambda: tables.to_csv(labelled(analysis, table)))
    formats = {
        captions.heading(column): st.column_config.NumberColumn(format=captions.number_format(column))
        for column in table.select_dtypes(float)
    }
    return show_table(
        captions.for_reading(table),
        name,
        simulated=analysis.study.simulated,
        objects=object_names(analysis.study),
        column_config=formats,
        placeholder="",
        **options,
    )


def show_warnings(warnings: Sequence[str]) -> None:
    if warnings:
        st.warning("  \n".join(map(plain, warnings)), icon=":material/info:")


@contextlib.contextmanager
def errors_here() -> Iterator[None]:
    """Show a `UserError` in the current column. Otherwise it would be at the page's foot, out of sight."""
    try:
        yield
    except UserError as error:
        show_error(error)
