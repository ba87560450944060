"""Where a study stands, and what each reader has done as far as it has been collected."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nodalstaging.core.errors import Problems
from nodalstaging.study.annotation import check_patient
from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.pack import Purpose
from nodalstaging.study.record import Case, Study
from nodalstaging.study.results import ReaderProgress
from nodalstaging.study.review import open_proposals


@dataclass(frozen=True, kw_only=True)
class ReaderStatus(ReaderProgress):
    state: str
    contours_reviewed: int
    amendments: int

    @property
    def last_answer_day(self) -> str:
        return f"{datetime.fromisoformat(self.last_answer_at).astimezone():%Y-%m-%d}" if self.last_answer_at else ""


@dataclass(frozen=True)
class StudyStatus:
    title: str
    coordinator: str
    design: str
    endpoint: str
    cases: int
    nodes: int
    uncertain_nodes: int
    practice_cases: int
    excluded_cases: int
    frozen: bool  # for today's contours
    ever_frozen: bool
    model_sha256: str
    deviations: int
    open_proposals: int
    to_do: tuple[str, ...]  # before the study can be frozen
    next_step: str
    readers: tuple[ReaderStatus, ...]

    @property
    def summary(self) -> str:
        counts = {
            "scans": self.cases,
            "nodes": self.nodes,
            "uncertain nodes": self.uncertain_nodes,
            "practice scans": self.practice_cases,
            "excluded scans": self.excluded_cases,
            "protocol deviations": self.deviations,
        }
        parts = [f"{count} {what.removesuffix('s') if count == 1 else what}" for what, count in counts.items() if count]
        return f"{', '.join(parts)}; {self.design} design; {'frozen' if self.frozen else 'not frozen'}."


def study_status(folder: Path) -> StudyStatus:
    """Sum up where a study stands."""
    study = Study(folder)
    scored = [case for case in study.included if not case.practice]
    truths = [case.truth_of(contour) for case in scored for contour in case.contours]
    frozen = study.model is not None and all(case.is_frozen for case in study.included)
    readers = tuple(_reader_status(study, reader) for reader in study.readers)
    to_do, undecided = annotation_gaps(study), len(open_proposals(study))
    steps = {
        "Finish annotating the cases.": bool(to_do),
        "Decide on the readers' corrections.": bool(undecided) and not frozen,
        "Freeze the model's results, after a review round if you want one.": not frozen,
        "Pack a folder for each reader.": any((name, Purpose.READING) not in study.packed for name in study.readers),
        "Collect the answers as the readers progress.": not all(reader.finished for reader in readers),
        "Export the answers, or write the report.": True,
    }
    return StudyStatus(
        study.protocol.title,
        study.coordinator,
        study.protocol.design.value,
        str(study.protocol.endpoint),
        len(scored),
        len(truths),
        sum(not truth.certain for truth in truths),
        len(study.included) - len(scored),
        len(study.cases) - len(study.included),
        frozen,
        bool(study.frozen_at),
        study.model_sha256,
        len(study.deviations),
        undecided,
        tuple(to_do),
        next(step for step, due in steps.items() if due),
        readers,
    )


def annotation_gaps(study: Study) -> list[str]:
    """List what must be done before the freeze."""
    gaps = [f"Case {case.id}: {gap}" for case in study.included for gap in case_gaps(study, case)]
    if all(case.practice for case in study.included):
        gaps.append("No case is left to be scored. Take an excluded case back.")
    return gaps


def case_gaps(study: Study, case: Case) -> list[str]:
    """List what one case still lacks."""
    gaps = Problems()
    if not case.contours:
        gaps.add(["it has no contour. Contour a node, or exclude the case."])
    if not case.practice:
        unlabelled = (contour.name for contour in case.contours if not case.truth_of(contour).is_complete)
        gaps.add(f"'{name}' has no pathology. Record it, or mark its correlation as uncertain." for name in unlabelled)
        if case.patient not in study.patients:
            gaps.add(["the patient's ENE status is not recorded. Record yes, no or unknown, from pathology."])
        with gaps.noted():
            check_patient(study.patients.get(case.patient), map(case.truth_of, case.contours))
    return gaps.sentences


def reader_progress(study: Study, reader: str, sheet: AnswerSheet) -> ReaderProgress:
    """Count a reader's reads."""
    planned = [step.key for step in study.steps_of(reader) if not step.practice]
    done = sum(key in sheet.locks for key in planned)
    return ReaderProgress(reader, done, len(planned), sheet.last_answer_at, dict(sheet.survey or {}))


def _reader_status(study: Study, reader: str) -> ReaderStatus:
    sheet = study.answers_of(reader)
    progress = reader_progress(study, reader, sheet)
    states = {
        "finished": progress.finished and progress.reads_done > 0,
        "reading": bool(sheet.locks or sheet.drafts),
        "packed": (reader, Purpose.READING) in study.packed,
        "reviewing": (reader, Purpose.REVIEW) in study.packed and not study.frozen_at,
        "not packed": True,
    }
    state, reviewed = next(state for state, now in states.items() if now), len({node for node, _ in sheet.verdicts})
    return ReaderStatus(**vars(progress), state=state, contours_reviewed=reviewed, amendments=len(sheet.amendments))
