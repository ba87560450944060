"""A mask from a structure's closed outlines."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.limits import check_size
from nodalstaging.core.imaging.listed_contour import NO_VOXELS
from nodalstaging.core.imaging.planar import plane_grid, stacked_planes
from nodalstaging.core.imaging.volume import Node, Volume

_FLAT_MM = 0.5


def filled_structure(name: str, polygons: list[NDArray[np.float64]], scan: Volume, exclusive: bool = False) -> Node:
    """Fill closed polygons in LPS mm, on the scan's pixels and on planes that depend on no other structure.

    Outlines that cross are united, one inside another is a hole, and a repeated one counts once. If `exclusive`,
    every overlap is a hole.
    """
    areas = [_area_vector(polygon) for polygon in polygons]
    area = max(areas, key=lambda area: area @ area, default=np.zeros(3))
    if not area.any():
        return Node(name, NO_VOXELS)
    normal = area / np.linalg.norm(area)
    if max(np.ptp(polygon @ normal) for polygon in polygons) > _FLAT_MM:
        raise InputError(
            f'The outlines of "{name}" do not lie in parallel planes. Export them again, all on one series of slices.'
        )
    axes = sorted(scan.affine[:3, :3].T, key=lambda step: abs(step @ normal) / np.linalg.norm(step))
    scan_normal = np.cross(*axes[:2]) / np.linalg.norm(np.cross(*axes[:2]))
    if max(np.ptp(polygon @ scan_normal) for polygon in polygons) < _FLAT_MM / 2:
        normal = scan_normal  # a small outline's rounded points give its plane less exactly
    steps = np.array([step - (step @ normal) * normal for step in axes[:2]])
    heights = (np.array([polygon.mean(axis=0) for polygon in polygons]) - scan.affine[:3, 3]) @ normal
    grid = plane_grid(steps, scan.affine[:3, 3] + np.outer(heights / (axes[2] @ normal), axes[2]), None, scan)

    lattice, by_slice = Volume(NO_VOXELS.voxels, grid), defaultdict(list)
    for polygon in map(lattice.to_ijk, polygons):
        by_slice[round(polygon[:, 2].mean())].append(polygon[:, :2])
    planes = [_filled_plane(outlines, k, lattice, exclusive) for k, outlines in by_slice.items()]
    step_mm, slice_mm = abs(grid[:3, 2] @ normal), max(abs(axes[2] @ normal), scan.facts.slice_thickness_mm or 0)
    sparse = f"The contour is drawn every {step_mm:.3g} mm, so each outline also stands for the slices next to it."
    return Node(name, stacked_planes(planes, grid, scan), warnings=(sparse,) if step_mm > 1.5 * slice_mm else ())


def _area_vector(polygon: NDArray[np.float64]) -> NDArray[np.float64]:
    """Normal to the polygon, and twice as long as its area."""
    relative = polygon - polygon[0]
    products = relative[:-1].T @ relative[1:]
    return (products - products.T)[[1, 2, 0], [2, 0, 1]]


def _filled_plane(outlines: list[NDArray[np.float64]], k: int, lattice: Volume, exclusive: bool) -> Volume:
    points = np.concatenate(outlines)
    first = np.floor(points.min(axis=0))
    columns, rows = (int(size) for size in np.ceil(points.max(axis=0)) - first + 2)
    check_size((len(outlines), rows, columns), 1, "A contour")
    insides = [_inside((outline - first).round(4), rows, columns) for outline in outlines]
    affine = lattice.affine.copy()
    affine[:3, 3] = lattice.to_lps([*first, k])
    return Volume((insides[0] if len(insides) == 1 else _combined(insides, exclusive))[None], affine)


def _inside(outline: NDArray[np.float64], rows: int, columns: int) -> NDArray[np.bool_]:
    """The pixels whose centres the outline winds around, so that a loop or a second lap leaves no hole."""
    (x0, y0), (x1, y1) = outline.T, np.roll(outline, 1, axis=0).T
    first_rows = np.ceil(np.minimum(y0, y1)).astype(int)
    counts = np.ceil(np.maximum(y0, y1)).astype(int) - first_rows
    edge = np.repeat(np.arange(len(outline)), counts)
    row = first_rows[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    x = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((rows, columns), np.int8)
    np.add.at(crossings, (row, np.ceil(x).astype(int)), np.sign(y1 - y0)[edge].astype(np.int8))
    return np.cumsum(crossings, axis=1, dtype=np.int8) != 0


def _combined(insides: list[NDArray[np.bool_]], exclusive: bool) -> NDArray[np.bool_]:
    shapes: list[NDArray[np.bool_]] = []
    for inside in sorted(insides, key=np.count_nonzero, reverse=True):
        if inside.any() and not any(_repeats(inside, shape) for shape in shapes):
            shapes.append(inside)
    if exclusive or not shapes:
        return np.logical_xor.reduce(shapes or insides)
    solids: dict[int, NDArray[np.bool_]] = {}
    for index, shape in enumerate(shapes):
        around = next((other for other in reversed(range(index)) if not (shape > shapes[other]).any()), None)
        if around in solids:
            solids[around] = solids[around] > shape
        else:
            solids[index] = shape
    return np.logical_or.reduce(list(solids.values()))


def _repeats(smaller: NDArray[np.bool_], larger: NDArray[np.bool_]) -> bool:
    """Whether two outlines lie, on average, within about half a pixel of each other."""
    if not (smaller & larger).any():
        return False
    perimeter = np.count_nonzero(np.diff(larger, axis=0)) + np.count_nonzero(np.diff(larger, axis=1))
    return bool(np.count_nonzero(smaller != larger) <= 0.4 * perimeter)
