"""What can be measured of a response. Any `Measure` at the top level of a module here is found, and offered."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from visipam.analysis import modules
from visipam.analysis.selection import Selection
from visipam.analysis.settings import Settings
from visipam.errors import UserError
from visipam.study.study import Study


@dataclass(frozen=True)
class Option:
    """What a measure is about, such as the part that it counts. It becomes `--NAME`, and a menu on the page."""

    name: str
    help: str
    words: str
    """The measure's words once a value is chosen, with {} for the value."""
    choices: Callable[[Study], Sequence[str]] | None
    """The values that a study allows. None stands for the names of the models that are analysed."""
    unchosen: str = ""
    """What the menu calls choosing no value. If this is empty, a value must be chosen."""


@dataclass(frozen=True)
class Measure:
    name: str
    """As `--measure` takes it."""
    title: str
    """As the page's menu shows it."""
    words: str
    """As a sentence names it."""
    column: str
    """Where tables hold it."""
    meaning: str
    """The codebook's entry for that column."""
    values: Callable[[Selection], pd.Series]
    """Indexed as `Selection.responses` is. A response that has no value is left out, or NaN."""
    unit: str = ""
    binary: bool = False
    """Whether values are 0 or 1, so that means are shares and the mixed model is logistic."""
    of_trials: bool = False
    """Whether the markers of one trial may share one value."""
    of_some_markers: bool = False
    """Whether whole conditions may lack it. They are then no part of the design."""
    sections: tuple[str, ...] = ()
    """The sections that the command line gives with it, where they would otherwise have to be asked for."""
    preferred: bool = False
    """Whether it is the default, in place of spread, for a study that can have it."""
    option: Option | None = None
    lacking: Callable[[Study], str] = lambda study: ""
    """Why a study can't have this measure, if it can't. It is asked before there are responses, too."""
    order: int = 100

    @property
    def spread(self) -> bool:
        """Whether it is a distance from a centre that the participants' own placements give."""
        return self.column == "distance"

    @property
    def label(self) -> str:
        """For an axis or a title."""
        words = self.words[0].upper() + self.words[1:]
        return f"{words} ({self.unit})" if self.unit else words

    def check(self, study: Study, settings: Settings) -> None:
        if reason := self.lacking(study):
            raise UserError(reason)
        if self.option and self.option.choices:
            name, known = self.option.name, self.option.choices(study)
            if (value := settings.chosen.get(name, "")) not in known and (value or not self.option.unchosen):
                fault = f"This study has no {name} {value!r}" if value else f"Say which {name} to measure"
                raise UserError(f"{fault}. Choose from: {', '.join(known)}.")


@functools.cache
def available() -> dict[str, Measure]:
    return modules.instances(__name__, Measure)


def usual(study: Study) -> Settings:
    """What a study is analysed by, unless another measure is asked for. An option has the first of its choices."""
    for each in available().values():
        if each.preferred and not each.lacking(study):
            settings, option = Settings(measure=each.name), each.option
            return settings.choosing(option.name, option.choices(study)[0]) if option and option.choices else settings
    return Settings()


def chosen(settings: Settings) -> Measure:
    """With what it is about in its words."""
    if (measure := available().get(settings.measure)) is None:
        raise UserError(f"There is no measure {settings.measure!r}. Choose from: {', '.join(available())}.")
    value = measure.option and settings.chosen.get(measure.option.name)
    return replace(measure, words=measure.option.words.format(value)) if measure.option and value else measure
