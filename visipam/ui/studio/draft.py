"""The draft that the Studio edits. Each control is tied to the draft, and the object, that it was drawn for."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import streamlit as st

from visipam.errors import UserError
from visipam.io.faults import Invalid
from visipam.study import presets
from visipam.study.builder import drafts
from visipam.study.spec import Spec
from visipam.ui.session import session
from visipam.ui.widgets import bound


@dataclass(frozen=True, eq=False)
class Draft:
    """`spec` is as it was when the page was drawn. A change is made to the file as it is when the change arrives."""

    name: str
    spec: Spec
    example: str | None = None
    """The example that it is, until its first change makes it a draft of the user's."""

    @property
    def folder(self) -> Path:
        return drafts.folder(self.name)

    def edit(self, change: Callable[[Spec], object], label: str = "That change") -> None:
        try:
            with drafts.editing(self.name, self.spec if self.example else None) as spec:
                change(spec)
        except Invalid as error:
            raise UserError(f"“{label}” is as it was: {error.reason}.") from error
        self.adopt()

    def adopt(self) -> None:
        """If this was an example and is now on disk, it is the chosen draft."""
        page = session().studio
        if page.spare == self.name and drafts.exists(self.name):
            page.spare, page.draft = drafts.new_name(), self.name if page.draft == self.example else page.draft

    def control(
        self,
        widget: Callable[..., Any],
        name: str,
        value: Any,
        change: Callable[[Spec, Any], object],
        label: str,
        *arguments: Any,
        on: Hashable = None,
        **options: Any,
    ) -> Any:
        """A widget that shows `value`, and calls `change` on the draft with what the user enters."""

        def receive(new: Any) -> None:
            self.edit(lambda spec: change(spec, list(new) if isinstance(new, tuple) else new), label)

        value = tuple(value) if isinstance(value, list) else value
        return bound.control(widget, name, value, receive, label, *arguments, on=(self.name, on), **options)

    def field(self, widget: Callable[..., Any], name: str, *arguments: Any, **options: Any) -> Any:
        value = getattr(self.spec, name)
        return self.control(widget, name, value, lambda spec, new: setattr(spec, name, new), *arguments, **options)

    def button(self, label: str, name: str, act: Callable[[Spec], object], on: Hashable = None, **options: Any) -> None:
        bound.button(label, name, lambda: self.edit(act), on=(self.name, on), **options)


def read_levels(text: str) -> dict[str, str]:
    parts = [part.partition("=") for part in text.split(",") if part.strip()]
    if not all(equals for _, equals, _ in parts):
        raise UserError("Write each as name = level, with commas between: familiarity = novel, size = big.")
    return {name: level for name, _, level in parts}


def levels_text(levels: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {level}" for name, level in levels.items())


def pick_draft() -> Draft:
    """At first, the one that was changed last."""
    page, own = session().studio, drafts.titles()
    offered = own | {name: f"Example: {name.replace('-', ' ')}" for name in presets.PRESETS}
    page.draft = name = bound.one_of("draft", page.draft, next(iter(drafts.names()), "paper"), list(offered))

    def choose(name: str) -> None:
        page.draft, page.spare, page.object, page.preview, page.row = name, drafts.new_name(), None, None, 1

    def start_empty() -> None:
        latest = next(iter(drafts.names()), None)
        if latest is None or drafts.read(latest) != Spec(objects=[]):
            drafts.write(latest := drafts.new_name(), Spec(objects=[]))
        choose(latest)

    words = "What the Objects and Items steps edit. Every change is kept as you make it."
    options: dict[str, Any] = {"on": tuple(offered.items()), "format_func": offered.__getitem__, "help": words}
    bound.control(st.sidebar.selectbox, "draft", name, choose, "Draft", offered, **options)
    with st.sidebar.container(horizontal=True):
        bound.button("Start empty", "start-empty", start_empty, icon=":material/add:")
        if name in own:
            with st.popover("Discard", key=f"discard-{name}"):
                bound.button("Discard this draft and its uploads", "discard", lambda: drafts.delete(name), on=name)
    return Draft(name, drafts.read(name)) if name in own else Draft(page.spare, presets.preset(name), name)
