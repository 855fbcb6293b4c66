"""Choosing the objects, or dropping one's own."""

from typing import Any

import streamlit as st

from visipam.errors import UserError
from visipam.stimuli import files
from visipam.stimuli.objects import BUILT_IN, built_in
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape
from visipam.ui.session import address, session
from visipam.ui.widgets import bound

MOST_SHOWN = 24
_TOO_MANY = f"This page shows up to {MOST_SHOWN} objects. The command visipam landmark takes up to 200."


def pick() -> dict[str, Shape | Picture]:
    page, (left, right) = session().schemas, st.columns([3, 2], vertical_alignment="bottom")
    with left:
        names = bound.bind(st.multiselect, page, "objects", "Objects", [*page.uploads, *BUILT_IN], then=page.look_at)
    with right:
        label = "Or drop your own shapes or pictures"
        bound.uploader(label, "schema-upload", _take, accept_multiple_files=True, help=_TOO_MANY)
    if len(names) > MOST_SHOWN:
        raise UserError(_TOO_MANY)
    return {name: page.uploads[name] if name in page.uploads else built_in(name).shape for name in names}


def _take(given: list[Any]) -> None:
    """The new files join those of their own kind that were dropped before, in place of the built-in objects."""
    page, content, taken = session().schemas, {file.name: file.getvalue() for file in given}, []
    if len(files.objects_among(list(content))) > MOST_SHOWN:
        raise UserError(_TOO_MANY)
    for name, stimulus in files.read_each(content, address.notify):
        while name in page.uploads and page.uploads[name].digest != stimulus.digest:
            name = f"another {name}"
        taken.append(name)
        page.uploads.setdefault(name, stimulus)
    if taken:
        kind = type(page.uploads[taken[0]])
        page.objects = tuple(
            dict.fromkeys([*(name for name in page.objects if type(page.uploads.get(name)) is kind), *taken])
        )
        page.look_at()
