"""Pictures with markers that a user adds, drags and removes. The caller keeps the markers.

def on_edit(edit):
    thing.places = edited(thing.places, edit, view)

board("my-board", [Panel(view.picture, pins_at(view, view.at_places(thing.places)))], on_edit, on=thing.id)
"""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import streamlit as st

from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.models.map_markers import MarkerMap, correspondence_field
from visipam.plots.glyphs import outline
from visipam.plots.panels import Panel, Pin, jpeg, png_url
from visipam.plots.pin_labels import place_labels
from visipam.stimuli.view import View
from visipam.ui.internals import streamlit_state
from visipam.ui.widgets import bound, direct
from visipam.ui.widgets.edits import Edits
from visipam.ui.widgets.media import serve

_FIELD_ON_SHAPE, _FIELD_ON_PICTURE = 700, 300
_BOARD = 900, 560
"""The width and height, in screen pixels, for which labels are laid out. On a smaller board they shrink with it."""
_JS, _CSS = (Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".js", ".css"))


@dataclass(frozen=True)
class Edit:
    """What the user did on a panel. `index` is the marker's, and `pixel` is in the picture's own pixels.

    For a `turn`, `pixel` is the new azimuth and elevation. A `name` brings its `text`.
    """

    panel: int
    action: Literal["add", "move", "remove", "turn", "name"]
    index: int
    pixel: np.ndarray
    text: str = ""


@dataclass(frozen=True, eq=False)
class Controls:
    """What a panel lets the user do, besides dragging its markers. Where it `adds` markers it also removes them.

    With `names`, a marker can be given a name, starting from its pin's `hint` or `label`.
    `turns` is the view, if dragging the picture should turn it. `arrows` label canonical directions in a corner.
    If the panel shows the answers of `follows`, they follow the first panel's markers in mid-drag: once the browser is
    idle it asks for that model's correspondence field, and looks the answers up in it.
    """

    adds: bool = False
    turns: View | None = None
    arrows: Sequence[tuple[str, np.ndarray]] = ()
    follows: MarkerMap | None = None
    names: bool = False


@dataclass
class _Memory:
    """A board's own state: whether the browser wants fields, and the fields so far."""

    asked: bool = False
    fields: Memo[bytes] = field(default_factory=Memo)


def board(
    key: str,
    panels: Sequence[Panel],
    on_edit: Callable[[Edit], None],
    controls: Sequence[Controls] = (),
    *,
    on: Hashable = None,
    foresee: Callable[[Edit], Sequence[Panel] | None] | None = None,
) -> None:
    """Panels side by side. `on_edit` is called for each edit before the next rerun, which should draw its outcome.

    `on` names what is shown. An edit goes to the `on_edit` that came with what the user saw, however late it arrives.
    `foresee` gives the panels as a move will leave them, and changes nothing. They are shown ahead of the rerun.
    """
    state = streamlit_state()
    if f"{key}-memory" not in state:
        state[f"{key}-memory"] = _Memory()
    memory: _Memory = state[f"{key}-memory"]

    def handle(edit: dict[str, Any]) -> None:
        memory.asked = edit["action"] == "follow"
        if not memory.asked:
            bound.action(on_edit)(_as_edit(edit))

    edits = Edits(key, on, handle)

    def foreseen(edit: dict[str, Any]) -> list[dict[str, Any]] | None:
        in_turn = (edit["on"], edit["number"], edit["action"]) == (edits.thing, drawn_after + 1, "move")
        coming = foresee(_as_edit(edit)) if foresee and in_turn else None
        return [_marks(panel, len(panels)) for panel in coming] if coming and len(coming) == len(panels) else None

    described = [
        _describe(panel, controls[n] if n < len(controls) else Controls(), memory, f"{key}.{n}")
        | _marks(panel, len(panels))
        | {"on": edits.thing}
        for n, panel in enumerate(panels)
    ]
    memory.asked, drawn_after = False, edits.done
    data = {"panels": described, "done": edits.done, "url": foresee and direct.offer(key, foreseen)}
    component = st.components.v2.component("visipam_markers", css=_CSS, js=_JS)
    component(key=key, data=data, on_edits_change=edits.receive)


def _as_edit(sent: dict[str, Any]) -> Edit:
    return Edit(sent["panel"], sent["action"], sent["index"], np.array(sent["pixel"], float), sent["text"])


def edited(places: np.ndarray, edit: Edit, view: View) -> np.ndarray:
    """Markers in the file's own coordinates, after an add, a move or a removal. On a shape they keep to the surface."""
    if edit.action == "remove":
        return places[np.arange(len(places)) != edit.index]
    place = place_at(view, edit.pixel)
    if edit.action == "add":
        return np.concatenate([places, place])
    return np.where((np.arange(len(places)) == edit.index)[:, None], place, places)


def place_at(view: View, pixel: np.ndarray) -> np.ndarray:
    """(1, 3) file coordinates of the surface nearest to a pixel; on a picture, (1, 2)."""
    pixels = pixel[None].clip(0, np.subtract(view.size, 1e-3))
    return view.places(view.at_pixels(view.nearest_surface(pixels) if view.shape else pixels))


def _field(result: MarkerMap, memory: _Memory) -> bytes | None:
    """Rows of source pixel, target pixel and whether that is hidden; None until asked for; empty if there is none."""
    source, target = result.problem.source, result.problem.target

    def rows() -> bytes:
        try:
            grid, found = correspondence_field(result, _FIELD_ON_SHAPE if source.shape else _FIELD_ON_PICTURE)
        except UserError:  # a model that refuses so many markers still answers on release
            return b""
        return np.column_stack([grid, found.pixels, target.hides(found)]).astype("<f4").tobytes()

    key = source.digest, target.digest, result.label
    return memory.fields.get(key, rows) if memory.asked else memory.fields.find(key)


def _describe(panel: Panel, controls: Controls, memory: _Memory, slot: str) -> dict[str, Any]:
    described: dict[str, Any] = {
        "title": panel.title,
        "size": panel.picture.size,
        "picture": serve(jpeg(panel.picture), f"{slot}.picture", "image/jpeg"),
        "adds": controls.adds,
        "names": controls.names,
    }
    if controls.follows:
        rows = _field(controls.follows, memory)
        described["wantsField"] = rows is None
        described["field"] = serve(rows, f"{slot}.field") if rows else None
    if controls.turns:
        shape, camera = controls.turns.geometry
        cloud = serve(shape.points.astype("<f4").tobytes(), f"{slot}.cloud")
        arrows = [[label, *(camera.axes[:2] @ way).tolist()] for label, way in controls.arrows]
        described |= {"camera": asdict(camera), "cloud": cloud, "arrows": arrows}
    return _plain(described)


def _marks(panel: Panel, panels: int) -> dict[str, Any]:
    room = min(_BOARD[0] / max(panels, 2), _BOARD[1] * np.divide(*panel.picture.size))
    labels = place_labels(panel, room)
    pins = [_pin(pin) | {"placed": vars(labels[n]) if n in labels else None} for n, pin in enumerate(panel.pins)]
    shades = [{"box": shade.box, "url": png_url(shade.rgba)} for shade in panel.shades]
    return _plain({"pins": pins, "shades": shades, "room": room})


def _plain(data: dict[str, Any]) -> dict[str, Any]:
    """One NumPy scalar would turn it all into text."""
    return dict(json.loads(json.dumps(data, default=np.generic.item)))


def _pin(pin: Pin) -> dict[str, Any]:
    style = pin.style
    drawing = {"outline": outline(style.shape), "casing": style.casing, "casing_width": style.casing_width}
    return vars(pin) | style._asdict() | drawing
