"""DICOM files in a folder, and the values in their headers."""

import math
import os
import struct
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import read_partial
from pydicom.tag import Tag
from pydicom.valuerep import DA

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.brief_headers import BriefHeader, brief_header
from nodalstaging.core.imaging.image_files import check_exists
from nodalstaging.core.imaging.limits import MAX_FILES, raise_if_out_of_memory
from nodalstaging.core.imaging.volume import ScanFacts, identity_digest

_OUTLINES = 0x30060039  # ROI Contour Sequence
_UNDEFINED_LENGTH = 0xFFFFFFFF
_LYMPH_NODE_CODES = ("59441001", "T-C4000")
# What pydicom raises on a malformed file.
_DAMAGE = (
    AttributeError,
    BytesLengthException,
    EOFError,
    InvalidDicomError,
    LookupError,
    RuntimeError,
    StopIteration,
    TypeError,
    ValueError,
    struct.error,
    zlib.error,
)


_tag = cache(Tag)


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn a malformed file into a refusal. pydicom's warnings quote header values, so they are not let through."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except (FileNotFoundError, PermissionError):
            raise
        except (*_DAMAGE, OSError) as error:  # OSError is pydicom's word for a sequence that ends early
            raise_if_out_of_memory(error)
            raise damaged(path) from error


def damaged(path: Path | str) -> InputError:
    """Make the refusal of a damaged file."""
    return InputError(f"The DICOM data in {path} is damaged or incomplete. Export it again.")


@dataclass(frozen=True)
class FolderHeaders:
    whole: list[Dataset]
    cut_short: list[Dataset]
    unreadable: list[Path]  # damaged too early to say what they belong to


def dicom_headers(path: Path, recursive: bool = True, brief: bool = False) -> list[Dataset]:
    """Read the header of the file, or of every whole DICOM file in the folder. Pixels stay on disk until used."""
    found = read_headers(files_under(path, recursive), brief)
    if not is_folder(path) and (found.cut_short or found.unreadable):
        raise damaged(path)
    return found.whole


def files_under(path: Path, recursive: bool = True) -> list[Path]:
    """List a folder's files, or the one file. A DICOMDIR stands for its folder."""
    check_exists(path)
    if not is_folder(path):
        return [path]
    files: list[Path] = []
    for parent, folders, names in os.walk(path if path.is_dir() else path.parent):
        files += map(Path(parent).joinpath, names)
        if len(files) > MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files. Choose the folder of one examination.")
        if not recursive:
            folders.clear()
    return sorted(files, key=str)


def is_folder(path: Path) -> bool:
    """Tell a folder, or the index of a CD's folders, from a single file."""
    return path.is_dir() or path.stem.upper() == "DICOMDIR"


def read_headers(files: Iterable[Path], brief: bool = False) -> FolderHeaders:
    """Read the headers of those files that are DICOM, without a structure set's outlines.

    If `brief`, that of a CT slice may be a `BriefHeader`.
    """
    found = FolderHeaders([], [], [])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for file in files:
            if brief and (slice_header := brief_header(file)) is not None:
                found.whole.append(slice_header)
            elif not is_folder(file) and file.is_file() and is_dicom(file):
                try:
                    header, is_whole = _header(file)
                except (*_DAMAGE, OSError, MemoryError):  # bytes that are not DICOM can state any length
                    header, is_whole = Dataset(), False
                if is_whole or "SeriesInstanceUID" in header:
                    (found.whole if is_whole else found.cut_short).append(header)
                elif _has_preamble(file) or file.suffix.lower() == ".dcm":
                    found.unreadable.append(file)
    return found


def whole_header(header: Dataset) -> Dataset:
    """Read the rest of a brief header."""
    if not isinstance(header, BriefHeader):
        return header
    with reading(header.filename):
        return whole_dataset(header.filename)


def whole_dataset(file: Path | str) -> Dataset:
    """Read all of a file but its long values, which stay on disk until used."""
    dataset, is_whole = _header(Path(file), with_outlines=True)
    if not is_whole:
        raise damaged(file)
    return dataset


def is_dicom(file: Path) -> bool:
    """Tell a DICOM file by its first bytes."""
    with file.open("rb") as opened:
        start = opened.read(132)
    if len(start) < 132 and file.suffix.lower() == ".dcm" and not file.name.startswith("."):
        return True  # a copy that was interrupted, to be named and not skipped
    # Some archives store the data set without the preamble; it then starts with an early tag of group 2 or 8.
    return start[128:] == b"DICM" or (start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00")


def _has_preamble(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(132)[128:] == b"DICM"


def _header(file: Path, with_outlines: bool = False) -> tuple[Dataset, bool]:
    """The header, and whether the file holds all that it states. pydicom reads one that is cut short without a word."""
    stop = None if with_outlines else lambda tag, vr, length: int(tag) == _OUTLINES
    with open(str(file), "rb") as opened:  # noqa: PTH123  (pydicom reopens a file by a name that is text)
        header = read_partial(opened, stop, defer_size=4096, force=True)
        size = os.fstat(opened.fileno()).st_size
    if "TransferSyntaxUID" not in header.file_meta:
        is_implicit = header.original_encoding[0]
        header.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
    last_tag = _tag("PixelData") if "PixelData" in header else list(header.keys())[-1]
    last: Any = header.get_item(last_tag, keep_deferred=True)
    is_cut = last.is_raw and last.length != _UNDEFINED_LENGTH and last.value_tell + last.length > size
    is_cut = is_cut and header.file_meta.TransferSyntaxUID != uid.DeflatedExplicitVRLittleEndian
    return header, not is_cut and ("SOPClassUID" in header or "Modality" in header)


def decimals(item: Dataset, keyword: str) -> list[float]:
    """Read decimal strings from the stored text, which is far faster than pydicom and also reads those stored as UN."""
    element = item.get_item(_tag(keyword))
    value = None if element is None else element.value
    if isinstance(value, bytes):
        text = value.strip(b"\0 ")
        return list(map(float, text.split(b"\\"))) if text else []
    return [] if value is None or value == "" else np.ravel(value).astype(float).tolist()


def number(value: Any) -> float | None:
    """Read a header's number; None if it is absent, empty or not one. A private tag may arrive as bytes."""
    with suppress(TypeError, ValueError):
        parsed = float(value.rstrip(b"\0") if isinstance(value, bytes) else value)
        return parsed if math.isfinite(parsed) else None
    return None


def code_words(item: Dataset, sequence: str) -> list[str]:
    """Give the value and the meaning of each code in a sequence. SNOMED's lymph node is spelled out."""
    words = [str(code.get(part) or "") for code in item.get(sequence) or () for part in ("CodeValue", "CodeMeaning")]
    return ["lymph node" if word in _LYMPH_NODE_CODES else word for word in words]


def scan_facts(header: Dataset, slice_thickness_mm: float | None, units: str | None) -> ScanFacts:
    """Gather what a header says about its scan."""
    lossy = header.get("LossyImageCompression") == "01"
    return ScanFacts(
        modality=header.get("Modality") or None,
        units=units,
        maker=str(header.get("Manufacturer") or "") or None,
        slice_thickness_mm=slice_thickness_mm,
        age_years=_age_years(header),
        warnings=("The scan was stored with lossy compression, which alters its values.",) if lossy else (),
        scanner_model=str(header.get("ManufacturerModelName") or "") or None,
        kvp=number(header.get("KVP")),
        contrast_agent=str(header.get("ContrastBolusAgent") or "") or None,
        frame_digest=identity_digest(header.get("FrameOfReferenceUID")),
        patient_digest=identity_digest(str(header.get("PatientID") or "").strip()),
    )


def _age_years(header: Dataset) -> float | None:
    stated = str(header.get("PatientAge") or "").strip()
    count, per_year = number(stated[:-1]), {"Y": 1, "M": 12, "W": 52.18, "D": 365.25}.get(stated[-1:].upper())
    age = count / per_year if count and per_year else 0.0
    if not age:
        with suppress(ValueError):
            born, scanned = DA(header.get("PatientBirthDate") or ""), DA(header.get("StudyDate") or "")
            if born and scanned and born.year > 1900:
                age = scanned.year - born.year - ((scanned.month, scanned.day) < (born.month, born.day))
    return float(age) if 0 < age < 120 else None  # anonymisers write an age of 0, or a birth in 1900
