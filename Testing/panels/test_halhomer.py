import copy
import json
import shutil
import tarfile

import numpy as np
import pydicom
import pytest
import qt
import slicer

from nodalstaging.core.imaging.grids import is_inside, voxel_centres_lps
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.segments import scan_of
from nodalstaging.core.mrml.viewed_scan import volume_on_screen
from nodalstaging.core.mrml.volumes import add_volume
from nodalstaging.lung.case import TUMOUR
from nodalstaging.lung.model_file import PUBLISHED_FOLDER
from nodalstaging.samples.chest import chest_case
from nodalstaging.samples.lung_cohort import write_sample_cohorts
from support import gui
from support import lung_panel as lung
from support.lung import rows_of

BLANK = ["", "", ""]
EXAMPLE = {"age": 70, "histology": "adenocarcinoma", "location": "central", "ct": "N0", "pet": "N1"}


@pytest.fixture(scope="module")
def sample():
    return chest_case()


@pytest.fixture
def panel():
    panel = lung.open_panel()
    yield panel
    panel.calculator.dock_button.setChecked(False)
    panel.controller.use_models([])


def as_percent(result):
    return [f"{p:.1%}" for p in result.values()]


def test_no_number_shows_before_all_five_inputs_and_then_they_are_the_commands(panel, cli):
    assert (lung.chosen(panel), panel.calculator.inputs.age.edit.text) == ([None] * 4, "")
    gui.screenshot("halhomer-empty", gui.module_panel())
    for name, value in EXAMPLE.items():
        assert lung.numbers(panel) == BLANK
        lung.give(panel, **{name: value})
    expected = cli("stage", *(f"--{name}={value}" for name, value in EXAMPLE.items()), "--json").json
    assert "r-HAL (exploratory)" in gui.shown_text(panel.widget)
    assert "r-HOMER (exploratory)" not in gui.shown_text(panel.widget)
    gui.click(panel.calculator.results.r_homer_box)
    assert lung.numbers(panel) == as_percent(expected["homer"])
    assert f"r-HOMER (exploratory): N0 {expected['r_homer']['n0']:.1%}" in gui.shown_text(panel.widget)
    assert "r-HAL (exploratory): N2|3 15.8%" in gui.shown_text(panel.widget)
    gui.screenshot("halhomer-typed", gui.module_panel(), ("light", "dark"))
    gui.click(panel.calculator.results.r_homer_box)


def test_each_button_gives_the_value_that_it_shows(panel):
    for name, choice in panel.calculator.inputs.choices.items():
        for value in choice.buttons:
            lung.give(panel, **{name: value})
            assert panel.controller.assessment().inputs[name].value == value


def test_an_impossible_age_takes_the_numbers_away(panel):
    lung.give(panel, **EXAMPLE)
    lung.give(panel, age=700)
    gui.press("Return", panel.calculator.inputs.age.edit)
    assert lung.numbers(panel) == BLANK
    assert "An age of 700 is not possible" in gui.shown_text(panel.widget)


def test_after_a_negative_ebus_is_a_range_until_a_sensitivity_applies(panel):
    results = panel.calculator.results
    lung.give(panel, **EXAMPLE)
    assert results.after_ebus.text.endswith("7% to 16%")
    lung.give(panel, age=65, histology="nsclc", ct="N2", pet="N2")
    assert results.after_ebus.text.endswith(": 43% (range 21% or more)")
    gui.type_text(results.sensitivity.edit, "70%")
    gui.settle(0.02)
    assert results.after_ebus.text.endswith("cannot be estimated (range 21% or more)")
    gui.type_text(results.sensitivity.edit, "70")
    gui.settle(0.02)
    assert results.after_ebus.text.endswith("give a sensitivity such as 0.8 or 80%")


def test_the_dock_stays_in_another_module_and_empties_with_the_scene(panel):
    lung.give(panel, **EXAMPLE)
    gui.click(panel.calculator.dock_button)
    slicer.util.selectModule("Data")
    dock, before = panel.calculator.dock, lung.numbers(panel)
    gui.click(dock.inputs.choices["pet"].buttons["N2"])
    assert before != lung.numbers(panel) == [label.text for label in dock.results.numbers.values()]
    assert dock.width <= 340
    gui.screenshot("halhomer-dock")
    slicer.mrmlScene.Clear()
    assert (lung.numbers(panel), lung.chosen(panel), panel.calculator.inputs.age.edit.text) == (BLANK, [None] * 4, "")
    assert dock.inputs.age.edit.text == ""
    dock.close()
    assert not panel.calculator.dock_button.checked


def test_from_strokes_to_probabilities_on_the_synthetic_pet_ct(panel, sample, cli):
    lung.show_ct(sample.ct)
    panel.scans.pet.setCurrentNode(pet_node := add_volume(slicer.mrmlScene, sample.pet, "PET"))
    panel.scans.pet.nodeActivated(pet_node)
    gui.click(panel.scans.confirm_button)
    lung.give(panel, age=67, histology="adenocarcinoma")
    gui.click(panel.scans.next_button)
    lung.drag_across(panel, panel.marking.draw_button, voxel_centres_lps(sample.tumour.mask).mean(axis=0), 26)
    lung.place_hilum(panel, sample.hilum_lps_mm)
    assert "Proposed: peripheral" in gui.shown_text(panel.widget)
    assert lung.chosen(panel)[1] is None
    gui.screenshot("halhomer-proposal")
    gui.click(panel.tumour.confirm_button)
    lung.open_tab(panel, lung.NODES_TAB)
    for planted, tool in zip(sample.nodes[:3], ("draw_button", "draw_button", "ruler_button"), strict=True):
        lung.drag_across(panel, getattr(panel.marking, tool), planted.centre_lps_mm, planted.short_axis_mm)
        if planted is sample.nodes[0]:
            assert "Node 1 needs its station" in gui.shown_text(panel.widget)
        gui.click(panel.nodes.diagram.buttons[planted.node.name])
    measured = [float(panel.nodes.table.widget.item(row, 2).text()) for row in range(3)]
    assert measured == pytest.approx([node.short_axis_mm for node in sample.nodes[:3]], abs=1.5)
    words = "--age=67", "--histology=adeno", "--location=peripheral", "--ct=N2", "--pet=N2", "--json"
    assert lung.numbers(panel) == as_percent(cli("stage", *words).json["homer"])
    assert "N2a: Node 1 at 4R" in gui.shown_text(panel.widget)
    gui.click_cell(panel.nodes.table.widget, 0)
    gui.screenshot("halhomer-synthetic", themes=("light", "dark"))
    gui.click(panel.marking.editor.stroke.undo_button)
    lung.idle(panel)
    assert panel.nodes.table.widget.rowCount == 2
    gui.click(panel.marking.editor.stroke.undo_button)
    lung.idle(panel)
    assert panel.marking.editor.stroke.selected != panel.controller.session.case.marks[TUMOUR].segment_id


def test_from_strokes_to_probabilities_on_the_real_chest_ct(panel, shared_data):
    slicer.util.loadVolume(str(shared_data / "chest" / "ct.nrrd"))
    lung.idle(panel)
    lung.give(panel, age=68, histology="squamous")
    gui.click(panel.scans.next_button)
    # The lines, the hilum and the stations are model-labelled.
    lung.drag_across(panel, panel.marking.draw_button, (47, -3, -127), 55, along=(0, 1, 0))
    lung.place_hilum(panel, (48, -25, -180))
    gui.click(panel.tumour.go_button)
    gui.screenshot("halhomer-real-tumour")
    gui.click(panel.tumour.confirm_button)
    for centre, length_mm, station in (((18, -32, -151), 14, "4L"), ((-15, -41, -156), 17, "4R")):
        lung.drag_across(panel, panel.marking.draw_button, centre, length_mm)
        gui.click(panel.nodes.diagram.buttons[station])
        gui.click(panel.nodes.calls["pet"].buttons[station == "4L"])
    assert lung.chosen(panel) == ["squamous", "peripheral", "N3", "N2"]
    assert lung.numbers(panel) != BLANK
    gui.click(panel.nodes.diagram.buttons["11L"])
    assert lung.numbers(panel) == BLANK
    assert "does not suit 11L" in gui.shown_text(panel.widget)
    gui.click(panel.nodes.likely_buttons[0])
    assert lung.chosen(panel)[2] == "N3"
    gui.click_cell(panel.nodes.table.widget, 1)
    gui.screenshot("halhomer-real-nodes")


def test_the_readers_call_overrides_the_images_until_it_is_withdrawn(panel):
    lung.load_sample(panel)
    assert lung.chosen(panel) == ["adenocarcinoma", "peripheral", "N2", "N2"]
    gui.screenshot("halhomer-sample")
    lung.give(panel, ct="N0")
    assert "Your call; the images give N2a" in gui.shown_text(panel.widget)
    gui.screenshot("halhomer-override", gui.module_panel())
    gui.click(panel.calculator.inputs.revert_buttons["ct"])
    lung.open_tab(panel, lung.NODES_TAB)
    gui.click_cell(panel.nodes.table.widget, 0)
    gui.click(panel.nodes.calls["pet"].buttons[False])
    lung.idle(panel)
    assert lung.chosen(panel)[2:] == ["N2", "N1"]
    for station, button in panel.nodes.diagram.buttons.items():
        assert panel.nodes.diagram.childAt(button.geometry.center()) == button
        gui.click(button)
        assert gui.wait_until(
            lambda station=station: panel.nodes.table.widget.item(0, 1).text().rstrip("?") == station, 5
        )


def test_with_no_node_the_stages_wait_for_the_readers_n0(panel, sample):
    lung.show_ct(sample.ct)
    lung.open_tab(panel, lung.NODES_TAB)
    assert lung.chosen(panel)[2:] == [None, None]
    gui.click(panel.nodes.n0_box)
    lung.idle(panel)
    assert lung.chosen(panel)[2:] == ["N0", "N0"]


def test_an_existing_ruler_can_be_a_node(panel, sample):
    lung.show_ct(sample.ct)
    ruler = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode", "<b>mine</b>")
    slicer.util.updateMarkupsControlPointsFromArray(ruler, np.array([[0.0, 0, 0], [11, 0, 0]]))
    lung.open_tab(panel, lung.NODES_TAB)
    gui.click(panel.marking.existing_button)
    menu = panel.marking.menu
    menu.setActiveAction(menu.actions()[0])
    gui.press("Return", menu)
    lung.idle(panel)
    gui.click(panel.nodes.diagram.buttons["7"])
    lung.idle(panel)
    assert "N2a: <b>mine</b> at 7, 11.0 mm" in gui.shown_text(panel.widget)
    gui.click(panel.nodes.remove_button)
    assert slicer.mrmlScene.IsNodePresent(ruler)


def test_a_case_is_exported_saved_and_reopened_and_never_passes_to_another_patient(panel, sample, tmp_path):
    lung.load_sample(panel)
    lung.give(panel, age=58, pet="N1")
    gui.click(panel.calculator.copy_button)
    report, shown = slicer.app.clipboard().text(), lung.numbers(panel)
    assert f"HOMER: N0 {shown[0]}" in report
    with gui.answering(tmp_path / "case 7.csv"):
        gui.click(panel.calculator.export_button)
    assert [rows_of(tmp_path / "case 7.csv")[0][column] for column in ("id", "age", "ct")] == ["case 7", "58.0", "N2a"]
    assert slicer.util.saveScene(str(tmp_path / "case.mrb"))
    write_volume(chest_case(1).ct, tmp_path / "next.nrrd")
    slicer.util.loadVolume(str(tmp_path / "next.nrrd"))
    assert (lung.numbers(panel), lung.chosen(panel), panel.calculator.inputs.age.edit.text) == (BLANK, [None] * 4, "")
    for close_first in (False, True):
        if close_first:
            slicer.mrmlScene.Clear()
        slicer.util.loadScene(str(tmp_path / "case.mrb"))
        lung.idle(panel)
        contours = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        assert [each.GetDisplayVisibility() for each in contours] == ([1] if close_first else [0, 1])
        assert volume_on_screen(slicer.mrmlScene) is scan_of(contours[-1])
        assert panel.scans.overlay_box.checked
        gui.click(panel.calculator.copy_button)
        assert slicer.app.clipboard().text() == report


def test_going_back_to_a_patient_brings_the_views_and_the_pet_along(panel, sample):
    lung.load_sample(panel)
    first, affine = panel.scans.ct.currentNode(), sample.ct.affine.copy()
    affine[2, 3] -= 1000
    lung.show_ct(Volume(sample.ct.voxels + 3, affine))
    panel.scans.ct.nodeActivated(first)
    lung.idle(panel)
    centre_ras = slicer.app.layoutManager().sliceWidget("Green").mrmlSliceNode().GetSliceToRAS()
    assert is_inside(sample.ct, flipped([centre_ras.GetElement(axis, 3) for axis in range(3)]))
    assert panel.scans.overlay_box.checked


def test_a_case_without_a_scan_is_saved_too(panel, sample, tmp_path):
    lung.give(panel, **EXAMPLE)
    shown = lung.numbers(panel)
    assert slicer.util.saveScene(str(tmp_path / "case.mrb"))
    gui.click(panel.calculator.clear_button)
    assert lung.numbers(panel) == BLANK
    slicer.util.loadScene(str(tmp_path / "case.mrb"))
    assert lung.numbers(panel) == shown
    lung.show_ct(sample.ct)
    lung.give(panel, **EXAMPLE | {"pet": "N2"})
    slicer.util.loadScene(str(tmp_path / "case.mrb"))
    assert (lung.numbers(panel), volume_on_screen(slicer.mrmlScene)) == (shown, None)


def test_escape_or_leaving_the_step_ends_the_placing_of_the_hilum(panel, sample):
    lung.show_ct(sample.ct)
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    for leave in (
        lambda: gui.press("Escape"),
        lambda: lung.open_tab(panel, lung.NODES_TAB),
        lambda: slicer.util.selectModule("Data"),
    ):
        lung.open_tab(panel, lung.TUMOUR_TAB)
        gui.click(panel.tumour.hilum_button)
        assert interaction.GetCurrentInteractionMode() == interaction.Place
        leave()
        assert interaction.GetCurrentInteractionMode() == interaction.ViewTransform


def test_a_pet_that_lacks_the_weight_asks_for_it_and_offers_the_age(panel, sample, shared_data, tmp_path):
    with tarfile.open(shared_data / "suv.tar.xz") as archive:
        archive.extractall(tmp_path, [m for m in archive if "DRO_0_0/PT/" in m.name], filter="data")
    for file in tmp_path.rglob("*.dcm"):
        header = pydicom.dcmread(file)
        weight_kg, header.PatientAge = float(header.PatientWeight), "066Y"
        del header.PatientWeight
        header.save_as(file)
    lung.show_ct(sample.ct)
    with gui.answering(tmp_path):
        gui.click(panel.scans.folder_button)
    lung.idle(panel)
    assert "weight" in panel.controller.messages.text
    gui.screenshot("halhomer-weight", gui.module_panel())
    gui.type_text(panel.scans.loader.fields["weight_kg"], f"{weight_kg:g}")
    gui.click(panel.scans.loader.retry_button)
    lung.idle(panel)
    assert slicer.util.arrayFromVolume(panel.scans.pet.currentNode()).max() == pytest.approx(4, rel=0.01)
    assert not panel.calculator.inputs.dicom_age_button.isVisible()
    gui.click(panel.scans.confirm_button)
    assert panel.calculator.inputs.age.edit.text == ""
    gui.click(panel.calculator.inputs.dicom_age_button)
    assert gui.wait_until(lambda: panel.calculator.inputs.age.edit.text) == "66"


def test_another_patients_pet_folder_is_refused_and_this_patients_is_taken(panel, sample, shared_data, tmp_path):
    with tarfile.open(shared_data / "suv.tar.xz") as archive:
        archive.extractall(tmp_path / "pet", [m for m in archive if "DRO_0_0/PT/" in m.name], filter="data")
    pet = pydicom.dcmread(next((tmp_path / "pet").rglob("*.dcm")))
    for patient_id, frame in (
        ("someone else", "1.2.3"),
        (pet.PatientID, "1.2.3"),
        (pet.PatientID, pet.FrameOfReferenceUID),
    ):
        slicer.mrmlScene.Clear()
        ct_file = copy.deepcopy(pet)
        ct_file.PatientID, ct_file.FrameOfReferenceUID, ct_file.Modality = patient_id, frame, "CT"
        ct_file.save_as(tmp_path / "ct.dcm")
        ct_node = add_volume(slicer.mrmlScene, sample.ct, "CT")
        ct_node.AddDefaultStorageNode(str(tmp_path / "ct.dcm"))  # as if Add Data had read it from there
        panel.scans.ct.nodeActivated(ct_node)
        lung.idle(panel)
        with gui.answering(tmp_path / "pet"):
            gui.click(panel.scans.folder_button)
        lung.idle(panel)
        refused = patient_id != pet.PatientID
        assert ("another patient's" in panel.controller.messages.text) == refused
        assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == (1 if refused else 2)
        assert panel.scans.confirm_button.isVisible() == (not refused and frame != pet.FrameOfReferenceUID)


def test_typed_inputs_are_offered_when_a_scan_is_opened(panel, sample):
    lung.give(panel, **EXAMPLE)
    shown = lung.numbers(panel)
    lung.show_ct(sample.ct)
    assert lung.numbers(panel) == BLANK
    gui.click(panel.calculator.keep_button)
    assert (lung.numbers(panel), panel.calculator.keep_button.isVisible()) == (shown, False)


def test_an_unknown_histology_gives_ranges_and_a_t4_its_caution(panel, cli):
    lung.give(panel, **EXAMPLE | {"histology": "unknown"})
    expected = cli("stage", *(f"--{name}={value}" for name, value in EXAMPLE.items()), "--histology=unknown", "--json")
    ends = (as_percent(expected.json[f"homer_{end}"]) for end in ("lowest", "highest"))
    assert lung.numbers(panel) == [" to ".join(pair) for pair in zip(*ends, strict=True)]
    lung.open_tab(panel, lung.TUMOUR_TAB)
    gui.type_text(panel.tumour.size.edit, "9.5")
    gui.settle(0.02)
    assert "a tumour of 9.5 cm is T4" in panel.calculator.results.cautions.text


def test_a_list_is_scored_and_a_case_staged_with_nothing_installed(panel, without_packages, tmp_path):
    lung.load_sample(panel)
    assert "N2|3 after a negative EBUS" in lung.save_board_page(panel, tmp_path / "board.html")
    write_sample_cohorts(tmp_path)
    lung.open_tab(panel, lung.LISTS_TAB)
    with gui.answering(tmp_path / "cohort.csv", tmp_path / "scored.csv"):
        gui.click(panel.lists.score_button)
    lung.idle(panel)
    scored, columns = panel.lists.messages.text.splitlines()
    assert scored == "900 of 900 patients scored."
    assert columns.startswith("cohort.csv: used the columns id, age")
    assert len(rows_of(tmp_path / "scored.csv")) == 900
    with gui.answering(tmp_path / "tables.html"):
        gui.click(panel.lists.scenarios_button)
    lung.idle(panel)
    assert (tmp_path / "tables.html").is_file()


def test_a_site_is_validated_fitted_and_shown_below_homer(panel, tmp_path):
    write_sample_cohorts(tmp_path)
    lung.give(panel, **EXAMPLE)
    lung.open_tab(panel, lung.LISTS_TAB)
    with (tmp_path / "cohort.csv").open("a") as table:
        table.write("mistyped,671\n")
    with gui.answering(tmp_path / "cohort.csv", tmp_path / "report.html"):
        gui.click(panel.lists.validate_button)
    lung.idle(panel)
    assert all(words in panel.lists.messages.text for words in ("Rows left out: 1.", "An age of 671"))
    assert "Median odds ratio" in (tmp_path / "report.html").read_text(encoding="utf-8")
    files = [tmp_path / name for name in ("site_earlier.csv", "site.json", "site_later.csv", "later.html")]
    with gui.answering(*files[:2], "Choose it…", *files[2:]):
        gui.click(panel.lists.fit_button)
    lung.idle(panel)
    assert "On 300 later patients" in panel.lists.messages.text
    gui.screenshot("halhomer-lists", gui.module_panel())
    with gui.answering(tmp_path / "site.json"):
        gui.click(panel.lists.add_button)
    assert lung.numbers(panel) == ["34.6%", "40.8%", "24.6%"]
    assert "c-HOMER (exploratory): N0 2" in gui.shown_text(panel.widget)
    assert qt.QSettings().value("HALHomer/ModelPaths") == str(tmp_path / "site.json")


def test_a_model_whose_formulas_cross_is_refused(panel, tmp_path):
    path = shutil.copy(PUBLISHED_FOLDER / "homer.json", tmp_path / "mine.json")
    content = json.loads(path.read_text()) | {"name": "Mine"}
    content["formulas"]["n23"]["intercept"] = 0
    path.write_text(json.dumps(content))
    lung.open_tab(panel, lung.LISTS_TAB)
    with gui.answering(path):
        gui.click(panel.lists.add_button)
    assert "negative N1" in panel.lists.messages.text
    assert "Mine" not in [model.name for model in panel.controller.models]
