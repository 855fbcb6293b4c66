"""`visipam stats`."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from visipam.cli import output
from visipam.cli.model_options import Assigned, answers_of, said
from visipam.cli.options import Json, Responses, StudyName
from visipam.cli.study_options import Basis, Drop, Keep, chosen_exclusions, open_answered
from visipam.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from visipam.analysis.results import Analysis
    from visipam.evaluation.predictions import StudyPredictions
    from visipam.report.downloads import Downloads
    from visipam.study.study import Study

_DATA_FILES = ("responses.*", "*.json", "human_visiPAM*.csv", "*.xlsx")
_UPLOADED = "(uploaded"
_CONTRAST = 'Such as "angle: linear" or "angle: top vs side". Join two with " & ". May be repeated.'


def _flag(words: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=words, metavar=metavar)


def built(asked: bool) -> Callable[..., None]:
    """The command, with the measures' options and the sections' flags. Unless it is `asked` for, none is imported."""
    signature = inspect.signature(command, eval_str=True)
    own = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
    more: dict[str, tuple[Any, Any]] = {}
    if asked:
        from visipam.analysis import measures, sections

        names = ", ".join(each.name for each in measures.available().values() if not each.spread)
        words = f"What is analysed: spread, which is the paper's, or {names}. model is the first --model."
        more["measure"] = Annotated[str | None, _flag(words, metavar="NAME")], None
        for option in (each.option for each in measures.available().values() if each.option and each.option.choices):
            more[option.name] = Annotated[str | None, _flag(option.help, metavar="NAME")], None
        for section in (each for each in sections.available().values() if each.flag):
            more[section.name] = Annotated[bool, _flag(section.flag, f"--{section.name}")], False

    @functools.wraps(command)
    def run(**given: Any) -> None:
        command(**given)

    study, *rest = own.values()
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    added = [inspect.Parameter(name, kind, default=unset, annotation=hint) for name, (hint, unset) in more.items()]
    vars(run)["__signature__"] = signature.replace(parameters=[study, *added, *rest])
    run.__annotations__ = {each.name: each.annotation for each in (study, *added, *rest)}
    return run


def command(
    study: StudyName,
    clustered: Annotated[bool, _flag("Spread about the nearest cluster, as in the paper.", "--clustered")] = False,
    cross_validated: Annotated[
        bool, _flag("Spread about other participants' nearest cluster.", "--cross-validated")
    ] = False,
    contrast: Annotated[list[str] | None, _flag(_CONTRAST, metavar="TEXT")] = None,
    responses: Responses = None,
    exclusions: Basis = None,
    drop: Drop = None,
    keep: Keep = None,
    catch: Annotated[
        float | None,
        typer.Option(min=0, max=1, metavar="SHARE", help="The least share of catch trials right. Default: 0.5."),
    ] = None,
    only: Annotated[
        list[str] | None, _flag("Keep these items, parts, objects or levels.", metavar="COLUMN=A,B")
    ] = None,
    model: Annotated[list[str] | None, _flag("A model to correlate with people.", metavar="NAME")] = None,
    assigned: Assigned = None,
    reopen: Annotated[str | None, _flag("Start from a saved analysis, or its file.", metavar="NAME")] = None,
    save: Annotated[str | None, _flag("Save these settings under a name.", metavar="NAME")] = None,
    notes: Annotated[str | None, _flag("Notes for --save, --report and --archive.")] = None,
    report: Annotated[Path | None, _flag("Write a self-contained HTML report.")] = None,
    long: Annotated[Path | None, _flag("Write a CSV with a row for each response.")] = None,
    wide: Annotated[Path | None, _flag("Write a CSV with a row for each participant.")] = None,
    figures: Annotated[Path | None, _flag("Write every figure, and each item's heatmaps.", metavar="DIR")] = None,
    file_format: Annotated[Literal["pdf", "svg", "png"], _flag("Of --figures.", "--format")] = "pdf",
    archive: Annotated[Path | None, _flag("Write a zip for a public archive: data, codebook and scripts.")] = None,
    real_ids: Annotated[bool, _flag("Keep the real ids in --report and --archive.", "--real-ids")] = False,
    key: Annotated[Path | None, _flag("Write a CSV of each id's pseudonym. Keep it private.")] = None,
    as_json: Json = False,
    **chosen: Any,
) -> None:
    """How much people scatter (the paper's ANOVA), where they point, and who they are."""
    from visipam.analysis import measures, sections
    from visipam.analysis.results import Analysis
    from visipam.cli import stats_output

    answered = open_answered(study, responses)
    settings, warnings = measures.usual(answered), []
    added: dict[str, pd.DataFrame] = {}
    if reopen:
        from visipam.analysis import saved

        earlier = saved.load(reopen)
        saved.check(earlier, answered)
        settings, notes, warnings = earlier.settings, notes or earlier.notes, [earlier.warning(answered)]
        if model:
            settings = replace(settings, model="")
        else:
            added = {name: earlier.points(name) for name in earlier.predictions}
            model = [name for name in earlier.models if name not in added and _UPLOADED not in name]
            lost = [name for name in earlier.models if name not in (*model, *added)]
            warnings += [f"{name} is not saved with it, so it is left out." for name in lost]
    base = (None if exclusions else settings.exclusions) or chosen_exclusions(answered, exclusions)
    choice = replace(base, drop=(*base.drop, *(drop or ())), keep=(*base.keep, *(keep or ())))
    about = {each.name: each.option.name for each in measures.available().values() if each.option}
    about = {name: option for name, option in about.items() if chosen.get(option)}
    settings = replace(
        settings,
        exclusions=choice if catch is None else replace(choice, catch=catch),
        measure=_measure(chosen["measure"] or next(iter(about), None), clustered, cross_validated) or settings.measure,
        filters={**settings.filters, **_filters(only or [])},
        contrasts=(*settings.contrasts, *(contrast or ())),
    )
    for option in about.values():
        settings = settings.choosing(option, chosen[option])
    measures.chosen(settings).check(answered, settings)
    models = _predictions(answered, model or [], assigned, added)
    measured_from = (settings.model or next(iter(models), "")) if settings.measure == "model" else ""
    if settings.measure == "model" and measured_from not in models:
        raise UserError(f"To measure the distance from {measured_from or 'a model'}, name it with --model.")
    settings = replace(settings, model=measured_from)
    analysis = Analysis(answered, settings, models[measured_from].points if measured_from else None)
    analysis.require_responses()

    points = {name: each.points for name, each in models.items()}
    asked = [
        section
        for section in sections.available().values()
        if (chosen[section.name] if section.flag else section.printed(analysis, points))
    ]
    results = {section: list(section.blocks(analysis, points)) for section in asked}
    for section in sections.available().values():
        if section.name in analysis.measure.sections and section not in results:
            results[section] = sections.in_full(section, analysis, points)
    wanted = {"report": report, "long": long, "wide": wide, "archive": archive, "key": key}
    if files := {kind: file for kind, file in wanted.items() if file}:
        from visipam.report.downloads import Downloads

        _write(
            Downloads(analysis, models, notes or "", real_ids, tuple(each.name for each in results)), responses, files
        )
    if figures:
        _draw(analysis, models, figures, file_format)
    if save:
        from visipam.analysis import saved
        from visipam.report.downloads import Downloads

        where = study if study in ("demo", "published") or not answered.folder else str(answered.folder.resolve())
        saved.save(Downloads(analysis, models, notes or "").record(save, where, model or []))
    (stats_output.print_json if as_json else stats_output.print_text)(analysis, results, list(filter(None, warnings)))


def _measure(measure: str | None, clustered: bool, cross_validated: bool) -> str | None:
    """The settings' name for it, or None if no option chose one."""
    if measure not in (None, "spread") and (clustered or cross_validated):
        raise UserError(
            f"--clustered and --cross-validated are ways to measure spread, so not with --measure {measure}."
        )
    return "held-out" if cross_validated else "clusters" if clustered else "mean" if measure == "spread" else measure


def _filters(terms: list[str]) -> dict[str, tuple[str, ...]]:
    filters: dict[str, tuple[str, ...]] = {}
    for term in terms:
        column, _, values = term.partition("=")
        if not values:
            raise UserError(f"--only takes COLUMN=VALUE, such as part=head,knee; not {term!r}.")
        filters[column] = (*filters.get(column, ()), *map(str.strip, values.split(",")))
    return filters


def _predictions(
    study: Study, names: list[str], assigned: list[str] | None, added: dict[str, pd.DataFrame]
) -> dict[str, StudyPredictions]:
    if not (names or assigned or added):
        return {}
    from visipam.evaluation.predictions import StudyPredictions

    with output.progress_bar() as progress:
        found = answers_of(study, names, assigned, progress)
    return {each.label(name) + said(name, study, assigned): each for name, each in found.items()} | {
        name: StudyPredictions(points) for name, points in added.items()
    }


def _write(downloads: Downloads, responses: Path | None, wanted: dict[str, Path]) -> None:
    from visipam.io import files

    folder = downloads.analysis.study.folder
    data = [each for pattern in _DATA_FILES for each in (folder.glob(pattern) if folder else ())]
    for file in wanted.values():
        if file.exists() and any(file.samefile(each) for each in (*data, responses) if each):
            raise UserError(f"{file} holds data that is being analysed. Write to another file.")
    if len({file.resolve() for file in wanted.values()}) < len(wanted):
        raise UserError("Two options name one file to write. Give each its own.")
    for kind, file in wanted.items():
        files.write(file, getattr(downloads, kind)(), secret=kind == "key")


def _draw(analysis: Analysis, models: dict[str, StudyPredictions], folder: Path, file_format: str) -> None:
    from visipam.io import files
    from visipam.report import figures

    with output.progress_bar() as progress:
        for name, content in figures.files(analysis, models, file_format, progress):
            files.write(folder / name, content)
