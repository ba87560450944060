"""The report's section on the cohort."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from nodalstaging.core.pages.cells import Column, p_text
from nodalstaging.core.pages.figures import svg_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.cohort import acquisition_rows, count_rows, node_sizes
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.reports.colours import SHORT_AXIS_COLOUR
from nodalstaging.study.reports.readers.figures import WIDTH_INCHES


def add_cohort(page: Page, data: StudyData) -> None:
    """Add the description of the patients, scans and nodes."""
    page.section("The cohort")
    _add_counts(page, data)
    _add_acquisition(page, data)
    _add_sizes(page, data)


def _add_counts(page: Page, data: StudyData) -> None:
    rows = count_rows(data)
    page.table(
        "cohort", "Patients, scans and nodes.", ["Counted", "Group", "Number", Column("Share", ".1%")], rows, grouped=1
    )


def _add_acquisition(page: Page, data: StudyData) -> None:
    rows = acquisition_rows(data)
    columns = ["Setting", "Scans recorded", "Mean", "SD", "Median", "Mode", "Minimum", "Maximum"]
    page.table("acquisition", "How the scans were acquired.", columns, rows)


def _add_sizes(page: Page, data: StudyData) -> None:
    groups, rows, (p_pathology, p_extent) = node_sizes(data)
    test = (
        "A test of mean ranks, jackknifed by patient where a patient has several nodes,"
        if data.clustered
        else "The Kruskal-Wallis test"
    )
    page.table(
        "short-axis",
        "Short axis in millimetres, by pathology and by extent of ENE.",
        [
            "Group",
            "Nodes",
            *(Column(name, ".1f") for name in ("Median", "Lower quartile", "Upper quartile", "Minimum", "Maximum")),
        ],
        rows,
        f"{test} gives {p_text(p_pathology)} between pathologies and {p_text(p_extent)} between extents.",
    )
    page.figure(
        "short-axis", "Short axis of every node. Boxes span the quartiles and mark the median.", _size_figure(groups)
    )


@svg_figure
def _size_figure(groups: Mapping[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(WIDTH_INCHES, 3.2))
    axes = figure.add_axes((0.08, 0.15, 0.9, 0.78))
    scatter = np.random.default_rng(0)
    for place, sizes in enumerate(groups.values()):
        if len(sizes):
            across = place + scatter.uniform(-0.2, 0.2, len(sizes))
            axes.plot(across, sizes, ".", color=SHORT_AXIS_COLOUR, alpha=0.45, markeredgewidth=0)
            # Not `boxplot`, which loads pyplot and a window system.
            lower, median, upper = np.percentile(sizes, (25, 50, 75))
            axes.bar(place, upper - lower, 0.55, lower, fill=False, zorder=3)
            axes.hlines(median, place - 0.275, place + 0.275, color="black", linewidth=1, zorder=3)
    axes.set_xticks(range(len(groups)), [f"{name}\n({len(sizes)})" for name, sizes in groups.items()], fontsize=8)
    axes.set(ylabel="Short axis (mm)", xlim=(-0.5, len(groups) - 0.5), ylim=(0, None))
    return figure
