"""An append-only record in one SQLite file. A study has one, and each reader has one."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nodalstaging.core.errors import InputError

FORMAT_VERSION = 1
_BUSY_SECONDS = 3.0
_SCHEMA = f"""
BEGIN;
CREATE TABLE about (owner TEXT NOT NULL);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, at TEXT NOT NULL, who TEXT NOT NULL,
    model TEXT NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL
);
CREATE TRIGGER never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
CREATE TRIGGER never_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END;
PRAGMA user_version = {FORMAT_VERSION};
"""
_INSERT = "INSERT INTO events (id, at, who, model, kind, data) VALUES (?, ?, ?, ?, ?, ?)"
_READ_ONLY = "the folder is read-only or out of reach. Make it writable, or copy it to a folder that is."
_DAMAGED = "the file is damaged. Keep it, and restore a copy of the folder."
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again.",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_BUSY: "another program is using it. Try again in a moment.",
    sqlite3.SQLITE_IOERR: "the disk is full or the drive is disconnected. Check both and try again.",
}


def utc_now() -> datetime:
    """Read the clock."""
    return datetime.now(UTC)


def timestamp(moment: datetime | None = None) -> str:
    """Write a moment, or the present one, in ISO 8601."""
    return (moment or utc_now()).isoformat(timespec="microseconds")


def check_version(found: int, what: str) -> None:
    """Refuse a format that is newer than ours."""
    if found > FORMAT_VERSION:
        raise InputError(f"{what} was made by a newer NodalStaging (format {found}). Update NodalStaging to open it.")


@dataclass(frozen=True)
class Event:
    kind: str
    who: str
    data: Mapping[str, Any]
    model: str = ""  # its SHA-256
    at: str = field(default_factory=timestamp)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)  # the same in every copy of the file

    def row(self) -> tuple[str, ...]:
        return self.id, self.at, self.who, self.model, self.kind, json.dumps(self.data, allow_nan=False)


class Journal:
    """Connects for each operation, so that a share which dropped and came back just works.

    It uses SQLite's rollback journal: the write-ahead log needs shared memory, which a network share lacks.
    """

    def __init__(self, path: Path, owner: str) -> None:
        self.path = path
        self._owner = owner
        self._seen = 0

    @classmethod
    def create(cls, path: Path, owner: str) -> "Journal":
        with _connected(path, "could not be created") as database:
            database.executescript(_SCHEMA)
            database.execute("INSERT INTO about VALUES (?)", (owner,))
            database.execute("COMMIT")
        return cls(path, owner)

    def unseen(self) -> list[Event]:
        """The events that this object has neither returned nor appended."""
        events = self._select("seq > ? ORDER BY seq", self._seen)
        self._seen += len(events)
        return events

    def of_kinds(self, *kinds: str) -> list[Event]:
        return self._select(f"kind IN ({', '.join('?' * len(kinds))}) ORDER BY seq", *kinds)

    def latest(self, kind: str) -> list[Event]:
        """One event, or none."""
        return self._select("kind = ? ORDER BY at DESC LIMIT 1", kind)

    def append(self, *events: Event) -> None:
        """All are on disk when this returns, or none is."""
        with self._transaction("BEGIN IMMEDIATE", "could not be written, so nothing was saved") as database:
            # Also the defence against a second window on a share that ignores locks.
            if database.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0] != self._seen:
                raise InputError(
                    f"{self.path.name} was changed from elsewhere, so nothing was saved. "
                    "Close any other window that has it open, then open it again."
                )
            database.executemany(_INSERT, map(Event.row, events))
        self._seen += len(events)

    def merge(self, events: Iterable[Event]) -> int:
        """Add the events that are not here yet, and count them."""
        with self._transaction("BEGIN IMMEDIATE", "could not be written, so nothing was saved") as database:
            known = {id_ for (id_,) in database.execute("SELECT id FROM events")}
            new = [event.row() for event in events if event.id not in known]
            database.executemany(_INSERT, new)
        return len(new)

    def _select(self, condition: str, *values: object) -> list[Event]:
        with self._transaction("BEGIN", "could not be read") as database:
            query = f"SELECT kind, who, data, model, at, id FROM events WHERE {condition}"
            rows = database.execute(query, values).fetchall()
        return [Event(kind, who, json.loads(data), model, at, id_) for kind, who, data, model, at, id_ in rows]

    @contextmanager
    def _transaction(self, begin: str, failure: str) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            raise InputError(f"{self.path.name} is missing. Reconnect the drive, or copy the whole folder again.")
        with _connected(self.path, failure) as database:
            database.execute(begin)
            check_version(database.execute("PRAGMA user_version").fetchone()[0], self.path.name)
            if database.execute("SELECT owner FROM about").fetchone() != (self._owner,):
                raise InputError(f"{self.path.name} belongs to another study or reader. Put the right file back.")
            yield database
            database.execute("COMMIT")


def hold_alone(lock_path: Path) -> sqlite3.Connection:
    """Lock a pack until the result is closed. The system frees the lock if the program dies."""
    try:
        lock = sqlite3.connect(lock_path, timeout=0, isolation_level=None)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error:
            lock.close()
            raise
    except sqlite3.Error as error:
        if _code(error) == sqlite3.SQLITE_BUSY:
            raise InputError("This pack is already open in another window or computer. Close it there.") from error
        raise InputError(f"The pack could not be opened: {_CAUSES.get(_code(error), _DAMAGED)}") from error
    return lock


@contextmanager
def _connected(path: Path, failure: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = EXTRA")
            yield database
    except sqlite3.Error as error:
        raise InputError(f"{path.name} {failure}: {_CAUSES.get(_code(error), _DAMAGED)}") from error


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
