"""Tables of each rater's accuracy, and of agreement between readers."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from nodalstaging.report.cells import Column
from nodalstaging.report.page import Page
from nodalstaging.stats.accuracy import Accuracy
from nodalstaging.stats.agreement import cohen_kappa, fleiss_kappa
from nodalstaging.stats.estimate import SIGNED_UNIT, Estimate, Jackknifed
from nodalstaging.stats.ratings import Ratings
from nodalstaging.stats.roc import RocCurve

PARTIAL_LIMITS = (0.5, 0.4, 0.3, 0.2, 0.1)
ONE_CLASS = "one class only"


def accuracy_tables(
    page: Page,
    name: str,
    subject: str,
    labels: Sequence[str | Column],
    rows: Sequence[tuple[Sequence[object], Accuracy]],
    note: str,
) -> None:
    """Each row starts with a cell for each of `labels`. `subject` ends the captions."""
    measures = ["Sensitivity", "Specificity", "Accuracy", "F1", "PPV", "NPV"]
    page.table(
        f"accuracy-{name}",
        f"Accuracy of the calls{subject}.",
        [*labels, *measures],
        [[*start, of.sensitivity, of.specificity, of.accuracy, of.f1, of.ppv, of.npv] for start, of in rows],
        note,
        grouped=1,
    )
    page.table(
        f"confusion-{name}",
        f"Confusion matrices{subject}.",
        [*labels, "True positives", "False negatives", "False positives", "True negatives"],
        [[*start, of.true_positives, of.false_negatives, of.false_positives, of.true_negatives] for start, of in rows],
        note,
        grouped=1,
    )


def partial_area_table(
    page: Page, name: str, subject: str, labels: Sequence[str], rows: Sequence[tuple[Sequence[object], RocCurve | None]]
) -> None:
    page.table(
        f"partial-auc-{name}",
        f"Standardised partial AUC{subject}, up to each false-positive rate.",
        [*labels, *(f"Up to {limit:.0%}" for limit in PARTIAL_LIMITS)],
        [[*start, *(curve and curve.partial_area(limit) for limit in PARTIAL_LIMITS)] for start, curve in rows],
        "By McClish's standardisation, 0.5 is chance and 1 is perfect.",
        grouped=1,
    )


def fleiss_table(page: Page, group: str, scales: Mapping[str, Ratings], note: str = "") -> None:
    """Each treatment's kappa, and its change from the first treatment's."""
    rows = []
    for scale, ratings in scales.items():
        complete = ratings.of_cases(np.logical_and.reduce(ratings.paired))
        kappas = [fleiss_kappa(scores, complete.patients) for scores in complete.scores]
        for place, (treatment, kappa) in enumerate(zip(ratings.treatments, kappas, strict=True)):
            change = (kappa - kappas[0]).estimate((-2, 2)) if kappa and kappas[0] else None
            counts = len(ratings.readers), len(complete.truth)
            rows.append([scale, treatment, *counts, _interval(kappa), change if place else ""])
    page.table(
        "fleiss-kappa",
        "Agreement of all readers: Fleiss' kappa.",
        ["Rating", group, "Readers", "Cases", "Kappa", Column("Change from the first", "+.2f")],
        rows,
        f"On the cases that every reader rated each time. Kappa is n/a where all their ratings are the same. {note}",
        grouped=1,
    )


def pair_table(page: Page, group: str, ratings: Ratings, levels: Sequence[float]) -> None:
    rows = []
    for treatment, scores in zip(ratings.treatments, ratings.scores, strict=True):
        for (one, first), (other, second) in combinations(zip(ratings.readers, scores, strict=True), 2):
            both = ~np.isnan(first + second)
            kappas = (
                _interval(cohen_kappa(first[both], second[both], levels, weights, ratings.patients[both]))
                for weights in ("unweighted", "linear", "quadratic")
            )
            rows.append([treatment, one, other, int(both.sum()), *kappas])
    page.table(
        "pair-kappa",
        "Agreement of each pair of readers on the scale: Cohen's kappa.",
        [group, "Reader", "Other reader", "Cases", "Unweighted", "Linear weights", "Quadratic weights"],
        rows,
        "Weights run over the points of the scale, in equal steps.",
        grouped=2,
    )


def _interval(kappa: Jackknifed | None) -> Estimate | None:
    return kappa.estimate(SIGNED_UNIT) if kappa else None
