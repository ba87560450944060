"""Freezing a study's results, with DualNet at a chosen operating point or with another model's table."""

from pathlib import Path

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.open_study import OpenStudy
from ENEScreenLib.study.setup_form import choose_model, models_folder
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import TABLES, ask, choose_file
from nodalstaging.core.ui.forms import ComboChoice, form, lines_box, number_box, text_box
from nodalstaging.core.ui.widgets import plain_label
from nodalstaging.core.worker.calls import call
from nodalstaging.core.worker.packages import SCREENING, for_tables
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.jobs import chosen_model, write_results_form
from nodalstaging.study.model import ModelRequirements
from nodalstaging.study.outside_results import freeze_with_results


class FreezeSteps:
    def __init__(self, study: OpenStudy) -> None:
        self._study = study
        self._typed = "", 0.0, ""  # about another model, so that a refused table does not lose it

    def with_dualnet(self, another_file: bool = False) -> None:
        study = self._study
        self._check_ready()
        own = None if another_file else study.home.model_path
        if path := own if own and own.is_file() else choose_model():
            job = call(chosen_model, path, models_folder())
            study.fetch(job, _("Reading the model"), lambda found: self._ask_point(*found, path != own), SCREENING)

    def with_table(self) -> None:
        study = self._study
        self._check_ready()
        if not (table := choose_file(_("The other model's results"), TABLES)):
            return
        name, threshold = text_box(_("For the report. May be in the table instead")), number_box(0, 0, 0.9999, 4)
        threshold.setSpecialValueText(_("As in the table"))
        threshold.setSingleStep(0.05)
        accuracy = lines_box(3, _("Readers are told this before they begin."))
        name.setText(self._typed[0])
        threshold.setValue(self._typed[1])
        accuracy.setPlainText(self._typed[2])
        reason = text_box()
        rows = [(_("The model's name"), name), (_("Positive from"), threshold), (_("Its accuracy"), accuracy)]
        if self._agreed(rows, reason):
            self._typed = name.text, threshold.value, accuracy.toPlainText()
            about = name.text.strip(), round(threshold.value, 4) or None, reason.text.strip()
            job = call(freeze_with_results, study.folder, table, *about, accuracy=accuracy.toPlainText().strip())
            study.change(job, _("Freezing results"), _frozen, for_tables(table))

    def save_form(self) -> None:
        if out := self._study.choose_output(_("Table for another model's results"), "results.csv", "CSV (*.csv)"):
            done = _("Fill in p_ene for each node in {path}").format(path=out)
            self._study.change(call(write_results_form, self._study.folder, out), _("Saving"), lambda _none: done)

    def _check_ready(self) -> None:
        self._study.check_idle()
        home = self._study.home
        if home.status.to_do or not home.cases:
            raise InputError(_("The cases are not finished. The column Problems says what each one lacks."))

    def _ask_point(self, path: Path, model: ModelRequirements, chosen: bool) -> None:
        study, point, reason = self._study, ComboChoice(model.operating_points), text_box()
        own, in_full = study.home.operating_point, plain_label()
        point.choose(own if own in model.operating_points else model.operating_point)
        in_full.setText(point.widget.currentText)
        in_full.setMinimumHeight(3 * in_full.fontMetrics().lineSpacing())
        point.widget.currentTextChanged.connect(in_full.setText)
        rows = [(_("Model"), plain_label(path.name)), (_("Operating point"), point.widget), ("", in_full)]
        if self._agreed(rows, reason):
            job = call(
                freeze_study, study.folder, path if chosen else None, reason.text.strip(), operating_point=point.value
            )
            study.change(job, _("Loading the model"), _frozen, SCREENING)

    def _agreed(self, rows: list[tuple[str, qt.QWidget]], reason: qt.QLineEdit) -> bool:
        status = self._study.home.status
        words = [_("After the freeze, each change to the cases, readers or model is logged as a protocol deviation.")]
        if status.ever_frozen:
            words = [_("Only what is new or changed is computed. Then pack again, to bring the readers up to date.")]
            reason.setPlaceholderText(_("Needed only if you change the model or its threshold"))
            rows = [*rows, (_("Reason"), reason)]
        elif names := status.unfinished_reviewers:
            unfinished = _("These reviewers have not finished: {names}. The freeze ends their review.")
            words.insert(0, unfinished.format(names=", ".join(names)))
        return ask(_("Freeze the results"), "\n\n".join(words), form(rows), _("Freeze"))


def _frozen(count: int) -> str:
    return _("Frozen. Scans computed: {count}.").format(count=count)
