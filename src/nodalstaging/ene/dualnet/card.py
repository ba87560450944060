"""What a model file says about itself."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.ene.dualnet import architecture

FORMAT_VERSION = 1
PREPROCESSING = {
    "orientation": "LPS",
    "grid_mm": list(architecture.GRID_MM),
    "dilation_voxels_in_plane": architecture.DILATION_VOXELS,
    "window_hu": list(architecture.WINDOW_HU),
    "background": architecture.BACKGROUND,
    "box_shape": list(architecture.BOX_SHAPE),
    "small_shape": list(architecture.SMALL_SHAPE),
}
WHOSE_ACCURACY = (
    "These figures are those of the authors' published weights, and NodalStaging cannot tell whether this file "
    "holds them."
)


def sigmoid(logit: float) -> float:
    """Turn a logit into a probability, without overflow."""
    small = math.exp(-abs(logit))
    return 1 / (1 + small) if logit >= 0 else small / (1 + small)


@dataclass(frozen=True)
class Calibration:
    """The probability is sigmoid(logit / temperature + intercept). Only Platt scaling has an intercept."""

    temperature: float
    source: str  # where the numbers come from: a citation, or the sample they were fitted on
    method: Literal["temperature", "platt"] = "temperature"
    intercept: float = 0.0

    def __post_init__(self) -> None:
        if not (0 < self.temperature < math.inf and math.isfinite(self.intercept)):
            raise InputError(f"The temperature must be a number above 0, not {self.temperature}. Check its source.")
        if not self.source.strip():
            raise InputError("A temperature needs its source. Say who fitted it, and on which patients.")


@dataclass(frozen=True)
class OperatingPoint:
    """A node is called positive when its raw ENE output is above the threshold."""

    key: str  # such as "youden" or "fpr10"
    label: str
    raw_threshold: float


@dataclass(frozen=True)
class ModelCard:
    name: str
    origin: str
    licence: str
    operating_points: tuple[OperatingPoint, ...]
    operating_point: str  # the key of the one in use
    calibration: Calibration | None = None
    tested_on: str = ""  # the population, in sentences for a reader
    accuracy: str = ""
    synthetic: bool = False  # trained on synthetic cases alone
    width: float = 1.0
    uses_hpv: bool = False
    seen_cases: tuple[str, ...] = ()  # scan_fingerprint of each scan that trained or calibrated the model
    record: dict[str, Any] = field(default_factory=dict)  # the training and calibration samples, as plain JSON
    preprocessing: dict[str, Any] = field(default_factory=PREPROCESSING.copy)
    format_version: int = FORMAT_VERSION
    sha256: str = ""  # of the weights and the rest of the card; set when the file is written

    @property
    def chosen_point(self) -> OperatingPoint:
        for point in self.operating_points:
            if point.key == self.operating_point:
                return point
        keys = ", ".join(point.key for point in self.operating_points)
        raise InputError(f"The model has no operating point '{self.operating_point}'. Choose one of: {keys}.")

    @property
    def threshold(self) -> float:
        """The chosen threshold on the same scale as the probability."""
        raw = self.chosen_point.raw_threshold
        return self.probability(math.log(raw / (1 - raw))) if self.calibration and 0 < raw < 1 else raw

    @property
    def calibration_text(self) -> str:
        if self.calibration is None:
            return "uncalibrated"
        fit = self.calibration
        shift = f", intercept {fit.intercept:.3g}" if fit.method == "platt" else ""
        return f"calibrated with temperature {fit.temperature:.3g}{shift} ({fit.source})"

    @property
    def accuracy_text(self) -> str:
        """Release 0.1.0 stored the published figures without saying whose they are."""
        return f"{WHOSE_ACCURACY} {self.accuracy}" if self.accuracy.startswith("Published AUC") else self.accuracy

    def probability(self, ene_logit: float) -> float:
        fit = self.calibration
        return sigmoid(ene_logit / fit.temperature + fit.intercept if fit else ene_logit)

    def is_positive(self, ene_logit: float) -> bool:
        """Decided on the raw output, so that calibration never changes a call."""
        return sigmoid(ene_logit) > self.chosen_point.raw_threshold

    def at_operating_point(self, key: str) -> "ModelCard":
        return replace(self, operating_point=replace(self, operating_point=key).chosen_point.key)

    def describe(self) -> dict[str, Any]:
        """The card for users and their scripts."""
        return asdict(self) | {
            "calibrated": self.calibration is not None,
            "threshold": self.threshold,
            "raw_threshold": self.chosen_point.raw_threshold,
            "seen_cases": len(self.seen_cases),
        }

    def description(self) -> str:
        facts = {
            "Name": self.name,
            "Note": DEMO_NOTICE if self.synthetic else "",
            "Origin": self.origin,
            "Licence": self.licence,
            "ENE probability": self.calibration_text,
            "Threshold": f"{self.threshold:.3g}, {self.chosen_point.label}",
            "Operating points": ", ".join(point.key for point in self.operating_points),
            "Needs": "the patient's HPV/p16 status" if self.uses_hpv else "",
            "Tested on": self.tested_on,
            "Accuracy": self.accuracy_text,
            "Checksum": f"{self.sha256} (format {self.format_version})",
        }
        return "\n".join(f"{label}: {text}" for label, text in facts.items() if text)

    def to_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "ModelCard":
        stored = json.loads(text)
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError("The model was made by a newer NodalStaging. Update NodalStaging to use it.")
        return load_record(cls, stored)
