"""The primary endpoint, the analysis plan and the size of a new study."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.power_plot import PowerPlot
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.dialogs import TABLES, ask, choose_file, choose_folder
from nodalstaging.core.ui.forms import (
    ComboChoice,
    form,
    menu_button,
    names_in,
    number_box,
    packed_left,
    packed_up,
    text_box,
)
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import MessageLine, column, plain_label, plain_tip, row, section
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import call
from nodalstaging.core.worker.packages import REPORTING, for_tables
from nodalstaging.study.analysis_plan import USUAL_GAIN, AnalysisPlan, PilotEstimate, Population, PowerAssumptions
from nodalstaging.study.jobs import pilot_estimates
from nodalstaging.study.planning import nodes_by_readers, sample_size_text
from nodalstaging.study.protocol import Comparison, Endpoint, Measure, Target

_BARS = 11
_BOTH = "both"


class PlanForm:
    """Two pages: `analysis_page` and `size_page`."""

    def __init__(self, worker: Worker, job_bar: JobBar, messages: MessageLine) -> None:
        self._worker, self._job_bar, self._messages = worker, job_bar, messages
        self._pilot: tuple[PilotEstimate, ...] = ()
        self._redraw = single_shot(self._show_size, 50)
        self.analysis_page, self.size_page = self._analysis_page(), self._size_page()
        for choice in (self.measure, self.comparison):
            choice.widget.currentIndexChanged.connect(lambda _index: self._redraw.start())
        for box in (self.margin, self.specificity_margin, self.readers, self.per_patient, *self.assumed.values()):
            box.valueChanged.connect(lambda _value: self._redraw.start())
        self.margin.valueChanged.connect(lambda _value: self._margin_changed())
        self._had_margin = False
        self._show_size()

    def endpoint(self) -> Endpoint:
        measure = Measure.SENSITIVITY if self.measure.value == _BOTH else self.measure.value
        return Endpoint(measure, self.comparison.value, self.target.value)

    def plan(self) -> AnalysisPlan:
        both, subgroups = self.measure.value == _BOTH, names_in(self.subgroup_columns)
        assumed = {name: round(box.value, 6) for name, box in self.assumed.items()}
        return AnalysisPlan(
            self.population.value,
            round(self.margin.value, 6) or None,
            both,
            (round(self.specificity_margin.value, 6) or None) if both else None,
            tuple(dict.fromkeys([*names_in(self.cohort_columns), *subgroups])),
            tuple(subgroups),
            PowerAssumptions(
                pilot=self._pilot,
                nodes_per_patient=self.per_patient.value if self.per_patient.value >= 1 else None,
                **assumed,
            ),
            planned_readers=int(self.readers.value),
        )

    def _analysis_page(self) -> qt.QWidget:
        measures = {
            Measure.AUC: _("AUC"),
            Measure.SENSITIVITY: _("Sensitivity"),
            Measure.SPECIFICITY: _("Specificity"),
            _BOTH: _("Sensitivity and specificity, both"),
        }
        self.measure = ComboChoice(measures)
        self.target = ComboChoice({Target.ANY_ENE: _("for any ENE"), Target.OVER_1_MM: _("for ENE over 1 mm")})
        comparisons = _("Aided against unaided reading"), _("The model against the readers")
        self.comparison = ComboChoice(dict(zip(Comparison, comparisons, strict=True)))
        self.margin, self.specificity_margin = (number_box(0, 0, 0.49) for _each in range(2))
        self.margin.setSpecialValueText(_("None: show a gain"))
        self.margin.setToolTip(plain_tip(_("With a margin, the study sets out to show a loss no greater than this.")))
        self.specificity_margin.setSpecialValueText(_("The same"))
        self.population = ComboChoice({each: _(each.wording).capitalize() for each in Population})
        self.cohort_columns = text_box(_("Further columns of your case list, such as: age, T stage"))
        self.subgroup_columns = text_box(_("Such as: site, trial arm"))
        own_margin = plain_label(_("and for specificity"), wrap=False)
        rows = [
            (_("Primary endpoint"), row(self.measure.widget, self.target.widget)),
            (_("Comparing"), self.comparison.widget),
            (_("Non-inferiority margin"), packed_left(self.margin, own_margin, self.specificity_margin)),
            (_("Reads analysed"), self.population.widget),
            (_("Describe the cohort by"), self.cohort_columns),
            (_("Subgroups by"), self.subgroup_columns),
        ]
        return packed_up(form(rows), plain_label(_("The further columns never reach a reader's pack.")))

    def _size_page(self) -> qt.QWidget:
        usual = PowerAssumptions()
        plain = {
            "effect": (_("Expected gain"), number_box(USUAL_GAIN, -0.49, 0.49, 3)),
            "target_power": (_("Power"), number_box(usual.target_power, 0.5, 0.99)),
            "expected_auc": (_("Expected AUC"), number_box(usual.expected_auc, 0.51, 0.99)),
            "expected_sensitivity": (_("Expected sensitivity"), number_box(usual.expected_sensitivity, 0.01, 0.99)),
            "expected_specificity": (_("Expected specificity"), number_box(usual.expected_specificity, 0.01, 0.99)),
            "negatives_per_positive": (_("Other nodes per ENE"), number_box(usual.negatives_per_positive, 0.1, 100, 1)),
        }
        expert = {
            "node_correlation": (_("A patient's nodes"), number_box(usual.node_correlation, 0, 1)),
            "r1": (_("r1: one reader"), number_box(usual.r1, 0, 0.99, 3)),
            "r2": (_("r2: one condition"), number_box(usual.r2, 0, 0.99, 3)),
            "r3": (_("r3: neither"), number_box(usual.r3, 0, 0.99, 3)),
            "var_treatment_reader": (_("Variance of gains"), number_box(usual.var_treatment_reader, 0, 0.25, 6)),
            "var_reader": (_("Variance of readers"), number_box(usual.var_reader, 0, 0.25, 6)),
        }
        self.assumed = {name: box for name, (_label, box) in (plain | expert).items()}
        self.assumed["effect"].setSingleStep(0.01)
        self.readers = number_box(6, 2, 99, decimals=0)
        self.per_patient = number_box(0.9, 0.9, 100, decimals=1)
        self.per_patient.setSpecialValueText(_("As usual"))
        self.per_patient.setToolTip(plain_tip(_("As in the pilot, or else 1.76, as in Kann et al. 2023.")))
        sources: dict[str, Callable[[], object]] = {
            _("A table of ratings…"): self._pilot_from_table,
            _("An earlier study's folder…"): lambda: self._read_pilot(choose_folder(_("The earlier study's folder"))),
            _("No pilot"): lambda: self._use_pilot(()),
        }
        self.pilot_button = menu_button("", {text: self._messages.guarded(use) for text, use in sources.items()})
        self.sample_size, self.plot = plain_label(bold=True), PowerPlot()
        rows = [(_("Readers"), self.readers), *plain.values(), (_("Nodes per patient"), self.per_patient)]
        fields = packed_up(
            form(rows), self.pilot_button, section(_("Correlations and variances"), form(expert.values()))
        )
        result = column(self.sample_size, self.plot, holder=qt.QWidget())
        result.setMaximumHeight(420)
        page = row(fields, result, stretch=result)
        page.layout().setAlignment(result, qt.Qt.AlignTop)
        self.plot.setMinimumHeight(260)
        return page

    def _margin_changed(self) -> None:
        """A study of non-inferiority is usually sized for no true difference."""
        has_margin, effect = self.margin.value > 0, self.assumed["effect"]
        if has_margin != self._had_margin and effect.value in (0, USUAL_GAIN):
            effect.setValue(0 if has_margin else USUAL_GAIN)
        self._had_margin = has_margin

    def _pilot_from_table(self) -> None:
        if not (table := choose_file(_("The pilot's ratings"), TABLES)):
            return
        cut, model = number_box(0, 0, 1000), text_box(_("Only for a model against readers"))
        cut.setSpecialValueText(_("Not needed for AUC"))
        fields = form([(_("Lowest positive rating"), cut), (_("The reader that is a model"), model)])
        if ask(_("Pilot"), table.name, fields, _("Use it")):
            self._read_pilot(table, cut.value or None, model.text.strip() or None)

    def _read_pilot(self, path: Path | None, positive_from: float | None = None, model: str | None = None) -> None:
        def start() -> None:
            self._job_bar.run(self._worker, job, self._use_pilot, _("Reading the pilot"))

        if path:
            job = call(pilot_estimates, path, positive_from, model)
            runtime.require((*REPORTING, *for_tables(path)), self._messages.guarded(start))

    def _use_pilot(self, pilot: tuple[PilotEstimate, ...]) -> None:
        self._pilot = pilot
        self._show_size()

    def _show_size(self) -> None:
        endpoint, plan, readers = self.endpoint(), self.plan(), int(self.readers.value)
        self.specificity_margin.setEnabled(plan.co_primary)
        self.pilot_button.setText(_("Variances: from your pilot") if self._pilot else _("Variances: no pilot"))
        measures = [f"expected_{measure}" for measure in plan.primary_measures(endpoint.measure)]
        for name, box in self.assumed.items():
            needed = name in measures or not name.startswith("expected_")
            box.setEnabled(name in ("effect", "target_power", "node_correlation") or (needed and not self._pilot))
        first = max(2, readers - _BARS + 3)
        try:
            plan.check()
            self.sample_size.setText(sample_size_text(endpoint, plan, readers))
            self.plot.show_sizes(nodes_by_readers(endpoint, plan, range(first, first + _BARS)), readers)
        except InputError as refusal:
            self.sample_size.setText(str(refusal))
            self.plot.show_sizes({}, readers)
