"""`visipam study publish`, and importing what comes back."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from visipam.cli.options import Json, StudyName
from visipam.cli.output import print_json, progress_bar

if TYPE_CHECKING:
    from visipam.collect.online.importing import Delivery
    from visipam.study.study import Study


def publish(
    study_name: StudyName,
    service: Annotated[Literal["jatos", "datapipe", "offline"], typer.Option("--for", help="Where the answers go.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A .jzip for JATOS, or else a folder.")],
    experiment: Annotated[str, typer.Option(metavar="ID", help="The experiment's ID in DataPipe.")] = "",
    plain_ids: Annotated[
        bool, typer.Option("--plain-ids", help="Don't encrypt participants' ids in DataPipe's files.")
    ] = False,
    endpoint: Annotated[str, typer.Option(metavar="URL", help="A DataPipe that you run yourself.")] = "",
    json: Json = False,
) -> None:
    """Write the task for JATOS, for a static host with DataPipe, or for a tablet."""
    from visipam.collect.online import publishing
    from visipam.study import sources
    from visipam.study.responses import changes

    destination = publishing.Destination(service, experiment.strip(), plain_ids, endpoint or publishing.DATAPIPE)
    destination.check_free(out)
    study = sources.open_design(study_name)
    with progress_bar() as progress:
        folder = changes.prepare(study_name, study, progress)
        published = publishing.publish(folder, destination, progress)
    published.write(out)
    if json:
        facts = {"assignments": published.assignments, "orders": published.orders, "steps": published.steps}
        return print_json({"path": str(out), "folder": str(folder), **facts})
    if not (study.folder and folder.samefile(study.folder)):
        print(f"Your responses are kept apart from {study_name}, in a copy: the study {folder.name}.")
    return print(f"Wrote {out}", *(f"- {step}" for step in published.steps), sep="\n")


def import_delivery(study_name: str, study: Study, delivery: Delivery, *, preview: bool, json: bool) -> None:
    from visipam.collect.online import importing
    from visipam.study.responses import changes

    with progress_bar() as progress:
        folder = changes.folder_for(study_name, study) if preview else changes.prepare(study_name, study, progress)
        outcome = importing.bring(folder, delivery, progress, keep=not preview)
    if json:
        counts = {"participants": outcome.participants, "responses": outcome.responses}
        return print_json(
            {**counts, "kind": delivery.kind, "notes": outcome.notes, "folder": None if preview else str(folder)}
        )
    print(
        f"From {delivery.kind}: {outcome}" if delivery.results else f"From {delivery.kind}:", *outcome.notes, sep="\n"
    )
    return print("Nothing was kept." if preview else f"Added to the study in {folder}")
