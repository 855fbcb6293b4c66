"""A study's items as pictures and prompts, for models that only answer in words."""

import io
import json
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from visipam.io import tables
from visipam.plots.glyphs import CORNERS, marker_glyph
from visipam.progress import Progress, silent
from visipam.stimuli.view import View
from visipam.study.study import Study

PREDICTIONS, PROMPTS = "predictions.csv", "prompts.jsonl"
_RADIUS = 0.015
"""A marker's, as a share of the frame's longer side."""
_PROMPT = (
    "The first picture shows an object with {count}. The second shows another object, and is {width} pixels wide and "
    "{height} high. For each marker, give the place on the second object that corresponds to the marker's place on the "
    "first.{rule} Answer with one line a marker: its number, x and y, in pixels from the top left of the second "
    "picture. If nothing corresponds, write its number and none."
)


def files(study: Study, progress: Progress = silent) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content. The pictures are the size of the response frame, so answers need no converting.

    Markers are numbered, since their names or their parts' might give the answer away.
    """
    rows, prompts = [], []
    markers = dict(list(study.markers.groupby("item")))
    for number, item in enumerate(study.items.index, 1):
        progress((number - 1) / len(study.items), "Drawing the items")
        (source, target), own = study.views(item), markers[item]
        choices = study.choices[study.choices["item"] == item]
        names = {side: f"{number:04}-{side}.png" for side in ("source", "target")}
        yield names["source"], _drawn(study, source, own, [str(index + 1) for index in range(len(own))])
        yield names["target"], _drawn(study, target, choices, list(choices["choice"]), alike=True)
        prompts.append({"item": item, **names, "prompt": _prompt(study, item, len(own))})
        rows += [(item, name, "", "", names["source"], index) for index, name in enumerate(own["marker"], 1)]
    yield PROMPTS, "".join(json.dumps(prompt) + "\n" for prompt in prompts).encode()
    yield (
        PREDICTIONS,
        tables.to_csv(pd.DataFrame(rows, columns=["item", "marker", "x", "y", "picture", "shown_as"])).encode(),
    )


def _prompt(study: Study, item: str, count: int) -> str:
    rule = f" {study.response_type(item).rule()}".rstrip()
    markers = "a marker, numbered 1" if count == 1 else f"markers numbered 1 to {count}"
    return _PROMPT.format(count=markers, width=round(study.frame[0]), height=round(study.frame[1]), rule=rule)


def _drawn(study: Study, view: View, places: pd.DataFrame, labels: Sequence[str], alike: bool = False) -> bytes:
    size = round(study.frame[0]), round(study.frame[1])
    image = Image.fromarray(view.picture.pixels).resize(size, Image.Resampling.LANCZOS)
    pen, radius = ImageDraw.Draw(image), max(_RADIUS * max(size), 3)
    font = ImageFont.load_default(2.4 * radius)
    for index, (place, label) in enumerate(zip(places[["x", "y"]].to_numpy(float), labels, strict=True)):
        glyph = marker_glyph(0 if alike else index)
        pen.polygon((place + radius * CORNERS[glyph.shape]).ravel().tolist(), glyph.color, "white")
        beside = np.clip(place + radius * np.array([2.2, -1.8]), 1.5 * radius, np.subtract(size, 1.5 * radius))
        pen.text(tuple(beside), label, "black", font, "mm", stroke_width=1, stroke_fill="white")
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()
