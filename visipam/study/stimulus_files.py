"""Writes a study's objects and pictures, and describes them as `study.json` does."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from visipam.io import tables
from visipam.progress import Progress
from visipam.stimuli import render, styles
from visipam.stimuli.picture_files import mask_png
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import Source, View
from visipam.study import integrity
from visipam.study.study import ObjectLabels, Study

_THREADS = 3
"""So that one picture is prepared and another compressed while a third is drawn."""


class StimulusFiles:
    """Lists each object and view once, under a file name that is safe on any system. `write` then makes the files."""

    def __init__(self, study: Study, folder: Path) -> None:
        self.study, self.folder = study, folder
        self.objects: dict[str, dict[str, Any]] = {}
        self.views: dict[str, dict[str, Any]] = {}
        self.renderer: render.RendererName | None = None
        self._view_names: dict[tuple[str, str], str] = {}
        self._files: dict[str, Callable[[Path], object]] = {}
        self._undrawn: list[View] = []

    def item(self, item: str, markers: pd.DataFrame) -> dict[str, Any]:
        row = self.study.items.loc[item]
        record = self._item(item, markers, row["source_object"], row["target_object"])
        record["response"] = self.study.response_types.get(item)
        for marker in record["markers"]:
            marker["answers"] = self.study.answers.get((item, marker["name"]))
        more = zip(self.study.more_objects.get(item, ()), self.study.more_sources(item), strict=True)
        record["more_sources"] = [self._source(*each) for each in more] or None
        return record | {"levels": {name: row[name] for name in self.study.item_factors}}

    def catch_item(self, item: str, markers: pd.DataFrame) -> dict[str, Any]:
        row = markers.iloc[0]
        record = self._item(item, markers, row["source_object"], row["target_object"])
        return record | {"answer": (row["answer_x"], row["answer_y"]), "tolerance": row["tolerance"]}

    def table(self, kind: str, name: str, table: pd.DataFrame) -> str:
        return self._file(kind, name, ".csv", lambda file: file.write_bytes(tables.to_csv(table).encode()))

    def write(self, progress: Progress) -> dict[str, str]:
        """Each file's checksum. One renderer draws every picture, so that rendering is not confounded with objects."""
        if shaded := {view.geometry[0] for view in self._undrawn if view.style not in styles.FLAT}:
            self.renderer = render.one_renderer(shaded)
        checksums: dict[str, str] = {}
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for path, checksum in zip(self._files, pool.map(self._write, self._files), strict=True):
                checksums[path] = checksum
                progress(len(checksums) / len(self._files), "Drawing the stimuli")
        finally:
            pool.shutdown(cancel_futures=True)
        return checksums

    def _write(self, path: str) -> str:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        self._files[path](self.folder / path)
        return integrity.checksum(self.folder / path)

    def _item(self, item: str, markers: pd.DataFrame, source_name: str, target_name: str) -> dict[str, Any]:
        (source, target), points = self.study.views(item), self.study.source_markers(item).points
        pose = self.study.poses.get(item)
        records = markers[["marker", "part", "x", "y"]].rename(columns={"marker": "name"})
        return {
            "id": item,
            "source": self._view(source_name, source),
            "target": self._view(target_name, target, bool(pose and pose.mirror)),
            "markers": records.assign(point=None if points is None else points.tolist()).to_dict("records"),
            "pose": pose and asdict(pose),
        }

    def _source(self, name: str, source: Source) -> dict[str, Any]:
        places, points = self.study.to_frame(source.view, source.markers.pixels), source.markers.points
        markers = pd.DataFrame(places, columns=["x", "y"]).assign(point=None if points is None else points.tolist())
        return {"view": self._view(name, source.view), "markers": markers.to_dict("records")}

    def _view(self, name: str, view: View, mirrored: bool = False) -> str:
        if (known := (name, view.digest)) not in self._view_names:
            self._object(name, view.shape, mirrored)
            key = self._view_names[known] = f"{name}-{len(self.views) + 1}"
            if view.given is None:
                self._undrawn.append(view)
            self.views[key] = {
                "object": name,
                "picture": self._file("stimuli", key, ".png", lambda file: self._draw(view, file)),
                "camera": view.camera and asdict(view.camera),
            }
            if view.shape is None and (mask := view.picture.mask) is not None:
                self.views[key]["mask"] = self._file("masks", key, ".png", lambda to: to.write_bytes(mask_png(mask)))
        return self._view_names[known]

    def _draw(self, view: View, file: Path) -> None:
        """On a copy of the view, so that the pictures don't all stay in memory."""
        Image.fromarray(replace(view, renderer=self.renderer).picture.pixels).save(file)

    def _object(self, name: str, shape: Shape | None, mirrored: bool) -> None:
        labels = self.study.objects.get(name, ObjectLabels())
        keypoints = {key: np.asarray(place).tolist() for key, place in labels.keypoints.items()}
        record = self.objects.setdefault(name, {"category": labels.category, "keypoints": keypoints})
        if shape and "shape" not in record:
            shape = shape.mirrored() if mirrored else shape
            parts = {"vertices": shape.vertices, "faces": shape.faces, "colors": shape.colors}
            arrays: dict[str, Any] = {key: array for key, array in parts.items() if array is not None}
            file = self._file("objects", name, ".npz", lambda file: np.savez_compressed(file, **arrays))
            record |= {"shape": file, "up": shape.up, "front": shape.front}

    def _file(self, kind: str, name: str, suffix: str, save: Callable[[Path], object]) -> str:
        """The number keeps apart names that differ only in letter case or in characters that a path can't hold."""
        path = f"{kind}/{len(self._files) + 1:03}-{re.sub(r'[^a-z0-9]+', '-', name.lower())[:40]}{suffix}"
        self._files[path] = save
        return path
