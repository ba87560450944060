import csv
import shutil
import zipfile
from dataclasses import replace

import pytest
import qt
import slicer
from PIL import Image

from nodalstaging.core.cases.pathology import NodeTruth, Pathology, PatientEne
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.samples.neck import neck_case
from nodalstaging.study.annotation import annotate_case, drafts_of
from nodalstaging.study.planning import nodes_needed
from nodalstaging.study.protocol import Design, Measure, NodeMarker, Scale
from nodalstaging.study.questions import Question, QuestionKind, Scope
from nodalstaging.study.record import Study
from support import gui
from support.pacs import examination, save_nested
from support.study_gui import prepare, press, reading, tab
from support.study_tab import (
    PASSPHRASE,
    act,
    because,
    column_of,
    fill,
    idle,
    look,
    menu_item,
    stroke_across,
    tick,
    unlock,
)


@pytest.fixture
def panel():
    window = slicer.util.mainWindow()
    window.setGeometry(0, 0, 1366, 768)
    gui.set_panel_width()
    coordinator = tab("STUDY")
    yield coordinator
    coordinator.forget_study()
    coordinator.setup = None
    qt.QSettings().remove("ENEScreen/HidePathology")
    coordinator.hide_box.setChecked(False)


def fill_in(panel, readers="R1, R2", title="Neck trial"):
    gui.click(panel.new_button)
    form = panel.setup
    form.widget.setCurrentIndex(0)
    for box, text in ((form.title, title), (form.coordinator, "Coordinator"), (form.readers, readers)):
        gui.type_text(box, text)
    for box in (form.passphrase.first, form.passphrase.again):
        gui.type_text(box, PASSPHRASE)
    return form


def add_question(form, text, scope, kind, options=""):
    def answer(dialog):
        fields = form.score.own.fields
        gui.type_text(fields.text, text)
        gui.choose(fields.scope.widget, scope)
        gui.choose(fields.kind.widget, kind)
        fields.options.setPlainText(options)
        fill("Keep")(dialog)

    with gui.answering(answer):
        gui.click(form.score.own.add_button)


def write_list(path, scans):
    """Every scan but A comes with its contours and their pathology."""
    rows = []
    for name, scan in scans.items():
        write_volume(scan.ct, path.parent / f"{name}.nrrd")
        write_nodes([each.node for each in scan.nodes], path.parent / f"{name}.seg.nrrd")
        case = {"id": name, "ct": f"{name}.nrrd", "patient": 936 + ord(name)}
        ene = any(each.label == "ene" for each in scan.nodes)
        nodes = [{"node": each.node.name, "pathology": each.label} for each in scan.nodes]
        rows += (
            [case] if name == "A" else [{**case, "mask": f"{name}.seg.nrrd", "patient_ene": ene, **n} for n in nodes]
        )
    write_csv(path, ("id", "ct", "patient", "mask", "node", "pathology", "patient_ene"), rows)
    return path


def add_list(panel, path, *reason):
    act(panel, panel.overview.list_button, path)
    return act(panel, panel.found.add_button, *reason)


def freeze_and_pack(panel, packs):
    assert act(panel, panel.overview.freeze_button, "Freeze").startswith("Frozen.")
    return act(panel, panel.overview.pack_button, "Choose a folder…", packs)


def read(packs, name, steps=None):
    done = gui.outside(
        "-c",
        "import sys, pathlib, support.study as s; s.read_pack(pathlib.Path(sys.argv[1]), eval(sys.argv[2]))",
        packs / name,
        steps,
    )
    assert done.returncode == 0, done.stderr


def collect(panel, packs):
    act(panel, menu_item(panel.overview.collect_button, "folder"), packs)
    return column_of(panel.overview.readers.table.widget, 4)


def test_a_study_grows_twice_with_a_reader_replaced_and_a_node_corrected_through_to_its_report(
    panel, tmp_path, monkeypatch
):
    kinds = ["ene"], ["metastatic", "benign"], ["ene", "benign"], ["metastatic"], ["ene"], ["benign"], ["ene"]
    scans = {
        name: neck_case(21 + place, nodes, pixel_mm=0.8, slice_mm=2.5)
        for place, (name, nodes) in enumerate(zip("ABCDEFG", kinds, strict=True))
    }
    folder, packs = tmp_path / "étude", tmp_path / "packs"
    packs.mkdir()
    form = fill_in(panel)
    act(panel, form.model_button, DEMO_MODEL)
    look("study-people", panel)
    act(panel, panel.create_button, folder)
    assert panel.overview.next_step.text == "Next: Add the scans."
    assert "Scans added: 5." in add_list(panel, write_list(tmp_path / "1.csv", {n: scans[n] for n in "ABCDE"}))
    assert "not finished" in act(panel, panel.overview.freeze_button)
    panel.messages.dismiss()
    look("study-home", panel)

    act(panel, panel.overview.annotate_button)
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    page = panel.page
    assert page.editor.stroke.draw_button.checked, "a scan with no contour is ready for the stroke"
    stroke_across(page.editor, scans["A"].nodes[0])
    press("2", "E", "Y")  # before the contour has come
    gui.wait_until(lambda: not page.editor.stroke.busy)
    gui.settle(0.1)
    assert column_of(page.table.widget, 1) == [scans["A"].nodes[0].side]
    look("study-label", panel)
    act(panel, lambda: press("Return"))
    assert page.cases.widget.currentText == "B (done)", panel.messages.text
    act(panel, panel.done_button)
    study = Study(folder)
    assert list(study.case_named("A").truth.values()) == [NodeTruth("II", Pathology.ENE)]
    assert study.patients["1001"] is PatientEne.YES
    assert panel.overview.cases.counts.text == "5 scans of 5 patients, with 7 nodes: 3 ENE, 2 metastatic, 2 benign."

    act(panel, panel.overview.scans_button)
    assert not panel.page.surface.pixmap.isNull()
    look("study-check", panel)
    act(panel, panel.done_button)
    assert "R1, R2" in freeze_and_pack(panel, packs)
    read(packs, "R1")
    read(packs, "R2", 4)
    assert collect(panel, packs) == ["10 / 10", "4 / 10"]

    add_list(panel, write_list(tmp_path / "2.csv", {"F": scans["F"]}), because("More patients"))
    overview = panel.overview
    overview.tabs.setCurrentWidget(overview.readers.widget)
    gui.click_cell(overview.readers.table.widget, 1)
    act(panel, overview.readers.replace_button, fill("Replace", "R3"), because("Moved away"))
    look("study-readers", panel)
    overview.tabs.setCurrentWidget(overview.cases.widget)
    gui.click_cell(overview.cases.table.widget, 0)
    act(panel, overview.cases.open_button)
    panel.page.editor.stroke.grow_slider.setValue(panel.page.editor.stroke.grow_slider.maximum)
    gui.wait_until(lambda: not panel.page.editor.stroke.busy)
    act(panel, panel.done_button, because("Drawn too small"))
    freeze_and_pack(panel, packs)
    assert collect(panel, packs)[::2] == ["8 / 12", "0 / 12"], "the corrected node is read again"
    read(packs, "R1")
    add_list(panel, write_list(tmp_path / "3.csv", {"G": scans["G"]}), because("One more"))
    freeze_and_pack(panel, packs)

    with reading(packs / "R1") as reader:
        assert (panel.study, panel.overview, panel.title.text) == (None, None, ""), "a pack locks the Study tab"
        press("2", "2", "Return", "4", "4", "Return")
        assert reader.page.reading.step is None, reader.messages.text
    read(packs, "R3")
    overview = unlock(folder).overview
    assert collect(panel, packs)[::2] == ["14 / 14"] * 2
    act(panel, overview.close_button, "Close the study")

    act(panel, overview.discordant_button)
    assert panel.page.truth.text.startswith("Pathology: ")
    assert column_of(panel.page.scores.widget, 0)[0] == "R1"
    look("study-discordant", panel)
    act(panel, lambda: press("Return"))
    assert panel.page.choice.value == 1
    act(panel, panel.done_button)

    act(panel, menu_item(overview.more_button, "tables"), tmp_path / "tables")
    with (tmp_path / "tables/answers.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = [row for row in csv.DictReader(table) if (row["reader"], row["case"]) == ("R1", "G")]
    assert {row["condition"]: row["score"] for row in rows} == {"unaided": "2", "aided": "4"}
    opened = []
    monkeypatch.setattr("ENEScreenLib.study.overview_page.open_in_browser", opened.append)
    act(panel, overview.report_button, tmp_path / "report.html")
    assert opened == [tmp_path / "report.html"], panel.messages.text
    report = opened[0].read_text(encoding="utf-8")
    assert [why for why in ("More patients", "Moved away", "Drawn too small", "One more") if why not in report] == []
    assert "supplement" in act(panel, overview.manuscript_button, tmp_path / "paper.docx")
    assert b"Neck trial" in zipfile.ZipFile(tmp_path / "paper.docx").read("word/document.xml")


def test_the_form_gives_the_protocol_that_it_shows_and_lists_every_problem(panel, tmp_path):
    form = fill_in(panel, readers="Lee, A.; coordinator", title="<b>Trial")
    gui.choose(form.design.widget, "Crossover: two passes with a washout")
    gui.type_text(form.washout, "14")
    form.widget.setCurrentWidget(form.score.widget)
    gui.click(form.score.ready_made["grade"])
    add_question(form, "Image quality", "Each scan", "One choice", "Good\n\nPoor\n")
    add_question(form, "Grade", "Each node", "A slider, 0 to 100", "left over")
    gui.click(form.score.own.up_button)
    look("study-questions", panel)
    form.score.wording.setPlainText("No\nUnsure\n\nYes\n")
    assert form.score.scale() == Scale(("No", "Unsure", "Yes"), 3, (2,))
    form.score.continuous.choose(True)
    form.widget.setCurrentWidget(form.briefing.widget)
    form.briefing.instructions.setPlainText("Read in a dark room.")
    form.briefing.marker.choose(NodeMarker.MARKER)
    Image.new("L", (60, 40), 128).save(tmp_path / "sign.png")
    act(panel, form.briefing.add_button, tmp_path / "sign.png", fill("Add", "Matted nodes"))
    look("study-briefing", panel)
    form.widget.setCurrentWidget(form.plan.size_page)
    form.plan.readers.setValue(6)
    gui.settle(0.2)
    look("study-size", panel)
    needed = nodes_needed(form.plan.endpoint(), form.plan.plan(), 6)
    assert form.plan.plot.nodes[6] == needed
    assert f"With 6 readers, {needed} nodes" in form.plan.sample_size.text
    form.widget.setCurrentWidget(form.plan.analysis_page)
    gui.choose(form.plan.measure.widget, "Specificity")
    form.plan.margin.setValue(0.05)
    gui.type_text(form.plan.cohort_columns, "age")
    gui.type_text(form.plan.subgroup_columns, "site")
    look("study-plan", panel)
    form.widget.setCurrentWidget(form.summary)
    assert "non-inferiority" in form.summary.toPlainText()
    assert "These count as uncertain: 25 to 75." in form.summary.toPlainText()

    form.passphrase.again.setText("another")
    problems = act(panel, panel.create_button).splitlines()
    assert [problem[:23] for problem in problems] == ["Coordinator is a reader", "The two passphrases dif"]
    form.passphrase.again.setText(PASSPHRASE)
    form.readers.setText("Lee, A.; Roy, B.")
    act(panel, panel.create_button, tmp_path / "study")
    study = Study(tmp_path / "study")
    protocol, plan = study.protocol, study.protocol.analysis
    assert (study.readers, panel.title.text) == (("Lee, A.", "Roy, B."), "<b>Trial")
    assert (protocol.design, protocol.washout_days) == (Design.CROSSOVER, 14)
    assert protocol.scale == Scale(("No", "Yes"), 50, tuple(range(25, 76)), continuous=True)
    assert protocol.questions[1:] == (
        Question("grade_2", "Grade", Scope.NODE, QuestionKind.SLIDER, required=True),
        Question("image_quality", "Image quality", Scope.SCAN, options=("Good", "Poor"), required=True),
    )
    assert (protocol.instructions, protocol.node_marker) == ("Read in a dark room.", NodeMarker.MARKER)
    assert [picture.caption for picture in protocol.teaching_pictures] == ["Matted nodes"]
    assert (protocol.endpoint.measure, plan.margin, plan.power.effect) == (Measure.SPECIFICITY, 0.05, 0)
    assert "With 6 readers" in panel.overview.protocol.toPlainText(), "as it was sized, though two are named"
    assert (plan.cohort_columns, plan.subgroup_columns) == (("age", "site"), ("site",))


def test_a_pilots_variances_size_the_study_and_go_into_its_plan(panel, shared_data):
    form = fill_in(panel)
    form.widget.setCurrentWidget(form.plan.size_page)
    form.plan.readers.setValue(10)
    form.plan.assumed["effect"].setValue(0.044)
    (ratings,) = shared_data.glob("statistics/vandyke*.csv")
    act(panel, menu_item(form.plan.pilot_button, "table"), ratings, "Use it")
    assert form.protocol().analysis.power.pilot[0].readers == 5
    assert 155 < form.plan.plot.nodes[10] <= 165, "165 cases give 80.5% for an effect of 0.0438"


def test_a_pacs_export_is_taken_with_the_chosen_series_and_its_bad_rows_are_fixed_or_skipped(panel, tmp_path):
    for seed, patient in enumerate(("1001", "1001", "1002", "1003")):
        save_nested(examination(seed, patient), tmp_path / f"export/DICOM/PA{patient}/ST{seed}")
    (tmp_path / "export/DICOM/PA1004").mkdir()
    fill_in(panel)
    act(panel, panel.create_button, tmp_path / "study")
    act(panel, panel.overview.folder_button, tmp_path / "export")
    table = panel.found.table
    look("study-found", panel)
    gui.click_cell(table.widget, 1, 4)
    menu_item(table.menu, "native")()
    tick(table.widget, 2, 3)
    moved = (tmp_path / "export/DICOM/PA1003").rename(tmp_path / "moved")
    assert act(panel, panel.found.add_button).startswith("Scans added: 3. Not read: 1.")
    cases = panel.overview.cases
    assert column_of(cases.table.widget, 0) == ["1003", "1001 20240101", "1001 20240102", "1002"]
    gui.click_cell(cases.table.widget, 0)
    act(panel, menu_item(cases.fix_button, "DICOM folder"), moved)
    act(panel, panel.found.add_button)
    assert [text.split('"')[1] for text in column_of(cases.table.widget, 4)] == [
        f"Neck {kind}" for kind in ("soft", "native", "soft", "soft")
    ]
    assert cases.counts.text == "3 scans of 2 patients, with 0 nodes. Besides these: 1 for practice."
    tick(cases.table.widget, 2, 3)
    idle(panel)
    cases.table.widget.item(3, 2).setText("1002")
    idle(panel)
    assert cases.counts.text == "4 scans of 2 patients, with 0 nodes."

    gui.click_cell(cases.table.widget, 1)
    act(panel, cases.exclude_button, fill("Exclude it", "Wrong series"))
    act(panel, panel.overview.folder_button, tmp_path / "export")
    tick(panel.found.table.widget, 1, 0)
    assert act(panel, panel.found.add_button) == "Scans added: 1."
    assert column_of(cases.table.widget, 0)[1::3] == ["1001 20240102 (replaced)", "1001 20240102"]
    assert "Neck soft" in column_of(cases.table.widget, 4)[-1]


def test_the_truth_takes_the_passphrase_and_each_opening_and_reset_is_recorded(panel, tmp_path):
    prepare(tmp_path, "make_study(folder, model)")
    unlock(tmp_path / "study", first_time=True)
    gui.click(panel.lock_button)
    act(panel, panel.last_button)
    look("study-passphrase", panel)
    gui.type_text(panel.gate.name, PASSPHRASE)
    assert "is empty" in act(panel, panel.gate.open_button)
    assert PASSPHRASE not in {each.by for each in Study(tmp_path / "study").openings}
    gui.type_text(panel.gate.name, "r1")
    gui.type_text(panel.gate.passphrase, PASSPHRASE)
    assert act(panel, panel.gate.open_button).startswith("r1 is a reader")
    gui.type_text(panel.gate.name, "Deputy")
    gui.type_text(panel.gate.passphrase, "a guess")
    assert "not the study's passphrase" in act(panel, panel.gate.open_button)
    assert (panel.study, panel.desk.page) == (None, None)
    act(panel, panel.gate.lost_button, fill("Set it", "new words", "new words", "On leave"))
    panel.overview.tabs.setCurrentWidget(panel.overview.history.widget)
    history = panel.overview.history.widget
    assert {
        what for who, what in zip(column_of(history, 1), column_of(history, 2), strict=True) if who == "Deputy"
    } == {
        "Gave a wrong passphrase",
        "Reset the passphrase",
        "Deviation: Reset the study's passphrase. Reason: On leave",
        "Opened the study",
    }

    act(panel, panel.overview.preview_button, "Preview")
    reader = tab("READ")
    try:
        assert (reader.pack.manifest.reader, panel.study) == ("Preview", None)
    finally:
        reader.close()


def test_only_what_was_edited_is_saved_with_its_own_reason_and_a_conflict_stops(panel, tmp_path):
    def elsewhere(place, **truth):
        study = Study(tmp_path / "study")
        drafts = drafts_of(case := study.case_named("CASE-000"))
        drafts[place] = replace(drafts[place], truth=replace(drafts[place].truth, **truth))
        annotate_case(study, case.code, drafts, None, "Pathologist", "Second look")

    def levels():
        return [draft.truth.level for draft in drafts_of(Study(tmp_path / "study").case_named("CASE-000"))]

    prepare(tmp_path, "make_study(folder, model)")
    unlock(tmp_path / "study", "Annotator", first_time=True)
    act(panel, panel.overview.annotate_button)
    page = panel.page
    elsewhere(1, level="IV")
    press("3")
    assert "Nothing was saved" in act(panel, page.next_button, None)
    assert page.case.id == "CASE-000"
    act(panel, page.save_button, because("Wrong level"))
    assert levels() == column_of(page.table.widget, 2) == ["III", "IV"]

    elsewhere(0, level="V")
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    press("1")
    assert act(panel, panel.done_button, because("Lower still"))
    assert (panel.page, levels()) == (page, ["V", "IV"])
    act(panel, page.revert_button)
    assert column_of(page.table.widget, 2) == ["V", "IV"]

    gui.click(page.remove_button)
    act(panel, lambda: slicer.mrmlScene.Clear(0), because("Not a node"))  # which saves first
    assert (panel.page, levels()) == (None, ["IV"])
    reasons = [each.reason for each in Study(tmp_path / "study").deviations if each.by == "Annotator"]
    assert reasons == ["Wrong level", "Not a node"]


def test_enter_leaves_a_case_neither_from_an_open_list_nor_past_the_last_one(panel, tmp_path):
    prepare(tmp_path, "make_study(folder, None, frozen=False)")
    unlock(tmp_path / "study", first_time=True)
    act(panel, panel.overview.annotate_button)
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    page = panel.page
    box = page.cases.widget
    box.showPopup()
    gui.settle(0.2)
    for key in ("Down", "Return"):
        gui.press(key, box.view())
    idle(panel)
    assert page.case.id == "CASE-001"
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    for _case in range(2):
        act(panel, lambda: press("Return"))
    assert (page.case.id, panel.messages.text[:19]) == ("CASE-002", "Every case is done.")


def test_a_node_is_painted_with_the_pathology_hidden(panel, tmp_path):
    def told(root):
        tables = [table for table in root.findChildren(qt.QTableWidget) if table.isVisible()]
        cells = [text for table in tables for place in range(table.columnCount) for text in column_of(table, place)]
        shown = "\n".join([gui.shown_text(root), *cells]).lower()
        return [word for word in ("with ene", "1 ene", "benign", "reactive") if word in shown]

    prepare(tmp_path, "make_study(folder, model, frozen=False)")
    unlock(tmp_path / "study", first_time=True)
    assert told(panel.desk.widget)
    act(panel, panel.hide_box)
    assert not told(panel.desk.widget)
    act(panel, panel.overview.annotate_button)
    press("M", "N")
    gui.click(panel.page.next_node_button)
    gui.click(panel.page.editor.stroke.draw_button)
    assert not told(panel.widget)
    gui.click(panel.page.add_button)
    assert "is empty" in act(panel, panel.page.save_button)
    gui.drag_on_slice((-3, 18, 1.25), (3, 18, 1.25))
    act(panel, panel.done_button)
    drafts = drafts_of(Study(tmp_path / "study").case_named("CASE-000"))
    assert [(draft.node.name, draft.truth.pathology) for draft in drafts] == [
        ("small reactive", Pathology.BENIGN),
        ("Node 1", None),
        ("big one with ENE", Pathology.ENE),
    ]
    assert not nodes_of_class(slicer.mrmlScene, "vtkMRMLSegmentationNode")


def test_a_review_is_decided_and_another_models_table_is_frozen_past_an_unfinished_reviewer(panel, tmp_path):
    prepare(tmp_path, "make_study(folder, None, frozen=False)")
    overview = unlock(tmp_path / "study", first_time=True).overview
    (tmp_path / "review").mkdir()
    sizes = []
    act(panel, overview.review_button, lambda d: (sizes.append(gui.shown_text(d)), d.accept()), tmp_path / "review")
    assert "Each pack is" in sizes[0]
    with reading(tmp_path / "review/R2-review") as reader:
        review = reader.page
        review.editor.stroke.grow_slider.setValue(review.editor.stroke.grow_slider.maximum)
        gui.wait_until(lambda: not review.editor.stroke.busy)
        for _node in range(5):
            press("Return")
        assert review.reviewing.finished, reader.messages.text
    overview = unlock(tmp_path / "study").overview
    collect(panel, tmp_path / "review")
    assert overview.decide_button.text == "Decide (1)"
    act(panel, panel.hide_box)
    act(panel, overview.decide_button)
    assert ", a node, by R2" in panel.page.summary.text, "a node's name can tell its pathology"
    act(panel, panel.page.accept_button)
    act(panel, panel.done_button)
    assert sorted(case.versions[-1].by for case in Study(tmp_path / "study").included) == [*["Coordinator"] * 2, "R2"]

    results = tmp_path / "results.csv"
    act(panel, menu_item(overview.other_model_button, "empty table"), results)
    with results.open(encoding="utf-8-sig", newline="") as table:
        rows = [{**row, "p_ene": 0.4} for row in csv.DictReader(table)]
    write_csv(results, list(rows[0]), rows)

    def freeze(dialog):
        assert "have not finished: R1." in gui.shown_text(dialog)
        fill("Freeze", "Vendor", "0.3")(dialog)

    assert "Frozen" in act(panel, menu_item(overview.other_model_button, "table of results"), results, freeze)
    model = Study(tmp_path / "study").model
    assert (model.name, model.threshold) == ("Vendor", 0.3)


def test_load_sample_gives_a_newcomer_a_study_to_look_at(panel, tmp_path, monkeypatch):
    monkeypatch.setattr("ENEScreenLib.study.sample.data_folder", lambda: tmp_path)
    (said,) = act(panel, panel.sample_button).splitlines()
    assert "Read tab" in said
    assert column_of(panel.overview.readers.table.widget, 2)[1] == "finished"
    tab("SCREEN")
    assert slicer.app.layoutManager().viewport().isVisible(), "the views are given back"


def test_the_seldom_needed_steps_reach_the_study(panel, tmp_path):
    folder, packs = tmp_path / "study", tmp_path / "packs"
    prepare(
        tmp_path,
        "from nodalstaging.ene.dualnet.card import OperatingPoint as Point\n"
        "points = Point('low', 'Sensitive', 0.3), Point('high', 'Specific', 0.6)\n"
        "model = write_narrow_model(folder / 'two.onnx', operating_points=points, operating_point='low')\n"
        "make_packs(folder, model, design=Design.CROSSOVER)",
    )
    overview = unlock(folder, first_time=True).overview
    cases, readers = overview.cases, overview.readers
    gui.click_cell(cases.table.widget, 0)
    act(panel, cases.context_button, fill("Keep", "Left tonsil"), because("Asked for"))
    gui.click_cell(cases.table.widget, 1)
    act(panel, cases.exclude_button, fill("Exclude it", "No contrast"))
    write_csv(
        tmp_path / "levels.csv", ("id", "node", "level"), [{"id": "CASE-002", "node": "small reactive", "level": "V"}]
    )
    assert "changed: 1" in act(panel, overview.import_button, tmp_path / "levels.csv", because("Misread"))
    overview.tabs.setCurrentWidget(readers.widget)
    act(panel, readers.add_button, fill("Add", "R3, R4"), because("More readers"))
    gui.click_cell(readers.table.widget, 0)
    act(panel, readers.release_button, fill("Release", "Wrong clock"))
    gui.click_cell(readers.table.widget, 1)
    act(panel, readers.withdraw_button, "Withdraw", because("Left"))

    def another_point(dialog):
        gui.choose(dialog.findChild(qt.QComboBox), "Specific")
        fill("Freeze", "Too sensitive")(dialog)

    assert "Frozen" in act(panel, overview.freeze_button, another_point)
    assert "up to date: 1" in act(panel, menu_item(overview.more_button, "up to date"), packs / "R1")
    read(packs, "R1", 1)
    assert "R1" in act(panel, menu_item(overview.collect_button, "file"), packs / "R1/answers.sqlite")
    for what in ("contours", "scans"):
        act(panel, menu_item(overview.more_button, what), tmp_path / what)
        assert list((tmp_path / what).rglob("*.nrrd"))
    assert act(panel, menu_item(overview.more_button, "records")) == "Every record of the study is whole."
    act(panel, menu_item(overview.more_button, "passphrase"), fill("Set it", "new", "new", "Overheard"))
    act(panel, overview.close_button, "Close the study")
    act(panel, overview.close_button, fill("Reopen", "Late answers"))

    study = Study(folder)
    assert (study.case_named("CASE-000").context, study.case_named("CASE-001").exclusion) == (
        "Left tonsil",
        "No contrast",
    )
    assert (list(study.active_readers), list(study.released), study.closed_at) == (["R1", "R3", "R4"], ["R1"], "")
    assert study.model.threshold == 0.6
    assert len(study.answers_of("R1").locks) == 1
    assert {"Too sensitive", "Overheard", "Late answers"} <= {each.reason for each in study.deviations}

    gui.click(panel.lock_button)
    copy = shutil.copytree(folder, tmp_path / "copy")
    scan = next((folder / "scans").iterdir())
    scan.write_bytes(scan.read_bytes()[:-9])
    assert act(panel, panel.repair_button, folder, copy) == "Records repaired: 1."


def test_an_extent_is_typed_with_its_sign():
    from ENEScreenLib.study.truth_form import TruthForm

    truths = []
    form = TruthForm(truths.append)
    form.show_truth(NodeTruth(pathology=Pathology.ENE))
    for typed, wanted in {">1": (">", 1), "=2,5": ("", 2.5), "<=0.5": ("≤", 0.5)}.items():
        gui.type_text(form.extent, typed)
        assert (truths[-1].extent_bound, truths[-1].extent_mm) == wanted
