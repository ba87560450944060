"""The study's jobs that need an add-on package. Slicer imports this file without them."""

from pathlib import Path

from nodalstaging.core.progress import Progress, no_progress


def report_study(folder: Path, out: Path, progress: Progress = no_progress) -> Path:
    """Write the study's report, and return its path."""
    from nodalstaging.study.reports.study_report import write_study_report

    return write_study_report(folder, out, progress)
