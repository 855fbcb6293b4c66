"""Trains the DGCNN to segment parts, and scores it on shapes that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from visipam.datasets.segmented import Segmented
from visipam.device import device, fastest_dtype
from visipam.errors import UserError
from visipam.progress import Progress, silent
from visipam.vision import dgcnn

HELD_OUT_SHARE = 0.1
STAGES = ((0.7, 256, 16), (0.95, 512, 8), (1.0, 1024, 8))
"""Until this share of the steps: points a shape, and shapes a batch. Sparse clouds are far cheaper to learn from."""
STRETCH = 1.7
"""Each axis is scaled by up to this factor, either way."""


class Segmenter(nn.Module):
    """A DGCNN and a small head, which sees a point's feature and a summary of the whole shape."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.encoder = dgcnn.DGCNN()
        self.summary = dgcnn.Layer(dgcnn.FEATURES, 128)
        self.head = nn.Sequential(dgcnn.Layer(dgcnn.FEATURES + 128, 128), nn.Linear(128, classes))

    def forward(self, points: Tensor, allowed: Tensor) -> Tensor:
        """(B, N, 3) points to (B, N, C) logits, among the (B, C) classes of each shape's category."""
        features = self.encoder(dgcnn.to_unit_sphere(points))
        whole = self.summary(features).max(1, keepdim=True).values.expand(-1, points.shape[1], -1)
        return self.head(torch.cat([features, whole], -1)).float().masked_fill(~allowed[:, None], -torch.inf)


@dataclass(frozen=True, eq=False)
class Trained:
    """`scores` has a row for each held-out shape: `category`, `miou`."""

    encoder: dgcnn.DGCNN
    scores: pd.DataFrame


def mean_iou(predicted: np.ndarray, true: np.ndarray) -> float:
    """One shape's intersection over union, averaged over the parts that occur in either labelling."""
    parts = np.union1d(predicted, true)[:, None]
    said, real = predicted == parts, true == parts
    return float(((said & real).sum(1) / (said | real).sum(1)).mean())


def train(clouds: Sequence[Segmented], steps: int, seed: int, progress: Progress = silent) -> Trained:
    """Learn from nine tenths of the clouds, and score on the last tenth. With no steps, the weights stay random."""
    if len(clouds) < 10:
        raise UserError(f"Training needs at least 10 shapes, not {len(clouds)}.")
    points, labels, allowed = _tensors(clouds)
    split = len(clouds) - round(HELD_OUT_SHARE * len(clouds))
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = Segmenter(allowed.shape[1]).to(device())
        if steps:
            _fit(network, points[:split], labels[:split], allowed[:split], steps, progress)
    network.eval()
    scores = []
    for index in range(split, len(clouds)):
        progress((index - split) / (len(clouds) - split), "Scoring held-out shapes")
        with torch.inference_mode():
            predicted = network(points[index, None], allowed[index, None])[0].argmax(-1)
        scores.append((clouds[index].category, mean_iou(predicted.cpu().numpy(), labels[index].cpu().numpy())))
    return Trained(network.encoder, pd.DataFrame(scores, columns=["category", "miou"]))


def _tensors(clouds: Sequence[Segmented]) -> tuple[Tensor, Tensor, Tensor]:
    """(S, N, 3) points, their (S, N) classes, and the (S, C) classes of each shape's category."""
    classes = sorted({(cloud.category, part) for cloud in clouds for part in np.unique(cloud.parts)})
    categories, parts = np.array(classes).T
    allowed = np.array([categories == cloud.category for cloud in clouds])
    labels = [own.argmax() + np.searchsorted(parts[own], c.parts) for c, own in zip(clouds, allowed, strict=True)]
    points = np.array([cloud.points for cloud in clouds], dtype=np.float32)
    return (
        dgcnn.to_unit_sphere(torch.as_tensor(points, device=device())),
        torch.as_tensor(np.array(labels), device=device()),
        torch.as_tensor(allowed, device=device()),
    )


def _fit(network: Segmenter, points: Tensor, labels: Tensor, allowed: Tensor, steps: int, progress: Progress) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    for step in range(steps):
        progress(step / steps, "Training")
        optimiser.param_groups[0]["lr"] = 6e-3 * min((step + 1) / 50, 1 - step / steps)
        size, batch = next((size, batch) for until, size, batch in STAGES if step < until * steps)
        shapes, kept = torch.randint(len(points), (batch, 1)), torch.randperm(points.shape[1])[:size]
        stretch = STRETCH ** (2 * torch.rand(batch, 1, 3) - 1)
        jitter = 0.005 * torch.randn(batch, len(kept), 3)
        with torch.autocast(points.device.type, torch.bfloat16, enabled=fastest_dtype(points.device) == torch.bfloat16):
            logits = network(points[shapes, kept] * stretch.to(points) + jitter.to(points), allowed[shapes[:, 0]])
        optimiser.zero_grad()
        functional.cross_entropy(logits.flatten(0, 1), labels[shapes, kept].flatten()).backward()
        optimiser.step()
