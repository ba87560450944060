"""Whether the model's probabilities can be taken at face value in this cohort."""

from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.figures import GREY, reliability_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.analysis.raters import model_reliability
from nodalstaging.study.reports.colours import MODEL_COLOUR


def add_calibration(page: Page, data: StudyData) -> None:
    """Add the model's calibration in this cohort."""
    page.section("Calibration")
    found = model_reliability(data)
    page.table(
        "calibration",
        "Calibration of the model's probability.",
        ["Target", "Probability", *(Column(name, ".3f") for name in ("Mean", "Observed share", "ECE", "Brier score"))],
        [
            [target, name, each.mean_probability, each.observed_share, each.ece, each.brier]
            for target, outputs in found.items()
            for name, each in outputs.items()
        ],
        "ECE is the expected calibration error in 10 bins of equal width; chance alone makes it larger in a small "
        "cohort. Nothing was fitted to these nodes. The model has one ENE output, which is set against both targets.",
        grouped=1,
    )
    panels = {target: {name: each.bins for name, each in outputs.items()} for target, outputs in found.items()}
    caption = "Reliability diagram. Points on the diagonal are well calibrated; a larger point holds more nodes."
    colours = [GREY, MODEL_COLOUR][-len(next(iter(panels.values()))) :]
    page.figure("reliability", caption, reliability_figure(panels, colours))
    page.table(
        "reliability-bins",
        "The bins of the reliability diagram, for the probability that was frozen. Empty bins are left out.",
        ["Target", Column("Mean probability", ".3f"), "Nodes", Column("Observed share", ".3f")],
        [
            [target, *row]
            for target, (*_, bins) in ((target, outputs.values()) for target, outputs in panels.items())
            for row in zip(bins.predicted, bins.count, bins.observed, strict=True)
        ],
        grouped=1,
    )
