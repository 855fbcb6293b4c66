"""The source with its markers and the target with the answers. A drag reruns this part of the page alone."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import streamlit as st

from visipam.errors import UserError
from visipam.evaluation import folds
from visipam.models import masks
from visipam.models.card import Choice
from visipam.models.map_markers import MarkerMap, map_markers
from visipam.plots.panels import NO_ANALOGY, UNSURE_WORDS, Panel, Sheet, credit, pins_at, target_panel
from visipam.progress import Progress, silent
from visipam.stimuli import figure
from visipam.stimuli.view import View
from visipam.ui.map import marks, you_first
from visipam.ui.map.marks import Marked
from visipam.ui.map.masking import Masking
from visipam.ui.map.objects import Side, Sides, camera_at
from visipam.ui.map.state import page
from visipam.ui.map.you_first import Guesses
from visipam.ui.session import address
from visipam.ui.session.map import Angle, Marks, Slot
from visipam.ui.widgets import markers, mask_tools
from visipam.ui.widgets.feedback import plain, progress_bar, show_error
from visipam.ui.widgets.markers import Controls, Edit
from visipam.ui.widgets.orientation import compass


@dataclass(eq=False)
class Board:
    """`results` and `sheet` are what it last showed, and so what a download saves."""

    sides: Sides
    markers: Marked
    guesses: Guesses
    choices: list[Choice]
    masking: Masking | None
    results: list[MarkerMap] = field(default_factory=list)
    sheet: Sheet | None = None

    @classmethod
    def of(cls, sides: Sides, choices: list[Choice]) -> Board:
        slot = page().slot("markers", sides.source.of, Marks.parse)
        masked = not sides.shapes and any(choice.card.needs_encoder(choice.task) for choice in choices)
        key = "first", sides.source.view, sides.item, masked
        first = partial(page().results.get, key, partial(_first_markers, sides, masked))
        own = Marked(sides.source.view, slot, first, render=sides.source.render).checked()
        return cls(sides, own, Guesses.on(sides), choices, Masking.on(sides) if masked else None)

    @property
    def secret(self) -> bool:
        return page().you_first and not self.guesses.revealed.value

    @property
    def correcting(self) -> bool:
        """Whether a click is for a mask."""
        return bool(self.masking) and not self.secret and page().click in mask_tools.CORRECTING

    def apply(self, edit: Edit) -> None:
        if edit.action == "turn":
            turn(self.sides, edit)
        elif edit.action == "add" and self.masking and self.correcting:
            self.masking.apply(edit, self.markers.marks.places)
        elif edit.panel:
            self.guesses.apply(edit, len(self.markers.marks))
        else:
            self.markers.apply(edit)
            self.guesses.follow(edit)


def _first_markers(sides: Sides, masked: bool) -> Marks:
    """A shape's are the same places whichever way it is turned, so that a link need not list them."""
    source = sides.source
    if sides.study and sides.item:
        return Marks.at(source.view.places(sides.study.source_markers(sides.item)))
    if masked and source.render is None:
        with progress_bar() as progress:
            return Marks.at(figure.over(masks.find_object(source.view.picture, None, progress).mask, 1).round(2))
    shape = (source.render or source.view).shape
    return marks.landmarks(View(shape, camera_at(Angle())) if shape else source.view)


@address.fragment
def show_board(board: Board, page_shows_markers: bool) -> None:
    """`page_shows_markers` says that the rest of the page must catch up after an edit."""
    edited, before = board.sheet is not None, board.results
    if any(side.angle and camera_at(side.angle) != (side.render or side.view).camera for side in board.sides.both):
        st.rerun()
    slot, board.results = st.empty(), []
    if board.masking:
        board.masking.found = ()
    try:
        with slot, progress_bar() as progress:  # in mid-edit a bar would only make the board jump
            board.results = [] if board.secret else _answers(board, board.markers.marks, silent if edited else progress)
    except UserError as error:
        with slot:
            show_error(error)
    _draw(board)
    if edited and before != board.results and (page_shows_markers or len(before) != len(board.results)):
        st.rerun()


def _answers(board: Board, own: Marks, progress: Progress) -> list[MarkerMap]:
    places = own.places
    views = board.masking.views(places, progress) if board.masking else tuple(side.view for side in board.sides.both)

    def answer(choice: Choice) -> MarkerMap:
        study, item = board.sides.study, board.sides.item
        held_out = folds.to_hold_out(choice.model, study, item) if study and item else frozenset()
        work = partial(
            map_markers, views[0], views[1], places, choice.card, progress=progress, held_out=held_out, **choice.given
        )
        return page().answers.get(("answers", views, places.tobytes(), choice.label, held_out), work)

    return [answer(choice) for choice in board.choices] if len(places) else []


def _foreseen(board: Board, edit: Edit) -> list[Panel] | None:
    """On a copy of the markers."""
    if edit.panel or page().you_first:
        return None
    moved = replace(board.markers, slot=Slot(board.markers.slot.value))
    moved.apply(edit)
    ahead = replace(board, masking=board.masking and replace(board.masking))
    return _panels(ahead, moved.marks, _answers(ahead, moved.marks, silent))


def _panels(board: Board, own: Marks, results: list[MarkerMap]) -> list[Panel]:
    sides = board.sides
    source, title = sides.source.view, f"Target: {sides.target.title}"
    pins = pins_at(source, source.at_places(own.places), labels=own.names)
    targets = [target_panel(result, result.label if len(results) > 1 else title) for result in results]
    targets = targets or [Panel(sides.target.view.display, title=title)]
    if page().you_first:
        targets = [board.guesses.onto(panel, len(own)) for panel in targets]
    people = you_first.people(sides, own.places) if page().people and not board.secret else []
    if people:
        targets = [replace(each, pins=[*(replace(pin, hollow=True) for pin in each.pins), *people]) for each in targets]
    panels = [Panel(source.display, pins, f"Source: {sides.source.title}"), *targets]
    return board.masking.onto(panels) if board.masking else panels


def _draw(board: Board) -> None:
    sides, results, own = board.sides, board.results, board.markers.marks
    panels = _panels(board, own, results)
    people = any(pin.kind == "person" for pin in panels[1].pins)
    simulated = bool(people and sides.study and sides.study.simulated)
    notes = [*map(credit, results), *dict.fromkeys(result.note for result in results if result.note)]
    notes += [NO_ANALOGY] if any(result.no_analogy is not None for result in results) else []
    notes += [UNSURE_WORDS] if any("unsure" in pin.label for panel in panels[1:] for pin in panel.pins) else []
    board.sheet = Sheet([panels], note=" ".join(notes), simulated=simulated)

    adds = board.secret or board.correcting
    answered = [controls(sides.target, adds=adds, follows=result) for result in results]
    allowed = [controls(sides.source, adds=True, names=True), *(answered or [controls(sides.target, adds=adds)])]
    markers.board(
        "map-board",
        panels,
        board.apply,
        allowed,
        on=(sides.source.view.digest, sides.target.view.digest, id(board.markers.slot)),
        foresee=partial(_foreseen, board),
    )
    whose = "simulated participants'" if simulated else "participants'"
    key = f" Dots are {whose} placements, and outlines the model's answers." if people else ""
    cautions = [marks.out_of_sight(board.markers, "marker"), board.masking.off_object(own) if board.masking else ""]
    st.caption(f"{_instructions(board)}  \n{plain(board.sheet.note + key)}")
    if any(cautions):
        st.markdown(f":material/info: {' '.join(cautions)}")
    if board.masking and not board.secret:
        board.masking.show_tools()
    if page().you_first:
        board.guesses.show_outcome(panels[1], own.places)


def controls(side: Side, *, adds: bool = False, names: bool = False, follows: MarkerMap | None = None) -> Controls:
    turns = (side.render or side.view) if side.angle else None
    arrows = compass(turns.geometry[0]) if turns and side.origin.kind == "file" else []
    return Controls(adds, turns, arrows, follows, names)


def turn(sides: Sides, edit: Edit) -> None:
    if angle := (sides.target if edit.panel else sides.source).angle:
        angle.azimuth, angle.elevation = float(edit.pixel[0] % 360), float(edit.pixel[1])


def _instructions(board: Board) -> str:
    sides, words = board.sides, ["**Drag a marker**, or click the source to add one."]
    if board.correcting:
        words = [mask_tools.instructions(page().click)]
    if sides.source.angle or sides.target.angle:
        words.append("Drag the background to turn the view.")
    if sides.shapes:
        words.append("Dashed ones are hidden.")
    return " ".join(words)
