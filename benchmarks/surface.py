"""`visipam-surface`: its speed beside pyFM, what its relations add, and how it copes with damaged targets.

Run: python benchmarks/surface.py speed|solver|edges|damage [--watertight FOLDER] [--pairs N] [--development].
`speed` reads PSB meshes of about 20,000 faces from VISIPAM_DATA, or makes its own, and starts from an empty cache
with the encoder loaded. `solver` sets solvers on the graphs that the model builds. The others score landmarks.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from markdown_tables import table, within
from scipy.spatial import ConvexHull, KDTree

import visipam
from visipam import Shape, paths
from visipam.datasets import watertight
from visipam.evaluation.benchmarks import shapes_landmarks as landmarks
from visipam.evaluation.benchmarks.shapes import turned
from visipam.evaluation.benchmarks.shapes_pyfm import vertex_map
from visipam.models.engine.readings import Asked, align_all, line_up
from visipam.models.engine.shapes import describe
from visipam.models.engine.sites import NODES, Sites
from visipam.models.surface import SurfaceModel
from visipam.vision import picture_weights

ABLATIONS = {"the whole model": 0.5, "appearance alone (α = 1)": 1.0, "relations alone (α = 0)": 0.0}


def edges(pairs: list[watertight.Pair]) -> None:
    rows = {
        name: landmarks.summary(pairs, landmarks.errors(SurfaceModel(alpha), pairs)).iloc[-1]
        for name, alpha in ABLATIONS.items()
    }
    print(table([{name: within(row["error"], row["low"], row["high"], 3) for name, row in rows.items()}]))


def damaged(shape: Shape, how: str, seed: int) -> Shape:
    import trimesh

    mesh, rng = trimesh.Trimesh(shape.vertices, shape.faces, process=False), np.random.default_rng(seed)

    def lowest(values: np.ndarray, share: float) -> np.ndarray:
        """The faces with the lowest values, up to a share of the area."""
        order = values.argsort()
        return (mesh.area_faces[order].cumsum() < share * mesh.area)[order.argsort()]

    if how == "a cloud of 2,500 points":
        return Shape(np.array(trimesh.sample.sample_surface(mesh, 2500, seed=seed)[0]))
    if how == "a quarter cut off":
        return shape.part(lowest(mesh.triangles_center @ rng.normal(size=3), 0.75))
    if how == "one side alone":
        return shape.part(lowest(mesh.face_normals @ rng.normal(size=3), 0.55))
    holes = KDTree(rng.choice(mesh.triangles_center, 25)).query(mesh.triangles_center)[0]
    return Shape(rng.normal(shape.vertices, 0.002 * mesh.scale), mesh.faces[~lowest(holes, 0.15)])


def damage(pairs: list[watertight.Pair]) -> None:
    """Landmarks that the damage removed are not scored."""
    found = {}
    for how in ("a cloud of 2,500 points", "holes and noise", "a quarter cut off", "one side alone"):
        errors = []
        for pair in pairs:
            (source, starts), (whole, ends) = watertight.read(pair.source), watertight.read(pair.target)
            target = damaged(whole, how, int(pair.target.stem))
            left = KDTree(whole.to_canonical(target.vertices)).query(whole.canonical_vertices[ends])[0] < 0.025
            misses = landmarks.misses(whole, ends, line_up(source, target).carry(source.vertices[starts]))
            errors.append(misses[left].mean() if left.any() else np.nan)
        found[how] = f"{np.nanmean(errors):.3f}"
    print(table([found]))


def limbed(seed: int) -> Shape:
    """A ball of about 20,000 faces, drawn out in six directions."""
    points = np.random.default_rng(seed).normal(size=(10_000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    radii = 1 + 3 * np.exp(30 * (points @ points[:6].T - 1)).max(1, keepdims=True)
    return Shape(points * radii, ConvexHull(points).simplices)


def speed(clock: Callable[[], float]) -> None:
    def timed(work: Callable[[], object]) -> float:
        start = clock()
        work()
        return clock() - start

    data, encoder = paths.reference_data(), picture_weights.fetch().file.parent
    if data and find_spec("trimesh"):
        meshes = [visipam.load(file) for file in sorted(data.glob("shapes/psb*/*/*.off"))]
        shapes = [mesh for mesh in meshes if isinstance(mesh, Shape)]
        shapes = sorted(shapes, key=lambda mesh: abs(len(np.asarray(mesh.faces)) - 20_000))[:11]
    else:
        print("On made-up shapes with limbs.")
        shapes = [limbed(seed) for seed in range(11)]
    with tempfile.TemporaryDirectory() as os.environ["VISIPAM_HOME"]:
        carry = partial(visipam.map_markers, encoder=encoder)
        carry(shapes[9], shapes[10], shapes[9].vertices[:1])
        rows = []
        for source, target, another in zip(shapes[0:9:3], shapes[1:9:3], shapes[2:9:3], strict=True):
            few, many = source.vertices[:20], np.resize(source.vertices, (10_000, 3))
            row = {
                "a new pair": timed(partial(carry, source, target, few)),
                "then 10,000 markers": timed(partial(carry, source, target, many)),
                "another target": timed(partial(carry, source, another, few)),
            }
            rows.append(
                row | ({"pyFM, a new pair": timed(partial(vertex_map, source, target))} if find_spec("pyFM") else {})
            )
    print(table([{f"{name} (s)": f"{value:.2f}" for name, value in pd.DataFrame(rows).median().items()}]))


def solver(clock: Callable[[], float]) -> None:
    """On the 200-node graphs of built-in animals, each target turned at random, with one read-out for all."""

    from visipam.stimuli.objects import built_in

    def readings(a: Sites, b: Sites) -> np.ndarray:
        return align_all([Asked(replace(a, digest=""), b)])[0].readings[0].history[-1]

    def once(a: Sites, b: Sites) -> np.ndarray:
        angles = [1.5 * np.sqrt(each.distances[:, :NODES]) for each in (a, b)]
        edges = (np.stack([np.cos(each), np.sin(each)], 2) for each in angles)
        return (
            visipam.pam(*map(visipam.Graph, (a.look[:NODES], b.look[:NODES]), edges), alpha=0.2).mapping.cpu().numpy()
        )

    def pot(a: Sites, b: Sites) -> np.ndarray:
        from ot.gromov import fused_gromov_wasserstein

        distances = (each.distances[:, :NODES].astype(float) for each in (a, b))
        unlike = 1 - (a.look[:NODES] @ b.look[:NODES].T).astype(float)
        return fused_gromov_wasserstein(unlike, *distances, alpha=0.5, symmetric=True)

    animals = [built_in(name) for name in ("Horse", "Cat", "Cow", "Dog", "Giraffe", "Pig")]
    solvers = {"fast, from all starts, with local motions": readings, "fast, once": once}
    rows = []
    for source, target in permutations(animals, 2):
        copy, turn = turned(target.shape, 0)
        a, b, names = describe(source.shape), describe(copy), sorted({*source.keypoints} & {*target.keypoints})
        starts, ends = (np.array([each.keypoints[name] for name in names]) for each in (source, target))
        best = align_all([Asked(a, b)])[0].readings[0]
        for name, solve in (solvers | ({"POT": pot} if find_spec("ot") else {})).items():
            start, mapping = clock(), solve(a, b)
            milliseconds = 1000 * (clock() - start)
            found = replace(best, history=mapping[None]).carry(starts) @ turn
            error = np.linalg.norm(target.shape.to_canonical(found) - target.shape.to_canonical(ends), axis=1).mean()
            rows.append({"solver": name, "ms": milliseconds, "keypoint error": error})
    means = pd.DataFrame(rows).groupby("solver", sort=False).agg({"ms": "median", "keypoint error": "mean"})
    print(table(means.round({"ms": 1, "keypoint error": 3}).reset_index().to_dict("records")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "solver", "edges", "damage"])
    parser.add_argument("--watertight", type=Path)
    parser.add_argument("--pairs", type=int, help="only the first so many of a kind")
    parser.add_argument("--development", action="store_true", help="the kinds on which settings were chosen")
    parser.add_argument("--cpu-time", action="store_true", help="processor time, for one thread on a busy machine")
    options = parser.parse_args()
    if options.what in ("speed", "solver"):
        (speed if options.what == "speed" else solver)(time.process_time if options.cpu_time else time.perf_counter)
    elif options.watertight is None:
        parser.error("name the folder of the Watertight meshes, with --watertight")
    else:
        kinds = watertight.DEVELOPMENT if options.development else watertight.REPORTED
        (edges if options.what == "edges" else damage)(watertight.pairs(options.watertight, kinds, options.pairs))


if __name__ == "__main__":
    main()
