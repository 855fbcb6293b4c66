"""Distances along an object, over a graph of neighbouring sites, so that it may be in any number of pieces."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

NEIGHBOURS = 12
PROBES = 12
"""Distances along the mesh's own edges are taken from this many far-flung vertices, to find false neighbours."""
DETOUR = 2.0
"""Samples are false neighbours, as on two fingers, if the mesh's own way between them is this many times as long."""
TIE = 1e-7
"""On flat faces many distances are equal. Later samples win by up to this share, so that rounding doesn't decide."""


def neighbour_graph(
    points: np.ndarray, corners: np.ndarray, vertices: np.ndarray, faces: np.ndarray
) -> sparse.csr_array:
    """A connected (S, S) graph of lengths between (S, 3) samples, which lie on the faces with (S, 3) `corners`."""
    lengths, ends = KDTree(points).query(points, range(2, min(NEIGHBOURS + 1, len(points)) + 1))
    spacing = np.median(lengths[:, len(lengths.T) // 3])
    reach = np.linalg.norm(vertices[corners] - points[:, None], axis=2)
    slack = reach.min(1)
    probed = _along_mesh(vertices, faces, np.take_along_axis(corners, reach.argmin(1)[:, None], 1)[:, 0])
    least_way = np.abs(probed[:, None] - probed[ends]).max(2)
    starts, slots = np.nonzero(~(least_way > DETOUR * (lengths + slack[:, None] + slack[ends]) + spacing))
    return _joined(_graph(points, starts, ends[starts, slots]), points)


def flat_graph(points: np.ndarray, reach: float) -> sparse.csr_array:
    """A connected (S, S) graph of lengths between the (S, 2) sites of a picture that are within `reach`."""
    return _joined(_graph(points, *KDTree(points).query_pairs(reach, output_type="ndarray").T), points)


def nodes_first(graph: sparse.csr_array, start: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """An order of the S sites that begins with N far-flung ones, and in it the (N, S) distances from those to all."""
    nodes, distances = farthest_points(graph, start, count)
    order = np.r_[nodes, np.setdiff1d(np.arange(graph.shape[0]), nodes)]
    return order, distances[:, order]


def farthest_points(graph: sparse.csr_array, start: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(N,) indices, each as far as can be from those before it, and the (N, S) distances from them to all."""
    nearest = dijkstra(graph, indices=start)
    chosen, rows, favour = [], [], np.linspace(1, 1 + TIE, len(nearest))
    for _ in range(min(count, len(nearest))):
        chosen.append(int(np.where(np.isfinite(nearest), nearest * favour, -1).argmax()))
        rows.append(dijkstra(graph, indices=chosen[-1]))
        nearest = np.minimum(nearest, rows[-1]) if len(rows) > 1 else rows[0]
    return np.array(chosen), np.array(rows)


def edge_graph(vertices: np.ndarray, faces: np.ndarray) -> sparse.csr_array:
    """The (V, V) lengths of a mesh's edges."""
    return _graph(vertices, faces.ravel(), np.roll(faces, 1, 1).ravel())


def _along_mesh(vertices: np.ndarray, faces: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """(S, PROBES) distances to the vertices `asked` about, in the piece that holds most of them; elsewhere NaN."""
    cell = np.rint((vertices - vertices.min(0)) * (2**20 / np.ptp(vertices, axis=0).max())).astype(np.int64)
    _, first, welded = np.unique(
        cell[:, 0] << 42 | cell[:, 1] << 21 | cell[:, 2], return_index=True, return_inverse=True
    )
    graph, asked = edge_graph(vertices[first], welded[faces]), welded[asked]
    pieces = connected_components(graph, directed=False)[1][asked]
    start = asked[np.bincount(pieces)[pieces].argmax()]
    distances = farthest_points(graph, start, PROBES)[1][:, asked].T
    return np.where(np.isfinite(distances), distances, np.nan)


def _graph(points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> sparse.csr_array:
    graph = sparse.csr_array((np.ones(2 * len(starts)), (np.r_[starts, ends], np.r_[ends, starts])), (len(points),) * 2)
    rows = np.repeat(np.arange(len(points)), np.diff(graph.indptr))
    graph.data = np.linalg.norm(points[rows] - points[graph.indices], axis=1) + 1e-12
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    return graph


def _joined(graph: sparse.csr_array, points: np.ndarray) -> sparse.csr_array:
    """With each loose piece tied to the rest where they come closest."""
    while (found := connected_components(graph, directed=False))[0] > 1:
        ties = []
        for piece in np.bincount(found[1]).argsort(kind="stable")[:-1]:
            own, rest = np.flatnonzero(found[1] == piece), np.flatnonzero(found[1] != piece)
            gaps, nearest = KDTree(points[rest]).query(points[own])
            ties.append((own[gaps.argmin()], rest[nearest[gaps.argmin()]]))
        graph = graph.maximum(_graph(points, *np.transpose(ties)))
    return graph
