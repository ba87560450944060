"""Hidden drafts, which can hold patients' scans and so must not outlive the run that made them.

A run holds a lock file beside each draft. The system frees the lock however the run ends, which tells a left-over
draft from one that another run is still writing. On Windows an open file cannot be deleted, and that is the lock.
"""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform != "win32":
    import fcntl

_DRAFT_OR_LOCK = re.compile(r"(\.draft-[0-9a-f]{8})(-.+|\.lock)")
_own_drafts: set[Path] = set()


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """Yield an unused hidden path with the same suffixes, and remove whatever is there afterwards."""
    with _new_lock(path.parent) as lock:
        draft = lock.with_name(f"{lock.stem}-{path.name}")
        _own_drafts.update((draft, lock))
        try:
            yield draft
        finally:
            _remove(draft)
            _own_drafts.difference_update((draft, lock))


def remove_leftover_drafts(folder: Path, deep: bool = False) -> None:
    """Remove the drafts of runs that were killed, from a folder and, if `deep`, from its sub-folders."""
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            if (found := _DRAFT_OR_LOCK.fullmatch(name)) and _release(Path(parent, f"{found[1]}.lock")):
                _remove(Path(parent, name))
        folders[:] = [name for name in folders if deep and not _DRAFT_OR_LOCK.fullmatch(name)]


def remove_own_drafts() -> None:
    """Remove this process's drafts, just before it exits in the middle of its work."""
    for draft in list(_own_drafts):
        _remove(draft)


@contextmanager
def _new_lock(folder: Path) -> Iterator[Path]:
    while True:
        lock = folder / f".draft-{uuid.uuid4().hex[:8]}.lock"
        try:
            with lock.open("xb") as held:
                if sys.platform != "win32":
                    with suppress(OSError):  # a disk without locks; no run can then take the draft for left over
                        fcntl.flock(held, fcntl.LOCK_EX)
                if lock.exists():  # or else another run removed it before it was locked
                    yield lock
                    return
        finally:
            with suppress(OSError):
                lock.unlink()


def _release(lock: Path) -> bool:
    """Delete a lock that no living run holds, and say whether it is gone."""
    try:
        if sys.platform == "win32":
            lock.unlink()
        else:
            with lock.open("rb+") as held:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.unlink()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()
