"""All readers together: aided against unaided reading, and the model against readers."""

import numpy as np

from nodalstaging.core.stats.mrmc import Mrmc, analyse
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.protocol import Comparison, Condition, Measure, Target

MEASURES = {Measure.AUC: "AUC of the score", Measure.SENSITIVITY: "Sensitivity", Measure.SPECIFICITY: "Specificity"}
CALL_AUC = "AUC of the call"

FIRST_TREATMENT = {Comparison.AIDED_VS_UNAIDED: "aided", Comparison.MODEL_VS_READERS: "model"}  # against unaided
# For each comparison that the design allows and each target, the analysis of each measure, keyed by its name.
Analyses = dict[Comparison, dict[Target, dict[str, Mrmc | None]]]


def compare(
    data: StudyData, comparison: Comparison, target: Target, readers: np.ndarray | None = None
) -> dict[str, Mrmc | None]:
    """Analyse each measure of one comparison."""
    unaided, name = data.scores[Condition.UNAIDED], FIRST_TREATMENT[comparison]
    if comparison is Comparison.MODEL_VS_READERS:
        first_scores, first_calls = data.p_ene, data.model_calls
    else:
        first_scores, first_calls = data.scores[Condition.AIDED], data.calls(data.scores[Condition.AIDED])
    scores = data.ratings(target, {name: first_scores, "unaided": unaided}, readers)
    calls = data.ratings(target, {name: first_calls, "unaided": data.calls(unaided)}, readers)
    return {
        MEASURES[Measure.AUC]: analyse(scores),
        CALL_AUC: analyse(calls),
        MEASURES[Measure.SENSITIVITY]: analyse(calls, "sensitivity"),
        MEASURES[Measure.SPECIFICITY]: analyse(calls, "specificity"),
    }


def compare_all(data: StudyData) -> Analyses:
    """Analyse every comparison that the design allows."""
    comparisons = list(Comparison) if data.aided else [Comparison.MODEL_VS_READERS]
    return {one: {target: compare(data, one, target) for target in data.targets} for one in comparisons}


def primary(data: StudyData, analyses: Analyses) -> Mrmc | None:
    """Pick the analysis of the primary endpoint."""
    endpoint = data.results.protocol.endpoint
    return analyses[endpoint.comparison][endpoint.target][MEASURES[endpoint.measure]]
