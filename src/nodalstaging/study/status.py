"""Where a study stands, and what each reader has done as far as it has been collected."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nodalstaging.core.errors import Problems
from nodalstaging.core.notices import notify
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.annotation import check_patient
from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.case import Case
from nodalstaging.study.clocks import washout_days
from nodalstaging.study.pack import Purpose
from nodalstaging.study.plan_text import endpoint_text
from nodalstaging.study.questions import Scope
from nodalstaging.study.record import Study
from nodalstaging.study.results import ReaderProgress
from nodalstaging.study.review import open_proposals, unfinished_reviewers
from nodalstaging.study.sync_conflicts import conflict_problems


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
    closed: bool
    unread_cases: int  # to be fixed or skipped
    unfinished_reviewers: tuple[str, ...]
    outdated_packs: tuple[str, ...]  # by their readers
    looks: int
    missing_surveys: tuple[str, ...]  # by their readers, who have read every scan

    @property
    def summary(self) -> str:
        counts = {
            "scan": self.cases,
            "node": self.nodes,
            "uncertain node": self.uncertain_nodes,
            "practice scan": self.practice_cases,
            "excluded scan": self.excluded_cases,
            "protocol deviation": self.deviations,
        }
        parts = [counted(count, what) for what, count in counts.items() if count]
        state = "closed" if self.closed else "frozen" if self.frozen else "not frozen"
        return f"{', '.join(parts) or 'no scans'}; {self.design} design; {state}."


def study_status(folder: Path) -> StudyStatus:
    """Sum up where a study stands."""
    study = Study(folder)
    for problem in conflict_problems(folder):
        notify(problem)
    scored = [case for case in study.included if not case.practice]
    truths = [case.truth_of(contour) for case in scored for contour in case.contours]
    frozen = study.is_frozen
    readers = tuple(_reader_status(study, reader) for reader in study.readers)
    to_do, undecided = freeze_gaps(study), len(open_proposals(study))
    packed = [name for name in study.active_readers if (name, Purpose.READING) in study.packed]
    finished = {reader.name for reader in readers if reader.finished}
    outdated = tuple(name for name in packed if name not in study.up_to_date | finished)
    surveyed = study.active_readers if study.protocol.questions_about(Scope.SURVEY) else ()
    steps = {
        "Export the answers, or write the report.": bool(study.closed_at),
        "Add the scans.": not study.cases and not study.unread_cases,
        "Finish annotating the cases.": bool(to_do),
        "Decide on the readers' corrections.": bool(undecided) and not frozen,
        "Freeze the results again, for what is new or changed.": bool(study.frozen_at) and not frozen,
        "Freeze the model's results, after a review round if you want one.": not frozen,
        "Add the readers.": not study.active_readers,
        "Pack a folder for each reader.": len(packed) < len(study.active_readers),
        "Bring the readers' packs up to date.": bool(outdated),
        "Collect the answers as the readers progress.": not all(each.finished or each.withdrawn for each in readers),
        "Close the study, then write the report.": True,
    }
    return StudyStatus(
        study.protocol.title,
        study.coordinator,
        study.protocol.design.value,
        endpoint_text(study.protocol.endpoint, study.protocol.analysis),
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
        bool(study.closed_at),
        len(study.unread_cases),
        tuple(unfinished_reviewers(study)),
        outdated,
        len(study.looks),
        tuple(name for name in surveyed if name in finished and study.answers_of(name).survey is None),
    )


def freeze_gaps(study: Study) -> list[str]:
    """List what must be done before the freeze."""
    unread = [f"Case {case_id} could not be taken in. Fix it, or skip it." for case_id in study.unread_cases]
    return unread + annotation_gaps(study)


def annotation_gaps(study: Study) -> list[str]:
    """List what the study's cases still lack."""
    gaps = [f"Case {case.id}: {gap}" for case in study.included for gap in case_gaps(study, case)]
    if all(case.practice for case in study.included):
        gaps.append("No case is left to be scored. Add a case, or take an excluded one back.")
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
    done = [is_done for _, is_done in _planned_reads(study, reader, sheet)]
    return ReaderProgress(
        reader,
        sum(done),
        len(done),
        sheet.last_answer_at,
        dict(sheet.survey or {}),
        study.reader_code(reader),
        reader in study.withdrawn,
        washout_days(study, reader, sheet),
        len({node for node, _ in sheet.verdicts}),
    )


def reads_by_case(study: Study) -> dict[str, tuple[int, int]]:
    """Count each scored case's reads, done and planned, over the readers who are not withdrawn. By case code."""
    done: defaultdict[str, list[bool]] = defaultdict(list)
    for reader in study.active_readers:
        for code, is_done in _planned_reads(study, reader, study.answers_of(reader)):
            done[code].append(is_done)
    return {code: (sum(reads), len(reads)) for code, reads in done.items()}


def _planned_reads(study: Study, reader: str, sheet: AnswerSheet) -> list[tuple[str, bool]]:
    """A read is done only while it covers each of today's contours."""
    steps = [step for step in study.steps_of(reader) if not step.practice]
    return [(step.case, sheet.is_read(*step.key, study.cases[step.case].digest_by_node)) for step in steps]


def _reader_status(study: Study, reader: str) -> ReaderStatus:
    sheet = study.answers_of(reader)
    progress = reader_progress(study, reader, sheet)
    states = {
        "withdrawn": progress.withdrawn,
        "finished": progress.finished and progress.reads_done > 0,
        "reading": bool(sheet.locks or sheet.drafts),
        "packed": (reader, Purpose.READING) in study.packed,
        "reviewing": (reader, Purpose.REVIEW) in study.packed and not study.frozen_at,
        "not packed": True,
    }
    state, reviewed = next(state for state, now in states.items() if now), progress.reviewed_contours
    return ReaderStatus(**vars(progress), state=state, contours_reviewed=reviewed, amendments=len(sheet.amendments))
