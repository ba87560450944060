"""Reads each scan once, in a thread that stays ahead of the network."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from nodalstaging import __version__
from nodalstaging.ene.cohort.journal import Journal, Rows, open_journal
from nodalstaging.ene.cohort.tables import NODE_COLUMNS, PATIENT_COLUMNS, node_row, patient_row
from nodalstaging.ene.manifest import ScanEntry, read_manifest, scan_entry
from nodalstaging.ene.preparation import PreparedNode, prepare_node
from nodalstaging.ene.screening import Screener
from nodalstaging.errors import InputError
from nodalstaging.files.table_output import write_csv
from nodalstaging.files.tables import Table
from nodalstaging.files.writing import refuse_overwriting
from nodalstaging.imaging.nodes import read_nodes
from nodalstaging.imaging.scans import read_ct
from nodalstaging.imaging.volume import Node, Volume
from nodalstaging.progress import Progress, no_progress

_SCANS_AHEAD = 2


@dataclass(frozen=True)
class CohortOutcome:
    cases: int
    resumed: int  # cases that an earlier run had finished
    failed: int  # cases with at least one error
    patients_table: Path


@dataclass(frozen=True)
class _Failure:
    error: str
    node_name: str = ""


@dataclass(frozen=True)
class _Case:
    """One row of the manifest. Its key changes with its files and the model, so no stale result is ever reused."""

    id: str
    patient: str
    key: str
    entry: ScanEntry | _Failure


_Prepared = list[tuple[_Case, list[PreparedNode | _Failure]]]


def screen_cohort(manifest: Path, screener: Screener, out: Path, progress: Progress = no_progress) -> CohortOutcome:
    """Writes `out` and, beside it, the patients' table. Until every case has succeeded, a progress file stays too."""
    table = read_manifest(manifest, ("id", "hpv") if screener.card.uses_hpv else ("id",))
    cases = list(_cases(table, screener))
    patients_table = out.with_name(f"{out.stem}_patients.csv")
    journal_path = out.with_name(f"{out.name}.progress")
    entries = [case.entry for case in cases if isinstance(case.entry, ScanEntry)]
    for output in (out, patients_table, journal_path):
        refuse_overwriting(output, [manifest, screener.path, *(path for e in entries for path in (e.ct, e.mask))])

    with open_journal(journal_path) as journal:
        waiting = [case for case in cases if not journal.succeeded(case.key)]
        done = resumed = len(cases) - len(waiting)
        progress(done, len(cases), "Screening cases")
        for prepared in _read_ahead(waiting):
            for case, nodes in prepared:
                journal.record(case.key, [_row(case, node, screener) for node in nodes])
                done += 1
                progress(done, len(cases), "Screening cases")
        write_csv(out, NODE_COLUMNS, (node_row(row) for case in cases for row in journal.rows(case.key)))
        write_csv(patients_table, PATIENT_COLUMNS, _patient_rows(cases, journal))
        failed = sum(not journal.succeeded(case.key) for case in cases)
    if not failed:
        journal_path.unlink()
    return CohortOutcome(len(cases), resumed, failed, patients_table)


def _cases(table: Table, screener: Screener) -> Iterator[_Case]:
    settings = hashlib.sha256(f"{__version__} {screener.card.to_json()}".encode()).hexdigest()
    first_lines: dict[tuple[str, ScanEntry], int] = {}
    for row in table:
        case_id, patient = row.get("id"), row.get("patient")
        try:
            entry = scan_entry(row, screener.card.uses_hpv)
            if (first := first_lines.setdefault((row.text("id"), entry), row.line)) != row.line:
                raise InputError(f"Row {row.line} repeats row {first}. Remove it.")
            paths = (entry.ct, entry.mask)
            identity = (settings, case_id, patient, entry.series, entry.hpv, *map(_file_state, paths))
            yield _Case(case_id, patient, hashlib.sha256(repr(identity).encode()).hexdigest(), entry)
        except (InputError, OSError, ValueError) as error:
            yield _Case(case_id, patient, f"row {row.line}", _failure(error))


def _file_state(path: Path) -> list[tuple[str, int, int]]:
    path = path.resolve()
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [(str(file), (state := file.stat()).st_size, state.st_mtime_ns) for file in files if file.is_file()]


def _read_ahead(cases: Iterable[_Case]) -> Iterator[_Prepared]:
    by_scan: dict[tuple[Path, str | None], list[_Case]] = defaultdict(list)
    for case in cases:
        if isinstance(case.entry, _Failure):
            yield [(case, [case.entry])]
        else:
            by_scan[case.entry.ct.resolve(), case.entry.series].append(case)
    with ThreadPoolExecutor(1) as reader:
        reading: deque[Future[_Prepared]] = deque()
        for (path, series), cases_of_scan in by_scan.items():
            reading.append(reader.submit(_prepare_scan, path, series, cases_of_scan))
            if len(reading) > _SCANS_AHEAD:
                yield reading.popleft().result()
        yield from (future.result() for future in reading)


def _prepare_scan(path: Path, series: str | None, cases: list[_Case]) -> _Prepared:
    try:
        ct = read_ct(path, series)
    except Exception as error:
        return [(case, [_failure(error)]) for case in cases]
    return [(case, _prepare_mask(ct, case.entry.mask)) for case in cases if isinstance(case.entry, ScanEntry)]


def _prepare_mask(ct: Volume, mask: Path) -> list[PreparedNode | _Failure]:
    def prepared(node: Node) -> PreparedNode | _Failure:
        try:
            return prepare_node(ct, node)
        except InputError as refusal:
            return _failure(refusal, node.name)

    try:
        return [prepared(node) for node in read_nodes(mask, ct)]
    except Exception as error:
        return [_failure(error)]


def _row(case: _Case, node: PreparedNode | _Failure, screener: Screener) -> dict:
    row = {"id": case.id, "patient": case.patient}
    if isinstance(node, PreparedNode):
        try:
            hpv = case.entry.hpv if isinstance(case.entry, ScanEntry) else None
            return row | screener.score(node, layer=None, hpv=hpv).to_json()
        except InputError as refusal:
            node = _failure(refusal, node.region.name)
    return row | {"name": node.node_name, "error": node.error}


def _failure(error: Exception, node_name: str = "") -> _Failure:
    """Whatever one case raises, the other thousands go on."""
    if isinstance(error, InputError):
        return _Failure(" ".join(error.problems), node_name)
    return _Failure(f"The case could not be read ({type(error).__name__}: {error}). Check its files.", node_name)


def _patient_rows(cases: list[_Case], journal: Journal) -> Iterator[dict]:
    # A case without a patient is its own patient, even if its id happens to be another's patient.
    keys: dict[tuple[str, bool], list[str]] = defaultdict(list)
    for case in cases:
        keys[case.patient or case.id, bool(case.patient)].append(case.key)
    for (patient, _), case_keys in keys.items():
        rows: Rows = [row for key in case_keys for row in journal.rows(key)]
        yield patient_row(patient, rows)
