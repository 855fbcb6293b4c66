"""An analysis kept as a small JSON file, to reopen later or to send to a colleague."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

import visipam
from visipam import cache, paths
from visipam.analysis import contrasts, exclusions, measures, pseudonyms
from visipam.analysis.exclusions import KEYS
from visipam.analysis.results import Analysis
from visipam.analysis.settings import Settings
from visipam.errors import UserError
from visipam.io import documents
from visipam.study import sources
from visipam.study.study import Study

VERSION = 3
"""Version 1 has no contrasts, part, model or catch trials. Version 2 has no `options` and no `predictions`."""
_ERASED = "[erased]"
_POINT = ["item", "marker", "x", "y"]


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
    predictions: dict[str, list[tuple[str, str, float, float]]] = Field(default_factory=dict)
    """For each of the `models` that was uploaded or added: its item, marker, x and y."""

    def points(self, model: str) -> pd.DataFrame:
        return pd.DataFrame(self.predictions[model], columns=_POINT)

    def text(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def warning(self, study: Study) -> str:
        if self.responses not in ("", fingerprint(study)):
            return f"The responses are not those that {self.name!r} was saved with, so its results may differ."
        if self.visipam != visipam.__version__ and self.settings.model not in ("", *self.predictions):
            return f"{self.name!r} was saved by visiPAM {self.visipam}, whose models may have answered differently."
        return ""


def of(
    analysis: Analysis, name: str, study: str, models: Sequence[str], notes: str, added: Mapping[str, pd.DataFrame] = {}
) -> Saved:
    """`models` are run again on reopening. Those that were `added` may not be there, so their points are kept."""
    return Saved(
        name=name,
        study=study,
        responses=fingerprint(analysis.study),
        settings=dataclasses.replace(analysis.settings, exclusions=analysis.kept.choice),
        models=[*models, *added],
        notes=notes,
        predictions=_kept(added),
    )


def plan(
    study: Study,
    settings: Settings,
    name: str,
    study_name: str,
    models: Sequence[str] = (),
    notes: str = "",
    added: Mapping[str, pd.DataFrame] = {},
) -> Saved:
    """An analysis to run once there are responses. Its filters and contrasts are checked against the design."""
    _check_design(study, settings)
    return Saved(
        name=name,
        study=study_name,
        responses="",
        settings=settings,
        models=list(models),
        notes=notes,
        predictions=_kept(added),
    )


def _kept(added: Mapping[str, pd.DataFrame]) -> dict[str, list]:
    return {model: points[_POINT].dropna().to_numpy().tolist() for model, points in added.items()}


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


def forget(study_folder: Path, ids: Sequence[str]) -> list[str]:
    """Take these participants out of the study's saved analyses: their lists, notes and names. Returns those changed.

    An analysis whose study can't be found may be of this one, before it was moved, so it is treated alike.
    """
    erased, changed = dict.fromkeys(ids, _ERASED), []
    for file in sorted(folder().glob("[!.]*.json")):
        try:
            old = documents.read(Saved, file)
        except UserError:  # it can't be reopened either, but it may still hold the id
            text = file.read_text("utf-8", "replace")
            if pseudonyms.rewritten(text, erased) != text:
                raise UserError(f"{file} names this participant, and can't be read. Delete it first.") from None
            continue
        if not _may_be_of(old, study_folder):
            continue
        settings, choice = old.settings, old.settings.exclusions
        if choice:
            drop, keep = (tuple(name for name in own if name not in ids) for own in (choice.drop, choice.keep))
            settings = dataclasses.replace(settings, exclusions=dataclasses.replace(choice, drop=drop, keep=keep))
        name = pseudonyms.rewritten(old.name, dict.fromkeys(ids, "(erased)"))
        while name != old.name and name in names():
            name += "+"
        new = old.model_copy(
            update={"name": name, "settings": settings, "notes": pseudonyms.rewritten(old.notes, erased)}
        )
        if new != old:
            documents.write(new.model_copy(update={"version": VERSION}), file)
            file.replace(file.with_stem(name) if file.stem == old.name else file)
            changed.append(name)
    return changed


def _may_be_of(saved: Saved, study_folder: Path) -> bool:
    try:
        found = sources.locate(saved.study)
    except UserError:
        return True
    return found is not None and found.samefile(study_folder)
