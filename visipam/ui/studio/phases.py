"""The Task step's phases and sessions, and its settings for children."""

from dataclasses import replace
from functools import partial
from typing import Any, get_args

import streamlit as st

from visipam.study import media, named_answers, phases, task
from visipam.study.phases import Page, Phase
from visipam.study.spec import unused
from visipam.study.task import LaterSession, Task
from visipam.ui.session import session
from visipam.ui.studio.task_editor import Editor
from visipam.ui.widgets import bound
from visipam.ui.widgets.feedback import plain

_SPOKEN = {
    "instructions": "The instructions",
    "prompt": "The reminder on each trial",
    "practice_over": "The end of the practice",
    "break": "A break",
    "right": "A right answer",
    "wrong": "A wrong answer",
    "too_slow": "A missed deadline",
    "thanks": "The last page",
}
_SOUNDS, _PICTURES = list(media.SOUNDS), list(media.PICTURES)


def show(editor: Editor) -> None:
    page, listed = session().studio, editor.task.phases

    def add(own: list[Phase]) -> None:
        own.append(Phase(name=unused("phase", [each.name for each in own]), session=own[-1].session if own else 1))
        page.phase = len(own)

    def label(number: int) -> str:
        groups = listed[number - 1].groups
        return plain(f"{number} · {listed[number - 1].name}" + (f" ({', '.join(groups)})" if groups else ""))

    st.caption("Each phase has its own items, instructions, feedback and deadline. With none, the task is one phase.")
    if listed:
        number = bound.control(
            st.pills, "phase", page.phase, partial(setattr, page, "phase"), "Phase", range(1, len(listed) + 1),
            on=(editor.key, *map(label, range(1, len(listed) + 1))), format_func=label, required=True,
            label_visibility="collapsed",
        )  # fmt: skip
        with st.container(border=True):
            _phase(editor.part("phases", number - 1))
            _arrange(editor, number - 1)
    full = len(listed) >= phases.MAX_PHASES
    editor.list_button("Add a phase", "add-phase", "phases", add, icon=":material/add:", disabled=full)
    for later in range(2, max((each.session for each in listed), default=1) + 1):
        _session(editor, later)
    editor.field("by_block")


def _phase(editor: Editor) -> None:
    phase, study = editor.shown, editor.study

    def choose_items(own: Phase, chosen: tuple[str, ...]) -> None:
        own.items = {}
        for column, value in map(selectors.__getitem__, chosen):
            own.items.setdefault(column, []).append(value)

    def optional(widget: Any, name: str, *arguments: Any, empty: Any = "", **options: Any) -> None:
        about, value = Phase.model_fields[name], getattr(phase, name) or empty
        editor.control(
            widget, name, value, lambda own, new: setattr(own, name, new or None), str(about.title), *arguments,
            help=about.description, **options,
        )  # fmt: skip

    name, number = st.columns([3, 1])
    with name:
        editor.field("name")
    with number:
        editor.field("session")
    if levels := dict.fromkeys([*task.between_levels(study), *phase.groups]):
        words = "To make a phase differ between groups, add one of the same name for each."
        editor.control(
            st.multiselect, "groups", tuple(phase.groups), lambda own, new: setattr(own, "groups", list(new)),
            "For the groups", levels, placeholder="Everyone", help=words,
        )  # fmt: skip
    known, own = (
        {f"{column}: {value}": (column, value) for column, values in each.items() for value in values}
        for each in (phases.selectors(study), phase.items)
    )
    selectors, words = known | own, "An item must match one of the chosen values of each kind."
    editor.control(
        st.multiselect, "items", tuple(own), choose_items, "Items", selectors, placeholder="All", help=words,
        on=frozenset(own.keys() - known.keys()),
    )  # fmt: skip
    order, deadline, blocks = st.columns(3)
    with order:
        editor.field("order")
    with deadline:
        editor.field("deadline_seconds")
    optional(blocks.selectbox, "blocks", range(51), empty=0, format_func=lambda count: str(count or "As the task"))
    if answers := dict.fromkeys(filter(None, [*named_answers.names_of(study.answers)[:-1], phase.feedback])):
        optional(st.selectbox, "feedback", ["", *answers], format_func=lambda name: name or "None")
    if study.more_objects or phase.sources:
        optional(st.selectbox, "sources", range(4), empty=0, format_func=lambda count: str(count or "All"))
    optional(st.text_input, "prompt", placeholder="As the task")
    editor.file("The reminder, spoken", phase.sound, _SOUNDS, lambda own, name: setattr(own, "sound", name))
    for index in range(len(phase.instructions)):
        with st.container(border=True):
            _page(editor, index)
    label, icon = "Add a page of instructions", ":material/add:"
    editor.list_button(label, "add-page", "instructions", lambda pages: pages.append(Page()), icon=icon)
    editor.field("analysed")


def _page(phase: Editor, index: int) -> None:
    editor = phase.part("instructions", index)
    editor.field("text", st.text_area, height=100)
    picture, sound = st.columns(2)
    with picture:
        editor.file("Picture", editor.shown.picture, _PICTURES, lambda own, name: setattr(own, "picture", name))
    with sound:
        editor.file("Recording", editor.shown.sound, _SOUNDS, lambda own, name: setattr(own, "sound", name))
    with st.popover("Remove the page", type="tertiary", key=bound.key_for("removing-page", editor.key)):
        phase.list_button("Remove this page", "remove-page", "instructions", lambda pages: pages.pop(index), index)


def _arrange(editor: Editor, index: int) -> None:
    drawn = [each.name for each in editor.task.phases]

    def move(to: int, own: list[Phase]) -> None:
        if [each.name for each in own] == drawn:
            own.insert(to, own.pop(index))
            session().studio.phase = to + 1

    def copy(own: list[Phase]) -> None:
        own.insert(index + 1, own[index].model_copy(deep=True))
        session().studio.phase = index + 2

    def remove(own: list[Phase]) -> None:
        del own[index]
        session().studio.phase = max(index, 1)

    with st.container(horizontal=True):
        for label, to in (("Earlier", index - 1), ("Later", index + 1)):
            beyond = not 0 <= to < len(drawn)
            editor.list_button(label, f"phase-{label}", "phases", partial(move, to), (index, *drawn), disabled=beyond)
        editor.list_button("Copy", "copy-phase", "phases", copy, index, help="As for another group, or session.")
        with st.popover("Remove", type="tertiary", key=bound.key_for("removing-phase", (editor.key, index, *drawn))):
            editor.list_button("Remove this phase", "remove-phase", "phases", remove, index)


def _session(editor: Editor, number: int) -> None:
    def to_session(change: Any, own: Task) -> None:
        own.later_sessions += [LaterSession() for _ in range(number - 1 - len(own.later_sessions))]
        change(own.later_sessions[number - 2])

    shown = dict(enumerate(editor.task.later_sessions, 2)).get(number, LaterSession())
    own = replace(editor, key=(editor.key, number), apply=lambda change: editor.apply(partial(to_session, change)))
    st.markdown(f"**Session {number}**")
    for column, name in zip(st.columns(3), LaterSession.model_fields, strict=True):
        with column:
            replace(own, shown=shown).field(name, placeholder="As the task")


def show_children(editor: Editor) -> None:
    def record(own: Task, name: str | None) -> None:
        own.sounds = {each: file for each, file in (own.sounds | {key: name}).items() if file}

    def label(each: str) -> str:
        return _SPOKEN[each] + (" ♪" if each in editor.task.sounds else "")

    editor.field("children")
    editor.field("no_analogy")
    page, on = session().studio, tuple(editor.task.sounds)
    choose = partial(setattr, page, "spoken")
    key = bound.control(
        st.selectbox, "spoken", page.spoken, choose, "A recording for", get_args(task.Spoken), on=on, format_func=label
    )
    editor.file(f"{_SPOKEN[key]}, spoken", editor.task.sounds.get(key), _SOUNDS, record)
