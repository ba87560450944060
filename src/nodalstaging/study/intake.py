"""The coordinator's list of cases, from a spreadsheet or a folder of scans. No image is read here."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nodalstaging.errors import InputError
from nodalstaging.files.tables import YES_OR_NO, Row, plain, read_table
from nodalstaging.imaging.image_files import image_suffix
from nodalstaging.study.problems import Problems
from nodalstaging.study.results import Pathology
from nodalstaging.study.truth import LEVELS, PatientEne

_ANNOTATION_COLUMNS = ("mask", "node", "level", "pathology", "extent_mm", "certain", "patient_ene", "annotator")
_CASE_COLUMNS = ("patient", "series", "practice", "hpv", "maker")
_ALIASES = {
    **dict.fromkeys(("case", "case id"), "id"),
    **dict.fromkeys(("extent", "ene extent", "ene extent mm", "extent of ene", "extent of ene mm"), "extent_mm"),
    **dict.fromkeys(("label", "node pathology"), "pathology"),
    **dict.fromkeys(("certainty", "correlation", "correlation certain"), "certain"),
    "patient id": "patient",
    "neck level": "level",
    "node name": "node",
    "manufacturer": "maker",
    "p16": "hpv",
}
_UNKNOWN = ("unknown", "na", "unspecified")
_PATHOLOGY = {
    **dict.fromkeys(("benign", "negative"), Pathology.BENIGN),
    **dict.fromkeys(("metastatic", "metastasis", "nm"), Pathology.METASTATIC),
    **dict.fromkeys(("ene", "ece"), Pathology.ENE),
}
_CERTAIN = {**YES_OR_NO, "certain": True, "uncertain": False}
_PATIENT_ENE = {
    **{word: PatientEne.YES if yes else PatientEne.NO for word, yes in YES_OR_NO.items()},
    **dict.fromkeys(_UNKNOWN, PatientEne.UNKNOWN),
}
_ROMAN = dict(zip("1234567", ("i", "ii", "iii", "iv", "v", "vi", "vii"), strict=True))
_MASK_ENDING = re.compile(r"[_. -](mask|seg|segmentation|label|labels|node|nodes)$", re.IGNORECASE)
_SCAN_ENDING = re.compile(r"[_. -]ct$", re.IGNORECASE)


@dataclass(frozen=True)
class NodeEntry:
    line: int = 0
    name: str = ""
    mask: Path | None = None
    truth: Mapping[str, Any] = field(default_factory=dict)  # the fields of `NodeTruth` that the row gives
    remove: bool = False


@dataclass
class CaseEntry:
    id: str
    ct: Path | None = None
    series: str | None = None
    patient: str | None = None
    practice: bool | None = None
    hpv: bool | None = None
    maker: str | None = None
    patient_ene: PatientEne | None = None
    annotator: str | None = None
    nodes: list[NodeEntry] = field(default_factory=list)


def read_cases(source: Path, problems: Problems) -> list[CaseEntry]:
    if source.is_dir():
        return _folder_cases(source, problems)
    return _table_cases(source, ("id", "ct"), (*_ANNOTATION_COLUMNS, *_CASE_COLUMNS), problems)


def read_annotations(table: Path, problems: Problems) -> list[CaseEntry]:
    return _table_cases(table, ("id",), (*_ANNOTATION_COLUMNS, "remove"), problems)


def _table_cases(path: Path, required: Sequence[str], optional: Sequence[str], problems: Problems) -> list[CaseEntry]:
    """A case may have a row for each node. What describes the case is given once, or the same each time."""
    cases: dict[str, CaseEntry] = {}
    for row in read_table(path, required, optional, _ALIASES):
        with problems.noted():
            case = cases.setdefault(row.text("id"), CaseEntry(row.text("id")))
            for column, value in _cells(row, _CASE_READERS, problems).items():
                if getattr(case, column) not in (None, value):
                    problems.add(
                        row.problem(column, "it differs from this case's earlier row. Make them agree.").problems
                    )
                setattr(case, column, value)
            truth = _cells(row, _TRUTH_READERS, problems)
            if truth.get("extent_mm") == 0 and truth.get("pathology") not in (None, Pathology.ENE):
                truth["extent_mm"] = None
            if "pathology" in truth and "certain" in row.table and not row.get("certain"):
                raise row.problem("certain", "the cell is empty. Say whether the correlation is certain: yes or no.")
            remove = bool(row.get("remove")) and row.choice("remove", YES_OR_NO)
            mask = row.path("mask") if row.get("mask") else None
            if mask or truth or row.get("node"):
                case.nodes.append(NodeEntry(row.line, row.get("node"), mask, truth, remove))
    return list(cases.values())


def _cells(row: Row, readers: Mapping[str, Callable[[Row, str], Any]], problems: Problems) -> dict[str, Any]:
    values = {}
    for column, read in readers.items():
        if row.get(column):
            with problems.noted():
                values[column] = read(row, column)
    return values


def _level(row: Row, column: str) -> str:
    spelled = "".join(_ROMAN.get(letter, letter) for letter in plain(row.text(column)).removeprefix("level"))
    for level in LEVELS:
        # Digits become numerals one for one, so 11 must not pass for II.
        if spelled == level.casefold() and sum(map(str.isdigit, row.text(column))) <= 1:
            return level
    raise row.problem(column, f"'{row.text(column)}' is not a neck level. Write one of: {', '.join(LEVELS)}.")


def _pathology(row: Row, column: str) -> Pathology:
    if plain(row.text(column)) in ("ene", "ece") and not row.text(column).rstrip("+").isalpha():
        raise row.problem(column, f"'{row.text(column)}' could mean no ENE. Write benign, metastatic or ENE.")
    return row.choice(column, _PATHOLOGY)


_CASE_READERS: dict[str, Callable[[Row, str], Any]] = {
    "ct": Row.path,
    **dict.fromkeys(("series", "patient", "maker", "annotator"), Row.text),
    **dict.fromkeys(("practice", "hpv"), lambda row, column: row.choice(column, YES_OR_NO)),
    "patient_ene": lambda row, column: row.choice(column, _PATIENT_ENE),
}
_TRUTH_READERS: dict[str, Callable[[Row, str], Any]] = {
    "level": _level,
    "pathology": _pathology,
    "extent_mm": lambda row, column: None if plain(row.text(column)) in _UNKNOWN else row.number(column),
    "certain": lambda row, column: row.choice(column, _CERTAIN),
}


def _folder_cases(folder: Path, problems: Problems) -> list[CaseEntry]:
    """Each image file or sub-folder is a scan. `a.seg.nrrd` or `a_mask.nii.gz` holds the contours of `a`."""
    cases: dict[str, CaseEntry] = {}
    masks: list[tuple[str, Path]] = []
    for path in _visible(folder):
        stem = _stem(path)
        if path.is_file() and (image_suffix(path) == ".seg.nrrd" or (image_suffix(path) and _MASK_ENDING.search(stem))):
            masks.append((_MASK_ENDING.sub("", stem), path))
        elif path.is_dir() or image_suffix(path):
            case = _subfolder_case(path) if path.is_dir() else CaseEntry(_SCAN_ENDING.sub("", stem), path)
            if cases.setdefault(case.id, case) is not case:
                problems.add([f"Two scans in the folder are named {case.id}. Rename or remove one."])
    for stem, path in masks:
        if owner := cases.get(_SCAN_ENDING.sub("", stem)):
            owner.nodes.append(NodeEntry(mask=path))
        else:
            problems.add([f"The contours {path.name} match no scan in the folder. Name them after their scan."])
    if not cases:
        raise InputError(f"{folder} holds no scans. Give it one image file or one DICOM folder for each scan.")
    return list(cases.values())


def _subfolder_case(folder: Path) -> CaseEntry:
    """A DICOM folder, or one with an image named `ct` whose other images are its contours."""
    images = [path for path in _visible(folder) if image_suffix(path)]
    ct = next((path for path in images if _stem(path).casefold() == "ct"), None)
    masks = [NodeEntry(mask=path) for path in images if ct and path != ct]
    return CaseEntry(folder.name, ct or folder, nodes=masks)


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _stem(path: Path) -> str:
    return path.name[: len(path.name) - len(image_suffix(path) or "")]
