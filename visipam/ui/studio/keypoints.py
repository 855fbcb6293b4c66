"""An object's keypoints: clicked on its picture, read from a file, named and removed."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from streamlit.typing import UploadedFile

from visipam.errors import UserError
from visipam.plots.panels import Panel, Shade, pins_at
from visipam.stimuli import marker_files
from visipam.stimuli.camera import Camera
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import View
from visipam.study.spec import ObjectSpec, Spec, unused
from visipam.ui.session import session
from visipam.ui.session.studio import Removed
from visipam.ui.studio.draft import Draft
from visipam.ui.studio.masking import Masking
from visipam.ui.widgets import bound, markers, mask_tools
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.orientation import compass


def show_board(draft: Draft, chosen: ObjectSpec, stimulus: Shape | Picture) -> None:
    page = session().studio
    view = View.of(stimulus, Camera(page.azimuth, float(np.clip(page.elevation, -90, 90))))

    def listed(places: dict[str, np.ndarray]) -> np.ndarray:
        return np.array(list(places.values())).reshape(-1, 3 if view.shape else 2)

    def apply(edit: markers.Edit, spec: Spec) -> None:
        before = spec.named(chosen.name).places()
        names = [name for index, name in enumerate(before) if (edit.action, edit.index) != ("remove", index)]
        if edit.action == "add":
            names.append(unused("point", names))
        spec.named(chosen.name).set_places(dict(zip(names, markers.edited(listed(before), edit, view), strict=True)))

    def on_edit(edit: markers.Edit) -> None:
        if edit.action == "turn":
            page.azimuth, page.elevation = round(float(edit.pixel[0] % 360), 1), round(float(edit.pixel[1]), 1)
        elif edit.action == "add" and masking and page.click in mask_tools.CORRECTING:
            masking.correct(edit.pixel)
        else:
            draft.edit(partial(apply, edit))

    places, board = chosen.places(), st.container()
    masking = None if view.shape else Masking.of(draft, chosen, view.picture, listed(places))
    pins = pins_at(view, view.at_places(listed(places)), labels=list(places))
    words, controls = "Click to add a keypoint, and drag one to move it.", markers.Controls(adds=True)
    if view.shape:
        words += " Drag the background to turn the object. A dashed keypoint is hidden from here."
        controls = markers.Controls(True, view, compass(view.shape))
    elif page.click in mask_tools.CORRECTING:
        words = mask_tools.instructions(page.click)
    panel = Panel(view.display, pins, words, [Shade.outside(masking.found.mask)] if masking and masking.found else [])
    with board:
        markers.board("studio-board", [panel], on_edit, [controls], on=(draft.name, chosen.name))
    if masking:
        masking.show_tools()


def show_list(draft: Draft, chosen: ObjectSpec, stimulus: Shape | Picture) -> None:
    """A removed keypoint leaves its row, so that a second click finds no other keypoint's button there."""
    rows: list[str | Removed] = [*chosen.places()]
    removed = session().studio.removed
    if removed and removed[:2] == (draft.name, chosen.name) and removed.name not in rows:
        rows.insert(removed.number, removed)
    st.markdown("**Keypoints**")
    if not rows:
        st.caption("A target needs none." if chosen.role == "target" else "Click the object where a marker may go.")
    numbers = {name: number for number, name in enumerate(chosen.places(), 1)}
    for row in rows:
        with st.container(horizontal=True, vertical_alignment="center"):
            if isinstance(row, Removed):
                draft.button(f"Put back {plain(row.name)}", "put-back", partial(_put_back, row), row, type="tertiary")
                continue
            st.markdown(str(numbers[row]), width=20)
            on, label = (chosen.name, row), f"Keypoint {numbers[row]}"
            rename = partial(_rename, chosen.name, row)
            draft.control(st.text_input, "keypoint", row, rename, label, on=on, label_visibility="collapsed")
            options: dict[str, Any] = {"icon": ":material/close:", "type": "tertiary", "help": "Remove"}
            draft.button("", "drop", partial(_remove, draft.name, chosen.name, row), on, **options)
    _offer_file(draft, chosen, stimulus)


def _rename(name: str, old: str, spec: Spec, new: str) -> None:
    places, new = spec.named(name).places(), new.strip()
    if new != old and new in places:
        raise UserError(f"{name} already has a keypoint named {new!r}.")
    spec.named(name).set_places({new if each == old else each: place for each, place in places.items()})
    spec.rename_place(name, old, new)
    for members in (members for levels in spec.keypoint_factors.values() for members in levels.values()):
        if old in members and new not in members:
            members.append(new)


def _remove(draft: str, name: str, keypoint: str, spec: Spec) -> None:
    if keypoint in (places := spec.named(name).places()):
        number = list(places).index(keypoint)
        session().studio.removed = Removed(draft, name, number, keypoint, tuple(places.pop(keypoint).tolist()))
        spec.named(name).set_places(places)


def _put_back(removed: Removed, spec: Spec) -> None:
    if removed.name not in (places := spec.named(removed.object).places()):
        rows = list(places.items())
        rows.insert(removed.number, (removed.name, np.array(removed.place)))
        spec.named(removed.object).set_places(dict(rows))


def _offer_file(draft: Draft, chosen: ObjectSpec, stimulus: Shape | Picture) -> None:
    def take(uploads: list[UploadedFile]) -> None:
        file, specimen = uploads[0], Path(chosen.file or chosen.name).name
        read = marker_files.read_markers(file.getvalue(), file.name, on=stimulus, specimen=specimen).as_dict()
        draft.edit(lambda spec: (own := spec.named(chosen.name)).set_places(own.places() | read), "Keypoints")

    with st.popover("From a file", type="tertiary", icon=":material/upload:"):
        words = (
            "A table with names and x, y (and z), or a file of MeshLab, 3D Slicer or TPS, in the object's own units."
        )
        kinds = sorted({suffix.rpartition(".")[2] for suffix in marker_files.SUFFIXES})
        bound.uploader("Keypoints", "keypoint-file", take, on=(draft.name, chosen.name), type=kinds, help=words)
