"""How a model counts a picture's coordinates, and finding that out from where it points at plain dots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np

Name = Literal["pixels", "unit", "percent", "thousand", "thousand-yx"]
NAMES: tuple[Name, ...] = get_args(Name)
DOTS = np.array([(20, 70), (75, 25), (85, 60), (35, 15), (60, 85), (12, 40), (55, 35), (40, 62)]) / 100
"""In shares of the picture. None is on its diagonal, where x and y could be swapped unseen."""

_SIDES = {"unit": 1, "percent": 100, "thousand": 1000, "thousand-yx": 1000}
_ROUNDING = 0.003
"""An error under this share of the picture's longer side tells nothing."""


class Pair(NamedTuple):
    """Two numbers of a reply. If the reply `labelled` them, they are x and y, and otherwise they are in its order."""

    first: float
    second: float
    labelled: bool = False


@dataclass(frozen=True)
class Convention:
    """`size` is what the model counts across the picture's width and height."""

    name: str
    size: tuple[float, float]
    y_first: bool = False

    @classmethod
    def named(cls, name: Name, picture: tuple[int, int]) -> "Convention":
        return cls(name, (_SIDES[name],) * 2 if name in _SIDES else picture, name.endswith("-yx"))

    def shares(self, pairs: Sequence[Pair]) -> np.ndarray:
        """(N, 2) x and y, in shares of the picture."""
        ordered = [pair[1::-1] if self.y_first and not pair.labelled else pair[:2] for pair in pairs]
        return np.asarray(np.reshape(ordered, (-1, 2)) / self.size)

    @property
    def request(self) -> str:
        """How a prompt asks for it."""
        width, height = self.size
        return (
            f"two numbers, {'y, x' if self.y_first else 'x, y'}{', in pixels' * (self.name == 'pixels')}, where x runs "
            f"from 0 at the left to {width:g} at the right, and y from 0 at the top to {height:g} at the bottom"
        )


@dataclass(frozen=True)
class Pointing:
    """How well a model pointed at the `DOTS`: the median `error` in pixels, where a reply with no place is endless."""

    convention: Convention
    error: float
    readable: int
    chance: float
    """The error of always pointing at the centre."""

    @property
    def works(self) -> bool:
        return self.error < self.chance / 2


def calibrate(pairs: Sequence[Pair | None], picture: tuple[int, int]) -> Pointing:
    """The convention under which the replies to the `DOTS` err least.

    A resized picture's size is fitted, and each dot's error under it comes from the fit to the other dots. It is chosen
    only where that halves the error of every named convention.
    """
    read = [pair for pair in pairs if pair]
    dots = DOTS[[pair is not None for pair in pairs]]

    def median(shares: np.ndarray) -> float:
        errors = np.linalg.norm((shares - dots) * picture, axis=1)
        return float(np.median([*errors, *[np.inf] * (len(DOTS) - len(dots))]))

    named = [Convention.named(name, picture) for name in NAMES]
    error, best = min(((median(each.shares(read)), each) for each in named), key=lambda found: found[0])
    bar = (error - _ROUNDING * max(picture)) / 2
    for y_first in (False, True) if len(read) > 2 else ():
        counted = Convention("", (1, 1), y_first).shares(read)
        sizes = np.abs(counted / dots).clip(1e-9)
        others = [np.median(np.delete(sizes, dot, 0), 0) for dot in range(len(read))]
        if (held_out := median(counted / others)) < min(bar, error):
            width, height = np.median(sizes, 0).round(1).tolist()
            name = f"pixels of a picture of {width:g} × {height:g}{', y first' * y_first}"
            error, best = held_out, Convention(name, (width, height), y_first)
    return Pointing(best, error, len(read), float(np.median(np.linalg.norm((DOTS - 0.5) * picture, axis=1))))
