"""A study folder as `StudyResults`: the truth, the frozen model and the collected answers, joined."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from nodalstaging.core.errors import Problems
from nodalstaging.study.answers import WHOLE_SCAN, AnswerSheet, step_key
from nodalstaging.study.record import Case, Contour, Study
from nodalstaging.study.results import (
    Amendment,
    CaseResult,
    Deviation,
    Exclusion,
    Impression,
    NodeOutcome,
    NodeRead,
    StudyResults,
)
from nodalstaging.study.status import annotation_gaps, reader_progress


def load_results(folder: Path) -> StudyResults:
    """Read a frozen study for analysis."""
    study, problems = Study(folder), Problems()
    model = study.frozen_model()
    problems.add(annotation_gaps(study))
    problems.refuse_any()
    cases = {case.code: case for case in study.included if not case.practice}
    sheets = {reader: study.answers_of(reader) for reader in study.readers}
    nodes = [(case.truth_of(c).certain, _node(case, c)) for case in cases.values() for c in case.contours]
    found = [deviation for reader, sheet in sheets.items() for deviation in _deviations(reader, sheet, cases, study)]
    return StudyResults(
        study.protocol,
        model,
        readers=tuple(reader_progress(study, reader, sheet) for reader, sheet in sheets.items()),
        cases=tuple(_case(study, case) for case in cases.values()),
        nodes=tuple(node for certain, node in nodes if certain),
        reads=tuple(read for reader, sheet in sheets.items() for read in _reads(reader, sheet, cases)),
        impressions=tuple(each for reader, sheet in sheets.items() for each in _impressions(reader, sheet, cases)),
        uncertain_nodes=tuple(node for certain, node in nodes if not certain),
        amendments=tuple(each for sheet in sheets.values() for each in _amendments(sheet, cases)),
        deviations=(*study.deviations, *found),
        exclusions=tuple(Exclusion(case.id, case.exclusion) for case in study.cases.values() if case.exclusion),
        practice_cases=len(study.included) - len(cases),
        created_at=study.created_at,
        frozen_at=study.frozen_at,
    )


def _case(study: Study, case: Case) -> CaseResult:
    scan = case.maker, case.slice_thickness_mm, case.pixel_mm, case.scanner_model, case.kvp, case.contrast_agent
    return CaseResult(case.id, case.patient, study.patients[case.patient].as_bool, *scan)


def _node_id(case: Case, contour: Contour) -> str:
    return f"{case.id}/{contour.name.replace('%', '%25').replace('/', '%2F')}"


def _node(case: Case, contour: Contour) -> NodeOutcome:
    assert case.frozen is not None
    truth, sizes = case.truth_of(contour), (contour.short_axis_mm, contour.long_axis_mm, contour.volume_ml)
    about = _node_id(case, contour), case.id, contour.name, truth.level, truth.pathology, truth.extent_mm
    return NodeOutcome(*about, *sizes, case.frozen.predictions[contour.id], truth.extent_bound)


def _reads(reader: str, sheet: AnswerSheet, cases: Mapping[str, Case]) -> Iterator[NodeRead]:
    for (code, condition), lock in sheet.locks.items():
        for contour in cases[code].contours if code in cases else ():
            if answer := lock.answers.get(contour.id):
                yield NodeRead(
                    reader,
                    _node_id(cases[code], contour),
                    condition,
                    answer.score,
                    lock.order,
                    lock.seconds.get(contour.id, 0.0),
                    lock.at,
                    contour.id in lock.shown,
                    lock.session,
                    answer.signs,
                    answer.grade,
                    answer.comment,
                    lock.model,
                )


def _impressions(reader: str, sheet: AnswerSheet, cases: Mapping[str, Case]) -> Iterator[Impression]:
    for (code, condition), lock in sheet.locks.items():
        if code in cases:
            answer, seconds = lock.answers[WHOLE_SCAN], round(sum(lock.seconds.values()), 3)
            yield Impression(reader, cases[code].id, condition, answer.score, lock.order, seconds, answer.comment)


def _amendments(sheet: AnswerSheet, cases: Mapping[str, Case]) -> Iterator[Amendment]:
    for event in sheet.amendments:
        (code, condition), item = step_key(event.data), event.data["item"]
        if case := cases.get(code):
            known = {contour.id: _node_id(case, contour) for version in case.versions for contour in version.contours}
            first = sheet.locks[code, condition].answers.get(item)
            scores = first.score if first else None, event.data["score"]
            yield Amendment(event.who, case.id, known.get(item), condition, *scores, event.data["reason"], event.at)


def _deviations(reader: str, sheet: AnswerSheet, cases: Mapping[str, Case], study: Study) -> Iterator[Deviation]:
    """Those that nobody declared, and the answers themselves show."""
    for (code, condition), lock in sheet.repeats:
        if code in cases:
            change = f"Case {cases[code].id} was read {condition} a second time"
            yield Deviation(lock.at, reader, change, "Two copies of the pack were used. The first read is analysed.")
    outdated = [
        lock
        for (code, _), lock in sheet.locks.items()
        if code in cases and (frozen := cases[code].frozen) and lock.frozen_key != frozen.key
    ]
    if outdated:
        change = f"{len(outdated)} of this reader's reads used an earlier model or earlier contours"
        yield Deviation(max(lock.at for lock in outdated), reader, change, "The pack was made before the last freeze.")
