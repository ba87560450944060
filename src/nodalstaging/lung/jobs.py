"""HALHomer's jobs whose imports are slow, or need an add-on package. Slicer imports this file without them."""

import importlib
from collections.abc import Sequence
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.lung.pet_match import ScanIdentity

_REASONS_SHOWN = 2


def warm_up() -> None:
    """Do the imports while the reader is still aiming."""
    for module in ("scipy.ndimage", "scipy.spatial"):
        importlib.import_module(module)


def dicom_identity(file: Path) -> ScanIdentity | None:
    """Read what one of a scan's files says of its patient; None if it is not DICOM."""
    from nodalstaging.core.imaging.dicom.headers import dicom_headers, scan_facts

    return next((ScanIdentity.of(scan_facts(header, None, None)) for header in dicom_headers(file)), None)


def validate(
    table: Path, out: Path, model_paths: Sequence[Path], progress: Progress = no_progress
) -> tuple[Path, list[str]]:
    """Write the validation report. Return its path, and lines on the rows that it leaves out, if any."""
    from nodalstaging.lung.model_file import with_added_models
    from nodalstaging.lung.outcomes import read_outcomes
    from nodalstaging.lung.reports.validation import validation_page
    from nodalstaging.lung.validation_study import validate_models

    study = validate_models(read_outcomes(table), with_added_models(model_paths), progress)
    report, outcomes = validation_page(study).write(out, [table, *model_paths]), study.outcomes
    if not outcomes.left_out:
        return report, []
    summary = f"Rows left out: {outcomes.left_out:,}. The report's last section gives the reasons."
    return report, [summary, *outcomes.excluded[:_REASONS_SHOWN]]


def tabulate_scenarios(out: Path, model_paths: Sequence[Path]) -> Path:
    """Write the scenario tables, and return their path."""
    from nodalstaging.lung.reports.tables import write_scenarios

    return write_scenarios(out, model_paths=model_paths)


def fit_intercepts(
    table: Path,
    out: Path,
    later: Path | None = None,
    report: Path | None = None,
    name: str | None = None,
    centre: str | None = None,
    base_path: Path | None = None,
    progress: Progress = no_progress,
) -> list[str]:
    """Fit and write a site's model, and return the findings. Nothing is written unless everything can be."""
    from nodalstaging.lung.model_file import write_model
    from nodalstaging.lung.site_fit import fit_site

    if report and not later:
        raise InputError("A comparison needs patients who came after those in the fit. Give a table of later patients.")
    inputs = [path for path in (table, later, base_path) if path]
    refuse_overwriting(out, inputs)
    site = fit_site(table, name, later, centre, base_path)
    if report and site.later:
        from nodalstaging.lung.reports.validation import validation_page
        from nodalstaging.lung.validation_study import validate_models

        validation_page(validate_models(site.later, site.models, progress)).write(report, [*inputs, out])
    write_model(site.models[-1], out, inputs)
    return site.findings
