"""A model's discrimination, calibration and robustness on a labelled cohort."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from nodalstaging.core.errors import InputError
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.core.stats import roc
from nodalstaging.core.stats.calibration import Reliability, reliability
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.scan_groups import maker_groups, thickness_groups
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.ene.perturbations import PERTURBATIONS, REPEATS
from nodalstaging.ene.screener import Screener
from nodalstaging.ene.training.calibration_fit import has_ene
from nodalstaging.ene.training.labelled import LabelledCohort, sample_counts
from nodalstaging.ene.training.labelled_scores import ScoredCohort, score_cohort


@dataclass(frozen=True)
class Group:
    nodes: int
    ene: int
    auc: Estimate | None  # None where the group has one class


@dataclass(frozen=True)
class Repeat:
    auc: float
    calls_changed: int


@dataclass(frozen=True)
class Evaluation:
    card: ModelCard
    cohort: ScoredCohort

    @cached_property
    def is_ene(self) -> NDArray:
        return has_ene(self.cohort.truths)

    @cached_property
    def probabilities(self) -> NDArray:
        return np.array([self.card.probability(logit) for logit in self.cohort.logits])

    @cached_property
    def short_axes_mm(self) -> NDArray:
        return np.array([node.short_axis_mm for node in self.cohort.nodes])

    @cached_property
    def patients(self) -> NDArray:
        return np.array([truth.patient for truth in self.cohort.truths])

    @cached_property
    def auc(self) -> Estimate:
        return roc.auc(self.is_ene, self.cohort.logits, self.patients)

    @cached_property
    def short_axis_auc(self) -> Estimate:
        return roc.auc(self.is_ene, self.short_axes_mm, self.patients)

    @cached_property
    def gain_over_short_axis(self) -> Estimate:
        return roc.auc_difference(self.is_ene, self.cohort.logits, self.short_axes_mm, self.patients)

    @cached_property
    def reliability(self) -> Reliability:
        return reliability(self.is_ene, self.probabilities)

    @cached_property
    def raw_reliability(self) -> Reliability:
        return reliability(self.is_ene, expit(self.cohort.logits))

    @property
    def curves(self) -> tuple[roc.RocCurve, roc.RocCurve]:
        """Of the model, and of short axis."""
        return roc.roc_curve(self.is_ene, self.cohort.logits), roc.roc_curve(self.is_ene, self.short_axes_mm)

    @cached_property
    def robustness(self) -> dict[str, list[Repeat]]:
        calls = self._calls(self.cohort.logits)
        return {
            kind: [
                Repeat(roc.auc(self.is_ene, logits).value, int((self._calls(logits) != calls).sum()))
                for logits in np.transpose([node.perturbed[kind] for node in self.cohort.nodes])
            ]
            for kind in PERTURBATIONS
        }

    @cached_property
    def by_thickness(self) -> dict[str, Group]:
        return self._groups(thickness_groups([node.slice_mm for node in self.cohort.nodes]))

    @cached_property
    def by_maker(self) -> dict[str, Group]:
        return self._groups(maker_groups([node.maker for node in self.cohort.nodes]))

    @property
    def notes(self) -> list[str]:
        notes, seen = self.cohort.notes, set(self.card.seen_cases)
        if tuned := sum(node.fingerprint in seen for node in self.cohort.nodes):
            notes.append(f"Nodes that also calibrated the model, which flatters it: {tuned}. Test on other patients.")
        if self.cohort.synthetic:
            notes.append("The scans are synthetic: these figures say nothing about patients.")
        return [*notes, DEMO_NOTICE] if self.card.synthetic else notes

    def to_json(self) -> dict[str, Any]:
        calls = self._calls(self.cohort.logits)
        return {
            "model": self.card.name,
            "model_sha256": self.card.sha256,
            "demo_model": self.card.synthetic,
            **sample_counts(self.cohort.truths),
            "auc": asdict(self.auc),
            "short_axis_auc": asdict(self.short_axis_auc),
            "gain_over_short_axis": asdict(self.gain_over_short_axis),
            "sensitivity": float(calls[self.is_ene].mean()),
            "specificity": float(1 - calls[~self.is_ene].mean()),
            "calibrated": self.card.calibration is not None,
            "ece": self.reliability.ece,
            "raw_ece": self.raw_reliability.ece,
            "brier": self.reliability.brier,
            "robustness": {kind: [asdict(each) for each in repeats] for kind, repeats in self.robustness.items()},
            "by_slice_thickness": {name: asdict(group) for name, group in self.by_thickness.items()},
            "by_maker": {name: asdict(group) for name, group in self.by_maker.items()},
            "notes": self.notes,
        }

    def _calls(self, logits: NDArray) -> NDArray:
        return np.array([self.card.is_positive(logit) for logit in logits])

    def _groups(self, groups: Mapping[str, NDArray]) -> dict[str, Group]:
        def group(members: NDArray) -> Group:
            truth, logits = self.is_ene[members], self.cohort.logits[members]
            area = roc.auc(truth, logits, self.patients[members]) if roc.has_both_classes(truth) else None
            return Group(len(truth), int(truth.sum()), area)

        return {name: group(members) for name, members in groups.items()}


def evaluate_model(
    screener: Screener, cohort: LabelledCohort, repeats: int = REPEATS, seed: int = 0, progress: Progress = no_progress
) -> Evaluation:
    """Score and assess a cohort. `repeats` is of each perturbation; 0 leaves those experiments out."""
    if repeats < 0 or seed < 0:
        raise InputError("The repeats and the seed must be 0 or more.")
    evaluation = Evaluation(screener.card, score_cohort(screener, cohort, progress, repeats, seed))
    if not roc.has_both_classes(evaluation.is_ene):
        raise InputError("The cohort has one class. An evaluation needs nodes with ENE and nodes without.")
    return evaluation
