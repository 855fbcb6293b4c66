"""The Models page's fit of a model's settings to people."""

import contextlib
import functools

import pandas as pd
import streamlit as st

from visipam.errors import UserError
from visipam.evaluation import fitting, predictions
from visipam.evaluation.comparison import Comparison
from visipam.evaluation.fitting import SettingsFit
from visipam.evaluation.predictions import StudyPredictions
from visipam.models import registry
from visipam.plots import fits as plots
from visipam.report import fit_words
from visipam.study.study import Study
from visipam.ui.models.tables import people_of, show_scored_table
from visipam.ui.session import session
from visipam.ui.widgets import jobs
from visipam.ui.widgets.bound import bind
from visipam.ui.widgets.display import show_figure
from visipam.ui.widgets.feedback import plain

_EVERYONE = "(everyone together)"


def offered(study: Study) -> dict[str, dict[str, object]]:
    """Each model that has numeric settings, with them: the offline one first, and any that this visitor has added."""
    task = predictions.task_of(study)
    names = sorted([*registry.names(task), *session().choices.allowed], key=lambda name: name != registry.OFFLINE)
    return {name: dict(numbers) for name in names if (numbers := registry.card(name).numbers(task))}


def _asked(study: Study) -> tuple[str, list[str], str]:
    """The model, the settings and the grouping, as the tab shows them."""
    page, models = session().models, offered(study)
    model = page.fit_of if page.fit_of in models else next(iter(models))
    free = list(models[model])[:1] if page.free is None else [name for name in page.free if name in models[model]]
    return model, free, page.fit_by if page.fit_by in fitting.groupings(study) else _EVERYONE


def _fit(study: Study, responses: pd.DataFrame) -> SettingsFit | None:
    model, free, by = _asked(study)
    choice = registry.choose(model, predictions.task_of(study))
    work = functools.partial(fitting.fit_settings, study, responses, choice, free, None if by == _EVERYONE else by)
    return jobs.ready(("fit", *people_of(study, responses), model, by, *free), "Fitting", work, slot="fit")


def fitted_row(study: Study, responses: pd.DataFrame) -> dict[str, StudyPredictions]:
    """The held-out answers of the tab's fit, once it is done. If it has failed, the tab says why."""
    with contextlib.suppress(UserError):
        if (fit := _fit(study, responses)) and fit.held_out:
            return {fit.name: fit.held_out}
    return {}


def show(comparison: Comparison, score: str) -> None:
    study, page = comparison.study, session().models
    models, (model, free, _) = offered(study), _asked(study)
    left, middle, right = st.columns(3)
    bind(left.selectbox, page, "fit_of", "Model", models, then=page.restart_fit)
    bind(middle.multiselect, page, "free", "Settings to fit", models[model], default=free, then=page.stop_fit)
    bind(right.selectbox, page, "fit_by", "By", [_EVERYONE, *fitting.groupings(study)], then=page.stop_fit)
    st.caption("The model answers the whole study some 20 times for one setting, and some 60 times for two.")
    if not bind(st.toggle, page, "fitting", "Run the fit") or (fit := _fit(study, comparison.responses)) is None:
        return
    st.write(plain(" ".join([*fit_words.estimates(fit), *fit_words.differences(fit)])))
    if fit.name in comparison.predictions:
        energy = comparison.per_marker(fit.name, "energy_distance").mean()
        st.write(
            f"With each item's objects held out, its energy distance is {energy:.1f} px. It has joined the other tabs "
            f"as **{plain(fit.name)}**."
        )
    elif fit.held_out is None:
        st.warning(fit_words.NOT_HELD_OUT)
    st.caption(plain(" ".join([*fit_words.noise(fit), fit_words.SCOPE])))
    for column, setting in zip(st.columns(len(free)), free, strict=True):
        with column:
            show_figure(plots.loss(fit, setting, simulated=study.simulated), f"fit-{setting}")
    table = pd.concat([fit.parameters.assign(level="all"), fit.levels], ignore_index=True)
    show_scored_table(comparison, table[["level", *table.columns.drop("level")]], "fit", digits=3)
