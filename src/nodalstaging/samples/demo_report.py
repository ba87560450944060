"""The demo's report."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.pages.cells import Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.ene.reports.calibration import add_model
from nodalstaging.ene.reports.node_picture import node_picture
from nodalstaging.lung.case_export import report_text
from nodalstaging.samples.chest import ChestCase
from nodalstaging.samples.demo import Demo, ScreenedSample

_LABELS = {"benign": "benign", "metastatic": "metastatic, no ENE", "ene": "ENE"}
_FILES = {
    "neck/": "synthetic neck CTs and their contours",
    "manifest.csv": "the scans above, for 'cohort'",
    "study_cases.csv": "the same with their pathology, for 'study create'",
    "labelled.csv": "every neck node with its label, for 'model evaluate', 'model calibrate' and 'model train'",
    "demo_model.onnx": "the demo model",
    "chest/": "the CT, the PET in SUV, the tumour and the nodes",
    "patients.csv": "made-up patients, for 'stage --table'",
    "cohort.csv, site_earlier.csv, site_later.csv": "the same with EBUS results, for validation and a site's own fit",
    "study/": "the reader study",
}


def write_demo_report(demo: Demo, folder: Path) -> Path:
    """Write the page, and return its path."""
    page = Page("NodalStaging demo", "Every scan and patient here is synthetic.", DEMO_NOTICE)
    _add_screening(page, demo.screened)
    page.section("Lung staging")
    caption = "The CT through the tumour, the CT through node 4R, and the PET from the front (black is SUV 6 or more)."
    page.image(caption, _chest_picture(demo.chest))
    page.bullets(filter(None, report_text(demo.lung).splitlines()[1:]))
    page.section("Reader study")
    page.paragraph(
        f"In Slicer, open {demo.study.packs[0].relative_to(folder).as_posix()} in ENEScreen to read a small study "
        "yourself. Three simulated readers have read it already; to analyse their answers, run this in the demo's "
        f"folder: nodalstaging study report {demo.study.study.relative_to(folder).as_posix()} --out study.html"
    )
    add_model(page, demo.card)
    page.section("Files in this folder")
    page.facts(_FILES)
    return page.write(folder, side_files=False)


def _add_screening(page: Page, screened: list[ScreenedSample]) -> None:
    page.section("ENE screening")
    columns: Columns = ["Scan", "Node", "Planted", Column("Short axis (mm)", ".1f")]
    columns += ["ENE probability", "Threshold", "Call"]
    rows = [
        [each.case, result.name, _LABELS[each.planted.label], result.short_axis_mm, *result.probability_texts, call]
        for each in screened
        for result, call in [(each.result, "positive" if each.result.ene_call else "negative")]
    ]
    page.table(
        "nodes", "Extranodal extension (ENE) by the demo model, against what was planted.", columns, rows, grouped=1
    )
    for each in screened:
        node = each.planted
        signs = f"with {' and '.join(node.signs)}" if node.signs else "with no sign of ENE"
        caption = f"{each.case}, {node.side} level {node.level}. Planted: {_LABELS[node.label]}, {signs}."
        page.image(caption, node_picture(each.ct, node.node, each.result))


def _chest_picture(chest: ChestCase) -> bytes:
    ct = chest.ct
    depth, height, width = ct.voxels.shape
    tumour_mm = chest.tumour.mask.to_lps(np.array(chest.tumour.mask.voxels.shape[::-1]) / 2)
    lung, soft = (ct.voxels[round(ct.to_ijk(point)[2])] for point in (tumour_mm, chest.nodes[0].centre_lps_mm))
    frontal = resample(chest.pet, ct.affine @ np.diag([1, 4, depth / height, 1]), (height, height // 4, width), 1, 0)
    shown = ((lung, (-1200, 300)), (soft, (-160, 240)), (-frontal.voxels.max(axis=1)[::-1], (-6, 0)))
    encoded = io.BytesIO()
    panels = np.hstack([np.interp(values, window, (0, 255)) for values, window in shown])
    Image.fromarray(panels.astype(np.uint8)).save(encoded, "PNG")
    return encoded.getvalue()
