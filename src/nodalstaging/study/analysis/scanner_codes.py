"""Codes in place of what a scan's header says in free text, where a technologist can have typed anything."""

import re
from collections.abc import Iterable
from dataclasses import replace

from nodalstaging.study.results import StudyResults

_MAKERS = ("Canon", "Fujifilm", "GE", "Hitachi", "Neusoft", "Philips", "Siemens", "Toshiba")


def with_scanner_codes(results: StudyResults) -> StudyResults:
    """Number the scanner models and contrast agents, and keep of a maker only a name that is well known."""
    scans = results.cases
    makers = _codes("Maker", (scan.maker for scan in scans if not _known_maker(scan.maker)))
    models = _codes("Scanner", (scan.scanner_model for scan in scans))
    agents = _codes("Agent", (scan.contrast_agent for scan in scans))
    coded = (
        replace(
            scan,
            maker=_known_maker(scan.maker) or makers.get(scan.maker),
            scanner_model=models.get(scan.scanner_model),
            contrast_agent=agents.get(scan.contrast_agent),
        )
        for scan in scans
    )
    return replace(results, cases=tuple(coded))


def _known_maker(text: str | None) -> str | None:
    return next((maker for maker in _MAKERS if re.match(rf"\s*{maker}(?![a-z])", text or "", re.IGNORECASE)), None)


def _codes(kind: str, texts: Iterable[str | None]) -> dict[str | None, str]:
    # One word, since makers are grouped by their first.
    return {text: f"{kind}-{number}" for number, text in enumerate(dict.fromkeys(filter(None, texts)), start=1)}
