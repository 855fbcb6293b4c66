"""An option for each of the models' settings, made from their descriptions."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from visipam.errors import UserError

if TYPE_CHECKING:
    from visipam.evaluation.predictions import StudyPredictions
    from visipam.models.card import Card, Choice, Task
    from visipam.progress import Progress
    from visipam.study.study import Study

Command = Callable[..., None]
Assigned = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting of the model.")]
TASKS: dict[Command, tuple[Task, ...]] = {}


def takes_settings(*tasks: Task) -> Callable[[Command], Command]:
    """Marks a command whose `**settings` are those of the models on these tasks."""

    def mark(command: Command) -> Command:
        TASKS[command] = tasks
        return command

    return mark


def with_options(command: Command, listed: bool) -> Command:
    """The command with its settings as options. Unless they are `listed`, the models are not even imported."""
    if command not in TASKS:
        return command
    signature = inspect.signature(command, eval_str=True)
    own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
    more: dict[str, Any] = {"assigned": Assigned}
    if listed:
        from visipam.models import registry

        for name, setting in registry.settings(*TASKS[command]).items():
            more[name] = Annotated[str | None, typer.Option(metavar=name.upper(), help=setting.help)]

    @functools.wraps(command)
    def run(assigned: list[str] | None, **given: Any) -> None:
        settings = {name: value for name in more if (value := given.pop(name, None)) is not None}
        command(**given, **settings | _parsed(assigned, own))

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in more.items()
        if name not in own
    ]
    vars(run)["__signature__"] = signature.replace(parameters=[*own.values(), *added])
    run.__annotations__ = {each.name: each.annotation for each in [*own.values(), *added]}
    return run


def _parsed(assigned: list[str] | None, taken: Collection[str] = ()) -> dict[str, str]:
    settings = {}
    for text in assigned or ():
        name, equals, settings[name] = text.partition("=")
        if not equals or name in taken:
            raise UserError(f"--set takes a model's setting as NAME=VALUE, not {text!r}.")
    return settings


def card_named(name: str) -> Card:
    """A registered model, or a researcher's FILE.py:CLASS or MODULE:CLASS."""
    from visipam.models import plugins, registry

    return plugins.from_path(name) if ":" in name and not registry.knows(name) else registry.card(name)


def choose_each(names: Iterable[str], task: Task, settings: Mapping[str, Any]) -> dict[str, Choice]:
    """Each setting goes to the models that take it. One that none of them takes is refused."""
    cards = {name: card_named(name) for name in names}
    if unused := [key for key in settings if not any(key in card.settings(task) for card in cards.values())]:
        raise UserError(f"--{unused[0]} is not a setting of {' or '.join(cards) or 'given predictions'} on {task}.")
    return {
        name: card.choose(task, **{key: settings[key] for key in settings if key in card.settings(task)})
        for name, card in cards.items()
    }


def answers_of(
    study: Study, names: Collection[str], assigned: list[str] | None, progress: Progress
) -> dict[str, StudyPredictions]:
    """Each named model's answers to the study, under the settings of `--set`."""
    from visipam.evaluation.predictions import predict_study, predict_with, task_of

    choices = choose_each([name for name in names if name not in study.recorded], task_of(study), _parsed(assigned))
    return {
        name: predict_with(study, choices[name], progress) if name in choices else predict_study(study, name)
        for name in names
    }


def said(name: str, study: Study, assigned: list[str] | None) -> str:
    """Those settings of `--set` that a model takes, to go after its name."""
    from visipam.evaluation.predictions import task_of

    taken = {} if name in study.recorded else card_named(name).settings(task_of(study))
    return "".join(f", {key}={value}" for key, value in _parsed(assigned).items() if key in taken)
