"""`visipam-dense`: a density over the target for each marker, on shapes and on pictures alike.

`subject` → `cells` and `appearance` → `description` → `readings` → `structure` (parts, matched by PAM) → `cues` →
`readout`. `pairs` runs the first half of that, and `answers` the second.
"""

from __future__ import annotations

import copy
import logging
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from visipam.errors import UserError
from visipam.models.card import Card
from visipam.models.dense import coefficients as stored
from visipam.models.photos import SidedParts
from visipam.models.protocol import Explanation, Prediction, Problem
from visipam.models.settings import ALPHA, EncoderName, File, Number, parts_up_to
from visipam.progress import Progress, silent
from visipam.vision import picture_weights

if TYPE_CHECKING:
    from visipam.models.dense.answers import Answering

COEFFICIENTS = File("Coefficients", "A file from `train dense`, in place of the bundled fit.")
LEANING = Number(
    "Leaning",
    "One person's log-odds for the turned reading between unlike objects. 0 is people as a whole.",
    -6,
    6,
    0.1,
    form="leaning {:g}",
    unsaid=0,
)


class DenseModel:
    """Changing `alpha` or `parts` changes PAM's mapping, and leaves the coefficients as they were fitted.

    On pictures so does another `encoder`, which then gives no chance of "no analogy".
    """

    def __init__(
        self,
        bundled: str,
        medium: stored.Medium,
        alpha: Annotated[float | None, ALPHA] = None,
        parts: Annotated[int | None, parts_up_to(200)] = None,
        leaning: Annotated[float, LEANING] = 0.0,
        encoder: EncoderName = None,
        coefficients: Annotated[Path | None, COEFFICIENTS] = None,
    ) -> None:
        self.fits = stored.read(coefficients or stored.BUNDLED / f"{bundled}.json")
        self.alpha = self.fits.alpha if alpha is None else alpha
        self.parts = self.fits.parts if parts is None else parts
        self.leaning = leaning
        self.encoder = self.fits.encoder_name(encoder)
        self.fitted = self.fits.calibration(medium).of_people
        self.seen = {key for calibration in self.fits.media.values() for key in calibration.seen}
        self.held_out: Collection[str] = ()
        if medium == "shapes" and not self._has_own_encoder():
            raise UserError(
                f"These coefficients were fitted with the encoder {self.fits.encoder.name}, not {self.encoder}. "
                f"Fit others with `visipam train dense STUDY --encoder {self.encoder}`."
            )

    def _has_own_encoder(self) -> bool:
        return self.encoder == self.fits.encoder.name or self.fits.is_for(picture_weights.on_disk(self.encoder))

    def answering(self, problem: Problem, progress: Progress = silent) -> Answering:
        from visipam.models.dense.answers import Answering
        from visipam.models.dense.pairs import Shown, align

        shown = Shown.of(problem, progress)
        pair = align(shown, self.alpha, self.parts, self.encoder, progress)
        calibration = self.fits.calibration("animals" if pair.animals else shown.medium)
        fit = calibration.without(self.held_out)
        fit = fit if self._has_own_encoder() else fit.model_copy(update={"refusal": {}})
        return Answering(shown, pair, calibration, fit, self.leaning)

    def without(self, objects: Collection[str]) -> DenseModel:
        model = copy.copy(self)
        model.held_out = objects
        return model

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        return self.predict_each([self] * len(problems), problems, progress)

    def predict_each(
        self, fits: Sequence[DenseModel], problems: Sequence[Problem], progress: Progress
    ) -> list[Prediction]:
        from visipam.models.dense.pairs import answered

        fit_of = dict(zip(problems, fits, strict=True))

        def answer(problem: Problem) -> Prediction:
            return (
                fit_of[problem].answering(problem, progress if len(problems) == 1 else silent).predict(problem.markers)
            )

        picture_weights.fetch(self.encoder, progress)
        answers = answered(answer, problems, progress)
        for note in {answer.note for answer in answers} - {None}:
            logging.getLogger("visipam").warning(note)
        return answers

    def explain(self, problem: Problem) -> Explanation:
        return self.answering(problem).explain()


CARDS = [
    Card(
        f"visipam-dense{kind}{suffix}",
        words + ("; nodes only" if fixed else ""),
        {
            "shapes": partial(DenseModel, bundled + suffix, "shapes"),
            "pictures": partial(DenseModel, bundled + suffix, "pictures"),
            "parts": SidedParts,
        },
        fixed,
        fitted=() if kind else ("shapes", "pictures"),
    )
    for kind, bundled, words in (
        ("", "fitted", "Ours, fitted to people's answers"),
        ("-zero", "zero", "Ours, trained on simulated analogies"),
    )
    for suffix, fixed in (("", {}), ("-nodes", {"alpha": 1.0}))
]
