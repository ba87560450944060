"""Sorts the files of a folder into stacks of slices, and picks one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import Frame, frames_of
from nodalstaging.core.imaging.dicom.headers import (
    FolderHeaders,
    damaged,
    dicom_headers,
    files_under,
    is_folder,
    number,
    read_headers,
    reading,
    whole_header,
)
from nodalstaging.core.imaging.series_choice import SeriesChoice, SeveralSeriesError

_NOT_SCANS = ("SEG", "RTSTRUCT", "RTDOSE", "RTIMAGE")


@dataclass(frozen=True)
class Series:
    choice: SeriesChoice
    frames: list[Frame]
    warnings: tuple[str, ...] = ()
    damaged_files: tuple[str, ...] = ()

    @property
    def header(self) -> Dataset:
        """The first slice's, whole."""
        return self.frames[0].header


def find_series(path: Path, files: Sequence[Path] = ()) -> list[Series]:
    """Sort the slices of a folder, or only these files of it, into series. One slice's file stands for its series."""
    if files or is_folder(path):
        found = read_headers(files or files_under(path), brief=True)
    else:
        own = dicom_headers(path)
        if not own:
            raise InputError(
                f"{path} is not a scan that can be read. Give a NRRD, NIfTI or MHA file, or a DICOM folder."
            )
        found = read_headers(files_under(path.parent, recursive=False), brief=True)
        uid = own[0].get("SeriesInstanceUID")
        found = replace(found, whole=[header for header in found.whole if header.get("SeriesInstanceUID") == uid])
    broken = [*(header.filename for header in found.cut_short), *found.unreadable]
    if broken and len(found.whole) < 2:
        raise damaged(broken[0])
    return [_with_damage(series, found) for series in series_among(found.whole, path)]


def choose_series(path: Path, key: str | None, modality: str | None, files: Sequence[Path] = ()) -> Series:
    """The series with this key or UID, or else the only one, counting only `modality` if the folder has any of it."""
    found = find_series(path, files)
    if key is not None:
        wanted = [one for one in found if str(key).strip() in (one.choice.key, one.header.get("SeriesInstanceUID"))]
    else:
        wanted = [one for one in found if one.choice.modality == modality] or found
        wanted = [one for one in wanted if not lacks_attenuation_correction(one.header)] or wanted
    if len(wanted) == 1:
        if wanted[0].damaged_files:
            raise damaged(wanted[0].damaged_files[0])
        return wanted[0]
    choices = tuple(one.choice for one in wanted or found)
    cause = f"holds {len(choices)} series" if wanted else f'has no series "{key}"'
    raise SeveralSeriesError(
        f"{path} {cause}. Choose one of these by its number (--series on the command line):",
        *(f"  {choice.label}" for choice in choices),
        choices=choices,
    )


def lacks_attenuation_correction(header: Dataset) -> bool:
    """Tell the uncorrected twin of a PET series, which has no SUV."""
    corrections = header.get("CorrectedImage")
    return header.get("Modality") == "PT" and bool(corrections) and "ATTN" not in corrections


def _with_damage(series: Series, found: FolderHeaders) -> Series:
    """A damaged file of another series does no harm. One that names no series may be a slice of this one."""
    with reading(series.header.filename):
        uid = series.header.get("SeriesInstanceUID")
        own = [header.filename for header in found.cut_short if uid and uid.startswith(header.SeriesInstanceUID)]
    unknown = f"Damaged files in the folder were left out ({len(found.unreadable)}), which may be slices of this scan."
    return replace(series, damaged_files=tuple(own), warnings=(unknown,) if found.unreadable else ())


def series_among(headers: list[Dataset], path: Path) -> list[Series]:
    """Sort headers into series. `path` is named if there is none."""
    if not headers:
        raise InputError(f"{path} holds no DICOM files. Choose the folder with the slices; unpack an archive first.")
    with reading(path):
        stacks = [part for stack in _parallel_stacks(headers) for part in _phases(stack) if len(part) > 1]
        for stack in stacks:
            stack[0] = replace(stack[0], header=whole_header(stack[0].header))
        stacks.sort(key=lambda stack: (_series_number(stack), stack[0].header.get("SeriesInstanceUID", "")))
        totals, seen = Counter(map(_series_number, stacks)), Counter[int]()
        found = []
        for stack in stacks:
            series_number = _series_number(stack)
            seen[series_number] += 1
            key = f"{series_number}.{seen[series_number]}" if totals[series_number] > 1 else str(series_number)
            found.append(Series(_choice(key, stack), stack))
    if not found:
        raise InputError(
            f"{path} holds no volume, only single images such as a scout, or reports or contours. "
            "Choose the folder with the whole series."
        )
    return found


def _parallel_stacks(headers: list[Dataset]) -> list[list[Frame]]:
    by_series: dict[str, list[list[Frame]]] = defaultdict(list)
    for header in headers:
        is_scout = "LOCALIZER" in (header.get("ImageType") or ())
        if is_scout or header.get("Modality") in _NOT_SCANS or header.get("SamplesPerPixel", 1) != 1:
            continue
        stacks = by_series[header.get("SeriesInstanceUID", "")]
        for frame in _placed_frames(header):
            if stack := next((stack for stack in stacks if frame.is_parallel_copy_of(stack[0])), None):
                stack.append(frame)
            else:
                stacks.append([frame])
    return [stack for stacks in by_series.values() for stack in stacks]


def _placed_frames(header: Dataset) -> list[Frame]:
    """A slice whose position cannot be read is left out, and so becomes a gap in its own series and in no other."""
    try:
        return frames_of(header)
    except (TypeError, ValueError):
        return []


def _phases(stack: list[Frame]) -> list[list[Frame]]:
    """A series can hold several passes over the same anatomy, such as before and after contrast."""
    acquisitions: dict[float, list[Frame]] = defaultdict(list)
    for frame in stack:
        acquisitions[number(frame.header.get("AcquisitionNumber")) or 0].append(frame)
    parts = [acquisitions[acquisition] for acquisition in sorted(acquisitions)]
    if len(parts) == 1:
        return parts
    normal = stack[0].normal
    spans = sorted((min(heights), max(heights)) for heights in ([f.position @ normal for f in part] for part in parts))
    overlap = any(start < end - 0.01 for (_, end), (start, _) in pairwise(spans))
    return parts if overlap and min(map(len, parts)) > 1 else [stack]


def _series_number(stack: list[Frame]) -> int:
    return int(number(stack[0].header.get("SeriesNumber")) or 0)


def _choice(key: str, stack: list[Frame]) -> SeriesChoice:
    first = stack[0]
    return SeriesChoice(
        key=key,
        modality=str(first.header.get("Modality") or "unknown"),
        description=str(first.header.get("SeriesDescription") or ""),
        plane=("sagittal", "coronal", "axial")[int(np.abs(first.normal).argmax())],
        slices=len(stack),
        slice_thickness_mm=first.thickness_mm,
    )
