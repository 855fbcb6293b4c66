"""The Models page's tab that gives the study's task to a chat model."""

import contextlib
import functools
import re
from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from visipam import cache, paths
from visipam.cache.memory import memoized
from visipam.chat import coordinates, questions, run
from visipam.chat.endpoint import KEY_VARIABLE, Endpoint
from visipam.chat.results import Results
from visipam.errors import UserError
from visipam.io import documents, tables
from visipam.progress import Progress
from visipam.study.study import Study
from visipam.ui.session import session
from visipam.ui.session.chat import ChatChoices
from visipam.ui.session.study import Upload
from visipam.ui.widgets import added_models, bound, jobs, study_models
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import errors_here

_FOUND, _PLACES = "Its own coordinates", "Numbered places"
_ENDPOINT = f"Any OpenAI-compatible address. The key is read from {KEY_VARIABLE}, where the app was started."
_HOW = "How it counts is found from plain dots, unless you name it. Numbered places are for a model that can't point."
_PROMPT = "{instructions} are the participants'. {pictures} and {question} say what is shown, and how to answer."


@dataclass(frozen=True, eq=False)
class _Sending:
    planned: run.Run
    endpoint: Endpoint


def show(study: Study) -> None:
    choices = session().models.chat
    results = st.container()
    form, example = st.columns(2, gap="large")
    if isinstance(sending := choices.sending.get(study.digest), _Sending):
        with form, errors_here():
            _watch(study, choices, sending)
    if study.digest not in choices.sending:
        with form, errors_here():
            asked = _ask(study, choices)
            with example:
                _show_example(asked)
    with results, errors_here():
        _show_runs(study, choices)


def _folder(study: Study, model: str) -> Path:
    name = re.sub(r"[^a-z0-9]+", "-", model.lower())[:40].strip("-")
    return paths.data_dir() / "chat" / study.digest[:12] / f"{name}-{cache.digest(model)[:6]}"


def _ask(study: Study, choices: ChatChoices) -> questions.Question:
    """The form, and the button that sends. Returns the first question."""
    address = bound.bind(
        st.text_input, choices, "endpoint", "Endpoint", placeholder="http://localhost:8000/v1", help=_ENDPOINT
    ).strip()
    model = bound.bind(st.text_input, choices, "chat_model", "Model", help="The endpoint's name for it.").strip()
    left, right = st.columns(2)
    samples = bound.bind(left.number_input, choices, "samples", "Samples of each marker", 1, run.MOST_SAMPLES)
    heat = bound.bind(
        right.number_input, choices, "temperature", "Temperature", 0.0, 2.0, step=0.1, placeholder="Its own"
    )
    how = bound.bind(
        left.selectbox, choices, "answering", "It answers with", [_FOUND, _PLACES, *coordinates.NAMES], help=_HOW
    )
    places = how == _PLACES and bound.bind(right.number_input, choices, "places", "Places", 2, questions.MOST_PLACES)
    folder = _folder(study, model)
    prompt = bound.bind(
        st.text_area, choices, "prompt", "Prompt", default=run.saved_prompt(folder), height=220, help=_PROMPT
    )
    fields = {"study": study.digest, "endpoint": "", "model": model or "the model", "samples": samples}
    fields |= {"coordinates": how if how in coordinates.NAMES else None, "places": int(places)}
    fields["options"] = {} if heat is None else {"temperature": round(heat, 3)}
    endpoint = Endpoint(address) if address and model else None
    settings = documents.checked(run.Settings, fields | {"endpoint": endpoint.address if endpoint else ""}, "The run")
    planned = _run(study, folder, settings.model_dump_json(), prompt, _state(folder))
    if endpoint is None:
        st.caption("Name an endpoint and a model. You are told how many requests it takes before any is sent.")
        return planned.items[0][0]

    def send() -> None:
        choices.sending.setdefault(study.digest, _Sending(run.Run(study, folder, settings, prompt), endpoint))

    st.caption(plain(planned.plan(endpoint)))
    label = f"Send {waiting:,} requests" if (waiting := planned.waiting()) else "Show the results"
    bound.button(label, "send", send, on=(id(choices), settings, prompt), type="primary", icon=":material/send:")
    return planned.items[0][0]


def _state(folder: Path) -> tuple[int, ...]:
    return tuple(file.stat().st_mtime_ns for file in sorted(folder.glob("[a-z]*")))


@memoized
def _run(study: Study, folder: Path, settings: str, prompt: str, state: object) -> run.Run:
    return run.Run(study, folder, run.Settings.model_validate_json(settings), prompt)


def _show_example(question: questions.Question) -> None:
    st.caption(plain(f"What it is sent for item {question.item}:"))
    for column, picture in zip(st.columns(len(pictures := question.pictures())), pictures, strict=True):
        column.image(picture, width="stretch")
    st.code(question.text, language=None, wrap_lines=True)


def _watch(study: Study, choices: ChatChoices, sending: _Sending) -> None:
    """The run goes on while other pages are on show."""

    def work(progress: Progress) -> bool:
        return bool(sending.planned.send(sending.endpoint, progress=progress))

    try:
        done = jobs.ready(("ask", sending), sending.planned.settings.model, work)
    except UserError:
        del choices.sending[study.digest]
        raise
    if done:
        del choices.sending[study.digest]
        choices.run = sending.planned.folder.name
    else:
        bound.button("Stop", "stop-asking", sending.endpoint.stop.set, on=id(sending), help="The replies are kept.")


@memoized
def _finished(study: Study, folder: Path, state: object) -> Results | None:
    with contextlib.suppress(UserError):
        if not (asked := run.Run.open(study, folder)).waiting():
            return asked.results()
    return None


def _show_runs(study: Study, choices: ChatChoices) -> None:
    folders = sorted(file.parent for file in _folder(study, "").parent.glob(f"*/{run.SUMMARY}"))
    runs = {folder.name: (folder, found) for folder in folders if (found := _finished(study, folder, _state(folder)))}
    if not runs:
        return
    name = bound.bind(st.selectbox, choices, "run", "Results of", runs, format_func=lambda each: runs[each][1].model)
    folder, results = runs[name]
    if sentences := jobs.ready(("asked", results), "Comparing it with people", lambda _: results.sentences):
        st.markdown(plain(" ".join(sentences)))

    def compare() -> None:
        upload = Upload(run.PREDICTIONS, tables.to_csv(results.predictions).encode(), results.model)
        added_models.read_upload(study, upload.content, upload.file)
        study_models.include(study, session().choices, session().choices.add_upload(upload))
        session().models.view = session().models.default("view")

    with st.container(horizontal=True, vertical_alignment="center"):
        if len(study.responses):
            bound.button("Add it to the comparison", "compare-chat", compare, on=id(results), icon=":material/add:")
        offer("Predictions", run.PREDICTIONS, functools.partial(tables.to_csv, results.predictions))
        offer("Samples as participants", run.RESPONSES, functools.partial(tables.to_csv, results.responses))
        offer("Raw replies", run.REPLIES, (folder / run.REPLIES).read_bytes)
    show_table(results.table, "chat-replies", height=220)
    st.caption(plain(f"They are kept in {folder}"))
    st.divider()
