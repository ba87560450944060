"""Reads each scan once, in a thread that stays ahead of the network."""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

from nodalstaging import __version__
from nodalstaging.core.cases.case_list import CaseRow, read_case_list
from nodalstaging.core.cases.node_choice import choose_nodes, named_by_rows
from nodalstaging.core.cases.sameness import file_stamps
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import readable
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.core.imaging.listed_contour import ListedContour
from nodalstaging.core.imaging.nodes import list_contours
from nodalstaging.core.imaging.scans import open_ct
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.notices import showing_notices
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.ene.cohort.checkpoint import Checkpoint, open_checkpoint
from nodalstaging.ene.cohort.tables import NODE_COLUMNS, PATIENT_COLUMNS, node_row, patient_row
from nodalstaging.ene.preparation import PreparedNode, prepare_node
from nodalstaging.ene.screener import Screener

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
    """One row of the list. Its key changes with its files and the model, so no stale result is ever reused."""

    row: CaseRow
    key: str
    notes: str = ""  # what was passed over among its contours


_Prepared = list[tuple[_Case, list[PreparedNode | _Failure]]]


def screen_cohort(manifest: Path, screener: Screener, out: Path, progress: Progress = no_progress) -> CohortOutcome:
    """Screen a list of cases into `out` and a patients' table. A progress file stays until every case succeeds."""
    required = ("id", "ct", "mask", *(["hpv"] if screener.card.uses_hpv else []))
    rows = read_case_list(manifest, required, ("patient", "series", "node"))
    cases = list(_cases(rows, screener))
    patients_table = out.with_name(f"{out.stem}_patients.csv")
    checkpoint_path = out.with_name(f"{out.name}.progress")
    inputs = [manifest, screener.path, *(path for row in rows for path in (row.ct, row.mask) if path)]
    for output in (out, patients_table, checkpoint_path):
        refuse_overwriting(output, inputs)

    with open_checkpoint(checkpoint_path) as checkpoint:
        waiting = [case for case in cases if not checkpoint.succeeded(case.key)]
        done = resumed = len(cases) - len(waiting)
        progress(done, len(cases), "Screening cases")
        for prepared in _read_ahead(waiting):
            for case, nodes in prepared:
                checkpoint.record(case.key, [_result_row(case, node, screener) for node in nodes])
                done += 1
                progress(done, len(cases), "Screening cases")
        write_csv(out, NODE_COLUMNS, (node_row(row) for case in cases for row in checkpoint.rows(case.key)))
        write_csv(patients_table, PATIENT_COLUMNS, _patient_rows(cases, checkpoint))
        failed = sum(not checkpoint.succeeded(case.key) for case in cases)
    if not failed:
        checkpoint_path.unlink()
    return CohortOutcome(len(cases), resumed, failed, patients_table)


def _cases(rows: list[CaseRow], screener: Screener) -> Iterator[_Case]:
    settings, stamps = f"{__version__} {screener.card.to_json()}", cache(file_stamps)
    first_lines: dict[str, int] = {}
    for row in rows:
        identity = repr(replace(row, line=0))
        if (first := first_lines.setdefault(identity, row.line)) != row.line:
            yield _Case(replace(row, problems=(f"Row {row.line} repeats row {first}. Remove it.",)), f"row {row.line}")
            continue
        try:
            files = [stamps(path) for path in (row.ct, row.mask) if path]
            yield _Case(row, hashlib.sha256(repr((settings, identity, files)).encode()).hexdigest())
        except (OSError, ValueError) as error:
            yield _Case(replace(row, problems=(_failure(error).error,)), f"row {row.line}")


def _read_ahead(cases: Iterable[_Case]) -> Iterator[_Prepared]:
    by_scan: dict[tuple[Path, str | None], list[_Case]] = defaultdict(list)
    for case in cases:
        if case.row.problems or case.row.ct is None:
            yield [(case, [_Failure(" ".join(case.row.problems))])]
        else:
            by_scan[case.row.ct.resolve(), case.row.series].append(case)
    with ThreadPoolExecutor(1) as reader:
        reading: deque[Future[_Prepared]] = deque()
        for (path, series), cases_of_scan in by_scan.items():
            reading.append(reader.submit(_prepare_scan, path, series, cases_of_scan))
            if len(reading) > _SCANS_AHEAD:
                yield reading.popleft().result()
        yield from (future.result() for future in reading)


def _prepare_scan(path: Path, series: str | None, cases: list[_Case]) -> _Prepared:
    try:
        scan = open_ct(path, series)
    except Exception as error:
        return [(case, [_failure(error)]) for case in cases]

    @cache
    def contours(mask: Path) -> list[ListedContour]:
        return named_by_rows(list_contours(mask, scan.grid), [case.row for case in cases if case.row.mask == mask])

    chosen: dict[str, list[Node]] = {}
    outcomes: dict[str, list[PreparedNode | _Failure]] = {}
    notes: dict[str, list[str]] = defaultdict(list)
    for case in cases:
        try:
            with showing_notices(notes[case.key].append):
                chosen[case.key] = choose_nodes(contours(case.row.mask), [case.row.node], f"Case {case.row.id}")
        except Exception as error:
            outcomes[case.key] = [_failure(error, case.row.node)]
    try:
        ct = scan.near(chain(*chosen.values()))
    except Exception as error:
        return [(case, [_failure(error)]) for case in cases]
    outcomes |= {key: [_prepared(ct, node) for node in nodes] for key, nodes in chosen.items()}
    return [(replace(case, notes=" ".join(notes[case.key])), outcomes[case.key]) for case in cases]


def _prepared(ct: Volume, node: Node) -> PreparedNode | _Failure:
    try:
        return prepare_node(ct, node)
    except Exception as error:
        return _failure(error, node.name)


def _result_row(case: _Case, node: PreparedNode | _Failure, screener: Screener) -> dict:
    row = {"id": case.row.id, "patient": case.row.patient, "notes": case.notes}
    if isinstance(node, PreparedNode):
        try:
            return row | screener.score(node, layer=None, hpv=case.row.hpv).to_json()
        except InputError as refusal:
            node = _failure(refusal, node.region.name)
    return row | {"name": node.node_name, "error": node.error}


def _failure(error: Exception, node_name: str = "") -> _Failure:
    """Whatever one case raises, the other thousands go on."""
    if isinstance(error, InputError):
        return _Failure(readable(" ".join(error.problems)), node_name)
    if isinstance(error, MemoryError):
        return _Failure("There was not enough memory for this case. Close other programs and run it again.", node_name)
    cause = readable(f"{type(error).__name__}: {error}")
    return _Failure(f"The case could not be read ({cause}). Check its files.", node_name)


def _patient_rows(cases: list[_Case], checkpoint: Checkpoint) -> Iterator[dict]:
    keys: dict[str, list[str]] = defaultdict(list)
    for case in cases:
        keys[case.row.patient_label].append(case.key)
    for patient, case_keys in keys.items():
        yield patient_row(patient, [row for key in case_keys for row in checkpoint.rows(key)])
