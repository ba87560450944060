"""How large an image may be. Each limit is checked on the header, before any voxel is read."""

import math
import re
from collections.abc import Sequence

from nodalstaging.core.errors import InputError

MAX_VOXELS = 2**31  # 1024 x 1024 x 2048
MAX_SIDE_VOXELS = 10_000
MAX_BYTES = 2**33
MAX_NODES = 500
MAX_FILES = 50_000
MAX_NODE_ML = 2000.0
MAX_NODE_MM = 300.0
_SPACING_RANGE_MM = (0.02, 50.0)
_LONGEST_SCAN_MM = 3000.0


def check_size(shape: Sequence[int], bytes_per_voxel: int, what: str) -> None:
    """Refuse an image that is too large to hold in memory."""
    count = math.prod(shape)
    if max(shape) > MAX_SIDE_VOXELS or count > MAX_VOXELS or count * bytes_per_voxel > MAX_BYTES:
        raise InputError(
            f"{what} is too large: {' x '.join(map(str, shape[::-1]))} voxels, where the limit is {MAX_SIDE_VOXELS:,} "
            f"a side, {MAX_VOXELS:,} in all and {MAX_BYTES >> 30} GiB. Crop it, or export it again if it is damaged."
        )


def check_spacing(spacing_mm: Sequence[float], shape: Sequence[int], what: str) -> None:
    """Refuse voxels of a size that no scanner makes. `spacing_mm` is along (i, j, k), and `shape` is (k, j, i)."""
    low, high = _SPACING_RANGE_MM
    steps = zip(spacing_mm, shape[::-1], strict=True)
    if not all(low <= step <= high and step * count <= _LONGEST_SCAN_MM for step, count in steps):
        raise InputError(
            f"{what} has voxels of {' x '.join(f'{step:.4g}' for step in spacing_mm)} mm, which no patient scan has. "
            "Export it again with its pixel spacing in millimetres."
        )


def raise_if_out_of_memory(error: Exception) -> None:
    """Raise the `MemoryError` that ITK reports as a RuntimeError, so that a sound file is not called damaged."""
    if re.search("bad.alloc|failed to allocate", str(error), re.IGNORECASE):
        raise MemoryError from error


def check_node_count(count: int, what: str) -> None:
    """Refuse more contours than one scan could have."""
    if count > MAX_NODES:
        raise InputError(
            f"{what} has {count:,} labels, and the limit is {MAX_NODES} nodes a scan. "
            "Check that it is a mask and not a scan."
        )
