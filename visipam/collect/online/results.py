"""The results of a published study, in any form that JATOS, OSF or a tablet saves them.

Each is made of the same records, as a JSON list or a record a line, in one file or in a zip of many. Anyone who has
the study's address can send one, so what is damaged is passed over and named, and stops nothing else.
"""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from visipam.errors import UserError
from visipam.io import documents, files, tables
from visipam.io.text import decoded
from visipam.study.responses.changes import some

VERSION = 1
MAX_UNPACKED_MB, MAX_FILES = 500, 100_000
_RECORD = re.compile(r'"trial_type"\s*:\s*"visipam"')
_TEXTS = (".json", ".txt")

Hex = Annotated[str, Field(pattern=r"^[0-9a-f]{12,64}$")]


class Who(documents.Record):
    participant: Annotated[str, Field(min_length=1)]
    link: dict[str, str]
    code: Annotated[str, Field(pattern=r"^[0-9A-F]{8}$")]


class Joined(documents.Record):
    """`assignment` and `order` number a plan of the `publication`. `sealed` is `who`, encrypted."""

    study: Hex
    publication: Hex
    service: Literal["jatos", "datapipe", "offline"]
    assignment: Annotated[int, Field(ge=0)]
    order: Annotated[int, Field(ge=0)]
    assigned_by: Literal["batch", "counter", "device", "link", "id", "chance"]
    who: Who | None = None
    sealed: str = ""


class Entry(documents.Record):
    """One record: how a run `joined`, or its `reply` to the plan's screen of that `index`."""

    trial_type: Literal["visipam"]
    """DataPipe takes no file without this field, unless it is told to."""
    version: int = VERSION
    run: Hex
    time: Annotated[AwareDatetime, Field(ge=datetime(1969, 1, 1, tzinfo=UTC), le=datetime(9000, 1, 1, tzinfo=UTC))]
    joined: Joined | None = None
    index: Annotated[int, Field(ge=0)] = 0
    reply: dict[str, Any] | None = None


@dataclass(eq=False)
class Run:
    """What one browser sent for one participant."""

    start: Entry
    joined: Joined
    replies: dict[int, Entry] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Results:
    runs: list[Run]
    """The earliest first."""
    notes: list[str]


def holds_results(data: bytes, name: str) -> bool:
    """Any zip of text files is taken to, since nothing else imports one. A workbook is a zip of other files."""
    if data.startswith(b"PK"):
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                return any(member.lower().endswith(_TEXTS) for member in archive.namelist())
        except zipfile.BadZipFile:
            return Path(name).suffix.lower() in (".zip", ".jrzip")
    return bool(_RECORD.search(data.replace(b"\0", b"").decode("latin-1")))


def read(named: Mapping[str, bytes]) -> Results:
    entries, damaged = list[Entry](), list[str]()
    for name, data in (member for file in named.items() for member in _members(*file)):
        for place, fields in _records(decoded(data, name)):
            if isinstance(fields, dict) and isinstance(version := fields.get("version"), int) and version > VERSION:
                damaged.append(f"{name}{place}, which is in format {version}: upgrade visiPAM")
                continue
            try:
                entries.append(Entry.model_validate(fields))
            except ValueError:
                damaged.append(name + place)
    entries.sort(key=lambda entry: entry.time)
    runs = {entry.run: Run(entry, entry.joined) for entry in entries if entry.joined}
    for entry in entries:
        if entry.reply is not None and entry.run in runs:
            runs[entry.run].replies.setdefault(entry.index, entry)
    notes = [f"Passed over what is cut off or damaged: {some(damaged)}."] if damaged else []
    if headless := {entry.run for entry in entries} - runs.keys():
        notes.append(
            f"Passed over {counted(len(headless), 'run')} whose first record is missing. Export all the results."
        )
    if not runs:
        raise UserError(" ".join([f"No results of a visiPAM study are in {some(list(named))}.", *notes]))
    return Results(list(runs.values()), notes)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _members(name: str, data: bytes) -> Iterator[tuple[str, bytes]]:
    """A zip also holds JATOS's metadata, and whatever else lay beside the results on OSF."""
    if not data.startswith(b"PK"):
        yield name, data
        return
    with files.naming(Path(name)), zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [each for each in archive.infolist() if not (each.is_dir() or "__MACOSX" in each.filename)]
        members = [each for each in members if each.filename.lower().endswith(_TEXTS)]
        if len(members) > MAX_FILES or sum(each.file_size for each in members) > MAX_UNPACKED_MB * 1e6:
            raise UserError(f"{name} is past the limit of {MAX_FILES:,} files and {MAX_UNPACKED_MB} MB unpacked.")
        if any(each.flag_bits & 1 or each.compress_type not in (0, zipfile.ZIP_DEFLATED) for each in members):
            raise UserError(f"{name} has a password or an unusual compression. Unzip it, and import its files.")
        for member in members:
            if holds_results(content := archive.read(member), member.filename) and not content.startswith(b"PK"):
                yield member.filename, tables.read_bytes(content, member.filename)


def _records(text: str) -> Iterator[tuple[str, Any]]:
    """Each with its place. The page writes a record a line, so a damaged list still gives its whole records."""
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError):
        whole = None
    if isinstance(whole, list):
        yield from ((f" (record {number})", fields) for number, fields in enumerate(whole, 1))
        return
    for number, line in enumerate(text.splitlines(), 1):
        if line := line.strip(" \t[],\ufeff"):
            try:
                yield f" (line {number})", json.loads(line)
            except (ValueError, RecursionError):
                yield f" (line {number})", None
