"""The probabilities, as labelled bars."""

from collections.abc import Mapping, Sequence

import qt
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.ui.forms import Note, NumberField
from nodalstaging.core.ui.theme import AMBER, BLUE, GREY, RED
from nodalstaging.core.ui.widgets import MessageLine, ProbabilityBar, column, plain_label, plain_tip, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.model import OUTCOMES, StagingModel
from nodalstaging.lung.negative_ebus import percent
from nodalstaging.lung.spellings import read_sensitivity

_COLOURS = {"n0": BLUE, "n1": AMBER, "n23": RED}


class ModelBars:
    def __init__(self, model: StagingModel) -> None:
        self._exploratory = model.exploratory
        title = _("{model} (exploratory)").format(model=model.name) if model.exploratory else model.name
        heading = plain_label(title, bold=not model.exploratory)
        caution = _("Not validated on other patients, and can differ widely from HOMER.") + "\n"
        heading.setToolTip(plain_tip(caution + model.source if model.exploratory else model.source))
        outcomes = list(OUTCOMES) if "n123" in model.formulas else ["n23"]
        self.bars = {outcome: ProbabilityBar(12 if model.exploratory else 18) for outcome in outcomes}
        self.numbers = {outcome: _fixed_label("", ">99.9%  ", not model.exploratory) for outcome in outcomes}
        for number in self.numbers.values():
            number.setAlignment(qt.Qt.AlignRight | qt.Qt.AlignVCenter)
        lines = (
            row(_fixed_label(OUTCOMES[outcome], "N2|3  "), bar, self.numbers[outcome], stretch=bar)
            for outcome, bar in self.bars.items()
        )
        self.widget = column(heading, *lines)
        self.widget.layout().setSpacing(1)

    def show(self, probabilities: Mapping[str, float]) -> None:
        for outcome, bar in self.bars.items():
            p = probabilities.get(outcome)
            bar.show_probability(p, colour=GREY if self._exploratory else _COLOURS[outcome])
            self.numbers[outcome].setText("" if p is None else percent(p))


class Results:
    def __init__(self, controller: StagingController, messages: MessageLine) -> None:
        self._controller = controller
        self._models: Sequence[StagingModel] = ()
        self.bars: dict[str, ModelBars] = {}
        self._bars_holder = column()
        self.r_homer_box = qt.QCheckBox(_("Show r-HOMER"))
        self.r_homer_box.toggled.connect(lambda _shown: controller.changed())
        self.after_ebus = plain_label(bold=True)
        self._basis, problem = Note(), Note()
        change = messages.guarded(lambda sensitivity: controller.session.change(sensitivity=sensitivity))
        self.sensitivity = NumberField(read_sensitivity, change, problem)
        spare = qt.QWidget()
        label = plain_label(_("EBUS sensitivity"), wrap=False)
        options = row(label, self.sensitivity.edit, spare, self.r_homer_box, stretch=spare)
        self.widget = column(self._bars_holder, self.after_ebus, self._basis.label, options, problem.label)
        self.widget.layout().setSpacing(4)

    def show(self, assessment: Assessment, new_case: bool) -> None:
        if self._models != self._controller.models:
            self._build_bars()
        staging = assessment.staging
        for key, bars in self.bars.items():
            bars.show(staging.probabilities[key] if staging else {})
        self.bars["r_homer"].widget.setVisible(self.r_homer_box.checked)
        self.sensitivity.show(assessment.case.sensitivity, new_case)
        after = staging and staging.negative_ebus
        self.sensitivity.edit.setPlaceholderText(f"{after.sensitivity:g}" if after and after.sensitivity else "")
        if after:
            self.after_ebus.setText(_("N2|3 after a negative EBUS: {risk}").format(risk=after.headline))
        else:
            self.after_ebus.setText(_("Still needed: {inputs}").format(inputs=", ".join(assessment.missing)))
        self._basis.say(after.basis if after else "")

    def _build_bars(self) -> None:
        for bars in self.bars.values():
            bars.widget.hide()
            bars.widget.deleteLater()
        self._models = self._controller.models
        self.bars = {model.key: ModelBars(model) for model in sorted(self._models, key=lambda m: m.key == "r_homer")}
        for bars in self.bars.values():
            self._bars_holder.layout().addWidget(bars.widget)


def _fixed_label(text: str, widest: str, bold: bool = False) -> qt.QLabel:
    label = plain_label(text, bold=bold, wrap=False)
    label.setFixedWidth(label.fontMetrics().width(widest) + 4)
    return label
