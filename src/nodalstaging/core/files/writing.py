"""Output that appears whole or not at all, and never over an input."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.drafts import draft_beside, remove_leftover_drafts

_RENAME_WAITS_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2)


def refuse_overwriting(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is one of the inputs."""
    if output.exists() and any(source.exists() and output.samefile(source) for source in inputs):
        raise InputError(f"{output} is one of the inputs and would be overwritten. Choose another name for the output.")


@contextmanager
def whole_file(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a draft path with the same suffixes, which becomes `path` if the block succeeds."""
    refuse_overwriting(path, inputs)
    with _draft_of(path) as draft:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        rename_patiently(draft, path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder, which becomes `path` if the block succeeds. `path` must be new or empty."""
    remove_leftover_drafts(path)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not an empty folder. Choose a new folder.")
    path = path.resolve()
    with _draft_of(path) as draft:
        draft.mkdir()
        yield draft
        if path.exists():
            path.rmdir()
        rename_patiently(draft, path)


def write_text(path: Path, text: str, inputs: Iterable[Path] = ()) -> None:
    """Write UTF-8 text, whole or not at all."""
    with whole_file(path, inputs) as draft:
        draft.write_text(text, encoding="utf-8")


def check_free_space(folder: Path, needed_bytes: int) -> None:
    """Refuse work that the folder's disk has no room for, before it starts. The folder need not exist yet."""
    folder = folder.absolute()
    existing = next((place for place in (folder, *folder.parents) if place.exists()), folder)
    if (free := shutil.disk_usage(existing).free) < needed_bytes:
        raise InputError(
            f"This needs about {needed_bytes / 1e6:,.0f} MB, and the disk of {folder} has {free / 1e6:,.0f} MB free. "
            "Make room, or choose another disk."
        )


def rename_patiently(source: Path, target: Path) -> None:
    """Rename a file or folder. Windows refuses while a virus scanner or a sync client holds it, so wait for them."""
    for wait_s in _RENAME_WAITS_S:
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(wait_s)
    source.replace(target)


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_leftover_drafts(path.parent)
        with draft_beside(path) as draft:
            yield draft
    except OSError as error:
        raise InputError(
            f"{path} could not be written ({error.strerror or error}). "
            "Check that the folder is writable, the disk has room and no other program has the file open."
        ) from error
