"""A new study folder, from a list of cases. It appears whole, or every problem is listed and it does not."""

import secrets
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from nodalstaging.core.cases.case_list import CaseRow, read_case_list, rows_by_case
from nodalstaging.core.cases.pathology import NodeTruth, PatientEne
from nodalstaging.core.cases.sameness import scan_fingerprint
from nodalstaging.core.cases.scan_folder import read_scan_folder
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.text import plain
from nodalstaging.core.files.writing import whole_folder
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study import dualnet
from nodalstaging.study.annotation import ANNOTATION_COLUMNS, check_patient, drafts_with, node_events, patient_events
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.model import ModelRequirements
from nodalstaging.study.pack import journal_owner
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.record import JOURNAL, JOURNAL_OWNER, Case, answers_path, refuse_reader_as_annotator
from nodalstaging.study.voxels import save_scan

_SCANS_AT_ONCE = 2


@dataclass
class _CheckedCase:
    """What became of one entry."""

    case: Case | None = None
    events: list[Event] = field(default_factory=list)
    truths: list[NodeTruth] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)


def create_study(
    folder: Path,
    cases: Path,
    protocol: Protocol,
    readers: Sequence[str],
    coordinator: str,
    model: Path,
    progress: Progress = no_progress,
) -> None:
    """Create a study from a spreadsheet or a folder of scans. It keeps its own anonymous copy of each scan."""
    problems, readers = Problems(), [reader.strip() for reader in readers]
    identity, entries = None, list[list[CaseRow]]()
    with problems.noted():
        protocol.check()
    with problems.noted():
        _check_people(readers, coordinator)
    with problems.noted():
        identity = dualnet.read_requirements(model)
    with problems.noted():
        entries = list(rows_by_case(_read_cases(cases), problems).values())
    if entries and all(rows[0].practice for rows in entries):
        problems.add(["Every case is a practice case. Add the cases to be scored."])
    with whole_folder(folder) as draft:
        events = _take_cases(draft, entries, identity, readers, coordinator, problems, progress)
        problems.refuse_any()
        assert identity is not None
        study_id = secrets.token_hex(16)
        about = {"id": study_id, "seed": secrets.token_hex(16), "protocol": asdict(protocol), "readers": readers}
        created = Event("created", coordinator, {**about, "model_path": str(model.resolve())}, identity.sha256)
        Journal.create(draft / JOURNAL, JOURNAL_OWNER).append(created, *events)
        for reader in readers:
            path = answers_path(draft, readers, reader)
            path.parent.mkdir(exist_ok=True)
            Journal.create(path, journal_owner(study_id, reader))


def _read_cases(source: Path) -> list[CaseRow]:
    if source.is_dir():
        return read_scan_folder(source)
    return read_case_list(
        source,
        ("id", "ct"),
        (*ANNOTATION_COLUMNS, "patient", "series", "practice", "hpv", "maker", "slice_thickness_mm"),
    )


def _check_people(readers: Sequence[str], coordinator: str) -> None:
    names = [plain(reader) for reader in readers]
    if not names or not all(names) or len(set(names)) < len(names):
        raise InputError("The study needs at least one reader, each with a name of their own. List the readers.")
    if "truth" in names:
        raise InputError("iMRMC keeps the reader name 'truth' for the truth. Give that reader another name.")
    refuse_reader_as_annotator(coordinator, readers)


def _take_cases(
    draft: Path,
    entries: Sequence[Sequence[CaseRow]],
    model: ModelRequirements | None,
    readers: Sequence[str],
    coordinator: str,
    problems: Problems,
    progress: Progress,
) -> list[Event]:
    def take(rows: Sequence[CaseRow]) -> _CheckedCase:
        entry, taken = rows[0], _CheckedCase()
        with taken.problems.noted():
            if entry.annotator:
                refuse_reader_as_annotator(entry.annotator, readers)
        with taken.problems.noted():
            _take(rows, entry.annotator or coordinator, taken, None if problems.sentences else draft)
        return taken

    events: list[Event] = []
    first_with: dict[str, str] = {}
    patients: dict[str, PatientEne] = {}
    cases = []
    pool = ThreadPoolExecutor(_SCANS_AT_ONCE)
    try:
        for done, ((entry, *_), taken) in enumerate(zip(entries, pool.map(take, entries), strict=True), start=1):
            with problems.noted(f"Case {entry.id}: "):
                with taken.problems.noted():
                    by, patient = entry.annotator or coordinator, entry.patient_label
                    taken.events += patient_events(patient, entry.patient_ene, patients, {}, by)
                    check_patient(patients.get(patient), taken.truths)
                if taken.case:
                    cases.append(taken.case)
                    if (twin := first_with.setdefault(taken.case.fingerprint, entry.id)) != entry.id:
                        taken.problems.add([f"it is the same scan as case {twin}. Give a scan's nodes one id."])
                taken.problems.refuse_any()
            events += taken.events
            progress(done, len(entries), "Checking scans")
    finally:
        pool.shutdown(cancel_futures=True)
    problems.add(model.problems(cases) if model else ())
    return events


def _take(rows: Sequence[CaseRow], by: str, taken: _CheckedCase, draft: Path | None) -> None:
    """With no `draft` the study is refused already, and the case is only checked."""
    if (entry := rows[0]).ct is None:
        return  # the row's own problem says so
    ct = read_ct(entry.ct, entry.series)
    head_to_foot = int(np.argmax(np.abs(ct.affine[2, :3]) / ct.spacing_mm))
    facts = {
        "code": secrets.token_hex(6),
        "id": entry.id,
        "patient": entry.patient_label,
        "practice": bool(entry.practice),
        "hpv": entry.hpv,
        "maker": entry.maker or ct.facts.maker,
        "slice_thickness_mm": round(
            float(entry.slice_thickness_mm or ct.facts.slice_thickness_mm or ct.spacing_mm[head_to_foot]), 4
        ),
        "pixel_mm": round(float(np.delete(ct.spacing_mm, head_to_foot).min()), 4),
        "scanner_model": ct.facts.scanner_model,
        "kvp": ct.facts.kvp,
        "contrast_agent": ct.facts.contrast_agent,
        "fingerprint": scan_fingerprint(ct),
        "synthetic": is_synthetic(ct),
        "warnings": list(ct.facts.warnings),
    }
    taken.case = Case(**facts)  # type: ignore[arg-type]
    drafts = drafts_with([], rows, lambda: ct)
    taken.truths = [node.truth for node in drafts]
    taken.events = [Event("case", by, facts), *node_events(taken.case, drafts, lambda: ct, by)]
    if draft:
        save_scan(draft, taken.case.code, ct)
