"""The factor that turns each slice of a PET series into SUVbw."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, time

from pydicom.dataset import Dataset

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import Frame
from nodalstaging.core.imaging.dicom.headers import number, reading
from nodalstaging.core.imaging.dicom.pet_times import last_time_before, maker, reference_times, stated_injection
from nodalstaging.core.imaging.dicom.series import Series, lacks_attenuation_correction
from nodalstaging.core.imaging.suv_inputs import MissingSuvInputError, SuvInputName, SuvInputs

_PHILIPS_TO_SUV, _PHILIPS_TO_BQML = 0x70531000, 0x70531009
_FLUORINE_18_HALF_LIFE_S = 6586.2
_LONGEST_UPTAKE_HALF_LIVES = 6
# The label, unit and possible range of each quantity.
_QUANTITIES: dict[SuvInputName, tuple[str, str, float, float]] = {
    "weight_kg": ("patient's weight", "kg", 2, 500),
    "height_cm": ("patient's height", "cm", 40, 260),
    "dose_mbq": ("injected dose", "MBq", 1, 5000),
}


@dataclass
class _Findings:
    """Gathers every missing value, so that the reader is asked once."""

    supplied: SuvInputs
    missing: dict[SuvInputName, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def quantity(self, name: SuvInputName, stated: float | None) -> float:
        label, unit, least, most = _QUANTITIES[name]
        given = getattr(self.supplied, name)
        value = (stated or 0.0) if given is None else float(given)
        if not value and given is None:
            self.missing[name] = f"The PET lacks a usable value for the {label}, which SUV needs. Supply it in {unit}."
        elif not least <= value <= most:
            self.missing[name] = f"The {label}, {value:g} {unit}, is impossible. Supply the true value in {unit}."
        elif given is not None:
            self.warnings.append(f"The {label} was supplied by the reader: {value:g} {unit}.")
        return most if name in self.missing else value


def suv_factors(series: Series, supplied: SuvInputs) -> tuple[dict[Frame, float], list[str]]:
    """Find what turns each slice's values into SUVbw."""
    header, findings = series.header, _Findings(supplied)
    if series.choice.modality != "PT":
        raise InputError(f"Series {series.choice.key} is {series.choice.modality}, not PET. Choose the PET series.")
    with reading(header.filename):
        if lacks_attenuation_correction(header):
            raise InputError(
                "This PET is not corrected for attenuation, so it has no SUV. Choose the corrected series."
            )
        for keyword in ("Units", "DecayCorrection", "SUVType"):
            if len({frame.header.get(keyword) for frame in series.frames}) > 1:
                raise InputError(f"The slices of this PET differ in {keyword}. Export the original series again.")
        factors = _factors(series.frames, findings)
    if findings.missing:
        raise MissingSuvInputError(*findings.missing.values(), missing=tuple(findings.missing))
    return dict(zip(series.frames, factors, strict=True)), findings.warnings


def _factors(frames: list[Frame], findings: _Findings) -> list[float]:
    header = frames[0].header
    units = header.get("Units")
    if units == "BQML":
        return _from_activity(frames, findings)
    if units in ("GML", "CM2ML"):
        kind = "BSA" if units == "CM2ML" else header.get("SUVType") or "BW"
        return [_from_other_suv(header, kind, findings)] * len(frames)
    if units == "CNTS" and maker(header) == "PHILIPS":
        if (to_suv := _private_factors(frames, _PHILIPS_TO_SUV)) and (header.get("SUVType") or "BW") == "BW":
            return to_suv
        if to_bqml := _private_factors(frames, _PHILIPS_TO_BQML):
            return [a * b for a, b in zip(to_bqml, _from_activity(frames, findings), strict=True)]
    raise InputError(
        f"The PET's units ({units or 'not stated'}) cannot be turned into SUV. "
        "Export the original attenuation-corrected series in Bq/ml, with its private tags."
    )


def _private_factors(frames: list[Frame], tag: int) -> list[float]:
    factors = [number(frame.header[tag].value) or 0 if tag in frame.header else 0 for frame in frames]
    return factors if min(factors) > 0 else []


def _weight_kg(header: Dataset, findings: _Findings) -> float:
    stated = number(header.get("PatientWeight"))
    return findings.quantity("weight_kg", stated / 1000 if stated and stated >= 2000 else stated)  # some write grams


def _from_activity(frames: list[Frame], findings: _Findings) -> list[float]:
    header = frames[0].header
    tracer = (header.get("RadiopharmaceuticalInformationSequence") or [Dataset()])[0]
    stated = number(tracer.get("RadionuclideTotalDose")) or 0
    # DICOM asks for Bq, and some write MBq. A number under 37 could as well be mCi, so it is not used.
    stated_mbq = stated / 1e6 if stated > 5000 else stated if stated >= 37 else None
    undecayed = 1000 * _weight_kg(header, findings) / (1e6 * findings.quantity("dose_mbq", stated_mbq))
    half_life_s = number(tracer.get("RadionuclideHalfLife"))
    if half_life_s and abs(half_life_s / _FLUORINE_18_HALF_LIFE_S - 1) > 0.02:
        findings.warnings.append("The tracer is not labelled with fluorine-18, so thresholds for FDG do not apply.")
    if header.get("DecayCorrection") == "ADMIN":
        return [undecayed] * len(frames)
    if not half_life_s or half_life_s < 0:
        raise InputError("The PET lacks its nuclide's half-life, which SUV needs. Export the original series.")
    moments, warnings = reference_times(frames, half_life_s)
    findings.warnings += warnings
    injection = _injection(stated_injection(header, tracer), min(moments), half_life_s, findings)
    return [undecayed * 2 ** ((moment - (injection or moment)).total_seconds() / half_life_s) for moment in moments]


def _injection(
    stated: datetime | time | None, scan: datetime, half_life_s: float, findings: _Findings
) -> datetime | None:
    given = findings.supplied.injection_time
    injection = stated if given is None else _from_text(given) if isinstance(given, str) else given
    longest_s = _LONGEST_UPTAKE_HALF_LIVES * half_life_s
    if given is None and isinstance(injection, datetime) and longest_s < 24 * 3600:
        # Anonymisers move the two dates by different amounts, or only one, and leave the times of day.
        by_clock = last_time_before(injection.time(), scan)
        if by_clock != injection and 0 < (scan - by_clock).total_seconds() <= longest_s:
            findings.warnings.append(
                "The PET's injection date does not fit its scan date, as after anonymising, so the uptake time of "
                f"{(scan - by_clock).total_seconds() / 60:.0f} minutes is from the times of day alone."
            )
            return by_clock
    if injection is None:
        problem = "The PET lacks the injection time, which SUV needs." if given is None else f'"{given}" is not a time.'
    elif isinstance(injection, time) and longest_s > 24 * 3600:
        problem = "The injection time has no date, and this tracer may have been given days before the scan."
    else:
        moment = last_time_before(injection, scan) if isinstance(injection, time) else injection.replace(tzinfo=None)
        uptake_s = (scan - moment).total_seconds()
        if 0 < uptake_s <= longest_s:
            if given is not None:
                findings.warnings.append(f"The injection time was supplied by the reader: {moment:%H:%M}.")
            return moment
        problem = (
            f"The uptake time, {uptake_s / 60:,.0f} minutes, is impossible: "
            f"the injection time is {moment:%H:%M} and the scan started at {scan:%H:%M}."
        )
    findings.missing["injection_time"] = f"{problem} Supply the injection time, as 09:45 or 2025-01-31 09:45."
    return None


def _from_text(text: str) -> datetime | time | None:
    for pattern in ("%H:%M", "%H:%M:%S"):
        with suppress(ValueError):
            return datetime.strptime(text.strip(), pattern).time()
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip()) if ":" in text else None
    return None


def _from_other_suv(header: Dataset, kind: str, findings: _Findings) -> float:
    """Body weight over the measure of the body that the scanner divided by, as DICOM's SUV Type defines each."""
    if kind == "BW":
        return 1.0
    stated = number(header.get("PatientSize"))
    weight = _weight_kg(header, findings)
    height = findings.quantity("height_cm", 100 * stated if stated and stated < 3 else stated)  # DICOM asks for metres
    if kind == "BSA":
        return 1000 * weight / (71.84 * weight**0.425 * height**0.725)  # Du Bois, in cm²
    squared, bmi = (weight / height) ** 2, weight / (height / 100) ** 2
    male_and_female_kg = {
        "LBM": (1.10 * weight - 120 * squared, 1.07 * weight - 148 * squared),
        "LBMJAMES128": (1.10 * weight - 128 * squared, 1.07 * weight - 148 * squared),
        "LBMJANMA": (9270 * weight / (6680 + 216 * bmi), 9270 * weight / (8780 + 244 * bmi)),
        "IBW": (48.0 + 1.06 * (height - 152), 45.5 + 0.91 * (height - 152)),
    }
    male, female = male_and_female_kg.get(kind, (0, 0))
    mass = {"M": male, "F": female, "O": (male + female) / 2}.get(header.get("PatientSex"), 0)
    if mass <= 0 and not findings.missing:
        raise InputError(
            f"The PET is in SUV of type {kind}, which cannot be turned into SUVbw from the sex, weight and height that "
            "it states. Export it in Bq/ml."
        )
    return weight / (mass or weight)
