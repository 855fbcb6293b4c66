"""visiPAM on shapes, as published: DGCNN features, KMeans++ parts, PAM, and a read-out for each marker."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from visipam import cache
from visipam.cache.memory import Memo
from visipam.errors import UserError
from visipam.models.card import Card, Factory, Task
from visipam.models.clouds.parts import Cloud, Divider
from visipam.models.clouds.readout import copy_offset, keep_distances
from visipam.models.photos import PaperParts
from visipam.models.protocol import Explanation, Prediction, Problem
from visipam.models.settings import ALPHA, Number, PointEncoder, parts_up_to
from visipam.progress import Progress, silent
from visipam.stimuli.shape import Shape
from visipam.vision.dgcnn_weights import DgcnnWeights

if TYPE_CHECKING:
    from visipam.mapping.graph import Graph, Relation
    from visipam.mapping.pam import Mapping

PARTS = parts_up_to(64)
SEED = Number("Seed", "The division into parts starts at random.", 0, 2**32 - 1, 1, (0, 1, 2, 3, 4), "seed {}")
DGCNN = PointEncoder(
    "DGCNN weights",
    "A file of DGCNN weights in place of the bundled ones, or 'published' to download the papers' own.",
    network="DGCNN",
)
_BATCH = 256


@dataclass(frozen=True)
class Recipe:
    """A paper's settings, then the ones that the papers leave open."""

    relations: tuple[Relation, ...]
    alpha: float
    iterations: int
    bistochastic: bool
    readout: Literal["offset", "distances"]
    form: Literal["printed", "nodes", "gradient"] = "printed"
    beta: float = 0.1
    beta_step: float = 0.01
    restarts: int = 10
    directed: bool = True
    equalised: bool = True


RECIPES = {
    2022: Recipe(("angles",), alpha=0.5, iterations=500, bistochastic=False, readout="offset"),
    2023: Recipe(("angles", "differences"), alpha=0.9, iterations=200, bistochastic=True, readout="distances"),
}


@dataclass(frozen=True, eq=False)
class _Matched:
    """Two shapes' parts, and each source part's target part."""

    source: Cloud
    target: Cloud
    match: np.ndarray


_recent = Memo[_Matched]()


class CloudModel:
    """The recipe of a `year`. Further keywords replace fields of its `Recipe`; `dgcnn` names a file of weights."""

    def __init__(
        self,
        year: int,
        *,
        alpha: Annotated[float | None, ALPHA] = None,
        parts: Annotated[int, PARTS] = 8,
        seed: Annotated[int, SEED] = 0,
        dgcnn: Annotated[str | Path | None, DGCNN] = None,
        **changes: Any,
    ) -> None:
        self.alpha = RECIPES[year].alpha if alpha is None else alpha
        self.recipe = replace(RECIPES[year], alpha=self.alpha, **changes)
        parts, seed = int(PARTS.checked("parts", parts)), int(SEED.checked("seed", seed))
        self._divider = Divider(DgcnnWeights.read(dgcnn), parts, seed, self.recipe.restarts)

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        keys = [self._key(problem) for problem in problems]
        pairs = self._pairs(dict(zip(keys, problems, strict=True)), progress)
        return [self._read_out(pairs[key], problem) for key, problem in zip(keys, problems, strict=True)]

    def explain(self, problem: Problem) -> Explanation:
        key = self._key(problem)
        pair = self._pairs({key: problem}, silent)[key]

        def trace() -> cache.Arrays:
            solved = self._solve([(pair.source, pair.target)], trace=True)
            assert solved.history is not None
            return {"similarity": solved.node_similarity[0].numpy(), "history": solved.history[:, 0].numpy()}

        traced = cache.cached("annealing", key, trace)
        history = traced["history"]
        return Explanation(pair.source, pair.target, traced["similarity"], history[-1], history, pair.match)

    def _key(self, problem: Problem) -> str:
        shapes = [self._divider.key(shape) for shape in _shapes(problem)]
        return cache.digest(shapes, self.recipe)

    def _pairs(self, problems: dict[str, Problem], progress: Progress) -> dict[str, _Matched]:
        """Each problem's pair: from memory, else from the disk, else solved along with the other new ones."""
        pairs = {key: pair for key in problems if (pair := _recent.find(key))}
        missing = {key: _shapes(problem) for key, problem in problems.items() if key not in pairs}
        shapes = {shape.digest: shape for shape in chain.from_iterable(missing.values())}
        clouds = {}
        for done, (digest, shape) in enumerate(shapes.items()):
            progress(0.9 * done / len(shapes), "Finding parts")
            clouds[digest] = self._divider.divide(shape)
        sides = {key: (clouds[source.digest], clouds[target.digest]) for key, (source, target) in missing.items()}
        matches = {key: stored["match"] for key in sides if (stored := cache.load("match", key))}
        new = [key for key in sides if key not in matches]
        for start in range(0, len(new), _BATCH):
            progress(0.9 + 0.1 * start / len(new), "Mapping parts")
            batch = new[start : start + _BATCH]
            for key, match in zip(batch, self._solve([sides[key] for key in batch]).strongest_target(), strict=True):
                matches[key] = match[: len(sides[key][0].nodes)]
                cache.store("match", key, {"match": matches[key]})
        pairs |= {key: _Matched(*sides[key], match) for key, match in matches.items()}
        for key, pair in pairs.items():
            _recent.keep(key, pair)
        return pairs

    def _solve(self, sides: Sequence[tuple[Cloud, Cloud]], trace: bool = False) -> Mapping:
        """In float64: the papers' schedule leaves the mapping so near to uniform that rounding could reorder it."""
        from visipam.mapping.graph import Graph
        from visipam.mapping.pam import Schedule, pam

        recipe = self.recipe
        sources, targets = (Graph.stack([self._graph(cloud) for cloud in side]) for side in zip(*sides, strict=True))
        schedule = Schedule(recipe.iterations, recipe.beta, recipe.beta_step, recipe.form)
        return pam(sources, targets, recipe.alpha, schedule, bistochastic=recipe.bistochastic, trace=trace)

    def _graph(self, cloud: Cloud) -> Graph:
        from visipam.mapping.graph import Graph

        return Graph.from_positions(cloud.nodes, cloud.centres, cloud.points.mean(0), self.recipe.relations)

    def _read_out(self, pair: _Matched, problem: Problem) -> Prediction:
        markers = problem.markers.points
        if markers is None:
            raise UserError("Markers on a shape need 3D points: make them with View.at_points or View.at_pixels.")
        if self.recipe.readout == "offset":
            points = copy_offset(pair.source, pair.target, pair.match, markers)
        else:
            reading = {"directed": self.recipe.directed, "equalised": self.recipe.equalised}
            points = keep_distances(pair.source, pair.target, pair.match, markers, **reading)
        return Prediction(problem.target.at_points(points))


def _shapes(problem: Problem) -> tuple[Shape, Shape]:
    if problem.source.shape is None or problem.target.shape is None:
        raise UserError("This model maps between two shapes, not pictures.")
    return problem.source.shape, problem.target.shape


_ON_PICTURES: dict[int, dict[Task, Factory]] = {2022: {"parts": PaperParts}}
CARDS = [
    Card(
        f"visipam-{year}{suffix}",
        f"The recipe of Webb et al. ({year}){words}",
        {"shapes": partial(CloudModel, year), **_ON_PICTURES.get(year, {})},
        fixed,
    )
    for year in RECIPES
    for suffix, words, fixed in (
        ("", "", {}),
        ("-nodes", ", nodes only", {"alpha": 1.0}),
        ("-edges", ", edges only", {"alpha": 0.0}),
    )
]
