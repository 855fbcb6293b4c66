"""A model that gives points, scored as a density: with the Gaussian blur that suits it best on other objects."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from visipam.analysis import scores
from visipam.analysis.people import People

BLURRED = ", blurred"
"""What follows a point model's name, for its scores as a density."""
SHARES = np.geomspace(1 / scores.CELLS, 0.4, 25)
"""The candidates for the blur's SD, as shares of the frame's longer side."""


@dataclass(frozen=True, eq=False)
class Blurred:
    shares: dict[str, np.ndarray]
    """By score, the (M, P) values of placements."""
    sd: np.ndarray
    """(M,): the blur that was chosen for the energy distance."""


def training_markers(sources: np.ndarray, targets: np.ndarray, items: np.ndarray, conditions: np.ndarray) -> np.ndarray:
    """(M, M): which markers choose each one's blur. They are of its condition, and share neither of its objects.

    In a study too small for that, they are those of other items; and where there is one item, all.
    """
    source, target, item, condition = (codes[:, None] != codes for codes in (sources, targets, items, conditions))
    chosen = ~condition & source & target
    for wider in (~condition & item, item, np.ones_like(item)):
        chosen = np.where(chosen.any(1, keepdims=True), chosen, wider)
    return chosen


def expected_distance(apart: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """Of a normal draw, from a place that is so far `apart` from its centre: the mean of Rice's distribution."""
    t = (apart / (2 * sd)) ** 2
    return np.asarray(sd * np.sqrt(np.pi / 2) * ((1 + 2 * t) * special.i0e(t) + 2 * t * special.i1e(t)))


def best(people: People, points: np.ndarray, likelihood: scores.Likelihood, training: np.ndarray) -> Blurred:
    """Each score gets the blur that is best for it, around the (M, 2) points."""
    sds = SHARES * max(likelihood.frame)
    apart = np.linalg.norm(people.places - points[:, None], axis=2)

    def energy(sd: np.ndarray) -> np.ndarray:
        """Two normal draws are σ√π apart on average."""
        return scores.energy_from(people, expected_distance(apart, sd[:, None]), sd * np.sqrt(np.pi))

    def bits(sd: np.ndarray) -> np.ndarray:
        return likelihood.of_normals(people, points, sd)

    def chosen(score: Callable[[np.ndarray], np.ndarray], direction: int) -> np.ndarray:
        losses = np.column_stack([direction * people.average(score(np.full(len(points), sd))) for sd in sds])
        return sds[(training @ losses).argmin(1)]

    sd = chosen(energy, 1)
    return Blurred({"energy_distance": energy(sd), "log_likelihood": bits(chosen(bits, -1))}, sd)
