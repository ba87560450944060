"""The case table: what a coordinator needs to know of each scan, with or without its pathology."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.cases.pathology import NodeTruth, Pathology
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.protocol_text import protocol_text
from nodalstaging.study.record import Case, Study
from nodalstaging.study.status import StudyStatus, case_gaps, reads_by_case, study_status

_LABELS = {Pathology.ENE: "ENE", Pathology.METASTATIC: "metastatic", Pathology.BENIGN: "benign", None: "not labelled"}
_UNCERTAIN = "uncertain"


@dataclass(frozen=True)
class CaseLine:
    """One row. A scan that could not be read has no code, and keeps the rows that named it."""

    id: str
    code: str = ""
    report_code: str = ""
    patient: str = ""
    series: str = ""
    practice: bool = False
    context: str = ""
    nodes: int = 0
    labels: str = ""
    problem: str = ""
    unfinished: bool = False  # whether the problem stands in the way of the freeze
    excluded: bool = False
    reading: str = ""
    unread_rows: tuple[CaseRow, ...] = ()


@dataclass(frozen=True)
class StudyHome:
    status: StudyStatus
    cases: tuple[CaseLine, ...]
    counts: str
    protocol: str
    history: tuple[tuple[str, str, str], ...]  # when, who and what, with the latest first
    model_path: Path | None
    operating_point: str


def study_home(folder: Path, hide_pathology: bool = False) -> StudyHome:
    """Gather all that the Study tab shows of an open study. Hidden pathology is not in the result at all."""
    study = Study(folder)
    reads = reads_by_case(study)
    lines = [
        CaseLine(case.id, problem=" ".join(case.problems), unfinished=True, unread_rows=tuple(case.rows))
        for case in study.unread_cases.values()
    ]
    lines += [_line(study, case, reads.get(case.code, (0, 0)), hide_pathology) for case in study.cases.values()]
    return StudyHome(
        study_status(folder),
        tuple(lines),
        _counts(study, hide_pathology),
        protocol_text(study.protocol, len(study.active_readers)),
        _history(study, hide_pathology),
        study.model_path,
        study.operating_point,
    )


def next_to_annotate(study: Study, hide_pathology: bool) -> str:
    """Give the code of the first case with work left for this annotator, or else of the first case."""
    due = [case for case in study.included if work_left(study, case, hide_pathology)]
    return (due or list(study.cases.values()))[0].code


def work_left(study: Study, case: Case, hide_pathology: bool) -> list[str]:
    """List what a case lacks. With the pathology hidden, only a missing contour is named."""
    gaps = case_gaps(study, case)
    if hide_pathology:
        gaps = [] if case.contours else gaps[:1]
    return [gap[0].upper() + gap[1:] for gap in gaps]


def _line(study: Study, case: Case, reads: tuple[int, int], hide_pathology: bool) -> CaseLine:
    gaps = [] if case.exclusion else work_left(study, case, hide_pathology)
    if study.frozen_at and not (gaps or case.exclusion or case.is_frozen):
        gaps = ["It is new, or its contours changed. Freeze the study again."]
    notes = [*case.warnings, *(warning for contour in case.contours for warning in contour.warnings)]
    if hide_pathology:  # a node's name and the reason for an exclusion can both tell it
        notes = list(case.warnings)
    excluded = f"Excluded{'.' if hide_pathology else f': {case.exclusion}'}" if case.exclusion else ""
    return CaseLine(
        case.id,
        case.code,
        study.report_code(case),
        case.patient if case.patient_given else "",
        case.series or f"Slices of {case.slice_thickness_mm:g} mm",
        case.practice,
        "" if hide_pathology else case.context,
        len(case.contours),
        "" if hide_pathology else _tally([case.truth_of(contour) for contour in case.contours]),
        excluded or " ".join(gaps or dict.fromkeys(notes)),
        bool(gaps),
        bool(case.exclusion),
        f"{reads[0]} of {reads[1]}" if study.frozen_at and reads[1] else "",
    )


def _tally(truths: list[NodeTruth]) -> str:
    found = Counter(_LABELS[truth.pathology] if truth.certain else _UNCERTAIN for truth in truths)
    return ", ".join(f"{found[label]} {label}" for label in (*_LABELS.values(), _UNCERTAIN) if found[label])


def _counts(study: Study, hide_pathology: bool) -> str:
    scored = [case for case in study.included if not case.practice]
    truths = [case.truth_of(contour) for case in scored for contour in case.contours]
    scans = f"{counted(len(scored), 'scan')} of {counted(len({case.patient for case in scored}), 'patient')}"
    tally = f": {_tally(truths)}" if truths and not hide_pathology else ""
    others = {
        "for practice": len(study.included) - len(scored),
        "excluded": len(study.cases) - len(study.included),
        "to fix or skip": len(study.unread_cases),
    }
    besides = ", ".join(f"{count} {what}" for what, count in others.items() if count)
    return f"{scans}, with {counted(len(truths), 'node')}{tally}.{f' Besides these: {besides}.' if besides else ''}"


def _history(study: Study, hide_pathology: bool) -> tuple[tuple[str, str, str], ...]:
    entries = [(study.created_at, study.coordinator, "Created the study")]
    entries += [(each.at, each.by, each.what[:1].upper() + each.what[1:]) for each in study.openings]
    entries += [(each.at, each.by, f"Looked at interim results: {each.what}") for each in study.looks]
    for each in study.deviations:
        entries.append(
            (each.at, each.by, "Deviation" if hide_pathology else f"Deviation: {each.change}. Reason: {each.reason}")
        )
    entries += [(each.at, each.who, "Closed the study") for each in study.closings]
    entries += [(study.frozen_at, "", "First frozen")] if study.frozen_at else []
    return tuple(sorted(entries, reverse=True))
