"""The Triads page's problem: an example, or the user's edit of one."""

import json
import re

import numpy as np
import pandas as pd
import streamlit as st

from visipam.plots.triads import NAMES
from visipam.smerf.examples import EXAMPLES, example
from visipam.smerf.problem import DIMENSIONS, FIGURES, SIDES, VALUES, Problem
from visipam.ui.session import address, session
from visipam.ui.widgets import bound
from visipam.ui.widgets.downloads import offer

SHAPE = (len(SIDES) * FIGURES, len(DIMENSIONS))
BITS = 1 << np.arange(VALUES)
CHOICES = {
    " or ".join(str(value + 1) for value in np.flatnonzero(mask & BITS)): mask
    for mask in sorted(range(1, BITS.sum()), key=int.bit_count)
} | {"unknown": int(BITS.sum())}
"""What an attribute may be, and the set of its possible values as a bit mask. The URL has a hex digit for each."""
HELP = (
    "1 is the smallest.",
    "1 circle, 2 hexagon, 3 square, 4 triangle.",
    "From 1, white, to 4, black.",
    "The tilt of the orange line.",
    "The tilt of the blue line.",
    "From 1, a smooth outline, to 4, the most ragged.",
)


def pick_problem() -> Problem:
    """The chosen example, unless its figures have been edited."""
    page = session().triads
    name, code = bound.bind(st.selectbox, page, "example", "Example", EXAMPLES, then=page.forget_edits), page.figures
    if code is None:
        return example(name)
    bound.button("Edited: back to the example", "unedit", page.forget_edits, icon=":material/undo:", type="tertiary")
    if not re.fullmatch(f"[1-9a-f]{{{np.prod(SHAPE)}}}", code):
        st.warning("The figures in this link are cut off or altered, so the example is shown.")
        return example(name)
    possible = np.array([int(digit, 16) for digit in code]).reshape(len(SIDES), FIGURES, -1, 1) & BITS > 0
    return Problem(possible / possible.sum(-1, keepdims=True))


def edit_problem(problem: Problem) -> None:
    masks = ((problem.evidence > 0) @ BITS).reshape(SHAPE)
    page = session().triads
    key, example_name = bound.key_for("editor", (_code(masks), address.visit().arrivals)), page.example

    def save() -> None:
        edits = bound.held(key)
        if edits and edits["edited_rows"] and page.example == example_name:
            for row, changes in edits["edited_rows"].items():
                for name, choice in changes.items():
                    masks[int(row), DIMENSIONS.index(name)] = CHOICES[choice]
            page.figures, page.step = _code(masks), None

    words = {mask: choice for choice, mask in CHOICES.items()}
    table = pd.DataFrame(masks, pd.Index(np.ravel(NAMES), name="figure"), list(DIMENSIONS)).map(words.__getitem__)
    columns = {
        name: st.column_config.SelectboxColumn(options=list(CHOICES), required=True, help=hint)
        for name, hint in zip(DIMENSIONS, HELP, strict=True)
    }
    st.data_editor(table, column_config=columns, disabled=["figure"], key=key, on_change=bound.action(save))
    offer("JSON, for `visipam smerf`", "problem.json", lambda: json.dumps(problem.figures(), indent=2))


def _code(masks: np.ndarray) -> str:
    return "".join(f"{mask:x}" for mask in masks.flat)
