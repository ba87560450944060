"""ENEScreen's entry file. Slicer imports it at every start, so the panels are imported only when it is opened."""

import sys
from pathlib import Path
from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

_SOURCE = Path(__file__).resolve().parents[1] / "src"  # in a checkout; a built extension has the package beside us
if (_SOURCE / "nodalstaging").is_dir() and str(_SOURCE) not in sys.path:
    sys.path.insert(0, str(_SOURCE))

from nodalstaging.core.ui.sample_data import register_sample  # noqa: E402


class ENEScreen(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("ENEScreen")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["Segmentations", "SegmentEditor"]
        parent.contributors = ["The NodalStaging contributors"]
        parent.helpText = _(
            "Screens lymph nodes on contrast-enhanced neck CT for extranodal extension (ENE), and runs reader studies. "
            "Research use only. Open the walkthrough for "
            '<a href="screening.md">screening a node</a>, <a href="study-tab.md">running a study</a> or '
            '<a href="reading.md">reading in one</a>.'
        )
        parent.acknowledgementText = _(
            "The network is DualNet: Kann et al., Lancet Digital Health 2023, doi:10.1016/S2589-7500(23)00046-8."
        )
        register_sample(_("Synthetic neck CT"), "ENEScreen", lambda: _tabs().load_sample(0))
        register_sample(_("Synthetic reader study"), "ENEScreen", lambda: _tabs().load_sample(1))


class ENEScreenWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from ENEScreenLib.tabs import Tabs
        from nodalstaging.core.ui.manual import ManualLinks

        super().setup()
        self.tabs, self.manual = Tabs(), ManualLinks()
        self.layout.addWidget(self.tabs.widget)

    def enter(self) -> None:
        self.manual.enter()
        self.tabs.enter()

    def exit(self) -> None:
        self.manual.exit()
        self.tabs.exit()

    def cleanup(self) -> None:
        self.manual.exit()
        self.tabs.cleanup()


def _tabs() -> Any:
    return slicer.util.getModuleWidget("ENEScreen").tabs
