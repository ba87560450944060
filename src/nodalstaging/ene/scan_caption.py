"""Whose scan is open, for the Screen tab to show. It is never logged, exported or added to a scene."""

import re
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class ScanCaption:
    """Each value is as DICOM stores it, and may be empty."""

    patient_name: str = ""
    patient_id: str = ""
    study_date: str = ""
    series_number: str = ""
    series_description: str = ""

    @property
    def patient(self) -> str:
        family, *others = self.patient_name.strip("=").partition("=")[0].split("^")
        name = _joined(", ", family, _joined(" ", *others))
        return _joined(", ", name, self.patient_id.strip() and f"ID {self.patient_id.strip()}")

    @property
    def date(self) -> str:
        return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", self.study_date.strip())

    @property
    def series(self) -> str:
        number = self.series_number.strip() and f"series {self.series_number.strip()}"
        return _joined(", ", self.date, number, self.series_description)


def _joined(separator: str, *parts: str) -> str:
    return separator.join(filter(None, map(str.strip, parts)))
