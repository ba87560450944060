"""HALHomer's entry file. Slicer imports it at every start, so the panel is imported only when it is opened."""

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


class HALHomer(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("HALHomer")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["Markups", "Segmentations", "SegmentEditor"]
        parent.contributors = ["The NodalStaging contributors"]
        parent.helpText = _(
            "Predicts the N stage that EBUS-TBNA will find in non-small cell lung cancer. Give the five inputs, or "
            "mark the tumour and the nodes on the CT and let the images fill them in. Research use only. "
            '<a href="lung-staging.md">Open the walkthrough.</a>'
        )
        parent.acknowledgementText = _(
            "The models are HOMER, r-HOMER and r-HAL: Martinez-Zayas et al., CHEST 2021;160(3):1108-1120."
        )
        register_sample(_("Synthetic chest PET/CT"), "HALHomer", _load_sample)


class HALHomerWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from HALHomerLib.panel import Panel

        super().setup()
        self.panel = Panel()
        self.layout.addWidget(self.panel.widget)
        self.layout.addStretch(1)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


def _load_sample() -> None:
    slicer.util.getModuleWidget("HALHomer").panel.scans.sample_button.click()
