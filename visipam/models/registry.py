"""The models by name. Each family under `visipam.models` lists its own as `CARDS`; listing them imports no torch."""

import functools
import importlib
import pkgutil
from typing import Any

from visipam import models
from visipam.errors import UserError
from visipam.models import features, plugins
from visipam.models.card import Card, Choice, Task
from visipam.models.settings import Setting

DEFAULT = "visipam-dense"
WITHOUT_CAMERA = "visipam-surface"
"""The default for two shapes that are given with no camera."""
OFFLINE = "visipam-2023"
"""The model that Home and the demo study name, since it needs no download."""


@functools.cache
def cards() -> dict[str, Card]:
    """The default first, then ours, the papers', the rivals and baselines, and last those of installed packages."""
    modules = [importlib.import_module(each.name) for each in pkgutil.iter_modules(models.__path__, "visipam.models.")]
    own = [card for module in modules for card in vars(module).get("CARDS", ())]
    own.sort(key=lambda card: [not card.name.startswith(DEFAULT), "visipam-" not in card.name, "-20" in card.name])
    found = {card.name: card for card in own}
    return found | {card.name: card for card in plugins.installed() if card.name not in found}


def knows(name: str) -> bool:
    return name in cards() or name.startswith(features.PREFIX)


def card(name: str) -> Card:
    if name.startswith(features.PREFIX):
        return features.card(name)
    if name not in cards():
        raise UserError(f"There is no model {name!r}. Choose from: {', '.join(cards())}, {features.PREFIX}NAME.")
    return cards()[name]


def names(task: Task, category: str = "") -> list[str]:
    """`category` is the one that all the stimuli have, if there is one."""
    return [name for name, each in cards().items() if task in each.factories and each.only_for in ("", category)]


def choose(name: str, task: Task, **settings: Any) -> Choice:
    return card(name).choose(task, **settings)


def settings(*tasks: Task) -> dict[str, Setting]:
    """Every setting that some model offers on one of these tasks."""
    found: dict[str, Setting] = {}
    for task in tasks:
        for each in (*cards().values(), features.card(f"{features.PREFIX}NAME")):
            if task in each.factories:
                found |= each.settings(task) | found
    return found
