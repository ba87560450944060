"""Getting a model, what it was tested on, and its threshold and calibration."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.dialogs import TABLES, choose_file, choose_output
from nodalstaging.core.ui.forms import ComboChoice, form, text_box
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.packages_folder import data_folder
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, row, section
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import Call, Result, call
from nodalstaging.core.worker.packages import REQUIREMENTS, SCREENING
from nodalstaging.ene import model_jobs
from nodalstaging.ene.dualnet.architecture import GRADCAM_LAYERS
from nodalstaging.ene.dualnet.card import Calibration
from nodalstaging.ene.dualnet.published import WEIGHTS_PAGE
from nodalstaging.ene.scene.model_keeper import ModelKeeper


class ModelPanel:
    """`setup` shows only the steps that are still missing; `about` and `settings` fold away."""

    def __init__(
        self, keeper: ModelKeeper, messages: MessageLine, job_bar: JobBar, on_layer: Callable[[str], object]
    ) -> None:
        self._keeper, self._messages, self._job_bar = keeper, messages, job_bar
        self._worker = Worker()  # stopped after each task, which gives back the memory of a second model
        self._points: object = None
        self._build_setup()
        self.facts = plain_label()
        self.about = section(_("About the model: population and accuracy"), self.facts)
        self._build_settings(on_layer)

    def show_state(self) -> None:
        keeper = self._keeper
        self._install_step.setVisible(not keeper.installed)
        self._model_step.setVisible(keeper.unfit or keeper.refusal is not None)
        self._refusal.show_error(keeper.refusal or "")
        card_refused = keeper.refusal is not None and keeper.device == "cuda"
        self.cpu_button.setVisible(card_refused)
        self._weights_step.setVisible(not card_refused)
        self.setup.setVisible(not keeper.usable)
        self.demo_box.setVisible(keeper.own is not None)
        self.demo_box.setChecked(keeper.demo_on_synthetic)
        card = keeper.loaded.card if keeper.loaded else None
        for control in (self.operating_point, self.calibrate_button, self.temperature_button):
            control.setEnabled(card is not None)
        self.device.choose(keeper.device)
        self.facts.setText(self._facts())
        if (points := card and card.operating_points) != self._points:
            self._points = points
            self.operating_point.clear()
            for point in card.operating_points if card else ():
                self.operating_point.addItem(point.label, point.key)
        if card:
            self.operating_point.setCurrentIndex(self.operating_point.findData(card.operating_point))

    def cleanup(self) -> None:
        self._worker.stop()

    def _build_setup(self) -> None:
        guarded = self._messages.guarded
        self.install_button = button(_("Install add-on packages…"), guarded(self._install))
        self._install_step = column(
            plain_label(_("Screening needs ONNX Runtime, which Slicer does not include. You install it once.")),
            self.install_button,
        )
        self.first_model_button = button(_("Choose .h5 or .onnx file…"), guarded(self._choose_file))
        page = button(_("Open download page"), lambda: qt.QDesktopServices.openUrl(qt.QUrl(WEIGHTS_PAGE)), WEIGHTS_PAGE)
        self._refusal = MessageLine(reveal=True)
        self.cpu_button = button(_("Run on the CPU"), guarded(lambda: self._keeper.choose_device("cpu")))
        steps = _(
            "A patient's scan needs the published DualNet weights. Download the .h5 file from its authors' page, "
            "then choose it here. 'Load sample' works without them."
        )
        self._weights_step = column(plain_label(steps), row(page, self.first_model_button))
        self._model_step = column(self._refusal, self.cpu_button, self._weights_step)
        self.setup = column(self._install_step, self._model_step, holder=qt.QGroupBox(_("Before the first screening")))

    def _build_settings(self, on_layer: Callable[[str], object]) -> None:
        guarded = self._messages.guarded
        self.model_button = button(_("Choose another model…"), guarded(self._choose_file))
        packages = button(_("Add-on packages…"), guarded(self._install), _("Install again, or add GPU support."))
        self.demo_box = qt.QCheckBox(_("Use the demo model on synthetic scans"))
        self.demo_box.clicked.connect(guarded(lambda: self._keeper.use_demo_on_synthetic(self.demo_box.checked)))
        self.operating_point, self.layer = qt.QComboBox(), qt.QComboBox()
        self.operating_point.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.operating_point.connect(
            "activated(int)",
            guarded(lambda index: self._keeper.choose_operating_point(self.operating_point.itemData(index))),
        )
        self.layer.addItems(list(GRADCAM_LAYERS))
        self.layer.connect("activated(int)", guarded(lambda index: on_layer(GRADCAM_LAYERS[index])))
        self.device = ComboChoice(
            {"auto": _("Graphics card if it works"), "cpu": _("CPU"), "cuda": _("Graphics card only")}
        )
        self.device.widget.connect("activated(int)", guarded(lambda: self._keeper.choose_device(self.device.value)))
        tip = _("Test the CPU and the graphics card, which takes under a minute.")
        self.check_button = button(_("Check this computer"), guarded(self._check), tip)
        self.method = ComboChoice(
            {"auto": _("Best scaling"), "temperature": _("Temperature only"), "platt": _("With an offset")}
        )
        tip = _(
            "Fit the scaling and the thresholds to a table of labelled nodes: columns ct, mask, patient and pathology."
        )
        self.calibrate_button = button(_("Calibrate…"), guarded(self._calibrate), tip)
        self.temperature, self.source = text_box(), text_box(_("Its source"))
        self.temperature.setMaximumWidth(60)
        self.temperature_button = button(_("Apply"), guarded(self._enter_temperature))
        holder = form(
            [
                (_("Runs on"), row(self.device.widget, self.check_button, stretch=self.device.widget)),
                (_("Operating point"), self.operating_point),
                (_("Heat map layer"), self.layer),
                (_("Your own nodes"), row(self.method.widget, self.calibrate_button, stretch=self.method.widget)),
                (
                    _("Known temperature"),
                    row(self.temperature, self.source, self.temperature_button, stretch=self.source),
                ),
            ]
        )
        self.settings = section(_("Model settings"), row(self.model_button, packages), self.demo_box, holder)

    def _facts(self) -> str:
        if (loaded := self._keeper.loaded) is None:
            return _("The model is loading.") if self._keeper.loading else _("No model is loaded.")
        return "\n\n".join([*loaded.card.description().splitlines(), loaded.device_text])

    def _install(self) -> None:
        runtime.offer_install(self._keeper.reload)

    def _check(self) -> None:
        def start() -> None:
            job = call(model_jobs.check_devices)
            self._job_bar.run(self._worker, job, self._show_findings, _("Checking"), on_end=self._worker.stop)

        runtime.require(SCREENING, self._messages.guarded(start))

    def _choose_file(self) -> None:
        if path := choose_file(_("Choose the model"), _("Weights or model") + " (*.h5 *.hdf5 *.onnx)"):
            runtime.require(SCREENING, self._messages.guarded(lambda: self._use_file(path)))

    def _use_file(self, path: Path) -> None:
        if path.suffix.lower() == ".onnx":
            self._keeper.choose(path)
            return
        out = _new_model_path(path.stem)
        imported = _("The weights in {name} are imported, and will be used from now on.").format(name=path.name)
        self._make(
            call(model_jobs.import_weights, path, out),
            out,
            _("Importing the weights"),
            lambda _outcome: self._messages.show_note(imported),
        )

    def _enter_temperature(self) -> None:
        try:
            temperature = float(self.temperature.text.replace(",", "."))
        except ValueError:
            raise InputError(_("The temperature must be a number, such as 1.5.")) from None
        path = self._keeper.required().path
        calibration = Calibration(temperature, self.source.text)
        out = _new_model_path(path.stem)
        self._make(call(model_jobs.write_with_temperature, path, out, calibration), out, _("Saving the temperature"))

    def _calibrate(self) -> None:
        path = self._keeper.required().path
        manifest = choose_file(_("Choose the table of labelled nodes"), TABLES)
        out = manifest and choose_output(
            _("Save the calibrated model"), str(manifest.with_name(f"{path.stem}-calibrated.onnx")), "ONNX (*.onnx)"
        )
        if manifest and out:
            job = call(model_jobs.calibrate, path, manifest, out, self.method.value)
            run = self._messages.guarded(lambda: self._make(job, out, _("Calibrating"), self._show_findings))
            runtime.require(REQUIREMENTS, run)

    def _show_findings(self, summary: list[str]) -> None:
        self._messages.show_note("\n".join(summary))

    def _make(
        self, job: Call[Result], out: Path, activity: str, then: Callable[[Result], object] = lambda _: None
    ) -> None:
        """Run a function that writes the model file `out`, then use that model."""

        def made(outcome: Result) -> None:
            self._keeper.choose(out)
            then(outcome)

        self._job_bar.run(self._worker, job, made, activity, on_end=self._worker.stop)


def _new_model_path(stem: str) -> Path:
    folder, copy = data_folder() / "models", 1
    while (path := folder / (f"{stem}.onnx" if copy == 1 else f"{stem}-{copy}.onnx")).exists():
        copy += 1
    return path
