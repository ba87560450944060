"""Tables of each rater's accuracy, and of agreement between readers."""

from collections.abc import Mapping, Sequence

from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.page import Page
from nodalstaging.core.stats.accuracy import Accuracy
from nodalstaging.core.stats.ratings import Ratings
from nodalstaging.core.stats.roc import RocCurve
from nodalstaging.study.analysis.agreement import fleiss_rows, pair_rows
from nodalstaging.study.analysis.raters import PARTIAL_LIMITS, partial_area_rows


def accuracy_tables(
    page: Page,
    name: str,
    subject: str,
    labels: Sequence[str | Column],
    rows: Sequence[tuple[Sequence[object], Accuracy]],
    note: str,
) -> None:
    """Add the accuracies and confusion matrices. Each row starts with its `labels`, and `subject` ends the captions."""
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
    """Add the partial AUCs."""
    page.table(
        f"partial-auc-{name}",
        f"Standardised partial AUC{subject}, up to each false-positive rate.",
        [*labels, *(f"Up to {limit:.0%}" for limit in PARTIAL_LIMITS)],
        partial_area_rows(rows),
        "By McClish's standardisation, 0.5 is chance and 1 is perfect.",
        grouped=1,
    )


def fleiss_table(page: Page, group: str, scales: Mapping[str, Ratings], note: str = "") -> None:
    """Add the agreement of all readers."""
    rows = fleiss_rows(scales)
    page.table(
        "fleiss-kappa",
        "Agreement of all readers: Fleiss' kappa.",
        ["Rating", group, "Readers", "Cases", "Kappa", Column("Change from the first", "+.2f")],
        rows,
        f"On the cases that every reader rated each time. Kappa is n/a where all their ratings are the same. {note}",
        grouped=1,
    )


def pair_table(page: Page, group: str, ratings: Ratings, levels: Sequence[float], note: str = "") -> None:
    """Add the agreement of each pair of readers."""
    rows = pair_rows(ratings, levels)
    page.table(
        "pair-kappa",
        "Agreement of each pair of readers on the scale: Cohen's kappa.",
        [group, "Reader", "Other reader", "Cases", "Unweighted", "Linear weights", "Quadratic weights"],
        rows,
        f"Weights run over the points of the scale, in equal steps. {note}".strip(),
        grouped=2,
    )
