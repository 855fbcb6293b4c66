"""Puts runs into a study's database, under the checks that our own server makes as each answer comes in.

A screen's first answer stands. So importing again adds only what is new, and someone who began again in another
browser keeps the answers from the first time that they saw each item.
"""

import contextlib
import itertools
import json
import secrets
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from pathlib import Path

from visipam.collect.links import Arrival
from visipam.collect.online.publication import FOLDER, KEY_FILE, Publication
from visipam.collect.online.results import Entry, Run, Who
from visipam.collect.online.sealing import Key
from visipam.collect.plans import Planner
from visipam.collect.replies import Closing, QuestionsReply, TrialReply
from visipam.study.responses.changes import some
from visipam.study.responses.store import Session, Store, TurnedAway
from visipam.study.task import Assignment

NOTES = {
    "unsealed": "The ids of {} are encrypted, and this study's folder lacks their key. They have those names until you "
    f"copy in the folder {FOLDER} from where the study was published, and import again.",
    "invalid": "Passed over {}, whose first record is not as the page writes it.",
    "erased": "Passed over {}, erased from this study earlier.",
    "namesake": "The study had these ids already, from another device or source. Kept as other people: {}.",
    "repeated": "Began more than once, with the same trials. The first answer to each stands: {}.",
    "again": "Took part again, with other trials. Only the first attempt counts: {}.",
    "gap": "Some answers of {} wait for earlier ones, which are not in these files.",
    "misfit": "An answer does not fit its trial, so it and the later ones are passed over: {}.",
    "chance": "The service gave no list to {}, who got one by chance. Check its settings if there are many.",
}


class _OneTransaction(Store):
    """A transaction for each trial would take minutes, and could leave half an import."""

    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        super().__init__(folder)
        self._database = database

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        yield self._database

    reading = writing


class Replay:
    """`added` counts the new placements of each participant, and `people` has all whom the runs are of."""

    def __init__(self, planner: Planner, database: sqlite3.Connection) -> None:
        self.planner, self.database, self.store = planner, database, _OneTransaction(planner.folder, database)
        self.key = Key(file) if (file := planner.folder / FOLDER / KEY_FILE).exists() else None
        self.added, self.people = dict[str, int](), dict[str, Session]()
        self._noted = defaultdict[str, dict[str, None]](dict)

    @property
    def notes(self) -> list[str]:
        return [NOTES[kind].format(some(list(self._noted[kind]))) for kind in NOTES if self._noted[kind]]

    def add(self, run: Run, made: Publication) -> None:
        try:
            session = self._session(run, made)
        except (IndexError, ValueError, TurnedAway):
            return self._note("invalid", f"the run {run.start.run}")
        if session is None:
            return None
        while entry := run.replies.get(session.screens_done):
            try:
                session = self._answer(session, made, entry)
            except (ValueError, TurnedAway):
                self._note("misfit", session.participant)
                break
        else:
            if max(run.replies, default=-1) > session.screens_done:
                self._note("gap", session.participant)
        self.people[session.participant] = session
        return None

    def _session(self, run: Run, made: Publication) -> Session | None:
        """The participant whom a run is of, who joins if they are new. None if the run does not count."""
        given, name = made.assignments[run.joined.assignment], run.start.run
        steps, who = given.orders[run.joined.order], self._who(run)
        if known := self.database.execute("SELECT participant FROM runs WHERE run = ?", [name]).fetchone():
            if known[0] is None:
                self._note("erased", f"the run {name}")
                return None
            if who and known[0] == _unsealed(run):
                self._rename(known[0], who)
            session = self.store.session_of(self._participant(name))
        elif who and (session := self._earlier(run, who.participant)):
            if min(run.replies, default=session.screens_done) < session.screens_done and list(session.plan) == steps:
                self._note("repeated", session.participant)
        elif min(run.replies, default=0) > 0:
            self._note("gap", who.participant if who else _unsealed(run))
            return None
        else:
            session = self._join(run, made, who)
        assert session is not None
        row = [name, session.participant, run.joined.service]
        self.database.execute("INSERT INTO runs VALUES (?, ?, ?) ON CONFLICT DO NOTHING", row)
        if list(session.plan) != steps or session.levels != list(given.levels.values()):
            self._note("again", session.participant)
            return None
        return session

    def _who(self, run: Run) -> Who | None:
        opened = self.key and self.key.opened(run.joined.sealed)
        if who := run.joined.who or (opened and Who.model_validate_json(opened)):
            Arrival(participant=who.participant, link=who.link).checked(self.planner.study)
            return who
        self._note("unsealed", _unsealed(run))
        return None

    def _earlier(self, run: Run, participant: str) -> Session | None:
        """A recruiter's id is one person's. One that was typed on a tablet or in the lab may be given out twice."""
        for name in _numbered(participant):
            if run.joined.service == "offline" or (namesake := self.store.session_of(name)) is None:
                break
            online = "SELECT 1 FROM runs WHERE participant = ? AND service != 'offline'"
            if self.database.execute(online, [namesake.participant]).fetchone():
                return namesake
        return None

    def _free(self, participant: str) -> str:
        if (free := next(name for name in _numbered(participant) if not self.store.session_of(name))) != participant:
            self._note("namesake", free)
        return free

    def _join(self, run: Run, made: Publication, who: Who | None) -> Session | None:
        participant, token = self._free(who.participant if who else _unsealed(run)), secrets.token_urlsafe(24)
        given = made.assignments[run.joined.assignment]
        only = [Assignment(given.list_number, given.levels, [], [])]
        self.store.join(
            participant, token, who.link if who else {}, made.task, only, lambda _: given.orders[run.joined.order]
        )
        self._set(participant, started=_time(run.start), last_seen=_time(run.start), code=who.code if who else "")
        if run.joined.assigned_by == "chance":
            self._note("chance", participant)
        self.added[participant] = 0
        return self.store.session(token)

    def _rename(self, old: str, who: Who) -> None:
        new = self._free(who.participant)
        self.database.execute("PRAGMA defer_foreign_keys = ON")
        for table in ("placements", "trials", "runs", "participants"):
            self.database.execute(f"UPDATE {table} SET participant = ? WHERE participant = ?", [new, old])
        self._set(new, link=json.dumps(who.link), code=who.code)
        self.added[new] = 0

    def _participant(self, run: str) -> str:
        return self.database.execute("SELECT participant FROM runs WHERE run = ?", [run]).fetchone()[0]

    def _answer(self, session: Session, made: Publication, entry: Entry) -> Session:
        """The times are those of the participant's own clock."""
        fields, name, time = entry.reply or {}, session.participant, _time(entry)
        due, placements = session.due(made.task), 0
        if due == "trial" and (reply := TrialReply.model_validate(fields)).step == session.done + 1:
            step, levels = (
                session.plan[session.done],
                dict(zip(self.planner.study.between, session.levels, strict=False)),
            )
            self.store.save(session, places := self.planner.checked(made.task, levels, step, reply), reply.details)
            self.database.execute(
                "UPDATE trials SET saved = ? WHERE participant = ? AND step = ?", [time, name, reply.step]
            )
            session, placements = replace(session, done=reply.step), len(places) * (step.trial > 0)
        elif due in ("before", "after") and (told := QuestionsReply.model_validate(fields)).when == due:
            self.store.save_answers(session, told.when, answers := told.checked(made.task.questions))
            session = replace(session, answers=session.answers | {told.when: dict(answers)})
        elif due == "end" and fields.get("screen") == "end":
            self.store.finish(session, Closing.model_validate({"serious": fields.get("serious")}).serious)
            session = replace(session, ended=[*session.ended, time])
            session = replace(session, finished=len(session.ended) == session.plan[-1].session)
            self._set(name, sessions=json.dumps(session.ended), finished=time if session.finished else None)
        else:
            raise TurnedAway("misfit")
        self._set(name, last_seen=time)
        self.added[name] = self.added.get(name, 0) + placements
        return session

    def _set(self, participant: str, **columns: str | None) -> None:
        changes = ", ".join(f"{column} = ?" for column in columns)
        self.database.execute(
            f"UPDATE participants SET {changes} WHERE participant = ?", [*columns.values(), participant]
        )

    def _note(self, kind: str, name: str) -> None:
        self._noted[kind][name] = None


def _numbered(participant: str) -> Iterator[str]:
    return itertools.chain([participant], (f"{participant} ({number})" for number in itertools.count(2)))


def _unsealed(run: Run) -> str:
    return f"sealed-{run.start.run[:10]}"


def _time(entry: Entry) -> str:
    return entry.time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
