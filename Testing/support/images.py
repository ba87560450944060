"""Small scans and masks with known geometry."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from nodalstaging.core.imaging.volume import Node, Volume

CENTRE = np.array([11.3, -6.8, 104.1])
AXIS_ORDERS = list(itertools.permutations(range(3)))


def grid(spacing=(0.8, 0.8, 2.0), size_mm=(64, 56, 48), turn_degrees=(0, 0, 0), tilt_degrees=0):
    """An empty volume around CENTRE."""
    axes = np.diag(np.array(spacing, float))
    axes[:, 1] = Rotation.from_euler("x", tilt_degrees, degrees=True).apply(axes[:, 1])
    affine = np.eye(4)
    affine[:3, :3] = Rotation.from_euler("xyz", turn_degrees, degrees=True).as_matrix() @ axes
    counts = np.rint(np.divide(size_mm, spacing)).astype(int)
    affine[:3, 3] = CENTRE - affine[:3, :3] @ (counts / 2 - 0.37)
    return Volume(np.zeros(counts[::-1], bool), affine)


def points_lps(volume):
    return volume.to_lps(np.moveaxis(np.indices(volume.voxels.shape)[::-1], 0, -1))


def ellipsoid(on, radii_mm=(6, 9, 10), offset_mm=(0, 0, 0), turn_degrees=0, name="node"):
    turn = Rotation.from_euler("z", turn_degrees, degrees=True).as_matrix()
    inside = np.linalg.norm((points_lps(on) - CENTRE - offset_mm) @ turn / radii_mm, axis=-1) < 1
    return Node(name, Volume(inside, on.affine))


def ct_with(*nodes):
    """Fat with a gradient, so that no two places look alike, and the nodes at 80 HU."""
    on = nodes[0].mask
    hu = -90 + (points_lps(on) - CENTRE) @ [0.3, 0.5, 0.7]
    for node in nodes:
        hu[node.mask.voxels] = 80
    return Volume(np.rint(hu).astype(np.int16), on.affine)


def restored(volume, order, flips):
    """The same anatomy, stored with its (i, j, k) axes in another order and direction."""
    voxels, affine = volume.voxels.transpose([2 - axis for axis in order[::-1]]), volume.affine[:, [*order, 3]]
    for axis in np.flatnonzero(flips):
        affine[:3, 3] += affine[:3, axis] * (voxels.shape[2 - axis] - 1)
        affine[:3, axis] *= -1
        voxels = np.flip(voxels, 2 - axis)
    return Volume(np.ascontiguousarray(voxels), affine, volume.facts)


def places(mask):
    """The set of a mask's voxel centres, whatever its storage."""
    return {tuple(point) for point in (points_lps(mask)[mask.voxels] + 0.0013).round(2)}
