"""Nodes with their pathology, from a manifest: what training, calibration and evaluation read."""

import glob
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from nodalstaging.ene.card import ModelCard
from nodalstaging.ene.manifest import read_manifest, scan_entry
from nodalstaging.errors import InputError, all_or_refuse
from nodalstaging.files.tables import Row
from nodalstaging.imaging.cleaning import checked_node
from nodalstaging.imaging.nodes import read_nodes
from nodalstaging.imaging.scans import read_ct
from nodalstaging.imaging.volume import Node, Volume
from nodalstaging.progress import Progress

BENIGN, METASTATIC, ENE = LABELS = ("benign", "metastatic", "ene")
# No numbers and no "negative": tables differ on whether those speak of metastasis or of ENE.
LABEL_SPELLINGS = {label: label for label in LABELS} | {"metastasis": METASTATIC, "extranodalextension": ENE}
MIXED_SCANS = "The manifest mixes synthetic scans with patients' scans. Use one kind alone."
_MOST_PROBLEMS = 50
_ONLY_CALIBRATED = "scans_that_only_calibrated"

Result = TypeVar("Result")


@dataclass(frozen=True)
class Truth:
    patient: str
    label: str
    hpv: bool | None = None


@dataclass(frozen=True)
class LabelledScan:
    ct: Volume
    nodes: tuple[tuple[Node, Truth], ...]  # checked, and without specks


@dataclass(frozen=True)
class ScanSource:
    read: Callable[[], LabelledScan]
    where: str  # for messages, such as "Row 7"
    key: str  # changes whenever `read` would give something else


@dataclass(frozen=True)
class LabelledCohort:
    name: str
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


@dataclass(frozen=True)
class _Entry:
    line: int
    ct: Path
    series: str | None
    mask: Path
    node: str
    truth: Truth
    maker: str
    slice_mm: float | None


def read_labelled_manifest(path: Path, needs_hpv: bool = False) -> LabelledCohort:
    """One row for each node. Every row is checked now; the images are read later, one scan at a time."""
    required = ("patient", "label", *(["hpv"] if needs_hpv else []))
    table = read_manifest(path, required, optional=("node", "maker", "slice_thickness_mm"))
    by_scan: dict[tuple[Path, str | None], list[_Entry]] = defaultdict(list)
    for entry in all_or_refuse(partial(_entry, needs_hpv=needs_hpv), table):
        by_scan[entry.ct, entry.series].append(entry)
    problems: list[str] = []
    for first, *others in by_scan.values():
        problems += [
            f"Rows {first.line} and {other.line} give one CT to two patients. Correct the patient or the CT."
            for other in others
            if other.truth.patient != first.truth.patient
        ]
    if problems:
        raise InputError(*problems[:_MOST_PROBLEMS])
    files = {file for entries in by_scan.values() for entry in entries for file in (entry.ct, entry.mask)}
    return LabelledCohort(path.name, tuple(map(_source, by_scan.values())), (path, *files))


def refuse_repeated_scans(fingerprints: Iterable[str], cohort: LabelledCohort) -> None:
    """A copy under another name would count twice, or sit on both sides of a split."""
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
    all_trained = trained_scans(card).union(trained)
    seen = all_trained.union(card.seen_cases, calibrated)
    record = card.record | {_ONLY_CALIBRATED: sorted(seen - all_trained)}
    return replace(card, seen_cases=tuple(sorted(seen)), record=record)


def sample_counts(truths: Sequence[Truth]) -> dict[str, int]:
    labels = Counter(truth.label for truth in truths)
    patients = len({truth.patient for truth in truths})
    return {"nodes": len(truths), "patients": patients} | {label: labels[label] for label in LABELS}


def _entry(row: Row, needs_hpv: bool) -> _Entry:
    scan = scan_entry(row, needs_hpv)
    # Ignoring case can only join patients, which is the safe side for a split.
    truth = Truth(row.text("patient").casefold(), row.choice("label", LABEL_SPELLINGS), scan.hpv)
    for column in ("ct", "mask"):
        if not row.path(column).exists():
            raise row.problem(column, f"{row.path(column)} does not exist. Paths are relative to the manifest.")
    slice_mm = row.number("slice_thickness_mm") if row.get("slice_thickness_mm") else None
    if slice_mm is not None and slice_mm <= 0:
        raise row.problem("slice_thickness_mm", "a thickness is above 0. Correct it, or leave the cell empty.")
    return _Entry(
        row.line,
        scan.ct.resolve(),
        scan.series,
        scan.mask.resolve(),
        row.get("node"),
        truth,
        row.get("maker"),
        slice_mm,
    )


def _source(entries: list[_Entry]) -> ScanSource:
    paths = {entries[0].ct, *(entry.mask for entry in entries)}
    files = sorted(
        file
        for path in paths
        for file in (path, *path.rglob("*"), *path.parent.glob(f"{glob.escape(path.stem)}.*raw*"))
    )
    stamps = [(str(file), (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    key = repr((stamps, entries[0].series, [(str(entry.mask), entry.node, entry.truth) for entry in entries]))
    return ScanSource(partial(_read_scan, entries), f"Row {entries[0].line}", key)


def _read_scan(entries: list[_Entry]) -> LabelledScan:
    ct = read_ct(entries[0].ct, entries[0].series)
    maker = next((entry.maker for entry in entries if entry.maker), ct.facts.maker)
    slice_mm = next((entry.slice_mm for entry in entries if entry.slice_mm), ct.facts.slice_thickness_mm)
    contours = {mask: read_nodes(mask, ct) for mask in dict.fromkeys(entry.mask for entry in entries)}
    nodes, lines = [], dict[tuple[Path, str], int]()
    for entry in entries:
        node = _named_node(entry, contours[entry.mask])
        if (line := lines.setdefault((entry.mask, node.name), entry.line)) != entry.line:
            raise InputError(f"Rows {line} and {entry.line} name the same node. Keep one of them.")
        nodes.append((checked_node(node, ct).node, entry.truth))
    return LabelledScan(replace(ct, facts=replace(ct.facts, maker=maker, slice_thickness_mm=slice_mm)), tuple(nodes))


def _named_node(entry: _Entry, nodes: list[Node]) -> Node:
    """By a segment's name, or by the number that ends it, which for a label map is the label's value."""
    wanted = entry.node.casefold()
    if len(nodes) == 1 and wanted in ("", "1"):
        return nodes[0]
    found = [node for node in nodes if node.name.casefold() == wanted] or [
        node for node in nodes if wanted.isdecimal() and node.name.endswith(f" {wanted}")
    ]
    if len(found) != 1:
        names = ", ".join(f"'{node.name}'" for node in nodes)
        raise InputError(
            f"{entry.mask.name} holds {names}. In row {entry.line}, name one of them in the column 'node'."
        )
    return found[0]
