"""Where the slices of a series from Slicer's DICOM module truly lie.

The module spaces any slices evenly, and moves them to their true places with a grid transform. Read through that
transform, a missing slice would be a smear that nothing reports.
"""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from numpy.typing import NDArray
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLTransformNode

from nodalstaging.core.imaging.slice_layout import SliceLayout, gap_warnings, lay_out_slices
from nodalstaging.core.imaging.volume import SliceGap, Volume, identity_digest
from nodalstaging.core.mrml.geometry import WorldTransform

_MODALITY, _POSITION, _ORIENTATION, _THICKNESS = "0008,0060", "0020,0032", "0020,0037", "0018,0050"
_DIGESTED = {"frame_digest": "0020,0052", "patient_digest": "0010,0020"}
_EVERYWHERE_MM = 1e5
_SAME_PIXELS_MM = 0.1
_layouts: dict[str, tuple[object, SliceLayout | None]] = {}


def acquired_layout(volume_node: vtkMRMLScalarVolumeNode, stored: Volume) -> SliceLayout | None:
    """Lay out the slices as the commands do, in the world. None unless the DICOM module's transform places them."""
    parent = volume_node.GetParentTransformNode()
    if not _moves_whole_slices(parent, len(stored.voxels)):
        return None
    state = parent.GetTransformToWorldMTime(), volume_node.GetImageData().GetMTime(), stored.affine.tobytes()
    if _layouts.get(volume_node.GetID(), (None,))[0] != state:
        _layouts[volume_node.GetID()] = state, _layout(volume_node, stored)
    return _layouts[volume_node.GetID()][1]


def with_gaps(volume: Volume, gaps: tuple[SliceGap, ...], warnings: tuple[str, ...]) -> Volume:
    """Add what a layout found to a volume's facts."""
    return replace(volume, facts=replace(volume.facts, gaps=gaps, warnings=warnings))


def with_recorded_gaps(volume_node: vtkMRMLScalarVolumeNode, in_world: Volume) -> Volume:
    """Move a scan's gaps into the world. The DICOM database knows those of a series whose transform was hardened."""
    recorded = _recorded_gaps(volume_node.GetAttribute("DICOM.instanceUIDs") or "") or in_world.facts.gaps
    if not recorded:
        return in_world
    transform, gaps = WorldTransform.to_world(volume_node), []
    for gap in recorded:
        start, ahead = transform.move_points(np.outer([gap.low_mm, gap.low_mm + 1], gap.normal))
        normal = (ahead - start) / np.linalg.norm(ahead - start)
        low_mm = float(start @ normal)
        gaps.append(SliceGap(tuple(normal.tolist()), low_mm, low_mm + gap.high_mm - gap.low_mm, gap.cause))
    return with_gaps(in_world, tuple(gaps), in_world.facts.warnings or gap_warnings(gaps))


def recorded_digests(volume_node: vtkMRMLScalarVolumeNode) -> dict[str, Any]:
    """Give the `ScanFacts` that match a series from the DICOM module to its contours and its patient."""
    first = (volume_node.GetAttribute("DICOM.instanceUIDs") or "").partition(" ")[0]
    values = {name: "".join(_recorded_text(first, tag)).strip() for name, tag in _DIGESTED.items()}
    return {name: identity_digest(value) for name, value in values.items() if value}


def _moves_whole_slices(transform_node: vtkMRMLTransformNode | None, slices: int) -> bool:
    """The module's grid has a vector at each corner of each slice."""
    if transform_node is None or transform_node.IsLinear():
        return False
    if not WorldTransform.to_world(transform_node).is_linear:
        return False
    transforms = transform_node.GetTransformToParent(), transform_node.GetTransformFromParent()
    grids = (each.GetDisplacementGrid() for each in transforms if each.IsA("vtkGridTransform"))
    return any(grid is not None and grid.GetDimensions() == (2, 2, slices) for grid in grids)


def _layout(volume_node: vtkMRMLScalarVolumeNode, stored: Volume) -> SliceLayout | None:
    slices, rows, columns = stored.voxels.shape
    corners = [[(0, 0, k), (columns, 0, k), (0, rows, k)] for k in range(slices)]
    moved = WorldTransform.to_world(volume_node).move_points(stored.to_lps(corners)).reshape(slices, 3, 3)
    sides = moved[:, 1:] - moved[:, :1]
    if np.ptp(sides, axis=0).max() > _SAME_PIXELS_MM:
        return None
    steps = sides.mean(axis=0) / [[columns], [rows]]
    thicknesses = _recorded(volume_node.GetAttribute("DICOM.instanceUIDs") or "", _THICKNESS)
    known = np.zeros(slices) if thicknesses is None or len(thicknesses) != slices else thicknesses[:, 0]
    return lay_out_slices(moved[:, 0].round(4), steps, known, stored.voxels.__getitem__, "The scan")


@lru_cache(maxsize=8)
def _recorded_gaps(instance_uids: str) -> tuple[SliceGap, ...]:
    if len(instance_uids.split()) == 1:
        return _multi_frame_gaps(instance_uids.strip())
    positions, cosines = _recorded(instance_uids, _POSITION), _recorded(instance_uids.partition(" ")[0], _ORIENTATION)
    if positions is None or cosines is None:
        return ()
    steps_mm = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    if steps_mm.max() < 1.5 * steps_mm.min():
        return ()
    thicknesses = _recorded(instance_uids, _THICKNESS)
    known = np.zeros(len(positions)) if thicknesses is None else thicknesses[:, 0]
    # The stored images are gone, so no two at one position count as copies.
    return lay_out_slices(positions, cosines.reshape(2, 3), known, np.array, "The scan").gaps


def _multi_frame_gaps(instance_uid: str) -> tuple[SliceGap, ...]:
    """The module makes no transform for one file of many frames. If they are uneven, none is in its place."""
    from nodalstaging.core.imaging.dicom.frames import frames_of
    from nodalstaging.core.imaging.dicom.headers import read_headers

    file = _recorded_text(instance_uid, _MODALITY) and slicer.dicomDatabase.fileForInstance(instance_uid)
    frames = [frame for header in read_headers([Path(file)] if file else []).whole for frame in frames_of(header)]
    steps_mm = np.diff(sorted(frame.position @ frames[0].normal for frame in frames))
    if not steps_mm.size or np.ptp(steps_mm) < 0.25 * np.median(steps_mm):
        return ()
    cause = "missing slices or uneven spacing that Slicer's DICOM module did not place (open its folder instead)"
    return (SliceGap((0.0, 0.0, 1.0), -_EVERYWHERE_MM, _EVERYWHERE_MM, cause),)


def _recorded(instance_uids: str, tag: str) -> NDArray[np.float64] | None:
    """Each slice's numbers from the DICOM database, or None if it lacks any."""
    texts = _recorded_text(instance_uids, tag)
    try:
        return np.array([text.split("\\") for text in texts], float) if texts else None
    except ValueError:
        return None


def _recorded_text(instance_uids: str, tag: str) -> list[str]:
    database = getattr(slicer, "dicomDatabase", None)
    return [database.instanceValue(uid, tag) for uid in instance_uids.split()] if database and database.isOpen else []
