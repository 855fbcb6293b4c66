"""Choosing the source and the target, and how each is seen."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from visipam.errors import UserError
from visipam.report.mapping_file import Origin
from visipam.stimuli.camera import Camera
from visipam.stimuli.objects import BUILT_IN, built_in
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.stimuli.view import View
from visipam.study.study import Study
from visipam.ui.map import standing, uploads
from visipam.ui.map.state import page, pick, remember
from visipam.ui.session import session
from visipam.ui.session.map import FROM_STUDY, PART_LISTS, PICTURES, SIDES, STUDY_ITEM, SURFACE, Angle
from visipam.ui.widgets import bound
from visipam.ui.widgets.feedback import plain

CAMERA_SLIDERS = {"azimuth": (0.0, 360.0, 5.0), "elevation": (-90.0, 90.0, 5.0), "distance": (1.0, 4.0, 0.1)}
"""Each one's least and greatest value, and its step."""


@dataclass(frozen=True, eq=False)
class Side:
    """`view` is what the model gets. `render` is the shape's own view, where `view` is only a picture of it.

    `of` names the object, to which markers belong. `angle` is what dragging the view changes.
    """

    view: View
    origin: Origin
    title: str
    of: Hashable
    angle: Angle | None = None
    render: View | None = None

    @property
    def key(self) -> Hashable:
        """Changes when a place in `view`, such as a click on a mask, would lose its meaning."""
        return self.view.digest if self.render else self.of


@dataclass(frozen=True, eq=False)
class Sides:
    source: Side
    target: Side
    study: Study | None = None
    item: str | None = None

    @property
    def both(self) -> tuple[Side, Side]:
        return self.source, self.target

    @property
    def shapes(self) -> bool:
        return all(side.view.shape is not None for side in self.both)


def pick_study() -> Study | None:
    """The sidebar's study, if the page needs one."""
    if page().mode != STUDY_ITEM and FROM_STUDY not in (page().source, page().target):
        return None
    from visipam.ui.widgets import studies

    return studies.pick_study()


def pick_item(menus: Any, study: Study) -> Sides:
    name = session().study
    item = pick(menus.selectbox, "item", name, "Item", study.items.index, width=240)
    origin = Origin(kind="study item", name=item, study=name)
    source, target = (
        Side(view, origin, _titles(study)[study.items.at[item, f"{side}_object"]], (study.digest, item))
        for view, side in zip(study.views(item), SIDES, strict=True)
    )
    return Sides(source, target, study, item)


def _titles(study: Study) -> dict[str, str]:
    from visipam.ui.widgets import studies

    return studies.object_names(study)


def pick_objects(menus: Any, sidebar: Any, study: Study | None) -> Sides | None:
    """None while an upload that a link or a saved mapping names is not here."""
    columns = menus.columns(2)
    rows = [column.container(horizontal=True, vertical_alignment="bottom") for column in columns]
    names = [_pick_name(side, row) for side, row in zip(SIDES, rows, strict=True)]
    lacking = [f"**{plain(file)}** as the {side}" for side in SIDES if (file := uploads.awaited(side))]
    if lacking:
        menus.info(
            f"This mapping needs {' and '.join(lacking)}. An uploaded file stays with whoever uploaded it: drop the "
            "same file below, or choose another object."
        )
        return None
    found = [_open(side, name, study, row) for side, name, row in zip(SIDES, names, rows, strict=True)]
    pictures = [isinstance(stimulus, Picture) for stimulus, _ in found]
    if not (all(pictures) or page().mode == SURFACE):
        with sidebar:
            _pick_angles()
    sides = []
    for side, (stimulus, origin), row, column in zip(SIDES, found, rows, columns, strict=True):
        key = origin.kind, origin.study, origin.sha256 or origin.name
        title = _titles(study)[origin.name] if study and origin.study else origin.name
        if isinstance(stimulus, Picture):
            sides.append(Side(_view(stimulus, None), origin, title, key))
            continue
        shape = standing.pick(stimulus, side, key, row, column, uploaded=origin.kind == "file")
        angle = page().view if page().linked or side == "source" else page().target_view
        view = _view(shape, camera_at(angle))
        kept_all = True if stimulus.aside and not shape.aside else None
        own = Side(view, origin.seen_as(view).model_copy(update={"keep_all": kept_all}), title, key, angle)
        sides.append(_as_picture(own) if any(pictures) or page().mode in (PICTURES, PART_LISTS) else own)
    return Sides(sides[0], sides[1])


def camera_at(angle: Angle) -> Camera:
    within: dict[str, Any] = {
        name: min(max(getattr(angle, name), low), high) for name, (low, high, _) in CAMERA_SLIDERS.items()
    }
    return Camera(**within)


def _view(stimulus: Shape | Picture, camera: Camera | None) -> View:
    return remember(("view", stimulus, camera), lambda: View.of(stimulus, camera))


def _as_picture(side: Side) -> Side:
    return replace(side, view=_view(side.view.picture, None), render=side.view)


def _pick_name(side: str, row: Any) -> str:
    asked = getattr(page(), side)
    own = dict.fromkeys([*page().uploads, *([asked] if uploads.file_of(asked) else [])])
    name: str = bound.bind(row.selectbox, page(), side, side.title(), [*own, *BUILT_IN, FROM_STUDY])
    return name


def _open(side: str, name: str, study: Study | None, row: Any) -> tuple[Shape | Picture, Origin]:
    if name in page().uploads:
        return page().uploads[name].stimulus, page().uploads[name].origin
    if study is None or name != FROM_STUDY:
        return built_in(name).shape, Origin(kind="built-in", name=name)
    titles = _titles(study)
    names = sorted(titles, key=titles.__getitem__)
    name = pick(row.selectbox, f"{side}-object", session().study, "Object", names, format_func=titles.__getitem__)
    for number, role in enumerate(SIDES):
        for item in study.items.index[study.items[f"{role}_object"] == name][:1]:
            view = study.views(item)[number]
            return view.shape or view.picture, Origin(kind="study object", name=name, study=session().study)
    raise UserError(f"The study has no object {name!r}.")


def _pick_angles() -> None:
    state = page()

    def sliders(angle: Angle) -> None:
        for name, (low, high, step) in CAMERA_SLIDERS.items():
            form = "%g" if name == "distance" else "%g°"
            bound.bind(st.slider, angle, name, name.title(), low, high, step=step, format=form)

    def start_from_the_source() -> None:
        state.target_view = Angle() if state.linked else replace(state.view)

    st.subheader("View")
    sliders(state.view)
    if not bound.bind(st.toggle, state, "linked", "Turn both together", then=start_from_the_source):
        st.caption("The target's view")
        sliders(state.target_view)
