"""All that one participant will see, as plain data for the page, and which answers to it count.

A plan names no item, object, part, phase or condition, and has right answers only where a phase gives feedback.
docs/architecture.md describes its fields.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from visipam import cache
from visipam.collect.pictures import Pictures
from visipam.collect.replies import MAX_ANSWER, Point, TrialReply
from visipam.plots.glyphs import marker_glyph
from visipam.study import media, phases, task, words
from visipam.study.phases import Phase
from visipam.study.responses import all_markers
from visipam.study.responses.database import StoreError
from visipam.study.responses.store import TurnedAway
from visipam.study.schedule import Step, schedule
from visipam.study.study import Study
from visipam.study.task import Task
from visipam.study.tasks import Place, ResponseType

ROUNDING = 0.05
"""How far from a possible answer the page's rounding can leave one, in the frame's units."""

Json = dict[str, Any]


class Planner:
    """For a study in a folder of ours. `key` keeps apart, in a browser, the studies that share an address."""

    def __init__(self, study: Study) -> None:
        self.study, self.folder, self.key = study, Path(str(study.folder)), study.digest[:12]
        self.pictures = Pictures(self.folder, self.key)
        self._numbers = {item: number for number, item in enumerate(self.pictures.of_item)}
        self._markers: dict[str, dict[str, Place]] = {}
        for item, name, x, y in all_markers(study).itertuples(index=False):
            self._markers.setdefault(item, {})[name] = x, y
        self._names = {item: list(own) for item, own in self._markers.items()}
        self._colours = {name: number for number, name in enumerate(study.markers["marker"].unique())}
        self._conditions, self._boards = phases.conditions(study), dict[tuple[str, bool, int], Json]()

    def plan(self, its_task: Task, given: task.Assignment, seed: str) -> Json:
        """For someone with one of `task.assignments`, whose order `seed` decides."""
        return self.plan_of(its_task, given.levels, self.steps(its_task, given, seed))

    def steps(self, its_task: Task, given: task.Assignment, seed: str) -> list[Step]:
        """What that plan's trials are. A reply's `step` counts them from 1."""
        return schedule(its_task, given.parts, list(self.study.catch["item"]), self._names, self._conditions, seed)

    def plan_of(self, its_task: Task, levels: Mapping[str, str], steps: Sequence[Step]) -> Json:
        said, own = task.wording(its_task, self.study), self._phases(its_task, levels)
        sizes, firsts, lasts = Counter(step.trial for step in steps), dict[tuple, int](), dict[tuple, int]()
        for step in steps:
            firsts.setdefault(stretch := (step.session, step.trial > 0), step.trial)
            lasts[stretch] = step.trial
        boards: Json = {}
        screens = list(_questions(its_task, "before"))
        for session, numbered in itertools.groupby(enumerate(steps), lambda each: each[1].session):
            for index, step in (own_steps := list(numbered)):
                phase, stretch = own[session, step.phase], (session, step.trial > 0)
                name, board = self._board(step, phase)
                boards[name] = board
                count = "trial_count" if step.trial > 0 else "practice_count"
                count = _fill(said[count], step.trial + 1 - firsts[stretch], lasts[stretch] + 1 - firsts[stretch])
                if sizes[step.trial] > 1:
                    count += f" · {_fill(said['marker_count'], step.marker_order, sizes[step.trial])}"
                before = self._before(its_task, said, levels, phase, steps[index - 1] if index else None, step)
                shown = self._trial(its_task, said, phase, step, len(board["sources"]))
                screens.append({"screen": "trial", "step": index + 1, "board": name, "count": count, **shown})
                screens[-1]["progress"] = round((index - own_steps[0][0]) / len(own_steps), 4)
                screens[-1]["before"] = [page for page in before if page["text"] or page["picture"] or page["sound"]]
            last = session == steps[-1].session
            screens += _questions(its_task, "after") if last else []
            screens.append({"screen": "end", "session": session, "last": last, "text": its_task.thanks})
        return {
            **page_words(its_task, said),
            "sounds": {key: _address(name) for key, name in its_task.sounds.items()},
            "frame": list(self.study.frame),
            "home": list(self.study.home),
            "children": its_task.children,
            "confidence": its_task.confidence,
            "viewing": {"seconds": its_task.viewing_seconds, "hide": its_task.hide},
            "boards": boards,
            "screens": screens,
        }

    def files(self, its_task: Task) -> dict[str, Callable[[], bytes]]:
        """What reads each picture and sound that a plan may name, by its address."""
        pictures = {address: partial(self.pictures.encoded, address) for address in self.pictures.readers}
        return {**pictures, **self.media([its_task])}

    def media(self, tasks: Iterable[Task]) -> dict[str, Callable[[], bytes]]:
        """Those of the instructions alone."""
        names = [name for each in tasks for name in each.files]
        return {str(_address(name)): partial(media.read, self.folder, name) for name in names}

    def checked(
        self, its_task: Task, levels: Mapping[str, str], step: Step, reply: TrialReply
    ) -> dict[str, tuple[float, float, bool]]:
        """Each marker's x, y and `no_analogy`. One that the deadline cut off is left out."""
        names, kind = self._shown(step), self._response_type(step)
        timed = bool(step.trial > 0 and self._phases(its_task, levels)[step.session, step.phase].deadline_seconds)
        rated = reply.confidence is not None
        if len(reply.placements) != len(names) or rated > its_task.confidence:
            raise TurnedAway("misfit")
        if not timed and ("missed" in reply.placements or rated < its_task.confidence):
            raise TurnedAway("misfit")
        answered = {name: place for name, place in zip(names, reply.placements, strict=True) if place != "missed"}
        return {name: self._place(its_task, kind, place) for name, place in answered.items()}

    def _place(self, its_task: Task, kind: ResponseType, point: Point | None) -> tuple[float, float, bool]:
        (x0, y0, x1, y1), (width, height) = self.study.home, self.study.frame
        if point is None and kind.refusable and its_task.no_analogy:
            return (x0 + x1) / 2, (y0 + y1) / 2, True
        if point and (place := kind.checked((point.x, point.y), ROUNDING)):
            on_picture = 0 <= point.x <= width and 0 <= point.y <= height and not self.study.at_home(*place)
            if on_picture or kind.offered:
                return *place, False
        raise TurnedAway("misfit")

    def _phases(self, its_task: Task, levels: Mapping[str, str]) -> dict[tuple[int, str | None], Phase]:
        own = task.phases_for(its_task, self.study, levels)
        return {(phase.session, phase.name if its_task.phases else None): phase for phase in own}

    def _shown(self, step: Step) -> list[str]:
        """The markers on a step's screen."""
        if step.item not in self._markers or step.marker not in (None, *self._names[step.item]):
            raise StoreError(f"A participant is to see item {step.item}, which the study no longer has as it was.")
        return [step.marker] if step.marker else self._names[step.item]

    def _response_type(self, step: Step) -> ResponseType:
        kind = self.study.response_type(step.item)
        if step.trial > 0:
            return kind
        x, y = self._markers[step.item][self._names[step.item][0]]
        return kind.practice((self.study.frame[0] - x, y), self.study.frame)

    def _board(self, step: Step, phase: Phase) -> tuple[str, Json]:
        """What an item's steps share. A practice trial pairs a source with its mirror image, which suggests nothing."""
        self._shown(step)
        (source, target, *more), practice = self.pictures.of_item[step.item], step.trial < 1
        more = [] if practice else more[: (phase.sources or 3) - 1]
        if (key := (step.item, practice, len(more))) not in self._boards:
            kind, places = self._response_type(step), [list(map(list, self._markers[step.item].values()))]
            for each in self.study.more_sources(step.item)[: len(more)] if more else ():
                places.append(self.study.to_frame(each.view, each.markers.pixels).round(3).tolist())
            self._boards[key] = {
                "type": kind.name(),
                "data": kind.shown(),
                "sources": [{"picture": a, "markers": b} for a, b in zip([source, *more], places, strict=True)],
                "target": source if practice else target,
                "mirrored": practice,
            }
        return f"{self._numbers[step.item]}-{0 if practice else 1 + len(more)}", self._boards[key]

    def _trial(self, its_task: Task, said: Mapping[str, str], phase: Phase, step: Step, sources: int) -> Json:
        names, kind, real = self._shown(step), self._response_type(step), step.trial > 0
        prompt = phase.prompt if real and phase.prompt is not None else its_task.prompt
        sound = (real and phase.sound) or its_task.sounds.get("prompt")
        if len(self.study.choices) and step.item not in self._conditions:  # the lab's words won't fit this catch trial
            prompt = sound = None
        markers = []
        for name in names:
            glyph = marker_glyph(self._colours[name] if len(names) > 1 else 0)
            markers.append({"row": self._names[step.item].index(name), "color": glyph.color, "outline": glyph.outline})
            if real and phase.feedback and (answers := self.study.answers.get((step.item, name))):
                markers[-1]["answers"] = [
                    {"right": a.name == phase.feedback, "x": a.x, "y": a.y, "radius": a.radius, "outline": a.outline}
                    for a in sorted(answers, key=lambda each: each.area)
                ]
        ours = said["prompt_several" if sources > 1 else kind.prompt(len(names) > 1)]
        return {
            "markers": markers,
            "prompt": ours if prompt is None else prompt,
            "sound": _address(sound),
            "refusable": kind.refusable and its_task.no_analogy,
            "deadline": phase.deadline_seconds if real else 0,
        }

    def _before(
        self, own: Task, said: Mapping[str, str], levels: Mapping[str, str], phase: Phase, last: Step | None, step: Step
    ) -> Iterator[Json]:
        """The pages that come before a step: instructions, the practice's end, or a break."""

        def page(key: task.Spoken, text: str, seconds: int = 0) -> Json:
            sound = _address(own.sounds.get(key))
            return {"title": said[f"{key}_title"], "text": text, "picture": None, "sound": sound, "seconds": seconds}

        if last is None:
            named = own.level_instructions.items()
            more = [text for name, text in named if task.level_named(self.study, name) in list(levels.items())]
            replaced = own.instructions is None and phase.instructions and step.trial > 0
            yield page("instructions", "\n\n".join(more if replaced else [said["instructions"], *more]))
        elif last.trial < 1 <= step.trial:
            yield page("practice_over", said["practice_over"])
        if step.trial < 1:
            return
        if last is None or last.trial < 1 or (last.session, last.phase) != (step.session, step.phase):
            for each in phase.instructions:
                yield page("instructions", each.text) | {
                    "picture": _address(each.picture),
                    "sound": _address(each.sound),
                }
        elif last.block != step.block:
            yield page("break", _fill(said["break"], last.block, phase.blocks or own.blocks), own.break_seconds)


def page_words(its_task: Task, said: Mapping[str, str]) -> Json:
    """The `language` and `words` of a plan, and of the welcome before it."""
    return {"language": its_task.language, "words": {key: said[key] for key in words.ours()}}


def _questions(its_task: Task, when: str) -> Iterator[Json]:
    if asked := [question.model_dump(exclude={"when"}) for question in its_task.questions if question.when == when]:
        yield {"screen": "questions", "when": when, "questions": asked, "longest": MAX_ANSWER}


def _address(name: str | None) -> str | None:
    """A file's own name might tell the condition."""
    return name and f"media/{cache.digest(name)[:16]}{media.suffix(name)}"


def _fill(text: str, number: int | None, count: int) -> str:
    return text.replace("{number}", str(number)).replace("{count}", str(count))
