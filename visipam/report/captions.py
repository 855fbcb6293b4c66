"""Tables laid out for reading, in the same way on the pages, on the command line and in the report."""

import pandas as pd

from visipam.analysis import style
from visipam.analysis.results import Analysis

_FEW_ROWS, _MOST_COLUMNS = 8, 10
_HEADINGS = {
    "no_analogy_rate": "no analogy (%)",
    "no_analogy": "no analogy",
    "moved": "markers moved (%)",
    "distance": "distance (px)",
    "model distance": "distance (px)",
    "sd": "SD",
    "p_objects": "p for new objects",
    "p_paper": "the paper's p",
    "F_calibrated": "F of spread",
    "df1_calibrated": "its df1",
    "df2_calibrated": "its df2",
    "p_corrected": "corrected p",
    "p_uncorrected": "uncorrected p",
    "dip_p": "dip test's p",
    "low": "95% CI from",
    "high": "95% CI to",
    "turned_low": "turned, 95% CI from",
    "turned_high": "turned, 95% CI to",
    "partial_eta2": "partial η²",
    "generalized_eta2": "generalised η²",
    "epsilon": "ε",
    "response_time": "time (s)",
    "on_part": "on the part (share)",
    "turned_reading": "turned (share)",
    "refused": "no analogy (share)",
    "model_distance": "from the model (px)",
    "energy": "energy distance (px)",
    "shift": "shift (px)",
    "precision": "precision (px)",
    "catch": "catch trials right (%)",
}


def heading(column: str) -> str:
    return _HEADINGS.get(column, column.replace("p_paper ", "the paper's p ").replace("_", " "))


def number_format(column: str) -> str:
    """A printf format for a column of floats."""
    if column == "p" or column.startswith(("p ", "p_")):
        return "%.2g"
    if column in ("trial", "confidence"):
        return "%g"
    if column in ("r", "power", "dip_p", "partial_eta2", "generalized_eta2", "epsilon"):
        return "%.3f"
    return "%.1f" if heading(column).endswith("(%)") or column in ("x", "y") else "%.2f"


def _is_percentage(column: str, cells: pd.Series) -> bool:
    return heading(column).endswith("(%)") and pd.api.types.is_numeric_dtype(cells)


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its columns' headings, and shares as percentages."""
    percentages = {column: 100 * table[column] for column in table if _is_percentage(column, table[column])}
    return table.assign(**percentages).rename(columns=heading)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """`for_reading`, with every cell rounded and written out."""

    def written(column: str, cells: pd.Series) -> list[str]:
        form = number_format(column) if pd.api.types.is_float_dtype(cells) else "%s"
        cells = cells.map(style.words) if column in ("effect", "factor") else cells
        return ["" if pd.isna(cell) else form % (cell,) for cell in cells.tolist()]

    shown = for_reading(table)
    columns = [written(column, cells) for column, (_, cells) in zip(table.columns, shown.items(), strict=True)]
    return pd.DataFrame(list(zip(*columns, strict=True)), shown.index, shown.columns, object)


def laid_out(table: pd.DataFrame) -> pd.DataFrame:
    """`as_text`, on its side if it has a few rows and too many columns for a page."""
    text = as_text(table.dropna(axis=1, how="all"))
    if len(text) > _FEW_ROWS or len(text.columns) <= _MOST_COLUMNS or not text.iloc[:, 0].is_unique:
        return text
    return text.set_index(text.columns[0]).T.rename_axis(index=text.columns[0], columns=None).reset_index()


def settings(analysis: Analysis) -> dict[str, str]:
    filters = [
        f"{heading(column)}: {', '.join(values)}" for column, values in analysis.settings.filters.items() if values
    ]
    return {
        "Exclusions": str(analysis.kept.choice),
        "Measure": analysis.measure.words,
        "Filters": "; ".join(filters) or "none",
        "Response frame": "{:g} × {:g} px".format(*analysis.study.frame),
    }
