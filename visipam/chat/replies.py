"""What a reply says: a place, one of the places on offer, "no analogy", or nothing that can be read.

A model may reason before it answers, so the last answer counts.
"""

import re
from collections.abc import Sequence
from typing import Final, Literal

from visipam.chat.coordinates import Pair

NO_ANALOGY: Final = "no analogy"
_MOST_CHARACTERS = 20_000
"""Of a reply's end."""

_NUMBER = r"(?<![\w.])-?(?:\d{1,6}(?:\.\d+)?|\.\d+)(?!\w(?<![p])|\.\d)"
_VALUE = rf"({_NUMBER})(?: ?(?:px|pixels|%))?"
_GAP = r"(?: ?[,;] ?| )"
_AXIS = rf"""["']?\b([xy])\d?["']? ?(?:[:=]|is)? ?["']?{_VALUE}["']?"""
_LABELLED = re.compile(rf"{_AXIS}[,; \n]*(?:and )?{_AXIS}", re.IGNORECASE)
_BOX = re.compile(rf"[\[(] ?{_VALUE}{_GAP}{_VALUE}\)?{_GAP}\(?{_VALUE}{_GAP}{_VALUE} ?[\])]")
_PAIR = re.compile(rf"{_VALUE}{_GAP}{_VALUE}(?!{_GAP}{_NUMBER})")
_REFUSAL = re.compile(
    r"""no[ _-]analog(?:y|ue|ous)(?!["']? ?[:=] ?(?:false|no|0))|no(?:thing)? correspond|^\W*none\W*$""",
    re.IGNORECASE | re.MULTILINE,
)
_ARTICLE = re.compile(r"\bA(?= (?!is|was|and|or|because|since|as|best|\w+s\b)[a-z])|\bI(?= [a-z]|['’])")


def place(reply: str, marker: int = 1) -> Pair | Literal["no analogy"] | None:
    """A box stands for its centre. `marker` is the number of the one that was asked about."""
    for text in _endings(reply, marker):
        found: list[tuple[int, Pair | Literal["no analogy"]]] = []
        for each in _LABELLED.finditer(text):
            if len(axes := {each[1].lower(): float(each[2]), each[3].lower(): float(each[4])}) == 2:
                found.append((each.end(), Pair(axes["x"], axes["y"], labelled=True)))
        for each in _BOX.finditer(text):
            a, b, c, d = map(float, each.groups())
            found.append((each.end(), Pair((a + c) / 2, (b + d) / 2)))
        found += [(each.end(), Pair(float(each[1]), float(each[2]))) for each in _PAIR.finditer(text)]
        found += [(each.end(), NO_ANALOGY) for each in _REFUSAL.finditer(text)]
        if found:
            return max(found, key=lambda each: each[0])[1]
    return None


def choice(reply: str, names: Sequence[str], marker: int = 1) -> str | None:
    """One of `names`, or `NO_ANALOGY`. A reply that names several must have its answer alone on a line."""
    either = re.compile(rf"(?<![\w.'’])({'|'.join(map(re.escape, names))})(?!\w|[.,]\d)")
    for text in _endings(reply, marker):
        lines = [line.strip(" .:()[]\"'").casefold() for line in text.splitlines()]
        if alone := [name for line in lines for name in names if name.casefold() == line]:
            return alone[-1]
        if _REFUSAL.search(text):
            return NO_ANALOGY
        if named := set(either.findall(_ARTICLE.sub("", text))):
            return str(named.pop()) if len(named) == 1 else None
    return None


def _endings(reply: str, marker: int) -> list[str]:
    """Where to look, in order: after the last "Answer:", on the marker's line of a numbered list, and everywhere."""
    text = re.sub(r"[*`$]", "", reply.rpartition("</think>")[2][-_MOST_CHARACTERS:])
    text = re.sub(r"(?<=[,\[({:])\s+|\s+(?=[\])}])|[ \t]+", " ", text).replace("−", "-")
    last = re.split(r"""(?i)\banswer["']? ?(?:is:?|[:=])""", text)[-1]
    listed = dict(re.findall(r"(?im)^\W*(?:marker )?(\d+)(?: ?\([a-z ]+\))?[:.)] (.*)", last))
    own = [listed[str(marker)]] if len(listed) > 1 and str(marker) in listed and _lists_markers(listed) else []
    return [re.sub(r"(?i)\b(?:marker|picture|image) \d+", "", each) for each in (*own, last, text)]


def _lists_markers(listed: dict[str, str]) -> bool:
    """Whether the lines are each a bare answer, and not the steps of an argument."""
    return all(len(line.split()) <= 4 for line in listed.values())
