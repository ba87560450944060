"""The report's section on subgroups."""

from itertools import chain

from nodalstaging.core.pages.cells import P_VALUE, Column
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import (
    MODEL,
    SAME_DATA,
    SHORT_AXIS,
    StudyData,
    target_heading,
    unknown_extent_note,
)
from nodalstaging.study.analysis.reading import OVERALL
from nodalstaging.study.analysis.subgroups import (
    FEW_POSITIVES,
    Subgroup,
    difference_rows,
    patient_level,
    subgroup_aucs,
    subgroup_rows,
    subgroups,
)
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Target
from nodalstaging.study.reports.colours import COLOUR_OF
from nodalstaging.study.reports.readers.figures import dot_figure

_NOTES = {"extent": "Each group keeps every node without ENE, and leaves out the ENE that it does not name. "}


def add_subgroups(page: Page, data: StudyData) -> None:
    """Add each subgroup's figure and tables."""
    page.section("Subgroups")
    for target in data.targets:
        page.subsection(target_heading(target))
        if note := unknown_extent_note(data, target):
            page.paragraph(note)
        by_kind = subgroups(data, target)
        every_group = list(chain(*by_kind.values()))
        _add_differences(page, data, target, every_group)
        _add_figure(page, data, target, every_group)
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
    if few := [group.name for group in groups if group.few_positives]:
        note += f" Fewer than {FEW_POSITIVES} positives: {'; '.join(few)}."
    page.table(name, caption, columns, rows, note, grouped=1)


def _add_differences(page: Page, data: StudyData, target: Target, groups: list[Subgroup]) -> None:
    subject = "aided minus unaided" if data.aided else "the model on each reader's scale minus the reader"
    page.table(
        f"subgroup-differences-{target}",
        f"Difference in mean AUC for {TARGETS[target]} in each subgroup: {subject}.",
        ["Subgroup", "Readers", "Nodes", "Positive", Column("Difference", "+.3f"), Column("p", P_VALUE), "Caution"],
        difference_rows(data, target, groups),
        f"With fewer than {FEW_POSITIVES} positive nodes, neither a difference nor its interval can be relied on. "
        "Subgroups are exploratory, and a difference between two of them is not tested.",
    )


def _add_figure(page: Page, data: StudyData, target: Target, groups: list[Subgroup]) -> None:
    series = {name: COLOUR_OF[name] for name in (MODEL, SHORT_AXIS)}
    series |= {f"{OVERALL}, {condition}": COLOUR_OF[condition.capitalize()] for condition in data.scores}
    page.figure(
        f"subgroups-{target}",
        f"AUC for {TARGETS[target]} in each subgroup, with 95% intervals. In brackets: positive nodes of all nodes. "
        f"‡ marks fewer than {FEW_POSITIVES} positive nodes.",
        dot_figure(
            [
                f"{group.name} ({group.positives} of {group.size}){' ‡' if group.few_positives else ''}"
                for group in groups
            ],
            series,
            {"AUC of the score": subgroup_aucs(data, target, groups)},
        ),
    )
