"""Collected responses: participants' sessions and trials, kept in the study's database."""

import hashlib
import json
import queue
import secrets
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from visipam.cache.memory import memoized
from visipam.errors import UserError
from visipam.study.responses.database import NOW, Database
from visipam.study.responses.people import identity
from visipam.study.schedule import Step
from visipam.study.task import Assignment, Task

FILE = "responses.sqlite"
MAX_PARTICIPANTS = 100_000
AWAY_HOURS = 1
"""Whoever has left the task unfinished for so long holds no place in a list."""

_DONE = "(SELECT count(*) FROM trials WHERE trials.participant = participants.participant)"


@dataclass(frozen=True)
class Session:
    """One participant's way through the task. `answers` has those to the questions `before` and `after`, once given.

    `done` counts the steps that are answered, and `ended` has the time at which each of their sessions was finished.
    """

    participant: str
    levels: list[str]
    plan: Sequence[Step]
    link: dict[str, str]
    answers: dict[str, dict[str, str]]
    task: str
    done: int
    finished: bool
    code: str
    ended: list[str]

    @property
    def screens_done(self) -> int:
        """How many of the page's screens are behind them: steps, sets of questions, and ends of sessions."""
        return self.done + len(self.answers) + len(self.ended)

    def due(self, task: Task) -> str | None:
        """What comes next: a `trial`, the questions `before` or `after`, the `end` of a session, or nothing."""
        when = {0: "before", len(self.plan): "after"}.get(self.done)
        if when not in self.answers and any(each.when == when for each in task.questions):
            return when
        if self.done < len(self.plan) and self.plan[self.done].session == len(self.ended) + 1:
            return "trial"
        return None if self.finished else "end"


class TurnedAway(UserError):
    """The argument is the key of the words that tell the participant why."""


@dataclass(eq=False)
class _Trial:
    session: Session
    placements: Mapping[str, tuple[float, float, bool]]
    details: Mapping[str, float | str | None]
    stored: bool = False

    def insert(self, database: sqlite3.Connection) -> None:
        """Nothing happens if the step has an answer already, or the participant has just been deleted."""
        participant, number, step = (
            self.session.participant,
            self.session.done + 1,
            self.session.plan[self.session.done],
        )
        seen = database.execute(f"UPDATE participants SET last_seen = {NOW} WHERE participant = ?", [participant])
        row = {"participant": participant, "step": number, "item": step.item, "trial": step.trial, **self.details}
        row |= {"trial_block": step.block, "marker_order": step.marker_order}
        row |= {"trial_phase": step.phase, "trial_session": step.session if self.session.plan[-1].session > 1 else None}
        if seen.rowcount and _insert(database, "trials", row):
            rows = [(participant, number, marker, *place) for marker, place in self.placements.items()]
            database.executemany("INSERT INTO placements VALUES (?, ?, ?, ?, ?, ?)", rows)


class Store(Database):
    """Each change is one transaction, on disk when its method returns."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder / FILE)
        self._saving, self._arrived = threading.Lock(), queue.SimpleQueue[_Trial]()

    def adopt(self, task: Task) -> None:
        """Give the task to those who began under version 1, which kept none. Their consent stays unknown."""
        with self.writing() as database:
            if database.execute("SELECT 1 FROM participants WHERE task IS NULL").fetchone():
                database.execute("UPDATE participants SET task = ? WHERE task IS NULL", [_keep(database, task)])

    def task(self, key: str) -> Task:
        with self.reading() as database:
            (settings,) = database.execute("SELECT settings FROM tasks WHERE task = ?", [key]).fetchone()
        return Task.model_validate_json(settings)

    def tasks(self) -> list[Task]:
        """Those that anyone began."""
        with self.reading() as database:
            return [Task.model_validate_json(text) for (text,) in database.execute("SELECT settings FROM tasks")]

    def session_of(self, participant: str) -> Session | None:
        """However the id is spelled. It is for deciding on a newcomer: only a token resumes a session."""
        with self.reading() as database:
            return next((_session(database, "participant", name) for name in _spellings(database, participant)), None)

    def join(
        self,
        participant: str,
        token: str,
        link: Mapping[str, str],
        task: Task,
        assignments: Sequence[Assignment],
        plan: Callable[[Assignment], list[Step]],
    ) -> None:
        """Give a newcomer the emptiest of `assignments`. Only `token` resumes their session, or may join again."""
        with self.writing() as database:
            if database.execute("SELECT 1 FROM participants WHERE token_hash = ?", [_hash(token)]).fetchone():
                return
            if _spellings(database, participant):
                raise TurnedAway("begun")
            counted, ever = Counter[tuple](), Counter[tuple]()
            for number, levels, present, count in database.execute(
                """SELECT list, levels, sum(sessions != '[]' OR 24 * (julianday('now') - julianday(last_seen)) < ?),
                count(*) FROM participants GROUP BY list, levels""",
                [AWAY_HOURS],
            ):
                counted[number, *json.loads(levels)] += present
                ever[number, *json.loads(levels)] += count
            if ever.total() >= MAX_PARTICIPANTS:
                raise TurnedAway("full")
            groups = {(each.list, *each.levels.values()): each for each in assignments}
            given = groups[min(groups, key=lambda group: (counted[group], ever[group]))]
            steps = plan(given)
            row = {
                "participant": participant,
                "token_hash": _hash(token),
                "list": given.list,
                "levels": json.dumps(list(given.levels.values())),
                "code": secrets.token_hex(4).upper(),
                "practice": sum(step.trial < 1 for step in steps),
                "plan": json.dumps(steps, separators=(",", ":")),
                "task": _keep(database, task),
                "consent": task.consent,
                "link": json.dumps(link),
            }
            _insert(database, "participants", row)

    def session(self, token: str) -> Session | None:
        with self.reading() as database:
            return _session(database, "token_hash", _hash(token))

    def save(
        self,
        session: Session,
        placements: Mapping[str, tuple[float, float, bool]],
        details: Mapping[str, float | str | None],
    ) -> None:
        """Store the session's next step: each marker's x, y and `no_analogy`, and more columns of `trials`.

        A step's first answer stands. Those that arrive while the disk is busy go into one transaction, so that a slow
        disk builds no queue.
        """
        own = _Trial(session, placements, details)
        self._arrived.put(own)
        with self._saving:
            if own.stored:
                return
            batch = [self._arrived.get() for _ in range(self._arrived.qsize())]
            if own not in batch:  # it was in a batch that failed
                batch.append(own)
            with self.writing() as database:
                for trial in batch:
                    trial.insert(database)
            for trial in batch:
                trial.stored = True

    def save_answers(self, session: Session, when: str, answers: Mapping[str, str]) -> None:
        """The first answers to the questions `before` or `after` stand."""
        with self.writing() as database:
            database.execute(
                f"""UPDATE participants SET answers = json_insert(answers, ?, json(?)), last_seen = {NOW}
                WHERE participant = ?""",
                [f"$.{when}", json.dumps(answers), session.participant],
            )

    def finish(self, session: Session, serious: bool | None) -> None:
        """End the first of their sessions that has not ended. Someone is `serious` only if they always were."""
        last = len(session.ended) + 1 == session.plan[-1].session
        with self.writing() as database:
            database.execute(
                f"""UPDATE participants SET serious = coalesce(min(serious, :serious), :serious), last_seen = {NOW},
                sessions = json_insert(sessions, '$[#]', {NOW}), finished = CASE WHEN :last THEN {NOW} END
                WHERE participant = :participant AND json_array_length(sessions) = :ended""",
                {"serious": serious, "last": last, "participant": session.participant, "ended": len(session.ended)},
            )

    def new_token(self, participant: str, token: str = "") -> str:
        """A token in place of one that was lost."""
        token = token or secrets.token_urlsafe(24)
        with self.writing() as database:
            change = "UPDATE participants SET token_hash = ? WHERE participant = ?"
            database.execute(change, [_hash(token), participant])
        return token

    def delete(self, participant: str) -> None:
        """Erase a participant, down to the bytes in the file."""
        with self.erasing() as database:
            database.execute("DELETE FROM participants WHERE participant = ?", [participant])

    def ids(self) -> list[str]:
        if not self.exists():
            return []
        with self.reading() as database:
            return [name for (name,) in database.execute("SELECT participant FROM participants ORDER BY rowid")]

    def progress(self) -> pd.DataFrame:
        """A row for each participant. `done` and `trials` count the screens to answer, without the practice.

        `sessions` counts those that they finished, and `missed` the markers that a deadline left unanswered.
        """
        with self.reading() as database:
            table = pd.read_sql(
                f"""SELECT participant, list, levels AS level, max({_DONE} - practice, 0) AS done,
                json_array_length(plan) - practice AS trials, started, last_seen, finished IS NOT NULL AS finished,
                serious, code, json_array_length(sessions) AS sessions,
                (SELECT coalesce(sum(missed), 0) FROM trials WHERE participant = participants.participant AND trial > 0)
                AS missed FROM participants ORDER BY rowid""",
                database,
            )
        table["level"] = [", ".join(json.loads(levels)) for levels in table["level"]]
        return table.astype({"finished": bool, "serious": "boolean"})

    def details(self, between: Sequence[str] = ()) -> pd.DataFrame:
        """By participant: the `between` factors' levels, each `question.NAME` and `link.NAME`, and their `consent`."""
        with self.reading() as database:
            rows = database.execute("SELECT participant, consent, levels, answers, link FROM participants").fetchall()
        people = {}
        for participant, consent, *texts in rows:
            levels, answers, link = map(json.loads, texts)
            people[participant] = {
                **dict(zip(between, levels + [None] * len(between), strict=False)),
                **{f"question.{name}": text for asked in answers.values() for name, text in asked.items()},
                **{f"link.{name}": text for name, text in link.items()},
                "consent": consent,
            }
        return pd.DataFrame(list(people.values()), pd.Index(list(people), name="participant"), dtype="str")

    def responses(self) -> pd.DataFrame:
        """Tidy responses, with the catch trials and without the practice. A detail that no trial has is left out."""
        with self.reading() as database:
            table = pd.read_sql(
                """SELECT participant, item, marker, x, y, no_analogy, trial, response_time, confidence, trial_block,
                marker_order, window_width, window_height, trial_session, pointer_type, trial_phase
                FROM participants JOIN trials USING (participant) JOIN placements USING (participant, step)
                WHERE trial > 0 ORDER BY participants.rowid, step""",
                database,
            )
        table = table.astype({"no_analogy": bool, "confidence": float})
        return table.dropna(axis=1, how="all") if len(table) else table


def task_key(task: Task) -> str:
    return _hash(task.model_dump_json())[:16]


@memoized
def _steps(plan: str) -> tuple[Step, ...]:
    """With markers one at a time, a plan has thousands of steps, and each request needs it."""
    return tuple(Step(*step) for step in json.loads(plan))


def _session(database: sqlite3.Connection, column: str, value: str) -> Session | None:
    row = database.execute(
        f"""SELECT participant, task, {_DONE}, finished IS NOT NULL, code, plan, levels, link, answers, sessions
        FROM participants WHERE {column} = ?""",
        [value],
    ).fetchone()
    if row is None:
        return None
    participant, task, done, finished, code, plan, *texts = row
    levels, link, answers, ended = map(json.loads, texts)
    return Session(participant, levels, _steps(plan), link, answers, task, done, bool(finished), code, ended)


def _keep(database: sqlite3.Connection, task: Task) -> str:
    _insert(database, "tasks", {"task": task_key(task), "settings": task.model_dump_json()})
    return task_key(task)


def _insert(database: sqlite3.Connection, table: str, row: Mapping[str, object]) -> bool:
    """False if the table has such a row already."""
    insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) ON CONFLICT DO NOTHING"
    return database.execute(insert, list(row.values())).rowcount > 0


def _spellings(database: sqlite3.Connection, participant: str) -> list[str]:
    wanted = identity(participant)
    return [name for (name,) in database.execute("SELECT participant FROM participants") if identity(name) == wanted]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
