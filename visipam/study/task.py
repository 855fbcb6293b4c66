"""`task.json`: what participants read, how they answer, and which items each of them gets."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from visipam.errors import UserError
from visipam.io import documents
from visipam.study import lists, tasks, words
from visipam.study.study import Study
from visipam.study.words import check_words

FILE = "task.json"
VERSION = 2
MOST_TOGETHER = 7
"""An item with more markers shows them one at a time."""

CONSENT = """You are invited to take part in a study of how people see analogies between objects.

We store your answers, when you give them and how long you take, the size of this window, whether you use a mouse or a \
finger, and the id and other details in your link. Taking part is voluntary. You may stop at any time by closing this \
page, and you may ask the experimenter to delete your answers."""

_READING_MINUTES, _QUESTION_SECONDS, _BREAK_SECONDS, _SCREEN_SECONDS, _MARKER_SECONDS = 2, 10, 30, 2, 3
"""Rough guesses for `minutes`, not measurements."""

Text = Annotated[str, Field(max_length=50_000)]
Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Items = list[str]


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
    seed: int = Field(default=0, title="Seed", description="With a participant's id, it decides their order of trials.")
    completion_code: str = Field(
        default="",
        max_length=100,
        title="Completion code",
        description="One for everyone. If empty, each gets their own.",
    )
    completion_url: str = Field(
        default="",
        pattern=r"^(https?://\S+)?$",
        max_length=2000,
        title="Completion link",
        description="{participant}, {code} and any {PARAMETER} of the participant's link are filled in.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({question.name.lower() for question in self.questions}) < len(self.questions):
            raise ValueError("two questions have the same name")
        self.version = VERSION  # each field of version 1 means what it did
        return self

    def singly(self, markers: int) -> bool:
        """Whether an item with so many markers shows them one at a time."""
        return self.one_at_a_time or markers > MOST_TOGETHER


class Assignment(NamedTuple):
    """What a participant is given: a list's number from 1, a level of each between factor, and the items."""

    list: int
    levels: dict[str, str]
    items: Items


def read(folder: Path | None) -> Task:
    return documents.read(Task, folder / FILE) if folder and (folder / FILE).exists() else Task()


def write(task: Task, study: Study, folder: Path) -> None:
    check(task, study)
    documents.write(task, folder / FILE)


def check(task: Task, study: Study) -> None:
    for name in task.level_instructions:
        if level_named(study, name) is None:
            raise UserError(f"The task has instructions for {name!r}, which is no level of just one between factor.")
    if task.blocks > (fewest := min(len(each.items) for each in assignments(task, study))):
        raise UserError(f"{task.blocks} blocks are too many: a participant may get only {fewest} items.")


def between_levels(study: Study) -> tuple[str, ...]:
    """A name for each level of each between factor: the level, or FACTOR=LEVEL where two factors share it."""
    pairs = [(factor, level) for factor in study.between for level in study.levels(factor)]
    return tuple(level if level_named(study, level) else f"{factor}={level}" for factor, level in pairs)


def level_named(study: Study, name: str) -> tuple[str, str] | None:
    """The between factor and the level that LEVEL or FACTOR=LEVEL means, if it means just one."""
    pairs = [(factor, level) for factor in study.between for level in study.levels(factor)]
    found = [(factor, level) for factor, level in pairs if name in (level, f"{factor}={level}")]
    return found[0] if len(found) == 1 else None


def assignments(task: Task, study: Study) -> list[Assignment]:
    """Each list in each group, in the order in which newcomers fill them."""
    found, dealt = [], dict[tuple[str, ...], list[Items]]()
    for group in study.groups:
        if not (items := study.items_for(group)):
            raise UserError(f"The group {', '.join(group.values())} has no items.")
        if tuple(items) not in dealt:
            if task.lists > (most := lists.most_lists(study, items)):
                raise UserError(
                    f"{task.lists} lists are too many: each needs every condition, and one has only {most}."
                )
            dealt[tuple(items)] = lists.counterbalanced(study, task.lists or lists.latin_lists(study, items), items)
        found += [Assignment(number, group, each) for number, each in enumerate(dealt[tuple(items)], 1)]
    return sorted(found, key=lambda each: each.list)


def showings(task: Task, study: Study) -> int:
    """The most times that one participant sees the same two objects with the same markers."""
    return max(int(study.bases[each.items].value_counts().max()) for each in assignments(task, study))


def minutes(task: Task, study: Study) -> float:
    """Roughly how long the longest list takes."""
    markers = study.markers["item"].value_counts()
    seconds = markers * _MARKER_SECONDS + markers.where(markers.map(task.singly), 1) * _SCREEN_SECONDS
    trials = max(seconds[each.items].sum() for each in assignments(task, study))
    others = (task.practice + len(study.catch)) * (_MARKER_SECONDS + _SCREEN_SECONDS)
    pauses = len(task.questions) * _QUESTION_SECONDS + (task.blocks - 1) * max(task.break_seconds, _BREAK_SECONDS)
    return _READING_MINUTES + float(trials + others + pauses) / 60


def usual_response(task: Task, study: Study) -> tuple[type[tasks.ResponseType], bool]:
    """How most of the study's items are answered, and whether their markers show together."""
    ((kind, _),) = Counter(type(study.response_type(item)) for item in study.items.index).most_common(1)
    markers = int(study.markers["item"].value_counts().median())
    return kind, markers > 1 and not task.singly(markers)


def procedure(task: Task, study: Study) -> str:
    kind, together = usual_response(task, study)
    return kind.procedure(together, kind.refusable)


def wording(task: Task, study: Study) -> dict[str, str]:
    """The page's words, and the `instructions` and the usual `prompt`, as participants get them."""
    said, (kind, together) = words.ours() | task.words, usual_response(task, study)
    ours = f"You will see two pictures at a time. {kind.instructions(together, kind.refusable, len(study.catch) > 0)}"
    if task.viewing_seconds:
        hidden = "Both pictures disappear" if task.hide == "both" else "The first picture disappears"
        ours += f" {hidden} after {task.viewing_seconds:g} s, but you can still answer."
    else:
        ours += " There is no time limit."
    return said | {
        "instructions": ours if task.instructions is None else task.instructions,
        "prompt": said[kind.prompt(together)] if task.prompt is None else task.prompt,
    }
