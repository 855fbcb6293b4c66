"""Coefficient files of versions 1 to 3, which weighed 44 cues, as fits of today's terms."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field, RootModel

from visipam.io.documents import Record
from visipam.models.engine.terms import RIGID_PHOTOS
from visipam.models.protocol import MOMENTS

TERMS = {
    "look": {"raw_look": 0.85, "look": 1.0, "texture": 0.3},
    "context": {"context": 1.0},
    "side": {"same_side": 1.0, "read_side": 0.5},
    "form": {"thickness": 0.3, "inset": 0.3, "eccentricity": 0.15, "from_middle": 0.1, "medial": 0.1, "not_a_tip": 0.1},
    "unclaimed": {"unclaimed": 1.0, "unrivalled": 1.0},
    "neighbours": {"near_map": 1.0, "far_map": 1.0, "mapped_part": 0.5},
    "distances": {"mapped_part": 4.0, "carried": 1.0},
    "whole": {"box_x": 0.5, "box_y": 0.5, "box_z": 0.5, "height": 0.5, "lateral": 0.3, "storey": 0.3},
    "reading": {"reading_fit": 1.0},
    "turn": {"turned": 1.0},
    "turn_high": {"turned_high": 1.0},
    "same_place": {"same_pixel": 0.55},
    "midline": {"midline": 1.0},
    "extremity": {"extremity": 0.25},
}
"""Each term's weight is a sum of those of the cues that measured the same thing, in the term's units."""
SIGNS = {
    "constant": {"constant": 1.0, "map_doubt": -0.5, "energy": -0.6},
    "repeated": {"repeated": 1.0},
    "best_match": {"best_match": 0.85},
    "mutual_match": {"mutual_match": 0.6},
    "misfit": {"map_doubt": 1.0},
    "detail": {"detail": 1.0},
}
_VERSION_1 = {"encoder": {"name": "facebook/dinov2-small", "digest": "7a08ccc431eb741bfd66ca68ab3542bc"}}
_TOLD = {"reading_fit": (1.0, 0.0)}
"""Version 1 had no such cue: it was told which way two objects of a kind face."""
Weights = dict[str, tuple[float, float]]


class _Moments(Record):
    fingerprint: Annotated[list[float], Field(min_length=12, max_length=12)]
    group: int


class _Fit(Record):
    cues: Annotated[Weights, Field(min_length=1)]
    refusal: Weights = Field(default_factory=dict)
    penalties: dict[str, float] = Field(default_factory=dict)


class _Calibration(Record):
    kinds: tuple[float, float] | float = (0.5, 0.04)
    detail: list[float] = Field(default_factory=list)
    seen: list[_Moments] = Field(default_factory=list)
    fits: dict[str, _Fit]


_Media = RootModel[dict[str, _Calibration]]


def migrated(fields: dict[str, Any], bundled: Mapping[str, Any]) -> dict[str, Any]:
    """Version 1 had a fit for shapes alone, and takes the others from today's `bundled` file.

    The fit for photos of animals becomes the second column of the fit for photos, unless people taught that one.
    """
    media = {}
    if fields["version"] == 1:
        shapes = {key: fields[key] for key in ("detail", "seen", "fits") if key in fields}
        fields, media = fields | _VERSION_1 | {"media": {"shapes": shapes}}, dict(bundled["media"])
    stored = _Media.model_validate(fields.get("media")).root
    if (animals := stored.pop("animals", None)) and not (photos := stored.setdefault("photos", animals)).seen:
        own, other = photos.fits[""].cues, animals.fits[""]
        merged = {name: (own.get(name, (0, 0))[0], weights[0]) for name, weights in other.cues.items()}
        stored["photos"] = _Calibration(kinds=RIGID_PHOTOS, fits={"": _Fit(cues=merged, refusal=other.refusal)})
    for name, old in stored.items():
        seen = {f"{MOMENTS}{name}:{','.join(map(str, each.fingerprint))}": each.group for each in old.seen}
        fits = {
            held_out: {"terms": _summed(TERMS, _TOLD | fit.cues), "refusal": _summed(SIGNS, fit.refusal)}
            for held_out, fit in old.fits.items()
        }
        media[name] = {"kinds": old.kinds, "detail": old.detail, "seen": seen, "fits": fits}
    return {"encoder": fields.get("encoder"), "alpha": bundled["alpha"], "media": media, "migrated": True}


def _summed(sums: Mapping[str, Mapping[str, float]], old: Weights) -> Weights:
    return {
        name: (sum(share * old[cue][0] for cue, share in found), sum(share * old[cue][1] for cue, share in found))
        for name, parts in sums.items()
        if (found := [(cue, share) for cue, share in parts.items() if cue in old])
    }
