"""From labelled nodes to a calibrated model file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from nodalstaging import __version__
from nodalstaging.core.errors import InputError
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.core.stats import roc
from nodalstaging.ene.dualnet import architecture
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.ene.dualnet.model_file import Model, write_model
from nodalstaging.ene.training.calibration_fit import (
    CalibrationFit,
    fit_calibration,
    fit_operating_points,
    has_ene,
    with_calibration,
)
from nodalstaging.ene.training.examples import Example, digest, load_examples
from nodalstaging.ene.training.labelled import MIXED_SCANS, LabelledCohort, having_seen, sample_counts, trained_scans
from nodalstaging.ene.training.loop import choose_device, fit, predict
from nodalstaging.ene.training.network import DualNet
from nodalstaging.ene.training.protocol import Epoch, TrainingSettings, flat_epochs, map_dropout_scale
from nodalstaging.ene.training.splitting import patient_folds

_TUNING_SET = "its tuning set"


@dataclass(frozen=True)
class TrainingRun:
    card: ModelCard
    history: Sequence[Epoch]
    device: str
    calibration: CalibrationFit | None
    why_uncalibrated: str

    @property
    def summary(self) -> list[str]:
        record = self.card.record["training"]
        return [
            f"Trained for {len(self.history)} epochs on the {self.device.upper()}; kept epoch {record['best_epoch']}.",
            self.card.accuracy,
            f"The model is {self.card.calibration_text}. {self.why_uncalibrated}".strip(),
            *(self.calibration.findings if self.calibration else ()),
        ]


def train_model(
    cohort: LabelledCohort,
    out: Path,
    work: Path,
    settings: TrainingSettings,
    *,
    start: Model | None = None,
    name: str | None = None,
    licence: str | None = None,
    progress: Progress = no_progress,
) -> TrainingRun:
    """Train a model into `out`. `work` keeps the cached inputs and a checkpoint, from which the same call resumes."""
    device = choose_device(settings.device)
    settings = _continuing(settings, start.card) if start else settings
    width = settings.width or 1.0
    examples = load_examples(cohort, work / "inputs", progress)
    if len({example.synthetic for example in examples}) > 1:
        raise InputError(MIXED_SCANS)
    training, tuning = split(examples, settings.seed, start.card if start else None)

    torch.manual_seed(settings.seed)
    network = DualNet(architecture.dualnet(width, settings.uses_hpv), map_dropout_scale(width), settings.box_alone)
    if start:
        network.load_weights(start.weights)
    same_run = replace(settings, width=width, most_epochs=1, device=""), start and start.card.sha256
    checkpoint = work / f"checkpoint-{digest(same_run, [source.key for source in cohort.scans])}.pt"
    try:
        history = fit(network.to(device), training, tuning, settings, checkpoint, progress)
    except torch.OutOfMemoryError as error:
        raise InputError("The GPU ran out of memory. Train with a smaller batch size or width.") from error

    logits = predict(network, tuning, settings.batch_size)[:, architecture.ENE]
    card = _card(name or out.stem, training, tuning, logits, history, replace(settings, width=width))
    card = having_seen(card, (each.fingerprint for each in training), (each.fingerprint for each in tuning))
    card = _descending_from(card, start.card) if start else replace(card, licence=licence or card.licence)
    try:
        calibration, why_not = fit_calibration(logits, [each.truth for each in tuning], _TUNING_SET), ""
        card = with_calibration(card, calibration)
    except InputError as refusal:  # hours of training are worth keeping without a temperature
        calibration, why_not = None, f"Its tuning set gave no temperature. {refusal}"
    card = write_model(Model(card, network.weights()), out, cohort.files)
    return TrainingRun(card, history, device.type, calibration, why_not)


def split(
    examples: Sequence[Example], seed: int, start: ModelCard | None = None
) -> tuple[list[Example], list[Example]]:
    """Four fifths to train and one to tune, stratified by label, with each patient on one side."""
    trained = trained_scans(start) if start else set()
    known = {each.truth.patient for each in examples if each.fingerprint in trained}
    fresh = [each for each in examples if each.truth.patient not in known]
    if not fresh:
        raise InputError("Every patient already trained the starting model, so none can tune it. Add new patients.")
    folds = patient_folds([each.truth for each in fresh], seed)
    for fold in np.unique(folds):
        patients = {each.truth.patient for each, its_fold in zip(fresh, folds, strict=True) if its_fold == fold}
        sides = [[each for each in examples if (each.truth.patient in patients) == tunes] for tunes in (False, True)]
        if all(roc.has_both_classes(has_ene([each.truth for each in side])) for side in sides):
            return sides[0], sides[1]
    raise InputError(
        "Training and tuning each need nodes with ENE and nodes without, from different patients. "
        "Add patients of the rarer kind."
    )


def _continuing(settings: TrainingSettings, start: ModelCard) -> TrainingSettings:
    if settings.width not in (None, start.width):
        raise InputError(f"The starting model has width {start.width:g}, which cannot change. Leave the width out.")
    return replace(settings, width=start.width, uses_hpv=settings.uses_hpv or start.uses_hpv)


def _card(
    name: str,
    training: Sequence[Example],
    tuning: Sequence[Example],
    logits: NDArray,
    history: Sequence[Epoch],
    settings: TrainingSettings,
) -> ModelCard:
    truths, synthetic = [each.truth for each in tuning], tuning[0].synthetic
    trained, tuned = sample_counts([each.truth for each in training]), sample_counts(truths)
    area = roc.auc(has_ene(truths), logits).value
    kind = "synthetic scans" if synthetic else "patients"
    points = fit_operating_points(logits, truths, _TUNING_SET)
    record = {
        "trained_on": trained,
        "tuned_on": tuned,
        "seed": settings.seed,
        "batch_size": settings.batch_size,
        "box_alone": settings.box_alone,
        "epochs": len(history),
        "best_epoch": len(history) - flat_epochs(history),
        "tuning_auc": area,
    }
    return ModelCard(
        name=name,
        origin=f"Trained by NodalStaging {__version__} on {trained['nodes']} nodes of {trained['patients']} {kind}.",
        licence="Not stated.",
        operating_points=points,
        operating_point=points[0].key,
        tested_on=DEMO_NOTICE if synthetic else "No independent test is recorded.",
        accuracy=(
            f"ENE AUC {area:.2f} on the {tuned['nodes']} tuning nodes of {tuned['patients']} {kind}. "
            "They also chose the epoch and the threshold, so expect less elsewhere."
        ),
        synthetic=synthetic,
        width=settings.width or 1.0,
        uses_hpv=settings.uses_hpv,
        record={"training": record},
    )


def _descending_from(card: ModelCard, start: ModelCard) -> ModelCard:
    card = replace(card, origin=f"{card.origin} It started from {start.name}: {start.origin}", licence=start.licence)
    return having_seen(card, trained_scans(start), start.seen_cases)
