"""What a model expects people to answer, marker by marker, in the form that simulated participants draw from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from visipam.analysis import clusters
from visipam.errors import UserError
from visipam.evaluation.predictions import KEYS, StudyPredictions
from visipam.study import paper
from visipam.study.study import Study

DRAWS = 400
BLUR = 6 / paper.FRAME[0]
"""In shares of the frame's width: the SD, on each axis, of the published study's placements within a category."""


@dataclass(frozen=True, eq=False)
class SplitDraws:
    """Each marker's draws with the `usual` (K,) number of them first, and the (K, 2, 2) centres of both readings."""

    draws: np.ndarray
    usual: np.ndarray
    centres: np.ndarray


@dataclass(frozen=True, eq=False)
class Answers:
    """(K, D, 2) `draws` for the rows of `study.markers`, and their (K,) chances of "no analogy", if it has any."""

    study: Study
    draws: np.ndarray
    no_analogy: np.ndarray | None = None

    @classmethod
    def of(cls, study: Study, predictions: StudyPredictions, seed: int = 0) -> "Answers":
        """A model that gives one point is blurred by `BLUR`."""
        random, keys = np.random.default_rng(seed), pd.MultiIndex.from_frame(study.markers[KEYS])
        points = predictions.points.set_index(KEYS).reindex(keys)
        if lacking := points.index[points["x"].isna()].tolist():
            raise UserError("The model has no answer for item {}, marker {}.".format(*lacking[0]))
        if predictions.densities:
            draws = np.stack([predictions.densities[key].sample(DRAWS, random) for key in keys])
        else:
            given = {key: rows[["x", "y"]].to_numpy() for key, rows in predictions.draws.groupby(KEYS)}
            blurs = np.array([BLUR * study.frame[0] * (len(given[key]) == 1) for key in keys])
            draws = random.normal(np.stack([random.choice(given[key], DRAWS) for key in keys]), blurs[:, None, None])
        return cls(study, draws, points["no_analogy"].to_numpy() if "no_analogy" in points else None)

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        """Each item's rows."""
        return {str(item): np.asarray(rows) for item, rows in self.study.markers.groupby("item").indices.items()}

    @cached_property
    def readings(self) -> SplitDraws:
        """Draws with two modes are split as people's placements are. The usual reading is the more literal one."""
        draws, usual = self.draws.copy(), np.full(len(self.draws), self.draws.shape[1])
        centres = draws.mean(1, keepdims=True).repeat(2, axis=1)
        for row, (item, x, y) in enumerate(self.study.markers[["item", "x", "y"]].itertuples(index=False)):
            if clusters.dip_p(draws[row]) < clusters.ALPHA:
                found = clusters.two_means(draws[row])
                centres[row] = found[np.linalg.norm(self.study.upright(item, found) - (x, y), axis=1).argsort()]
                reading = np.linalg.norm(draws[row, :, None] - centres[row], axis=-1).argmin(1)
                draws[row], usual[row] = draws[row, reading.argsort(kind="stable")], (reading == 0).sum()
        return SplitDraws(draws, usual, centres)

    def as_allowed(self) -> "Answers":
        draws = self.draws.copy()
        for item, rows in self.rows.items():
            draws[rows] = self.study.response_type(item).nearest(draws[rows].reshape(-1, 2)).reshape(len(rows), -1, 2)
        return replace(self, draws=draws)
