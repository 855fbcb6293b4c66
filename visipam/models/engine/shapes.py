"""A whole shape as sites, with no camera. Its pose, units, order, colours, up and front play no part."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from visipam import cache, device
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.models.engine import geodesics
from visipam.models.engine.samples import Cover, principal_frame
from visipam.models.engine.sites import NODES, Frame, Sites, standard_scores, unit
from visipam.progress import Progress, silent
from visipam.stimuli.shape import Shape
from visipam.vision import picture_weights

FEWEST_SITES = 20
BULGE_REACHES = (0.17, 0.3)
STRONG_DIRECTIONS, WHITENING, WEAK_SHARE = 40, 0.4, 0.02
"""A direction of the look with share s of the strongest one's variance shrinks by (1 + s / WEAK_SHARE) ^ WHITENING."""
_recent = Memo[Sites]()


def describe(shape: Shape, encoder: str | Path | None = None, progress: Progress = silent) -> Sites:
    """The shape's sites, from memory or the disk if they have been made before. They cover what shows from outside."""
    return describer(lambda: shape, encoder, progress)()


def describer(
    shape: Callable[[], Shape], encoder: str | Path | None, progress: Progress = silent
) -> Callable[[], Sites]:
    """`describe`, for a shape that is too costly to keep or to read often. It is read again only to be measured."""

    def plain() -> Shape:
        return Shape((whole := shape()).vertices, whole.faces)

    first = plain()
    key = cache.digest(first.digest, picture_weights.fetch(encoder, progress).digest, device.asked())
    middle, corner = first.from_canonical(np.array([[0.0, 0, 0], [1, 0, 0]]))
    scale = float(np.linalg.norm(corner - middle))

    def make() -> Sites:
        stored = cache.cached("description", key, lambda: _measure(plain(), encoder))
        centre, axes, size = (stored[name] for name in Frame._fields)
        frame = Frame(middle + scale * centre, axes, float(scale * size))
        places = stored["own_points"], stored["own_normals"], stored["distances"]
        return Sites(key, frame, *places, stored["look"].astype(np.float32), _form(*places), stored["fine"])

    return partial(_recent.get, (key, *middle, scale), make)


def _measure(shape: Shape, encoder: str | Path | None) -> cache.Arrays:
    """The fields of `Sites`, with the frame given in the shape's canonical one."""
    from visipam.models.engine.views import Views
    from visipam.stimuli.render.surface import surface_of
    from visipam.vision.pictures import load_encoder

    frame = principal_frame(shape.canonical_vertices, shape.faces)
    vertices, faces = frame.to_own(shape.canonical_vertices), shape.faces
    if faces is None:
        cloud = Shape(vertices)
        skin = surface_of(cloud)
        vertices, faces = cloud.from_canonical(skin.vertices), skin.faces
    cover, network = Cover.of(vertices, faces), load_encoder(encoder)
    samples, owner = cover.thinned()
    views = Views.of(cover, network.patch)
    facing = views.facing(cover.points[samples], cover.normals[samples]).cpu().numpy()
    if (seen := np.asarray(facing.any(0))).sum() < FEWEST_SITES:
        raise UserError("Too little of the shape's surface can be seen: its pieces are tiny, or lie very far apart.")
    samples, facing = samples[seen], facing[:, seen]
    points, outward = cover.points[samples], _outward(facing)
    graph = geodesics.neighbour_graph(points, faces[cover.faces[samples]], vertices, faces)
    order, distances = geodesics.nodes_first(graph, int((points**2).sum(1).argmin()), NODES)
    look = views.look(points, device.on_device(facing * outward), network).cpu().numpy()[order]
    fine = frame.to_own(shape.canonical_vertices) if shape.faces is None else cover.points[seen[owner]]
    size = distances.mean()
    return {
        "centre": frame.centre,
        "axes": frame.axes,
        "unit": np.array(frame.unit * size),
        "own_points": (points[order] / size).astype(np.float32),
        "own_normals": (cover.normals[samples] * outward[:, None])[order].astype(np.float32),
        "distances": (distances / size).astype(np.float32),
        "look": evened(look, len(distances)).astype(np.float16),
        "fine": (fine / size).astype(np.float32 if shape.faces is not None else float),
    }


def _outward(facing: np.ndarray) -> np.ndarray:
    """(S,) signs that turn normals to the side that is seen. Where both are, as on a scan's open sheet, the faces'
    winding decides, read the way that suits most of the shape."""
    lean = facing.sum(0) / np.abs(facing).sum(0)
    return np.where(lean + (-0.75 if lean.sum() < 0 else 0.75) < 0, -1.0, 1.0)


def evened(look: np.ndarray, nodes: int) -> np.ndarray:
    """Unit features, centred on the object, with the few directions that swamp the rest damped."""
    look = unit(look - look.mean(0))
    variances, mixes = np.linalg.eigh(look[:nodes] @ look[:nodes].T)
    variances, mixes = variances[-STRONG_DIRECTIONS:].clip(1e-9), mixes[:, -STRONG_DIRECTIONS:]
    directions = look[:nodes].T @ mixes / np.sqrt(variances)
    lost = 1 - (1 + variances / (WEAK_SHARE * variances[-1])) ** -WHITENING
    return unit(look - (look @ directions * lost) @ directions.T)


def _form(points: np.ndarray, normals: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """How far each site bulges out, at two reaches, and how remote it is."""
    area = np.bincount(distances.argmin(0), minlength=len(distances)).astype(np.float32)
    squares, bulges = distances.T**2 - distances.min(0)[:, None] ** 2, []
    for reach in BULGE_REACHES:
        near = np.exp(np.maximum(-0.5 / reach**2 * squares, -30)) * area
        bulges.append(((points - near @ points[: len(area)] / near.sum(1, keepdims=True)) * normals).sum(1))
    return standard_scores(*bulges, distances.mean(0))
