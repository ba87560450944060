"""What pathology says about a node and a patient, and the one parser of how people write it."""

import math
import re
from dataclasses import dataclass
from enum import StrEnum

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.text import comparable, keyword

MAX_EXTENT_MM = 100.0
EXTENT_BOUNDS = ("", "<", "≤", ">", "≥")
LEVELS = (
    *("I", "IA", "IB", "II", "IIA", "IIB", "III", "IV", "IVA", "IVB", "V", "VA", "VB", "VI", "VII"),
    *("Retropharyngeal", "Parotid", "Other"),
)
UNKNOWN = ("unknown", "na", "unspecified")
_ROMAN = dict(zip("1234567", ("i", "ii", "iii", "iv", "v", "vi", "vii"), strict=True))
_EXTENT = re.compile(r"([<≤>≥]?) ?(\d+(?:\.\d*|,\d{0,2})?|[.,]\d+)(e[+-]?\d{1,2})? ?(?:mm)?")


class Pathology(StrEnum):
    BENIGN = "benign"
    METASTATIC = "metastatic"  # without ENE
    ENE = "ene"


_ENE, _METASTASIS = "(ene|ece|extranodalextension)", "(metastatic|metastasis|nm)"
# No numbers and no bare "negative": tables differ on whether those speak of metastasis or of ENE.
_SPELLINGS = {
    Pathology.BENIGN: f"benign|nometastasis|{_METASTASIS}(-|negative)",
    Pathology.METASTATIC: rf"{_METASTASIS}(\+|positive)?((no|without){_ENE}|{_ENE}(-|negative))?",
    Pathology.ENE: rf"({_METASTASIS}with)?{_ENE}(\+|positive)?|{_METASTASIS}\+?{_ENE}(\+|positive)",
}


class PatientEne(StrEnum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"

    @property
    def as_bool(self) -> bool | None:
        return None if self is PatientEne.UNKNOWN else self is PatientEne.YES


@dataclass(frozen=True)
class NodeTruth:
    level: str = ""
    pathology: Pathology | None = None
    extent_mm: float | None = None  # of ENE; None if there is none or it is unknown
    certain: bool = True  # that this contour is the node in the pathology report
    extent_bound: str = ""  # one of EXTENT_BOUNDS, where the report gives only a category such as "> 1 mm"

    @property
    def is_complete(self) -> bool:
        return self.pathology is not None or not self.certain

    @property
    def extent_text(self) -> str:
        return "" if self.extent_mm is None else f"{self.extent_bound}{self.extent_mm:g}"

    @property
    def comparable_extent_mm(self) -> float:
        """The extent, moved just past a strict bound so that it falls on the right side of a cut. NaN if unknown."""
        if self.extent_mm is None:
            return math.nan
        return math.nextafter(self.extent_mm, {"<": 0, ">": math.inf}.get(self.extent_bound, self.extent_mm))

    @property
    def fault(self) -> str:
        if self.extent_mm is None:
            return ""
        if self.pathology is not Pathology.ENE:
            return "it has an extent of ENE but its pathology is not ENE. Correct one of them."
        if not 0 < self.extent_mm <= MAX_EXTENT_MM:
            return f"the extent of ENE must be above 0 and at most {MAX_EXTENT_MM:g} mm. Leave it empty if unknown."
        if self.extent_bound and (self.extent_bound in ">≥") != (self.comparable_extent_mm > 1):
            return f"an extent of {self.extent_text} mm may be on either side of 1 mm. Leave it empty if unknown."
        return ""


def parse_pathology(text: str) -> Pathology:
    """Read benign, metastatic or ENE. A sign is part of the value."""
    for pathology, pattern in _SPELLINGS.items():
        if re.fullmatch(pattern, keyword(text)):
            return pathology
    problem = "could mean no ENE" if re.search(_ENE, keyword(text)) else "is not understood"
    raise InputError(f"'{text}' {problem}. Write benign, metastatic or ENE.")


def parse_extent(text: str) -> tuple[float | None, str]:
    """Read an extent of ENE such as '0.5 mm' or '>1', as millimetres and one of EXTENT_BOUNDS."""
    if keyword(text) in UNKNOWN:
        return None, ""
    if not (match := _EXTENT.fullmatch(comparable(text).replace("<=", "≤").replace(">=", "≥"))):
        raise InputError(f"'{text}' is not an extent. Write millimetres, such as 0.5, or a category, such as >1 or ≤1.")
    return float(match[2].replace(",", ".") + (match[3] or "")), match[1]


def parse_level(text: str) -> str:
    """Read a neck level in Roman or Arabic numerals."""
    spelled = "".join(_ROMAN.get(letter, letter) for letter in keyword(text).removeprefix("level"))
    for level in LEVELS:
        # Digits become numerals one for one, so 11 must not pass for II.
        if spelled == level.casefold() and sum(map(str.isdigit, text)) <= 1 and "-" not in text:
            return level
    raise InputError(f"'{text}' is not a neck level. Write one of: {', '.join(LEVELS)}.")
