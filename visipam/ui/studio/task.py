"""Step 3: what participants read, and how the trials are arranged. Each change is saved as it is made."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, get_args

import streamlit as st

from visipam.errors import UserError
from visipam.io import documents
from visipam.io.faults import Invalid
from visipam.progress import Progress
from visipam.study import task, words
from visipam.study.builder import drafts, review
from visipam.study.spec import unused
from visipam.study.study import Study
from visipam.study.task import Question, Task
from visipam.ui.session import session
from visipam.ui.studio import actions, items
from visipam.ui.studio.draft import Draft
from visipam.ui.studio.saved import Chosen, pick_saved
from visipam.ui.widgets import bound
from visipam.ui.widgets.feedback import plain, progress_bar
from visipam.ui.widgets.results import errors_here

Change = Callable[[Task], object]
_WHOSE = {"draft": "The draft's task", "study": "The saved study's task"}
_TRIALS = ("practice", "lists", "one_at_a_time", "viewing_seconds", "hide", "blocks", "break_seconds", "confidence")


@dataclass(frozen=True, eq=False)
class _Editor:
    """A task as it is now, its study, and the way to change it."""

    task: Task
    study: Study
    key: str
    apply: Callable[[Change], None]

    def edit(self, change: Change, label: str) -> None:
        try:
            self.apply(change)
        except Invalid as error:
            raise UserError(f"“{label}” is as it was: {error.reason}.") from error

    def control(
        self, widget: Callable[..., Any], name: str, value: Any, change: Callable[[Task, Any], object], label: str,
        *arguments: Any, on: Hashable = None, **options: Any,
    ) -> None:  # fmt: skip
        def receive(new: Any) -> None:
            self.edit(lambda own: change(own, new), label)

        bound.control(widget, name, value, receive, plain(label), *arguments, on=(self.key, on), **options)

    def field(self, name: str, widget: Callable[..., Any] | None = None, **options: Any) -> None:
        """With the label, help and range that the field has in `Task`."""
        about, value = Task.model_fields[name], getattr(self.task, name)
        limits = {key: getattr(each, key) for each in about.metadata for key in ("ge", "le") if hasattr(each, key)}
        arguments: list[Any] = []
        if about.annotation is bool:
            widget = st.checkbox
        elif about.annotation in (int, float):
            widget, value = st.number_input, about.annotation(value)
            arguments = [about.annotation(limits[key]) for key in limits]
        elif isinstance(about.default, str) and get_args(about.annotation):
            widget, arguments = st.selectbox, [get_args(about.annotation)]

        def change(own: Task, new: Any) -> None:
            setattr(own, name, new.strip() if widget is None else new)

        label, options = str(about.title), {"help": about.description and plain(about.description), **options}
        self.control(widget or st.text_input, name, value, change, label, *arguments, **options)


def show(draft: Draft) -> None:
    whose = bound.bind(
        st.segmented_control, session().studio, "task_of", "Whose task", _WHOSE, format_func=_WHOSE.get, required=True,
        label_visibility="collapsed",
    )  # fmt: skip
    editor = _of_draft(draft) if whose == "draft" else _of_study(pick_saved())
    if editor is None:
        return
    texts, settings = st.columns([2, 1], gap="large")
    with texts:
        _texts(editor)
        _questions(editor)
        _words(editor)
    with settings:
        with errors_here():
            task.check(editor.task, editor.study)
            st.caption(plain(review.burden(editor.task, editor.study)))
        for name in (*_TRIALS, "seed", "completion_code", "completion_url"):
            if name != "hide" or editor.task.viewing_seconds:
                editor.field(name)


def _of_draft(draft: Draft) -> _Editor:
    def apply(change: Change) -> None:
        with drafts.editing(draft.name, draft.spec if draft.example else None) as spec:
            change(spec.task)
        draft.adopt()

    with progress_bar() as progress:
        study = items.built_from(draft.spec, draft.folder, progress).study
    st.caption("It goes into each study that you save from this draft. Those that you have saved keep their own.")
    return _Editor(draft.spec.task, study, draft.name, apply)


def _of_study(chosen: Chosen) -> _Editor | None:
    def apply(change: Change) -> None:
        changed = task.read(chosen.folder)
        change(changed)
        task.write(documents.checked(Task, changed.model_dump(warnings=False), "The task"), chosen.study, chosen.folder)
        for name in drafts.saved_as(chosen.folder):
            with drafts.editing(name) as spec:
                change(spec.task)

    def copy(progress: Progress) -> str:
        return f"This is your copy, {chosen.prepare(progress).name}."

    if chosen.is_copied:
        actions.button("Go on in the copy", "copy", copy, on=chosen.name, type="primary")
        return None
    st.caption("A change reaches the next participant at once. Those who have begun keep the task that they began.")
    return _Editor(task.read(chosen.folder), chosen.study, str(chosen.folder), apply)


def _texts(editor: _Editor) -> None:
    def set_or_ours(name: str, own: Task, text: str) -> None:
        setattr(own, name, text if text.strip() else None)

    def set_level(level: str, own: Task, text: str) -> None:
        own.level_instructions = _with(own.level_instructions, level, text)

    said, given = task.wording(editor.task, editor.study), editor.task.level_instructions
    ours = "Plain text: a blank line starts a paragraph. Empty it to get our wording back, which follows the task."
    editor.field("consent", st.text_area, height=150)
    change = partial(set_or_ours, "instructions")
    editor.control(st.text_area, "instructions", said["instructions"], change, "Instructions", height=220, help=ours)
    for level in dict.fromkeys([*task.between_levels(editor.study), *given]):
        label = f"More instructions for {level}"
        editor.control(st.text_area, "level", given.get(level, ""), partial(set_level, level), label, on=level)
    editor.control(st.text_input, "prompt", said["prompt"], partial(set_or_ours, "prompt"), "Reminder on each trial")
    editor.field("thanks", st.text_area)


def _with(texts: dict[str, str], key: str, text: str) -> dict[str, str]:
    return {name: each for name, each in (texts | {key: text}).items() if each.strip()}


def _questions(editor: _Editor) -> None:
    def add(own: Task) -> None:
        if len(own.questions) == len(editor.task.questions):
            name = unused("question", [each.name.replace("_", " ") for each in own.questions]).replace(" ", "_")
            own.questions.append(Question(name=name, text="Your question"))

    with st.expander("Questions of your own"):
        for question in editor.task.questions:
            with st.container(border=True):
                _question(editor, question)
        adding = partial(editor.edit, add, "Questions")
        on = editor.key, len(editor.task.questions)
        bound.button("Add a question", "add-question", adding, on=on, icon=":material/add:")


def _question(editor: _Editor, question: Question) -> None:
    def change(field: str, own: Task, value: Any) -> None:
        for each in (each for each in own.questions if each.name == question.name):
            if field == "options":
                value = [line for line in value.splitlines() if line.strip()]
                each.kind = "choice" if value else "text"
            setattr(each, field, value)

    def remove(own: Task) -> None:
        own.questions = [each for each in own.questions if each.name != question.name]

    def control(widget: Callable[..., Any], field: str, *arguments: Any, **options: Any) -> None:
        about, value = Question.model_fields[field], getattr(question, field)
        value = "\n".join(value) if field == "options" else value
        label, changing = str(about.title), partial(change, field)
        editor.control(widget, f"question-{field}", value, changing, label, *arguments, on=question.name, **options)

    control(st.text_input, "text")
    name, when, kind = st.columns(3)
    control(name.text_input, "name", help="Of its column in the data: letters, digits and underscores.")
    control(when.selectbox, "when", ("before", "after"), format_func="{} the trials".format)
    control(kind.selectbox, "kind", ("choice",) if question.options else ("text", "number"))
    control(st.text_area, "options", height=68, placeholder="For a choice, an option on each line")
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        control(st.checkbox, "required")
        with st.popover("Remove", type="tertiary", key=bound.key_for("removing", (editor.key, question.name))):
            removing = partial(editor.edit, remove, "Questions")
            bound.button("Remove this question", "remove-question", removing, on=(editor.key, question.name))


def _words(editor: _Editor) -> None:
    def change(key: str, own: Task, text: str) -> None:
        own.words = _with(own.words, key, text)

    if bound.bind(st.toggle, session().studio, "words", "Replace the other words, as for another language"):
        editor.field("language")
        columns = st.columns(2)
        for number, (key, english) in enumerate(words.ours().items()):
            text = editor.task.words.get(key, "")
            editor.control(columns[number % 2].text_input, "word", text, partial(change, key), english, on=key)
