"""What the Models page's sections share."""

from typing import Any

import pandas as pd
import streamlit as st

from visipam.analysis import exclusions
from visipam.evaluation.comparison import Comparison
from visipam.study.study import Study
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.studies import object_names

_PIXELS_A_LETTER, _PADDING = 7, 24


def show_scored_table(comparison: Comparison, table: pd.DataFrame, name: str, digits: int = 2, **options: Any) -> Any:
    """The models' column is as wide as their longest name, and stays in view when the table scrolls."""
    formats = {column: st.column_config.NumberColumn(format=f"%.{digits}f") for column in table.select_dtypes(float)}
    if "model" in table and len(table):
        width = _PADDING + _PIXELS_A_LETTER * int(table["model"].str.len().max())
        formats["model"] = st.column_config.TextColumn(width=width, pinned=True)
    simulated, objects = comparison.study.simulated, object_names(comparison.study)
    return show_table(
        table, name, simulated=simulated, objects=objects, column_config=formats, placeholder="", **options
    )


def people_of(study: Study, responses: pd.DataFrame) -> tuple[Study, int]:
    """For a job's key: whose responses count, whichever models are chosen."""
    return study, pd.util.hash_pandas_object(responses[exclusions.KEYS], index=False).sum()
