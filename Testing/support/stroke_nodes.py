"""Synthetic nodes that are hard to contour, and the line that a reader would drag across one."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from nodalstaging.core.contouring.marks import Line
from nodalstaging.core.contouring.stroke import contour_from_marks
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.samples.neck import neck_case

KINDS = ("plain", "necrotic", "muscle", "vessel", "matted", "thick")


def hard_node(seed, kind):
    """A lobed, tilted node of 8 to 34 mm, as (ct, true mask). Its tissues come as close as 10 HU to muscle."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    radius = rng.uniform(4, 17) if kind != "necrotic" else rng.uniform(7, 17)
    radii = radius * np.array([1, rng.uniform(1, 1.45), rng.uniform(1, 1.7)])
    pixel_mm = rng.uniform(0.5, 1.0)
    slice_mm = 5.0 if kind == "thick" else rng.choice([1.25, 2, 2.5, 3])
    parts = int(np.ceil(slice_mm / 1.25)) | 1  # painted in thin layers, which are then averaged
    steps = np.array([pixel_mm, pixel_mm, slice_mm])
    counts = np.ceil(2 * (1.5 * radii.max() + 8) / steps).astype(int)
    origin = -steps * (counts / 2 + rng.uniform(-0.5, 0.5, 3))
    x, y = (origin[axis] + steps[axis] * np.arange(counts[axis]) for axis in (0, 1))
    z = origin[2] + slice_mm * (np.arange(counts[2] * parts) - parts // 2) / parts
    points = np.stack(np.meshgrid(z, y, x, indexing="ij")[::-1], axis=-1).astype(np.float32)
    turn = Rotation.from_euler("zxy", [rng.uniform(0, 180), *rng.normal(0, 15, 2)], degrees=True).as_matrix()

    depth = _blob(rng, points, radii, turn)
    node = depth < 1
    solid_hu, muscle_hu = rng.uniform(70, 120), rng.uniform(45, 60)
    hu = np.full(node.shape, rng.uniform(-110, -70), np.float32)
    angle = rng.uniform(0, 2 * np.pi)
    side = np.array([np.cos(angle), np.sin(angle), 0], np.float32)
    height = points @ side
    top, bottom = height[node].max(), height[node].min()
    hu[height > (top * rng.uniform(0.2, 0.8) if kind == "muscle" else top + rng.uniform(1.5, 5))] = muscle_hu
    if kind == "muscle" and rng.random() < 0.5:
        hu[height < bottom * rng.uniform(0.7, 0.95)] = muscle_hu
    vessel_mm = rng.uniform(3, 8)
    gap_mm = -rng.uniform(0.5, 2.5) if kind == "vessel" else rng.uniform(2, 6)
    vessel = np.linalg.norm(points[..., :2] - side[:2] * (bottom - vessel_mm - gap_mm), axis=-1) < vessel_mm
    hu[vessel] = rng.uniform(150, 280)
    for _ in range(rng.integers(1, 3) if kind == "matted" else 0):
        towards = rng.normal(size=3)
        towards /= np.linalg.norm(towards)
        other = radius * rng.uniform(0.7, 1.2)
        centre = towards * (1 / np.linalg.norm(towards @ turn / radii) + other) * rng.uniform(0.75, 0.92)
        other_depth = _blob(rng, points - centre.astype(np.float32), other * np.array([1, 1.1, 1.25]), turn)
        hu[other_depth < 1] = solid_hu + rng.uniform(-8, 8)
        node &= depth < other_depth
    node &= ~vessel
    hu[node] = solid_hu + 5 * _waves(rng, points[node] / 5)
    if kind == "necrotic" or (radius > 8 and rng.random() < 0.25):
        share = rng.uniform(0.4, 0.85)
        shift = (rng.uniform(-0.5, 0.5, 3) * (0.85 - share) * radius).astype(np.float32)
        hu[node & (depth < 0.88) & (_blob(rng, points - shift, share * radii, turn) < 1)] = rng.uniform(5, 35)

    hu = ndimage.gaussian_filter(hu.reshape(-1, parts, *hu.shape[1:]).mean(axis=1), (0, *[0.55 / pixel_mm] * 2))
    noise = ndimage.gaussian_filter(rng.normal(size=hu.shape), (0, 0.6, 0.6))
    affine = np.diag([*steps, 1])
    affine[:3, 3] = origin
    ct = Volume(np.rint(hu + noise / noise.std() * rng.uniform(7, 18)).astype(np.int16), affine)
    return ct, Volume(node[parts // 2 :: parts], affine)


def sample_neck_node(seed, kind):
    """The same kinds from the demo's generator, as (ct, true mask)."""
    settings = {
        "necrotic": {"necrotic": True},
        "muscle": {"touches": "muscle"},
        "vessel": {"touches": "vessel"},
        "matted": {"matted": True},
        "thick": {"slice_mm": 5.0},
    }.get(kind, {})
    labels = {"necrotic": ["metastatic"], "matted": 2}.get(kind, 1)
    case = neck_case(seed * len(KINDS) + KINDS.index(kind), labels, **{"slice_mm": 2.5, "pixel_mm": 0.7, **settings})
    return case.ct, case.nodes[0].node.mask


def reader_line(mask, rng, across=False, off_mm=2.0):
    """The long axis (or the line across it) on the largest axial slice, each end off by up to `off_mm`."""
    k = int(mask.voxels.sum(axis=(1, 2)).argmax())
    points = voxel_centres_lps(mask.crop((slice(k, k + 1), slice(None), slice(None))))
    centre = points.mean(axis=0)
    long, short = np.linalg.svd(points - centre, full_matrices=False)[2][:2]
    along, aside = (short, long) if across else (long, short)
    pixel_mm = mask.spacing_mm[0]
    reach = (points - centre)[np.abs((points - centre) @ aside) < pixel_mm] @ along
    ends = centre + np.outer([reach.min() - pixel_mm / 4, reach.max() + pixel_mm / 4], along)
    angles = rng.uniform(0, 2 * np.pi, 2)
    errors = np.outer(np.cos(angles), along) + np.outer(np.sin(angles), aside)
    return ends + errors * off_mm * np.sqrt(rng.uniform(0, 1, (2, 1)))


def dice(truth, mask):
    common = np.count_nonzero(resample(mask, truth.affine, truth.voxels.shape, order=0).voxels & truth.voxels)
    return 2 * common / (np.count_nonzero(truth.voxels) + np.count_nonzero(mask.voxels))


def _blob(rng, points, radii, turn):
    """Under 1 inside an ellipsoid with lobes."""
    scaled = points @ (turn / radii).astype(np.float32)
    depth = np.linalg.norm(scaled, axis=-1) + 1e-6
    near = depth < 1.5
    depth[near] /= 1 + rng.uniform(0.02, 0.09) * _waves(rng, 2.5 * scaled[near] / depth[near, None])
    return depth


def _waves(rng, points):
    """A smooth random field of unit variance."""
    phases = points @ rng.normal(size=(3, 6)).astype(np.float32) + rng.uniform(0, 7, 6).astype(np.float32)
    return np.sin(phases).sum(axis=-1) / np.sqrt(3)


def contour_from_line(ct, start_lps, end_lps, **settings):
    return contour_from_marks(ct, [Line(start_lps, end_lps)], **settings)
