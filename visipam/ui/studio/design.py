"""The controls of a draft's design: its pairs, views, factors and kind of answer."""

import itertools
from functools import partial
from typing import Any, get_args

import streamlit as st

from visipam.errors import UserError
from visipam.models import registry
from visipam.stimuli import styles
from visipam.study import spec as specs
from visipam.study import tasks
from visipam.study.builder import factors, pairing, rows
from visipam.study.spec import Between, Spec, Vary
from visipam.ui.studio import scenes
from visipam.ui.studio.draft import Draft
from visipam.ui.widgets.feedback import plain

_PAIRINGS = {"all": "All", "same": "Same category", "different": "Different categories", "listed": "My own list"}
_PLACES = {"keypoints": "Keypoints", "contour": "Evenly along the contour", "surface": "Evenly over the surface"}
_ANGLES = {"selection_mode": "multi", "format_func": "{:g}°".format, "wrap": True}


def show(draft: Draft) -> Any:
    """Returns the place for the tools of the item table, which wait for the study to be built."""
    spec, composed = draft.spec, {each.name for each in draft.spec.scenes}
    flat = spec.scene_sets or any(item.target in composed for item in spec.items or ())
    shapes = not flat and not any(each.is_picture for each in spec.objects)
    draft.field(st.text_input, "title", "Title")
    with st.expander("Pairs and views"):
        if spec.is_written:
            st.caption("Your own items take the place of the pairs.")
        else:
            _pairs(draft)
        if shapes:
            _views(draft)
    with st.expander("Your own items, and scenes"):
        tools = st.container()
        st.markdown("**Scenes from a relation**")
        scenes.show_sets(draft)
    with st.expander("Turn, roll, mirror and style"):
        _vary(draft, shapes)
    with st.expander("Markers and answers"):
        _answers(draft, registry.names("shapes" if shapes else "pictures"))
    with st.expander("Other factors, and groups"):
        if not spec.is_written:
            _factors(draft)
        _groups(draft)
    with st.expander("Sizes"):
        _sizes(draft)
    return tools


def _pairs(draft: Draft) -> None:
    def set_pairing(spec: Spec, kind: Any) -> None:
        listed = kind == "listed"
        spec.pairs = [(pair.source.name, pair.target.name) for pair in pairing.choose_pairs(spec)] if listed else kind

    kind = draft.spec.pairs if isinstance(draft.spec.pairs, str) else "listed"
    draft.control(st.selectbox, "pairing", kind, set_pairing, "Pairs", _PAIRINGS, format_func=_PAIRINGS.__getitem__)
    if kind == "listed":
        pairs = itertools.product([each.name for each in draft.spec.objects], repeat=2)
        draft.field(st.multiselect, "pairs", "Source → target", pairs, format_func=" → ".join, wrap=True)
    else:
        draft.field(st.toggle, "balance", "As many pairs in each condition")


def _views(draft: Draft) -> None:
    words = "The camera's azimuth. At 0° it faces the object's front."
    offered = sorted({*map(float, range(0, 360, 15)), *draft.spec.azimuths})
    draft.field(st.pills, "azimuths", "Views to choose from", offered, help=words, **_ANGLES)
    count, elevation = st.columns(2)
    draft.field(count.number_input, "views_per_pair", "Views of each pair", 1, 360, disabled=draft.spec.is_written)
    draft.field(elevation.number_input, "elevation", "Elevation (°)", -90.0, 90.0, step=5.0, format="%g")
    words = "Chooses views and markers so that each part is marked as often in every condition."
    draft.field(st.toggle, "balance_parts", "Balance the marked parts", help=words)


def _vary(draft: Draft, shapes: bool) -> None:
    def pills(name: str, label: str, usual: list, **options: Any) -> None:
        chosen = getattr(draft.spec.vary, name)
        offered = list(dict.fromkeys([*usual, *chosen]))

        def change(spec: Spec, some: list) -> None:
            setattr(spec.vary, name, [each for each in offered if each in some] or getattr(Vary(), name))

        draft.control(st.pills, name, chosen, change, label, offered, **{**_ANGLES, **options})

    st.caption("Every item is shown under each combination. Two or more in a row make a factor.")
    angles = [float(angle) for angle in range(0, 360, 45)]
    if shapes:
        pills("target_turn", "The target's turn", angles, help="Added to the source's azimuth.")
    pills("target_roll", "The target's roll", angles, help="Clockwise in the picture. At 180° it is upside down.")
    pills("mirror", "The target is", [False, True], format_func={False: "as it is", True: "mirrored"}.get)
    offered = ["shaded", "untextured", *styles.FLAT] if shapes else ["shaded", *styles.FLAT]
    pills("style", "Both are drawn", offered, format_func=str, help="Shaded is an object's own colours and textures.")


def _answers(draft: Draft, models: list[str]) -> None:
    def set_response(spec: Spec, response: str) -> None:
        spec.response = response
        spec.markers_per_item = min(spec.markers_per_item, tasks.named(response).most_markers or specs.MAX_MARKERS)

    draft.field(st.selectbox, "marker_places", "Markers go on", get_args(specs.Places), format_func=_PLACES.get)
    words = f"More than {len(specs.MARKER_NAMES)} are numbered, and shown one at a time."
    draft.field(st.number_input, "markers_per_item", "Markers on each source", 1, specs.MAX_MARKERS, help=words)
    response, labels = draft.spec.response, {name: kind.label for name, kind in tasks.types().items()}
    draft.control(st.selectbox, "response", response, set_response, "Answers", labels, format_func=labels.get)
    if "choices" in (settings := tasks.named(response).settings):
        draft.field(st.number_input, "choices", "Places to choose from", 2, specs.MAX_CHOICES)
    if "foil_models" in settings:
        words = "Each model's answer is one of the places, so that a choice tells the models apart."
        offered = dict.fromkeys([*models, *draft.spec.foil_models])
        draft.field(st.multiselect, "foil_models", "Foils from", offered, placeholder="Keypoints", help=words)
    if draft.spec.items:
        words = "A placement this near a named place is on it. A figure or a region has its own outline."
        label, options = "Reach of a named place (share of the width)", {"step": 0.01, "help": words}
        draft.field(st.number_input, "answer_radius", label, 0.001, 0.5, **options)
    words = "Each shows one picture twice, so its answer is known. Those who miss most can be excluded."
    draft.field(st.number_input, "catch_items", "Catch trials", 0, 20, help=words)


def _factors(draft: Draft) -> None:
    def set_own(spec: Spec, own: bool) -> None:
        spec.factors = [] if own else None

    def set_keypoint_factors(spec: Spec, text: str) -> None:
        before = spec.keypoint_factors
        spec.keypoint_factors = {
            name: {level: before.get(name, {}).get(level, []) for level in levels}
            for name, levels in _read_factors(text).items()
        }

    def set_members(name: str, level: str, spec: Spec, members: list[str]) -> None:
        if level in spec.keypoint_factors.get(name, {}):
            spec.keypoint_factors[name][level] = members

    spec, words = draft.spec, "Otherwise they are the paper's: consistency and the target's category."
    if draft.control(st.toggle, "own-factors", spec.factors is not None, set_own, "My own object factors", help=words):
        offered = dict.fromkeys([*pairing.possible_factors(spec), *(spec.factors or ())])
        draft.field(st.multiselect, "factors", "Factors from the objects", offered, placeholder="None")
    words = "A line each. All the markers of an item come from one level."
    text, label = _factors_text(spec.keypoint_factors), "Factors from the keypoints"
    options: dict[str, Any] = {"placeholder": "position: end, middle", "help": words, "height": 68}
    draft.control(st.text_area, "keypoint-factors", text, set_keypoint_factors, label, **options)
    names = [name for each in spec.objects if each.role != "target" for name in each.places()]
    for name, levels in spec.keypoint_factors.items():
        for level, members in levels.items():
            change, label = partial(set_members, name, level), plain(f"Keypoints at {name}: {level}")
            draft.control(st.multiselect, "members", members, change, label, dict.fromkeys(names + members), on=label)


def _groups(draft: Draft) -> None:
    def set_groups(spec: Spec, text: str) -> None:
        spec.between = [Between.model_construct(name=name, levels=own) for name, own in _read_factors(text).items()]

    spec, words = draft.spec, "A line each. They see the same items, and can get their own instructions."
    text = _factors_text({each.name: each.levels for each in spec.between})
    options: dict[str, Any] = {"placeholder": "hint: given, withheld", "help": words, "height": 68}
    draft.control(st.text_area, "groups", text, set_groups, "Groups of participants", **options)
    try:
        within = spec.model_copy(update={"between": [], "between_items": []})
        table = [row for slot in rows.slots(within, draft.folder) for row in slot.rows]
        offered = [factor.name for factor in factors.factors_of(within, table)]
    except UserError:  # which the items beside these controls show
        offered = []
    label, words = "Between participants", "Each participant sees only one level of these factors."
    offered += [name for name in spec.between_items if name not in offered]
    draft.field(st.multiselect, "between_items", label, offered, placeholder="None", help=words)


def _read_factors(text: str) -> dict[str, list[str]]:
    found = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, levels = line.partition(":")
        found[name.strip()] = own = [level.strip() for level in levels.split(",") if level.strip()]
        if len(set(own)) < max(len(own), 2):
            raise UserError(f"Write a factor's name, a colon, and two or more different levels, unlike {line!r}.")
    return found


def _factors_text(levels: dict[str, Any]) -> str:
    return "\n".join(f"{name}: {', '.join(own)}" for name, own in levels.items())


def _sizes(draft: Draft) -> None:
    def set_side(axis: int, spec: Spec, pixels: int) -> None:
        before = spec.picture_size
        spec.picture_size = (before[0], pixels) if axis else (pixels, before[1])
        if spec.frame:
            set_frame(spec, spec.frame[0])

    def set_frame(spec: Spec, width: float) -> None:
        spec.frame = width, width * spec.picture_size[1] / spec.picture_size[0]

    size, frame = draft.spec.picture_size, draft.spec.frame
    for axis, (column, side) in enumerate(zip(st.columns(2), ("width", "height"), strict=True)):
        draft.control(column.number_input, side, size[axis], partial(set_side, axis), f"Pictures' {side}", 200, 2048)
    words = "Distances are reported in the frame. The published one is 400 wide."
    width = frame[0] if frame else size[0] / 2
    draft.control(st.number_input, "frame", width, set_frame, "The frame's width", step=10.0, format="%g", help=words)
