"""SMERF as a model of a study of triads. It reads each figure's attributes from the picture, and then aligns them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from visipam.cache.memory import Memo
from visipam.models.card import Card
from visipam.models.protocol import Prediction, Problem
from visipam.models.settings import Number
from visipam.progress import Progress, silent
from visipam.stimuli.picture import Picture
from visipam.stimuli.scenes import triads
from visipam.stimuli.view import Markers

_PRIOR = Number("Prior", "The prior probability that two relations match.", 0.01, 0.99, sweep=(0.05, 0.2, 0.5, 0.8))
_seen = Memo[tuple[np.ndarray, np.ndarray]]()


def _read(picture: Picture) -> tuple[np.ndarray, np.ndarray]:
    return _seen.get(picture.digest, lambda: triads.read(picture))


@dataclass
class Smerf:
    """A marker goes to the centre of the figure that SMERF pairs with the marked one. Only the first source counts."""

    prior: Annotated[float, _PRIOR] = 0.5

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        from visipam.smerf import problem as smerf
        from visipam.smerf.solve import solve

        found: list[Prediction] = []
        for each in problems:
            progress(len(found) / len(problems), "Aligning the triads")
            (source, starts), (target, ends) = _read(each.source.picture), _read(each.target.picture)
            solution = solve(smerf.Problem(np.eye(smerf.VALUES)[np.stack([source, target]) - 1]), self.prior)
            marked = np.linalg.norm(each.markers.pixels[:, None] - starts, axis=-1).argmin(1)
            found.append(Prediction(Markers(ends[solution.objects][marked])))
        return found


CARDS = [Card("smerf", "Handler and Cooper's SMERF, for triads", {"pictures": Smerf}, only_for=triads.CATEGORY)]
