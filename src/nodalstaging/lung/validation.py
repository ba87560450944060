"""A model's discrimination and calibration against EBUS, by the rules of the 2021 appendix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.stats.calibration import Bins, HosmerLemeshow, brier_score, hosmer_lemeshow, quantile_bins
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.roc import RocCurve, auc, has_both_classes, roc_curve
from nodalstaging.lung.calibration_measures import (
    DecisionCurve,
    calibration_intercept,
    calibration_slope,
    decision_curve,
    observed_over_expected,
    observed_shares,
)
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.outcomes import CLASSES, Outcomes

FEWEST_FOR_DISCRIMINATION = 50
FEWEST_FOR_CALIBRATION = 100


@dataclass(frozen=True)
class Performance:
    """For one endpoint. What the number of patients does not allow is None."""

    patients: int
    events: int
    auc: Estimate | None = None
    mean_predicted: float | None = None
    brier: float | None = None
    hosmer_lemeshow: HosmerLemeshow | None = None
    deciles: Bins | None = None
    curve: RocCurve | None = None
    observed_by_decile: Sequence[Estimate] = ()
    intercept: Estimate | None = None  # at slope 1
    slope: Estimate | None = None
    observed_over_expected: Estimate | None = None
    decision_curve: DecisionCurve | None = None

    @property
    def observed(self) -> float:
        return self.events / self.patients


def performance(model: StagingModel, endpoint: str, outcomes: Outcomes) -> Performance:
    """Assess a model on one endpoint, as far as the number of patients allows."""
    truth = outcomes.truth(endpoint)
    counts = len(truth), int(truth.sum())
    if len(truth) < FEWEST_FOR_DISCRIMINATION:
        return Performance(*counts)
    predicted = model.formulas[endpoint].probability(outcomes.terms)
    area, curve = (auc(truth, predicted), roc_curve(truth, predicted)) if has_both_classes(truth) else (None, None)
    if len(truth) < FEWEST_FOR_CALIBRATION:
        return Performance(*counts, area, curve=curve)
    fitted = 2 if model.fitted_on and model.fitted_on == outcomes.fingerprint else 0
    logits, deciles = model.formulas[endpoint].logit(outcomes.terms), quantile_bins(truth, predicted)
    return Performance(
        *counts,
        area,
        float(predicted.mean()),
        brier_score(truth, predicted),
        hosmer_lemeshow(truth, predicted, fitted),
        deciles,
        curve,
        observed_shares(deciles),
        calibration_intercept(truth, logits),
        calibration_slope(truth, logits),
        observed_over_expected(truth, predicted),
        decision_curve(truth, predicted),
    )


def three_class_brier(model: StagingModel, outcomes: Outcomes) -> float | None:
    """Sum the Brier score over N0, N1 and N2|3, as the appendix gives HOMER's."""
    predicted = model.predict(outcomes.terms)
    if len(predicted) < len(CLASSES) or "n123" not in outcomes.endpoints or len(outcomes) < FEWEST_FOR_CALIBRATION:
        return None
    return float(np.sum([brier_score(outcomes.found == place, p) for place, p in enumerate(predicted.values())]))


# By endpoint, then by the model's label.
Results = dict[str, dict[str, Performance]]


def overall_performance(models: Sequence[StagingModel], outcomes: Outcomes) -> Results:
    """Assess each model on each endpoint that it has."""
    return {
        endpoint: {
            model.label: performance(model, endpoint, outcomes) for model in models if endpoint in model.formulas
        }
        for endpoint in outcomes.endpoints
    }
