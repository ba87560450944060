"""The Screen tab: shows what `ScreeningSession` holds, and forwards clicks to it."""

from typing import TYPE_CHECKING

import qt
import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode
from slicer.i18n import tr as _

from ENEScreenLib.case_opener import CaseOpener
from ENEScreenLib.heat_map_controls import HeatMapControls
from ENEScreenLib.model_panel import ModelPanel
from ENEScreenLib.result_card import ResultCard, node_cells
from ENEScreenLib.scan_chooser import ScanChooser
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.mrml import segments, views
from nodalstaging.core.mrml.host import Host
from nodalstaging.core.mrml.strokes import StrokeTarget, next_node_name
from nodalstaging.core.mrml.volumes import is_partly_read
from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.contour_editor import ContourEditor
from nodalstaging.core.ui.dialogs import choose_file, choose_folder, choose_output, confirm
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.keys import Keys
from nodalstaging.core.ui.table import RowTable
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.viewer import Viewer
from nodalstaging.core.ui.widgets import FullHeight, MessageLine, button, column, plain_label, plain_tip, row
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import call
from nodalstaging.ene.scene import export as screening_export
from nodalstaging.ene.scene.captions import caption_of
from nodalstaging.ene.scene.node_tags import rename_node
from nodalstaging.ene.scene.scan_contours import add_contours
from nodalstaging.ene.scene.scan_nodes import NodeRow, NodeState, hpv_status, set_hpv_status
from nodalstaging.ene.scene.session import ScreeningSession
from nodalstaging.samples.jobs import sample_neck
from nodalstaging.samples.scene.neck import add_case

if TYPE_CHECKING:
    from nodalstaging.samples.neck import NeckCase

_HPV_CHOICES = (None, True, False)
_QUICK_RUN_MS = 250  # words and a bar that only flashed would make the panel jump, and take a core from the run
_FIRST_FIELD_OF_VIEW_MM = 180.0
_NAMES_SHOWN = 3


class ScreenPanel:
    def __init__(self) -> None:
        self._entered = self._opening = False
        self.worker, self.viewer, self._keys = Worker(), Viewer(), Keys()
        self.selected: str | None = None
        self.messages, self.scan_message = MessageLine(reveal=True), MessageLine()
        guarded = self.messages.guarded
        host = Host(self.worker, qt.QSettings(), single_shot, runtime.is_installed)
        self.screening = ScreeningSession(host, guarded(self._show, dismiss=False), self.messages.show_error)
        self.task_bar, self.run_bar = JobBar(self.messages, reveal=True), JobBar(self.messages, _QUICK_RUN_MS)
        self.run_bar.on_appearing(guarded(self._show, dismiss=False))
        self.model_panel = ModelPanel(self.screening.model, self.messages, self.task_bar, self.screening.set_layer)
        self.opener = CaseOpener(self.messages, self._show_case, self._scan_completed)
        self.sample_button = button(_("Load sample"), guarded(self.load_sample), _("A synthetic neck CT with nodes."))
        tip = _("A patient's CT, with its structure set or DICOM SEG if the folder has one.")
        self.folder_button = button(_("Open DICOM folder…"), guarded(self._open_folder), tip)
        tip = _("A structure set, DICOM SEG or mask for this CT.")
        self.contours_button = button(_("Open contours…"), guarded(self._open_contours), tip)
        self.chooser = ScanChooser(
            guarded(self._open, dismiss=False),
            guarded(self._find_nodes, dismiss=False),
            self.sample_button,
            self.contours_button,
        )
        self.contour_editor = ContourEditor(
            self.messages, self._stroke_target, self._stroked, self._undone, self._select
        )
        headings = _("Node"), _("Side, level"), _("Short axis"), _("P(ENE)"), _("Call")
        widest = "", "", "", _("not screened")
        self.table = RowTable(headings, (3, 7), guarded(self._go_to), guarded(self._rename), widest)
        self.table.widget.setToolTip(plain_tip(_("Click a node to go to it. Double-click its name to rename it.")))
        self.card = ResultCard(guarded(self._split), guarded(self._set_site))
        self.heat_map = HeatMapControls()
        self.summary, self.patient = plain_label(), plain_label(bold=True)
        self._build_controls()
        self.widget = column(
            self.model_panel.setup,
            self.folder_button,
            self.chooser.widget,
            self.patient,
            self.scan_message,
            self._hpv_row,
            self.contour_editor.stroke.widget,
            self.table.widget,
            self._passed_over_row,
            row(self.screen_button, self.screen_all_button, self.live_box, self.add_button, self.remove_button),
            self.messages,
            self.opener.bar,  # below the buttons, which must not move under the pointer when it ends
            self.task_bar,
            self.card.widget,
            self.run_bar,
            self.summary,
            self._result_buttons,
            row(self.outline_box, self.heat_map.widget, stretch=self.heat_map.widget),
            self.contour_editor.section,
            self.model_panel.about,
            self.model_panel.settings,
            plain_label(_("Research use only. Not for clinical decisions.")),
            holder=qt.QWidget(),
        )
        self.widget.layout().addStretch(1)
        self._height = FullHeight(self.widget)

    def enter(self) -> None:
        self._entered = True
        self.viewer.take_over()
        self._keys.set_enabled(True)
        self.chooser.enter()
        self.contour_editor.enter()
        if not self.screening.model.installed:  # the other module may have installed the packages meanwhile
            self.screening.model.reload()
        self.screening.changed()
        self.screening.update_now()

    def exit(self) -> None:
        self._entered = False
        self.opener.bar.cancel()  # another tab or module has the views now
        self.outline_box.setChecked(True)
        self.chooser.exit()
        self.contour_editor.exit()
        self.screening.open(None, None)
        self.heat_map.clear()
        self._keys.set_enabled(False)
        self.viewer.give_back()

    def set_blinded(self, blinded: bool) -> None:
        if blinded:
            self.task_bar.cancel()
            self.chooser.choose(None, None)
        self.screening.set_blinded(blinded)

    def cleanup(self) -> None:
        self.exit()
        for part in (self.contour_editor, self.model_panel, self.screening):
            part.cleanup()
        self.worker.stop()
        self.opener.worker.stop()
        self._keys.remove()

    def load_sample(self) -> None:
        self.screening.refuse_if_blinded()
        activity = _("Making a synthetic neck CT")
        self.opener.bar.run(self.opener.worker, call(sample_neck), self._show_sample, activity, self.opener.worker.stop)

    def _build_controls(self) -> None:
        guarded, screening = self.messages.guarded, self.screening
        self.screen_button = button(_("Screen"), guarded(self._screen_selected), _("Screen the selected node."))
        self.screen_all_button = button(_("Screen all"), guarded(screening.screen_all))
        self.live_box = qt.QCheckBox(_("Live"))
        self.live_box.setToolTip(plain_tip(_("Screen each node by itself, shortly after every edit of its contour.")))
        self.live_box.setChecked(screening.live)
        self.live_box.toggled.connect(guarded(screening.set_live))
        self.add_button = button(_("Add"), guarded(self._add_node), _("Add a node and paint it in the Segment Editor."))
        self.remove_button = button(_("Delete"), guarded(self._remove_node), _("Delete the selected node."))
        self.hpv = qt.QComboBox()
        self.hpv.addItems([_("Choose…"), _("Positive"), _("Negative")])
        self.hpv.connect(
            "activated(int)", guarded(lambda index: set_hpv_status(screening.volume_node, _HPV_CHOICES[index]))
        )
        self._hpv_row = row(plain_label(_("HPV/p16 status"), wrap=False), self.hpv, stretch=self.hpv)
        self.passed_over = plain_label()
        self.nodes_button = button(_("Choose nodes…"), guarded(self._choose_nodes))
        self._passed_over_row = row(self.passed_over, self.nodes_button, stretch=self.passed_over)
        self.outline_box = qt.QCheckBox(_("Contours (C)"))
        self.outline_box.setChecked(True)
        self.outline_box.toggled.connect(self._show_outlines)
        self._keys.add("C", self.outline_box.click)
        self._keys.add("H", self.heat_map.switch.click)
        tip = _("The range of this node's probability over varied contours, noise and positions of the model's grid.")
        self.stability_button = button(
            _("Test stability"), guarded(lambda: screening.test_stability(self.selected)), tip
        )
        self.copy_button = button(_("Copy report text"), guarded(self._copy_report))
        self.export_button = button(_("Export CSV…"), guarded(self._export))
        self._result_buttons = row(self.stability_button, self.copy_button, self.export_button)

    def _show(self) -> None:
        screening, queue = self.screening, self.screening.queue
        rows, volume_node = screening.rows, screening.volume_node
        if screening.row(self.selected) is None and (rows or self.selected):  # so that no mark reshapes an organ
            self._select(rows[0].segment_id if rows else None)
        chosen = screening.row(self.selected)
        has_results = any(each.saved for each in rows)
        self.model_panel.show_state()
        self._show_patient()
        self._show_scan_message()
        self._show_passed_over()
        self.contours_button.setEnabled(volume_node is not None)
        pending = () if self.run_bar.isHidden() else queue.pending
        cells = {each.segment_id: node_cells(each, each.segment_id in pending) for each in rows}
        self.table.show_rows(cells, self.selected)
        testing = chosen is not None and queue.testing == chosen.segment_id
        self.card.show_row(chosen, self.selected in pending, queue.stability if testing else None)
        self.summary.setText(screening_export.summary(rows))
        self.heat_map.show_rows(rows if self._entered else [], self.selected)
        for part in (self.summary, self._result_buttons):
            part.setVisible(has_results)
        self.stability_button.setEnabled(bool(chosen and chosen.saved) and queue.testing is None)
        self.remove_button.setEnabled(chosen is not None)
        self._hpv_row.setVisible(screening.asks_hpv and volume_node is not None)
        self.hpv.setCurrentIndex(_HPV_CHOICES.index(hpv_status(volume_node) if volume_node else None))
        self._show_progress()

    def _show_patient(self) -> None:
        caption = caption_of(self.screening.volume_node) if self.screening.volume_node else None
        self.patient.setText("\n".join(filter(None, [caption.patient, caption.series])) if caption else "")
        self.patient.setVisible(bool(self.patient.text))

    def _show_scan_message(self) -> None:
        screening = self.screening
        drawn_on = screening.segmentation_node and segments.scan_of(screening.segmentation_node)
        if screening.scan_refusal:
            self.scan_message.show_error(screening.scan_refusal)
        elif drawn_on not in (None, screening.volume_node):
            self.scan_message.show_warning(_("These contours were drawn on another scan. Check that they fit this CT."))
        elif unplaced := self.chooser.visibility.unplaced:
            hidden = _("'{name}' is hidden, because it may be another patient's. To use it, choose it under Contours.")
            self.scan_message.show_note(hidden.format(name=unplaced[0].GetName()))
        else:
            self.scan_message.dismiss()

    def _show_passed_over(self) -> None:
        names = self.opener.passed_over(self.screening.nodes)
        first, more = ", ".join(names[:_NAMES_SHOWN]), len(names) - _NAMES_SHOWN
        text = _("Not taken for nodes: {names} and {more} more.") if more > 0 else _("Not taken for nodes: {names}.")
        self.passed_over.setText(text.format(names=first, more=more))
        self.passed_over.setToolTip(plain_tip(", ".join(names)))
        self._passed_over_row.setVisible(bool(names))

    def _show_outlines(self, shown: bool) -> None:
        if contours := self.screening.segmentation_node:
            contours.SetDisplayVisibility(shown)

    def _show_progress(self) -> None:
        queue = self.screening.queue
        if not queue.busy:
            self.run_bar.end()
            return
        if not self.run_bar.running:
            self.run_bar.begin("", self.screening.cancel)
        self.run_bar.bar.setUpdatesEnabled(False)  # it would paint at once, and again with the rest of the panel
        if self.screening.model.loading:
            self.run_bar.show_progress(0, 0, _("Loading the model"))
        elif queue.testing:
            trials = (queue.stability.trials, queue.stability.trials_in_all) if queue.stability else (0, 1)
            self.run_bar.show_progress(*trials, _("Testing stability"))
        else:
            self.run_bar.show_progress(queue.done, queue.done + queue.left, _("Screening"))
        self.run_bar.bar.setUpdatesEnabled(True)

    def _open(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        if volume_node is not self.screening.volume_node:
            self.viewer.new_patient()
            self.heat_map.show_rows([], None)
        if (volume_node, segmentation_node) != (self.screening.volume_node, self.screening.segmentation_node):
            self.selected = None
            self.outline_box.setChecked(True)
            if not self._opening:
                self.messages.dismiss()
        self.contour_editor.show_contours(volume_node, segmentation_node)
        self.screening.open(volume_node, segmentation_node)

    def _open_folder(self) -> None:
        self.screening.refuse_if_blinded()
        self.opener.warm_up()
        if folder := choose_folder(_("Choose the patient's DICOM folder")):
            self.opener.open_folder(folder)

    def _open_contours(self) -> None:
        self.screening.check_scan()
        if path := choose_file(_("Choose a structure set, DICOM SEG or mask")):
            self.opener.open_contours(path, self.screening.volume_node)

    def _choose_nodes(self) -> None:
        if self.screening.nodes:
            self.opener.choose_nodes(self.screening.nodes)

    def _show_sample(self, case: "NeckCase") -> None:
        self._show_case(*add_case(slicer.mrmlScene, _("Synthetic neck"), case))

    def _show_case(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        """Show a scan or contours that we have just read, with the notices of that reading, and screen the nodes."""
        screening = self.screening
        if volume_node is not screening.volume_node:
            views.show_scan(volume_node)
            if not is_partly_read(volume_node):
                self.viewer.show_all([])
        self._opening = True
        self.chooser.choose(volume_node, segmentation_node)
        self._opening = False
        screening.changed()
        screening.update_now()
        if unscreened := [each for each in screening.rows if each.state is NodeState.UNSCREENED]:
            self._select(unscreened[0].segment_id)
            views.jump_to(slicer.mrmlScene, views.centre_lps(unscreened[0].node.mask), _FIRST_FIELD_OF_VIEW_MM)
            if screening.ready:
                screening.screen(each.segment_id for each in unscreened)

    def _scan_completed(self, volume_node: vtkMRMLScalarVolumeNode) -> None:
        """Screen any node that needed more than the first slices."""
        screening = self.screening
        screening.changed()
        screening.update_now()
        if volume_node is screening.volume_node and screening.ready:
            self.messages.show_note("")
            screening.screen_changed_nodes()

    def _find_nodes(self) -> None:
        """Bring a scan that was chosen again into the views, which are still where the last patient's lay."""
        self.screening.update_now()
        if first := next((each for each in self.screening.rows if each.state is not NodeState.EMPTY), None):
            self._select(first.segment_id)
            views.jump_to(slicer.mrmlScene, views.centre_lps(first.node.mask), _FIRST_FIELD_OF_VIEW_MM)
        else:
            self.viewer.show_all([])

    def _contours(self) -> vtkMRMLSegmentationNode:
        """The segmentation to draw in, made now if the scan has none."""
        self.screening.check_scan()
        if self.screening.segmentation_node is None:
            volume_node = self.screening.volume_node
            self.chooser.choose(volume_node, add_contours(volume_node, _("nodes")))
        if self.screening.segmentation_node is None:
            raise InputError(_("Choose the contours first."))
        return self.screening.segmentation_node

    def _stroke_target(self) -> StrokeTarget:
        contours, chosen = self._contours(), self.screening.row(self.selected)
        empty = chosen.segment_id if chosen and chosen.state is NodeState.EMPTY else None
        return StrokeTarget(self.screening.volume_node, contours, empty_segment_id=empty)

    def _stroked(self, segment_id: str) -> None:
        self.outline_box.setChecked(True)
        self._select(segment_id)
        self.screening.update_now()
        if self.screening.ready and self.screening.row(segment_id):
            self.screening.screen([segment_id])

    def _undone(self, segment_id: str) -> None:
        self.screening.changed()
        self.screening.update_now()
        if self.screening.ready and (restored := self.screening.row(segment_id)) and restored.state is NodeState.STALE:
            self.screening.screen([segment_id])

    def _select(self, segment_id: str | None) -> None:
        self.selected = segment_id
        self.contour_editor.select(segment_id)
        self.screening.changed()

    def _go_to(self, segment_id: str) -> None:
        self._select(segment_id)
        if (chosen := self.screening.row(segment_id)) and chosen.state is not NodeState.EMPTY:
            views.jump_to(slicer.mrmlScene, views.centre_lps(chosen.node.mask))

    def _chosen(self) -> NodeRow:
        self.screening.update_now()
        if (chosen := self.screening.row(self.selected)) is None:
            raise InputError(_("Select a node first."))
        return chosen

    def _screen_selected(self) -> None:
        if self.selected and self.screening.row(self.selected):
            self.screening.screen([self.selected], may_split=True)
        else:
            self.screening.screen_all()  # which says why there is nothing to screen

    def _set_site(self, tag: str, value: str) -> None:
        self.screening.segmentation_node.GetSegmentation().GetSegment(self._chosen().segment_id).SetTag(tag, value)

    def _rename(self, segment_id: str, name: str) -> None:
        if name.strip():
            rename_node(self.screening.segmentation_node.GetSegmentation().GetSegment(segment_id), name.strip())
        self.screening.changed()

    def _add_node(self) -> None:
        contours = self._contours()
        self._select(segments.add_segment(contours, next_node_name(contours)))
        self.contour_editor.start_painting()

    def _remove_node(self) -> None:
        chosen = self._chosen()
        question = _("Delete the contour and the result of '{name}'?").format(name=chosen.node.name)
        if chosen.state is NodeState.EMPTY or confirm(question, _("Delete")):
            self.table.widget.setFocus()  # from a button that is disabled, it would move on and scroll the panel
            self.screening.segmentation_node.RemoveSegment(chosen.segment_id)

    def _split(self) -> None:
        if self.screening.nodes:
            self.screening.screen(self.screening.nodes.split(self._chosen().segment_id))

    @property
    def _scan_name(self) -> str:
        return str(self.screening.volume_node.GetName())

    def _copy_report(self) -> None:
        self.screening.update_now()
        slicer.app.clipboard().setText(screening_export.report_text(self.screening.rows))
        self.messages.show_note(_("The report text for '{scan}' is on the clipboard.").format(scan=self._scan_name))

    def _export(self) -> None:
        name = f"{file_stems([self._scan_name])[0]}-ene.csv"  # so that one patient's table does not replace another's
        if path := choose_output(_("Export the results"), name, "CSV (*.csv)"):
            self.screening.update_now()
            screening_export.write_table(self.screening.rows, path)
            self.messages.show_note(_("Saved {name}.").format(name=path.name))
