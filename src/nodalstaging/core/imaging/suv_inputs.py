"""What a reader may supply when a PET's header lacks it."""

from dataclasses import dataclass
from datetime import datetime, time
from typing import Literal

from nodalstaging.core.errors import InputError

SuvInputName = Literal["weight_kg", "dose_mbq", "injection_time", "height_cm"]


@dataclass(frozen=True)
class SuvInputs:
    weight_kg: float | None = None
    dose_mbq: float | None = None
    injection_time: time | datetime | str | None = None  # text is 09:45, or 2025-01-31 09:45, by the scanner's clock
    height_cm: float | None = None


class MissingSuvInputError(InputError):
    """Each of `missing` is absent or impossible, and is an argument of `read_suv`."""

    def __init__(self, *problems: str, missing: tuple[SuvInputName, ...] = ()) -> None:
        super().__init__(*problems)
        self.missing = missing
