"""The command line: a module a command. Each imports the library inside its function, so that `--help` is quick."""

import glob
import importlib
import io
import sys

import typer

from visipam.cli.help import Commands
from visipam.cli.model_options import with_options
from visipam.errors import UserError

COMMANDS = (
    "app",
    "stats",
    "evaluate",
    "fit",
    "explain",
    "ask",
    "questions",
    "map",
    "match",
    "landmark",
    "render",
    "smerf",
    "study",
    "collect",
)
GROUPS = {
    "benchmark": (
        "Score the models on labelled shapes, photos or tangrams.",
        ("shapes", "photos", "tangrams", "schemas"),
    ),
    "train": ("Train an encoder or a rival, or fit a model.", ("dgcnn", "ssmn", "body-map", "dense")),
}


def _attach(parent: typer.Typer, name: str, module: str, asked: bool) -> None:
    """A module's `command` is a function, or a Typer of subcommands. If it has `built`, that adds options to it."""
    own = importlib.import_module(f"visipam.cli.{module.replace('-', '_')}")
    command = own.built(asked) if hasattr(own, "built") else own.command
    if isinstance(command, typer.Typer):
        parent.add_typer(command, name=name)
    else:
        parent.command(name)(with_options(command, listed=asked))


def build(first: str | None = None) -> typer.Typer:
    """Given the `first` word of a command line, only that command lists the models' settings."""
    root = typer.Typer(
        cls=Commands,
        help="A lab bench for visual analogy.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for name in COMMANDS:
        _attach(root, name, name, first in (None, name))
    for group, (words, names) in GROUPS.items():
        parent = typer.Typer(help=words, rich_markup_mode=None)
        for name in names:
            _attach(parent, name, f"{group}_{name}", first in (None, group))
        root.add_typer(parent, name=group)
    return root


def expanded(arguments: list[str]) -> list[str]:
    """With * and ? matched against files, as other systems' shells do and Windows' don't. A [ stands for itself."""
    matches = (sorted(glob.glob(word.replace("[", "[[]"))) if {*word} & {*"*?"} else [] for word in arguments)  # noqa: PTH207
    return [word for given, found in zip(arguments, matches, strict=True) for word in found or [given]]


def main(arguments: list[str] | None = None) -> int:
    """Run a command. A user's mistake gets one line and exit status 2."""
    if arguments is None:
        arguments = expanded(sys.argv[1:]) if sys.platform == "win32" else sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe's encoding may lack α and →
    arguments = arguments or ["--help"]
    try:
        return build(arguments[0])(arguments, prog_name="visipam", standalone_mode=False) or 0
    except UserError as error:
        message = str(error)
    except typer.TyperException as error:
        message = error.format_message()
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except typer.Abort:
        return 130
    print("Error:", " ".join(message.splitlines()), file=sys.stderr)
    return 2
