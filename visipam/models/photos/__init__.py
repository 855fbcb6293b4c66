"""Models that match two pictures' lists of parts. Each describes the parts, and then solves the match."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from visipam.models.protocol import Matching, PartProblem
from visipam.models.settings import Alpha, EncoderName
from visipam.progress import Progress, silent

if TYPE_CHECKING:
    from visipam.models.photos.matcher import Matcher


@dataclass(frozen=True)
class EncodedParts(ABC):
    encoder: EncoderName = None

    @abstractmethod
    def matcher(self) -> Matcher:
        """The two steps apart, so that a benchmark describes each object once."""

    def match(self, problems: Sequence[PartProblem], progress: Progress = silent) -> list[Matching]:
        from visipam.models.photos.matcher import PartSet, solve_all
        from visipam.vision.pictures import load_encoder

        matcher, network = self.matcher(), load_encoder(self.encoder, progress)
        described: list[PartSet] = []
        for problem in problems:
            for side in ((problem.source, problem.source_points), (problem.target, problem.target_points)):
                progress(len(described) / len(problems) / 2, "Encoding the pictures")
                described.append(matcher.describe(*side, network))
        return solve_all(matcher, list(zip(described[::2], described[1::2], strict=True)))


@dataclass(frozen=True)
class PaperParts(EncodedParts):
    alpha: Alpha = 0.9

    def matcher(self) -> Matcher:
        from visipam.models.photos.paper import PaperMatcher

        return PaperMatcher(self.alpha)
