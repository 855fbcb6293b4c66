"""`visipam study …`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from visipam.cli import study_planning, study_publishing, study_responses
from visipam.cli.model_options import Assigned, answers_of
from visipam.cli.options import Device, Json, Responses, StudyName
from visipam.cli.output import print_json, print_table, progress_bar
from visipam.cli.study_options import open_answered
from visipam.io.files import replacing

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from visipam.progress import Progress
    from visipam.stimuli.picture import Picture
    from visipam.study.study import Study

command = typer.Typer(help="Build, share and manage studies.", rich_markup_mode=None)

_EXAMPLES = "paper, turn-by-inversion, contours, forced-choice, cross-mapping, compare-then-transfer or triads."
Name = Annotated[str | None, typer.Option(help="The new study's name among your studies. Default: the file's name.")]
Out = Annotated[Path | None, typer.Option(help="A new folder for the study, in place of --name.")]


@command.command("list")
def list_studies(json: Json = False) -> None:
    """List the studies that can be named."""
    from visipam.study import sources

    studies = [
        {"name": name, "folder": (folder := sources.locate(name)) and str(folder)} for name in sources.available()
    ]
    if json:
        return print_json({"studies": studies})
    absent = {"demo": "built in, with simulated participants", "published": "not downloaded: visipam study fetch"}
    for study in studies:
        print(f"{study['name']:24} {study['folder'] or absent[str(study['name'])]}")
    return None


@command.command()
def fetch(json: Json = False) -> None:
    """Download the published study from its authors' repository."""
    from visipam.study.published import fetch

    with progress_bar() as progress:
        folder = fetch.fetch(progress)
    _report(json, f"The published study is in {folder}", folder=str(folder))


@command.command()
def example(
    design: Annotated[str, typer.Argument(help=_EXAMPLES)] = "paper",
) -> None:
    """Print a spec to start from, as in: visipam study example > spec.json"""
    from visipam.study import presets

    print(presets.preset(design).model_dump_json(indent=1, exclude_none=True, ensure_ascii=True))


@command.command()
def build(
    file: Annotated[Path, typer.Argument(metavar="SPEC.json")],
    name: Name = None,
    out: Out = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the design, and draw and save nothing.")] = False,
    json: Json = False,
) -> None:
    """Build a study from a spec: pair its objects or read its items, render them and place the markers."""
    from visipam.io import documents
    from visipam.study import builder, task
    from visipam.study.builder import review
    from visipam.study.responses import changes
    from visipam.study.spec import Spec

    spec, folder = documents.read(Spec, file), out or changes.own_folder(name or file.stem)
    with progress_bar() as progress:
        built = builder.build(spec, file.parent, progress, partial(_likeliest, progress=progress), _found_mask)
        task.check_ready(spec.task, built.study, file.parent)
        if not dry_run:
            builder.save(built.study, spec.task, folder, progress, files=file.parent)
    cells, confounds = review.cells(built.study), review.confounds(built.study, spec)
    if not json:
        print_table(cells, "Conditions")
        print(review.burden(spec.task, built.study))
        for words in confounds:
            print("Warning:", words, file=sys.stderr)
    warnings = [*built.warnings, *review.imbalance(built.study)]
    facts = {"cells": cells.to_dict("records"), "confounds": confounds, "minutes": task.minutes(spec.task, built.study)}
    _report_study(json, built.study, None if dry_run else folder, warnings, **facts)


def _likeliest(study: Study, model: str, progress: Progress) -> pd.DataFrame:
    """Imported only when asked, since the models take seconds to load."""
    from visipam.evaluation import disagreement

    return disagreement.likeliest(study, model, progress)


def _found_mask(picture: Picture, prompts: np.ndarray) -> np.ndarray | None:
    from visipam.models import masks

    return masks.found_mask(picture, prompts)


@command.command()
def items(study_name: StudyName) -> None:
    """Print the items and catch items as CSV, with their lists, pictures and markers, for jsPsych or PsychoPy."""
    from visipam.io import tables
    from visipam.study import sources
    from visipam.study.builder import review

    sys.stdout.buffer.write(tables.to_csv(review.conditions(sources.open_study(study_name))).encode())


@command.command()
def disagree(
    study_name: StudyName,
    model: Annotated[list[str] | None, typer.Option(help="Repeat it. Default: visipam-2023 and bounding-box.")] = None,
    keep: Annotated[int | None, typer.Option(min=1, help="Save this many items a condition as a new study.")] = None,
    name: Annotated[str | None, typer.Option(help="The new study's name. Default: STUDY-disputed.")] = None,
    assigned: Assigned = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Rank the items by how far apart the models' predictions lie."""
    from visipam.evaluation import disagreement
    from visipam.study import builder, sources, task
    from visipam.study.builder import review, selection
    from visipam.study.responses import changes

    study = sources.open_study(study_name)
    with progress_bar() as progress:
        answers = answers_of(study, model or disagreement.default_models(study), assigned, progress)
        distances = disagreement.disagreement(study, answers)
        if keep:
            chosen = selection.subset(study, disagreement.most_disputed(study, distances, keep))
            folder = changes.own_folder(name or f"{Path(study_name).resolve().name}-disputed")
            builder.save(chosen, task.read(study.folder), folder, progress, files=study.folder)
    if keep:
        return _report_study(json, chosen, folder, review.imbalance(chosen))
    table = study.items.join(distances).sort_values("disagreement", ascending=False).reset_index()
    if json:
        return print_json({"models": list(answers), "items": table.to_dict("records")})
    return print_table(table, f"Mean distance in the frame between the predictions of {', '.join(answers)}", 1)


@command.command()
def choices(
    study_name: StudyName,
    models: study_planning.Models = None,
    responses: Responses = None,
    assigned: Assigned = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """Set each model's chances in a forced choice beside people's choices, under the default exclusions."""
    from visipam.analysis import exclusions
    from visipam.evaluation import disagreement, forced_choice
    from visipam.study import sources
    from visipam.study.responses import with_responses

    study = sources.open_study(study_name)
    study = with_responses(study, responses) if responses else study
    names, placements = models or disagreement.default_models(study), exclusions.apply(study).placements
    with progress_bar() as progress:
        table = forced_choice.table(study, placements, answers_of(study, names, assigned, progress))
    scores = forced_choice.scores(table, names if table["answers"].any() else [])
    if json:
        found = {"choices": table.to_dict("records"), "models": scores.to_dict("records")}
        return print_json(found | {"simulated": study.simulated})
    label = " (simulated participants)" if study.simulated else ""
    print_table(table, f"Each place's share of the choices{label}")
    return print_table(scores, f"Bits a choice above guessing{label}") if len(scores) else None


@command.command()
def answers(
    study_name: StudyName,
    models: study_planning.Models = None,
    responses: Responses = None,
    assigned: Assigned = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """The share of placements on each named answer: the models', and people's if there are responses."""
    from visipam.analysis import exclusions
    from visipam.evaluation import answer_shares

    study = open_answered(study_name, responses)
    with progress_bar() as progress:
        predicted = answers_of(study, models or (), assigned, progress)
    table = answer_shares.table(study, exclusions.apply(study).placements, predicted)
    if json:
        return print_json({"answers": table.to_dict("records"), "simulated": study.simulated})
    return print_table(table, f"Shares on the named answers{' (simulated participants)' if study.simulated else ''}")


@command.command()
def export(
    study_name: StudyName,
    out: Annotated[Path, typer.Option("--out", "-o", help="The zip to write.")],
    responses: Annotated[bool, typer.Option(help="Include the imported and collected responses.")] = True,
    json: Json = False,
) -> None:
    """Pack a study into one zip."""
    from visipam.study import archive, sources

    study = sources.open_study(study_name)
    with progress_bar() as progress, replacing(out) as scratch, scratch.open("wb") as file:
        archive.pack(study, file, progress, responses=responses)
    _report(json, f"Wrote {out}", file=str(out))


@command.command("import")
def import_study(
    file: Annotated[Path, typer.Argument(metavar="ZIP")], name: Name = None, out: Out = None, json: Json = False
) -> None:
    """Open a study's zip as a new study."""
    from visipam.study import archive, sources
    from visipam.study.responses import changes

    folder = out or changes.own_folder(name or changes.name_for(file.stem))
    with progress_bar() as progress, file.open("rb") as stream:
        archive.unpack(stream, str(file), folder, progress)
    study = sources.open_study(folder)
    _report_study(json, study, folder, study.warnings)


for each in (*study_planning.COMMANDS, study_publishing.publish, *study_responses.COMMANDS):
    command.command()(each)


def _report_study(json: bool, study: Study, folder: Path | None, warnings: Iterable[str], **facts: Any) -> None:
    warnings = list(warnings)
    for warning in warnings:
        print("Warning:", warning, file=sys.stderr)
    words = f"{study.title}: {len(study.items)} items, " + (f"in {folder}" if folder else "not saved")
    _report(json, words, folder=folder and str(folder), items=len(study.items), warnings=warnings, **facts)


def _report(json: bool, words: str, **facts: Any) -> None:
    if json:
        print_json(facts)
    else:
        print(words)
