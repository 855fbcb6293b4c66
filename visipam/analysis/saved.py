"""An analysis kept as a small JSON file, to reopen later or to send to a colleague."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import visipam
from visipam import cache, paths
from visipam.analysis import contrasts, exclusions, measures
from visipam.analysis.exclusions import KEYS
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Settings
from visipam.errors import UserError
from visipam.io import documents
from visipam.study.study import Study

VERSION = 3
"""Version 1 lacks the contrasts, the part, the model and the catch trials, and version 2 the options."""


class Saved(documents.Record):
    format: Literal["visipam-analysis"] = "visipam-analysis"
    version: int = VERSION
    visipam: str = visipam.__version__
    name: str
    study: str
    """As `open_study` takes it."""
    responses: str
    """Their `fingerprint` when this was saved. Empty in a plan, which is written before there are any."""
    settings: Settings
    models: list[str]
    notes: str = ""

    def text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def warning(self, study: Study) -> str:
        if self.responses in ("", fingerprint(study)):
            return ""
        return f"The responses are not those that {self.name!r} was saved with, so its results may differ."


def of(analysis: Analysis, name: str, study: str, models: list[str], notes: str) -> Saved:
    settings = dataclasses.replace(analysis.settings, exclusions=analysis.kept.choice)
    return Saved(
        name=name, study=study, responses=fingerprint(analysis.study), settings=settings, models=models, notes=notes
    )


def plan(
    study: Study, settings: Settings, name: str, study_name: str, models: Sequence[str] = (), notes: str = ""
) -> Saved:
    """An analysis to run once there are responses. Its filters and contrasts are checked against the design."""
    _check_design(study, settings)
    return Saved(name=name, study=study_name, responses="", settings=settings, models=list(models), notes=notes)


def _check_design(study: Study, settings: Settings) -> None:
    _ = Analysis(study, settings).selected
    for text in settings.contrasts:
        contrasts.weights(text, study.factors)
    measures.chosen(settings).check(study, settings)


def check(saved: Saved, study: Study) -> None:
    """Refuses an analysis that names anything which the study lacks: without it, it would be another analysis."""
    try:
        _check_design(study, saved.settings)
        exclusions.apply(study, saved.settings.exclusions)
    except UserError as error:
        raise UserError(f"{saved.name!r} can't be reopened as it was saved. {error}") from error


def fingerprint(study: Study) -> str:
    """A hash of who put each marker where, whatever the rows' order."""
    rows = study.responses.sort_values([*KEYS, "x", "y"])
    places = rows[["x", "y"]].mask(rows["no_analogy"], -1.0, axis=0).to_numpy(float).round(6)
    return cache.digest(["\0".join(rows[key].tolist()) for key in KEYS], places)


def parse(content: bytes, name: str) -> Saved:
    return documents.parse(Saved, content, name)


def folder() -> Path:
    return paths.data_dir() / "analyses"


def names() -> list[str]:
    return sorted(file.stem for file in folder().glob("[!.]*.json"))


def load(name: str) -> Saved:
    """By its name, or from a file."""
    file = folder() / f"{name}.json" if name in names() else Path(name)
    if not file.is_file():
        raise UserError(f"There is no saved analysis or file {name!r}. Saved so far: {', '.join(names()) or 'none'}.")
    return documents.read(Saved, file)


def save(saved: Saved, *, replace: bool = False) -> Path:
    if not re.fullmatch(r"\w[\w ,.()+-]{0,59}", saved.name):
        raise UserError("Name the analysis with up to 60 letters, digits, spaces and , . ( ) + -")
    file = folder() / f"{saved.name}.json"
    if file.exists() and not replace:
        raise UserError(f"An analysis named {saved.name!r} is saved already. Choose another name, or replace it.")
    documents.write(saved, file)
    return file
