"""Saving the board as a figure or as JSON, and opening that JSON again."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from visipam.errors import UserError
from visipam.io import documents
from visipam.models import registry
from visipam.models.card import Task
from visipam.plots.panels import Sheet
from visipam.report.mapping_file import MappingFile, Origin
from visipam.stimuli.objects import BUILT_IN
from visipam.ui.map import objects, settings, uploads
from visipam.ui.map.board import Board
from visipam.ui.map.marks import MAX_MARKS
from visipam.ui.map.state import page
from visipam.ui.session import address, session
from visipam.ui.session.map import FROM_STUDY, PICTURES, SHAPES, STUDY_ITEM, Marks
from visipam.ui.widgets import bound
from visipam.ui.widgets.downloads import offer

_SAME_PIXEL = 0.5


def offer_figure(shown: Callable[[], Sheet | None]) -> None:
    def figure(file_format: str) -> bytes:
        from visipam.plots.paper_figure import paper_figure

        return paper_figure(shown() or Sheet([]), file_format)

    for name in ("png", "svg", "pdf"):
        offer(name.upper(), f"mapping.{name}", partial(figure, name), help="A figure for a paper", type="secondary")


def offer_mapping(board: Board) -> None:
    def text(number: int) -> str:
        source, target = (
            side.origin.model_copy(update={"mask_clicks": (board.masking and board.masking.clicks(n)) or None})
            for n, side in enumerate(board.sides.both)
        )
        return MappingFile.of(board.results[number], source, target, board.markers.marks.names).text()

    for number in range(len(board.results)):
        label, words = "JSON (second)" if number else "JSON", "The mapping and all its settings, to open here again"
        offer(label, "mapping.json", partial(text, number), help=words, type="secondary", key=f"save-mapping-{number}")


def offer_opening() -> None:
    bound.uploader("Open a saved mapping", "map-open", _open, type="json", max_upload_size=10)


def _open(given: list[Any]) -> None:
    """A saved mapping opens as a link to it would."""
    mapping = documents.parse(MappingFile, given[0].getvalue(), given[0].name)
    task: Task = "shapes" if len(mapping.markers[0].source) == len(mapping.markers[0].target) == 3 else "pictures"
    if mapping.model not in registry.names(task):
        raise UserError(f"This mapping needs the model {mapping.model!r}, which this page does not offer.")
    registry.choose(mapping.model, task, **mapping.settings)
    if len(mapping.markers) > MAX_MARKS:
        raise UserError(f"This page takes up to {MAX_MARKS} markers, not {len(mapping.markers)}.")
    chosen = {"model": mapping.model, **mapping.settings}
    link: dict[str, Any] = {settings.PREFIXES[task] + name: value for name, value in chosen.items()}
    link |= {"mode": SHAPES if task == "shapes" else PICTURES, "why": page().why}
    places, names = zip(*((marker.source, marker.name or "") for marker in mapping.markers), strict=True)
    link |= {"markers": Marks(np.array(places), names)}
    link |= {"linked": mapping.source.camera == mapping.target.camera}
    link |= _link_to("source", mapping.source) | _link_to("target", mapping.target)
    session().study = mapping.source.study or mapping.target.study or session().study
    page().from_url("map", {name: [str(value)] for name, value in link.items()})
    page().opening = mapping


def _link_to(side: str, origin: Origin) -> dict[str, Any]:
    link: dict[str, Any] = {f"{side}-keep-all": True} if origin.keep_all else {}
    if clicks := origin.mask_clicks:
        link[f"{side}-mask"] = Marks(np.array([each[:2] for each in clicks]), tuple(each.action for each in clicks))
    if origin.kind == "study item":
        return link | {"mode": STUDY_ITEM, "item": origin.name}
    if origin.kind == "built-in" and origin.name not in BUILT_IN:
        raise UserError(f"This mapping needs the built-in object {origin.name!r}, which this release lacks.")
    link[side] = uploads.listed_as(origin) if origin.kind == "file" else origin.name
    if origin.kind == "study object":
        link |= {side: FROM_STUDY, f"{side}-object": origin.name}
    if origin.up and origin.front and origin.camera:
        link |= {f"{side}-up": origin.up, f"{side}-front": origin.front}
        for name, (least, greatest, _) in objects.CAMERA_SLIDERS.items():
            value = link[name if side == "source" else f"target-{name}"] = getattr(origin.camera, name)
            if not least <= value <= greatest:
                raise UserError(f"This page takes a {name} from {least:g} to {greatest:g}, not {value:g}.")
    return link


def compare_with_saved(board: Board) -> None:
    """The answers are computed afresh, so say if they are not the saved ones."""
    mapping, page().opening = page().opening, None
    if mapping and board.results:
        result, saved = board.results[0], np.array([marker.target for marker in mapping.markers])
        same = saved.shape == result.points.shape
        if not same or np.abs(result.problem.target.at_places(saved).pixels - result.pixels).max() > _SAME_PIXEL:
            address.notify(
                "These answers differ from the saved ones: the model, its weights or the objects have changed."
            )
