"""A schema's objects and their average as plain arrays: all that a browser needs to show them side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from visipam import cache
from visipam.models.engine.colours import colour_of
from visipam.plots import meshes
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.shape import Shape

if TYPE_CHECKING:
    from visipam.models.schema.schema import Schema

COLOURINGS = ("Counterparts", "Shared parts", "Plain")
_RARE, _COMMON, _PLAIN = np.array([(245, 110, 30), (120, 165, 235), (205, 205, 210)])
_SIDE, _AVERAGE_SIDE, _TINT = 480, 160, 0.55
_SMOOTHING = 0.07


@dataclass(frozen=True, eq=False)
class Gallery:
    """Each object's tile, and last the average's. A tile's `tracks` (K, 3 or 2) are the same K places on every one.

    A shape's tile is a mesh in its canonical frame, with `colors` for each of the `COLOURINGS`, and `stances` stand the
    shapes alike. A picture's has RGBA `images` of one `size`, which show its `box`: x, y, width and height in pixels.
    """

    digest: str
    tiles: list[cache.Arrays]
    stances: np.ndarray


def gallery(objects: Sequence[Shape | Picture], schema: Schema, progress: Progress = silent) -> Gallery:
    progress(0, "Finding the shared parts")
    average, tiles = schema.average, []
    palette, cloud = KDTree(average.points), Shape(average.points)
    rare = 1 - average.counts / average.counted.sum()

    def colours(places: np.ndarray, has: np.ndarray | float = 1) -> np.ndarray:
        """(3, M, 3) for places in the schema's frame."""
        lacked = (2 * np.maximum(rare[palette.query(places)[1]], 1 - has)).clip(0, 1)[:, None]
        return np.stack([colour_of(cloud, places), _COMMON + lacked * (_RARE - _COMMON), 0 * places + _PLAIN])

    for number, (stimulus, one) in enumerate(zip(objects, schema.members, strict=True)):
        progress(number / len(objects), "Colouring the objects")
        gaps, nearest = KDTree(average.tracks[number]).query(one.points)
        own = colours(average.of_places(number, one.points), average.present[number, nearest] & (gaps < 0.15))
        sites, tracks = one.frame.from_own(one.points), one.frame.from_own(average.tracks[number])
        tracks[~average.present[number]] = np.nan
        tiles.append((_flat if one.flat else _solid)(stimulus, sites, own, tracks))
    mean, points = _mean_picture(objects, schema) if schema.members[0].flat else _mean_shape(objects, schema)
    tiles.append((_flat if schema.members[0].flat else _solid)(mean, points, colours(average.points), points))
    return Gallery(cache.digest(tiles), tiles, np.concatenate([schema.stances, np.eye(3)[None]]))


def _solid(shape: Shape | Picture, sites: np.ndarray, colours: np.ndarray, tracks: np.ndarray) -> cache.Arrays:
    assert isinstance(shape, Shape)
    mesh, samples = meshes.Mesh.of(shape), shape.to_canonical(sites)
    places = {"vertices": mesh.vertices, "normals": mesh.normals, "samples": samples, "aside": np.empty((0, 3))}
    arrays = {name: each.astype(np.float32) for name, each in (places | {"tracks": shape.to_canonical(tracks)}).items()}
    arrays |= {"faces": mesh.faces.astype(np.uint32), "colors": mesh.blend(samples, colours).round().astype(np.uint8)}
    return arrays | {"crowding": meshes.crowding(samples)}


def _flat(picture: Shape | Picture, sites: np.ndarray, colours: np.ndarray, tracks: np.ndarray) -> cache.Arrays:
    assert isinstance(picture, Picture)
    margin, tree = 0.12 * np.ptp(sites, axis=0).max() + 1, KDTree(sites)
    low, high = (sites.min(0) - margin).clip(0), np.minimum(sites.max(0) + margin, picture.size)
    width, height = np.rint((high - low) * _SIDE / (high - low).max()).clip(1).astype(int).tolist()
    pixels = np.asarray(Image.fromarray(picture.pixels).resize((width, height), box=(*low, *high)))
    centres = low + (np.indices((width, height)).T + 0.5) * (high - low) / (width, height)
    spacing = np.median(tree.query(sites, [2])[0])
    gaps, nearest = tree.query(centres, distance_upper_bound=spacing)
    tint = _TINT * np.array([1, 1, 0])[:, None, None, None] * np.isfinite(gaps)[..., None]
    images = np.full((len(colours), height, width, 4), 255, np.uint8)
    images[..., :3] = (1 - tint) * pixels + tint * colours[:, nearest.clip(max=len(sites) - 1)]
    box, size = np.r_[low, high - low].astype(np.float32), np.array([width, height], np.uint32)
    return {"images": images, "size": size, "box": box, "tracks": tracks.astype(np.float32)}


def _mean_shape(objects: Sequence[Shape | Picture], schema: Schema) -> tuple[Shape, np.ndarray]:
    """The most typical object, drawn smoothly onto the average; and the average's places on it."""
    average = schema.average
    shape, one, pose = objects[average.typical], schema.members[average.typical], schema.poses[average.typical]
    assert isinstance(shape, Shape)
    mesh, track = meshes.Mesh.of(shape), average.tracks[average.typical] @ pose
    vertices = one.frame.to_own(shape.from_canonical(mesh.vertices)) @ pose
    gaps, near = KDTree(track).query(vertices, min(24, len(track)))
    weights = np.exp(-0.5 * (gaps**2 - gaps[:, :1] ** 2) / _SMOOTHING**2)
    vertices += np.einsum("vj,vjd->vd", weights / weights.sum(1, keepdims=True), (average.points - track)[near])
    return Shape(vertices, mesh.faces), vertices[KDTree(vertices).query(average.points)[1]]


def _mean_picture(objects: Sequence[Shape | Picture], schema: Schema) -> tuple[Picture, np.ndarray]:
    """Each picture warped onto the average, and their mean; and the average's places on it."""
    average = schema.average
    flipped = average.points[:, :2] * (1, -1)
    scale = 0.8 * _AVERAGE_SIDE / (np.ptp(flipped, axis=0).max() + 1e-9)
    corner = flipped.min(0) - 0.1 * _AVERAGE_SIDE / scale
    width, height = np.ceil(scale * np.ptp(flipped, axis=0) + 0.2 * _AVERAGE_SIDE).astype(int).tolist()
    places = np.pad(((np.indices((width, height)).T + 0.5) / scale + corner) * (1, -1), ((0, 0), (0, 0), (0, 1)))
    inside = KDTree(average.points).query(places)[0] < _SMOOTHING
    warped = []
    for number in np.flatnonzero(average.counted).tolist():
        picture, at = objects[number], schema.members[number].frame.from_own(average.onto(number, places[inside]))
        assert isinstance(picture, Picture)
        warped.append(
            [
                ndimage.map_coordinates(each.T, at.T - 0.5, order=1, mode="nearest")
                for each in picture.pixels.transpose(2, 0, 1)
            ]
        )
    pixels = np.full((height, width, 3), 235, np.uint8)
    pixels[inside] = np.mean(warped, 0).T
    return Picture(pixels), (flipped - corner) * scale
