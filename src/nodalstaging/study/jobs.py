"""What the Study tab runs in the worker, where one call of the library is not enough or needs an add-on package."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.access import open_with_passphrase, reset_passphrase, set_passphrase
from nodalstaging.study.analysis_plan import PilotEstimate
from nodalstaging.study.annotation import set_exclusion
from nodalstaging.study.creation import create_study
from nodalstaging.study.defacing import surface_picture
from nodalstaging.study.dualnet import model_file_for, read_requirements
from nodalstaging.study.model import ModelRequirements
from nodalstaging.study.pack import Purpose
from nodalstaging.study.packing import pack_size, preview_pack
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.record import Study, refuse_reader_as_annotator
from nodalstaging.study.voxels import read_scan_file, save_reader_scan


@dataclass(frozen=True)
class StudyCover:
    """What anyone may know of a study without its passphrase."""

    title: str
    has_passphrase: bool


def study_cover(folder: Path) -> StudyCover:
    """Read a study's title, and whether it has a passphrase."""
    study = Study(folder)
    return StudyCover(study.protocol.title, study.has_passphrase)


def begin_study(
    folder: Path,
    protocol: Protocol,
    readers: Sequence[str],
    coordinator: str,
    model: Path | None,
    passphrase: str,
    models: Path,
) -> None:
    """Create a study with its passphrase and no scans yet. Keras weights are imported into the folder `models`."""
    create_study(folder, [], protocol, readers, coordinator, model and model_file_for(model, models))
    set_passphrase(folder, passphrase, coordinator)


def chosen_model(path: Path, models: Path) -> tuple[Path, ModelRequirements]:
    """Give the model file for the file that was chosen, and what it asks of the study's cases."""
    path = model_file_for(path, models)
    return path, read_requirements(path)


def open_study(folder: Path, passphrase: str, by: str) -> None:
    """Record an opening, or refuse it."""
    refuse_reader_as_annotator(by, Study(folder).readers)
    open_with_passphrase(folder, passphrase, by)


def open_with_new_passphrase(folder: Path, passphrase: str, by: str, reason: str) -> None:
    """Set the first passphrase or replace a lost one, and record the opening."""
    study = Study(folder)
    refuse_reader_as_annotator(by, study.readers)
    if study.has_passphrase:
        reset_passphrase(folder, passphrase, by, reason)
    else:
        set_passphrase(folder, passphrase, by)
    open_with_passphrase(folder, passphrase, by)


def exclude_case(folder: Path, code: str, excluded: bool, by: str, reason: str) -> None:
    """Leave a case out, or take it back."""
    set_exclusion(Study(folder), code, excluded, by, reason)


def reader_scan(folder: Path, code: str) -> tuple[Volume, bytes]:
    """Give a scan as readers get it, with a picture of what can be rendered from it."""
    scan = read_scan_file(save_reader_scan(folder, code, Study(folder).cases[code].masks))
    return scan, surface_picture(scan)


def packs_to_come(
    folder: Path, readers: Sequence[str], purpose: Purpose, progress: Progress = no_progress
) -> tuple[str, bytes]:
    """Word the size of the packs, and picture what can be rendered from the first of their scans."""
    size = pack_size(folder, readers, purpose, progress)
    first = next(case for case in Study(folder).included if case.contours)
    return str(size), reader_scan(folder, first.code)[1]


def new_preview(folder: Path, progress: Progress = no_progress) -> Path:
    """Make a pack to preview, in place of the last one. It stays inside the study, as do all its patients' scans."""
    preview = folder / "preview"
    shutil.rmtree(preview, ignore_errors=True)
    return preview_pack(folder, preview, progress)


def write_results_form(folder: Path, out: Path) -> None:
    """Write a table with a row for each node, for another model's probabilities."""
    nodes = [{"id": case.id, "node": each.name} for case in Study(folder).included for each in case.contours]
    write_csv(out, ("id", "node", "p_ene", "heat_map"), nodes)


def pilot_estimates(path: Path, positive_from: float | None, standalone: str | None) -> tuple[PilotEstimate, ...]:
    """Estimate the variances for planning from a table of ratings or an earlier study."""
    from nodalstaging.study.pilot import read_pilot

    return read_pilot(path, positive_from, standalone)


def report_study(
    folder: Path, out: Path, by: str, manuscript: Path | None = None, progress: Progress = no_progress
) -> Path:
    """Write the study's report, and return its path."""
    from nodalstaging.study.reports.study_report import write_study_report

    return write_study_report(folder, out, progress, manuscript=manuscript, by=by)
