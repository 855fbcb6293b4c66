"""jsPsych's free-sort and image-click-response save the top left corner of an image or a dot, not its centre."""

import json
import math
import re

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import headers, tables
from visipam.study.responses.columns import ColumnMap, is_place

DOT_RADIUS = 5
"""image-click-response's default."""


def saves_corners(found: ColumnMap) -> bool:
    return _drags_images(found) or _places_dots(found)


def image_sizes(
    rows: pd.DataFrame, found: ColumnMap, frame: tuple[float, float], name: str, notes: list[str]
) -> np.ndarray:
    """(N, 2): the width and height of what was placed in each of an export's rows: as given, or as the file says."""
    columns = {headers.key(column): column for column in rows}
    saved = ["stimwidth", "stimheight"] if _drags_images(found) else ["dotradius"]
    if found.image_size:
        if not all(0 <= side < math.inf for side in found.image_size):
            raise UserError("The images' width and height can't be negative or endless.")
        sizes, source = np.array([found.image_size]), "as you said"
    elif all(key in columns for key in saved):
        numbers = tables.numbers(rows[[columns[key] for key in saved]].reset_index(drop=True), name).set_axis(
            rows.index
        )
        tables.check_filled(numbers, name, numbers)
        sizes, source = numbers.to_numpy() * (1 if _drags_images(found) else [2, 2]), "as the file says"
    elif not _drags_images(found):
        sizes, source = np.full((1, 2), 2 * DOT_RADIUS), "by default; give their size if you set dot_radius"
    else:
        starts = rows.get(columns.get("initlocations"), pd.Series("", rows.index))
        sides = starts.map({cell: _side(cell, found.edges or (0, 0, *frame)) for cell in starts.unique()})
        if sides.isna().any():
            raise UserError(
                f"{name} holds the corners of the images that were dragged, and doesn't say how large they were. Give "
                "free-sort's stim_width and stim_height (Their width and height, or --image-size), which are 100 "
                "unless you set them."
            )
        sizes, source = sides.to_numpy(float)[:, None] * [1, 1], "as their starting places show"
    seen = " and ".join("{:g} × {:g}".format(*size) for size in np.unique(sizes, axis=0)[:4])
    things = "images" if _drags_images(found) else "dots"
    notes.append(f"jsPsych saves corners, so places were moved to the {things}' centres. They are {seen} px, {source}.")
    return sizes


def _place_keys(found: ColumnMap) -> list[str]:
    return [headers.key(column) for role, column in found.columns.items() if is_place(role)]


def _drags_images(found: ColumnMap) -> bool:
    return any(key.startswith(("finallocations", "moves")) for key in _place_keys(found))


def _places_dots(found: ColumnMap) -> bool:
    """Whether image-click-response's `points` are read."""
    return any(re.fullmatch(r"points(\d+|last)x", key) for key in _place_keys(found))


def _side(starts: str, edges: tuple[float, float, float, float]) -> float | None:
    """The side of square images, from where free-sort laid out the first two, if its area is the picture.

    It lays a grid of an even number of rows and columns over the area less one image, and pushes each half of it
    outwards by half the area's width. The first image takes the right half's first place, the second the left's last.
    """
    left, top, width, height = edges
    try:
        laid = json.loads(starts)
        (x0, y0), (x1, y1) = ((float(each["x"]), float(each["y"])) for each in laid[:2])
    except (ValueError, TypeError, KeyError):
        return None
    side, columns = width - x0 - x1, 2 * math.ceil(math.ceil(math.sqrt(len(laid))) / 2)
    expected = [0, 0, 0, height - side, (width - side) * (columns / 2 - 1) / (columns - 1) - width / 2]
    return round(side, 3) if side > 0 and np.allclose([left, top, y0, y1, x1], expected, atol=0.01) else None
