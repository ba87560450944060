"""From the rows of a list to a study's cases, by the same rules for the first list and for each later one."""

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from nodalstaging.core.cases.case_list import CaseRow, read_case_list, rows_by_case, with_patients
from nodalstaging.core.cases.pathology import NodeTruth, PatientEne
from nodalstaging.core.cases.sameness import scan_fingerprint
from nodalstaging.core.cases.scan_folder import read_scan_folder
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.notices import notify
from nodalstaging.core.progress import Progress
from nodalstaging.study.annotation import ANNOTATION_COLUMNS, check_patient, drafts_with, node_events, patient_events
from nodalstaging.study.case import Case, stored_row
from nodalstaging.study.journal import Event
from nodalstaging.study.model import ModelRequirements
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.record import details_events, refuse_reader_as_annotator
from nodalstaging.study.voxels import save_reader_scan, save_scan

_GROWING_FIELDS = ("versions", "truth", "exclusion", "frozen")  # of a case; each has events of its own


@dataclass
class Entry:
    """One case of a list, and what became of it."""

    rows: list[CaseRow]
    by: str
    problems: Problems
    case: Case | None = None  # once its scan is read
    events: list[Event] = field(default_factory=list)  # of its nodes
    truths: list[NodeTruth] = field(default_factory=list)


def read_study_cases(source: Path, protocol: Protocol) -> list[CaseRow]:
    """Read a list of cases, or a folder of scans, with every column that a study takes."""
    if source.is_dir():
        return read_scan_folder(source)
    optional = (*ANNOTATION_COLUMNS, "patient", "series", "practice", "maker", "slice_thickness_mm")
    return read_case_list(source, ("id", "ct"), optional, protocol.analysis.cohort_columns)


def list_entries(cases: Path | Sequence[CaseRow], protocol: Protocol, by: str, problems: Problems) -> list[Entry]:
    """Group a list's rows by case. The problems of a row that names no case go to `problems`."""
    rows = read_study_cases(cases, protocol) if isinstance(cases, Path) else cases
    grouped: dict[str, list[CaseRow]] = {}
    for row in rows:
        if row.id:
            grouped.setdefault(row.id, []).append(row)
        else:
            problems.add(row.problems or ["A case has no ID. Give each case one."])
    entries = [Entry(its_rows, its_rows[0].annotator or by, Problems()) for its_rows in grouped.values()]
    for entry in entries:
        rows_by_case(entry.rows, entry.problems)
    return entries


def read_entries(entries: Sequence[Entry], folder: Path, readers: Sequence[str], progress: Progress) -> None:
    """Read and check each entry's scan and contours, and store the scan while the next is read."""
    with ThreadPoolExecutor(max_workers=1) as other_core:
        storing: Future[None] | None = None
        for done, entry in enumerate(entries):
            progress(done, len(entries), "Checking scans")
            with entry.problems.noted():
                if entry.rows[0].annotator:
                    refuse_reader_as_annotator(entry.by, readers)
            ct = None
            with entry.problems.noted():
                ct = _read(entry)
            if storing:
                storing.result()  # so that at most two scans are in memory
            if ct and not entry.problems.sentences:
                storing = other_core.submit(_store, entry, ct, folder)
        if storing:
            storing.result()
    progress(len(entries), len(entries), "Checking scans")


def intake_events(
    entries: Sequence[Entry],
    cases: Sequence[Case],
    patients: Mapping[str, PatientEne],
    model: ModelRequirements | None,
    by: str,
    keep_unread: bool,
) -> list[Event]:
    """Say what must be recorded for the entries to join these cases. Any problem refuses all, unless it is kept."""
    entries = [entry for entry in entries if not _known_already(entry, cases)]
    first_with = {case.fingerprint: case.id for case in cases}
    for entry in entries:
        if entry.case and (twin := first_with.setdefault(entry.case.fingerprint, entry.case.id)) != entry.case.id:
            entry.problems.add([f"it is the same scan as case {twin}. Give a scan's nodes one id."])
        if entry.case and model:
            entry.problems.add(model.case_problems(entry.case))
    new = [entry.case for entry in entries if entry.case]
    problems = Problems()
    problems.add(model.cohort_problems(new) if model else ())
    events, statuses = relabelled(cases, new, patients, by)
    for entry in entries:
        with entry.problems.noted():
            events += _case_events(entry, cases, statuses)
        row, found = entry.rows[0], list(dict.fromkeys(entry.problems.sentences))
        if found and keep_unread:
            rows = list(map(stored_row, entry.rows))
            events.append(Event("unread", by, {"id": row.id, "problems": found, "rows": rows}))
        else:
            problems.add(f"Case {row.id}: {problem}" for problem in found)
    problems.refuse_any()
    return events


def relabelled(
    cases: Sequence[Case], new: Sequence[Case], patients: Mapping[str, PatientEne], by: str
) -> tuple[list[Event], dict[str, PatientEne]]:
    """Label the patients as if all the cases had come in one list. Returns the events, and each patient's ENE status.

    The new cases get their labels in place. An earlier case whose label changes takes its status along.
    """
    rows = with_patients([CaseRow(id=case.id, patient=case.patient_given) for case in (*cases, *new)])
    labels = {case.code: row.patient_label for case, row in zip((*cases, *new), rows, strict=True)}
    for case in new:
        case.patient = labels[case.code]
    statuses = {labels[case.code]: patients[case.patient] for case in cases if case.patient in patients}
    events = [event for case in cases for event in details_events(case, by, patient=labels[case.code])]
    events += [
        Event("patient", by, {"patient": label, "ene": statuses.get(label)})
        for label in {**patients, **statuses}
        if patients.get(label) != statuses.get(label)
    ]
    return events, statuses


def _known_already(entry: Entry, cases: Sequence[Case]) -> bool:
    """So that the whole list can be given again when it has grown."""
    known = next((case for case in cases if case.id == entry.rows[0].id), None)
    if known is None:
        return False
    if entry.case and entry.case.fingerprint != known.fingerprint:
        raise InputError(f"Case {known.id}: the study has another scan with this ID. Give the new one its own ID.")
    notify("Cases that the study has already were left as they are. Annotate them to change them.")
    return True


def _case_events(entry: Entry, cases: Sequence[Case], statuses: dict[str, PatientEne]) -> list[Event]:
    if entry.case is None:
        return []
    patient, given = entry.case.patient, dict(statuses)
    events = patient_events(patient, entry.rows[0].patient_ene, given, statuses, entry.by)
    earlier = [case.truth_of(contour) for case in cases if case.patient == patient for contour in case.contours]
    check_patient(given.get(patient), [*earlier, *entry.truths])
    if entry.problems.sentences:
        return []
    statuses.update(given)
    facts = {name: value for name, value in vars(entry.case).items() if name not in _GROWING_FIELDS}
    facts["gaps"] = [asdict(gap) for gap in entry.case.gaps]
    return [Event("case", entry.by, facts), *entry.events, *events]


def _read(entry: Entry) -> Volume | None:
    row = entry.rows[0]
    if row.ct is None:
        entry.problems.add(() if entry.problems.sentences else ["it has no scan. Give its file or folder."])
        return None
    ct = read_ct(row.ct, row.series, row.files)
    head_to_foot = int(np.argmax(np.abs(ct.affine[2, :3]) / ct.spacing_mm))
    thickness_mm = row.slice_thickness_mm or ct.facts.slice_thickness_mm or ct.spacing_mm[head_to_foot]
    entry.case = Case(
        code=secrets.token_hex(6),
        id=row.id,
        patient="",
        practice=bool(row.practice),
        hpv=row.hpv,
        maker=row.maker or ct.facts.maker,
        slice_thickness_mm=round(float(thickness_mm), 4),
        pixel_mm=round(float(np.delete(ct.spacing_mm, head_to_foot).min()), 4),
        scanner_model=ct.facts.scanner_model,
        kvp=ct.facts.kvp,
        contrast_agent=ct.facts.contrast_agent,
        fingerprint=scan_fingerprint(ct),
        synthetic=is_synthetic(ct),
        warnings=ct.facts.warnings,
        patient_given=row.patient or "",
        gaps=ct.facts.gaps,
        series=row.series_text,
        context=row.context or "",
        attributes=row.attributes,
    )
    drafts = drafts_with([], entry.rows, lambda: ct)
    entry.truths = [node.truth for node in drafts]
    entry.events = node_events(entry.case, drafts, lambda: ct, entry.by)
    return ct


def _store(entry: Entry, ct: Volume, folder: Path) -> None:
    assert entry.case is not None
    contours = [each for event in entry.events if event.kind == "contours" for each in event.data["contours"]]
    with entry.problems.noted():
        save_scan(folder, entry.case.code, ct)
        if contours:  # now, while the scan is in memory; packing makes it again only if they change
            save_reader_scan(folder, entry.case.code, [volume_from_text(each["mask"]) for each in contours], ct)
