"""HOMER's probabilities as labelled bars, with what must be read beside them."""

import qt
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.ui.forms import Note, NumberField
from nodalstaging.core.ui.theme import AMBER, BLUE, RED
from nodalstaging.core.ui.widgets import MessageLine, ProbabilityBar, column, plain_label, plain_tip, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.model import OUTCOMES
from nodalstaging.lung.prediction import SCOPE, Staging
from nodalstaging.lung.spellings import read_sensitivity

_COLOURS = {"n0": BLUE, "n1": AMBER, "n23": RED}


class Results:
    """`compact` results give the small print as tool tips, and have no options."""

    def __init__(self, controller: StagingController, messages: MessageLine, compact: bool = False) -> None:
        self._controller = controller
        heading = plain_label(_("HOMER: what EBUS-TBNA will find"), bold=True, wrap=False)
        heading.setToolTip(plain_tip(f"{SCOPE}\n{controller.models[0].source}"))
        self.bars = {outcome: ProbabilityBar(16) for outcome in OUTCOMES}
        self.numbers = {outcome: _fixed_label("", "88.8% to 88.8% ", bold=True) for outcome in OUTCOMES}
        for number in self.numbers.values():
            number.setAlignment(qt.Qt.AlignRight)
        self._names = {outcome: _fixed_label(name, "N2|3  ") for outcome, name in OUTCOMES.items()}
        lines = [
            row(self._names[outcome], bar, self.numbers[outcome], stretch=bar) for outcome, bar in self.bars.items()
        ]
        self._outcomes = column(*lines)
        self._outcomes.layout().setSpacing(1)
        self.after_ebus, self.cautions = plain_label(bold=True), MessageLine()
        self.other_models, self._basis, problem = Note(), Note(), Note()
        self.other_models.label.setToolTip(plain_tip(_("An exploratory model is not validated on other patients.")))
        self.r_homer_box = qt.QCheckBox(_("r-HOMER"))
        self.r_homer_box.toggled.connect(lambda _shown: controller.changed())
        change = messages.guarded(lambda sensitivity: controller.session.change(sensitivity=sensitivity))
        self.sensitivity = NumberField(read_sensitivity, change, problem)
        self.sensitivity.edit.setToolTip(plain_tip(_("Your own sensitivity of EBUS, such as 0.8 or 80%.")))
        self.sensitivity.edit.setMaximumWidth(48)
        others, basis = column(self.other_models.label), column(self._basis.label)
        self._basis_holder = basis  # compact results do not show it, and Qt deletes what nothing holds
        if compact:
            parts = [heading, self._outcomes, others, self.after_ebus]
        else:
            label, scope = plain_label(_("EBUS sensitivity"), wrap=False), Note(_("NSCLC, T1-3 M0. Research use only."))
            scope.label.setAlignment(qt.Qt.AlignRight)
            basis.setMinimumHeight(2 * self._basis.label.fontMetrics().lineSpacing())  # so that nothing below jumps
            parts = [
                row(heading, scope.label, stretch=scope.label),
                self._outcomes,
                row(others, self.r_homer_box, label, self.sensitivity.edit, stretch=others),
                self.after_ebus,
                basis,
                problem.label,
            ]
        self.widget = column(*parts, self.cautions)
        self.widget.layout().setSpacing(1)

    def fold(self, folded: bool) -> None:
        """Put the numbers in one line without their bars, and leave the small print to its tool tip."""
        self._outcomes.layout().setDirection(qt.QBoxLayout.LeftToRight if folded else qt.QBoxLayout.TopToBottom)
        self._basis_holder.setVisible(not folded)
        for outcome, bar in self.bars.items():
            bar.setVisible(not folded)
            # In one line, a number must stand nearer to its own name than to the next.
            bar.parentWidget().layout().setAlignment(qt.Qt.AlignLeft if folded else 0)
            self._names[outcome].setText(f"{OUTCOMES[outcome]}:" if folded else OUTCOMES[outcome])
            self._names[outcome].setAlignment(qt.Qt.AlignRight if folded else qt.Qt.AlignLeft)
            self.numbers[outcome].setAlignment(qt.Qt.AlignLeft if folded else qt.Qt.AlignRight)

    def show(self, assessment: Assessment, new_case: bool) -> None:
        staging = assessment.staging
        self._show_probabilities(staging)
        self.sensitivity.show(assessment.case.sensitivity, new_case)
        after = staging and staging.negative_ebus
        self.sensitivity.edit.setPlaceholderText(f"{after.sensitivity:g}" if after and after.sensitivity else "")
        if after and self.sensitivity.edit.text.strip() and assessment.case.sensitivity is None:
            after = None  # it is from the default, and would pass for the figure of what is typed
            self.after_ebus.setText(_("N2|3 after a negative EBUS: give a sensitivity such as 0.8 or 80%"))
        elif after:
            self.after_ebus.setText(_("N2|3 after a negative EBUS: {risk}").format(risk=after.headline))
        else:
            self.after_ebus.setText(_("Still needed: {inputs}").format(inputs=", ".join(assessment.missing)))
        self._basis.say(after.basis if after else "")
        self.after_ebus.setToolTip(plain_tip(after.basis if after else ""))
        if new_case or not self._controller.session.measuring or assessment.cautions:
            # From the first node on: a caution that came with its station would move the map under the pointer.
            in_full = staging or assessment.case.nodes
            self.cautions.show_warning(" ".join(assessment.cautions if in_full else [assessment.extent.outside]))

    def _show_probabilities(self, staging: Staging | None) -> None:
        texts = staging.texts(staging.models[0]) if staging else {}
        for outcome, bar in self.bars.items():
            self.numbers[outcome].setText(texts.get(outcome, ""))
            if staging is None:
                bar.show_probability(None)
                continue
            ends = staging.lowest["homer"][outcome], staging.highest["homer"][outcome]
            bar.show_probability(ends[0], span=ends if staging.is_range else None, colour=_COLOURS[outcome])
        shown = [each for each in self._controller.models[1:] if each.key != "r_homer" or self.r_homer_box.checked]
        lines = [staging.line(model) for model in shown] if staging else []
        self.other_models.say("\n".join(lines))
        self.other_models.label.setText("\n".join(lines))  # a note would capitalise r-HAL


def _fixed_label(text: str, widest: str, bold: bool = False) -> qt.QLabel:
    label = plain_label(text, bold=bold, wrap=False)
    label.setFixedWidth(label.fontMetrics().width(widest) + 4)
    return label
