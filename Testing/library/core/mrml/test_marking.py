from types import SimpleNamespace

import numpy as np
import pytest

from nodalstaging.core.contouring.marks import Edge, Line
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.marking import MarkingEvents, MarkQueue
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.mrml.volumes import add_volume
from support.images import CENTRE, ct_with, ellipsoid, grid, places
from support.mrml import new_scene, shift, sphere_surface

LEFT, RIGHT = (ellipsoid(grid(), offset_mm=(x, 0, 0)) for x in (-14, 14))


def across(x):
    return Line(*(CENTRE + np.array([(x, -9, 0), (x, 9, 0)])))


def click(*offset_mm):
    return Edge(CENTRE + np.array(offset_mm))


class Desk:
    """A scan with two nodes, and a worker that runs its jobs when asked to."""

    def __init__(self):
        self.scene = new_scene()
        self.ct = add_volume(self.scene, ct_with(LEFT, RIGHT), "CT")
        self.contours = segments.add_segmentation(self.scene, self.ct, "Nodes")
        self.jobs, self.refusals, self.contoured, self.replaced = [], [], [], None
        events = MarkingEvents(self.contoured.append, lambda _id: None, lambda _id: None, self.refusals.append, list)
        self.queue = MarkQueue(
            self, lambda: StrokeTarget(self.ct, self.contours, replaced_segment_id=self.replaced), events
        )
        self.queue.show_contours(self.ct, self.contours)

    def run(self, job, *, on_result, on_refusal):
        self.jobs.append((job, on_result, on_refusal))
        return SimpleNamespace(cancel=self.jobs.clear)

    def work(self, *marks):
        for mark in marks:
            self.queue.add(mark)
        while self.jobs:
            job, on_result, on_refusal = self.jobs.pop()
            try:
                on_result(job.function(*job.args))
            except InputError as error:
                on_refusal(error)

    def state(self):
        return [(key, node.name, places(node.mask)) for key, node in segments.read_segments(self.contours).items()]


@pytest.fixture
def desk():
    return Desk()


def test_quick_marks_each_go_to_the_node_before_them(desk):
    desk.work(across(-14), click(-14, 0, 5), across(14), click(14, 0, -5))
    left, right = (np.array(list(voxels))[:, 2] - CENTRE[2] for *_, voxels in desk.state())
    assert (left.min(), left.max(), right.min(), right.max()) == pytest.approx((-9, 5, -5, 9), abs=1.5)


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_marks_edits_and_removals_is_undone_and_redone_exactly(desk, seed):
    rng, states = np.random.default_rng(seed), [desk.state()]
    for _ in range(10):
        keys = list(segments.segment_names(desk.contours))
        desk.contoured.clear()
        match rng.integers(4) if keys else 0:
            case 0:
                desk.work(across(rng.choice([-14, 14])))
            case 1:
                desk.work(click(*rng.uniform(-12, 12, 3)))
            case 2:
                segments.set_segment_mask(desk.contours, keys[0], ellipsoid(grid(), rng.uniform(3, 6, 3)).mask)
            case 3:
                desk.contours.RemoveSegment(keys[0])
        desk.queue.catch_up()
        if desk.contoured or desk.state() != states[-1]:
            states.append(desk.state())
    for state in states[-2::-1]:
        desk.queue.undo()
        assert desk.state() == state
    for state in states[1:]:
        desk.queue.redo()
        assert desk.state() == state


def test_loaded_contours_are_no_step_to_undo_and_a_click_selects_one(desk):
    keys = [segments.add_segment(desk.contours, node) for node in (LEFT, RIGHT)]
    loaded = desk.state()
    desk.work(click(14, 0, 0))
    desk.queue.undo()
    assert (desk.queue.selected, desk.state()) == (keys[1], loaded)


def test_undoing_a_stray_line_selects_the_node_before_it(desk):
    desk.work(across(-14), across(14))
    desk.queue.undo()
    assert [key for key, *_ in desk.state()] == [desk.queue.selected]


def test_a_line_within_the_bodys_outline_starts_a_node(desk):
    affine = np.diag([20.0, 20, 20, 1])
    affine[:3, 3] = CENTRE - 100
    desk.queue.selected = segments.add_segment(desk.contours, Node("BODY", Volume(np.ones((11,) * 3, bool), affine)))
    (body,) = desk.state()
    desk.work(across(-14))
    assert desk.state()[0] == body
    assert len(desk.state()[1][2] & places(LEFT.mask)) > 0.9 * len(places(LEFT.mask))


def test_a_name_that_is_not_utf8_keeps_its_letters(desk):
    key = segments.add_segment(desk.contours, LEFT)
    desk.contours.GetSegmentation().GetSegment(key).SetName("Adénopathie".encode("cp1252"))
    assert segments.segment_names(desk.contours) == {key: "Adénopathie"}


def test_an_edit_made_while_a_mark_is_worked_out_is_kept(desk):
    desk.work(across(-14))
    desk.queue.add(click(-14, 0, 5))
    segments.set_segment_mask(desk.contours, desk.queue.selected, RIGHT.mask)
    desk.work()
    assert desk.state()[0][2] == places(RIGHT.mask)
    assert "was changed" in str(desk.refusals[0])


def test_a_line_elsewhere_can_replace_a_contour_and_be_undone(desk):
    desk.replaced = desk.queue.selected = segments.add_segment(desk.contours, LEFT)
    loaded = desk.state()
    desk.work(across(14))
    assert len(desk.state()) == 1
    assert desk.state()[0][2].isdisjoint(loaded[0][2])
    desk.queue.undo()
    assert desk.state() == loaded


def test_undo_never_puts_a_contour_back_where_it_was_before_a_transform(desk):
    desk.work(across(-14), click(-14, 0, 5))
    shift(desk.contours, (3, 0, 0))
    moved = desk.state()
    desk.queue.undo()
    assert desk.state() == moved


def test_the_worker_gets_only_the_neighbours_that_are_near(desk):
    far = Volume(RIGHT.mask.voxels, RIGHT.mask.affine + np.outer([0, 0, 200, 0], [0, 0, 0, 1]))
    for node in (RIGHT, Node("far", far)):
        segments.add_segment(desk.contours, node)
    desk.queue.add(across(-14))
    assert [places(mask) for mask in desk.jobs[0][0].args[2]] == [places(RIGHT.mask)]


def test_a_surface_is_sampled_again_only_when_it_or_its_place_changes(desk):
    surfaces = sphere_surface(desk.scene, CENTRE, 6)

    def read():
        (node,) = segments.read_segments(surfaces, desk.ct).values()
        return node.mask

    first = read()
    assert read() is first
    transform_node = shift(surfaces, (4, 0, 0))
    moved = read()
    assert places(moved) != places(first)
    assert read() is moved
    transform_node.Inverse()
    assert places(read()) not in (places(moved), places(first))
    before = read()
    data = surfaces.GetSegmentation().GetNthSegment(0).GetRepresentation("Closed surface")
    data.DeepCopy(
        sphere_surface(desk.scene, CENTRE, 9).GetSegmentation().GetNthSegment(0).GetRepresentation("Closed surface")
    )
    assert places(read()) > places(before)
