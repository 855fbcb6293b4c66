"""Step 4: plan with simulated participants, and draft a preregistration."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from visipam import cache
from visipam.analysis import measures, notes
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Settings
from visipam.errors import UserError
from visipam.evaluation import disagreement
from visipam.evaluation.predictions import StudyPredictions, model_names, predict_study
from visipam.io import tables
from visipam.planning import power, preregistration
from visipam.planning.answers import Answers
from visipam.planning.effects import Effect
from visipam.planning.recovery import RUNS, recovery
from visipam.planning.simulate import Simulator, what_counts
from visipam.plots.planning import planned_power_figure
from visipam.plots.statistics import conditions_figure
from visipam.progress import Progress
from visipam.study import format, named_answers, task
from visipam.study.study import Study
from visipam.ui.session import address, session
from visipam.ui.studio.saved import pick_saved
from visipam.ui.widgets import bound, jobs
from visipam.ui.widgets.display import show_figure, show_table
from visipam.ui.widgets.downloads import offer
from visipam.ui.widgets.feedback import plain
from visipam.ui.widgets.results import errors_here, show_warnings

Result = TypeVar("Result")
_MOST_PARTICIPANTS = 2000


@dataclass(frozen=True, eq=False)
class _Setup:
    name: str
    study: Study
    task: task.Task
    model: str
    participants: int
    effect: Effect | None

    @property
    def settings(self) -> Settings:
        return self.effect.settings if self.effect else measures.usual(self.study)

    def answers(self, progress: Progress) -> Answers:
        return Answers.of(self.study, predict_study(self.study, self.model, progress))

    def on_request(self, label: str, facts: tuple, work: Callable[[Progress], Result]) -> Result | None:
        """What `work` gives for these facts, once it has been asked for with the button that is drawn until then."""
        plan, key = session().studio.plan, self._key(label, facts)
        if plan.pressed == label:  # for the facts as they are now, with whatever was typed just before the click
            plan.pressed, plan.requested[key] = None, work
        if key in plan.requested:
            plan.worked_out = True
            return jobs.ready(key, label, work)
        ask = partial(setattr, plan, "pressed", label)
        bound.button(label, "plan", ask, on=label, type="primary", icon=":material/play_arrow:")
        return None

    def known(self, label: str, facts: tuple) -> Any:
        """The same for work of another section, without a button."""
        work = session().studio.plan.requested.get(key := self._key(label, facts))
        return work and jobs.wait(key, label, work)

    @cached_property
    def _task_digest(self) -> str:
        return cache.digest(what_counts(self.task, self.study))

    def _key(self, label: str, facts: tuple) -> str:
        return cache.digest(label, self.study.digest, self._task_digest, facts)


def show() -> None:
    chosen, plan = pick_saved(changing=False), session().studio.plan
    study = chosen.study
    controls, results = st.columns([2, 5], gap="large")
    with controls:
        words = (
            "With lapses, refusals and readings of their own, as in the published study. A point is blurred by 6 px."
        )
        usual = disagreement.default_models(study)[0]
        model = bound.bind(st.selectbox, plan, "model", "People follow", model_names(study), default=usual, help=words)
        participants = bound.bind(st.number_input, plan, "participants", "Participants", 2, _MOST_PARTICIPANTS)
        effect = _pick_effect(study)
    setup = _Setup(chosen.name, study, task.read(study.folder), model, participants, effect)
    sections = {"Rehearsal": _rehearse, "Power": _power, "Model recovery": _recover, "Preregistration": _preregister}
    lacking = "This link showed a result. Press the button to work it out again."
    with results, address.beyond_a_link(plan, "worked_out", lacking):
        section, tab = bound.tabs(plan, "section", sections)
        with tab, errors_here():
            sections[section](setup)


def _pick_effect(study: Study) -> Effect | None:
    plan, levels = session().studio.plan, [f"{each.name}={level}" for each in study.factors for level in each.levels]
    words = "One level for a main effect, or a level of each of several factors for their interaction."
    if not (at := bound.bind(st.multiselect, plan, "at", "An effect at", levels, placeholder="None", help=words)):
        return None
    changes = ["answer", "spread", "location"] if study.answers else ["spread", "location"]
    change = bound.bind(st.radio, plan, "change", "It changes", changes, horizontal=True)
    if change == "answer":
        answer = bound.bind(st.selectbox, plan, "answer", "The named answer", named_answers.names_of(study.answers))
        there, elsewhere = (
            bound.bind(column.number_input, plan, name, label, 1, 99, step=5) / 100
            for column, name, label in zip(
                st.columns(2), ("share", "baseline"), ("% there", "% elsewhere"), strict=True
            )
        )
        return Effect.parse(at, answer=answer, share=there, baseline=elsewhere)
    if change == "spread":
        words = "Placements scatter so many times as far"
        return Effect.parse(at, spread=bound.bind(st.number_input, plan, "spread", words, 0.1, 10.0, step=0.05))
    words = "Placements move by (px)"
    return Effect.parse(at, shift=bound.bind(st.number_input, plan, "shift", words, 0.1, 200.0, step=1.0, format="%g"))


def _rehearse(setup: _Setup) -> None:
    def work(progress: Progress) -> Analysis:
        simulator = Simulator(setup.answers(progress), setup.task, effect=setup.effect)
        analysis = Analysis(simulator.run(setup.participants, seed), setup.settings)
        progress(1, "Analysing the simulated responses")
        analysis.require_responses()
        _ = analysis.location
        return analysis

    st.caption("The whole analysis, on simulated participants. They can never join the study's real responses.")
    seed = bound.bind(st.number_input, session().studio.plan, "seed", "Seed", 0, None, width=160)
    if analysis := setup.on_request("Simulate", (setup.model, setup.participants, setup.effect, seed), work):
        show_warnings(notes.of(analysis))
        st.markdown(plain(analysis.sentence))
        for each in analysis.location.values():
            st.markdown(plain(each.sentence))
        show_figure(conditions_figure(analysis, {}), "rehearsal")
        tidy = format.tidy_responses(analysis.study)
        offer("The simulated responses", "simulated-responses.csv", lambda: tables.to_csv(tidy))


def _power(setup: _Setup) -> None:
    if (effect := setup.effect) is None:
        raise UserError("State an effect on the left, to see how many participants and objects it needs.")
    power.check_testable(setup.study, effect)

    def plan(progress: Progress) -> power.Plan:
        return power.Plan(setup.answers(progress), setup.task, effect)

    st.caption(
        plain(f"If {effect}, and the levels differ in nothing else. More objects mean more trials for each person.")
    )
    facts = setup.model, effect
    if (curves := setup.on_request("Work out the power", facts, lambda bar: power.curves(plan(bar), bar))) is None:
        return
    needed, figure = power.needed(curves), st.container()
    label = f"Check against {power.CHECKS} whole simulated studies each"
    checks = setup.on_request(label, facts, lambda bar: power.checked(plan(bar), needed, progress=bar))
    with figure:
        st.markdown(f"**{plain(power.sentence(curves, effect))}**")
        show_figure(planned_power_figure(curves, power.WANTED, checks), "planned-power")
        show_table((needed if checks is None else checks).round(2), "participants-needed", simulated=True)


def _pick_rivals(setup: _Setup) -> Callable[[Progress], dict[str, StudyPredictions]]:
    usual = disagreement.default_models(setup.study)
    names = bound.bind(
        st.multiselect, session().studio.plan, "rivals", "Models", model_names(setup.study), default=usual
    )
    return lambda progress: {name: predict_study(setup.study, name, progress) for name in names}


def _recover(setup: _Setup) -> None:
    def work(progress: Progress) -> pd.DataFrame:
        return recovery(setup.study, setup.task, rivals(progress), setup.participants, progress=progress)

    st.caption(
        f"People follow each model in turn. A cell is the share of {RUNS} simulated studies that pick its column."
    )
    rivals = _pick_rivals(setup)
    table = setup.on_request("Simulate from each", (session().studio.plan.rivals, setup.participants), work)
    if table is not None:
        show_table(table.reset_index(), "model-recovery", simulated=True)


def _preregister(setup: _Setup) -> None:
    def work(progress: Progress) -> dict[str, bytes]:
        powered = None if curves is None or setup.effect is None else (setup.effect, curves)
        return preregistration.files(
            setup.study, setup.name, setup.task, rivals(progress), setup.participants, settings, hypotheses, powered
        )

    plan, rivals = session().studio.plan, _pick_rivals(setup)
    hypotheses = bound.bind(st.text_area, plan, "hypotheses", "Hypotheses")
    words = "A line each, such as “target_turn: linear”, or “style: shaded vs outline”."
    contrasts = bound.bind(st.text_area, plan, "contrasts", "Planned contrasts", height=68, help=words)
    settings = replace(setup.settings, contrasts=tuple(line.strip() for line in contrasts.splitlines() if line.strip()))
    curves = setup.known("Work out the power", (setup.model, setup.effect))
    if curves is None:
        st.caption("Work out the power first, if the draft should state it.")
    stated = None if curves is None else (setup.model, setup.effect)
    facts = setup.name, plan.rivals, setup.participants, hypotheses, settings, stated, setup.task.model_dump_json()
    if files := setup.on_request("Draft it", facts, work):
        label = "Download the draft, its plan and the predictions"
        offer(label, "preregistration.zip", lambda: _zipped(files), type="secondary")
        st.code(files[preregistration.DRAFT].decode(), "markdown", wrap_lines=True)


def _zipped(files: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()
