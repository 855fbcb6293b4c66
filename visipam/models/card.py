"""What a model offers, and one model made ready for one task."""

from __future__ import annotations

import inspect
import uuid
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

from visipam import cache
from visipam.errors import UserError
from visipam.models.settings import Number, PictureEncoder, Setting, declared
from visipam.progress import Progress, silent

Task = Literal["shapes", "pictures", "parts"]
TASKS: dict[Task, str] = {
    "shapes": "map markers between shapes",
    "pictures": "map free markers between pictures",
    "parts": "match lists of parts",
}
Factory = Callable[..., Any]
"""A class, or a `partial` of one. It makes a `Model`, or for part lists a `PartModel`, and must not import torch."""


def made_by(factory: Any) -> Any:
    return factory.func if isinstance(factory, partial) else factory


def fitted_label(name: str, fitted: bool) -> str:
    """As results show it: a model that was fitted to people says so."""
    return f"{name} (fitted)" if fitted else name


@dataclass(frozen=True)
class Card:
    """A model's name, and a factory for each task that it takes. Each family lists its own as `CARDS`.

    `fixed` are settings that this card sets and a caller can't. `fitted` are the tasks on which its coefficients
    come from people's answers. A model that is `only_for` one category of stimuli is listed for no other.
    """

    name: str
    description: str
    factories: Mapping[Task, Factory]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    fitted: tuple[Task, ...] = ()
    only_for: str = ""

    def settings(self, task: Task) -> dict[str, Setting]:
        if task not in self.factories:
            raise UserError(f"{self.name} does not {TASKS[task]}.")
        return {name: each for name, each in declared(self.factories[task]).items() if name not in self.fixed}

    def numbers(self, task: Task) -> dict[str, Number]:
        """The settings that get a widget, and a place in a link or a saved mapping."""
        return {name: each for name, each in self.settings(task).items() if isinstance(each, Number)}

    def needs_encoder(self, task: Task) -> bool:
        return any(isinstance(each, PictureEncoder) for each in declared(self.factories[task]).values())

    def learns(self, task: Task) -> bool:
        """Whether the model has `fit`, so that its answers to a study depend on the responses."""
        return hasattr(made_by(self.factories.get(task)), "fit")

    def choose(self, task: Task, **settings: Any) -> Choice:
        """A setting of None keeps the model's own value."""
        offered, given = self.settings(task), {name: value for name, value in settings.items() if value is not None}
        if unknown := sorted(set(given) - set(offered)):
            elsewhere = any(unknown[0] in self.settings(other) for other in self.factories)
            raise UserError(f"{self.name} has no setting {unknown[0]!r}{f' on {task}' if elsewhere else ''}.")
        return Choice(self, task, {name: offered[name].checked(name, value) for name, value in given.items()})


@dataclass(frozen=True, eq=False)
class Choice:
    """A model for one task, with the settings that the caller has `given`, and any objects `held_out` of its fit."""

    card: Card
    task: Task
    given: Mapping[str, Any]
    held_out: frozenset[str] = frozenset()

    @cached_property
    def model(self) -> Any:
        model = self.card.factories[self.task](**self.card.fixed, **self.given)
        return model.without(self.held_out) if self.held_out else model

    @cached_property
    def _in_force(self) -> list[tuple[str, Setting, Any]]:
        factory = self.card.factories[self.task]
        defaults = {name: each.default for name, each in inspect.signature(factory).parameters.items()}
        values = {**defaults, **self.card.fixed, **self.given}
        return [(name, setting, getattr(self.model, name, values[name])) for name, setting in declared(factory).items()]

    @property
    def settings(self) -> dict[str, Any]:
        """Every number in force, and any file or encoder that was given."""
        return {name: value for name, each, value in self._in_force if isinstance(each, Number) or name in self.given}

    @property
    def fitted(self) -> bool:
        """A model whose settings can change this says so in its own `fitted`."""
        return bool(getattr(self.model, "fitted", self.task in self.card.fitted))

    @property
    def name(self) -> str:
        """The card's label, with the settings that the caller gave."""
        return self.described(self.fitted, self.given)

    @property
    def label(self) -> str:
        """The card's label, with all the settings in force."""
        return self.described(self.fitted)

    def described(self, fitted: bool, names: Collection[str] | None = None) -> str:
        words = [setting.words(value) for name, setting, value in self._in_force if names is None or name in names]
        return ", ".join([fitted_label(self.card.name, fitted), *filter(None, words)])

    @property
    def encoder(self) -> str | None:
        return next(filter(None, (setting.encoder(value) for _, setting, value in self._in_force)), None)

    @property
    def built_in(self) -> bool:
        return bool(made_by(self.card.factories[self.task]).__module__.startswith("visipam."))

    def digest(self, progress: Progress = silent) -> str:
        """A hash of the settings and the weights. It fetches an encoder that is not yet on disk.

        A user's model may import or read anything, so its hash is never the same twice, and no cache holds for it.
        """
        content = {name: setting.content(value, progress) for name, setting, value in self._in_force}
        return cache.digest(self.card.name, self.task, content, None if self.built_in else uuid.uuid4().hex)
