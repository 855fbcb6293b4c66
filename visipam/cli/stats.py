"""`visipam stats`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from visipam.cli import output
from visipam.cli.options import Json, Responses, StudyName
from visipam.cli.study_options import Basis, Drop, Keep, chosen_exclusions, open_answered
from visipam.errors import UserError

if TYPE_CHECKING:
    from visipam.analysis.results import Analysis
    from visipam.evaluation.predictions import StudyPredictions
    from visipam.study.study import Study

_DATA_FILES = ("responses.*", "*.json", "human_visiPAM*.csv", "*.xlsx")
_UPLOADED = "(uploaded"
_MEASURES = "What the ANOVA is of. spread is the paper's; model is the distance from the first --model."
_CONTRAST = 'Such as "angle: linear" or "angle: top vs side". Join two with " & ". May be repeated.'


def _flag(words: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=words, metavar=metavar)


def command(
    study: StudyName,
    measure: Annotated[
        Literal["spread", "part", "reading", "refusal", "time", "confidence", "model"] | None, _flag(_MEASURES)
    ] = None,
    part: Annotated[str | None, _flag("The part that --measure part counts.", metavar="NAME")] = None,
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
    people: Annotated[bool, _flag("Add each person's reading, and the kinds of people.", "--people")] = False,
    objects: Annotated[bool, _flag("Add tests with the objects random too, and power.", "--objects")] = False,
    mixed: Annotated[bool, _flag("Add a mixed model, with participants and objects crossed.", "--mixed")] = False,
    model: Annotated[list[str] | None, _flag("A model to correlate with people.", metavar="NAME")] = None,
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
) -> None:
    """How much people scatter (the paper's ANOVA), where they point, and who they are."""
    from visipam.analysis.results import Analysis
    from visipam.analysis.settings import Settings
    from visipam.cli import stats_output

    answered, settings, warnings = open_answered(study, responses), Settings(), []
    if reopen:
        from visipam.analysis import saved

        earlier = saved.load(reopen)
        saved.check(earlier, answered)
        settings, notes, warnings = earlier.settings, notes or earlier.notes, [earlier.warning(answered)]
        if model:
            settings = replace(settings, model="")
        else:
            model = [name for name in earlier.models if _UPLOADED not in name]
            warnings += [
                f"{name} is not saved with it, so it is left out." for name in earlier.models if name not in model
            ]
    base = (None if exclusions else settings.exclusions) or chosen_exclusions(answered, exclusions)
    choice = replace(base, drop=(*base.drop, *(drop or ())), keep=(*base.keep, *(keep or ())))
    name = _measure(measure or ("part" if part else None), clustered, cross_validated) or settings.measure
    models = _predictions(answered, model or [])
    measured_from = (settings.model or next(iter(models), "")) if name == "model" else ""
    if name == "model" and measured_from not in models:
        raise UserError(f"To measure the distance from {measured_from or 'a model'}, name it with --model.")
    settings = Settings(
        choice if catch is None else replace(choice, catch=catch),
        name,
        {**settings.filters, **_filters(only or [])},
        (*settings.contrasts, *(contrast or ())),
        part or settings.part,
        measured_from,
    )
    analysis = Analysis(answered, settings, models[measured_from].points if measured_from else None)
    analysis.require_responses()

    points = {name: each.points for name, each in models.items()}
    results = stats_output.gather(analysis, points, people=people, objects=objects, mixed=mixed)
    wanted = {"report": report, "long": long, "wide": wide, "archive": archive, "key": key}
    _write(analysis, models, notes or "", responses, real_ids, {kind: file for kind, file in wanted.items() if file})
    if figures:
        _draw(analysis, models, figures, file_format)
    if save:
        from visipam.analysis import saved

        where = study if study in ("demo", "published") or not answered.folder else str(answered.folder.resolve())
        saved.save(saved.of(analysis, save, where, model or [], notes or ""))
    remarks = [*filter(None, warnings), *analysis.notes]
    (stats_output.print_json if as_json else stats_output.print_text)(analysis, results, remarks)


def _measure(measure: str | None, clustered: bool, cross_validated: bool) -> Any:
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


def _predictions(study: Study, names: list[str]) -> dict[str, StudyPredictions]:
    if not names:
        return {}
    from visipam.evaluation.predictions import predict_study

    with output.progress_bar() as progress:
        found = {name: predict_study(study, name, progress) for name in names}
    return {each.label(name): each for name, each in found.items()}


def _write(
    analysis: Analysis,
    models: dict[str, StudyPredictions],
    notes: str,
    responses: Path | None,
    real_ids: bool,
    wanted: dict[str, Path],
) -> None:
    if not wanted:
        return
    from visipam.io import files
    from visipam.report.downloads import Downloads

    folder = analysis.study.folder
    data = [each for pattern in _DATA_FILES for each in (folder.glob(pattern) if folder else ())]
    for file in wanted.values():
        if file.exists() and any(file.samefile(each) for each in (*data, responses) if each):
            raise UserError(f"{file} holds data that is being analysed. Write to another file.")
    if len({file.resolve() for file in wanted.values()}) < len(wanted):
        raise UserError("Two options name one file to write. Give each its own.")
    downloads = Downloads(analysis, models, notes, real_ids)
    for kind, file in wanted.items():
        files.write(file, getattr(downloads, kind)(), secret=kind == "key")


def _draw(analysis: Analysis, models: dict[str, StudyPredictions], folder: Path, file_format: str) -> None:
    from visipam.io import files
    from visipam.report import figures

    with output.progress_bar() as progress:
        for name, content in figures.files(analysis, models, file_format, progress):
            files.write(folder / name, content)
