"""Landmarks on several specimens, saved by the file's suffix: as TPS, as 3D Slicer's markups, or as CSV."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import files, tables
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape

_NOT_WRITTEN = (".xlsx", ".xls", ".tsv", ".pp", ".fcsv", ".pts", ".xyz")
_SLICER_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.0.json#"
)


@dataclass(frozen=True, eq=False)
class Specimen:
    """`landmarks` has `marker`, `x`, `y` and, on a shape, `z`, in the file's own coordinates. CSV keeps other columns.

    A missing landmark's coordinates are NaN. `height` is a picture's, and `space` a shape's.
    """

    file: Path
    landmarks: pd.DataFrame
    height: int | None = None
    space: str = ""

    @classmethod
    def on(cls, stimulus: Shape | Picture, file: Path, landmarks: pd.DataFrame) -> Self:
        if isinstance(stimulus, Picture):
            return cls(file, landmarks, height=stimulus.size[1])
        return cls(file, landmarks, space=stimulus.space)

    @property
    def points(self) -> np.ndarray:
        return self.landmarks[list("xy" if self.height else "xyz")].to_numpy(float)


def check(path: Path, *, pictures: bool) -> None:
    """Refuse, before any work is done, a path that can't be written."""
    suffix = path.suffix.lower()
    if suffix in _NOT_WRITTEN:
        raise UserError(f"Landmarks can't be saved as {suffix}. Name a .csv, .tps or .mrk.json file.")
    if suffix == ".json" and pictures:
        raise UserError("3D Slicer's markups are for shapes. For pictures, name a .csv or .tps file.")
    files.check_writable(path)


def write(path: Path, specimens: Sequence[Specimen]) -> None:
    """Whole or not at all."""
    files.write(path, content(path.name, specimens))


def content(name: str, specimens: Sequence[Specimen]) -> str | bytes:
    writer = {".tps": _tps, ".json": _markups}.get(Path(name).suffix.lower())
    return writer(specimens) if writer else tables.to_csv(table(specimens))


def table(specimens: Sequence[Specimen]) -> pd.DataFrame:
    """A row for each landmark of each specimen, which is its `target`."""
    parts = [each.landmarks.assign(target=str(each.file))[["target", *each.landmarks]] for each in specimens]
    return pd.concat(parts, ignore_index=True)


def _tps(specimens: Sequence[Specimen]) -> str:
    """On a picture, y counts upwards. TPS has no names for landmarks, so every specimen lists them in one order."""
    lines = []
    for each in specimens:
        points = each.points * (1, -1) + (0, each.height) if each.height else each.points
        lines.append(f"{'LM' if each.height else 'LM3'}={len(points)}")
        lines += [" ".join(f"{number:.9g}".replace("nan", "NA") for number in point) for point in points]
        lines += [f"IMAGE={_tps_name(each.file.name)}"] * bool(each.height) + [f"ID={_tps_name(each.file.stem)}"]
    return "\n".join(lines) + "\n"


def _tps_name(name: str) -> str:
    """geomorph finds a line by a keyword in capitals anywhere on it, as in PALM or SQUID."""
    keywords = "LM|ID|IMAGE|SCALE|CURVES|POINTS"
    return re.sub(keywords, lambda found: found[0].lower(), re.sub(r"[=\x00-\x1f]", "_", name))


def _markups(specimens: Sequence[Specimen]) -> str:
    """A point list for each specimen. Slicer takes a mesh to be in LPS unless its file says otherwise."""

    def point(label: str, place: np.ndarray) -> dict[str, object]:
        if np.isnan(place).any():
            return {"label": label, "positionStatus": "missing"}
        return {"label": label, "position": place.tolist(), "positionStatus": "defined"}

    markups = [
        {
            "type": "Fiducial",
            "name": each.file.name,
            "coordinateSystem": each.space or "LPS",
            "controlPoints": list(map(point, each.landmarks["marker"], each.points)),
        }
        for each in specimens
    ]
    return json.dumps({"@schema": _SLICER_SCHEMA, "markups": markups}, indent=1) + "\n"
