import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.ui import widgets
from nodalstaging.core.ui.contour_editor import ContourEditor
from support import gui, screen_tab


@pytest.fixture
def editor():
    volume_node, segmentation_node = screen_tab.load_case(nodes=[])
    messages = widgets.MessageLine()
    editor = ContourEditor(messages, lambda: StrokeTarget(volume_node, segmentation_node))
    editor.show_contours(volume_node, segmentation_node)
    editor.enter()
    editor.widget.show()
    editor.messages, editor.nodes = messages, lambda: list(segments.read_segments(segmentation_node).values())
    yield editor
    editor.cleanup()
    editor.widget.hide()


def stroke(editor, index=0):
    if not editor.stroke.draw_button.checked:
        gui.click(editor.stroke.draw_button)
    gui.drag_on_slice(*screen_tab.line_across(screen_tab.neck().nodes[index].node.mask))
    gui.wait_until(lambda: not editor.stroke.busy)


def voxels_of(node):
    return {tuple(point) for point in voxel_centres_lps(node.mask).round(2)}


def control(key):
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    gui.press(key, slicer.util.mainWindow(), qt.Qt.ControlModifier)


def test_a_drag_contours_a_node_and_centres_the_other_views(editor):
    window = slicer.util.getNode("CT").GetDisplayNode().GetWindow()
    stroke(editor)
    (node,) = editor.nodes()
    drawn, truth = voxels_of(node), voxels_of(screen_tab.neck().nodes[0].node)
    assert 2 * len(drawn & truth) / (len(drawn) + len(truth)) > 0.7
    assert slicer.util.getNode("CT").GetDisplayNode().GetWindow() == window
    coronal = slicer.util.arrayFromVTKMatrix(slicer.mrmlScene.GetNodeByID("vtkMRMLSliceNodeGreen").GetSliceToRAS())
    assert coronal[:3, 3] * [-1, -1, 1] == pytest.approx(voxel_centres_lps(node.mask).mean(axis=0), abs=2)
    assert "Node 1" in editor.stroke.hint.text
    assert not slicer.util.getNode("Nodes").GetDisplayNode().GetVisibility2DFill()


def test_the_size_control_acts_on_the_selected_node(editor):
    stroke(editor)
    first_id = editor.stroke.selected
    stroke(editor, 1)
    first, second = map(voxels_of, editor.nodes())
    editor.select(first_id)
    for _ in range(4):
        gui.press("Right", editor.stroke.grow_slider)
    gui.wait_until(lambda: not editor.stroke.busy)
    assert voxels_of(editor.nodes()[0]) > first
    assert voxels_of(editor.nodes()[1]) == second
    gui.click(editor.stroke.undo_button)
    assert list(map(voxels_of, editor.nodes())) == [first, second]
    assert editor.stroke.grow_slider.value == 0


def test_marks_and_painting_share_one_history(editor):
    stroke(editor)
    states = [voxels_of(editor.nodes()[0])]
    start, end = screen_tab.line_across(screen_tab.neck().nodes[0].node.mask)
    inside = start + 0.25 * (end - start)
    editor.start_painting()
    assert not editor.stroke.draw_button.checked
    gui.drag_on_slice(end, end + np.array([5, 0, 0]))
    states.append(voxels_of(editor.nodes()[0]))
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())  # the editor has a window of its own here
    gui.press("G", slicer.util.mainWindow())
    assert editor.stroke.draw_button.checked
    gui.drag_on_slice(inside, inside)
    gui.wait_until(lambda: not editor.stroke.busy)
    states.append(voxels_of(editor.nodes()[0]))
    assert states[0] < states[1]
    assert len(states[2]) < len(states[1])
    for state in states[1::-1]:
        control("Z")
        assert voxels_of(editor.nodes()[0]) == state
    control("Z")
    assert editor.nodes() == []
    for state in states:
        control("Y")
        assert voxels_of(editor.nodes()[0]) == state
    assert not editor.messages.text


def test_a_folded_segment_editor_stops_watching_the_contours(editor):
    stroke(editor)
    editor.start_painting()
    editor.section.collapsed = True
    log = slicer.app.errorLogModel()
    before = log.logEntryCount()
    stroke(editor, 1)
    gui.settle(0.05)
    assert len(editor.nodes()) == 2
    assert [log.logEntryDescription(row) for row in range(before, log.logEntryCount())] == []
