"""The Map page in each of its modes."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from visipam.models import registry
from visipam.report import surface_scene
from visipam.study.study import Study
from visipam.ui.map import board, learning, objects, part_lists, saving, settings, surface, uploads, why
from visipam.ui.map.objects import Sides
from visipam.ui.map.state import page, publish
from visipam.ui.session.map import SIDES, STUDY_ITEM
from visipam.ui.widgets import bound
from visipam.ui.widgets.feedback import plain


@dataclass(frozen=True)
class Layout:
    """The page's boxes, from the top, and then the sidebar's."""

    menus: Any
    messages: Any
    main: Any
    tools: Any
    uploads: Any
    models: Any
    view: Any

    @classmethod
    def make(cls) -> "Layout":
        menus, messages, main = st.container(), st.container(), st.container()
        tools = st.container(horizontal=True, vertical_alignment="center")
        return cls(menus, messages, main, tools, st.container(), st.sidebar.container(), st.sidebar.container())


def pick_sides(study: Study | None, layout: Layout) -> Sides | None:
    if study and page().mode == STUDY_ITEM:
        return objects.pick_item(layout.menus, study)
    for side, column in zip(SIDES, layout.uploads.columns(2), strict=True):
        with column:
            uploads.offer(side)
    return objects.pick_objects(layout.menus, layout.view, study)


def show_markers(sides: Sides, layout: Layout) -> None:
    with layout.models:
        choices = settings.pick_models("shapes" if sides.shapes else "pictures")
    with layout.messages:
        shown = board.Board.of(sides, settings.ready(choices))
    publish()
    if choices[0] in shown.choices:
        with layout.models:
            learning.follow(sides, choices[0])
    with layout.tools:
        if sides.study and not sides.study.responses.empty:
            bound.bind(st.toggle, page(), "people", "People", help="Participants' placements, for unmoved markers.")
        bound.bind(st.toggle, page(), "you_first", "You first", help="Answer before the model does.")
    with layout.uploads:
        shown.markers.offer_upload("Markers from a file", "markers-file", sides.source.title)
    with layout.main:
        board.show_board(shown, why.depends_on_markers(sides.shapes))
    saving.compare_with_saved(shown)
    with layout.tools:
        saving.offer_figure(lambda: shown.sheet)
        saving.offer_mapping(shown)
        shown.markers.offer_download("Markers", "source-markers")
    why.show_why(shown.results, shown.markers.marks.names)


def show_surface(sides: Sides, layout: Layout) -> None:
    if not sides.shapes:
        layout.messages.info("The Surface view takes two shapes. For a picture, choose Pictures above.")
        return
    with layout.models:
        st.subheader("Model")
        choice = settings.pick_settings(registry.card(surface_scene.MODEL), "shapes")
    shapes, names = [side.view.geometry[0] for side in sides.both], [side.title for side in sides.both]
    reading = page().slot("reading", (*(shape.digest for shape in shapes), choice.label), int)
    publish()
    with layout.messages:
        if not settings.ready([choice]):
            return
    only_the_source_is_uploaded = [side.origin.kind == "file" for side in sides.both] == [True, False]
    camera = sides.source.view.geometry[1]
    with layout.main:
        angles, standing = (camera.azimuth, camera.elevation), int(only_the_source_is_uploaded)
        surface.show_surfaces("map-surfaces", shapes, names, choice, reading, angles, standing)
    with layout.tools:
        st.container().caption(surface.INSTRUCTIONS)
        surface.offer_pair(shapes, choice, reading)
    st.caption(plain(f"Model: {choice.label}. Encoder: {choice.encoder}."))


def show_part_lists(sides: Sides, layout: Layout) -> None:
    with layout.models:
        choices = settings.pick_models("parts")
    lists = part_lists.lists_on(sides)
    publish()
    with layout.uploads:
        part_lists.offer_uploads(sides, lists)
    with layout.messages:
        found = part_lists.match(lists, settings.ready(choices))
    with layout.main:
        sheet = part_lists.show_board(sides, lists, found)
    with layout.tools:
        words = "**Click either picture** to add a part, and ✎ to name one. Dashed parts have no good match."
        st.container().caption(words)
        saving.offer_figure(lambda: sheet)
        lists[0].offer_download("Source's parts", "source-parts")
        lists[1].offer_download("Target's parts", "target-parts", part_lists.labels(found, lists) if found else ())
    if found:
        part_lists.show_labels(found, lists)
