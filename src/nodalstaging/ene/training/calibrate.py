"""Calibrates a model on a site's labelled nodes, into a new model file."""

from dataclasses import dataclass, replace
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.ene.dualnet.model_file import copy_model
from nodalstaging.ene.screener import Screener
from nodalstaging.ene.training.calibration_fit import (
    FITTED_POINTS,
    CalibrationFit,
    fit_calibration,
    fit_operating_points,
    with_calibration,
    with_operating_points,
)
from nodalstaging.ene.training.labelled import having_seen, read_labelled_cohort
from nodalstaging.ene.training.labelled_scores import score_cohort

_FEW_NODES_A_CLASS = 100
_SAMPLE = "the calibration sample"  # not the list's name, which would travel with the model and into packs


@dataclass(frozen=True)
class CalibrationRun:
    card: ModelCard  # of the new file
    fit: CalibrationFit
    notes: list[str]

    @property
    def summary(self) -> list[str]:
        return [
            f"The model is {self.card.calibration_text}.",
            *self.fit.findings,
            f"Threshold in use: {self.card.threshold:.3g}, {self.card.chosen_point.label}.",
            *self.notes,
            *([DEMO_NOTICE] if self.card.synthetic else []),
        ]


def calibrate_model(
    model_path: Path,
    manifest: Path,
    out: Path,
    *,
    scaling: str = "auto",
    operating_point: str | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
) -> CalibrationRun:
    """Write a calibrated copy with four more operating points. Unless one is chosen, its calls stay the same."""
    screener = Screener(model_path, device)
    keys = dict.fromkeys((*(point.key for point in screener.card.operating_points), *FITTED_POINTS))
    if operating_point and operating_point not in keys:
        raise InputError(f"There is no operating point '{operating_point}'. Choose one of: {', '.join(keys)}.")
    cohort = read_labelled_cohort(manifest, screener.card.uses_hpv)
    inputs = (model_path, *cohort.files)
    refuse_overwriting(out, inputs)
    scored = score_cohort(screener, cohort, progress)
    card = screener.card
    del screener

    fit = fit_calibration(scored.logits, scored.truths, _SAMPLE, scaling)
    card = with_operating_points(card, fit_operating_points(scored.logits, scored.truths, _SAMPLE))
    card = having_seen(with_calibration(card, fit), (), (node.fingerprint for node in scored.nodes))
    card = card.at_operating_point(operating_point or card.operating_point)
    notes = scored.notes
    if scored.synthetic and not card.synthetic:
        card = replace(card, synthetic=True)
        notes.append("The scans are synthetic, so the new file is marked as a demo model and is not for patients.")
    if min(fit.is_ene.sum(), (~fit.is_ene).sum()) < _FEW_NODES_A_CLASS:
        notes.append(f"With under {_FEW_NODES_A_CLASS} nodes of a class, the fit and the thresholds are imprecise.")
    return CalibrationRun(copy_model(model_path, lambda _old: card, out, inputs), fit, notes)
