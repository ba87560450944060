"""The validation report's own figures."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from nodalstaging.core.pages.figures import GREY, MARKERS, label, square_panels, svg_figure
from nodalstaging.lung.calibration_measures import THRESHOLDS, DecisionCurve
from nodalstaging.lung.validation import Performance


@svg_figure
def calibration_figure(panels: Mapping[str, Mapping[str, Performance]]) -> Figure:
    """Draw observed against predicted by decile with intervals, keyed by panel title and then by legend entry."""
    figure, squares = square_panels(list(panels), "Predicted probability", "Observed share")
    for axes, series in zip(squares, panels.values(), strict=True):
        lines = []
        for place, result in enumerate(series.values()):
            assert result.deciles is not None
            predicted, shares = result.deciles.predicted, result.observed_by_decile
            lines += axes.plot(predicted, result.deciles.observed, linewidth=1.0, marker=MARKERS[place % len(MARKERS)])
            lows, highs = np.array([(each.low, each.high) for each in shares]).T
            axes.vlines(predicted, lows, highs, color=lines[-1].get_color(), linewidth=0.8, alpha=0.7)
        axes.legend(lines, [label(name) for name in series], loc="upper left")
    return figure


@svg_figure
def decision_figure(panels: Mapping[str, Mapping[str, DecisionCurve]]) -> Figure:
    """Draw decision curves, keyed as `calibration_figure` is."""
    figure = Figure(figsize=(4.2 * len(panels), 3.8))
    for place, (title, curves) in enumerate(panels.items()):
        axes = figure.add_axes(((place + 0.17) / len(panels), 0.12, 0.79 / len(panels), 0.8))
        lines = [axes.plot(THRESHOLDS, curve.of_model, linewidth=1.4)[0] for curve in curves.values()]
        of_all = next(iter(curves.values())).of_testing_all
        lines += axes.plot(THRESHOLDS, of_all, color=GREY, linewidth=1.0, linestyle="--")
        lines.append(axes.axhline(0, color="black", linewidth=0.8))
        top = max(of_all[0], 0.05) * 1.15
        axes.set(title=title, xlabel="Threshold probability", ylabel="Net benefit", ylim=(-top / 6, top))
        axes.legend(lines, [*map(label, curves), "EBUS for all", "EBUS for none"], loc="upper right")
    return figure
