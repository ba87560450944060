"""The PET's hot spots that the reader has yet to accept or dismiss."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.ui.table import Cell, RowTable
from nodalstaging.core.ui.theme import BLUE
from nodalstaging.core.ui.widgets import button, plain_label, plain_tip, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.hot_spots import HotSpot
from nodalstaging.lung.scene import case_marks
from nodalstaging.lung.station_check import likely_stations

ACCEPT_COLUMN, DISMISS_COLUMN = 1, 2
_TABLE_WIDTH_PX = 320


class HotSpotList:
    """`on_accept` gets the new mark's key."""

    def __init__(self, controller: StagingController, on_accept: Callable[[str], object]) -> None:
        self._controller, self._on_accept = controller, on_accept
        session, guarded = controller.session, controller.messages.guarded
        self.spots: list[HotSpot] = []
        self.most_rows = 3
        self._title = plain_label(bold=True)
        self._title.setToolTip(plain_tip(_("Each separate peak of SUV 2.5 or more between the lungs.")))
        self.table = RowTable(("", _("Accept"), _("Dismiss")), widest=("", ""))
        self.table.widget.horizontalHeader().hide()
        self.table.widget.connect("cellClicked(int,int)", guarded(self._clicked))
        self.dismiss_all_button = button(
            _("Dismiss all"), guarded(lambda: case_marks.dismiss_hot_spots(session, self.spots))
        )
        self.restore_button = button(
            _("Offer dismissed again"), guarded(lambda: session.change(dismissed_hot_spots=()))
        )
        self.table.widget.setFixedWidth(_TABLE_WIDTH_PX)
        # The table is last and never moves, so that a double click on Dismiss cannot land on Accept or on a button.
        parts = self.restore_button, self._title, self.dismiss_all_button, self.table.widget
        self.widget = row(*parts, stretch=self._title)
        self.widget.hide()

    def show(self, assessment: Assessment, new_case: bool) -> None:
        measuring = self._controller.session.measuring
        self.widget.setEnabled(not measuring)
        if measuring and not new_case:  # it stays as it was, so that the panel does not jump
            return
        self.spots, survey = assessment.hot_spots, assessment.findings.survey
        self.widget.setVisible(survey is not None and survey.hot_spots is not None)
        left = _("Hot spots to decide: {count}").format(count=len(self.spots))
        none_left = assessment.pet_gap or _("No hot spot between the lungs is left to decide.")
        self._title.setText(left if self.spots else none_left)
        self.dismiss_all_button.setVisible(len(self.spots) > 1)
        self.restore_button.setVisible(bool(assessment.case.dismissed_hot_spots) and not self.spots)
        rows: dict[str, list[Cell | str]] = {
            str(place): [_description(spot, assessment), _("Accept"), _("Dismiss")]
            for place, spot in enumerate(self.spots)
        }
        table = self.table.widget
        self.table.show_rows(rows)
        rows_px = min(len(rows), self.most_rows) * table.verticalHeader().defaultSectionSize
        table.setFixedHeight(rows_px + 2 * table.frameWidth)
        table.setVisible(bool(rows))
        for place in range(len(rows)):
            for link in (table.item(place, ACCEPT_COLUMN), table.item(place, DISMISS_COLUMN)):
                _style_as_link(link)

    def _clicked(self, place: int, column: int) -> None:
        spot, session = self.spots[place], self._controller.session
        if column == DISMISS_COLUMN:
            case_marks.dismiss_hot_spots(session, [spot])
            self._controller.viewer.point_at(None)
            return
        self._controller.go_to(spot.centre_lps, marked=True)
        if column == ACCEPT_COLUMN:
            self._on_accept(case_marks.accept_hot_spot(session, spot))


def _description(spot: HotSpot, assessment: Assessment) -> str:
    likely = likely_stations(assessment.findings.hot_spots[spot])
    text = _("SUVmax {suv:.2f}, near {station}") if likely else _("SUVmax {suv:.2f}")
    return text.format(suv=spot.suv_max, station=likely and likely[0])


def _style_as_link(item: qt.QTableWidgetItem) -> None:
    if not (font := item.font()).underline():
        font.setUnderline(True)
        item.setFont(font)
        item.setForeground(qt.QBrush(qt.QColor(BLUE)))
