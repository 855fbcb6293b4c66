"""A task's phases: which items each has, which factors they add to the analysis, and whether they can work."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Literal, NamedTuple, Self

import pandas as pd
from pydantic import Field, StringConstraints, model_validator

from visipam.errors import UserError
from visipam.io.documents import Record
from visipam.study import media
from visipam.study.study import TRIAL_FACTORS, Factor, Study

MAX_PHASES = 50
MAX_SESSIONS = 10

Text = Annotated[str, Field(max_length=50_000)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class Page(Record):
    """A screen of instructions."""

    text: Text = Field(default="", title="A page of instructions")
    picture: media.Picture | None = None
    sound: media.Sound | None = None


class Phase(Record):
    """Two phases of one name and session, for different groups, are one phase that differs between those groups."""

    name: Annotated[Name, Field(title="Name", description="It is in the data, and participants never see it.")]
    session: int = Field(default=1, ge=1, le=MAX_SESSIONS, title="Session")
    groups: list[str] = Field(default_factory=list, title="For the groups")
    """Levels of between factors. Of one factor, any that is named will do; a factor that is not named doesn't count."""
    items: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    """For any of `selectors`, the values that an item must have one of."""
    order: Literal["random", "fixed"] = Field(
        default="random", title="Order", description="Fixed is as you list the items, or else the study's order."
    )
    instructions: list[Page] = Field(default_factory=list, max_length=30)
    prompt: Text | None = Field(default=None, title="Reminder on each trial")
    sound: media.Sound | None = None
    """The reminder, spoken."""
    sources: int | None = Field(
        default=None, ge=1, le=3, title="Sources shown", description="Of an item that has several, the first so many."
    )
    feedback: Name | None = Field(
        default=None, title="Feedback", description="The named answer that is right. It is shown after each trial."
    )
    deadline_seconds: float = Field(
        default=0, ge=0, le=600, title="Deadline, in seconds", description="The trial then ends. 0 for none."
    )
    blocks: int | None = Field(default=None, ge=1, le=50, title="Blocks")
    analysed: bool = Field(
        default=True, title="Analyse this phase", description="If not, its responses are still kept and exported."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if 0 < self.deadline_seconds < 0.5:
            raise ValueError(f"no one can answer within {self.deadline_seconds:g} s. The deadline is in seconds")
        return self

    @property
    def described(self) -> str:
        items = " and ".join(f"{column} is {' or '.join(values)}" for column, values in self.items.items())
        facts = [
            f"{f'items whose {items}' if items else 'all items'}, in {self.order} order",
            self.groups and f"for {' or '.join(self.groups)}",
            self.session > 1 and f"in session {self.session}",
            self.sources and f"sources shown: {self.sources}",
            self.blocks and f"blocks: {self.blocks}",
            self.feedback and f"feedback on the answer {self.feedback}",
            self.deadline_seconds and f"a deadline of {self.deadline_seconds:g} s",
            not self.analysed and "not analysed",
        ]
        return f"“{self.name}”: {'; '.join(str(fact) for fact in facts if fact)}."

    @property
    def files(self) -> list[str]:
        named = [self.sound, *(name for page in self.instructions for name in (page.picture, page.sound))]
        return [name for name in named if name]


class Part(NamedTuple):
    """A phase as one list in one group gets it."""

    phase: Phase
    items: list[str]
    blocks: int


def selectors(study: Study) -> dict[str, list[str]]:
    """What a phase may choose its items by, with the values of each."""
    return {
        **{name: list(study.levels(name)) for name in study.item_factors},
        **{name: list(study.items[name].unique()) for name in ("source_object", "target_object")},
        "item": list(study.items.index),
    }


def items_of(phase: Phase, study: Study, among: Sequence[str]) -> list[str]:
    """Those that the phase has, in the order of `among`; or, if its order is fixed, in that order."""
    if not phase.items and phase.order == "random":
        return list(among)
    table, known = study.items.assign(item=study.items.index), selectors(study)
    for column, values in phase.items.items():
        if column not in known:
            raise UserError(f"The phase {phase.name} chooses items by {column!r}. Use one of: {', '.join(known)}.")
        if unknown := [value for value in values if value not in known[column]]:
            raise UserError(f"The phase {phase.name} asks for {column} {unknown[0]!r}, which the study does not have.")
        table = table[table[column].isin(values)]
    own = set(table.index) & set(among)
    order = phase.items.get("item", table.index) if phase.order == "fixed" else among
    return [item for item in dict.fromkeys(order) if item in own]


def conditions(study: Study) -> dict[str, tuple[str, ...]]:
    """Each item's levels of the within factors."""
    names = [name for name in study.item_factors if name in study.within]
    return dict(zip(study.items.index, map(tuple, study.items[names].to_numpy().tolist()), strict=True))


def balanced_blocks(part: Part, order: Sequence[str], cells: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    """Each item's block, from 1. Every block has an equal share of each condition, unless the order is fixed."""
    if part.phase.order == "fixed":
        return {item: 1 + place * part.blocks // len(order) for place, item in enumerate(order)}
    return {item: 1 + place % part.blocks for place, item in enumerate(sorted(order, key=cells.__getitem__))}


def factors(study: Study, dealt: Sequence[Sequence[Part]], by_block: bool) -> tuple[Factor, ...]:
    """`session`, `phase` and, if asked, `block`: each that has several levels and crosses all the others, for everyone.

    `dealt` has the parts of each list in each group.
    """
    tables, found = [_trials(study, parts) for parts in dealt], dict[str, tuple[str, ...]]()
    for name in ("session", "phase", "block")[: 3 if by_block else 2]:
        levels, others = tuple(pd.concat(tables)[name].unique()), ["cell", *found]
        crossed = all(
            len(table.drop_duplicates([*others, name])) == len(table.drop_duplicates(others)) * len(levels)
            for table in tables
        )
        if crossed and len(levels) > 1 and name not in (*study.item_factors, *study.between):
            found[name] = levels if name == "phase" else tuple(sorted(levels, key=int))
    return tuple(Factor(name, levels, of_trials=True) for name, levels in found.items())


def _trials(study: Study, parts: Sequence[Part]) -> pd.DataFrame:
    """Those that one participant gets in the analysed phases."""
    cells = conditions(study)
    rows = [
        (item, cells[item], str(part.phase.session), part.phase.name, str(block))
        for part in parts
        if part.phase.analysed
        for item, block in balanced_blocks(part, part.items, cells).items()
    ]
    return pd.DataFrame(rows, columns=["item", "cell", "session", "phase", "block"])


def unknown(study: Study, responses: pd.DataFrame) -> list[str]:
    """A warning, if responses name phases that the task does not have, as after one was renamed."""
    named = responses[TRIAL_FACTORS["phase"]].dropna().unique() if TRIAL_FACTORS["phase"] in responses else ()
    if not (names := ", ".join(name for name in named if name not in study.analysed_phases)):
        return []
    fate = "are not analysed" if study.analysed_phases else "are analysed as one"
    return [f"The task does not have these phases, so their responses {fate}: {names}."]


def faults(study: Study, dealt: Sequence[tuple[str, Sequence[Part]]], by_block: bool) -> Iterator[str]:
    """Why the design can't work. `dealt` has words for each list in each group, such as "list 2", and its parts."""
    last = max(part.phase.session for _, parts in dealt for part in parts)
    for who, parts in dealt:
        yield from _order_faults(who, [part.phase for part in parts], last)
        for part in parts:
            yield from _part_faults(study, who, part)
    yield from _analysis_faults(study, dealt, by_block)


def _order_faults(who: str, phases: list[Phase], last: int) -> Iterator[str]:
    sessions, names = [phase.session for phase in phases], [(phase.session, phase.name) for phase in phases]
    if sessions != sorted(sessions):
        yield "The phases must be listed in the order of their sessions."
    if lacking := set(range(1, last + 1)) - set(sessions):
        yield f"Session {min(lacking)} has no phase for {who}."
    if twice := [name for session, name in names if names.count((session, name)) > 1]:
        yield f"Two phases of one session are named {twice[0]}, both for {who}. Rename one, or set their groups."
    if not any(phase.analysed for phase in phases):
        yield f"No phase is analysed for {who}."


def _part_faults(study: Study, who: str, part: Part) -> Iterator[str]:
    phase = part.phase
    if not part.items:
        yield f"The phase {phase.name} has no items for {who}."
    if part.blocks > len(part.items):
        yield f"{part.blocks} blocks are too many: a participant may get only {len(part.items)} items in {phase.name}."
    for item in part.items if phase.sources else ():
        if (own := 1 + len(study.more_objects.get(item, ()))) < (phase.sources or 0):
            yield f"The phase {phase.name} shows {phase.sources} sources, and its item {item} has only {own}."
    markers = study.markers.loc[study.markers["item"].isin(part.items if phase.feedback else ()), ["item", "marker"]]
    for item, marker in markers.itertuples(index=False):
        if phase.feedback not in [answer.name for answer in study.answers.get((item, marker), ())]:
            yield (
                f"The phase {phase.name} gives feedback, and marker {marker} of its item {item} has no answer named "
                f"{phase.feedback!r}."
            )


def _analysis_faults(study: Study, dealt: Sequence[tuple[str, Sequence[Part]]], by_block: bool) -> Iterator[str]:
    tables = {who: _trials(study, parts) for who, parts in dealt}
    names = [factor.name for factor in factors(study, [parts for _, parts in dealt], by_block)]
    every = dict.fromkeys(cell for table in tables.values() for cell in table["cell"])
    for who, table in tables.items():
        if lacking := [cell for cell in every if cell not in set(table["cell"])]:
            yield (
                f"No analysed phase has the condition {' / '.join(lacking[0])} for {who}, though others get it, so the "
                "groups can't be compared. Give it to everyone, or turn off the analysis of the phase that has it."
            )
        repeats = table[table.duplicated(["item", *(name for name in names if name != "block")], keep=False)]
        if len(repeats):
            where = " and ".join(repeats.loc[repeats["item"] == repeats["item"].iloc[0], "phase"])
            yield (
                f"Item {repeats['item'].iloc[0]} comes in {where}, and the analysis can tell those apart only if "
                "everyone gets each analysed phase with every condition. Change their items, or analyse only one."
            )
    if by_block and "block" not in names:
        yield (
            "Block can be a factor only if each analysed phase has the same two or more blocks, and each block can "
            "have every condition. Change the number of blocks."
        )
