"""A node's result, and the words and rows in which every interface shows it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from nodalstaging.ene.card import DEMO_NOTICE

if TYPE_CHECKING:
    from nodalstaging.imaging.volume import Volume

HEAT_MAP_LEGEND = "GradCAM, scaled to its peak and weighted by the node's ENE probability"
NO_HEAT = "The heat map is cold throughout this node."


@dataclass(frozen=True)
class NodeResult:
    name: str
    p_metastasis: float  # never calibrated
    p_ene_raw: float
    p_ene: float
    calibrated: bool
    ene_call: bool
    threshold: float  # on the scale of p_ene
    short_axis_mm: float
    long_axis_mm: float
    volume_ml: float
    warnings: tuple[str, ...]
    ene_logit: float
    hpv: bool | None
    threshold_label: str
    calibration: str  # "uncalibrated", or the fit and its source
    model: str
    model_sha256: str
    demo_model: bool
    device: str
    device_reason: str
    heat_map: "Volume | None" = field(default=None, compare=False, repr=False)  # 0 to p_ene, in patient space

    def to_json(self) -> dict[str, Any]:
        """Everything but the heat map."""
        return {key: getattr(self, key) for key in RESULT_COLUMNS} | {"warnings": list(self.warnings)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "NodeResult":
        return replace(cls(**{key: stored[key] for key in RESULT_COLUMNS}), warnings=tuple(stored["warnings"]))

    def to_row(self) -> dict[str, Any]:
        return self.to_json() | {"warnings": " ".join(self.warnings)}

    @property
    def probability_texts(self) -> tuple[str, str]:
        return probability_texts(self.p_ene, self.threshold)

    @property
    def summary(self) -> str:
        probability, threshold = self.probability_texts
        return (
            f"{self.name}: ENE probability {probability} ({'calibrated' if self.calibrated else 'uncalibrated'}"
            f"{', demo model' if self.demo_model else ''}), "
            f"called {'positive' if self.ene_call else 'negative'} at threshold {threshold}. "
            f"Metastasis probability {_short_of_certain(self.p_metastasis, 2)} (uncalibrated). "
            f"Short axis {self.short_axis_mm:.1f} mm, "
            f"long axis {self.long_axis_mm:.1f} mm, volume {self.volume_ml:.2f} ml."
        )


RESULT_COLUMNS = tuple(part.name for part in fields(NodeResult) if part.name != "heat_map")


def probability_texts(p_ene: float, threshold: float) -> tuple[str, str]:
    """The probability and the threshold, with as many digits as it takes to tell them apart."""
    digits = next((n for n in range(2, 7) if round(p_ene, n) != round(threshold, n)), 2)
    return _short_of_certain(p_ene, digits), _short_of_certain(threshold, digits)


def _short_of_certain(probability: float, digits: int) -> str:
    step = 10.0**-digits
    if 0 < round(probability, digits) < 1:
        return f"{probability:.{digits}f}"
    return f"<{step:.{digits}f}" if probability < 0.5 else f">{1 - step:.{digits}f}"


def largest_node(results: Sequence[NodeResult]) -> NodeResult:
    return max(results, key=lambda result: (result.short_axis_mm, result.volume_ml))


def scan_summary(results: Sequence[NodeResult]) -> str:
    largest = largest_node(results)
    return (
        f"{sum(result.ene_call for result in results)} of {len(results)} screened nodes called positive. "
        f"Largest: {largest.name} ({largest.short_axis_mm:.1f} mm), ENE probability {largest.probability_texts[0]}, "
        f"{'positive' if largest.ene_call else 'negative'}."
    )


def report_text(results: Sequence[NodeResult]) -> str:
    """For pasting into a report."""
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
