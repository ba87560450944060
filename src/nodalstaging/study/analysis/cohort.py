"""Who and what was read: the scans and the nodes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.files.text import comparable
from nodalstaging.core.stats.scan_groups import NOT_RECORDED, maker_groups
from nodalstaging.core.stats.trends import rank_test
from nodalstaging.study.analysis.cohort_columns import CohortColumn, cohort_column
from nodalstaging.study.analysis.data import StudyData, extents_mm
from nodalstaging.study.analysis.reading import quartiles

_PATHOLOGY = {Pathology.BENIGN: "Benign", Pathology.METASTATIC: "Metastatic, no ENE", Pathology.ENE: "ENE"}
_SETTINGS = {"Pixel size (mm)": "pixel_mm", "Slice thickness (mm)": "slice_thickness_mm", "Tube voltage (kVp)": "kvp"}
_STATUS = {True: "ENE", False: "No ENE", None: NOT_RECORDED}


@dataclass(frozen=True)
class Characteristic:
    """An entry of a manuscript's first table: the quartiles of a measurement, counts in groups, or both."""

    name: str
    total: int
    counts: Mapping[str, int]
    quartiles: list[float | None] | None = None

    def share(self, group: str) -> float:
        return self.counts[group] / self.total


def characteristics(data: StudyData) -> tuple[list[Characteristic], list[Characteristic], list[Characteristic]]:
    """Describe the patients, the case list's further columns, and the scans and nodes."""
    scans, patients = data.results.cases, _patients_by_status(data)
    described = [
        Characteristic(column.name, len(scans), _sizes(column.groups))
        if column.numbers is None
        else _measured(column.name, column.numbers)
        for column in _columns(data)
    ]
    technical = [
        Characteristic("Scanner maker", len(scans), _sizes(maker_groups([scan.maker for scan in scans]))),
        _measured("Slice thickness, mm", np.array([scan.slice_thickness_mm for scan in scans], dtype=float)),
        Characteristic("Pathology of nodes", len(data.scans), _nodes_by_pathology(data)),
        _measured("Short axis of nodes, mm", data.short_axis_mm),
    ]
    return [Characteristic("Patients, by pathology", sum(patients.values()), patients)], described, technical


def count_rows(data: StudyData) -> list[list[object]]:
    """Count the patients, scans and nodes by each of their attributes."""
    scans, nodes = data.results.cases, data.results.nodes
    makers = maker_groups([scan.maker for scan in scans])
    thickness = sorted(round(scan.slice_thickness_mm or np.inf, 2) for scan in scans)
    counts = {
        "Patients, by ENE status": _patients_by_status(data),
        **{f"Scans, by {column.name}": _sizes(column.groups) for column in _columns(data)},
        "Scans, by maker": _sizes(makers),
        "Scans, by scanner model": _tally(scan.scanner_model for scan in scans),
        "Scans, by contrast agent": _tally(scan.contrast_agent for scan in scans),
        "Scans, by slice thickness": Counter(f"{mm:g} mm" if mm < np.inf else NOT_RECORDED for mm in thickness),
        "Scans, by nodes analysed": Counter(map(str, np.sort(np.bincount(data.scans, minlength=len(scans))))),
        "Nodes, by pathology": _nodes_by_pathology(data),
        "Nodes, by neck level": _tally(node.level for node in nodes),
    }
    return [
        [what, group, count, count / sum(groups.values())]
        for what, groups in counts.items()
        for group, count in groups.items()
    ]


def acquisition_rows(data: StudyData) -> list[list[object]]:
    """Describe the spread of each scanner setting."""
    rows = []
    for name, part in _SETTINGS.items():
        values = np.array([getattr(scan, part) for scan in data.results.cases], dtype=float)
        if len(values := values[~np.isnan(values)]):
            mode = Counter(values.round(2).tolist()).most_common(1)[0][0]
            spread = values.std(ddof=1) if len(values) > 1 else None
            rows.append([name, len(values), values.mean(), spread, np.median(values), mode, values.min(), values.max()])
        else:
            rows.append([name, 0, *[None] * 6])
    return rows


def node_sizes(data: StudyData) -> tuple[dict[str, np.ndarray], list[list[object]], tuple[float | None, ...]]:
    """Group the short axes by pathology and by extent, describe each group, and test both groupings."""
    nodes, sizes = data.results.nodes, data.short_axis_mm
    by_pathology = {name: np.array([node.pathology is kind for node in nodes]) for kind, name in _PATHOLOGY.items()}
    ene, extent = by_pathology["ENE"], extents_mm(nodes)
    by_extent = {
        "ENE up to 1 mm": ene & (extent <= 1),
        "ENE over 1 mm": ene & (extent > 1),
        "ENE, extent unknown": ene & np.isnan(extent),
    }
    groups = {name: sizes[members] for name, members in (by_pathology | by_extent).items()}
    rows: list[list[object]] = [
        [name, len(mm), *quartiles(mm), *((mm.min(), mm.max()) if len(mm) else (None, None))]
        for name, mm in groups.items()
    ]

    def p_value(masks: Mapping[str, np.ndarray]) -> float | None:
        members = np.array(list(masks.values()))
        kept = members.any(axis=0)
        return rank_test(sizes[kept], members.argmax(axis=0)[kept], data.patients[kept])

    return groups, rows, (p_value(by_pathology), p_value(by_extent))


def _columns(data: StudyData) -> list[CohortColumn]:
    return [cohort_column(data.results.cases, name) for name in data.results.protocol.analysis.cohort_columns]


def _measured(name: str, values: np.ndarray) -> Characteristic:
    known = values[~np.isnan(values)]
    unknown = {"No number recorded": len(values) - len(known)} if len(known) < len(values) else {}
    return Characteristic(name, len(values), unknown, quartiles(known) if len(known) else None)


def _patients_by_status(data: StudyData) -> dict[str, int]:
    return _tally({comparable(scan.patient): _STATUS[scan.patient_ene] for scan in data.results.cases}.values())


def _nodes_by_pathology(data: StudyData) -> dict[str, int]:
    return {name: sum(node.pathology is kind for node in data.results.nodes) for kind, name in _PATHOLOGY.items()}


def _sizes(groups: Mapping[str, np.ndarray]) -> dict[str, int]:
    return {name: int(members.sum()) for name, members in groups.items()}


def _tally(names: Iterable[str | None]) -> dict[str, int]:
    return dict(sorted(Counter(name or NOT_RECORDED for name in names).items()))
