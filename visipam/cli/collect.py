"""`visipam collect`."""

import contextlib
import re
import sys
from typing import Annotated

import typer

from visipam.cli.options import StudyName
from visipam.cli.output import progress_bar
from visipam.errors import UserError


def command(
    name: StudyName,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="By default the study's last, or 8600.")] = None,
    address: Annotated[str, typer.Option(help="0.0.0.0 lets other computers take part.")] = "127.0.0.1",
    prefix: Annotated[str, typer.Option(metavar="/PATH", help="Serve under a path that a proxy passes on.")] = "",
) -> None:
    """Serve a study's task to participants."""
    from visipam.collect import server
    from visipam.collect.experiment import Experiment
    from visipam.study import ports, sources
    from visipam.study.responses import changes

    prefix = f"/{prefix.strip('/')}".removesuffix("/")
    if not re.fullmatch(r"(/[\w~-][\w.~-]*)*", prefix, re.ASCII):
        raise UserError(f"--prefix takes a path such as /lab/study, not {prefix!r}.")
    study = sources.open_design(name)
    port = port or ports.of(changes.folder_for(name, study)) or ports.FIRST
    with server.listen(address, port) as listener:
        with progress_bar() as progress:
            folder = changes.prepare(name, study, progress)
        experiment = Experiment(folder)
        ports.note(folder, port)
        if not (study.folder and folder.samefile(study.folder)):
            print(f"Your responses are kept apart from {name}, in a copy: the study {folder.name}.", file=sys.stderr)
        host = f"[{address}]" if ":" in address else address
        print(f"Participants open  http://{host}:{port}{prefix}/?participant=ID", file=sys.stderr)
        print(f"Responses go to    {experiment.store.file}\nPress Ctrl+C to stop.", file=sys.stderr)
        with contextlib.suppress(KeyboardInterrupt):
            server.serve(experiment, listener, prefix)
