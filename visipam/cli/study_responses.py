"""The subcommands of `visipam study` that deal with responses."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from visipam.cli.options import Json, StudyName
from visipam.cli.output import print_json, print_table, progress_bar
from visipam.cli.study_publishing import import_delivery
from visipam.errors import UserError

Participant = Annotated[str, typer.Argument(metavar="PARTICIPANT")]


def import_responses(
    study_name: StudyName,
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="Tidy, jsPsych or PsychoPy files, a published study's results, or Prolific's export.",
        ),
    ],
    column: Annotated[list[str] | None, typer.Option(metavar="ROLE=COLUMN", help="Such as red.x=mouse.x.")] = None,
    where: Annotated[list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Read only such rows.")] = None,
    sheet: Annotated[
        list[str] | None, typer.Option(metavar="TITLE", help="Read this sheet. Default: all that hold responses.")
    ] = None,
    edges: Annotated[
        str | None, typer.Option(metavar="LEFT,TOP,RIGHT,BOTTOM", help="The target picture's, in the file's x and y.")
    ] = None,
    image_size: Annotated[
        str | None, typer.Option(metavar="WIDTH[,HEIGHT]", help="Of the images or dots that were placed in jsPsych.")
    ] = None,
    milliseconds: Annotated[
        bool | None, typer.Option("--milliseconds/--seconds", help="The times' unit. Default: ms for jsPsych's rt.")
    ] = None,
    same: Annotated[
        bool | None, typer.Option("--same-people/--other-people", help="Whose the ids are that the study has already.")
    ] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Show what would be read, and keep nothing.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Drop the responses imported earlier.")] = False,
    json: Json = False,
) -> None:
    """Add responses that were collected elsewhere."""
    from visipam.collect.online import importing
    from visipam.io import tables
    from visipam.study import sources
    from visipam.study.responses import changes, columns, data_files, importers

    study = sources.open_design(study_name)
    named = {str(file): tables.read_bytes(file, str(file)) for file in files}
    if delivery := importing.read(named):
        if any([column, where, sheet, edges, image_size, replace, milliseconds is not None, same is not None]):
            raise UserError(f"Files from {delivery.kind} take no options but --preview and --json.")
        return import_delivery(study_name, study, delivery, preview=preview, json=json)
    export = data_files.read_export(named)
    found = columns.guess(study, export, _pairs(column, "--column"), sheets=sheet)
    found = dataclasses.replace(
        found,
        where=_pairs(where, "--where"),
        edges=_edges(edges) if edges else None,
        image_size=_size(image_size) if image_size else None,
        milliseconds=found.milliseconds if milliseconds is None else milliseconds,
    )
    imported, folder = importers.convert(study, export, found), None
    notes = imported.notes
    if not preview:
        changes.check_real(imported.study)
        with progress_bar() as progress:
            folder = changes.prepare(study_name, study, progress)
        said: dict[str, bool] | bool | None = same
        if same is None and sys.stdin.isatty():
            shared = changes.shared_ids(folder, imported.study, replace=replace)
            question = "Is the file's {} the same person as the study's {}?"
            said = {name: typer.confirm(question.format(name, shared[name]), None, err=True) for name in shared}
        notes = notes + changes.add_responses(folder, imported.study, replace=replace, same=said)
    table = imported.study.responses
    counts = {"participants": table["participant"].nunique(), "responses": len(table)}
    if json:
        facts = {"kind": export.kind, "columns": found.columns, "sheets": found.sheets or (), "notes": notes}
        return print_json({**counts, **facts, "folder": folder and str(folder)})
    matched = ", ".join(f"{role}={name}" for role, name in found.columns.items())
    print(f"Read as {export.kind}, with {matched}", *notes, sep="\n")
    print_table(table.head(10), "{responses:,} responses by {participants:,} participants, from:".format(**counts))
    return print(f"Added to the study in {folder}" if folder else "Nothing was kept.")


def progress(
    study_name: StudyName,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A CSV, with each one's consent, link and answers to questions.")
    ] = None,
    json: Json = False,
) -> None:
    """Show how far each participant is."""
    from visipam.io import tables
    from visipam.study.responses import changes

    table = changes.roster(_folder(study_name), details=out is not None)
    if out:
        tables.write_csv(table, out)
    if json:
        return print_json({"participants": table.astype(object).where(table.notna(), None).to_dict("records")})
    if table.empty:
        return print("No one has begun yet.")
    title = f"{table['finished'].sum()} of {len(table)} participants have finished"
    if out:
        return print(f"{title}. Wrote {out}")
    return print_table(table.astype(object).where(table.notna(), ""), title)


def delete_participant(
    study_name: StudyName,
    participant: Participant,
    only: Annotated[
        Literal["collected", "imported"] | None, typer.Option(help="Where two people share the id, erase this one.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask first.")] = False,
) -> None:
    """Erase one participant's responses for good, and their id from the study's saved analyses."""
    from visipam.analysis import erasing
    from visipam.study.responses import changes

    folder = _folder(study_name)
    if not yes and not sys.stdin.isatty():
        raise UserError("Deleting can't be undone. Add --yes to go ahead.")
    if not yes:
        whom = " and ".join(f"{name} ({source})" for source, name in changes.named(folder, participant, only).items())
        typer.confirm(f"Erase {whom} from {folder} for good?", abort=True, err=True)
    print(erasing.erase(folder, participant, only), "Files that were exported earlier still hold their answers.")


def resume_link(study_name: StudyName, participant: Participant) -> None:
    """Let a participant go on in another browser. Their old token stops working."""
    from visipam.study.responses import changes

    link = changes.resume_link(_folder(study_name), participant)
    print("Add this to the study's address:", file=sys.stderr)
    print(link)


COMMANDS = (import_responses, progress, delete_participant, resume_link)


def _folder(name: str) -> Path:
    from visipam.study import sources
    from visipam.study.responses import changes

    return changes.folder_for(name, sources.open_design(name))


def _pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    if faulty := [text for text in texts or () if "=" not in text]:
        raise UserError(f"{option} takes two words with = between them, not {faulty[0]!r}.")
    return dict(text.split("=", 1) for text in texts or ())


def _edges(text: str) -> tuple[float, float, float, float]:
    try:
        left, top, right, bottom = map(float, text.split(","))
    except ValueError:
        raise UserError(f"--edges takes four numbers with commas between them, not {text!r}.") from None
    return left, top, right, bottom


def _size(text: str) -> tuple[float, float]:
    width, _, height = text.partition(",")
    try:
        return float(width), float(height or width)
    except ValueError:
        raise UserError(f"--image-size takes one number, or two with a comma between them, not {text!r}.") from None
