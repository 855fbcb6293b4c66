"""The model's coefficients, and which fit to use for a pair of objects. Nothing here imports torch."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from visipam.errors import UserError
from visipam.io import documents
from visipam.io.documents import Record
from visipam.io.files import naming
from visipam.models.protocol import MOMENTS
from visipam.vision import picture_weights
from visipam.vision.picture_weights import EncoderWeights

BUNDLED = Path(__file__).with_name("bundled")

Medium = Literal["shapes", "pictures", "silhouettes", "photos", "animals"]
"""`pictures` show an object on a plain or transparent ground. `silhouettes` include outlines. `animals` are photos of
two four-legged ones."""
CueWeights = dict[str, tuple[float, float]]
"""By a cue's name: its weight between objects of a kind, and between unlike ones."""


class Fit(Record):
    """With no `refusal` weights, "no analogy" is not calibrated. `penalties` are those that its own data chose."""

    cues: Annotated[CueWeights, Field(min_length=1)]
    refusal: CueWeights = Field(default_factory=dict)
    penalties: dict[str, float] = Field(default_factory=dict)


class Calibration(Record):
    """`fits` are named by the groups that they hold out: "" is the full fit, and "3 7" saw no object of either group.

    `kinds` is the resemblance at which two objects are as likely of a kind as not, and the width of that step.
    `detail` is a linear probe of the encoder's features, bias last, for parts that other kinds of object lack.
    `seen` has the group of each object whose responses were fitted, from `evaluation.folds.seen`.
    """

    kinds: tuple[float, Annotated[float, Field(gt=0)]]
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


class _Moments(Record):
    fingerprint: Annotated[list[float], Field(min_length=12, max_length=12)]
    group: int


_VERSION_1_ENCODER = EncoderUsed(name="facebook/dinov2-small", digest="7a08ccc431eb741bfd66ca68ab3542bc")
_VERSION_1_KINDS = (0.5, 0.04)
_VERSION_1_NAMES = {"storey": "lateral"}
_VERSION_1_ADDED = {"reading_fit": (1.0, 0.0)}
"""Version 1 was told which way two objects of a kind face."""


class Coefficients(Record):
    version: int = 4
    encoder: EncoderUsed
    alpha: Annotated[float, Field(ge=0, le=1)]
    parts: Annotated[int, Field(ge=1)]
    media: dict[Medium, Calibration]

    @model_validator(mode="before")
    @classmethod
    def _from_earlier(cls, fields: Any) -> Any:
        """Version 2 had no fit for `animals`, and needs nothing for that."""
        if not isinstance(fields, dict) or fields.get("version") not in (1, 2, 3):
            return fields
        if fields["version"] > 1:
            media = fields.get("media")
            keyed = {name: _keyed(name, each) for name, each in media.items()} if isinstance(media, dict) else media
            return fields | {"version": 4, "media": keyed}
        own = {key: fields.get(key, []) for key in ("detail", "seen", "fits")}
        shapes = Calibration(kinds=_VERSION_1_KINDS, **_keyed("shapes", own))
        for fit in shapes.fits.values():
            fit.cues.update({new: fit.cues.pop(old) for old, new in _VERSION_1_NAMES.items() if old in fit.cues})
            fit.cues.update(_VERSION_1_ADDED)
        media = {**read(BUNDLED / "zero.json").media, "shapes": shapes}
        return {"encoder": _VERSION_1_ENCODER, "media": media} | {key: fields.get(key) for key in ("alpha", "parts")}

    def calibration(self, medium: Medium) -> Calibration:
        """A fit to one kind of picture serves the others, where they have none of their own.

        A fit to people's answers about photos serves animals too.
        """
        if medium == "animals" and (medium not in self.media or self.calibration("photos").of_people):
            medium = "photos"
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


def _keyed(medium: str, calibration: Any) -> Any:
    """Up to version 3, `seen` was a list of each object's moments and group."""
    if not isinstance(calibration, dict):
        return calibration
    seen = [_Moments.model_validate(each) for each in calibration.get("seen", [])]
    keys = [f"{MOMENTS}{medium}:{','.join(map(str, each.fingerprint))}" for each in seen]
    return calibration | {"seen": {key: each.group for key, each in zip(keys, seen, strict=True)}}


def read(path: Path) -> Coefficients:
    with naming(path):
        return _parsed(path.read_bytes(), str(path))


@functools.lru_cache(maxsize=8)
def _parsed(data: bytes, name: str) -> Coefficients:
    return documents.parse(Coefficients, data, name)
