"""Multi-reader results in plain sentences."""

from nodalstaging.core.pages.cells import counted, estimate_text, number_text, p_text
from nodalstaging.study.analysis.contrast import Contrast, plan_is_met
from nodalstaging.study.analysis.ratings_analysis import RatingsAnalysis
from nodalstaging.study.analysis_plan import AnalysisPlan
from nodalstaging.study.planning import measure_name

METHOD = "the Obuchowski-Rockette method with Hillis's degrees of freedom, which takes both readers and cases as random"
_ON_EQUAL_TERMS = {
    "auc": "AUC on each reader's scale",
    "sensitivity": "sensitivity at each reader's specificity",
    "specificity": "specificity at each reader's sensitivity",
}


def result_sentences(
    contrast: Contrast, measure: str, first: str, second: str, margin: float | None, basis: str
) -> str:
    """Word a comparison over `basis`. `first` and `second` follow each mean, as 'with the model' does."""
    gap, means = contrast.gap, [number_text(mean, ".3f") for mean in contrast.mean_values]
    if gap.p is None:
        verdict = "Nothing varied between readers or cases, so the difference cannot be tested."
    elif margin is not None:
        outcome = "was shown" if contrast.succeeds(margin) else "was not shown"
        verdict = (
            f"Non-inferiority within {margin:g} {outcome} (one-sided {p_text(contrast.non_inferiority_p(margin))})."
        )
    elif contrast.significant:
        verdict = f"It was significantly {'higher' if gap.value > 0 else 'lower'} {first}."
    else:
        verdict = "The difference is not significant; that does not show that there is none."
    alone = " With one reader, this says nothing about other readers." if len(contrast.analysis.readers) == 1 else ""
    return (
        f"Over {basis}, the mean {measure} was {means[0]} {first} and {means[1]} {second}, "
        f"a difference of {estimate_text(gap, '+.3f')}. {verdict}{alone}"
    )


def ratings_result(analysis: RatingsAnalysis, plan: AnalysisPlan) -> list[str]:
    """Word the main result."""
    ratings, treatments = analysis.ratings, len(analysis.of_readers.treatments)
    under = f", under {treatments} treatments" if treatments > 1 else ""
    lines = [
        f"{counted(len(ratings.readers), 'reader')} rated {counted(len(ratings.truth), 'case')}, "
        f"{analysis.positives:,} of them positive{under}.",
        f"The readers' ratings take {analysis.scale}.",
    ]
    if ratings.clustered:
        lines[0] += (
            f" The cases come from {counted(analysis.patients, 'patient')}, and intervals and tests allow for that."
        )
    if model := analysis.model_auc:
        lines.append(
            f"The model '{ratings.treatments[0]}' had an AUC of {estimate_text(model, '.3f')}. A finer scale has a "
            "larger AUC for the same skill, so it is compared with the readers on their own terms."
        )
    contrasts = analysis.contrasts(*analysis.pairs[0]) if analysis.pairs else analysis.measures
    lines += [_measure_result(analysis, each, name, plan.margin_of(name)) for name, each in contrasts.items() if each]
    if plan.co_primary:
        verdict = "are met" if plan_is_met(contrasts, plan, "auc") else "are not met"
        lines.append(f"The co-primary endpoints, sensitivity and specificity, must both succeed, and {verdict}.")
    if analysis.looks_reversed:
        lines.append("The mean AUC is below 0.5. Check that a higher rating means positive, and that truth 1 does.")
    return lines


def _measure_result(whole: RatingsAnalysis, contrast: Contrast, measure: str, margin: float | None) -> str:
    analysis = contrast.analysis
    basis = f"{counted(len(analysis.readers), 'reader')} and {counted(analysis.cases, 'case')}"
    if whole.standalone:
        return result_sentences(contrast, _ON_EQUAL_TERMS[measure], "for the model", "for the readers", margin, basis)
    name, phrases = measure_name(measure), [f" under treatment '{treatment}'" for treatment in analysis.treatments]
    if len(phrases) == 2:
        sides = (phrases[side].strip() for side in (contrast.first, contrast.second))
        return result_sentences(contrast, name, next(sides), next(sides), margin, basis)
    means = "; ".join(
        estimate_text(analysis.mean(place), ".3f") + (phrase if len(phrases) > 1 else "")
        for place, phrase in enumerate(phrases)
    )
    test = analysis.test()
    verdict = f" The test that all are equal gives F = {test.f:.2f} and {p_text(test.p)}." if test else ""
    return f"Over {basis}, the mean {name} was {means}.{verdict}"
