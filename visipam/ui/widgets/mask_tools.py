"""What a click on a picture does, where the picture shows its mask."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import streamlit as st

from visipam.models.masks.clicks import Action
from visipam.ui.session.address import visit
from visipam.ui.session.model import kept
from visipam.ui.session.part import Part
from visipam.ui.widgets import bound

CORRECTING = CORRECT, PICK, FIGURE = "corrects the mask", "picks another object", "adds a figure"


class _PicturesShown(dict[type, Hashable]):
    """By page."""


def put_down_unless(part: Any, pictures: Hashable) -> None:
    """A tool is for the pictures on which it was chosen, or that a link names. On others a click does as usual."""
    if kept(_PicturesShown).get(type(part), pictures) != pictures and not visit().from_link:
        part.click = None
    kept(_PicturesShown)[type(part)] = pictures


def instructions(tool: str | None) -> str:
    if tool == PICK:
        return "Click the object that you mean."
    if tool == FIGURE:
        return "Click each further figure of the scene. Figures that lie apart are mapped by their relations too."
    return "Click a dimmed part to put it in the mask, or a bright one to leave it out."


def pick_tool(part: Part, usual: str) -> None:
    """For the part's field `click`. `usual` says what a click does otherwise."""
    st.caption("The dimmed part is left out. A click", width="content")
    tools = usual, *CORRECTING
    bound.bind(st.segmented_control, part, "click", "A click", tools, required=True, label_visibility="collapsed")


def action_of(tool: str | None, mask: np.ndarray, pixel: np.ndarray) -> Action:
    """A correcting click takes a part out of the mask if it is in, and else puts it in."""
    column, row = pixel.clip(0, np.subtract(mask.shape[::-1], 1)).astype(int)
    if tool in (PICK, FIGURE):
        return "pick" if tool == PICK else "figure"
    return "remove" if mask[row, column] else "add"
