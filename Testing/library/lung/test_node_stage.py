import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.lung.node_stage import NodeReading, stage_from_nodes
from nodalstaging.lung.stations import SIDES, STATIONS, n_category

FOR_A_RIGHT_TUMOUR = {
    1: "10R 11R 12R 13R 14R",
    2: "2R 3aR 3pR 4R 7 8R 9R",
    3: "1R 1L 2L 3aL 3pL 4L 5 6 8L 9L 10L 11L 12L 13L 14L",
}
FOR_A_LEFT_TUMOUR = {
    1: "10L 11L 12L 13L 14L",
    2: "2L 3aL 3pL 4L 5 6 7 8L 9L",
    3: "1R 1L 2R 3aR 3pR 4R 8R 9R 10R 11R 12R 13R 14R",
}


def node(station, measured=12.0, call=None, modality="ct"):
    return NodeReading(f"Node {station}", station, modality, measured, call)


def stage(*nodes, side="right"):
    return stage_from_nodes(nodes, side).stage


@pytest.mark.parametrize(("side", "table"), [("right", FOR_A_RIGHT_TUMOUR), ("left", FOR_A_LEFT_TUMOUR)])
def test_every_station_has_its_iaslc_category(side, table):
    expected = {station: category for category, stations in table.items() for station in stations.split()}
    assert {station: n_category(station, side) for station in STATIONS} == expected


@pytest.mark.parametrize(
    ("modality", "measured", "shown", "abnormal"),
    [
        ("ct", 10, "10.0", True),
        ("ct", 9.9999999, "10.0", True),
        ("ct", 9.97, "9.97", False),
        ("pet", 2.5, "2.50", True),
        ("pet", 2.497, "2.497", False),
    ],
)
def test_the_number_on_screen_always_agrees_with_the_call(modality, measured, shown, abnormal):
    reading = node("7", measured, modality=modality)
    assert (reading.number, reading.abnormal) == (shown, abnormal)


def test_the_highest_abnormal_node_sets_the_stage_and_is_named():
    found = stage_from_nodes([node("11R", 20), node("4R", 13), node("4L", 6)], "right")
    assert (found.stage, found.reason) == ("N2a", "Node 4R at 4R, 13.0 mm")


def test_n2b_needs_two_stations_and_not_just_two_nodes():
    assert stage(node("4R"), node("4R", 15)) == "N2a"
    found = stage_from_nodes([node("4R"), node("7", 15)], "right")
    assert (found.stage, found.reason) == ("N2b", "Node 7 at 7, 15.0 mm; Node 4R at 4R, 12.0 mm")


def test_the_readers_call_overrides_the_measurement_and_says_so():
    assert stage(node("7", 25, call=False)) == "N0"
    assert "abnormal by the reader's call, 4.0 mm" in stage_from_nodes([node("7", 4, call=True)], "left").reason


def test_there_is_no_stage_while_an_unfinished_node_could_change_it():
    assert stage() is None
    assert stage(node("11R"), node(None)) is None
    assert stage(node("11R"), node("4R", None)) is None
    assert stage(node("4R"), side=None) is None
    assert stage(node("7"), side=None) == "N2a"
    assert stage(node("4R"), node("11R", None), node(None, 5)) == "N2a"
    assert stage(node("1R"), node(None)) == "N3"


stations = st.sampled_from(list(STATIONS))


@given(
    st.lists(st.tuples(stations, st.floats(1, 20), st.booleans(), st.booleans()), min_size=1, max_size=5),
    st.sampled_from(SIDES),
    st.booleans(),
)
def test_a_stage_from_unfinished_nodes_is_the_one_that_finishing_them_gives(nodes, side, side_known):
    unfinished = [node(station if placed else None, mm if sized else None) for station, mm, placed, sized in nodes]
    finished = [node(station, mm) for station, mm, *_ in reversed(nodes)]
    assert stage(*unfinished, side=side if side_known else None) in (None, stage(*finished, side=side))
