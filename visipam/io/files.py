"""Files written whole or not at all, locks between processes, and failures to read that name the file."""

import contextlib
import os
import secrets
import shutil
import sys
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from visipam.errors import UserError

SCRATCH = ".part-"
"""How the name of anything half written begins."""
LOCK_SECONDS = 60
_TRIES = 40 if sys.platform == "win32" else 1
"""Windows can't replace a file while a reader or a virus scanner has it open."""
_PAUSE_SECONDS = 0.05


def write(path: Path, content: bytes | str, *, secret: bool = False) -> None:
    """Write a file whole or not at all. Text is saved as UTF-8, with its line ends as they are."""
    with replacing(path, secret=secret) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextlib.contextmanager
def replacing(path: Path, *, secret: bool = False, durable: bool = True) -> Iterator[Path]:
    """A scratch file to write, which takes the place of `path` only once it is whole.

    A new file follows the umask, an old one keeps its permissions, and a `secret` is for its owner alone. One that
    need not be `durable`, such as a cache's, doesn't wait for the disk. A pipe or a device is written as it is.
    """
    if path.exists() and not path.is_file():
        yield path
        return
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_beside(real)
    try:
        scratch.touch(0o600 if secret else 0o666, exist_ok=False)
        if real.exists() and not secret:
            with contextlib.suppress(OSError):  # some network drives have no permissions to set
                shutil.copymode(real, scratch)
        yield scratch
        if durable:
            with scratch.open("rb+") as stream:
                os.fsync(stream.fileno())
        _replace(scratch, real)
    except OSError as error:
        if error.strerror and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    """Fail now as `write` would fail later, and leave an existing file as it is."""
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file.")
    if path.is_file() or not path.exists():
        try:
            path.resolve().parent.mkdir(parents=True, exist_ok=True)
            (scratch := scratch_beside(path.resolve())).touch()
            scratch.unlink()
        except OSError as error:
            raise UserError(f"{path} can't be written: {error.strerror}.") from error


def scratch_beside(path: Path) -> Path:
    """An unused name in the same folder, with the same suffix."""
    return path.with_name(f"{SCRATCH}{secrets.token_hex(6)}{path.suffix}")


def _replace(scratch: Path, path: Path) -> None:
    for _ in range(_TRIES - 1):
        with contextlib.suppress(PermissionError):
            scratch.replace(path)
            return
        time.sleep(_PAUSE_SECONDS)
    scratch.replace(path)


@contextlib.contextmanager
def locked(path: Path, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """One process or thread at a time, for a change that reads `path` and then writes it. Don't nest it.

    The lock is the system's, on a hidden file beside `path`, so it ends with a process that is killed.
    """
    import filelock

    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=seconds)
    except filelock.Timeout:
        raise UserError(f"Another program is changing {path}. Try again when it has finished.") from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def naming(file: Path) -> Iterator[None]:
    """Turns a failure to read the file into a message that names it."""
    try:
        yield
    except UserError:
        raise
    except FileNotFoundError:
        raise UserError(f"{file} is missing.") from None
    except KeyError as error:
        raise UserError(f"{file} is cut off or damaged: it has no {error}.") from error
    except (OSError, ValueError, SyntaxError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{file} is cut off or damaged: {str(error).rstrip('.')}.") from error
