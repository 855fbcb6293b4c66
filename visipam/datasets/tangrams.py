"""KiloGram's densely named tangrams (Ji et al., 2022): about 50 people named each of a tangram's seven pieces.

A folder holds dense.json and tangrams-svg/NAME.svg. People named these pieces, and did not map them.
"""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw

from visipam import paths
from visipam.errors import UserError
from visipam.stimuli.picture import Picture

Half = Literal["report-only", "development", "all"]
SIDE, _MARGIN = 448, 32
"""A silhouette is centred on a square picture, in pixels."""
ALIKE, ASKED = 0.2, 3
"""A source piece is asked if some target piece is so alike, and a pair counts if so many are asked."""
DEVELOPMENT = (
    *("page-E", "page1-0", "page1-69", "page1-128", "page3-41", "page3-85", "page3-128", "page4-128", "page4-162"),
    *("page5-75", "page5-136", "page5-178", "page5-244", "page6-99", "page6-149", "page6-164", "page7-26"),
    *("page7-107", "page8-21"),
)
"""Settings are chosen on these alone. They are every other one of 37, ranked by the number of pairs that it is in."""
_SAME_WORD = {"feet": "foot", "torso": "body", "face": "head"}


@dataclass(frozen=True, eq=False)
class Tangram:
    """`pieces` are polygons, in pixels of `picture`, and `names` is each person's word for each piece."""

    name: str
    pieces: Sequence[np.ndarray]
    names: Sequence[Sequence[str]]

    @property
    def centres(self) -> np.ndarray:
        return np.array([piece.mean(0) for piece in self.pieces])

    @property
    def usual_names(self) -> list[str]:
        return [Counter(piece).most_common(1)[0][0] for piece in zip(*self.names, strict=True)]

    @property
    def box(self) -> tuple[np.ndarray, np.ndarray]:
        """The figure's top left corner, and its width and height."""
        corners = np.concatenate(self.pieces)
        return corners.min(0), np.ptp(corners, axis=0)

    @cached_property
    def picture(self) -> Picture:
        """A black silhouette on white. The pieces are outlined in black too, which closes the seams between them."""
        image = Image.new("L", (SIDE, SIDE), 255)
        for piece in self.pieces:
            ring = [(x - 0.5, y - 0.5) for x, y in piece[np.arange(len(piece) + 2) % len(piece)].tolist()]
            ImageDraw.Draw(image).polygon(ring, fill=0)
            ImageDraw.Draw(image).line(ring, fill=0, width=5, joint="curve")
        return Picture(np.asarray(image.convert("RGB")), np.asarray(image) == 0)

    def nearest_piece(self, points: np.ndarray) -> np.ndarray:
        """For (M, 2) pixels, the piece that each is on, or else the nearest."""
        distances = []
        for piece in self.pieces:
            sides, offsets = np.roll(piece, -1, 0) - piece, points[:, None] - piece
            along = ((offsets * sides).sum(2) / (sides**2).sum(1).clip(1e-9)).clip(0, 1)
            turns = sides[:, 0] * offsets[..., 1] - sides[:, 1] * offsets[..., 0]
            inside = (turns >= 0).all(1) | (turns <= 0).all(1)
            distances.append(np.where(inside, 0, np.linalg.norm(offsets - along[..., None] * sides, axis=2).min(1)))
        return np.argmin(distances, 0)


class Pair(NamedTuple):
    """`asked` are the source's pieces that are marked, and `right` (asked, 7) the target's that count for each."""

    source: Tangram
    target: Tangram
    asked: np.ndarray
    right: np.ndarray

    def is_right(self, answers: np.ndarray) -> np.ndarray:
        """Of (asked, 2) pixels on the target."""
        return np.asarray(self.right[np.arange(len(answers)), self.target.nearest_piece(answers)])


def word(name: str) -> str:
    """A piece's name reduced to its last word, in the singular."""
    last = (name.lower().split() or [""])[-1]
    last = last[:-1] if last.endswith("s") and not last.endswith("ss") else last
    return _SAME_WORD.get(last, last)


def likeness(source: Tangram, target: Tangram, people: slice = slice(None)) -> np.ndarray:
    """(7, 7) chances that two of these people, one for each piece, gave it the same name. No name agrees with none."""
    ours, theirs = ([Counter(piece) for piece in zip(*one.names[people], strict=True)] for one in (source, target))
    same = [[sum(a[name] * b[name] for name in a if name not in ("", "unknown")) for b in theirs] for a in ours]
    return np.array(same) / (len(source.names[people]) * len(target.names[people]))


def counts_as_right(alike: np.ndarray) -> np.ndarray:
    """An answer is right on a piece that is at least half as alike as the best of its row."""
    return np.asarray(alike >= alike.max(1, keepdims=True) / 2)


def pairs(tangrams: Sequence[Tangram]) -> list[Pair]:
    """The ordered pairs that count."""
    found = []
    for source, target in permutations(tangrams, 2):
        alike = likeness(source, target)
        asked = np.flatnonzero(alike.max(1) >= ALIKE)
        if len(asked) >= ASKED:
            found.append(Pair(source, target, asked, counts_as_right(alike[asked])))
    if not found:
        raise UserError("No two of these tangrams have three pieces that people named alike.")
    return found


def default_folder() -> Path:
    return (paths.reference_data() or paths.data_dir()) / "tangrams"


def read(folder: Path | None = None, half: Half = "all") -> list[Tangram]:
    """The tangrams of one half, in the order of their names."""
    folder = folder or default_folder()
    if not (folder / "dense.json").is_file():
        raise UserError(f"{folder} must hold dense.json and tangrams-svg, from github.com/lil-lab/kilogram.")
    try:
        named = {
            name: [[word(person["part"][str(piece)]) for piece in range(1, 8)] for person in entry["annotations"]]
            for name, entry in sorted(json.loads((folder / "dense.json").read_bytes()).items())
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise UserError(f"{folder / 'dense.json'} must hold people's names for seven pieces of each tangram.") from None
    return [
        Tangram(name, _pieces(folder / "tangrams-svg" / f"{name}.svg"), names)
        for name, names in named.items()
        if half in ("all", "development" if name in DEVELOPMENT else "report-only")
    ]


def _numbers(text: str) -> np.ndarray:
    return np.array(text.replace(",", " ").split(), float)


def _pieces(file: Path) -> list[np.ndarray]:
    try:
        polygons = {each.get("id"): each for each in ElementTree.parse(file).iterfind(".//{*}polygon")}
        pieces = []
        for polygon in (polygons[str(piece)] for piece in range(1, 8)):
            matrix = _numbers(polygon.get("transform", "1 0 0 1 0 0").removeprefix("matrix(").rstrip(")")).reshape(3, 2)
            pieces.append(_numbers(polygon.attrib["points"]).reshape(-1, 2) @ matrix[:2] + matrix[2])
    except (ElementTree.ParseError, KeyError, ValueError):
        raise UserError(f"{file} must hold seven polygons, with the ids 1 to 7.") from None
    low, high = np.concatenate(pieces).min(0), np.concatenate(pieces).max(0)
    return [(piece - (low + high) / 2) * (SIDE - 2 * _MARGIN) / (high - low).max() + SIDE / 2 for piece in pieces]
