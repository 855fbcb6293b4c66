"""The files of Webb et al.'s repository, each read into plain tables or arrays, with errors that name the file."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from visipam import cache, paths
from visipam.io import workbooks
from visipam.io.files import naming
from visipam.study.integrity import checksum

WORKBOOK = "raw_data.human.xlsx"
DISTANCES = "human_visiPAM_data.csv"
ITEMS = tuple(str(number) for number in range(1, 193))
MARKERS = ("red", "green")
_PART_ORDER = {"head": 0, "knee": 1, "spine": 2, "back": 0, "leg": 1, "seat": 2}


def published_checksums() -> dict[str, str]:
    """The SHA-256 of each file at the pinned commit, by its path."""
    lines = (paths.bundled("experiment_data") / "published_files.sha256").read_text().splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


def check(file: Path) -> None:
    """Raise if the file can't be read as what its name says it is."""
    {".xlsx": workbook, ".csv": distances, ".JPEG": pixels, ".pts": cloud, ".txt": keypoints}[file.suffix](file)


def workbook(file: Path) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Tidy placements (`participant`, `item`, `marker`, `x`, `y`, `trial`), and the excluded participants."""
    with naming(file):
        arrays = cache.cached("workbook", checksum(file), lambda: _read_workbook(file))
    excluded = arrays.pop("excluded")
    return pd.DataFrame(arrays), tuple(excluded.tolist())


def _read_workbook(file: Path) -> cache.Arrays:
    sheets = {
        title: pd.DataFrame(rows[1:], columns=rows[0], dtype="str").replace("", np.nan)
        for title, rows in workbooks.sheets(file.read_bytes(), str(file)).items()
        if rows
    }
    trials = sheets["Sheet1"].dropna(how="all")
    trials = trials[trials["num"] != "num"]
    items = trials["stimName"].str.extract(r"source_(\d+)\.", expand=False)
    numbers = trials[["point1_x", "point2_x", "point1_y", "point2_y", "trialNum"]].apply(pd.to_numeric, errors="coerce")
    faults = {
        "lacks a participant or a number": trials["num"].isna() | ~np.isfinite(numbers).all(axis=1),
        "names an unknown stimulus": ~items.isin(ITEMS),
        "repeats a trial": trials.duplicated(["num", "stimName"]),
    }
    for words, wrong in faults.items():
        if wrong.any():
            raise ValueError(f"row {wrong.idxmax() + 2} {words}")
    values = numbers.to_numpy(float)
    return {
        "participant": trials["num"].to_numpy(str).repeat(2),
        "item": items.to_numpy(str).repeat(2),
        "marker": np.tile(MARKERS, len(trials)),
        "x": values[:, 0:2].ravel(),
        "y": values[:, 2:4].ravel(),
        "trial": values[:, 4].astype(int).repeat(2),
        "excluded": sheets["excluded participants"].stack().dropna().to_numpy(str),
    }


def distances(file: Path) -> pd.DataFrame:
    """One of the authors' distance tables, with our `item` and `marker` added. Their model's `id` is `pam`."""
    with naming(file):
        numbers = dict.fromkeys(["dist_to_center", "dist_to_pam", "num_cluster"], float)
        table = pd.read_csv(file, dtype={"id": str, **numbers}, na_values="-")
        codes, images = pd.factorize(table["image"], use_na_sentinel=False)
        table["item"] = images.str.extract(r"(\d+)", expand=False)[codes]
        model = table[table["id"] == "pam"].dropna(
            subset=["src_cls", "tgt_cls", "src_model", "tgt_model", "num_cluster"]
        )
        if sorted(model["item"].fillna("")) != sorted(2 * ITEMS):
            raise ValueError(f"it has {len(model)} rows for the model, not two for each of {len(ITEMS)} items")
        order = table["part"].map(_PART_ORDER)
        table["marker"] = np.where(order == order.groupby(table["item"]).transform("min"), *MARKERS)
        return table


def pixels(file: Path) -> np.ndarray:
    from PIL import Image

    with naming(file), Image.open(file) as image:
        if image.size != (800, 600):
            raise ValueError(f"it is {image.width}×{image.height}, not 800×600")
        return np.asarray(image.convert("RGB"))


def cloud(file: Path) -> np.ndarray:
    with naming(file), warnings.catch_warnings(action="ignore"):
        points = np.loadtxt(file, ndmin=2)[:, :3]
        if len(points) < 2000 or points.shape[1] < 3 or not np.isfinite(points).all():
            raise ValueError("it does not hold 2,000 or more finite points")
        return points


def keypoints(file: Path) -> dict[str, np.ndarray]:
    with naming(file):
        rows = [line.split() for line in file.read_text().splitlines() if line.strip()]
        return {name: np.array([x, y, z], float) for name, x, y, z in rows}
