"""The object in a picture as sites. It is taken to be flat, with each part as round as it is wide."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from visipam import cache, device
from visipam.cache.memory import Memo
from visipam.models.engine import geodesics
from visipam.models.engine.crop import Cutout
from visipam.models.engine.sites import NODES, Frame, Sites, interpolation, standard_scores, unit
from visipam.vision import picture_weights

ACROSS = 44
"""Sites along the side of a square as large as the object's box."""
CLOSED_GAP = 0.02
"""Narrower gaps, as between a chair's slats, count as solid. It is a share of that side."""
CONTEXT_REACH = 0.2
LOOK_WEIGHT = 20.0
NOT_AN_ANIMAL = 0.003
"""The body map's mean share of "no such animal" at which an object is as likely a four-legged animal as not."""
_recent = Memo["Figure"]()


@dataclass(frozen=True, eq=False)
class Figure:
    """An object in a picture: its `sites`, their (S, 2) `pixels`, and the encoder's (S, D) unit features of each.

    `look` is as the encoder gives it, `texture` is from an earlier layer, and `side` is what a mirror reverses. `body`
    (S, L) is what the body map says, if it was asked. `contour` is the (P, 2) pixels of the object's edge, and `size`
    is the side in pixels of a square as large as its box.
    """

    sites: Sites
    pixels: np.ndarray
    contour: np.ndarray
    size: float
    look: np.ndarray
    texture: np.ndarray
    side: np.ndarray
    body: np.ndarray

    @classmethod
    def of(cls, digest: str, stored: cache.Arrays, angle: float = 0) -> Figure:
        look, side, texture = np.hsplit(stored["features"].astype(np.float32), 3)
        look, side, texture, body = unit(look), unit(side), unit(texture - texture.mean(0)), stored["body"]
        of_body = np.sqrt(animal_chance(body) / 2)
        mixed = np.sqrt(1 - of_body**2) * unit(unit(look - look.mean(0) / 2) + texture / 2)
        axes = np.diag([1.0, -1, -1]) @ Rotation.from_euler("z", -angle, degrees=True).as_matrix()
        sites = Sites(
            digest,
            Frame(stored["centre"], axes, float(stored["unit"])),
            stored["own_points"],
            stored["own_normals"],
            stored["distances"],
            np.hstack([mixed, of_body * body[:, :-1]]).astype(np.float32),
            stored["form"],
            stored["fine"],
            LOOK_WEIGHT,
        )
        return cls(sites, stored["pixels"], stored["contour"], float(stored["size"]), look, texture, side, body)

    def around(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (M, 4) sites nearest to each of the picture's pixels, and the weights with which they interpolate it."""
        return interpolation(self._tree, pixels, self.size / ACROSS)

    @cached_property
    def centred(self) -> np.ndarray:
        """`look`, less its mean over the object."""
        return unit(self.look - self.look.mean(0))

    @cached_property
    def context(self) -> np.ndarray:
        """(S, D): the mean of `centred` round each site."""
        points = self.sites.own_points
        near = np.exp(np.maximum(-0.5 * cdist(points, points[:NODES], "sqeuclidean") / CONTEXT_REACH**2, -30))
        return unit(near.astype(np.float32) @ self.centred[:NODES])

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.pixels)


def animal_chance(body: np.ndarray) -> float:
    """That the places of which the body map says (N, L) lie on a four-legged animal; 0 if it was not asked."""
    return float(1 / (1 + (np.mean(body[:, -2] ** 2) / NOT_AN_ANIMAL) ** 2)) if body.size else 0.0


def describe(cutout: Cutout, encoder: str | Path | None, photo: bool = False, exact: bool = False) -> Figure:
    """From memory or the disk if it has been made before. Only a `photo` is read by the body map.

    A render changes by a few pixels with its file's units or order, which bfloat16 would magnify, so it is `exact`.
    """
    key = cache.digest(cutout.digest, photo, exact, picture_weights.fetch(encoder).with_training, device.asked())

    def make() -> Figure:
        return Figure.of(
            key, cache.cached("figure", key, lambda: _measure(cutout, encoder, photo, exact)), cutout.angle
        )

    return _recent.get(key, make)


def _measure(cutout: Cutout, encoder: str | Path | None, photo: bool, exact: bool) -> cache.Arrays:
    import torch

    from visipam.vision import body_map
    from visipam.vision.pictures import load_encoder

    network = load_encoder(encoder, dtype=torch.float32 if exact else None)
    crop = cutout.crop(network.patch)
    covered = np.argwhere(crop.mask)[:, ::-1] + 0.5
    size = float(np.sqrt(np.prod(np.ptp(covered, axis=0) + 1)))
    pixels = _spread(covered, size / ACROSS)
    graph = geodesics.flat_graph(pixels, 2.3 * size / ACROSS)
    order, distances = geodesics.nodes_first(graph, int(((pixels - pixels.mean(0)) ** 2).sum(1).argmin()), NODES)
    pixels, scale = pixels[order], max(distances.mean(), 1)
    normals, thickness, inset = _inflated(crop.mask, pixels, CLOSED_GAP * size)
    features = crop.features(network, pixels)
    found = body_map.for_encoder(network.digest.split()[0], features.device) if photo else None
    body = found[0].read(features, torch.from_numpy(pixels).float(), NODES) if found else features[:, :0]

    def own(places: np.ndarray) -> np.ndarray:
        return np.pad((places - pixels.mean(0)) * (1, -1) / scale, ((0, 0), (0, 1))).astype(np.float32)

    step = np.linalg.norm(crop.axes, axis=1)
    return {
        "centre": crop.to_picture(pixels.mean(0)),
        "unit": np.array(scale * step[0]),
        "own_points": own(pixels),
        "own_normals": normals.astype(np.float32),
        "distances": (distances / scale).astype(np.float32),
        "form": standard_scores(np.log(thickness), np.log(inset), distances.mean(0) / scale),
        "fine": own(covered[(covered.astype(int) % 2 == 0).all(1) | (len(covered) < 4000)]),
        "pixels": crop.to_picture(pixels),
        "contour": crop.to_picture(np.argwhere(crop.mask & ~ndimage.binary_erosion(crop.mask))[:, ::-1] + 0.5),
        "size": np.array(size * np.sqrt(step.prod())),
        "features": features.half().numpy(),
        "body": body.numpy(),
    }


def _spread(covered: np.ndarray, pitch: float) -> np.ndarray:
    """Of the (P, 2) pixels, the most central in each square of a grid."""
    across, down = ((covered - covered.min(0)) / max(pitch, 1)).astype(int).T
    _, square, counts = np.unique(down * (across.max() + 1) + across, return_inverse=True, return_counts=True)
    centres = np.stack([np.bincount(square, axis) for axis in covered.T], 1) / counts[:, None]
    return covered[np.unique(KDTree(covered, balanced_tree=False).query(centres)[1])]


def _inflated(mask: np.ndarray, pixels: np.ndarray, gap: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At (S, 2) pixels: the normals, the radius of the largest disc inside the object that holds each, and the distance
    from the outline. Both lengths have `gap` added, so that the thinnest parts are all alike."""
    margin = int(gap) + 2
    depth = ndimage.distance_transform_edt(ndimage.distance_transform_edt(~np.pad(mask, margin)) <= gap)
    at = tuple((pixels.astype(int) + margin).T[::-1])
    inset = depth[at].clip(gap)
    thickness = ((cdist(pixels, pixels) <= inset) * inset).max(1)
    down, across = (each[at] for each in np.gradient(ndimage.uniform_filter(depth, 5)))
    slope = np.stack([-across, down], 1) * (1 - (inset - gap) / thickness)[:, None]
    return unit(np.column_stack([slope, np.sqrt((1 - (slope**2).sum(1)).clip(0.1))])), thickness, inset
