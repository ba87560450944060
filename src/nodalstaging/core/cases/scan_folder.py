"""A folder of scans as a list of cases."""

import re
from dataclasses import replace
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow, with_patients
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import readable
from nodalstaging.core.imaging.image_files import image_suffix, is_image_file

_MASK_ENDING = re.compile(r"[_. -](mask|seg|segmentation|label|labels|node|nodes)$", re.IGNORECASE)
_SCAN_ENDING = re.compile(r"[_. -]ct$", re.IGNORECASE)


def read_scan_folder(folder: Path) -> list[CaseRow]:
    """Take each image file or sub-folder as a scan. `a.seg.nrrd` or `a_mask.nii.gz` holds the contours of `a`."""
    rows = _rows_of(_visible(folder))
    if not any(row.ct for row in rows):
        raise InputError(f"{folder} holds no scans. Give it one image file or one DICOM folder for each scan.")
    if problems := [problem for row in rows for problem in row.problems]:
        raise InputError(*dict.fromkeys(problems))
    return with_patients(rows)


def image_rows(folder: Path) -> list[CaseRow]:
    """List the cases among this one folder's image files. A stray mask or a twin name is a row with a problem."""
    images = [path for path in _visible(folder) if is_image_file(path)]
    return _subfolder_rows(folder) if any(_stem(path).casefold() == "ct" for path in images) else _rows_of(images)


def _rows_of(paths: list[Path]) -> list[CaseRow]:
    rows: list[CaseRow] = []
    masks: list[Path] = []
    for path in paths:
        if path.is_dir():
            rows += _subfolder_rows(path)
        elif image_suffix(path) == ".seg.nrrd" or (image_suffix(path) and _MASK_ENDING.search(_stem(path))):
            masks.append(path)
        elif image_suffix(path):
            rows.append(CaseRow(id=_SCAN_ENDING.sub("", _stem(path)), ct=path))
    scans = {row.id: row.ct for row in rows}
    twin = "Two scans in the folder are named {}. Rename or remove one."
    rows = [row if row.ct == scans[row.id] else replace(row, problems=(twin.format(row.id),)) for row in rows]
    for mask in masks:
        name = _SCAN_ENDING.sub("", _MASK_ENDING.sub("", _stem(mask)))
        stray = f"The contours {readable(mask.name)} match no scan in the folder. Name them after their scan."
        rows.append(CaseRow(id=name, ct=scans.get(name), mask=mask, problems=() if name in scans else (stray,)))
    return rows


def _subfolder_rows(folder: Path) -> list[CaseRow]:
    """A DICOM folder, or one with an image named `ct` whose other images are its contours."""
    images = [path for path in _visible(folder) if image_suffix(path)]
    ct = next((path for path in images if _stem(path).casefold() == "ct"), None)
    masks = [CaseRow(id=folder.name, ct=ct, mask=path) for path in images if ct and path != ct]
    return masks or [CaseRow(id=folder.name, ct=ct or folder)]


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _stem(path: Path) -> str:
    return readable(path.name[: len(path.name) - len(image_suffix(path))])
