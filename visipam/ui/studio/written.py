"""Items that the researcher writes: reading their table, and editing one with its markers and named answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import streamlit as st
from streamlit.typing import UploadedFile

from visipam.errors import UserError
from visipam.io import tables
from visipam.models import masks
from visipam.plots.items import answer_marks
from visipam.plots.panels import Panel, Pin, pins_at
from visipam.study.builder import Built, item_table, items
from visipam.study.builder.cast import Cast
from visipam.study.builder.editing import Editor
from visipam.study.manifest import MOST_SOURCES
from visipam.study.spec import MARKER_NAMES, Spec
from visipam.study.spec_items import ItemSpec
from visipam.ui.session import session
from visipam.ui.studio.draft import Draft, levels_text, read_levels
from visipam.ui.widgets import bound, markers
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain

_TOOLS = {"place": "a place or figure", "region": "a region's corner"}


def show_table_tools(draft: Draft, built: Built | None) -> None:
    page, spec = session().studio, draft.spec

    def write(items: list[ItemSpec], spec: Spec) -> None:
        spec.items, spec.items_file, spec.scene_sets, page.row, page.editing = items, None, [], 1, True

    def write_out(made: Built, changed: Spec) -> None:
        if changed.model_copy(update={"task": spec.task, "title": spec.title}) != spec:
            raise UserError("The design changed just now. Look at the items, and press the button again.")
        write(made.rows, changed)
        changed.scenes = made.scenes

    def take(uploads: list[UploadedFile]) -> None:
        rows = item_table.read(uploads[0].getvalue(), uploads[0].name)
        named = {name for row in rows for name in row.objects} - {*spec.names}

        def change(changed: Spec) -> None:
            changed.scenes += [each for each in built.scenes if each.name in named] if built else []
            write(rows, changed)

        draft.edit(change, "The items")

    if built and (spec.items is None or spec.scene_sets or spec.items_file):
        words = "They become a table of your own. You can then change each item, and name answers on its target."
        draft.button("Edit these items", "write-out", partial(write_out, built), built.study.digest, help=words)
    if not spec.is_written:
        draft.button("Start with none", "write-none", partial(write, []), help="And add them one by one.")
    if spec.items is not None:
        bound.bind(st.toggle, page, "editing", "Edit an item")
    if rows := built.rows if built else spec.items:
        offer("The table of items", "items.csv", lambda: tables.to_csv(item_table.as_table(rows)), key="item-table")
    words = "It needs the columns source and target, and replaces the items. Download the table above to see the rest."
    kinds = ["csv", "tsv", "txt", "xlsx"]
    bound.uploader("Read a table of items", "item-table", take, on=draft.name, type=kinds, help=words)
    if spec.items is not None:
        with st.popover("Discard the table", type="tertiary", key=f"unwrite-{draft.name}"):
            draft.button("Discard the items that you wrote", "unwrite", lambda own: setattr(own, "items", None))


def show_editor(draft: Draft, built: Built | None) -> None:
    page, rows = session().studio, draft.spec.items or []

    def add(like: ItemSpec | None, spec: Spec) -> None:
        if not (names := [each.name for each in spec.scenes] or spec.names):
            raise UserError("Add objects first.")
        row = like.model_copy(update={"id": None}) if like else ItemSpec(sources=names[:1], target=names[-1])
        spec.items = [*(spec.items or ()), row]
        page.row = len(spec.items)

    if not rows:
        draft.button("Add an item", "add-row", partial(add, None), icon=":material/add:", type="primary")
        return
    labels = [f"{row.id or n}: {', '.join(row.sources)} → {row.target}" for n, row in enumerate(rows, 1)]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = bound.control(
            st.selectbox, "row", page.row, partial(setattr, page, "row"), "Item", range(1, len(rows) + 1),
            on=(draft.name, *labels), format_func=lambda number: labels[number - 1],
        )  # fmt: skip
        row = _Row(draft, number - 1, rows[number - 1], built.rows[number - 1] if built else None)
        draft.button("Add a copy", "add-row", partial(add, row.own), row.on, icon=":material/add:")
        draft.button("Remove", "remove-row", row.remove, row.on, type="tertiary", icon=":material/delete:")
    _show_fields(row)
    _show_board(row)


@dataclass(frozen=True, eq=False)
class _Row:
    """An item as it was drawn: its `own` fields, and as the builder has `filled` them in."""

    draft: Draft
    index: int
    own: ItemSpec
    filled: ItemSpec | None

    @property
    def on(self) -> tuple:
        return self.index, len(self.draft.spec.items or ())

    def of(self, spec: Spec) -> ItemSpec:
        if not spec.items or len(spec.items) != self.on[1]:
            raise UserError("The items have changed meanwhile, so that change was not made.")
        return spec.items[self.index]

    def remove(self, spec: Spec) -> None:
        gone = self.of(spec)
        spec.items = [each for each in spec.items or () if each is not gone]
        session().studio.row = max(min(self.index + 1, len(spec.items)), 1)

    def cast(self, spec: Spec) -> Cast:
        return Cast(spec, self.draft.folder, masks.found_mask)

    def editor(self, row: ItemSpec, spec: Spec) -> Editor:
        """What the builder chose for the row becomes its own, so that it is what the user saw."""
        cast = self.cast(spec)
        if row.azimuth is None and cast.staged(row.target).kind == "shape":
            row.azimuth = self.filled.azimuth if self.filled else spec.azimuths[0]
        if not self.own.markers and not row.markers and self.filled:
            row.markers = [each.model_copy(deep=True) for each in self.filled.markers]
        return Editor(row, cast)

    def edit(self, change: Callable[[Editor], object]) -> None:
        self.draft.edit(lambda spec: change(self.editor(self.of(spec), spec)))


def _show_fields(row: _Row) -> None:
    def set_sources(spec: Spec, names: list[str]) -> None:
        if not names:
            raise UserError("An item needs a source. Add the new one before you remove the last.")
        changed = row.of(spec)
        (row.editor(changed, spec) if changed.markers and row.filled else Editor(changed, row.cast(spec))).set_sources(
            names
        )

    def set_target(spec: Spec, name: str) -> None:
        Editor(row.of(spec), row.cast(spec)).set_target(name)

    def set_field(field: str, spec: Spec, new: Any) -> None:
        setattr(row.of(spec), field, read_levels(new) if field == "levels" else new)

    own, spec, control = row.own, row.draft.spec, partial(row.draft.control, on=row.on)
    names = dict.fromkeys([*spec.names, *own.objects])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        control(
            st.multiselect,
            "row-sources",
            own.sources,
            set_sources,
            "Sources",
            names,
            wrap=True,
            max_selections=MOST_SOURCES,
        )
        control(st.selectbox, "row-target", own.target, set_target, "Target", names)
        if any(each.name == own.target and not each.is_picture for each in spec.objects):
            for field, label, usual in (("azimuth", "View (°)", "Any"), ("target_azimuth", "Target's (°)", "Same")):
                options: dict[str, Any] = {"step": 15.0, "format": "%g", "placeholder": usual, "width": 110}
                control(
                    st.number_input, f"row-{field}", getattr(own, field), partial(set_field, field), label, **options
                )
        label, change = "Levels of your factors", partial(set_field, "levels")
        control(st.text_input, "row-levels", levels_text(own.levels), change, label, placeholder="difficulty = easy")


def _show_board(row: _Row) -> None:
    page = session().studio
    editor = row.editor(row.own.model_copy(deep=True), row.draft.spec)
    (*sources, (target, side)), shown = editor.shown, editor.row
    items.check_rows(row.draft.spec, [shown], editor.cast, row.index + 1)
    marker, key = _pick_answer(len(shown.markers)), (row.draft.name, *row.on, *shown.objects)
    answers = list(items.answers_on(target, side, shown.markers[marker].answers)) if shown.markers else []
    corners = page.corners[1] if page.corners and page.corners[0] == key and page.draw == "region" else []

    def on_source(edit: markers.Edit, own: Editor) -> None:
        if edit.action == "add":
            own.add_marker(edit.panel, edit.pixel)
        elif edit.action == "move" and edit.index < len(own.row.markers):
            own.move_marker(edit.index, edit.panel, edit.pixel)
        else:
            del own.row.markers[edit.index : edit.index + 1]

    def on_target(edit: markers.Edit, own: Editor) -> None:
        if marker >= len(own.row.markers):
            raise UserError("Put a marker on the source first. Named answers belong to a marker.")
        if edit.action == "add":
            own.add_answer(marker, page.answer_name, [edit.pixel])
        elif own.row.markers[marker].answers != shown.markers[marker].answers:
            raise UserError("The answers have changed meanwhile, so that change was not made.")
        elif edit.action == "move":
            own.move_answer(marker, edit.index, np.array([answers[edit.index].x, answers[edit.index].y]), edit.pixel)
        else:
            own.remove_answer(marker, edit.index)

    def on_edit(edit: markers.Edit) -> None:
        if (edit.panel, edit.action, page.draw) == (len(sources), "add", "region") and shown.markers:
            page.corners = key, [*(page.corners[1] if page.corners and page.corners[0] == key else ()), edit.pixel]
        else:
            row.edit(partial(on_source if edit.panel < len(sources) else on_target, edit))

    def close() -> None:
        drawn, page.corners = page.corners[1] if page.corners else [], None
        if len(drawn) >= 3:
            row.edit(lambda own: own.add_answer(marker, page.answer_name, drawn))

    panels = []
    for number, (source, azimuth) in enumerate(sources):
        view, places = source.view(azimuth), items.places_on(source, shown, number) if shown.markers else None
        pins = pins_at(view, places.markers, labels=places.names) if places else []
        panels.append(Panel(view.picture, pins, f"{source.name}: click to add a marker, and drag one to move it."))
    view = target.view(side)
    labels, shades = answer_marks(answers, view.size)
    pins = [replace(pin, kind="guess", index=marker, handle=number) for number, pin in enumerate(labels)]
    pins += [Pin(x, y, marker, "person") for x, y in np.reshape(corners, (-1, 2)).tolist()]
    panels.append(Panel(view.picture, pins, f"{target.name}: click to name an answer.", shades))
    markers.board("item-board", panels, on_edit, [markers.Controls(adds=True)] * len(panels), on=(*key, marker))
    if page.draw == "region":
        with st.container(horizontal=True):
            bound.button("Close the region", "close-region", close, on=key, disabled=len(corners) < 3, type="primary")
            forget = partial(setattr, page, "corners", None)
            bound.button("Start again", "forget-region", forget, disabled=not corners, type="tertiary")


def _pick_answer(markers: int) -> int:
    """What a click on the target names. Returns the index of the marker that it is an answer to."""
    page = session().studio

    def name(number: int) -> str:
        return plain(MARKER_NAMES[number - 1] if markers <= len(MARKER_NAMES) else str(number))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        words = "Such as correct, or relational and object. A placement on no named answer counts as other."
        bound.bind(st.text_input, page, "answer_name", "The answer's name", help=words, max_chars=100, width=180)
        options: dict[str, Any] = {"required": True, "format_func": _TOOLS.get}
        bound.bind(st.segmented_control, page, "draw", "A click on the target is", _TOOLS, **options)
        if markers < 2:
            return 0
        numbers = range(1, markers + 1)
        return int(bound.bind(st.selectbox, page, "marker", "For the marker", numbers, format_func=name, width=130)) - 1
