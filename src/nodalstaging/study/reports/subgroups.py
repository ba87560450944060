"""The report's section on subgroups."""

from itertools import chain

from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import (
    MODEL,
    SAME_DATA,
    SHORT_AXIS,
    TARGETS,
    StudyData,
    target_heading,
)
from nodalstaging.study.analysis.reading import OVERALL
from nodalstaging.study.analysis.subgroups import Subgroup, patient_level, subgroup_aucs, subgroup_rows, subgroups
from nodalstaging.study.protocol import Target
from nodalstaging.study.reports.readers.figures import dot_figure

_NOTES = {"extent": "Each group keeps every node without ENE, and leaves out the ENE that it does not name. "}


def add_subgroups(page: Page, data: StudyData) -> None:
    """Add each subgroup's figure and tables."""
    page.section("Subgroups")
    for target in data.targets:
        page.subsection(target_heading(target))
        by_kind = subgroups(data, target)
        _add_figure(page, data, target, list(chain(*by_kind.values())))
        for kind, groups in by_kind.items():
            caption = f"{target_heading(target)}, by {kind}."
            _add_table(page, data, f"{kind.replace(' ', '-')}-{target}", caption, groups, _NOTES.get(kind, ""))
    page.subsection("The largest node as a stand-in for the patient")
    _add_table(
        page,
        data,
        "patient-level",
        "ENE anywhere in the patient: the model on the scan's largest node, against readers' impressions of the scan.",
        [patient_level(data)],
        "The truth is the patient's status from pathology, which has no extent. A case is a scan. ",
    )


def _add_table(page: Page, data: StudyData, name: str, caption: str, groups: list[Subgroup], note: str) -> None:
    columns = ["Subgroup", "Rater", "Cases", "Positive", "AUC of the score", "AUC of the call"]
    columns += ["Sensitivity", "Specificity", "Accuracy"]
    if data.aided:
        columns.append("AUC of the aided score")
    rows = [[*row, ""][: len(columns)] for group in groups for row in subgroup_rows(data, group)]
    note += f"Readers are unaided{', but for the last column' if data.aided else ''}. {SAME_DATA}"
    page.table(name, caption, columns, rows, note, grouped=1)


def _add_figure(page: Page, data: StudyData, target: Target, groups: list[Subgroup]) -> None:
    page.figure(
        f"subgroups-{target}",
        f"AUC for {TARGETS[target]} in each subgroup, with 95% intervals. In brackets: positive nodes of all nodes.",
        dot_figure(
            [f"{group.name} ({group.cases.truth[group.members].sum()} of {group.members.sum()})" for group in groups],
            [MODEL, SHORT_AXIS, *(f"{OVERALL}, {condition}" for condition in data.scores)],
            {"AUC of the score": subgroup_aucs(data, target, groups)},
        ),
    )
