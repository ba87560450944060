"""How the reading went: its time and its drift."""

from collections import defaultdict

import numpy as np

from nodalstaging.core.stats.accuracy import proportion
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.mrmc import mean_of_readers
from nodalstaging.core.stats.trends import jackknifed_slope
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.protocol import Condition

_ANY_SLOPE = (-np.inf, np.inf)
OVERALL = "Mean of readers"


def quartiles(values: list[float] | np.ndarray) -> list[float | None]:
    """Give the median, then the lower and upper quartile."""
    return np.percentile(values, [50, 25, 75]).tolist() if len(values) else [None] * 3


def time_rows(data: StudyData) -> list[list[object]]:
    """Give the quartiles of each reader's time on a node, and the median on a scan."""
    results = data.results
    of_nodes, of_scans = defaultdict(list), defaultdict(list)
    for read in results.reads:
        if read.condition is Condition.UNAIDED or read.assistance_shown:
            of_nodes[read.reader, read.condition].append(read.seconds)
    for impression in results.impressions:
        of_scans[impression.reader, impression.condition].append(impression.scan_seconds)
    rows: list[list[object]] = []
    for reader in data.readers:
        for condition in data.scores:
            nodes, scans = of_nodes[reader, condition], of_scans[reader, condition]
            rows.append(
                [reader, condition.capitalize(), len(nodes), *quartiles(nodes), len(scans), quartiles(scans)[0]]
            )
    return rows


def drift(data: StudyData) -> tuple[list[list[object]], list[list[Estimate | None]]]:
    """Give each reader's trend in accuracy over their own order, and their accuracy in each third of it."""
    target, calls = data.targets[0], data.calls(data.scores[Condition.UNAIDED])
    rows, thirds, pooled = list[list[object]](), [], []
    for reader, given, order in zip(data.readers, calls, data.unaided_order, strict=True):
        rated = ~np.isnan(given)
        right = given == data.truth[target]
        turns, turn = np.unique(order[rated], return_inverse=True)
        along, third = np.full(len(given), np.nan), np.full(len(given), -1)
        along[rated], third[rated] = turn / max(len(turns) - 1, 1), 3 * turn // max(len(turns), 1)
        thirds.append([proportion(right[third == part], data.patients[third == part]) for part in range(3)])
        slope = jackknifed_slope(along, right, data.patients)
        trend = slope.estimate(_ANY_SLOPE) if slope else None
        rows.append([reader, *thirds[-1], trend, trend and trend.p])
        if slope:
            pooled.append(slope)
    if len(pooled) > 1:
        mean = mean_of_readers(pooled, _ANY_SLOPE)
        rows.append([OVERALL, "", "", "", mean, mean.p])
    return rows, thirds
