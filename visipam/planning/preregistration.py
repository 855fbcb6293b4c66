"""A draft of a preregistration, with the files that fix its predictions and its analysis."""

import hashlib
import re
from collections.abc import Iterable, Mapping

import pandas as pd

import visipam
from visipam.analysis import exclusions, location, measures, methods, saved
from visipam.analysis.settings import Settings
from visipam.analysis.style import literal
from visipam.evaluation.predictions import StudyPredictions, model_names
from visipam.io import tables
from visipam.io.shell import command_line
from visipam.planning import power
from visipam.planning.effects import Effect
from visipam.study import task
from visipam.study.builder import review
from visipam.study.study import Factor, Study

DRAFT, PLAN = "preregistration.md", "plan.json"


def files(
    study: Study,
    study_name: str,
    its_task: task.Task,
    predictions: Mapping[str, StudyPredictions],
    participants: int,
    settings: Settings | None = None,
    hypotheses: str = "",
    powered: tuple[Effect, pd.DataFrame] | None = None,
) -> dict[str, bytes]:
    """By name: the draft, the plan that `stats --reopen` runs, the task, and each model's predictions.

    `powered` is a stated effect with its `power.curves`.
    """
    added = {name: each.points for name, each in predictions.items() if name not in model_names(study)}
    plan = saved.plan(
        study,
        settings or measures.usual(study),
        "Preregistered analysis",
        study_name,
        list(predictions),
        hypotheses,
        added,
    )
    fixed = {PLAN: plan.text().encode(), task.FILE: its_task.model_dump_json(indent=1).encode()}
    for number, (name, each) in enumerate(predictions.items(), 1):
        fixed[f"predictions-{number}-{re.sub(r'[^a-z0-9]+', '-', name.lower())}.csv"] = tables.to_csv(
            each.draws
        ).encode()
    hashes = [(name, hashlib.sha256(data).hexdigest()) for name, data in fixed.items()]
    sections = {
        "Hypotheses": [hypotheses.strip() or "[Write what you expect, and why.]"],
        "Data so far": [_data_so_far(study)],
        "Design": _design(study),
        "Procedure": _procedure(study, its_task),
        "Sample": _sample(study, its_task, participants, powered),
        "Exclusions": [_exclusions(study, plan.settings.exclusions or exclusions.Exclusions())],
        "Analysis": _analysis(study, study_name, plan.settings),
        "The models' predictions": _predictions(predictions),
        "Hashes": [
            f"The study's design and stimuli have the digest `{study.digest}`, in visiPAM {visipam.__version__}.",
            _table(pd.DataFrame(hashes, columns=["file", "SHA-256"])),
        ],
    }
    parts = [f"# Preregistration: {literal(study.title)}"]
    parts += [part for heading, own in sections.items() for part in (f"## {heading}", *own)]
    return {DRAFT: ("\n\n".join(parts) + "\n").encode(), **fixed}


def _data_so_far(study: Study) -> str:
    if study.responses.empty or study.simulated:
        return "The study held no real responses when this draft was written."
    return f"The study already held the responses of {study.responses['participant'].nunique()} participants."


def _design(study: Study) -> list[str]:
    sources, targets = (study.items[f"{side}_object"].unique() for side in ("source", "target"))
    factors = [
        f"- {literal(each.name)}, {'between' if each.between else 'within'} participants: {_listed(each.levels)}"
        for each in study.factors
    ]
    return [
        f"There are {len(study.items)} items with {len(study.markers)} markers in all. The sources are "
        f"{_listed(sources)}. The targets are {_listed(targets)}. Places and distances are in a frame of "
        "{:g} × {:g} px.".format(*study.frame),
        "\n".join(factors) or "There is one condition.",
        _table(review.cells(study)),
        *map(literal, [*review.imbalance(study), *review.confounds(study)]),
    ]


def _procedure(study: Study, own: task.Task) -> list[str]:
    said = [review.burden(own, study), literal(task.procedure(own, study))]
    if own.viewing_seconds:
        said.append(
            f"{'Both pictures go' if own.hide == 'both' else 'The source goes'} after {own.viewing_seconds:g} s."
        )
    said.append(f"Practice trials: {own.practice}. Catch trials: {len(study.catch)}. Blocks: {own.blocks}.")
    return [" ".join(said), f"`{task.FILE}` has the consent, and every setting of the task."]


def _sample(study: Study, own: task.Task, participants: int, powered: tuple[Effect, pd.DataFrame] | None) -> list[str]:
    said = [f"We will stop when {participants} participants have finished, before any exclusion."]
    if (slots := len(task.assignments(own, study))) > 1:
        kinds = "combinations of list and group" if study.between else "lists"
        said[0] += f" Newcomers fill the {slots} {kinds} in turn."
    if powered:
        effect, curves = powered
        said += [
            f"By simulation, if {literal(effect)}, the power at α = .05 is:",
            _table((own_power := power.at(curves, participants)).drop(columns="times")),
        ]
        if (nearest := own_power["participants"].iloc[0]) != participants:
            bound = "lower" if participants < nearest else "at least as high"
            said.append(f"{nearest} is the nearest number that was simulated. With {participants}, it is {bound}.")
    return said


def _exclusions(study: Study, choice: exclusions.Exclusions) -> str:
    if choice.basis == "none":
        return "No participant is excluded."
    rules = [
        "does not finish",
        "says at the end that they did not take part seriously",
        f"places under {100 * choice.minimum:g}% of their markers",
    ]
    if study.within:
        rules.append("places no marker in one of the conditions")
    if len(study.catch):
        rules.append(f"gets under {100 * choice.catch:g}% of the catch trials right")
    return "A participant is excluded who:\n\n" + "\n".join(f"- {rule}" for rule in rules)


def _analysis(study: Study, study_name: str, settings: Settings) -> list[str]:
    def comparable(factor: Factor) -> bool:
        return not location.same_markers(study, factor).empty

    measure = measures.chosen(settings)
    said = [f"The measure is {literal(measure.words)}. {methods.test_of(measure)} Each test is at α = .05."]
    if settings.contrasts:
        said.append(f"Planned contrasts: {_listed(settings.contrasts)}.")
    if located := [factor.name for factor in study.factors if comparable(factor)]:
        said.append(methods.LOCATION.format(_listed(located)))
    return [*said, f"This runs all of it:\n\n    {command_line('visipam', 'stats', study_name, '--reopen', PLAN)}"]


def _predictions(predictions: Mapping[str, StudyPredictions]) -> list[str]:
    if not predictions:
        return ["No model's predictions are registered."]
    return [
        f"The answers of {_listed(predictions)} to every marker are in the files below: one point, or draws from a "
        "density. Models are compared by their energy distance from people's placements:",
        "    visipam evaluate STUDY --predictions FILE",
    ]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(literal, names))


def _table(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.round(2).astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(map(literal, row))} |" for row in rows)
