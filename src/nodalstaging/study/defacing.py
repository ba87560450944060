"""Takes the face, the ears, the couch and the surrounding air out of a scan, and leaves the neck as it was.

The work is done on cells of about 2.5 mm, in LPS order: axis 0 runs to the head, 1 to the back and 2 to the left.
"""

import io
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, spatial

from nodalstaging.core.imaging.grids import box_around, corners_lps, in_lps_order, voxel_centres_lps
from nodalstaging.core.imaging.volume import Volume

AIR_HU = -1000
KEPT_AROUND_NODES_MM = 30.0
_SKIN_HU, _BONE_HU = -300, 400
_CELL_MM = 2.5
_THINNEST_MM = 10.0  # a disc of this radius fits into no ear, couch top or mask
_NARROW_FRONT_MM = 160.0  # 30 mm behind their foremost point, a face and a neck are narrower and a chest is wider
_OVERHANG_MM, _OVERHANG_HEIGHT_MM = 20.0, 15.0  # a chin juts out this fast; the larynx of an extended neck does not
# A head is longer from front to back than it is wide, and so is a thick neck, whose bones are less far apart.
_HEAD_LENGTH_MM, _SURELY_HEAD_LENGTH_MM, _JAW_WIDTH_MM, _JAW_HEIGHT_MM = 150.0, 200.0, 90.0, 45.0
_FACE_HEIGHT_MM, _NOSE_HEIGHT_MM = 130.0, 60.0
# The cut lies this far behind the lips and brow: less at the chin, which spares level I, and past the eyes above.
_CUT_DEPTH_MM = ((0.0, 30.0), (15.0, 45.0))  # heights above the chin; depths there


def defaced(ct: Volume, masks: Sequence[Volume], copy: bool = True) -> Volume:
    """Turn the face and all outside the patient into air. Nothing near one of the masks changes.

    Without `copy`, the scan's own voxels may be changed.
    """
    result = replace(ct, voxels=ct.voxels.copy() if copy else np.require(ct.voxels, requirements="W"))
    ordered = in_lps_order(result)  # a view, through which the result is changed
    cells, step = _cells(ordered)
    size_mm = cells.spacing_mm[::-1]
    body = _body(ordered, step, size_mm)
    face = np.zeros_like(body)
    if (chin := _chin_slice(body, cells.voxels > _BONE_HU, size_mm)) is not None:
        face[chin:] = _face(body[chin:], size_mm)
    # Two cells of margin keep the skin's own edge.
    kept = ndimage.maximum_filter(body, (3, 5, 5)) & ~face | _near(cells, masks)

    _, rows, columns = ordered.voxels.shape
    for height, layer in enumerate(kept):
        removed = (~layer).repeat(step[2], axis=1).repeat(step[1], axis=0)[:rows, :columns]
        for plane in ordered.voxels[height * step[0] : (height + 1) * step[0]]:
            plane[removed] = AIR_HU
    return result


def surface_picture(ct: Volume) -> bytes:
    """Draw the skin from the front and from the side, as a PNG: what someone could make of the scan."""
    ordered = in_lps_order(ct)
    cells, _ = _cells(ordered, 1.0)
    skin, (height_mm, depth_mm, width_mm) = cells.voxels[::-1] > _SKIN_HU, cells.spacing_mm[::-1]
    views = [
        _shaded(skin, (height_mm, depth_mm, width_mm)),
        _shaded(skin.transpose(0, 2, 1), (height_mm, width_mm, depth_mm)),
    ]
    png = io.BytesIO()
    Image.fromarray(np.hstack(views)).save(png, "PNG")
    return png.getvalue()


def _cells(ordered: Volume, cell_mm: float = _CELL_MM) -> tuple[Volume, NDArray]:
    """The first voxel of each cell, and the voxels that a cell spans along (k, j, i)."""
    step = np.maximum(1, np.rint(cell_mm / ordered.spacing_mm[::-1]).astype(int))
    return Volume(ordered.voxels[:: step[0], :: step[1], :: step[2]], ordered.affine @ np.diag([*step[::-1], 1])), step


def _body(ordered: Volume, step: NDArray, size_mm: NDArray) -> NDArray:
    """The patient, with the airways and lungs and without the ears."""
    # A cell is dense only if it is so from front to back, so that the thinnest gap parts the back from the couch.
    planes = ordered.voxels[:: step[0], :, :: step[2]] > _SKIN_HU
    dense = np.logical_and.reduceat(planes, np.arange(0, planes.shape[1], step[1]), axis=1)
    filled = np.stack([_filled(plane) for plane in dense])
    body = _widened(~_widened(~filled, _THINNEST_MM, size_mm), _THINNEST_MM, size_mm)
    return body if body.any() else np.ones_like(body)


def _filled(plane: NDArray) -> NDArray:
    parts, _ = ndimage.label(np.pad(~plane, 1, constant_values=True))
    return parts[1:-1, 1:-1] != parts[0, 0]


def _widened(mask: NDArray, radius_mm: float, size_mm: NDArray) -> NDArray:
    """Dilate each slice by a disc, row by row of it. SciPy would visit each of the disc's cells."""
    wide, result, columns = mask.copy(), np.zeros_like(mask), 0
    for rows in range(min(int(radius_mm // size_mm[1]), mask.shape[1] - 1), -1, -1):
        while np.hypot(rows * size_mm[1], (columns + 1) * size_mm[2]) <= radius_mm:
            columns += 1
            wide[..., columns:] |= mask[..., :-columns]
            wide[..., :-columns] |= mask[..., columns:]
        result[:, rows:] |= wide[:, : mask.shape[1] - rows]
        result[:, : mask.shape[1] - rows] |= wide[:, rows:]
    return result


def _chin_slice(body: NDArray, bone: NDArray, size_mm: NDArray) -> int | None:
    """The lowest slice that shows a face: one that juts out over the throat, or lies just below one of the head."""
    fronts = body.any(axis=2).argmax(axis=1)
    for height in np.flatnonzero(body.any(axis=(1, 2))):
        plane, behind_mm = body[height], (fronts[: height + 1][::-1] - fronts[height]) * size_mm[1]
        if _span(plane[: fronts[height] + round(30 / size_mm[1])].any(axis=0)) * size_mm[2] >= _NARROW_FRONT_MM:
            continue
        if behind_mm[: round(_OVERHANG_HEIGHT_MM / size_mm[0]) + 1].max() >= _OVERHANG_MM:
            return max(0, int(height) - 1)
        length_mm, width_mm = _span(plane.any(axis=1)) * size_mm[1], _span(plane.any(axis=0)) * size_mm[2]
        has_jaw = _span((plane & bone[height]).any(axis=0)) * size_mm[2] >= _JAW_WIDTH_MM
        if length_mm > max(width_mm, _HEAD_LENGTH_MM if has_jaw else _SURELY_HEAD_LENGTH_MM):
            of_jaw = behind_mm[: round(_JAW_HEIGHT_MM / size_mm[0]) + 1] < _OVERHANG_MM
            return int(height + 1 - np.logical_and.accumulate(of_jaw).sum())
    return None


def _span(marked: NDArray) -> int:
    return int(np.ptp(np.flatnonzero(marked))) + 1 if marked.any() else 0


def _face(head: NDArray, size_mm: NDArray) -> NDArray:
    """All in front of a flat cut, which follows the head's turn and tilt and keeps nothing of its profile."""
    heights_mm = np.arange(len(head)) * size_mm[0]
    backward_mm = _backward_mm(head[heights_mm > heights_mm[-1] / 2].any(axis=0), size_mm)
    front_mm = np.where(head, backward_mm, np.inf).min(axis=(1, 2))
    if not (of_face := np.isfinite(front_mm) & (heights_mm <= _FACE_HEIGHT_MM)).any():
        return np.zeros_like(head)
    without_nose_mm = ndimage.grey_closing(front_mm[of_face], max(1, round(_NOSE_HEIGHT_MM / size_mm[0])))
    tilt = np.polyfit(heights_mm[of_face], without_nose_mm, 1)[0] if of_face.sum() > 1 else 0.0
    slope_mm = tilt * np.minimum(heights_mm, _FACE_HEIGHT_MM)
    cut_mm = slope_mm + np.median(without_nose_mm - slope_mm[of_face]) + np.interp(heights_mm, *_CUT_DEPTH_MM)
    return backward_mm < cut_mm[:, None, None]


def _backward_mm(outline: NDArray, size_mm: NDArray) -> NDArray:
    """Each cell's place along the head's long axis, or along the scan's where the outline shows none."""
    places_mm, direction = np.moveaxis(np.indices(outline.shape), 0, -1) * size_mm[1:], np.array([1.0, 0.0])
    if outline.sum() > 2:
        spreads, axes = np.linalg.eigh(np.cov(places_mm[outline].T))
        if spreads[1] > 1.2 * spreads[0] and abs(axes[0, 1]) > abs(axes[1, 1]):
            direction = axes[:, 1] * np.sign(axes[0, 1])
    return places_mm @ direction


def _near(cells: Volume, masks: Sequence[Volume]) -> NDArray:
    """Every cell that holds a voxel within KEPT_AROUND_NODES_MM of a mask."""
    near, cube = np.zeros(cells.voxels.shape, bool), np.sign(np.indices((2, 2, 2)).reshape(3, -1).T - 0.5)
    for mask in masks:
        reach_mm = KEPT_AROUND_NODES_MM + cells.spacing_mm.sum() + mask.spacing_mm.sum() / 2
        box = box_around(cells, (corners_lps(mask)[:, None] + cube * reach_mm).reshape(-1, 3), margin_voxels=1)
        part = cells.crop(box)
        surface = Volume(mask.voxels & ~ndimage.binary_erosion(mask.voxels), mask.affine)
        centres = part.to_lps(np.moveaxis(np.indices(part.voxels.shape)[::-1], 0, -1))
        distances_mm, _ = spatial.KDTree(voxel_centres_lps(surface)).query(centres, distance_upper_bound=reach_mm)
        near[box] |= ndimage.binary_fill_holes(np.isfinite(distances_mm))
    return near


def _shaded(skin: NDArray, size_mm: Sequence[float]) -> NDArray:
    """As seen along axis 1, lit from the viewer, at a pixel to the millimetre."""
    depth_mm = ndimage.gaussian_filter(skin.argmax(axis=1) * size_mm[1], 1.0)
    slopes = np.gradient(np.pad(depth_mm, 1, mode="edge"), size_mm[0], size_mm[2])
    grey = skin.any(axis=1) * (30 + 225 / np.sqrt(1 + slopes[0] ** 2 + slopes[1] ** 2)[1:-1, 1:-1])
    size_px = max(1, round(grey.shape[1] * size_mm[2])), max(1, round(grey.shape[0] * size_mm[0]))
    return np.asarray(Image.fromarray(grey.astype(np.uint8)).resize(size_px, Image.Resampling.BILINEAR))
