"""One node's result. A result that is no longer true shows no number at all."""

from collections.abc import Callable
from functools import cache

import qt
from slicer.i18n import tr as _

from nodalstaging.core.imaging.cleaning import SeparateNodesError
from nodalstaging.core.predictions.result import DEMO_NOTICE, NO_HEAT, NodeResult, short_of_certain
from nodalstaging.core.ui.forms import ComboChoice
from nodalstaging.core.ui.table import Cell
from nodalstaging.core.ui.theme import BLUE, RED
from nodalstaging.core.ui.widgets import MessageLine, ProbabilityBar, button, column, plain_label
from nodalstaging.core.ui.widgets import row as side_by_side
from nodalstaging.ene.scene.node_tags import LEVEL, LEVELS, SIDE, SIDES
from nodalstaging.ene.scene.scan_nodes import NodeRow, NodeState
from nodalstaging.ene.stability import Stability


class ResultCard:
    def __init__(self, on_split: Callable[..., object], on_site: Callable[[str, str], object]) -> None:
        """`on_site` is given the tag for side or level, and what the reader chose."""
        self.name = plain_label(bold=True)
        self.side = ComboChoice({"": _("Side…"), **_side_names()})
        self.level = ComboChoice({"": _("Level…"), **{level: level for level in LEVELS}})
        for choice in (self.side, self.level):
            choice.widget.setFixedWidth(choice.widget.fontMetrics().width(_("Midline")) + 40)
            choice.widget.view().setMinimumWidth(choice.widget.fontMetrics().width(max(LEVELS, key=len)) + 40)
        self.side.widget.connect("activated(int)", lambda _index: on_site(SIDE, self.side.value))
        self.level.widget.connect("activated(int)", lambda _index: on_site(LEVEL, self.level.value))
        self.headline = plain_label()
        font = self.headline.font
        font.setPointSizeF(font.pointSizeF() * 1.3)
        font.setBold(True)
        self.headline.setFont(font)
        self.bar = ProbabilityBar(20)
        self.details = plain_label()
        self.warnings = MessageLine()
        self.stability = MessageLine()
        self.split_button = button(_("Split into separate nodes"), on_split)
        self.widget = qt.QFrame()
        self.widget.setFrameShape(qt.QFrame.StyledPanel)
        title = side_by_side(self.name, self.side.widget, self.level.widget, stretch=self.name)
        parts = title, self.headline, self.bar, self.warnings, self.details, self.split_button, self.stability
        column(*parts, holder=self.widget).layout().setSpacing(3)

    def show_row(self, row: NodeRow | None, pending: bool, trials: Stability | None) -> None:
        """`trials` are those of a stability test that is still running."""
        self.widget.setVisible(row is not None)
        self.split_button.setVisible(bool(row and not pending and isinstance(row.refusal, SeparateNodesError)))
        self.name.setText(row.node.name if row else "")
        side, level = _site(row) if row else ("", "")
        self.side.choose(side if side in SIDES else "")
        self.level.choose(level if level in LEVELS else "")
        if row and row.saved:
            trials = trials or row.stability
            say = self.stability.show_warning if trials and trials.flips else self.stability.show_note
            say(trials.summary if trials else "")
            self._show_result(row.saved.result, (trials.lowest, trials.highest) if trials else None)
            return
        headline, advice = (_("Screening…"), "") if pending else _without_result(row.state) if row else ("", "")
        self.headline.setText(headline)
        self.details.setText(advice)
        self.details.setVisible(bool(advice))
        self.bar.show_probability(None)
        self.warnings.show_error(row.refusal if row and row.refusal and not pending else "")
        self.stability.dismiss()

    def _show_result(self, result: NodeResult, span: tuple[float, float] | None) -> None:
        probability, threshold = result.probability_texts
        headline = _("ENE probability {value}: positive") if result.ene_call else _("ENE probability {value}: negative")
        value = probability if result.calibrated else _("{value} (uncalibrated)").format(value=probability)
        scope = "\n" + _("Outside the model's tested range") if result.out_of_scope else ""
        self.headline.setText(headline.format(value=value) + scope)
        colour = RED if result.ene_call else BLUE
        self.bar.show_probability(result.p_ene, threshold=result.threshold, span=span, colour=colour)
        scale = _("calibrated") if result.calibrated else _("uncalibrated")
        lines = [
            _("Threshold {threshold}: {label}").format(threshold=threshold, label=result.threshold_label),
            _("Metastasis probability {value} (uncalibrated)").format(value=short_of_certain(result.p_metastasis, 2)),
            _("Short axis {short:.1f} mm, long axis {long:.1f} mm, volume {volume:.2f} ml").format(
                short=result.short_axis_mm, long=result.long_axis_mm, volume=result.volume_ml
            ),
            _("Model: {name}, {scale}").format(name=result.model, scale=scale),
        ]
        if result.heat_map and not result.heat_map.voxels.any():
            lines.append(_(NO_HEAT))
        self.details.setText("\n".join(lines))
        self.details.show()
        self.warnings.show_warning("\n".join(dict.fromkeys([*result.out_of_scope, *result.warnings])))


def _without_result(state: NodeState) -> tuple[str, str]:
    return {
        NodeState.EMPTY: (_("No contour yet"), _("Draw a line across the node, or paint it in the Segment Editor.")),
        NodeState.UNSCREENED: (_("Not screened"), _("Press Screen.")),
        NodeState.STALE: (_("Stale"), _("The contour, the CT or the model has changed. Screen this node again.")),
        NodeState.REFUSED: (_("No result"), ""),
    }[state]


@cache  # translating is slow, and a table can have 100 rows
def _side_names() -> dict[str, str]:
    return dict(zip(SIDES, (_("Right"), _("Left"), _("Midline")), strict=True))


def _site(row: NodeRow) -> tuple[str, str]:
    return row.side or (row.saved.result.side if row.saved else ""), row.level


def node_cells(row: NodeRow, pending: bool) -> tuple[Cell | str, ...]:
    """Word the node's row of the table."""
    name, (side, level) = Cell(row.node.name, swatch=row.colour), _site(row)
    site = f"{_side_names().get(side, side)} {level}".strip()
    if row.saved is None:
        return name, site, "", "", _table_words()["pending" if pending else row.state]
    result = row.saved.result
    verdict = _table_words()["positive" if result.ene_call else "negative"]
    if result.out_of_scope or set(result.warnings) - {DEMO_NOTICE} or (row.stability and row.stability.flips):
        verdict += " (!)"
    size = _table_words()["size"].format(size=result.short_axis_mm)
    return name, site, size, result.probability_texts[0], Cell(verdict, abnormal=result.ene_call)


@cache
def _table_words() -> dict[NodeState | str, str]:
    return {
        NodeState.EMPTY: _("no contour"),
        NodeState.UNSCREENED: _("not screened"),
        NodeState.STALE: _("stale"),
        NodeState.REFUSED: _("no result"),
        "pending": _("screening…"),
        "positive": _("positive"),
        "negative": _("negative"),
        "size": _("{size:.1f} mm"),
    }
