"""Step 6: bring responses from elsewhere, by matching columns and looking at the outcome."""

import functools
from dataclasses import replace

import streamlit as st
from streamlit.typing import UploadedFile

from visipam.cache.memory import memoized
from visipam.collect.online import importing
from visipam.errors import UserError
from visipam.io import tables
from visipam.progress import Progress
from visipam.study.responses import changes, columns, data_files, importers, jspsych
from visipam.study.responses.columns import ColumnMap
from visipam.study.responses.data_files import Export
from visipam.study.spec import unused
from visipam.study.study import Study
from visipam.ui.session import address, session
from visipam.ui.session.studio import ImportChoices
from visipam.ui.studio import actions, preview, publishing
from visipam.ui.studio.saved import Chosen, pick_saved
from visipam.ui.widgets import bound
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import errors_here, show_warnings

_LAYOUTS = ("A row for each marker", "A row for each trial")
_SAME = {True: "The same person", False: "Someone else"}
_MOST_ASKED = 12
"""Past so many shared ids, one answer serves for all."""


def show() -> None:
    chosen, imports = pick_saved(), session().studio.imports

    def take(uploads: list[UploadedFile]) -> None:
        named = dict(imports[chosen.name].files)
        for file in uploads:
            if file.getvalue() not in named.values():
                named[unused(file.name, named)] = file.getvalue()
        files = tuple(named.items())
        if not (delivery := importing.read(named)):
            _read(files)
        imports[chosen.name] = ImportChoices(files, delivery=delivery)

    label = "Responses: tidy CSV or xlsx, or the files of jsPsych, PsychoPy, JATOS, DataPipe, a tablet or Prolific"
    kinds = ["csv", "tsv", "txt", "xlsx", "xls", "json", "zip", "jrzip"]
    bound.uploader(
        label, "responses", take, on=chosen.name, type=kinds, accept_multiple_files=True, max_upload_size=tables.MAX_MB
    )
    if not (choices := imports[chosen.name]).files:
        _show_form(chosen.study)
        return
    listed = choices.files[0][0] if len(choices.files) == 1 else f"{len(choices.files)} files"
    clear = functools.partial(imports.pop, chosen.name, None)
    offer_clear = functools.partial(
        bound.button, "Clear", "clear-responses", clear, on=id(choices), type="tertiary", icon=":material/close:"
    )
    if choices.delivery:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.write(plain(f"{listed}, from {choices.delivery.kind}"))
            offer_clear()
        with errors_here():
            publishing.show_delivery(chosen, choices.delivery, choices)
        return
    export = _read(choices.files)
    with st.container(horizontal=True):
        kind = "a table" if export.kind == "table" else export.kind
        with st.expander(plain(f"{listed}, read as {kind}: {len(export.table):,} rows")):
            st.dataframe(export.table.head(50))
        offer_clear()
    matching, outcome = st.columns([2, 3], gap="large")
    with matching, errors_here():
        found = _match(chosen.study, export, choices)
        with outcome, errors_here():
            _show_outcome(chosen, importers.convert(chosen.study, export, found), choices)


@memoized
def _read(files: tuple[tuple[str, bytes], ...]) -> Export:
    return data_files.read_export(dict(files))


def _show_form(study: Study) -> None:
    st.caption(
        "A tidy file looks like this, with x and y in the study's {:g} × {:g} frame, from the top left. "
        "For any other file, you say next which column holds what.".format(*study.frame)
    )
    sample = study.markers.head(4)[["item", "marker", "x", "y"]].round(1).assign(no_analogy=False)
    sample.insert(0, "participant", "example")
    show_table(sample, "tidy-form", width="content")


def _show_outcome(chosen: Chosen, imported: importers.Imported, choices: ImportChoices) -> None:
    def add(progress: Progress) -> str:
        changes.check_real(imported.study)
        if unanswered := [name for name in shared if name not in choices.same]:
            raise UserError(f"First say whether the file's {unanswered[0]} is the person that the study already has.")
        folder = chosen.prepare(progress)
        for note in changes.add_responses(folder, imported.study, replace=choices.replace, same=choices.same):
            address.notify(note)
        session().studio.imports.pop(chosen.name, None)
        return f"Added {len(rows):,} responses. See them under Items and Statistics."

    rows = imported.study.responses
    st.markdown(f"#### {len(rows):,} responses by {rows['participant'].nunique():,} participants")
    show_warnings(imported.notes)
    shared = changes.shared_ids(chosen.folder, imported.study, replace=choices.replace)
    _ask_who_is_who(shared, choices)
    with st.container(horizontal=True, vertical_alignment="center"):
        actions.button(
            "Add them to the study", "add-responses", add, on=id(choices), type="primary", icon=":material/add:"
        )
        bound.bind(st.checkbox, choices, "replace", "In place of those imported earlier")
    show_table(rows.head(1000), "preview", simulated=imported.study.simulated, height=220)
    words = "If the dots miss the object, the coordinates are in another frame."
    item = bound.bind(st.selectbox, choices, "item", "Check an item", rows["item"].unique(), help=words)
    preview.show_item(imported.study, item, {})


def _ask_who_is_who(shared: dict[str, str], choices: ImportChoices) -> None:
    def answer(ids: list[str], same: bool | None) -> None:
        kept = {name: said for name, said in choices.same.items() if name not in ids}
        choices.same = kept if same is None else kept | dict.fromkeys(ids, same)

    for ids in [[name] for name in shared] if len(shared) <= _MOST_ASKED else [list(shared)]:
        more = f" and {len(ids) - 1} more of these ids" if len(ids) > 1 else ""
        label = plain(f"The study already has {shared[ids[0]]}{more}. The file's {ids[0]} is")
        change, on = functools.partial(answer, ids), (id(choices), *ids)
        said = choices.same.get(ids[0])
        bound.control(st.segmented_control, "same", said, change, label, _SAME, on=on, format_func=_SAME.get)


def _match(study: Study, export: Export, choices: ImportChoices) -> ColumnMap:
    def set_column(role: str, column: str | None) -> None:
        choices.columns = choices.columns | {role: column or ""}

    usual = columns.guess(study, export)
    sheets = usual.sheets
    if export.sheets:
        sheets = bound.bind(st.multiselect, choices, "sheets", "Sheets to read", export.sheets, default=sheets)
    layout = bound.bind(st.radio, choices, "layout", "Layout", _LAYOUTS, default=_LAYOUTS[usual.wide], horizontal=True)
    wide, table = layout == _LAYOUTS[1], export.only(sheets).table
    roles, names = columns.roles(study, wide=wide), list(table)
    given = {role: name for role, name in choices.columns.items() if role in roles and name in ("", *names)}
    found = columns.guess(study, export, given, wide=wide, sheets=sheets)
    for start in range(0, len(roles), 2):
        for cell, role in zip(st.columns(2), roles[start:], strict=False):
            label, change = plain(role.replace(".", " ").replace("_", " ")), functools.partial(set_column, role)
            shown, on = found.columns.get(role, ""), (id(choices), role)
            bound.control(cell.selectbox, "role", shown, change, label, ["", *names], on=on, format_func=_or_none)
    in_ms = "response_time" in found.columns and bound.bind(
        st.checkbox, choices, "milliseconds", "Times are in ms", default=found.milliseconds
    )
    column, value = st.columns(2)
    where = {}
    if name := bound.bind(column.selectbox, choices, "where", "Only the rows where", ["", *names], format_func=_or_all):
        where[name] = bound.bind(value.selectbox, choices, "equals", "is", table[name].unique()[:200])
    size = _pick_image_size(choices) if jspsych.saves_corners(found) else None
    return replace(found, edges=_pick_edges(study, choices), milliseconds=in_ms, where=where, image_size=size)


def _or_none(column: str) -> str:
    return column or "No column"


def _or_all(column: str) -> str:
    return column or "All rows"


def _pick_image_size(choices: ImportChoices) -> tuple[float, float] | None:
    st.caption("jsPsych saves the corner of each image or dot. Give their size in pixels, if the file doesn't tell.")
    width, height = (
        bound.bind(cell.number_input, choices, f"image_{side}", f"Their {side}", 0.0, None, format="%g")
        for cell, side in zip(st.columns(2), ("width", "height"), strict=True)
    )
    return None if width is None else (width, width if height is None else height)


def _pick_edges(study: Study, choices: ImportChoices) -> tuple[float, float, float, float] | None:
    width, height = study.views(study.items.index[0])[1].size
    frames = {
        "The study's {:g} × {:g} frame".format(*study.frame): None,
        f"The picture's {width} × {height} pixels": (0.0, 0.0, float(width), float(height)),
        "Shares of the picture, from 0 to 1": (0.0, 0.0, 1.0, 1.0),
    }
    frame = bound.bind(
        st.selectbox, choices, "frame", "x and y are in", [*frames, "The screen's units, as in PsychoPy"]
    )
    if frame in frames:
        return frames[frame]
    st.caption("Where were the target picture's edges? In PsychoPy: its position ± half its size, with y upwards.")
    left, top, right, bottom = (
        bound.bind(cell.number_input, choices, side, side.title(), format="%g")
        for cell, side in zip(st.columns(4), ("left", "top", "right", "bottom"), strict=True)
    )
    return left, top, right, bottom
