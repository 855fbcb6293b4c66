"""Whether x and y are in the study's frame. The one check, for people's responses and for models' predictions.

Answers lie on the target object. So each is also read as if it were in another frame: flipped, swapped or scaled. The
table is refused if one such reading puts far more of everyone's answers on the object, or of one person's.
"""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from visipam import cache
from visipam.io.tables import refuse
from visipam.stimuli import figure
from visipam.stimuli.view import View
from visipam.study.study import Study

EDGE = 0.05
"""How far outside the frame a place may lie, as a share of the frame: a marker can be dropped on its edge."""

_CELLS = 100
"""Objects are drawn on a grid of so many cells each way, and widened by one cell."""
_MARGIN = 15
"""In a photo whose object is not known, it is taken to lie so many cells from the edges."""
_MOST_ROWS = 400
_MOST_A_MARKER = 3
"""The answers to one marker are alike, so together they count as no more than this many."""
_LEAST_GAIN = 0.2
"""Another frame must raise the share of answers on the object by this much,"""
_LEAST_EVIDENCE = 16.0
"""with this log likelihood ratio,"""
_LEAST_SPREAD = 0.5
"""and must spread them this widely, as a share of the objects' own spread. One spot can be moved onto anything."""

_SHIFTS = np.array(list(itertools.product(np.linspace(-0.12, 0.12, 17), repeat=2)))
"""Nor may one of these do as well, in shares of the frame: answers that are all a little to one side are only poor."""
_BENEFIT = 0.08
"""A usual frame is the one that is named unless another puts this much more on the object."""

_ORIENTATIONS = {
    "": [[1, 0, 0], [0, 1, 0]],
    "with y counted upwards": [[1, 0, 0], [0, -1, 1]],
    "with x and y swapped": [[0, 1, 0], [1, 0, 0]],
    "with x counted from the right": [[-1, 0, 1], [0, 1, 0]],
    "from the centre": [[1, 0, 0.5], [0, 1, 0.5]],
    "from the centre, with y counted upwards": [[1, 0, 0.5], [0, -1, 0.5]],
}
"""Each takes (x, y, 1) to shares of the picture from its top left. Its first two columns are then divided by a size."""
_UNITS = {
    1: "shares of the picture, from 0 to 1",
    100: "percentages of the picture",
    1000: "thousandths of the picture",
}
_SQUARES = (224, 336, 448, 512, 768, 1024)
"""The sides to which vision models resize a picture."""


class Frame(NamedTuple):
    """`matrix` is (2, 3), and takes (x, y, 1) to shares of the picture from its top left."""

    words: str
    matrix: np.ndarray
    usual: bool


class _Bar(NamedTuple):
    """What else another frame must reach."""

    usual: float
    """The share on the object, for a usual frame."""
    unusual: float
    evidence: float
    """The log likelihood ratio for each answer."""
    lead: float
    """Its share less that of the best of the `_SHIFTS`."""


_ALONE, _TOGETHER = _Bar(0, 0.9, 0.7, 0.01), _Bar(0, 0.75, 0.3, -0.03)
"""One person or model may have a bias that another frame happens to undo. Three people or more hardly share one."""


@dataclass(frozen=True, eq=False)
class _Answers:
    """N rows: (N, 3) x, y and 1; the row's marker and item, by position; its marker's (N, 2) place on the source."""

    places: np.ndarray
    markers: np.ndarray
    items: np.ndarray
    sources: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "_Answers":
        return _Answers(self.places[rows], self.markers[rows], self.items[rows], self.sources[rows])


def check(study: Study, table: pd.DataFrame, name: str, *, by: str | None = None, may_stray: float = 0) -> None:
    """Raise a `UserError` that names the frame which would fit the table's `x` and `y`, if it isn't the study's.

    The rows of each value of the column `by` are tried apart too. The share `may_stray` of all may be off the picture.
    """
    own = "This study's frame is {:g} × {:g}, from the top left".format(*study.frame)

    def stop(rows: np.ndarray, cause: str) -> None:
        first = "{:g}, {:g}".format(*table[["x", "y"]].to_numpy()[rows][0])
        refuse(name, pd.Series(rows, table.index), f"{cause}. {own}", pd.Series(first, table.index))

    if found := misfit(study, table, by):
        rows, frame, before, after = found
        who = table[by][rows].unique() if by else []
        whose = (
            f" of {', '.join(who[:8])}{' and others' * (len(who) > 8)}" if by and len(who) < table[by].nunique() else ""
        )
        stop(
            rows,
            f"x and y{whose} look like another frame's. Read {frame.words}, {after:.0%} of them lie on the target "
            f"object, and as they are, {before:.0%}",
        )
    outside = (np.abs(table[["x", "y"]].to_numpy(float) / study.frame - 0.5) > 0.5 + EDGE).any(1)
    if outside.sum() > may_stray * len(table):
        spans = ", ".join(f"{axis} spans {table[axis].min():g} to {table[axis].max():g}" for axis in "xy")
        stop(outside, f"x and y look like another frame's: they lie outside the picture ({spans})")


def misfit(study: Study, table: pd.DataFrame, by: str | None = None) -> tuple[np.ndarray, Frame, float, float] | None:
    """Which rows are in another frame, that frame, and the share of them on the object without it and with it."""
    markers = pd.MultiIndex.from_frame(study.markers[["item", "marker"]])
    known = markers.get_indexer(pd.MultiIndex.from_frame(table[["item", "marker"]]))
    answers = _Answers(
        np.column_stack([table[["x", "y"]].to_numpy(float), np.ones(len(table))]),
        known,
        study.items.index.get_indexer(table["item"]),
        study.markers[["x", "y"]].to_numpy(float)[known] / study.frame,
    )
    at_home = study.at_home(table["x"], table["y"]).to_numpy() & (answers.places[:, :2] <= study.frame).all(1)
    used = np.flatnonzero((known >= 0) & ~at_home)
    if not len(used):
        return None
    targets = _Targets(study)
    people = pd.factorize(table[by].iloc[used])[0] if by else np.zeros(len(used), int)
    on = targets.on_object(answers[used], targets.matrices[:1])[0]
    shares = np.bincount(people, on) / np.bincount(people)
    trials = [(np.arange(len(used)), _TOGETHER if len(shares) > 2 else _ALONE)]
    if len(shares) > 1:  # in the right frame, one person would do about as well as the others do
        bar = _ALONE._replace(usual=min(np.quantile(shares, 0.75, method="higher") - 0.2, _ALONE.unusual))
        trials += [(rows, bar) for rows in pd.Series(people).groupby(people).indices.values()]
    for group, bar in trials:
        if on[group].mean() <= 1 - _LEAST_GAIN and (index := targets.better_frame(answers[used[group]], bar)):
            moved = targets.on_object(answers[used], targets.matrices[[index]])[0]
            gains = np.bincount(people, moved) / np.bincount(people) - shares
            least = min(gains[people[group]].max(), _LEAST_GAIN) if gains.min() < -_LEAST_GAIN else -1
            theirs = gains[people] >= least
            rows = np.isin(np.arange(len(table)), used[theirs])
            return rows, targets.frames[index], on[theirs].mean(), moved[theirs].mean()
    return None


class _Targets:
    """Where each item's object is, and the frames to try. The first of them is the study's own."""

    def __init__(self, study: Study) -> None:
        def draw() -> cache.Arrays:
            drawn: dict[View, np.ndarray] = {}
            views = [study.views(item)[1] for item in study.items.index]
            masks = [drawn[view] if view in drawn else drawn.setdefault(view, _mask(view)) for view in views]
            return {"masks": np.packbits(masks, -1), "size": np.array(views[0].size)}

        stored = cache.cached("targets", (study.digest, list(study.items.index)), draw)
        masks = np.unpackbits(stored["masks"], -1, _CELLS).astype(bool)
        centres = (np.arange(_CELLS) + 0.5) / _CELLS
        sides = [masks.sum(axis) / masks.sum((1, 2))[:, None] for axis in (1, 2)]
        self.spreads = np.sqrt(sum(side @ centres**2 - (side @ centres) ** 2 for side in sides))
        self.home = study.at_home(centres * study.frame[0], centres[:, None] * study.frame[1])
        self.masks = masks | self.home
        self.areas = self.masks.mean((1, 2))
        self.frames = _frames(tuple(study.frame), tuple(stored["size"]))
        self.matrices = np.array([frame.matrix for frame in self.frames])

    def on_object(self, answers: _Answers, matrices: np.ndarray) -> np.ndarray:
        """(frames, N). The home corner counts, and so does the marker's own place, which is a baseline's answer."""
        shares = answers.places @ matrices.swapaxes(1, 2)
        columns, rows = np.moveaxis((shares.clip(0, 1 - 1e-9) * _CELLS).astype(int), -1, 0)
        inside = ((shares >= 0) & (shares <= 1)).all(-1)
        copied = (np.abs(shares - answers.sources) < 1 / _CELLS).all(-1)
        return (inside & self.masks[answers.items, rows, columns]) | copied

    def better_frame(self, answers: _Answers, bar: _Bar) -> int:
        """The index of the frame that fits these answers far better than the study's own; 0 if none does.

        In any frame, a share of the answers is taken to lie evenly on the object, and the rest evenly off it. The
        evidence is the log of the ratio of two frames' likelihoods, each with its own share.
        """
        answers = answers[np.random.default_rng(0).permutation(len(answers.items))[:_MOST_ROWS]]
        repeats = np.bincount(answers.markers)[answers.markers]
        weights = np.minimum(repeats, _MOST_A_MARKER) / repeats
        share = np.average(self.on_object(answers, self.matrices), 1, weights)
        area = np.average(self.areas[answers.items], weights=weights).clip(max=0.99)
        places = answers.places @ self.matrices.swapaxes(1, 2)
        outside = np.average((np.abs(places - 0.5) > 0.5 + EDGE).any(-1), 1, weights)
        fitted = share.clip(area, 0.999)
        fit = share * np.log(fitted / area) + (1 - share) * np.log((1 - fitted) / (1 - area))
        fit += np.log(np.abs(np.linalg.det(self.matrices[..., :2]))) + outside * np.log(1e-4)
        evidence = fit - fit[0]
        spread = np.sqrt(places.var(1).sum(-1)) / np.average(self.spreads[answers.items], weights=weights)
        # Counted from the centre, some places are negative.
        possible = (spread >= _LEAST_SPREAD) & ((answers.places < 0).any() | (self.matrices[:, 0, 2] != 0.5))
        usual = np.array([frame.usual for frame in self.frames])
        passes = (
            (share - share[0] >= _LEAST_GAIN)
            & (share >= np.where(usual, bar.usual, bar.unusual))
            & (evidence >= max(bar.evidence, _LEAST_EVIDENCE / weights.sum()))
        )
        if not (passes := passes & possible).any():
            return 0
        shifted = self.matrices[0] + _SHIFTS[..., None] * (0, 0, 1)
        if np.average(self.on_object(answers, shifted), 1, weights).max() + bar.lead > share[passes].max():
            return 0
        return int(np.where(possible, share + _BENEFIT * usual, 0).argmax())


@functools.cache
def _frames(frame: tuple[float, float], picture: tuple[int, int]) -> list[Frame]:
    """The more usual ones first."""
    width, height = frame
    sizes = {(width, height): ""} | {(side, side): f"as {words}" for side, words in _UNITS.items() if side != width}
    usual = [picture, (width / 2, height / 2), (width * 2, height * 2), *((side, side) for side in _SQUARES)]
    for size in usual:
        sizes.setdefault(size, "as pixels of a picture of {:g} × {:g}".format(*size))
    named, frames = set(sizes), []
    for scale in 2 ** (np.arange(-24, 41) / 16):
        size = width * scale, height * scale
        sizes.setdefault(size, "as pixels of a picture of about {:.0f} × {:.0f}".format(*size))
    for (size, unit), (turn, matrix) in itertools.product(sizes.items(), _ORIENTATIONS.items()):
        scaled = np.array(matrix, float)
        scaled[:, :2] /= np.array(size)[:, None]
        frames.append(Frame(", ".join(filter(None, (unit, turn))), scaled, size in named))
    return frames


def _mask(view: View) -> np.ndarray:
    """(cells, cells): where a view shows its object. A shape's own points say so without a render."""
    from scipy import ndimage

    mask = np.zeros((_CELLS, _CELLS), bool)
    if view.shape:
        cells = np.floor(view.at_points(view.shape.points).pixels / view.size * _CELLS).astype(int)
        columns, rows = cells[((cells >= 0) & (cells < _CELLS)).all(1)].T
        mask[rows, columns] = True
    elif (covered := figure.on_canvas(view.picture)) is not None:
        drawn = Image.fromarray(np.uint8(255) * covered)
        mask = np.asarray(drawn.resize(mask.shape, Image.Resampling.BOX)) > 0
    if not mask.any():
        mask = np.pad(np.ones((_CELLS - 2 * _MARGIN,) * 2, bool), _MARGIN)
    return ndimage.binary_closing(ndimage.binary_dilation(mask, np.ones((3, 3))), np.ones((3, 3))) | mask
