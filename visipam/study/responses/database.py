"""The SQLite file that `visipam collect` fills: its tables, their versions, and connections to it.

It uses a rollback journal, not a write-ahead log: every confirmed trial is then in the one file, which can lie on a
network drive, and a deleted participant leaves no copy in a log. docs/collecting.md describes the tables.
"""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from visipam.errors import UserError

NOW = "strftime('%Y-%m-%dT%H:%M:%SZ', 'now')"
_WAIT_SECONDS = 30

_VERSIONS = (
    f"""
    CREATE TABLE participants (
        participant TEXT PRIMARY KEY COLLATE NOCASE,
        token_hash TEXT NOT NULL UNIQUE,
        list INTEGER NOT NULL,
        level TEXT NOT NULL,
        code TEXT NOT NULL,
        started TEXT NOT NULL DEFAULT ({NOW}),
        last_seen TEXT NOT NULL DEFAULT ({NOW}),
        finished TEXT,
        serious INTEGER,
        practice INTEGER NOT NULL,
        plan TEXT NOT NULL
    );
    CREATE TABLE trials (
        participant TEXT NOT NULL COLLATE NOCASE REFERENCES participants ON DELETE CASCADE,
        step INTEGER NOT NULL,
        item TEXT NOT NULL,
        response_time REAL NOT NULL,
        confidence INTEGER,
        saved TEXT NOT NULL DEFAULT ({NOW}),
        PRIMARY KEY (participant, step)
    ) WITHOUT ROWID;
    CREATE TABLE placements (
        participant TEXT NOT NULL COLLATE NOCASE,
        step INTEGER NOT NULL,
        marker TEXT NOT NULL,
        x REAL NOT NULL,
        y REAL NOT NULL,
        no_analogy INTEGER NOT NULL,
        PRIMARY KEY (participant, step, marker),
        FOREIGN KEY (participant, step) REFERENCES trials ON DELETE CASCADE
    ) WITHOUT ROWID
    """,
    """
    CREATE TABLE tasks (task TEXT PRIMARY KEY, settings TEXT NOT NULL);
    ALTER TABLE participants ADD task TEXT REFERENCES tasks;
    ALTER TABLE participants ADD consent TEXT;
    ALTER TABLE participants ADD link TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE participants ADD answers TEXT NOT NULL DEFAULT '{}';
    ALTER TABLE participants RENAME level TO levels;
    UPDATE participants SET
        levels = CASE levels WHEN '' THEN '[]' ELSE json_array(levels) END,
        plan = (SELECT json_group_array(json_array(value, key + 1 - practice)) FROM json_each(plan));
    ALTER TABLE trials ADD trial INTEGER;
    ALTER TABLE trials ADD trial_block INTEGER;
    ALTER TABLE trials ADD marker_order INTEGER;
    ALTER TABLE trials ADD window_width INTEGER;
    ALTER TABLE trials ADD window_height INTEGER;
    ALTER TABLE trials ADD pointer_type TEXT;
    UPDATE trials SET trial = step - (SELECT practice FROM participants WHERE participant = trials.participant)
    """,
    """
    ALTER TABLE participants ADD sessions TEXT NOT NULL DEFAULT '[]';
    UPDATE participants SET sessions = json_array(finished) WHERE finished IS NOT NULL;
    ALTER TABLE trials ADD trial_phase TEXT;
    ALTER TABLE trials ADD trial_session INTEGER;
    ALTER TABLE trials ADD missed INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE runs (
        run TEXT PRIMARY KEY,
        participant TEXT COLLATE NOCASE REFERENCES participants ON DELETE SET NULL,
        service TEXT NOT NULL
    ) WITHOUT ROWID
    """,
)
"""What each version adds to the one before. A new file goes through them all, as an old one does through the rest."""
VERSION = len(_VERSIONS)


class StoreError(UserError):
    """The file is damaged, locked or on a full disk. The message is for the experimenter, not for a participant."""


class Database:
    """Threads and processes may share the file."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._turn = threading.Lock()  # threads queue here, since SQLite's own waiting is by sleeping

    def exists(self) -> bool:
        """An empty file is one whose tables are being made just now."""
        return self.file.exists() and self.file.stat().st_size > 0

    def create(self) -> None:
        self.file.touch()  # SQLite's own files are never writable for the group, whatever the umask
        with self._connection() as database, database:
            database.execute("BEGIN IMMEDIATE")
            _migrate(database)

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A file of an earlier version is read through a copy in memory, so that looking changes nothing."""
        with self._existing() as database:
            if _version(database) == VERSION:
                yield database
                return
            with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as copy:
                database.backup(copy)
                _migrate(copy)
                yield copy

    @contextlib.contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when it ends."""
        with self._existing() as database, database:
            database.execute("BEGIN IMMEDIATE")
            _migrate(database)
            yield database

    @contextlib.contextmanager
    def erasing(self) -> Iterator[sqlite3.Connection]:
        """A change that leaves no trace of what it deletes, or else fails whole and can be made again.

        A page that was split may hold a stale copy of a deleted row, which only a vacuum removes. So the change and
        the vacuum are made on a copy in memory, which then replaces the file's pages in one transaction.
        """
        with (
            self._existing() as database,
            contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as copy,
        ):
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")  # held until it closes
            database.backup(copy)
            copy.executescript("PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY")
            _migrate(copy)
            yield copy
            copy.execute("VACUUM")
            copy.backup(database)

    def snapshot(self) -> bytes:
        """The whole file, even while trials come in."""
        with self._existing() as database, contextlib.closing(sqlite3.connect(":memory:")) as copy:
            database.backup(copy)
            return copy.serialize()

    def _existing(self) -> contextlib.AbstractContextManager[sqlite3.Connection]:
        if not self.exists():
            raise StoreError(f"Nothing has been collected in {self.file.parent}.")
        return self._connection()

    @contextlib.contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with (
                self._turn,
                contextlib.closing(sqlite3.connect(self.file, _WAIT_SECONDS, isolation_level=None)) as database,
            ):
                database.executescript(
                    """PRAGMA trusted_schema = OFF; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;
                    PRAGMA synchronous = EXTRA"""
                )
                if (version := _version(database)) > VERSION:
                    raise StoreError(
                        f"{self.file} is in format {version}, and this visiPAM reads up to {VERSION}. Upgrade visiPAM."
                    )
                yield database
        except (sqlite3.DatabaseError, pd.errors.DatabaseError) as error:
            raise StoreError(f"{self.file} can't be used: {error.__cause__ or error}.") from error


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _migrate(database: sqlite3.Connection) -> None:
    for version in range(_version(database), VERSION):
        for statement in _VERSIONS[version].split(";"):
            database.execute(statement)
        database.execute(f"PRAGMA user_version = {version + 1}")
