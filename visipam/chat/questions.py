"""A study's items as pictures and prompts, for models that answer in words.

Pictures are the size of the response frame. Markers are numbered, since their names or their parts' might give the
answer away. Nothing here comes from a participant.
"""

import functools
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from visipam.chat.coordinates import DOTS, Convention
from visipam.errors import UserError
from visipam.io import tables
from visipam.plots.glyphs import CORNERS, marker_glyph
from visipam.progress import Progress, silent
from visipam.stimuli import figure
from visipam.stimuli.view import View
from visipam.study import task
from visipam.study.phases import Phase
from visipam.study.study import Study
from visipam.study.tasks import Option

PREDICTIONS, PROMPTS = "predictions.csv", "prompts.jsonl"
PROMPT = """You are a participant in a study of analogy. People were given these instructions:

{instructions}

You can't click or drag, so you answer in words. {pictures}

{question}
"""
"""The template. `{question}` says which marker is meant, and the form of the answer."""
MOST_PLACES = 50
MAX_PROMPT = 20_000
_RADIUS = 0.015
"""A marker's, as a share of the frame's longer side."""


@dataclass(frozen=True, eq=False)
class Question:
    """`pictures` draws PNG files, the target's last. A dot's question has no `item`, and its number for a `marker`."""

    item: str
    marker: str
    text: str
    pictures: Callable[[], list[bytes]]
    number: int = 1
    """The marker's, as it is drawn."""
    offered: Sequence[Option] = ()


class Questions:
    """`places` is how many numbered places to offer on a target that has none of its own; 0 to ask for coordinates."""

    def __init__(self, study: Study, convention: Convention | None = None, prompt: str = PROMPT, places: int = 0):
        if "{question}" not in prompt or len(prompt) > MAX_PROMPT:
            raise UserError(f"The prompt must contain {{question}}, and have at most {MAX_PROMPT:,} characters.")
        if places and not 2 <= places <= MOST_PLACES:
            raise UserError(f"Offer from 2 to {MOST_PLACES} numbered places.")
        self.study, self.prompt, self.places, self.size = study, prompt, places, picture_size(study)
        self.convention = convention or Convention.named("pixels", self.size)
        self.task = task.read(study.folder)
        self._instructions = task.wording(self.task, study)["instructions"]
        self._phases: dict[str, Phase] = {}
        for given in task.assignments(self.task, study) if self.task.phases else ():
            for part in (part for part in given.parts if part.phase.analysed):
                self._phases = dict.fromkeys(part.items, part.phase) | self._phases
        self._markers = dict(list(study.markers.groupby("item")))
        self._pictures, self.offered = functools.lru_cache(1024)(self._draw), functools.cache(self._offer)

    def dots(self) -> list[Question]:
        """They ask for a place in the words that the items use."""

        def drawn(dot: np.ndarray) -> list[bytes]:
            return [_marked(Image.new("RGB", self.size, "white"), [dot * self.size], [""], [0])]

        text = f"The picture has one red dot. Where is its centre? Answer with {self.convention.request}."
        return [Question("", str(number), text, functools.partial(drawn, dot)) for number, dot in enumerate(DOTS, 1)]

    def by_marker(self) -> list[Question]:
        """The item's other markers are drawn too, if participants see them together."""
        found = []
        for item in self.study.items.index:
            names = list(self._markers[item]["marker"])
            for index, name in enumerate(names):
                shown = (index,) if self.task.singly(len(names)) else tuple(range(len(names)))
                pictures = functools.partial(self._pictures, item, shown)
                found.append(Question(item, name, self._text(item, index + 1), pictures, index + 1, self.offered(item)))
        return found

    def files(self, progress: Progress = silent) -> Iterator[tuple[str, bytes]]:
        """Each file's name and content, for asking by hand: an item's markers are in one prompt."""
        rows, prompts = [], []
        for number, item in enumerate(self.study.items.index, 1):
            progress((number - 1) / len(self.study.items), "Drawing the items")
            markers = list(self._markers[item]["marker"])
            pictures = self._draw(item, tuple(range(len(markers))))
            sides = ["source", *(f"source{count}" for count in range(2, len(pictures))), "target"]
            names = {side: f"{number:04}-{side}.png" for side in sides}
            yield from zip(names.values(), pictures, strict=True)
            prompts.append({"item": item, **names, "prompt": self._text(item, None)})
            rows += [(item, name, "", "", names["source"], index) for index, name in enumerate(markers, 1)]
        yield PROMPTS, "".join(json.dumps(prompt) + "\n" for prompt in prompts).encode()
        columns = ["item", "marker", "x", "y", "picture", "shown_as"]
        yield PREDICTIONS, tables.to_csv(pd.DataFrame(rows, columns=columns)).encode()

    def _text(self, item: str, number: int | None) -> str:
        """About the marker of that number, or else about all."""
        kind, more = self.study.response_type(item), len(self.study.more_seen(item))
        marked = f"The first {more + 1} pictures have" if more else "The first picture has"
        asked = f"marker {number}" if number else "each marker"
        question = f"Which place on the last picture corresponds to the place of {asked}?"
        if number and (offered := self.offered(item)):
            names = ", ".join(each.name for each in offered)
            question += f" Choose one of the places that are labelled on it ({names}), and answer with its label alone."
        else:
            form = "Answer with" if number else "Answer with one line a marker: its number, and then"
            question += f" {kind.rule()} {form} {self.convention.request}.".replace("  ", " ")
        if kind.refusable and self.task.no_analogy:
            question += ' If no place corresponds, answer "no analogy".'
        parts = {
            "instructions": "\n\n".join(filter(None, self._read(item))),
            "pictures": f"{marked} the markers, each with its number. You answer on the last picture.",
            "question": question,
        }
        return re.sub(rf"\{{({'|'.join(parts)})\}}", lambda found: parts[found[1]], self.prompt).strip()

    def _read(self, item: str) -> list[str | None]:
        """What its participants read: in general, in the item's groups, and in the first analysed phase that has it."""
        levels, phase = self.study.items.loc[item].items(), self._phases.get(item)
        named = {task.level_named(self.study, name): text for name, text in self.task.level_instructions.items()}
        pages = [page.text for page in phase.instructions] if phase else []
        general = self.task.instructions if pages else self._instructions
        own = [named.get((str(factor), level)) for factor, level in levels]
        return [general, *own, *pages, (phase and phase.prompt) or self.task.prompt]

    def _offer(self, item: str) -> Sequence[Option]:
        kind = self.study.response_type(item)
        if kind.offered or not self.places:
            return kind.offered
        if len(kind.guide):
            places = figure.along(kind.guide, self.places)
        else:
            target = self.study.views(item)[1]
            covered = np.isfinite(target.depth) if target.shape else figure.on_canvas(target.picture)
            pixels = figure.over(np.ones(target.size[::-1], bool) if covered is None else covered, self.places)
            places = self.study.to_frame(target, pixels)
        return [Option(name=str(name), x=x, y=y) for name, (x, y) in enumerate(kind.nearest(places).round(2), 1)]

    def _draw(self, item: str, shown: tuple[int, ...]) -> list[bytes]:
        def resized(view: View) -> Image.Image:
            return Image.fromarray(view.picture.pixels).resize(self.size, Image.Resampling.LANCZOS)

        (source, target), offered = self.study.views(item), self.offered(item)
        sources = [(source, self._markers[item][["x", "y"]].to_numpy(float))]
        sources += [
            (each.view, self.study.to_frame(each.view, each.markers.pixels)) for each in self.study.more_seen(item)
        ]
        numbers = [str(index + 1) for index in shown]
        pictures = [_marked(resized(view), list(places[list(shown)]), numbers, shown) for view, places in sources]
        places = [np.array([each.x, each.y]) for each in offered]
        return [*pictures, _marked(resized(target), places, [each.name for each in offered], None)]


def picture_size(study: Study) -> tuple[int, int]:
    return round(study.frame[0]), round(study.frame[1])


def _marked(image: Image.Image, places: list[np.ndarray], labels: list[str], markers: Sequence[int] | None) -> bytes:
    """With the glyphs of these `markers`, or else with the rings of places on offer."""
    pen, radius = ImageDraw.Draw(image), max(_RADIUS * max(image.size), 3)
    font = ImageFont.load_default(2.4 * radius)
    for index, place in enumerate(places):
        if markers is None:
            pen.circle(tuple(place), 0.9 * radius, outline="black", width=round(radius / 2))
            pen.circle(tuple(place), 0.75 * radius, outline="white", width=round(radius / 4))
        else:
            glyph = marker_glyph(markers[index])
            pen.polygon((place + radius * CORNERS[glyph.shape]).ravel().tolist(), glyph.color, "white")
    for place, label in zip(places, labels, strict=True):
        beside = np.clip(place + radius * np.array([1.9, -1.5]), 1.5 * radius, np.subtract(image.size, 1.5 * radius))
        pen.text(tuple(beside), label, "black", font, "mm", stroke_width=1, stroke_fill="white")
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
