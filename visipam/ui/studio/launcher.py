"""Runs `visipam collect` on loopback, in a process of its own that ends with the app."""

import atexit
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic, sleep

from visipam.errors import UserError
from visipam.study import ports


@dataclass(frozen=True)
class _Server:
    process: subprocess.Popen
    url: str


_servers: dict[Path, _Server] = {}


def address(folder: Path) -> str | None:
    """Where the study is being served, if this app started it."""
    server = _servers.get(folder)
    return server.url if server and server.process.poll() is None else None


def start(folder: Path) -> None:
    if address(folder):
        return
    port = ports.choose(folder)
    url = f"http://127.0.0.1:{port}/"
    with TemporaryFile("a+", errors="replace") as log:
        command = [sys.executable, "-m", "visipam", "collect", str(folder), "--port", str(port)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _servers[folder], deadline, said = _Server(process, url), monotonic() + 120, ""
        while url not in said:
            ended = process.poll() is not None or monotonic() > deadline
            sleep(0.1)
            log.seek(0)
            said = log.read()
            if ended:
                stop(folder)
                raise UserError(f"The task's server did not start. {said[-300:]}")


def stop(folder: Path) -> None:
    if server := _servers.pop(folder, None):
        server.process.kill()  # every confirmed trial is on disk already
        server.process.wait()


@atexit.register
def _stop_all() -> None:
    for folder in list(_servers):
        stop(folder)
