"""What pathology says about a node and a patient. None of it ever goes into a pack."""

from dataclasses import dataclass
from enum import StrEnum

from nodalstaging.study.results import Pathology

MAX_EXTENT_MM = 100.0
LEVELS = (
    *("I", "IA", "IB", "II", "IIA", "IIB", "III", "IV", "IVA", "IVB", "V", "VA", "VB", "VI", "VII"),
    *("Retropharyngeal", "Parotid", "Other"),
)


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
    extent_mm: float | None = None
    certain: bool = True  # that this contour is the node in the pathology report

    @property
    def is_complete(self) -> bool:
        return self.pathology is not None or not self.certain

    @property
    def fault(self) -> str:
        if self.extent_mm is None:
            return ""
        if self.pathology is not Pathology.ENE:
            return "it has an extent of ENE but its pathology is not ENE. Correct one of them."
        if not 0 < self.extent_mm <= MAX_EXTENT_MM:
            return f"the extent of ENE must be above 0 and at most {MAX_EXTENT_MM:g} mm. Leave it empty if unknown."
        return ""
