"""`visipam-dense`: the engine with fitted weights. It gives what people would answer about two views."""

from __future__ import annotations

import copy
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from visipam.errors import UserError
from visipam.models.card import Card
from visipam.models.dense import coefficients as stored
from visipam.models.photos import EncodedParts
from visipam.models.protocol import Explanation, Prediction, Problem
from visipam.models.settings import ALPHA, Alpha, EncoderName, File, Number, parts_up_to
from visipam.progress import Progress, silent
from visipam.vision import picture_weights

if TYPE_CHECKING:
    from visipam.models.engine.answers import Answerer, ByWeights
    from visipam.models.engine.pairs import Shown
    from visipam.models.photos.matcher import Matcher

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


REFIT = (
    "These coefficients were fitted by an earlier release, and have been converted to today's terms. "
    "Fit them again with `visipam train dense STUDY --out FILE`."
)


class DenseModel:
    """`alpha` and `parts` change the readings and how much each family of terms counts, with no refit.

    On pictures another `encoder` runs too, and then gives no chance of "no analogy".
    """

    def __init__(
        self,
        bundled: str,
        medium: stored.Medium,
        alpha: Annotated[float | None, ALPHA] = None,
        parts: Annotated[int, parts_up_to(200)] = 200,
        leaning: Annotated[float, LEANING] = 0.0,
        encoder: EncoderName = None,
        coefficients: Annotated[Path | None, COEFFICIENTS] = None,
    ) -> None:
        self.fits = stored.read(coefficients or stored.BUNDLED / f"{bundled}.json")
        self.alpha = self.fits.alpha if alpha is None else alpha
        self.parts, self.leaning, self.encoder = parts, leaning, self.fits.encoder_name(encoder)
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

    def of_pair(self, shown: Shown, progress: Progress = silent) -> ByWeights:
        """For two single objects. On photos, "no analogy" is known only for four-legged animals, unless people said."""
        from visipam.models.engine.answers import ByWeights
        from visipam.models.engine.pairs import Setup

        pair = shown.pair(Setup(self.alpha, self.parts, self.encoder), progress)
        calibration = self.fits.calibration(shown.medium)
        fit = calibration.without(self.held_out)
        known = self._has_own_encoder() and (shown.medium != "photos" or calibration.of_people or pair.animals > 0.5)
        refusal = fit.refusal if known else {}
        return ByWeights(shown, pair, calibration.kinds, fit.terms, refusal, calibration.detail, self.leaning)

    def _answerer(self, shown: Shown, progress: Progress = silent) -> Answerer:
        from visipam.models.engine import scenes
        from visipam.models.engine.pairs import Setup

        setup = Setup(self.alpha, self.parts, self.encoder)
        return scenes.answerer(shown, setup, partial(self.of_pair, progress=progress))

    def without(self, objects: Collection[str]) -> DenseModel:
        model = copy.copy(self)
        model.held_out = objects
        return model

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        return self.predict_each([self] * len(problems), problems, progress)

    def predict_each(
        self, fits: Sequence[DenseModel], problems: Sequence[Problem], progress: Progress
    ) -> list[Prediction]:
        from visipam.models.engine import comparing
        from visipam.models.engine.pairs import Shown, answered

        fit_of = dict(zip(problems, fits, strict=True))

        def answer(problem: Problem, progress: Progress) -> Prediction:
            shown = Shown.of(problem, progress)
            fitted = self.fits.calibration(shown.medium).of_people
            answerer = comparing.answerer(problem, shown, partial(fit_of[problem]._answerer, progress=progress))
            found = answerer.answer(problem.markers).prediction(shown, fitted)
            return replace(found, note=found.note or REFIT) if self.fits.migrated else found

        picture_weights.fetch(self.encoder, progress)
        answers = answered(answer, problems, progress)
        for note in {answer.note for answer in answers} - {None}:
            logging.getLogger("visipam").warning(note)
        return answers

    def explain(self, problem: Problem) -> Explanation:
        from visipam.models.engine import comparing
        from visipam.models.engine.pairs import Shown

        return comparing.answerer(problem, Shown.of(problem), self._answerer).explain(problem.markers)


@dataclass(frozen=True)
class DenseParts(EncodedParts):
    """Lists of parts, with the weights for photos."""

    bundled: str = "zero"
    alpha: Alpha = 0.5

    def matcher(self) -> Matcher:
        from visipam.models.engine.parts import PartMatcher

        fit = stored.read(stored.BUNDLED / f"{self.bundled}.json").calibration("photos").fits[""]
        return PartMatcher(self.alpha, fit.terms)


CARDS = [
    Card(
        f"visipam-dense{kind}{suffix}",
        words + ("; nodes only" if fixed else ""),
        {
            "shapes": partial(DenseModel, bundled + suffix, "shapes"),
            "pictures": partial(DenseModel, bundled + suffix, "pictures"),
            "parts": partial(DenseParts, bundled="zero" + suffix),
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
