"""A contour that is known by name, and whose voxels are made only if it is chosen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import box_around, corners_lps
from nodalstaging.core.imaging.volume import Node, Volume

NO_VOXELS = Volume(np.zeros((1, 1, 1), bool), np.eye(4))


@dataclass(frozen=True, eq=False)
class ListedContour:
    entry: Node  # all but the mask, which need not be there yet
    filled: Callable[[], Node]  # raises `InputError` if the contour cannot be read or belongs to another scan

    @classmethod
    def of(cls, node: Node) -> "ListedContour":
        return cls(node, lambda: node)

    @classmethod
    def in_a_set(
        cls, name: str, fill: Callable[[], Node], scan: Volume, label: int | None = None, codes: tuple[str, ...] = ()
    ) -> "ListedContour":
        """List one structure of many. `fill` gives its mask and warnings."""
        entry = Node(name, NO_VOXELS, label, in_set=True, codes=codes)

        def filled() -> Node:
            node = fill()
            if node.mask.voxels.any() and not scan.voxels[box_around(scan, corners_lps(node.mask))].size:
                raise outside_the_scan(name)
            return replace(entry, mask=node.mask, warnings=node.warnings)

        return cls(entry, filled)


def outside_the_scan(name: str) -> InputError:
    """Make the refusal of a contour that belongs somewhere else."""
    return InputError(f'The contour "{name}" lies outside the scan. Check that the mask belongs to this scan.')


def empty_contour(name: str) -> InputError:
    """Make the refusal of a contour without voxels."""
    return InputError(f'The contour "{name}" is empty. Draw the node, or remove it from the mask.')
