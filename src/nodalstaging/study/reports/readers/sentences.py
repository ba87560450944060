"""Multi-reader results in plain sentences."""

from nodalstaging.core.pages.cells import counted, estimate_text, number_text, p_text
from nodalstaging.core.stats.mrmc import Mrmc
from nodalstaging.study.analysis.ratings_analysis import RatingsAnalysis

METHOD = "the Obuchowski-Rockette method with Hillis's degrees of freedom, which takes both readers and cases as random"


def result_sentences(analysis: Mrmc, measure: str, first: str, second: str) -> str:
    """Word a comparison. `first` and `second` complete 'The mean was 0.80 ...', as 'with the model' does."""
    gap = analysis.difference(0, 1)
    means = [number_text(analysis.mean(treatment).value, ".3f") for treatment in (0, 1)]
    if gap.p is None:
        verdict = "Nothing varied between readers or cases, so the difference cannot be tested."
    elif gap.p < 0.05:
        verdict = f"It was significantly {'higher' if gap.value > 0 else 'lower'} {first}."
    else:
        verdict = "The difference is not significant; that does not show that there is none."
    alone = " With one reader, this says nothing about other readers." if len(analysis.readers) == 1 else ""
    return (
        f"The mean {measure} was {means[0]} {first} and {means[1]} {second}, "
        f"a difference of {estimate_text(gap, '+.3f')}. {verdict}{alone}"
    )


def ratings_result(analysis: RatingsAnalysis) -> list[str]:
    """Word the main result."""
    ratings = analysis.ratings
    patients = len(set(ratings.patients.tolist()))
    lines = [
        f"{counted(len(ratings.readers), 'reader')} rated {counted(len(ratings.truth), 'case')}, "
        f"{ratings.truth.sum():,} of them positive, under {counted(len(ratings.treatments), 'treatment')}."
    ]
    if ratings.clustered:
        lines[0] += f" The cases come from {patients:,} patients, and intervals and tests allow for that."
    measures = {"AUC": analysis.auc, "sensitivity": analysis.sensitivity, "specificity": analysis.specificity}
    lines += [_measure_result(found, measure) for measure, found in measures.items() if found]
    if (analysis.auc.values.mean(axis=1) < 0.5).all():
        lines.append("The mean AUC is below 0.5. Check that a higher rating means positive, and that truth 1 does.")
    return lines


def _measure_result(analysis: Mrmc, measure: str) -> str:
    phrases = [f"under treatment '{treatment}'" for treatment in analysis.treatments]
    if len(phrases) == 2:
        return result_sentences(analysis, measure, *phrases)
    means = "; ".join(f"{estimate_text(analysis.mean(place), '.3f')} {phrase}" for place, phrase in enumerate(phrases))
    test = analysis.test()
    verdict = f" The test that all are equal gives F = {test.f:.2f} and {p_text(test.p)}." if test else ""
    return f"The mean {measure} was {means}.{verdict}"
