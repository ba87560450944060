"""The moments between which a PET tracer decays, by DICOM's PET Image module and QIBA's vendor-neutral rules."""

import math
import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

from pydicom.dataset import Dataset
from pydicom.valuerep import DA, DT, TM

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import Frame
from nodalstaging.core.imaging.dicom.headers import number

# Where a maker records the moment that it corrected decay to.
_PRIVATE_REFERENCE = {"GE": 0x0009100D, "GEMS": 0x0009100D, "SIEMENS": 0x00711022}
_DAY = timedelta(days=1)
_UNDATED = date(2000, 1, 2)
_SERIES_LEAD = timedelta(hours=1)  # a series time further ahead of the first slice than this was overwritten


def maker(header: Dataset) -> str:
    """Name the scanner's maker, whose conventions for time differ."""
    return re.split(r"\W", str(header.get("Manufacturer") or "").strip().upper())[0]


def reference_times(frames: list[Frame], half_life_s: float) -> tuple[list[datetime], list[str]]:
    """For each frame, the moment whose activity its pixels state; and any warning."""
    header = frames[0].header
    mode = header.get("DecayCorrection")
    if mode == "START":
        start, warnings = _scan_start(frames, half_life_s)
        return [start] * len(frames), warnings
    if mode != "NONE":
        raise InputError("The PET does not say how its decay was corrected (Decay Correction). Export the original.")
    moments = [_mean_count_time(frame.header, half_life_s) for frame in frames]
    if None in moments:
        raise InputError(
            "The PET is not corrected for decay, and lacks its slices' acquisition times or durations. "
            "Export the decay-corrected series."
        )
    return [moment for moment in moments if moment], []


def stated_injection(header: Dataset, tracer: Dataset) -> datetime | time | None:
    """Read when the header says that the tracer was injected."""
    stated = _date_time(tracer.get("RadiopharmaceuticalStartDateTime"), header)
    if stated and not (header.get("AcquisitionDate") or header.get("SeriesDate")):
        return stated.time()
    clock = _parsed(TM, tracer.get("RadiopharmaceuticalStartTime"))
    return clock if stated is None or (clock and stated.time() == time()) else stated  # an anonymiser's midnight


def last_time_before(clock: time, moment: datetime) -> datetime:
    """Date a clock time. An injection that is later on the clock than its scan was given before midnight."""
    same_day = datetime.combine(moment.date(), clock)
    return same_day if same_day <= moment else same_day - _DAY


def _scan_start(frames: list[Frame], half_life_s: float) -> tuple[datetime, list[str]]:
    header = frames[0].header
    series = _moment(header, "Series")
    first = min(filter(None, (_moment(frame.header, "Acquisition") for frame in frames)), default=None)
    known = first or series
    if not known:
        raise InputError("The PET has no series or acquisition time, so decay cannot be computed. Export the original.")
    tag = _PRIVATE_REFERENCE.get(maker(header))
    if tag and tag in header and (private := _date_time(header[tag].value, header)):
        # Anonymisers shift the public dates and leave the private ones, so only the time of day is taken.
        return last_time_before(private.time(), known + _DAY / 2), []
    if not first:
        return known, []
    implied = _implied_start(frames, half_life_s)
    if series and abs(first - series) > _DAY / 2:  # an anonymiser moved one date and not the other
        by_clock = last_time_before(series.time(), first + timedelta(seconds=1))
        if implied is None and first - by_clock <= _SERIES_LEAD:
            return by_clock, ["The PET's series and acquisition dates disagree, so only their times of day were used."]
    if series and timedelta(seconds=-1) <= first - series <= _SERIES_LEAD:
        apart_s = abs((implied - series).total_seconds()) if implied else 0
        if (first - series).total_seconds() < 60 or apart_s < 0.03 * half_life_s:
            return series, []
        change = 2 ** (apart_s / half_life_s) - 1
        return series, [f"The PET's series time and its slices' times disagree, so SUV may be off by {change:.0%}."]
    if implied:
        return implied, []
    return first, ["The PET's series time was overwritten, so its earliest slice is taken as the start of the scan."]


def _implied_start(frames: list[Frame], half_life_s: float) -> datetime | None:
    """Each frame states how long after the scan's start it lies: GE to the frame's beginning, others to its mean."""
    starts = []
    for header in (frame.header for frame in frames):
        from_beginning = maker(header) in ("GE", "GEMS")
        moment = _moment(header, "Acquisition") if from_beginning else _mean_count_time(header, half_life_s)
        offset_ms = number(header.get("FrameReferenceTime"))
        if moment is None or offset_ms is None:
            return None
        starts.append(moment - timedelta(milliseconds=offset_ms))
    starts.sort()
    return starts[len(starts) // 2] if starts[-1] - starts[0] < timedelta(minutes=1) else None


def _mean_count_time(header: Dataset, half_life_s: float) -> datetime | None:
    """When the decaying activity equalled its mean over the frame, a little before the middle."""
    begin, duration_ms = _moment(header, "Acquisition"), number(header.get("ActualFrameDuration"))
    if not begin or not duration_ms or duration_ms < 0:
        return None
    rate = math.log(2) / half_life_s
    decays = rate * duration_ms / 1000
    return begin + timedelta(seconds=math.log(decays / -math.expm1(-decays)) / rate)


def _moment(header: Dataset, kind: str) -> datetime | None:
    clock = _parsed(TM, header.get(f"{kind}Time"))
    if clock is None:
        return _date_time(header.get(f"{kind}DateTime"), header)
    days = (_parsed(DA, header.get(f"{source}Date")) for source in (kind, "Series", "Acquisition"))
    return datetime.combine(next(filter(None, days), _UNDATED), clock)


def _date_time(value: Any, header: Dataset) -> datetime | None:
    """By the scanner's clock. A bare date is no moment."""
    text = _text(value)
    stated = _parsed(DT, text) if re.match(r"\d{12}", text) else None
    if stated is None:
        return None
    moment = datetime.combine(stated.date(), stated.timetz())
    scanner = _parsed(DT, f"20000101000000{header.get('TimezoneOffsetFromUTC') or ''}")
    if moment.tzinfo and scanner and scanner.tzinfo:
        moment = moment.astimezone(scanner.tzinfo)
    return moment.replace(tzinfo=None)


def _parsed(kind: type, value: Any) -> Any:
    with suppress(ValueError):
        return kind(_text(value).replace(":", ""))  # older files write 10:30:00
    return None


def _text(value: Any) -> str:
    return (value.decode("ascii", "replace") if isinstance(value, bytes) else str(value or "")).strip("\0 ")
