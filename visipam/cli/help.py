"""The list of commands in `--help`."""

from typing import Any

from typer.core import TyperGroup

_RARE = ("benchmark", "train")


class Commands(TyperGroup):
    """The everyday commands come first and apart, and no summary is cut short."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows = [(name, command.get_short_help_str(limit=1000)) for name, command in self.commands.items()]
        for title, rare in (("Everyday commands", False), ("For those who develop models", True)):
            with formatter.section(title):
                formatter.write_dl([row for row in rows if (row[0] in _RARE) == rare])
