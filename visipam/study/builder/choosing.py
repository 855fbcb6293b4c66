"""Fills in the views and the markers that the rows of an item table leave open.

Each row first gets a view in which enough keypoints show, and markers that show and don't overlap, the least used
first. Each is then chosen again, given all the others, until none changes. In order, that second choice avoids: a view
that the pair already has, hidden markers, overlapping markers, parts that are marked more in one condition than in
another, a hidden namesake on the target, and views that are used more in one condition.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

import numpy as np

from visipam.errors import UserError
from visipam.progress import Progress
from visipam.study.builder.cast import Cast
from visipam.study.builder.rows import Slot
from visipam.study.builder.staging import Azimuth, Staged, StagedPicture
from visipam.study.spec import Spec
from visipam.study.spec_items import ItemSpec, MarkerSpec

MARKER_WIDTH = 25 / 800
"""In shares of the picture's width. Markers closer than this would overlap."""
_REPEATED, _HIDDEN, _OVERLAPPING, _UNEVEN_PARTS, _HIDDEN_NAMESAKE = 1e13, 1e10, 1e7, 1e3, 30.0
_MOST_ROUNDS = 6


def azimuths_for(spec: Spec, objects: Sequence[Staged]) -> list[Azimuth]:
    examples = {isinstance(each, StagedPicture): each for each in objects}
    if len(examples) > 1:
        picture, shape = examples[True], examples[False]
        raise UserError(f"{picture.name} is a {picture.kind} and {shape.name} a shape. A study has only one kind.")
    return [None] if True in examples else list(dict.fromkeys(float(azimuth % 360) for azimuth in spec.azimuths))


def fill(spec: Spec, slots: Sequence[Slot], cast: Cast, azimuths: list[Azimuth], progress: Progress) -> None:
    """Every row gets its `azimuth`, and its `markers` if they go on keypoints."""
    shuffled = [azimuths[index] for index in np.random.default_rng(spec.seed).permutation(len(azimuths))]
    choices, uses = [_Choice(spec, slot, cast, shuffled) for slot in slots], _Uses()
    _check_keypoints(spec, choices)
    for done, each in enumerate(choices):
        progress(0.2 + 0.6 * done / len(choices), "Choosing views in which the markers show")
        each.choose_least_used(uses)
        uses.count(each, 1)
    for _ in range(_MOST_ROUNDS if spec.balance_parts else 0):
        changed = False
        for done, each in enumerate(choices):
            progress(0.8 + 0.2 * done / len(choices), "Balancing the marked parts")
            changed |= each.is_open and each.choose_again(uses)
        if not changed:
            break
    for each in choices:
        each.write()


class _Uses:
    """How often each thing is used within a group, such as a source's parts, by condition."""

    def __init__(self) -> None:
        self.counts: dict[Hashable, dict[tuple, Counter]] = defaultdict(lambda: defaultdict(Counter))

    def count(self, choice: "_Choice", step: int) -> None:
        for group, thing in choice.used():
            self.counts[group][choice.slot.condition][thing] += step

    def of(self, group: Hashable, condition: tuple, things: Sequence) -> np.ndarray:
        own = self.counts[group][condition]
        return np.array([own[each] for each in things], float)

    def excess(self, group: Hashable, condition: tuple, things: Sequence, coming: int) -> np.ndarray:
        """For each thing, what one more use adds to Σ (a condition's count − its fair share)², up to a constant."""
        conditions = [condition, *(each for each in self.counts[group] if each != condition)]
        counts = np.array([self.of(group, each, things) for each in conditions])
        totals = np.array([self.counts[group][each].total() for each in conditions], float)
        totals[0] += coming
        shares = totals / totals.sum()
        over = counts - np.outer(shares, counts.sum(0))
        return np.asarray(2 * (over[0] - shares @ over))


class _Choice:
    """A slot's view, as an index of its `azimuths`, and for each of its rows the indices of the marked `parts`."""

    def __init__(self, spec: Spec, slot: Slot, cast: Cast, azimuths: list[Azimuth]) -> None:
        self.spec, self.slot, self.row = spec, slot, slot.rows[0]
        *self.sources, self.target = map(cast.staged, self.row.objects)
        self.source, self.azimuths = self.sources[0], azimuths
        if self.row.azimuth is not None and azimuths != [None]:
            self.azimuths = [self.row.azimuth % 360]
        shared = [
            name for name in self.source.labels.keypoints if all(name in s.labels.keypoints for s in self.sources)
        ]
        named = [str(marker.at[0]) for marker in self.row.markers if marker.at[0] in self.source.labels.keypoints]
        self.parts = named if self.row.markers or spec.marker_places != "keypoints" else shared
        self.count = len(named) if self.row.markers or spec.marker_places != "keypoints" else spec.markers_per_item
        self.allowed = [np.array([self._allows(row, name) for name in self.parts], bool) for row in slot.rows]
        self.is_open = len(self.azimuths) > 1 or len(self.parts) > self.count
        self.view, self.chosen = 0, np.zeros((len(slot.rows), self.count), int)

    def _allows(self, row: ItemSpec, part: object) -> bool:
        factors = {} if row.markers else self.spec.keypoint_factors
        return all(part in own.get(row.levels.get(name, ""), [part]) for name, own in factors.items())

    def used(self) -> Iterator[tuple[Hashable, Hashable]]:
        for group in (("pair", *self.row.objects), "views", ("views", self.source.name)):
            yield group, self.azimuths[self.view]
        yield from ((group, self.parts[index]) for index in self.chosen.ravel() for group in self._part_groups)

    @cached_property
    def _part_groups(self) -> dict[Hashable, float]:
        """Parts are balanced over all sources, within a category, and within one source, with these weights."""
        return {"parts": 1, ("category", self.source.labels.category): 1, ("parts", self.source.name): 0.25}

    def choose_least_used(self, uses: _Uses) -> None:
        groups = "views", ("views", self.source.name)
        views, own_views = (uses.of(group, self.slot.condition, self.azimuths) for group in groups)
        lacking = np.sum([np.maximum(self.count - (~self._hidden[:, each]).sum(1), 0) for each in self.allowed], 0)
        self.view = int(np.lexsort([views, own_views, lacking, self._repeats(uses)])[0])
        parts = uses.of(("parts", self.source.name), self.slot.condition, self.parts)
        for row, allowed in enumerate(self.allowed):
            self.chosen[row] = self._cheapest(_HIDDEN * self._hidden + parts, allowed)[0][self.view]
            parts[self.chosen[row]] += 1

    def choose_again(self, uses: _Uses) -> bool:
        """Whether a better choice was found."""
        uses.count(self, -1)
        condition, name, markers = self.slot.condition, self.source.name, self.chosen.size
        costs = _HIDDEN * self._hidden + _HIDDEN_NAMESAKE * self._hidden_namesakes
        for group, weight in self._part_groups.items() if markers else ():
            costs += _UNEVEN_PARTS * weight * uses.excess(group, condition, self.parts, markers)
        totals = _REPEATED * self._repeats(uses)
        for group in ("views", ("views", name)):
            totals += uses.excess(group, condition, self.azimuths, 1)
        before = totals[self.view] + sum(self._cost(costs, chosen) for chosen in self.chosen)
        found = [self._cheapest(costs, allowed) for allowed in self.allowed]
        totals += sum(cost for _, cost in found)
        if better := bool(totals.min() < before - 0.1):
            self.view = int(totals.argmin())
            self.chosen = np.array([chosen[self.view] for chosen, _ in found])
        uses.count(self, 1)
        return better

    def write(self) -> None:
        for row, chosen in zip(self.slot.rows, self.chosen, strict=True):
            row.azimuth = self.azimuths[self.view]
            row.markers = row.markers or [MarkerSpec(at=[self.parts[index]]) for index in sorted(chosen)]

    def _repeats(self, uses: _Uses) -> np.ndarray:
        return uses.of(("pair", *self.row.objects), self.slot.condition, self.azimuths)

    def _cheapest(self, costs: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (views, parts) costs: each view's (count,) parts, taken one after another, and what they cost."""
        costs, views = np.where(allowed, costs, np.inf), np.arange(len(costs))
        chosen, totals = np.zeros((len(views), self.count), int), np.zeros(len(views))
        for step in range(self.count):
            chosen[:, step] = taken = costs.argmin(1)
            totals += costs[views, taken]
            costs += _OVERLAPPING * self._overlaps[views, taken]
            costs[views, taken] = np.inf
        return chosen, totals

    def _cost(self, costs: np.ndarray, chosen: np.ndarray) -> float:
        overlaps = np.triu(self._overlaps[self.view][np.ix_(chosen, chosen)], 1)
        return float(costs[self.view, chosen].sum() + _OVERLAPPING * overlaps.sum())

    def _hides(self, staged: Staged, azimuths: Sequence[Azimuth]) -> np.ndarray:
        """(views, parts). A part that the object doesn't have is not hidden."""
        if not any(part in staged.labels.keypoints for part in self.parts):
            return np.zeros((len(azimuths), len(self.parts)), bool)
        hidden = [staged.keypoints(azimuth).hidden for azimuth in azimuths]
        return np.array([[part in own for part in self.parts] for own in hidden])

    @cached_property
    def _hidden(self) -> np.ndarray:
        return np.any([self._hides(each, self.azimuths) for each in self.sources], axis=0)

    @cached_property
    def _hidden_namesakes(self) -> np.ndarray:
        """The share of the target's turns in which it hides the keypoint of the same name."""
        sides = [[target_side(self.row, each, turn) for each in self.azimuths] for turn in self.spec.vary.target_turn]
        return np.mean([self._hides(self.target, each) for each in sides], axis=0)

    @cached_property
    def _overlaps(self) -> np.ndarray:
        """(views, parts, parts)."""
        if not self.parts:
            return np.zeros((len(self.azimuths), 0, 0), bool)
        own = [list(self.source.labels.keypoints).index(part) for part in self.parts]
        pixels = np.array([self.source.keypoints(azimuth).markers.pixels[own] for azimuth in self.azimuths])
        gaps = np.linalg.norm(pixels[:, :, None] - pixels[:, None], axis=-1)
        return np.asarray(gaps < MARKER_WIDTH * self.spec.picture_size[0])


def target_side(row: ItemSpec, azimuth: Azimuth, turn: float) -> Azimuth:
    """The side of the target that shows, where the sources are seen from `azimuth`."""
    return None if azimuth is None else ((azimuth if row.target_azimuth is None else row.target_azimuth) + turn) % 360


def _check_keypoints(spec: Spec, choices: Sequence[_Choice]) -> None:
    short: dict[str, dict[str, None]] = defaultdict(dict)
    for each in choices:
        for row, allowed in zip(each.slot.rows, each.allowed, strict=True):
            if allowed.sum() < each.count:
                level = " / ".join(row.levels[name] for name in spec.keypoint_factors if name in row.levels)
                short[level][" and ".join(row.sources)] = None
    for level, names in short.items():
        where = f" at the level {level} of keypoint_factors" if level else ""
        otherwise = f"make {'it a target' if len(names) == 1 else 'them targets'} only"
        raise UserError(
            f"A source needs {spec.markers_per_item} keypoints or more{where}, one for each marker. Name more on "
            f"{', '.join(names)}, or {'give each item its markers' if spec.is_written else otherwise}."
        )
