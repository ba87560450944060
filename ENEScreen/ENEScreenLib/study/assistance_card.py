"""What stands above the scores: the scan's context, and the model's frozen result in words for a reader."""

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import line_height, one_line, packed, scrolling_box
from nodalstaging.core.predictions.result import DEMO_NOTICE, NO_HEAT, NodeResult
from nodalstaging.core.ui.theme import BLUE, RED
from nodalstaging.core.ui.widgets import ProbabilityBar, plain_label


class AssistanceCard:
    """It keeps its height when it has nothing to say, so that the scores below it never move."""

    def __init__(self) -> None:
        self.headline = one_line(bold=True)
        self.bar = ProbabilityBar(12)
        policy = self.bar.sizePolicy
        policy.setRetainSizeWhenHidden(True)
        self.bar.setSizePolicy(policy)
        self.details = plain_label()
        self.details.setTextInteractionFlags(qt.Qt.NoTextInteraction)
        self.widget = packed(self.headline, self.bar, scrolling_box(self.details, 3.4))
        self.widget.layout().setSpacing(0)
        self.widget.setMaximumHeight(8 * line_height())

    def show_words(self, headline: str = "", details: str = "") -> None:
        """Say something else, and keep nothing of the last result."""
        self.headline.setText(headline)
        self.details.setText(details)
        self.bar.show_probability(None)
        self.bar.hide()

    def show_result(self, result: NodeResult) -> None:
        probability, threshold = result.probability_texts
        call = _("The model calls ENE") if result.ene_call else _("The model calls no ENE")
        number = _("probability {p}") if result.calibrated else _("value {p}")
        headline = _("{call}: {number}, against a threshold of {threshold}")
        self.headline.setText(headline.format(call=call, number=number.format(p=probability), threshold=threshold))
        self.bar.show_probability(result.p_ene, threshold=result.threshold, colour=RED if result.ene_call else BLUE)
        self.bar.show()
        notes = {
            " ".join(result.warnings): bool(result.warnings),
            _(DEMO_NOTICE): result.demo_model,
            _(NO_HEAT): result.heat_map is not None and not result.heat_map.voxels.any(),
            _("The model's value ranks nodes from 0 to 1, but is not the chance of ENE."): not result.calibrated,
        }
        self.details.setText(" ".join(note for note, applies in notes.items() if applies))


def brief_result(result: NodeResult | None) -> str:
    """Word a result for the table."""
    if result is None:
        return ""
    return f"{result.probability_texts[0]} {_('ENE') if result.ene_call else _('no ENE')}"
