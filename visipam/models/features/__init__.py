"""`features:NAME[@LAYER]`: any image model's features, through one read-out."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import numpy as np

from visipam.errors import UserError
from visipam.models.card import Card
from visipam.models.protocol import Example, Prediction, Problem
from visipam.models.settings import EncoderName, Number
from visipam.progress import Progress, silent

if TYPE_CHECKING:
    from visipam.models.features.likeness import Likeness

PREFIX = "features:"
TEMPERATURE = 0.07
"""The best for DINOv2-small on the published study. It holds where there are no responses to choose one by."""
_TEMPERATURE = Number(
    "Temperature",
    "How widely features: models spread their answers. If not given, a study's responses choose it, objects held out.",
    0.005,
    2,
    0.005,
    (0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3),
    "temperature {:g}",
)
_CANDIDATES = np.geomspace(0.005, 2, 37)


class Features:
    """`layer` counts from 1, or back from −1. `fit` chooses the temperature, unless one is given."""

    def __init__(
        self, encoder: EncoderName = None, layer: int = -1, temperature: Annotated[float | None, _TEMPERATURE] = None
    ) -> None:
        self.encoder, self.layer, self._free = encoder, layer, temperature is None
        self.temperature = TEMPERATURE if temperature is None else temperature

    def _likenesses(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Likeness]:
        from visipam.models.features.likeness import compare_stored

        return compare_stored(problems, self.encoder, [self.layer], progress)[0]

    def fit(self, examples: Sequence[Example]) -> Features:
        """The temperature with the least energy distance from the placements."""
        if not self._free:
            return self
        found = self._likenesses([example.problem for example in examples])
        losses = np.sum([each.losses(example, _CANDIDATES) for each, example in zip(found, examples, strict=True)], 0)
        return Features(self.encoder, self.layer, _CANDIDATES[losses.argmin()]) if losses.any() else self

    def predict(self, problems: Sequence[Problem], progress: Progress = silent) -> list[Prediction]:
        found = self._likenesses(problems, progress)
        return [each.answer(problem, self.temperature) for each, problem in zip(found, problems, strict=True)]


def card(name: str) -> Card:
    """The card of a name that starts with `PREFIX`."""
    parts = re.fullmatch(r"(.+?)(?:@(-?[0-9]{1,4}))?", name.removeprefix(PREFIX).strip())
    if parts is None:
        raise UserError(f"Name an image model after {PREFIX}, as in {PREFIX}microsoft/resnet-50 or {PREFIX}FOLDER@9.")
    return Card(
        name,
        "An image model's features alone, with a fitted temperature",
        {"shapes": Features, "pictures": Features},
        {"encoder": parts[1], "layer": int(parts[2] or -1)},
        fitted=("shapes", "pictures"),
    )
