"""From a Slicer with nothing installed to a real scan's result. The tests follow one another."""

import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.mrml import segments, volumes
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.scene.model_keeper import MODEL_SETTING
from support import gui, screen_tab
from support.labelled import write_labelled_scans, write_manifest
from support.screen_tab import finish, load_case, results, states


@pytest.fixture
def panel():
    panel = screen_tab.open_tab()
    screen_tab.forget_model(panel)
    return panel


def test_without_the_packages_the_sample_opens_and_the_panel_offers_to_install(without_packages, panel):
    gui.click(panel.sample_button)
    finish(panel)
    assert states(panel) == ["UNSCREENED"] * 3
    gui.click(panel.screen_button)
    assert "Install add-on packages" in panel.messages.text
    gui.screenshot("screen-first-use", themes=("light", "dark"))
    gui.click(panel.model_panel.install_button)
    gui.click(gui.find_button(slicer.util.mainWindow(), "Not now"))
    assert not without_packages.exists()


def test_the_sample_is_screened_by_the_demo_model_which_says_so(panel):
    log = slicer.app.errorLogModel()
    slicer.util.selectModule("SampleData")
    gui.click(gui.find_button(slicer.util.mainWindow(), "Synthetic neck CT"))
    finish(panel)
    assert [(each.demo_model, each.ene_call) for each in results(panel)] == [(True, True), (True, False), (True, False)]
    assert DEMO_NOTICE in gui.shown_text(panel.widget)
    logged = "\n".join(map(log.logEntryDescription, range(log.logEntryCount())))
    assert not re.search("Invalid|Warning|Traceback", logged)
    gui.screenshot("screen-sample", themes=("light", "dark"))


def test_a_patients_scan_gets_the_steps_and_never_a_demo_number(panel):
    load_case()
    gui.click(panel.screen_all_button)
    assert "Download the published DualNet weights" in panel.messages.text
    assert panel.model_panel.first_model_button.isVisible()
    with gui.answering(DEMO_MODEL):
        gui.click(panel.model_panel.first_model_button)
    panel.screen_all_button.click()  # before the panel knows what kind of model it is
    finish(panel)
    assert results(panel) == [None, None]
    assert panel.model_panel.first_model_button.isVisible()


def test_calibrating_on_labelled_nodes_offers_operating_points(panel, tmp_path):
    write_manifest(tmp_path / "labelled.csv", write_labelled_scans(tmp_path, 14))
    screen_tab.choose_model(panel, screen_tab.write_model(tmp_path / "narrow.onnx"))
    load_case()
    gui.click(panel.screen_all_button)
    finish(panel)
    panel.model_panel.settings.collapsed = False
    with gui.answering(tmp_path / "labelled.csv", tmp_path / "site.onnx"):
        gui.click(panel.model_panel.calibrate_button)
    finish(panel)
    assert "Expected calibration error" in panel.messages.text
    assert (tmp_path / "site_calibration.html").is_file()
    assert states(panel) == ["STALE"] * 2
    gui.click(panel.screen_all_button)
    finish(panel)
    box = panel.model_panel.operating_point
    label = box.itemText(box.count - 1)
    gui.choose(box, label)
    assert states(panel) == ["STALE"] * 2
    gui.click(panel.screen_all_button)
    finish(panel)
    assert {each.threshold_label for each in results(panel)} == {label}
    panel.model_panel.settings.collapsed = True


def test_the_real_neck_ct_is_contoured_screened_saved_and_reopened(panel, shared_data, cli, tmp_path):
    from DICOMLib import DICOMUtils

    with tarfile.open(shared_data / "neck" / "dicom.tar.xz") as archive:
        archive.extractall(tmp_path / "dicom", filter="data")
    weights = screen_tab.write_model(tmp_path / "weights.h5", "write_keras_weights(path)")
    with gui.answering(weights):
        gui.click(panel.model_panel.first_model_button)
    with DICOMUtils.TemporaryDICOMDatabase(str(tmp_path / "database")) as database:
        DICOMUtils.importDicom(str(tmp_path / "dicom"), database)
        DICOMUtils.loadPatientByUID(database.patients()[0])
    finish(panel)
    assert volumes.stored_volume(panel.screening.volume_node).facts.modality == "CT"

    (reference,) = read_nodes(shared_data / "neck" / "node.nrrd", volumes.read_volume(panel.screening.volume_node))
    gui.click(panel.contour_editor.stroke.draw_button)
    gui.drag_on_slice(*screen_tab.line_across(reference.mask))
    finish(panel)
    (stroked,) = results(panel)
    assert stroked, gui.shown_text(panel.widget)
    gui.click_cell(panel.table.widget, 0)
    gui.screenshot("screen-real-neck")
    contours = panel.screening.segmentation_node
    assert slicer.util.exportNode(contours, str(tmp_path / "stroke.seg.nrrd"))
    command = [
        "screen",
        tmp_path / "dicom",
        tmp_path / "stroke.seg.nrrd",
        "--model",
        Path(qt.QSettings().value(MODEL_SETTING)),
        "--json",
    ]
    assert stroked.p_ene == pytest.approx(cli(*command).json["nodes"][0]["p_ene"], abs=1e-4)

    segments.add_segment(contours, reference)
    gui.click(panel.screen_all_button)
    finish(panel)
    before = results(panel)
    expected = np.load(shared_data / "neck" / "expected.npz")["probabilities"].ravel()
    assert [before[1].p_metastasis, before[1].p_ene] == pytest.approx(expected, abs=0.01)
    print("Slicer:", stroked.p_ene, before[1].p_ene, "authors:", expected[1])

    assert slicer.util.saveScene(str(tmp_path / "neck.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(tmp_path / "neck.mrb"))
    gui.wait_until(lambda: states(panel), 10)
    assert results(panel) == before
    assert panel.heat_map.overlay.visible
