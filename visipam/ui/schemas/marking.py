"""The gallery, and marking and checking landmarks on it."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from visipam import cache
from visipam.errors import UserError
from visipam.models.schema import stored
from visipam.models.schema.induction import induce_schema
from visipam.models.schema.landmarks import Landmarks
from visipam.models.schema.schema import MOST_LANDMARKS, Schema, Stimulus, check_marks
from visipam.plots.contact_sheet import COLOURS, contact_sheet
from visipam.report import schema_scene
from visipam.stimuli import landmark_writers, marker_files
from visipam.stimuli.objects import built_in
from visipam.stimuli.shape import Shape
from visipam.ui.session import address, session
from visipam.ui.widgets import bound, gallery, jobs
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain

AVERAGE = "Average"
_EXAMPLE = "Horse", ("nose", "left_ear", "left_front_foot", "right_rear_knee", "tail")
_LEGENDS = {
    "Counterparts": "Like colours correspond.",
    "Shared parts": "Blue parts are on every object. The more orange a part is, the fewer objects have it.",
    "Plain": "",
}


def _example() -> dict[str, dict[str, list[float]]]:
    points = built_in(_EXAMPLE[0]).keypoints
    return {name.replace("_", " "): {_EXAMPLE[0]: points[name].tolist()} for name in _EXAMPLE[1]}


def marks() -> dict[str, dict[str, list[float]]]:
    page = session().schemas
    if page.marks is None:
        page.marks = _example()
    return page.marks


def say_if_a_link_lacks_marks() -> None:
    page = session().schemas
    words = "This link showed someone's own work on the landmarks, which stays in their tab. These are the example's."
    with address.beyond_a_link(page, "edited", words):
        page.edited = marks() != _example() or bool(page.passed)


@dataclass(frozen=True, eq=False)
class Bench:
    """The objects by name, their schema, and the landmarks, if any is marked."""

    objects: Mapping[str, Stimulus]
    schema: Schema
    found: Landmarks | None
    key: str

    @classmethod
    def of(cls, objects: Mapping[str, Stimulus]) -> Bench:
        names, stimuli = list(objects), list(objects.values())
        key = cache.digest(names, [each.digest for each in stimuli], [_extent(each) for each in stimuli])
        work = partial(induce_schema, stimuli, names)
        schema = jobs.wait(("schema", key), "Inducing the schema", lambda told: work(progress=told), slot="schema")
        used = {mark: own for mark, own in marks().items() if own.keys() & objects.keys()}
        marked = [name for name in names if any(name in own for own in used.values())]
        absent = [np.nan] * (2 if schema.members[0].flat else 3)
        known = {name: {mark: own.get(name, absent) for mark, own in used.items()} for name in marked}
        if not known:
            return cls(objects, schema, None, key)
        found = jobs.wait(("landmarks", key, repr(known)), "Carrying the landmarks", lambda _: schema.transfer(known))
        return cls(objects, schema.posed_as(found), found, key)

    def chosen(self) -> tuple[str, str | None]:
        """The object that is large, and the landmark that is being checked."""
        page, found = session().schemas, self.found
        first: tuple[str, str | None] = (AVERAGE, None)
        if found:
            order = [(found.objects[one], found.names[mark]) for one, mark in found.least_certain()]
            first = min(order, key=page.passed.__contains__, default=(found.objects[0], found.names[0]))
        shown = bound.one_of("shown", page.shown, first[0], [*self.objects, AVERAGE])
        return shown, bound.one_of("landmark", page.landmark, first[1], found.names if found else ())


def _extent(stimulus: Stimulus) -> object:
    """A shape's digest leaves out its units and origin."""
    return stimulus.vertices[[0, -1]] if isinstance(stimulus, Shape) else None


def show_gallery(bench: Bench) -> None:
    page, found, names = session().schemas, bench.found, [*bench.objects, AVERAGE]
    stimuli, (shown, landmark) = list(bench.objects.values()), bench.chosen()
    key = "gallery", bench.key, cache.digest(bench.schema.poses)
    scene = jobs.wait(key, "Drawing", partial(schema_scene.gallery, stimuli, bench.schema), slot="gallery")
    with st.container(horizontal=True, vertical_alignment="center"):
        options: dict[str, Any] = {"required": True, "label_visibility": "collapsed"}
        colours = bound.bind(st.segmented_control, page, "colours", "Colours", schema_scene.COLOURINGS, **options)
        st.caption(
            f"{_LEGENDS[colours]} **Point** at an object to light that place on all. **Click** to add a landmark, and "
            "**drag** one to correct it. Click a name to enlarge its object."
        )

    def pins(number: int, stimulus: Stimulus) -> list[dict[str, Any]]:
        if found is None:
            return []
        points = stimulus.to_canonical(found.guesses[number]) if isinstance(stimulus, Shape) else found.guesses[number]
        rows = zip(found.names, points.tolist(), found.states[number], found.missing[number].tolist(), strict=True)
        paints = list(COLOURS.values())
        return [{"name": name, "point": at, "colour": paints[state], "missing": gone} for name, at, state, gone in rows]

    def act(number: int, name: str | None, point: list[float] | None) -> None:
        if point and number < len(stimuli):
            name = name or next(f"landmark {n}" for n in itertools.count(1) if f"landmark {n}" not in marks())
            stimulus, place = stimuli[number], np.array(point)
            place = stimulus.from_canonical(place) if isinstance(stimulus, Shape) else place.clip(0, stimulus.size)
            marks().setdefault(name, {})[names[number]] = place.tolist()
        page.look_at(names[number], name or landmark)

    titles = ["; ".join([name, *bench.schema.remarks(number)]) for number, name in enumerate(bench.objects)]
    every = [*itertools.starmap(pins, enumerate(stimuli)), []]
    colouring = schema_scene.COLOURINGS.index(colours)
    gallery.show("schema-gallery", scene, [*titles, AVERAGE], every, (names.index(shown), landmark), colouring, act)
    if strangers := [name for name, strange in zip(bench.objects, bench.schema.outliers, strict=True) if strange]:
        st.warning(f"Unlike the others, and so left out of the average: {plain(', '.join(strangers))}.")


def show_checking(bench: Bench) -> None:
    page, found, (shown, landmark) = session().schemas, bench.found, bench.chosen()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        look = partial(page.look_at, landmark=landmark)
        bound.control(st.selectbox, "shown", shown, look, "Object", [*bench.objects, AVERAGE], width=220)
        if found and landmark:
            look = partial(page.look_at, shown)
            bound.control(st.selectbox, "landmark", landmark, look, "Landmark", found.names, width=220)
            _buttons(found, shown, landmark)
        if shown != AVERAGE:
            with st.popover("Load landmarks", icon=":material/upload:"):
                take, kinds = partial(_load, shown, bench.objects[shown]), marker_files.SUFFIXES
                bound.uploader(f"A file of landmarks on {plain(shown)}", "schema-marks", take, on=shown, type=kinds)


def _buttons(found: Landmarks, shown: str, landmark: str) -> None:
    page, on = session().schemas, (shown, landmark)

    def rename(name: str) -> None:
        if (name := " ".join(name.split())) in marks() and name != landmark:
            raise UserError(f"There is already a landmark called {name}.")
        page.marks = {(name or old) if old == landmark else old: own for old, own in marks().items()}
        page.look_at(shown, name or landmark)

    def go_on() -> None:
        page.passed = {*page.passed, on} if len(page.passed) < (~found.marked).sum() else set()
        page.look_at()

    def accept() -> None:
        marks().setdefault(landmark, {})[shown] = found.guesses[at].tolist()
        page.look_at()

    def forget(everywhere: bool) -> None:
        for name in found.objects if everywhere else [shown]:
            marks().get(landmark, {}).pop(name, None)
        page.look_at(shown, landmark if marks().get(landmark, {}).keys() & set(found.objects) else None)

    bound.control(st.text_input, "landmark-name", landmark, rename, "Its name", on=landmark, width=180, max_chars=60)
    if shown != AVERAGE:
        at = found.objects.index(shown), found.names.index(landmark)
        if found.marked[at]:
            bound.button("Unmark it here", "unmark", partial(forget, False), on=on, icon=":material/undo:")
        else:
            bound.button("It is right", "accept", accept, on=on, icon=":material/check:", type="primary")
    words = "Go to the least certain landmark that you have not yet looked at."
    bound.button("Next to check", "next-landmark", go_on, on=on, icon=":material/arrow_forward:", help=words)
    bound.button("Delete it", "delete-landmark", partial(forget, True), on=on, icon=":material/delete:")


def _load(name: str, stimulus: Stimulus, given: list[Any]) -> None:
    own = marker_files.read_markers(given[0].getvalue(), given[0].name, on=stimulus, specimen=name).as_dict()
    check_marks(stimulus, own, name)
    if len(own.keys() | marks().keys()) > MOST_LANDMARKS:
        raise UserError(f"A schema takes up to {MOST_LANDMARKS:,} landmarks.")
    for landmark, point in own.items():
        marks().setdefault(landmark, {})[name] = point.tolist()
    session().schemas.look_at()


def show_results(bench: Bench) -> None:
    found, stimuli = bench.found, list(bench.objects.values())
    if found:
        st.caption(
            "Blue landmarks are yours, green ones were carried, and orange ones are doubtful. The uncertainty is the "
            "expected error, in each file's own units. A row is empty where the part seems to be missing."
        )
        show_table(found.table(), "landmarks", height=250)
    with st.container(horizontal=True):
        if found:
            specimens = [
                landmark_writers.Specimen.on(stimulus, Path(name), found.of(number))
                for number, (name, stimulus) in enumerate(bench.objects.items())
            ]
            kinds = {"TPS": ".tps"} | ({"3D Slicer": ".mrk.json"} if isinstance(stimuli[0], Shape) else {})
            for label, suffix in kinds.items():
                offer(label, file := f"landmarks{suffix}", partial(landmark_writers.content, file, specimens))
            offer("Contact sheet", "landmarks-sheet.png", partial(contact_sheet, stimuli, bench.schema, found))
        offer("Schema", "objects.schema", partial(stored.to_bytes, bench.schema), help="For visipam.open_schema.")
