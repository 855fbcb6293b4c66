"""Does comparing two examples make the model more relational, as it does children (Gentner and Namy, 1999)?

In each target the marked figure's twin has the other role. Prints the percent of the density that lies on the figure
in the marked role, and in brackets how many answers do.
"""

import numpy as np
from markdown_tables import table

from visipam.models import registry
from visipam.models.protocol import Problem
from visipam.stimuli.camera import Camera
from visipam.stimuli.objects import ANIMALS as KINDS
from visipam.stimuli.objects import BUILT_IN, built_in
from visipam.stimuli.scenes import Scene, cut_out
from visipam.stimuli.scenes.relations import RELATIONS, arranged
from visipam.stimuli.view import Markers, Source, View

SIZE, CASTS, ALPHAS = (800, 600), 6, (0.3, 0.5, 0.7, 0.9)
SECOND = {
    "none": None,
    "the same two animals": (0, 1),
    "two other animals": (3, 4),
    "the same marked animal, with another": (3, 1),
}
"""The second example's figures, by their numbers in a cast. The first example has 0 and 1, and the target 1 and 2."""


def scene(relation: str, names: list[str]) -> Scene:
    views = [View.of(built_in(name).shape, Camera(90, 5)) for name in names]
    images = [cut_out(view.picture, np.isfinite(view.depth)) for view in views]
    figures = arranged(RELATIONS[relation], images, RELATIONS[relation].sizes, (0.5, 0.5), SIZE)
    return Scene(dict(zip(("other", "marked"), figures, strict=True)), SIZE)


def source(made: Scene) -> Source:
    return Source(View.of(made.picture), Markers(made.place("marked")[None]))


def relational(model, relation: str, cast: np.ndarray, second: tuple[int, int] | None) -> tuple[float, bool]:
    first, target = source(scene(relation, cast[[0, 1]])), scene(relation, cast[[1, 2]])
    more = (source(scene(relation, cast[list(second)])),) if second else ()
    (found,) = model.predict([Problem(first.view, View.of(target.picture), first.markers, more)])
    points = np.vstack([found.densities[0].sample(2000, np.random.default_rng(0)), found.markers.pixels])
    figures = np.argwhere(target.labels)[::20]
    nearest = figures[((points[:, None] - figures[:, ::-1]) ** 2).sum(2).argmin(1)]
    on_marked = target.labels[tuple(nearest.T)] == 2
    return on_marked[:-1].mean(), on_marked[-1]


if __name__ == "__main__":
    animals, random = [name for name, (kind, _) in BUILT_IN.items() if kind in KINDS], np.random.default_rng(0)
    items = [(relation, random.permutation(animals)) for relation in ("behind", "on top of") for _ in range(CASTS)]
    rows = [{"second example": words} for words in SECOND]
    for alpha in ALPHAS:
        model = registry.choose(registry.DEFAULT, "pictures", alpha=alpha).model
        for row, second in zip(rows, SECOND.values(), strict=True):
            shares, answers = np.transpose([relational(model, *item, second) for item in items])
            row[f"α {alpha}"] = f"{100 * shares.mean():.0f} ({answers.sum():.0f} of {len(items)})"
    print(table(rows))
