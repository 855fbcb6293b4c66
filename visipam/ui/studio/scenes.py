"""Scenes: composing one on the Objects step, and generating sets of them on the Items step."""

from functools import partial
from typing import Any, get_args

import streamlit as st

from visipam.errors import UserError
from visipam.models import masks
from visipam.stimuli.scenes.relations import RELATIONS
from visipam.study.builder.cast import Cast
from visipam.study.manifest import MOST_SOURCES
from visipam.study.spec import Spec
from visipam.study.spec_items import MAX_FIGURES, FigureSpec, SceneSet, SceneSpec, Version, unused
from visipam.ui.session import session
from visipam.ui.studio.draft import Draft, levels_text, read_levels
from visipam.ui.widgets import scene_board
from visipam.ui.widgets.feedback import plain

_SPOTS = [(x, y) for y in (0.72, 0.28) for x in (0.2, 0.5, 0.8)]
"""Where figures first stand."""


def add_scene(spec: Spec) -> None:
    spec.scenes.append(SceneSpec(name=spec.unused_name("Scene")))
    session().studio.object = spec.scenes[-1].name


def show_board(draft: Draft, chosen: SceneSpec) -> None:
    def place(name: str, new: dict[str, Any], spec: Spec) -> None:
        for field, value in new.items():
            setattr(_figure(spec, chosen.name, name), field, value if field == "mirror" else round(value, 4))

    scene = Cast(draft.spec, draft.folder, masks.found_mask).scene(chosen)
    if chosen.triad:
        st.image(scene.picture.pixels, "A triad is drawn from its figures' attributes, which the spec gives.")
        return
    on = draft.name, chosen.name
    scene_board.board("scene-board", scene, lambda *edit: draft.edit(partial(place, *edit)), on=on)
    words = "Drag a figure to move it, and its ⤡ to scale it. ⇋ mirrors it. Models need a gap between figures."
    st.caption(words if chosen.figures else "Add figures on the right.")


def show_figures(draft: Draft, chosen: SceneSpec) -> None:
    def add(spec: Spec, name: str) -> None:
        scene = spec.scene(chosen.name)
        free = [spot for spot in _SPOTS if all((each.x, each.y) != spot for each in scene.figures)]
        x, y = next(iter(free), (0.5, 0.5))
        scene.figures.append(FigureSpec(object=name, name=unused(name[:90], scene.names), x=x, y=y, size=0.25))

    def rename(old: str, spec: Spec, new: str) -> None:
        _figure(spec, chosen.name, old).name = new
        spec.rename_place(chosen.name, old, new.strip())

    def turn(name: str, spec: Spec, azimuth: float) -> None:
        _figure(spec, chosen.name, name).azimuth = azimuth

    def restack(name: str, keep: bool, spec: Spec) -> None:
        scene, own = spec.scene(chosen.name), _figure(spec, chosen.name, name)
        scene.figures = [each for each in scene.figures if each is not own] + [own] * keep

    if chosen.triad:
        return
    options: dict[str, Any] = {"placeholder": "Choose an object", "disabled": len(chosen.figures) >= MAX_FIGURES}
    objects = [each.name for each in draft.spec.objects]
    draft.control(st.selectbox, "add-figure", None, add, "Add a figure", objects, on=chosen.name, **options)
    for name, each in zip(chosen.names, chosen.figures, strict=True):
        on = chosen.name, name
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            draft.control(st.text_input, "figure", name, partial(rename, name), plain(each.object), on=on, width=120)
            if any(own.name == each.object and not own.is_picture for own in draft.spec.objects):
                options = {"on": on, "step": 15.0, "format": "%g", "width": 70}
                draft.control(st.number_input, "side", each.azimuth, partial(turn, name), "View (°)", **options)
            for keep, icon, words in ((True, "flip_to_front", "Bring to the front"), (False, "close", "Remove")):
                options = {"icon": f":material/{icon}:", "type": "tertiary", "help": words}
                draft.button("", f"figure-{icon}", partial(restack, name, keep), on, **options)


def _figure(spec: Spec, scene: str, name: str) -> FigureSpec:
    for each in spec.scene(scene).figures:
        if each.name == name:
            return each
    raise UserError(f"The scene {scene} no longer has the figure {name}.")


def show_sets(draft: Draft) -> None:
    def add(spec: Spec, relation: Any) -> None:
        spec.scene_sets.append(SceneSet(relation=relation))

    def face_right(spec: Spec, names: list[str]) -> None:
        for each in spec.objects:
            each.faces = "right" if each.name in names else None

    st.caption("Each object fills each role in turn. In a cross-mapped target, the marked object has another role.")
    for number in range(len(draft.spec.scene_sets)):
        with st.container(border=True):
            _show_set(draft, number)
    draft.control(st.selectbox, "add-set", None, add, "Add a set", RELATIONS, placeholder="Choose a relation")
    if draft.spec.scene_sets and (pictures := [each for each in draft.spec.objects if each.is_picture]):
        right, names = [each.name for each in pictures if each.faces == "right"], [each.name for each in pictures]
        draft.control(st.multiselect, "faces", right, face_right, "These face right", names, placeholder="None")


def _show_set(draft: Draft, number: int) -> None:
    own, count = draft.spec.scene_sets[number], len(draft.spec.scene_sets)

    def change(field: str | None, spec: Spec, value: Any = None) -> None:
        if len(spec.scene_sets) != count:
            raise UserError("The sets of scenes have changed meanwhile, so that change was not made.")
        if field is None:
            del spec.scene_sets[number]
        else:
            setattr(spec.scene_sets[number], field, read_levels(value) if field == "levels" else value)

    def control(widget: Any, field: str, *arguments: Any, **options: Any) -> None:
        value = levels_text(own.levels) if field == "levels" else getattr(own, field)
        draft.control(widget, f"set-{field}", value, partial(change, field), *arguments, on=(number, count), **options)

    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        st.markdown(f"**{own.relation.capitalize()}**")
        draft.button("Remove", "remove-set", partial(change, None), (number, count), type="tertiary")
    names = dict.fromkeys([*(each.name for each in draft.spec.objects), *own.objects])
    control(st.multiselect, "objects", "Objects", names, placeholder="All")
    control(st.pills, "versions", "Versions", get_args(Version), selection_mode="multi")
    control(st.toggle, "distractor", "With a distractor", help="One more figure in the target, outside the relation.")
    words = "Examples of the relation, each with other objects, that are shown together."
    control(st.number_input, "sources", "Sources of an item", 1, MOST_SOURCES, help=words)
    control(st.text_input, "levels", "Levels of your own factors", placeholder="set = training")
