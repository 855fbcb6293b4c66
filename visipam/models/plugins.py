"""Researchers' own models: classes with a `predict` method, a `match` method, or both."""

import importlib
import sys
import warnings
from importlib import metadata
from pathlib import Path
from types import ModuleType

from visipam import cache
from visipam.errors import UserError
from visipam.models.card import Card, Factory, Task

GROUP = "visipam.models"
_METHODS: dict[Task, str] = {"shapes": "predict", "pictures": "predict", "parts": "match"}


def installed() -> list[Card]:
    """The models that installed packages declare as entry points. One that can't be loaded is left out."""
    found = []
    for point in metadata.entry_points(group=GROUP):
        try:
            found.append(_card(point.name, point.value, point.load()))
        except Exception as error:  # another package's fault must not stop ours
            warnings.warn(f"The installed model {point.name} could not be loaded: {error}", stacklevel=1)
    return found


def from_path(path: str) -> Card:
    """The card of `module:Class` or `file.py:Class`. This runs its code, so only the command line calls it."""
    where, _, name = path.rpartition(":")
    try:
        module = _run(Path(where)) if where.endswith(".py") else importlib.import_module(where)
    except ModuleNotFoundError as error:
        raise UserError(f"Could not load {path}: {error}.") from error
    return _card(path, path, vars(module).get(name))


def _run(file: Path) -> ModuleType:
    """As when it is run as a script, the file can import the modules beside it."""
    source = file.read_bytes()
    if (folder := str(file.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    module = ModuleType(f"plugin_{cache.digest(source)}")
    module.__file__, sys.modules[module.__name__] = str(file), module
    exec(compile(source, file, "exec"), vars(module))
    return module


def _card(name: str, path: str, made_by: Factory | None) -> Card:
    factories = {task: made_by for task, method in _METHODS.items() if made_by and hasattr(made_by, method)}
    if not factories:
        where, _, attribute = path.rpartition(":")
        raise UserError(f"{where} has no class {attribute!r} with a predict method or a match method.")
    return Card(name, f"Installed: {path}", factories)
