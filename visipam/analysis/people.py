"""People's placements as arrays over M markers and P participants, ready for scoring models against."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from visipam.errors import UserError

KEYS = ["item", "marker"]


@dataclass(frozen=True, eq=False)
class People:
    """`places` is (M, P, 2), 0 where the (M, P) `placed` is False. `refused` marks "no analogy"."""

    keys: pd.MultiIndex
    places: np.ndarray
    placed: np.ndarray
    refused: np.ndarray

    @classmethod
    def from_responses(cls, responses: pd.DataFrame) -> People:
        """From tidy responses, one for each person and marker. A marker counts if at least two people placed it."""
        enough = (~responses["no_analogy"]).groupby([responses[key] for key in KEYS]).transform("sum") >= 2
        if not enough.any():
            raise UserError("No marker has placements from two participants, so there is nothing to score against.")
        rows = responses[enough]
        marker, keys = pd.MultiIndex.from_frame(rows[KEYS]).factorize()
        person, names = rows["participant"].factorize()
        refused, placed = np.zeros((2, len(keys), len(names)), bool)
        refused[marker, person] = rows["no_analogy"]
        placed[marker, person] = ~rows["no_analogy"]
        places = np.zeros((*placed.shape, 2))
        places[marker, person] = rows[["x", "y"]]
        return cls(keys.set_names(KEYS), np.where(placed[..., None], places, 0), placed, refused)

    def only(self, markers: np.ndarray) -> People:
        """The markers that an (M,) mask keeps."""
        if markers.all():
            return self
        return People(self.keys[markers], self.places[markers], self.placed[markers], self.refused[markers])

    def of(self, marker: int) -> np.ndarray:
        """One marker's (n, 2) placements."""
        return self.places[marker, self.placed[marker]]

    def scatter(self, values: list[np.ndarray]) -> np.ndarray:
        """(M, P) from each marker's values in the order of `of`."""
        table = np.zeros(self.placed.shape)
        table[self.placed] = np.concatenate(values)
        return table

    def average(self, values: np.ndarray) -> np.ndarray:
        """(M, P) values of placements to each marker's (M,) mean."""
        return (values * self.placed).sum(1) / self.counts

    @cached_property
    def counts(self) -> np.ndarray:
        return self.placed.sum(1)

    @cached_property
    def means(self) -> np.ndarray:
        return self.places.sum(1) / self.counts[:, None]

    @cached_property
    def spread(self) -> np.ndarray:
        """(M,) mean distances from the mean."""
        return self.average(np.linalg.norm(self.places - self.means[:, None], axis=2))

    @property
    def refusal_rate(self) -> np.ndarray:
        return self.refused.sum(1) / (self.refused.sum(1) + self.counts)

    @cached_property
    def to_others(self) -> np.ndarray:
        """(M, P): each placement's mean distance from the other placements of its marker."""
        every = (self.of(marker) for marker in range(len(self.keys)))
        return self.scatter([cdist(places, places).sum(1) / (len(places) - 1) for places in every])

    @cached_property
    def mean_noise(self) -> np.ndarray:
        """(M,): how far the sample's mean is expected to be from the population's, by flipping residuals' signs."""
        residuals = (self.places - self.means[:, None]) * self.placed[..., None]
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (200, self.placed.shape[1]))
        return np.linalg.norm(signs @ residuals, axis=2).mean(1) / np.sqrt(self.counts * (self.counts - 1))
