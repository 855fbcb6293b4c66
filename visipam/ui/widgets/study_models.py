"""Choosing the models that answer a study. Uploaded predictions are models like any other."""

import functools
from collections.abc import Sequence
from typing import Literal, get_args

import streamlit as st

from visipam.errors import UserError
from visipam.evaluation import predictions
from visipam.evaluation.predictions import StudyPredictions
from visipam.models import features, registry
from visipam.study.study import Study
from visipam.ui.session import address, session
from visipam.ui.session.study import StudyChoices
from visipam.ui.widgets import added_models, bound, jobs
from visipam.ui.widgets.feedback import show_error
from visipam.vision import picture_weights

Field = Literal["models", "compare"]
"""Those drawn beside people on Items and Statistics, and those scored on Models."""
_HELP = "A model that is fitted to people is labelled so. Some download the picture encoder (88 MB) on first use."


def offered(study: Study, choices: StudyChoices | None = None) -> list[str]:
    choices = choices or session().choices
    chosen = (*(choices.models or ()), *(choices.compare or ()))
    linked = [name for name in chosen if name.startswith(features.PREFIX)]
    return list(dict.fromkeys([*predictions.model_names(study), *choices.allowed, *linked, *choices.uploads]))


def _usual(study: Study, field: Field) -> list[str]:
    names = predictions.model_names(study)
    if field == "models":
        return [registry.OFFLINE if registry.OFFLINE in names else "bounding-box", "authors"]
    return [name for name in names if _runs_unasked(study, name)]


def _runs_unasked(study: Study, name: str) -> bool:
    """It is no ablation, and needs no download, nor minutes of encoding for simulated people."""
    if name in study.recorded:
        return name == "authors"
    if registry.card(name).fixed:
        return False
    needs_encoder = registry.card(name).needs_encoder(predictions.task_of(study))
    return not needs_encoder or (not study.simulated and picture_weights.on_disk() is not None)


def shown_names(study: Study, field: Field = "models", choices: StudyChoices | None = None) -> list[str]:
    choices = choices or session().choices
    wanted, known = getattr(choices, field), offered(study, choices)
    return [name for name in (_usual(study, field) if wanted is None else wanted) if name in known]


def pick_models(study: Study, field: Field = "models") -> dict[str, StudyPredictions]:
    """The chosen models' answers, by label. One that can't run shows why, and the others still answer."""
    choices, usual = session().choices, _usual(study, field)
    chosen = bound.bind(st.multiselect, choices, field, "Models", offered(study), default=usual, help=_HELP)
    added_models.offer_adding(study, functools.partial(include, study, choices))
    return answers(study, chosen)


def include(study: Study, choices: StudyChoices, name: str) -> None:
    """Show one more model, on every page."""
    for each in get_args(Field):
        setattr(choices, each, tuple(dict.fromkeys([*shown_names(study, each, choices), name])))


def answers(study: Study, names: Sequence[str]) -> dict[str, StudyPredictions]:
    """Those that are ready, by label. Each of the others shows a bar here, and joins when it is done."""
    found, uploads = {}, session().choices.uploads
    for name in names:
        try:
            if upload := uploads.get(name):
                found[name] = added_models.read_upload(study, upload.content, upload.file)[upload.model]
            elif predicted := _predicted(study, name):
                found[predicted.label(name)] = predicted
        except UserError as error:
            show_error(error)
    return found


def waiting() -> bool:
    """Whether this run has left out a model, or anything else, that is still being computed."""
    return address.visit().waiting


def _predicted(study: Study, name: str) -> StudyPredictions | None:
    work = functools.partial(predictions.predict_study, study, name)
    if name in study.recorded:
        return jobs.wait(("predictions", study, name), name, work)
    if name.startswith(features.PREFIX) and not added_models.may_run(name):
        return None
    if registry.card(name).learns(predictions.task_of(study)):
        return jobs.ready(("predictions", study, name), name, work)
    # These never see the responses, so a study that is being collected doesn't start them again with each one.
    asked = study.digest, *study.items.index, *study.markers["marker"]
    return jobs.ready(("predictions", asked, name), name, work, gives_way=True)
