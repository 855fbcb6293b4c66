"""Lists of a picture's parts."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import headers, tables
from visipam.stimuli.marker_files import NAME_COLUMNS, point_table
from visipam.stimuli.view import View


def read_parts(source: Path | bytes, name: str = "", *, labelled: bool) -> pd.DataFrame:
    """A table of `x` and `y` in pixels from the top left, with a `label` if `labelled`. Other columns are dropped."""
    name = name or (source.name if isinstance(source, Path) else "The table")
    table, axes = point_table(tables.read_bytes(source, name), name, 2)
    parts = tables.numbers(table[axes[:2]], name).set_axis(["x", "y"], axis=1)
    if labelled:
        if not (title := headers.find(table, ["label", *NAME_COLUMNS])):
            raise UserError(f"{name} has no column label. It has: {', '.join(table.columns[:20])}.")
        parts.insert(0, "label", table[title])
    tables.check_filled(parts, name, parts)
    tables.refuse_sum(parts[["x", "y"]].to_numpy(), f"Row {parts.index[-1]} of {name}")
    return parts


def visible_keypoints(view: View, keypoints: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The pixels of those of a shape's named points that the view shows."""
    markers = view.at_places(np.array(list(keypoints.values())))
    parts = zip(keypoints, markers.pixels, view.hides(markers), strict=True)
    return {name: pixel for name, pixel, hidden in parts if not hidden}
