import gc
import shutil
import threading
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml.segments import set_segment_mask
from nodalstaging.core.mrml.views import SOFT_TISSUE_WINDOW_HU, centre_lps, nodes_of_class
from nodalstaging.study.answers import WHOLE_SCAN, Answer, AnswerSheet
from nodalstaging.study.journal import Journal
from nodalstaging.study.pack import OpenPack, journal_owner, read_manifest
from nodalstaging.study.protocol import Condition
from nodalstaging.study.questions import GRADE_QUESTION, SIGNS_QUESTION
from nodalstaging.study.voxels import load_scan, scan_path
from support import gui
from support.study import ball, read_pack
from support.study_gui import finish, prepare, press, reading, scan_shown, tab


@pytest.fixture(scope="module")
def packs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packs")
    prepare(
        folder,
        """
two_nodes = lambda name: [row for row in write_cases(folder / name / "source", 3) if row["id"] != "CASE-001"]
make_packs(folder / "plain", model, rows=two_nodes("plain"))
from nodalstaging.study.pack import Purpose
from support.questions import EVERY_QUESTION
from nodalstaging.study.teaching import sign_picture, teaching_picture
(folder / "own.png").write_bytes(sign_picture("matted"))
asking = dict(questions=EVERY_QUESTION, cannot_assess=True, readers=["R1"])
pictures = (teaching_picture(folder / "own.png", "Our own"),)
make_packs(folder / "full", model, rows=two_nodes("full"), teaching_pictures=pictures, **asking)
make_packs(folder / "nine", model, rows=two_nodes("nine"), scale=scale_of("abcdefghi"), **asking)
neutral = dict(scale=scale_of(continuous=True), node_marker=NodeMarker.MARKER, show_axes=True)
rows = [row | {"context": "Man, 68."} for row in write_cases(folder / "percent/source", 1, practice=1)]
make_packs(folder / "percent", model, rows=rows, instructions="Read as in clinic.", **neutral)
pack_study(make_study(folder / "review", model, frozen=False), folder / "review/packs", purpose=Purpose.REVIEW)
make_packs(folder / "crossover", model, design=Design.CROSSOVER)
study = make_study(folder / "long", model, write_cases(folder / "long/source", 3, shape=(40, 160, 160)))
pack_study(grow_study(study, 200), folder / "long/packs", ["R1"])
""",
    )
    return folder


@pytest.fixture
def pack_of(packs, tmp_path):
    return lambda name: shutil.copytree(packs / name / "packs/R1", tmp_path / "Lecteur é")


def on_disk(pack, answers="answers.sqlite"):
    manifest = read_manifest(pack)
    return AnswerSheet(Journal(pack / answers, journal_owner(manifest.study, manifest.reader)).unseen())


def stored(panel, item):
    return on_disk(panel.pack.folder).drafts[panel.page.reading.step.key][item]


def slice_node(name):
    return slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode()


def listed_in_the_data_module():
    tree = slicer.qMRMLSubjectHierarchyTreeView()
    tree.setMRMLScene(slicer.mrmlScene)
    count = tree.displayedItemCount()
    tree.deleteLater()
    return count


def background():
    return slicer.app.layoutManager().sliceWidget("Red").sliceLogic().GetBackgroundLayer().GetVolumeNode()


def test_each_key_and_each_button_stores_exactly_what_it_shows(pack_of):
    with reading(pack_of("nine")) as panel, slicer.util.RenderBlocker():
        page, form = panel.page, panel.page.form
        node = page.reading.item
        for by_key in (True, False):

            def use(control, by_key=by_key):
                gui.click_cell(page.table.widget, 0)
                keys, words = control.text.replace("\n", " ").split("  ")
                press(*keys.split(",")) if by_key else gui.click(control)
                gui.click_cell(page.table.widget, 0)
                return keys, words, stored(panel, node)

            for control in form.scores.values():
                key, words, answer = use(control)
                assert (answer.score, answer.cannot_assess) == (int(key) or None, key == "0")
                assert words == ("Cannot assess", *"abcdefghi")[int(key)]
                assert [each for each in form.scores.values() if each.checked] == [control]
            for key in ("grade", "muscle"):
                for control in form.rows[key].options.values():
                    _, words, answer = use(control)
                    assert answer.replies[key] == words
            for control in form.rows["signs"].options.values():
                _, words, answer = use(control)
                assert answer.replies["signs"] == (words,)
                assert "signs" not in use(control)[2].replies


def test_a_whole_pack_is_read_by_keyboard_alone(pack_of, tmp_path):
    pack = pack_of("full")
    with reading(pack) as panel:
        page = panel.page
        step, (first, second, _) = page.reading.step, page.reading.items
        press("N", "Return")
        assert panel.messages.text.startswith("Node 1 is unanswered")
        press("Q", "T", "M", *"near 2 k", "Return", "O", "7", "0", "Return", "4", "S", "I", "2", "0")
        press("I", "3", "Return", "O", "2", "4")
        replies = {"signs": ("Fat stranding", "Central necrosis"), "grade": "1: Perinodal fat", "muscle": "Yes"}
        assert [page.table.widget.item(row, 3).text() for row in range(3)] == [
            "4 · Fat stranding, Central necrosis · 1: Perinodal fat · near 2 k · Yes · 70",
            "cannot assess",
            "4 · 3 · Motion",
        ]
        press("Return")
        assert on_disk(pack).locks[step.key].answers == {
            first: Answer(4, False, replies | {"comment": "near 2 k", "confidence": 70}),
            second: Answer(None, True),
            WHOLE_SCAN: Answer(4, False, {"count": 3, "artefacts": ("Motion",)}),
        }
        press("K", "2", "A", "I", "1", "K", "Enter")
        assert [a.score for a in on_disk(pack).locks[step.case, Condition.AIDED].answers.values()] == [4, 2, 4]

        def give_reason(dialog):
            gui.type_text(dialog.findChild(qt.QLineEdit), "Wrong key")
            gui.press("Return", dialog)

        def look(dialog):
            labels = "".join(label.text for label in dialog.findChildren(qt.QLabel))
            assert all(words in labels for words in (*SIGNS_QUESTION.options, *GRADE_QUESTION.definitions, "Our own"))
            gui.screenshot("read-teaching", dialog)
            gui.press("Escape", dialog)

        def survey(dialog):
            gui.type_text(dialog.findChildren(qt.QLineEdit)[0], "7")
            qt.QApplication.setActiveWindow(dialog)
            press("Return", "2")
            gui.screenshot("read-survey", dialog)
            fields = dialog.findChildren(qt.QLineEdit)
            assert all(field.visibleRegion().boundingRect() == field.rect for field in fields)
            gui.click(gui.find_button(dialog, "Save"))

        with gui.answering("Show it", give_reason, look):
            press("X")
            assert np.array_equal(slicer.util.arrayFromVolume(background()), panel.pack.scan(step.case).voxels)
            press("F")
            shown = page.table.widget.item(0, 3).text()
            assert shown.endswith("3: Adjacent structures · Yes · 70  (locked: 1: Perinodal fat)")
            gui.screenshot("read-amend")
            press("Return", "L")
        press("0", "0", "1", "Return", "K", "K", "K", "Return")
        assert "read every scan" in page.title.text
        with gui.answering(survey, tmp_path / "mine.answers"):
            press("V", "G")
    sheet = on_disk(pack, tmp_path / "mine.answers")
    assert (len(sheet.locks), sheet.survey) == (4, {"years": 7, "hard_in_practice": 2})
    (amendment,) = sheet.amendments
    grades = [answer.replies["grade"][0] for answer in sheet.amended(amendment)]
    assert (amendment.data["reason"], grades) == ("Wrong key", ["1", "3"])


def test_random_keys_change_only_the_row_whose_name_and_outline_are_on_screen(pack_of):
    rng = np.random.default_rng(0)
    with reading(pack_of("full")) as panel, slicer.util.RenderBlocker():
        page, view, changed = panel.page, panel.views.view, set()
        for _ in ("unaided", "aided"):
            names = page.reading.names(page.reading.step.case)
            for key in rng.choice([*"1234QWASDIKBN"], 60):
                (shown,) = [item for item, name in names.items() if page.form.question.text.startswith(name)]
                outlined = view.segmentation_node.GetDisplayNode().GetVisibleSegmentIDs()
                assert shown == WHOLE_SCAN or list(outlined) == [view.segment_ids[shown]]
                before = {item: page.reading.answer(item) for item in names}
                press(str(key))
                now = {item for item in names if page.reading.answer(item) != before[item]}
                assert now <= {shown}
                changed |= {(page.reading.step, item) for item in now}
            for row in range(3):
                gui.click_cell(page.table.widget, row)
                press("0")
            press("Return")
        assert len(changed) == 6


def test_a_scan_of_n_nodes_takes_2n_plus_4_keys_and_a_contradiction_is_asked_once(pack_of):
    with reading(pack_of("plain")) as panel:
        sheet = panel.pack.sheet
        press("2", "4", "4", "Return", "K", "3", "K", "Return")
        assert len(sheet.locks) == 2
        with gui.answering("Cancel"):
            press("4", "1", "1", "Return")
        assert len(sheet.locks) == 2
        press("Return", "K", "K", "K", "Return")
        assert len(sheet.locks) == 4


def test_a_key_that_was_pressed_while_a_scan_loaded_answers_nothing(pack_of):
    with reading(pack_of("plain")) as panel:
        press("2", "2", "2", "Return", "K", "K", "K")
        panel.page.lock_button.click()
        panel.page.form.scores[4].click()
        assert not panel.pack.sheet.drafts
        gui.click(panel.page.form.scores[4])
        assert panel.pack.sheet.drafts


def test_a_slow_scan_leaves_the_window_alive_with_no_clock_and_no_answer_until_it_shows(pack_of, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr("nodalstaging.study.scans_ahead.load_scan", lambda *at: released.wait(20) and load_scan(*at))
    with reading(pack_of("plain"), start=False) as panel:
        for key in ("Return", "4", "Return"):
            gui.press(key)
        assert (panel.page.cover.note.text, panel.page.reading.presented) == ("The scan is loading.", False)
        released.set()
        scan_shown()
        assert background() is not None
        assert not panel.pack.sheet.drafts


def second_click(control):
    left = qt.Qt.LeftButton
    for kind, held in ((qt.QEvent.MouseButtonDblClick, left), (qt.QEvent.MouseButtonRelease, qt.Qt.NoButton)):
        slicer.app.sendEvent(control, qt.QMouseEvent(kind, qt.QPointF(9, 9), left, held, qt.Qt.NoModifier))
    gui.settle()


def test_the_second_half_of_a_double_click_presses_no_button_of_a_reading_or_a_review(pack_of, packs):
    for pack in (pack_of("plain"), packs / "review/packs/R1-review"):
        with reading(pack) as panel:
            page, pressed = panel.page, []
            controls = page.widget.findChildren(qt.QPushButton)
            if hasattr(page, "confirm_button"):
                controls = [page.confirm_button, page.back_button]
            for control in controls:
                control.connect("pressed()", partial(pressed.append, control.text))
                second_click(control)
            assert controls
            assert not pressed


def test_a_comment_is_on_disk_while_it_is_still_being_typed(pack_of, packs, tmp_path):
    pack, review = pack_of("full"), shutil.copytree(packs / "review/packs/R2-review", tmp_path / "review")
    with reading(pack) as panel:
        node = panel.page.reading.item
        press("M", *"near ")
        gui.wait_until(lambda: on_disk(pack).drafts, 10)
        press(*"the")
        gui.wait_until(lambda: stored(panel, node).replies == {"comment": "near the"}, 10)
        assert panel.page.form.typing
    with reading(review) as panel:
        gui.type_text(panel.page.comment, "Too sm")
        gui.wait_until(lambda: list(on_disk(review).review_comments.values()) == ["Too sm"], 10)


def test_a_double_click_scores_one_node(pack_of):
    with reading(pack_of("plain")) as panel:
        gui.click(panel.page.form.scores[3])
        second_click(panel.page.form.scores[3])
        assert [panel.page.table.widget.item(row, 3).text() for row in range(3)] == ["3", "–", "–"]


def test_a_half_read_pack_of_format_1_shows_its_answers(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "library/released/format-1-more.zip", tmp_path)
    with reading(tmp_path / "crossover/pack") as panel:
        assert panel.page.table.widget.item(0, 3).text().startswith("3 · Lobular contour")


def test_a_redrawn_contour_that_misses_the_old_one_is_queried(packs):
    with reading(packs / "review/packs/R1-review") as panel:
        page, view = panel.page, panel.views.view
        elsewhere = ball(page.reviewing.present()[0], (-12, 14, 10), 5).mask
        set_segment_mask(view.segmentation_node, *view.segment_ids.values(), elsewhere)
        gui.screenshot("read-review")
        for answer, place in (("Cancel", 0), ("Propose it", 1)):
            with gui.answering(answer):
                press("Return")
            assert page.reviewing.place == place


@pytest.mark.parametrize("size", [(1366, 697), (1920, 1009)])  # what Windows leaves of each screen
def test_every_control_is_on_screen_and_none_ever_moves(pack_of, size):
    window = slicer.util.mainWindow()
    with reading(pack_of("full"), start=False) as panel:
        page, form = panel.page, panel.page.form
        window.resize(*size)
        controls = [*form.scores.values(), page.keep_button, page.lock_button, page.amend_button, page.card.headline]
        controls += [control for key in ("signs", "grade", "muscle") for control in form.rows[key].options.values()]
        controls += [form.rows[key].field for key in ("comment", "confidence")]
        places = set()
        press("Return")
        for keys in ([], ["Return"], "QWERTYU", "4SI1", "04", ["Return"], "4S", "PP", "KKK", ["Return"]):
            press(*keys)
            corners = [control.mapTo(window, qt.QPoint(0, 0)) for control in controls]
            places.add(tuple((at.x(), at.y(), c.width, c.height) for at, c in zip(corners, controls, strict=True)))
            if keys == "4S":
                gui.screenshot(f"read-{size[0]}", themes=("light", "dark"))
                assert all(control.visibleRegion().boundingRect() == control.rect for control in controls)
                assert not [bar for bar in gui.module_panel().findChildren(qt.QScrollBar) if bar.isVisible()]
        assert (window.width, window.height) == size
        assert len(places) == 1
    window.resize(1500, 1100)


def test_a_pack_opens_on_its_briefing_and_a_practice_scan_shows_its_truth_after_the_lock(pack_of):
    pack = pack_of("percent")
    with reading(pack, start=False) as panel:
        page = panel.page
        assert "Read as in clinic" in page.cover.briefing.toPlainText()
        assert (background(), page.reading.presented) == (None, False)
        gui.screenshot("read-briefing")
        press("4", "Return")
        assert not panel.views.view.segment_ids, "this protocol shows a marker, and no outline"
        assert panel.views.viewer.marks.markers_lps
        assert "short axis" in page.form.question.text
        context_end = page.context.mapTo(page.step_area, qt.QPoint(0, page.context.height)).y()
        assert (page.context.text, context_end <= page.table.widget.y) == ("Man, 68.", True)
        press("1", "0", "1", "Return")
        assert "from 0 to 100" in panel.messages.text
        press("0", "Return")
        slider = page.form.rows[""].slider
        gui.click(slider, qt.QPoint(slider.width - 1, 5))
        assert [page.reading.answer(item).score for item in page.reading.items] == [0, 100]
        press("Return")
        with gui.answering("Show it"):
            press("X")
        assert page.table.widget.item(0, 2).text() == "", "an amendment must not show the truth before the last lock"
        press("X", "K", "K")
        assert "benign" not in page.table.widget.item(0, 2).text()
        press("Return", "9")
        gui.screenshot("read-practice")
        assert (page.table.widget.item(0, 2).text(), page.card.headline.text) == ("benign", "Pathology: benign")
        press("Return")
        assert page.title.text == "Scan 1 of 1, unaided"
    assert not on_disk(pack).drafts


def test_the_node_is_centred_in_three_planes_and_the_readers_window_and_zoom_hold(pack_of):
    with reading(pack_of("plain")) as panel:
        page, view, viewer = panel.page, panel.views.view, panel.views.viewer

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
        assert viewer.marks.markers_lps
        display.SetWindowLevel(500, 60)
        slice_node("Red").SetFieldOfView(*(0.5 * np.array(slice_node("Red").GetFieldOfView())))
        zoom = slice_node("Red").GetFieldOfView()[:2]
        slice_node("Red").SetSlabReconstructionEnabled(True)
        press("1")
        assert_centred()
        press("1", "1", "Return", "K", "K", "K", "Return")
        assert_centred()
        assert (display.GetWindow(), slice_node("Red").GetFieldOfView()[:2]) == (500, pytest.approx(zoom))
        assert outlines.GetVisibleSegmentIDs()
        assert not slice_node("Red").GetSlabReconstructionEnabled()
        press("Z")
        assert display.GetWindow() == SOFT_TISSUE_WINDOW_HU[0]


def test_no_path_in_the_application_shows_a_result_before_the_lock(pack_of, tmp_path, slicer_may_complain):
    pack, tabs = pack_of("plain"), gui.open_module("ENEScreen").tabs
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "Another patient")
    with reading(pack, "Close the scene") as panel:
        page = panel.page

        def assert_blind():
            volumes = nodes_of_class(slicer.mrmlScene, "vtkMRMLVolumeNode")
            assert [node.GetName() for node in volumes] == ["Study scan"]
            assert not any("model calls" in label.text for label in panel.widget.findChildren(qt.QLabel))
            assert [page.table.widget.item(row, 2).text() for row in range(3)] == [""] * 3

        assert_blind()
        assert [tabs.widget.isTabEnabled(index) for index in range(3)] == [False, False, True]
        with pytest.raises(InputError):
            tabs.screen.load_sample()
        assert listed_in_the_data_module() == 0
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
        assert listed_in_the_data_module() == 0
        assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
        with zipfile.ZipFile(tmp_path / "scene.mrb") as bundle:
            assert not [name for name in bundle.namelist() if name.endswith(".nrrd")]
        press("K", "K", "K", "Return")
        assert_blind()
        log = Path(slicer.app.errorLogModel().filePath).read_text(errors="replace")
        assert str(result.p_ene)[:7] not in log
        assert "probability" not in log
        assert "Study contours" not in log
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

        def not_me(dialog):
            assert "belongs to R1" in dialog.text
            dialog.reject()

        with gui.answering(not_me, "Yes, continue"):
            gui.click(panel.continue_button)
            assert panel.pack is None
            gui.click(panel.continue_button)
        press("Return")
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
        assert "after the washout" in panel.page.cover.note.text
        assert background() is None
    assert not on_disk(pack).drafts


def test_the_sample_is_read_with_the_demo_models_result(tmp_path, monkeypatch):
    monkeypatch.setattr("ENEScreenLib.study.sample.data_folder", lambda: tmp_path)
    panel, window = tab("READ"), slicer.util.mainWindow()
    finish(panel, panel.sample_button)
    try:
        qt.QApplication.setActiveWindow(window)
        window.resize(1366, 768)
        press("Return", "Q", "T", "3", "1", "3", "Return")
        assert panel.page.card.headline.text.startswith("The model calls ENE")
        gui.manual_picture("reading")
    finally:
        panel.close()
        window.resize(1500, 1100)


def test_a_reader_comes_back_to_the_read_tab():
    from ENEScreenLib.tabs import READ, SCREEN, Tabs

    for name, index in (("READ", READ), ("SCREEN", SCREEN)):
        tab(name)
        assert Tabs().widget.currentIndex == index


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
