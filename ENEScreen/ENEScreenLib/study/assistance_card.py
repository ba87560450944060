"""The model's frozen result for the node that is being rescored."""

from slicer.i18n import tr as _

from nodalstaging.core.predictions.result import DEMO_NOTICE, HEAT_MAP_LEGEND, NO_HEAT, NodeResult
from nodalstaging.core.ui.theme import BLUE, RED
from nodalstaging.core.ui.widgets import MessageLine, ProbabilityBar, column, plain_label, plain_tip
from nodalstaging.study.results import FrozenModel


class AssistanceCard:
    def __init__(self, model: FrozenModel) -> None:
        self._model = model
        self.headline = plain_label(bold=True)
        self.bar = ProbabilityBar()
        self.details = plain_label()
        self.details.setToolTip(plain_tip(f"{model.threshold_source}\n{model.calibration}\n{HEAT_MAP_LEGEND}"))
        self.warnings = MessageLine()
        self.widget = column(self.headline, self.bar, self.details, self.warnings)

    def brief(self, result: NodeResult | None) -> str:
        if result is None:
            return ""
        call = _("positive") if result.ene_call else _("negative")
        return f"{result.probability_texts[0]} {call}"

    def show_result(self, result: NodeResult | None) -> None:
        """With None, the widgets are emptied as well as hidden."""
        model = self._model
        self.widget.setVisible(result is not None)
        if result is None:
            self.headline.clear()
            self.details.clear()
            self.bar.show_probability(None)
            self.warnings.dismiss()
            return
        probability, threshold = result.probability_texts
        call = _("positive") if result.ene_call else _("negative")
        self.headline.setText(_("Model: ENE probability {p}, called {call}").format(p=probability, call=call))
        self.bar.show_probability(result.p_ene, threshold=model.threshold, colour=RED if result.ene_call else BLUE)
        scaled = _("calibrated") if model.calibrated else _("uncalibrated")
        details = _("Threshold {threshold}. {name}, {scaled}.")
        cold = "" if result.heat_map and result.heat_map.voxels.any() else f" {_(NO_HEAT)}"
        self.details.setText(details.format(threshold=threshold, name=model.name, scaled=scaled) + cold)
        self.warnings.show_warning(" ".join((*result.warnings, *([_(DEMO_NOTICE)] if model.synthetic else []))))
