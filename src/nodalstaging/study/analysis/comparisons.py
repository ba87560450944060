"""All readers together: aided against unaided reading, and the model against readers."""

from dataclasses import replace

import numpy as np

from nodalstaging.core.stats.crossover import PeriodEffect, period_effect
from nodalstaging.core.stats.mrmc import analyse
from nodalstaging.core.stats.ratings import Ratings
from nodalstaging.study.analysis.contrast import (
    CALL_AUC,
    SCALED_AUC,
    SCORE_AUC,
    SENSITIVITY,
    SPECIFICITY,
    Contrasts,
    call_contrasts,
    contrast_of,
    equal_terms_contrasts,
)
from nodalstaging.study.analysis.data import StudyData, study_data
from nodalstaging.study.analysis.population import analysed_reads
from nodalstaging.study.analysis_plan import Population
from nodalstaging.study.protocol import Comparison, Condition, Design, Target

FIRST_TREATMENT = {Comparison.AIDED_VS_UNAIDED: "aided", Comparison.MODEL_VS_READERS: "model"}  # against unaided
AS_WRONG = "Unassessable reads counted as wrong"
_POPULATIONS = {Population.ALL_PAIRS: "All readers", Population.FINISHED: "Finished readers only"}
# For each comparison that the design allows, and each target.
Analyses = dict[Comparison, dict[Target, Contrasts]]


def comparisons_of(data: StudyData) -> list[Comparison]:
    """List the comparisons that the design allows, the primary one first."""
    allowed = list(Comparison) if data.aided else [Comparison.MODEL_VS_READERS]
    return sorted(allowed, key=lambda comparison: comparison is not data.results.protocol.endpoint.comparison)


def compared_scores(data: StudyData, comparison: Comparison, target: Target) -> Ratings:
    """Set the aided scores, or the model's, against the unaided ones."""
    first = data.p_ene if comparison is Comparison.MODEL_VS_READERS else data.scores[Condition.AIDED]
    return data.ratings(target, {FIRST_TREATMENT[comparison]: first, "unaided": data.scores[Condition.UNAIDED]})


def compare(data: StudyData, comparison: Comparison, target: Target) -> Contrasts:
    """Analyse each measure of one comparison."""
    scores, cut = compared_scores(data, comparison, target), data.results.protocol.scale.positive_from
    if comparison is Comparison.MODEL_VS_READERS:
        calls = data.ratings(target, {"model": data.model_calls, "unaided": data.calls(scores.scores[1])})
        return equal_terms_contrasts(scores, cut) | call_contrasts(calls, bare=(0,))
    calls = scores.calls(cut)
    return contrast_of(SCORE_AUC, analyse(scores)) | contrast_of(CALL_AUC, analyse(calls)) | call_contrasts(calls)


def compare_all(data: StudyData) -> Analyses:
    """Analyse every comparison that the design allows."""
    return {one: {target: compare(data, one, target) for target in data.targets} for one in comparisons_of(data)}


def measure_labels(comparison: Comparison) -> dict[str, str]:
    """Name the contrast that each of auc, sensitivity and specificity means as an endpoint."""
    auc = SCALED_AUC if comparison is Comparison.MODEL_VS_READERS else SCORE_AUC
    return {"auc": auc, "sensitivity": SENSITIVITY, "specificity": SPECIFICITY}


def by_measure(contrasts: Contrasts, comparison: Comparison) -> Contrasts:
    """Key the contrasts that can be an endpoint by auc, sensitivity and specificity."""
    return {measure: contrasts[label] for measure, label in measure_labels(comparison).items()}


def primary_of(data: StudyData, contrasts: Contrasts) -> Contrasts:
    """Pick the primary measure, or the two co-primary ones, from the primary comparison's contrasts."""
    protocol = data.results.protocol
    found = by_measure(contrasts, protocol.endpoint.comparison)
    return {measure: found[measure] for measure in protocol.analysis.primary_measures(protocol.endpoint.measure)}


def primary_variants(data: StudyData) -> dict[str, Contrasts]:
    """Repeat the primary analysis under each other rule for who and what counts, where that changes the reads."""
    results, variants = data.results, {}
    if any(mask.any() for mask in data.unassessable.values()):
        variants[AS_WRONG] = _unassessable_as_wrong(data)
    for population, name in _POPULATIONS.items():
        readers = {read.reader for read in analysed_reads(results, population)}
        if readers and readers != set(data.readers):
            variants[name] = study_data(results, data.by_patient, population)
    endpoint = results.protocol.endpoint
    return {
        name: primary_of(data, compare(each, endpoint.comparison, endpoint.target)) for name, each in variants.items()
    }


def period_effects(data: StudyData) -> dict[str, PeriodEffect]:
    """Estimate a crossover's period effect in each measure that enough reads allow."""
    if data.results.protocol.design is not Design.CROSSOVER:
        return {}
    scores = compared_scores(data, Comparison.AIDED_VS_UNAIDED, data.targets[0])
    calls = scores.calls(data.results.protocol.scale.positive_from)
    found = {
        "auc": period_effect(scores, data.aided_first),
        "sensitivity": period_effect(calls, data.aided_first, "sensitivity"),
        "specificity": period_effect(calls, data.aided_first, "specificity"),
    }
    return {measure: effect for measure, effect in found.items() if effect}


def _unassessable_as_wrong(data: StudyData) -> StudyData:
    points = data.results.protocol.scale.scores
    worst = np.where(data.truth[data.targets[0]], points[0], points[-1])
    return replace(data, scores={key: np.where(data.unassessable[key], worst, data.given[key]) for key in data.given})
