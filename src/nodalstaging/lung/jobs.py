"""HALHomer's jobs whose imports are slow, or need an add-on package. Slicer imports this file without them."""

import importlib
from collections.abc import Sequence
from pathlib import Path

from nodalstaging.core.progress import Progress, no_progress


def warm_up() -> None:
    """Do the imports while the reader is still aiming."""
    for module in ("scipy.ndimage", "scipy.spatial"):
        importlib.import_module(module)


def dicom_age_years(file: Path) -> float | None:
    """Read the patient's age, where a scan's DICOM states it."""
    from nodalstaging.core.imaging.dicom.headers import dicom_headers, scan_facts

    return next((scan_facts(header, None, None).age_years for header in dicom_headers(file)), None)


def validate(table: Path, out: Path, model_paths: Sequence[Path], progress: Progress = no_progress) -> Path:
    """Write the validation report, and return its path."""
    from nodalstaging.lung.reports.validation import write_validation_report

    return write_validation_report(table, out, model_paths, progress)


def tabulate_scenarios(out: Path, model_paths: Sequence[Path]) -> Path:
    """Write the scenario tables, and return their path."""
    from nodalstaging.lung.reports.tables import write_scenarios

    return write_scenarios(out, model_paths=model_paths)


def fit_intercepts(
    table: Path, out: Path, later: Path | None, report: Path | None, progress: Progress = no_progress
) -> list[str]:
    """Fit a site's model, and return the findings."""
    from nodalstaging.lung.site_fit import fit_site

    return fit_site(table, out, later=later, report=report, progress=progress)
