import csv

import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.cases.pathology import NodeTruth, Pathology
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.mrml.views import jump_to, nodes_of_class
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.samples.neck import neck_case
from nodalstaging.study.protocol import Design, Extra, Measure, Scale
from nodalstaging.study.record import Study
from support import gui
from support.study_gui import finish, prepare, press, reading, tab

THEMES = ("light", "dark")


@pytest.fixture
def panel():
    coordinator = tab("STUDY")
    yield coordinator
    coordinator.cleanup()


def fill_in(panel, cases, readers="R1, R2"):
    gui.click(panel.new_button)
    form = panel.setup
    for box, text in ((form.title, "<b>Neck trial"), (form.coordinator, "Coordinator"), (form.readers, readers)):
        gui.type_text(box, text)
    for control, path in ((form.table_button, cases), (form.model_button, DEMO_MODEL)):
        with gui.answering(path):
            gui.click(control)
    return form


def stroke_across(editor, node, share=1.0):
    half = np.array([share * (node.node.mask.voxels.shape[2] - 1) * node.node.mask.spacing_mm[0] / 2, 0, 0])
    if not editor.stroke.draw_button.checked:
        gui.click(editor.stroke.draw_button)
    jump_to(slicer.mrmlScene, node.centre_lps_mm)
    gui.drag_on_slice(node.centre_lps_mm - half, node.centre_lps_mm + half)
    gui.wait_until(lambda: not editor.stroke.busy)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


def test_a_whole_study_runs_through_the_widgets_and_keys(panel, tmp_path, monkeypatch):
    first, second = (neck_case(seed, ["ene", "metastatic"], pixel_mm=0.8, slice_mm=2.5) for seed in (21, 22))
    write_volume(first.ct, tmp_path / "a.nrrd")
    write_volume(second.ct, tmp_path / "b.nrrd")
    write_nodes([each.node for each in second.nodes], tmp_path / "b.seg.nrrd")
    cases = [{"id": "A", "ct": "a.nrrd"}, {"id": "B", "ct": "b.nrrd", "mask": "b.seg.nrrd"}]
    write_csv(tmp_path / "cases.csv", ("id", "ct", "mask"), cases)
    folder, overview = tmp_path / "étude", panel.overview

    form = fill_in(panel, tmp_path / "cases.csv")
    form.scale_section.collapsed = form.size_section.collapsed = False
    assert form.sample_size.text.startswith("155 independent nodes")
    gui.screenshot("study-1-create", themes=THEMES)
    assert finish(panel, panel.create_button, folder).startswith("cases.csv: used the columns id, ct, mask; ignored")
    assert "Finish annotating" in overview.next_step.text
    assert "has no contour" in finish(panel, overview.freeze_button, "Freeze")

    gui.click(overview.annotate_button)
    page = panel.page
    stroke_across(page.editor, first.nodes[0])
    gui.choose(page.truth.level.widget, "IIA")
    gui.choose(page.truth.pathology.widget, "ENE")
    gui.type_text(page.truth.extent, "2.5")
    gui.choose(page.patient_ene.widget, "Yes")
    gui.screenshot("study-2-annotate", themes=THEMES)
    gui.click(page.next_button)
    assert page.cases.widget.currentText == "B (to do)", panel.messages.text
    for row, pathology in enumerate(("Metastatic", "Benign")):
        gui.click_cell(page.table.widget, row)
        gui.choose(page.truth.pathology.widget, pathology)
    gui.choose(page.patient_ene.widget, "Yes")
    finish(panel, panel.done_button)
    study = Study(folder)
    assert list(study.case_named("A").truth.values()) == [NodeTruth("IIA", Pathology.ENE, 2.5)]
    assert [len(case.versions) for case in study.cases.values()] == [1, 1]

    gui.click_cell(overview.readers.widget, 1)
    (tmp_path / "review").mkdir()
    assert finish(panel, overview.review_button, tmp_path / "review").endswith("R2-review")
    with reading(tmp_path / "review/R2-review") as reader:
        review = reader.page
        while not review.reviewing.finished:
            if review.reviewing.queue[review.reviewing.place][0] == study.case_named("A").code:
                stroke_across(review.editor, first.nodes[0], share=0.8)
                gui.screenshot("study-3-review", themes=THEMES)
            press("Return")
            assert reader.messages.text == ""
    tab("STUDY")
    finish(panel, overview.collect_button, tmp_path / "review")
    assert overview.decide_button.text == "Decide (1)…"
    gui.click(overview.decide_button)
    gui.screenshot("study-4-decide")
    gui.click(panel.page.accept_button)
    finish(panel, panel.done_button)
    assert [version.by for version in Study(folder).case_named("A").versions] == ["Coordinator", "R2"]

    assert finish(panel, overview.freeze_button, "Freeze") == "Frozen. Scans computed: 2."
    (tmp_path / "packs").mkdir()
    finish(panel, overview.pack_button, tmp_path / "packs")
    gui.screenshot("study-5-packed")

    study, given = Study(folder), {}
    for name, scores in (("R1", iter("1234123412")), ("R2", iter("4433221143"))):
        with reading(tmp_path / "packs" / name) as reader:
            page = reader.page
            while step := page.reading.step:
                gui.screenshot(f"study-6-read-{step.condition}", themes=THEMES) if name == "R1" else None
                case = study.cases[step.case]
                for node in (*(contour.name for contour in case.contours), "whole"):
                    given[name, case.id, node, step.condition] = score = next(scores)
                    press(score) if name == "R1" else gui.click(page.form.scores[int(score)])
                press("Return") if name == "R1" else gui.click(page.lock_button)
                assert page.reading.step != step, reader.messages.text

    tab("STUDY")
    assert finish(panel, overview.collect_button, tmp_path / "packs").count("new records") == 2
    assert [overview.readers.widget.item(row, 3).text() for row in range(2)] == ["4 / 4"] * 2
    finish(panel, overview.export_button, tmp_path / "tables")
    gui.screenshot("study-7-collected", themes=THEMES)
    exported = {}
    for row in rows_of(tmp_path / "tables/answers.csv"):
        exported[row["reader"], row["case"], row["node"], row["condition"]] = row["score"]
        exported[row["reader"], row["case"], "whole", row["condition"]] = row["scan_impression"]
    assert exported == given

    opened = []
    monkeypatch.setattr("ENEScreenLib.study.overview_page.open_in_browser", opened.append)
    finish(panel, overview.report_button, tmp_path / "report.html")
    assert opened == [tmp_path / "report.html"], panel.messages.text
    assert "&lt;b&gt;Neck trial" in opened[0].read_text(encoding="utf-8")


def test_the_form_gives_the_protocol_that_it_shows_and_lists_every_problem(panel, tmp_path):
    write_csv(tmp_path / "cases.csv", ("id", "ct"), [{"id": name, "ct": f"{name}.nrrd"} for name in "ab"])
    form = fill_in(panel, tmp_path / "cases.csv", readers="R1; coordinator")
    form.scale_section.collapsed = False
    gui.choose(form.design.widget, "Crossover: two passes with a washout")
    gui.type_text(form.washout, "14")
    gui.choose(form.measure.widget, "Specificity")
    form.wording.setPlainText("No\nUnsure\n\nYes\n")
    gui.click(form.extras[Extra.GRADE])
    protocol = form.creation()(tmp_path).args[2]
    assert (protocol.design, protocol.washout_days, protocol.extras) == (Design.CROSSOVER, 14, (Extra.GRADE,))
    assert (protocol.endpoint.measure, protocol.scale) == (Measure.SPECIFICITY, Scale(("No", "Unsure", "Yes"), 3, (2,)))
    problems = finish(panel, panel.create_button, tmp_path / "study").splitlines()
    assert [problem[:12] for problem in problems if not problem.startswith("cases.csv")] == [
        "Coordinator ",
        f"Case a: {tmp_path}"[:12],
        f"Case b: {tmp_path}"[:12],
    ]
    assert not (tmp_path / "study").exists()


def test_a_frozen_case_is_changed_only_with_a_reason_and_never_by_a_reader(panel, tmp_path):
    prepare(tmp_path, "make_study(folder, model)")
    finish(panel, panel.open_button, tmp_path / "study")
    gui.type_text(panel.name, "r1")
    gui.click(panel.overview.annotate_button)
    assert (panel.page, panel.messages.text[:14]) == (None, "r1 is a reader")
    gui.type_text(panel.name, "Annotator")
    gui.click(panel.overview.annotate_button)
    page = panel.page
    gui.click(page.next_button)
    assert page.case.id == "CASE-001", "looking at a case changes nothing"
    gui.click(page.truth.certain)
    gui.click(page.next_button)
    assert (page.case.id, page.truth.certain.checked) == ("CASE-001", False)
    assert "protocol deviation" in panel.messages.text
    gui.type_text(panel.reason, "Ambiguous report")

    def give_reason(dialog):
        gui.type_text(dialog.findChild(qt.QLineEdit), "No contrast")
        dialog.accept()

    gui.click(page.next_button)
    with gui.answering(give_reason):
        gui.click(page.exclude_button)
    gui.click(page.remove_button)
    slicer.mrmlScene.Clear()  # which saves first
    gui.wait_until(lambda: not panel.job_bar.running)
    study = Study(tmp_path / "study")
    assert [(each.by, each.reason) for each in study.deviations] == [
        ("Annotator", reason) for reason in ("Ambiguous report", "No contrast", "Ambiguous report")
    ]
    assert [len(version.contours) for version in study.case_named("CASE-002").versions] == [2, 1]


def test_a_node_is_painted_in_the_segment_editor(panel, tmp_path):
    prepare(tmp_path, "make_study(folder, model, frozen=False)")
    finish(panel, panel.open_button, tmp_path / "study")
    gui.click(panel.overview.annotate_button)
    gui.click(panel.page.add_button)
    gui.click(panel.page.save_button)
    assert "is empty" in panel.messages.text
    gui.drag_on_slice((-3, 18, 1.25), (3, 18, 1.25))
    gui.screenshot("study-paint")
    finish(panel, panel.done_button)
    contours = Study(tmp_path / "study").case_named("CASE-000").contours
    assert [contour.name for contour in contours] == ["small reactive", "Node 1", "big one with ENE"]
    assert not nodes_of_class(slicer.mrmlScene, "vtkMRMLSegmentationNode")


def test_load_sample_gives_a_newcomer_a_study_to_read(panel, tmp_path, monkeypatch):
    monkeypatch.setattr("ENEScreenLib.study.sample.data_folder", lambda: tmp_path)
    assert "Read tab" in finish(panel, panel.sample_button)
    assert panel.overview.readers.widget.item(1, 1).text() == "finished"
    reader = tab("READ")
    try:
        for control in (reader.continue_button, reader.sample_button):
            finish(reader, control)
            assert reader.page.title.text == "Practice scan 1 of 1, unaided"
            press("3", "2", "3", "Return")
            assert "never seen a patient" in gui.shown_text(reader.widget)
            gui.screenshot("read-sample", themes=THEMES)
            gui.click(reader.close_button)
    finally:
        reader.close()
