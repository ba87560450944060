"""Epochs of training, with a checkpoint after each."""

import copy
import math
import pickle
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.progress import Progress
from nodalstaging.ene.dualnet import architecture
from nodalstaging.ene.dualnet.inputs import network_inputs
from nodalstaging.ene.training import protocol
from nodalstaging.ene.training.augmentation import augmented
from nodalstaging.ene.training.examples import Example
from nodalstaging.ene.training.network import DualNet, covering_window
from nodalstaging.ene.training.protocol import Epoch, TrainingSettings


def choose_device(asked: str) -> torch.device:
    """Pick PyTorch's device for auto, cpu or cuda."""
    if asked == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch finds no CUDA device. Install its CUDA build and a driver, or train on the CPU.")
    return torch.device("cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu")


def upsampled(examples: Sequence[Example]) -> list[Example]:
    """Repeat the ENE nodes, as the paper does."""
    return [each for each in examples for _ in range(_copies(each))]


def fit(
    network: DualNet,
    training: Sequence[Example],
    tuning: Sequence[Example],
    settings: TrainingSettings,
    checkpoint: Path,
    progress: Progress,
) -> list[Epoch]:
    """Train from the checkpoint if there is one, and leave the network as it was at its best epoch."""
    optimiser = new_optimiser(network)
    history, best = _resume(checkpoint, network, optimiser)
    pool = upsampled(training)
    while not protocol.is_finished(history, settings.most_epochs):
        # Seeded for each epoch, so that a resumed run is the run that was never stopped.
        rng = np.random.default_rng([settings.seed, len(history)])
        torch.manual_seed(int(rng.integers(2**63)))
        optimiser.param_groups[0]["lr"] = rate = protocol.next_learning_rate(history)
        batches = np.array_split(rng.permutation(len(pool)), max(1, len(pool) // settings.batch_size))
        activity = f"Epoch {len(history) + 1}" + (f" (tuning loss {history[-1].tuning_loss:.4f})" if history else "")
        losses = []
        for done, batch in enumerate(batches):
            progress(done, len(batches), activity)
            losses.append(train_step(network, optimiser, [pool[index] for index in batch], rng))
        history.append(Epoch(float(np.mean(losses)), _tuning_loss(network, tuning, settings.batch_size), rate))
        if not math.isfinite(history[-1].training_loss + history[-1].tuning_loss):
            raise InputError("Training diverged: the loss is not a number. Try another seed or a larger batch.")
        if protocol.flat_epochs(history) == 0:
            best = copy.deepcopy(network.state_dict())
        with whole_file(checkpoint) as draft, draft.open("wb") as file:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "best": best}
            torch.save(state | {"history": [astuple(epoch) for epoch in history]}, file)
    network.load_state_dict(best)
    return history


def new_optimiser(network: DualNet) -> torch.optim.Optimizer:
    """Make the optimiser at its first learning rate."""
    return torch.optim.Adam(network.parameters(), protocol.LEARNING_RATE, eps=1e-7)  # Keras's epsilon


def train_step(
    network: DualNet, optimiser: torch.optim.Optimizer, batch: Sequence[Example], rng: np.random.Generator
) -> float:
    """Take one step, and return the batch's cross-entropy before it."""
    logits = _logits(network.train(), batch, rng)
    loss = functional.binary_cross_entropy_with_logits(logits, _targets(batch).to(logits))
    optimiser.zero_grad()
    (loss + network.penalty()).backward()
    optimiser.step()
    return loss.item()


@torch.no_grad()
def predict(network: DualNet, examples: Sequence[Example], batch_size: int) -> NDArray:
    """Both logits of each node, in full single precision, as the model file gives them."""
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        starts = range(0, len(examples), batch_size)
        logits = [_logits(network.eval(), examples[start : start + batch_size]) for start in starts]
    return torch.cat(logits).double().cpu().numpy()


def _copies(example: Example) -> int:
    return protocol.ENE_COPIES if example.truth.pathology is Pathology.ENE else 1


def _logits(network: DualNet, batch: Sequence[Example], rng: np.random.Generator | None = None) -> Tensor:
    inputs = [network_inputs(augmented(each.region, rng) if rng else each.region) for each in batch]
    window = covering_window([each.in_box for each in inputs])
    box, small = np.stack([each.box[window] for each in inputs]), np.stack([each.small for each in inputs])
    hpv = np.array([bool(each.truth.hpv) for each in batch])
    like = next(network.parameters())
    return network(*(torch.from_numpy(array).to(like) for array in (box, small, hpv)), window)


def _targets(examples: Sequence[Example]) -> Tensor:
    targets = torch.zeros(len(examples), 2)
    targets[:, architecture.METASTASIS] = torch.tensor(
        [each.truth.pathology is not Pathology.BENIGN for each in examples]
    )
    targets[:, architecture.ENE] = torch.tensor([each.truth.pathology is Pathology.ENE for each in examples])
    return targets


def _tuning_loss(network: DualNet, tuning: Sequence[Example], batch_size: int) -> float:
    """The paper upsamples the tuning nodes too; weighting them gives the same loss."""
    logits = torch.from_numpy(predict(network, tuning, batch_size))
    losses = functional.binary_cross_entropy_with_logits(logits, _targets(tuning).double(), reduction="none")
    return float(np.average(losses.mean(dim=1), weights=[_copies(each) for each in tuning]))


def _resume(checkpoint: Path, network: DualNet, optimiser: torch.optim.Optimizer) -> tuple[list[Epoch], dict]:
    if not checkpoint.exists():
        return [], {}
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        return [Epoch(*epoch) for epoch in state["history"]], state["best"]
    except (OSError, RuntimeError, EOFError, KeyError, pickle.UnpicklingError) as error:
        raise InputError(f"The checkpoint {checkpoint} is damaged. Delete it to train from the start.") from error
