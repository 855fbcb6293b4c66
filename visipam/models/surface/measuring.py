"""Measures a shape for its `description`: its samples, the distances between them, and their looks."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.functional import normalize

from visipam import cache
from visipam.errors import UserError
from visipam.models.surface import geodesics
from visipam.models.surface.description import NODES
from visipam.models.surface.samples import Cover, Frame
from visipam.models.surface.views import Views
from visipam.stimuli.render.surface import surface_of
from visipam.stimuli.shape import Shape
from visipam.vision.pictures import load_encoder

FEWEST_SAMPLES = 20
STRONG_DIRECTIONS = 40
WHITENING = 0.4
WEAK_SHARE = 0.02
"""A direction of the look with share s of the strongest one's variance shrinks by (1 + s / WEAK_SHARE) ^ WHITENING."""


@torch.inference_mode()
def measure(shape: Shape, encoder: str | Path | None) -> cache.Arrays:
    """The fields of a `Surface`, with its frame given in the shape's canonical one."""
    frame = Frame.of(shape.canonical_vertices, shape.faces)
    vertices, faces = frame.to_own(shape.canonical_vertices), shape.faces
    if faces is None:
        cloud = Shape(vertices)
        skin = surface_of(cloud)
        vertices, faces = cloud.from_canonical(skin.vertices), skin.faces
    cover, network = Cover.of(vertices, faces), load_encoder(encoder)
    samples, owner = cover.thinned()
    views = Views.of(cover, network.patch)
    facing = views.facing(cover.points[samples], cover.normals[samples])
    seen = facing.any(0).cpu().numpy()
    if seen.sum() < FEWEST_SAMPLES:
        raise UserError("Too little of the shape's surface can be seen: its pieces are tiny, or lie very far apart.")
    samples, facing = samples[seen], facing[:, seen]
    points, outward = cover.points[samples], _outward(facing)
    graph = geodesics.neighbour_graph(points, faces[cover.faces[samples]], vertices, faces)
    nodes, distances = geodesics.farthest_points(graph, int((points**2).sum(1).argmin()), NODES)
    order, unit = np.r_[nodes, np.setdiff1d(np.arange(len(points)), nodes)], distances.mean()
    look = views.look(points, facing * outward, network)[order]
    fine = frame.to_own(shape.canonical_vertices) if shape.faces is None else cover.points[seen[owner]]
    return {
        "centre": frame.centre,
        "axes": frame.axes,
        "unit": np.array(frame.unit * unit),
        "own_points": (points[order] / unit).astype(np.float32),
        "own_normals": (cover.normals[samples] * outward.cpu().numpy()[:, None])[order].astype(np.float32),
        "distances": (distances[:, order] / unit).astype(np.float32),
        "look": _evened(look, len(nodes)).half().cpu().numpy(),
        "neighbours": KDTree(points[order]).query(points[order], 7)[1].astype(np.int32),
        "fine": (fine / unit).astype(np.float32 if shape.faces is not None else float),
    }


def _outward(facing: Tensor) -> Tensor:
    """(S,) signs that turn normals to the side that is seen. Where both are, as on a scan's open sheet, the faces'
    winding decides, read the way that suits most of the shape."""
    lean = facing.sum(0) / facing.abs().sum(0)
    return torch.where(lean + torch.where(lean.sum() < 0, -0.75, 0.75) < 0, -1.0, 1.0)


def _evened(look: Tensor, nodes: int) -> Tensor:
    """Centred on the object, with the few directions that swamp the rest damped."""
    look = normalize(look - look.mean(0), dim=1)
    variances, mixes = torch.linalg.eigh((look[:nodes] @ look[:nodes].T).cpu())
    variances, mixes = variances[-STRONG_DIRECTIONS:].clamp(min=1e-9).to(look), mixes[:, -STRONG_DIRECTIONS:].to(look)
    directions = look[:nodes].T @ mixes / variances.sqrt()
    lost = 1 - (1 + variances / (WEAK_SHARE * variances[-1])) ** -WHITENING
    return normalize(look - (look @ directions * lost) @ directions.T, dim=1)
