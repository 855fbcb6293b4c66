"""A pair of shapes in one set of colours: the source's, carried to the target."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from visipam.errors import UserError
from visipam.stimuli.shape import GAMMA, Shape
from visipam.stimuli.subdivision import subdivided

if TYPE_CHECKING:
    from visipam.models.engine.readings import Reading

FORMATS = ("glb", "ply")
DARKEST = 0.22
LONGEST_EDGE = 0.03
"""In diameters. Colours are held at vertices, so longer edges are split."""
MOST_FACES = 400_000
APART = 1.1
"""Between the two shapes' centres in a file, in diameters."""


def colour_of(source: Shape, points: np.ndarray) -> np.ndarray:
    """(M, 3) uint8 colours of points in the source's file: red, green and blue rise along its three axes."""
    low, high = np.percentile(source.points, [2, 98], axis=0)
    place = ((source.to_canonical(points) - low) / np.maximum(high - low, 1e-6)).clip(0, 1)
    place += (1 - place.max(1, keepdims=True)) / 2
    return np.rint(255 * (DARKEST + (1 - DARKEST) * place)).astype(np.uint8)


def coloured_pair(reading: Reading, shapes: Sequence[Shape]) -> tuple[Shape, Shape]:
    """The source and the target, in their files' coordinates, with counterparts in the same colour."""
    source = shapes[0]
    (a, a_faces), (b, b_faces) = map(_divided, shapes)
    colours = colour_of(source, a), colour_of(source, reading.carry_back(b))
    first, second = (
        Shape(vertices, faces, colour, shape.up, shape.front)
        for vertices, faces, colour, shape in zip((a, b), (a_faces, b_faces), colours, shapes, strict=True)
    )
    return first, second


def pair_file(reading: Reading, shapes: Sequence[Shape], file_type: str) -> bytes:
    """The coloured pair as GLB or PLY, at one size and side by side, with the target turned to face as the source."""
    import trimesh

    check_format(file_type)
    source, target = coloured_pair(reading, shapes)
    turned = Shape(target.vertices @ reading.rotation, None, None, source.up, source.front)
    shift = np.array([APART / 2, 0, 0])
    places = source.canonical_vertices - shift, turned.canonical_vertices + shift
    colours = [np.asarray(shape.colors) for shape in (source, target)]

    def geometry(vertices: np.ndarray, faces: np.ndarray | None, colours: np.ndarray) -> trimesh.Geometry:
        if faces is None:
            return trimesh.PointCloud(vertices, colours)
        return trimesh.Trimesh(vertices, faces, vertex_colors=colours, process=False)

    if file_type == "glb":
        in_linear_light = [np.rint(255 * (each / 255) ** GAMMA).astype(np.uint8) for each in colours]
        pair = map(geometry, places, (source.faces, target.faces), in_linear_light)
        return bytes(trimesh.Scene(dict(zip(("source", "target"), pair, strict=True))).export(file_type="glb"))
    faces = [shape.faces + first for shape, first in ((source, 0), (target, len(places[0]))) if shape.faces is not None]
    both = geometry(np.concatenate(places), np.concatenate(faces) if faces else None, np.concatenate(colours))
    return bytes(both.export(None, file_type="ply"))


def check_format(file_type: str) -> None:
    if file_type not in FORMATS:
        raise UserError(f"A coloured pair is saved as .glb or .ply, not as .{file_type}.")


def _divided(shape: Shape) -> tuple[np.ndarray, np.ndarray | None]:
    longest = LONGEST_EDGE * float(np.linalg.norm(np.diff(shape.from_canonical(np.eye(2, 3, -1)), axis=0)))
    if shape.faces is None:
        return shape.vertices, None
    return subdivided(shape.vertices, shape.faces, longest, MOST_FACES)
