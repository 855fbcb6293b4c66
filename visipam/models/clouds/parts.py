"""A shape's parts: KMeans++ clusters of its DGCNN point features, cached on disk."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from visipam import cache
from visipam.cache.memory import memoized
from visipam.device import device
from visipam.errors import UserError
from visipam.models.protocol import Parts
from visipam.stimuli.shape import Shape
from visipam.vision.dgcnn_weights import DgcnnWeights

if TYPE_CHECKING:
    from visipam.vision.dgcnn import DGCNN


@dataclass(frozen=True, eq=False)
class Cloud(Parts):
    """Parts with their points' (P, 64) `features`, and the (N, 64) mean feature of each part, which is its node."""

    features: np.ndarray
    nodes: np.ndarray


@dataclass(frozen=True)
class Divider:
    """Divides shapes into `parts` clusters, keeping the tightest of `restarts` runs of KMeans++."""

    weights: DgcnnWeights
    parts: int
    seed: int
    restarts: int

    def key(self, shape: Shape) -> str:
        """A hash of all that the shape's parts depend on."""
        return cache.digest(self._features_key(shape), self.parts, self.seed, self.restarts)

    def divide(self, shape: Shape) -> Cloud:
        encoded = cache.cached("dgcnn", self._features_key(shape), lambda: _encode(shape.points, self.weights))
        points, features = encoded["points"], encoded["features"]
        labels = cache.cached("parts", self.key(shape), lambda: {"labels": self._cluster(features)})["labels"]
        members = labels == np.arange(labels.max() + 1)[:, None]
        mean = members / members.sum(1, keepdims=True)
        return Cloud(points, labels, mean @ points, features, mean @ features)

    def _features_key(self, shape: Shape) -> tuple[str, ...]:
        return shape.digest, self.weights.digest

    def _cluster(self, features: np.ndarray) -> np.ndarray:
        from sklearn.cluster import KMeans

        if len(features) < self.parts:
            raise UserError(f"A shape of {len(features)} points can't be divided into {self.parts} parts.")
        labels = KMeans(self.parts, n_init=self.restarts, random_state=self.seed).fit_predict(features)
        return np.unique(labels, return_inverse=True)[1]


@memoized
def _network(weights: DgcnnWeights, where: str) -> DGCNN:
    return weights.network().to(where)


def _encode(points: np.ndarray, weights: DgcnnWeights) -> cache.Arrays:
    import torch

    from visipam.vision.dgcnn import to_unit_sphere

    network = _network(weights, str(device()))
    with torch.inference_mode():
        features = network(to_unit_sphere(torch.tensor(points[None], dtype=torch.float32, device=device())))
    return {"points": points, "features": features[0].cpu().numpy()}
