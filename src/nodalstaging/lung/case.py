"""One patient's case: only what the reader gave. What the images say is measured afresh, in `findings`."""

import json
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.lung.patient import checked_age

FORMAT_VERSION = 2
TUMOUR, LUNG = "tumour", "lung"  # the keys of the marks that are not nodes


@dataclass(frozen=True)
class Mark:
    """A segment or a ruler, whose shape the scene holds, or an accepted hot spot."""

    segment_id: str | None = None
    name: str = ""
    station: str | None = None
    ct_call: bool | None = None  # abnormal or normal, whatever is measured
    pet_call: bool | None = None
    kept_station: str | None = None  # the reader stood by it when it was queried
    hot_spot_lps: tuple[float, ...] | None = None
    only_hot_spot: bool = False  # not yet measured on the CT

    @property
    def kind(self) -> str:
        return "hot spot" if self.only_hot_spot else "contour" if self.segment_id else "ruler"


class PetCheck(StrEnum):
    """The reader's word on a PET that its files do not tie to the CT."""

    NOT_ASKED = ""  # as in cases of format 1, whose PET goes on counting
    WAITING = "waiting"
    CONFIRMED = "confirmed"


@dataclass(frozen=True)
class LungCase:
    age_years: float | None = None
    dicom_age_years: float | None = None  # on offer; it is the input only once the reader takes it
    age_from_dicom: bool = False
    histology: str | None = None
    own_side: str | None = None
    own_location: str | None = None
    confirmed_location: str | None = None  # counts only while it is still the proposal
    in_segmental_airway: bool = False
    own_ct: str | None = None
    own_pet: str | None = None
    n0_confirmed: bool = False
    sensitivity: float | None = None
    marks: dict[str, Mark] = field(default_factory=dict)
    own_size_cm: float | None = None
    t4: bool = False
    m1: bool = False
    pet_check: PetCheck = PetCheck.NOT_ASKED
    dismissed_hot_spots: tuple[tuple[float, ...], ...] = ()

    @property
    def nodes(self) -> dict[str, Mark]:
        return {key: mark for key, mark in self.marks.items() if key not in (TUMOUR, LUNG)}

    def with_mark(self, key: str, mark: Mark) -> "LungCase":
        """A new node withdraws the reader's word that there is none."""
        still_n0 = self.n0_confirmed and key in (TUMOUR, LUNG)
        return replace(self, marks=self.marks | {key: mark}, n0_confirmed=still_n0)

    def with_mark_changed(self, key: str, **changes: Any) -> "LungCase":
        return self.with_mark(key, replace(self.marks[key], **changes))

    def without_mark(self, key: str) -> "LungCase":
        return replace(self, marks={other: mark for other, mark in self.marks.items() if other != key})

    def with_age_on_offer(self, years: float | None) -> "LungCase":
        """An age that the reader took from an earlier offer goes with that offer."""
        if years == self.dicom_age_years:
            return self
        age_years = None if self.age_from_dicom else self.age_years
        return replace(self, dicom_age_years=years, age_years=age_years, age_from_dicom=False)

    def with_another_pet(self) -> "LungCase":
        """Without anything that was said of the earlier PET's hot spots."""
        marks = {key: replace(mark, hot_spot_lps=None) for key, mark in self.marks.items() if not mark.only_hot_spot}
        return replace(self, marks=marks, dismissed_hot_spots=(), pet_check=PetCheck.WAITING)

    def with_dicom_age(self) -> "LungCase":
        return replace(self, age_years=checked_age(self.dicom_age_years or 0), age_from_dicom=True)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> "LungCase":
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(
                    "This scene's lung case was saved by a newer NodalStaging. Update it to open the case."
                )
            return load_record(cls, fields)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError("This scene's lung case is damaged. Enter the patient again.") from error
