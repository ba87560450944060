"""The marked nodes: their measurements, their stations, and the reader's own calls."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.marking import Marking
from HALHomerLib.station_diagram import StationDiagram, legend
from nodalstaging.core.mrml.views import jump_to
from nodalstaging.core.ui.forms import ButtonChoice, Note, form
from nodalstaging.core.ui.table import Cell, RowTable
from nodalstaging.core.ui.widgets import button, column, plain_label, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case import Mark
from nodalstaging.lung.node_stage import NodeReading


class NodesTab:
    def __init__(self, controller: StagingController, marking: Marking) -> None:
        self._controller, self._marking = controller, marking
        guarded = controller.messages.guarded
        self.selected: str | None = None
        headings = _("Node"), _("Station"), _("Short axis, mm"), _("SUVmax")
        self.table = RowTable(headings, (1, 6), self._row_chosen)
        self.n0_box = qt.QCheckBox(_("No abnormal node on CT or PET: I confirm N0"))
        self.n0_box.connect("clicked(bool)", guarded(lambda ticked: controller.session.change(n0_confirmed=ticked)))
        self._warnings = Note()
        self.diagram = StationDiagram(guarded(lambda station: self._change(station=station)))
        self.calls = {
            modality: ButtonChoice(
                {None: measured, True: _("Abnormal"), False: _("Normal")},
                guarded(lambda call, field=f"{modality}_call": self._change(**{field: call})),
            )
            for modality, measured in (("ct", _("From 10 mm")), ("pet", _("From SUV 2.5")))
        }
        self._prompt = plain_label(bold=True)
        self.remove_button = button(_("Remove"), guarded(lambda: marking.remove(str(self.selected))))
        rows = [
            (_("CT call"), self.calls["ct"].widget),
            (_("PET call"), self.calls["pet"].widget),
        ]
        heading = row(self._prompt, qt.QLabel(legend()), self.remove_button, stretch=self._prompt)
        self._details = column(heading, self.diagram, form(rows))
        self._details.layout().setAlignment(self.diagram, qt.Qt.AlignHCenter)
        self.widget = column(self.n0_box, self.table.widget, self._warnings.label, self._details)

    def select(self, key: str) -> None:
        self.selected = key
        self._marking.select(key)
        self._controller.changed()

    def show(self, assessment: Assessment, _new_case: bool) -> None:
        nodes = assessment.case.nodes
        if self.selected not in nodes:
            self.selected = next(iter(nodes), None)
        self.n0_box.setVisible(not nodes)
        self.n0_box.setChecked(assessment.case.n0_confirmed)
        self.table.widget.setVisible(bool(nodes))
        self._details.setVisible(bool(nodes))
        self._warnings.say(" ".join(assessment.warnings), urgent=True)
        readings = assessment.readings.values()
        rows: dict[str, list[Cell | str]] = {
            key: [mark.name, mark.station or "?", *(_cell(each[key]) for each in readings)]
            for key, mark in nodes.items()
        }
        self.table.show_rows(rows, self.selected)
        mark = nodes.get(self.selected or "", Mark())
        self._prompt.setText(
            (_("Station of {name}") if mark.station else _("Click the station of {name}")).format(name=mark.name)
        )
        self.diagram.show_station(mark.station, assessment.side.value)
        self.calls["ct"].show(mark.ct_call)
        self.calls["pet"].show(mark.pet_call)

    def _row_chosen(self, key: str) -> None:
        assessment = self._controller.assessment()
        if key in assessment.case.nodes:
            self.select(key)
            if (found := assessment.findings.nodes.get(key)) and found.centre_lps:
                jump_to(slicer.mrmlScene, found.centre_lps)

    def _change(self, **changes: Any) -> None:
        session = self._controller.session
        session.keep(session.case.with_mark_changed(str(self.selected), **changes))


def _cell(reading: NodeReading) -> Cell:
    own_call = {None: "", True: _("called +"), False: _("called −")}[reading.own_call]
    return Cell(", ".join(filter(None, (reading.number, own_call))) or "–", abnormal=bool(reading.abnormal))
