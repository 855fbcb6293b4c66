"""`visipam-surface`: the engine with nothing fitted. It maps whole objects in any pose, and was taught no analogy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from visipam.models.card import Card
from visipam.models.protocol import Explanation, Prediction, Problem
from visipam.models.settings import Alpha, EncoderName
from visipam.progress import Progress, silent

if TYPE_CHECKING:
    from visipam.models.engine.answers import Answerer
    from visipam.models.engine.pairs import Shown
    from visipam.models.engine.readings import Lineup


@dataclass
class SurfaceModel:
    alpha: Alpha = 0.5
    encoder: EncoderName = None

    def line_up(self, problem: Problem, progress: Progress = silent) -> Lineup | None:
        """None for a scene, whose figures each have their own."""
        from visipam.models.engine.pairs import Shown

        return getattr(self._answerer(Shown.of(problem, progress), progress), "lineup", None)

    def _answerer(self, shown: Shown, progress: Progress = silent) -> Answerer:
        from visipam.models.engine import scenes
        from visipam.models.engine.answers import ByReadings
        from visipam.models.engine.pairs import Setup

        setup = Setup(self.alpha, encoder=self.encoder)
        return scenes.answerer(shown, setup, lambda pair: ByReadings(pair, pair.line_up(setup, progress)))

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        from visipam.models.engine import comparing
        from visipam.models.engine.pairs import Shown, answered

        def answer(problem: Problem, progress: Progress) -> Prediction:
            shown = Shown.of(problem, progress)
            found = comparing.answerer(problem, shown, partial(self._answerer, progress=progress))
            return found.answer(problem.markers).prediction(shown, False)

        return answered(answer, problems, progress)

    def explain(self, problem: Problem) -> Explanation:
        from visipam.models.engine import comparing
        from visipam.models.engine.pairs import Shown

        return comparing.answerer(problem, Shown.of(problem), self._answerer).explain(problem.markers)


CARDS = [
    Card(
        "visipam-surface",
        "Ours; whole objects in any pose, taught no analogy",
        {"shapes": SurfaceModel, "pictures": SurfaceModel},
    )
]
