"""`visipam map`."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from visipam.cli import options, output
from visipam.cli.model_options import card_named, takes_settings
from visipam.cli.render import Front, KeepAll, Up
from visipam.errors import UserError
from visipam.progress import Progress, silent

if TYPE_CHECKING:
    from visipam.models.map_markers import MarkerMap
    from visipam.stimuli.view import View

SOME_SKIPPED = 1
"""The exit status when some of the targets were mapped and others were not."""
_MODEL = (
    "Default: visipam-surface for shapes, or visipam-dense with a camera or pictures. visipam-2023 needs no download."
)
_OUT = "Save the markers on each target: as .csv, .tps, or 3D Slicer's .mrk.json."
_MARKERS = "Named markers on the source: a table, or a .pp, .mrk.json, .fcsv or .tps file."


@takes_settings("shapes", "pictures")
def command(
    source: Annotated[Path, typer.Argument(help="The shape or picture that has the markers.")],
    targets: Annotated[list[Path], typer.Argument(metavar="TARGET...", help="Files to map them to, or folders.")],
    marker: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y[,Z]", help="In the source file's coordinates or pixels. Repeat for more."),
    ] = None,
    markers: Annotated[Path | None, typer.Option(metavar="FILE", help=_MARKERS)] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help=_OUT)] = None,
    model: Annotated[str | None, typer.Option(help=_MODEL)] = None,
    source_up: Up = None,
    source_front: Front = None,
    target_up: Up = None,
    target_front: Front = None,
    keep_all: KeepAll = False,
    azimuth: Annotated[float | None, typer.Option(help="The camera's degrees round the up axis. Default: 300.")] = None,
    elevation: Annotated[float | None, typer.Option(help="Its degrees above the horizon. Default: 25.")] = None,
    distance: Annotated[float | None, typer.Option(help="Its distance, in diameters. Default: 1.7.")] = None,
    figure: Annotated[Path | None, typer.Option(help="Save a figure for a paper, as .pdf, .png or .svg.")] = None,
    save: Annotated[Path | None, typer.Option(help="Save the mapping as JSON that the Map page opens.")] = None,
    export: Annotated[
        Path | None, typer.Option(help="Save the two shapes in matching colours, as .glb or .ply.")
    ] = None,
    device: options.Device = None,
    as_json: options.Json = False,
    **settings: Any,
) -> None:
    """Map markers from one shape or picture to others."""
    from visipam.models import map_files, registry
    from visipam.models.map_markers import checked_markers, default_model, map_markers
    from visipam.stimuli import landmark_writers
    from visipam.stimuli.camera import Camera
    from visipam.stimuli.files import load
    from visipam.stimuli.marker_files import read_markers
    from visipam.stimuli.view import View

    if (marker and markers) or not (marker or markers or (export and not (out or figure or save))):
        raise UserError("Give the markers either with --marker=X,Y[,Z] or with --markers FILE.")
    typed = [_place(text) for text in marker or ()]
    angles = {"azimuth": azimuth, "elevation": elevation, "distance": distance}
    angles_given: dict[str, Any] = {name: value for name, value in angles.items() if value is not None}
    camera = replace(Camera(), **angles_given)
    view = View.of(load(source, up=source_up, front=source_front, keep_all=keep_all), camera)
    card = card_named(model or default_model(view.shape is not None and not angles_given))
    choice = card.choose("shapes" if view.shape else "pictures", **settings)
    if export:
        _check_export(export, card.name == registry.WITHOUT_CAMERA and view.shape is not None)
    named = read_markers(markers.expanduser(), on=view.shape or view.picture, specimen=source.name) if markers else None
    places = checked_markers(view, named.points if named else typed) if named or typed else None
    names = named.names if named else [str(number + 1) for number in range(len(typed))]
    own_files = [path for path in (source, markers, out) if path]
    files = map_files.listed(targets, view.shape is None, own_files)
    if out and out.expanduser().resolve() in [path.expanduser().resolve() for path in (*own_files[:-1], *files)]:
        raise UserError(f"--out would overwrite {out}, which is one of the files to be read.")
    if out:
        landmark_writers.check(out := out.expanduser(), pictures=view.shape is None)

    def map_to(file: Path, progress: Progress = silent) -> MarkerMap:
        target = View.of(load(file, up=target_up, front=target_front, keep_all=keep_all), camera)
        given = view.geometry[0].from_canonical(view.geometry[0].points[:1]) if places is None else places
        return map_markers(view, target, given, card, camera=None, progress=progress, **settings)

    if len(targets) > 1 or targets[0].expanduser().is_dir():
        if figure or save or export:
            raise UserError("--figure, --save and --export take one target file. For many, use --out.")
        with output.progress_bar() as progress:
            choice.digest(progress)  # fetches the encoder, whose absence is no fault of any one file
        _many(files, map_to, names, out, as_json)
        return
    with output.progress_bar() as progress:
        result = map_to(files[0], progress)
    if not result.readings:
        _suggest_axes(view, "source", source_up or source_front)
        _suggest_axes(result.problem.target, "target", target_up or target_front)
    _one(result, (source, files[0]), names, {"out": out, "figure": figure, "save": save, "export": export}, as_json)


def _one(
    result: MarkerMap, paths: tuple[Path, Path], names: Sequence[str], to: dict[str, Path | None], as_json: bool
) -> None:
    from visipam.io import files
    from visipam.models import map_files
    from visipam.models.engine import colours
    from visipam.plots import panels
    from visipam.report.mapping_file import MappingFile, Origin
    from visipam.stimuli import landmark_writers

    def mapping() -> MappingFile:
        views = result.problem.source, result.problem.target
        origins = (Origin.of_file(path.name, path.expanduser().read_bytes()) for path in paths)
        first, second = (origin.seen_as(view) for origin, view in zip(origins, views, strict=True))
        return MappingFile.of(
            result, first, second, [name if name != str(at) else "" for at, name in enumerate(names, 1)]
        )

    if path := to["export"]:
        shapes = [view.geometry[0] for view in (result.problem.source, result.problem.target)]
        files.write(path, colours.pair_file(result.readings[0], shapes, path.suffix[1:].lower()))
    if path := to["out"]:
        landmark_writers.write(path, [map_files.specimen(paths[1], result, names)])
    if path := to["figure"]:
        from visipam.plots.paper_figure import paper_figure

        drawn = [
            panels.source_panel(result, f"Source: {paths[0].name}"),
            panels.target_panel(result, f"Target: {paths[1].name}"),
        ]
        files.write(path, paper_figure(panels.Sheet([drawn], note=panels.credit(result)), path.suffix[1:].lower()))
    if path := to["save"]:
        files.write(path, mapping().text())
    if as_json:
        printed = mapping().model_dump(exclude_none=True) if names else {"model": result.model, "markers": []}
        output.print_json(printed | _readings(result))
    else:
        print(panels.credit(result))
        if names:
            print(result.table().assign(marker=list(names)).to_string(index=False, float_format="{:.6g}".format))
        if result.readings:
            print(
                "Shares of the readings:",
                ", ".join(
                    f"{each.share:.0%}" + " (mirror image)" * each.mirrored
                    for each in result.readings
                    if each.share >= 0.005
                ),
            )


def _many(
    files: list[Path], map_to: Callable[[Path], MarkerMap], names: Sequence[str], out: Path | None, as_json: bool
) -> None:
    """`out` is replaced only once every file has had its turn."""
    from visipam.models import map_files
    from visipam.stimuli import landmark_writers

    done, printed, skipped = list[landmark_writers.Specimen](), [], []
    try:
        with output.progress_bar() as progress:
            for file, result, fault in map_files.outcomes(files, map_to, progress):
                if result is None:
                    skipped.append({"file": str(file), "error": fault})
                    print(f"Skipped {file}: {' '.join(fault.splitlines())}", file=sys.stderr)
                    continue
                done.append(map_files.specimen(file, result, names))
                if as_json:
                    rows = zip(names, result.source_points, result.points, strict=True)
                    found = [{"name": name, "source": start, "target": end} for name, start, end in rows]
                    printed.append({"file": str(file), "model": result.model, "markers": found} | _readings(result))
    except BaseException:
        if done and out:
            landmark_writers.write(kept := out.with_name(f"unfinished-{out.name}"), done)
            print(f"Stopped. The {len(done)} files that were mapped are in {kept}.", file=sys.stderr)
        raise
    if not done:
        raise UserError("None of the targets could be mapped.")
    if out:
        landmark_writers.write(out, done)
    if as_json:
        output.print_json({"targets": printed, "skipped": skipped})
    elif out:
        print(f"Mapped {len(names)} markers to {len(done)} of {len(files)} files, in {out}.")
    else:
        print(landmark_writers.table(done).to_string(index=False, float_format="{:.6g}".format))
    if skipped:
        raise typer.Exit(SOME_SKIPPED)


def _readings(result: MarkerMap) -> dict[str, Any]:
    rows = [
        {name: getattr(each, name) for name in ("share", "turn", "mirrored", "tilt", "misfit")}
        for each in result.readings
    ]
    return {"readings": rows} if rows else {}


def _check_export(path: Path, has_readings: bool) -> None:
    from visipam.models.engine import colours

    colours.check_format(path.suffix[1:].lower())
    if not has_readings:
        raise UserError("--export needs two shapes and --model visipam-surface.")


def _place(text: str) -> list[float]:
    try:
        return [float(number) for number in re.split(r"\s*,\s*|\s+", text.strip("()[] "))]
    except ValueError:
        raise UserError(f"A marker is X,Y,Z on a shape or X,Y on a picture, not {text!r}.") from None


def _suggest_axes(view: View, side: str, named: str | None) -> None:
    from visipam.stimuli.orientation import suggest

    if view.shape and not named and (axes := suggest(view.shape)):
        flags = f"--{side}-up={axes[0]} --{side}-front={axes[1]}"
        print(f"The {side} was read with up +y and front +z, but its shape suggests {flags}", file=sys.stderr)
