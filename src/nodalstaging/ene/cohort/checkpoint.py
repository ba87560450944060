"""The finished cases of a run, kept on disk so that a killed run resumes and memory stays flat."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from nodalstaging.core.errors import InputError

Rows = list[dict[str, Any]]


class Checkpoint:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def succeeded(self, key: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM cases WHERE key = ? AND NOT failed", (key,)).fetchone())

    def record(self, key: str, rows: Rows) -> None:
        failed = any(row.get("error") for row in rows)
        self._database.execute("REPLACE INTO cases VALUES (?, ?, ?)", (key, failed, json.dumps(rows)))

    def rows(self, key: str) -> Rows:
        return json.loads(self._database.execute("SELECT rows FROM cases WHERE key = ?", (key,)).fetchone()[0])


@contextmanager
def open_checkpoint(path: Path) -> Iterator[Checkpoint]:
    """Open the file and keep it locked, so that a second run on the same output is refused."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS cases (key TEXT PRIMARY KEY, failed INTEGER, rows TEXT); COMMIT;"
            )
            yield Checkpoint(database)
    except sqlite3.Error as error:
        raise InputError(
            f"The progress file {path} cannot be used ({error}). Check that no other run writes these results and that "
            "the disk is writable and has room, or delete the file to start again."
        ) from error
