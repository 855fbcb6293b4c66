"""Named landmarks, carried from the marked objects to all the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from visipam.models.schema import voting
from visipam.models.schema.links import Link
from visipam.models.schema.members import Member
from visipam.models.schema.poses import Rival

if TYPE_CHECKING:
    import pandas as pd

DOUBTFUL = 0.06
"""In mean distances along the object. A landmark that is more uncertain is shown in a warning colour."""
MOST_PANELS = 4
"""The marked objects also answer apart, in up to so many panels, whose disagreement is the best sign of an error."""
NEAR, MARKS_EVIDENCE, RIVALS_TRIED = 0.1, 4.0, 4
"""Marks agree within `NEAR`. A pose gains `MARKS_EVIDENCE` log-odds as their squared distance falls e-fold."""
STRAINED = np.log(10)
"""Rival poses are tried where a mark is three times `NEAR` from where the others put it."""
UNCERTAINTY = (0.37, 0.3, 0.1, 0.5)
"""The expected error for each unit of: the path's cost times the unlikeness of the look, the voters' spread, the
panels' disagreement, and the expected move under a rival pose. They were chosen on the development meshes."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """M named landmarks on O `objects`, in each file's own coordinates.

    `points` is (O, M, 3), or (O, M, 2) on pictures, and `uncertainty` (O, M) is each one's expected error, in the same
    units. Both are NaN where the part is missing; `guesses` has the best place even there. `marked` (O, M) were given.
    `doubt` is the uncertainty over the object's size, by which objects compare. `outliers` (O,) don't belong.
    """

    objects: tuple[str, ...]
    names: tuple[str, ...]
    guesses: np.ndarray
    uncertainty: np.ndarray
    doubt: np.ndarray
    marked: np.ndarray
    outliers: np.ndarray
    poses: np.ndarray
    """The schema's, but for any that the marks overturned."""

    @property
    def missing(self) -> np.ndarray:
        return np.asarray(np.isnan(self.uncertainty))

    @property
    def points(self) -> np.ndarray:
        return np.where(self.missing[..., None], np.nan, self.guesses)

    @cached_property
    def states(self) -> np.ndarray:
        """(O, M): 0 where a landmark was marked, 2 where it is doubtful, and otherwise 1."""
        return np.where(self.marked, 0, 1 + (self.doubt > DOUBTFUL))

    def of(self, number: int) -> pd.DataFrame:
        """One object's `marker`, `x`, `y`, any `z`, and `uncertainty`."""
        import pandas as pd

        places = dict(zip("xyz", self.points[number].T, strict=False))
        return pd.DataFrame({"marker": self.names, **places, "uncertainty": self.uncertainty[number]})

    def table(self) -> pd.DataFrame:
        """A row for each landmark of each object, which is its `target`."""
        import pandas as pd

        parts = [self.of(number) for number in range(len(self.objects))]
        return pd.concat(parts, keys=self.objects, names=["target"]).reset_index("target").reset_index(drop=True)

    def least_certain(self) -> list[tuple[int, int]]:
        """The object and the landmark of each that was not marked, in the order in which to check them."""
        order = np.argsort(-self.doubt, axis=None, kind="stable")
        return [divmod(index, len(self.names)) for index in order.tolist() if not self.marked.flat[index]]


def carried(
    members: Sequence[Member], links: Sequence[Link], poses: np.ndarray, rivals: Sequence[Rival], known: np.ndarray
) -> tuple[voting.Votes, np.ndarray, np.ndarray]:
    """From (O, M, 3) places in the objects' own frames: the votes, their (4, O, M) signs of error, and the poses."""
    marked, rivals = ~np.isnan(known[..., 0]), sorted(rivals, key=lambda each: each.margin)
    panel = (marked.cumsum(0) - 1) % MOST_PANELS
    panels = np.array([marked & (panel == number) for number in range(min(marked.sum(0).max(), MOST_PANELS))])
    sitting = panels.any(1) & (marked.sum(0) > 1)

    def apart(posed: np.ndarray) -> np.ndarray:
        """(panels, O, M, 3) answers, or NaN for a landmark that a panel has not marked."""
        answers = np.full((len(panels), *known.shape), np.nan)
        if sitting.any():
            alone = np.where(panels[..., None], known, np.nan).swapaxes(0, 1)[:, sitting]
            answers.swapaxes(0, 1)[:, sitting] = voting.spread(members, links, posed, alone, 1).places
        return answers

    def strain(answers: np.ndarray) -> np.ndarray:
        """(O, M): how far each mark is from where the other panels put it."""
        misses = np.nan_to_num(np.log1p(((answers - known) ** 2).sum(3) / NEAR**2))
        return np.asarray(misses.sum(0) / (sitting.sum(0) - 1).clip(1))

    def turned(rival: Rival) -> np.ndarray:
        return np.where(rival.group[:, None, None], poses @ rival.turn, poses)

    answers = apart(poses)
    while (now := strain(answers)).max() > STRAINED:
        tried = []
        for rival in [each for each in rivals if _share_across(each.group, marked)[now > STRAINED].any()][
            :RIVALS_TRIED
        ]:
            other = apart(turned(rival))
            smaller = min(rival.group, ~rival.group, key=lambda side: marked[side].any(1).sum())
            gains = (now - strain(other))[smaller][(marked & sitting.any(0))[smaller]]
            tried.append((MARKS_EVIDENCE * gains.sum() / np.sqrt(len(gains)) - rival.margin, rival, other))
        if not tried or (best := max(tried, key=lambda each: each[0]))[0] <= 0:
            break
        poses, answers, rivals = turned(best[1]), best[2], [each for each in rivals if each is not best[1]]

    votes = voting.spread(members, links, poses, known)
    votes = voting.by_look(members, votes) if members[0].flat else votes
    disagreement = np.nan_to_num(np.linalg.norm(answers - votes.places, axis=3)).sum(0) / sitting.sum(0).clip(1)
    upright, flips = votes.places @ poses, np.zeros(marked.shape)
    for group, turn, margin in rivals:
        move = np.linalg.norm(upright @ turn - upright, axis=2)
        flips = np.maximum(flips, expit(-margin) * _share_across(group, marked) ** 2 * move)
    return votes, np.array([votes.cost.clip(max=1) * votes.unlike, votes.spread, disagreement, flips]) * ~marked, poses


def _share_across(group: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """(O, M): the share of a landmark's marks that are on the other side of the group's border from each object."""
    inside = marked[group].sum(0) / marked.sum(0)
    return np.where(group[:, None], 1 - inside, inside)
