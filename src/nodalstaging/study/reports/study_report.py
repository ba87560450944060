"""A reader study's report, from the main result to the last exclusion."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.page import Page
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.analysis.comparisons import compare_all
from nodalstaging.study.analysis.data import StudyData, study_data
from nodalstaging.study.outcome import load_results
from nodalstaging.study.reports.assistance import add_agreement, add_assistance
from nodalstaging.study.reports.calibration import add_calibration
from nodalstaging.study.reports.cohort import add_cohort
from nodalstaging.study.reports.multireader import add_multireader
from nodalstaging.study.reports.performance import add_performance
from nodalstaging.study.reports.reading import add_reading
from nodalstaging.study.reports.record import add_record
from nodalstaging.study.reports.subgroups import add_subgroups
from nodalstaging.study.reports.summary import add_summary
from nodalstaging.study.results import StudyResults


def write_study_report(
    study_folder: Path, out: Path, progress: Progress = no_progress, by_patient: bool = True
) -> Path:
    """Write the report to an HTML file, or as report.html in a folder, and return the page's path."""
    return study_page(load_results(study_folder), progress, by_patient).write(out)


def study_page(results: StudyResults, progress: Progress = no_progress, by_patient: bool = True) -> Page:
    """Lay out every section."""
    if not results.nodes:
        raise InputError("No node has a certain pathology, so there is nothing to analyse. Annotate the nodes first.")
    if not results.reads:
        raise InputError(
            "No reader's answers have been collected. Collect the readers' packs, then ask for the report."
        )
    data = study_data(results, by_patient)
    analyses = compare_all(data)
    page = Page(
        results.protocol.title,
        "Reader study of extranodal extension (ENE)",
        DEMO_NOTICE if results.model.synthetic else "",
    )
    sections: tuple[Callable[[Page, StudyData], None], ...] = (
        partial(add_summary, analyses=analyses),
        partial(add_multireader, analyses=analyses),
        add_performance,
        add_assistance,
        add_agreement,
        add_reading,
        add_subgroups,
        add_calibration,
        add_cohort,
        add_record,
    )
    for done, add_section in enumerate(sections, start=1):
        add_section(page, data)
        progress(done, len(sections), "Analysing the study")
    return page
