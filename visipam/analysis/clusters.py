"""Two readings of one marker: Hartigan's dip test finds them, and KMeans++ splits them."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import diptest
import numpy as np
import pandas as pd

from visipam.analysis.distances import MARKER

ALPHA = 0.05
FOLDS = 10
_RESTARTS = 10
_SAME_PLACE = 1e-4
_DRAWS = np.random.default_rng(0).random((2, _RESTARTS, 1))
"""The same random numbers for every marker, so that its clusters don't depend on the rest of the study."""


@dataclass(frozen=True, eq=False)
class Clusters:
    nearest: pd.DataFrame
    """For each placement: its `cluster`, and the `distance` to that cluster's centre."""
    centres: pd.DataFrame
    """`item`, `marker`, `cluster` (the larger first), `x`, `y`, `placements`, and the dip test's `p`."""

    def centres_of(self, item: str, marker: str) -> np.ndarray:
        """(K, 2), with no rows where nobody placed the marker."""
        return self._places.get((item, marker), np.empty((0, 2)))

    @cached_property
    def _places(self) -> dict:
        places = self.centres[["x", "y"]].to_numpy()
        return {key: places[rows] for key, rows in self.centres.groupby(MARKER).indices.items()}


def dip_p(points: np.ndarray) -> float:
    """The p of Hartigan's dip test along the first principal axis of (N, 2) points. Under four points it is 1."""
    if len(points) < 4:
        return 1.0
    centred = points - points.mean(0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    with warnings.catch_warnings(action="ignore"):  # it warns past its table's largest sample
        return float(diptest.diptest(along)[1])


def two_means(points: np.ndarray) -> np.ndarray:
    """(2, 2) centres of (N, 2) points, the larger cluster first: the best of ten KMeans++ starts, run side by side.

    Cross-validation fits thousands of these, each too small to be worth a call to scikit-learn.
    """
    points = points[np.lexsort(points.T)]
    if np.ptp(points, axis=0).max() < _SAME_PLACE:
        return points[[0, 0]]
    first = points[(_DRAWS[0, :, 0] * len(points)).astype(int)]
    reach = ((points - first[:, None]) ** 2).sum(-1).cumsum(1)
    second = points[(reach <= _DRAWS[1] * reach[:, -1:]).sum(1)]
    total, side = points.sum(0), None
    for _ in range(100):
        previous, side = side, (second - first) @ points.T > ((second**2 - first**2).sum(1, keepdims=True) / 2)
        if previous is not None and (side == previous).all():
            break
        count, sums = side.sum(1, keepdims=True), side @ points
        first, second = (total - sums) / (len(points) - count), sums / count
    best = np.argmax(count * (len(points) - count) * ((first - second) ** 2).sum(1, keepdims=True))
    return np.stack([first[best], second[best]])[:: -1 if 2 * count[best, 0] > len(points) else 1]


def find(placements: pd.DataFrame, tested: pd.Series | None = None) -> Clusters:
    """Split each marker whose dip test is significant. `tested` marks the placements whose markers may be split."""
    points = placements[["x", "y"]].to_numpy(float)
    allowed = np.ones(len(points), bool) if tested is None else tested.to_numpy(bool)
    cluster, distance, rows = np.zeros(len(points), int), np.zeros(len(points)), []
    for key, index in placements.groupby(MARKER, sort=False).indices.items():
        own = points[index]
        p = dip_p(own) if allowed[index[0]] else np.nan
        centres = two_means(own) if p < ALPHA else own.mean(0, keepdims=True)
        gaps = np.linalg.norm(own[:, None] - centres, axis=-1)
        cluster[index], distance[index] = gaps.argmin(1), gaps.min(1)
        rows += [(*key, number, x, y, (cluster[index] == number).sum(), p) for number, (x, y) in enumerate(centres)]
    return Clusters(
        pd.DataFrame({"cluster": cluster, "distance": distance}, placements.index),
        pd.DataFrame(rows, columns=[*MARKER, "cluster", "x", "y", "placements", "p"]),
    )


def held_out(placements: pd.DataFrame, samples: pd.Series) -> pd.DataFrame:
    """Each placement's distance to the `mean`, and to the nearest of the `clusters`, of others in its sample.

    Participants are dealt into ten folds. The dip test, the split and the centres all come from the other nine. A
    placement whose marker nobody in them placed gets no distance.
    """
    points = placements[["x", "y"]].to_numpy(float)
    folds = pd.factorize(placements["participant"], sort=True)[0] % FOLDS
    distances = np.full((len(points), 2), np.nan)
    for index in placements.groupby(samples, sort=False).indices.values():
        for fold in np.unique(folds[index]):
            left_out, others = index[folds[index] == fold], points[index[folds[index] != fold]]
            if len(others):
                mean = others.mean(0, keepdims=True)
                centres = np.vstack([mean, two_means(others) if dip_p(others) < ALPHA else mean])
                gaps = np.linalg.norm(points[left_out, None] - centres, axis=-1)
                distances[left_out, 0], distances[left_out, 1] = gaps[:, 0], gaps[:, 1:].min(1)
    return pd.DataFrame(distances, placements.index, ["mean", "clusters"])
