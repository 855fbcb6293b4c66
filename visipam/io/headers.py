"""What a table's columns are called: the one reader of headers, for responses, predictions, markers and points."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

_PLACE = re.compile(r"(world|global)?(p|pt|pos|position|point|coord|coordinate|loc|location|v|vert|vertex|xyz|)s?")
_NO_PLACE = re.compile(r".*(normal|colou?r|rgb|velocit|scale|rot|error|fdc|frest).*|n|nrm|norm|d|sd")
_UNITS = re.compile(r"\s*[(\[](?!ms|milli|last)[^\d)\]]*[)\]]\s*$|[\s_.](mm|cm|m|um|µm|px)$", re.IGNORECASE)
"""Milliseconds stay in the name, since times are otherwise taken for seconds."""
_AXES = ("xyz", "012", "123")


def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def plain(name: str) -> str:
    """The same without its unit: `X (px)` is `x`."""
    return key(_UNITS.sub("", name.strip())) or key(name)


def find(titles: Iterable[str], names: Iterable[str]) -> str | None:
    """The title that stands for the earliest of `names` that any stands for. One with no unit is preferred."""
    titles = list(titles)
    spellings = [[spell(title) for title in titles] for spell in (key, plain)]
    return next((titles[own.index(name)] for name in map(key, names) for own in spellings if name in own), None)


def respelled(titles: Sequence[str], names: Sequence[str]) -> list[str]:
    """Each title as the one of `names` that it stands for, if any. Two titles may then be the same.

    A name that ends in a point is a prefix: `QUESTION.AGE` stands for `question.age`.
    """
    whole = {key(name): name for name in names if not name.endswith(".")}
    prefixes = tuple(name for name in names if name.endswith("."))
    exact = set(map(key, titles))

    def spelled(title: str) -> str:
        if title.lower().startswith(prefixes):
            return title if title.startswith(prefixes) else title.lower()
        return whole.get(key(title) if plain(title) in exact or key(title) in whole else plain(title), title)

    return list(map(spelled, titles))


def triples(names: list[str], size: int = 3) -> dict[str, list[int]]:
    """By what their plain names share, the groups of columns such as pos_x, pos_y, pos_z or Points:0 to Points:2."""
    groups: dict[str, dict[str, int]] = defaultdict(dict)
    for column, name in enumerate(names):
        if name:
            groups[name[:-1]].setdefault(name[-1], column)
            groups[name[1:]].setdefault(name[0], column)
    found: dict[str, list[int]] = {}
    for stem, ends in groups.items():
        digits = "".join(sorted(filter(str.isdigit, ends)))
        for axes in (axes[:size] for axes in _AXES):
            if set(axes) <= set(ends) and (axes[0] == "x" or digits == axes):
                napari = stem == "axis" and axes[0] == "0"  # it numbers an array's axes, so x is the last
                found.setdefault(stem, [ends[axis] for axis in (axes[::-1] if napari else axes)])
    return found


def places(names: list[str], size: int = 3) -> list[list[int]]:
    """The groups of columns that may hold positions. If there is just one, the header settles it."""
    found = {stem: columns for stem, columns in triples(names, size).items() if not _NO_PLACE.fullmatch(stem)}
    likely = [found[""]] if "" in found else [columns for stem, columns in found.items() if _PLACE.fullmatch(stem)]
    return likely or list(found.values())


def is_numbering(cells: list[str]) -> bool:
    """Whether a row is the header that pandas writes for an array, with or without its index."""
    numbers = [str(n) for n in range(len(cells))]
    return cells in (numbers, ["", *numbers[:-1]])
