"""Central or peripheral, by the inner-third rule.

Casal et al. (Eur Respir J 2019;53(5)) tested concentric lines about the hilum with the tumour's centre. We have only
their abstract, so the construction of those lines is ours.

The hemithorax is the convex envelope of the lung that lies lateral to the hilum, with its mirror image in the hilum's
sagittal plane, so that the mediastinum never counts as periphery. Its shells are that envelope scaled about the hilum.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.lung.lungs import Lungs

INNER_SHARE = 1 / 3
_FURTHEST_HILUM_MM = 35.0  # from the lung's outline
_LEAST_REACH_MM = 40.0  # from the hilum to the lateral chest wall
_FURTHEST_SHARE = 1.4
_BORDERLINE_SHARE = 0.05  # about what a click 5 mm from the last makes of it


@dataclass(frozen=True, eq=False)
class Centrality:
    share: float  # of the way from the hilum to the chest wall, at the tumour's centre
    boundary_lps: NDArray[np.float64]  # the corners of the inner third's triangles
    triangles: NDArray[np.int32]

    @property
    def location(self) -> str:
        return "central" if self.share <= INNER_SHARE else "peripheral"

    @property
    def borderline(self) -> bool:
        return abs(self.share - INNER_SHARE) < _BORDERLINE_SHARE


def locate(tumour_lps: ArrayLike, hilum_lps: ArrayLike, lungs: Lungs, tumour_side: str) -> Centrality:
    """Find whether the tumour lies in the inner third of its hemithorax."""
    from scipy.spatial import ConvexHull

    hilum = np.asarray(hilum_lps, float)
    outline = lungs.outline_lps - hilum
    lateral_mm = outline[:, 0] * (1 if tumour_side == "left" else -1)
    if lungs.side_of(hilum) not in (None, tumour_side):
        raise InputError(f"The hilum is not on the tumour's side. Place it again, at the {tumour_side} hilum.")
    misplaced = InputError(f"The hilum is not at the root of the {tumour_side} lung. Click it again.")
    if np.linalg.norm(outline, axis=1).min() > _FURTHEST_HILUM_MM or lateral_mm.max() < _LEAST_REACH_MM:
        raise misplaced
    half = outline[lateral_mm >= 0]
    hull = ConvexHull(np.vstack([half, half * [-1, 1, 1]]))
    normals, distances_mm = hull.equations[:, :3], -hull.equations[:, 3]
    if distances_mm.min() < 1:
        raise misplaced
    share = float((normals @ (np.asarray(tumour_lps) - hilum) / distances_mm).max())
    if share > _FURTHEST_SHARE:
        raise InputError(f"The tumour lies outside the {tumour_side} lung's outline. Check the tumour and the outline.")
    corners, triangles = np.unique(hull.simplices, return_inverse=True)
    return Centrality(share, hilum + INNER_SHARE * hull.points[corners], triangles.reshape(-1, 3).astype(np.int32))
