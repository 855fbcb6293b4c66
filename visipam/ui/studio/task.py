"""Step 3: what participants read, and how the trials are arranged. Each change is saved as it is made."""

from functools import partial

import streamlit as st

from visipam.errors import UserError
from visipam.progress import Progress
from visipam.study import task, words
from visipam.study.builder import drafts, review
from visipam.study.spec import unused
from visipam.study.task import Question, Task
from visipam.ui.session import session
from visipam.ui.studio import actions, items, phases
from visipam.ui.studio.draft import Draft
from visipam.ui.studio.saved import Chosen, pick_saved
from visipam.ui.studio.task_editor import Change, Editor
from visipam.ui.widgets import bound
from visipam.ui.widgets.feedback import plain, progress_bar

_WHOSE = {"draft": "The draft's task", "study": "The saved study's task"}
_TRIALS = ("practice", "lists", "one_at_a_time", "viewing_seconds", "hide", "blocks", "break_seconds", "confidence")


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
        with st.expander("Phases and sessions"):
            said = st.container()
            phases.show(editor)
        with st.expander("Children, and recorded sound"):
            phases.show_children(editor)
        _words(editor)
    with settings:
        try:
            task.check_ready(editor.task, editor.study, editor.folders[0])
            st.caption(plain(review.burden(editor.task, editor.study)))
        except UserError as error:
            waits = " Until that is mended, participants get the task as it last worked." if whose == "study" else ""
            for place in (st.container(), said) if editor.task.phases else (st.container(),):
                place.warning(plain(f"{error}{waits}"))
        for name in (*_TRIALS, "seed", "completion_code", "completion_url"):
            if name != "hide" or editor.task.viewing_seconds:
                editor.field(name)


def _of_draft(draft: Draft) -> Editor:
    def apply(change: Change) -> None:
        with drafts.editing(draft.name, draft.spec if draft.example else None) as spec:
            change(spec.task)
        draft.adopt()

    with progress_bar() as progress:
        study = items.built_from(draft.spec, draft.folder, progress).study
    st.caption("It goes into each study that you save from this draft. Those that you have saved keep their own.")
    return Editor(draft.spec.task, study, [draft.folder], draft.name, apply, draft.spec.task)


def _of_study(chosen: Chosen) -> Editor | None:
    def apply(change: Change) -> None:
        with task.editing(chosen.study, chosen.folder) as changed:
            change(changed)
        for name in drafts.saved_as(chosen.folder):
            with drafts.editing(name) as spec:
                change(spec.task)

    def copy(progress: Progress) -> str:
        return f"This is your copy, {chosen.prepare(progress).name}."

    if chosen.is_copied:
        actions.button("Go on in the copy", "copy", copy, on=chosen.name, type="primary")
        return None
    st.caption("A change reaches the next participant at once. Those who have begun keep the task that they began.")
    own, folders = task.latest(chosen.folder), [chosen.folder, *map(drafts.folder, drafts.saved_as(chosen.folder))]
    return Editor(own, chosen.study, folders, str(chosen.folder), apply, own)


def _texts(editor: Editor) -> None:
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


def _questions(editor: Editor) -> None:
    def add(own: list[Question]) -> None:
        name = unused("question", [each.name.replace("_", " ") for each in own]).replace(" ", "_")
        own.append(Question(name=name, text="Your question"))

    with st.expander("Questions of your own"):
        for index in range(len(editor.task.questions)):
            with st.container(border=True):
                _question(editor, index)
        editor.list_button("Add a question", "add-question", "questions", add, icon=":material/add:")


def _question(whole: Editor, index: int) -> None:
    def set_options(own: Question, text: str) -> None:
        own.options = [line for line in text.splitlines() if line.strip()]
        own.kind = "choice" if own.options else "text"

    editor = whole.part("questions", index)
    question, kinds = editor.shown, ("choice",) if editor.shown.options else ("text", "number")
    editor.field("text")
    name, when, kind = st.columns(3)
    with name:
        editor.field("name", help="Of its column in the data: letters, digits and underscores.")
    with when:
        editor.field("when", format_func="{} the trials".format, help=None)
    editor.control(kind.selectbox, "kind", question.kind, lambda own, new: setattr(own, "kind", new), "Answer", kinds)
    options, words = "\n".join(question.options), "For a choice, an option on each line"
    editor.control(st.text_area, "options", options, set_options, "Options", height=68, placeholder=words)
    with st.container(horizontal=True, horizontal_alignment="distribute"):
        editor.field("required")
        with st.popover("Remove", type="tertiary", key=bound.key_for("removing", editor.key)):
            whole.list_button("Remove this question", "remove-question", "questions", lambda own: own.pop(index), index)


def _words(editor: Editor) -> None:
    def change(key: str, own: Task, text: str) -> None:
        own.words = _with(own.words, key, text)

    if bound.bind(st.toggle, session().studio, "words", "Replace the other words, as for another language"):
        editor.field("language")
        columns = st.columns(2)
        for number, (key, english) in enumerate(words.ours().items()):
            text = editor.task.words.get(key, "")
            editor.control(columns[number % 2].text_input, "word", text, partial(change, key), english, on=key)
