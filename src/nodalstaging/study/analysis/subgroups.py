"""Results in subgroups of nodes, and with the largest node standing in for its patient."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.stats.equal_terms import on_readers_scales
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.mrmc import analyse
from nodalstaging.core.stats.reference_standard import ReferenceStandard
from nodalstaging.core.stats.roc import has_both_classes
from nodalstaging.core.stats.scan_groups import maker_groups, thickness_groups
from nodalstaging.study.analysis.cohort_columns import cohort_column
from nodalstaging.study.analysis.comparisons import compared_scores
from nodalstaging.study.analysis.data import MODEL, SHORT_AXIS, StudyData, extents_mm
from nodalstaging.study.analysis.raters import ONE_CLASS
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Comparison, Condition, Target

SHORT_AXIS_CUTS_MM = (10, 20, 30)
FEW_POSITIVES = 10
_PATIENT_LEVEL = "Patient's ENE"


@dataclass(frozen=True)
class Subgroup:
    name: str
    cases: ReferenceStandard
    members: np.ndarray
    scores: dict[Condition, np.ndarray]

    @property
    def size(self) -> int:
        return int(self.members.sum())

    @property
    def positives(self) -> int:
        return int(self.cases.truth[self.members].sum())

    @property
    def few_positives(self) -> bool:
        return self.positives < FEW_POSITIVES

    def only(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.members, values, np.nan)


def largest_nodes(data: StudyData) -> np.ndarray:
    """Mark each scan's largest node; none of a scan whose largest node has no certain pathology."""
    uncertain_mm: dict[str, float] = {}
    for node in data.results.uncertain_nodes:
        uncertain_mm[node.case] = max(node.short_axis_mm, uncertain_mm.get(node.case, 0))
    by_size = np.argsort(-data.short_axis_mm, kind="stable")
    largest = np.zeros(len(by_size), dtype=bool)
    largest[by_size[np.unique(data.scans[by_size], return_index=True)[1]]] = True
    return largest & (data.short_axis_mm >= [uncertain_mm.get(node.case, 0) for node in data.results.nodes])


def subgroups(data: StudyData, target: Target) -> dict[str, list[Subgroup]]:
    """Form the subgroups, keyed by the table that each belongs in."""
    scans = [data.results.cases[scan] for scan in data.scans]
    ene, extent = data.truth[Target.ANY_ENE], extents_mm(data.results.nodes)
    by_size = {f"Short axis ≥ {cut} mm": data.short_axis_mm >= cut for cut in SHORT_AXIS_CUTS_MM}
    by_extent = {"Extent known": ~ene | ~np.isnan(extent)}
    if target is Target.ANY_ENE:
        by_extent["ENE under 1 mm"] = ~ene | (extent < 1)
        if np.any(ene & (extent == 1)):
            by_extent["ENE up to 1 mm"] = ~ene | (extent <= 1)
    by_thickness = thickness_groups([scan.slice_thickness_mm for scan in scans])
    metastatic = np.array([node.pathology is not Pathology.BENIGN for node in data.results.nodes])
    columns = (cohort_column(data.results.cases, name) for name in data.results.protocol.analysis.subgroup_columns)
    masks = {
        "pathology": {"Metastatic nodes only": metastatic},
        "size": by_size | {"Largest node of each scan": largest_nodes(data)},
        "extent": by_extent,
        "slice thickness": {f"Slices {name.lower()}": members for name, members in by_thickness.items()},
        "scanner maker": {
            f"Maker: {name}": members for name, members in maker_groups([scan.maker for scan in scans]).items()
        },
        "case-list column": {
            f"{column.name}: {name}": members[data.scans]
            for column in columns
            for name, members in column.groups.items()
        },
    }
    return {
        kind: [Subgroup(name, data.cases(target), members, data.scores) for name, members in groups.items()]
        for kind, groups in masks.items()
        if groups
    }


def patient_level(data: StudyData) -> Subgroup:
    """Give each largest node its patient's ENE status, and the readers' impressions of its scan."""
    status = np.array([data.results.cases[scan].patient_ene for scan in data.scans], dtype=float)
    impressions = {condition: scores[:, data.scans] for condition, scores in data.impressions.items()}
    return Subgroup(
        _PATIENT_LEVEL,
        ReferenceStandard(status == 1, data.patients),
        largest_nodes(data) & ~np.isnan(status),
        impressions,
    )


def subgroup_exclusions(data: StudyData) -> list[str]:
    """Word what the subgroup analyses had to leave out."""
    lines = []
    listed = {TARGETS[target]: list(chain(*subgroups(data, target).values())) for target in data.targets}
    listed[TARGETS[Target.ANY_ENE]].append(patient_level(data))
    for target, groups in listed.items():
        if lacking := [group.name for group in groups if not has_both_classes(group.cases.truth[group.members])]:
            lines.append(
                f"No AUC for {target} in these subgroups, which have one class or no node: {'; '.join(lacking)}."
            )
    largest = largest_nodes(data)
    if uncertain := len(np.unique(data.scans)) - int(largest.sum()):
        lines.append(
            f"Left out of the largest-node analyses: {counted(uncertain, 'scan')} whose largest node is uncertain."
        )
    if unknown := int(np.sum(largest & ~patient_level(data).members)):
        lines.append(f"Left out of the patient-level analysis: {counted(unknown, 'scan')} with no ENE status recorded.")
    return lines


def subgroup_rows(data: StudyData, group: Subgroup) -> list[list[object]]:
    """Give each rater's performance in one subgroup."""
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


def difference_rows(data: StudyData, target: Target, groups: list[Subgroup]) -> list[list[object]]:
    """Give each group's mean gain in AUC with the model or, with no aided reading, the model's lead over readers."""
    comparison = Comparison.AIDED_VS_UNAIDED if data.aided else Comparison.MODEL_VS_READERS
    scores, rows = compared_scores(data, comparison, target), list[list[object]]()
    for group in groups:
        within = scores.of_cases(group.members)
        analysis = analyse(within if data.aided else on_readers_scales(within)) if group.size else None
        gap = analysis and analysis.difference(0, 1)
        readers = len(analysis.readers) if analysis else None
        caution = "few positives" if group.few_positives else ""
        rows.append([group.name, readers, group.size, group.positives, gap, gap and gap.p, caution])
    return rows


def subgroup_aucs(data: StudyData, target: Target, groups: list[Subgroup]) -> list[list[Estimate | None]]:
    """Give each group's AUC for the model, for short axis, and for the mean reader in each condition."""

    def readers_mean(group: Subgroup, condition: Condition) -> Estimate | None:
        analysis = analyse(data.ratings(target, {condition: group.only(data.scores[condition])}))
        return analysis.mean(0) if analysis else None

    dots = [[group.cases.auc(group.only(scores)) for group in groups] for scores in (data.p_ene, data.short_axis_mm)]
    dots += [[readers_mean(group, condition) for group in groups] for condition in data.scores]
    return dots
