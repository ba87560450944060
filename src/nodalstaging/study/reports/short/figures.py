"""The short report's three figures, at the width of a printed page."""

from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from nodalstaging.core.pages.cells import counted
from nodalstaging.core.pages.figures import GREY, label
from nodalstaging.study.analysis.contrast import Contrast
from nodalstaging.study.analysis.findings import MeanRoc
from nodalstaging.study.analysis.flow import CallCounts, Flow
from nodalstaging.study.reports.colours import COLOUR_OF, NEUTRAL_COLOUR

_WIDTH_INCHES = 6.6
_STROKES = {"Unaided": ("--", "o"), "Aided": ("-", "s"), "Model": (":", "D")}


def flow_figure(flow: Flow, target: str, pair: str) -> Figure:
    """Draw the STARD diagram. `pair` is the noun for one reader's reading of one node."""
    readers = f"{flow.finished} finished, {flow.unfinished} unfinished, {flow.withdrawn} withdrawn"
    steps = [
        (
            f"{counted(flow.scans_entered, 'scan')} entered",
            [f"For practice: {flow.practice_scans:,}", f"Excluded by the coordinator: {flow.excluded_scans:,}"],
        ),
        (
            f"{counted(flow.scans, 'scan')} of {counted(flow.patients, 'patient')},\n"
            f"with {counted(flow.nodes_marked, 'node')}",
            [f"Nodes not matched to pathology: {flow.uncertain_nodes:,}"],
        ),
        (
            f"{counted(flow.nodes, 'node')} with pathology:\n"
            f"{flow.positives:,} with {target}, {flow.negatives:,} without",
            [],
        ),
        (
            f"{counted(flow.pairs_planned, pair)} planned for {counted(flow.readers, 'reader')}\n({readers})",
            [
                f"Not completed: {flow.pairs_unread:,}",
                f"By readers who are not analysed: {flow.pairs_of_other_readers:,}",
                f"'Cannot assess': {flow.pairs_unassessable:,}",
                *([f"Scored after the model was seen: {flow.pairs_unblinded:,}"] if flow.pairs_unblinded else []),
            ],
        ),
        (f"{counted(flow.pairs, pair)} analysed, by {counted(len(flow.analysed_readers), 'reader')}", []),
    ]
    figure = Figure(figsize=(_WIDTH_INCHES, 3.7))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(62, -4.5))
    axes.set_axis_off()
    for place, (text, left_out) in enumerate(steps):
        y = 10.5 * place
        _box(axes, 30, y, 50, 6.6, text)
        if place:
            _arrow(axes, (30, y - 7.2), (30, y - 3.3))
        if left_out:
            _box(axes, 80, y + 5, 37, 2.5 * len(left_out) + 1.6, "\n".join(left_out), GREY)
            _arrow(axes, (30, y + 5), (61.5, y + 5))
    boxes = [
        (name, text) for name, counts in flow.calls.items() for text in _call_texts(name.capitalize(), counts, target)
    ]
    width = 100 / len(boxes) if len(boxes) > 2 else 30
    centres = [width * (place + 0.5) for place in range(len(boxes))]
    axes.plot([30, 30, centres[0], centres[-1]], [45.3, 48, 48, 48], color=NEUTRAL_COLOUR, linewidth=0.8)
    for x, (name, text) in zip(centres, boxes, strict=True):
        _arrow(axes, (x, 48), (x, 51.5))
        _box(axes, x, 56.3, width - 1, 9.6, text, COLOUR_OF[name.capitalize()], size=7.5)
    return figure


def _call_texts(reading: str, counts: CallCounts, target: str) -> list[str]:
    return [
        f"{reading}, called {call}\n{present:,} with {target}\n{absent:,} without"
        for call, present, absent in (
            ("positive", counts.true_positives, counts.false_positives),
            ("negative", counts.false_negatives, counts.true_negatives),
        )
    ]


def _box(
    axes: Axes, x: float, y: float, width: float, height: float, text: str, edge: str = NEUTRAL_COLOUR, size: float = 8
) -> None:
    axes.add_artist(Rectangle((x - width / 2, y - height / 2), width, height, fill=False, edgecolor=edge, lw=0.9))
    axes.text(x, y, text, ha="center", va="center_baseline" if "\n" not in text else "center", fontsize=size)


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    style = {"arrowstyle": "-|>", "color": NEUTRAL_COLOUR, "lw": 0.8, "shrinkA": 0, "shrinkB": 0, "mutation_scale": 7}
    axes.annotate("", end, start, arrowprops=style)


def mean_roc_figure(curves: Mapping[str, MeanRoc]) -> Figure:
    """Draw the mean unaided and aided ROC curves and the model's, each with the point of its calls."""
    figure = Figure(figsize=(3.7, 3.4))
    axes = figure.add_axes((0.14, 0.13, 0.78, 0.85), xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    handles = []
    for name, each in curves.items():
        (dashes, marker), colour = _STROKES[name], COLOUR_OF[name]
        axes.plot(each.curve.false_positive_rate, each.curve.sensitivity, dashes, color=colour, linewidth=1.5)
        axes.plot(*each.point, marker, color=colour, markersize=6, markeredgecolor="white", zorder=3, clip_on=False)
        handles += axes.plot([], [], dashes, color=colour, marker=marker)
    axes.set(xlabel="False-positive rate (1 − specificity)", ylabel="Sensitivity")
    entries = [f"{name}, AUC {each.auc:.3f}" for name, each in curves.items()]
    axes.legend(handles, entries, loc="lower right", handlelength=3)
    return figure


def change_figure(panels: Mapping[str, Contrast], margins: Mapping[str, float | None]) -> Figure:
    """Draw each reader's difference and the mean, with intervals. Both mappings are keyed by a panel's title."""
    readers = list(dict.fromkeys(reader for each in panels.values() for reader in each.analysis.readers))
    names = [*(label(reader, 20) for reader in readers), "Mean"]
    left, tall = 0.2 + 0.07 * max(map(len, names)), min(0.21 * len(names), 3.0)
    height, slot = tall + 0.7, (_WIDTH_INCHES - left) / len(panels)
    figure = Figure(figsize=(_WIDTH_INCHES, height))
    for place, (title, contrast) in enumerate(panels.items()):
        box = ((left + place * slot) / _WIDTH_INCHES, 0.6 / height, (slot - 0.35) / _WIDTH_INCHES, tall / height)
        axes = figure.add_axes(box, ylim=(len(names) - 0.4, -0.6))
        axes.axvline(0, color=GREY, linewidth=0.8)
        if margin := margins[title]:
            axes.axvline(-margin, color=GREY, linewidth=0.8, linestyle="--")
        rows = {readers.index(reader): gap for reader, gap in contrast.reader_gaps.items()}
        for row, gap in (rows | {len(readers): contrast.gap}).items():
            is_mean = row == len(readers)
            colour = "black" if is_mean else NEUTRAL_COLOUR
            if gap.low is not None and gap.high is not None:
                axes.plot([gap.low, gap.high], [row, row], color=colour, linewidth=1.6 if is_mean else 0.9)
            axes.plot(gap.value, row, "D" if is_mean else "o", color=colour, markersize=5 if is_mean else 3.5)
        axes.set_yticks(*((range(len(names)), names) if place == 0 else ([], [])))
        axes.xaxis.set_major_locator(MaxNLocator(4))
        axes.tick_params(labelsize=8 if len(names) < 25 else 5, left=False)
        axes.set_xlabel(label(title, 26), fontsize=8.5)
        axes.spines["left"].set_visible(False)
    return figure
