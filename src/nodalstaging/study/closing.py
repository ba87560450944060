"""Closing a study fixes its data for analysis. Until then, each look at its results is recorded."""

from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.notices import notify
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.collecting import note_collected
from nodalstaging.study.journal import Event
from nodalstaging.study.record import Study, study_for
from nodalstaging.study.status import annotation_gaps, reader_progress
from nodalstaging.study.sync_conflicts import conflict_problems


def close_study(folder: Path, by: str) -> None:
    """Close a study. Nothing more is collected or changed, and its report is final."""
    study, problems = study_for(folder, by), Problems()
    if study.closed_at:
        raise InputError("The study is closed already. Write its report.")
    with problems.noted():
        study.frozen_model()
    problems.add([*annotation_gaps(study), *conflict_problems(folder)])
    problems.refuse_any()
    readers = [reader_progress(study, reader, study.answers_of(reader)) for reader in study.readers]
    if not any(reader.reads_done for reader in readers):
        raise InputError("No read has been collected, so there is nothing to analyse. Collect the answers first.")
    for name in study.readers:
        note_collected(study, name)
    study.record(Event("closed", by, {}))
    for reader in readers:
        if not reader.finished and not reader.withdrawn:
            planned = counted(reader.reads_planned, "read")
            notify(f"The study closed with {reader.reads_done} of {reader.name}'s {planned}.")


def reopen_study(folder: Path, by: str, reason: str) -> None:
    """Reopen a closed study, which is a protocol deviation."""
    study = study_for(folder, by)
    if not study.closed_at:
        raise InputError("The study is not closed, so it needs no reopening.")
    if not reason.strip():
        raise InputError("Reopening a closed study is a protocol deviation. Give a reason for it.")
    deviation = {"change": "Reopened the study after it was closed", "reason": reason.strip()}
    study.record(Event("reopened", by, {}), Event("deviation", by, deviation))


def record_look(folder: Path, what: str, by: str = "") -> None:
    """Record that results were seen, such as in a "report" or an "export", unless the study is closed."""
    study = Study(folder)
    if not study.closed_at:
        study.record(Event("look", by or study.coordinator, {"what": what}))
