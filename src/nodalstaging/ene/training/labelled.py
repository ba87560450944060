"""Nodes with their pathology, from a list of cases: what training, calibration and evaluation read."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from nodalstaging.core.cases.case_list import CaseRow, read_case_list
from nodalstaging.core.cases.node_choice import described_node, read_listed_contours
from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.cases.sameness import file_stamps
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.text import comparable
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.notices import notify
from nodalstaging.core.progress import Progress
from nodalstaging.ene.dualnet.card import ModelCard

MIXED_SCANS = "The list mixes synthetic scans with patients' scans. Use one kind alone."
_MOST_PROBLEMS = 50
_ONLY_CALIBRATED = "scans_that_only_calibrated"

Result = TypeVar("Result")


@dataclass(frozen=True)
class NodeLabel:
    patient: str
    pathology: Pathology
    hpv: bool | None = None


@dataclass(frozen=True)
class LabelledScan:
    ct: Volume
    nodes: tuple[tuple[Node, NodeLabel], ...]  # checked, and without specks


@dataclass(frozen=True)
class ScanSource:
    read: Callable[[], LabelledScan]
    where: str  # for messages, such as "Row 7"
    patient: str
    key: str  # changes whenever `read` would give something else


@dataclass(frozen=True)
class LabelledCohort:
    scans: tuple[ScanSource, ...]
    files: tuple[Path, ...] = ()  # that no output may replace

    def map(self, work: Callable[[ScanSource], Result], activity: str, progress: Progress) -> Iterator[Result]:
        """Do the work on each scan, and refuse at the end with the problems of them all."""
        problems: list[str] = []
        for done, source in enumerate(self.scans):
            progress(done, len(self.scans), activity)
            try:
                yield work(source)
            except InputError as refusal:
                problems += [f"{source.where}: {problem}" for problem in refusal.problems]
            if len(problems) >= _MOST_PROBLEMS:
                break
        if problems:
            raise InputError(*problems)
        progress(len(self.scans), len(self.scans), activity)


def read_labelled_cohort(path: Path, needs_hpv: bool = False) -> LabelledCohort:
    """Check every row of a list of nodes now. The images are read later, one scan at a time."""
    required = ("ct", "mask", "patient", "pathology", *(["hpv"] if needs_hpv else []))
    rows = read_case_list(path, required, ("series", "node", "certain", "maker", "slice_thickness_mm"))
    problems, by_scan = Problems(), defaultdict(list)
    for row in rows:
        problems.add(row.problems)
        if row.ct and row.mask and row.truth.get("certain", True):
            by_scan[row.ct.resolve(), row.series].append(replace(row, mask=row.mask.resolve()))
            problems.add(
                f"Row {row.line}, column '{column}': {file} does not exist. Paths are relative to the list."
                for column, file in (("ct", row.ct), ("mask", row.mask))
                if not file.exists()
            )
    for first, *others in by_scan.values():
        problems.add(
            f"Rows {first.line} and {other.line} give one CT to two patients. Correct the patient or the CT."
            for other in others
            if other.patient_label != first.patient_label
        )
    if problems.sentences or not by_scan:
        raise InputError(*problems.sentences[:_MOST_PROBLEMS] or ["No node's correlation with pathology is certain."])
    if uncertain := len(rows) - sum(map(len, by_scan.values())):
        notify(f"Nodes left out for an uncertain correlation with pathology: {uncertain}.")
    files = {file for row in rows for file in (row.ct, row.mask) if file}
    return LabelledCohort(tuple(_source(ct, its) for (ct, _), its in by_scan.items()), (path, *files))


def refuse_repeated_scans(fingerprints: Iterable[str], cohort: LabelledCohort) -> None:
    """Refuse a scan's copy under another name, which would count twice or sit on both sides of a split."""
    first: dict[str, ScanSource] = {}
    if problems := [
        f"{first[fingerprint].where} and {source.where.lower()} name copies of one CT. Point both at the same file."
        for fingerprint, source in zip(fingerprints, cohort.scans, strict=True)
        if first.setdefault(fingerprint, source) is not source
    ]:
        raise InputError(*problems[:_MOST_PROBLEMS])


def trained_scans(card: ModelCard) -> set[str]:
    """The fingerprints of the scans that set the weights."""
    return set(card.seen_cases).difference(card.record.get(_ONLY_CALIBRATED, ()))


def having_seen(card: ModelCard, trained: Iterable[str], calibrated: Iterable[str]) -> ModelCard:
    """Record on a card the scans that trained or calibrated its model."""
    all_trained = trained_scans(card).union(trained)
    seen = all_trained.union(card.seen_cases, calibrated)
    record = card.record | {_ONLY_CALIBRATED: sorted(seen - all_trained)}
    return replace(card, seen_cases=tuple(sorted(seen)), record=record)


def sample_counts(truths: Sequence[NodeLabel]) -> dict[str, int]:
    """Count the nodes, the patients and each pathology."""
    labels = Counter(truth.pathology for truth in truths)
    patients = len({truth.patient for truth in truths})
    return {"nodes": len(truths), "patients": patients} | {label.value: labels[label] for label in Pathology}


def _source(ct: Path, rows: list[CaseRow]) -> ScanSource:
    stamps = [file_stamps(path) for path in dict.fromkeys((ct, *(row.mask for row in rows if row.mask)))]
    key = repr((stamps, rows[0].series, [(str(row.mask), row.node, _label(row)) for row in rows]))
    return ScanSource(partial(_read_scan, ct, rows), f"Row {rows[0].line}", _label(rows[0]).patient, key)


def _label(row: CaseRow) -> NodeLabel:
    return NodeLabel(comparable(row.patient_label), row.truth["pathology"], row.hpv)


def _read_scan(path: Path, rows: list[CaseRow]) -> LabelledScan:
    ct = read_ct(path, rows[0].series)
    maker = next((row.maker for row in rows if row.maker), ct.facts.maker)
    slice_mm = next((row.slice_thickness_mm for row in rows if row.slice_thickness_mm), ct.facts.slice_thickness_mm)
    contours, nodes, lines = read_listed_contours(rows, ct), [], dict[int, int]()
    for row in rows:
        node = described_node(row, contours[row.mask] if row.mask else ())
        if (line := lines.setdefault(id(node), row.line)) != row.line:
            raise InputError(f"Rows {line} and {row.line} name the same node. Keep one of them.")
        nodes.append((checked_node(node, ct).node, _label(row)))
    return LabelledScan(replace(ct, facts=replace(ct.facts, maker=maker, slice_thickness_mm=slice_mm)), tuple(nodes))
