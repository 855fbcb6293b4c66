"""Reads and writes our study folder: `study.json`, the objects and stimuli that it names, and the responses."""

import contextlib
import re
import weakref
import zipfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cache as memoised
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from visipam import cache
from visipam.errors import UserError
from visipam.io import documents, tables
from visipam.io.arrays import read_npz
from visipam.io.files import naming
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.picture_files import read_picture, with_mask
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import Markers, Source, View
from visipam.study import integrity, manifest, task
from visipam.study.responses import collected, prolific, with_known_ids, with_responses
from visipam.study.stimulus_files import StimulusFiles
from visipam.study.study import CATCH_COLUMNS, MANIFEST, ObjectLabels, Study, no_responses

RESPONSES = "responses.csv"
MAX_SHAPE_MB = 1000
VIEWS_KEPT = 64
"""With its picture and its depth, a view of 800 × 600 takes about 4 MB."""


def read(folder: Path) -> Study:
    """The study in a folder, with the responses in `responses.csv` and those collected so far."""
    study = design = read_design(folder)
    if (its_task := task.read(folder)).phases or its_task.by_block:  # they decide what is analysed
        task.check(its_task, design)
    if (file := inside(folder, RESPONSES)).exists():
        lists = {name: getattr(study, name) for name in ("excluded_participants", "excluded_placements")}
        study = replace(with_responses(study, file, str(file)), **lists)
    return prolific.without_left_out(collected.with_collected(study, folder, design.between), folder)


def read_design(folder: Path) -> Study:
    """The study in a folder, without its responses. Stimuli are loaded when asked for."""
    design = manifest.read(inside(folder, MANIFEST))
    for name in design.files:
        inside(folder, name)
    checksums, warnings = integrity.inspect(folder, {name: design.checksums.get(name) for name in design.files}, _load)
    stimuli = _ViewLoader(folder, design)
    items = [
        {
            "item": item.id,
            "source_object": design.views[item.source].object,
            "target_object": design.views[item.target].object,
            **item.levels,
        }
        for item in design.items
    ]
    markers = [(item.id, each.name, each.part, each.x, each.y) for item in design.items for each in item.markers]
    catch = [
        (item.id, *design.shows(item), each.name, each.part, each.x, each.y, *item.answer, item.tolerance)
        for item in design.catch
        for each in item.markers
    ]
    study = Study(
        title=design.title,
        digest=cache.digest(design.shown, checksums),
        frame=design.frame,
        home=design.home,
        factors=tuple(design.factors),
        items=pd.DataFrame(items).set_index("item"),
        markers=pd.DataFrame(markers, columns=["item", "marker", "part", "x", "y"]),
        responses=no_responses(),
        views=stimuli.views,
        source_markers=stimuli.source_markers,
        excluded_participants=tuple(design.excluded_participants),
        excluded_placements=tuple(design.excluded_placements),
        objects={
            name: ObjectLabels(record.category, {key: np.array(place) for key, place in record.keypoints.items()})
            for name, record in design.objects.items()
        },
        warnings=warnings,
        folder=folder,
        unclustered=design.unclustered,
        poses={item.id: item.pose for item in (*design.items, *design.catch) if item.pose},
        response_types={item.id: kind for item in design.items if (kind := design.response_type(item))},
        catch=pd.DataFrame(catch, columns=CATCH_COLUMNS),
        renderer=design.renderer,
        more_objects={
            item.id: tuple(design.views[each.view].object for each in item.more_sources)
            for item in design.items
            if item.more_sources
        },
        more_sources=stimuli.more_sources,
        answers={(item.id, each.name): each.answers for item in design.items for each in item.markers if each.answers},
    )
    recorded = {name: partial(_read_predictions, study, folder / file) for name, file in design.predictions.items()}
    study = replace(study, recorded=recorded)
    with contextlib.suppress(UserError):  # the design must still open, for its task to be mended
        study = task.applied(task.read(folder), study)
    return study


def picture_readers(folder: Path) -> dict[str, list[Callable[[], Picture]]]:
    """For each item, what reads the pictures of its source, its target and any more sources, keeping none.

    A view has one reader.
    """
    design = manifest.read(inside(folder, MANIFEST))
    loader = _ViewLoader(folder, design)
    saved = {
        name: partial(_read_picture, inside(folder, view.picture))
        for name, view in design.views.items()
        if view.picture
    }

    def rendered(item: str, side: int) -> Picture:
        return [*loader.views(item), *(each.view for each in loader.more_sources(item))][side].picture

    return {
        item: [saved.get(view) or partial(rendered, item, side) for side, view in enumerate(each.views)]
        for item, each in loader.items.items()
    }


def inside(folder: Path, name: str) -> Path:
    """A path within the folder. One that leads out of it, by `..`, a root or a link, is refused."""
    if re.search(r"[\\:\0]", name) or not (folder / name).resolve().is_relative_to(folder.resolve()):
        raise UserError(f"The study in {folder} names {name!r}, which leads outside its folder.")
    return folder / name


class _ViewLoader:
    """Loads each shape and view when first asked. A view is shared while anyone holds it, and the latest are held."""

    def __init__(self, folder: Path, design: manifest.Manifest) -> None:
        self.folder, self.design = folder, design
        self.items = {item.id: item for item in (*design.items, *design.catch)}
        self._loaded = weakref.WeakValueDictionary[tuple[str, bool], View]()
        self.shape, self.view = memoised(self._shape), lru_cache(VIEWS_KEPT)(self._shared)

    def _shared(self, name: str, mirrored: bool) -> View:
        return self._loaded.get((name, mirrored)) or self._loaded.setdefault(
            (name, mirrored), self._view(name, mirrored)
        )

    def views(self, item: str) -> tuple[View, View]:
        record = self.items[item]
        return self.view(record.source, False), self.view(record.target, bool(record.pose and record.pose.mirror))

    def source_markers(self, item: str) -> Markers:
        return self._source(self.items[item].source, self.items[item].markers).markers

    def more_sources(self, item: str) -> tuple[Source, ...]:
        return tuple(self._source(each.view, each.markers) for each in self.items[item].more_sources or ())

    def _source(self, name: str, markers: Sequence[manifest.MarkerRecord | manifest.PlaceRecord]) -> Source:
        view = self.view(name, False)
        pixels = np.array([(marker.x, marker.y) for marker in markers]) * np.divide(view.size, self.design.frame)
        if view.shape and all(marker.point for marker in markers):
            return Source(view, Markers(pixels, np.array([marker.point for marker in markers])))
        return Source(view, view.at_pixels(pixels))

    def _shape(self, name: str, mirrored: bool) -> Shape:
        if mirrored:
            return self.shape(name, False).mirrored()
        record = self.design.objects[name]
        return _read_shape(self.folder / str(record.shape)).oriented(record.up, record.front)

    def _view(self, name: str, mirrored: bool) -> View:
        record = self.design.views[name]
        picture = None if record.picture is None else _read_picture(self.folder / record.picture)
        if record.camera is None:
            return View(given=with_mask(picture, self.folder / record.mask) if picture and record.mask else picture)
        if picture and picture.size != (record.camera.width, record.camera.height):
            raise UserError(f"{self.folder / str(record.picture)} is not the size that its camera states.")
        return View(self.shape(record.object, mirrored), record.camera, picture)


def _load(file: Path) -> object:
    readers: dict[str, Callable[[Path], object]] = {".npz": _read_shape, ".csv": tables.read_table}
    return readers.get(file.suffix, _read_picture)(file)


def _read_picture(file: Path) -> Picture:
    with naming(file):
        return read_picture(file.read_bytes(), str(file))


def _read_shape(file: Path) -> Shape:
    with naming(file), zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_SHAPE_MB * 1e6:
            raise UserError(f"{file} is past the limit of {MAX_SHAPE_MB} MB.")
        arrays = read_npz(file)
        vertices, faces, colors = arrays["vertices"].astype(float), arrays.get("faces"), arrays.get("colors")
        if vertices.shape[1:] != (3,) or not np.isfinite(vertices).all() or not np.ptp(vertices, axis=0).any():
            raise ValueError("its vertices are not distinct, finite 3D points")
        if faces is not None and not (
            faces.shape[1:] == (3,) and faces.dtype.kind in "iu" and 0 <= faces.min() <= faces.max() < len(vertices)
        ):
            raise ValueError("its faces are not triangles of its vertices")
        if colors is not None and (colors.shape != vertices.shape or colors.dtype != np.uint8):
            raise ValueError("its colours are not three bytes a vertex")
        return Shape(vertices, faces, colors)


def _read_predictions(study: Study, file: Path) -> pd.DataFrame:
    columns = ["item", "marker", "x", "y"]
    table = tables.read_table(file, str(file), required=columns, numeric=["x", "y"])
    return with_known_ids(study, table, str(file))[columns].reset_index(drop=True)


def write(study: Study, folder: Path, progress: Progress = silent, *, responses: bool = True) -> None:
    """Write any study to a folder that holds none yet, rendering what has no picture. `study.json` comes last."""
    if any((folder / name).exists() for name in (MANIFEST, RESPONSES)):
        raise UserError(f"{folder} already holds a study. Choose another folder.")
    writer = StimulusFiles(study, folder)
    items = [writer.item(item, markers) for item, markers in _by_item(study.markers, study.items.index)]
    catch = [writer.catch_item(item, markers) for item, markers in _by_item(study.catch, study.catch["item"])]
    predictions = {name: writer.table("predictions", name, table()) for name, table in study.recorded.items()}
    checksums = writer.write(progress)
    fields: dict[str, Any] = {
        "title": study.title,
        "frame": study.frame,
        "home": study.home,
        "factors": [asdict(factor) for factor in study.factors if not factor.of_trials],
        "objects": writer.objects,
        "views": writer.views,
        "items": items,
        "catch": catch,
        "unclustered": study.unclustered,
        "renderer": writer.renderer or study.renderer,
        "predictions": predictions,
        "checksums": checksums,
    }
    answered = responses and len(study.responses) > 0
    if answered:
        fields |= {name: getattr(study, name) for name in ("excluded_participants", "excluded_placements")}
    design = documents.checked(manifest.Manifest, fields, "The study")
    if answered:
        tables.write_csv(tidy_responses(study), folder / RESPONSES)
    if answered and study.folder and (study.analysed_phases or study.trial_factors):
        documents.write(task.read(study.folder).outline(), folder / task.FILE)  # they are analysed by it
    documents.write(design, folder / MANIFEST)


def tidy_responses(study: Study) -> pd.DataFrame:
    """The responses as one table that `with_responses` reads back, with what is known of each participant."""
    about = {name: study.responses["participant"].map(column) for name, column in study.participants.items()}
    return study.responses.assign(**about, **({"data": "simulated"} if study.simulated else {}))


def _by_item(markers: pd.DataFrame, items: Iterable[str]) -> list[tuple[str, pd.DataFrame]]:
    rows = dict(iter(markers.groupby("item", sort=False)))
    return [(item, rows[item]) for item in items]
