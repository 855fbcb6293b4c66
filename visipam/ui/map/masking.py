"""What a model takes for each picture's object, and the visitor's clicks that correct it."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import streamlit as st

from visipam import cache
from visipam.models import masks
from visipam.models.masks.clicks import Action, Click, corrected
from visipam.plots.panels import Panel, Shade
from visipam.progress import Progress, silent
from visipam.stimuli.view import View
from visipam.ui.map.marks import Marked
from visipam.ui.map.objects import Sides
from visipam.ui.map.state import page, remember
from visipam.ui.session.map import SIDES, Marks
from visipam.ui.widgets import bound, mask_tools
from visipam.ui.widgets.markers import Edit


@dataclass(eq=False)
class Masking:
    """Each side's clicks are marks named by their action. `found` are the masks that were last shown."""

    sides: list[Marked]
    found: tuple[masks.ObjectMask, ...] = ()

    @classmethod
    def on(cls, sides: Sides) -> "Masking":
        slots = [
            page().slot(f"{name}-mask", side.key, Marks.parse) for name, side in zip(SIDES, sides.both, strict=True)
        ]
        mask_tools.put_down_unless(page(), (sides.source.of, sides.target.of))
        return cls([Marked(side.view, slot).checked() for side, slot in zip(sides.both, slots, strict=True)])

    def clicks(self, side: int) -> list[Click]:
        marks = self.sides[side].marks
        rows = zip(marks.places.tolist(), marks.names, strict=True)
        return [Click(x, y, action) for (x, y), name in rows for action in get_args(Action) if name == action]

    def views(self, markers: np.ndarray, progress: Progress) -> tuple[View, ...]:
        """As the model is to get them: a corrected picture brings its mask. It finds the other's as is shown here."""
        given = [each.view for each in self.sides]
        first = masks.find_pair(given[0].picture, markers, given[1].picture, progress)

        def view(side: int) -> View:
            clicks, start = self.clicks(side), first[side].mask
            if not clicks:
                return given[side]
            return remember(
                ("masked", given[side], *clicks, cache.digest(start)),
                lambda: replace(given[side], given=corrected(given[side].picture, clicks, progress, start=start)),
            )

        views = view(0), view(1)
        self.found = first if list(views) == given else masks.find_pair(views[0].picture, markers, views[1].picture)
        return views

    def off_object(self, markers: Marks) -> str:
        """A sentence, if any of the markers is off the source's object."""
        off = [str(row + 1) for row in np.flatnonzero(~self.found[0].holds(markers.places))] if self.found else []
        if len(off) == 1:
            return f"Marker {off[0]} is off the source's object, so its answer means little."
        return f"Markers {', '.join(off)} are off the source's object, so their answers mean little." if off else ""

    def apply(self, edit: Edit, markers: np.ndarray) -> None:
        if not self.found:  # the click has stopped the run that was finding them
            self.views(markers, silent)
        side = min(edit.panel, 1)
        self.sides[side].apply(edit, mask_tools.action_of(page().click, self.found[side].mask, edit.pixel))

    def onto(self, panels: list[Panel]) -> list[Panel]:
        """The source's panel, and then the target's."""
        shades = [Shade.outside(each.mask) for each in self.found]
        return [replace(each, shades=[*shades[min(n, 1) :][:1], *each.shades]) for n, each in enumerate(panels)]

    def show_tools(self) -> None:
        with st.container(horizontal=True, vertical_alignment="center"):
            mask_tools.pick_tool(page(), "adds a marker")
            for name, marked in zip(SIDES, self.sides, strict=True):
                if marked.marks:
                    bound.button(
                        f"Undo on the {name}", f"undo-{name}", marked.undo, on=id(marked.slot), type="tertiary"
                    )
