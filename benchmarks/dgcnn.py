"""Our DGCNN beside the usual gather-then-convolve form, with the same weights: time, and how far the features differ.

python benchmarks/dgcnn.py [--batch B] [--repeats R]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from markdown_tables import header, row
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from visipam.device import device
from visipam.vision import dgcnn
from visipam.vision.dgcnn_weights import DgcnnWeights


def gather_edges(x: Tensor) -> Tensor:
    """(B, C, N) points to the (B, 2C, N, k) edges [neighbour − centre, centre]."""
    points = x.mT.contiguous()
    squares = (points**2).sum(2, keepdim=True)
    index = (2 * points @ x - squares - squares.mT).topk(dgcnn.NEIGHBOURS).indices
    neighbours = points[torch.arange(len(x), device=x.device)[:, None, None], index]
    centres = points[:, :, None].expand_as(neighbours)
    return torch.cat([neighbours - centres, centres], 3).permute(0, 3, 1, 2).contiguous()


def convolution(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2))


class UsualTransform(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2 = convolution(6, 64), convolution(64, 128)
        self.conv3 = nn.Sequential(nn.Conv1d(128, 1024, 1, bias=False), nn.BatchNorm1d(1024), nn.LeakyReLU(0.2))
        self.linear1, self.bn3 = nn.Linear(1024, 512, bias=False), nn.BatchNorm1d(512)
        self.linear2, self.bn4 = nn.Linear(512, 256, bias=False), nn.BatchNorm1d(256)
        self.transform = nn.Linear(256, 9)

    def forward(self, points: Tensor) -> Tensor:
        x = self.conv3(self.conv2(self.conv1(gather_edges(points.mT))).amax(3)).amax(2)
        x = leaky_relu(self.bn4(self.linear2(leaky_relu(self.bn3(self.linear1(x)), 0.2))), 0.2)
        return points @ self.transform(x).view(-1, 3, 3)


class Usual(nn.Module):
    """The network as it is usually written, with the keys of the authors' checkpoint."""

    def __init__(self) -> None:
        super().__init__()
        self.transform_net = UsualTransform()
        self.conv1, self.conv2 = convolution(6, 64), convolution(64, 64)
        self.conv3, self.conv4 = convolution(128, 64), convolution(64, 64)
        self.conv5 = convolution(128, 64)

    def trunk(self, points: Tensor) -> Tensor:
        x = self.conv2(self.conv1(gather_edges(points.mT))).amax(3)
        x = self.conv4(self.conv3(gather_edges(x))).amax(3)
        return self.conv5(gather_edges(x)).amax(3).mT

    def forward(self, points: Tensor) -> Tensor:
        return self.trunk(self.transform_net(points))


def random_checkpoint(path: Path) -> Usual:
    """Writes random weights as the authors stored theirs. Some norms have negative scales, as trained ones do."""
    torch.manual_seed(0)
    network = Usual().eval()
    for key, value in network.state_dict().items():
        if value.ndim > 1:
            nn.init.kaiming_normal_(value)
        elif key.endswith("running_var"):
            value.uniform_(0.5, 2)
        elif value.ndim == 1:
            value.normal_(0, 1 if key.endswith("weight") else 0.1)
    state = {f"module.{key}": value for key, value in network.state_dict().items()}
    torch.save(state, path, _use_new_zipfile_serialization=False)
    return network


def best_time(run: Callable[[], Tensor], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run().sum().item()  # waits for a GPU
        times.append(time.perf_counter() - start)
    return min(times)


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    torch.backends.cudnn.allow_tf32 = False  # both forms in float32
    with tempfile.TemporaryDirectory() as folder:
        usual = random_checkpoint(Path(folder) / "model.t7").to(device())
        ours = DgcnnWeights.read(Path(folder) / "model.t7").network().to(device())
    surface = nn.functional.normalize(torch.randn(options.batch, dgcnn.POINTS, 3), dim=2)
    points = (surface * torch.tensor([0.4, 0.7, 1.0])).to(device())
    print(header(f"DGCNN, {dgcnn.POINTS:,} points", "ours (ms)", "gather, then convolve", "ratio", "median difference"))
    forms: dict[str, tuple[Callable[[Tensor], Tensor], ...]] = {
        "trunk (as the bundled weights)": (usual.trunk, ours.trunk),
        "with the spatial transformer": (usual, ours),
    }
    for name, (slow, fast) in forms.items():
        expected = slow(points)
        gap = (fast(points) - expected).norm(dim=2) / expected.norm(dim=2)
        theirs, own = (1e3 * best_time(partial(f, points), options.repeats) / options.batch for f in (slow, fast))
        print(row(name, f"{own:.1f}", f"{theirs:.1f}", f"{theirs / own:.1f}", f"{gap.median():.0e}"))


if __name__ == "__main__":
    main()
