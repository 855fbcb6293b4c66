"""Models that a visitor adds to a study: an image model's features, by name, or anyone's predictions, from a file."""

import functools
import io
import zipfile
from collections.abc import Callable

import streamlit as st
from streamlit.typing import UploadedFile

from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.evaluation import given
from visipam.models import features
from visipam.study.study import Study
from visipam.ui.session import session
from visipam.ui.session.study import Upload
from visipam.ui.widgets import bound
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain
from visipam.vision import picture_weights

_NAME = (
    "Its name on huggingface.co, from where it is downloaded once, or its folder. A ViT, MAE, DINO, CLIP or ResNet. "
    "End with @9 for its ninth layer."
)
_FORMAT = "A table of item, marker, x and y in the study's frame. Several rows for a marker are draws from a density."
_QUESTIONS = "Each item's marked picture and prompt, with a file of predictions to fill in."

read_upload = memoized(given.read_models)


def offer_adding(study: Study, show: Callable[[str], None]) -> None:
    """`show` is called with the name of each model that is added."""
    choices = session().choices

    def add_named(typed: str) -> None:
        name = features.PREFIX + typed.strip().strip('"').removeprefix(features.PREFIX)
        picture_weights.on_disk(encoder_of(name))  # refuses what is neither a name nor a folder
        choices.allow(name)
        show(name)

    def add_file(file: UploadedFile) -> None:
        for model in read_upload(study, content := file.getvalue(), file.name):
            show(choices.add_upload(Upload(file.name, content, model)))

    def add_files(files: list[UploadedFile]) -> None:
        for file in files:
            bound.action(add_file)(file)

    with st.expander("Add a model"):
        hints = {"placeholder": "microsoft/resnet-50", "help": _NAME}
        bound.control(st.text_input, "image-model", "", add_named, "Any image model", on=id(choices), **hints)
        bound.uploader(
            "Your own predictions", "predictions", add_files, on=id(choices), accept_multiple_files=True, help=_FORMAT
        )
        for name in choices.uploads:
            remove = functools.partial(choices.remove_upload, name)
            options = {"icon": ":material/delete:", "type": "tertiary", "help": "Remove these predictions"}
            bound.button(plain(name), "remove-upload", remove, on=(id(choices), name), **options)
        offer("For a model that answers in words", "questions.zip", lambda: _questions(study), help=_QUESTIONS)


def encoder_of(name: str) -> str:
    return str(features.card(name).fixed["encoder"])


def may_run(name: str) -> bool:
    """Whether an image model was asked for in this session. If only a link names it, a button here asks."""
    choices, encoder = session().choices, encoder_of(name)
    if encoder.replace("\\", "/").startswith("//") and name not in choices.allowed:
        raise UserError(f"A link may not name a network folder, as {name} does.")
    if name not in choices.allowed:
        words = "It is downloaded from huggingface.co if it is not on this machine."
        allow = functools.partial(choices.allow, name)
        bound.button(plain(f"Run {name}"), "allow", allow, on=(id(choices), name), help=words, type="primary")
    return name in choices.allowed


def _questions(study: Study) -> bytes:
    from visipam.chat.questions import Questions

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in Questions(study).files():
            archive.writestr(name, content)
    return file.getvalue()
