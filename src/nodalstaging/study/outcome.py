"""A study folder as `StudyResults`: the truth, the frozen model and the collected answers, joined."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from nodalstaging.core.errors import Problems
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.answers import WHOLE_SCAN, AnswerSheet, LockedRead, step_key
from nodalstaging.study.blinding import is_blind
from nodalstaging.study.case import Case, Contour
from nodalstaging.study.clocks import clock_deviations
from nodalstaging.study.protocol import Condition
from nodalstaging.study.record import Study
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
    took_part = {*study.active_readers, *(reader for reader, _ in study.packed)}
    sheets = {reader: study.answers_of(reader) for reader in study.readers if reader in took_part}
    nodes = [(case.truth_of(c).certain, _node(study, case, c)) for case in cases.values() for c in case.contours]
    found = [deviation for reader, sheet in sheets.items() for deviation in _deviations(reader, sheet, cases, study)]
    excluded = [case for case in study.cases.values() if case.exclusion]
    reads = [each for reader, sheet in sheets.items() for each in _reads(reader, sheet, cases, study)]
    impressions = [each for reader, sheet in sheets.items() for each in _impressions(reader, sheet, cases, study)]
    return StudyResults(
        study.protocol,
        model,
        readers=tuple(reader_progress(study, reader, sheet) for reader, sheet in sheets.items()),
        cases=tuple(_case(study, case) for case in cases.values()),
        nodes=tuple(node for certain, node in nodes if certain),
        reads=tuple(read for blind, read in reads if blind),
        impressions=tuple(each for blind, each in impressions if blind),
        unblinded_reads=tuple(read for blind, read in reads if not blind),
        unblinded_impressions=tuple(each for blind, each in impressions if not blind),
        uncertain_nodes=tuple(node for certain, node in nodes if not certain),
        amendments=tuple(each for sheet in sheets.values() for each in _amendments(sheet, cases)),
        deviations=(*study.deviations, *found),
        exclusions=tuple(Exclusion(case.id, case.exclusion, study.report_code(case)) for case in excluded),
        practice_cases=len(study.included) - len(cases),
        created_at=study.created_at,
        frozen_at=study.frozen_at,
        closed_at=study.closed_at,
        looks=tuple(study.looks),
        practice_codes={case.id: study.report_code(case) for case in study.included if case.practice},
        other_names=_other_names(study),
        absent_readers={reader: study.reader_code(reader) for reader in study.readers if reader not in took_part},
    )


def _other_names(study: Study) -> dict[str, str]:
    patients = {case.patient_given: "a patient" for case in study.cases.values() if case.patient_given}
    staff = sorted(study.saw_the_truth | {deviation.by for deviation in study.deviations})
    return {**patients, **dict.fromkeys(staff, "study staff"), study.coordinator: "the coordinator"}


def _case(study: Study, case: Case) -> CaseResult:
    scan = case.maker, case.slice_thickness_mm, case.pixel_mm, case.scanner_model, case.kvp, case.contrast_agent
    ene = study.patients[case.patient].as_bool
    return CaseResult(case.id, case.patient, ene, *scan, study.report_code(case), case.attributes)


def _node_id(case: Case, contour: Contour) -> str:
    return f"{case.id}/{contour.name.replace('%', '%25').replace('/', '%2F')}"


def _node(study: Study, case: Case, contour: Contour) -> NodeOutcome:
    assert case.frozen is not None
    truth, sizes = case.truth_of(contour), (contour.short_axis_mm, contour.long_axis_mm, contour.volume_ml)
    about = _node_id(case, contour), case.id, contour.name, truth.level, truth.pathology, truth.extent_mm
    # Numbered as they were added, so that a later node changes no code.
    ever = list(dict.fromkeys(each.id for version in case.versions for each in version.contours))
    code = f"{study.report_code(case)}-{ever.index(contour.id) + 1}"
    return NodeOutcome(*about, *sizes, case.frozen.predictions[contour.id], truth.extent_bound, code)


def _counting(sheet: AnswerSheet, cases: Mapping[str, Case]) -> Iterator[tuple[Case, Contour, Condition, LockedRead]]:
    """A read of a contour that has changed since does not count."""
    for code, condition in sheet.locks:
        for contour in cases[code].contours if code in cases else ():
            if lock := sheet.read_of(code, condition, contour.id, contour.digest):
                yield cases[code], contour, condition, lock


def _reads(reader: str, sheet: AnswerSheet, cases: Mapping[str, Case], study: Study) -> Iterator[tuple[bool, NodeRead]]:
    """Each with whether the reader's unaided read of that node was blind."""
    for case, contour, condition, lock in _counting(sheet, cases):
        answer, assisted, then = lock.answers[contour.id], contour.id in lock.shown, study.results.get(lock.frozen_key)
        read = NodeRead(
            reader,
            _node_id(case, contour),
            condition,
            answer.score,
            lock.order,
            lock.seconds.get(contour.id, 0.0),
            lock.at,
            assisted,
            lock.session,
            model_sha256=lock.model,
            replies=answer.replies,
            shown=then.predictions[contour.id] if assisted and then else None,
        )
        yield is_blind(study, sheet, case, contour), read


def _impressions(
    reader: str, sheet: AnswerSheet, cases: Mapping[str, Case], study: Study
) -> Iterator[tuple[bool, Impression]]:
    for (code, condition), lock in sheet.locks.items():
        if code in cases and (answer := lock.answers.get(WHOLE_SCAN)):
            seconds = round(sum(lock.seconds.values()), 3)
            given = Impression(reader, cases[code].id, condition, answer.score, lock.order, seconds, answer.replies)
            yield is_blind(study, sheet, cases[code], None), given


def _amendments(sheet: AnswerSheet, cases: Mapping[str, Case]) -> Iterator[Amendment]:
    for event in sheet.amendments:
        code, condition = step_key(event.data)
        if case := cases.get(code):
            known = {contour.id: _node_id(case, contour) for version in case.versions for contour in version.contours}
            first, wanted = sheet.amended(event)
            about = event.who, case.id, known.get(event.data["item"]), condition
            scores = first.score if first else None, wanted.score
            yield Amendment(*about, *scores, event.data["reason"], event.at, wanted.replies)


def _deviations(reader: str, sheet: AnswerSheet, cases: Mapping[str, Case], study: Study) -> Iterator[Deviation]:
    """Those that nobody declared, and the answers themselves show."""
    for (code, condition), lock in sheet.repeats:
        if code in cases:
            change = f"Case {cases[code].id} was read {condition} a second time"
            yield Deviation(lock.at, reader, change, "Two copies of the pack were used. The first read is analysed.")
    counting = list(_counting(sheet, cases))
    outdated = {lock.id: lock.at for case, contour, _, lock in counting if _saw_otherwise(study, case, contour, lock)}
    if outdated:
        change = f"{len(outdated)} of this reader's reads used an earlier model or earlier contours"
        yield Deviation(max(outdated.values()), reader, change, "The pack was made before the last freeze.")
    again = {node.id: lock.at for case, node, how, lock in counting if lock is not sheet.locks[case.code, how]}
    if again:
        change = f"This reader read {len(again)} of the nodes after the rest of their scan"
        yield Deviation(max(again.values()), reader, change, "The contour was added or changed after the first read.")
    unaided = [(case, node, lock) for case, node, how, lock in counting if how is Condition.UNAIDED]
    if told := [lock.at for case, node, lock in unaided if not is_blind(study, sheet, case, node)]:
        change = f"This reader's scores of {counted(len(told), 'node')} are not analysed, as they were not blind"
        reason = "The contour or the scan was changed after the reader had seen the model's result, and read again."
        yield Deviation(max(told), reader, change, reason)
    yield from clock_deviations(study, reader, sheet)


def _saw_otherwise(study: Study, case: Case, contour: Contour, lock: LockedRead) -> bool:
    """Whether the pack held another model, threshold or table than today's. Another node's change does not matter."""
    assert case.frozen is not None
    if lock.frozen_key == case.frozen.key or (frozen := study.results.get(lock.frozen_key)) is None:
        return lock.frozen_key != case.frozen.key
    then, now = frozen.predictions[contour.id], case.frozen.predictions[contour.id]
    same_advice = then.probability_texts == now.probability_texts and then.ene_call == now.ene_call
    return not (same_advice and (then.model_sha256, then.threshold) == (now.model_sha256, now.threshold))
