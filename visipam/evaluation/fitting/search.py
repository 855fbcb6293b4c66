"""A search over a model's settings that runs the model as seldom as it can.

Every search keeps to one lattice of values, so that folds, groups and participants mostly ask for the same runs. Each
takes its steps from its own losses alone, so a fold's result owes nothing to the items that it holds out.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from visipam.models.settings import Number

Values = tuple[float, ...]
Position = tuple[float, ...]
"""For each setting, a place along its knots: 2.5 is half-way between the third and the fourth."""
Loss = Callable[[Values], np.ndarray]
"""The losses of independent parts of the data, such as participants, at these values."""
HALVINGS = 8
_KNOTS = 7


@dataclass(frozen=True, eq=False)
class Axis:
    """One setting's lattice. Its `knots` are its bounds and the values of its sweep, and more if those are few."""

    setting: Number
    knots: np.ndarray
    usual: float

    @classmethod
    def of(cls, setting: Number, usual: float | None) -> "Axis":
        knots = np.unique(np.clip([setting.low, *setting.sweep, setting.high], setting.low, setting.high)).astype(float)
        while 1 < len(knots) < _KNOTS:
            widest = np.diff(knots).argmax()
            knots = np.insert(knots, widest + 1, knots[widest : widest + 2].mean())
        return cls(setting, knots, float(knots.mean()) if usual is None else usual)

    def value(self, position: float) -> float:
        value = float(np.interp(position, np.arange(len(self.knots)), self.knots))
        return round(value) if self.setting.whole else float(f"{value:.12g}")

    def position(self, value: float) -> float:
        return float(np.interp(value, self.knots, np.arange(len(self.knots))))

    def reach(self, position: float, spacing: float) -> float:
        """The larger change in value that one step makes."""
        return max(abs(self.value(position + step) - self.value(position)) for step in (-spacing, spacing))

    @property
    def finest(self) -> float:
        return 1 if self.setting.whole else min(self.setting.step / 2, float(np.ptp(self.knots)) / 40)


@dataclass(frozen=True)
class Found:
    """`unresolved` says, for each setting, that the data would have told finer values apart than were tried."""

    values: Values
    spacing: tuple[float, ...]
    unresolved: tuple[bool, ...]


def values_at(axes: Sequence[Axis], position: Position) -> Values:
    return tuple(axis.value(own) for axis, own in zip(axes, position, strict=True))


def around(position: Position, spacing: Sequence[float], axes: Sequence[Axis]) -> Iterator[Position]:
    """One step away in one setting or in two, within their bounds."""
    last = [len(axis.knots) - 1 for axis in axes]
    for steps in itertools.product((0, -1, 1), repeat=len(axes)):
        if 1 <= np.count_nonzero(steps) <= 2:
            yield tuple(np.clip(np.add(position, np.multiply(steps, spacing)), 0, last).tolist())


def minimise(axes: Sequence[Axis], loss: Loss, halvings: int = HALVINGS) -> Found:
    """Scans each setting's knots in turn, then goes downhill in ever smaller steps.

    A setting's step is halved for as long as the data tell its neighbouring values apart. Ties go to the value in hand.
    """

    def total(position: Position) -> float:
        return float(loss(values_at(axes, position)).sum())

    def moved(position: Position, axis: int, to: float) -> Position:
        return (*position[:axis], float(np.clip(to, 0, len(axes[axis].knots) - 1)), *position[axis + 1 :])

    def told_apart(position: Position, axis: int) -> bool:
        here = loss(values_at(axes, position))
        steps = (moved(position, axis, position[axis] + step) for step in (-spacing[axis], spacing[axis]))
        rises = [loss(values_at(axes, each)) - here for each in steps]
        return any(rise.sum() > 2 * rise.std() * np.sqrt(len(rise)) for rise in rises)

    def downhill(position: Position) -> Position:
        """The best of the position, its neighbours, and for each pair of settings the corner between the better two."""
        sides = [
            min((moved(position, axis, position[axis] + step) for step in (-size, size)), key=total)
            for axis, size in enumerate(spacing)
        ]
        corners = [moved(sides[a], b, sides[b][b]) for a, b in itertools.combinations(range(len(axes)), 2)]
        return min([position, *sides, *corners], key=total)

    best: Position = tuple(float(round(axis.position(axis.usual))) for axis in axes)
    for axis, each in enumerate(axes):
        best = min([best, *(moved(best, axis, float(knot)) for knot in range(len(each.knots)))], key=total)
    spacing, open_ = np.ones(len(axes)), np.ones(len(axes), bool)
    for _ in range(halvings):
        finer = open_ & [each.reach(*own) > each.finest * 1.001 for each, *own in zip(axes, best, spacing, strict=True)]
        if not finer.any():
            break
        spacing[finer] /= 2
        while (better := downhill(best)) != best:
            best = better
        open_ = np.array([told_apart(best, axis) for axis in range(len(axes))])
    return Found(values_at(axes, best), tuple(spacing.tolist()), tuple(open_.tolist()))
