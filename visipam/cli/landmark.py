"""`visipam landmark`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from visipam.cli import options, output
from visipam.cli.map import SOME_SKIPPED
from visipam.cli.render import Front, KeepAll, Up
from visipam.errors import UserError

_KNOWN = "A marked file, and its landmarks: a table, or a .pp, .mrk.json, .fcsv or .tps file. Repeat for more."
_SHOWN = 5


def command(
    given: Annotated[list[str], typer.Argument(metavar="FILE...", help="2 to 200 shapes or pictures, or folders.")],
    known: Annotated[list[str], typer.Option(metavar="FILE=MARKERS", help=_KNOWN)],
    out: Annotated[Path, typer.Option("--out", "-o", help="Save as .csv, .tps, or 3D Slicer's .mrk.json.")],
    sheet: Annotated[Path | None, typer.Option(help="The contact sheet. Default: NAME-sheet.png beside --out.")] = None,
    save: Annotated[Path | None, typer.Option(help="Save the schema too, for visipam.open_schema.")] = None,
    up: Up = None,
    front: Front = None,
    keep_all: KeepAll = False,
    encoder: options.Encoder = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Carry landmarks from a few marked files to a whole collection. Run it again to resume, or with more marks."""
    from functools import partial

    from visipam.io import files
    from visipam.models import map_files
    from visipam.models.schema.collection import Collection
    from visipam.models.schema.induction import induce_schema
    from visipam.plots.contact_sheet import contact_sheet
    from visipam.stimuli import landmark_writers
    from visipam.stimuli.files import load

    more = [word for word in given if "=" in word and not Path(word).expanduser().exists()]
    marked = [_marked(word) for word in (*known, *more)]
    collection = Collection(marked, partial(load, up=up, front=front, keep_all=keep_all), encoder)
    out = out.expanduser()
    sheet = sheet.expanduser() if sheet else out.with_name(f"{out.stem.removesuffix('.mrk')}-sheet.png")
    written, tables = [out, sheet, *([save.expanduser()] if save else [])], [table for _, table in marked]
    named = [Path(word).expanduser() for word in given if word not in more]
    _check_outputs(written, [*named, *tables, *(file for file, _ in marked)])
    landmark_writers.check(out, pictures=collection.pictures)
    listed = map_files.listed(named, collection.pictures, [*written, *tables])
    listed = [file for file in listed if file in named or not file.name.endswith("-sheet.png")]
    with output.progress_bar() as progress:
        for file, fault in collection.gather(listed, progress):
            print(f"Skipped {file}: {' '.join(fault.splitlines())}", file=sys.stderr)
        names, on = list(map(str, collection.files)), collection.known
        schema = induce_schema(collection, names, on=on, encoder=encoder, progress=progress)
        found = schema.transfer(collection.known)
        pairs = enumerate(zip(collection, collection.files, strict=True))
        landmark_writers.write(out, [landmark_writers.Specimen.on(*pair, found.of(number)) for number, pair in pairs])
        if save:
            schema.save(save)
        files.write(sheet, contact_sheet(collection, schema.posed_as(found), found, progress))
    outliers = [name for name, strange in zip(found.objects, found.outliers, strict=True) if strange]
    if as_json:
        targets = [
            {"file": name, "outlier": name in outliers, "markers": found.of(number).to_dict("records")}
            for number, name in enumerate(found.objects)
        ]
        skipped = [{"file": str(file), "error": fault} for file, fault in collection.skipped.items()]
        output.print_json({"targets": targets, "skipped": skipped, "sheet": str(sheet)})
    else:
        print(f"Put {len(found.names)} landmarks on {len(collection)} files, in {out}. Check them in {sheet}.")
        if found.missing.any():
            print(f"{found.missing.sum()} are left empty, since the part seems to be missing.")
        if doubtful := found.least_certain()[:_SHOWN]:
            print("Least certain:", "; ".join(f"{found.names[mark]} on {found.objects[one]}" for one, mark in doubtful))
    for name in outliers:
        print(f"{name} does not seem to belong with the others.", file=sys.stderr)
    if collection.skipped:
        raise typer.Exit(SOME_SKIPPED)


def _marked(word: str) -> tuple[Path, Path]:
    """Either name may itself hold an equals sign."""
    sides = [(Path(word[:at]), Path(word[at + 1 :])) for at, letter in enumerate(word) if letter == "="]
    if not sides:
        raise UserError(f"--known takes FILE=MARKERS, as in cow.ply=cow.csv, not {word!r}.")
    file, table = max(sides, key=lambda pair: pair[0].expanduser().is_file())
    return file.expanduser(), table.expanduser()


def _check_outputs(written: Sequence[Path], read: Sequence[Path]) -> None:
    from visipam.io import files

    if written[1].suffix.lower() != ".png":
        raise UserError(f"The contact sheet is a .png file, and can't be saved as {written[1].name}.")
    for number, path in enumerate(written):
        if path.resolve() in [each.resolve() for each in (*read, *written[:number])]:
            raise UserError(f"Saving {path} would overwrite another of this command's files.")
        files.check_writable(path)
