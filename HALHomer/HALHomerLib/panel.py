"""Puts the panel together: the result and the inputs on top, and below them the current step."""

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.calculator import Calculator
from HALHomerLib.controller import StagingController
from HALHomerLib.lists_tab import ListsTab
from HALHomerLib.marking import Marking
from HALHomerLib.nodes_tab import NodesTab
from HALHomerLib.room import ExactHeight, Room
from HALHomerLib.scans import Scans
from HALHomerLib.suv_scale import SuvScale
from HALHomerLib.tumour_tab import TumourTab
from nodalstaging.core.mrml.viewed_scan import volume_on_screen
from nodalstaging.core.ui.keys import Keys
from nodalstaging.core.ui.manual import ManualLinks
from nodalstaging.core.ui.widgets import FullHeight, column
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case import TUMOUR
from nodalstaging.lung.scene import pet as lung_pet
from nodalstaging.lung.scene.case_marks import NODE
from nodalstaging.lung.scene.stored_case import StoredCase

SCAN_TAB, TUMOUR_TAB, NODES_TAB, LISTS_TAB = range(4)
_WIDTH_PX = 530  # what the nodes' step needs, from the start, so that the views keep their size
_WINDOWS = {TUMOUR_TAB: "lung", NODES_TAB: "soft"}


class Panel:
    def __init__(self) -> None:
        self.controller = controller = StagingController(self._show)
        self._record: StoredCase | None = None
        self.calculator = Calculator(controller)
        self.tabs = qt.QTabBar()
        self.marking = Marking(
            controller, lambda: TUMOUR if self.tabs.currentIndex == TUMOUR_TAB else NODE, self._marked
        )
        self.scans = Scans(controller, lambda: self._go_on_to(TUMOUR_TAB))
        self.tumour = TumourTab(controller, self.marking, lambda: self._go_on_to(NODES_TAB))
        self.nodes, self.lists = NodesTab(controller, self.marking), ListsTab(controller)
        self.suv_scale: SuvScale | None = None
        for title in (_("1 Scan"), _("2 Tumour"), _("3 Nodes"), _("Lists and models")):
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self._show_tab)
        self._pages = self.scans.widget, self.tumour.widget, self.nodes.widget, self.lists.widget
        # The tools come last: their hint changes its height, and must not move the stations under the pointer.
        # A refusal comes first, since it can push the foot of a step off a small screen.
        above, below = (self.calculator.widget, self.tabs), (controller.job_bar, self.marking.widget)
        self.widget = column(*above, controller.messages, *self._pages, *below, holder=ExactHeight())
        self.widget.layout().addStretch(1)
        self.widget.layout().setSpacing(3)
        self.widget.layout().setContentsMargins(6, 0, 4, 0)
        self.widget.setMinimumWidth(_WIDTH_PX)
        self._full_height, self._room = FullHeight(self.widget), Room(self._fit)
        self.manual, self._keys = ManualLinks(), Keys()
        self._keys.add("H", self.scans.toggle_fusion)
        self._keys.add("C", self._toggle_contours)
        self._show_tab(SCAN_TAB)
        controller.use_remembered_models()
        controller.messages.guarded(controller.refresh, dismiss=False)()

    def enter(self) -> None:
        viewer = self.controller.viewer
        viewer.take_over()
        self._room.take()
        self._fit()
        if viewer.bar and self.suv_scale is None:
            self.suv_scale = SuvScale()
            viewer.bar.widget.layout().addWidget(self.suv_scale.widget)
        self._keys.set_enabled(True)
        self.manual.enter()
        self.marking.enter()
        self.controller.changed()

    def exit(self) -> None:
        self._keys.set_enabled(False)
        self.manual.exit()
        self.marking.exit()
        self.suv_scale = None
        self._room.give_back()
        self.controller.viewer.give_back()

    def cleanup(self) -> None:
        self.exit()
        self._keys.remove()
        self.marking.cleanup()
        self.calculator.close()
        self.controller.close()

    def _show(self, assessment: Assessment) -> None:
        record, viewer = self.controller.session.record, self.controller.viewer
        new_case, self._record = record is not self._record, record
        if new_case:
            if viewer.active:
                viewer.new_patient()
            if self.tabs.currentIndex != LISTS_TAB and not record.case.marks:
                self.tabs.setCurrentIndex(SCAN_TAB)
        for part in (self.calculator, self.scans, self.marking, self.tumour, self.nodes, self.lists):
            part.show(assessment, new_case)
        self.tabs.setTabText(SCAN_TAB, _("1 Scan: check the PET") if lung_pet.needs_attention(record) else _("1 Scan"))
        if self.suv_scale and viewer.active:
            pet_node = record.get("pet")
            self.suv_scale.show(pet_node if lung_pet.has_suv(pet_node) and lung_pet.views_showing(pet_node) else None)

    def _go_on_to(self, index: int) -> None:
        """With the tool ready, where there is something to mark."""
        assessment = self.controller.assessment()
        if index == TUMOUR_TAB and assessment.case.confirmed_location:
            index = NODES_TAB
        self.tabs.setCurrentIndex(index)
        self._show_tab(index)
        if index == NODES_TAB and assessment.hot_spots:
            self.controller.go_to(assessment.hot_spots[0].centre_lps)
        unmarked = TUMOUR not in assessment.case.marks if index == TUMOUR_TAB else not assessment.case.nodes
        self.marking.draw_button.setChecked(unmarked)

    def _show_tab(self, index: int) -> None:
        for place, page in enumerate(self._pages):
            page.setVisible(place == index)
        self.marking.widget.setVisible(index in _WINDOWS)
        self.controller.session.boundary.set_wanted(index == TUMOUR_TAB)
        self.marking.stop_placing_hilum()
        if index not in _WINDOWS:
            self.marking.disarm()
        elif (ct_node := self.controller.session.record.ct_node) and ct_node is volume_on_screen(slicer.mrmlScene):
            self.controller.viewer.set_window(_WINDOWS[index])
        self.marking.select(TUMOUR if index == TUMOUR_TAB else self.nodes.selected)
        self._fit()

    def _fit(self) -> None:
        """In a short window the steps with drawing tools take the room of what they do not need."""
        short, index = self._room.is_short, self.tabs.currentIndex
        self._room.clear_panel(short and index in _WINDOWS)
        self.calculator.results.fold(short and index in _WINDOWS)
        self.marking.short_of_room = short and index == NODES_TAB
        self.calculator.inputs.fold(self.marking.short_of_room)
        self.nodes.hot_spots.most_rows = 2 if short else 3
        self.controller.changed()

    def _marked(self, key: str) -> None:
        self.controller.viewer.point_at(None)
        if key in self.controller.session.case.nodes:
            self.nodes.select(key)
        else:
            self.marking.select(key)

    def _toggle_contours(self) -> None:
        if contours := self.controller.session.record.get("contours"):
            contours.SetDisplayVisibility(not contours.GetDisplayVisibility())
