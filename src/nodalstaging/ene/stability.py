"""How far a node's probability moves when its contour, its noise and the model's grid vary."""

from dataclasses import dataclass, replace

from nodalstaging.core.predictions.result import NodeResult


@dataclass(frozen=True)
class Stability:
    """The trials so far. The range includes the node's own probability."""

    trials: int
    trials_in_all: int
    lowest: float
    highest: float
    flips: int  # trials whose call differs from the node's own
    grid_trials: int = 0  # of `trials_in_all`

    @property
    def summary(self) -> str:
        verdict = f"The call flips in {self.flips}." if self.flips else "The call holds."
        done = f"{self.trials}" if self.trials == self.trials_in_all else f"{self.trials} of {self.trials_in_all}"
        varied = "contour, noise and grid" if self.grid_trials else "contour and noise"
        return f"ENE probability {self.lowest:.2f} to {self.highest:.2f} in {done} {varied} trials. {verdict}"


def with_grid_check(result: NodeResult, on_other_grids: Stability | None) -> NodeResult:
    """Add to a result whether its call held on the other grids. With None, the scan has no other."""
    if on_other_grids is None or not on_other_grids.flips:
        return replace(result, grid_flips=False)
    warning = (
        "The call flips if the model samples other slices of this scan: "
        f"its value runs from {on_other_grids.lowest:.2f} to {on_other_grids.highest:.2f}."
    )
    return replace(result, grid_flips=True, warnings=(*result.warnings, warning))
