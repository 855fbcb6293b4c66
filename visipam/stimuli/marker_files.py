"""Named markers from a file: a table, MeshLab's picked points, 3D Slicer's markups, or TPS landmarks."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from visipam.errors import UserError
from visipam.io import delimited, headers, tables, workbooks
from visipam.io.text import decoded
from visipam.stimuli.files import MESH_SUFFIXES, POINT_SUFFIXES
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape

SUFFIXES = (".csv", ".tsv", ".txt", ".pts", ".xyz", ".xlsx", ".pp", ".json", ".fcsv", ".tps")
MAX_MARKERS = 100_000

NAME_COLUMNS = ("name", "label", "marker", "landmark", "keypoint", "part", "point", "id")
_SLICER_AXES = ("lps", "ras")
_PLACED = "2"
"""In a .fcsv, the field after the named ones is this for a point that has been placed."""
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_RAS_TO_LPS = np.array([-1, -1, 1])
_CLEARLY_NEARER = 0.01
"""By this share of a shape's size, markers must lie nearer to it in another coordinate system than in the usual one."""

Rows = list[tuple[str, list[str] | list[float] | np.ndarray]]
"""Each marker's name and coordinates, as the file has them."""


@dataclass(frozen=True, eq=False)
class NamedPoints:
    """Distinct `names`, and `points` in a stimulus's own coordinates: (M, 3) on a shape, (M, 2) on a picture."""

    names: tuple[str, ...]
    points: np.ndarray

    def as_dict(self) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.points, strict=True))


def read_markers(source: Path | bytes, name: str = "", *, on: Shape | Picture, specimen: str = "") -> NamedPoints:
    """The markers that a file places `on` a stimulus. Those that it lists as missing or unplaced are left out.

    `specimen` is the stimulus's file name, which picks its markers from a file that has several specimens'.
    """
    name = name or (source.name if isinstance(source, Path) else "The marker file")
    if isinstance(source, Path) and not source.is_file():
        raise UserError(f"{source} is not there.")
    data, suffix = tables.read_bytes(source, name), PureWindowsPath(name).suffix.lower()
    size, in_lps = 3 if isinstance(on, Shape) else 2, suffix in (".json", ".fcsv")
    try:
        if suffix == ".pp":
            rows = _picked_points(data)
        elif suffix in (".json", ".fcsv"):
            rows = _markups(data, name, specimen) if suffix == ".json" else _fiducials(decoded(data, name), name)
        elif suffix == ".tps":
            rows = _tps(decoded(data, name), name, on, specimen)
        else:
            rows, in_lps = _table(data, name, size, specimen)
        points = np.array([place for _, place in rows], float)
    except UserError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ElementTree.ParseError) as error:
        raise UserError(f"{name} is damaged, cut off, or not really a {suffix} file of markers.") from error
    if not 0 < len(rows) <= MAX_MARKERS:
        raise UserError(f"{name} has {len(rows):,} markers. Give from 1 to {MAX_MARKERS:,}.")
    if points.shape[1:] != (size,):
        wanted = "a shape needs x, y and z" if size == 3 else "a picture needs x and y"
        raise UserError(f"{name} has {points.shape[-1]} coordinates for each marker, and {wanted}.")
    if not np.isfinite(points).all():
        raise UserError(f"{name} has a coordinate that is not a finite number.")
    if in_lps and isinstance(on, Shape):  # Slicer saves meshes in LPS now, and did in RAS
        points = points * _to_lps(on.space, name) if on.space else _nearer(on, points, points * _RAS_TO_LPS)
    return NamedPoints(_distinct([label for label, _ in rows]), points)


def _distinct(labels: list[str]) -> tuple[str, ...]:
    """A marker with no name gets its number, and a repeated name a count."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for number, label in enumerate(labels, 1):
        name = stem = " ".join(label.split()) or str(number)
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return tuple(names)


def _nearer(shape: Shape, usual: np.ndarray, other: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    surface = KDTree(shape.points)
    off = [surface.query(shape.to_canonical(points))[0].mean() for points in (usual, other)]
    return other if off[1] < off[0] - _CLEARLY_NEARER else usual


def _table(data: bytes, name: str, size: int, specimen: str) -> tuple[Rows, bool]:
    """The markers in the columns named for positions, or in each row's numbers; and whether they are in LPS."""
    if not workbooks.is_workbook(data):
        text = decoded(data, name)
        separator = delimited.sniff(text, numbers=True)
        text = re.sub(r"(?m)^(#|//)[ \t]+", "", text) if separator == delimited.SPACES else text
        lines = [[cell.strip() for cell in row] for row in delimited.split(text, separator, name)]
        if (start := _start_of_bare(lines)) is not None:
            cells = pd.DataFrame([dict(enumerate(row)) for row in lines], pd.RangeIndex(1, len(lines) + 1), dtype="str")
            return _bare(cells.iloc[start:], name, size), False
        if separator == delimited.SPACES:
            data = "\n".join("\t".join(row) for row in lines).encode()
    table, axes = point_table(data, name, size)
    if target := headers.find(table, ["target", "specimen"]):
        targets = table[target].unique()
        table = table[table[target] == targets[_own([[each] for each in targets], specimen, name)]].drop(columns=target)
    system = "".join(map(headers.plain, axes))
    if system in _SLICER_AXES and (defined := headers.find(table, ["defined"])):
        table.loc[table[defined] == "0", axes] = ""
    rows = _rows(_name_column(table.drop(columns=axes)), table[axes], name)
    if system not in _SLICER_AXES:
        return rows, False
    return [(label, np.multiply(place, _to_lps(system.upper(), name))) for label, place in rows], True


def point_table(data: bytes, name: str, size: int) -> tuple[pd.DataFrame, list[str]]:
    """A file's one table of points, as text, and the titles of its x, y and any z. Other sheets are passed over."""

    def axes(table: pd.DataFrame) -> list[list[int]]:
        names = [headers.plain(title) for title in table]
        slicers = [[names.index(axis) for axis in each] for each in _SLICER_AXES if set(each) <= set(names)]
        return headers.places(names) or headers.places(names, 2) or slicers

    sheets = tables.read_sheets(data, name)[0]
    fitting = [title for title, table in sheets.items() if axes(table)]
    if len(fitting) > 1:
        raise UserError(f"{name} has points in sheet {fitting[0]!r} and in {fitting[1]!r}. Keep them in one sheet.")
    table = sheets[fitting[0]] if fitting else max(sheets.values(), key=lambda table: table.size)
    if len(found := axes(table)) != 1:
        listed = ", ".join(str(title)[:30] for title in table.columns[:20])
        raise UserError(f"Which columns of {name} are the positions: {listed}? Name them {', '.join('xyz'[:size])}.")
    return table, list(table.columns[found[0]])


def _name_column(others: pd.DataFrame) -> pd.Series | None:
    """One of `NAME_COLUMNS`; or else the first of these columns, if it holds words or counts the rows."""
    if title := headers.find(others, NAME_COLUMNS):
        return others[title]
    if others.empty:
        return None
    first = others.iloc[:, 0]
    counts = first.str.isdecimal().all() and first.astype(float).diff().dropna().eq(1).all() and len(first) > 1
    return first if counts or not first.map(delimited.is_number).all() else None


def _start_of_bare(lines: list[list[str]]) -> int | None:
    """The first row of numbers, unless a header is above it. A title or a count is none."""
    start = next((n for n, row in enumerate(lines) if len(row) > 1 and all(map(delimited.is_number, row[-2:]))), None)
    if start is None:
        return None
    for row in lines[:start]:
        names = [headers.plain(cell) for cell in row]
        if sum(map(bool, names)) == len(lines[start]) or headers.places(names, 2) or headers.places(names):
            return None
    return start + (len(lines[start]) > 2 and headers.is_numbering(lines[start]))


def _bare(cells: pd.DataFrame, name: str, size: int) -> Rows:
    filled = cells.fillna("") != ""
    cells = cells.fillna("").loc[filled.any(axis=1), filled.any()].rename(columns=lambda n: f"column {n + 1}")
    first = cells.iloc[:, 0]
    counts = cells.shape[1] > size and first.str.isdecimal().all() and first.is_unique
    if counts or not first.map(delimited.is_number).all():
        return _rows(first, cells.iloc[:, 1:], name)
    return _rows(None, cells, name)


def _rows(labels: pd.Series | None, cells: pd.DataFrame, name: str) -> Rows:
    points = tables.numbers(cells, name)
    tables.refuse(name, points.isna().any(axis=1) & points.notna().any(axis=1), "a coordinate is missing")
    tables.refuse_sum(points.to_numpy(), f"Row {points.index[-1]} of {name}")
    return _placed([""] * len(points) if labels is None else labels.tolist(), points.to_numpy())


def _placed(labels: list[str], points: np.ndarray) -> Rows:
    """Without the rows that are NaN throughout. The others keep their numbers."""
    rows = zip(_distinct(labels), points, strict=True)
    return [(label, point) for label, point in rows if not np.isnan(point).all()]


def _picked_points(data: bytes) -> Rows:
    points = ElementTree.fromstring(data).iter("point")
    return [
        (point.get("name") or str(number), [point.attrib[axis] for axis in "xyz"])
        for number, point in enumerate(points, 1)
        if point.get("active") != "0"
    ]


def _markups(data: bytes, name: str, specimen: str) -> Rows:
    """In LPS. Point lists that are named after files are each a specimen's."""
    markups = json.loads(data)["markups"]
    titles = [str(markup.get("name", "")) for markup in markups]
    if titles and all(title.lower().endswith((*MESH_SUFFIXES, *POINT_SUFFIXES)) for title in titles):
        markups = [markups[_own([[title] for title in titles], specimen, name)]]
    return [
        (
            str(point.get("label", "")),
            np.multiply(point["position"], _to_lps(markup.get("coordinateSystem", "LPS"), name)),
        )
        for markup in markups
        for point in markup.get("controlPoints", [])
        if point.get("positionStatus", "defined") == "defined"
    ]


def _fiducials(text: str, name: str) -> Rows:
    """In LPS. Files from before Slicer 4.11 number the systems, and are in RAS unless they say otherwise."""
    settings = {key.lower(): value.strip() for key, value in re.findall(r"(?m)^# *(\w+) *= *(.*)", text)}
    titles = settings.get("columns", _FCSV_COLUMNS).split(",")
    signs = _to_lps(settings.get("coordinatesystem", "RAS"), name)
    rows = [row for row in delimited.split(re.sub(r"(?m)^#.*", "", text), ",", name) if row]
    records = [dict(zip([*titles, "status"], row, strict=False)) for row in rows]
    labels = _distinct([record.get("label", "") for record in records])
    return [
        (label, np.array([record[axis] for axis in "xyz"], float) * signs)
        for label, record in zip(labels, records, strict=True)
        if not (status := record.get("status", "").strip()).isdecimal() or status == _PLACED
    ]


def _to_lps(system: str, name: str) -> np.ndarray:
    if system not in ("LPS", "1", "RAS", "0"):
        raise UserError(f"{name} is in the coordinate system {system[:20]}. Save it in LPS or RAS.")
    return _RAS_TO_LPS if system in ("RAS", "0") else np.ones(3)


def _tps(text: str, name: str, on: Shape | Picture, specimen: str) -> Rows:
    """A specimen's landmarks, without its curves. In 2D they are pixels with y upward, and negative where missing."""
    records = re.split(r"(?mi)^[ \t]*LM(3?)[ \t]*=[ \t]*(\d+)", text)[1:]
    specimens = list(zip(records[::3], records[1::3], records[2::3], strict=True))
    titles = [re.findall(r"(?mi)^[ \t]*(?:IMAGE|ID)[ \t]*=(.*)", body) for *_, body in specimens]
    if not specimens:
        return []
    in_3d, count, body = specimens[_own(titles, specimen, name)]
    numbers = re.split(r"(?m)^[ \t]*\w+[ \t]*=", body)[0].replace(",", ".").replace("NA", "nan").split()
    points = np.array(numbers, float).reshape(int(count), 3 if in_3d else 2)
    if not in_3d and isinstance(on, Picture):
        points = np.where((points < 0).any(1, keepdims=True), np.nan, points * (1, -1) + (0, on.size[1]))
    elif in_3d and isinstance(on, Shape) and (scale := re.search(r"(?mi)^[ \t]*SCALE[ \t]*=(.*)", body)):
        known = ~np.isnan(points).any(1)
        points[known] = _nearer(on, points[known], points[known] * float(scale[1].replace(",", ".")))
    return _placed([""] * len(points), points)


def _own(titles: Sequence[Sequence[str]], specimen: str, name: str) -> int:
    """Which of a file's specimens, each with its titles, is the stimulus: by its file's name, or else by the stem."""
    if len(titles) == 1:
        return 0
    for spelled in (lambda file: PureWindowsPath(file.strip()).name.casefold(), _stem):
        own = [index for index, each in enumerate(titles) if specimen and spelled(specimen) in map(spelled, each)]
        if len(own) == 1:
            return own[0]
    which = f"{len(own)} of them are named {specimen}" if specimen else "it is not known which is the stimulus"
    raise UserError(f"{name} has {len(titles)} specimens, and {which}. Give a file of one specimen.")


def _stem(file: str) -> str:
    return re.sub(r"\.[a-z]\w{1,3}$", "", PureWindowsPath(file.strip()).name.casefold())
