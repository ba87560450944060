"""What one axial section of a CT tells of the patient's body."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.volume import Volume

SECTION_PIXEL_MM = 3.0
_AIR_HU = -1000
_TISSUE_ABOVE_HU = -300


def axial_section(ct: Volume, z_mm: float) -> Volume:
    """Sample the whole width of the scan at one height, coarsely, in LPS order."""
    corners = corners_lps(ct, 0)
    low, high = corners.min(axis=0), corners.max(axis=0)
    affine = np.diag([SECTION_PIXEL_MM] * 3 + [1.0])
    affine[:3, 3] = low[0], low[1], z_mm
    columns, rows = ((high - low)[:2] // SECTION_PIXEL_MM).astype(int) + 1
    to_scan = np.linalg.inv(ct.affine) @ affine
    index = np.rint(np.tensordot(to_scan[2::-1, 2::-1], np.indices((1, rows, columns)), 1).T + to_scan[2::-1, 3]).T
    inside = ((index.T >= 0) & (ct.voxels.shape > index.T)).T.all(axis=0)
    hu = np.full(inside.shape, _AIR_HU, np.float32)
    hu[inside] = ct.voxels[tuple(index[:, inside].astype(int))]
    return Volume(np.fmax(hu, _AIR_HU), affine)


def body_outline(section: Volume) -> NDArray[np.bool_]:
    """Find the body in a section, with its lungs and airways, and without the couch."""
    labels, count = ndimage.label(ndimage.binary_opening(section.voxels[0] > _TISSUE_ABOVE_HU))
    if not count:
        return labels > 0
    return ndimage.binary_fill_holes(labels == np.bincount(labels.ravel())[1:].argmax() + 1)


def whole_neck_points(ct: Volume, nodes_lps: NDArray[np.float64], reach_mm: float = 100.0) -> NDArray[np.float64]:
    """Give points that span the nodes, the body's width at their level, and the scan above and below them."""
    heights = nodes_lps[:, 2]
    section = axial_section(ct, float(np.median(heights)))
    rows, columns = np.nonzero(body_outline(section))
    points = np.concatenate([nodes_lps, section.to_lps(np.column_stack([columns, rows, 0 * rows]))])
    low, high, scan_heights = points.min(axis=0), points.max(axis=0), corners_lps(ct)[:, 2]
    low[2], high[2] = np.clip([low[2] - reach_mm, high[2] + reach_mm], scan_heights.min(), scan_heights.max())
    return np.array([low, high])
