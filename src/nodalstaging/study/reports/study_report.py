"""A reader study's report: the short report, then its supplement."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.article import add_article
from nodalstaging.core.pages.page import Page
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.analysis.data import StudyData, study_data
from nodalstaging.study.analysis.findings import StudyFindings, study_findings
from nodalstaging.study.analysis.scanner_codes import with_scanner_codes
from nodalstaging.study.closing import record_look
from nodalstaging.study.codes import with_codes
from nodalstaging.study.outcome import load_results
from nodalstaging.study.reports.assistance import add_agreement, add_assistance
from nodalstaging.study.reports.calibration import add_calibration
from nodalstaging.study.reports.cohort import add_cohort
from nodalstaging.study.reports.multireader import add_multireader
from nodalstaging.study.reports.performance import add_performance
from nodalstaging.study.reports.reading import add_reading
from nodalstaging.study.reports.record import add_record
from nodalstaging.study.reports.replies import add_replies
from nodalstaging.study.reports.short.article import short_report
from nodalstaging.study.reports.short.results import INTERIM
from nodalstaging.study.reports.subgroups import add_subgroups
from nodalstaging.study.results import StudyResults


def write_study_report(
    study_folder: Path,
    out: Path,
    progress: Progress = no_progress,
    by_patient: bool = True,
    manuscript: Path | None = None,
    names: bool = False,
    by: str = "",
) -> Path:
    """Write the report to an HTML file, or as report.html in a folder, and return the page's path.

    `manuscript` is a .docx file for the short report. With `names`, IDs and names take the place of codes. Until the
    study is closed, this is recorded as a look at the results, made by `by`.
    """
    if manuscript and manuscript.suffix.lower() != ".docx":
        raise InputError(f"The manuscript is a Word file. Give {manuscript.name} a name that ends in .docx.")
    results = load_results(study_folder)
    findings = study_findings(study_data(results if names else with_scanner_codes(with_codes(results)), by_patient))
    record_look(study_folder, "report", by)
    if manuscript:
        write_study_manuscript(findings, manuscript)
    return findings_page(findings, progress).write(out)


def findings_page(findings: StudyFindings, progress: Progress = no_progress) -> Page:
    """Lay out the short report and every section of its supplement."""
    results = findings.data.results
    page = Page(results.protocol.title, _subtitle(results), DEMO_NOTICE if results.model.synthetic else "")
    add_article(page, short_report(findings))
    page.supplement()
    sections: tuple[Callable[[Page, StudyData], None], ...] = (
        partial(add_multireader, findings=findings),
        add_performance,
        add_assistance,
        add_agreement,
        add_reading,
        add_replies,
        add_subgroups,
        add_calibration,
        add_cohort,
        add_record,
    )
    for done, add_section in enumerate(sections, start=1):
        add_section(page, findings.data)
        progress(done, len(sections), "Analysing the study")
    return page


def write_study_manuscript(findings: StudyFindings, path: Path) -> None:
    """Write the short report as a Word file."""
    from nodalstaging.core.pages.manuscript import write_manuscript

    results = findings.data.results
    stamps = (DEMO_NOTICE if results.model.synthetic else "", "" if results.closed_at else INTERIM)
    write_manuscript(path, results.protocol.title, _subtitle(results), short_report(findings), " ".join(stamps).strip())


def _subtitle(results: StudyResults) -> str:
    state = f"closed on {results.closed_at[:10]}" if results.closed_at else "interim report"
    return f"Reader study of extranodal extension (ENE), {state}"
