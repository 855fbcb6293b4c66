"""Simulated people who answer as a cheap model does, at planted values of its settings."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from support.simulated import designed, trials

from visipam import Picture, View
from visipam.models.card import Card
from visipam.models.density import Density
from visipam.models.protocol import Prediction
from visipam.models.settings import Number
from visipam.stimuli.view import Markers
from visipam.study.study import Factor

FACTORS = (Factor("cue", ("easy", "hard")), Factor("age", ("adults", "children"), between=True))


@dataclass
class Slides:
    """`right` and `nudge` do the same, and `idle` does nothing. `stairs` moves answers in jumps, as α does in PAM."""

    right: Annotated[float, Number("Right", "", 0, 50)] = 0
    down: Annotated[float, Number("Down", "", 0, 50)] = 0
    nudge: Annotated[float, Number("Nudge", "", 0, 50)] = 0
    idle: Annotated[float, Number("Idle", "", 0, 1)] = 0.5
    stairs: Annotated[float, Number("Stairs", "", 0, 1)] = 0
    steps: Annotated[int, Number("Steps", "", 0, 40, 1)] = 0

    def shift(self, shade):
        jump = 25 * (self.stairs > shade * 0.618 % 1)
        return np.array([self.right + self.nudge + 4 * self.steps, self.down + jump])

    def predict(self, problems, progress=None):
        return [
            Prediction(Markers(each.markers.pixels + self.shift(shade_of(each.source, each.target))))
            for each in problems
        ]


@dataclass
class Plain:
    """It never looks at the pictures."""

    right: Annotated[float, Number("Right", "", 0, 50)] = 0

    def predict(self, problems, progress=None):
        return [Prediction(Markers(each.markers.pixels + np.array([self.right, 0]))) for each in problems]


@dataclass
class Spreads:
    sd: Annotated[float, Number("SD", "", 2, 40)] = 5

    def predict(self, problems, progress=None):
        bell = np.exp(-(np.linspace(-4, 4, 81) ** 2) / 2)
        mass, reach = np.outer(bell, bell) / bell.sum() ** 2, 4.05 * self.sd
        density = Density(mass, (100 - reach, 150 - reach, 100 + reach, 150 + reach))
        return [Prediction(each.markers, [density]) for each in problems]


def shade_of(source, target):
    return int(source.picture.pixels[0, 0, 0]) * 7 + int(target.picture.pixels[0, 0, 0])


def choice(model=Slides, **settings):
    return Card(model.__name__, "", {"pictures": model}).choose("pictures", **settings)


def design(objects=3):
    """Each object is a grey picture in a shade of its own."""
    study = designed(FACTORS, objects, objects)
    names = study.items[["source_object", "target_object"]]
    views = {name: View.of(Picture(np.full((300, 400, 3), n, np.uint8))) for n, name in enumerate(np.unique(names))}
    pairs = {item: tuple(views[name] for name in pair) for item, *pair in names.itertuples()}
    return replace(study, views=pairs.__getitem__)


def answered(study, people, settings, seed=0, sd=10, lapses=0.03, bias=0):
    """`settings(row)` are a trial's. `sd` may be a function of the rows, and `bias` is the SD of own offsets."""
    rows, random = trials(study, people), np.random.default_rng(seed)
    shifts = [Slides(**settings(row)).shift(shade_of(*study.views(row.item))) for row in rows.itertuples()]
    noise = random.normal(size=(len(rows), 2)) * np.reshape(sd(rows) if callable(sd) else sd, (-1, 1))
    places = np.add((100, 150), shifts) + noise + random.normal(0, bias, (people, 2))[rows["number"]]
    places = np.where(random.random((len(rows), 1)) < lapses, random.random(places.shape) * study.frame, places)
    responses = rows[["participant", "item", "marker"]].assign(x=places[:, 0], y=places[:, 1], no_analogy=False)
    participants = rows.groupby("participant")[study.between].first()
    return replace(study, responses=responses.reset_index(drop=True), participants=participants, simulated=True)
