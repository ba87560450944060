"""Puts the panel together: the calculator on top, and below it the images and the patient lists."""

from typing import Any

import qt
from slicer.i18n import tr as _

from HALHomerLib.calculator import Calculator
from HALHomerLib.controller import StagingController
from HALHomerLib.lists_tab import ListsTab
from HALHomerLib.marking import Marking
from HALHomerLib.nodes_tab import NodesTab
from HALHomerLib.scans import Scans
from HALHomerLib.tumour_tab import TumourTab
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import column, scroll_into_view
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case import TUMOUR
from nodalstaging.lung.scene.session import NODE

TUMOUR_TAB, NODES_TAB, LISTS_TAB = range(3)
_LAYOUT_SETTLES_MS = 100


class Panel:
    def __init__(self) -> None:
        self.controller = controller = StagingController(self._show)
        self._record: Any = None
        self.calculator = Calculator(controller)
        self.scans = Scans(controller)
        self.tabs = qt.QTabBar()
        self.marking = Marking(
            controller, lambda: TUMOUR if self.tabs.currentIndex == TUMOUR_TAB else NODE, self._marked
        )
        self.tumour, self.nodes, self.lists = (
            TumourTab(controller, self.marking),
            NodesTab(controller, self.marking),
            ListsTab(controller),
        )
        for title in (_("Tumour"), _("Nodes"), _("Lists and models")):
            self.tabs.addTab(title)
        self.tabs.currentChanged.connect(self._show_tab)
        self._pages = self.tumour.widget, self.nodes.widget, self.lists.widget
        images = self.scans.widget, controller.job_bar, controller.messages, self.marking.widget
        self.widget = column(self.calculator.widget, self.tabs, *images, *self._pages, holder=qt.QWidget())
        self._reveal_timer = single_shot(lambda: scroll_into_view(self.nodes.diagram), _LAYOUT_SETTLES_MS)
        self._show_tab(TUMOUR_TAB)
        controller.use_remembered_models()
        controller.messages.guarded(controller.refresh, dismiss=False)()

    def cleanup(self) -> None:
        self.marking.cleanup()
        self.calculator.close()
        self.controller.close()

    def _show(self, assessment: Assessment) -> None:
        record = self.controller.session.record
        new_case, self._record = record is not self._record, record
        for part in (self.calculator, self.scans, self.marking, self.tumour, self.nodes, self.lists):
            part.show(assessment, new_case)

    def _show_tab(self, index: int) -> None:
        for place, page in enumerate(self._pages):
            page.setVisible(place == index)
        for each in (self.scans.widget, self.marking.widget):
            each.setVisible(index != LISTS_TAB)
        if index == LISTS_TAB:
            self.marking.disarm()
        elif index == TUMOUR_TAB and TUMOUR in self.controller.session.case.marks:
            self.marking.select(TUMOUR)
        self.controller.changed()

    def _marked(self, key: str) -> None:
        if key in self.controller.session.case.nodes:
            self.nodes.select(key)
            self._reveal_timer.start()
        else:
            self.marking.select(key)
