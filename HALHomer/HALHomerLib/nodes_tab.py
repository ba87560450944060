"""The marked nodes: their measurements, their stations, and the reader's own calls."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controls import Choice, Grid, Note
from HALHomerLib.desk import Desk
from HALHomerLib.marking import Marking
from HALHomerLib.station_diagram import StationDiagram, legend
from nodalstaging.scene.views import jump_to
from nodalstaging.staging.assessment import Assessment
from nodalstaging.staging.case import Mark
from nodalstaging.staging.node_stage import NodeReading
from nodalstaging.ui.theme import RED
from nodalstaging.ui.widgets import button, column, filling_cells, fit_rows, plain_label, row, row_table

_MOST_ROWS_SHOWN = 6


class NodesTab:
    def __init__(self, desk: Desk, marking: Marking) -> None:
        self._desk, self._marking = desk, marking
        guarded = desk.messages.guarded
        self.selected: str | None = None
        self._keys: list[str] = []
        self._filling = False
        self.table = row_table([_("Node"), _("Station"), _("Short axis, mm"), _("SUVmax")])
        self.table.connect("cellClicked(int,int)", self._row_chosen)
        self.table.connect("currentCellChanged(int,int,int,int)", self._row_chosen)
        self.n0_box = qt.QCheckBox(_("No abnormal node on CT or PET: I confirm N0"))
        self.n0_box.connect("clicked(bool)", guarded(lambda ticked: desk.session.change(n0_confirmed=ticked)))
        self._warnings = Note()
        self.diagram = StationDiagram(guarded(lambda station: self._change(station=station)))
        self.calls = {
            modality: Choice(
                {None: measured, True: _("Abnormal"), False: _("Normal")},
                guarded(lambda call, field=f"{modality}_call": self._change(**{field: call})),
            )
            for modality, measured in (("ct", _("From 10 mm")), ("pet", _("From SUV 2.5")))
        }
        self._prompt = plain_label(bold=True)
        self.remove_button = button(_("Remove"), guarded(lambda: marking.remove(str(self.selected))))
        calls = Grid()
        calls.add(_("CT call"), self.calls["ct"].widget)
        calls.add(_("PET call"), self.calls["pet"].widget)
        heading = row(self._prompt, qt.QLabel(legend()), self.remove_button, stretch=self._prompt)
        self._details = column(heading, self.diagram, calls.widget)
        self._details.layout().setAlignment(self.diagram, qt.Qt.AlignHCenter)
        self.widget = column(self.n0_box, self.table, self._warnings.label, self._details)

    def select(self, key: str) -> None:
        self.selected = key
        self._marking.select(key)
        self._desk.changed()

    def show(self, assessment: Assessment, _new_case: bool) -> None:
        nodes = assessment.case.nodes
        if self.selected not in nodes:
            self.selected = next(iter(nodes), None)
        self.n0_box.setVisible(not nodes)
        self.n0_box.setChecked(assessment.case.n0_confirmed)
        self.table.setVisible(bool(nodes))
        self._details.setVisible(bool(nodes))
        self._warnings.say(" ".join(assessment.warnings), urgent=True)
        self._fill_table(assessment)
        mark = nodes.get(self.selected or "", Mark())
        self._prompt.setText(
            (_("Station of {name}") if mark.station else _("Click the station of {name}")).format(name=mark.name)
        )
        self.diagram.show_station(mark.station, assessment.side.value)
        self.calls["ct"].show(mark.ct_call)
        self.calls["pet"].show(mark.pet_call)

    def _fill_table(self, assessment: Assessment) -> None:
        table, self._filling = self.table, True
        self._keys = list(assessment.case.nodes)
        table.setRowCount(len(self._keys))
        with filling_cells(table):
            for place, (key, mark) in enumerate(assessment.case.nodes.items()):
                table.setItem(place, 0, qt.QTableWidgetItem(mark.name))
                table.setItem(place, 1, _centred(mark.station or "?"))
                for index, readings in enumerate(assessment.readings.values(), start=2):
                    table.setItem(place, index, _reading_item(readings[key]))
        if self.selected in self._keys and table.currentRow() != self._keys.index(self.selected):
            table.setCurrentCell(self._keys.index(self.selected), 0)
        fit_rows(table, min(len(self._keys), _MOST_ROWS_SHOWN))
        self._filling = False

    def _row_chosen(self, place: int) -> None:
        if self._filling or not 0 <= place < len(self._keys):
            return
        assessment, key = self._desk.assessment(), self._keys[place]
        if key in assessment.case.nodes:
            self.select(key)
            if (found := assessment.findings.nodes.get(key)) and found.centre_lps:
                jump_to(slicer.mrmlScene, found.centre_lps)

    def _change(self, **changes: Any) -> None:
        session = self._desk.session
        session.keep(session.case.with_mark_changed(str(self.selected), **changes))


def _centred(text: str) -> Any:
    item = qt.QTableWidgetItem(text)
    item.setTextAlignment(qt.Qt.AlignCenter)
    return item


def _reading_item(reading: NodeReading) -> Any:
    call = {None: "", True: _("called +"), False: _("called −")}[reading.own_call]
    item = _centred(", ".join(filter(None, (reading.number, call))) or "–")
    if reading.abnormal:
        font = item.font()
        font.setBold(True)
        item.setFont(font)
        item.setForeground(qt.QBrush(qt.QColor(RED)))
    return item
