import csv
import dataclasses
import re
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.contouring.marks import Edge
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments, views, volumes
from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.ene.scene.arriving_scan import ArrivingScan
from nodalstaging.ene.scene.model_keeper import MODEL_SETTING
from nodalstaging.ene.scene.node_tags import rename_node
from support import dicom, gui, mrml, screen_tab
from support.screen_tab import finish, load_case, neck, patients_ct, results, states, table_text


@pytest.fixture(scope="session")
def narrow_model(tmp_path_factory):
    return screen_tab.write_model(tmp_path_factory.mktemp("model") / "modèle narrow.onnx")


@pytest.fixture
def panel(narrow_model):
    panel = screen_tab.open_tab()
    own = panel.screening.model.own
    if own is None or own.path != narrow_model:
        screen_tab.choose_model(panel, narrow_model)
    yield panel
    panel.live_box.setChecked(False)
    panel.contour_editor.stroke.deactivate()
    panel.contour_editor.section.collapsed = True


def screen_all(panel):
    gui.click(panel.screen_all_button)
    finish(panel)
    return results(panel)


def edge_of(index=0):
    return screen_tab.line_across(neck().nodes[index].node.mask)[1]


def slice_views():
    return [slicer.app.layoutManager().sliceWidget(name) for name in ("Red", "Green", "Yellow")]


def overlay_shown(panel):
    gui.settle()
    return panel.heat_map.overlay.visible


def test_every_node_gets_the_command_lines_numbers(panel, narrow_model, cli, tmp_path):
    write_volume(patients_ct(), tmp_path / "ct.nrrd")
    write_nodes([each.node for each in neck().nodes], tmp_path / "nodes.seg.nrrd")
    slicer.util.loadVolume(str(tmp_path / "ct.nrrd"))
    slicer.util.loadSegmentation(str(tmp_path / "nodes.seg.nrrd"))
    gui.settle(0.1)
    found = screen_all(panel)
    gui.click(panel.stability_button)
    finish(panel)
    command = ["screen", tmp_path / "ct.nrrd", tmp_path / "nodes.seg.nrrd", "--model", narrow_model, "--stability"]
    expected = cli(*command, "--json").json["nodes"]
    for result, wanted, cells in zip(found, expected, table_text(panel), strict=True):
        for key in ("p_ene", "p_metastasis", "short_axis_mm", "volume_ml"):
            assert getattr(result, key) == pytest.approx(wanted[key], abs=1e-5)
        assert cells[:2] == [wanted["name"], wanted["side"].title()]
        assert cells[2:4] == [f"{wanted['short_axis_mm']:.1f} mm", f"{wanted['p_ene']:.2f}"]
    spread = expected[0]["stability"]
    assert panel.card.bar.span == pytest.approx((spread["lowest"], spread["highest"]), abs=1e-5)
    text = gui.shown_text(panel.widget)
    for words in (
        "uncalibrated",
        "authors' later choice",
        "of 2 screened nodes",
        "in 22 contour, noise and grid trials",
    ):
        assert words in text


def test_the_population_and_accuracy_are_one_click_away(panel):
    assert "0.65" not in gui.shown_text(panel.widget)
    gui.click(panel.model_panel.about, qt.QPoint(10, 8))
    text = gui.shown_text(panel.widget)
    panel.model_panel.about.collapsed = True
    assert all(words in text for words in ("contrast-enhanced CT only", "0.65 on those of 20 mm", "Runs on the"))


def test_a_stroke_goes_straight_on_to_the_result(panel):
    views.show_scan(volumes.add_volume(slicer.mrmlScene, patients_ct(), "CT"))
    slicer.util.resetSliceViews()
    gui.click(panel.contour_editor.stroke.draw_button)
    gui.drag_on_slice(*screen_tab.line_across(neck().nodes[0].node.mask))
    finish(panel)
    assert states(panel) == ["CURRENT"]
    assert overlay_shown(panel)
    gui.click(panel.contour_editor.stroke.undo_button)
    assert states(panel) == []
    assert not overlay_shown(panel)


def test_a_row_jumps_to_its_node_where_the_overlay_is_coloured_in_all_three_planes(panel):
    load_case()
    screen_all(panel)
    gui.click_cell(panel.table.widget, 1)
    centre = views.centre_lps(neck().nodes[1].node.mask)
    for view in slice_views():
        assert np.allclose(slicer.util.arrayFromVTKMatrix(view.mrmlSliceNode().GetSliceToRAS())[:3, 3], flipped(centre))
    assert panel.card.name.text == neck().nodes[1].node.name
    heat = results(panel)[1].heat_map
    views.jump_to(slicer.mrmlScene, heat.to_lps(np.unravel_index(heat.voxels.argmax(), heat.voxels.shape)[::-1]))

    def colourfulness(view):
        blend = view.sliceLogic().GetImageDataConnection().GetProducer()
        blend.Update()
        image = blend.GetOutput()
        width, height, _ = image.GetDimensions()
        places = (width // 2, height // 2), (2, 2)
        return [np.ptp([image.GetScalarComponentAsFloat(*xy, 0, channel) for channel in range(3)]) for xy in places]

    assert all(hot > 20 and cold == 0 for hot, cold in map(colourfulness, slice_views()))
    gui.click(panel.heat_map.switch)
    assert all(colourfulness(view) == [0, 0] for view in slice_views())
    gui.click(panel.heat_map.switch)


def test_painting_makes_that_node_stale_at_once_and_undoing_it_brings_the_result_back(panel):
    load_case()
    before = screen_all(panel)
    screen_tab.paint_at(panel, edge_of())
    assert states(panel) == ["STALE", "CURRENT"]
    assert table_text(panel)[0][1:] == ["", "", "", "stale"]
    assert panel.card.bar.probability is None
    assert "Not counted" in panel.summary.text
    gui.screenshot("screen-editing")
    gui.click(panel.contour_editor.stroke.undo_button)
    assert results(panel) == before


def change_voxels(volume_node, _contours):
    slicer.util.arrayFromVolume(volume_node)[:] += 1
    slicer.util.arrayFromVolumeModified(volume_node)


@pytest.mark.parametrize(
    "change",
    [
        change_voxels,
        lambda volume_node, _contours: mrml.shift(volume_node, [0.1, 0, 0]),
        lambda _volume_node, contours: mrml.shift(contours, [0, 1, 0]),
        lambda volume_node, _contours: volume_node.SetSpacing(0.81, 0.8, 2.5),
    ],
)
def test_changing_or_moving_the_scan_makes_results_stale(panel, change):
    case = load_case()
    screen_all(panel)
    change(*case)
    assert states(panel) == ["STALE", "STALE"]
    assert not overlay_shown(panel)


def test_another_model_or_temperature_makes_results_stale_and_never_changes_a_call(panel):
    load_case()
    before = screen_all(panel)
    model_panel = panel.model_panel
    model_panel.settings.collapsed = False
    gui.type_text(model_panel.temperature, "2,5")
    gui.click(model_panel.temperature_button)
    assert "needs its source" in panel.messages.text
    gui.type_text(model_panel.source, "our audit")
    gui.click(model_panel.temperature_button)
    gui.wait_until(lambda: not panel.task_bar.running)
    assert states(panel) == ["STALE", "STALE"]
    finish(panel)
    assert states(panel) == ["STALE", "STALE"]
    for old, new in zip(before, screen_all(panel), strict=True):
        assert new.p_ene == pytest.approx(1 / (1 + np.exp(-old.ene_logit / 2.5)))
        assert (new.ene_call, new.calibrated) == (old.ene_call, True)
    gui.screenshot("screen-settings", themes=("light", "dark"))
    model_panel.settings.collapsed = True


def test_loading_another_patient_shows_none_of_the_first_ones_results(panel):
    first, contours = load_case()
    before = screen_all(panel)
    views.show_scan(volumes.add_volume(slicer.mrmlScene, patients_ct(4), "Second CT"))
    gui.settle(0.05)
    assert (table_text(panel), overlay_shown(panel), contours.GetDisplayVisibility()) == ([], False, False)
    from_a_file = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segments.add_segment(from_a_file, neck(4).nodes[0].node)
    assert gui.wait_until(lambda: states(panel), 5) == ["UNSCREENED"]
    views.show_scan(first)
    gui.settle(0.05)
    assert contours.GetDisplayVisibility()
    assert results(panel) == before


def test_live_mode_answers_only_for_the_newest_contour(panel):
    _ct, contours = load_case(nodes=[neck().nodes[0].node])
    gui.click(panel.live_box)
    gui.wait_until(lambda: states(panel) == ["CURRENT"])
    (segment_id,) = segments.segment_names(contours)
    centre = views.centre_lps(neck().nodes[0].node.mask)
    for radius_mm in (5, 6, 7):
        mask = mrml.ball(volumes.volume_around(_ct, centre, 9), centre, radius_mm)
        segments.set_segment_mask(contours, segment_id, mask)
        gui.settle()
        # The next edit falls into this one's run, unless the run fits between two looks.
        gui.wait_until(lambda: panel.screening.queue.busy or results(panel)[0])
        (shown,) = results(panel)
        assert shown is None or shown.short_axis_mm == pytest.approx(2 * radius_mm, abs=1)
    assert gui.wait_until(lambda: results(panel)[0]).short_axis_mm == pytest.approx(14, abs=1)


def test_an_answer_that_arrives_after_an_edit_is_not_shown(panel):
    _ct, contours = load_case()
    panel.screen_button.click()
    segments.set_segment_mask(contours, panel.selected, neck().nodes[1].node.mask)
    finish(panel)
    assert results(panel) == [None, None]


@pytest.mark.parametrize("interruption", ["cancel", "delete node", "delete CT", "close scene", "leave module"])
def test_a_run_can_be_interrupted_and_the_panel_still_works(panel, interruption):
    volume_node, contours = load_case()
    panel.screen_all_button.click()
    panel.screening.update_now()
    {
        "cancel": panel.run_bar.cancel_button.click,
        "delete node": lambda: contours.RemoveSegment(panel.selected),
        "delete CT": lambda: slicer.mrmlScene.RemoveNode(volume_node),
        "close scene": slicer.mrmlScene.Clear,
        "leave module": lambda: slicer.util.selectModule("Data"),
    }[interruption]()
    finish(panel)
    assert [state for state in states(panel) if state != "UNSCREENED"] == ["CURRENT"] * (interruption == "delete node")
    slicer.mrmlScene.Clear()
    screen_tab.open_tab()
    load_case()
    assert all(screen_all(panel))


def test_bad_contours_get_a_reason_and_no_number_and_separate_nodes_are_split(panel):
    ct, centre = patients_ct(), views.centre_lps(neck().nodes[0].node.mask)
    near = ct.crop(volumes.box_around(ct, [centre - 30, centre + 30]))
    pair = Volume(
        mrml.ball(near, centre, 6).voxels | mrml.ball(near, centre + np.array([0, 18, 0]), 5).voxels, near.affine
    )
    specked = Volume(mrml.ball(near, centre, 6).voxels | mrml.ball(near, centre + 12, 1.5).voxels, near.affine)
    far = Volume(np.ones((4, 4, 4), bool), np.array([[1, 0, 0, 900], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1.0]]))
    _ct, contours = load_case(nodes=[Node("<b>pair</b>", pair), Node("far", far), Node("specked", specked)])
    segments.add_segment(contours, "empty")
    screen_all(panel)
    assert states(panel) == ["CURRENT", "REFUSED", "CURRENT", "EMPTY", "CURRENT"]
    for row, words in enumerate(["<b>pair</b> (1)", "outside the scan", "was left out", "No contour yet", "(2)"]):
        gui.click_cell(panel.table.widget, row)
        assert words in gui.shown_text(panel.card.widget)

    segments.add_segment(contours, Node("pair", pair))
    gui.click(panel.live_box)  # which must not split a contour while it is being painted
    gui.wait_until(lambda: states(panel)[5:] == ["REFUSED"])
    gui.click_cell(panel.table.widget, 5)
    gui.click(panel.card.split_button)
    finish(panel)
    assert states(panel)[5:] == ["CURRENT", "CURRENT"]


def test_an_image_that_is_not_ct_is_refused(panel):
    load_case(dataclasses.replace(patients_ct(), voxels=patients_ct().voxels + 1024))
    gui.click(panel.screen_all_button)
    assert "Hounsfield" in panel.scan_message.text
    assert not panel.screening.queue.busy
    assert table_text(panel) == []


def test_a_damaged_model_gives_no_number_and_is_not_remembered(panel, narrow_model, tmp_path):
    load_case()
    screen_all(panel)
    (tmp_path / "cut.onnx").write_bytes(narrow_model.read_bytes()[:5000])
    screen_tab.choose_model(panel, tmp_path / "cut.onnx")
    assert "damaged" in gui.shown_text(panel.widget)
    assert screen_all(panel) == [None, None]
    assert Path(qt.QSettings().value(MODEL_SETTING)) == narrow_model


@pytest.mark.parametrize("kind", ["linear", "non-linear"])
def test_scan_and_contours_moved_together_give_the_same_answer(panel, kind):
    case = load_case()
    before = screen_all(panel)
    corners = corners_lps(patients_ct())
    for mrml_node in case:
        if kind == "linear":
            mrml.shift(mrml_node, [11.3, -7.7, 21.1])
        else:
            mrml.warp(mrml_node, corners, corners + np.array([8, -4, 5]))
    assert [each.p_ene for each in screen_all(panel)] == pytest.approx([each.p_ene for each in before], abs=1e-3)


def test_a_node_that_is_only_a_surface_is_screened(panel):
    views.show_scan(volumes.add_volume(slicer.mrmlScene, patients_ct(), "CT"))
    surface = mrml.sphere_surface(slicer.mrmlScene, neck().nodes[0].centre_lps_mm, 8)
    gui.settle(0.05)
    (result,) = screen_all(panel)
    assert result.short_axis_mm == pytest.approx(16, abs=1)
    assert surface.GetSegmentation().GetSourceRepresentationName() == "Closed surface"


def test_results_are_saved_and_reopened_with_the_scene(panel, tmp_path):
    ct = patients_ct()
    left_handed = ct.affine @ np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, len(ct.voxels) - 1], [0, 0, 0, 1]])
    _ct, contours = load_case(Volume(ct.voxels[::-1], left_handed))
    contours.GetSegmentation().GetNthSegment(0).SetName('IIa; "é": 50%')
    before = screen_all(panel)
    segments.set_segment_mask(contours, panel.screening.rows[1].segment_id, neck().nodes[0].node.mask)
    assert slicer.util.saveScene(str(tmp_path / "case.mrb"))
    slicer.mrmlScene.Clear()
    assert (states(panel), overlay_shown(panel)) == ([], False)
    slicer.util.loadScene(str(tmp_path / "case.mrb"))
    gui.wait_until(lambda: states(panel), 10)
    assert results(panel) == [before[0], None]
    assert overlay_shown(panel)
    assert np.allclose(results(panel)[0].heat_map.voxels, before[0].heat_map.voxels, atol=1 / 255)


def test_exports_name_the_node_that_has_no_result(panel, tmp_path):
    load_case()
    panel.table.widget.item(0, 0).setText("=1+1")
    gui.click(panel.screen_button)
    finish(panel)
    with gui.answering(tmp_path / "résultats"):
        gui.click(panel.export_button)
    first, second = csv.DictReader((tmp_path / "résultats.csv").read_text("utf-8-sig").splitlines())
    assert (first["name"], float(first["p_ene"])) == ("'=1+1", results(panel)[0].p_ene)
    assert (second["p_ene"], second["error"]) == ("", "Not screened.")
    gui.click(panel.copy_button)
    text = slicer.app.clipboard().text()
    assert results(panel)[0].summary in text
    assert f"lack of a current result: {neck().nodes[1].node.name}" in text


def test_adding_painting_and_deleting_a_node(panel):
    load_case(nodes=[])
    gui.click(panel.add_button)
    assert table_text(panel) == [["Node 1", "", "", "", "no contour"]]
    screen_tab.paint_at(panel, views.centre_lps(neck().nodes[0].node.mask))
    assert states(panel) == ["UNSCREENED"]
    with gui.answering("Cancel"):
        gui.click(panel.remove_button)
    assert states(panel) == ["UNSCREENED"]
    with gui.answering("Delete"):
        gui.click(panel.remove_button)
    assert states(panel) == []


def test_a_model_that_needs_hpv_status_asks_for_it_for_each_patient(panel, tmp_path):
    load_case()
    screen_tab.choose_model(
        panel, screen_tab.write_model(tmp_path / "hpv.onnx", "write_narrow_model(path, uses_hpv=True)")
    )
    assert screen_all(panel) == [None, None]
    assert "HPV" in panel.messages.text
    gui.choose(panel.hpv, "Positive")
    assert [result.hpv for result in screen_all(panel)] == [True, True]
    gui.choose(panel.hpv, "Negative")
    assert states(panel) == ["STALE", "STALE"]
    load_case(patients_ct(4))
    assert panel.hpv.currentIndex == 0


def test_an_open_reading_pack_switches_screening_off(panel):
    tabs = slicer.util.getModuleWidget("ENEScreen").tabs
    load_case()
    screen_all(panel)
    tabs.set_blinded(True)
    try:
        tabs.widget.setCurrentIndex(0)
        panel.messages.guarded(panel.screening.screen_all)()
        assert "reading pack" in panel.messages.text
        assert not panel.widget.isVisible()
        assert (states(panel), overlay_shown(panel)) == ([], False)
    finally:
        tabs.set_blinded(False)


def test_the_panel_fits_450_pixels(panel):
    load_case(nodes=[dataclasses.replace(neck().nodes[0].node, name="W" * 200)])
    screen_all(panel)
    sections = panel.model_panel.about, panel.model_panel.settings, panel.contour_editor.section
    for section in sections:
        section.collapsed = False
    editor, widths = panel.contour_editor.editor, []
    for effect in editor.effectNameOrder():
        editor.setActiveEffectByName(effect)
        gui.settle()
        widths.append(panel.widget.minimumSizeHint.width())
    for section in sections:
        section.collapsed = True
    assert max(widths) <= gui.PANEL_WIDTH_PX - 30  # which leaves room for the scroll bar


def test_no_message_or_name_widens_the_panel(panel):
    gui.set_panel_width()
    width = gui.module_panel().width
    volume_node, _contours = load_case(nodes=[dataclasses.replace(neck().nodes[0].node, name="W" * 200)])
    volume_node.SetName("W" * 200)
    screen_all(panel)
    panel.messages.show_error("C:" + r"\Patienten" * 30)
    gui.settle(0.1)
    assert gui.module_panel().width == width
    assert panel.messages.height > 3 * panel.messages.fontMetrics().height()


def test_a_scan_with_no_body_on_its_middle_slice_is_shown_whole(panel):
    ct = patients_ct()
    load_case(dataclasses.replace(ct, voxels=ct.voxels - 2000), [])
    panel.viewer.show_all([])
    assert min(slice_views()[0].mrmlSliceNode().GetFieldOfView()[:2]) > 100


def test_the_legend_shows_with_the_heat_map_and_the_keys_hide_it_and_the_contours(panel):
    _ct, contours = load_case()
    assert "Heat" not in gui.shown_text(panel.viewer.bar.widget)
    screen_all(panel)
    assert "Heat × P(ENE)" in gui.shown_text(panel.viewer.bar.widget)
    for shown in (False, True):
        gui.press("h")
        gui.press("c")
        assert (overlay_shown(panel), panel.viewer.bar.legend.visible, contours.GetDisplayVisibility()) == (shown,) * 3


def test_side_level_and_scope_reach_the_table_the_report_and_the_csv(panel, tmp_path):
    ct, centre = patients_ct(), views.centre_lps(neck().nodes[0].node.mask)
    load_case(nodes=[Node("Node 1", mrml.ball(ct, centre, 11))])
    screen_all(panel)
    side = "left" if centre[0] > 0 else "right"
    gui.choose(panel.card.level.widget, "IIa")
    assert table_text(panel)[0][1] == f"{side.title()} IIa"
    assert "Outside the model's tested range" in panel.card.headline.text
    gui.click(panel.copy_button)
    assert all(words in slicer.app.clipboard().text() for words in (f"{side}, level IIa", "tested range", "0.65"))
    gui.choose(panel.card.side.widget, "Midline")
    with gui.answering(tmp_path / "results.csv"):
        gui.click(panel.export_button)
    (line,) = csv.DictReader((tmp_path / "results.csv").read_text("utf-8-sig").splitlines())
    assert (line["side"], line["level"], "20 mm or more" in line["out_of_scope"]) == ("midline", "IIa", True)


def test_a_dicom_folder_with_a_whole_plan_is_screened_with_no_option(panel, narrow_model, cli, tmp_path):
    folder, plan = screen_tab.write_plan(tmp_path / "Müller", ["GTVn1", "GTVn2"])
    with gui.answering(folder):
        gui.click(panel.folder_button)
    finish(panel)
    expected = cli("screen", folder, plan, "--model", narrow_model, "--json").json["nodes"]
    assert [each.name for each in results(panel)] == ["GTVn1", "GTVn2"]
    assert [each.p_ene for each in results(panel)] == pytest.approx([each["p_ene"] for each in expected], abs=1e-5)
    assert panel.passed_over.text == "Not taken for nodes: BODY, GTVp, PTV_70 and 30 more."
    with gui.answering(screen_tab.ticking("GTVn2", "GTVp")):
        gui.click(panel.nodes_button)
    finish(panel)
    assert [each.name for each in results(panel)] == ["GTVn2", "GTVp"]


def test_the_patient_is_named_on_the_panel_alone_and_never_while_blinded(panel, tmp_path):
    tabs = slicer.util.getModuleWidget("ENEScreen").tabs
    tags = {"PatientName": "Roe^Jane", "PatientID": "0048213", "SeriesNumber": 4, "SeriesDescription": "Neck"}
    panel.opener.open_folder(dicom.save(dicom.slices_of(patients_ct(), **tags), tmp_path / "case"))
    finish(panel)
    first = panel.screening.volume_node
    assert all(words in panel.patient.text for words in ("Roe, Jane, ID 0048213", "series 4, Neck"))
    assert slicer.util.saveScene(str(tmp_path / "scene.mrml"))
    assert not re.search("Roe|0048213", (tmp_path / "scene.mrml").read_text("utf-8"))
    load_case()
    assert not panel.patient.visible
    panel.chooser.scan.nodeActivated(first)
    gui.settle()
    assert "Roe" in panel.patient.text
    tabs.set_blinded(True)
    shown = panel.patient.text
    tabs.set_blinded(False)
    assert shown == ""


def test_leaving_while_a_scan_is_partly_read_leaves_none_of_it(panel, tmp_path, monkeypatch):
    partly_read = []

    def leave(_scan, _slab):
        partly_read.append(volumes.is_partly_read(panel.screening.volume_node))
        slicer.util.selectModule("Data")

    monkeypatch.setattr(ArrivingScan, "add", leave)
    panel.opener.open_folder(screen_tab.write_plan(tmp_path, ["GTVn1", "mass"])[0])
    finish(panel)
    assert partly_read == [True]
    assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode") + slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_saving_waits_for_a_scan_and_no_other_patient_takes_a_cancelled_ones_place(panel, tmp_path, monkeypatch):
    save, could_save = slicer.util.mainWindow().findChild(qt.QAction, "FileSaveSceneAction"), []
    folder, _plan = screen_tab.write_plan(tmp_path, ["GTVn1", "mass"])
    for each in (folder, tmp_path / "missing"):
        panel.opener.open_folder(each)
        assert not save.enabled
        finish(panel)
        assert save.enabled

    def cancel(_scan, _slab):
        could_save.append(save.enabled)
        panel.opener.bar.cancel()

    monkeypatch.setattr(ArrivingScan, "add", cancel)
    panel.opener.open_folder(folder)
    finish(panel)
    gui.settle(0.05)
    assert (could_save, save.enabled, panel.screening.volume_node) == ([False], True, None)
    assert "was closed" in panel.messages.text


def test_the_series_and_the_nodes_are_asked_for_where_the_folder_does_not_decide(panel, tmp_path):
    folder, _plan = screen_tab.write_plan(tmp_path, ["mass A", "mass B"])
    dicom.save(dicom.slices_of(patients_ct().crop(np.s_[:5, :, :]), SeriesNumber=9), folder / "short")
    with gui.answering(folder, "OK", screen_tab.ticking("mass B")):
        gui.click(panel.folder_button)
        gui.wait_until(lambda: any(results(panel)))
    assert [each.name for each in results(panel)] == ["mass B"]
    assert volumes.stored_volume(panel.screening.volume_node).voxels.shape == patients_ct().voxels.shape


def test_the_refusal_of_a_second_click_goes_when_the_task_ends(panel):
    panel.sample_button.click()
    panel.sample_button.click()
    assert "still running" in panel.messages.text
    finish(panel)
    assert panel.messages.text == ""


def test_a_folder_without_a_scan_is_refused_and_the_patient_stays(panel, tmp_path):
    volume_node, _contours = load_case()
    with gui.answering(tmp_path):
        gui.click(panel.folder_button)
    finish(panel)
    assert "DICOM" in panel.messages.text
    assert panel.screening.volume_node is volume_node


def test_halhomers_contours_are_neither_offered_nor_shown_and_come_back(panel):
    slicer.util.selectModule("Data")
    _ct, contours = load_case()
    contours.SetAttribute("NodalStaging.Owner", "HALHomer")
    screen_tab.open_tab()
    assert (states(panel), contours.GetDisplayVisibility(), panel.chooser.contours.nodeCount()) == ([], False, 0)
    slicer.util.selectModule("Data")
    assert contours.GetDisplayVisibility()


def test_undoing_a_deletion_brings_back_the_name_side_and_level_that_the_reader_gave(panel):
    _ct, contours = load_case()
    screen_all(panel)
    gui.click_cell(panel.table.widget, 1)
    rename_node(contours.GetSegmentation().GetSegment(panel.selected), "Parotid tail")
    gui.choose(panel.card.side.widget, "Midline")
    gui.choose(panel.card.level.widget, "IIa")
    gui.settle(0.02)
    before = table_text(panel), results(panel)
    contours.RemoveSegment(panel.selected)
    gui.settle(0.02)
    gui.click(panel.contour_editor.stroke.undo_button)
    finish(panel)
    assert (table_text(panel), results(panel)) == before
    assert before[0][1][:2] == ["Parotid tail", "Midline IIa"]


def test_a_node_has_its_number_however_many_marks_are_taken_back(panel):
    load_case()
    before = screen_all(panel)
    assert "(uncalibrated)" in panel.card.headline.text
    stroke = panel.contour_editor.stroke
    for step in range(6):
        stroke.add_mark(Edge(np.add(edge_of(), [1 + step, 0, 0])), None)
        finish(panel)
    for _step in range(6):
        stroke.undo()
    finish(panel)
    assert results(panel) == before


def test_going_back_to_a_patient_shows_their_first_node(panel):
    first, _contours = load_case()
    ct = patients_ct()
    lower = ct.affine.copy()
    lower[2, 3] -= 500
    load_case(Volume(ct.voxels, lower, ct.facts), [])
    panel.chooser.scan.nodeActivated(first)
    gui.settle(0.02)
    height = slice_views()[0].mrmlSliceNode().GetSliceOffset()
    assert height == pytest.approx(views.centre_lps(neck().nodes[0].node.mask)[2], abs=0.01)


def test_a_message_is_scrolled_to_and_no_text_is_cut_short(panel):
    gui.open_module("HALHomer")
    screen_tab.open_tab()
    load_case()
    screen_all(panel)
    panel.contour_editor.section.collapsed = panel.model_panel.settings.collapsed = False
    gui.settle(0.1)
    gui.click(panel.add_button)
    gui.settle(0.1)
    gui.click_cell(panel.table.widget, 0)
    gui.settle(0.1)
    details = panel.card.details
    assert details.height >= details.heightForWidth(details.width)
    bar = gui.module_panel().findChild(qt.QScrollArea, "ScrollArea").verticalScrollBar()
    panel.model_panel.about.collapsed = False
    gui.settle(0.1)
    bar.setValue(bar.maximum)
    assert panel.table.widget.visibleRegion().isEmpty()
    panel.model_panel.temperature.clear()
    gui.click(panel.model_panel.temperature_button)
    gui.settle(0.2)
    assert "must be a number" in panel.messages.text
    assert panel.messages.visibleRegion().boundingRect().height() == panel.messages.height
    panel.model_panel.about.collapsed = panel.model_panel.settings.collapsed = True


def test_a_graphics_card_that_cannot_be_used_offers_the_cpu_and_not_a_download(panel):
    load_case()
    keeper = panel.screening.model
    keeper.choose_device("cuda")
    finish(panel)
    if keeper.refusal is None:
        keeper.choose_device("auto")
        pytest.skip("this computer's graphics card works")
    assert "Download" not in gui.shown_text(panel.model_panel.setup)
    gui.click(panel.model_panel.cpu_button)
    finish(panel)
    assert all(screen_all(panel))
    assert not panel.model_panel.setup.visible
    keeper.choose_device("auto")
