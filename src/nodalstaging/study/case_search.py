"""Finding the scans in a folder or a list. What cannot be used becomes a row with a problem, never a refusal of all."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.cases.scan_folder import image_rows
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.text import comparable
from nodalstaging.core.imaging.image_files import check_exists, is_image_file
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.found_scans import FoundScan
from nodalstaging.study.intake import read_study_cases
from nodalstaging.study.pacs_export import Examination, ct_series_of, sort_into_examinations
from nodalstaging.study.record import Study

# What anonymisers write for every patient alike. Taken at its word, it would make one patient of them all.
_NO_ONE = re.compile(r"[\W0_]*(anon\D*|unknown|none|removed|patient|id|x+)?[\W0_]*", re.IGNORECASE)
_TAKEN = (
    "The study has a case of this name. If this is another scan, rename it and tick it. "
    "To change that case's series, exclude it first."
)
_EXCLUDED = "The study's case of this name is excluded. To give it another series, choose that series and tick the row."


def find_scans(study_folder: Path, source: Path, progress: Progress = no_progress) -> list[FoundScan]:
    """Find the scans that a folder holds or a list names. Those that the study seems to have already are unticked."""
    study = Study(study_folder)
    if source.is_dir():
        scans = search_folder(source, progress, leave_out=study_folder)
    else:
        scans = _listed_scans(read_study_cases(source, study.protocol), progress)
    known = {comparable(case.id): case for case in study.cases.values()}
    for scan in scans:
        if (case := known.get(comparable(scan.id))) and not (case.exclusion and scan.problem):
            scan.wanted, scan.problem = False, _EXCLUDED if case.exclusion else _TAKEN
    return scans


def find_again(rows: Sequence[CaseRow], source: Path, progress: Progress = no_progress) -> list[FoundScan]:
    """Offer a case that could not be read with its scan from `source`, keeping what its list said of it."""
    if source != rows[0].ct:
        rows = [replace(row, ct=source, series=None, files=(), series_text="") for row in rows]
    return _listed_scans(rows, progress)


def without_contours(rows: Sequence[CaseRow]) -> list[CaseRow]:
    """Keep what a case's rows say of its scan and patient, and drop its nodes."""
    return [replace(rows[0], mask=None, node="", truth={})]


def search_folder(folder: Path, progress: Progress = no_progress, leave_out: Path | None = None) -> list[FoundScan]:
    """Find every scan in a folder, at any depth: DICOM examinations, and image files with their masks."""
    check_exists(folder)
    tree = dict(_walk(folder, leave_out))
    images = [row for place, files in tree.items() if any(map(is_image_file, files)) for row in image_rows(place)]
    others = [file for files in tree.values() for file in files if not is_image_file(file)]
    examinations, damaged = sort_into_examinations(others, progress)
    places = [{file.parent for file in each.files.values()} for each in examinations]
    places += [{path.parent} for path in {row.ct or row.mask for row in images} if path]
    scans_below = Counter(above for own in places for above in {a for p in own for a in (p, *p.parents)})

    scans = []
    for done, examination in enumerate(examinations):
        progress(done, len(examinations), "Listing series")
        patient = "" if _NO_ONE.fullmatch(examination.patient_id) else examination.patient_id
        scan = FoundScan(_name(examination, patient, folder, scans_below, examinations), patient)
        _offer_series(scan, examination)
        if broken := [file for file in damaged if file.parent in places[done]]:
            scan.problem = f"{broken[0].name} beside it is damaged, and may be one of its slices. Export it again."
            scan.wanted = False
        scans.append(scan)
    scans += _listed_scans(images, no_progress)
    scans += [_unusable(place, folder, damaged) for place in _barren(tree, folder, scans_below)]
    if not scans:
        raise InputError(f"{folder} holds no scans. Choose a folder of DICOM or image files; unpack an archive first.")
    return _named_apart(sorted(scans, key=lambda scan: comparable(scan.id)))


def _walk(folder: Path, leave_out: Path | None) -> Iterator[tuple[Path, list[Path]]]:
    for place, folders, files in os.walk(folder):
        folders[:] = sorted(n for n in folders if not n.startswith((".", "__MACOSX")) and Path(place, n) != leave_out)
        yield Path(place), [Path(place, name) for name in sorted(files) if not name.startswith(".")]


def _name(
    examination: Examination, patient: str, root: Path, scans_below: Counter[Path], all_found: Sequence[Examination]
) -> str:
    """A folder at the top that holds just this scan was named by a person. Deeper ones were named by the PACS."""
    parts = examination.folder.relative_to(root).parts
    if parts and scans_below[root / parts[0]] == 1 and parts[0].upper() not in ("DICOM", "IMAGES"):
        return parts[0]
    if not patient:
        return " ".join(parts[:3]) or root.name
    came_again = sum(other.patient_id == patient for other in all_found) > 1
    return f"{patient} {examination.day}".strip() if came_again else patient


def _offer_series(scan: FoundScan, examination: Examination) -> None:
    notes = {
        "Cut short, and left out for a whole copy": examination.cut_copies,
        "Cut short, with no whole copy; export again if the series or the contours are needed": examination.cut_files,
    }
    scan.note = " ".join(f"{words}: {_listed(files)}." for words, files in notes.items() if files)
    try:
        scan.offered = ct_series_of(examination)
        scan.choose_series(scan.offered[0])
    except InputError as refusal:
        scan.problem, scan.wanted = str(refusal), False


def _listed(files: Sequence[Path]) -> str:
    return files[0].name + (f" and {counted(len(files) - 1, 'other file')}" if files[1:] else "")


def _listed_scans(rows: Sequence[CaseRow], progress: Progress) -> list[FoundScan]:
    by_case: dict[tuple[str, Path | None], list[CaseRow]] = {}
    for row in rows:
        by_case.setdefault((row.id, row.ct), []).append(row)
    scans = []
    for done, its_rows in enumerate(by_case.values()):
        progress(done, len(by_case), "Listing series")
        first = its_rows[0]
        scan = FoundScan(first.id, first.patient or "", bool(first.practice), rows=tuple(its_rows))
        if problems := [problem for row in its_rows for problem in row.problems]:
            scan.problem, scan.wanted = " ".join(problems), False
        elif first.ct and not first.ct.exists():
            scan.problem, scan.wanted = f"{first.ct} does not exist. Find it, or skip it.", False
        elif first.ct and first.ct.is_dir() and first.series is None:
            _offer_folder(scan, first.ct, set(first.files))
        scans.append(scan)
    return scans


def _offer_folder(scan: FoundScan, folder: Path, known: set[Path]) -> None:
    """`known` are slices of the scan, which pick its examination among a folder's several."""
    examinations, damaged = sort_into_examinations([file for _, files in _walk(folder, None) for file in files])
    examinations = [each for each in examinations if known.intersection(each.files.values())] or examinations
    if len(examinations) == 1 and not damaged:
        _offer_series(scan, examinations[0])
        return
    scan.wanted = False
    if damaged:
        scan.problem = f"{damaged[0].name} in {folder} is damaged. Export it again, or skip it."
    else:
        scan.problem = f"{folder} holds {len(examinations) or 'no'} examinations. Find the folder of one, or skip it."


def _barren(tree: Collection[Path], root: Path, scans_below: Counter[Path]) -> list[Path]:
    """The folders that gave no scan and stand beside others' scans. One within a scan's own folder is its clutter."""
    return [
        place
        for place in tree
        if place != root and not scans_below[place] and (place.parent == root or scans_below[place.parent] > 1)
    ]


def _unusable(place: Path, root: Path, damaged: Sequence[Path]) -> FoundScan:
    if any(file.is_relative_to(place) for file in damaged):
        problem = "Its DICOM files are damaged. Export it again, or skip it."
    elif any(path.is_file() for path in place.rglob("[!.]*")):
        problem = "It holds no scan, or only a copy of another row's. Unpack any archive in it, or skip it."
    else:
        problem = "The folder is empty. Export it again, or skip it."
    return FoundScan(" ".join(place.relative_to(root).parts), wanted=False, problem=problem)


def _named_apart(scans: list[FoundScan]) -> list[FoundScan]:
    seen = Counter[str]()
    for scan in scans:
        seen[key := comparable(scan.id)] += 1
        if seen[key] > 1:
            scan.id = f"{scan.id} ({seen[key]})"
    return scans
