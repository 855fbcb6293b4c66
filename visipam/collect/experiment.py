"""Our own server's side of a participant's way through the task, from their arrival to their completion code."""

import functools
import secrets
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from visipam.collect import links
from visipam.collect.plans import Planner, page_words
from visipam.collect.replies import Closing, QuestionsReply, TrialReply
from visipam.errors import UserError
from visipam.io import documents
from visipam.study import format, task
from visipam.study.responses.kept_file import KeptFile
from visipam.study.responses.store import Session, Store, TurnedAway, task_key


class Agreement(links.Arrival):
    """The page makes the `token`, so that it can join again if the reply is lost. `task` is the one that it showed."""

    token: Annotated[str, Field(pattern=r"^[\w-]{32,100}$")] = Field(default_factory=lambda: secrets.token_urlsafe(24))
    task: str = ""
    key: str = ""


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
        self.planner = Planner(self.study)
        self._offer, self._begun = functools.lru_cache(1)(self._read_offer), functools.cache(self.store.task)
        first = self.offer().task
        self.store.create()
        self.store.adopt(first)

    def offer(self) -> _Offer:
        file = self.folder / task.FILE
        return self._offer(file.read_bytes() if file.exists() else None)

    def words(self, session: Session | None) -> dict[str, str]:
        return task.wording(self._begun(session.task), self.study) if session else self.offer().words

    def session(self, token: str) -> Session:
        if (found := self.store.session(token)) is None:
            raise NotHere
        return found

    def welcome(self, arrival: links.Arrival) -> dict[str, Any]:
        """The consent, or why this link can't take part."""
        offer, refusal = self.offer(), ""
        try:
            arrival.participant, _ = arrival.checked(self.study)
            self._returning(arrival.participant)
        except TurnedAway as reason:
            refusal = offer.words[str(reason)]
        texts = {"consent": offer.task.consent, "refusal": refusal, **page_words(offer.task, offer.words)}
        return {"key": self.planner.key, "task": task_key(offer.task), "arrival": arrival.model_dump(), **texts}

    def join(self, agreement: Agreement) -> dict[str, Any]:
        """Safe to repeat with the same token. No one joins, and `changed` is true, if the task is no longer theirs."""
        if agreement.key not in ("", self.planner.key):
            raise NotHere
        if self.store.session(agreement.token) is None:
            offer, (participant, levels) = self.offer(), agreement.checked(self.study)
            if agreement.task not in ("", task_key(offer.task)):
                return {"changed": True}
            if (earlier := self.store.session_of(participant)) and earlier.ended:
                self._returning(participant)
                self.store.new_token(earlier.participant, agreement.token)
            open_to = [each for each in offer.assignments if levels.items() <= each.levels.items()]
            seed = participant if offer.task.seed else secrets.token_hex()  # or a published order would tell the id
            steps = functools.partial(self.planner.steps, offer.task, seed=seed)
            self.store.join(participant, agreement.token, agreement.link, offer.task, open_to, steps)
        return {"participant": self.session(agreement.token).participant, "token": agreement.token}

    def resume(self, session: Session) -> dict[str, Any]:
        plan = self.planner.plan_of(self._begun(session.task), self._levels(session), session.plan)
        return {"plan": plan, "done": session.screens_done}

    def answer(self, session: Session, reply: TrialReply) -> Session:
        """Store a step. One that is already stored, as after a double click, is left as it is."""
        if reply.step <= session.done:
            return session
        if (
            reply.step != session.done + 1
            or session.due(self._begun(session.task)) != "trial"
            or self._wait(session) > 0
        ):
            raise TurnedAway("misfit")
        own, step = self._begun(session.task), session.plan[session.done]
        self.store.save(session, self.planner.checked(own, self._levels(session), step, reply), reply.details)
        return replace(session, done=reply.step)

    def tell(self, session: Session, reply: QuestionsReply) -> Session:
        """Store the answers to the lab's questions."""
        if reply.when in session.answers:
            return session
        if session.due(self._begun(session.task)) != reply.when:
            raise TurnedAway("misfit")
        self.store.save_answers(session, reply.when, answers := reply.checked(self._begun(session.task).questions))
        return replace(session, answers=session.answers | {reply.when: dict(answers)})

    def finish(self, session: Session, closing: Closing) -> dict[str, Any]:
        """A session's `code` and `link`, and the seconds to `wait` for the next. It is safe to repeat."""
        own = self._begun(session.task)
        if not 1 <= closing.session <= len(session.ended):
            if closing.session != len(session.ended) + 1 or session.due(self._begun(session.task)) != "end":
                raise TurnedAway("misfit")
            self.store.finish(session, closing.serious)
            session = replace(session, ended=[*session.ended, datetime.now(UTC).isoformat()])
        settings = own.session(closing.session)
        code = settings.completion_code or session.code + (f"-{closing.session}" if closing.session > 1 else "")
        values = session.link | {"participant": session.participant, "code": code}
        return {"code": code, "link": links.filled(settings.completion_url, values), "wait": self._wait(session)}

    def _wait(self, session: Session) -> float:
        """Seconds until their next session opens."""
        if not session.ended:
            return 0
        hours = self._begun(session.task).session(len(session.ended) + 1).after_hours
        opens = datetime.fromisoformat(session.ended[-1]) + timedelta(hours=hours)
        return max((opens - datetime.now(UTC)).total_seconds(), 0) if hours else 0

    def _returning(self, participant: str) -> None:
        """An id that has begun is turned away, unless its next session is open and untouched, as for a first."""
        if (earlier := self.store.session_of(participant)) is None:
            return
        if earlier.finished or not earlier.ended or earlier.plan[earlier.done - 1].session > len(earlier.ended):
            raise TurnedAway("begun")
        if self._wait(earlier) > 0:
            raise TurnedAway("not_yet")

    def _levels(self, session: Session) -> dict[str, str]:
        return dict(zip(self.study.between, session.levels, strict=False))

    def _read_offer(self, saved: bytes | None) -> _Offer:
        now = task.Task() if saved is None else documents.parse(task.Task, saved, str(self.folder / task.FILE))
        task.check_ready(now, self.study, self.folder)
        return _Offer(task.assignments(now, self.study), task.wording(now, self.study), now)
