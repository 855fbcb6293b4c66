"""Simulated placements that fall on a named answer in a stated share of the trials."""

import numpy as np
from scipy import optimize, special

from visipam.errors import UserError
from visipam.study import named_answers
from visipam.study.study import Study

PERSON_SD, SLOPE_SD = 1.0, 0.5
"""On the logit scale, how much people differ: in their leaning to the answer, and beyond that within a condition.

These are assumptions. At a mean share of 50%, they put the middle two thirds of people between 25% and 75%.
"""
_POOL, _SCATTER = 50, 0.01
"""So many places are kept for a marker's hits and misses. They scatter by this share of the frame's width."""


def logit_for(share: float) -> float:
    """The typical person's log odds, where the mean share over people is this one."""
    scores, weights = special.roots_hermitenorm(40)

    def excess(logit: float) -> float:
        return float(np.average(special.expit(logit + np.hypot(PERSON_SD, SLOPE_SD) * scores), weights=weights) - share)

    return float(optimize.brentq(excess, -20, 20))


class Pools:
    """For each row of `study.markers` that `has` the answer: (2, P, 2) `places` that miss it, and that hit it.

    A miss is on one of the marker's other named answers or, where it has none, anywhere else.
    """

    def __init__(self, study: Study, name: str) -> None:
        random, offering = np.random.default_rng(0), named_answers.offering(study.answers, name)
        keys = list(study.markers[["item", "marker"]].itertuples(index=False, name=None))
        self.has, self.places = np.array([key in offering for key in keys]), np.zeros((len(keys), 2, _POOL, 2))
        for row in np.flatnonzero(self.has):
            own, kind = offering[keys[row]], study.response_type(keys[row][0])
            near = random.normal([(each.x, each.y) for each in own] * _POOL, _SCATTER * study.frame[0])
            places = kind.nearest(np.vstack([near, random.uniform(0.15, 0.85, (4 * _POOL, 2)) * study.frame]))
            given = named_answers.falls_on(own, places)
            for hit, fitting in enumerate((given != name, given == name)):
                if not fitting.any():
                    which = "Item {}, marker {},".format(*keys[row])
                    raise UserError(f"{which} allows no answer that is {'' if hit else 'not '}{name!r}.")
                named = fitting & (given != named_answers.OTHER)
                self.places[row, hit] = random.choice(places[named if named.any() else fitting], _POOL)

    def drawn(
        self, row: np.ndarray, person: np.ndarray, logits: np.ndarray, applies: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """(N, 2) places for trials with these log odds. `applies` is true on those in the effect's condition."""
        count = person.max() + 1
        own = random.normal(0, PERSON_SD, count)[person] + random.normal(0, SLOPE_SD, (count, 2))[person, 1 * applies]
        hit = random.random(len(row)) < special.expit(logits + own)
        return np.asarray(self.places[row, 1 * hit, random.integers(_POOL, size=len(row))])
