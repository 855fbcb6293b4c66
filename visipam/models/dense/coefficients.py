"""The model's coefficients, and which fit to use for a pair of objects. Nothing here imports torch."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.io import documents
from visipam.io.documents import Record
from visipam.io.files import naming
from visipam.vision import picture_weights
from visipam.vision.picture_weights import EncoderWeights

BUNDLED = Path(__file__).with_name("bundled")

Medium = Literal["shapes", "pictures", "silhouettes", "photos"]
Weights = dict[str, tuple[float, float]]
"""By a term's name: its weight between objects of a kind, and between unlike ones."""


class Fit(Record):
    """With no `refusal` weights, "no analogy" is not calibrated."""

    terms: Annotated[Weights, Field(min_length=1)]
    refusal: Weights = Field(default_factory=dict)


class Calibration(Record):
    """`fits` are named by the groups that they hold out: "" is the full fit, and "3 7" saw no object of either group.

    `kinds` says when two objects are of a kind: see `terms.Kinds`.
    `detail` is a linear probe of the encoder's features, bias last, for parts that other kinds of object lack.
    `seen` has the group of each object whose responses were fitted, from `evaluation.folds.seen`.
    """

    kinds: tuple[float, Annotated[float, Field(gt=0)]] | Annotated[float, Field(gt=0)]
    detail: list[float] = Field(default_factory=list)
    seen: dict[str, int] = Field(default_factory=dict)
    fits: dict[str, Fit]

    @property
    def of_people(self) -> bool:
        return bool(self.seen)

    def without(self, objects: Iterable[str]) -> Fit:
        """The fit that saw no response about these objects."""
        name = fit_name({self.seen[key] for key in objects if key in self.seen})
        if name not in self.fits:
            raise UserError(
                "These coefficients have no fit that held out both objects: their study had too few others."
            )
        return self.fits[name]


class EncoderUsed(Record):
    name: str
    digest: str


class Coefficients(Record):
    """`migrated` says that the file was written before version 4."""

    version: int = 4
    encoder: EncoderUsed
    alpha: Annotated[float, Field(ge=0, le=1)]
    media: dict[Medium, Calibration]
    migrated: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_earlier(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or fields.get("version") not in (1, 2, 3):
            return fields
        from visipam.models.dense.migration import migrated

        return migrated(fields, read(BUNDLED / f"zero{'-nodes' * (fields.get('alpha') == 1)}.json").model_dump())

    def calibration(self, medium: Medium) -> Calibration:
        """A fit to one kind of picture serves the others, where they have none of their own."""
        for each in (medium,) if medium == "shapes" else (medium, "pictures", "silhouettes", "photos"):
            if each in self.media:
                return self.media[each]
        raise UserError(f"These coefficients were not fitted on {medium}. Fit some with `visipam train dense`.")

    def is_for(self, weights: EncoderWeights | None) -> bool:
        """The same weights under another name will do."""
        return weights is not None and weights.digest == self.encoder.digest

    def encoder_name(self, given: str | Path | None) -> str:
        """The encoder to run: the one given, else the one that these were fitted with."""
        usual = self.encoder.name == picture_weights.DEFAULT
        return picture_weights.encoder_name(given or (None if usual else self.encoder.name))


def fit_name(groups: set[int]) -> str:
    return " ".join(map(str, sorted(groups)))


def read(path: Path) -> Coefficients:
    with naming(path):
        return _parsed(path.read_bytes(), str(path))


@memoized
def _parsed(data: bytes, name: str) -> Coefficients:
    return documents.parse(Coefficients, data, name)
