"""Installing the packages that Slicer lacks, when the user asks for it and never otherwise."""

from collections.abc import Callable, Iterable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import choose_folder
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.packages_folder import packages_folder
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, row
from nodalstaging.core.ui.worker import Worker, stop_idle_workers
from nodalstaging.core.worker import packages
from nodalstaging.core.worker.calls import call
from nodalstaging.core.worker.graphics_card import GraphicsCard, find_graphics_card
from nodalstaging.core.worker.install import install

_dialog: "InstallDialog | None" = None


def is_installed(modules: Iterable[str]) -> bool:
    """Whether the worker can import them."""
    return not packages.missing(modules, packages_folder())


def require(modules: Iterable[str], then: Callable[[], object]) -> None:
    """Call `then` now if the worker can import the modules. Otherwise offer to install, and call it on success."""
    if is_installed(modules):
        then()
    else:
        offer_install(then)


def offer_install(then: Callable[[], object]) -> "InstallDialog":
    """Show the install dialog, and call `then` on success."""
    global _dialog  # noqa: PLW0603 - one install at a time, whichever module asks
    if _dialog is None:
        _dialog = InstallDialog(slicer.util.mainWindow())
    _dialog.offer(then)
    return _dialog


class InstallDialog(qt.QDialog):
    def __init__(self, parent: qt.QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("NodalStagingInstall")
        self.setWindowTitle(_("Install add-on packages"))
        self._then: Callable[[], object] = lambda: None
        self._worker = Worker()
        self.messages = MessageLine()
        self.job_bar = JobBar(self.messages)
        self.where = plain_label()
        self._gpu_requirement: str | None = None
        self.card = plain_label()
        self.gpu = qt.QCheckBox(_("Also use the graphics card (about 2 GB more)"))
        guarded = self.messages.guarded
        self.download_button = button(_("Download and install"), guarded(lambda: self._install(None)))
        self.folder_button = button(
            _("Install from a folder…"),
            guarded(self._install_from_folder),
            _("For a computer with no internet: choose a folder of wheel (.whl) files."),
        )
        self.decline_button = button(_("Not now"), self.reject)
        explanation = _(
            "Screening, reports and .xlsx tables need packages that Slicer does not include: ONNX Runtime, ONNX, "
            "h5py, Matplotlib, scikit-learn, statsmodels, and readers and writers of files. "
            "The download from PyPI is about 120 MB. "
            "None of Slicer's own packages is changed, and no restart is needed."
        )
        buttons = row(self.download_button, self.folder_button, self.decline_button)
        column(
            plain_label(explanation), self.where, self.card, self.gpu, self.messages, self.job_bar, buttons, holder=self
        )
        buttons.setMinimumWidth(460)
        self.layout().setSizeConstraint(qt.QLayout.SetFixedSize)  # it grows for the bar or a refusal
        self.rejected.connect(self.job_bar.cancel)

    def offer(self, then: Callable[[], object]) -> None:
        self._then = then
        self.where.setText(_("They go into {folder}").format(folder=packages_folder()))
        self.messages.dismiss()
        if not self.job_bar.running:
            self.card.setText(_("Looking for a graphics card…"))
            self.gpu.hide()
            self._enable(False)
            self._worker.run(call(find_graphics_card), on_result=self._card_found, on_refusal=self._card_unknown)
        self.show()
        self.raise_()

    def _card_found(self, card: GraphicsCard) -> None:
        self._gpu_requirement = card.requirement or packages.installed_gpu_requirement(packages_folder())
        self.card.setText(card.description)
        self.gpu.setVisible(self._gpu_requirement is not None)
        self.gpu.setChecked(self._gpu_requirement is not None)
        self._enable(True)

    def _card_unknown(self, refusal: InputError) -> None:
        self._card_found(GraphicsCard(str(refusal)))

    def _install_from_folder(self) -> None:
        if wheels := choose_folder(_("Folder of wheels")):
            self._install(wheels)

    def _install(self, wheels: Path | None) -> None:
        stop_idle_workers()  # Windows cannot replace a library that is loaded
        job = call(
            install,
            packages_folder(),
            packages.requirements(self._gpu_requirement if self.gpu.checked else None),
            wheels,
        )
        self.job_bar.run(
            self._worker,
            job,
            self._installed,
            _("Starting"),
            on_end=lambda: self._enable(True),
        )
        self._enable(False)

    def _installed(self, _result: None) -> None:
        stop_idle_workers()
        self.accept()
        self._then()

    def _enable(self, enabled: bool) -> None:
        for control in (self.download_button, self.folder_button, self.gpu):
            control.setEnabled(enabled)
