"""Who and what was read: the scans and the nodes."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.figure import Figure

from nodalstaging.report.cells import Column, p_text
from nodalstaging.report.figures import COLOURS, svg_figure
from nodalstaging.report.page import Page
from nodalstaging.report.readers.figures import WIDTH_INCHES
from nodalstaging.report.study.data import StudyData, extents_mm
from nodalstaging.report.study.reading import quartiles
from nodalstaging.stats.scan_groups import NOT_RECORDED, maker_groups
from nodalstaging.stats.trends import rank_test
from nodalstaging.study.results import Pathology

_PATHOLOGY = {Pathology.BENIGN: "Benign", Pathology.METASTATIC: "Metastatic, no ENE", Pathology.ENE: "ENE"}
_SETTINGS = {"Pixel size (mm)": "pixel_mm", "Slice thickness (mm)": "slice_thickness_mm", "Tube voltage (kVp)": "kvp"}
_STATUS = {True: "ENE", False: "No ENE", None: NOT_RECORDED}


def add_cohort(page: Page, data: StudyData) -> None:
    page.section("The cohort")
    _add_counts(page, data)
    _add_acquisition(page, data)
    _add_sizes(page, data)


def _add_counts(page: Page, data: StudyData) -> None:
    scans, nodes = data.results.cases, data.results.nodes
    makers = maker_groups([scan.maker for scan in scans])
    thickness = sorted(round(scan.slice_thickness_mm or np.inf, 2) for scan in scans)
    counts = {
        "Patients, by ENE status": _tally({scan.patient: _STATUS[scan.patient_ene] for scan in scans}.values()),
        "Scans, by maker": {maker: int(members.sum()) for maker, members in makers.items()},
        "Scans, by scanner model": _tally(scan.scanner_model for scan in scans),
        "Scans, by contrast agent": _tally(scan.contrast_agent for scan in scans),
        "Scans, by slice thickness": Counter(f"{mm:g} mm" if mm < np.inf else NOT_RECORDED for mm in thickness),
        "Scans, by nodes analysed": Counter(map(str, np.sort(np.bincount(data.scans, minlength=len(scans))))),
        "Nodes, by pathology": {
            name: sum(node.pathology is kind for node in nodes) for kind, name in _PATHOLOGY.items()
        },
        "Nodes, by neck level": _tally(node.level for node in nodes),
    }
    rows = [
        [what, group, count, count / sum(groups.values())]
        for what, groups in counts.items()
        for group, count in groups.items()
    ]
    page.table(
        "cohort", "Patients, scans and nodes.", ["Counted", "Group", "Number", Column("Share", ".1%")], rows, grouped=1
    )


def _tally(names: Iterable[str | None]) -> dict[str, int]:
    return dict(sorted(Counter(name or NOT_RECORDED for name in names).items()))


def _add_acquisition(page: Page, data: StudyData) -> None:
    rows = []
    for name, part in _SETTINGS.items():
        values = np.array([getattr(scan, part) for scan in data.results.cases], dtype=float)
        if len(values := values[~np.isnan(values)]):
            mode = Counter(values.round(2).tolist()).most_common(1)[0][0]
            spread = values.std(ddof=1) if len(values) > 1 else None
            rows.append([name, len(values), values.mean(), spread, np.median(values), mode, values.min(), values.max()])
        else:
            rows.append([name, 0, *[None] * 6])
    columns = ["Setting", "Scans recorded", "Mean", "SD", "Median", "Mode", "Least", "Most"]
    page.table("acquisition", "How the scans were acquired.", columns, rows)


def _add_sizes(page: Page, data: StudyData) -> None:
    nodes, sizes = data.results.nodes, data.short_axis_mm
    by_pathology = {name: np.array([node.pathology is kind for node in nodes]) for kind, name in _PATHOLOGY.items()}
    ene, extent = by_pathology["ENE"], extents_mm(nodes)
    by_extent = {
        "ENE up to 1 mm": ene & (extent <= 1),
        "ENE over 1 mm": ene & (extent > 1),
        "ENE, extent unknown": ene & np.isnan(extent),
    }
    groups = {name: sizes[members] for name, members in (by_pathology | by_extent).items()}
    rows = [
        [name, len(mm), *quartiles(mm), *((mm.min(), mm.max()) if len(mm) else (None, None))]
        for name, mm in groups.items()
    ]

    def p_value(masks: Mapping[str, np.ndarray]) -> str:
        members = np.array(list(masks.values()))
        kept = members.any(axis=0)
        return p_text(rank_test(sizes[kept], members.argmax(axis=0)[kept], data.patients[kept]))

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
            *(Column(name, ".1f") for name in ("Median", "Lower quartile", "Upper quartile", "Least", "Most")),
        ],
        rows,
        f"{test} gives {p_value(by_pathology)} between pathologies and {p_value(by_extent)} between extents.",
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
            axes.plot(across, sizes, ".", color=COLOURS[min(place, 2)], alpha=0.45, markeredgewidth=0)
            axes.boxplot(
                sizes,
                positions=[place],
                widths=0.55,
                whis=0,
                showcaps=False,
                showfliers=False,
                medianprops={"color": "black"},
                manage_ticks=False,
            )
    axes.set_xticks(range(len(groups)), [f"{name}\n({len(sizes)})" for name, sizes in groups.items()], fontsize=8)
    axes.set(ylabel="Short axis (mm)", xlim=(-0.5, len(groups) - 0.5), ylim=(0, None))
    return figure
