"""A model's settings. Widgets, options, sweeps, saved files and cache keys all derive from these descriptions.

A setting is a parameter of the model's constructor, annotated with its description:

    def __init__(self, blur: Annotated[float, Number("Blur", "In pixels.", 0, 50)] = 5): ...

The model keeps the value in force as an attribute of the same name, as a dataclass does.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Annotated, Any

from visipam import cache
from visipam.errors import UserError
from visipam.progress import Progress
from visipam.vision import dgcnn_weights, picture_weights


@dataclass(frozen=True)
class Setting:
    """`label` names its widget, and `help` says what it does."""

    label: str
    help: str

    def checked(self, name: str, value: Any) -> Any:
        """The value as the model takes it, from Python or from text."""
        return value

    def content(self, value: Any, progress: Progress) -> object:
        """What stands for the value in a cache key."""
        return value

    def words(self, value: Any) -> str | None:
        """The value in a result's label, if it belongs there."""
        return None

    def encoder(self, value: Any) -> str | None:
        """The encoder's name, if this setting chooses one."""
        return None


@dataclass(frozen=True)
class Number(Setting):
    """From `low` to `high`, and whole if `step` is an int. `sweep` lists values worth trying; `form` shows one."""

    low: float
    high: float
    step: float = 0.05
    sweep: tuple[float, ...] = ()
    form: str = ""
    unsaid: float | None = None
    """A value that labels leave out."""

    @property
    def whole(self) -> bool:
        return isinstance(self.step, int)

    def across(self, count: int) -> list[float]:
        """Up to so many values, evenly from `low` to `high`."""
        values = (self.low + (self.high - self.low) * step / (count - 1) for step in range(count))
        return list(dict.fromkeys(round(each) if self.whole else float(f"{each:.12g}") for each in values))

    def checked(self, name: str, value: Any) -> float:
        try:
            number = (int if self.whole else float)(value) if isinstance(value, str) else value
        except ValueError:
            number = None
        if not isinstance(number, Integral if self.whole else Real) or not self.low <= float(number) <= self.high:
            kind = "a whole number" if self.whole else "a number"
            raise UserError(f"The setting {name!r} must be {kind} from {self.low} to {self.high}, not {value}.")
        return int(number) if isinstance(number, Integral) and self.whole else float(number)

    def content(self, value: Any, progress: Progress) -> object:
        return None if value is None else float(value)

    def words(self, value: Any) -> str | None:
        if value is None or value == self.unsaid:
            return None
        return self.form.format(value) if self.form else f"{self.label} {value:g}"


@dataclass(frozen=True)
class File(Setting):
    """A file in place of a bundled one. `network` names the encoder whose weights it holds, if it does."""

    network: str = ""

    def checked(self, name: str, value: Any) -> Path:
        if not (path := Path(value).expanduser()).is_file():
            raise UserError(f"There is no file at {path}, for the setting {name!r}.")
        return path

    def content(self, value: Any, progress: Progress) -> object:
        return value and cache.digest(Path(value).read_bytes())

    def words(self, value: Any) -> str | None:
        return Path(value).name if value else None

    def encoder(self, value: Any) -> str | None:
        return f"{self.network} ({self.words(value) or 'bundled weights'})" if self.network else None


@dataclass(frozen=True)
class PointEncoder(File):
    """DGCNN weights: a file, or the word for the papers' own, which are downloaded when first named."""

    def checked(self, name: str, value: Any) -> Path:
        return (
            dgcnn_weights.fetch_published() if str(value) == dgcnn_weights.PUBLISHED else super().checked(name, value)
        )


@dataclass(frozen=True)
class PictureEncoder(Setting):
    """The picture encoder, which may have to be downloaded."""

    def content(self, value: Any, progress: Progress) -> object:
        return picture_weights.fetch(value, progress).with_training

    def encoder(self, value: Any) -> str:
        weights = picture_weights.on_disk(value)
        return weights.name if weights else picture_weights.encoder_name(value)


ALPHA = Number(
    "α: parts against relations",
    "1 matches parts by their own similarity alone, and 0 by their relations alone.",
    0,
    1,
    sweep=(0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0),
    form="α {:g}",
)
Alpha = Annotated[float, ALPHA]
EncoderName = Annotated[
    str | Path | None,
    PictureEncoder("Encoder", "An image model's name on huggingface.co, a folder, or an iBOT checkpoint."),
]


def parts_up_to(most: int) -> Number:
    sweep = (4, 8, 12, 16, 24, 32, 48, 64)
    return Number("Parts", "How many parts each object is divided into.", 1, most, 1, sweep, "{} parts")


def declared(factory: Callable[..., object]) -> dict[str, Setting]:
    """The settings among a class's or a function's parameters."""
    return {
        name: note
        for name, parameter in inspect.signature(factory, eval_str=True).parameters.items()
        for note in getattr(parameter.annotation, "__metadata__", ())
        if isinstance(note, Setting)
    }
