"""The report of a model's evaluation."""

import statistics
from collections.abc import Iterable
from pathlib import Path

from scipy.special import expit

from nodalstaging.ene.evaluation import Evaluation
from nodalstaging.ene.labelled import sample_counts
from nodalstaging.report.calibration import add_model, add_operating_points, model_page
from nodalstaging.report.cells import Column, Columns, estimate_text
from nodalstaging.report.figures import reliability_figure, roc_figure
from nodalstaging.report.page import Page
from nodalstaging.stats.calibration import reliability_bins
from nodalstaging.stats.roc import roc_curve

_EXPERIMENTS = {"contour": "Contour variation", "noise": "Noise"}


def evaluation_summary(evaluation: Evaluation) -> list[str]:
    counts = sample_counts(evaluation.cohort.truths)
    scale = "calibrated" if evaluation.card.calibration else "uncalibrated"
    lines = [
        f"On {counts['nodes']} nodes of {counts['patients']} patients, {counts['ene']} with ENE, "
        f"the AUC is {estimate_text(evaluation.auc, '.3f')}.",
        f"Short axis alone gives {estimate_text(evaluation.short_axis_auc, '.3f')}; "
        f"the model's gain is {estimate_text(evaluation.gain_over_short_axis, '+.3f')}.",
        f"The {scale} probability has an expected calibration error of {evaluation.ece:.3f} "
        f"and a Brier score of {evaluation.brier:.3f}.",
    ]
    for kind, repeats in evaluation.robustness.items():
        if areas := [repeat.auc for repeat in repeats]:
            lines.append(
                f"{_EXPERIMENTS[kind]}, {len(areas)} repeats: mean AUC {statistics.mean(areas):.3f} "
                f"(range {min(areas):.3f} to {max(areas):.3f})."
            )
    return lines + evaluation.notes


def write_evaluation_report(evaluation: Evaluation, out: Path, inputs: Iterable[Path] = ()) -> Path:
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
    curves = {
        f"Model, AUC {evaluation.auc.value:.3f}": roc_curve(is_ene, logits),
        f"Short axis, AUC {evaluation.short_axis_auc.value:.3f}": roc_curve(is_ene, evaluation.short_axes_mm),
    }
    caption = "ENE against all other nodes. Intervals are DeLong's, or a jackknife by patient if any has several nodes."
    page.figure("roc", caption, roc_figure({"ENE": curves}))
    add_operating_points(page, evaluation.card, is_ene, logits)
    page.section("Calibration")
    panels = {"Raw output": {f"ECE {evaluation.raw_ece:.3f}": reliability_bins(is_ene, expit(logits))}}
    if evaluation.card.calibration:
        panels["Calibrated"] = {f"ECE {evaluation.ece:.3f}": reliability_bins(is_ene, evaluation.probabilities)}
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
