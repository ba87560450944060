from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.imaging.body import axial_section, is_in_chest, side_of
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import open_ct, read_ct
from nodalstaging.core.imaging.volume import Node, Volume
from support.dicom import save, slices_of
from support.dualnet import stored_otherwise


def phantom(centre_x_mm=0.0, lung_radius_mm=0.0):
    """A body with its spine on a foam rest, and two lungs behind y = 0. It lies off the middle of its image."""
    y, x = np.mgrid[-120:150:2, -200:260:2].astype(float)
    hu = np.where(y > 100, -880, -1000)
    hu[(x / 150) ** 2 + (y / 100) ** 2 < 1] = 40
    hu[np.hypot(x, y - 40) < 18] = 600
    hu[np.hypot(np.abs(x) - 70, y - 40) < lung_radius_mm] = -820
    affine = np.diag([2.0, 2.0, 3.0, 1.0])
    affine[:3, 3] = centre_x_mm - 200, -120, 0
    return Volume(np.stack([hu] * 3).astype(np.int16), affine)


@given(st.floats(-300, 300), st.permutations(range(3)), st.tuples(*[st.booleans()] * 3))
def test_the_side_follows_the_patient_wherever_they_lie_and_however_the_scan_is_stored(centre_x_mm, order, flips):
    section = axial_section(stored_otherwise(phantom(centre_x_mm), order, flips), 3)
    sides = [side_of(section, np.array([centre_x_mm + x, -30, 3])) for x in (-12, 0, 12)]
    assert sides == ["right", "midline", "left"]


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (1, 2, 0)], ids=["axial", "coronal", "sagittal"])
def test_a_series_of_which_only_a_part_is_decoded_gives_the_whole_ones_side_and_region(tmp_path, order):
    body = phantom(lung_radius_mm=35)
    body = replace(body, voxels=np.concatenate([body.voxels] * 10))
    scan = open_ct(save(slices_of(stored_otherwise(body, order, (0, 0, 0))), tmp_path))
    point = np.array([22, 30, 45])
    node = Node("node", Volume(np.ones((3, 3, 3), bool), np.vstack([np.c_[np.eye(3), point - 1], [0, 0, 0, 1]])))
    section = axial_section(scan.near([node]), point[2])
    assert (side_of(section, point), is_in_chest(section, point)) == ("left", True)
    assert np.array_equal(section.voxels, axial_section(scan.whole(), point[2]).voxels)


def test_a_crop_around_a_node_has_no_side():
    assert side_of(axial_section(phantom().crop(np.s_[:, 50:110, 95:150]), 3), np.array([30, 20, 3])) == ""


@pytest.mark.parametrize(
    ("lung_radius_mm", "y_mm", "in_chest"), [(0, 40, False), (12, 40, False), (35, -30, False), (35, 30, True)]
)
def test_a_node_between_the_lungs_is_in_the_chest_and_one_in_front_of_their_apices_is_not(
    lung_radius_mm, y_mm, in_chest
):
    assert is_in_chest(axial_section(phantom(0, lung_radius_mm), 3), np.array([25, y_mm, 3])) == in_chest


def test_real_mediastinal_nodes_are_in_the_chest(shared_data):
    cases = [(folder / "ct.nrrd", folder / "node.nrrd", "") for folder in (shared_data / "nodes").iterdir()]
    chest = shared_data / "chest"
    cases += [
        (chest / "ct.nrrd", chest / f"node_mediastinal_{n}.nrrd", side) for n, side in ((1, "right"), (2, "left"))
    ]
    for scan, mask, side in cases:
        ct = read_ct(scan)
        middle = voxel_centres_lps(read_nodes(mask, ct)[0].mask).mean(axis=0)
        section = axial_section(ct, middle[2])
        assert (is_in_chest(section, middle), side_of(section, middle)) == (True, side)
