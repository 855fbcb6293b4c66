"""The sections of the Models page."""

import functools

import pandas as pd
import streamlit as st

from visipam.analysis import exclusions
from visipam.errors import UserError
from visipam.evaluation import answer_shares, features, part_table, predictions, sweep
from visipam.evaluation.comparison import SCORES, Comparison
from visipam.models import registry
from visipam.models.card import fitted_label
from visipam.plots import models as plots
from visipam.plots.layers import layers
from visipam.progress import Progress
from visipam.report import score_captions
from visipam.study.study import Study
from visipam.ui.items import views
from visipam.ui.models import fitting
from visipam.ui.models.tables import people_of, show_scored_table
from visipam.ui.session import session
from visipam.ui.widgets import added_models, jobs, study_models
from visipam.ui.widgets.bound import bind
from visipam.ui.widgets.display import show_figure
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.studies import pick_exclusions


def pick_comparison(study: Study) -> Comparison | None:
    """The chosen models and uploaded predictions, scored under the sidebar's exclusions. None until one is ready."""
    choice = pick_exclusions(study)

    def kept() -> pd.DataFrame:
        return exclusions.apply(study, choice).responses

    with st.sidebar:
        answers = study_models.pick_models(study, "compare")
        if session().models.fitting:
            answers |= fitting.fitted_row(study, jobs.wait(("kept", study, choice), "Excluding", lambda _: kept()))
    if not answers and study_models.waiting():
        return None

    def compare(progress: Progress) -> Comparison:
        return Comparison(study, kept(), answers)

    return jobs.wait(("comparison", study, choice, *answers.items()), "Scoring", compare)


def pick_score(comparison: Comparison) -> str:
    score = bind(st.sidebar.radio, session().models, "score", "Score", SCORES, format_func=SCORES.__getitem__)
    people = comparison.people
    who = f"{people.placed.shape[1]} {'simulated ' if comparison.study.simulated else ''}participants"
    encoders = sorted({each.encoder for each in comparison.predictions.values() if each.encoder})
    shared = f"Scored on {len(people.keys):,} markers, against {who}."
    notes = [*comparison.notes(), *(f"Picture encoder: {name}." for name in encoders)]
    st.caption(plain(" ".join([shared, *notes])))
    for name, warning in comparison.warnings():
        (st.caption if name in comparison.excused else st.warning)(plain(warning))
    return score


def show_ranking(comparison: Comparison, score: str) -> None:
    order = {name: rank for rank, name in enumerate([*comparison.references, *comparison.ranked(score)])}
    table, summary = (
        each.sort_values("model", key=lambda names: names.map(order), kind="stable")
        for each in (comparison.table(score), comparison.summary(score))
    )
    st.write(score_captions.of_score(comparison, score), "Bars are 95% intervals over participants and objects.")
    figure = plots.scores(table, SCORES[score], comparison.references, simulated=comparison.study.simulated)
    show_figure(figure, score)
    show_scored_table(comparison, summary, score, height="content")
    st.caption(score_captions.REFERENCES)
    if (choices := comparison.choices()) is not None:
        show_scored_table(comparison, choices, "forced-choices")
        st.caption(score_captions.CHOICES)
    if comparison.study.answers:
        shares = answer_shares.table(comparison.study, comparison.responses, comparison.predictions)
        show_scored_table(comparison, shares, "named-answers")
        st.caption(answer_shares.CAPTION)
    with st.expander("Correlations with people, over markers"):
        st.caption(score_captions.CORRELATIONS)
        show_scored_table(comparison, comparison.correlations(), "correlations")


def show_two_models(comparison: Comparison, score: str) -> None:
    names = comparison.ranked(score)
    if len(names) < 2 and study_models.waiting():
        return
    if len(names) < 2:
        raise UserError("Choose two models or more.")
    left, right = st.columns(2)
    first = bind(left.selectbox, session().models, "first", "First", names)
    others = [name for name in names if name != first]
    rival = next((name for name in others if comparison.original(name) != comparison.original(first)), None)
    second = bind(right.selectbox, session().models, "second", "Second", others, default=rival)
    difference = comparison.difference(first, second, score)
    estimate, low, high = difference.loc[0, ["estimate", "low", "high"]]
    verdict = "excludes 0" if low > 0 or high < 0 else "includes 0, so these data don't tell the two apart"
    st.write(f"First less second: **{estimate:.2f}**. The paired 95% interval, {low:.2f} to {high:.2f}, {verdict}.")
    title = f"{SCORES[score]}: {first} less {second}"
    show_figure(plots.difference(difference, title, simulated=comparison.study.simulated), "difference")
    show_scored_table(comparison, difference, "difference")

    st.subheader("Where they differ most", anchor=False)
    st.caption("Tick a row to open its item. `apart` is the distance between the two predictions.")
    markers = comparison.disagreements(first, second, score)
    names = study_models.offered(comparison.study)
    labels = {comparison.original(first), comparison.original(second)}
    both = tuple(name for name in names if labels & {name, fitted_label(name, True)})
    show_scored_table(comparison, markers, "disagreements", picks=markers["item"].tolist(), on_pick=views.opener(both))


def show_parts(comparison: Comparison, score: str) -> None:
    names = dict.fromkeys(map(comparison.original, comparison.ranked(score)))
    model = bind(st.selectbox, session().models, "parts_of", "Model", names)
    table = part_table.part_table(comparison, model)
    if table.empty:
        raise UserError("This table needs named keypoints on the study's target objects.")
    st.write(
        "Each placement, and the model's likeliest place, goes to the target's nearest keypoint in the picture. "
        "*Same part, another one* is the wrong leg; *another part* is no leg at all. Cells count markers."
    )
    show_scored_table(comparison, table, "parts", height="content")


def show_sweep(comparison: Comparison, score: str) -> None:
    study, page = comparison.study, session().models
    left, right = st.columns(2)
    task = predictions.task_of(study)
    offered = {name: sweep.sweepable(registry.card(name), task) for name in fitting.offered(study)}
    settings = list(dict.fromkeys(setting for own in offered.values() for setting in own))
    setting = bind(right.selectbox, page, "sweep", "Setting", settings, then=page.stop_sweep)
    names = [name for name in offered if setting in offered[name]]

    def label(name: str) -> str:
        return fitted_label(name, predictions.task_of(study) in registry.card(name).fitted)

    model = bind(left.selectbox, page, "sweep_of", "Model", names, format_func=label, then=page.stop_sweep)
    st.caption("A value picked from this curve is fitted to these responses: say so when you report its score.")
    if not model or not bind(st.toggle, page, "sweeping", "Run the sweep"):
        return
    work = functools.partial(sweep.sweep, study, comparison.responses, registry.choose(model, task), setting)
    key = "sweep", *people_of(study, comparison.responses), model, setting
    if (table := jobs.ready(key, "Sweeping", work, slot="sweep")) is not None:
        show_figure(plots.sweep(table, setting, score, SCORES[score], simulated=study.simulated), "sweep")
        show_scored_table(comparison, table, "sweep")


def show_layers(comparison: Comparison, score: str) -> None:
    study, curves = comparison.study, {}
    chosen = [name for name in study_models.shown_names(study, "compare") if name in session().choices.allowed]
    networks = {added_models.encoder_of(name): name for name in chosen}
    if not networks:
        st.info("Add any image model by its name, under “Add a model”, to see how close each layer is to people.")
        return
    for network, name in networks.items():
        work = functools.partial(features.by_layer, study, comparison.responses, name)
        if found := jobs.ready(
            ("layers", *people_of(study, comparison.responses), network), network, work, slot=("layers", network)
        ):
            curves[network] = features.curve(found, score)
    if curves:
        table = pd.concat(curves, names=["model", None]).reset_index("model")
        condition = bind(
            st.selectbox, session().models, "condition", "Condition", table["condition"].unique(), width=300
        )
        show_figure(layers(curves, SCORES[score], condition, simulated=study.simulated), "layers")
        st.caption(
            "Each layer has its own temperature, chosen with the item's objects held out. Bars are 95% intervals. "
            "A layer picked from this curve is fitted to these responses: say so when you report its score."
        )
        show_scored_table(comparison, table[table["condition"] == condition], "layers")
