"""Step 1: add objects, describe them, and stand them up."""

from functools import partial
from typing import Any, get_args

import streamlit as st
from streamlit.typing import UploadedFile

from visipam.errors import UserError
from visipam.stimuli import files, orientation
from visipam.stimuli.objects import BUILT_IN
from visipam.stimuli.shape import AXES, Shape
from visipam.study import spec as specs
from visipam.study.builder import drafts
from visipam.study.spec import ObjectSpec, Spec
from visipam.ui.session import address, session
from visipam.ui.studio import alike, keypoints
from visipam.ui.studio.draft import Draft
from visipam.ui.widgets import bound
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import errors_here


def show(draft: Draft) -> None:
    listing, picture, details = st.columns([2, 5, 3], gap="medium")
    with listing:
        _add_objects(draft)
        chosen = _pick_object(draft)
    if chosen is None:
        picture.info("Add shapes or pictures to begin. A study needs at least a source and a target.")
        return
    with details:
        _describe(draft, chosen)
    with picture, errors_here():
        stimulus = chosen.load(draft.folder)
        keypoints.show_board(draft, chosen, stimulus)
        if isinstance(stimulus, Shape) and chosen.file:
            _orient(draft, chosen, stimulus)
        go_on = partial(setattr, session().studio, "step", "Items")
        bound.button("Next: choose the items", "next-step", go_on, icon=":material/arrow_forward:")
        with details:
            keypoints.show_list(draft, chosen, stimulus)
            if isinstance(stimulus, Shape):
                alike.show(draft, chosen, stimulus)


def _add_objects(draft: Draft) -> None:
    page = session().studio

    def add_uploads(uploads: list[UploadedFile]) -> None:
        def add(spec: Spec) -> None:
            before, given = len(spec.objects), [(file.name, file.getvalue()) for file in uploads]
            for fault in drafts.add_uploads(draft.name, spec, given, page.category.strip() or "object"):
                address.notify(fault)
            if len(spec.objects) > before:
                page.object = spec.objects[before].name

        draft.edit(add, "Objects")

    def add_built_in(spec: Spec, name: str) -> None:
        drafts.add(spec, specs.built_in(name))
        page.object = spec.objects[-1].name

    with st.popover("Add objects", icon=":material/add:", type="primary", width="stretch"):
        bound.bind(st.text_input, page, "category", "Category of your files", max_chars=100)
        words = "Several at once, if you like. Give a mesh together with its MTL file and textures."
        kinds = [suffix[1:] for suffix in files.UPLOAD_SUFFIXES]
        options: dict[str, Any] = {"on": draft.name, "type": kinds, "accept_multiple_files": True, "help": words}
        bound.uploader("Shapes or pictures", "objects", add_uploads, **options)
        label = "Or a built-in object"
        draft.control(st.selectbox, "built-in", None, add_built_in, label, BUILT_IN, placeholder="Choose one")


def _pick_object(draft: Draft) -> ObjectSpec | None:
    if not (objects := draft.spec.objects):
        return None
    page, names = session().studio, [each.name for each in objects]
    name = bound.control(
        st.radio, "object", page.object, partial(setattr, page, "object"), "Objects", names, on=(draft.name, *names),
        format_func=plain, captions=[plain(f"{each.category} · {each.role}") for each in objects],
    )  # fmt: skip
    return draft.spec.named(name)


def _describe(draft: Draft, chosen: ObjectSpec) -> None:
    page, control = session().studio, partial(draft.control, on=chosen.name)

    def rename(spec: Spec, name: str) -> None:
        if name.strip() != chosen.name:
            spec.rename(chosen.name, name := name.strip() and spec.unused_name(name))
            page.object = name if name and page.object == chosen.name else page.object

    def set_field(name: str, spec: Spec, value: object) -> None:
        setattr(spec.named(chosen.name), name, value)

    def set_attributes(spec: Spec, text: str) -> None:
        parts = [part.partition("=") for part in text.split(",") if part.strip()]
        if not all(sign for _, sign, _ in parts):
            raise UserError("Write attributes as name = level, with commas between: familiarity = novel, size = big.")
        set_field("attributes", spec, {name: level for name, _, level in parts})

    name, category = st.columns(2)
    control(name.text_input, "name", chosen.name, rename, "Name")
    words = "Objects of one category make “same” pairs."
    control(category.text_input, "category", chosen.category, partial(set_field, "category"), "Category", help=words)
    text = ", ".join(f"{name} = {level}" for name, level in chosen.attributes.items())
    words = "Anything else that you know of the object. The next step can make it a factor."
    control(
        st.text_input, "attributes", text, set_attributes, "Attributes", placeholder="familiarity = novel", help=words
    )
    with st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"):
        roles, words = get_args(specs.Role), "A source carries the markers."
        change = partial(set_field, "role")
        control(st.segmented_control, "role", chosen.role, change, "Role", roles, required=True, help=words)
        with st.popover("Remove", type="tertiary", key=bound.key_for("removing", (draft.name, chosen.name))):
            remove = partial(Spec.rename, old=chosen.name, new=None)
            draft.button("Remove it, with its keypoints", "remove", remove, chosen.name, icon=":material/delete:")


def _orient(draft: Draft, chosen: ObjectSpec, shape: Shape) -> None:
    def turn(spec: Spec, up: str | None = None, front: str | None = None) -> None:
        each = spec.named(chosen.name)
        now = orientation.axes_from(each.up, each.front)
        up, front = up or now[0], front or now[1]
        each.up, each.front = orientation.axes_from(up, None if up[1] == front[1] else front)

    def keep(spec: Spec, everything: bool) -> None:
        spec.named(chosen.name).keep_all = everything

    control = partial(draft.control, st.selectbox, on=chosen.name, width=100)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        control("up", shape.up, turn, "Up", AXES)
        words = "Where an animal has its head and a chair its backrest. A pair is shown from one direction."
        fronts = [axis for axis in AXES if axis[1] != shape.up[1]]
        control("front", shape.front, lambda spec, front: turn(spec, front=front), "Front", fronts, help=words)
        if better := orientation.suggest(shape):
            label = "This seems to lie the wrong way. Turn it: up {}, front {}".format(*better)
            draft.button(label, "turn", lambda spec: turn(spec, *better), (chosen.name, better))
    if shape.aside or chosen.keep_all:
        label = plain(
            f"{shape.aside.note} Keep everything in the file" if shape.aside else "Keep everything in the file"
        )
        draft.control(st.checkbox, "keep-all", chosen.keep_all, keep, label, on=chosen.name)
