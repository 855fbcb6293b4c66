"""False alarms and power of the tests that `visipam stats` makes by default, on simulated studies.

    python benchmarks/calibration.py [STUDIES]

The last designs deal the published participants at random, and need VISIPAM_DATA. No setting of a test was chosen on
these designs or seeds.
"""

import functools
import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from markdown_tables import table
from scipy import special
from scipy.spatial.distance import cdist

import visipam
from visipam.analysis import anova, crossed, design, energy, exclusions, spread, style
from visipam.study.study import Factor

STUDIES, WITH_AN_EFFECT = 1000, 200
WIDER, MOVED = 1.3, 5.0
"""The effects: so many times the scatter, or a shift of so many pixels. A typical marker's SD is 6 px."""
_FRAME, _OBJECTS, _PERMUTATIONS = 400, 4, 199
Rows = dict[str, np.ndarray]


@dataclass(frozen=True)
class Design:
    """The first factor is tested. A list shows each marker in one of the conditions within participants."""

    words: str
    groups: tuple[int, ...]
    within: tuple[int, ...] = ()
    lists: bool = True
    markers: int = 32
    tails: float = np.inf
    """The df of the t distribution of scatter."""
    lapses: float = 0.0
    readings: bool = False
    refusals: tuple[float, float] = (0.0, 0.0)
    """At the other levels, and at the last."""
    apart: float = 0.0
    """How far the last level points from the others, in the tests of spread."""
    published: bool = False

    @functools.cached_property
    def factors(self) -> list[Factor]:
        sizes = [*self.within, *([len(self.groups)] if len(self.groups) > 1 else [])]
        return [
            Factor(f"f{number}", tuple(map(str, range(size))), between=number == len(self.within))
            for number, size in enumerate(sizes)
        ]

    @functools.cached_property
    def layout(self) -> Rows:
        cells = int(np.prod(self.within))
        person, marker, cell = np.indices((sum(self.groups), self.markers, cells)).reshape(3, -1)
        shown = ((marker + cell) % cells == person % cells) | (not self.lists)
        group = np.repeat(np.arange(len(self.groups)), self.groups)[person]
        condition = cell * len(self.groups) + group
        level = condition // (len(design.cells(self.factors)) // len(self.factors[0].levels))
        rows = {"person": person, "marker": marker, "group": group, "condition": condition, "level": level}
        rows |= {"source": marker // cells % _OBJECTS, "target": marker // cells // _OBJECTS % _OBJECTS}
        return {name: values[shown] for name, values in rows.items()}

    def answered(
        self, random: np.random.Generator, wider: float = 1, moved: float = 0, by_object: float = 0
    ) -> tuple[Rows, np.ndarray]:
        """The placed rows, and their places. `by_object` is the SD of each object's own log effect at each level."""
        rows = dict(self.layout)
        last = rows["level"] == len(self.factors[0].levels) - 1
        places = self._dealt(rows, random) if self.published else self._scattered(rows, random)
        own = sum(random.normal(0, by_object, (999, 9))[rows[side], rows["level"]] for side in ("source", "target"))
        places = places * (np.where(last, wider, 1) * np.exp(own))[:, None] + np.outer(last, (0, moved))
        places = np.where(random.random((len(last), 1)) < self.lapses, random.uniform(-120, 120, places.shape), places)
        reluctance = 0.7 * random.normal(size=sum(self.groups))[rows["person"]] + random.normal(0, 0.714, len(last))
        placed = (special.ndtr(reluctance) >= np.where(last, *self.refusals[::-1])) & np.isfinite(places[:, 0])
        return {name: values[placed] for name, values in rows.items()}, places[placed]

    def _scattered(self, rows: Rows, random: np.random.Generator) -> np.ndarray:
        """Markers and people differ in scatter. With readings, people are of two kinds on 40% of the markers."""
        person, marker, people = rows["person"], rows["marker"], sum(self.groups)
        sd = 6 * random.lognormal(0, 0.4, self.markers)[marker] * random.lognormal(0, 0.28, people)[person]
        if np.isfinite(self.tails):
            sd = sd / np.sqrt(random.chisquare(self.tails, len(sd)) / self.tails)
        places = random.normal(0, sd[:, None], (len(sd), 2))
        if self.readings:
            leaning = random.choice([-1, 1], people)[person] + random.normal(0, 0.5, self.markers)[marker]
            places[:, 0] += 35 * np.sign(random.normal(leaning)) * (random.random(self.markers) < 0.4)[marker]
        return places

    def _dealt(self, rows: Rows, random: np.random.Generator) -> np.ndarray:
        """Real people's placements of some markers, less the markers' means. NaN is "no analogy"."""
        places, objects = _published()
        marker = random.permutation(len(places))[rows["marker"]]
        rows["source"], rows["target"] = objects[marker].T
        return places[marker, random.permutation(places.shape[1])[rows["person"]]]


DESIGNS = (
    Design("2 lists of 3", (6,), (2,)),
    Design("2 lists of 3, two readings", (6,), (2,), readings=True),
    Design("2 × 2, 4 lists of 3, heavy tails, lapses", (12,), (2, 2), markers=36, tails=3, lapses=0.02),
    Design("2 × 2, 4 lists of 10, lapses, 18% refusals", (40,), (2, 2), markers=36, lapses=0.02, refusals=(0.18, 0.18)),
    Design("3 levels, 3 lists of 7, heavy tails", (21,), (3,), markers=36, tails=3),
    Design("21 people in both conditions, heavy tails, lapses", (21,), (2,), False, 16, tails=3, lapses=0.02),
    Design("24 people in both conditions, two readings", (24,), (2,), False, 16, readings=True),
    Design("2 lists of 8, refusals 10% and 45%", (16,), (2,), refusals=(0.1, 0.45)),
    Design("groups of 3 and 3, heavy tails", (3, 3), markers=16, tails=3),
    Design("groups of 20 and 10, 15 px apart", (20, 10), markers=16, apart=15),
    Design("groups of 18 and 8, lapses, refusals 10% and 35%", (18, 8), markers=16, lapses=0.02, refusals=(0.1, 0.35)),
    Design("3 groups of 8, two readings", (8, 8, 8), markers=16, readings=True),
    Design("published people, groups of 28 and 13", (28, 13), markers=24, published=True),
    Design("published people, groups of 4 and 4", (4, 4), markers=24, published=True),
    Design("published people, 2 lists of 3", (6,), (2,), published=True),
    Design("published people, 2 lists of 10", (20,), (2,), published=True),
)


@functools.cache
def _published() -> tuple[np.ndarray, np.ndarray]:
    """(markers, people, 2) places, and (markers, 2) numbers of the source and the target."""
    rows = exclusions.apply(visipam.open_study("published")).placements
    marker, person = rows.groupby(["item", "marker"]).ngroup(), pd.factorize(rows["participant"])[0]
    places, objects = np.full((marker.max() + 1, person.max() + 1, 2), np.nan), np.zeros((marker.max() + 1, 2), int)
    places[marker, person] = rows[["x", "y"]]
    objects[marker] = np.column_stack([pd.factorize(rows[f"{side}_object"])[0] for side in ("source", "target")])
    return places - np.nanmean(places, axis=1, keepdims=True), objects


def _estimated(plan: Design, rows: Rows, places: np.ndarray) -> spread.Spread:
    cells = len(design.cells(plan.factors))
    samples = rows["marker"] * cells + rows["condition"]
    return spread.estimate(places, rows["person"], samples, rows["condition"], cells, _FRAME)


def _table(plan: Design, rows: Rows, **columns: np.ndarray) -> pd.DataFrame:
    levels = np.array(design.cells(plan.factors))[rows["condition"]].T
    return pd.DataFrame({"participant": rows["person"], **{f"f{n}": each for n, each in enumerate(levels)}, **columns})


def of_spread(plan: Design, rows: Rows, places: np.ndarray) -> float:
    sides = ([factor for factor in plan.factors if factor.between == between] for between in (False, True))
    return float(
        design.p_value(*_estimated(plan, rows, places).test(*(design.contrasts(s, ["f0"]) for s in sides))[:3])
    )


def of_paper(plan: Design, rows: Rows, places: np.ndarray) -> float:
    """The ANOVA of distances to the mean of each marker's placements, in each group."""

    def means(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        return (np.bincount(keys, values) / np.bincount(keys).clip(1))[keys]

    sample, cell = (rows[name] * 99 + rows["condition"] for name in ("marker", "person"))
    distances = np.hypot(*(values - means(sample, values) for values in places.T))
    first = np.unique(cell, return_index=True)[1]
    cells = _table(plan, {name: values[first] for name, values in rows.items()}, distance=means(cell, distances)[first])
    return float(next(iter(anova.anova(cells, plan.factors).table["p"]), np.nan))


def of_objects(plan: Design, rows: Rows, places: np.ndarray) -> float:
    values = _estimated(plan, rows, places).values
    columns = {"source_object": rows["source"], "target_object": rows["target"], "distance": values}
    try:
        effects = crossed.decompose(_table(plan, rows, **columns)[np.isfinite(values)], plan.factors)
    except visipam.UserError:
        return np.nan
    return float(crossed.table(effects[:1])["p"][0])


def of_location(plan: Design, rows: Rows, places: np.ndarray) -> float:
    tested, held = plan.factors[0], len(design.cells(plan.factors[1:]))
    sample, samples = rows["marker"] * held + rows["condition"] % held, []
    for own in (sample == each for each in np.unique(sample)):
        gaps = functools.partial(cdist, places[own], places[own])
        samples.append(energy.Sample("all", rows["person"][own], rows["level"][own], gaps))
    groups = np.repeat(np.arange(len(plan.groups)), plan.groups) if tested.between else None
    blocks = None if groups is None else np.zeros_like(groups)
    found = energy.test(energy.Samples(samples, sum(plan.groups), len(tested.levels), groups, blocks), _PERMUTATIONS)
    return found.p if found else np.nan


def rate(test: Callable[..., float], plan: Design, studies: int, seed: int, **effect: float) -> float:
    """The share of studies in which the test is significant."""
    random = np.random.default_rng(seed)
    return float(np.mean([test(plan, *plan.answered(random, **effect)) < style.ALPHA for _ in range(studies)]))


def row(plan: Design, studies: int) -> dict[str, str]:
    """Where the objects' test has no effect to find, each object still has its own, of 20% either way."""
    apart, by_object = {"moved": plan.apart}, {"moved": plan.apart, "by_object": 0.2}
    cases = {
        "spread": (of_spread, 4, apart, {"wider": WIDER, **apart}),
        "the paper's ANOVA": (of_paper, 1, apart, {"wider": WIDER, **apart}),
        "location": (of_location, 1, {}, {"moved": MOVED}),
        "new objects": (of_objects, 1, by_object, {"wider": WIDER**2, **by_object}),
    }
    return {"design": plan.words} | {
        name: f"{100 * rate(test, plan, times * studies, 2027, **null):.1f} / "
        f"{100 * rate(test, plan, times * WITH_AN_EFFECT, 2028, **effect):.0f}"
        for name, (test, times, null, effect) in cases.items()
    }


if __name__ == "__main__":
    print(table(row(plan, int(sys.argv[1]) if len(sys.argv) > 1 else STUDIES) for plan in DESIGNS))
