"""One source's named markers, carried to many files."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from visipam.errors import UserError
from visipam.models.map_markers import MarkerMap
from visipam.progress import Progress, silent
from visipam.stimuli import files, picture_files
from visipam.stimuli.landmark_writers import Specimen

_TABLES = (".txt", ".csv", ".tsv")
"""In a folder, these are taken for clouds only if it holds no other shape."""


class Outcome(NamedTuple):
    """A file's `result`, or the `fault` for which it has none."""

    file: Path
    result: MarkerMap | None
    fault: str = ""


def listed(given: Sequence[Path], pictures: bool, but: Collection[Path] = ()) -> list[Path]:
    """The files, with each folder replaced by its shapes or pictures in the order of their names, `but` for some."""
    shapes = tuple(suffix for suffix in (*files.MESH_SUFFIXES, *files.POINT_SUFFIXES) if suffix not in _TABLES)
    left_out, found = {path.expanduser().resolve() for path in but}, []
    for path in (each.expanduser() for each in given):
        if not path.is_dir():
            found.append(path)
            continue
        inside = [file for file in sorted(path.iterdir()) if file.name[0] != "." and file.resolve() not in left_out]
        for suffixes in [picture_files.SUFFIXES] if pictures else [shapes, _TABLES]:
            if objects := [file for file in inside if file.suffix.lower() in suffixes]:
                found += objects
                break
        else:
            raise UserError(f"The folder {path} holds no {'pictures' if pictures else 'shapes'} to map to.")
    return list(dict.fromkeys(found))


def outcomes(
    targets: Sequence[Path], map_to: Callable[[Path], MarkerMap], progress: Progress = silent
) -> Iterator[Outcome]:
    """Each file's outcome in turn. A file that can't be read or mapped stops none of the others."""
    for done, file in enumerate(targets):
        progress(done / len(targets), f"{done + 1} of {len(targets)}: {file.name}")
        try:
            yield Outcome(file, map_to(file))
        except (UserError, OSError) as error:
            yield Outcome(file, None, str(error))


def specimen(file: Path, result: MarkerMap, names: Sequence[str]) -> Specimen:
    """A row a marker: its name, its place on the target, and any `no_analogy` and `share` of its reading."""
    table = result.table().assign(marker=list(names)).rename(columns={f"target_{axis}": axis for axis in "xyz"})
    table = table[[column for column in ("marker", *"xyz", "no_analogy") if column in table]]
    table = table.assign(share=result.readings[0].share) if result.readings else table
    return Specimen.on(result.problem.target.shape or result.problem.target.picture, file, table)
