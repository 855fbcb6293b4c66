"""The triangles that are drawn for a shape: a mesh's own, or a solid skin round a cloud."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from visipam import cache
from visipam.stimuli import sampling
from visipam.stimuli.shape import Shape, Texture

CREASE = np.cos(np.radians(32))
"""A face that turns from its vertex's normal by more than this is shaded flat there."""
_VOXEL = 1 / 128
_SKIN = 0.0055
"""How far the surface lies outside the points."""
_DETAIL = 16_000
"""A denser cloud is thinned to about this many points, which is as many as the voxels can show."""


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...d,...d", vectors, vectors)).clip(1e-30)[..., None]


@dataclass(frozen=True, eq=False)
class Surface:
    """A mesh in the canonical frame. The fields are as in `Shape`."""

    vertices: np.ndarray
    faces: np.ndarray
    colors: np.ndarray | None = None
    uv: np.ndarray | None = None
    textures: tuple[Texture, ...] = ()

    @cached_property
    def vertex_normals(self) -> np.ndarray:
        """(V, 3) means over the faces on one side of any crease. Vertices in one place share one, to hide seams."""
        cell = np.rint((self.vertices + 1) * 2**18).astype(np.int64)
        place = np.unique(cell[:, 0] << 40 | cell[:, 1] << 20 | cell[:, 2], return_inverse=True)[1]
        corners = place[self.faces]
        normals = sampling.face_normals(self.vertices, self.faces)

        def mean(counted: np.ndarray) -> np.ndarray:
            sums = [np.bincount(corners.ravel(), (axis[:, None] * counted).ravel(), len(place)) for axis in normals.T]
            return unit(np.stack(sums, 1))

        agreement = np.einsum("fcd,fd->fc", mean(np.ones(3))[corners], unit(normals))
        return mean(agreement > CREASE)[place]


_surfaces: WeakKeyDictionary[Shape, Surface] = WeakKeyDictionary()


def surface_of(shape: Shape) -> Surface:
    if shape not in _surfaces:
        if shape.faces is None:
            skin = cache.cached("surface", shape.digest, lambda: _skin(shape))
            _surfaces[shape] = Surface(skin["vertices"], skin["faces"], skin.get("colors"))
        else:
            _surfaces[shape] = Surface(shape.canonical_vertices, shape.faces, shape.colors, shape.uv, shape.textures)
    return _surfaces[shape]


def _skin(cloud: Shape) -> cache.Arrays:
    """Join near points by rods, close the gaps between them, fill the inside, and take the smoothed boundary."""
    from scipy.spatial import KDTree

    kept = sampling.of_cloud(cloud.canonical_vertices, _DETAIL)
    points = cloud.canonical_vertices[kept]
    tree = KDTree(points)
    lengths, neighbours = tree.query(points, k=range(2, 26))
    spacing = float(np.median(lengths[:, 0]))
    start, slot = np.nonzero(lengths < 6 * spacing)
    rods = np.linspace(points[start], points[neighbours[start, slot]], 9)
    joined = np.concatenate([points, rods.reshape(-1, 3)])
    vertices, faces = _closed_boundary(joined, float(np.clip(3 * spacing, 2 * _VOXEL, 0.1)))
    skin = {"vertices": _smoothed(vertices, faces), "faces": faces}
    if cloud.colors is not None:
        skin["colors"] = cloud.colors[kept][tree.query(skin["vertices"])[1]]
    return skin


def _closed_boundary(points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The boundary of what a ball of radius `reach` can't get to from outside, grown by the skin."""
    from scipy import ndimage
    from skimage.measure import marching_cubes

    origin = points.min(0) - reach - 2 * _VOXEL
    index = np.rint((points - origin) / _VOXEL).astype(int)
    empty = np.ones(index.max(0) + index.min(0) + 1, bool)
    empty[tuple(index.T)] = False
    regions = ndimage.label(_distances(empty, reach + _VOXEL) > reach)[0]
    inward = _distances(regions != regions[0, 0, 0], reach + 5 * _VOXEL)
    field = ndimage.gaussian_filter(inward, 0.7)
    vertices, faces, *_ = marching_cubes(field, reach - _SKIN)
    return origin + vertices * _VOXEL, faces


def _distances(inside: np.ndarray, most: float) -> np.ndarray:
    """Each voxel's distance from the nearest that is not `inside`, up to `most`.

    With that limit, a few shifts along each axis do what SciPy's transform does, in a tenth of its time.
    """
    steps = int(np.ceil(most / _VOXEL))
    squares = inside * np.uint16(steps**2)
    for _ in range(3):
        squares = np.ascontiguousarray(np.moveaxis(squares, 0, -1))
        before = squares.copy()
        for step in range(1, steps):
            further = before + np.uint16(step**2)
            np.minimum(squares[step:], further[:-step], out=squares[step:])
            np.minimum(squares[:-step], further[step:], out=squares[:-step])
    return np.sqrt(squares, dtype=np.float32) * np.float32(_VOXEL)


def _smoothed(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Taubin's smoothing, which takes out the voxels' ripples without shrinking thin parts."""
    from scipy import sparse

    start, end = faces.ravel(), np.roll(faces, 1, 1).ravel()
    average = sparse.csr_array((1 / np.bincount(start)[start], (start, end)), shape=(len(vertices),) * 2)
    for step in (0.6, -0.62) * 20:
        vertices = vertices + step * (average @ vertices - vertices)
    return vertices
