"""The form for a new study."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.power import size_for_auc_test
from nodalstaging.core.ui.dialogs import TABLES, choose_file, choose_folder
from nodalstaging.core.ui.forms import ComboChoice, form, grid, number_box, text_box
from nodalstaging.core.ui.widgets import button, column, plain_label, plain_tip, row, section
from nodalstaging.core.worker.calls import Call, call
from nodalstaging.ene.scene.model_keeper import MODEL_SETTING
from nodalstaging.study.creation import create_study
from nodalstaging.study.protocol import (
    DEFAULT_WORDING,
    MAX_POINTS,
    Comparison,
    Design,
    Endpoint,
    Extra,
    Measure,
    Protocol,
    Target,
    scale_of,
)


class SetupForm:
    def __init__(self) -> None:
        self.title = text_box(_("Readers see it"))
        self.coordinator = text_box(_("You see the truth, so you cannot be a reader"))
        self.readers = text_box(_("Names, separated by commas"))
        self.cases = text_box(_("Columns id and ct, or a folder"))
        self.model = text_box(_("An .onnx file"))
        self.model.setText(qt.QSettings().value(MODEL_SETTING) or "")
        self.table_button = _browse(_("Table…"), self.cases, lambda: choose_file(_("List of cases"), TABLES))
        self.folder_button = _browse(_("Folder…"), self.cases, lambda: choose_folder(_("Folder of scans")))
        self.model_button = _browse(_("Choose…"), self.model, lambda: choose_file(_("Model"), "Models (*.onnx)"))
        basics = form(
            [
                (_("Title"), self.title),
                (_("Your name"), self.coordinator),
                (_("Readers"), self.readers),
                (_("Cases"), row(self.cases, self.table_button, self.folder_button, stretch=self.cases)),
                (_("Model"), row(self.model, self.model_button, stretch=self.model)),
                *self._design_rows(),
            ]
        )
        self.scale_section = section(_("Scale and questions"), self._scale_and_questions())
        self.size_section = section(_("Sample size"), self._sample_size())
        note = plain_label(_("The design, the scale and the primary endpoint cannot be changed afterwards."))
        self.widget = column(basics, note, self.scale_section, self.size_section)
        self._design_chosen()
        self._wording_changed()
        self._show_sample_size()

    def creation(self) -> Callable[[Path], Call[None]]:
        """Check the form, and return what makes the job once the folder is known."""
        if missing := [
            _("{what} is not chosen. Choose it.").format(what=what)
            for what, box in ((_("The list of cases"), self.cases), (_("The model"), self.model))
            if not box.text.strip()
        ]:
            raise InputError(*missing)
        uncertain = [score for score, box in self.uncertain.items() if box.checked and not box.isHidden()]
        protocol = Protocol(
            self.title.text.strip(),
            self.design.value,
            Endpoint(self.measure.value, self.comparison.value, self.target.value),
            scale_of(self._wording(), self.positive_from.value, uncertain),
            tuple(extra for extra, box in self.extras.items() if box.checked),
            self.uncertain_only.checked and self.uncertain_only.enabled,
            self.washout.value,
        )
        protocol.check()
        readers = [name.strip() for name in self.readers.text.replace(";", ",").split(",") if name.strip()]
        cases, model, coordinator = (
            Path(self.cases.text.strip()),
            Path(self.model.text.strip()),
            self.coordinator.text.strip(),
        )
        return lambda folder: call(create_study, folder, cases, protocol, readers, coordinator, model)

    def _design_rows(self) -> list[tuple[str, Any]]:
        self.design = ComboChoice(
            {
                Design.SEQUENTIAL: _("Sequential: each scan unaided, then aided"),
                Design.UNAIDED_FIRST: _("All unaided reads, then all aided"),
                Design.CROSSOVER: _("Crossover: two passes with a washout"),
                Design.UNAIDED: _("Unaided only"),
            }
        )
        self.design.widget.currentIndexChanged.connect(lambda _index: self._design_chosen())
        self.uncertain_only = qt.QCheckBox(_("Assist only uncertain scores"))
        self.washout = number_box(Protocol.washout_days, 1, 365, decimals=0)
        self.washout.setSuffix(_(" days"))
        self.measure = ComboChoice(dict(zip(Measure, (_("AUC"), _("Sensitivity"), _("Specificity")), strict=True)))
        self.target = ComboChoice({Target.ANY_ENE: _("for any ENE"), Target.OVER_1_MM: _("for ENE over 1 mm")})
        comparisons = _("Aided against unaided reading"), _("The model against the readers")
        self.comparison = ComboChoice(dict(zip(Comparison, comparisons, strict=True)))
        return [
            (_("Design"), self.design.widget),
            ("", self.uncertain_only),
            (_("Washout"), self.washout),
            (_("Endpoint"), row(self.measure.widget, self.target.widget)),
            ("", self.comparison.widget),
        ]

    def _scale_and_questions(self) -> qt.QWidget:
        self.wording = qt.QPlainTextEdit()
        self.wording.setPlainText("\n".join(DEFAULT_WORDING))
        self.wording.setTabChangesFocus(True)
        self.wording.setFixedHeight(5 * self.wording.fontMetrics().height() + 12)
        self.wording.setToolTip(plain_tip(_("One point a line, with the least likely first.")))
        self.wording.textChanged.connect(self._wording_changed)
        self._points = 0
        self.positive_from = qt.QSpinBox()
        self.uncertain = {score: qt.QCheckBox(str(score)) for score in range(1, MAX_POINTS + 1)}
        names = _("The seven CT signs"), _("HNCIG grade"), _("Cannot assess"), _("A comment"), _("Closing survey")
        self.extras = {extra: qt.QCheckBox(name) for extra, name in zip(Extra, names, strict=True)}
        return form(
            [
                (_("Wording"), self.wording),
                (_("Positive from"), self.positive_from),
                (_("Uncertain"), grid(list(self.uncertain.values()), 5)),
                (_("Also ask"), grid(list(self.extras.values()), 2)),
            ]
        )

    def _sample_size(self) -> qt.QWidget:
        self.expected_auc, self.null_auc = number_box(0.85, 0.5, 0.99), number_box(0.70, 0.5, 0.99)
        self.ratio = number_box(4, 0.1, 100, decimals=1)
        self.sample_size = plain_label()
        rows = (_("Expected AUC"), self.expected_auc), (_("Null AUC"), self.null_auc), (_("Others per ENE"), self.ratio)
        for _label, box in rows:
            box.valueChanged.connect(lambda _value: self._show_sample_size())
        return column(form(rows), self.sample_size)

    def _wording(self) -> list[str]:
        return [line.strip() for line in self.wording.toPlainText().splitlines() if line.strip()]

    def _wording_changed(self) -> None:
        usual = scale_of(self._wording())
        if len(usual.scores) != self._points:
            self._points = len(usual.scores)
            self.positive_from.setRange(2, max(self._points, 2))
            self.positive_from.setValue(usual.positive_from)
            for score, box in self.uncertain.items():
                box.setVisible(score in usual.scores)
                box.setChecked(score in usual.uncertain)

    def _design_chosen(self) -> None:
        design = self.design.value
        self.washout.setEnabled(design is Design.CROSSOVER)
        self.uncertain_only.setEnabled(design in (Design.SEQUENTIAL, Design.UNAIDED_FIRST))
        self.comparison.choose(design.usual_comparison)

    def _show_sample_size(self) -> None:
        try:
            size = size_for_auc_test(self.expected_auc.value, self.null_auc.value, self.ratio.value)
        except InputError as refusal:
            self.sample_size.setText(str(refusal))
            return
        words = _("{total} independent nodes, {positives} of them with ENE, for 80% power at a two-sided 5%.")
        self.sample_size.setText(words.format(total=size.total, positives=size.positives))


def _browse(text: str, box: qt.QLineEdit, choose: Callable[[], Path | None]) -> qt.QPushButton:
    return button(text, lambda: box.setText(str(choose() or box.text)))
