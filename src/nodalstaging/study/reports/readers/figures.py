"""Figures with a row or a tile for each reader."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from nodalstaging.core.pages.cells import number_text
from nodalstaging.core.pages.figures import GREY, MARKERS, label, svg_figure
from nodalstaging.core.pages.page import Svg
from nodalstaging.core.stats.accuracy import Accuracy
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.study.analysis.contrast import Contrast, Contrasts
from nodalstaging.study.analysis.raters import confusion_cells
from nodalstaging.study.analysis.reading import OVERALL
from nodalstaging.study.reports.colours import NEUTRAL_COLOUR

WIDTH_INCHES = 8.4
_TILES_ACROSS = 6
_LEGEND_ACROSS = 4

# For each series, an estimate for each row.
Dots = Sequence[Sequence[Estimate | None]]


@svg_figure
def dot_figure(
    rows: Sequence[str], series: Mapping[str, str], panels: Mapping[str, Dots], joined: bool = False
) -> Figure:
    """Draw estimates from 0 to 1 with their intervals. `series` gives each its colour; `joined` links a row's dots."""
    names, legend_lines = [label(row) for row in rows], -(-len(series) // _LEGEND_ACROSS)
    left = 0.25 + 0.075 * max(len(line) for name in names for line in name.split("\n"))
    top, bottom, tall = 0.4 + 0.3 * legend_lines, 0.5, len(rows) * max(0.36, 0.11 * (len(series) + 1))
    height, slot = top + tall + bottom, (WIDTH_INCHES - left) / len(panels)
    figure = Figure(figsize=(WIDTH_INCHES, height))
    for place, (title, dots) in enumerate(panels.items()):
        box = ((left + place * slot) / WIDTH_INCHES, bottom / height, (slot - 0.3) / WIDTH_INCHES, tall / height)
        axes = figure.add_axes(box)
        handles = _draw_dots(axes, dots, list(series.values()), joined)
        axes.set(xlabel=title, ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(*((range(len(rows)), names) if place == 0 else ([], [])))
    figure.legend(
        handles,
        [label(name, 26) for name in series],
        loc="upper center",
        bbox_to_anchor=(0.5, 1 - 0.15 / height),
        ncols=_LEGEND_ACROSS,
    )
    return figure


def before_after_figure(readers: Sequence[str], contrasts: Contrasts, series: Mapping[int, tuple[str, str]]) -> Svg:
    """Draw each reader under each treatment. `series` gives a treatment's name and colour."""

    def dots(contrast: Contrast | None, treatment: int) -> list[Estimate | None]:
        if contrast is None:
            return [None] * (len(readers) + 1)
        analysis = contrast.analysis
        own = {reader: analysis.of_reader(place, treatment) for place, reader in enumerate(analysis.readers)}
        return [*map(own.get, readers), analysis.mean(treatment)]

    panels = {measure: [dots(each, treatment) for treatment in series] for measure, each in contrasts.items()}
    return dot_figure([*readers, OVERALL], dict(series.values()), panels, joined=True)


def _draw_dots(axes: Axes, dots: Dots, colours: Sequence[str], joined: bool) -> list[Line2D]:
    values, lows, highs = (
        np.array([[getattr(dot, part, None) for dot in line] for line in dots], dtype=float)
        for part in ("value", "low", "high")
    )
    count, rows = values.shape
    heights = np.arange(rows) + (np.arange(count)[:, None] - (count - 1) / 2) * 0.7 / count
    if joined:
        axes.plot(*_as_one_line(values, heights), color=GREY, linewidth=0.8)
    handles = []
    for place, colour in enumerate(colours):
        bars = _as_one_line(np.array([lows[place], highs[place]]), heights[[place, place]])
        axes.plot(*bars, color=colour, linewidth=1)
        fill = "white" if joined and place == 0 and count > 1 else colour
        marker = MARKERS[place % len(MARKERS)]
        handles += axes.plot(values[place], heights[place], marker, color=colour, markerfacecolor=fill)
    axes.hlines(np.arange(1, rows) - 0.5, 0, 1, color="#e1e4e8", linewidth=0.6, zorder=0)
    for row in np.flatnonzero(np.isnan(values).all(axis=0)).tolist():
        axes.text(0.5, row, "not estimable", color=GREY, ha="center", va="center", transform=axes.get_yaxis_transform())
    lowest = np.nanmin(np.r_[values.ravel(), lows.ravel(), 0.5])
    axes.set_xlim(np.floor(lowest * 10) / 10 - 0.02, 1.02)
    return handles


def _as_one_line(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column is a stroke. One line with gaps draws much faster than many lines."""
    gap = np.full(x.shape[1], np.nan)
    return np.vstack([x, gap]).T.ravel(), np.vstack([y, gap]).T.ravel()


@svg_figure
def confusion_figure(raters: Sequence[tuple[str, Accuracy]]) -> Figure:
    """Draw confusion matrices. Truth runs down and the call across; each percentage is of its row."""
    across, down = min(len(raters), _TILES_ACROSS), -(-len(raters) // _TILES_ACROSS)
    width, height = 1.2 + 2.3 * across, 0.3 + 3.3 * down
    figure = Figure(figsize=(width * 0.56, height * 0.56))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-1.2, width - 1.2), ylim=(height - 0.3, -0.3))
    axes.set_axis_off()
    centred = {"ha": "center", "va": "center", "fontsize": 8}
    for place, (name, found) in enumerate(raters):
        left, top = 2.3 * (place % across), 3.3 * (place // across) + 0.75
        axes.text(left + 1, top - 0.1, label(name, 18), ha="center", va="bottom", fontsize=8.5)
        for row, (kind, cells) in enumerate(zip(("No ENE", "ENE"), confusion_cells(found), strict=True)):
            axes.text(left + row + 0.5, top + 2.2, ("called no", "called yes")[row], centred, fontsize=7)
            if not left:
                axes.text(-0.1, top + row + 0.5, kind, centred, ha="right")
            for column, (count, share) in enumerate(cells):
                colour = to_rgba(NEUTRAL_COLOUR, 0.04 + 0.4 * (share or 0))
                axes.add_artist(Rectangle((left + column, top + row), 1, 1, facecolor=colour, edgecolor="white"))
                percent = number_text(share, ".0%")
                axes.text(left + column + 0.5, top + row + 0.5, f"{count}\n{percent}", centred)
    return figure
