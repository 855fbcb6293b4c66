"""The code's part of every key on disk: a result is reused only by the very code and libraries that computed it."""

import functools
import hashlib
import site
import sys
from pathlib import Path

import numpy as np

from visipam import paths


@functools.cache
def code_digest() -> str:
    """A hash of every file in the package, weights included, and of the versions of Python and each library."""
    hasher = hashlib.sha256(repr([sys.version, *_libraries()]).encode())
    for file in sorted(paths.PACKAGE.rglob("*.*")):
        if file.is_file() and file.parent.name != "__pycache__":
            hasher.update(file.relative_to(paths.PACKAGE).as_posix().encode() + file.read_bytes())
    return hasher.hexdigest()[:16]


def _libraries() -> list[str]:
    """Their records' folders are named by version. `sys.path` is not searched, since it differs between launchers."""
    folders = {*site.getsitepackages(), site.getusersitepackages(), str(Path(np.__file__).parents[1])}
    return sorted({record.name for folder in folders for record in Path(folder).glob("*.*-info")})
