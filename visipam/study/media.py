"""The pictures and recorded sounds of a task's instructions. They are files in the study's folder, or in its spec's."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator

from visipam import cache
from visipam.errors import UserError
from visipam.io import files
from visipam.stimuli.picture_files import read_picture

MAX_MB = 20
PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp"}
SOUNDS = {".mp3": "audio/mpeg", ".m4a": "audio/mp4", ".wav": "audio/wav"}
"""Those that every browser plays, an iPad's included."""
_SOUND_HEADER = re.compile(rb"ID3|\xff[\xe0-\xff]|RIFF....WAVE|....ftyp", re.DOTALL)


def _path(suffixes: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if re.search(r"^/|[\\:\0]|(^|/)\.\.(/|$)", name):
            raise ValueError(f"{name!r} must be a path within the folder, with / between its parts")
        if suffix(name) not in suffixes:
            raise ValueError(f"{name!r} must end in one of {', '.join(suffixes)}")
        return name

    return AfterValidator(check)


Picture = Annotated[str, _path(PICTURES)]
Sound = Annotated[str, _path(SOUNDS)]


def suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def read(folder: Path, name: str) -> bytes:
    """A file that a task names, checked to be what its name says."""
    if not (file := folder / name).resolve().is_relative_to(folder.resolve()):
        raise UserError(f"The task names {name!r}, which leads outside its folder.")
    with files.naming(file), file.open("rb") as stream:
        return _checked(stream.read(MAX_MB * 10**6 + 1), str(file))


def copy(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        files.write(target / name, read(source, name))


def keep(folder: Path, name: str, data: bytes) -> str:
    """Put an upload in a folder, and return its path there. That depends on its content, so it replaces no other."""
    stem = re.sub(r"[^a-z0-9]+", "-", PurePosixPath(name).stem.lower())[:40]
    path = f"media/{stem}-{cache.digest(data)[:8]}{suffix(name)}"
    files.write(folder / path, _checked(data, name))
    return path


def _checked(data: bytes, name: str) -> bytes:
    if len(data) > MAX_MB * 10**6:
        raise UserError(f"{name} is past the limit of {MAX_MB} MB.")
    if suffix(name) in PICTURES:
        read_picture(data, name)
    elif suffix(name) not in SOUNDS or not _SOUND_HEADER.match(data):
        raise UserError(f"{name} is not a recording that every browser plays. Save it as MP3, M4A or WAV.")
    return data
