"""Step 2: see the items that the design makes and the models' predictions, leave some out, and save the study."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import streamlit as st

from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.evaluation import answer_shares, disagreement, forced_choice
from visipam.evaluation.predictions import StudyPredictions, has_shapes, model_names
from visipam.models import masks
from visipam.progress import Progress
from visipam.study import builder, task
from visipam.study.builder import drafts, review, selection
from visipam.study.responses import changes
from visipam.study.spec import Spec
from visipam.study.study import Study
from visipam.ui.session import session
from visipam.ui.studio import actions, design, preview, written
from visipam.ui.studio.draft import Draft
from visipam.ui.widgets import bound, study_models
from visipam.ui.widgets.display import show_table
from visipam.ui.widgets.feedback import plain, progress_bar
from visipam.ui.widgets.results import errors_here, show_warnings

_builds = Memo[builder.Built]()


def show(draft: Draft) -> None:
    controls, result = st.columns([2, 5], gap="large")
    with controls:
        tools = design.show(draft)
    built, (summary, editor, rest) = None, (result.container() for _ in range(3))
    with summary, errors_here():
        with progress_bar() as progress:
            built = built_from(draft.spec, draft.folder, progress)
        _offer_saving(draft, built.study)
    with tools:
        written.show_table_tools(draft, built)
    if draft.spec.items is not None and (session().studio.editing or not draft.spec.items):
        with editor.container(border=True), errors_here():
            written.show_editor(draft, built)
    if built:
        with rest, errors_here():
            with errors_here():
                _review(draft.spec, built)
            _choose_items(draft, built)


def built_from(spec: Spec, folder: Path, progress: Progress) -> builder.Built:
    key = spec.model_dump_json(exclude={"title", "task"}), folder if any(each.file for each in spec.objects) else None
    predict = partial(disagreement.likeliest, progress=progress)
    return _builds.get(key, lambda: builder.build(spec, folder, progress, predict, masks.found_mask))


def _offer_saving(draft: Draft, study: Study) -> None:
    page = session().studio

    def save(progress: Progress) -> str:
        """What is on disk by now, which has whatever was typed just before the click."""
        spec = drafts.read(draft.name) if drafts.exists(draft.name) else draft.spec
        folder = changes.own_folder(page.save_as.get(draft.name) or changes.name_for(spec.title))
        made = replace(built_from(spec, draft.folder, progress).study, title=spec.title)
        builder.save(made, spec.task, folder, progress, files=draft.folder)
        if not drafts.exists(draft.name):
            drafts.write(draft.name, spec)
        drafts.note_saved(draft.name, folder)
        draft.adopt()
        page.save_as.pop(draft.name, None)
        page.step, page.task_of, session().study = "Task", "study", folder.name
        return f"Saved {folder.name}."

    summary, naming, button = st.container(border=True).columns([4, 4, 3], vertical_alignment="bottom")
    factors = " × ".join(factor.name.replace("_", " ") for factor in study.factors) or "one condition"
    summary.markdown(f"**{len(study.items)} item{'s' * (len(study.items) > 1)}**  \n{plain(factors)}")
    name, change = page.save_as.get(draft.name, ""), partial(page.save_as.__setitem__, draft.name)
    usual = changes.name_for(draft.spec.title)
    bound.control(naming.text_input, "save-as", name, change, "Save as", on=draft.name, placeholder=usual)
    with button:
        actions.button("Save the study", "save-study", save, on=draft.name, type="primary", width="stretch")


def _review(spec: Spec, built: builder.Built) -> None:
    study = built.study
    show_warnings([*built.warnings, *review.imbalance(study), *review.confounds(study, spec)])
    task.check(spec.task, study)
    with st.expander(plain(review.burden(spec.task, study))):
        show_table(review.cells(study), "conditions", width="content")


def _choose_items(draft: Draft, built: builder.Built) -> None:
    page, study, every = session().studio, built.study, built.every_item

    def leave_out(spec: Spec, items: list[str]) -> None:
        if len(items) == len(every):
            raise UserError("A study needs at least one item.")
        spec.leave_out = selection.naming(draft.spec, every.loc[items])

    table = built.items.assign(**{name: built.items[name].map(_listed) for name in ("keypoints", "hidden")})
    table = table if has_shapes(study) else table.drop(columns=["azimuth", "hidden"])
    models = _pick_models(study) if bound.bind(st.toggle, page, "predict", "Show the models' predictions") else {}
    picker, left = st.columns([1, 4])
    out, design_key = (
        list(every.index.drop(table.index)),
        draft.spec.model_dump_json(exclude={"title", "task", "leave_out"}),
    )
    label = "Leave out these items"
    draft.control(left.multiselect, "leave", out, leave_out, label, every.index, on=design_key, placeholder="None")
    if len(models) > 1:
        distances = disagreement.disagreement(study, models)
        table = pd.concat([distances.round(1), table], axis=1).sort_values("disagreement", ascending=False)

        def keep_disputed(spec: Spec) -> None:
            kept = disagreement.most_disputed(study, distances, page.disputed)
            leave_out(spec, [item for item in every.index if item not in kept])

        with st.container(horizontal=True, vertical_alignment="bottom"):
            waiting = study_models.waiting()
            words = "Those whose predictions lie farthest apart, on average. The rest are left out."
            bound.bind(st.number_input, page, "disputed", "Items of each condition", 1, None, width=200, help=words)
            draft.button("Keep only the most disputed", "keep-disputed", keep_disputed, study.digest, disabled=waiting)
    preview.show_item(study, item := bound.bind(picker.selectbox, page, "preview", "Look at item", table.index), models)
    if models and len(study.choices):
        chances = forced_choice.table(study, study.responses, models).drop(columns=["answers", "people"])
        show_table(chances[chances["item"] == item].round(2), "choice-probabilities", width="content")
    if models and study.answers:
        show_table(answer_shares.table(study, study.responses, models).round(2), "answer-shares", width="content")
    show_table(table.reset_index(), "items")


def _listed(names: list[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _pick_models(study: Study) -> dict[str, StudyPredictions]:
    page, usual = session().studio, disagreement.default_models(study)
    names = bound.bind(st.multiselect, page, "predictors", "Models", model_names(study), default=usual)
    return study_models.answers(study, names)
