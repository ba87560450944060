"""Output that appears whole or not at all, and never over an input."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nodalstaging.core.errors import InputError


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
        draft.replace(path)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Yield a draft folder, which becomes `path` if the block succeeds. `path` must be new or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists and is not an empty folder. Choose a new folder.")
    path = path.resolve()
    with _draft_of(path) as draft:
        draft.mkdir()
        yield draft
        if path.exists():
            path.rmdir()
        draft.rename(path)


def write_text(path: Path, text: str, inputs: Iterable[Path] = ()) -> None:
    """Write UTF-8 text, whole or not at all."""
    with whole_file(path, inputs) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.parent / f".draft-{uuid.uuid4().hex[:8]}-{path.name}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
    except OSError as error:
        raise InputError(
            f"{path} could not be written ({error.strerror or error}). "
            "Check that the folder is writable, the disk has room and no other program has the file open."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):
            draft.unlink()
