import gc
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml.views import SOFT_TISSUE_WINDOW_HU, centre_lps, nodes_of_class
from nodalstaging.study.answers import WHOLE_SCAN, Answer, AnswerSheet
from nodalstaging.study.journal import Journal
from nodalstaging.study.pack import OpenPack, journal_owner, read_manifest
from nodalstaging.study.protocol import Condition
from nodalstaging.study.questions import SIGNS
from nodalstaging.study.voxels import scan_path
from support import gui
from support.study import read_pack
from support.study_gui import prepare, press, reading, tab


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs")
    prepare(
        folder,
        """
two_nodes = lambda name: [row for row in write_cases(folder / name / "source", 3) if row["id"] != "CASE-001"]
make_packs(folder / "plain", model, rows=two_nodes("plain"))
make_packs(folder / "full", model, rows=two_nodes("full"), extras=tuple(Extra), scale=scale_of("abcdefghi"))
make_packs(folder / "crossover", model, design=Design.CROSSOVER)
study = make_study(folder / "long", model, write_cases(folder / "long/source", 3, shape=(40, 160, 160)))
pack_study(grow_study(study, 200), folder / "long/packs", ["R1"])
""",
    )
    return folder


@pytest.fixture
def pack_of(packs, tmp_path):
    return lambda name: shutil.copytree(packs / name / "packs/R1", tmp_path / "Lecteur é")


def on_disk(pack):
    manifest = read_manifest(pack)
    return AnswerSheet(Journal(pack / "answers.sqlite", journal_owner(manifest.study, manifest.reader)).unseen())


def stored(panel, item):
    return on_disk(panel.pack.folder).drafts[panel.page.reading.step.key][item]


def slice_node(name):
    return slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode()


def background():
    return slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetBackgroundLayer().GetVolumeNode()


def test_each_key_and_each_button_stores_exactly_what_it_shows(pack_of):
    with reading(pack_of("full")) as panel:
        page, form = panel.page, panel.page.form
        node = page.reading.item
        for by_key in (True, False):

            def use(control, by_key=by_key):
                gui.click_cell(page.table.widget, 0)
                key, words = control.text.split("   ")
                gui.press(key) if by_key else gui.click(control)
                gui.click_cell(page.table.widget, 0)
                return key, words, stored(panel, node)

            for control in form.scores.values():
                key, words, answer = use(control)
                assert (answer.score, answer.cannot_assess) == (int(key) or None, key == "0")
                assert words == ("Cannot assess", *"abcdefghi")[int(key)]
                assert [each for each in form.scores.values() if each.checked] == [control]
            for control in form.grades:
                _, words, answer = use(control)
                assert words.startswith(f"Grade {answer.grade}:")
            for control in form.signs.values():
                _, words, answer = use(control)
                assert [SIGNS[sign].title for sign in answer.signs] == [words]
                assert use(control)[2].signs == ()


def test_a_whole_pack_is_read_by_keyboard_alone(pack_of):
    pack = pack_of("full")
    with reading(pack) as panel:
        step, (first, second, _) = panel.page.reading.step, panel.page.reading.items
        press("Return")
        assert "unanswered" in panel.messages.text
        press("Q", "T", "M", *"near 2 k", "Return", "7", "S", "0", "B", "B")
        gui.screenshot("read-every-question", themes=("light", "dark"))
        press("8", "9", "Return")
        assert on_disk(pack).locks[step.key].answers == {
            first: Answer(8, False, ("stranding", "necrosis"), 1, "near 2 k"),
            second: Answer(None, True),
            WHOLE_SCAN: Answer(9),
        }
        press("K", "2", "A", "K", "Enter")
        assert [a.score for a in on_disk(pack).locks[step.case, Condition.AIDED].answers.values()] == [8, 2, 9]

        def amend(dialog):
            gui.type_text(dialog.findChild(qt.QLineEdit), "Wrong key")
            gui.screenshot("read-amend", dialog)
            gui.press("Return", dialog)

        def look(dialog):
            assert all(sign.title in gui.shown_text(dialog) for sign in SIGNS.values())
            gui.screenshot("read-teaching", dialog)
            gui.press("Escape", dialog)

        def survey(dialog):
            gui.press("7", dialog.findChildren(qt.QComboBox)[0])
            gui.screenshot("read-survey", dialog)
            gui.press("Return", dialog)

        for key, answer in (("X", amend), ("L", look)):
            with gui.answering(answer):
                press(key)
        press("0", "0", "1", "Return", "K", "K", "K", "Return")
        assert "read every scan" in panel.page.title.text
        with gui.answering(survey):
            press("V")
    sheet = on_disk(pack)
    assert (len(sheet.locks), sheet.survey) == (4, {"years": 7})
    assert [each.data["reason"] for each in sheet.amendments] == ["Wrong key"]


def test_the_node_is_centred_in_three_planes_and_the_readers_window_and_zoom_hold(pack_of):
    with reading(pack_of("plain")) as panel:
        page, view = panel.page, panel.views.view

        def assert_centred():
            mask = panel.pack.contours(page.reading.step.case)[page.reading.item].mask
            for name, orientation in (("Red", "Axial"), ("Green", "Coronal"), ("Yellow", "Sagittal")):
                centre_ras = slicer.util.arrayFromVTKMatrix(slice_node(name).GetSliceToRAS())[:3, 3]
                assert np.allclose(centre_ras * [-1, -1, 1], centre_lps(mask), atol=0.01)
                assert slice_node(name).GetOrientation() == orientation

        display, outlines = view.volume_node.GetDisplayNode(), view.segmentation_node.GetDisplayNode()
        assert (display.GetWindow(), display.GetLevel()) == SOFT_TISSUE_WINDOW_HU
        assert_centred()
        offset = slice_node("Red").GetSliceOffset()
        press("Up", "Up", "Down")
        assert slice_node("Red").GetSliceOffset() == pytest.approx(offset + 2.5)
        assert list(outlines.GetVisibleSegmentIDs()) == [view.segment_ids[page.reading.item]]
        press("C")
        assert not outlines.GetVisibleSegmentIDs()
        display.SetWindowLevel(500, 60)
        slice_node("Red").SetFieldOfView(*(0.5 * np.array(slice_node("Red").GetFieldOfView())))
        zoom = slice_node("Red").GetFieldOfView()[:2]
        slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode")
        press("1")
        assert_centred()
        press("1", "1", "Return", "K", "K", "K", "Return")
        assert_centred()
        assert (display.GetWindow(), slice_node("Red").GetFieldOfView()[:2]) == (500, pytest.approx(zoom))
        assert outlines.GetVisibleSegmentIDs()
        assert not nodes_of_class(slicer.mrmlScene, "vtkMRMLMarkupsNode")
        press("Z")
        assert display.GetWindow() == SOFT_TISSUE_WINDOW_HU[0]


def test_no_path_in_the_application_shows_a_result_before_the_lock(pack_of, tmp_path):
    pack, tabs = pack_of("plain"), gui.open_module("ENEScreen").tabs
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "Another patient")
    with reading(pack, "Close the scene") as panel:
        page = panel.page

        def assert_blind():
            volumes = nodes_of_class(slicer.mrmlScene, "vtkMRMLVolumeNode")
            assert [node.GetName() for node in volumes] == ["Study scan"]
            assert not any("probability" in label.text for label in panel.widget.findChildren(qt.QLabel))
            assert [page.table.widget.item(row, 2).text() for row in range(3)] == [""] * 3

        assert_blind()
        assert [tabs.widget.isTabEnabled(index) for index in range(3)] == [False, False, True]
        with pytest.raises(InputError):
            tabs.screen.load_sample()
        hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()  # what the Data module lists
        assert hierarchy.GetNumberOfItemChildren(hierarchy.GetSceneItemID()) == 0
        for path in (*pack.glob("sealed/*"), *pack.glob("scans/*")):  # Add Data
            with pytest.raises(RuntimeError):
                slicer.util.loadNodeFromFile(str(path), slicer.app.coreIOManager().fileType(str(path)))
        assert_blind()

        press("2", "3", "3", "Return")
        result = page.reading.present().assistance[page.reading.item]
        assert f"{result.p_ene:.2f}" in page.card.headline.text
        assert np.array_equal(slicer.util.arrayFromVolume(panel.views.view.overlay.volume_node), result.heat_map.voxels)
        press("H")
        assert not panel.views.view.overlay.visible
        press("H")
        assert hierarchy.GetNumberOfItemChildren(hierarchy.GetSceneItemID()) == 0
        assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
        with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
            assert not [name for name in bundle.namelist() if name.endswith(".nrrd")]
        press("K", "K", "K", "Return")
        assert_blind()
        log = Path(slicer.app.errorLogModel().filePath).read_text(errors="replace")
        assert str(result.p_ene)[:7] not in log
        assert "probability" not in log
    assert tabs.widget.isTabEnabled(0)
    assert not nodes_of_class(slicer.mrmlScene, "vtkMRMLVolumeNode")


def test_a_reader_who_keeps_their_scene_leaves_the_pack_closed(pack_of):
    pack, panel = pack_of("plain"), tab("READ")
    kept = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    with gui.answering(pack, "Cancel"):
        gui.click(panel.open_button)
    assert panel.pack is None
    assert slicer.mrmlScene.IsNodePresent(kept)
    assert read_pack(pack, 1)


def test_pausing_leaving_or_closing_the_scene_hides_the_scan_and_the_keys_store_nothing(pack_of):
    pack = pack_of("plain")
    with reading(pack) as panel:
        for interrupt in (lambda: press("P"), lambda: slicer.util.selectModule("Data"), slicer.mrmlScene.Clear):
            assert background() is not None
            interrupt()
            assert background() is None
            press("4")
            tab("READ")
            press("4")
            assert not on_disk(pack).drafts
            press("P")
        press("3")
        gui.click(panel.close_button)
        press("4")
        gui.click(panel.continue_button)
        assert [panel.page.table.widget.item(row, 3).text() for row in range(3)] == ["3", "–", "–"]
        assert panel.page.form.question.text.startswith("Node 2")


def test_a_fault_is_named_and_the_screen_does_not_move_on(pack_of):
    pack, panel = pack_of("plain"), tab("READ")
    elsewhere = OpenPack(pack)
    with gui.answering(pack):
        gui.click(panel.open_button)
    assert "already open" in panel.messages.text
    second_scan = scan_path(pack, elsewhere.manifest.steps[2].case).rename(pack / "scan away")
    elsewhere.close()
    with reading(pack):
        page, answers = panel.page, (pack / "answers.sqlite").rename(pack / "away")
        gui.click(page.form.scores[4])
        assert "answers.sqlite is missing" in panel.messages.text
        assert (page.form.question.text[:6], page.form.scores[4].checked) == ("Node 1", False)
        answers.rename(pack / "answers.sqlite")
        press("1", "1", "1", "Return", "K", "K", "K", "Return")
        assert ".scan is missing" in panel.messages.text
        assert background() is None
        gui.screenshot("read-missing-scan")
        second_scan.rename(scan_path(pack, page.reading.step.case))
        press("P")
        assert background() is not None
        assert page.title.text == "Scan 2 of 2, unaided"


def test_the_washout_keeps_the_second_pass_closed(pack_of):
    pack = pack_of("crossover")
    read_pack(pack, 3)
    with reading(pack) as panel:
        press("P", "3")
        assert "after the washout" in panel.page.note.text
        assert background() is None
    assert not on_disk(pack).drafts


def test_reading_works_in_a_slicer_without_the_add_on_packages(pack_of, without_packages):
    with reading(pack_of("plain")) as panel:
        press("2", "3", "3", "Return")
        assert panel.views.view.overlay.visible
    assert not without_packages.exists()


def test_over_200_scans_the_scenes_node_count_and_the_memory_stay_flat(packs):
    def resident_mb():
        gc.collect()
        status = Path("/proc/self/statm")
        return int(status.read_text().split()[1]) * 4096 / 1e6 if status.exists() else 0

    counts, memory_mb = set(), []
    with reading(packs / "long/packs/R1") as panel:
        page = panel.page
        while page.reading.step:
            if page.reading.step.condition is Condition.UNAIDED:
                counts.add(slicer.mrmlScene.GetNumberOfNodes())
                if len(panel.pack.sheet.locks) in (40, 398):
                    memory_mb.append(resident_mb())
            with slicer.util.RenderBlocker():  # one painting a step is enough to find a leak
                press(*"2" * len(page.reading.items), "Return")
            gui.settle()
        assert len(panel.pack.sheet.locks) == 400
    print(f"Scene nodes: {counts}. Resident MB at scans 21 and 200: {memory_mb}")
    assert len(counts) == 1
    assert memory_mb[1] - memory_mb[0] < 40  # 180 scans that stayed would be 370 MB
