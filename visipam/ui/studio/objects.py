"""Step 1: add objects, describe them, stand them up, and compose scenes of them."""

from functools import partial
from typing import Any, get_args

import streamlit as st
from streamlit.typing import UploadedFile

from visipam.stimuli import files, orientation
from visipam.stimuli.objects import BUILT_IN
from visipam.stimuli.shape import AXES, Shape
from visipam.study import spec as specs
from visipam.study.builder import drafts
from visipam.study.spec import ObjectSpec, Spec
from visipam.study.spec_items import SceneSpec
from visipam.ui.session import address, session
from visipam.ui.studio import alike, keypoints, scenes
from visipam.ui.studio.draft import Draft, levels_text, read_levels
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
    if isinstance(chosen, SceneSpec):
        _show_scene(draft, chosen, picture, details)
        return
    with details:
        _describe(draft, chosen)
    with picture, errors_here():
        stimulus = chosen.load(draft.folder)
        keypoints.show_board(draft, chosen, stimulus)
        if isinstance(stimulus, Shape) and chosen.file:
            _orient(draft, chosen, stimulus)
        _offer_next()
        with details:
            keypoints.show_list(draft, chosen, stimulus)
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
        words = "Several of your objects in one picture, which you arrange."
        draft.button("Or compose a scene", "add-scene", scenes.add_scene, help=words, disabled=not draft.spec.objects)


def _pick_object(draft: Draft) -> ObjectSpec | SceneSpec | None:
    spec, page = draft.spec, session().studio
    if not (names := spec.names):
        return None
    roles = ["" if spec.is_written else f" · {each.role}" for each in spec.objects]
    captions = [plain(each.category + role) for each, role in zip(spec.objects, roles, strict=True)]
    name = bound.control(
        st.radio, "object", page.object, partial(setattr, page, "object"), "Objects", names, on=(draft.name, *names),
        format_func=plain, captions=captions + ["scene"] * len(spec.scenes),
    )  # fmt: skip
    return spec.named(name) if names.index(name) < len(spec.objects) else spec.scene(name)


def _show_scene(draft: Draft, chosen: SceneSpec, picture: Any, details: Any) -> None:
    with details:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _name(draft, chosen.name, st)
            _offer_removing(draft, chosen.name, "Remove it, with the items that show it")
        scenes.show_figures(draft, chosen)
    with picture, errors_here():
        scenes.show_board(draft, chosen)
        _offer_next()


def _offer_next() -> None:
    go_on = partial(setattr, session().studio, "step", "Items")
    bound.button("Next: choose the items", "next-step", go_on, icon=":material/arrow_forward:")


def _name(draft: Draft, old: str, place: Any) -> None:
    def rename(spec: Spec, name: str) -> None:
        if name.strip() != old:
            spec.rename(old, name := name.strip() and spec.unused_name(name))
            page.object = name if name and page.object == old else page.object

    page = session().studio
    draft.control(place.text_input, "name", old, rename, "Name", on=old)


def _offer_removing(draft: Draft, name: str, label: str) -> None:
    with st.popover("Remove", type="tertiary", key=bound.key_for("removing", (draft.name, name))):
        draft.button(label, "remove", partial(Spec.rename, old=name, new=None), name, icon=":material/delete:")


def _describe(draft: Draft, chosen: ObjectSpec) -> None:
    control = partial(draft.control, on=chosen.name)

    def set_field(name: str, spec: Spec, value: Any) -> None:
        setattr(spec.named(chosen.name), name, read_levels(value) if name == "attributes" else value)

    name, category = st.columns(2)
    _name(draft, chosen.name, name)
    words = "Objects of one category make “same” pairs."
    control(category.text_input, "category", chosen.category, partial(set_field, "category"), "Category", help=words)
    if draft.spec.is_written:
        _offer_removing(draft, chosen.name, "Remove it, with its keypoints, its figures and the items that show it")
        return
    text, change = levels_text(chosen.attributes), partial(set_field, "attributes")
    words = "Anything else that you know of the object. The next step can make it a factor."
    control(st.text_input, "attributes", text, change, "Attributes", placeholder="familiarity = novel", help=words)
    with st.container(horizontal=True, vertical_alignment="bottom", horizontal_alignment="distribute"):
        roles, words = get_args(specs.Role), "A source carries the markers."
        change = partial(set_field, "role")
        control(st.segmented_control, "role", chosen.role, change, "Role", roles, required=True, help=words)
        _offer_removing(draft, chosen.name, "Remove it, with its keypoints")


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
