"""A reader study's report, from the main result to the last exclusion."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from nodalstaging.ene.card import DEMO_NOTICE
from nodalstaging.errors import InputError
from nodalstaging.progress import Progress, no_progress
from nodalstaging.report.page import Page
from nodalstaging.report.study.assistance import add_agreement, add_assistance
from nodalstaging.report.study.calibration import add_calibration
from nodalstaging.report.study.cohort import add_cohort
from nodalstaging.report.study.data import StudyData, study_data
from nodalstaging.report.study.multireader import add_multireader, compare_all
from nodalstaging.report.study.performance import add_performance
from nodalstaging.report.study.reading import add_reading
from nodalstaging.report.study.record import add_record
from nodalstaging.report.study.subgroups import add_subgroups
from nodalstaging.report.study.summary import add_summary
from nodalstaging.study.outcome import load_results
from nodalstaging.study.results import StudyResults


def write_study_report(
    study_folder: Path, out: Path, progress: Progress = no_progress, by_patient: bool = True
) -> Path:
    """`out` is an HTML file, or a folder for report.html. Returns the page's path."""
    return study_page(load_results(study_folder), progress, by_patient).write(out)


def study_page(results: StudyResults, progress: Progress = no_progress, by_patient: bool = True) -> Page:
    if not results.nodes:
        raise InputError("No node has a certain pathology, so there is nothing to analyse. Annotate the nodes first.")
    if not results.reads:
        raise InputError(
            "No reader's answers have been collected. Collect the readers' packs, then ask for the report."
        )
    data = study_data(results, by_patient)
    analyses = compare_all(data)
    page = Page(
        results.protocol.title, "Reader study of extranodal extension (ENE)", DEMO_NOTICE * results.model.synthetic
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
