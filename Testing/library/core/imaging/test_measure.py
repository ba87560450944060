import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.imaging.grids import tight_mask
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from support.images import AXIS_ORDERS, ct_with, ellipsoid, grid, restored

storage = st.tuples(st.sampled_from(AXIS_ORDERS), st.tuples(*[st.booleans()] * 3))


def size_of_slice(pixels):
    mask = Volume(np.asarray(pixels, bool)[None], np.eye(4))
    return measure_node(Node("shape", mask), mask)


@given(st.floats(3, 9), st.floats(1, 2), st.floats(0, 180))
def test_an_ellipsoid_measures_its_axes_within_a_pixel(radius, elongation, turn):
    scan = grid()
    size = measure_node(ellipsoid(scan, (radius, radius * elongation, 12), turn_degrees=turn), scan)
    assert size.short_axis_mm == pytest.approx(2 * radius, abs=0.8)
    assert size.long_axis_mm == pytest.approx(2 * radius * elongation, abs=0.8)
    assert size.volume_ml == pytest.approx(4 / 3 * np.pi * radius**2 * elongation * 12 / 1000, rel=0.04)


@given(storage, storage, st.floats(0, 180), st.sampled_from([(0, 0, 0), (20, -10, 15)]))
def test_storage_order_and_cropping_change_nothing(of_scan, of_mask, turn, obliquity):
    scan = grid(turn_degrees=obliquity)
    node = ellipsoid(scan, turn_degrees=turn)
    copy = Node("node", tight_mask(restored(node.mask, *of_mask)))
    assert measure_node(copy, restored(scan, *of_scan)) == measure_node(node, scan)


@pytest.mark.parametrize(
    "scan",
    [grid((0.7, 2, 0.7)), grid((2, 0.7, 0.7)), grid(turn_degrees=(35, 10, 20)), grid(tilt_degrees=25)],
    ids=["coronal", "sagittal", "oblique", "gantry tilt"],
)
def test_a_tall_node_is_measured_in_the_axial_plane_whatever_the_slices(scan):
    size = measure_node(ellipsoid(scan, (6, 9, 18)), scan)
    assert (size.short_axis_mm, size.long_axis_mm) == pytest.approx((12, 18), abs=1.2)


def test_a_mask_on_another_grid_is_measured_on_the_scans():
    size = measure_node(ellipsoid(grid((0.5, 0.5, 0.5), (30, 30, 30), (10, 20, 30))), grid())
    assert (size.short_axis_mm, size.long_axis_mm) == pytest.approx((12, 18), abs=0.8)


def test_the_short_axis_of_a_curved_node_is_its_thickness():
    y, x = np.mgrid[-40:40, -40:40]
    assert size_of_slice((abs(np.hypot(x, y) - 30) < 4) & (y > abs(x))).short_axis_mm < 11


def test_no_axis_spans_two_islands_of_a_slice():
    y, x = np.mgrid[-20:20, -20:20]
    assert size_of_slice(np.hypot(abs(x) - 12, y) < 5.2).long_axis_mm == pytest.approx(10.4, abs=1)


def test_an_unpainted_core_does_not_narrow_the_node():
    radius = np.hypot(*np.mgrid[-12:12, -12:12])
    assert size_of_slice((radius < 10) & (radius > 6)).short_axis_mm == size_of_slice(radius < 10).short_axis_mm


def test_one_voxel_is_one_voxel_wide():
    size = size_of_slice([[1]])
    assert (size.short_axis_mm, size.long_axis_mm) == (1, 1)


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "Hôpital Süd 1"
    nodes = [
        ellipsoid(grid(), offset_mm=(-12, 0, 0), name="Level II"),
        ellipsoid(grid(), (4, 4, 4), (12, 0, 0), 0, "ñ"),
    ]
    write_volume(ct_with(*nodes), folder / "ct scan.nii.gz")
    write_nodes(nodes, folder / "nodes.seg.nrrd")
    return folder / "ct scan.nii.gz", folder / "nodes.seg.nrrd"


def test_the_command_measures_every_node(cli, files):
    nodes = cli("measure", *files, "--json").json["nodes"]
    assert [(node["name"], node["suv_max"]) for node in nodes] == [("Level II", None), ("ñ", None)]
    assert [node["short_axis_mm"] for node in nodes] == pytest.approx([12, 8], abs=0.8)


def test_the_command_measures_only_the_nodes_asked_for(cli, files):
    assert cli("measure", *files, "--node", "level ii").out.startswith("Level II: short axis 12.")
    assert 'Choose among "Level II", "ñ"' in cli("measure", *files, "--node", "BODY").err


def test_swapped_arguments_give_no_number(cli, files):
    outcome = cli("measure", *files[::-1])
    assert (outcome.code, outcome.out) == (1, "")
    assert "scan first and the mask second" in outcome.err
