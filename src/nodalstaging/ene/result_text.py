"""A scan's results in words, for pasting into a report."""

from collections.abc import Sequence

from nodalstaging.core.predictions.result import DEMO_NOTICE, OUT_OF_SCOPE, NodeResult


def largest_node(results: Sequence[NodeResult]) -> NodeResult:
    """Pick the node with the greatest short axis."""
    return max(results, key=lambda result: (result.short_axis_mm, result.volume_ml))


def scan_summary(results: Sequence[NodeResult]) -> str:
    """Sum up a scan's results."""
    largest, nodes = largest_node(results), "node" if len(results) == 1 else "nodes"
    return (
        f"{sum(result.ene_call for result in results)} of {len(results)} screened {nodes} called positive. "
        f"Largest: {largest.name} ({largest.short_axis_mm:.1f} mm), ENE probability {largest.probability_texts[0]}, "
        f"{'positive' if largest.ene_call else 'negative'}{f', {OUT_OF_SCOPE}' if largest.out_of_scope else ''}."
    )


def report_text(results: Sequence[NodeResult]) -> str:
    """Word the results for pasting into a report."""
    lines = []
    for result in results:
        lines += [result.summary, *(f"  Warning: {warning}" for warning in result.warnings if warning != DEMO_NOTICE)]
    if len(results) > 1:
        lines.append(scan_summary(results))
    lines += dict.fromkeys(
        f"Model: {result.model}, {result.calibration}. Threshold: {result.threshold_label}." for result in results
    )
    if any(result.demo_model for result in results):
        lines.append(DEMO_NOTICE)
    return "\n".join([*lines, "Research use only."])
