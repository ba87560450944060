"""The scale that a table's ratings are on, and the values that do not belong to it."""

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import counted

# Ratings with more values than a scale of 0 to 10 are taken as continuous.
MOST_POINTS = 11
_CODES_FOR_MISSING = (-9999, -999, -99, 99, 999, 9999)


def levels_of(scores: np.ndarray) -> np.ndarray:
    """List the distinct ratings, in rising order."""
    return np.unique(scores[~np.isnan(scores)])


def scale_text(scores: np.ndarray) -> str:
    """Word the values that occur, to follow 'The ratings take'."""
    levels = levels_of(scores)
    if len(levels) > MOST_POINTS:
        return f"{len(levels):,} values from {levels[0]:g} to {levels[-1]:g}"
    listed = ", ".join(f"{level:g} ({counted(int(np.sum(scores == level)), 'time')})" for level in levels)
    return f"the {'value' if len(levels) == 1 else 'values'} {listed}"


def on_another_scale(one: np.ndarray, others: np.ndarray) -> bool:
    """Say whether one reader's ratings cannot be on the scale that the others use."""
    own, theirs = levels_of(one), levels_of(others)
    if not len(own) or len(theirs) < 2:
        return False
    span = theirs[-1] - theirs[0]
    finer = len(theirs) <= MOST_POINTS < len(own)
    return bool(finer or np.nanmedian(one) > theirs[-1] + span / 2 or np.ptp(own) <= 1 < span / 10)


def check_scale(scores: np.ndarray, limits: tuple[float, float] | None) -> None:
    """Refuse ratings outside the stated limits or, with none stated, those that look like a code for 'missing'."""
    levels = levels_of(scores)
    stray = _stray(levels) if limits is None else levels[(levels < limits[0]) | (levels > limits[1])]
    if not len(stray):
        return
    rest, values = np.setdiff1d(levels, stray), " ".join(f"{value:g}" for value in stray[:5])
    count = counted(int(np.isin(scores, stray).sum()), "rating")
    if limits:
        raise InputError(
            f"The scale is {limits[0]:g} to {limits[1]:g}, but the table has {count} outside it, such as "
            f"{stray[0]:g}. Correct the table or the scale, or give --missing with the values that mean 'not rated'."
        )
    raise InputError(
        f"The ratings run from {rest[0]:g} to {rest[-1]:g}, but for {count} of {values.replace(' ', ' or ')}. "
        f"If that means 'not rated', give --missing {values}. If it is a rating, give --scale {levels[0]:g} "
        f"{levels[-1]:g}."
    )


def _stray(levels: np.ndarray) -> np.ndarray:
    """The one or two values at either end that lie further from the rest than the rest's whole range."""
    for low, high in ((1, 1), (0, 2), (2, 0), (0, 1), (1, 0)):
        rest = levels[low : len(levels) - high]
        if len(rest) < 2:
            continue
        stray = np.setdiff1d(levels, rest)
        distance = np.maximum(rest[0] - stray, stray - rest[-1])
        # A marker with many values, such as a concentration, has true outliers.
        suspect = (distance >= 4) if len(rest) <= MOST_POINTS else np.isin(stray, _CODES_FOR_MISSING)
        if np.all(suspect & (distance > np.ptp(rest))):
            return stray
    whole = np.all(levels % 1 == 0)
    lone_negative = len(levels) > 2 and whole and levels[0] in (-1, -9, -99) and levels[1] >= 0 and levels[-1] >= 4
    return levels[:1] if lone_negative else levels[:0]
