"""The two readings of an ambiguous marker, straight and turned, found from the placements and no model.

On shapes, a placement is *turned* if it lies at the other end of the target from the marker's end of the source. Where
people's ends don't differ, and on pictures, the readings are a marker's two clusters, and *turned* is the one farther
from the marker's own place. Either way, the first principal component of who took which then lines the markers up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from visipam.analysis import carrying, clusters, style
from visipam.analysis.correlation import pearson
from visipam.analysis.distances import MARKER
from visipam.stimuli.shape import Shape
from visipam.study.study import Study

NAMES = ("straight", "turned")
ENDS, CLUSTERS = "the other end of the target", "the cluster farther from the marker's own place"
FEWEST_PLACEMENTS = 6
FEWEST_IN_A_READING, RAREST_READING = 2, 0.1
MIDDLE, MOST_IN_THE_MIDDLE = 0.25, 0.2
"""The share of an object's length that is neither end, and the share of a marker's placements that may lie there."""
SLICE, SHORTEST_SLICE = 0.05, 0.4
"""Ends are those of a slice this far above and below, if it is this long. Both are shares of the object's size."""
SEPARATION = 4.0
"""Two clusters' centres are at least this many of their SDs apart. One normal cloud, cut in two, gives 2.7."""
_BY_CHANCE = 30
"""Over the number of placements, what is added to that: a few points often fall apart by chance."""
LOADING = 0.4
"""A marker counts if its readings correlate this well with people's readings of the other markers."""
_FEWEST_TO_LINE_UP, _SHUFFLES, _SPLITS = 3, 199, 20

Splitter = Callable[[Study, str, int, pd.DataFrame], np.ndarray | None]
"""From a base item, its marker's number and that marker's placements in any pose, to which are turned, or None."""


@dataclass(frozen=True, eq=False)
class Readings:
    contested: pd.DataFrame
    """Participants × the markers that have two readings: 1 for the one that looks turned, 0, or NaN.

    A marker that people answer in several phases has a column for each."""
    meaning: str
    """What turned is."""
    bases: pd.Series
    """`Study.bases`. A marker counts in all its poses or in none, so that their shares can be compared."""

    @cached_property
    def consistent(self) -> bool:
        """Whether people keep to their readings: the first component is larger than with items' trials shuffled."""
        item = pd.factorize(self.contested.columns.get_level_values("item"))[0]
        if len(set(item)) < _FEWEST_TO_LINE_UP:
            return False
        random, centred = np.random.default_rng(0), _centred(self.contested)
        answered = self.contested.notna().T.groupby(item).any().to_numpy()
        items, people = np.nonzero(answered)
        sizes, donors = [_first_component(centred)[1]], np.tile(np.arange(len(centred)), (len(answered), 1))
        for _ in range(_SHUFFLES):
            donors[items, people] = people[np.lexsort([random.random(len(people)), items])]
            sizes.append(_first_component(np.take_along_axis(centred, donors[item].T, 0))[1])
        return bool(np.mean(np.array(sizes) >= sizes[0] - 1e-9) <= style.ALPHA)

    @cached_property
    def turned(self) -> pd.DataFrame:
        """Participants × the markers that count: 1 for the turned reading, 0 for the straight one, or NaN."""
        return self._lined_up(self.contested)

    def _lined_up(self, contested: pd.DataFrame) -> pd.DataFrame:
        """Where people have no readings of their own, every contested marker counts, as it stands."""
        if not self.consistent or contested.shape[1] < _FEWEST_TO_LINE_UP:
            return contested
        centred, placed = _centred(contested), contested.notna().to_numpy()
        weights = _first_component(centred)[0] @ centred
        rest = (centred @ weights)[:, None] - centred * weights
        items, markers = (contested.columns.get_level_values(key) for key in MARKER)
        loadings = np.zeros(len(items))
        for poses in pd.Series(loadings).groupby([items.map(self.bases), markers]).indices.values():
            loadings[poses] = pearson(*(values[:, poses][placed[:, poses]] for values in (centred, rest)))
        counted = np.abs(loadings) >= LOADING
        flipped = loadings * np.copysign(1, loadings[counted].sum()) < 0
        return (contested - flipped).abs().loc[:, counted] if counted.any() else contested

    @cached_property
    def reliability(self) -> float:
        """Pearson's r between people's shares in two halves of the items, each lined up alone, over 20 splits."""
        item, names = pd.factorize(self.contested.columns.get_level_values("item"))
        random, found = np.random.default_rng(0), []
        for _ in range(_SPLITS):
            first = random.permutation(len(names))[item] % 2 == 0
            halves = [self._lined_up(self.contested.loc[:, half]) for half in (first, ~first)]
            shares = [(half - half.mean()).mean(axis=1) for half in halves]  # so that a list of easy items adds nothing
            found.append(pearson(*pd.concat(shares, axis=1).dropna().to_numpy().T))
        return float(pd.Series(found).mean())

    def of(self, rows: pd.DataFrame) -> pd.Series:
        """1, 0 or NaN for each of the rows' `participant`, `item` and `marker`."""
        person = self.turned.index.get_indexer(pd.Index(rows["participant"]))
        marker = self.turned.columns.get_indexer(pd.MultiIndex.from_frame(rows[list(self.turned.columns.names)]))
        padded = np.pad(self.turned.to_numpy(float), (0, 1), constant_values=np.nan)  # an unknown one's index is −1
        return pd.Series(padded[person, marker], rows.index)


def find(study: Study, placements: pd.DataFrame) -> Readings:
    by_ends = Readings(_contested(study, placements, _by_ends), ENDS, study.bases)
    if by_ends.consistent:
        return by_ends
    by_clusters = Readings(_contested(study, placements, _by_clusters), CLUSTERS, study.bases)
    return by_clusters if by_clusters.consistent or by_ends.contested.empty else by_ends


def _contested(study: Study, placements: pd.DataFrame, split: Splitter) -> pd.DataFrame:
    person, people = pd.factorize(placements["participant"], sort=True)
    occasions = study.trial_factors if placements.duplicated(["participant", *MARKER]).any() else []
    names, places, columns = [*MARKER, *occasions], placements[["item", "x", "y"]], {}
    column, keys = pd.MultiIndex.from_frame(placements[names]).factorize() if len(placements) else (person, [])
    rows = placements.groupby([placements["item"].map(study.bases), "marker"]).indices
    numbers = study.markers.groupby("item").cumcount()
    for base, marker, number in zip(study.markers["item"], study.markers["marker"], numbers, strict=True):
        index = rows.get((base, marker), [])
        turned = split(study, base, number, places.take(index)) if len(index) >= FEWEST_PLACEMENTS else None
        if turned is None:
            continue
        poses = {keys[each]: column[index] == each for each in dict.fromkeys(column[index])}
        if _has_both(turned) or any(_has_both(turned[own]) for own in poses.values()):
            for key, own in poses.items():
                columns[key] = np.full(len(people), np.nan)
                columns[key][person[index][own]] = turned[own]
    found = pd.MultiIndex.from_tuples(list(columns), names=names)
    return pd.DataFrame(np.reshape(list(columns.values()), (len(found), len(people))).T, people, found)


def _has_both(turned: np.ndarray) -> bool:
    return bool(min(turned.sum(), (~turned).sum()) >= max(FEWEST_IN_A_READING, RAREST_READING * len(turned)))


def _by_ends(study: Study, item: str, marker: int, rows: pd.DataFrame) -> np.ndarray | None:
    (source, target), points = study.views(item), study.source_markers(item).points
    if source.shape is None or target.shape is None or points is None:
        return None
    if abs(own := _lengthwise(source.shape, points[[marker]])[0]) < MIDDLE:
        return None
    theirs = _lengthwise(target.shape, carrying.onto_surface(study, rows))
    return theirs * own < 0 if np.mean(np.abs(theirs) < MIDDLE) <= MOST_IN_THE_MIDDLE else None


def _lengthwise(shape: Shape, points: np.ndarray) -> np.ndarray:
    """(n, 3) canonical points' places along the shape at their own height: −1 at the rear and 1 at the front.

    So a front leg is at the front, however far the head reaches. Where the shape is short, as a backrest is, it is 0.
    """
    _, heights, along = shape.points.T
    level = np.abs(points[:, 1:2] - heights) <= SLICE * np.ptp(heights)
    rear, front = np.where(level, along, along.max()).min(1), np.where(level, along, along.min()).max(1)
    long = front - rear > SHORTEST_SLICE * np.ptp(along)
    return np.divide(2 * points[:, 2] - rear - front, front - rear, out=np.zeros(len(points)), where=long)


def _by_clusters(study: Study, item: str, marker: int, rows: pd.DataFrame) -> np.ndarray | None:
    places = carrying.into_picture(study, rows, item)
    centres = clusters.two_means(places)
    side, axis = np.linalg.norm(places[:, None] - centres, axis=-1).argmin(1), centres[1] - centres[0]
    scatter = np.sqrt(np.sum(((places - centres[side]) @ axis) ** 2) / (len(places) - 2))
    if axis @ axis <= (SEPARATION + _BY_CHANCE / len(places)) * scatter and clusters.dip_p(places) >= clusters.ALPHA:
        return None
    return side == np.linalg.norm(centres - _own_place(study, item, marker), axis=1).argmax()


def _own_place(study: Study, item: str, marker: int) -> np.ndarray:
    """Where the marker would lie if the target were the source: the same point in 3D, or else the same pixel."""
    (source, target), markers = study.views(item), study.source_markers(item)
    if markers.points is not None and target.shape is not None:
        return study.from_surface(item, markers.points[[marker]])
    return study.posed(item, study.to_frame(source, markers.pixels[[marker]]))


def _centred(choices: pd.DataFrame) -> np.ndarray:
    return np.nan_to_num(choices.to_numpy() - np.nanmean(choices.to_numpy(), 0))


def _first_component(centred: np.ndarray) -> tuple[np.ndarray, float]:
    """The participants' scores, in any unit, and the component's size."""
    few_people = len(centred) <= centred.shape[1]
    sizes, axes = np.linalg.eigh(centred @ centred.T if few_people else centred.T @ centred)
    return axes[:, -1] if few_people else centred @ axes[:, -1], sizes[-1]
