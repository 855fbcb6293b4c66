"""Controls for a task and its parts. A change is made to the task as it is when the change arrives."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import streamlit as st
from streamlit.typing import UploadedFile

from visipam.errors import UserError
from visipam.io.faults import Invalid
from visipam.study import media
from visipam.study.study import Study
from visipam.study.task import Task
from visipam.ui.widgets import bound
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import errors_here

Change = Callable[[Any], object]


@dataclass(frozen=True, eq=False)
class Editor:
    """`shown` is the task, or a part of it such as a phase, as it was when the page was drawn."""

    task: Task
    study: Study
    folders: Sequence[Path]
    """Where its pictures and sounds are kept: its own folder, and those of the drafts that follow it."""
    key: Hashable
    apply: Callable[[Change], None]
    shown: Any

    def part(self, name: str, index: int) -> "Editor":
        """For one of a list, such as the phases. A late change still reaches it if it was just renamed, or moved."""
        drawn = getattr(self.shown, name)
        before = [getattr(each, "name", None) for each in drawn]

        def to_part(change: Change, whole: Any) -> None:
            now = getattr(whole, name)
            names = [getattr(each, "name", None) for each in now]
            if before[index] and names.count(before[index]) == before.count(before[index]) == 1:
                change(now[names.index(before[index])])
            elif len(now) >= len(drawn):
                change(now[index])

        def apply(change: Change) -> None:
            self.apply(lambda whole: to_part(change, whole))

        return replace(self, key=(self.key, name, index, len(drawn)), apply=apply, shown=drawn[index])

    def edit(self, change: Change, label: str) -> None:
        try:
            self.apply(change)
        except Invalid as error:
            raise UserError(f"“{label}” is as it was: {error.reason}.") from error

    def control(
        self, widget: Callable[..., Any], name: str, value: Any, change: Callable[[Any, Any], object], label: str,
        *arguments: Any, on: Hashable = None, **options: Any,
    ) -> None:  # fmt: skip
        def receive(new: Any) -> None:
            self.edit(lambda own: change(own, new), label)

        bound.control(widget, name, value, receive, plain(label), *arguments, on=(self.key, on), **options)

    def field(self, name: str, widget: Callable[..., Any] | None = None, **options: Any) -> None:
        """With the label, help and range that the field has in its class."""
        about, value = type(self.shown).model_fields[name], getattr(self.shown, name)
        limits = {key: getattr(each, key) for each in about.metadata for key in ("ge", "le") if hasattr(each, key)}
        arguments: list[Any] = []
        if about.annotation is bool:
            widget = st.checkbox
        elif about.annotation in (int, float):
            widget, value = st.number_input, about.annotation(value)
            arguments = [about.annotation(limits[key]) for key in limits]
        elif get_origin(about.annotation) is Literal:
            widget, arguments = st.selectbox, [get_args(about.annotation)]

        def change(own: Any, new: Any) -> None:
            setattr(own, name, new.strip() if widget is None else new)

        label, options = str(about.title), {"help": about.description and plain(about.description), **options}
        self.control(widget or st.text_input, name, value, change, label, *arguments, **options)

    def list_button(
        self, label: str, name: str, of: str, change: Callable[[list], object], on: Hashable = None, **options: Any
    ) -> None:
        """It changes the list `of` only if that is as long as it was, so that a double click adds or removes one."""
        length = len(getattr(self.shown, of))

        def once(own: Any) -> None:
            if len(getattr(own, of)) == length:
                change(getattr(own, of))

        bound.button(label, name, lambda: self.edit(once, label), on=(self.key, length, on), **options)

    def file(
        self, label: str, name: str | None, suffixes: Sequence[str], change: Callable[[Any, str | None], object]
    ) -> None:
        """A picture or a sound: the one that is there, or else a place to drop one."""

        def take(uploads: list[UploadedFile]) -> None:
            kept = [media.keep(folder, uploads[0].name, uploads[0].getvalue()) for folder in self.folders]
            self.edit(lambda own: change(own, kept[0]), label)

        if name is None:
            bound.uploader(label, "task-file", take, on=(self.key, label), type=suffixes, max_upload_size=media.MAX_MB)
            return
        st.caption(plain(label))
        with errors_here():
            if (kind := media.suffix(name)) in media.SOUNDS:
                st.audio(media.read(self.folders[0], name), media.SOUNDS[kind])
            else:
                st.image(media.read(self.folders[0], name), width=160)
        bound.button(
            "Remove this file", "remove-file", lambda: self.edit(lambda own: change(own, None), label),
            on=(self.key, label, name), type="tertiary", icon=":material/delete:",
        )  # fmt: skip
