"""The form for a new study, a tab for each part of its protocol."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.briefing_form import BriefingForm
from ENEScreenLib.study.passphrase_page import NewPassphrase, what_it_stops
from ENEScreenLib.study.plan_form import PlanForm
from ENEScreenLib.study.sample import remembered
from ENEScreenLib.study.score_form import ScoreForm
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.ui.dialogs import choose_file
from nodalstaging.core.ui.forms import (
    ComboChoice,
    Note,
    form,
    names_in,
    number_box,
    packed_left,
    packed_up,
    reading_pane,
    text_box,
)
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.packages_folder import data_folder
from nodalstaging.core.ui.widgets import MessageLine, button, row
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import Call, call
from nodalstaging.ene.scene.model_keeper import MODEL_SETTING
from nodalstaging.study.jobs import begin_study
from nodalstaging.study.protocol import Design, Protocol
from nodalstaging.study.protocol_text import protocol_text
from nodalstaging.study.record import refuse_reader_as_annotator


def choose_model() -> Path | None:
    """Ask for the published weights or a model file, starting at the one that the Screen tab uses."""
    return choose_file(
        _("Choose the model"), _("Weights or model") + " (*.h5 *.hdf5 *.onnx)", remembered(MODEL_SETTING)
    )


def models_folder() -> Path:
    """Give the folder that imported weights go into."""
    return data_folder() / "models"


class SetupForm:
    def __init__(self, worker: Worker, job_bar: JobBar, messages: MessageLine) -> None:
        self.score, self.briefing = ScoreForm(messages), BriefingForm(messages)
        self.plan = PlanForm(worker, job_bar, messages)
        self.summary = reading_pane()
        self.widget = qt.QTabWidget()
        pages = {
            _("1. People and design"): self._basics(),
            _("2. Score and questions"): self.score.widget,
            _("3. Briefing"): self.briefing.widget,
            _("4. Analysis plan"): self.plan.analysis_page,
            _("5. Size"): self.plan.size_page,
            _("6. Summary"): self.summary,
        }
        for title, page in pages.items():
            self.widget.addTab(page, title)
        self.widget.currentChanged.connect(lambda _index: self._show_summary())
        self._design_chosen()

    @property
    def model_path(self) -> Path | None:
        return Path(self.model.text.strip().strip('"')) if self.model.text.strip() else None

    def protocol(self) -> Protocol:
        design = self.design.value
        return Protocol(
            self.title.text.strip(),
            design,
            self.plan.endpoint(),
            self.score.scale(),
            assist_uncertain_only=self.uncertain_only.checked and self.uncertain_only.enabled,
            washout_days=self.washout.value,
            questions=self.score.questions(model_shown=design is not Design.UNAIDED),
            cannot_assess=self.score.cannot_assess.checked,
            instructions=self.briefing.instructions.toPlainText().strip(),
            node_marker=self.briefing.marker.value,
            show_axes=self.briefing.show_axes.checked,
            teaching_pictures=tuple(self.briefing.pictures),
            analysis=self.plan.plan(),
        )

    def creation(self) -> Callable[[Path], Call[None]]:
        """Check the form, and return what makes the job once the folder is known."""
        protocol, readers, coordinator = self.protocol(), names_in(self.readers), self.coordinator.text.strip()
        problems = Problems()
        for check in (
            protocol.check,
            lambda: refuse_reader_as_annotator(coordinator, readers),
            self.passphrase.read,
        ):
            with problems.noted():
                check()
        problems.refuse_any()
        passphrase, model = self.passphrase.read(), self.model_path
        return lambda folder: call(
            begin_study, folder, protocol, readers, coordinator, model, passphrase, models_folder()
        )

    def _basics(self) -> qt.QWidget:
        self.title = text_box(_("Readers see it"))
        self.coordinator = text_box(_("You see the truth, so you cannot be a reader"))
        self.passphrase = NewPassphrase()
        self.readers = text_box(_("Names, separated by commas. You can add more later"))
        self.readers.editingFinished.connect(self._count_readers)
        self.model = text_box(_("DualNet's .h5 or .onnx file. You can leave this until the freeze"))
        self.model_button = button(_("Choose…"), lambda: self.model.setText(str(choose_model() or self.model.text)))
        self.design = ComboChoice(
            {
                Design.SEQUENTIAL: _("Sequential: each scan unaided, then aided"),
                Design.UNAIDED_FIRST: _("All unaided reads, then all aided"),
                Design.CROSSOVER: _("Crossover: two passes with a washout"),
                Design.UNAIDED: _("Unaided only"),
            }
        )
        self.design.widget.currentIndexChanged.connect(lambda _index: self._design_chosen())
        self.uncertain_only = qt.QCheckBox(_("Show the model only for nodes with an uncertain score"))
        self.washout = number_box(Protocol.washout_days, 1, 365, decimals=0)
        self.washout.setSuffix(_(" days"))
        rows = [
            (_("Title"), self.title),
            (_("Your name"), self.coordinator),
            (_("Passphrase"), self.passphrase.widget),
            ("", Note(what_it_stops()).label),
            (_("Readers"), self.readers),
            (_("Model"), row(self.model, self.model_button, stretch=self.model)),
            (_("Design"), self.design.widget),
            ("", self.uncertain_only),
            (_("Washout"), packed_left(self.washout)),
        ]
        return packed_up(form(rows))

    def _count_readers(self) -> None:
        if (count := len(names_in(self.readers))) > 1:
            self.plan.readers.setValue(count)

    def _design_chosen(self) -> None:
        design = self.design.value
        self.washout.setEnabled(design is Design.CROSSOVER)
        self.uncertain_only.setEnabled(design in (Design.SEQUENTIAL, Design.UNAIDED_FIRST))
        self.plan.comparison.choose(design.usual_comparison)

    def _show_summary(self) -> None:
        if self.widget.currentWidget() is self.summary:
            try:
                protocol = self.protocol()
                protocol.check()
                self.summary.setPlainText(protocol_text(protocol, int(self.plan.readers.value)))
            except InputError as refusal:
                self.summary.setPlainText(str(refusal))
