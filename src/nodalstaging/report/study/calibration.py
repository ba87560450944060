"""Whether the model's probabilities can be taken at face value in this cohort."""

import numpy as np

from nodalstaging.report.cells import Column
from nodalstaging.report.figures import reliability_figure
from nodalstaging.report.page import Page
from nodalstaging.report.study.data import StudyData, target_heading
from nodalstaging.stats.calibration import brier_score, expected_calibration_error, reliability_bins


def add_calibration(page: Page, data: StudyData) -> None:
    page.section("Calibration")
    outputs = {"Raw output": np.array([node.prediction.p_ene_raw for node in data.results.nodes])}
    if data.results.model.calibrated:
        outputs["Calibrated"] = data.p_ene
    truths = {target_heading(target): data.truth[target] for target in data.targets}
    page.table(
        "calibration",
        "Calibration of the model's probability.",
        ["Target", "Probability", *(Column(name, ".3f") for name in ("Mean", "Observed share", "ECE", "Brier score"))],
        [
            [target, name, p.mean(), truth.mean(), expected_calibration_error(truth, p), brier_score(truth, p)]
            for target, truth in truths.items()
            for name, p in outputs.items()
        ],
        "ECE is the expected calibration error in 10 bins of equal width; chance alone makes it larger in a small "
        "cohort. Nothing was fitted to these nodes. The model has one ENE output, which is set against both targets.",
        grouped=1,
    )
    panels = {
        target: {name: reliability_bins(truth, p) for name, p in outputs.items()} for target, truth in truths.items()
    }
    caption = "Reliability diagram. Points on the diagonal are well calibrated; a larger point holds more nodes."
    page.figure("reliability", caption, reliability_figure(panels))
    page.table(
        "reliability-bins",
        "The bins of the reliability diagram, for the probability that was frozen. Empty bins are left out.",
        ["Target", Column("Mean probability", ".3f"), "Nodes", Column("Observed share", ".3f")],
        [
            [target, *row]
            for target, truth in truths.items()
            for bins in [reliability_bins(truth, data.p_ene)]
            for row in zip(bins.predicted, bins.count, bins.observed, strict=True)
        ],
        grouped=1,
    )
