"""Specs that are being edited in the Studio, each in a folder with its uploads, so that a closed tab loses nothing."""

import contextlib
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from visipam import cache, paths
from visipam.errors import UserError
from visipam.io import documents
from visipam.io import files as safe_files
from visipam.stimuli import files, picture_files
from visipam.study.spec import ObjectSpec, Spec, unused

FILE = "spec.json"
_SAVED_AS = "saved-as.txt"
_REFERRING = (".mtl", *files.MESH_SUFFIXES)


def new_name() -> str:
    """From the clock, so that no draft ever takes the name of one that was discarded."""
    return f"draft-{time.time_ns() // 1000}"


def folder(name: str) -> Path:
    if not re.fullmatch("draft-[0-9]+", name):
        raise UserError(f"There is no draft {name!r}.")
    return paths.data_dir() / "drafts" / name


def exists(name: str) -> bool:
    return (folder(name) / FILE).exists()


def names() -> list[str]:
    """The one changed last comes first."""
    found = (paths.data_dir() / "drafts").glob(f"draft-*[0-9]/{FILE}")
    return [file.parent.name for file in sorted(found, key=lambda file: -file.stat().st_mtime_ns)]


def titles() -> dict[str, str]:
    """By name, the oldest first. A title that comes again is numbered."""
    found: dict[str, str] = {}
    for name in sorted(names(), key=lambda name: (len(name), name)):
        try:
            title = read(name).title
        except UserError:
            title = "A damaged draft"
        found[name] = unused(title, found.values())
    return found


def read(name: str) -> Spec:
    return documents.read(Spec, folder(name) / FILE)


def write(name: str, spec: Spec) -> None:
    documents.write(spec, folder(name) / FILE)


@contextlib.contextmanager
def editing(name: str, start: Spec | None = None) -> Iterator[Spec]:
    """The draft, or else `start`, to change in place. It is written only if it then differs, and is valid."""
    with safe_files.locked(folder(name).with_name(".lock")):
        before = read(name) if exists(name) else start
        if before is None:
            raise UserError("That draft has been discarded.")
        changed = before.model_copy(deep=True)
        yield changed
        if (after := documents.checked(Spec, changed.model_dump(warnings=False), "That change")) != before:
            write(name, after)


def delete(name: str) -> None:
    shutil.rmtree(folder(name), ignore_errors=True)


def note_saved(name: str, study: Path) -> None:
    safe_files.write(folder(name) / _SAVED_AS, str(study.resolve()))


def saved_as(study: Path) -> list[str]:
    """The drafts whose last saving made the study in this folder."""
    notes = {name: folder(name) / _SAVED_AS for name in names()}
    return [name for name, note in notes.items() if note.exists() and note.read_text("utf-8") == str(study.resolve())]


def add(spec: Spec, added: ObjectSpec) -> None:
    """Under a name of its own. A study has shapes or pictures, not both."""
    if spec.objects and spec.objects[0].is_picture != added.is_picture:
        this, others = ("picture", "shapes") if added.is_picture else ("shape", "pictures")
        raise UserError(f"{added.name} is a {this}, and this draft has {others}. Start an empty draft for {this}s.")
    spec.objects.append(added.model_copy(update={"name": spec.unused_name(added.name)}))


def add_uploads(name: str, spec: Spec, uploads: Sequence[tuple[str, bytes]], category: str) -> list[str]:
    """Add an object for each file that no mesh needs. Returns what was wrong with those left out."""
    faults = []
    for batch, objects in _batches(uploads):
        home, before = PurePosixPath("files", cache.digest(batch)[:12]), len(spec.objects)
        is_new = not (folder(name) / home).exists()
        for file, data in batch.items():
            safe_files.write(folder(name) / home / file, data)
        for file in objects:
            added = ObjectSpec(name=Path(file).stem.strip()[:90] or "object", category=category, file=str(home / file))
            try:
                added.load(folder(name))
                add(spec, added)
            except UserError as error:
                faults.append(str(error))
        if is_new and len(spec.objects) == before:
            shutil.rmtree(folder(name) / home)
    return faults


def keep_mask(name: str, mask: np.ndarray) -> str:
    """Returns what `ObjectSpec.mask` calls it."""
    file = f"masks/{cache.digest(mask)[:12]}.png"
    safe_files.write(folder(name) / file, picture_files.mask_png(mask))
    return file


def _batches(uploads: Sequence[tuple[str, bytes]]) -> Iterator[tuple[dict[str, bytes], list[str]]]:
    """Files that can share a folder, and those of them that are objects. A name's second file starts a second batch."""
    batches: list[dict[str, bytes]] = []
    for given, data in uploads:
        file = re.sub(r"^.*[/\\]|[:*?\"<>|\0]", "", given)[-100:].lstrip(". ") or "_"
        number = sum(file.casefold() in map(str.casefold, batch) for batch in batches)
        if number == len(batches):
            batches.append({})
        batches[number][file] = data
    needed = _companions([each for batch in batches for each in batch.items()])
    for batch in batches:
        shared = {file: data for file, data in batches[0].items() if file in needed}
        yield shared | batch, sorted((file for file in batch if file not in needed), key=_is_picture)


def _companions(uploads: list[tuple[str, bytes]]) -> set[str]:
    """The materials, buffers and textures of the meshes among the files."""
    if not any(file.lower().endswith(files.MESH_SUFFIXES) for file, _ in uploads):
        return set()
    referring = [data.lower().replace(b"%20", b" ") for file, data in uploads if file.lower().endswith(_REFERRING)]
    return {
        file
        for file, _ in uploads
        if not file.lower().endswith(files.SUFFIXES)
        or (_is_picture(file) and any(file.encode().lower() in data for data in referring))
    }


def _is_picture(file: str) -> bool:
    return file.lower().endswith(picture_files.SUFFIXES)
