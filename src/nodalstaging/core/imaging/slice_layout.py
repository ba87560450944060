"""The one rule for a series' slices: where they lie, which repeat, and where some are missing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import SliceGap

SAME_PLACE_MM = 0.02
_ROUNDING_MM = 0.11  # some scanners write positions with one decimal
_WIDEST_STEP = 1.6  # times the usual one


@dataclass(frozen=True, eq=False)
class SliceLayout:
    """An evenly spaced grid, and how each of its slices is made from the stored ones."""

    affine: NDArray[np.float64]
    stored: list[int]  # the stored slices in order of position, without repeats
    places: NDArray[np.float64]  # for each slice of the grid, its place in `stored`; a fraction lies between two
    gaps: tuple[SliceGap, ...]
    warnings: tuple[str, ...]

    def sources(self, slices: Iterable[int]) -> list[int]:
        """List the stored slices that these slices of the grid are made from, in order of position."""
        places = self.places[list(slices)]
        return [self.stored[int(place)] for place in np.union1d(np.floor(places), np.ceil(places))]

    def pixels(self, k: int, read: Callable[[int], NDArray]) -> NDArray:
        """Make slice `k` of the grid. `read` gives a stored slice."""
        below, share = int(self.places[k]), self.places[k] % 1
        lower = read(self.stored[below])
        if not share:
            return lower
        upper = read(self.stored[below + 1])
        blend, dtype = lower * (1 - share) + upper * share, np.result_type(lower, upper)
        return (blend if dtype.kind == "f" else np.rint(blend)).astype(dtype)


def lay_out_slices(
    positions: NDArray[np.float64],
    steps: NDArray[np.float64],
    thicknesses_mm: NDArray[np.float64],
    read: Callable[[int], NDArray],
    what: str,
) -> SliceLayout:
    """Place slices by their first pixels' positions, in LPS mm. `steps` is 2 x 3, along a row and down a column.

    A thickness of 0 is unknown. `read` is called only for slices that share a position.
    """
    normal = np.cross(*steps) / np.linalg.norm(np.cross(*steps))
    stored, copies, doubtful = _without_repeats(positions @ normal, read, what)
    heights = positions[stored] @ normal
    direction = _stack_direction(positions[stored], heights, what)
    steps_mm, span_mm = np.diff(heights), heights[-1] - heights[0]
    warnings = [f"Identical copies of slices were left out ({copies})."] if copies else []
    gaps = [
        SliceGap(tuple(normal.tolist()), mm, mm, f"repeated slices (different images at {mm:.1f} mm)")
        for mm in doubtful
    ]
    places = np.arange(len(heights), dtype=float)
    off_mm = np.abs(heights - np.linspace(heights[0], heights[-1], len(heights))).max()
    if off_mm > min(_ROUNDING_MM, steps_mm.mean() / 5):
        missing = _missing_after(steps_mm, thicknesses_mm[stored])
        gaps += [
            SliceGap(tuple(normal.tolist()), low, high, f"missing slices (between {low:.1f} and {high:.1f} mm)")
            for low, high in zip(heights[:-1][missing].tolist(), heights[1:][missing].tolist(), strict=True)
        ]
        places = _even_places(heights, what)
        if np.ptp(regular := steps_mm[~missing]) > 2 * _ROUNDING_MM or not missing.any():
            warnings.append(
                f"The slices are unevenly spaced ({regular.min():.3g} to {regular.max():.3g} mm) "
                f"and were interpolated to {span_mm / (len(places) - 1):.3g} mm."
            )
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps, direction * span_mm / (len(places) - 1), positions[stored[0]]])
    return SliceLayout(affine, stored, places, tuple(gaps), (*warnings, *gap_warnings(gaps)))


def gap_warnings(gaps: Iterable[SliceGap]) -> tuple[str, ...]:
    """Say in one sentence where a scan cannot be trusted."""
    causes = [gap.cause for gap in gaps]
    more = f", and {len(causes) - 2} more such places" if len(causes) > 2 else ""
    return (f"The scan has {' and '.join(causes[:2])}{more}. Only nodes away from there are used.",) if causes else ()


def _without_repeats(
    heights: NDArray[np.float64], read: Callable[[int], NDArray], what: str
) -> tuple[list[int], int, list[float]]:
    """The slices to keep, the number of identical copies, and the heights at which two images differ."""
    kept: list[int] = []
    copies, doubtful = 0, set[float]()
    for index in np.argsort(heights, kind="stable").tolist():
        if not kept or heights[index] - heights[kept[-1]] > SAME_PLACE_MM:
            kept.append(index)
        elif np.array_equal(read(index), read(kept[-1])):
            copies += 1
        else:
            doubtful.add(float(heights[kept[-1]]))
    if len(doubtful) > len(kept) / 2:
        raise InputError(
            f"{what} has repeated slices: different images at {min(doubtful):.1f} mm and most other places, "
            "as when two phases or time frames are mixed. Export one of them on its own."
        )
    if len(kept) < 2:
        raise InputError(f"{what} is a single slice. Choose the folder with the whole series.")
    return kept, copies, sorted(doubtful)


def _stack_direction(positions: NDArray[np.float64], heights: NDArray[np.float64], what: str) -> NDArray[np.float64]:
    """How far the slices' origin moves for each mm along their normal."""
    offsets = positions - positions[0]
    direction = offsets[-1] / (heights[-1] - heights[0])
    sideways_mm = np.linalg.norm(offsets - np.outer(heights - heights[0], direction), axis=1).max()
    if not sideways_mm <= 2 * _ROUNDING_MM:
        raise InputError(
            f"{what} has slices that do not line up: some are shifted sideways by {sideways_mm:.1f} mm. "
            "Export one continuous reconstruction."
        )
    return direction


def _missing_after(steps_mm: NDArray[np.float64], thicknesses_mm: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Mark the steps that are too wide for slices of their thickness."""
    below, above = thicknesses_mm[:-1], thicknesses_mm[1:]
    usual = np.maximum(below, above)  # where the thickness changes
    for thickness in np.unique(below[below == above]):
        alike = (below == thickness) & (above == thickness)
        usual[alike] = np.quantile(steps_mm[alike], 0.25, method="lower")
    missing = steps_mm > _WIDEST_STEP * usual
    missing[steps_mm.argmin()] = False
    return missing


def _even_places(heights: NDArray[np.float64], what: str) -> NDArray[np.float64]:
    """At the finer spacing. A stored slice that lies on the grid, to within rounding, is taken as it is."""
    steps_mm = np.diff(heights)
    finest_mm = np.quantile(steps_mm, 0.1, method="lower")
    step_mm = steps_mm[np.abs(steps_mm - finest_mm) <= _ROUNDING_MM].mean()
    multiples = steps_mm / step_mm
    is_on_one_grid = np.abs(multiples - np.rint(multiples)).max() < 0.25
    count = round(np.rint(multiples).sum() if is_on_one_grid else multiples.sum()) + 1
    if count > 20 * len(heights):
        raise InputError(f"{what} has missing slices nearly everywhere. Export the whole series again.")
    even = np.linspace(heights[0], heights[-1], count)
    places = np.interp(even, heights, np.arange(len(heights)))
    nearest = np.rint(places)
    return np.where(np.abs(heights[nearest.astype(int)] - even) <= min(_ROUNDING_MM, step_mm / 5), nearest, places)
