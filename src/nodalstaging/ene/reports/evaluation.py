"""The report of a model's evaluation."""

import statistics
from collections.abc import Iterable
from pathlib import Path

from nodalstaging.core.pages.cells import Column, Columns, counted, estimate_text
from nodalstaging.core.pages.figures import reliability_figure, roc_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.ene.reports.calibration import add_model, add_operating_points, model_page
from nodalstaging.ene.training.evaluation import Evaluation
from nodalstaging.ene.training.labelled import sample_counts

_EXPERIMENTS = {"contour": "Contour variation", "noise": "Noise"}


def evaluation_summary(evaluation: Evaluation) -> list[str]:
    """Word the main findings."""
    counts = sample_counts(evaluation.cohort.truths)
    scale = "calibrated" if evaluation.card.calibration else "uncalibrated"
    lines = [
        f"On {counts['nodes']} nodes of {counted(counts['patients'], 'patient')}, {counts['ene']} with ENE, "
        f"the AUC is {estimate_text(evaluation.auc, '.3f')}.",
        f"Short axis alone gives {estimate_text(evaluation.short_axis_auc, '.3f')}; "
        f"the model's gain is {estimate_text(evaluation.gain_over_short_axis, '+.3f')}.",
        f"The {scale} probability has an expected calibration error of {evaluation.reliability.ece:.3f} "
        f"and a Brier score of {evaluation.reliability.brier:.3f}.",
    ]
    for kind, repeats in evaluation.robustness.items():
        if areas := [repeat.auc for repeat in repeats]:
            lines.append(
                f"{_EXPERIMENTS[kind]}, {counted(len(areas), 'repeat')}: mean AUC {statistics.mean(areas):.3f} "
                f"(range {min(areas):.3f} to {max(areas):.3f})."
            )
    return lines + evaluation.notes


def write_evaluation_report(evaluation: Evaluation, out: Path, inputs: Iterable[Path] = ()) -> Path:
    """Write the page, and return its path."""
    page = model_page("Evaluation", evaluation.card)
    page.bullets(evaluation_summary(evaluation))
    _add_accuracy(page, evaluation)
    if any(evaluation.robustness.values()):
        _add_robustness(page, evaluation)
    page.section("Scanners")
    for name, groups in (("Slice thickness", evaluation.by_thickness), ("Scanner maker", evaluation.by_maker)):
        rows = [[label, group.nodes, group.ene, group.auc] for label, group in groups.items()]
        note = "A group with one class has no AUC." if any(group.auc is None for group in groups.values()) else ""
        page.table(name, f"By {name.lower()}.", [name, "Nodes", "With ENE", Column("AUC", ".3f")], rows, note)
    add_model(page, evaluation.card)
    return page.write(out, inputs)


def _add_accuracy(page: Page, evaluation: Evaluation) -> None:
    is_ene, logits = evaluation.is_ene, evaluation.cohort.logits
    page.section("Discrimination")
    names = f"Model, AUC {evaluation.auc.value:.3f}", f"Short axis, AUC {evaluation.short_axis_auc.value:.3f}"
    curves = dict(zip(names, evaluation.curves, strict=True))
    caption = "ENE against all other nodes. Intervals are DeLong's, or a jackknife by patient if any has several nodes."
    page.figure("roc", caption, roc_figure({"ENE": curves}))
    add_operating_points(page, evaluation.card, is_ene, logits)
    page.section("Calibration")
    panels = {"Raw output": {f"ECE {evaluation.raw_reliability.ece:.3f}": evaluation.raw_reliability.bins}}
    if evaluation.card.calibration:
        panels["Calibrated"] = {f"ECE {evaluation.reliability.ece:.3f}": evaluation.reliability.bins}
    page.figure("reliability", "Reliability in 10 bins; a dot's area grows with its nodes.", reliability_figure(panels))


def _add_robustness(page: Page, evaluation: Evaluation) -> None:
    page.section("Robustness")
    columns: Columns = ["Repeat"]
    for name in _EXPERIMENTS.values():
        columns += [Column(f"{name}: AUC", ".3f"), f"{name}: calls changed"]
    rows = [
        [number, *(value for repeat in repeats for value in (repeat.auc, repeat.calls_changed))]
        for number, repeats in enumerate(zip(*(evaluation.robustness[kind] for kind in _EXPERIMENTS), strict=True), 1)
    ]
    caption = "Each node's dilated outline moved at random by 1 to 10 mm, or noise of up to 5 HU added to its voxels."
    page.table("robustness", caption, columns, rows, f"Unperturbed AUC: {evaluation.auc.value:.3f}.")
