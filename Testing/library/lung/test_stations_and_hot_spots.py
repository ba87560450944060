import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.scans import read_ct, read_scan
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.lung.centrality import locate
from nodalstaging.lung.hot_spots import find_hot_spots
from nodalstaging.lung.lungs import find_lungs
from nodalstaging.lung.node_stage import NodeReading
from nodalstaging.lung.station_check import NodePlace, likely_stations, place_of, station_query
from nodalstaging.lung.stations import STATIONS
from nodalstaging.lung.trachea import find_trachea
from nodalstaging.samples.chest import chest_case


def centre_of(path):
    return voxel_centres_lps(read_scan(path)).mean(axis=0)


def test_each_planted_nodes_station_is_offered_first_with_or_without_the_hilum():
    sample = chest_case()
    lungs = find_lungs(sample.ct)
    trachea = find_trachea(sample.ct, lungs)
    for planted in sample.nodes:
        for hilum in (sample.hilum_lps_mm, None):
            assert likely_stations(place_of(planted.centre_lps_mm, lungs, trachea, hilum))[0] == planted.node.name


def test_a_real_right_paratracheal_node_is_never_taken_for_a_left_or_a_hilar_one(shared_data):
    ct = read_ct(shared_data / "chest/ct.nrrd")
    lungs, hilum = find_lungs(ct), np.array([48, -25, -180])  # the hilum and the stations are model-labelled
    right, left = (centre_of(shared_data / f"chest/node_mediastinal_{number}.nrrd") for number in (1, 2))
    trachea = find_trachea(ct, lungs)
    place = place_of(right, lungs, trachea, hilum)
    assert (likely_stations(place)[0], likely_stations(place_of(left, lungs, trachea, hilum))[0]) == ("4R", "4L")
    assert all(station_query(station, place) for station in ("11L", "10L", "4L", "5", "11R", "1R", "9R"))
    without_trachea = place_of(right, lungs, None, hilum)
    assert (bool(station_query("11L", without_trachea)), station_query("4R", without_trachea)) == (True, "")


def test_the_real_carina_is_found_and_the_tumour_beside_it_is_borderline(shared_data):
    ct = read_ct(shared_data / "chest_central/ct.nrrd")
    lungs = find_lungs(ct)
    trachea = find_trachea(ct, lungs)
    assert trachea.reaches_carina
    assert trachea.centres_lps[0] == pytest.approx(centre_of(shared_data / "chest_central/carina.nrrd"), abs=7)
    tumour = centre_of(shared_data / "chest_central/tumour.nrrd")
    calls = [locate(tumour, hilum, lungs, "left") for hilum in ((50, 125, -950), (40, 120, -940))]  # model-labelled
    assert [(each.location, each.borderline) for each in calls] == [("central", True), ("peripheral", True)]


def test_a_node_in_front_of_the_trachea_is_on_the_right():
    pretracheal = NodePlace(2, 35, -15)
    assert (likely_stations(pretracheal)[0], bool(station_query("4L", pretracheal))) == ("4R", True)


@given(st.builds(NodePlace, st.floats(-120, 120), st.floats(-120, 160), st.floats(-60, 60)))
def test_no_offered_station_is_queried_and_none_lies_far_on_the_other_side(place):
    assert not any(station_query(station, place) for station in likely_stations(place))
    if abs(place.leftward_mm) > 25:
        other = "right" if place.leftward_mm > 0 else "left"
        assert all(station_query(station, place) for station, (_, side) in STATIONS.items() if side == other)


def test_hot_spots_are_the_separate_peaks_inside_the_box():
    uptake = np.zeros((40, 40, 60))
    for (k, j, i), height in {(10, 10, 20): 9, (10, 10, 25): 6, (30, 10, 20): 2.4, (30, 30, 55): 12}.items():
        uptake[k, j, i] = height
    suv = ndimage.gaussian_filter(uptake, 1.2)
    suv *= 12 / suv.max()
    suv[20:30, 20:30, 10:25] = np.random.default_rng(0).uniform(3, 3.6, (10, 10, 15))  # a noisy liver
    spots = find_hot_spots(Volume(suv, np.diag([4.0, 4, 4, 1])), np.array([(0, 0, 0), (160, 160, 160)]))
    assert [spot.suv_max for spot in spots] == pytest.approx([9, 6, 3.6], abs=0.01)
    assert spots[1].centre_lps == (100, 40, 40)


@given(st.floats(0.1, 60))
def test_a_size_is_rounded_as_in_the_other_module_and_never_belies_the_call(millimetres):
    reading = NodeReading("Node", "7", "ct", millimetres, None)
    assert (float(reading.number) >= 10) == reading.abnormal
    assert reading.number == f"{millimetres:.1f}" or 9.95 <= millimetres < 10
