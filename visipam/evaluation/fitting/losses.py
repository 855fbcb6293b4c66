"""What each response costs a model: its cross-entropy, plus a multiple of the energy distance."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import fft, ndimage, sparse, special
from scipy.spatial.distance import cdist

from visipam.analysis import blur, scores
from visipam.evaluation.predictions import KEYS, StudyPredictions
from visipam.models.density import Density
from visipam.study.study import Study

ENERGY = 360
"""The weight of the energy distance, in shares of the frame's shorter side, beside the cross-entropy in nats."""
LAPSES = np.array([0.01, 0.04, 0.12, 0.3])
"""The candidates for the share of a point model's answers that fall anywhere in the frame."""
_SURE = 0.01
"""No chance of "no analogy" is taken to be nearer than this to 0 or 1."""


class Losses:
    """Sums of the responses' losses over `units`, which number the rows of `responses`."""

    def __init__(self, study: Study, responses: pd.DataFrame, units: np.ndarray) -> None:
        self.study, self._frame = study, np.array(study.frame, float)
        self._rows = responses.groupby(KEYS).indices
        self._places, self._refused = responses[["x", "y"]].to_numpy(float), responses["no_analogy"].to_numpy(bool)
        self._summing = sparse.csr_array((np.ones(len(units), np.float32), (units, np.arange(len(units)))))
        self._weight = ENERGY / self._frame.min()
        sds, lapses = np.meshgrid(blur.SHARES * self._frame.max(), LAPSES, indexing="ij")
        self.sds, self.lapses = sds.ravel(), lapses.ravel()
        """(G,): the candidates for a point model's noise."""
        self._anywhere = np.stack(np.meshgrid(*((np.arange(8) + 0.5) / 8 * side for side in self._frame)), -1)
        self._anywhere = self._anywhere.reshape(-1, 2)
        self._among_lapses = cdist(self._anywhere, self._anywhere).mean()
        self._edges = self._grid(scores.CELLS)
        self._cell = np.array([edges[1] for edges in self._edges])
        x, y = (np.abs(fft.fftfreq(2 * len(e) - 2)) * 2 * e[-1] for e in self._edges)
        self._distances = fft.rfft2(np.maximum(np.hypot(x, y[:, None]), self._cell.mean() / 2))

    def of(self, answers: StudyPredictions) -> np.ndarray:
        """(units, G) for a model that gives points, or (units, 1) for one that gives densities."""
        losses = np.zeros((len(self._places), 1 if answers.densities else len(self.sds)), np.float32)
        table = answers.points.reindex(columns=[*KEYS, "x", "y", "no_analogy"])
        for item, marker, x, y, refusal in table.itertuples(index=False):
            if (rows := self._rows.get((item, marker))) is None:
                continue
            placed = rows[~self._refused[rows]]
            density = answers.densities.get((item, marker))
            losses[placed] = self._of_marker(item, np.array([x, y]), density, self._places[placed])
            if np.isfinite(refusal):
                chances = np.where(self._refused[rows], refusal, 1 - refusal).clip(_SURE, 1 - _SURE)
                losses[rows] -= np.log(chances)[:, None]
        return np.asarray(self._summing @ losses)

    def _of_marker(self, item: str, point: np.ndarray, density: Density | None, places: np.ndarray) -> np.ndarray:
        if len(options := self._options(item)):
            chances = self._choices(options, point) if density is None else self._shares(options, density)
            return -np.log(chances[cdist(places, options).argmin(1)])
        return self._of_point(point, places) if density is None else self._of_density(density, places)

    def _of_point(self, point: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The model's X is normal about its point, or in a lapse uniform. Of the energy, 2·E|X − y| − E|X − X′|."""
        apart, sds, lapse = np.linalg.norm(places - point, axis=1)[:, None], self.sds, self.lapses
        normal = np.exp(-((apart / sds) ** 2) / 2) / (2 * np.pi * sds**2)
        nats = -np.log((1 - lapse) * normal * self._frame.prod() + lapse)
        gaps = np.vstack([apart, cdist(self._anywhere, [point])])
        from_normal = blur.expected_distance(gaps, sds[:: len(LAPSES)]).repeat(len(LAPSES), 1)
        across = (1 - lapse) * from_normal[: len(places)] + lapse * cdist(places, self._anywhere).mean(1)[:, None]
        among = (
            (1 - lapse) ** 2 * sds * np.sqrt(np.pi)
            + 2 * lapse * (1 - lapse) * from_normal[len(places) :].mean(0)
            + lapse**2 * self._among_lapses
        )
        return np.asarray(nats + self._weight * (2 * across - among))

    def _of_density(self, density: Density, places: np.ndarray) -> np.ndarray:
        """Exact on a grid. With draws, their chance would pass for an effect of the setting."""
        mass = self._on_grid(density)
        padded = np.multiply(mass.shape, 2)
        field = fft.irfft2(fft.rfft2(mass, padded) * self._distances, padded)[: mass.shape[0], : mass.shape[1]]
        cells = (places / self._cell - 0.5).T[::-1]
        chances, across = (ndimage.map_coordinates(each, cells, order=1, mode="nearest") for each in (mass, field))
        nats = -np.log((1 - scores.LAPSE) * chances * mass.size + scores.LAPSE)
        return np.asarray(nats + self._weight * (2 * across - (mass * field).sum()))[:, None]

    def _options(self, item: str) -> np.ndarray:
        return np.array([(each.x, each.y) for each in self.study.response_type(item).offered])

    def _choices(self, options: np.ndarray, point: np.ndarray) -> np.ndarray:
        """(options, G): the blur's density at each place on offer, scaled to sum to 1."""
        chances = special.softmax(-cdist(options, [point], "sqeuclidean") / (2 * self.sds**2), axis=0)
        return np.asarray((1 - self.lapses) * chances + self.lapses / len(options))

    def _shares(self, options: np.ndarray, density: Density) -> np.ndarray:
        """(options, 1): how much of the density is nearest to each."""
        centres = np.stack(np.meshgrid(*(edges[1:] - edges[1] / 2 for edges in self._edges)), -1).reshape(-1, 2)
        shares = np.bincount(cdist(centres, options).argmin(1), self._on_grid(density).ravel(), len(options))
        return ((1 - scores.LAPSE) * shares + scores.LAPSE / len(options))[:, None]

    def _grid(self, cells: float) -> list[np.ndarray]:
        """The edges, along x and y, of a grid with so many cells along the frame's longer side."""
        return [np.linspace(0, side, max(round(cells * side / self._frame.max()), 1) + 1) for side in self._frame]

    def _on_grid(self, density: Density) -> np.ndarray:
        """Whatever lies outside the frame goes to its edge."""
        shares = []
        for axis, count in enumerate(density.mass.shape[::-1]):
            starts = density.box[axis] + np.arange(count) * density.cell[axis]
            before = ((self._edges[axis][1:-1, None] - starts) / density.cell[axis]).clip(0, 1)
            shares.append(np.diff(before, axis=0, prepend=0, append=1))
        return np.asarray(shares[1] @ density.mass @ shares[0].T)

    def density(self, item: str, point: Sequence[float], noise: int) -> Density:
        """A point with the blur and the lapses of that number."""
        sd, lapse = self.sds[noise], self.lapses[noise]
        if len(options := self._options(item)):
            weights = self._choices(options, np.array(point))[:, noise]
            mass = np.histogramdd(options.clip(0, self._frame), self._edges, weights=weights)[0].T
        else:
            edges = self._grid(np.clip(3 * self._frame.max() / sd, 40, scores.CELLS))
            inside = np.clip(point, 0, self._frame)
            x, y = (np.diff(special.ndtr((own - centre) / sd)) for own, centre in zip(edges, inside, strict=True))
            mass = (1 - lapse) * np.outer(y / y.sum(), x / x.sum()) + lapse / (len(x) * len(y))
        return Density(mass.astype(np.float32), (0, 0, *self.study.frame))
