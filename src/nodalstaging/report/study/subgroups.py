"""Results by node size, extent of ENE and scanner, and with the largest node standing in for its patient."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from nodalstaging.report.cells import counted
from nodalstaging.report.page import Page
from nodalstaging.report.readers.figures import dot_figure
from nodalstaging.report.readers.sentences import OVERALL
from nodalstaging.report.readers.tables import ONE_CLASS
from nodalstaging.report.study.data import MODEL, SAME_DATA, SHORT_AXIS, TARGETS, StudyData, extents_mm, target_heading
from nodalstaging.stats.cases import Cases
from nodalstaging.stats.estimate import Estimate
from nodalstaging.stats.mrmc import analyse
from nodalstaging.stats.roc import has_both_classes
from nodalstaging.stats.scan_groups import maker_groups, thickness_groups
from nodalstaging.study.protocol import Condition, Target

SHORT_AXIS_CUTS_MM = (10, 20, 30)
_PATIENT_LEVEL = "Patient's ENE"
_NOTES = {"extent": "Each group keeps every node without ENE, and leaves out the ENE that it does not name. "}


@dataclass(frozen=True)
class Subgroup:
    name: str
    cases: Cases
    members: np.ndarray
    scores: dict[Condition, np.ndarray]

    def only(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.members, values, np.nan)


def largest_nodes(data: StudyData) -> np.ndarray:
    """One node of each scan; none of a scan whose largest node has no certain pathology."""
    uncertain_mm: dict[str, float] = {}
    for node in data.results.uncertain_nodes:
        uncertain_mm[node.case] = max(node.short_axis_mm, uncertain_mm.get(node.case, 0))
    by_size = np.argsort(-data.short_axis_mm, kind="stable")
    largest = np.zeros(len(by_size), dtype=bool)
    largest[by_size[np.unique(data.scans[by_size], return_index=True)[1]]] = True
    return largest & (data.short_axis_mm >= [uncertain_mm.get(node.case, 0) for node in data.results.nodes])


def subgroups(data: StudyData, target: Target) -> dict[str, list[Subgroup]]:
    """Keyed by the table that each belongs in."""
    scans = [data.results.cases[scan] for scan in data.scans]
    ene, extent = data.truth[Target.ANY_ENE], extents_mm(data.results.nodes)
    by_size = {f"Short axis ≥ {cut} mm": data.short_axis_mm >= cut for cut in SHORT_AXIS_CUTS_MM}
    by_extent = {"Extent known": ~ene | ~np.isnan(extent)}
    if target is Target.ANY_ENE:
        by_extent["ENE under 1 mm"] = ~ene | (extent < 1)
        if np.any(ene & (extent == 1)):
            by_extent["ENE up to 1 mm"] = ~ene | (extent <= 1)
    by_thickness = thickness_groups([scan.slice_thickness_mm for scan in scans])
    masks = {
        "size": by_size | {"Largest node of each scan": largest_nodes(data)},
        "extent": by_extent,
        "slice thickness": {f"Slices {name.lower()}": members for name, members in by_thickness.items()},
        "scanner maker": {
            f"Maker: {name}": members for name, members in maker_groups([scan.maker for scan in scans]).items()
        },
    }
    return {
        kind: [Subgroup(name, data.cases(target), members, data.scores) for name, members in groups.items()]
        for kind, groups in masks.items()
    }


def patient_level(data: StudyData) -> Subgroup:
    """Each largest node carries its patient's ENE status, and the readers' impressions of its scan."""
    status = np.array([data.results.cases[scan].patient_ene for scan in data.scans], dtype=float)
    impressions = {condition: scores[:, data.scans] for condition, scores in data.impressions.items()}
    return Subgroup(
        _PATIENT_LEVEL, Cases(status == 1, data.patients), largest_nodes(data) & ~np.isnan(status), impressions
    )


def subgroup_exclusions(data: StudyData) -> list[str]:
    lines = []
    listed = {TARGETS[target]: list(chain(*subgroups(data, target).values())) for target in data.targets}
    listed[TARGETS[Target.ANY_ENE]].append(patient_level(data))
    for target, groups in listed.items():
        if lacking := [group.name for group in groups if not has_both_classes(group.cases.truth[group.members])]:
            lines.append(
                f"No AUC for {target} in these subgroups, which have one class or no node: {'; '.join(lacking)}."
            )
    largest = largest_nodes(data)
    if doubtful := len(np.unique(data.scans)) - int(largest.sum()):
        lines.append(
            f"Left out of the largest-node analyses: {counted(doubtful, 'scan')} whose largest node is uncertain."
        )
    if unknown := int(np.sum(largest & ~patient_level(data).members)):
        lines.append(f"Left out of the patient-level analysis: {counted(unknown, 'scan')} with no ENE status recorded.")
    return lines


def add_subgroups(page: Page, data: StudyData) -> None:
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
    columns += ["Sensitivity", "Specificity", "Accuracy"] + ["AUC of the aided score"] * data.aided
    rows = [[*row, ""][: len(columns)] for group in groups for row in _rows(data, group)]
    note += f"Readers are unaided{', but for the last column' * data.aided}. {SAME_DATA}"
    page.table(name, caption, columns, rows, note, grouped=1)


def _rows(data: StudyData, group: Subgroup) -> list[list[object]]:
    if not group.members.any():
        return [[group.name, "No nodes", 0, 0, "", "", "", "", ""]]
    cases = group.cases

    def area(scores: np.ndarray) -> Estimate | str:
        return cases.auc(scores) or ("no scores" if np.isnan(scores).all() else ONE_CLASS)

    def row(rater: str, scores: np.ndarray, calls: np.ndarray) -> list[object]:
        found = cases.accuracy(calls)
        shares = (share and share.value for share in (found.sensitivity, found.specificity, found.accuracy))
        whole = area(scores)
        return [
            group.name,
            rater,
            *cases.counts(scores),
            whole,
            whole if isinstance(whole, str) else area(calls),
            *shares,
        ]

    p_ene, size = group.only(data.p_ene), group.only(data.short_axis_mm)
    rows = [row(f"{MODEL}, frozen", p_ene, group.only(data.model_calls))]
    if has_both_classes(cases.truth[group.members]):
        rows += [
            row(f"{name}, Youden†", scores, cases.youden_calls(scores))
            for name, scores in ((MODEL, p_ene), (SHORT_AXIS, size))
        ]
    for place, reader in enumerate(data.readers):
        unaided, *aided = (group.only(scores[place]) for scores in group.scores.values())
        rows.append([*row(reader, unaided, data.calls(unaided)), *map(area, aided)])
    return rows


def _add_figure(page: Page, data: StudyData, target: Target, groups: list[Subgroup]) -> None:
    def readers_mean(group: Subgroup, condition: Condition) -> Estimate | None:
        analysis = analyse(data.ratings(target, {condition: group.only(data.scores[condition])}))
        return analysis.mean(0) if analysis else None

    dots = [[group.cases.auc(group.only(scores)) for group in groups] for scores in (data.p_ene, data.short_axis_mm)]
    dots += [[readers_mean(group, condition) for group in groups] for condition in data.scores]
    page.figure(
        f"subgroups-{target}",
        f"AUC for {TARGETS[target]} in each subgroup, with 95% intervals. In brackets: positive nodes of all nodes.",
        dot_figure(
            [f"{group.name} ({group.cases.truth[group.members].sum()} of {group.members.sum()})" for group in groups],
            [MODEL, SHORT_AXIS, *(f"{OVERALL}, {condition}" for condition in data.scores)],
            {"AUC of the score": dots},
        ),
    )
