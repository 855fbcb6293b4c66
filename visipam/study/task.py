"""`task.json`: what participants read, how they answer, and which items each of them gets."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from visipam.errors import UserError
from visipam.io import documents, files
from visipam.study import lists, media, phases, tasks, words
from visipam.study.phases import MAX_PHASES, MAX_SESSIONS, Part, Phase, Text
from visipam.study.study import Study
from visipam.study.words import check_words

FILE = "task.json"
UNFINISHED = "task-unfinished.json"
"""Where changes wait while the task that they make can't work, as on the way from one design to another."""
VERSION = 3
MOST_TOGETHER = 7
"""An item with more markers shows them one at a time."""

CONSENT = """You are invited to take part in a study of how people see analogies between objects.

We store your answers, when you give them and how long you take, the size of this window, whether you use a mouse or a \
finger, and the id and other details in your link. Taking part is voluntary. You may stop at any time by closing this \
page, and you may ask the experimenter to delete your answers."""

_READING_MINUTES, _QUESTION_SECONDS, _BREAK_SECONDS, _SCREEN_SECONDS, _MARKER_SECONDS = 2, 10, 30, 2, 3
"""Rough guesses for `minutes`, not measurements."""

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Items = list[str]
Spoken = Literal["instructions", "prompt", "practice_over", "break", "right", "wrong", "too_slow", "thanks"]
Code = Annotated[str, Field(max_length=100, title="Completion code")]
Link = Annotated[str, Field(pattern=r"^(https?://\S+)?$", max_length=2000, title="Completion link")]


class Question(documents.Record):
    name: Annotated[str, Field(pattern=r"^\w{1,40}$", title="Name", description="Its column is question.NAME.")]
    text: Annotated[Line, Field(title="Question")]
    when: Annotated[Literal["before", "after"], Field(title="Asked", description="Before or after the trials.")] = (
        "after"
    )
    kind: Annotated[Literal["text", "number", "choice"], Field(title="Answer")] = "text"
    options: list[Line] = Field(default_factory=list, max_length=50, title="Options", description="For a choice.")
    required: Annotated[bool, Field(title="Required")] = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.options)) < 2 if self.kind == "choice" else self.options:
            raise ValueError(
                f'the question {self.name} needs both the kind "choice" and two or more options, or neither'
            )
        return self


class LaterSession(documents.Record):
    """A session after the first. An empty code or link is the task's own."""

    after_hours: float = Field(
        default=0, ge=0, le=10_000, title="Opens after, in hours", description="From the end of the session before."
    )
    completion_code: Code = ""
    completion_url: Link = ""


class Task(documents.Record):
    """All texts are plain: a blank line starts a paragraph, and markup shows as typed."""

    version: int = VERSION
    consent: Text = Field(
        default=CONSENT, title="Consent", description="Put in the wording that your ethics board approved."
    )
    instructions: Text | None = Field(
        default=None, title="Instructions", description="Left out, they are ours for this task."
    )
    level_instructions: dict[str, Text] = Field(
        default_factory=dict, title="More instructions", description="By a between factor's level, or FACTOR=LEVEL."
    )
    prompt: Text | None = Field(
        default=None, title="Reminder on each trial", description="Left out, it is ours for this task."
    )
    thanks: Text = Field(default="Thank you for taking part. Your answers are saved.", title="Last page")
    language: str = Field(
        default="en",
        pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$",
        title="Language",
        description="Its code, such as de.",
    )
    words: Annotated[dict[str, Line], AfterValidator(check_words)] = Field(
        default_factory=dict, title="Other words", description="Buttons, headings and messages, in your own words."
    )
    questions: list[Question] = Field(default_factory=list, max_length=30, title="Questions")
    practice: int = Field(
        default=1, ge=0, le=20, title="Practice trials", description="Each shows a source beside its mirror image."
    )
    lists: int = Field(
        default=0,
        ge=0,
        le=100,
        title="Counterbalanced lists",
        description="A participant gets one. 0 is a Latin square, with each pair in one pose; 1 gives everyone all.",
    )
    one_at_a_time: bool = Field(
        default=False,
        title="Show the markers one at a time",
        description=f"Always so for more than {MOST_TOGETHER} an item.",
    )
    viewing_seconds: float = Field(
        default=0, ge=0, le=600, title="Viewing time, in seconds", description="0 for no limit."
    )
    hide: Literal["source", "both"] = Field(
        default="source", title="Then hide", description="The answer can still be given."
    )
    blocks: int = Field(default=1, ge=1, le=50, title="Blocks", description="There is a break between blocks.")
    break_seconds: int = Field(default=0, ge=0, le=1800, title="Shortest break, in seconds")
    confidence: bool = Field(default=False, title="Ask for a confidence rating on each trial")
    seed: int = Field(
        default=0, title="Seed", description="With an id, it decides the order of trials. 0 draws each afresh."
    )
    completion_code: Code = Field(default="", description="One for everyone. If empty, each gets their own.")
    completion_url: Link = Field(
        default="", description="{participant}, {code} and any {PARAMETER} of the participant's link are filled in."
    )
    no_analogy: bool = Field(default=True, title="Offer “No analogy”")
    children: bool = Field(
        default=False,
        title="For children",
        description="A tap places one marker at a time, the controls are large, and none needs reading.",
    )
    sounds: dict[Spoken, media.Sound] = Field(default_factory=dict)
    """Recordings that play with those words."""
    phases: list[Phase] = Field(default_factory=list, max_length=MAX_PHASES)
    """With none, everyone gets their items in one random order."""
    later_sessions: list[LaterSession] = Field(default_factory=list, max_length=MAX_SESSIONS - 1)
    """From the second on. One that is left out has the defaults."""
    by_block: bool = Field(
        default=False,
        title="Analyse by block",
        description="Block is then a factor, and each block gets an equal share of each condition.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({question.name.lower() for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name")
        if len({(each.name, each.analysed) for each in self.phases}) > len({each.name for each in self.phases}):
            raise ValueError("phases of the same name must all be analysed, or none of them")
        self.version = VERSION  # each field of an earlier version means what it did
        return self

    def singly(self, markers: int) -> bool:
        """Whether an item with so many markers shows them one at a time."""
        return self.one_at_a_time or self.children or markers > MOST_TOGETHER

    @property
    def files(self) -> list[str]:
        """The pictures and sounds that it names."""
        return list(dict.fromkeys([*self.sounds.values(), *(name for phase in self.phases for name in phase.files)]))

    def outline(self) -> "Task":
        """What decides the analysis, without any text, file, code or link. It is safe to publish."""
        bare = [each.model_copy(update={"instructions": [], "prompt": None, "sound": None}) for each in self.phases]
        return Task(phases=bare, lists=self.lists, blocks=self.blocks, by_block=self.by_block)

    def session(self, number: int) -> LaterSession:
        """Any session's settings, the first's too."""
        own = dict(enumerate(self.later_sessions, 2)).get(number, LaterSession())
        ours = {name: getattr(own, name) or getattr(self, name) for name in ("completion_code", "completion_url")}
        return own.model_copy(update=ours)


class Assignment(NamedTuple):
    """What a participant is given: a list's number from 1, a level of each between factor, and the items.

    `parts` has the items phase by phase.
    """

    list: int
    levels: dict[str, str]
    items: Items
    parts: Sequence[Part]


def read(folder: Path | None) -> Task:
    return documents.read(Task, folder / FILE) if folder and (folder / FILE).exists() else Task()


def write(task: Task, study: Study, folder: Path) -> None:
    check_ready(task, study, folder)
    documents.write(task, folder / FILE)


def latest(folder: Path) -> Task:
    """The task with any changes that don't work yet. A `FILE` that was written since takes their place."""
    own, unfinished = folder / FILE, folder / UNFINISHED
    if unfinished.exists() and (not own.exists() or own.stat().st_mtime_ns <= unfinished.stat().st_mtime_ns):
        return documents.read(Task, unfinished)
    return read(folder)


@contextlib.contextmanager
def editing(study: Study, folder: Path) -> Iterator[Task]:
    """The `latest`, to change in place. Participants get it only if it then works. Changes wait their turn."""
    with files.locked(folder / FILE):
        yield (changed := latest(folder))
        changed = documents.checked(Task, changed.model_dump(warnings=False), "The task")
        try:
            write(changed, study, folder)
        except UserError:
            documents.write(changed, folder / UNFINISHED)
        else:
            (folder / UNFINISHED).unlink(missing_ok=True)


def check(task: Task, study: Study) -> None:
    """Refuse a task that does not fit the study."""
    for name in task.level_instructions:
        if level_named(study, name) is None:
            raise UserError(f"The task has instructions for {name!r}, which is no level of just one between factor.")
    dealt = assignments(task, study)
    if task.phases or task.by_block:
        described = [(_who(each, dealt[-1].list > 1), each.parts) for each in dealt]
        if fault := next(phases.faults(study, described, task.by_block), None):
            raise UserError(fault)
    elif task.blocks > (fewest := min(len(each.items) for each in dealt)):
        raise UserError(f"{task.blocks} blocks are too many: a participant may get only {fewest} items.")


def check_ready(task: Task, study: Study, folder: Path) -> None:
    """`check`, and whatever else must hold before anyone takes part. The task's files are in `folder`."""
    check(task, study)
    for link in (task.completion_url, *(each.completion_url for each in task.later_sessions)):
        if found := re.search(r"(\w+)=(X{4,}|%SURVEY_CODE%)(?:&|$)", link, re.IGNORECASE):
            raise UserError(
                f"The completion link still has {found[1]}={found[2]}, so no one would get credit. "
                f"Make it {found[1]}={{participant}}."
            )
    for name in task.files:
        media.read(folder, name)


def _who(given: Assignment, several_lists: bool) -> str:
    group = [f"the group {', '.join(given.levels.values())}"] if given.levels else []
    return " in ".join([f"list {given.list}"] * several_lists + group) or "the participants"


def applied(task: Task, study: Study) -> Study:
    """The study with what the task adds to it: factors of trials, the phases that count, and what they show."""
    if not (task.phases or task.by_block or study.trial_factors or study.analysed_phases):
        return study
    dealt = [each.parts for each in assignments(task, study)]
    analysed, shown = {phase.name: frozenset[str]() for phase in task.phases}, dict[str, int]()
    for phase, items, _ in (part for parts in dealt for part in parts if part.phase.analysed and task.phases):
        analysed[phase.name] |= frozenset(items)
        shown |= {item: max(shown.get(item, 1), phase.sources or 3) for item in items if item in study.more_objects}
    own = tuple(factor for factor in study.factors if not factor.of_trials)
    study = replace(study, factors=own, analysed_phases=analysed, sources_shown=shown)
    return replace(study, factors=(*own, *phases.factors(study, dealt, task.by_block)))


def between_levels(study: Study) -> tuple[str, ...]:
    """A name for each level of each between factor: the level, or FACTOR=LEVEL where two factors share it."""
    pairs = [(factor, level) for factor in study.between for level in study.levels(factor)]
    return tuple(level if level_named(study, level) else f"{factor}={level}" for factor, level in pairs)


def level_named(study: Study, name: str) -> tuple[str, str] | None:
    """The between factor and the level that LEVEL or FACTOR=LEVEL means, if it means just one."""
    pairs = [(factor, level) for factor in study.between for level in study.levels(factor)]
    found = [(factor, level) for factor, level in pairs if name in (level, f"{factor}={level}")]
    return found[0] if len(found) == 1 else None


def phases_for(task: Task, study: Study, group: Mapping[str, str]) -> list[Phase]:
    """The phases that one of `study.groups` gets. A task that lists none is one phase with every item."""

    def is_for(phase: Phase) -> bool:
        wanted: dict[str, list[str]] = {}
        for name in phase.groups:
            if (found := level_named(study, name)) is None:
                raise UserError(
                    f"The phase {phase.name} is for {name!r}, which is no level of just one between factor."
                )
            wanted.setdefault(found[0], []).append(found[1])
        return all(group.get(factor) in levels for factor, levels in wanted.items())

    return list(filter(is_for, task.phases)) if task.phases else [Phase(name="the task")]


def assignments(task: Task, study: Study) -> list[Assignment]:
    """Each list in each group, in the order in which newcomers fill them."""
    found, dealt = [], dict[tuple[str, ...], list[Items]]()
    for group in study.groups:
        own, possible = phases_for(task, study, group), study.items_for(group)
        used = {item for phase in own for item in phases.items_of(phase, study, possible)}
        if not (items := [item for item in possible if item in used]):
            raise UserError(f"The group {', '.join(group.values())} has no items.")
        if tuple(items) not in dealt:
            if task.lists > (most := lists.most_lists(study, items)):
                raise UserError(
                    f"{task.lists} lists are too many: each needs every condition, and one has only {most}."
                )
            dealt[tuple(items)] = lists.counterbalanced(study, task.lists or lists.latin_lists(study, items), items)
        for number, each in enumerate(dealt[tuple(items)], 1):
            parts = [Part(phase, phases.items_of(phase, study, each), phase.blocks or task.blocks) for phase in own]
            found.append(Assignment(number, group, each, parts))
    return sorted(found, key=lambda each: each.list)


def showings(task: Task, study: Study) -> int:
    """The most times that one participant sees the same two objects with the same markers."""
    return max(int(study.bases[_trials(each)].value_counts().max()) for each in assignments(task, study))


def _trials(given: Assignment) -> Items:
    return [item for part in given.parts for item in part.items]


def minutes(task: Task, study: Study) -> float:
    """Roughly how long the longest list takes, over all its sessions."""
    markers = study.markers["item"].value_counts()
    seconds = markers * _MARKER_SECONDS + markers.where(markers.map(task.singly), 1) * _SCREEN_SECONDS
    pause = max(task.break_seconds, _BREAK_SECONDS)
    trials = max(
        seconds[_trials(each)].sum()
        + sum((part.blocks - 1) * pause + len(part.phase.instructions) * _BREAK_SECONDS for part in each.parts)
        for each in assignments(task, study)
    )
    others = (task.practice + len(study.catch)) * (_MARKER_SECONDS + _SCREEN_SECONDS)
    pauses = len(task.questions) * _QUESTION_SECONDS
    return _READING_MINUTES + float(trials + others + pauses) / 60


def usual_response(task: Task, study: Study) -> tuple[type[tasks.ResponseType], bool]:
    """How most of the study's items are answered, and whether their markers show together."""
    ((kind, _),) = Counter(type(study.response_type(item)) for item in study.items.index).most_common(1)
    markers = int(study.markers["item"].value_counts().median())
    return kind, markers > 1 and not task.singly(markers)


def procedure(task: Task, study: Study) -> str:
    """What participants do, for a Method section."""
    kind, together = usual_response(task, study)
    said = [kind.procedure(together, kind.refusable and task.no_analogy)]
    if task.children:
        said.append("The task is the version for children, in which a tap places the marker.")
    if not task.phases:
        return " ".join([*said, "The order of the items is random."])
    return " ".join([*said, "The phases are these, in order.", *(each.described for each in task.phases)])


def wording(task: Task, study: Study) -> dict[str, str]:
    """The page's words, and the `instructions` and the usual `prompt`, as participants get them."""
    said, (kind, together) = words.ours() | task.words, usual_response(task, study)
    how = kind.instructions(together, kind.refusable and task.no_analogy, len(study.catch) > 0)
    ours = f"You will see two pictures at a time. {how}"
    if task.children:
        ours = ours.replace("“No analogy”", "the question mark")
    if study.more_objects:
        ours += " Where several pictures are marked, their places correspond, and you answer on the last picture."
    if task.viewing_seconds:
        hidden = "Both pictures disappear" if task.hide == "both" else "The first picture disappears"
        ours += f" {hidden} after {task.viewing_seconds:g} s, but you can still answer."
    elif not any(phase.deadline_seconds for phase in task.phases):
        ours += " There is no time limit."
    if any(phase.deadline_seconds for phase in task.phases):
        ours += " Where a bar runs down, answer before it is gone."
    return said | {
        "instructions": ours if task.instructions is None else task.instructions,
        "prompt": said[kind.prompt(together)] if task.prompt is None else task.prompt,
    }
