"""The report of a training run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nodalstaging.core.pages.cells import Column, Columns
from nodalstaging.core.pages.figures import GREY, svg_figure
from nodalstaging.ene.reports.calibration import add_calibration, add_model, model_page
from nodalstaging.ene.training.protocol import Epoch, flat_epochs

if TYPE_CHECKING:
    from nodalstaging.ene.training.run import TrainingRun


def write_training_report(run: "TrainingRun", out: Path) -> Path:
    """Write the page, and return its path."""
    page = model_page("Training", run.card)
    page.bullets(run.summary)
    page.section("Loss")
    caption = (
        "Binary cross-entropy without the L2 penalty, with each ENE node counted twice. Training is measured with "
        "dropout and augmentation and tuning without, so the tuning loss can be the lower."
    )
    page.figure("loss", caption, _loss_figure(run.history))
    if run.calibration:
        add_calibration(page, run.card, run.calibration)
    add_model(page, run.card)
    page.section("Epochs")
    columns: Columns = ["Epoch", Column("Training loss", ".4f"), Column("Tuning loss", ".4f")]
    columns.append(Column("Learning rate", ".3g"))
    rows = [
        [n, each.training_loss, each.tuning_loss, each.learning_rate] for n, each in enumerate(run.history, start=1)
    ]
    page.table("epochs", "Each epoch.", columns, rows)
    return page.write(out)


@svg_figure
def _loss_figure(history: Sequence[Epoch]) -> Figure:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes, epochs = figure.subplots(), range(1, len(history) + 1)
    axes.plot(epochs, [each.training_loss for each in history], marker=".", label="Training")
    axes.plot(epochs, [each.tuning_loss for each in history], marker=".", linestyle="--", label="Tuning")
    axes.axvline(len(history) - flat_epochs(history), color=GREY, linestyle=":", label="Epoch kept")
    axes.set(xlabel="Epoch", ylabel="Loss", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend()
    return figure
