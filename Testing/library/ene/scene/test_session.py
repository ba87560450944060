"""The Screen tab's state, with no window and no second process."""

from collections.abc import Generator
from types import SimpleNamespace

import pytest

from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml import segments, volumes
from nodalstaging.core.mrml.host import Host
from nodalstaging.ene.scene.model_keeper import MODEL_SETTING
from nodalstaging.ene.scene.node_tags import rename_node, set_is_node
from nodalstaging.ene.scene.saved_results import read_results
from nodalstaging.ene.scene.scan_nodes import NodeState
from nodalstaging.ene.scene.session import ScreeningSession
from support import mrml
from support.dualnet import blob_case


class EventLoop:
    """Jobs and timers, which run only when a test says so."""

    def __init__(self):
        self.waiting = []

    def run(self, job, *, on_refusal, on_result=None, on_partial=None):
        def work():
            pending.active = False
            result = job.function(*job.args, **job.kwargs)
            for item in result if isinstance(result, Generator) else ():
                on_partial(item)
            on_result(result)

        pending = SimpleNamespace(active=True, cancel=lambda: self.drop(work))
        self.waiting.append(work)
        return pending

    def single_shot(self, action, _delay_ms):
        def start():
            self.drop(action)
            self.waiting.append(action)

        return SimpleNamespace(start=start, stop=lambda: self.drop(action), isActive=lambda: action in self.waiting)

    def drop(self, action):
        self.waiting = [each for each in self.waiting if each != action]

    def finish(self):
        while self.waiting:
            self.waiting.pop(0)()


@pytest.fixture
def opened(narrow_model):
    loop, stored, (ct, node), scene = EventLoop(), {MODEL_SETTING: str(narrow_model)}, blob_case(), mrml.new_scene()
    host = Host(loop, SimpleNamespace(value=stored.get, setValue=stored.__setitem__), loop.single_shot, bool)
    session = ScreeningSession(host, lambda: None, pytest.fail)
    volume_node = volumes.add_volume(scene, ct, "CT")
    contours = segments.add_segmentation(scene, volume_node, "Nodes")
    segment_id = segments.add_segment(contours, node)
    session.open(volume_node, contours)
    loop.finish()
    yield loop, session, segment_id
    session.cleanup()
    del scene


def shrink(session, segment_id):
    segments.set_segment_mask(session.segmentation_node, segment_id, blob_case((6, 5, 7))[1].mask)


def test_an_edit_makes_a_result_stale_and_live_mode_screens_it_again(opened):
    loop, session, segment_id = opened
    session.screen_all()
    loop.finish()
    first = session.rows[0].result
    shrink(session, segment_id)
    loop.finish()
    assert (session.rows[0].state, session.rows[0].result) == (NodeState.STALE, None)
    session.set_live(True)
    loop.finish()
    assert session.rows[0].result.volume_ml < first.volume_ml


def test_a_result_that_arrives_after_an_edit_is_never_shown(opened):
    loop, session, segment_id = opened
    session.screen_all()
    shrink(session, segment_id)
    loop.finish()
    assert session.rows[0].result is None


def test_a_finished_stability_test_is_kept_with_its_result(opened):
    loop, session, segment_id = opened
    session.screen_all()
    loop.finish()
    session.test_stability(segment_id)
    loop.finish()
    stability = read_results(session.segmentation_node)[segment_id].stability
    assert stability.trials == stability.trials_in_all
    assert stability.lowest <= session.rows[0].result.p_ene <= stability.highest


def test_the_other_grid_positions_are_tried_in_idle_time_and_leave_the_number_alone(opened):
    loop, session, segment_id = opened
    session.screen_all()
    while not session.rows[0].result:
        loop.waiting.pop(0)()
    first = session.rows[0].result
    loop.finish()
    stored = read_results(session.segmentation_node)[segment_id].result
    assert (first.grid_flips, stored.grid_flips, stored.p_ene) == (None, False, first.p_ene)


def test_body_organs_and_tumours_in_the_scene_are_not_screened_until_the_reader_says_so(opened):
    loop, session, _segment_id = opened
    contours, mask = session.segmentation_node, blob_case()[1].mask
    ids = {
        name: segments.add_segment(contours, Node(name, mask)) for name in ("Body", "GTVp", "Tumour", "mass", "GTVn")
    }
    session.screen_all()
    loop.finish()
    assert [row.result.name for row in session.rows] == ["node", "GTVn"]
    set_is_node(contours.GetSegmentation().GetSegment(ids["mass"]), True)
    rename_node(contours.GetSegmentation().GetSegment(ids["GTVn"]), "the big one")
    loop.finish()
    assert [row.node.name for row in session.rows] == ["node", "mass", "the big one"]
    assert list(session.nodes.passed_over.values()) == ["Body", "GTVp", "Tumour"]
