"""What one axial section of a CT tells of the patient's body."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.imaging.volume import Volume

SECTION_PIXEL_MM = 3.0
_AIR_HU = -1000
_TISSUE_ABOVE_HU, _BONE_ABOVE_HU = -300, 200
_LUNG_HU = (-950, -500)  # the room and the airways are darker
_LUNGS_CM2, _CUT_LUNG_CM2 = 25.0, 3.0  # more than the sinuses have; and for a lung that leaves the image
_WIDE_ENOUGH_MM = 180.0  # a narrower image that cuts the body may lack one side of it
_MIDLINE_MM = 5.0
_SPINE_OFF_CENTRE_MM = 25.0


def axial_section(ct: Volume, z_mm: float) -> Volume:
    """Sample the whole width of the scan at one height, coarsely, in LPS order."""
    corners = corners_lps(ct, 0)
    low, high = corners.min(axis=0), corners.max(axis=0)
    affine = np.diag([SECTION_PIXEL_MM] * 3 + [1.0])
    affine[:3, 3] = low[0], low[1], z_mm
    columns, rows = ((high - low)[:2] // SECTION_PIXEL_MM).astype(int) + 1
    hu = resample(ct, affine, (1, rows, columns), order=0, fill=_AIR_HU).voxels
    return Volume(np.fmax(hu, _AIR_HU, dtype=np.float32), affine)


def side_of(section: Volume, point_lps: NDArray[np.float64]) -> str:
    """Say right, left or midline, from the line about which the bones mirror; or nothing, if the section is unclear."""
    body = _body_tissue(section)
    bone = (body & (section.voxels[0] > _BONE_ABOVE_HU)).astype(float)
    cuts_the_body = (section.voxels[0][:, [0, -1]] > _LUNG_HU[0]).mean() > 0.1
    if not bone.any() or (cuts_the_body and body.shape[1] * SECTION_PIXEL_MM < _WIDE_ENOUGH_MM):
        return ""
    mirrored = sum(np.convolve(row, row) for row in bone[bone.any(axis=1)])  # peaks at twice the line's column
    midline = np.argmax(mirrored) / 2
    if abs(midline - np.nonzero(body)[1].mean()) * SECTION_PIXEL_MM > _SPINE_OFF_CENTRE_MM:
        return ""
    leftward_mm = (section.to_ijk(point_lps)[0] - midline) * SECTION_PIXEL_MM
    return "midline" if abs(leftward_mm) <= _MIDLINE_MM else "left" if leftward_mm > 0 else "right"


def is_in_chest(section: Volume, point_lps: NDArray[np.float64]) -> bool:
    """Say whether lung lies beside a point or in front of it. Low neck nodes lie in front of the apices."""
    hu = section.voxels[0]
    labels, count = ndimage.label(ndimage.binary_opening(~_body_tissue(section), np.ones((2, 2))))
    spaces = [labels == label for label in range(1, count + 1)]
    lungs = np.zeros(hu.shape, bool)
    for space in spaces:
        if _LUNG_HU[0] < np.median(hu[space]) < _LUNG_HU[1]:
            lungs |= space
    least_cm2 = _CUT_LUNG_CM2 if lungs[:, [0, -1]].any() else _LUNGS_CM2
    level_or_in_front = lungs[: max(0, round(section.to_ijk(point_lps)[1]) + 1)]
    return bool(lungs.sum() * SECTION_PIXEL_MM**2 / 100 >= least_cm2 and level_or_in_front.any())


def whole_neck_points(
    grid: Volume, section: Volume, nodes_lps: NDArray[np.float64], reach_mm: float = 100.0
) -> NDArray[np.float64]:
    """Give points that span the nodes, the neck in a section through them, and the scan above and below them."""
    rows, columns = np.nonzero(_body_tissue(section))
    neck = np.abs(columns - columns.sum() / max(len(columns), 1)) * SECTION_PIXEL_MM <= reach_mm  # not the shoulders
    points = np.concatenate([nodes_lps, section.to_lps(np.column_stack([columns, rows, 0 * rows])[neck])])
    low, high, scan_heights = points.min(axis=0), points.max(axis=0), corners_lps(grid)[:, 2]
    low[2], high[2] = np.clip([low[2] - reach_mm, high[2] + reach_mm], scan_heights.min(), scan_heights.max())
    return np.array([low, high])


def _body_tissue(section: Volume) -> NDArray[np.bool_]:
    labels, count = ndimage.label(ndimage.binary_opening(section.voxels[0] > _TISSUE_ABOVE_HU, np.ones((3, 3))))
    return labels == np.bincount(labels.ravel())[1:].argmax() + 1 if count else labels > 0
