"""What ENEScreen remembers from one day to the next."""

from pathlib import Path

import qt

from nodalstaging.worker.screening_messages import ModelChoice

_MODEL, _OPERATING_POINT, _LIVE = "ENEScreen/ModelPath", "ENEScreen/OperatingPoint", "ENEScreen/Live"


def model_path() -> Path | None:
    text = qt.QSettings().value(_MODEL)
    return Path(text) if text else None


def model_choice() -> ModelChoice | None:
    path = model_path()
    return ModelChoice(path, qt.QSettings().value(_OPERATING_POINT) or None) if path else None


def remember_model(choice: ModelChoice | None) -> None:
    qt.QSettings().setValue(_MODEL, str(choice.path) if choice else "")
    qt.QSettings().setValue(_OPERATING_POINT, (choice and choice.operating_point) or "")


def live() -> bool:
    return qt.QSettings().value(_LIVE) == "on"


def remember_live(on: bool) -> None:
    qt.QSettings().setValue(_LIVE, "on" if on else "off")
