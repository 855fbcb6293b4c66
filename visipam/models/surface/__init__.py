"""`visipam-surface`: whole surfaces, in any pose, mapped with no camera and taught no analogy.

shape → `samples`, `views`, `geodesics` → `measuring` → `description` → `search` (PAM), `prior` → `readings`,
`carrying` → `on_views`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from visipam.models.card import Card
from visipam.models.protocol import Explanation, Prediction, Problem
from visipam.models.settings import Alpha, EncoderName
from visipam.progress import Progress, silent

if TYPE_CHECKING:
    from visipam.models.surface.readings import Lineup


@dataclass
class SurfaceModel:
    alpha: Alpha = 0.5
    encoder: EncoderName = None

    def line_up(self, problem: Problem, progress: Progress = silent) -> Lineup:
        from visipam.models.surface.readings import line_up
        from visipam.models.surface.terms import Cues

        source, target = problem.source.geometry[0], problem.target.geometry[0]
        cues = Cues(2 * self.alpha, 2 - 2 * self.alpha, 2 - 2 * self.alpha)
        return line_up(source, target, self.encoder, progress=progress, cues=cues)

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        from visipam.models.surface.on_views import prediction

        if len(problems) == 1:
            return [prediction(self.line_up(problems[0], progress), problems[0])]
        predictions = []
        for done, problem in enumerate(problems):
            progress(done / len(problems), "Lining up surfaces")
            predictions.append(prediction(self.line_up(problem), problem))
        return predictions

    def explain(self, problem: Problem) -> Explanation:
        from visipam.models.surface.on_views import explanation

        return explanation(self.line_up(problem))


CARDS = [Card("visipam-surface", "Ours; whole surfaces in any pose, taught no analogy", {"shapes": SurfaceModel})]
