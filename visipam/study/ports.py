"""The port at which each study was last served. A browser keeps its sessions by address, so a study keeps its port."""

import json
import socket
from pathlib import Path

from visipam import paths
from visipam.errors import UserError
from visipam.io import files
from visipam.study.responses.store import Store

FIRST = 8600


def of(folder: Path) -> int | None:
    return _read().get(str(folder.resolve()))


def note(folder: Path, port: int) -> None:
    _file().parent.mkdir(parents=True, exist_ok=True)
    with files.locked(_file()):
        files.write(_file(), json.dumps(_read() | {str(folder.resolve()): port}, indent=1))


def choose(folder: Path) -> int:
    """The study's own, even if that is busy, once anyone has begun. Otherwise a free one that is no other study's."""
    own, taken = of(folder), set(_read().values())
    if own and (_is_free(own) or Store(folder).ids()):
        return own
    for port in range(FIRST, FIRST + 1000):
        if port not in taken and _is_free(port):
            return port
    raise UserError(f"The ports from {FIRST} on are all in use.")


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _file() -> Path:
    return paths.data_dir() / "ports.json"


def _read() -> dict[str, int]:
    """Of the studies that are still there."""
    with files.naming(_file()):
        noted = json.loads(_file().read_bytes()) if _file().exists() else {}
    return {folder: port for folder, port in noted.items() if Path(folder).is_dir()}
