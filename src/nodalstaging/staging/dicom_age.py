"""The patient's age, where a scan's DICOM states it."""

from pathlib import Path

from nodalstaging.imaging.dicom.headers import dicom_headers, scan_facts


def age_in(file: Path) -> float | None:
    return next((scan_facts(header, None, None).age_years for header in dicom_headers(file)), None)
