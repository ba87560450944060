"""One printable page for the tumour board. It needs only what Slicer bundles."""

import base64
from collections.abc import Iterable, Mapping
from datetime import date
from html import escape
from importlib import resources
from pathlib import Path

from nodalstaging import __version__
from nodalstaging.core.files.writing import write_text
from nodalstaging.lung import station_map
from nodalstaging.lung.assessment import Assessment, StationFinding
from nodalstaging.lung.case import TUMOUR
from nodalstaging.lung.case_export import case_notes, finished, input_rows
from nodalstaging.lung.model import OUTCOMES
from nodalstaging.lung.node_stage import ABNORMAL_FROM
from nodalstaging.lung.prediction import OVER_HISTOLOGIES, SCOPE, Staging
from nodalstaging.lung.reports.key_image import SCALE_BAR_MM, SHOWN_SUV, KeyView, key_pictures

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# Fill and text. They also differ in lightness, for a page printed in grey.
FINDING_COLOURS = {
    StationFinding.BOTH: ("#a11212", "#ffffff"),
    StationFinding.PET: ("#f08c00", "#000000"),
    StationFinding.CT: ("#1f66b3", "#ffffff"),
    StationFinding.UNDECIDED: ("#b9bec4", "#000000"),
    StationFinding.NORMAL: ("#c8ecd0", "#000000"),
}
# Up to so many figures, so many pictures go across the page, which keeps it one page.
_PICTURES_ACROSS = ((2, 4), (6, 6), (8, 8), (15, 10), (28, 14))
_MOST_ACROSS = 20
_ROOMY_FIGURES, _MOST_NOTES = 8, 4
_MOST_NORMAL_NODES_LISTED = 4


def write_board_page(
    out: Path, assessment: Assessment, views: Mapping[str, KeyView], scan_name: str = "", pet_source: str = ""
) -> Path:
    """Write the page, headed by its file's name, and return its path. `views` has the key images by mark."""
    staging, title = finished(assessment), f"Lung nodal staging: {out.stem}"
    style = resources.files(__package__).joinpath("board.css").read_text(encoding="utf-8")
    scan = f"CT: {scan_name}. " if scan_name else ""
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(title)}</title><style>{style}</style></head><body>",
        f"<header><h1>{escape(title)}</h1>{_paragraph(f'{scan}Staged on {date.today():%d %B %Y}.', 'quiet')}</header>",
        *(_paragraph(caution, "caution") for caution in assessment.cautions),
        *_probabilities(staging),
        f'<div class="halves"><div>{_inputs(assessment)}</div><div>{_stations(assessment)}</div></div>',
        *_key_images(assessment, views),
        _notes(case_notes(assessment, pet_source)),
        f"<footer>HOMER: {escape(staging.models[0].source)} NodalStaging {__version__}.</footer></body></html>\n",
    ]
    write_text(out, "\n".join(parts))
    return out


def _paragraph(text: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(text)}</p>' if text else ""


def _notes(notes: list[str]) -> str:
    more = f" The copied report has {len(notes) - _MOST_NOTES} more notes." if len(notes) > _MOST_NOTES + 1 else ""
    return _paragraph(" ".join(notes[:_MOST_NOTES] if more else notes) + more, "quiet")


def _probabilities(staging: Staging) -> list[str]:
    homer, *others = staging.models
    after = staging.negative_ebus
    boxes = (f"<div>{OUTCOMES[each]}<b>{escape(text)}</b></div>" for each, text in staging.texts(homer).items())
    return [
        "<h2>Probability of each N stage on EBUS-TBNA, by HOMER</h2>",
        f'<div class="outcomes">{"".join(boxes)}</div>',
        _paragraph(f"{SCOPE} {OVER_HISTOLOGIES if staging.is_range else ''}"),
        f"<p><b>N2|3 after a negative EBUS: {escape(after.headline)}.</b> {escape(after.basis)}</p>",
        _paragraph("; ".join(staging.line(model) for model in others if model.key != "r_homer"), "quiet"),
    ]


def _inputs(assessment: Assessment) -> str:
    rows = (
        f'<tr><th>{escape(name)}</th><td>{escape(value)}</td><td class="quiet">{escape(origin)}</td></tr>'
        for name, value, origin in input_rows(assessment)
    )
    others = [key for key in assessment.case.nodes if key not in assessment.abnormal_nodes]
    listed = [f"{_node_title(assessment, key)} ({assessment.evidence(key)})" for key in others]
    if len(others) > _MOST_NORMAL_NODES_LISTED:
        listed = [f"{len(others)}, at the stations on the map"]
    line = _paragraph(f"Other marked nodes: {'; '.join(listed)}.", "quiet") if others else ""
    return f"<h2>Inputs and their origins</h2><table>{''.join(rows)}</table>{line}"


def _stations(assessment: Assessment) -> str:
    findings = assessment.station_findings
    shapes = [f'<path d="{_path(lung)}" fill="#eef0f2"/>' for lung in station_map.LUNGS]
    shapes += _lines([station_map.AORTIC_ARCH], "#f3d4d2") + _lines(station_map.AIRWAYS, "#c3c9cf")
    width, height = station_map.STATION_SIZE
    for station, (x, y) in station_map.STATION_CENTRES.items():
        found = findings.get(station)
        fill, ink = FINDING_COLOURS[found] if found else ("#ffffff", "#6e7781")
        shapes.append(
            f'<rect x="{x - width / 2}" y="{y - height / 2}" width="{width}" height="{height}" rx="8" fill="{fill}" '
            f'stroke="{"#1c2128" if found else "#afb8c1"}"><title>{station}: {found or "no node marked"}</title></rect>'
            f'<text x="{x}" y="{y + 4}" text-anchor="middle" fill="{ink}" font-weight="{700 if found else 400}">'
            f"{station}</text>"
        )
    shapes.append(f'<text y="12">Right</text><text x="{station_map.WIDTH}" y="12" text-anchor="end">Left</text>')
    legend = (
        f'<span><i style="background: {fill}"></i> {found}</span>'
        for found, (fill, _ink) in FINDING_COLOURS.items()
        if found in findings.values()
    )
    limits = f"Abnormal from {ABNORMAL_FROM['ct']:g} mm or SUV {ABNORMAL_FROM['pet']:g}, or by the reader's call."
    return (
        f'<h2>Stations (IASLC)</h2><svg viewBox="0 0 {station_map.WIDTH} {station_map.HEIGHT}" font-size="11">'
        f'{"".join(shapes)}</svg><p class="legend quiet">{" ".join(legend)}<br>{limits} White: no node marked.</p>'
    )


def _path(curve: station_map.MapCurve) -> str:
    (x, y), pieces = curve
    return f"M{x} {y}" + "".join(f"Q{toward[0]} {toward[1]} {end[0]} {end[1]}" for toward, end in pieces)


def _lines(lines: Iterable[tuple[int, station_map.MapCurve]], colour: str) -> list[str]:
    return [
        f'<path d="{_path(curve)}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-linecap="round"/>'
        for width, curve in lines
    ]


def _key_images(assessment: Assessment, views: Mapping[str, KeyView]) -> list[str]:
    if not views:
        return []
    fused, crowded = any(view.pet is not None for view in views.values()), len(views) > _ROOMY_FIGURES
    across = next((count for most, count in _PICTURES_ACROSS if len(views) <= most), _MOST_ACROSS)
    if len(views) <= 4 and not fused:
        across = 4
    figures = []
    for key, view in views.items():
        if key == TUMOUR:
            title, detail = "Tumour", ", ".join(filter(None, (assessment.side.value, assessment.size_text)))
        else:
            title, detail = _node_title(assessment, key, crowded), assessment.evidence(key, brief=crowded)
        sources = (f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in key_pictures(view))
        pictures = "".join(f'<img alt="{escape(title)}" src="{source}">' for source in sources)
        caption = f"<figcaption><b>{escape(title)}</b>: {escape(detail)}</figcaption>"
        figures.append(f"<figure><div>{pictures}</div>{caption}</figure>")
    columns = f"grid-template-columns: repeat({across // 2 if fused else across}, 1fr)"
    scale = f" The PET runs from red to yellow at SUV {SHOWN_SUV[1]:g}." if fused else ""
    return [
        f'<h2>Key images</h2><div class="pictures{" crowded" if crowded else ""}" style="{columns}">',
        *figures,
        "</div>",
        _paragraph(f"Axial slices through each centre. The bar is {SCALE_BAR_MM} mm.{scale}", "quiet"),
    ]


def _node_title(assessment: Assessment, key: str, brief: bool = False) -> str:
    mark = assessment.case.nodes[key]
    if mark.station is None:
        return f"{mark.name}, no station"
    return mark.station if brief else f"{mark.name} at {mark.station}"
