"""How far a node's probability moves when its contour and its noise vary."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stability:
    """The trials so far. The range includes the node's own probability."""

    trials: int
    trials_in_all: int
    lowest: float
    highest: float
    flips: int  # trials whose call differs from the node's own

    @property
    def summary(self) -> str:
        verdict = f"The call flips in {self.flips}." if self.flips else "The call holds."
        done = f"{self.trials}" if self.trials == self.trials_in_all else f"{self.trials} of {self.trials_in_all}"
        return f"ENE probability {self.lowest:.2f} to {self.highest:.2f} in {done} contour and noise trials. {verdict}"
