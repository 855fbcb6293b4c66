"""Marks on one side of the board: where they start, how an edit changes them, and their files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from visipam.errors import UserError
from visipam.io import tables
from visipam.models.map_markers import checked_markers
from visipam.stimuli import marker_files
from visipam.stimuli.view import View
from visipam.ui.session import address
from visipam.ui.session.map import Marks, Slot
from visipam.ui.widgets import bound, markers
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.markers import Edit

MAX_MARKS = 100
_CLICK_REACH = 0.03
"""How far from a shape a click may land and still mark it, as a share of the picture's width."""
_DIGITS = 5
"""To which a clicked place is kept, counted from the size of its object. More would only lengthen a link."""


@dataclass(frozen=True, eq=False)
class Marked:
    """A view with the slot that holds its marks. Until that is set, they are those that `first` gives.

    Where the view is only a picture of a shape's `render`, the slot holds places on the shape, so that they outlive a
    turn. `marks` are then the pixels of those that are in sight, since a picture's model could see no others.
    """

    view: View
    slot: Slot[Marks]
    first: Callable[[], Marks] = lambda: Marks.at(np.empty(0))
    most: int = MAX_MARKS
    render: View | None = None

    @property
    def marks(self) -> Marks:
        kept = self.kept
        if self.render is None:
            return kept
        rows = self._in_sight(kept)
        return Marks(self.render.at_places(kept.places[rows]).pixels.round(3), tuple(kept.names[row] for row in rows))

    @property
    def out_of_sight(self) -> int:
        return len(self.kept) - len(self.marks)

    @property
    def kept(self) -> Marks:
        marks = self._on_object(self.first() if self.slot.value is None else self.slot.value)
        return Marks(marks.places.reshape(len(marks), 3 if (self.render or self.view).shape else 2), marks.names)

    def _on_object(self, marks: Marks) -> Marks:
        if self.render is None or not marks or marks.places.shape[1] != 2:
            return marks
        return Marks(self.render.places(self.render.at_pixels(marks.places)), marks.names)

    def _in_sight(self, kept: Marks) -> list[int]:
        hidden = self.render.hides(self.render.at_places(kept.places)) if self.render else np.zeros(len(kept), bool)
        return [row for row in range(len(kept)) if not hidden[row]]

    def checked(self) -> "Marked":
        """Without a link's marks, if they don't fit the view."""
        try:
            if self.slot.value:
                self.replace(self.slot.value)
        except UserError as error:
            address.notify(f"The markers were put back as they start. {error}")
            self.slot.value = None
        return self

    def apply(self, edit: Edit, new_name: str = "") -> None:
        marks, view = self.kept, self.render or self.view
        if edit.action == "add":
            if len(marks) >= self.most:
                raise UserError(f"This page takes up to {self.most} markers.")
            if (place := clicked(view, edit)) is not None:
                self.slot.value = marks.put(len(marks), place, new_name)
        elif (index := dict(enumerate(self._in_sight(marks))).get(edit.index)) is None:
            return
        elif edit.action == "remove":
            self.slot.value = marks.without(index)
        elif edit.action == "name":
            self.slot.value = marks.put(index, marks.places[index], edit.text.strip() or new_name)
        elif (place := clicked(view, edit)) is not None:
            self.slot.value = marks.put(index, place, marks.names[index])

    def undo(self) -> None:
        """Takes back the last mark."""
        if marks := self.kept:
            self.slot.value = marks.without(len(marks) - 1) or None

    def offer_upload(self, label: str, name: str, specimen: str) -> None:
        def take(given: list[Any]) -> None:
            on = self.view.shape or self.view.picture
            found = marker_files.read_markers(given[0].getvalue(), given[0].name, on=on, specimen=specimen)
            numbered = found.names == tuple(str(n + 1) for n in range(len(found.names)))
            self.replace(Marks.at(found.points) if numbered else Marks(found.points, found.names))

        words = "A table of x, y (and z) with any names, MeshLab's .pp, 3D Slicer's .mrk.json or .fcsv, or TPS."
        bound.uploader(label, name, take, on=id(self.slot), help=words, max_upload_size=10)

    def replace(self, marks: Marks) -> None:
        self._check(marks)
        self.slot.value = self._on_object(marks)

    def offer_download(self, label: str, name: str, labels: Sequence[str] = ()) -> None:
        """As a table that this page and the command line read back. `labels` are for the marks that have no name."""

        def text() -> str:
            marks = self.marks
            table = pd.DataFrame(marks.places, columns=list("xyz"[: marks.places.shape[1]]))
            others = labels or [str(n + 1) for n in range(len(marks))]
            table.insert(0, "label", [own or other for own, other in zip(marks.names, others, strict=True)])
            return tables.to_csv(table)

        offer(label, f"{name}.csv", text, key=f"save-{name}", type="secondary")

    def _check(self, marks: Marks) -> None:
        if len(marks) > self.most:
            raise UserError(
                f"This page takes up to {self.most} markers, not {len(marks)}. The command line takes more."
            )
        if self.render and marks.places.shape[1:] == (3,):
            return  # one that is off the shape is simply a pixel beside it
        if self.view.shape or marks.places.shape[1:] != (2,):
            checked_markers(self.view, marks.places)
        elif len(outside := marks.places[~self.view.picture.contains(marks.places)]):
            raise UserError("({:g}, {:g}) is outside its {}×{} picture.".format(*outside[0], *self.view.size))


def clicked(view: View, edit: Edit) -> np.ndarray | None:
    """The place that an edit points at. None, with a word to the visitor, for a click that misses a shape."""
    if view.shape and edit.action == "add":
        missed_by = np.linalg.norm(view.nearest_surface(edit.pixel) - edit.pixel)
        if missed_by > _CLICK_REACH * view.size[0]:
            st.toast("Click on the object to place a marker.")
            return None
    place: np.ndarray = _rounded(view, markers.place_at(view, edit.pixel))[0]
    return place


def _rounded(view: View, places: np.ndarray) -> np.ndarray:
    size = np.ptp(view.shape.from_canonical(0.5 * np.eye(3)), axis=0).max() if view.shape else max(view.size)
    return places.round(_DIGITS - int(np.floor(np.log10(size))))


def out_of_sight(marked: Marked, noun: str) -> str:
    """A sentence, if any marks are."""
    if (count := marked.out_of_sight) == 1:
        return f"One {noun} is out of sight from here. It comes back when you turn the view."
    return f"{count} {noun}s are out of sight from here. They come back when you turn the view." if count else ""


def landmarks(seen: View) -> Marks:
    """Markers to start with: one each high, midway and low on a shape as it is `seen`, or a picture's middle."""
    from scipy import ndimage

    pixels = np.array([seen.size]) / 2
    if seen.shape:
        inward = ndimage.distance_transform_edt(np.pad(np.isfinite(seen.depth[::2, ::2]), 1))[1:-1, 1:-1]
        rows, pixels = np.flatnonzero(inward.any(1)), seen.nearest_surface(pixels)
        if len(rows) >= 16:
            bands = [np.array_split(rows, 16)[n] for n in (2, 8, 13)]
            cells = [divmod(int(inward[band].argmax()), inward.shape[1]) for band in bands]
            pixels = 2 * np.array([(column, band[row]) for band, (row, column) in zip(bands, cells, strict=True)]) + 0.5
    return Marks.at(_rounded(seen, seen.places(seen.at_pixels(pixels))))
