"""DICOM files in a folder, and the values in their headers."""

import hashlib
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pydicom
from pydicom.dataset import Dataset
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.valuerep import DA

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.image_files import check_exists
from nodalstaging.core.imaging.limits import MAX_FILES
from nodalstaging.core.imaging.volume import ScanFacts

_LYMPH_NODE_CODES = ("59441001", "T-C4000")
# What pydicom and highdicom raise on a malformed file.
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


@contextmanager
def reading(path: Path | str) -> Iterator[None]:
    """Turn a malformed file into a refusal. pydicom's warnings quote header values, so they are not let through."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            yield
        except _DAMAGE as error:
            raise InputError(f"The DICOM data in {path} is damaged or incomplete. Export it again.") from error


def dicom_headers(path: Path, recursive: bool = True) -> list[Dataset]:
    """Read the header of the file, or of every DICOM file in the folder. Pixels stay on disk until used."""
    check_exists(path)
    files = []
    for file in (path.rglob("*") if recursive else path.iterdir()) if path.is_dir() else [path]:
        files.append(file)
        if len(files) > MAX_FILES:
            raise InputError(f"{path} holds more than {MAX_FILES:,} files. Choose the folder of one examination.")
    return [_header(file) for file in sorted(files) if file.is_file() and is_dicom(file)]


def is_dicom(file: Path) -> bool:
    """Tell a DICOM file by its first bytes."""
    with file.open("rb") as opened:
        start = opened.read(132)
    if len(start) < 132 and file.suffix.lower() == ".dcm" and not file.name.startswith("."):
        return True  # a copy that was interrupted, to be refused and not skipped
    # Some archives store the data set without the preamble; it then starts with an early tag of group 2 or 8.
    return start[128:] == b"DICM" or (start[:2] in (b"\x02\x00", b"\x08\x00") and start[3:4] == b"\x00")


def _header(file: Path) -> Dataset:
    with reading(file):
        try:
            header = pydicom.dcmread(file, defer_size=4096, force=True)
        except OSError as error:  # pydicom's word for a sequence that ends early
            raise EOFError from error
        if not header:
            raise EOFError
        if "TransferSyntaxUID" not in header.file_meta:
            implicit = header.original_encoding[0]
            uids = pydicom.uid
            header.file_meta.TransferSyntaxUID = (
                uids.ImplicitVRLittleEndian if implicit else uids.ExplicitVRLittleEndian
            )
    return header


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


def frame_digest(uid: str | None) -> str | None:
    """Hash a frame of reference's UID, so that it can be compared and not traced."""
    return hashlib.sha256(uid.encode()).hexdigest()[:16] if uid else None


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
        frame_digest=frame_digest(header.get("FrameOfReferenceUID")),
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
