"""Figures that several reports share, as SVG. Drawn without pyplot, so no window system is touched."""

import functools
import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ParamSpec

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from nodalstaging.core.pages.page import Svg
from nodalstaging.core.stats.calibration import Bins
from nodalstaging.core.stats.roc import RocCurve

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers and dashes carry over to grey print.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX<>"
GREY = "#8c959f"
_DASHES = ("-", "--", "-.", ":")
_PRINT_DPI = 600  # what journals ask of line art
_MOST_MARKED_POINTS = 12
_MOST_LEGEND_ENTRIES = 10
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "nodalstaging",
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.markersize": 4.5,
}

Arguments = ParamSpec("Arguments")


def svg_figure(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Svg]:
    """Make a function that builds a `Figure` give SVG in the reports' style, with no text read as mathematics."""

    @functools.wraps(draw)
    def as_svg(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Svg:
        out = io.StringIO()
        with _report_style():
            metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*args, **kwargs).savefig(out, format="svg", metadata=metadata)
        return Svg(out.getvalue()[out.getvalue().index("<svg") :])

    return as_svg


def png_for_print(draw: Callable[[], Figure]) -> tuple[bytes, float]:
    """Draw a figure in the reports' style as PNG, and give its width in inches too."""
    out = io.BytesIO()
    with _report_style():
        figure = draw()
        figure.savefig(out, format="png", dpi=_PRINT_DPI)
    return out.getvalue(), figure.get_figwidth()


@contextmanager
def _report_style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # In SVG the text stays text, and the browser has fonts that Matplotlib lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def printable(text: str) -> str:
    """Replace the control characters that XML forbids in users' text."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def label(text: str, width: int = 40) -> str:
    """Wrap users' text for a figure."""
    return textwrap.fill(printable(text), width, max_lines=2, placeholder="…")


def square_panels(titles: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Axes]]:
    """Unit squares with a diagonal, two to a row. Fixed margins draw twice as fast as a layout engine."""
    across, down = min(len(titles), 2), (len(titles) + 1) // 2
    figure = Figure(figsize=(4.2 * across, 4.2 * down))
    panels = []
    for place, title in enumerate(titles):
        left, bottom = (place % 2 + 0.14) / across, (down - 1 - place // 2 + 0.11) / down
        axes = figure.add_axes((left, bottom, 0.79 / across, 0.79 / down))
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle=":")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x_label, ylabel=y_label)
        axes.set_title(label(title, 50), y=1)
        panels.append(axes)
    return figure, panels


@svg_figure
def roc_figure(
    panels: Mapping[str, Mapping[str, RocCurve]], colours: Mapping[str, Sequence[str]] | None = None
) -> Figure:
    """Draw ROC curves, keyed by panel title and then by legend entry. A rating scale's few points are marked.

    `colours` gives, by panel title, a colour for each curve.
    """
    figure, squares = square_panels(list(panels), "False-positive rate (1 − specificity)", "Sensitivity")
    for axes, (title, curves) in zip(squares, panels.items(), strict=True):
        if colours and curves:
            axes.set_prop_cycle(color=colours[title])
        lines = []
        for place, curve in enumerate(curves.values()):
            coarse = len(curve.thresholds) <= _MOST_MARKED_POINTS
            lines += axes.plot(
                curve.false_positive_rate,
                curve.sensitivity,
                marker=MARKERS[place % len(MARKERS)] if coarse else "",
                markevery=slice(1, -1),
                linewidth=1.0 if coarse else 1.7,
                linestyle="-" if coarse else _DASHES[place % len(_DASHES)],
            )
        names = [label(name) for name in curves]
        if len(lines) > _MOST_LEGEND_ENTRIES:
            others = lines[_MOST_LEGEND_ENTRIES - 1 :]
            for line in others:
                line.set(color=GREY, marker="", linestyle="-", linewidth=0.5, zorder=1)
            names[_MOST_LEGEND_ENTRIES - 1 :] = [f"{len(others)} more"]
        if lines:
            axes.legend(lines[: len(names)], names, loc="lower right")
    return figure


@svg_figure
def reliability_figure(panels: Mapping[str, Mapping[str, Bins]], colours: Sequence[str] = COLOURS) -> Figure:
    """Draw reliability diagrams, keyed as `roc_figure` is. A dot's area grows with the cases in its bin."""
    figure, squares = square_panels(list(panels), "Predicted probability", "Observed share")
    for axes, series in zip(squares, panels.values(), strict=True):
        axes.set_prop_cycle(color=colours)
        lines = []
        for place, bins in enumerate(series.values()):
            marker = MARKERS[place % len(MARKERS)]
            lines += axes.plot(bins.predicted, bins.observed, linewidth=1.0, marker=marker, markersize=3)
            areas = 9 + 300 * bins.count / bins.count.sum()
            axes.scatter(bins.predicted, bins.observed, areas, lines[-1].get_color(), marker=marker, clip_on=False)
        axes.legend(lines, [label(name) for name in series], loc="best")
    return figure
