"""Two pictures with their parts marked: the source's labels are carried to the target's parts."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from visipam.models.card import Choice
from visipam.models.match_parts import MAX_PARTS, PartMatch, match_parts
from visipam.plots.mapping import matrix_figure
from visipam.plots.panels import Panel, Pin, Sheet
from visipam.stimuli.objects import built_in
from visipam.stimuli.part_lists import read_parts, visible_keypoints
from visipam.ui.map import board
from visipam.ui.map.marks import Marked, out_of_sight
from visipam.ui.map.objects import Side, Sides
from visipam.ui.map.state import page
from visipam.ui.session.map import SIDES, Marks
from visipam.ui.widgets import bound, markers
from visipam.ui.widgets.display import show_figure, show_table
from visipam.ui.widgets.feedback import plain, progress_bar
from visipam.ui.widgets.markers import Edit

_APART = 45
"""The example's parts are at least this many pixels from one another."""


def lists_on(sides: Sides) -> list[Marked]:
    """Each picture keeps its own parts. A built-in object starts with its visible keypoints."""
    lists = []
    for name, side in zip(SIDES, sides.both, strict=True):
        slot = page().slot(f"{name}-parts", side.of, Marks.parse)
        lists.append(
            Marked(side.view, slot, partial(_keypoints, side, named=name == "source"), MAX_PARTS, side.render).checked()
        )
    return lists


def _keypoints(side: Side, named: bool) -> Marks:
    listed = Marks.at(np.empty((0, 2)))
    if side.render and side.origin.kind == "built-in":
        for name, pixel in visible_keypoints(side.render, built_in(side.origin.name).keypoints).items():
            if (np.linalg.norm(listed.places - pixel, axis=1) > _APART).all():
                listed = listed.put(len(listed), pixel.round(2), name.replace("_", " ") if named else "")
    return listed


def offer_uploads(sides: Sides, lists: list[Marked]) -> None:
    def take(given: list[Any]) -> None:
        table = read_parts(given[0].getvalue(), given[0].name, labelled=True)
        lists[0].replace(Marks(table[["x", "y"]].to_numpy(float), tuple(table["label"])))

    left, right = st.columns(2)
    with left:
        label = "The source's parts: a table of label, x, y"
        bound.uploader(label, "source-parts", take, on=id(lists[0].slot), max_upload_size=10)
    with right:
        lists[1].offer_upload("The target's parts: a table of x, y and any names", "target-parts", sides.target.title)


def match(lists: list[Marked], choices: list[Choice]) -> PartMatch | None:
    (source, target), given = lists, [each.marks for each in lists]
    if not all(given):
        st.info("Click on each picture to mark its parts, or upload their lists below.")
    if not all(given) or not choices:
        return None
    problem, (choice,) = (source.view, given[0].places, target.view, given[1].places), choices
    key = "match", source.view, target.view, *map(str, given), choice.label
    with progress_bar() as progress:
        return page().answers.get(key, lambda: match_parts(*problem, choice.card, progress=progress, **choice.given))


def show_board(sides: Sides, lists: list[Marked], found: PartMatch | None) -> Sheet:
    """A target part takes its source's number, colour and label, and is dashed if it has no good match."""
    source, target = (each.marks for each in lists)
    pins = [Pin(x, y, n, label=source.names[n]) for n, (x, y) in enumerate(source.places.tolist())]
    answers = [Pin(x, y, n, label=target.names[n], faint=True) for n, (x, y) in enumerate(target.places.tolist())]
    if found:
        rows = zip(answers, found.assignment.tolist(), labels(found, lists), found.matched.tolist(), strict=True)
        answers = [
            Pin(pin.x, pin.y, own, "marker", _both(pin.label, label), not matched, handle=pin.index, hint=pin.label)
            for pin, own, label, matched in rows
        ]
    panels = [
        Panel(side.view.picture, own, f"{name.title()}: {side.title}")
        for name, side, own in zip(SIDES, sides.both, (pins, answers), strict=True)
    ]

    def apply(edit: Edit) -> None:
        if edit.action == "turn":
            board.turn(sides, edit)
        else:
            lists[edit.panel].apply(edit, "" if edit.panel else _new_name(lists[0].kept))

    allowed = [board.controls(side, adds=True, names=True) for side in sides.both]
    markers.board("map-parts", panels, apply, allowed, on=tuple(id(each.slot) for each in lists))
    note = f"Model: {found.model}. Encoder: {found.encoder}." if found else ""
    st.caption(plain(note))
    if any(hidden := [out_of_sight(marked, f"{name} part") for name, marked in zip(SIDES, lists, strict=True)]):
        st.markdown(f":material/info: {' '.join(hidden)}")
    return Sheet([panels], note=note)


def labels(found: PartMatch, lists: list[Marked]) -> list[str]:
    """The source's label that each target part was given."""
    names = lists[0].marks.names
    return [names[row] for row in found.assignment.tolist()]


def _both(name: str, label: str) -> str:
    return f"{name} ← {label}" if name and name != label else label


def _new_name(marks: Marks) -> str:
    return next(name for n in itertools.count(len(marks) + 1) if (name := f"part {n}") not in marks.names)


def show_labels(found: PartMatch, lists: list[Marked]) -> None:
    source, target = (each.marks for each in lists)
    table = pd.DataFrame(target.places, columns=["x", "y"]).round(2)
    table.insert(0, "part", [f"{n + 1}′" for n in range(len(table))])
    table = table.assign(name=target.names) if any(target.names) else table
    table = table.assign(source_part=found.assignment + 1, label=labels(found, lists))
    st.subheader("The target's labels")
    show_table(table.assign(matched=found.matched, model=found.model, encoder=found.encoder), "labels")
    st.subheader("Why")
    matrices = {"similarity": ("Node similarity", found.node_similarity), "mapping": ("Mapping", found.mapping)}
    for column, (name, (title, matrix)) in zip(st.columns(2), matrices.items(), strict=True):
        with column:
            show_figure(matrix_figure(np.asarray(matrix), title, source.names), f"part-{name}")
