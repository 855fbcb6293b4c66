"""`visipam ask`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from visipam.cli import output
from visipam.cli.options import Json, StudyName
from visipam.errors import UserError


def command(
    study: StudyName,
    endpoint: Annotated[str, typer.Option(metavar="URL", help="OpenAI-compatible, such as http://localhost:8000/v1.")],
    model: Annotated[str, typer.Option(metavar="NAME", help="The endpoint's name for a model that reads pictures.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the replies and results. Name it again to resume.")],
    samples: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Replies for each marker.")] = 5,
    coordinates: Annotated[
        Literal["pixels", "unit", "percent", "thousand", "thousand-yx"] | None,
        typer.Option(help="How the model counts. Default: found by asking it to point at dots."),
    ] = None,
    places: Annotated[
        int | None, typer.Option(metavar="N", min=2, help="For a model that can't point: offer N numbered places.")
    ] = None,
    prompt: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own template. Default: DIR/prompt.txt, or else ours.")
    ] = None,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="For each request, as in temperature=1.")
    ] = None,
    key_variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The environment variable with the key. Default: OPENAI_API_KEY.")
    ] = None,
    parallel: Annotated[int, typer.Option(metavar="N", min=1, max=32, help="Requests under way at once.")] = 1,
    per_minute: Annotated[float | None, typer.Option(metavar="N", min=0.01, help="The most requests a minute.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the first prompt, save the template to edit, and send nothing.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Don't ask before sending.")] = False,
    as_json: Json = False,
) -> None:
    """Give a study's task to a chat model, as if it were a participant."""
    from visipam.chat import run
    from visipam.chat.endpoint import Endpoint
    from visipam.cli.study_options import open_answered
    from visipam.io import documents

    server = Endpoint(endpoint, key_variable, per_minute)
    opened, out = open_answered(study, None), out.expanduser()
    fields = {"study": opened.digest, "endpoint": server.address, "model": model, "samples": samples}
    fields |= {"coordinates": coordinates, "places": places or 0, "options": dict(map(_option, settings or ()))}
    template = run.read_prompt(prompt.expanduser()) if prompt else None
    planned = run.Run(opened, out, documents.checked(run.Settings, fields, "The run"), template)
    waiting = planned.waiting()
    print(planned.plan(server), file=sys.stderr)
    if dry_run:
        planned.save_prompt()
        first = planned.items[0][0].text
        if as_json:
            return output.print_json({"requests": waiting, "prompt": first, "template": str(out / run.TEMPLATE)})
        return print(f"{first}\n\nNothing was sent. To change that prompt, edit {out / run.TEMPLATE}.")
    if waiting and not yes:
        if not sys.stdin.isatty():
            raise UserError("Nothing was sent. Add --yes to send them.")
        typer.confirm("Send them?", abort=True, err=True)
    with output.progress_bar() as progress:
        results = planned.send(server, parallel, progress)
    written = {"predictions": str(out / run.PREDICTIONS), "responses": str(out / run.RESPONSES)}
    if as_json:
        tested = results.against_people
        location = {tested.factor.name: {"p": tested.p, "apa": tested.sentence}} if tested else {}
        return output.print_json({**results.summary, "requests": waiting, **written, "location": location})
    print(*results.sentences, sep="\n")
    return print(f"Score it with: visipam evaluate {study} --predictions {written['predictions']}")


def _option(text: str) -> tuple[str, Any]:
    """A value is JSON, such as 0.7 or true, or else text."""
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise UserError(f"--set takes NAME=VALUE, not {text!r}.")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value
