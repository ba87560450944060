"""A node's result, and the words and rows in which every interface shows it."""

import math
from dataclasses import dataclass, field, fields
from typing import Any

from nodalstaging.core.imaging.volume import Volume

DEMO_NOTICE = "Demo model: it has never seen a patient, and its numbers have no clinical meaning."

HEAT_MAP_LEGEND = "GradCAM, scaled to its peak and weighted by the node's ENE probability"
OUT_OF_SCOPE = "outside the model's tested range"
NO_HEAT = "The heat map is cold throughout this node."


@dataclass(frozen=True, kw_only=True, repr=False)
class NodeResult:
    """One model's result for one node. NaN and None stand for what was not computed, or not given to a reader."""

    name: str = ""
    p_metastasis: float = math.nan  # never calibrated
    p_ene_raw: float = math.nan
    p_ene: float
    calibrated: bool = False
    ene_call: bool
    threshold: float = math.nan  # on the scale of p_ene
    short_axis_mm: float = math.nan
    long_axis_mm: float = math.nan
    volume_ml: float = math.nan
    warnings: tuple[str, ...] = ()
    ene_logit: float = math.nan
    hpv: bool | None = None
    threshold_label: str = ""
    calibration: str = "uncalibrated"  # or the fit and its source
    model: str = ""
    model_sha256: str = ""
    demo_model: bool = False
    device: str = ""
    device_reason: str = ""
    side: str = ""  # right, left or midline, where the scan shows it
    level: str = ""  # the neck level, which only a reader sets
    out_of_scope: tuple[str, ...] = ()  # why the node lies outside what the model was tested on; also in `warnings`
    grid_flips: bool | None = None  # whether another position of the model's grid gives the other call
    heat_map: Volume | None = field(default=None, compare=False)  # 0 to p_ene, in patient space

    def __repr__(self) -> str:
        """Without the numbers, so that no traceback or log can show a blinded reader one."""
        return f"NodeResult({self.name!r})"

    def to_json(self) -> dict[str, Any]:
        """Everything but the heat map."""
        lists = {"warnings": list(self.warnings), "out_of_scope": list(self.out_of_scope)}
        return {key: getattr(self, key) for key in RESULT_COLUMNS} | lists

    def to_row(self) -> dict[str, Any]:
        return self.to_json() | {"warnings": " ".join(self.warnings), "out_of_scope": " ".join(self.out_of_scope)}

    @property
    def probability_texts(self) -> tuple[str, str]:
        return probability_texts(self.p_ene, self.threshold)

    @property
    def location(self) -> str:
        return ", ".join(filter(None, [self.side, self.level and f"level {self.level}"]))

    @property
    def summary(self) -> str:
        probability, threshold = self.probability_texts
        caveats = ["calibrated" if self.calibrated else "uncalibrated"]
        if self.demo_model:
            caveats.append("demo model")
        if self.out_of_scope:
            caveats.append(OUT_OF_SCOPE)
        location = f"Location: {self.location}. " if self.location else ""
        return (
            f"{self.name}: ENE probability {probability} ({', '.join(caveats)}), "
            f"called {'positive' if self.ene_call else 'negative'} at threshold {threshold}. {location}"
            f"Metastasis probability {short_of_certain(self.p_metastasis, 2)} (uncalibrated). "
            f"Short axis {self.short_axis_mm:.1f} mm, "
            f"long axis {self.long_axis_mm:.1f} mm, volume {self.volume_ml:.2f} ml."
        )


RESULT_COLUMNS = tuple(part.name for part in fields(NodeResult) if part.name != "heat_map")


def probability_texts(p_ene: float, threshold: float) -> tuple[str, str]:
    """The probability and the threshold, with as many digits as it takes to tell them apart."""
    digits = next((n for n in range(2, 7) if round(p_ene, n) != round(threshold, n)), 2)
    return short_of_certain(p_ene, digits), short_of_certain(threshold, digits)


def short_of_certain(probability: float, digits: int) -> str:
    """Write a probability so that rounding never makes it 0 or 1."""
    step = 10.0**-digits
    if 0 < round(probability, digits) < 1:
        return f"{probability:.{digits}f}"
    return f"<{step:.{digits}f}" if probability < 0.5 else f">{1 - step:.{digits}f}"
