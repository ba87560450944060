"""Each reader of a table of ratings, one at a time."""

from nodalstaging.core.stats.accuracy import Accuracy
from nodalstaging.core.stats.ratings import Ratings, as_calls
from nodalstaging.core.stats.roc import RocCurve
from nodalstaging.study.analysis.raters import legend_curves


def _readings(ratings: Ratings) -> list[tuple[tuple[str, str], tuple[int, int]]]:
    return [
        ((reader, treatment), (row, column))
        for column, reader in enumerate(ratings.readers)
        for row, treatment in enumerate(ratings.treatments)
    ]


def curves_by_treatment(ratings: Ratings) -> dict[str, dict[str, RocCurve]]:
    """Give each reader's ROC curve under each treatment, keyed by its legend entry."""
    return {
        treatment: legend_curves(ratings.cases, zip(ratings.readers, scores, strict=True))
        for treatment, scores in zip(ratings.treatments, ratings.scores, strict=True)
    }


def reader_auc_rows(ratings: Ratings, positive_from: float | None) -> list[list[object]]:
    """Give each reader's cases, positives, AUC and, given a cut, the AUC of the call."""
    cases, sources = ratings.cases, [ratings] if positive_from is None else [ratings, ratings.calls(positive_from)]
    return [
        [*names, *cases.counts(ratings.scores[place]), *(cases.auc(source.scores[place]) for source in sources)]
        for names, place in _readings(ratings)
    ]


def reader_curves(ratings: Ratings) -> list[tuple[tuple[str, str], RocCurve | None]]:
    """Give the ROC curve of each reader and treatment."""
    return [(names, ratings.cases.curve(ratings.scores[place])) for names, place in _readings(ratings)]


def reader_accuracies(ratings: Ratings, positive_from: float) -> list[tuple[tuple[str, str], Accuracy]]:
    """Give the accuracy of each reader's calls under each treatment."""
    calls = as_calls(ratings.scores, positive_from)
    return [(names, ratings.cases.accuracy(calls[place])) for names, place in _readings(ratings)]
