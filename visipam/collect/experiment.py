"""A participant's way through the task, from their arrival to their completion code."""

import functools
import math
import secrets
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from visipam.collect import links
from visipam.collect.pictures import Pictures
from visipam.collect.schedule import schedule
from visipam.collect.trials import Placement, Trials
from visipam.errors import UserError
from visipam.io import documents
from visipam.io.documents import Record
from visipam.study import format, task
from visipam.study.responses.kept_file import KeptFile
from visipam.study.responses.store import Session, Step, Store, TurnedAway, task_key
from visipam.study.words import ours

MAX_ANSWER = 2000
"""Characters in the answer to a question."""

Side = Annotated[int, Field(ge=0, le=100_000)]


class Agreement(links.Arrival):
    """The page makes the `token`, so that it can join again if the reply is lost. `task` is the one that it showed."""

    token: Annotated[str, Field(pattern=r"^[\w-]{32,100}$")] = Field(default_factory=lambda: secrets.token_urlsafe(24))
    task: str = ""
    key: str = ""


class TrialReply(Record):
    """`placements` has a place for each marker, in order, or None for "no analogy"."""

    step: int
    placements: list[Placement | None]
    response_time: Annotated[float, Field(ge=0)]
    confidence: Annotated[int, Field(ge=1, le=5)] | None = None
    window_width: Side | None = None
    window_height: Side | None = None
    pointer_type: Literal["mouse", "touch", "pen", "keyboard"] | None = None


class QuestionsReply(Record):
    when: Literal["before", "after"]
    answers: dict[str, Annotated[str, Field(max_length=MAX_ANSWER)]]


class Closing(Record):
    serious: bool


class NotHere(UserError):
    """The request is for a session or a study that this server does not have."""


class _Offer(NamedTuple):
    """The task that a newcomer gets."""

    assignments: list[task.Assignment]
    words: dict[str, str]
    task: task.Task


class Experiment:
    """Newcomers get `task.json` as it is when they arrive, and keep that task to their end."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.study, self.store = folder, format.read_design(folder), Store(folder)
        if KeptFile(folder / format.RESPONSES).simulated():
            raise UserError(f"{folder} holds simulated responses, which real ones can't join.")
        self.pictures = Pictures(folder)
        self.trials = Trials(self.study, self.pictures.numbers)
        self._offer, self._begun = functools.lru_cache(1)(self._read_offer), functools.cache(self._read_begun)
        first = self.offer().task
        self.store.create()
        self.store.adopt(first)

    def offer(self) -> _Offer:
        file = self.folder / task.FILE
        return self._offer(file.read_bytes() if file.exists() else None)

    def words(self, session: Session | None) -> dict[str, str]:
        return self._begun(session.task)[1] if session else self.offer().words

    def session(self, token: str) -> Session:
        if (found := self.store.session(token)) is None:
            raise NotHere
        return found

    def welcome(self, arrival: links.Arrival) -> dict[str, Any]:
        """The consent, or why this link can't take part. `key` keeps apart, in a browser, studies at one address."""
        offer, refusal = self.offer(), ""
        try:
            arrival.participant, _ = arrival.checked(self.study)
            if self.store.has(arrival.participant):
                raise TurnedAway("begun")
        except TurnedAway as reason:
            refusal = offer.words[str(reason)]
        texts = {"consent": offer.task.consent, "refusal": refusal, **_page(offer.task, offer.words)}
        return {"key": self.trials.key, "task": task_key(offer.task), "arrival": arrival.model_dump(), **texts}

    def join(self, agreement: Agreement) -> dict[str, Any]:
        """Safe to repeat with the same token. No one joins, and `changed` is true, if the task is no longer theirs."""
        if agreement.key not in ("", self.trials.key):
            raise NotHere
        if (session := self.store.session(agreement.token)) is None:
            offer, (participant, levels) = self.offer(), agreement.checked(self.study)
            if agreement.task not in ("", task_key(offer.task)):
                return {"changed": True}

            def plan(given: task.Assignment) -> list[Step]:
                markers = {item: list(names) for item, names in self.trials.markers.items()}
                return schedule(offer.task, given.items, list(self.study.catch["item"]), markers, participant)

            open_to = [each for each in offer.assignments if levels.items() <= each.levels.items()]
            self.store.join(participant, agreement.token, agreement.link, offer.task, open_to, plan)
            session = self.session(agreement.token)
        return {"participant": session.participant, "token": agreement.token}

    def screen(self, session: Session) -> dict[str, Any]:
        """What to show now."""
        own, words = self._begun(session.task)
        if session.finished:
            code = own.completion_code or session.code
            link = links.filled(own.completion_url, session.link | {"participant": session.participant, "code": code})
            return {"screen": "thanks", "text": own.thanks, "code": code, "link": link}
        if questions := self._questions(session):
            asked = [question.model_dump(exclude={"when"}) for question in questions]
            return {"screen": "questions", "when": questions[0].when, "questions": asked, "longest": MAX_ANSWER}
        if session.done == len(session.plan):
            return {"screen": "closing"}
        step, shown = session.plan[session.done], self.trials.screen(session.plan[session.done])
        following = next((each for each in session.plan[session.done :] if each.trial > step.trial), None)
        among_choices = (
            len(self.study.choices) and not shown["choices"]
        )  # a catch trial, which the lab's prompt won't fit
        return shown | {
            "screen": "trial",
            "step": session.done + 1,
            "steps": len(session.plan),
            "practice": sum(each.trial < 1 for each in session.plan),
            "count": _count(session.plan, step, words),
            "before": self._before(session),
            "prompt": words[f"prompt_{shown['kind']}"] if own.prompt is None or among_choices else own.prompt,
            "confidence": own.confidence,
            "viewing": {"seconds": own.viewing_seconds, "hide": own.hide},
            "coming": self.trials.pictures(following) if following else [],
        }

    def resume(self, session: Session) -> dict[str, Any]:
        """The `screen`, and the words of the task that this participant began."""
        return self.screen(session) | _page(*self._begun(session.task))

    def answer(self, session: Session, reply: TrialReply) -> Session:
        """Store a step. One that is already stored, as after a double click, is left as it is."""
        if reply.step <= session.done:
            return session
        due = reply.step == session.done + 1 <= len(session.plan) and not self._questions(session)
        if not due or self._begun(session.task)[0].confidence != (reply.confidence is not None):
            raise TurnedAway("misfit")
        details = reply.model_dump(exclude={"step", "placements"}) | {"response_time": round(reply.response_time, 3)}
        self.store.save(session, self.trials.checked(session.plan[session.done], reply.placements), details)
        return replace(session, done=reply.step)

    def tell(self, session: Session, reply: QuestionsReply) -> Session:
        """Store the answers to the lab's questions."""
        if reply.when in session.answers:
            return session
        questions = [question for question in self._questions(session) if question.when == reply.when]
        answers = {question.name: reply.answers.get(question.name, "").strip() for question in questions}
        if not questions or not all(_fits(question, answers[question.name]) for question in questions):
            raise TurnedAway("misfit")
        self.store.save_answers(session, reply.when, {name: text for name, text in answers.items() if text})
        return replace(session, answers=session.answers | {reply.when: answers})

    def finish(self, session: Session, closing: Closing) -> Session:
        if session.done < len(session.plan) or self._questions(session):
            raise TurnedAway("misfit")
        self.store.finish(session, closing.serious)
        return replace(session, finished=True)

    def _questions(self, session: Session) -> list[task.Question]:
        """Those that are due now."""
        when = {0: "before", len(session.plan): "after"}.get(session.done)
        asked = self._begun(session.task)[0].questions
        return [question for question in asked if question.when == when and when not in session.answers]

    def _before(self, session: Session) -> dict[str, Any] | None:
        """The page that comes before the next step, if any: the instructions, the practice's end, or a break."""
        own, words = self._begun(session.task)
        step, last = session.plan[session.done], session.plan[session.done - 1]
        if session.done == 0:
            levels = set(zip(self.study.between, session.levels, strict=False))
            more = [
                text for name, text in own.level_instructions.items() if task.level_named(self.study, name) in levels
            ]
            return {"title": words["instructions_title"], "text": "\n\n".join([words["instructions"], *more])}
        if last.trial < 1 <= step.trial:
            return {"title": words["practice_over_title"], "text": words["practice_over"]}
        if last.block != step.block:
            text = _fill(words["break"], last.block, own.blocks)
            return {"title": words["break_title"], "text": text, "seconds": own.break_seconds}
        return None

    def _read_offer(self, saved: bytes | None) -> _Offer:
        now = task.Task() if saved is None else documents.parse(task.Task, saved, str(self.folder / task.FILE))
        task.check(now, self.study)
        return _Offer(task.assignments(now, self.study), task.wording(now, self.study), now)

    def _read_begun(self, key: str) -> tuple[task.Task, dict[str, str]]:
        begun = self.store.task(key)
        return begun, task.wording(begun, self.study)


def _page(shown: task.Task, words: dict[str, str]) -> dict[str, Any]:
    return {"language": shown.language, "words": {key: words[key] for key in ours()}}


def _count(plan: Sequence[Step], step: Step, words: dict[str, str]) -> str:
    if step.trial < 1:
        count = _fill(words["practice_count"], step.trial + 1 - plan[0].trial, 1 - plan[0].trial)
    else:
        count = _fill(words["trial_count"], step.trial, plan[-1].trial)
    if (markers := sum(each.trial == step.trial for each in plan)) > 1:
        return f"{count} · {_fill(words['marker_count'], step.marker_order, markers)}"
    return count


def _fill(text: str, number: int | None, count: int) -> str:
    return text.replace("{number}", str(number)).replace("{count}", str(count))


def _fits(question: task.Question, answer: str) -> bool:
    if not answer:
        return not question.required
    if question.kind == "number":
        try:
            return math.isfinite(float(answer))
        except ValueError:
            return False
    return question.kind == "text" or answer in question.options
