"""The examinations in a PACS export, however its files are spread over folders, each with its best CT series first."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydicom.dataset import Dataset

from nodalstaging.core.cases.node_names import is_node_name
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.brief_headers import BriefHeader
from nodalstaging.core.imaging.dicom.headers import damaged as damaged_file
from nodalstaging.core.imaging.dicom.headers import read_headers, reading
from nodalstaging.core.imaging.dicom.series import Series, find_series
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.found_scans import FoundSeries

_SORTING_TAGS = ("PatientID", "PatientName", "StudyInstanceUID", "StudyDate", "SOPInstanceUID", "Modality")
_NECK = re.compile(r"neck|hals|\bcou\b|cuello|collo|\bh ?&? ?n\b|pharyn|laryn", re.IGNORECASE)
_PLAIN = re.compile(r"non.?contrast|pre.?contrast|without|\bw/?o\b|nativ|plain|unenhanced", re.IGNORECASE)
_CONTRAST = re.compile(r"contrast|venous|\bkm\b|\bce(ct)?\b|\+ ?c\b|\bc ?\+", re.IGNORECASE)
_NOT_SOFT_TISSUE = re.compile(r"bone|knochen|lung|sharp|\bmip\b", re.IGNORECASE)
_FEWEST_SLICES = 10  # fewer are a bolus tracker, or a reformat of one detail


@dataclass
class Examination:
    """One patient's one visit to the scanner."""

    patient_id: str
    day: str  # as DICOM writes it, or empty
    files: dict[str, Path] = field(default_factory=dict)  # by instance, so that a second copy of a slice is dropped
    contour_files: list[Path] = field(default_factory=list)
    cut_copies: list[Path] = field(default_factory=list)  # cut short, and left out for a whole copy
    cut_files: list[Path] = field(default_factory=list)  # cut short, with no other copy

    def take(self, instance: str, file: Path, modality: str) -> None:
        """Add a whole file, unless it is another copy of one."""
        if self.files.setdefault(instance, file) == file and modality in ("RTSTRUCT", "SEG"):
            self.contour_files.append(file)

    @property
    def folder(self) -> Path:
        return Path(os.path.commonpath([file.parent for file in self.files.values()]))


def sort_into_examinations(
    files: Sequence[Path], progress: Progress = no_progress
) -> tuple[list[Examination], list[Path]]:
    """Group the DICOM files among these by examination. Also returns the files that could not be read."""
    found: dict[tuple[str, ...], Examination] = {}
    damaged, cut_short = [], []
    for done, file in enumerate(files):
        if done % 50 == 0:
            progress(done, len(files), "Looking for scans")
        try:
            if (sorting := _sorting_values(file)) is None:
                continue
        except (InputError, OSError):
            damaged.append(file)
            continue
        (patient, name, study, day, instance, modality), is_whole = sorting
        examination = found.setdefault((patient, name, study), Examination(patient.strip(), day))
        if is_whole:
            examination.take(instance or str(file), file, modality)
        else:
            cut_short.append((examination, instance or str(file), file))
    for examination, instance, file in cut_short:  # last, so that a whole copy wins
        is_copy = examination.files.setdefault(instance, file) != file
        (examination.cut_copies if is_copy else examination.cut_files).append(file)
    return list(found.values()), damaged


def _sorting_values(file: Path) -> tuple[list[str], bool] | None:
    """The values of `_SORTING_TAGS`, and whether the file is whole. None for one that is not DICOM, or is an index."""
    if file.name.upper().startswith("DICOMDIR"):
        return None
    headers = read_headers([file], brief=True)  # one at a time, since all of an export's could fill the memory
    if headers.unreadable:
        raise damaged_file(file)
    for header in (*headers.whole, *headers.cut_short):
        with reading(file):
            values = [str(header.get(tag) or "") for tag in _SORTING_TAGS]
        # A file that ends between two values looks whole, but for what it lacks.
        lacks_pixels = values[-1] == "CT" and not isinstance(header, BriefHeader) and "PixelData" not in header
        if not values[-1] or (lacks_pixels and "SeriesInstanceUID" not in header):
            raise damaged_file(file)
        return values, bool(headers.whole) and not (lacks_pixels and "Rows" in header)
    return None


def ct_series_of(examination: Examination) -> tuple[FoundSeries, ...]:
    """List an examination's CT series, with the likeliest one for judging neck nodes first."""
    folder, files = examination.folder, list(examination.files.values())
    stacks = [series for series in find_series(folder, files) if series.choice.modality == "CT"]
    if not stacks:
        raise InputError("It holds no CT series. Export the neck CT, or skip it.")
    with reading(folder):
        contours = _node_contours(read_headers(examination.contour_files).whole)
        stacks.sort(key=lambda series: _merits(series, contours), reverse=True)
    return tuple(
        FoundSeries(
            series.choice.label,
            folder,
            # With its damaged files, so that reading it is refused and no slice goes missing unseen.
            tuple(
                map(Path, dict.fromkeys([*(frame.header.filename for frame in series.frames), *series.damaged_files]))
            ),
            _drawn_on(series, contours),
        )
        for series in stacks
    )


def _merits(series: Series, contours: dict[str, dict[Path, tuple[str, ...]]]) -> tuple[float, ...]:
    """In order of weight. Only the order of the list rests on these guesses: the coordinator chooses."""
    choice, header = series.choice, series.header
    words = choice.description.replace("_", " ")
    with_contrast = bool(header.get("ContrastBolusAgent") or _CONTRAST.search(words)) and not _PLAIN.search(words)
    return (
        header.get("SeriesInstanceUID") in contours,
        choice.slices >= _FEWEST_SLICES,
        choice.plane == "axial",
        not _NOT_SOFT_TISSUE.search(f"{words} {header.get('ConvolutionKernel', '')}"),
        bool(_NECK.search(words)),
        with_contrast,
        not _PLAIN.search(words),
        bool(_NECK.search(str(header.get("BodyPartExamined", "")))),
        -(choice.slice_thickness_mm or float("inf")),
        choice.slices,
    )


def _node_contours(headers: Sequence[Dataset]) -> dict[str, dict[Path, tuple[str, ...]]]:
    """The names of the nodes in each file of contours, by the series that it refers to, or else its frame."""
    found: dict[str, dict[Path, tuple[str, ...]]] = defaultdict(dict)
    for header in headers:
        names = [str(item.get("ROIName", "")) for item in header.get("StructureSetROISequence", ())]
        names += [str(item.get("SegmentLabel", "")) for item in header.get("SegmentSequence", ())]
        if nodes := tuple(filter(is_node_name, names)):
            for uid in list(_referenced_series(header)) or [header.get("FrameOfReferenceUID", "")]:
                found[uid][Path(header.filename)] = nodes
    return found


def _referenced_series(header: Dataset) -> Iterator[str]:
    series = list(header.get("ReferencedSeriesSequence", ()))
    for frame in header.get("ReferencedFrameOfReferenceSequence", ()):
        for study in frame.get("RTReferencedStudySequence", ()):
            series += study.get("RTReferencedSeriesSequence", ())
    return (item.SeriesInstanceUID for item in series if "SeriesInstanceUID" in item)


def _drawn_on(series: Series, contours: dict[str, dict[Path, tuple[str, ...]]]) -> dict[Path, tuple[str, ...]]:
    uids = series.header.get("SeriesInstanceUID"), series.header.get("FrameOfReferenceUID")
    return {file: names for uid in uids if uid for file, names in contours.get(uid, {}).items()}
