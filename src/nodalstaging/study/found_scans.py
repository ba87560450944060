"""Scans that were found in a folder or a list, while the coordinator chooses how they enter the study."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow, with_patients
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.text import comparable


@dataclass(frozen=True)
class FoundSeries:
    label: str
    folder: Path
    files: tuple[Path, ...]
    contours: Mapping[Path, tuple[str, ...]] = field(default_factory=dict)  # the nodes in each file drawn on it


@dataclass
class FoundScan:
    id: str
    patient: str = ""  # empty for a patient with no other scan
    practice: bool = False
    wanted: bool = True
    problem: str = ""
    note: str = ""  # what the coordinator should know, though the scan can be taken
    rows: tuple[CaseRow, ...] = ()  # what a list, or the names of image files, say about it
    offered: tuple[FoundSeries, ...] = ()  # the proposal first
    series: FoundSeries | None = None
    contours: Path | None = None  # one of the series' files of contours

    def choose_series(self, series: FoundSeries) -> None:
        """Take this series, with its contours if it has just one set and no list names any."""
        self.series = series
        self.contours = next(iter(self.offered_contours)) if len(self.offered_contours) == 1 else None

    @property
    def offered_contours(self) -> Mapping[Path, tuple[str, ...]]:
        return self.series.contours if self.series and not any(row.mask or row.truth for row in self.rows) else {}

    def described(self) -> list[CaseRow]:
        """Its rows with the coordinator's name, patient and practice tick, and without the choice of series."""
        about = {"id": self.id.strip(), "patient": self.patient.strip() or None, "practice": self.practice}
        return [replace(row, **about) for row in self.rows or [CaseRow()]]  # type: ignore[arg-type]

    def case_rows(self) -> list[CaseRow]:
        rows = self.described()
        if self.contours:
            rows = [replace(rows[0], mask=self.contours, node=name) for name in self.offered_contours[self.contours]]
        if series := self.series:
            return [replace(row, ct=series.folder, files=series.files, series_text=series.label) for row in rows]
        return rows


def rows_to_add(scans: Sequence[FoundScan], taken: Collection[str]) -> list[CaseRow]:
    """Turn the ticked scans into the rows of a case list. `taken` are the names of the cases that are not excluded."""
    wanted, problems = [scan for scan in scans if scan.wanted], Problems()
    if not wanted:
        raise InputError("No scan is ticked. Tick the scans to add, or press Cancel.")
    names = Counter(map(comparable, [*taken, *(scan.id for scan in wanted)]))
    for scan in wanted:
        if not scan.id.strip():
            problems.add(["A ticked scan has no name. Give it one in the column Case."])
        elif names[comparable(scan.id)] > 1:
            problems.add([f"Two cases would be named {scan.id}. Rename one in the column Case, or untick it."])
    problems.refuse_any()
    return with_patients([row for scan in wanted for row in scan.case_rows()])
