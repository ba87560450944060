"""The marked nodes: their measurements, their stations, and the reader's own calls."""

from typing import Any

import qt
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.hot_spot_list import HotSpotList
from HALHomerLib.marking import Marking
from HALHomerLib.station_diagram import StationDiagram, legend
from nodalstaging.core.ui.forms import ButtonChoice, Note
from nodalstaging.core.ui.table import Cell, RowTable
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, plain_tip, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case import Mark
from nodalstaging.lung.node_stage import NodeReading
from nodalstaging.lung.station_check import likely_stations
from nodalstaging.lung.stations import PARATRACHEAL_BORDER

_PARATRACHEAL = {"2R", "2L", "4R", "4L"}
_LIKELY_SHOWN = 3
_MOST_WARNINGS = 2


class NodesTab:
    def __init__(self, controller: StagingController, marking: Marking) -> None:
        self._controller, self._marking = controller, marking
        guarded = controller.messages.guarded
        self.selected: str | None = None
        self._likely: tuple[str, ...] = ()
        self.hot_spots = HotSpotList(controller, self.select)
        self.table = RowTable((_("Node"), _("At"), _("mm"), _("SUV")), (3, 5), self._row_chosen)
        self.table.widget.setToolTip(plain_tip(_("Each node's station, short axis and SUVmax. Red is abnormal.")))
        self.n0_box = qt.QCheckBox(_("No abnormal node on CT or PET: I confirm N0"))
        self.n0_box.connect("clicked(bool)", guarded(lambda ticked: controller.session.change(n0_confirmed=ticked)))
        self.diagram = StationDiagram(guarded(lambda station: self._change(station=station)))
        self.calls = {
            modality: ButtonChoice(
                {None: measured, True: _("Abnormal"), False: _("Normal")},
                guarded(lambda call, field=f"{modality}_call": self._change(**{field: call})),
            )
            for modality, measured in (("ct", _("By size")), ("pet", _("By SUV")))
        }
        self._prompt = plain_label(bold=True)
        self.likely_buttons = [
            button("", guarded(lambda place=place: self._change(station=self._likely[place])), _("A likely station."))
            for place in range(_LIKELY_SHOWN)
        ]
        for each in self.likely_buttons:
            each.setFixedWidth(44)
        self.remove_button = button(_("Remove"), guarded(lambda: marking.remove(str(self.selected))))
        self.query, self._reminder, self._warnings = MessageLine(), Note(), Note()
        self.keep_button = button("", guarded(self._keep_station))
        self._question = column(self.query, self.keep_button)
        # Remove is not at the right, where a double click on the last hot spot's Dismiss would land.
        heading = row(self._prompt, *self.likely_buttons, self.remove_button, qt.QLabel(legend()), stretch=self._prompt)
        labels = Note(_("CT: abnormal from 10 mm")).label, Note(_("PET: abnormal from SUV 2.5")).label
        self._own_calls = column(labels[0], self.calls["ct"].widget, labels[1], self.calls["pet"].widget)
        # The question stands beside the map: a small screen would hide it below, and above it would move the stations.
        beside = column(self._question, self.table.widget, self._own_calls)
        beside.layout().addStretch(1)
        for each in (beside, self._question, self._own_calls):
            each.layout().setSpacing(0)
        beside.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)  # it takes the room that is left
        halves = row(self.diagram, beside, stretch=beside)
        halves.layout().setAlignment(self.diagram, qt.Qt.AlignTop)
        self._details = column(heading, halves, self._reminder.label)
        self.widget = column(self.n0_box, self.hot_spots.widget, self._warnings.label, self._details)
        for each in (self._details, self.widget):
            each.layout().setSpacing(3)

    def select(self, key: str) -> None:
        self.selected = key
        self._marking.select(key)
        self._controller.changed()

    def show(self, assessment: Assessment, new_case: bool) -> None:
        nodes = assessment.case.nodes
        if self.selected not in nodes:
            self.selected = next(iter(nodes), None)
        self.n0_box.setVisible(not nodes)
        self.n0_box.setChecked(assessment.case.n0_confirmed)
        self._details.setVisible(bool(nodes))
        self.hot_spots.show(assessment, new_case)
        warnings = assessment.warnings
        more = (
            [_("And {count} more.").format(count=len(warnings) - _MOST_WARNINGS)] if warnings[_MOST_WARNINGS:] else []
        )
        self._warnings.say(" ".join([*warnings[:_MOST_WARNINGS], *more]), urgent=True)
        self._warnings.label.setToolTip(plain_tip("\n".join(warnings)))
        readings = assessment.readings
        rows: dict[str, list[Cell | str]] = {
            key: [mark.name, _station_cell(readings["ct"][key]), *(_cell(each[key]) for each in readings.values())]
            for key, mark in nodes.items()
        }
        self.table.show_rows(rows, self.selected)
        self._show_selected(assessment, self.selected or "")

    def _show_selected(self, assessment: Assessment, key: str) -> None:
        mark = assessment.case.nodes.get(key, Mark())
        queried = key in assessment.case.nodes and assessment.readings["ct"][key].queried
        likely = likely_stations(assessment.findings.places.get(key))
        self._likely = likely if queried or not mark.station else ()
        prompt = _("{name}: likely stations") if self._likely else _("Station of {name}")
        self._prompt.setText(prompt.format(name=mark.name))
        for place, each in enumerate(self.likely_buttons):
            each.setVisible(place < len(self._likely))
            each.setText(self._likely[place] if place < len(self._likely) else "")
        self.diagram.show_station(mark.station, assessment.side.value, self._likely)
        self.calls["ct"].show(mark.ct_call)
        self.calls["pet"].show(mark.pet_call)
        self._question.setVisible(queried)
        self._own_calls.setVisible(not queried)
        if queried:
            text = _("{name} {place}, which does not suit {station}. Choose another station, or keep it.")
            self.query.show_warning(text.format(name=mark.name, place=assessment.query(key), station=mark.station))
            self.keep_button.setText(_("Keep {station}").format(station=mark.station))
            self._reminder.say("")
        elif mark.only_hot_spot and mark.ct_call is None:
            self._reminder.say(_("For its short axis, drag across it on the CT; or give your own CT call."))
        else:
            self._reminder.say(PARATRACHEAL_BORDER if _PARATRACHEAL & {mark.station, *likely[:1]} else "")

    def _row_chosen(self, key: str) -> None:
        assessment = self._controller.assessment()
        if key in assessment.case.nodes:
            self.select(key)
            if (found := assessment.findings.nodes.get(key)) and found.centre_lps:
                self._controller.go_to(found.centre_lps, marked=assessment.case.nodes[key].only_hot_spot)

    def _keep_station(self) -> None:
        self._change(kept_station=self._controller.session.case.marks[str(self.selected)].station)

    def _change(self, **changes: Any) -> None:
        session = self._controller.session
        session.keep(session.case.with_mark_changed(str(self.selected), **changes))


def _station_cell(reading: NodeReading) -> Cell:
    return Cell(f"{reading.station}?" if reading.queried else reading.station or "?", abnormal=reading.queried)


def _cell(reading: NodeReading) -> Cell:
    own_call = {None: "", True: "(+)", False: "(−)"}[reading.own_call]
    return Cell(" ".join(filter(None, (reading.number, own_call))) or "–", abnormal=bool(reading.abnormal))
