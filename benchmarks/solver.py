"""Our solvers beside pygmtools and POT: time, peak memory and accuracy on the same problems, with the same threads.

Run: python benchmarks/solver.py [--threads N] [--only WORD]. VISIPAM_DEVICE picks the device, and VISIPAM_DATA adds
graphs of real photos. A peer that isn't installed is skipped; nothing else needs more than torch and scikit-learn.

Each solver is handed single graphs in the form that it takes (edge vectors, or distances), and is timed on all that it
does with a pair. Each runs in a process of its own, whose peak memory includes the libraries. Accuracy is given at
α = 0.5, and at the α that does best for that solver on other problems of the same kind.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from markdown_tables import table
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits
from torch.nn.functional import normalize

from visipam import Graph, pam
from visipam.device import device
from visipam.mapping.pam import SOLVERS

ALPHAS = (0.1, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9)
Solver = Callable[[float], np.ndarray]
"""From α to (B, N, K) mappings."""


class Problems(NamedTuple):
    """The source's and the target's nodes and positions, and each target's true source, or ≥ N if it has none."""

    nodes: tuple[np.ndarray, np.ndarray]
    positions: tuple[np.ndarray, np.ndarray]
    origin: np.ndarray

    def graphs(self) -> list[Graph]:
        tensors = ([torch.tensor(array).to(device(), torch.float32) for array in side] for side in self[:2])
        return [Graph.from_positions(*side) for side in zip(*tensors, strict=True)]

    def distances(self) -> list[np.ndarray]:
        """(B, N, N) for each side, with each axis scaled to its range."""
        return [np.array([cdist(*[one / np.ptp(one, axis=0)] * 2) for one in side]) for side in self.positions]

    def accuracy(self, mappings: np.ndarray) -> float:
        return float((mappings.argmax(1) == self.origin)[self.origin < mappings.shape[1]].mean())


def planted(
    seed: int, batch: int, n: int, spare: int = 0, space: int = 2, jitter: float = 0.08, noise: float = 2.5
) -> Problems:
    """Uniform positions and 64 normal features, and a shuffled copy with Gaussian noise and any spare nodes."""
    rng = np.random.default_rng(seed)
    nodes, positions = rng.normal(size=(batch, n + spare, 64)), rng.random((batch, n + spare, space))
    origin = rng.random((batch, n + spare)).argsort()

    def with_copy(values: np.ndarray, deviation: float) -> tuple[np.ndarray, np.ndarray]:
        return values[:, :n], rng.normal(np.take_along_axis(values, origin[..., None], 1), deviation)

    return Problems(with_copy(nodes, noise), with_copy(positions, jitter), origin)


def photos(seed: int, batch: int = 256, n: int = 10) -> Problems:
    """`n` shared keypoints of two Animal-Pose cats or horses. Seeds 0 and 1 draw on different animals."""
    from visipam.datasets.photos import read_instances
    from visipam.models.photos.description import CloseUp
    from visipam.vision.pictures import load_encoder

    rng, encoder = np.random.default_rng(seed), load_encoder()
    animals = read_instances(Path(os.environ["VISIPAM_DATA"], "photos", "animal-pose"))
    animals = [
        one for one in animals if one.category in ("cat", "horse") and len(one.names) > n and min(one.size) >= 64
    ]
    animals = animals[seed::2][:24]
    features = {one: CloseUp.describe(one.picture(), one.points, encoder).features.numpy() for one in animals}
    pairs = [
        (a, b, shared)
        for a, b in permutations(animals, 2)
        if a.photo != b.photo and a.category == b.category and len(shared := sorted({*a.names} & {*b.names})) >= n
    ]
    origin, nodes, positions = rng.random((batch, n)).argsort(), [], []
    for order, index in zip(origin, rng.integers(len(pairs), size=batch), strict=True):
        *both, shared = pairs[index]
        names = rng.choice(shared, n, replace=False)
        for one, listed in zip(both, (names, names[order]), strict=True):
            rows = [one.names.index(name) for name in listed]
            nodes.append(features[one][rows] - features[one][rows].mean(0))
            positions.append(one.points[rows])
    sides = [(np.array(values[::2]), np.array(values[1::2])) for values in (nodes, positions)]
    return Problems(sides[0], sides[1], origin)


def ours(solver: str, problems: Problems) -> Solver:
    source, target = problems.graphs()
    return lambda alpha: pam(source, target, alpha, SOLVERS[solver]).mapping.cpu().numpy()


def ours_on_distances(problems: Problems) -> Solver:
    """What POT is told, as edges: the cosine of two of them is cos(2 · the difference of their distances)."""
    source, target = (
        Graph(graph.nodes, torch.tensor(np.stack([np.cos(2 * apart), np.sin(2 * apart)], -1)).to(graph.nodes))
        for graph, apart in zip(problems.graphs(), problems.distances(), strict=True)
    )
    return lambda alpha: pam(source, target, alpha).mapping.cpu().numpy()


def _unit_edges(graph: Graph) -> torch.Tensor:
    return normalize(graph.edges, dim=-1) * (1 - torch.eye(graph.edges.shape[1]).to(graph.edges))[..., None]


def _node_similarity(source: Graph, target: Graph) -> torch.Tensor:
    return normalize(source.nodes, dim=-1) @ normalize(target.nodes, dim=-1).mT


def pygmtools(name: str, problems: Problems) -> Solver:
    """Its default settings on its torch back end, on the affinity matrix of the objective that ours climbs."""
    import pygmtools as peer

    peer.set_backend("pytorch")
    source, target = problems.graphs()
    batch, n, k = len(source.nodes), source.nodes.shape[1], target.nodes.shape[1]
    sizes = [torch.full((batch,), size, device=device()) for size in (n, k)]

    def solve(alpha: float) -> np.ndarray:
        edges = _unit_edges(source) * (1 - alpha) / (2 * (n - 1)), _unit_edges(target)
        affinity = torch.einsum("bijd,bkld->bkilj", *edges).reshape(batch, n * k, n * k)
        affinity.diagonal(dim1=1, dim2=2).copy_(alpha * _node_similarity(target, source).flatten(1))
        found = getattr(peer, name)(affinity, *sizes)
        return (found if name == "ipfp" else peer.hungarian(found)).cpu().numpy()

    return solve


def pot(problems: Problems) -> Solver:
    """Fused Gromov-Wasserstein on the distances, with cosine distance between nodes."""
    from ot.gromov import fused_gromov_wasserstein

    source, target = problems.graphs()
    distances = problems.distances()

    def solve(alpha: float) -> np.ndarray:
        each = zip((1 - _node_similarity(source, target)).double().cpu().numpy(), *distances, strict=True)
        return np.array([fused_gromov_wasserstein(*one, alpha=1 - alpha, symmetric=True) for one in each])

    return solve


def numpy_loop(problems: Problems) -> Solver:
    """Algorithm 1, a problem at a time, with the edge term as one product with a dense matrix."""
    source, target = problems.graphs()

    def one(alpha: float, nodes: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        n, k = nodes.shape
        edges = np.einsum("ijd,kld->ikjl", a, b, optimize=True).reshape(n * k, n * k)
        edges, nodes = (edges + edges.T) * ((1 - alpha) / (2 * (n - 1))), alpha * nodes
        m = np.full((n, k), 1 / n)
        for beta in SOLVERS["paper"].betas():
            m = np.exp(beta * m * (nodes + (edges @ m.ravel()).reshape(n, k)))
            m /= m.sum(0)
            m /= m.sum(1, keepdims=True)
        return m

    def solve(alpha: float) -> np.ndarray:
        parts = (_node_similarity(source, target), _unit_edges(source), _unit_edges(target))
        return np.array(
            [one(alpha, *problem) for problem in zip(*(p.double().cpu().numpy() for p in parts), strict=True)]
        )

    return solve


CONTENDERS: dict[str, tuple[str, Callable[[Problems], Solver]]] = {
    "fast": ("visipam", partial(ours, "fast")),
    "paper": ("visipam", partial(ours, "paper")),
    "NumPy loop": ("numpy", numpy_loop),
    "RRWM": ("pygmtools", partial(pygmtools, "rrwm")),
    "IPFP": ("pygmtools", partial(pygmtools, "ipfp")),
    "spectral": ("pygmtools", partial(pygmtools, "sm")),
    "POT": ("ot", pot),
    "fast, on POT's distances": ("visipam", ours_on_distances),
}
ON_DISTANCES = ("POT", "fast, on POT's distances")
PEERS = ("fast", "RRWM", "IPFP", "spectral", *ON_DISTANCES)


def cases() -> Iterator[tuple[str, Callable[[int], Problems], tuple[str, ...], bool]]:
    """A title, the problems for a seed, the contenders, and whether to look for each one's best α."""
    yield "N = 10, batch of 256", partial(planted, batch=256, n=10), PEERS, True
    yield "N = 50, batch of 8", partial(planted, batch=8, n=50), PEERS, True
    yield "N = 50, batch of 256", partial(planted, batch=256, n=50), ("fast", *ON_DISTANCES), True
    yield "N = 10, one problem", partial(planted, batch=1, n=10), PEERS, False
    yield "N = 1,000, one problem", partial(planted, batch=1, n=1000), ("fast",), False
    yield "Algorithm 1, N = 10, batch of 256", partial(planted, batch=256, n=10), ("paper", "NumPy loop"), False
    yield "3D, N = 20, batch of 32", partial(planted, batch=32, n=20, space=3, jitter=0.2, noise=4), PEERS, True
    yield "Useless nodes, N = 15, batch of 64", partial(planted, batch=64, n=15, jitter=0.05, noise=1e3), PEERS, True
    yield "8 spare targets, N = 10, batch of 64", partial(planted, batch=64, n=10, spare=8), PEERS[:4], True
    if os.environ.get("VISIPAM_DATA"):
        yield "Photos, N = 10, batch of 256", photos, PEERS, True


class Result(NamedTuple):
    seconds: float
    megabytes: float
    mappings: np.ndarray
    tuned: str


def measure(name: str, problems: Problems, others: Problems | None, options: argparse.Namespace) -> Result:
    """The time is the best of as many runs as fit in two seconds, and at least two."""
    prepare, clock = CONTENDERS[name][1], time.process_time if options.cpu_time else time.perf_counter
    solve, times = prepare(problems), list[float]()
    threadpool_limits(options.threads)
    torch.set_num_threads(options.threads)
    while sum(times) < 2 or len(times) < 2:
        start = clock()
        mappings = solve(0.5)
        times.append(clock() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    tuned = ""
    if others:
        trial = prepare(others)
        best = max(ALPHAS, key=lambda alpha: (others.accuracy(trial(alpha)), -abs(alpha - 0.6)))
        tuned = f" ({100 * problems.accuracy(solve(best)):.1f})"
    on_gpu = device().type == "cuda"
    return Result(min(times), (torch.cuda.max_memory_allocated() if on_gpu else peak) / 1e6, mappings, tuned)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--only", default="", help="run the cases whose title contains this")
    parser.add_argument("--cpu-time", action="store_true", help="processor time, for one thread on a busy machine")
    options = parser.parse_args()
    print(f"Device: {device()}. Threads: {options.threads}.", file=sys.stderr)
    times, scores = [], []
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch", "scipy.spatial"])
    for title, make, names, tune in cases():
        if options.only not in title:
            continue
        problems, others, results = make(0), make(1) if tune else None, list[Result]()
        times.append({"ms a problem": title})
        scores.append({"% right": title})
        for name in (name for name in names if find_spec(CONTENDERS[name][0])):
            with ProcessPoolExecutor(1, context) as process:
                results.append(found := process.submit(measure, name, problems, others, options).result())
            each, ratio = 1000 * found.seconds / len(found.mappings), found.seconds / results[0].seconds
            if name != "fast, on POT's distances":
                times[-1][name] = f"{each:.3g}" + f" ({ratio:.1f}×)" * (len(results) > 1)
            scores[-1][name] = f"{100 * problems.accuracy(found.mappings):.1f}{found.tuned}"
            print(f"{title}, {name}: {found.megabytes:.0f} MB at the peak", file=sys.stderr)
        if "NumPy loop" in names:
            assert np.allclose(results[0].mappings, results[1].mappings, atol=1e-3), "the mappings differ"
            print(f"{title}: {times[-1]['paper']} ms a problem, and a NumPy loop {times.pop()['NumPy loop']}.\n")
        if not tune:
            scores.pop()
    print(table(times), table(scores), sep="\n\n")


if __name__ == "__main__":
    main()
