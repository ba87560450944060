"""A folder of scans as a list of cases."""

import re
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow, with_patients
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.image_files import image_suffix

_MASK_ENDING = re.compile(r"[_. -](mask|seg|segmentation|label|labels|node|nodes)$", re.IGNORECASE)
_SCAN_ENDING = re.compile(r"[_. -]ct$", re.IGNORECASE)


def read_scan_folder(folder: Path) -> list[CaseRow]:
    """Take each image file or sub-folder as a scan. `a.seg.nrrd` or `a_mask.nii.gz` holds the contours of `a`."""
    rows: list[CaseRow] = []
    masks: list[Path] = []
    for path in _visible(folder):
        if path.is_dir():
            rows += _subfolder_rows(path)
        elif image_suffix(path) == ".seg.nrrd" or (image_suffix(path) and _MASK_ENDING.search(_stem(path))):
            masks.append(path)
        elif image_suffix(path):
            rows.append(CaseRow(id=_SCAN_ENDING.sub("", _stem(path)), ct=path))
    if not rows:
        raise InputError(f"{folder} holds no scans. Give it one image file or one DICOM folder for each scan.")
    scans = {row.id: row.ct for row in rows}
    twins = {row.id for row in rows if row.ct != scans[row.id]}
    problems = [f"Two scans in the folder are named {name}. Rename or remove one." for name in sorted(twins)]
    for mask in masks:
        if (name := _SCAN_ENDING.sub("", _MASK_ENDING.sub("", _stem(mask)))) in scans:
            rows.append(CaseRow(id=name, ct=scans[name], mask=mask))
        else:
            problems.append(f"The contours {mask.name} match no scan in the folder. Name them after their scan.")
    if problems:
        raise InputError(*problems)
    return with_patients(rows)


def _subfolder_rows(folder: Path) -> list[CaseRow]:
    """A DICOM folder, or one with an image named `ct` whose other images are its contours."""
    images = [path for path in _visible(folder) if image_suffix(path)]
    ct = next((path for path in images if _stem(path).casefold() == "ct"), None)
    masks = [CaseRow(id=folder.name, ct=ct, mask=path) for path in images if ct and path != ct]
    return masks or [CaseRow(id=folder.name, ct=ct or folder)]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _stem(path: Path) -> str:
    return path.name[: len(path.name) - len(image_suffix(path) or "")]
