"""Test models. Their weights are seeded noise, so their outputs have no clinical meaning."""

import gzip
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.ene.dualnet.architecture import dualnet
from nodalstaging.ene.dualnet.keras_import import import_keras
from nodalstaging.ene.dualnet.model_file import Model, write_model
from nodalstaging.ene.dualnet.published import imported_card

REFERENCE = Path(__file__).resolve().parents[1] / "data" / "reference"
REFERENCE_CASES = ("small", "typical", "large", "scan_edge")


def write_skeleton(path):
    """The published file's format and small weights, with every large kernel zero."""
    with gzip.open(REFERENCE / "skeleton.h5.gz") as packed, path.open("wb") as out:
        shutil.copyfileobj(packed, out)
    return path


def write_keras_weights(path):
    """The full-size weights from which the reference values were computed."""
    with h5py.File(write_skeleton(path), "r+") as file:
        for name, layer in file["model_weights"].items():
            kernel = layer.get(f"{name}/kernel:0")
            if kernel is not None and not kernel[()].any():
                draw = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(kernel.shape)
                kernel[...] = draw * np.sqrt(2 / np.prod(kernel.shape[:-1]))
    return path


def write_full_model(folder):
    import_keras(write_keras_weights(folder / "reference.h5"), folder / "reference.onnx")
    return folder / "reference.onnx"


def random_model(seed=2, width=1 / 16, **card_fields):
    card = replace(imported_card("narrow.h5", "0" * 64), width=width, **card_fields)
    rng = np.random.default_rng(seed)
    weights = {}
    for name, shape in dualnet(width, card.uses_hpv).weight_shapes.items():
        if name.endswith(".kernel"):
            values = rng.standard_normal(shape) * np.sqrt(2 / np.prod(shape[1:]))
        elif name.endswith((".gamma", ".variance")) or name in ("box_out.bias", "joint_dense.bias"):
            values = rng.uniform(0.7, 1.3, shape)  # also keeps the narrow ReLUs alive
        else:
            values = rng.normal(0, 0.1, shape)
        weights[name] = values.astype(np.float32)
    return Model(card, weights)


def write_narrow_model(path, **options):
    """A quick model that, unlike the demo model, is treated as a real one."""
    write_model(random_model(**options), path)
    return path


def reference_case(name):
    ct = read_ct(REFERENCE / name / "ct.nrrd")
    return ct, read_nodes(REFERENCE / name / "node.nrrd", ct)[0]


def blob_case(radii_mm=(8, 6, 9), centre_ijk=(50, 22, 9), shape=(24, 64, 72), spacing_mm=(0.8, 0.8, 2.0), seed=0):
    """A textured ellipsoid in fat, away from the middle of its scan."""
    affine = np.diag([*spacing_mm, 1.0])
    affine[:3, 3] = (-31.5, 12.25, 803.0)
    offsets_mm = (np.moveaxis(np.indices(shape)[::-1], 0, -1) - centre_ijk) * spacing_mm
    inside = ((offsets_mm / radii_mm) ** 2).sum(axis=-1) <= 1
    hu = np.where(inside, 90, -90) + np.random.default_rng(seed).normal(0, 25, shape)
    return Volume(hu.astype(np.int16), affine), Node("node", Volume(inside, affine))


def stored_otherwise(volume, order, flips):
    """The same voxels in the same places, with the axes (i, j, k) flipped and then reordered."""
    voxels, affine = volume.voxels, volume.affine.copy()
    for axis in np.flatnonzero(flips):
        affine[:3, 3] += affine[:3, axis] * (voxels.shape[2 - axis] - 1)
        affine[:3, axis] *= -1
        voxels = np.flip(voxels, 2 - axis)
    return Volume(np.ascontiguousarray(voxels.transpose([2 - axis for axis in order[::-1]])), affine[:, [*order, 3]])
