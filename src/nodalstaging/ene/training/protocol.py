"""The paper's training protocol as plain data and rules, apart from PyTorch."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from nodalstaging.core.errors import InputError

LEARNING_RATE = 0.001
FLAT_EPOCHS_TO_HALVE = 10
FLAT_EPOCHS_TO_STOP = 20
MOST_EPOCHS = 300
ENE_COPIES = 2


@dataclass(frozen=True)
class TrainingSettings:
    width: float | None = None  # 1, or that of the model that training starts from
    uses_hpv: bool = False
    seed: int = 0
    most_epochs: int = MOST_EPOCHS
    batch_size: int = 16  # the paper gives none
    device: str = "auto"
    box_alone: float = 0.0  # not in the paper; see DualNet

    def __post_init__(self) -> None:
        checks = {
            "The width must be above 0 and at most 2.": self.width is None or 0 < self.width <= 2,
            "The seed must be 0 or more.": self.seed >= 0,
            f"Train for 1 to {MOST_EPOCHS} epochs.": 1 <= self.most_epochs <= MOST_EPOCHS,
            "The share of nodes for BoxNet alone must be from 0 to 0.9.": 0 <= self.box_alone <= 0.9,
            "A batch needs at least 2 nodes, for batch norm.": self.batch_size >= 2,
        }
        if problems := [problem for problem, passed in checks.items() if not passed]:
            raise InputError(*problems)


@dataclass(frozen=True)
class Epoch:
    """The losses are binary cross-entropy, without the L2 penalty."""

    training_loss: float
    tuning_loss: float
    learning_rate: float


def map_dropout_scale(width: float) -> float:
    """Scale the paper's dropout for a narrow network, whose few channels cannot learn with half of them dropped."""
    return min(1.0, math.sqrt(width))


def flat_epochs(history: Sequence[Epoch]) -> int:
    """How many epochs have passed since the one with the least tuning loss."""
    losses = [math.inf, *(epoch.tuning_loss for epoch in history)]
    return len(history) - losses.index(min(losses))


def next_learning_rate(history: Sequence[Epoch]) -> float:
    """Give the rate for the coming epoch, by the paper's schedule."""
    if not history:
        return LEARNING_RATE
    return history[-1].learning_rate / (2 if flat_epochs(history) == FLAT_EPOCHS_TO_HALVE else 1)


def is_finished(history: Sequence[Epoch], most_epochs: int) -> bool:
    """Say whether training should stop."""
    return len(history) >= most_epochs or flat_epochs(history) >= FLAT_EPOCHS_TO_STOP
