"""The few values that place a CT slice, picked from its file several times faster than pydicom parses the header.

A result needs every slice's place but few slices' pixels, so headers are most of the wait. Any file but a whole,
ordinary CT slice is left to pydicom.
"""

import os
import struct
from functools import lru_cache
from pathlib import Path

from pydicom import uid
from pydicom.dataelem import DataElement, RawDataElement, convert_raw_data_element
from pydicom.dataset import Dataset
from pydicom.tag import BaseTag, Tag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, STANDARD_VR

_CONVERTED = ("ImageType", "Modality", "SeriesInstanceUID", "AcquisitionNumber", "SamplesPerPixel", "Rows", "Columns")
_DECIMALS = (
    *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "SliceThickness"),
    *("RescaleIntercept", "RescaleSlope"),
)
_WHOSE = ("SpecificCharacterSet", "PatientID", "PatientName", "StudyInstanceUID", "StudyDate", "SOPInstanceUID")
_KEPT = {int(Tag(name)): (Tag(name), name in _CONVERTED) for name in (*_CONVERTED, *_DECIMALS, *_WHOSE)}
_SYNTAX, _MODALITY, _FRAMES, _PIXELS = (
    int(Tag(name)) for name in ("TransferSyntaxUID", "Modality", "NumberOfFrames", "PixelData")
)
_NOTED = {*_KEPT, _SYNTAX, _FRAMES}
_HAS_LONG_LENGTH = {vr.value.encode(): vr in EXPLICIT_VR_LENGTH_32 for vr in STANDARD_VR}
_LEFT_TO_PYDICOM = (uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian)
_UNDEFINED, _DELIMITERS, _SEQUENCE_END = 0xFFFFFFFF, 0xFFFE, b"\xfe\xff\xdd\xe0\0\0\0\0"
_START, _LENGTH = struct.Struct("<HH2sH").unpack_from, struct.Struct("<I").unpack_from
_LONGEST_HEADER = 2**15


class BriefHeader(Dataset):
    """It holds only what sorts and places a slice. `whole_header` gives the rest."""


def brief_header(file: Path) -> BriefHeader | None:
    """Read what places a CT slice, or give None for any other file."""
    try:
        with file.open("rb", buffering=0) as opened:
            start = opened.read(_LONGEST_HEADER)
            size = opened.seek(-len(_SEQUENCE_END), os.SEEK_END) + len(_SEQUENCE_END)
            is_closed = opened.read() == _SEQUENCE_END
        if start[128:132] != b"DICM":
            return None
        values, pixels_at, length = _top_values(start)
        is_whole = is_closed if length == _UNDEFINED else pixels_at + length <= size
        if not is_whole or values[_MODALITY] != b"CT" or _FRAMES in values:
            return None
        elements = {_KEPT[tag][0]: _element(tag, value) for tag, value in values.items() if tag in _KEPT}
    except (KeyError, OSError, ValueError, struct.error):
        return None
    header = BriefHeader(elements)  # type: ignore[arg-type]
    header.filename = str(file)
    return header


def _top_values(data: bytes) -> tuple[dict[int, bytes], int, int]:
    """The noted values outside any sequence, and where the pixels start and their length."""
    values: dict[int, bytes] = {}
    at, depth, is_implicit = 132, 0, False
    while True:
        group, element, vr, length = _START(data, at)
        at += 8
        if group == _DELIMITERS or (is_implicit and group != 2):
            (length,) = _LENGTH(data, at - 4)
        elif _HAS_LONG_LENGTH[vr]:
            (length,) = _LENGTH(data, at)
            at += 4
        tag = group << 16 | element
        if tag == _PIXELS and not depth:
            return values, at, length
        if length == _UNDEFINED:
            depth += 1
            continue
        if tag in _NOTED and not depth:
            values[tag] = data[at : at + length]
            if tag == _SYNTAX:
                syntax = values[tag].rstrip(b"\0 ").decode()
                if syntax in _LEFT_TO_PYDICOM:
                    raise ValueError
                is_implicit = syntax == uid.ImplicitVRLittleEndian
        elif group == _DELIMITERS and element != 0xE000:
            depth -= 1
        at += length


@lru_cache(maxsize=256)
def _element(tag: int, value: bytes) -> DataElement | RawDataElement:
    """Most values are the same on every slice, and are converted once."""
    raw = RawDataElement(BaseTag(tag), None, len(value), value, 0, True, True)
    return convert_raw_data_element(raw) if _KEPT[tag][1] else raw
