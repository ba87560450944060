import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import read_ct, read_scan, write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from support.dicom import save, slices_of
from support.images import CENTRE, ct_with, ellipsoid, grid, places, restored
from support.stroke_nodes import KINDS, contour_from_line, dice, hard_node, reader_line, sample_neck_node

NODE = ellipsoid(grid())
CT = ct_with(NODE)
LINE = CENTRE + np.array([[0, -9, 0], [0, 9, 0]])
DIAMETER = "--diameter=" + ",".join(map(str, LINE.ravel()))


@pytest.mark.parametrize(("generator", "count"), [(hard_node, 5), (sample_neck_node, 2)])
def test_unseen_nodes_of_every_kind_meet_the_targets(generator, count):
    scores = []
    for kind in KINDS:
        for seed in range(1000, 1000 + count):  # the method's constants were chosen on seeds under 100
            ct, truth = generator(seed, kind)
            line = reader_line(truth, np.random.default_rng(seed), across=seed % 2)
            scores.append(dice(truth, contour_from_line(ct, *line)))
    assert np.median(scores) >= 0.88
    assert np.mean(np.array(scores) >= 0.75) >= 0.9


@pytest.mark.parametrize("across", [False, True])
def test_the_real_neck_mass_meets_its_target(shared_data, unpacked, across):
    ct = read_ct(unpacked("neck/dicom"))
    truth = read_nodes(shared_data / "neck/node.nrrd", ct)[0].mask
    assert dice(truth, contour_from_line(ct, *reader_line(truth, np.random.default_rng(1000), across))) >= 0.75


@pytest.mark.parametrize(
    "ends", [[(0, 0, -10), (0, 0, 10)], [(-5, 0, 5.5), (5, 0, 5.5)]], ids=["on a coronal slice", "off the middle slice"]
)
def test_the_line_may_lie_on_any_slice(ends):
    assert dice(NODE.mask, contour_from_line(CT, *(CENTRE + ends))) > 0.88


@pytest.mark.parametrize("on", [grid(tilt_degrees=20), grid(turn_degrees=(30, 10, 40))])
def test_tilted_and_oblique_scans_are_contoured(on):
    assert dice(ellipsoid(on).mask, contour_from_line(ct_with(ellipsoid(on)), *LINE)) > 0.92


def test_storage_order_and_the_direction_of_the_drag_change_nothing():
    turned = restored(CT, (2, 0, 1), (1, 0, 1))
    assert places(contour_from_line(turned, *LINE[::-1])) == places(contour_from_line(CT, *LINE))


def test_one_control_grows_and_shrinks():
    masks = [contour_from_line(CT, *LINE, grow_mm=mm) for mm in (-2, 0, 2)]
    assert places(masks[0]) < places(masks[1]) < places(masks[2])
    assert [measure_node(Node("", mask), CT).short_axis_mm for mask in masks] == pytest.approx([8, 12, 16], abs=1)


@pytest.mark.parametrize("grow_mm", [0, 4])
def test_a_neighbour_is_never_overwritten(grow_mm):
    neighbour = ellipsoid(grid(), offset_mm=(9, 0, 0))
    mask = contour_from_line(ct_with(NODE, neighbour), *LINE, avoid=[neighbour], grow_mm=grow_mm)
    assert not places(mask) & places(neighbour.mask)
    assert len(places(mask) & places(NODE.mask)) > 0.9 * len(places(NODE.mask) - places(neighbour.mask))


def test_a_node_at_the_edge_of_the_scan_is_contoured_up_to_it():
    box = (slice(11, None), slice(None), slice(None))
    mask = contour_from_line(CT.crop(box), *LINE)
    assert dice(NODE.mask.crop(box), mask) > 0.9
    assert "edge of the scan" in checked_node(Node("", mask), CT.crop(box)).warnings[0]


def test_a_lung_nodule_is_contoured_whether_solid_or_ground_glass():
    for hu in (30, -500):
        lung = Volume(np.where(NODE.mask.voxels, hu, -850), CT.affine)
        assert dice(NODE.mask, contour_from_line(lung, *LINE)) > 0.85


@pytest.mark.parametrize(
    ("line", "settings", "cause"),
    [
        ([CENTRE, CENTRE], {}, "0.0 mm long"),
        (LINE * [1, 1, -1], {}, "outside the scan"),
        (LINE * [1, np.nan, 1], {}, "outside the scan"),
        (LINE + np.array([20, 0, 0]), {}, "only fat or air"),
        (LINE, {"avoid": [NODE.mask]}, "already contoured"),
        (LINE, {"grow_mm": -15}, "leaves nothing"),
        (LINE, {"grow_mm": 500}, "at most"),
    ],
)
def test_a_stroke_that_cannot_be_a_node_is_refused(line, settings, cause):
    with pytest.raises(InputError, match=cause):
        contour_from_line(CT, *line, **settings)


def test_the_command_writes_a_mask_on_the_chosen_series_grid(cli, tmp_path):
    folder = save([*slices_of(CT), *slices_of(CT.crop((slice(0, 4),) * 3), SeriesNumber=5)], tmp_path / "ct")
    assert "--series" in cli("segment", folder, DIAMETER, "--out", tmp_path / "mask.nrrd").err
    (node,) = cli("segment", folder, DIAMETER, "--out", tmp_path / "mask.nrrd", "--series", 2, "--json").json["nodes"]
    mask = read_scan(tmp_path / "mask.nrrd")
    assert mask.voxels.shape == CT.voxels.shape
    assert dice(NODE.mask, Volume(mask.voxels == 1, mask.affine)) > 0.92
    assert node["short_axis_mm"] == pytest.approx(12, abs=0.8)


@pytest.mark.parametrize("name", ["ct.nrrd", "other.nrrd"])
def test_the_command_never_writes_over_an_input(cli, tmp_path, name):
    write_volume(CT, tmp_path / "ct.nrrd")
    write_nodes([ellipsoid(grid(), offset_mm=(20, 0, 0))], tmp_path / "other.nrrd")
    before = (tmp_path / name).read_bytes()
    outcome = cli(
        "segment", tmp_path / "ct.nrrd", DIAMETER, "--avoid", tmp_path / "other.nrrd", "--out", tmp_path / name
    )
    assert "one of the inputs" in outcome.err
    assert (tmp_path / name).read_bytes() == before
