"""The analysis of a table of ratings as plain data, and its verdict under a plan."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from itertools import combinations
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.mrmc import Mrmc
from nodalstaging.study.analysis.contrast import Contrast, plan_is_met
from nodalstaging.study.analysis.rating_scale import levels_of
from nodalstaging.study.analysis.ratings_analysis import RatingsAnalysis
from nodalstaging.study.analysis_plan import AnalysisPlan


def check_plan(analysis: RatingsAnalysis, plan: AnalysisPlan) -> None:
    """Refuse a margin or co-primary endpoints that this table cannot be judged by."""
    if plan == AnalysisPlan():
        return
    plan.check()
    names = analysis.ratings.treatments
    if len(names) != 2:
        raise InputError(
            f"A margin or co-primary endpoints need exactly two treatments, and the table has {', '.join(names)}. "
            "Keep two of them, or name a model with --standalone."
        )
    if analysis.reference is None:
        raise InputError(f"Nothing says which of '{names[0]}' and '{names[1]}' is the reference. Give --reference.")
    if (plan.co_primary or plan.specificity_margin) and analysis.positive_from is None:
        raise InputError("Sensitivity and specificity need the lowest positive rating. Give --positive-from.")


def summary(analysis: RatingsAnalysis, plan: AnalysisPlan, sorted_order: bool) -> dict[str, Any]:
    """Give the analysis as plain data. With `sorted_order`, a measure's `difference` ignores the reference."""
    ratings, names = analysis.ratings, analysis.ratings.treatments
    pairs = list(combinations(range(len(names)), 2)) if sorted_order else analysis.pairs
    found = {name: each and _measure(each.analysis, pairs) for name, each in analysis.measures.items()}
    levels = levels_of(ratings.scores[analysis.standalone :])
    directed = analysis.contrasts(*analysis.pairs[0]) if analysis.reference is not None and len(names) == 2 else {}
    tests = {
        name: _non_inferiority(each, margin)
        for name, each in directed.items()
        if each and (margin := plan.margin_of(name)) is not None
    }
    return {
        "mrmc": found["auc"],
        "sensitivity": found.get("sensitivity"),
        "specificity": found.get("specificity"),
        "reference": None if analysis.reference is None else names[analysis.reference],
        "gain": {name: each and asdict(each.gap) for name, each in directed.items()} or None,
        "non_inferiority": {"p": None} | tests.pop("auc", {}) | tests if tests else None,
        "co_primary_met": plan_is_met(directed, plan, "auc") if plan.co_primary else None,
        "standalone": analysis.model_auc and {"name": names[0], "auc": asdict(analysis.model_auc)},
        "scale": {"lowest": float(levels[0]), "highest": float(levels[-1]), "values": len(levels)},
        "positive_from": analysis.positive_from,
        "covariance": analysis.method,
        "treatments": names,
        "readers": ratings.readers,
        "cases": len(ratings.truth),
        "positives": analysis.positives,
        "patients": analysis.patients,
        "exclusions": analysis.exclusions,
    }


def _non_inferiority(contrast: Contrast, margin: float) -> dict[str, Any]:
    return {"p": contrast.non_inferiority_p(margin), "margin": margin, "shown": contrast.succeeds(margin)}


def _measure(analysis: Mrmc, pairs: Sequence[tuple[int, int]]) -> dict[str, Any]:
    test, names = analysis.test(), analysis.treatments
    differences = [
        {
            "first": names[first],
            "second": names[second],
            **asdict(analysis.difference(first, second)),
            "readers_fixed": asdict(analysis.fixed_readers_difference(first, second)),
        }
        for first, second in pairs
    ]
    only = differences[0] if len(differences) == 1 else {}
    return {
        "f": test and test.f,
        "df": test and _finite(test.df),
        "numerator_df": len(names) - 1,
        "p": test and test.p,
        "difference": only.get("value"),
        "low": only.get("low"),
        "high": only.get("high"),
        "differences": differences,
        "means": {name: asdict(analysis.mean(place)) for place, name in enumerate(names)},
        "by_reader": {
            reader: dict(zip(names, values.tolist(), strict=True))
            for reader, values in zip(analysis.readers, analysis.values.T, strict=True)
        },
        "cases": analysis.cases,
        "cases_by_reader": analysis.cases_by_reader,
        "components": {name: _finite(value) for name, value in asdict(analysis.components()).items()},
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
