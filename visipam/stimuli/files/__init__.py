"""Shapes and pictures from files, by file type."""

import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from visipam.errors import UserError
from visipam.stimuli import picture_files
from visipam.stimuli.files import limits
from visipam.stimuli.files.companions import Companions
from visipam.stimuli.orientation import axes_from
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Axis, Shape

MESH_SUFFIXES = (".obj", ".glb", ".gltf", ".fbx", ".dae", ".stl", ".ply", ".off")
POINT_SUFFIXES = (".pts", ".xyz", ".txt", ".csv", ".tsv", ".npy")
SUFFIXES = (*MESH_SUFFIXES, *POINT_SUFFIXES, *picture_files.SUFFIXES)
UPLOAD_SUFFIXES = (*SUFFIXES, ".mtl", ".bin", ".tga", ".dds")
"""With the files that a mesh may bring along."""
_USUAL_UPS: tuple[Axis, ...] = ("+y", "+z")


def load(
    path: str | os.PathLike[str], *, up: str | None = None, front: str | None = None, keep_all: bool = False
) -> Shape | Picture:
    """A mesh, a point cloud or a picture. A mesh may refer to files in its own folder and below.

    `up` and `front` name the file's own axes, such as "+z" and "-y"; they default to what the file states, or else
    to "+y" and "+z". The front is where an animal has its head and a chair its backrest. A floor, a pedestal and far
    specks are set aside unless `keep_all`.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise UserError(f"{path} is {'a folder, not a file' if path.is_dir() else 'not there'}.")
    limits.check_bytes(path.stat().st_size, path.name)
    axes = axes_from(up, front)
    ups = () if keep_all else axes[:1] if up else _USUAL_UPS
    stimulus = _parse(objects_among([path.name])[0], path.read_bytes(), Companions(path.parent), ups)
    if isinstance(stimulus, Shape):
        if stimulus.aside:
            how = "To keep everything, give --keep-all (in Python, keep_all=True)."
            logging.getLogger(__name__).warning("%s: %s %s", path.name, stimulus.aside.note, how)
        if front and not up and axes[1][1] != stimulus.up[1]:
            axes = stimulus.up, axes[1]
        return stimulus.oriented(*axes) if up or front else stimulus
    if up or front:
        raise UserError(f"{path.name} is a picture, which has no up or front to set.")
    return stimulus


def read(files: Mapping[str, bytes], *, keep_all: bool = False) -> Shape | Picture:
    """An upload, by file name: one shape with any files that it refers to, or one picture. Nothing else is read."""
    name, *others = objects_among(list(files))
    if others:
        raise UserError(f"Give one object at a time, not both {name} and {others[0]}.")
    limits.check_bytes(sum(map(len, files.values())), name)
    return _parse(name, files[name], Companions(files), () if keep_all else _USUAL_UPS)


def read_each(files: Mapping[str, bytes], refuse: Callable[[str], object]) -> Iterator[tuple[str, Shape | Picture]]:
    """Each object among several uploads, with its name. The fault of one that can't be read goes to `refuse`."""
    for name in (objects := objects_among(list(files))):
        try:
            yield name, read({each: files[each] for each in files if each == name or each not in objects})
        except UserError as error:
            refuse(str(error))


def objects_among(names: list[str]) -> list[str]:
    """The files that are objects. Pictures and text beside a mesh are taken for its textures and notes."""
    for suffixes in (MESH_SUFFIXES, POINT_SUFFIXES, picture_files.SUFFIXES):
        if found := [name for name in names if name.lower().endswith(suffixes)]:
            return found
    known = " ".join(SUFFIXES)
    raise UserError(f"{', '.join(names) or 'That'} is not a shape or a picture of a known type. These are: {known}")


def _parse(name: str, data: bytes, companions: Companions, ups: tuple[Axis, ...]) -> Shape | Picture:
    """`ups` are the axes under which to look for clutter; with none, everything is kept."""
    if not data or data.isspace():
        raise UserError(f"{name} is empty.")
    suffix = "." + name.lower().rsplit(".", 1)[1]
    if suffix in picture_files.SUFFIXES:
        return picture_files.read_picture(data, name)
    try:
        shape = _read_shape(suffix, data, companions)
        if stated := re.search(rb"SPACE=(LPS|RAS)", data[:1000]):
            shape = replace(shape, space=stated[1].decode())
        if ups:
            from visipam.stimuli.clutter import without_clutter

            shape = without_clutter(shape, ups)
        if len(shape.points) < limits.MIN_POINTS:
            raise UserError(f"Too few points: {len(shape.points)} distinct ones. A shape needs {limits.MIN_POINTS}.")
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except Exception as error:  # the parsers raise anything at all on a damaged file
        raise UserError(f"{name} is damaged, cut off, or not really a {suffix} file.") from error
    return shape


def _read_shape(suffix: str, data: bytes, companions: Companions) -> Shape:
    if suffix in POINT_SUFFIXES:
        from visipam.stimuli.files import points

        return points.read_array(data) if suffix == ".npy" else points.read_text(data)
    from visipam.stimuli.files import dae, fbx, gltf, meshes, off, pieces

    if suffix == ".off":
        return pieces.joined([pieces.Piece(*off.read(data))])
    scenes = {".glb": gltf.read, ".gltf": gltf.read, ".dae": dae.read, ".fbx": fbx.read}
    return scenes[suffix](data, companions) if suffix in scenes else meshes.read(suffix, data, companions)
