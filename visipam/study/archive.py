"""A study as one zip."""

import re
import shutil
import stat
import tempfile
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

from visipam.errors import UserError
from visipam.io.files import naming
from visipam.progress import Progress, silent
from visipam.study import format, manifest, media, task
from visipam.study.responses import changes, prolific, store
from visipam.study.study import MANIFEST, Study

MAX_FILES = 30_000
MAX_UNPACKED_MB = 4000


def pack(study: Study, file: IO[bytes], progress: Progress = silent, *, responses: bool = True) -> None:
    """Zip the design, the stimuli, the task and perhaps the responses. Any other file in the folder stays behind."""
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(file, "w", strict_timestamps=False) as archive:
        scratch, folder = Path(name), study.folder
        if folder is None or not (folder / MANIFEST).exists():
            format.write(study, scratch, progress, responses=responses)
            folder = scratch
        _check(folder, responses)
        names = [MANIFEST, task.FILE, *task.read(folder).files, *manifest.read(folder / MANIFEST).files]
        if responses:
            names += [format.RESPONSES, prolific.FILE]
        members = {name: path for name in names if (path := format.inside(folder, name)).exists()}
        if responses and (collected := store.Store(folder)).exists():
            member = zipfile.ZipInfo.from_file(collected.file, store.FILE, strict_timestamps=False)  # with its mode
            archive.writestr(member, collected.snapshot(), zipfile.ZIP_DEFLATED)
        for done, (name, path) in enumerate(members.items()):
            progress(done / len(members), "Packing")
            packed = path.suffix in (".png", ".npz", ".jpg")
            archive.write(path, name, zipfile.ZIP_STORED if packed else zipfile.ZIP_DEFLATED)
        _check_size(archive, "The study")


def unpack(file: IO[bytes], name: str, folder: Path, progress: Progress = silent) -> None:
    """Open a zip as a new study folder, which appears only if the study in it is whole. `name` is for messages."""
    with changes.new_folder(folder) as scratch:
        try:
            with naming(Path(name)), zipfile.ZipFile(file) as archive:
                members = _members(archive, name)
                for done, (path, member) in enumerate(members.items()):
                    progress(done / len(members), "Unpacking")
                    (scratch / path).parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as packed, format.inside(scratch, path).open("xb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)  # zipfile reads no more than the size that was declared
            _check(scratch, responses=True)
        except UserError as error:
            raise UserError(str(error).replace(str(scratch), name)) from error


def _check(folder: Path, responses: bool) -> None:
    """Packing and unpacking ask the same of a study, so that no zip is made that can't be opened."""
    task.check(own := task.read(folder), format.read(folder) if responses else format.read_design(folder))
    for name in own.files:
        media.read(folder, name)


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    members = archive.infolist()
    if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_MB * 1e6:
        raise UserError(f"{name} is past the limit of {MAX_FILES:,} files and {MAX_UNPACKED_MB:,} MB unpacked.")


def _members(archive: zipfile.ZipFile, name: str) -> dict[str, zipfile.ZipInfo]:
    """The study's files by their paths in its folder. It may have been zipped within a folder of its own."""
    _check_size(archive, name)
    paths = {member: PurePosixPath(member.filename.replace("\\", "/")) for member in archive.infolist()}
    for member, path in paths.items():
        if re.search(r"^/|:|(^|/)\.\.[. ]*(/|$)", str(path)) or stat.S_ISLNK(member.external_attr >> 16):
            raise UserError(f"{name} holds {member.filename!r}, which leads outside the study's folder.")
        if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise UserError(f"{name} has a password or an unusual compression. Zip the study's folder plainly.")
    roots = [path.parent for path in paths.values() if path.name == MANIFEST and "__MACOSX" not in path.parts]
    if len(roots) != 1:
        raise UserError(f"{name} is not the zip of one study: it holds {len(roots)} files named {MANIFEST}.")
    return {
        str(path.relative_to(roots[0])): member
        for member, path in paths.items()
        if path.is_relative_to(roots[0]) and not member.filename.endswith(("/", "\\")) and "__MACOSX" not in path.parts
    }
