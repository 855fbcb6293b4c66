"""What a study's folder remembers of each publishing: the task, and the trials of every plan that went out.

Results name a plan by its numbers alone, so this is what turns them back into items and markers.
"""

import json
from pathlib import Path
from typing import Self

from visipam import cache
from visipam.collect.plans import Planner
from visipam.io import documents, files
from visipam.study import task
from visipam.study.schedule import Step
from visipam.study.task import Task

FOLDER = "publications"
KEY_FILE = "private-key.pem"
MOST_ORDERS, FEWEST_ORDERS, _SCREENS = 100, 10, 60_000
"""Each assignment gets as many orders as keep all the plans within so many screens."""
_TEXTS = {
    *("consent", "instructions", "level_instructions", "prompt", "thanks", "language", "words", "sounds"),
    *("completion_code", "completion_url", "later_sessions"),
}


class Dealt(documents.Record):
    """One of `task.assignments`, in each of its orders."""

    list_number: int
    levels: dict[str, str]
    orders: list[list[Step]]


class Publication(documents.Record):
    version: int = 1
    key: str = ""
    study: str
    """The study's digest."""
    task: Task
    assignments: list[Dealt]

    @classmethod
    def of(cls, planner: Planner, its_task: Task) -> Self:
        """The same study and task always give the same one."""
        dealt = task.assignments(its_task, planner.study)
        screens = sum(len(planner.steps(its_task, each, "0")) for each in dealt)
        seeds = [str(number) for number in range(min(max(_SCREENS // screens, FEWEST_ORDERS), MOST_ORDERS))]
        assignments = [
            Dealt.model_construct(
                list_number=each.list,
                levels=each.levels,
                orders=[planner.steps(its_task, each, f"{number}-{seed}") for seed in seeds],
            )
            for number, each in enumerate(dealt)
        ]
        made = cls(study=planner.study.digest, task=its_task, assignments=assignments)
        made.key = cache.digest(made.model_dump_json())[:16]
        return made

    @property
    def schedule(self) -> str:
        """A key that a change of wording leaves as it is, so that whoever is midway can go on after one."""
        settings = self.task.model_dump(mode="json", exclude=_TEXTS | {"phases"})
        phases = [
            each.model_dump(mode="json", exclude={"instructions", "prompt", "sound"}) for each in self.task.phases
        ]
        return cache.digest(json.dumps([settings, phases]), self.model_dump_json(include={"study", "assignments"}))[:12]

    def keep(self, folder: Path) -> None:
        files.write(file_of(folder, self.key), self.model_dump_json())


def file_of(folder: Path, key: str) -> Path:
    return folder / FOLDER / f"{key}.json"


def find(planner: Planner, key: str) -> Publication | None:
    """A copy of the study that was never published itself, such as a colleague's, can still make that of its task."""
    if (file := file_of(planner.folder, key)).exists():
        return documents.read(Publication, file)
    current = Publication.of(planner, task.read(planner.folder))
    return current if current.key == key else None
