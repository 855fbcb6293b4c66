"""How close a model's draws are to people's placements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist, pdist

from visipam.analysis.people import People

CELLS = 160
"""Along the frame's longer side, in the grid on which likelihoods are counted: 2.5 px in the published study."""
LAPSE = 0.01
"""The share of every density that is spread evenly over the frame."""
BANDWIDTHS = (1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.3, 8, 10, 12.5)
"""In cells: the candidates for the kernel."""

Rectangles = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The probabilities of the rectangles between (N, 2) top left and bottom right corners."""


def nowhere(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The `Rectangles` of a marker that has no density."""
    return np.zeros(len(low))


def energy_shares(people: People, draws: Sequence[np.ndarray]) -> np.ndarray:
    """(M, P) values whose mean over a marker's placements is its energy distance,

        2·E|X − Y| − E|X − X′| − E|Y − Y′|

    for its (n, 2) draws X and its placements Y, pairs of a point with itself left out. Each value holds all of that
    placement's first-order influence, so that resampling participants needs no new pairwise distances.
    """
    across = people.scatter([cdist(people.of(marker), own).mean(1) for marker, own in enumerate(draws)])
    among_draws = np.array([pdist(own).mean() if len(own) > 1 else 0 for own in draws])
    return energy_from(people, across, among_draws)


def energy_from(people: People, across: np.ndarray, among_draws: np.ndarray) -> np.ndarray:
    """The same from each placement's (M, P) mean distance to the draws, and the draws' (M,) to each other."""
    among_people = 2 * people.to_others - people.average(people.to_others)[:, None]
    return (2 * across - among_draws[:, None] - among_people) * people.placed


@dataclass(frozen=True)
class Likelihood:
    """Log-likelihood in bits a placement above a uniform density. Its settings come from people alone."""

    frame: tuple[float, float]
    bandwidth: float
    """In the frame's pixels."""

    @classmethod
    def calibrated(cls, people: People, frame: tuple[float, float]) -> "Likelihood":
        """With the bandwidth at which the other participants best predict each placement, on up to 400 markers."""
        some = people.only(np.arange(len(people.keys)) % -(-len(people.keys) // 400) == 0)
        candidates = [cls(frame, cells * max(frame) / CELLS) for cells in BANDWIDTHS]
        return max(candidates, key=lambda candidate: candidate.of_others(some).sum())

    @property
    def cell(self) -> float:
        return max(self.frame) / CELLS

    def of_others(self, people: People) -> np.ndarray:
        """(M, P) bits under a kernel density of each marker's other placements."""
        values = []
        for marker in range(len(people.keys)):
            kernel = self.kernel(people.of(marker), people.of(marker))
            values.append(self.bits((kernel.sum(1) - kernel.diagonal()) / (len(kernel) - 1)))
        return people.scatter(values)

    def of_draws(self, people: People, draws: Sequence[np.ndarray]) -> np.ndarray:
        """(M, P) bits under the same kernel around a model's draws, or its one point."""
        return people.scatter([self.bits(self.kernel(people.of(m), own).mean(1)) for m, own in enumerate(draws)])

    def of_normals(self, people: People, centres: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """(M, P) bits under Gaussians with (M, 2) centres and (M,) SDs."""
        squares = ((self._corners(people.places) + self.cell / 2 - centres[:, None]) ** 2).sum(2)
        return self.bits(self._normal(squares, sds[:, None])) * people.placed

    def of_densities(self, people: People, densities: Sequence[Rectangles]) -> np.ndarray:
        """(M, P) bits under a model's own densities."""
        corners = [self._corners(people.of(marker)) for marker in range(len(densities))]
        pairs = zip(densities, corners, strict=True)
        return people.scatter([self.bits(density(low, low + self.cell)) for density, low in pairs])

    def _corners(self, places: np.ndarray) -> np.ndarray:
        return np.floor(places / self.cell) * self.cell

    def kernel(self, places: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """The probability of each place's cell, under the kernel around each centre."""
        return self._normal(cdist(self._corners(places) + self.cell / 2, centres, "sqeuclidean"), self.bandwidth)

    def _normal(self, squares: np.ndarray, sd: np.ndarray | float) -> np.ndarray:
        return np.exp(-squares / (2 * sd**2)) * self.cell**2 / (2 * np.pi * sd**2)

    def bits(self, probability: np.ndarray) -> np.ndarray:
        uniform = self.cell**2 / (self.frame[0] * self.frame[1])
        return np.log2((1 - LAPSE) * probability / uniform + LAPSE)
