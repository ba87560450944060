"""Which model is in use, and its loading in the worker while the reader contours."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml.host import Host
from nodalstaging.core.worker.calls import PendingJob, call
from nodalstaging.core.worker.packages import SCREENING
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.dualnet.published import HOW_TO_INSTALL
from nodalstaging.ene.jobs import LoadedModel, ModelChoice, load_model

MODEL_SETTING, _OPERATING_POINT_SETTING = "ENEScreen/ModelPath", "ENEScreen/OperatingPoint"
_DEVICE_SETTING = "ENEScreen/Device"


class ModelKeeper:
    def __init__(self, host: Host, on_change: Callable[[], object]) -> None:
        self._host, self._on_change = host, on_change
        self._job: PendingJob | None = None
        self.device = host.settings.value(_DEVICE_SETTING) or "auto"
        self._demo = ModelChoice(DEMO_MODEL, device=self.device)
        self._unproven = False  # the user's choice is remembered only once it has loaded
        self._synthetic_scan = False
        path, point = host.settings.value(MODEL_SETTING), host.settings.value(_OPERATING_POINT_SETTING)
        self.own = ModelChoice(Path(path), point or None, self.device) if path else None
        self.demo_on_synthetic = True
        self.installed = False
        self.choice: ModelChoice | None = None
        self.loaded: LoadedModel | None = None
        self.refusal: InputError | None = None
        self.changing = False  # the user chose another model, whose card is not known yet

    @property
    def is_demo(self) -> bool:
        return self.choice is self._demo

    @property
    def loading(self) -> bool:
        return self._job is not None and self._job.active

    @property
    def unfit(self) -> bool:
        """There is no model that may score this scan."""
        return self.choice is None or bool(self.loaded and self.loaded.card.synthetic and not self._synthetic_scan)

    @property
    def usable(self) -> bool:
        return self.installed and not self.unfit and self.refusal is None

    def required(self) -> ModelChoice:
        if self.choice is None or self.unfit:
            raise InputError(HOW_TO_INSTALL)
        if not self.installed:
            raise InputError("Screening needs the add-on packages. Press 'Install add-on packages'.")
        if self.refusal:
            self.reload()  # the file may be back
        return self.choice

    def set_scan(self, synthetic: bool) -> None:
        self._synthetic_scan = synthetic
        self._update()

    def choose(self, path: Path) -> None:
        self.own = ModelChoice(path, device=self.device)
        self._unproven, self.demo_on_synthetic, self.changing = True, False, True
        self.choice = None
        self._update()

    def use_demo_on_synthetic(self, wanted: bool) -> None:
        self.changing = True
        self.demo_on_synthetic = wanted
        self.reload()

    def choose_operating_point(self, key: str) -> None:
        if self.choice is None or self.loaded is None:
            return
        self.loaded = replace(self.loaded, card=self.loaded.card.at_operating_point(key))
        if self.is_demo:
            self.choice = self._demo = replace(self._demo, operating_point=key)
        else:
            self.choice = self.own = replace(self.choice, operating_point=key)
            self.remember()
        self._on_change()

    def choose_device(self, device: str) -> None:
        self.device = device
        self._host.settings.setValue(_DEVICE_SETTING, device)
        self._demo, self.own = replace(self._demo, device=device), self.own and replace(self.own, device=device)
        self.reload()

    def remember(self) -> None:
        """Keep the user's own model and its operating point for the next day."""
        self._host.settings.setValue(MODEL_SETTING, str(self.own.path) if self.own else "")
        self._host.settings.setValue(_OPERATING_POINT_SETTING, (self.own and self.own.operating_point) or "")

    def reload(self) -> None:
        self.choice = None
        self._update()

    def _update(self) -> None:
        demo = self._synthetic_scan and (self.demo_on_synthetic or self.own is None)
        wanted = self._demo if demo else self.own
        was_installed, self.installed = self.installed, self.installed or self._host.is_installed(SCREENING)
        if wanted is None or wanted is not self.choice or not was_installed or not (self.loaded or self.loading):
            if self._job:
                self._job.cancel()
            self.choice, self.loaded, self.refusal = wanted, None, None
            if wanted and self.installed:
                self._job = self._host.worker.run(
                    call(load_model, wanted),
                    on_result=self._arrived,
                    on_refusal=self._refused,
                )
        self._on_change()

    def _arrived(self, loaded: LoadedModel) -> None:
        self.loaded, self.changing = loaded, False
        if self._unproven and not self.is_demo:
            self._unproven = False
            self.remember()
        self._on_change()

    def _refused(self, error: InputError) -> None:
        self.refusal = error
        self.installed = self._host.is_installed(SCREENING)
        self._on_change()
