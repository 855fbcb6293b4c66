"""Rival ways to match parts, to set ours beside."""

from __future__ import annotations

from typing import TYPE_CHECKING

from visipam.models.card import Card
from visipam.models.photos import EncodedParts
from visipam.vision import picture_weights

if TYPE_CHECKING:
    from visipam.models.photos.matcher import Matcher


class PlainTokens(EncodedParts):
    def matcher(self) -> Matcher:
        from visipam.models.rivals.tokens import AssignmentMatcher

        return AssignmentMatcher()


class TrainedSsmn(EncodedParts):
    def matcher(self) -> Matcher:
        from visipam.models.rivals.ssmn import Ssmn

        return Ssmn.load(picture_weights.fetch(self.encoder))


CARDS = [
    Card("hungarian", "Baseline: plain tokens and the Hungarian algorithm", {"parts": PlainTokens}),
    Card("ssmn", "The papers' trained rival, after `visipam train ssmn`", {"parts": TrainedSsmn}),
]
