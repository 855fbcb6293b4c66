"""Does comparing two examples make the model more relational, as it does children (Gentner and Namy, 1999)?

In each target the marked figure's twin has the other role. Prints the mean percent probability of the figure
in the marked role, and in brackets the number of items on which it wins.
"""

import functools

import numpy as np
from markdown_tables import table
from PIL.Image import Image

from visipam.models.engine import scenes
from visipam.models.engine.answers import ByReadings
from visipam.models.engine.pairs import Setup, Shown
from visipam.models.protocol import Problem
from visipam.stimuli.camera import Camera
from visipam.stimuli.objects import ANIMALS as KINDS
from visipam.stimuli.objects import BUILT_IN, built_in
from visipam.stimuli.scenes import Scene, cut_out
from visipam.stimuli.scenes.relations import RELATIONS, RelationName, arranged
from visipam.stimuli.view import Markers, Source, View

SIZE, CASTS, ALPHAS = (800, 600), 4, (0.3, 0.5, 0.7, 0.9)
SECOND = {
    "none": None,
    "the same two animals": (0, 1),
    "two other animals": (3, 4),
    "the same marked animal, with another": (3, 1),
}
"""The second example's figures, by their numbers in a cast. The first example has 0 and 1, and the target 1 and 2."""


@functools.cache
def image(name: str) -> Image:
    view = View.of(built_in(name).shape, Camera(90, 5))
    return cut_out(view.picture, np.isfinite(view.depth))


def scene(relation: RelationName, names: np.ndarray) -> Scene:
    images = [image(name) for name in names]
    figures = arranged(RELATIONS[relation], images, RELATIONS[relation].sizes, (0.5, 0.5), SIZE)
    return Scene(dict(zip(("other", "marked"), figures, strict=True)), SIZE)


def source(made: Scene) -> Source:
    return Source(View.of(made.picture), Markers(made.place("marked")[None]))


def problem(relation: RelationName, cast: np.ndarray, second: tuple[int, int] | None) -> tuple[Problem, np.ndarray]:
    """With the relational answer's pixel."""
    first, target = source(scene(relation, cast[[0, 1]])), scene(relation, cast[[1, 2]])
    more = (source(scene(relation, cast[list(second)])),) if second else ()
    return Problem(first.view, View.of(target.picture), first.markers, more), target.place("marked")


def relational(alpha: float, asked: Problem, right: np.ndarray) -> float:
    """The probability of the relational figure. Where a marker goes within a figure plays no part."""
    sources = [Source(asked.source, asked.markers), *asked.more_sources]
    shown = [Shown.of(Problem(each.view, asked.target, each.markers)) for each in sources]
    setup = Setup(alpha)
    alone = [scenes.answerer(each, setup, lambda pair: ByReadings(pair, pair.line_up(setup))) for each in shown]
    found = scenes.compared(alone, [each.markers for each in sources])[0]
    assert isinstance(found, scenes.Scene)
    return float(found.shares(asked.markers)[0] @ [each.holds(right[None])[0] for each in found.targets])


if __name__ == "__main__":
    animals, random = [name for name, (kind, _) in BUILT_IN.items() if kind in KINDS], np.random.default_rng(0)
    items = [(relation, random.permutation(animals)) for relation in list(RELATIONS)[:2] for _ in range(CASTS)]
    rows = []
    for words, second in SECOND.items():
        asked = [problem(*item, second) for item in items]
        shares = {alpha: np.array([relational(alpha, *each) for each in asked]) for alpha in ALPHAS}
        cells = {f"α {alpha}": f"{100 * own.mean():.0f} ({(own > 0.5).sum()})" for alpha, own in shares.items()}
        rows.append({"second example": words} | cells)
    print(table(rows))
