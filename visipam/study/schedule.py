"""The order in which one participant meets the items and their markers."""

import itertools
import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from visipam.study import phases
from visipam.study.phases import Part
from visipam.study.task import Task

PRACTICE_MARKERS = 3
"""Of an item whose markers come one at a time, a practice trial shows so many."""


class Step(NamedTuple):
    """One screen to answer: a trial, or one `marker` of it. Trials count from 1, and the practice counts up to 0."""

    item: str
    trial: int
    block: int | None = None
    marker: str | None = None
    marker_order: int | None = None
    phase: str | None = None
    session: int = 1


def schedule(
    task: Task,
    parts: Sequence[Part],
    catch: Sequence[str],
    markers: Mapping[str, Sequence[str]],
    conditions: Mapping[str, tuple[str, ...]],
    seed: str,
) -> list[Step]:
    """The practice, then each phase's items in blocks, with a catch item somewhere in each equal stretch of them all.

    Only the task's seed and the participant's, which is their id on our server, decide the order.
    """
    draw = random.Random(f"{task.seed}:{seed}").random  # the one method whose sequence Python keeps the same

    def shuffled(names: Sequence[str], fixed: bool = False) -> list[str]:
        return list(names) if fixed else sorted(names, key=lambda _: draw())

    order: list[tuple[str, int, int | None]] = []  # each item, its part's number, and its block if that is settled
    for number, part in enumerate(parts):
        items = shuffled(part.items, part.phase.order == "fixed")
        blocks = phases.balanced_blocks(part, items, conditions) if task.by_block else {}
        if blocks:
            items = sorted(shuffled(items, part.phase.order == "fixed"), key=blocks.__getitem__)
        order += [(item, number, blocks.get(item)) for item in items]
    first = [item for item, number, _ in order if number == 0]
    trials = [(first[-1 - number % len(first)], 0, 1) for number in range(task.practice)]
    places = list(zip(map(float, itertools.count()), order, strict=False))
    for number, item in enumerate(shuffled(catch)):
        place = (number + draw()) / len(catch) * len(order)
        places.append((place, (item, *order[int(place)][1:])))
    for number, group in itertools.groupby((each for _, each in sorted(places, key=lambda p: p[0])), lambda t: t[1]):
        own = list(group)
        trials += [(t[0], number, t[2] or 1 + at * parts[number].blocks // len(own)) for at, t in enumerate(own)]

    steps = []
    for trial, (item, number, block) in enumerate(trials, 1 - task.practice):
        phase = parts[number].phase
        where = phase.name if task.phases else None, phase.session
        step = Step(item, trial, block if parts[number].blocks > 1 else None, None, None, *where)
        if task.singly(len(markers[item])):
            names = shuffled(markers[item], phase.order == "fixed")[: None if trial > 0 else PRACTICE_MARKERS]
            steps += [step._replace(marker=name, marker_order=place) for place, name in enumerate(names, 1)]
        else:
            steps.append(step)
    return steps
