"""The module's three tabs. Only the one on screen is entered, and an open reading pack locks the other two."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.screen_panel import ScreenPanel
from nodalstaging.core.ui.widgets import column

SCREEN, STUDY, READ = range(3)
_WAS_READING = "ENEScreen/WasReading"


class Tabs:
    def __init__(self) -> None:
        self._module_entered = False
        self._entered_panel: Any = None
        self._panels: dict[int, Any] = {}
        self._builders: dict[int, Callable[[], Any]] = {
            SCREEN: ScreenPanel,
            STUDY: self._coordinator,
            READ: self._reader,
        }
        self.blinded = False
        self.widget = qt.QTabWidget()
        self.widget.setDocumentMode(True)
        for title in (_("Screen"), _("Study"), _("Read")):
            page = column()
            page.layout().setContentsMargins(0, 4, 0, 0)
            self.widget.addTab(page, title)
        if slicer.util.settingsValue(_WAS_READING, False, converter=slicer.util.toBool):
            self.widget.setCurrentIndex(READ)  # a reader is not met by the Screen tab's call to install packages
        self.widget.currentChanged.connect(self._change_tab)

    @property
    def screen(self) -> ScreenPanel:
        return self.panel(SCREEN)

    def panel(self, index: int) -> Any:
        """Built when it is first needed."""
        if index not in self._panels:
            self._panels[index] = self._builders[index]()
            self.widget.widget(index).layout().addWidget(self._panels[index].widget)
            if index == SCREEN:
                self.screen.set_blinded(self.blinded)
        return self._panels[index]

    def enter(self) -> None:
        self._module_entered = True
        self._update()

    def exit(self) -> None:
        self._module_entered = False
        self._update()

    def cleanup(self) -> None:
        self.exit()
        for panel in self._panels.values():
            panel.cleanup()

    def load_sample(self, index: int) -> None:
        if not self.blinded:
            self.widget.setCurrentIndex(index)
            self.panel(index).sample_button.click()

    def set_blinded(self, blinded: bool) -> None:
        self.blinded = blinded
        if blinded:
            self.widget.setCurrentIndex(READ)
            if STUDY in self._panels:
                self._panels[STUDY].forget_study()
        self.widget.tabBar().setVisible(not blinded)
        for index in (SCREEN, STUDY):
            self.widget.setTabEnabled(index, not blinded)
        if SCREEN in self._panels:
            self.screen.set_blinded(blinded)

    def _change_tab(self, index: int) -> None:
        """Keep the panel's width, which would otherwise follow each tab's contents."""
        qt.QSettings().setValue(_WAS_READING, index == READ)
        window = slicer.util.mainWindow()
        dock = window.findChild(qt.QDockWidget, "PanelDockWidget")
        window.resizeDocks([dock], [dock.width], qt.Qt.Horizontal)
        self._update()

    def _update(self) -> None:
        current = self.widget.currentIndex
        if self.blinded and current != READ:
            self.widget.setCurrentIndex(READ)
            return
        wanted = self.panel(current) if self._module_entered else None
        for index, panel in self._panels.items():  # another tab's contents must not make this one scroll
            panel.widget.setVisible(index == current)
        if wanted is not self._entered_panel:
            left, self._entered_panel = self._entered_panel, wanted
            if left:
                left.exit()
            if wanted:
                wanted.enter()

    def _reader(self) -> Any:
        from ENEScreenLib.study.reader_panel import ReaderPanel

        return ReaderPanel(self.set_blinded)

    def _coordinator(self) -> Any:
        from ENEScreenLib.study.coordinator_panel import CoordinatorPanel

        return CoordinatorPanel(self._preview_pack)

    def _preview_pack(self, folder: Path) -> None:
        self.widget.setCurrentIndex(READ)
        reader = self.panel(READ)
        reader.messages.guarded(lambda: reader.open(folder))()
