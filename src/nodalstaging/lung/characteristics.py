"""The patients' characteristics by the N stage that EBUS found, like the appendix's e-Tables 4 and 6."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import stats

from nodalstaging.lung.model import IMAGING_TERMS, TERMS
from nodalstaging.lung.outcomes import Outcomes
from nodalstaging.lung.patient import HISTOLOGIES

_FEWEST_EXPECTED = 5  # Cochran's rule: in four cells out of five, and at least one in each


@dataclass(frozen=True)
class Measured:
    """A number's mean and standard deviation in each group; None in a group of fewer than two."""

    name: str
    by_group: list[tuple[float, float] | None]
    p: float | None  # by analysis of variance


@dataclass(frozen=True)
class Counted:
    name: str
    by_level: dict[str, list[tuple[int, float | None]]]  # in each group, the count and its share of the group
    p: float | None  # by the chi-square test, where the counts allow it


@dataclass(frozen=True)
class Characteristics:
    groups: dict[str, int]  # each N stage's patients
    rows: list[Measured | Counted]


def characteristics_tables(outcomes: Outcomes) -> list[Characteristics]:
    """Describe the patients by N0|1 against N2|3 and, where EBUS told them apart, by N0, N1 and N2|3."""
    n23 = outcomes.truth("n23")
    splits = [{"N0|1": ~n23, "N2|3": n23}]
    if "n123" in outcomes.endpoints:
        splits.append({"N0": outcomes.found == 0, "N1": outcomes.found == 1, "N2|3": n23})
    return [_described(outcomes, groups) for groups in splits]


def _described(outcomes: Outcomes, groups: Mapping[str, np.ndarray]) -> Characteristics:
    term = dict(zip(TERMS, outcomes.terms, strict=True))
    members = list(groups.values())

    def counted(name: str, reference: str, others: Mapping[str, str]) -> Counted:
        levels = {label: term[key] > 0 for key, label in others.items()}
        return _counted(name, {reference: ~np.any(list(levels.values()), axis=0), **levels}, members)

    histologies = {key: label for key, label in HISTOLOGIES.items() if key in TERMS}
    imaging = {key: f"CT {ct}, PET {pet}" for key, (ct, pet) in IMAGING_TERMS.items()}
    rows: list[Measured | Counted] = [
        _measured("Age in years", term["age_years"], members),
        counted("Location", "Peripheral", {"central": "Central"}),
        counted("Histology", HISTOLOGIES["adenocarcinoma"], histologies),
        counted("N stage on imaging", "CT N0|1, PET N0", imaging),
    ]
    if np.isfinite(outcomes.tumour_sizes_cm).any():
        rows.insert(1, _measured("Tumour size in cm", outcomes.tumour_sizes_cm, members))
    return Characteristics({name: int(each.sum()) for name, each in groups.items()}, rows)


def _measured(name: str, values: np.ndarray, members: list[np.ndarray]) -> Measured:
    samples = [values[each & np.isfinite(values)] for each in members]
    by_group = [(float(each.mean()), float(each.std(ddof=1))) if len(each) > 1 else None for each in samples]
    testable = all(by_group) and any(np.ptp(each) for each in samples)
    return Measured(name, by_group, float(stats.f_oneway(*samples).pvalue) if testable else None)


def _counted(name: str, levels: Mapping[str, np.ndarray], members: list[np.ndarray]) -> Counted:
    counts = np.array([[np.count_nonzero(level & each) for each in members] for level in levels.values()])
    totals = counts.sum(axis=0).tolist()
    by_level = {
        level: [(count, count / total if total else None) for count, total in zip(row, totals, strict=True)]
        for level, row in zip(levels, counts.tolist(), strict=True)
    }
    seen = counts[counts.any(axis=1)]
    expected = stats.contingency.expected_freq(seen)
    testable = len(seen) > 1 and expected.min() >= 1 and (expected >= _FEWEST_EXPECTED).mean() >= 0.8
    return Counted(name, by_level, float(stats.chi2_contingency(seen, correction=False).pvalue) if testable else None)
