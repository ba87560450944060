"""The report of a calibration, and its parts that the training and evaluation reports share."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nodalstaging.core.pages.cells import Column, Columns
from nodalstaging.core.pages.figures import reliability_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.ene.training.calibrate import CalibrationRun, calibrate_model
from nodalstaging.ene.training.calibration_fit import CalibrationFit, operating_point_rows
from nodalstaging.ene.training.labelled import sample_counts
from nodalstaging.ene.training.splitting import FOLDS


def calibrate_with_report(model_path: Path, manifest: Path, out: Path, **options: Any) -> tuple[CalibrationRun, Path]:
    """`calibrate_model`, with a report beside the new file. Returns the run and the report's path."""
    run = calibrate_model(model_path, manifest, out, **options)
    page = model_page("Calibration", run.card)
    page.bullets(line for line in run.summary if line != DEMO_NOTICE)
    add_calibration(page, run.card, run.fit)
    add_model(page, run.card)
    return run, page.write(out.with_name(f"{out.stem}_calibration.html"), (model_path, manifest, out))


def model_page(title: str, card: ModelCard) -> Page:
    """Start a page about a model."""
    return Page(title, card.name, DEMO_NOTICE if card.synthetic else "")


def add_model(page: Page, card: ModelCard) -> None:
    """Add the model's card."""
    page.section("Model")
    page.bullets(card.description().splitlines())


def add_calibration(page: Page, card: ModelCard, fit: CalibrationFit) -> None:
    """Add the sample, the reliability diagrams and the operating points."""
    page.section("Calibration")
    counts = sample_counts(fit.truths)
    page.table("sample", "The sample.", ["Nodes", "Patients", "Benign", "Metastatic", "ENE"], [list(counts.values())])
    panels = {
        "Before": {f"Raw output, ECE {fit.before.ece:.3f}": fit.before.bins},
        "After": {f"Cross-validated, ECE {fit.after.ece:.3f}": fit.after.bins},
    }
    caption = (
        "Reliability in 10 bins; a dot's area grows with its nodes. After scaling, each node's probability comes from "
        f"a fit that left its patient out ({FOLDS} folds). ECE is the expected calibration error."
    )
    page.figure("reliability", caption, reliability_figure(panels))
    add_operating_points(
        page, card, fit.is_ene, fit.logits, "A point that was chosen on these nodes does less well on others."
    )
    columns: Columns = ["Key", "Sensitivity", "Specificity"]
    rows = [[key, found.sensitivity, found.specificity] for key, found in fit.operating_points.items()]
    caption = "The fitted operating points on patients who played no part in choosing them, with 95% intervals."
    page.table("cross-validated-points", caption, columns, rows)


def add_operating_points(page: Page, card: ModelCard, is_ene: NDArray, logits: NDArray, note: str = "") -> None:
    """Add the table of operating points."""
    rows = operating_point_rows(card, is_ene, logits)
    columns: Columns = ["Key", "Operating point", "In use", Column("Threshold", ".3f"), "Sensitivity", "Specificity"]
    page.table("operating-points", "Operating points, on the scale of the probability.", columns, rows, note)
