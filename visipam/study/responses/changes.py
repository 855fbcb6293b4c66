"""Changes to the responses that a study folder holds: where they may be kept, adding them, and deleting them.

Imports and deletions hold one lock, so that neither is lost to another, in any process.
"""

import contextlib
import glob
import itertools
import re
import secrets
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import pandas as pd

from visipam import paths
from visipam.errors import UserError
from visipam.io import files, tables
from visipam.progress import Progress, silent
from visipam.study import format, media, sources, task
from visipam.study.responses import collected, people, prolific, with_responses
from visipam.study.responses.kept_file import KeptFile
from visipam.study.responses.store import Store
from visipam.study.study import MANIFEST, Study

Source = Literal["collected", "imported"]

_TAKEN = ("demo", "published")


@contextlib.contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A scratch folder to fill, which becomes `folder` only once it is whole. Of two made at once, the first stands."""

    def check_free() -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UserError(f"{folder} already exists. Choose another name.")

    check_free()
    real = folder.resolve()
    prefix = f"{files.SCRATCH}{real.name}."
    scratch = real.with_name(prefix + secrets.token_hex(6))
    scratch.mkdir(parents=True)
    try:
        yield scratch
        check_free()
        if folder.exists():
            for entry in sorted(scratch.iterdir(), key=lambda entry: entry.name == MANIFEST):
                entry.rename(folder / entry.name)
        else:
            scratch.rename(folder)
    except OSError:
        check_free()
        raise
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    for leftover in real.parent.glob(glob.escape(prefix) + "?" * 12):  # of an attempt that was killed
        shutil.rmtree(leftover, ignore_errors=True)


def own_folder(name: str) -> Path:
    """The folder for one of the user's studies. `name` must be able to name a folder on any system."""
    name = name.strip()
    if not (name[:1].isalnum() and len(name) <= 80 and all(each.isalnum() or each in " _-" for each in name)):
        raise UserError(f"{name!r} can't name a study. Use up to 80 letters, digits, spaces, - and _.")
    if name.lower() in _TAKEN:
        raise UserError(f"The name {name!r} is taken by a study that comes with visiPAM. Choose another.")
    return sources.studies_dir() / name


def name_for(words: str) -> str:
    """A title or a file's name, as a name that no study of the user's has yet."""
    stem = re.sub(r"[\W_]+", "-", words.lower())[:60].strip("-") or "study"
    names = (f"{stem}-{number}" if number > 1 else stem for number in itertools.count(1))
    return next(name for name in names if name not in _TAKEN and not (sources.studies_dir() / name).exists())


def folder_for(name: str, study: Study) -> Path:
    """Where new responses to a study belong: its own folder, or else that of a copy among the user's studies.

    They never join simulated or published ones, and never go into the authors' layout or visiPAM's own folder.
    """
    if name in _TAKEN:
        return own_folder(f"{name}-copy")
    folder = Path(str(study.folder)).resolve()
    shipped = folder.is_relative_to(paths.PACKAGE.parent) and not folder.is_relative_to(paths.data_dir().resolve())
    if (folder / MANIFEST).exists() and not (study.simulated or study.excluded_participants or shipped):
        return folder
    return sources.studies_dir() / f"{folder.name.lstrip('.')}-copy-{study.digest[:6]}"


def prepare(name: str, study: Study, progress: Progress = silent) -> Path:
    """`folder_for`, after making the copy, without the responses, if one is needed."""
    folder = folder_for(name, study)
    if not (folder / MANIFEST).exists():
        try:
            with new_folder(folder) as scratch:
                format.write(study, scratch, progress, responses=False)
                if study.folder and (study.folder / task.FILE).exists():
                    shutil.copyfile(study.folder / task.FILE, scratch / task.FILE)
                    media.copy(task.read(scratch).files, study.folder, scratch)
        except UserError:
            if not (folder / MANIFEST).exists():  # else another process has just made it
                raise
    return folder


def shared_ids(folder: Path, answered: Study, *, replace: bool = False) -> dict[str, str]:
    """For each of `answered`'s ids that the folder knows already, how it is spelled there."""
    known = [*([] if replace else _kept(folder).counts()), *Store(folder).ids()]
    return people.namesakes(answered.responses["participant"].unique(), known)


def check_real(answered: Study) -> None:
    if answered.simulated:
        raise UserError(
            "These responses are simulated, so they can't join a study's own. Use --responses to analyse them."
        )


def add_responses(
    folder: Path, answered: Study, *, replace: bool = False, same: Mapping[str, bool] | bool | None = None
) -> list[str]:
    """Keep `answered`'s responses in the folder, after those imported before or, with `replace`, in their place.

    `same` says whether the `shared_ids` are the same people. It may be left out for those imported before in the same
    spelling, who are. Someone else gets a number after their id. Returns notes on who was taken for whom.
    """
    design, kept = format.read_design(folder), _kept(folder)
    check_real(answered)
    if missing := [factor for factor in design.between if factor not in answered.between]:
        raise UserError(f"These responses need a column {missing[0]}, a between factor of the study.")
    with _changing(folder):
        earlier = with_responses(design, kept.file, str(kept.file)) if kept.file.exists() and not replace else design
        if earlier.simulated:
            raise UserError(f"{kept.file} holds simulated responses, which these can't join.")
        names, notes = _names(folder, earlier, answered, shared_ids(folder, answered, replace=replace), same)
        data = tables.to_csv(format.tidy_responses(people.joined(earlier, people.renamed(answered, names)))).encode()
        with_responses(design, data, "The earlier and new responses together")
        files.write(kept.file, data)
    return notes


def _names(
    folder: Path, earlier: Study, new: Study, shared: dict[str, str], same: Mapping[str, bool] | bool | None
) -> tuple[dict[str, str], list[str]]:
    """The name under which each of the `shared` ids is kept, and notes that say so."""
    imported = set(earlier.responses["participant"])
    said = same if isinstance(same, Mapping) else {} if same is None else dict.fromkeys(shared, same)
    if unclear := [name for name in shared if name not in said and name not in imported]:
        raise UserError(
            f"The study already has {some([shared[name] for name in unclear])}. Say whether the file's "
            f"{some(unclear)} are the same people (--same-people) or others (--other-people)."
        )
    names = {name: spelled for name, spelled in shared.items() if said.get(name, True)}
    if names and (twice := people.conflicts(collected.with_collected(earlier, folder, earlier.between), new, names)):
        raise UserError(
            f"The study already has these trials of {some(twice)}, or has them in another group. Leave them out, "
            "replace the earlier import, or say that they are other people."
        )
    notes = [f"Added to the earlier answers of {some(list(names.values()))}."] if names else []
    taken = set(map(people.identity, [*imported, *Store(folder).ids(), *new.responses["participant"].unique()]))
    for name in [name for name in shared if name not in names]:
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        names[name] = next(each for each in numbered if people.identity(each) not in taken)
        taken.add(people.identity(names[name]))
        notes.append(f"The file's {name} is someone else, and is kept as {names[name]}.")
    return names, notes


def roster(folder: Path, *, details: bool = False) -> pd.DataFrame:
    """A row for each collected participant and each imported one: its `source`, and what `Store.progress` gives.

    `details` adds what `Store.details` does.
    """
    store, counts = Store(folder), _kept(folder).counts()
    table = pd.DataFrame({"participant": list(counts), "source": "imported", "finished": True})
    table["done"] = table["trials"] = pd.Series(list(counts.values()), dtype=int)
    if store.exists():
        table = pd.concat([store.progress().assign(source="collected"), table], ignore_index=True)
    columns = ["list", "level", "done", "trials", "started", "last_seen", "finished", "serious", "code"]
    columns += (counted := ["sessions", "missed"])
    kinds = {
        **dict.fromkeys(["list", *counted], "Int64"),
        "finished": bool,
        "serious": "boolean",
        "done": int,
        "trials": int,
    }
    table = table.reindex(columns=["participant", "source", *columns]).astype(kinds)
    table["level"] = table["level"].astype("str").fillna("")
    if details and store.exists():
        return table.merge(store.details().reset_index().assign(source="collected"), "left")
    return table


def named(folder: Path, participant: str, only: Source | None = None) -> dict[Source, str]:
    """Whom an id means: its spelling among the collected participants, the imported ones, or both."""
    known: dict[Source, list[str]] = {"collected": Store(folder).ids(), "imported": list(_kept(folder).counts())}
    if participant.endswith(people.COLLECTED) and participant not in known["imported"]:
        participant, only = participant.removesuffix(people.COLLECTED), "collected"
    found = {}
    for source, ids in known.items():
        alike = [name for name in ids if people.identity(name) == people.identity(participant)]
        if only not in (None, source) or not alike:
            continue
        if len(alike) > 1 and participant not in alike:
            raise UserError(f"{some(alike)} are different people. Spell the one that you mean exactly.")
        found[source] = alike[0] if len(alike) == 1 else participant
    if not found:
        raise UserError(f"{folder} has no {f'{only} ' if only else ''}participant {participant!r}.")
    return found


def delete_participant(folder: Path, participant: str, only: Source | None = None) -> list[str]:
    """Erase a participant's collected and imported responses, or `only` one kind. Returns what was erased."""
    with _changing(folder):
        found = named(folder, participant, only)
        if "collected" in found:
            Store(folder).delete(found["collected"])
        if "imported" in found:
            _kept(folder).erase(found["imported"])
        if only is None:
            prolific.erase(folder, participant)
    return [f"{name} ({source})" for source, name in found.items()]


def resume_link(folder: Path, participant: str) -> str:
    """The end of a link that lets a participant go on in another browser. Their old token stops working."""
    name = named(folder, participant, "collected")["collected"]
    return f"?participant={quote(name, safe='')}#token={Store(folder).new_token(name)}"


@contextlib.contextmanager
def _changing(folder: Path) -> Iterator[None]:
    """Holds the lock, and removes the half-written tables and zips that a kill left, since they hold responses."""
    if not folder.is_dir():
        raise UserError(f"{folder} has no participants.")
    with files.locked(folder / format.RESPONSES):
        for leftover in folder.glob(f"{files.SCRATCH}*"):
            if leftover.suffix != ".json" and leftover.is_file():
                leftover.unlink(missing_ok=True)
        yield


def _kept(folder: Path) -> KeptFile:
    return KeptFile(format.inside(folder, format.RESPONSES))


def some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
