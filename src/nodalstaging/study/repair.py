"""Checking every file of a study, and mending the damaged ones from intact copies."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.collecting import mend_answers
from nodalstaging.study.journal import Journal
from nodalstaging.study.record import FROM_A_BACKUP, JOURNAL, JOURNAL_OWNER, SPARE, Study, frozen_path
from nodalstaging.study.seal import unseal
from nodalstaging.study.sync_conflicts import conflict_problems
from nodalstaging.study.voxels import is_intact, read_scan_file, scan_path


def verify_study(folder: Path, progress: Progress = no_progress) -> list[str]:
    """List the study's damaged files, each with its remedy. The list is empty if all are whole."""
    problems = Problems()
    with problems.noted():
        study = Study(folder)
        for reader in study.readers:
            with problems.noted():
                study.answers_of(reader)
        problems.add(
            f"{path.relative_to(folder).as_posix()} is missing or damaged. {FROM_A_BACKUP}"
            for path in _damaged_files(study, progress)
        )
        problems.add(conflict_problems(folder, with_spare=True))
    return problems.sentences


def repair_study(folder: Path, copy: Path, progress: Progress = no_progress) -> list[str]:
    """Mend what a backup of the study can mend, and name those files. The backup may be older than the study."""
    backup, mended = Study(copy), []
    try:
        study = Study(folder)
    except InputError:
        _refuse_other_study(folder, backup)
        Journal(folder / JOURNAL, JOURNAL_OWNER).mend_from(Journal(copy / JOURNAL, JOURNAL_OWNER))
        study, mended = Study(folder), [JOURNAL]
    if study.id != backup.id:
        raise _not_a_backup(backup)
    for reader in study.readers:
        try:
            study.answers_of(reader)
        except InputError:
            with suppress(InputError):
                copies = [backup.answers_journal(reader).unseen()] if reader in backup.readers else []
                mend_answers(study, reader, copies)
                mended.append(study.answers_journal(reader).path.relative_to(folder).as_posix())
    for path, is_whole in _damaged_files(study, progress).items():
        if is_whole(source := copy / path.relative_to(folder)):
            with whole_file(path) as draft:
                shutil.copyfile(source, draft)
            mended.append(path.relative_to(folder).as_posix())
    Journal(folder / JOURNAL, JOURNAL_OWNER).save_as(folder / SPARE)
    return mended


def _refuse_other_study(folder: Path, backup: Study) -> None:
    """With its journal unreadable, a study is known by its scans' random names."""
    if not any(scan_path(folder, code).exists() for code in backup.cases):
        raise _not_a_backup(backup)


def _not_a_backup(backup: Study) -> InputError:
    return InputError(f"{backup.folder} is another study. Choose a backup of this one.")


def _damaged_files(study: Study, progress: Progress) -> dict[Path, Callable[[Path], bool]]:
    """Each with its check. The scans that readers get are not among them, since packing makes those again."""
    checks: dict[Path, Callable[[Path], bool]] = {scan_path(study.folder, code): _is_scan for code in study.cases}
    for case in study.included:
        if case.frozen:
            checks[frozen_path(study.folder, case.frozen.key)] = partial(_is_sealed, case.frozen.key)
    damaged = {}
    for done, (path, is_whole) in enumerate(checks.items()):
        progress(done, len(checks), "Checking files")
        if not is_whole(path):
            damaged[path] = is_whole
    return damaged


def _is_scan(path: Path) -> bool:
    with suppress(OSError, ValueError):
        return is_intact(path) or bool(read_scan_file(path))  # of format 1, which only reading it checks
    return False


def _is_sealed(key: str, path: Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(unseal(path.read_bytes(), key))
    return False
