"""The marks that a reader would make on a known node, and irregular nodes in clean fat to make them on."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import pdist, squareform
from scipy.spatial.transform import Rotation

from nodalstaging.core.contouring.marks import Edge, Line, cube_around
from nodalstaging.core.contouring.stroke import contour_from_marks, refined_contour
from nodalstaging.core.imaging.grids import corners_lps, grid_around, in_lps_order, voxel_centres_lps
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.resample import mask_on_grid, resample
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.volume import Volume
from support.stroke_nodes import reader_line

SHAPES = ("lobulated", "bent", "elongated")


def real_nodes(data, neck_dicom):
    """The six public nodes by name, as (ct, clinician's contour)."""
    files = {folder.name: (folder / "ct.nrrd", folder / "node.nrrd") for folder in sorted((data / "nodes").iterdir())}
    nodes = {}
    for name, (scan, contour) in (files | {"neck": (neck_dicom, data / "neck/node.nrrd")}).items():
        ct = in_lps_order(read_ct(scan))
        nodes[name] = ct, mask_on_grid(read_nodes(contour, ct)[0].mask, ct)
    return nodes


def jitter(rng, off_mm=1.0, axes=(1, 1, 1)):
    step = rng.normal(size=3) * axes
    return step / np.linalg.norm(step) * off_mm * rng.uniform() ** (1 / sum(axes))


def longest_line(truth, rng):
    """The longest diameter of the largest axial section."""
    k = int(truth.voxels.sum(axis=(1, 2)).argmax())
    points = voxel_centres_lps(truth.crop((slice(k, k + 1), slice(None), slice(None))))
    ends = points[list(np.unravel_index(squareform(pdist(points)).argmax(), (len(points),) * 2))]
    return Line(*(end + jitter(rng, axes=(1, 1, 0)) for end in ends))


def short_line(truth, rng):
    return Line(*reader_line(truth, rng, across=True, off_mm=1.0))


def end_clicks(truth, rng):
    """The middle of the lowest and the highest section, at its outer face."""
    points = voxel_centres_lps(truth)
    ends = [(points[:, 2].min(), -1), (points[:, 2].max(), 1)]
    return [
        Edge(points[points[:, 2] == z].mean(axis=0) + side * truth.affine[:3, 2] / 2 + jitter(rng)) for z, side in ends
    ]


def worst_error_click(truth, mask, rng):
    """The point of the true surface where the contour is furthest from it."""
    affine, shape = grid_around(truth, cube_around([corners_lps(truth), corners_lps(mask)], 4))
    true, drawn = (resample(each, affine, shape, order=0).voxels for each in (truth, mask))
    steps = truth.spacing_mm[::-1]
    missed = ndimage.distance_transform_edt(~drawn, steps) * true
    surplus = ndimage.distance_transform_edt(~true, steps) * drawn
    lacks = missed.max() >= surplus.max()
    worst = np.array(np.unravel_index((missed if lacks else surplus).argmax(), shape))
    beyond = np.argwhere(~true if lacks else true)
    across = beyond[np.square((beyond - worst) * steps).sum(axis=1).argmin()]
    point = across + (worst - across) / max(2 * np.abs(worst - across).max(), 1)
    return Edge(Volume(true, affine).to_lps(point[::-1]) + jitter(rng))


def contours_mark_by_mark(ct, truth, rng, corrections=4):
    """The contour after the longest line, after a click at each end, and after clicks at the worst errors."""
    marks = [longest_line(truth, rng)]
    masks = [contour_from_marks(ct, marks)]
    ends = end_clicks(truth, rng)
    for _ in range(2 + corrections):
        marks.append(ends.pop() if ends else worst_error_click(truth, masks[-1], rng))
        masks.append(refined_contour(ct, masks[-1], marks, [], drawn=True))
    return masks[0], masks[2], masks[-1]


def irregular_node(seed, shape):
    """A union of balls in clean fat, as (ct, true mask): a cluster, an arc, or a long tilted row."""
    rng = np.random.default_rng([seed, SHAPES.index(shape)])
    radius, along = rng.uniform(4.5, 9), np.linspace(-1, 1, 9)
    if shape == "lobulated":
        towards = rng.normal(size=(rng.integers(3, 6), 3))
        lobes = towards / np.linalg.norm(towards, axis=1, keepdims=True) * rng.uniform(0.7, 1.1, (len(towards), 1))
        centres, radii = np.vstack([[0, 0, 0], lobes]), np.append(1, rng.uniform(0.55, 0.85, len(lobes)))
    else:
        length, turn = rng.uniform(1.4, 2.4), rng.uniform(0.7, 1.3) if shape == "bent" else 0.1
        centres = length / turn * np.column_stack([1 - np.cos(turn * along), 0 * along, np.sin(turn * along)])
        radii = 1 - 0.2 * along**2 + 0.1 * np.sin(3 * along + rng.uniform(0, 7))
    tilt = Rotation.from_euler("zxz", rng.uniform(0, [360, 60, 360]), degrees=True)
    centres, radii = radius * tilt.apply(centres), radius * radii
    steps = np.array([*[rng.uniform(0.6, 1.0)] * 2, rng.choice([1.25, 2, 3])])
    affine = np.diag([*steps, 1])
    affine[:3, 3] = centres.min(axis=0) - radius - 20 + rng.uniform(0, 3, 3)
    counts = ((np.ptp(centres, axis=0) + 2 * radius + 40) / steps).astype(int)
    z, y, x = np.meshgrid(
        *(affine[a, 3] + steps[a] * np.arange(counts[a]) for a in (2, 1, 0)), indexing="ij", sparse=True
    )
    inside = np.zeros(counts[::-1], bool)
    for (cx, cy, cz), r in zip(centres, radii, strict=True):
        inside |= (x - cx) ** 2 + (y - cy) ** 2 + (z - cz) ** 2 < r * r
    return in_fat(Volume(inside, affine), rng)


def in_fat(mask, rng):
    """Paint any shape as a node in clean fat, with a scanner's blur and noise, as (ct, true mask)."""
    truth = mask_on_grid(mask, mask)
    affine, shape = grid_around(truth, cube_around(corners_lps(truth), 20))
    hu = np.where(resample(truth, affine, shape, order=0).voxels, rng.uniform(40, 100), rng.uniform(-110, -80))
    hu = ndimage.gaussian_filter(hu, 0.7 / truth.spacing_mm[::-1]) + rng.normal(0, 12, shape)
    return Volume(np.rint(hu).astype(np.int16), affine), truth
