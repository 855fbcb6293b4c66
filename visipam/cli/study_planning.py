"""`visipam study simulate`, `power`, `recover` and `preregister`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from visipam.cli.model_options import Assigned, answers_of, said
from visipam.cli.options import Device, Json, StudyName
from visipam.cli.output import print_json, print_table, progress_bar
from visipam.errors import UserError
from visipam.planning import LAPSES

if TYPE_CHECKING:
    from visipam.planning.effects import Effect
    from visipam.study.study import Study
    from visipam.study.task import Task

Model = Annotated[
    str | None,
    typer.Option(help="The model that people follow, unless --share is stated. Its points are blurred by 6 px."),
]
Models = Annotated[list[str] | None, typer.Option("--model", help="Repeat it.")]
Participants = Annotated[int, typer.Option(min=1, help="How many take part.")]
Where = Annotated[
    list[str] | None,
    typer.Option("--effect", metavar="FACTOR=LEVEL", help="Where a stated effect is. Repeat it for an interaction."),
]
Spread = Annotated[float, typer.Option(help="There, placements scatter so many times as far.")]
Shift = Annotated[float, typer.Option(help="There, placements move by so many pixels of the frame.")]
Answer = Annotated[str | None, typer.Option(help="A named answer, such as relational, whose shares are stated.")]
Share = Annotated[float | None, typer.Option(help="There, the share of placements on that answer.")]
Baseline = Annotated[float | None, typer.Option(help="Its share elsewhere. Default: 0.5.")]
Lapses = Annotated[float, typer.Option(help="The share of placements that fall anywhere.")]
Refusals = Annotated[float | None, typer.Option(help="The share of “no analogy”. Default: the model's, or 0.18.")]
Readings = Annotated[
    float, typer.Option(help="How firmly a person keeps to one reading: 0 not at all, 1 as published.")
]


def simulate(
    study_name: StudyName,
    participants: Participants,
    out: Annotated[Path, typer.Option("--out", "-o", help="The CSV file to write.")],
    model: Model = None,
    where: Where = None,
    spread: Spread = 1.0,
    shift: Shift = 0.0,
    answer: Answer = None,
    share: Share = None,
    baseline: Baseline = None,
    lapses: Lapses = LAPSES,
    refusals: Refusals = None,
    readings: Readings = 1.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    assigned: Assigned = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Write the tidy responses of simulated participants. Rehearse with: visipam stats STUDY --responses FILE"""
    from visipam.io import tables
    from visipam.planning.answers import Answers
    from visipam.planning.simulate import Population, Simulator
    from visipam.study import format
    from visipam.study.study import MANIFEST

    if out.name.lower() == format.RESPONSES and out.with_name(MANIFEST).exists():
        raise UserError(f"{out} is where a study keeps its real responses. Write simulated ones elsewhere.")
    study, its_task = _opened(study_name)
    population, effect = Population(lapses, refusals, readings), _stated(where, spread, shift, answer, share, baseline)
    if effect:
        effect.check(study)
    with progress_bar() as progress:
        (followed,) = answers_of(study, [_followed(model, effect)], assigned, progress).values()
        answers = Answers.of(study, followed, seed)
    answered = Simulator(answers, its_task, population, effect).run(participants, seed)
    tables.write_csv(format.tidy_responses(answered), out)
    if json:
        return print_json({"file": str(out), "participants": participants, "simulated": True})
    return print(f"Wrote {len(answered.responses):,} responses of {participants} simulated participants to {out}")


def power(
    study_name: StudyName,
    model: Model = None,
    where: Where = None,
    spread: Spread = 1.0,
    shift: Shift = 0.0,
    answer: Answer = None,
    share: Share = None,
    baseline: Baseline = None,
    wanted: Annotated[float, typer.Option(min=0.1, max=0.99, help="The power to reach.")] = 0.8,
    check: Annotated[int, typer.Option(min=0, help="Check each row against so many whole simulated studies.")] = 0,
    lapses: Lapses = LAPSES,
    refusals: Refusals = None,
    readings: Readings = 1.0,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write the whole curves to this CSV file.")] = None,
    assigned: Assigned = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """How many participants and objects a stated effect needs, in spread, in location or in a named answer."""
    from visipam.io import tables
    from visipam.planning import power as planned
    from visipam.planning.answers import Answers
    from visipam.planning.effects import Effect
    from visipam.planning.simulate import Population

    study, its_task = _opened(study_name)
    population = Population(lapses, refusals, readings)
    effect = _stated(where, spread, shift, answer, share, baseline) or Effect.parse(())
    model = _followed(model, effect)
    planned.check_testable(study, effect)
    with progress_bar() as progress:
        followed = answers_of(study, [model], assigned, progress)[model]
        plan = planned.Plan(Answers.of(study, followed), its_task, effect, population)
        curves = planned.curves(plan, progress)
        needed = planned.needed(curves, wanted)
        needed = planned.checked(plan, needed, check, progress) if check else needed
    if out:
        tables.write_csv(curves.assign(data="simulated"), out)
    sentence = planned.sentence(curves, effect, wanted)
    if json:
        found = {"needed": needed.to_dict("records"), "curves": curves.to_dict("records")}
        return print_json({"simulated": True, "sentence": sentence, **found})
    print(sentence, end="\n\n")
    return print_table(needed, f"Participants needed for a power of {wanted:.0%} (simulated)")


def recover(
    study_name: StudyName,
    participants: Participants,
    models: Models = None,
    runs: Annotated[int, typer.Option(min=1, help="Simulated studies for each model.")] = 100,
    assigned: Assigned = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Simulate from each model, and show how often this design picks the right one."""
    from visipam.evaluation import disagreement
    from visipam.planning.recovery import recovery

    study, its_task = _opened(study_name)
    with progress_bar() as progress:
        answers = answers_of(study, models or disagreement.default_models(study), assigned, progress)
        table = recovery(study, its_task, answers, participants, runs=runs, progress=progress)
    if json:
        return print_json({"simulated": True, "picked": table.to_dict("index")})
    return print_table(table.reset_index(), f"The share of {runs} simulated studies in which each model is the closest")


def preregister(
    study_name: StudyName,
    participants: Participants,
    out: Annotated[Path, typer.Option("--out", "-o", help="A new folder for the draft and its files.")],
    models: Models = None,
    assigned: Assigned = None,
    where: Where = None,
    spread: Spread = 1.0,
    shift: Shift = 0.0,
    answer: Answer = None,
    share: Share = None,
    baseline: Baseline = None,
    measure: Annotated[str | None, typer.Option(help="The measure, as in `visipam stats`.")] = None,
    contrast: Annotated[list[str] | None, typer.Option(help="A planned contrast, as in `visipam stats`.")] = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Draft a preregistration. With --effect it states the power, with people following the first model."""
    from visipam.analysis import measures
    from visipam.evaluation.predictions import predict_study
    from visipam.io import files
    from visipam.planning import power as planned
    from visipam.planning import preregistration
    from visipam.planning.answers import Answers
    from visipam.study.responses import changes

    study, its_task = _opened(study_name)
    effect = _stated(where, spread, shift, answer if where or share is not None else None, share, baseline)
    settings, powered = effect.settings if effect else measures.usual(study), None
    settings = replace(settings, measure="answer").choosing("answer", answer) if answer else settings
    settings = replace(settings, measure=measure or settings.measure, contrasts=tuple(contrast or ()))
    measures.chosen(settings).check(study, settings)
    with changes.new_folder(out) as scratch, progress_bar() as progress:
        found = answers_of(study, models or (), assigned, progress)
        answers = {name + said(name, study, assigned): each for name, each in found.items()}
        if effect:
            followed = next(iter(found.values()), None) or predict_study(study, _followed(None, effect), progress)
            powered = effect, planned.curves(planned.Plan(Answers.of(study, followed), its_task, effect), progress)
        made = preregistration.files(study, study_name, its_task, answers, participants, settings, powered=powered)
        for name, data in made.items():
            files.write(scratch / name, data)
    if json:
        return print_json({"folder": str(out), "files": list(made)})
    return print(f"Wrote {out / preregistration.DRAFT}. Add your hypotheses to it.")


def _stated(
    where: list[str] | None,
    spread: float,
    shift: float,
    answer: str | None,
    share: float | None,
    baseline: float | None,
) -> Effect | None:
    from visipam.planning.effects import Effect

    if share is None and baseline is None and not answer:
        return Effect.parse(where or (), spread, shift) if where or spread != 1 or shift else None
    if share is None or not answer:
        raise UserError("State shares with both --answer and --share, as in --answer relational --share 0.3.")
    return Effect.parse(
        where or (), spread, shift, answer=answer, share=share, baseline=0.5 if baseline is None else baseline
    )


def _followed(model: str | None, effect: Effect | None) -> str:
    """Where shares are stated, a model answers only the markers that lack that answer."""
    if model is None and not (effect and effect.answer):
        raise UserError("Name a --model for people to follow, or state a named answer's --share.")
    return model or "same-pixel"


def _opened(name: str) -> tuple[Study, Task]:
    from visipam.study import sources, task

    study = sources.open_study(name)
    return study, task.read(study.folder)


COMMANDS = (simulate, power, recover, preregister)
