"""A triad problem: two sets of three figures, and the evidence for each figure's attributes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np

from visipam.errors import UserError
from visipam.stimuli.scenes.triads import DIMENSIONS

SIDES = ("source", "target")
FIGURES = 3
VALUES = 4
MOST_BYTES = 100_000


@dataclass(frozen=True, eq=False)
class Problem:
    """`evidence[side, figure, dimension, value − 1]` is a likelihood; each attribute's sum to 1."""

    evidence: np.ndarray
    dimensions: tuple[str, ...] = DIMENSIONS

    @classmethod
    def from_figures(cls, source: Any, target: Any, dimensions: Sequence[str] = DIMENSIONS) -> Problem:
        """Each side is three figures, and a figure is a dict such as `{"size": 2, "color": None}`.

        A value is 1–4, None if unknown, or four weights if uncertain. One left out is 1. A figure may be None too.
        """
        sides = [_side(figures, name, dimensions) for figures, name in zip((source, target), SIDES, strict=True)]
        return cls(np.array(sides), tuple(dimensions))

    @classmethod
    def from_json(cls, text: str | bytes, name: str = "The problem") -> Problem:
        """From `{"source": [three figures], "target": [three figures]}`."""
        if len(text) > MOST_BYTES:
            raise UserError(f"{name} is over {MOST_BYTES // 1000} kB, too large to be a triad problem.")
        try:
            data = json.loads(text, object_pairs_hook=_named_once)
        except (ValueError, RecursionError) as error:
            raise UserError(f"{name} can't be read as JSON: {error}.") from None
        if not isinstance(data, dict):
            raise UserError(f'{name} must be an object: {{"source": [three figures], "target": [three figures]}}.')
        _check_names(data, SIDES, name)
        if missing := [side for side in SIDES if side not in data]:
            raise UserError(f"{name} has no {missing[0]!r}.")
        return cls.from_figures(data["source"], data["target"])

    def figures(self) -> dict[str, list[dict[str, Any]]]:
        """The problem as `from_figures` and `from_json` read it."""

        def written(weights: np.ndarray) -> Any:
            if weights.max() == 1:
                return int(weights.argmax()) + 1
            return weights.round(6).tolist() if np.ptp(weights) else None

        return {
            side: [dict(zip(self.dimensions, map(written, figure), strict=True)) for figure in figures]
            for side, figures in zip(SIDES, self.evidence, strict=True)
        }


def triad(**dimensions: Sequence[Any]) -> list[dict[str, Any]]:
    """Three figures, a dimension at a time: `triad(size=(1, 2, 3), color=(2, 2, None))`."""
    return [{name: values[figure] for name, values in dimensions.items()} for figure in range(FIGURES)]


def _named_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for written, value in pairs:
        name = written.strip().lower()
        if name in named:
            raise ValueError(f"{name!r} is given twice")
        named[name] = value
    return named


def _check_names(given: Mapping[str, Any], known: Sequence[str], where: str) -> None:
    for name in given:
        if name not in known:
            near = get_close_matches(str(name), known, 1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The names are: {', '.join(known)}."
            raise UserError(f"{where} has an unknown name, {name!r}. {hint}")


def _side(figures: Any, side: str, dimensions: Sequence[str]) -> list[list[np.ndarray]]:
    if not isinstance(figures, list | tuple) or len(figures) != FIGURES:
        raise UserError(f"The {side} must be a list of three figures.")
    rows = []
    for index, given in enumerate(figures):
        where = f"{side}[{index}]"
        figure = dict.fromkeys(dimensions) if given is None else given
        if not isinstance(figure, Mapping):
            raise UserError(f'{where} must be a figure such as {{"size": 2}}, not {given!r}.')
        _check_names(figure, dimensions, where)
        rows.append([_likelihoods(figure.get(name, 1), f"{where}'s {name}") for name in dimensions])
    return rows


def _likelihoods(value: Any, where: str) -> np.ndarray:
    def is_number(item: Any) -> bool:
        return isinstance(item, int | float | np.number) and not isinstance(item, bool) and bool(0 <= item < 1e300)

    if value is None:
        return np.full(VALUES, 1 / VALUES)
    if is_number(value) and value in range(1, VALUES + 1):
        return np.eye(VALUES)[int(value) - 1]
    if isinstance(value, list | tuple | np.ndarray) and len(value) == VALUES and all(map(is_number, value)):
        weights = np.array(value, dtype=float)
        if weights.any():
            return weights / weights.sum()
    raise UserError(
        f"{where} must be 1, 2, 3 or 4, null if unknown, or four weights of 0 or more if uncertain; not {value!r}."
    )
