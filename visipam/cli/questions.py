"""`visipam questions`."""

from pathlib import Path
from typing import Annotated

import typer

from visipam.cli import output
from visipam.cli.options import Json, StudyName
from visipam.errors import UserError


def command(
    study: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    as_json: Json = False,
) -> None:
    """Write each item's pictures and prompt, and a predictions file to fill in, for models that answer in words."""
    from visipam.chat import questions
    from visipam.io.files import write
    from visipam.study.sources import open_study

    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty, and may hold answers that you have filled in. Name another folder.")
    opened = open_study(study)
    out.mkdir(parents=True, exist_ok=True)
    with output.progress_bar() as progress:
        for name, content in questions.Questions(opened).files(progress):
            write(out / name, content)
    prompts, predictions = out / questions.PROMPTS, out / questions.PREDICTIONS
    if as_json:
        output.print_json({"items": len(opened.items), "prompts": str(prompts), "predictions": str(predictions)})
    else:
        print(f"Wrote {len(opened.items):,} items. Ask what {prompts} says, and fill in x and y in {predictions}.")
        print("Then score that file with `visipam evaluate STUDY --predictions FILE`.")
