"""An append-only record in one SQLite file. A study has one, and each reader has one.

Each event has a checksum that covers its place, and the header has one that covers the number of events. So a changed,
moved or lost event is noticed. Format 1 had none: such a file is read as it is, and gains them when it is next written.
"""

import hashlib
import json
import shutil
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import whole_file

FORMAT_VERSION = 2
_BUSY_SECONDS = 3.0
_SCHEMA = (
    "CREATE TABLE about (owner TEXT NOT NULL, events INTEGER NOT NULL, checksum TEXT NOT NULL)",
    "CREATE TABLE events (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, at TEXT NOT NULL, who TEXT NOT NULL, "
    "model TEXT NOT NULL, kind TEXT NOT NULL, data TEXT NOT NULL, checksum TEXT NOT NULL)",
    "CREATE TRIGGER never_change BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END",
    "CREATE TRIGGER never_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'append only'); END",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_COLUMNS = "seq, id, at, who, model, kind, data"
_READ_ONLY = "the folder is read-only or out of reach. Make it writable, or copy it to a folder that is."
_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again.",
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,
    sqlite3.SQLITE_PERM: _READ_ONLY,
    sqlite3.SQLITE_BUSY: "another program is using it. Try again in a moment.",
    sqlite3.SQLITE_IOERR: "the disk is full or the drive is disconnected. Check both and try again.",
}
_NOT_READ, _NOT_WRITTEN = "could not be read", "could not be written, so nothing was saved"
# What damaged bytes raise on their way through SQLite, UTF-8 and JSON.
_SIGNS_OF_DAMAGE = (sqlite3.Error, ValueError, TypeError, MemoryError)

_EventRow = tuple[str, ...]  # as `Event.row` gives it


class DamagedRecordError(InputError):
    """A journal that does not prove itself whole. An intact copy can mend it."""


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


@dataclass(frozen=True)
class Salvage:
    """What a damaged journal still proves."""

    events: Mapping[int, Event]  # by place, from 1
    count: int | None  # of all that it held; None if the header is lost too


class Journal:
    """Connects for each operation, so that a share which dropped and came back just works.

    It uses SQLite's rollback journal: the write-ahead log needs shared memory, which a network share lacks.
    """

    def __init__(self, path: Path, owner: str, remedy: str = "Keep it, and restore an intact copy.") -> None:
        self.path = path
        self.owner = owner
        self._remedy = remedy
        self._seen = 0

    @classmethod
    def create(cls, path: Path, owner: str, events: Iterable[Event] = ()) -> "Journal":
        journal = cls(path, owner)
        with journal._connected("could not be created") as database:
            database.execute("BEGIN")
            journal._lay_out(database, [event.row() for event in events])
            database.execute("COMMIT")
        return journal

    @classmethod
    def found_at(cls, path: Path, remedy: str) -> "Journal":
        """Open a journal that may be anyone's."""
        journal = cls(path, "", remedy)
        journal._check_present()
        with journal._connected(_NOT_READ) as database:
            journal.owner = journal._header(database)[0]
        return journal

    def unseen(self) -> list[Event]:
        """The events that this object has neither returned nor appended."""
        with self._transaction("BEGIN", _NOT_READ) as (database, count):
            events = list(map(_event, self._rows(database, count, after=self._seen)))
        self._seen += len(events)
        return events

    def of_kinds(self, *kinds: str, latest: str = "") -> list[Event]:
        """The events of these kinds, and the last one of the kind `latest`. All the others are checked too."""
        with self._transaction("BEGIN", _NOT_READ) as (database, count):
            rows = self._rows(database, count)
            last = max((row for row in rows if row[4] == latest), key=lambda row: row[1], default=None)
            return [_event(row) for row in rows if row[4] in kinds or row is last]

    def append(self, *events: Event) -> None:
        """All are on disk when this returns, or none is."""
        rows = [event.row() for event in events]
        with self._writing() as (database, count):
            # Also the defence against a second window on a share that ignores locks.
            if count != self._seen:
                raise InputError(
                    f"{self.path.name} was changed from elsewhere, so nothing was saved. "
                    "Close any other window that has it open, then open it again."
                )
            self._insert(database, count, rows)
        self._seen += len(events)

    def merge(self, events: Iterable[Event]) -> int:
        """Add the events that are not here yet, and count them. One ID with two contents is refused."""
        rows = [event.row() for event in events]
        with self._writing() as (database, count):
            known = {row[0]: row for row in self._rows(database, count)}
            for row in rows:
                if known.setdefault(row[0], row) != row:
                    raise InputError(
                        f"Record {row[0][:8]} differs from the same record in {self.path.name}, so one copy was "
                        "altered and nothing was merged. Keep both, and collect an unaltered copy."
                    )
            new = list(known.values())[count:]
            if new:
                self._insert(database, count, new)
        return len(new)

    def salvage(self) -> Salvage:
        """Gather every event whose checksum still holds."""
        events, count = {}, None
        if self.path.is_file():
            with suppress(DamagedRecordError), self._connected(_NOT_READ, salvaging=True) as database:
                with suppress(*_SIGNS_OF_DAMAGE):
                    count = _checked_header(database)[1]
                last = count or database.execute("SELECT count(*) FROM events").fetchone()[0]
                for place in range(1, last + 1):
                    with suppress(*_SIGNS_OF_DAMAGE):
                        (row,) = _fetched(database, f"SELECT {_COLUMNS}, checksum FROM events WHERE seq = ?", place)
                        events[place] = _event(self._checked_row(place, row))
        return Salvage(events, count)

    def rebuild(self, events: Iterable[Event]) -> None:
        """Replace a damaged or missing file. The damaged one is kept beside it."""
        with whole_file(self.path) as draft:
            Journal.create(draft, self.owner, events)
            if self.path.exists():
                shutil.copyfile(self.path, f"{self.path}.damaged-{uuid.uuid4().hex[:8]}")
        self._seen = 0

    def mend_from(self, copy: "Journal") -> None:
        """Rebuild this from what it still proves and an intact copy, which may be an earlier one."""
        saved, events = self.salvage(), dict(enumerate(copy.unseen(), start=1))
        agree = all(events.setdefault(place, event) == event for place, event in saved.events.items())
        if not agree or len(events) < max(saved.count or 0, *events):
            raise DamagedRecordError(f"{self.path.name} is damaged, and the copy lacks what was lost. Try a later one.")
        self.rebuild(events[place] for place in sorted(events))

    def copy_latest(self, spare: "Journal", *events: Event) -> None:
        """Keep a spare copy in step, after these events were appended here. One that is not in step is made anew."""
        spare._seen = self._seen - len(events)
        try:
            spare.append(*events)
        except InputError:
            self.save_as(spare.path)

    def save_as(self, path: Path) -> None:
        """Check every event, and write them all to another file."""
        events = Journal(self.path, self.owner, self._remedy).unseen()
        with whole_file(path, [self.path]) as draft:
            Journal.create(draft, self.owner, events)

    def damaged(self) -> DamagedRecordError:
        return DamagedRecordError(f"{self.path.name} is damaged. {self._remedy}")

    @contextmanager
    def understood(self) -> Iterator[None]:
        """Refuse events that make no sense, which only a file of format 1 can hold unnoticed."""
        try:
            yield
        except (KeyError, IndexError, ValueError, TypeError, AttributeError) as error:
            raise self.damaged() from error

    def _check_present(self) -> None:
        if not self.path.is_file():
            raise DamagedRecordError(f"{self.path.name} is missing. Reconnect the drive if it is out. {self._remedy}")

    def _header(self, database: sqlite3.Connection) -> tuple[str, int]:
        check_version(version := _version(database), self.path.name)
        if version == 1:
            owner, count = database.execute("SELECT owner, (SELECT count(*) FROM events) FROM about").fetchone()
            return owner, count
        return _checked_header(database)

    def _rows(self, database: sqlite3.Connection, count: int, after: int = 0) -> list[_EventRow]:
        # Damage to SQLite's own bookkeeping changes no event, but could let the next write destroy one.
        if not after and database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
            raise self.damaged()
        if _version(database) == 1:
            stored = _fetched(database, f"SELECT {_COLUMNS} FROM events WHERE seq > ? ORDER BY seq", after)
            rows = [row[1:] for row in stored]
        else:
            stored = _fetched(database, f"SELECT {_COLUMNS}, checksum FROM events WHERE seq > ? ORDER BY seq", after)
            rows = [self._checked_row(place, row) for place, row in enumerate(stored, start=after + 1)]
        if after + len(rows) != count:
            raise self.damaged()
        return rows

    def _checked_row(self, place: int, stored: Sequence[Any]) -> _EventRow:
        seq, *row, checksum = stored
        if seq != place or checksum != _checksum(self.owner, str(place), *row):
            raise ValueError("wrong checksum")
        return tuple(row)

    def _lay_out(self, database: sqlite3.Connection, rows: Sequence[_EventRow]) -> None:
        for statement in _SCHEMA:
            database.execute(statement)
        database.execute("INSERT INTO about VALUES (?, 0, '')", (self.owner,))
        self._insert(database, 0, rows)

    def _insert(self, database: sqlite3.Connection, count: int, rows: Sequence[_EventRow]) -> None:
        placed = enumerate(rows, start=count + 1)
        database.executemany(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            ((place, *row, _checksum(self.owner, str(place), *row)) for place, row in placed),
        )
        total = count + len(rows)
        database.execute("UPDATE about SET events = ?, checksum = ?", (total, _checksum(self.owner, str(total))))

    @contextmanager
    def _writing(self) -> Iterator[tuple[sqlite3.Connection, int]]:
        with self._transaction("BEGIN IMMEDIATE", _NOT_WRITTEN) as (database, count):
            if _version(database) == 1:
                rows = self._rows(database, count)
                database.execute("DROP TABLE events")
                database.execute("DROP TABLE about")
                self._lay_out(database, rows)
            yield database, count

    @contextmanager
    def _transaction(self, begin: str, failure: str) -> Iterator[tuple[sqlite3.Connection, int]]:
        self._check_present()
        with self._connected(failure) as database:
            database.execute(begin)
            owner, count = self._header(database)
            if owner != self.owner:
                raise InputError(f"{self.path.name} belongs to another study or reader. Put the right file back.")
            yield database, count
            database.execute("COMMIT")

    @contextmanager
    def _connected(self, failure: str, salvaging: bool = False) -> Iterator[sqlite3.Connection]:
        """With a writable schema, SQLite reads on past a damaged one."""
        try:
            with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)) as database:
                database.execute("PRAGMA writable_schema = ON" if salvaging else "PRAGMA synchronous = EXTRA")
                yield database
        except _SIGNS_OF_DAMAGE as error:
            if cause := _CAUSES.get(_code(error)):
                raise InputError(f"{self.path.name} {failure}: {cause}") from error
            raise self.damaged() from error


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
        cause = _CAUSES.get(_code(error), f"{lock_path.name} is damaged. Delete it; it holds no answers.")
        raise InputError(f"The pack could not be opened: {cause}") from error
    return lock


def _fetched(database: sqlite3.Connection, query: str, place: int) -> list[Any]:
    """A half-read cursor would keep the file open after an error, and Windows could not then replace it."""
    return database.execute(query, (place,)).fetchall()


def _checked_header(database: sqlite3.Connection) -> tuple[str, int]:
    owner, count, checksum = database.execute("SELECT owner, events, checksum FROM about").fetchone()
    if checksum != _checksum(owner, str(count)):
        raise ValueError("wrong checksum")
    return owner, count


def _checksum(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _event(row: _EventRow) -> Event:
    id_, at, who, model, kind, data = row
    return Event(kind, who, json.loads(data), model, at, id_)


def _version(database: sqlite3.Connection) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF
